"""Writes a .blend of an export's objects, and tells such a file apart from someone's project."""

from pathlib import Path

import bpy

from .scratch import Scratch


def write(path: Path, collection: bpy.types.Collection, scratch: Scratch) -> None:
    """Write a file with only that collection, in a scene of the same name."""
    for image in scratch.images:
        image.pack()
        image.filepath_raw = f"//textures/{bpy.path.basename(image.filepath)}"
    scene = scratch.make_scene(collection)
    units = bpy.context.scene.unit_settings
    scene.unit_settings.system = units.system
    scene.unit_settings.scale_length = units.scale_length
    bpy.data.libraries.write(str(path), {scene}, path_remap="ABSOLUTE", compress=True)


def is_export(path: Path, label: str) -> bool:
    """Return whether a file is as `write` left it, for the objects with that label.

    Saving from Blender adds workspaces. So an export that someone has opened and worked on is theirs,
    which a mark stored in the file could not tell.
    """
    try:
        with bpy.data.temp_data() as data, data.libraries.load(str(path)) as (found, _):
            has_only_its_scene = not found.workspaces and found.scenes == [label]
            has_its_mesh = not {label, f"{label}_LOD0", f"{label}_Water"}.isdisjoint(found.meshes)
            return has_only_its_scene and label in found.collections and has_its_mesh
    except OSError:  # it is damaged, or from a Blender that this one cannot read
        return False
