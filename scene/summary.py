"""Describes a terrain in words, for the command `info`."""

from collections.abc import Iterator

import bpy
import numpy as np

from .blender.space import Space
from .ground import bake_lookup, pins, region
from .look import torches
from .stored import snapshot


def _format_point(values: np.ndarray) -> str:
    return " ".join(f"{value:g}" for value in values)


def lines(terrain: bpy.types.Object) -> Iterator[tuple[str, str]]:
    """Yield the heading and the text of each line of a terrain's summary."""
    settings = terrain.karst
    space = Space(terrain)
    yield "scenes", ", ".join(scene.name for scene in terrain.users_scene) or "none"
    yield "format", f"{settings.format_version}, generator {settings.generator_version}"
    field = snapshot.read_field(terrain)
    yield "preset", settings.preset
    yield "seed", str(settings.seed)
    yield "style", settings.style
    yield "voxel size", f"{settings.voxel_size:g} m"
    yield "location", _format_point(space.origin)
    forms = settings.landform._asdict().items()
    texts = {name: value if isinstance(value, str) else f"{value:g}" for name, value in forms if value}
    yield "landscape", ", ".join(f"{name} {text}" for name, text in texts.items() if name != "seed")
    bricks = np.array(list(field.sculpt))
    if len(bricks):
        low = space.to_world(bricks.min(axis=0) * field.sculpt.brick_size)
        high = space.to_world((bricks.max(axis=0) + 1) * field.sculpt.brick_size)
        extent = f"from {_format_point(low)} to {_format_point(high)}"
        yield "sculpt", f"{len(bricks):,} bricks at {field.sculpt.resolution:g} m, {extent}"
    else:
        yield "sculpt", "none"
    for entry in settings.stack:
        yield "layer", _describe_layer(entry)
    yield "erosions", str(len(field.erosions))
    yield "water", f"at {settings.water_level:g} m" if settings.use_water else "none"
    yield "plants", ", ".join(kind.name for kind in settings.growing) or "none"
    yield "torches", str(len(torches.read_torches(terrain, render=True)))
    yield "pins", str(len(pins.find_pins(terrain)))
    yield "bake", "yes" if bake_lookup.find_bake(terrain) else "none"
    has_box = region.find_box(terrain)
    yield "region box", _format_point(region.require_corners(terrain).ravel()) if has_box else "none"
    export = settings.export
    yield "export", f"{export.filepath}, preset {export.preset}" if export.filepath else "none"


def _describe_layer(entry: bpy.types.PropertyGroup) -> str:
    if entry.kind == "shape":
        detail = entry.mode
    elif entry.kind == "map":
        detail = entry.notes.partition("\n")[0]  # its size and its heights
    else:
        detail = entry.kind
    return f"{entry.name} ({detail}{'' if entry.use else ', off'})"
