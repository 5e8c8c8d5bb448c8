"""What a terrain holds, in words."""

from collections.abc import Iterator

import bpy
import numpy as np

from .blender.space import Space
from .ground import bake_lookup, pins, region
from .look import torches
from .stored import snapshot


def _point(values: np.ndarray) -> str:
    return " ".join(f"{value:g}" for value in values)


def lines(terrain: bpy.types.Object) -> Iterator[tuple[str, str]]:
    """Headings and values."""
    settings, space = terrain.karst, Space(terrain)
    yield "scenes", ", ".join(scene.name for scene in terrain.users_scene) or "none"
    yield "format", f"{settings.format_version}, generator {settings.generator_version}"
    field = snapshot.read_field(terrain)
    yield "preset", settings.preset
    yield "seed", str(settings.seed)
    yield "style", settings.style
    yield "voxel size", f"{settings.voxel_size:g} m"
    yield "location", _point(space.origin)
    forms = settings.landform._asdict().items()
    yield "landscape", ", ".join(f"{name} {value:g}" for name, value in forms if value and name != "seed")
    if len(keys := np.array(list(field.sculpt))):
        low, high = (
            space.to_world(end * field.sculpt.brick_size) for end in (keys.min(axis=0), keys.max(axis=0) + 1)
        )
        yield (
            "sculpt",
            f"{len(keys):,} bricks at {field.sculpt.resolution:g} m, from {_point(low)} to {_point(high)}",
        )
    else:
        yield "sculpt", "none"
    for entry in settings.stack:
        what = {"shape": entry.mode, "map": entry.notes.partition("\n")[0]}.get(entry.kind, entry.kind)
        yield "layer", f"{entry.name} ({what}{'' if entry.use else ', off'})"
    yield "erosions", str(len(field.erosions))
    yield "water", f"at {settings.water_level:g} m" if settings.use_water else "none"
    yield "plants", ", ".join(kind.name for kind in settings.growing) or "none"
    yield "torches", str(len(torches.read_torches(terrain, render=True)))
    yield "pins", str(len(pins.find_pins(terrain)))
    yield "bake", "yes" if bake_lookup.find_bake(terrain) else "none"
    yield (
        "region box",
        _point(region.require_corners(terrain).ravel()) if region.find_box(terrain) else "none",
    )
    kept = settings.export
    yield "export", f"{kept.filepath}, preset {kept.preset}" if kept.filepath else "none"
