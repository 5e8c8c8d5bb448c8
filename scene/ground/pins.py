"""Pinned regions: one lasting object for a rectangle of columns, which follows the terrain's changes."""

from collections.abc import Iterable
from itertools import chain, compress, product
from typing import NamedTuple

import bpy
import numpy as np

from ...core.basics.errors import KarstError
from ...core.basics.limits import MAX_PIN_COLUMNS
from ...core.chunks import ColumnKey
from ...core.detail.levels import Rectangle
from ...core.detail.plan import ViewSettings
from ...core.field.changes import changed_boxes
from ...core.field.field import Field
from ...core.light.torches import Torch, bounds
from ...core.mesh.grid import CHUNK
from ..blender import meshes, stamps
from ..blender.stamps import BUILT_FROM, MADE_FROM
from ..blender.visibility import Placement
from ..look import inheriting, material, torches
from ..session.records import Slot
from ..stored import snapshot
from . import builds, pin_mesh
from .pin_mesh import Place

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


def find_pins(terrain: bpy.types.Object) -> list[bpy.types.Object]:
    """Without those that a smaller voxel size has made too large."""
    return [pin for pin in _originals(terrain) if _fits(rectangle(terrain, pin[REGION]))]


def too_large(terrain: bpy.types.Object) -> list[bpy.types.Object]:
    return [pin for pin in _originals(terrain) if pin not in find_pins(terrain)]


def rectangle(terrain: bpy.types.Object, region: Iterable[float]) -> Rectangle:
    x0, y0, x1, y1 = np.array(list(region)) / (CHUNK * terrain.karst.voxel_size)
    return int(np.floor(x0)), int(np.floor(y0)), int(np.ceil(x1)), int(np.ceil(y1))


def _fits(ends: Rectangle) -> bool:
    return (ends[2] - ends[0]) * (ends[3] - ends[1]) <= MAX_PIN_COLUMNS


def columns_held(terrain: bpy.types.Object, pin: bpy.types.Object) -> set[tuple[int, int]]:
    """Its columns, less those that an earlier pin holds, as one may after a change of voxel size."""
    held: set[tuple[int, int]] = set()
    for other in find_pins(terrain):
        x0, y0, x1, y1 = rectangle(terrain, other[REGION])
        own = set(product(range(x0, x1), range(y0, y1))) - held
        if other == pin:
            return own
        held |= own
    return set()


def add_pin(terrain: bpy.types.Object, low: np.ndarray, high: np.ndarray) -> bpy.types.Object:
    """`low` and `high` are in the terrain's space."""
    region = [*low[:2].tolist(), *high[:2].tolist()]
    x0, y0, x1, y1 = rectangle(terrain, region)
    if not _fits((x0, y0, x1, y1)):
        raise KarstError(
            f"The region is too large: it needs over {MAX_PIN_COLUMNS} columns of chunks. "
            "Choose a smaller one or a larger voxel size"
        )
    if any(
        x0 <= x < x1 and y0 <= y < y1 for other in find_pins(terrain) for x, y in columns_held(terrain, other)
    ):
        raise KarstError("The region shares columns of chunks with one that is already pinned")
    pin = meshes.new_object(f"{terrain.name} Pinned")
    pin[REGION], pin[BUILT_FROM], pin.parent = region, terrain, terrain
    pin.display_type = "BOUNDS"  # the live terrain shows the same ground, and strokes as they grow
    pin.lock_location = pin.lock_rotation = pin.lock_scale = (True, True, True)
    builds.home_collection(terrain, bpy.context.scene).objects.link(pin)
    meshes.set_material(pin, material.ensure_material(terrain))
    refresh(terrain)
    inheriting.pass_on(Placement(terrain), [pin])
    return pin


def _stamp(terrain: bpy.types.Object, pin: bpy.types.Object) -> str:
    sources, width = (
        sorted(torches.read_torches(terrain, render=True, still=True)),
        CHUNK * terrain.karst.voxel_size,
    )
    near = _touching(bounds(sources), np.reshape(pin[REGION], (1, 2, 2)), width)
    lit_by = [
        (*torch.position, *torch.colour, torch.reach)
        for torch, is_near in zip(sources, near, strict=True)
        if is_near
    ]
    return stamps.digest(snapshot.ground_stamp(terrain), sorted(columns_held(terrain, pin)), lit_by)


