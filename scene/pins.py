"""Pinned regions: one lasting object for a rectangle of columns, which follows the terrain's changes."""

from collections.abc import Iterable
from itertools import product

import bpy
import numpy as np

from ..core.changes import Box
from ..core.chunks import ColumnKey
from ..core.errors import KarstError
from ..core.levels import Rectangle
from ..core.light.torches import bounds
from ..core.limits import MAX_PIN_COLUMNS
from ..core.mesh.grid import CHUNK
from ..core.mesh.join import joined, welded
from . import builds, material, meshes, stamps, torches
from .space import Space
from .stamps import BUILT_FROM, MADE_FROM

REGION = "karst_pinned"  # an object property: the low x and y and the high x and y, in metres
LIGHT_REACH = 32.0  # m beside an edit in which light can change, at least


def _marked(terrain: bpy.types.Object) -> list[bpy.types.Object]:
    """Oldest first."""
    if terrain.users < 2:  # each pin is a user, so most terrains need no search
        return []
    found = bpy.data.user_map(subset=[terrain], value_types={"OBJECT"})[terrain]
    pins = (
        obj for obj in found if REGION in obj and obj.parent == terrain and obj.type == "MESH" and obj.users
    )
    return sorted(pins, key=lambda pin: pin.session_uid)


def _originals(terrain: bpy.types.Object) -> list[bpy.types.Object]:
    """Without duplicates, in the order in which they claim columns."""
    by_region = {pin[REGION][:]: pin for pin in reversed(_marked(terrain))}
    return [by_region[region] for region in sorted(by_region)]


def of(terrain: bpy.types.Object) -> list[bpy.types.Object]:
    """Without those that a smaller voxel size has made too large."""
    return [pin for pin in _originals(terrain) if _fits(rectangle(terrain, pin[REGION]))]


def too_large(terrain: bpy.types.Object) -> list[bpy.types.Object]:
    return [pin for pin in _originals(terrain) if pin not in of(terrain)]


def rectangle(terrain: bpy.types.Object, region: Iterable[float]) -> Rectangle:
    x0, y0, x1, y1 = np.array(list(region)) / (CHUNK * terrain.karst.voxel_size)
    return int(np.floor(x0)), int(np.floor(y0)), int(np.ceil(x1)), int(np.ceil(y1))


def _fits(ends: Rectangle) -> bool:
    return (ends[2] - ends[0]) * (ends[3] - ends[1]) <= MAX_PIN_COLUMNS


def places(terrain: bpy.types.Object, pin: bpy.types.Object) -> set[tuple[int, int]]:
    """Its columns, less those that an earlier pin holds, as one may after a change of voxel size."""
    held: set[tuple[int, int]] = set()
    for other in of(terrain):
        x0, y0, x1, y1 = rectangle(terrain, other[REGION])
        own = set(product(range(x0, x1), range(y0, y1))) - held
        if other == pin:
            return own
        held |= own
    return set()


def add(terrain: bpy.types.Object, low: np.ndarray, high: np.ndarray) -> bpy.types.Object:
    """`low` and `high` are in the terrain's space."""
    region = [*low[:2].tolist(), *high[:2].tolist()]
    x0, y0, x1, y1 = rectangle(terrain, region)
    if not _fits((x0, y0, x1, y1)):
        raise KarstError(
            f"The region is too large: it needs over {MAX_PIN_COLUMNS} columns of chunks. "
            "Choose a smaller one or a larger voxel size"
        )
    if any(x0 <= x < x1 and y0 <= y < y1 for other in of(terrain) for x, y in places(terrain, other)):
        raise KarstError("The region shares columns of chunks with one that is already pinned")
    pin = meshes.new_object(f"{terrain.name} Pinned")
    pin[REGION], pin[BUILT_FROM], pin.parent = region, terrain, terrain
    pin.display_type = "BOUNDS"  # the live terrain shows the same ground, and strokes as they grow
    pin.lock_location = pin.lock_rotation = pin.lock_scale = (True, True, True)
    builds.home_of(terrain, bpy.context.scene).objects.link(pin)
    meshes.set_material(pin, material.of(terrain))
    refresh(terrain)
    return pin


def _stamp(terrain: bpy.types.Object, pin: bpy.types.Object) -> str:
    sources, width = sorted(torches.of(terrain, render=True, still=True)), CHUNK * terrain.karst.voxel_size
    near = _overlaps(pin, bounds(sources), width)
    lit_by = [
        (*torch.position, *torch.colour, torch.reach)
        for torch, is_near in zip(sources, near, strict=True)
        if is_near
    ]
    return stamps.of(stamps.of_shape(terrain), sorted(places(terrain, pin)), lit_by)


def _overlaps(pin: bpy.types.Object, boxes: np.ndarray, margin: float) -> np.ndarray:
    low, high = np.reshape(pin[REGION], (2, 2))
    return ((boxes[:, 0, :2] < high + margin) & (boxes[:, 1, :2] > low - margin)).all(axis=1)


def refresh(terrain: bpy.types.Object) -> None:
    """Refill those that are out of date. A duplicate becomes an ordinary object."""
    for copy in set(_marked(terrain)).difference(_originals(terrain)):
        del copy[REGION]
    due = [
        pin
        for pin in _originals(terrain)
        if not pin.library and pin.mode == "OBJECT" and pin.get(MADE_FROM) != _stamp(terrain, pin)
    ]
    for pin in due:
        keys = [ColumnKey(0, *place) for place in sorted(places(terrain, pin))]
        parts = [mesh for batch in builds.column_meshes(builds.pipeline_of(terrain), keys) for mesh in batch]
        if parts:
            meshes.fill({pin: welded(joined(parts))}, Space(terrain))
            meshes.attach(pin, terrain)
        else:
            pin.data.clear_geometry()
        pin[MADE_FROM] = _stamp(terrain, pin)


def untouched_by(terrain: bpy.types.Object, boxes: list[Box]) -> list[bpy.types.Object]:
    """The current ones that an edit within these boxes cannot change."""
    width, changed = CHUNK * terrain.karst.voxel_size, np.array(boxes).reshape(-1, 2, 3)
    reach = width + max(LIGHT_REACH, width, *(2 * torch.reach for torch in torches.of(terrain, render=True)))
    return [
        pin
        for pin in of(terrain)
        if pin.get(MADE_FROM) == _stamp(terrain, pin) and not _overlaps(pin, changed, reach).any()
    ]


def mark_current(terrain: bpy.types.Object, pins: list[bpy.types.Object]) -> None:
    for pin in pins:
        pin[MADE_FROM] = _stamp(terrain, pin)
