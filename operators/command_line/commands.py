"""The commands of `blender --command karst`, and their arguments. A command's docstring is its help."""

import argparse
import sys
from pathlib import Path

import bpy

from ...core.basics.errors import Cancelled, KarstError
from ...core.heightmaps.options import CHOICES as MAP_CHOICES
from ...core.heightmaps.options import ImportOptions as MapOptions
from ...core.presets import PRESETS
from ...scene.blender.paths import writable, writable_blend
from . import export_command

PICTURE_FORMATS = {
    ".png": "PNG",
    ".jpg": "JPEG",
    ".jpeg": "JPEG",
    ".exr": "OPEN_EXR",
    ".tif": "TIFF",
    ".tiff": "TIFF",
}
MAX_COUNT = 16384  # of samples, or of pixels along a side
SIGNAL_STATUS = 128  # By convention, a process that a signal stops exits with this plus the signal's number.


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def new(options: argparse.Namespace) -> None:
    """Write a .blend with a terrain, a camera, a sun and a sky"""
    from ... import api
    from ...scene.ground import staging
    from ...scene.look import sky

    path = _output_blend(options.file, overwrite=options.overwrite)
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    map_options = export_command.given_options(options, MapOptions._fields)
    if options.heightmap:
        paths = [path.absolute() for path in options.heightmap]
        handle = api.import_heightmap(paths, preset=options.preset, seed=options.seed, **map_options)
        print(handle.layers[0].notes)
    elif map_options:
        raise KarstError(f"{' and '.join(_flag(name) for name in map_options)} can only go with --heightmap")
    else:
        handle = api.add_terrain(options.preset or "alpine", options.seed)
    terrain = handle.object
    scene = bpy.context.scene
    bpy.context.view_layer.objects.active = terrain
    staging.add_camera(terrain, scene)
    sky.add_daylight(terrain, scene)
    scene.view_settings.view_transform = "Standard"
    for screen in bpy.data.screens:
        for area in screen.areas:
            if area.type == "VIEW_3D":
                staging.frame_viewport(terrain, area.spaces.active)
    scene.render.engine = "CYCLES"
    scene.cycles.samples = 32
    scene.cycles.use_denoising = False
    scene.render.resolution_x, scene.render.resolution_y = 1280, 720
    bpy.ops.wm.save_as_mainfile(filepath=str(path))
    print(path)


def _output_blend(path: Path, *, overwrite: bool) -> Path:
    """Return the absolute path of a .blend to write, or raise if it may not be written."""
    if writable_blend(path).exists() and not overwrite:
        raise KarstError(f"'{path}' exists. Pass --overwrite to replace it")
    return path.absolute()


def _open_file(path: Path) -> list[bpy.types.Object]:
    """Open a .blend without running its scripts, and return all of its terrains."""
    from ...scene.session import terrains

    if not path.is_file():
        raise KarstError(f"'{path}' does not exist")
    bpy.ops.wm.open_mainfile(filepath=str(path.absolute()), use_scripts=False)
    return terrains.in_file()


def _open_for_render(path: Path) -> list[bpy.types.Object]:
    """Open a .blend, and return the terrains that render in its scene, outside any instance.

    If there are such terrains, a scene without a camera gets one.
    """
    from ...scene.blender import visibility
    from ...scene.ground import staging
    from ...scene.stored import snapshot

    _open_file(path)
    scene = bpy.context.scene
    if not any(map(visibility.terrains_in, visibility.scenes_in(scene))):
        raise KarstError(f"'{path}' has no Karst terrain in its scene")
    found = [placed.obj for placed in visibility.terrains_in(scene) if not placed.instancers]
    for terrain in found:
        snapshot.read_field(terrain)  # refuses one that cannot be read
    if found and scene.camera is None:
        staging.add_camera(found[0], scene)
    return found


def bake(options: argparse.Namespace) -> None:
    """Write a copy of a .blend with its terrain baked, which renders without Karst"""
    from ... import api
    from ...scene.render import bakes

    output = options.output or options.file.with_name(f"{options.file.stem}_baked.blend")
    output = _output_blend(output, overwrite=options.overwrite)
    found = _open_for_render(options.file)
    if not found:
        raise KarstError("A terrain in a collection instance or a strip cannot be baked from this scene")
    for terrain in found:
        api.get_terrain(terrain).bake()
    bakes.save_copy(found, output)
    print(output)


def render(options: argparse.Namespace) -> None:
    """Render one picture of a .blend, which is not changed"""
    output = writable(options.output or options.file.with_suffix(".png"))
    if output.suffix.lower() not in PICTURE_FORMATS:
        raise KarstError(f"'{output.name}' must end in one of {', '.join(PICTURE_FORMATS)}")
    _open_for_render(options.file)
    scene = bpy.context.scene
    scene.frame_set(scene.frame_current if options.frame is None else options.frame)
    _override_render_settings(scene, options)
    if hasattr(scene.render.image_settings, "media_type"):  # from Blender 5.0
        scene.render.image_settings.media_type = "IMAGE"
    scene.render.image_settings.file_format = PICTURE_FORMATS[output.suffix.lower()]
    bpy.ops.render.render()
    # Not through the scene's output path, where # and {} are patterns.
    bpy.data.images["Render Result"].save_render(str(output))
    print(output)