class PinInputs(NamedTuple):
    """What a pin was last made from, which tells where it must be remade after a change."""

    stamp: str
    layout: tuple  # all that every column depends on
    field: Field
    torches: frozenset[Torch]


_sources = Slot[dict[int, PinInputs]]()  # by pin


def refresh(terrain: bpy.types.Object) -> None:
    """Remake what is out of date in the terrain's pins. A duplicate becomes an ordinary object."""
    for copy in set(_marked(terrain)).difference(_originals(terrain)):
        del copy[REGION]
    known = _sources.pop(terrain.session_uid, {})
    sources = {}
    for pin in _originals(terrain):
        if pin.library:
            continue
        source, earlier = _source(terrain, pin), known.get(pin.session_uid)
        if pin.mode == "OBJECT" and not _is_made_from(pin, source):
            _remake(terrain, pin, earlier, source)
        if kept := source if _is_made_from(pin, source) else earlier:
            sources[pin.session_uid] = kept
    if sources:
        _sources[terrain.session_uid] = sources


def _source(terrain: bpy.types.Object, pin: bpy.types.Object) -> PinInputs:
    field, settings = snapshot.read_field(terrain), terrain.karst
    columns = rectangle(terrain, pin[REGION]), columns_held(terrain, pin)
    layout = (
        field.land.foundation,
        ViewSettings.from_settings(settings).meshing,
        settings.units_per_metre,
        columns,
    )
    return PinInputs(_stamp(terrain, pin), layout, field, torches.read_torches(terrain, render=True))


def _is_made_from(pin: bpy.types.Object, source: PinInputs) -> bool:
    """The mesh has a stamp too, because undo can bring back an object without its mesh."""
    return pin.get(MADE_FROM) == source.stamp == pin.data.get(MADE_FROM, source.stamp)


def _remake(
    terrain: bpy.types.Object, pin: bpy.types.Object, earlier: PinInputs | None, source: PinInputs
) -> None:
    ends, due = rectangle(terrain, pin[REGION]), sorted(columns_held(terrain, pin))
    fill = pin_mesh.refill
    if (
        earlier
        and earlier.layout == source.layout
        and _is_made_from(pin, earlier)
        and pin_mesh.can_patch(pin)
    ):
        due = _changed(due, earlier, source, terrain.karst.voxel_size)
        fill = pin_mesh.patch
    if due:
        batches = builds.column_meshes(builds.make_pipeline(terrain), [ColumnKey(0, *place) for place in due])
        made = dict(zip(due, chain.from_iterable(batches), strict=True))
        fill(pin, terrain, ends, made)
    elif fill is pin_mesh.refill:
        pin_mesh.empty(pin)
    pin[MADE_FROM] = pin.data[MADE_FROM] = source.stamp


def _changed(columns: list[Place], earlier: PinInputs, source: PinInputs, voxel: float) -> list[Place]:
    """Return the columns whose shape or light can differ between two sources of the same layout."""
    width = CHUNK * voxel
    reshaped = np.array(changed_boxes(earlier.field, source.field)).reshape(-1, 2, 3)
    lit = bounds(list(source.torches), 3 * voxel)
    # A change anywhere within a torch's reach can change all that it lights.
    shaded = lit[_touching(lit, reshaped, 0.0)]
    relit = np.concatenate([shaded, bounds(list(earlier.torches ^ source.torches), 3 * voxel)])
    corners = np.array(columns) * width
    extents = np.stack([corners, corners + width], axis=1)
    is_due = _touching(extents, reshaped, max(LIGHT_REACH, width)) | _touching(extents, relit, voxel)
    return list(compress(columns, is_due))


def _touching(boxes: np.ndarray, others: np.ndarray, margin: float) -> np.ndarray:
    """Return whether each box comes within `margin` of any of the others, seen from above."""
    lows, highs = boxes[:, None, 0, :2] - margin, boxes[:, None, 1, :2] + margin
    return ((others[:, 0, :2] < highs) & (others[:, 1, :2] > lows)).all(axis=2).any(axis=1)
