"""`blender --command karst ...`"""

import argparse
import sys
from pathlib import Path

import bpy

from ..core.errors import KarstError
from ..core.landform import PRESETS

PICTURE_FORMATS = {
    ".png": "PNG",
    ".jpg": "JPEG",
    ".jpeg": "JPEG",
    ".exr": "OPEN_EXR",
    ".tif": "TIFF",
    ".tiff": "TIFF",
}


def _writable(path: Path) -> Path:
    if not path.absolute().parent.is_dir():
        raise KarstError(f"The folder '{path.parent}' does not exist")
    if path.is_dir():
        raise KarstError(f"'{path}' is a folder")
    return path.absolute()


def new(options: argparse.Namespace) -> None:
    """Write a .blend with a terrain, a camera, a sun and a sky"""
    from .. import api
    from ..scene import sky, staging

    path = _writable(options.file)
    if path.suffix.lower() != ".blend":
        raise KarstError(f"'{options.file}' must end in .blend")
    if path.exists() and not options.overwrite:
        raise KarstError(f"'{options.file}' exists. Pass --overwrite to replace it")
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    terrain, scene = api.add_terrain(options.preset, options.seed).object, bpy.context.scene
    bpy.context.view_layer.objects.active = terrain
    staging.add_camera(terrain, scene)
    sky.add(terrain, scene)
    for screen in bpy.data.screens:
        for area in screen.areas:
            if area.type == "VIEW_3D":
                staging.frame_viewport(terrain, area.spaces.active)
    scene.render.engine, scene.cycles.samples = "CYCLES", 32
    scene.cycles.use_denoising = False
    scene.render.resolution_x, scene.render.resolution_y = 1280, 720
    bpy.ops.wm.save_as_mainfile(filepath=str(path))
    print(path)


def render(options: argparse.Namespace) -> None:
    """Build the terrain round a .blend's camera and render one picture. The .blend is not changed"""
    from .. import api
    from ..scene import live, staging

    output = _writable(options.output or options.file.with_suffix(".png"))
    if output.suffix.lower() not in PICTURE_FORMATS:
        raise KarstError(f"'{output.name}' must end in one of {', '.join(PICTURE_FORMATS)}")
    if not options.file.is_file():
        raise KarstError(f"'{options.file}' does not exist")
    bpy.ops.wm.open_mainfile(filepath=str(options.file.absolute()), use_scripts=False)
    scene = bpy.context.scene
    live.rescan()
    if not (found := [obj for obj in live.terrains() if scene in obj.users_scene]):
        raise KarstError(f"'{options.file}' has no Karst terrain in its scene")
    scene.frame_set(scene.frame_current if options.frame is None else options.frame)
    camera = scene.camera or staging.add_camera(found[0], scene)
    for terrain in found:
        if not terrain.hide_render:
            api.get_terrain(terrain).build(camera=camera)
            staging.reach_horizon(terrain, camera.data)
    _override_render_settings(scene, options)
    if hasattr(scene.render.image_settings, "media_type"):  # from Blender 5.0
        scene.render.image_settings.media_type = "IMAGE"
    scene.render.image_settings.file_format = PICTURE_FORMATS[output.suffix.lower()]
    bpy.ops.render.render()
    # Not through the scene's output path, where # and {} are patterns.
    bpy.data.images["Render Result"].save_render(str(output))
    print(output)


def _override_render_settings(scene: bpy.types.Scene, options: argparse.Namespace) -> None:
    eevee = "BLENDER_EEVEE" if bpy.app.version >= (5, 0) else "BLENDER_EEVEE_NEXT"
    scene.render.engine = {"cycles": "CYCLES", "eevee": eevee}.get(options.engine, scene.render.engine)
    if options.samples:
        scene.cycles.samples = scene.eevee.taa_render_samples = options.samples
    if options.size:
        scene.render.resolution_x, scene.render.resolution_y = options.size
        scene.render.resolution_percentage = 100


def _count(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 16384:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 to 16384")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="blender --command karst", description="Endless terrain with caves")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for_new, for_render = (
        commands.add_parser(run.__name__, help=run.__doc__, description=run.__doc__) for run in (new, render)
    )
    for command, run in ((for_new, new), (for_render, render)):
        command.add_argument("file", type=Path, help="the .blend")
        command.set_defaults(run=run)
    for_new.add_argument("--preset", choices=PRESETS, default="alpine", help="the kind of landscape")
    for_new.add_argument("--seed", type=int, default=0, help="each number gives another landscape")
    for_new.add_argument("--overwrite", action="store_true", help="replace the file if it exists")
    for_render.add_argument(
        "-o", "--output", type=Path, help="the picture; by default a PNG beside the .blend"
    )
    for_render.add_argument(
        "--engine", type=str.lower, choices=("cycles", "eevee"), help="by default the file's"
    )
    for_render.add_argument("--samples", type=_count, help="by default the file's")
    for_render.add_argument("--size", type=_count, nargs=2, metavar=("WIDTH", "HEIGHT"), help="in pixels")
    for_render.add_argument("--frame", type=int, help="by default the file's current frame")
    return parser


def main(arguments: list[str]) -> int:
    try:
        options = _parser().parse_args(arguments)
    except SystemExit as stop:
        return int(stop.code or 0)
    try:
        options.run(options)
    except (KarstError, RuntimeError) as error:  # Blender's operators raise the second
        print(f"karst: {str(error).strip()}", file=sys.stderr)
        return 1
    return 0