def export(options: argparse.Namespace) -> None:
    """Write a box of a .blend's terrain as meshes or a heightmap"""
    found = [obj for obj in _open_file(options.file) if bpy.context.scene in obj.users_scene]
    if not found:
        raise KarstError(f"'{options.file}' has no Karst terrain in its scene")
    chosen = [obj for obj in found if options.terrain in {None, obj.name}]
    if len(chosen) != 1:
        raise KarstError(f"Pass --terrain with one of: {', '.join(obj.name for obj in found)}")
    export_command.run(options, chosen[0])


def info(options: argparse.Namespace) -> None:
    """Print what the terrains of a .blend hold"""
    from ...scene import summary

    found = _open_file(options.file)
    problems = []
    if not found:
        print(f"'{options.file}' has no Karst terrain")
    for terrain in found:
        print(terrain.name)
        try:
            for heading, value in summary.lines(terrain):
                print(f"  {heading}: {value}")
        except KarstError as error:
            problems.append(str(error))
    if problems:
        raise KarstError("\n".join(problems))


def _override_render_settings(scene: bpy.types.Scene, options: argparse.Namespace) -> None:
    eevee = "BLENDER_EEVEE" if bpy.app.version >= (5, 0) else "BLENDER_EEVEE_NEXT"
    scene.render.engine = {"cycles": "CYCLES", "eevee": eevee}.get(options.engine, scene.render.engine)
    if options.samples:
        scene.cycles.samples = scene.eevee.taa_render_samples = options.samples
    if options.size:
        scene.render.resolution_x, scene.render.resolution_y = options.size
        scene.render.resolution_percentage = 100


def _parse_count(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= MAX_COUNT:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 to {MAX_COUNT}")
    return int(text)


def _parse_frame(text: str) -> int:
    limits = bpy.types.Scene.bl_rna.properties["frame_current"]
    if not text.removeprefix("-").isdecimal() or not limits.hard_min <= int(text) <= limits.hard_max:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a frame from {limits.hard_min} to {limits.hard_max}"
        )
    return int(text)


def _make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="blender --command karst", description="Endless terrain with caves")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for run in (new, bake, render, export, info):
        command = commands.add_parser(run.__name__, help=run.__doc__, description=run.__doc__)
        command.add_argument("file", type=Path, help="the .blend")
        command.set_defaults(run=run)
    _add_new_arguments(commands.choices["new"])
    _add_bake_arguments(commands.choices["bake"])
    _add_render_arguments(commands.choices["render"])
    export_command.add_arguments(commands.choices["export"])
    return parser


def _add_new_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--preset", help=f"{', '.join(PRESETS)}, or one of your own; by default alpine")
    add("--heightmap", type=Path, nargs="+", metavar="FILE", help="a heightmap to start from, or its tiles")
    add("--size", type=float, nargs="+", metavar="METRES", help="the map's width, or its width and length")
    add("--height-range", type=float, nargs=2, metavar=("LOW", "HIGH"), help="the metres of black and white")
    add("--pixels", type=int, nargs=2, metavar=("WIDTH", "HEIGHT"), help="the size of a non-square raw file")
    add("--no-data", type=float, metavar="VALUE", help="the value of the map's cells without data")
    for name, choices in MAP_CHOICES.items():
        add(_flag(name), choices=choices, help="overrides what the file says, or what Karst would guess")
    add("--seed", type=int, default=0, help="each number gives another landscape")
    add("--overwrite", action="store_true", help="replace the file if it exists")


def _add_bake_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", type=Path, help="the copy; by default NAME_baked.blend beside it")
    add("--overwrite", action="store_true", help="replace the file if it exists")


def _add_render_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", type=Path, help="the picture; by default a PNG beside the .blend")
    add("--engine", type=str.lower, choices=("cycles", "eevee"), help="by default the file's")
    add("--samples", type=_parse_count, help="by default the file's")
    add("--size", type=_parse_count, nargs=2, metavar=("WIDTH", "HEIGHT"), help="in pixels")
    add("--frame", type=_parse_frame, help="by default the file's current frame")


def main(arguments: list[str]) -> int:
    """Run a command, and return the exit status for Blender."""
    try:
        options = _make_parser().parse_args(arguments)
    except SystemExit as stop:
        return int(stop.code or 0)
    try:
        options.run(options)
    except (KarstError, RuntimeError) as error:  # Blender's operators raise the second
        print(f"karst: {str(error).strip()}", file=sys.stderr)
        return 1
    except Cancelled as cancelled:
        print("karst: Cancelled", file=sys.stderr)
        signal_number = cancelled.args[0]
        return SIGNAL_STATUS + signal_number
    return 0
