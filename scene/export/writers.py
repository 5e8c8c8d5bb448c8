"""Calls Blender's own exporters on a collection."""

from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

import bpy

from ...core.errors import KarstError
from .scratch import Scratch

_ADD_ONS = {".glb": "io_scene_gltf2", ".gltf": "io_scene_gltf2", ".fbx": "io_scene_fbx"}


def check_available(suffix: str) -> None:
    if suffix.startswith(".usd") and not bpy.app.build_options.usd:
        raise KarstError("This Blender was built without USD. Choose another format")
    if suffix in _ADD_ONS and _ADD_ONS[suffix] not in bpy.context.preferences.addons:
        raise KarstError(
            f"Enable Blender's {suffix[1:].upper()} add-on in the Preferences to export {suffix}"
        )


def write(path: Path, collection: bpy.types.Collection, held: Scratch, preset: str) -> None:
    """The collection is in the scene."""
    active = bpy.context.view_layer.objects.active
    mode = active and active.mode
    try:
        with redirect_stdout(StringIO()):  # the FBX add-on warns of every object that shares its mesh
            _write(path, collection, held, preset)
    finally:
        if active and active.mode != mode:  # some leave it
            bpy.ops.object.mode_set(mode=mode)
    if not path.is_file():  # some only print their errors
        raise KarstError(f"Blender could not write '{path.name}'. Its console says why")


def _write(path: Path, collection: bpy.types.Collection, held: Scratch, preset: str) -> None:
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
            _write_blend(path, collection, held)
        case _:
            bpy.ops.wm.usd_export(**target, convert_world_material=False)


def _write_blend(path: Path, collection: bpy.types.Collection, held: Scratch) -> None:
    for image in (block for block in held.made if isinstance(block, bpy.types.Image) and block.users):
        image.pack()
        image.filepath_raw = f"//textures/{Path(image.filepath).name}"
    scene, units = held.new(bpy.data.scenes, collection.name), bpy.context.scene.unit_settings
    scene.unit_settings.system, scene.unit_settings.scale_length = units.system, units.scale_length
    scene.collection.children.link(collection)
    scene.view_layers[0].update()
    bpy.data.libraries.write(str(path), {scene}, path_remap="ABSOLUTE", compress=True)
