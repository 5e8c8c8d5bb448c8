"""Calls Blender's own exporters on a collection, and checks what they wrote."""

from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

import bpy

from ...core.basics.errors import KarstError
from . import blend_files, completeness, usd
from .files import Stage
from .scratch import Scratch

_ADD_ONS = {".glb": "io_scene_gltf2", ".gltf": "io_scene_gltf2", ".fbx": "io_scene_fbx"}


def check_available(suffix: str) -> None:
    """Refuse a format that this Blender has no exporter for."""
    if suffix.startswith(".usd") and not bpy.app.build_options.usd:
        raise KarstError("This Blender was built without USD. Choose another format")
    if suffix in _ADD_ONS and _ADD_ONS[suffix] not in bpy.context.preferences.addons:
        raise KarstError(
            f"Enable Blender's {suffix[1:].upper()} add-on in the Preferences to export {suffix}"
        )


def write(stage: Stage, collection: bpy.types.Collection, scratch: Scratch, preset: str) -> None:
    """Write the stage's file from a collection that is in the scene."""
    path = stage.file
    active = bpy.context.view_layer.objects.active
    mode = active.mode if active else None
    try:
        with redirect_stdout(StringIO()):  # the FBX add-on warns of every object that shares its mesh
            _write(stage, collection, scratch, preset)
    finally:
        if active and active.mode != mode:  # some exporters change the mode
            bpy.ops.object.mode_set(mode=mode)
    if not path.is_file():  # some exporters only print their errors
        raise KarstError(f"Blender could not write '{path.name}'. Its console says why")
    _check(path, collection, scratch)


def _write(stage: Stage, collection: bpy.types.Collection, scratch: Scratch, preset: str) -> None:
    """Call the exporter for the format of the stage's file."""
    path = stage.file
    target = {"filepath": str(path), "collection": collection.name}
    match path.suffix:
        case ".glb" | ".gltf":
            bpy.ops.export_scene.gltf(
                **target,
                export_format="GLB" if path.suffix == ".glb" else "GLTF_SEPARATE",
                export_vertex_color="MATERIAL",
                export_all_vertex_colors=False,
                export_active_vertex_color_when_no_material=False,
                export_attributes=True,
                export_lights=True,
                export_import_convert_lighting_mode="SPEC" if preset == "plain" else "RAW",
                export_animations=False,
                export_current_frame=True,
            )
        case ".fbx":
            bpy.ops.export_scene.fbx(
                **target,
                apply_scale_options="FBX_SCALE_NONE" if preset == "unreal" else "FBX_SCALE_ALL",
                mesh_smooth_type="FACE",
                colors_type="LINEAR",
                use_mesh_modifiers=False,
                bake_anim=False,
                path_mode="COPY",
            )
        case ".obj":
            axes = {"forward_axis": "Y", "up_axis": "Z"} if preset == "print" else {}
            bpy.ops.wm.obj_export(**target, **axes, export_pbr_extensions=True, path_mode="COPY")
        case ".ply":
            bpy.ops.wm.ply_export(**target)
        case ".stl":
            bpy.ops.wm.stl_export(**target)
        case ".blend":
            blend_files.write(path, collection, scratch)
        case _:
            usd.write(stage, collection, scratch)


def _check(path: Path, collection: bpy.types.Collection, scratch: Scratch) -> None:
    """Refuse a file that was cut short, or whose materials or pictures were. USD is checked at each step."""
    meshes = [obj.data for obj in collection.objects if obj.type == "MESH"]
    triangles = sum(len(mesh.polygons) for mesh in meshes)
    pictures = scratch.picture_files
    match path.suffix:
        case ".glb" | ".gltf":
            completeness.check_gltf(path)
        case ".fbx":  # Python writes the file itself, but the exporter hides a failure to copy a picture
            completeness.check_copies(pictures, path.with_suffix(".fbm"), path.read_bytes())
        case ".obj":
            library = path.with_suffix(".mtl")
            vertices = sum(len(mesh.vertices) for mesh in meshes)
            materials = sum(len(mesh.materials) for mesh in meshes)
            completeness.check_obj(path, vertices, triangles)
            completeness.check_mtl(library, materials, len(pictures))
            completeness.check_copies(pictures, path.parent, library.read_bytes())
        case ".stl":
            completeness.check_stl(path, triangles)
        case ".ply" | ".blend":
            completeness.check(path)
