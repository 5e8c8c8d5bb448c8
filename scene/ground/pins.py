"""Pinned regions: one lasting object for a rectangle of columns, which follows the terrain's changes."""

from collections.abc import Iterable
from itertools import chain, compress, product
from typing import NamedTuple

import bpy
import numpy as np

from ...core.basics.errors import KarstError
from ...core.basics.limits import MAX_PIN_COLUMNS
from ...core.column_grid import ColumnKey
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
from .pin_mesh import ColumnMeshes, Place

REGION = "karst_pinned"  # an object property: the low x and y and the high x and y, in metres
LIGHT_REACH = 32.0  # m beside an edit in which light can change, at least
_TORCH_MARGIN = 3  # voxels that are added to a torch's reach, to find the columns that it may light


def _all_pins(terrain: bpy.types.Object) -> list[bpy.types.Object]:
    """Return all of a terrain's children that are marked as pins, with any duplicates, oldest first."""
    if terrain.users < 2:  # each pin is a user, so most terrains need no search
        return []
    users = bpy.data.user_map(subset=[terrain], value_types={"OBJECT"})[terrain]
    pins = (
        obj for obj in users if REGION in obj and obj.parent == terrain and obj.type == "MESH" and obj.users
    )
    return sorted(pins, key=lambda pin: pin.session_uid)


def _originals(terrain: bpy.types.Object) -> list[bpy.types.Object]:
    """Return the oldest pin of each region, in the order in which they claim columns."""
    by_region = {pin[REGION][:]: pin for pin in reversed(_all_pins(terrain))}
    return [by_region[region] for region in sorted(by_region)]


def find_pins(terrain: bpy.types.Object) -> list[bpy.types.Object]:
    """Return a terrain's pins, without those that a smaller voxel size has made too large."""
    return [pin for pin in _originals(terrain) if _fits(rectangle(terrain, pin[REGION]))]


def oversized_pins(terrain: bpy.types.Object) -> list[bpy.types.Object]:
    """Return the pins that need too many columns at the present voxel size."""
    return [pin for pin in _originals(terrain) if not _fits(rectangle(terrain, pin[REGION]))]


def rectangle(terrain: bpy.types.Object, region: Iterable[float]) -> Rectangle:
    """Return the rectangle of columns that covers a `REGION`, at the terrain's voxel size."""
    x0, y0, x1, y1 = np.array(list(region)) / (CHUNK * terrain.karst.voxel_size)
    return int(np.floor(x0)), int(np.floor(y0)), int(np.ceil(x1)), int(np.ceil(y1))


def _fits(columns: Rectangle) -> bool:
    """Return whether a rectangle has few enough columns for one pin."""
    x0, y0, x1, y1 = columns
    return (x1 - x0) * (y1 - y0) <= MAX_PIN_COLUMNS


def claimed_columns(terrain: bpy.types.Object, pin: bpy.types.Object) -> set[tuple[int, int]]:
    """Return the x and y of the columns in a pin's mesh.

    They are those of its rectangle, less any that an earlier pin holds, as after a change of voxel size.
    """
    claimed: set[tuple[int, int]] = set()
    for other in find_pins(terrain):
        x0, y0, x1, y1 = rectangle(terrain, other[REGION])
        own = set(product(range(x0, x1), range(y0, y1))) - claimed
        if other == pin:
            return own
        claimed |= own
    return set()


def add_pin(terrain: bpy.types.Object, low: np.ndarray, high: np.ndarray) -> bpy.types.Object:
    """Add and fill a pin for a box, seen from above. Its corners are in the terrain's space."""
    region = [*low[:2].tolist(), *high[:2].tolist()]
    x0, y0, x1, y1 = rectangle(terrain, region)
    if not _fits((x0, y0, x1, y1)):
        raise KarstError(
            f"The region is too large: it needs over {MAX_PIN_COLUMNS} columns of chunks. "
            "Choose a smaller one or a larger voxel size"
        )
    for other in find_pins(terrain):
        if any(x0 <= x < x1 and y0 <= y < y1 for x, y in claimed_columns(terrain, other)):
            raise KarstError("The region shares columns of chunks with one that is already pinned")
    pin = meshes.new_object(f"{terrain.name} Pinned")
    pin[REGION] = region
    pin[BUILT_FROM] = terrain
    pin.parent = terrain
    pin.display_type = "BOUNDS"  # the live terrain shows the same ground, and strokes as they grow
    pin.lock_location = pin.lock_rotation = pin.lock_scale = (True, True, True)
    builds.home_collection(terrain, bpy.context.scene).objects.link(pin)
    meshes.set_material(pin, material.ensure_material(terrain))
    refresh(terrain)
    inheriting.pass_on(Placement(terrain), [pin])
    return pin


def _stamp(
    terrain: bpy.types.Object, pin: bpy.types.Object, columns: set[Place], still_torches: frozenset[Torch]
) -> str:
    """Return a stamp of the ground, of a pin's columns, and of the still torches that may light them."""
    lights = sorted(still_torches)
    width = CHUNK * terrain.karst.voxel_size
    is_near = _touching(bounds(lights), np.reshape(pin[REGION], (1, 2, 2)), width)
    lit_by = [(*torch.position, *torch.colour, torch.reach) for torch in compress(lights, is_near)]
    return stamps.digest(snapshot.ground_stamp(terrain), sorted(columns), lit_by)


class PinInputs(NamedTuple):
    """What a pin was last made from, which tells where it must be remade after a change."""

    stamp: str
    layout: tuple  # all that every column depends on
    field: Field
    torches: frozenset[Torch]


_sources = Slot[dict[int, PinInputs]]()  # what each pin was last made from, by its `session_uid`


def refresh(terrain: bpy.types.Object) -> None:
    """Remake what is out of date in the terrain's pins. A duplicate becomes an ordinary object."""
    for copy in set(_all_pins(terrain)).difference(_originals(terrain)):
        del copy[REGION]
    known = _sources.pop(terrain.session_uid, {})
    sources = {}
    for pin in _originals(terrain):
        if pin.library:
            continue
        inputs = _read_inputs(terrain, pin)
        earlier = known.get(pin.session_uid)
        if pin.mode == "OBJECT" and not _is_made_from(pin, inputs):
            _remake(terrain, pin, earlier, inputs)
        if _is_made_from(pin, inputs):
            sources[pin.session_uid] = inputs
        elif earlier:  # The user is editing it, so it is remade later.
            sources[pin.session_uid] = earlier
    if sources:
        _sources[terrain.session_uid] = sources


def _read_inputs(terrain: bpy.types.Object, pin: bpy.types.Object) -> PinInputs:
    """Return what a pin would be made from at present."""
    field = snapshot.read_field(terrain)
    settings = terrain.karst
    columns = claimed_columns(terrain, pin)
    still_torches = torches.read_torches(terrain, render=True, still=True)
    layout = (
        field.land.foundation,
        ViewSettings.from_settings(settings).meshing,
        settings.units_per_metre,
        rectangle(terrain, pin[REGION]),
        columns,
    )
    return PinInputs(_stamp(terrain, pin, columns, still_torches), layout, field, still_torches)


def _is_made_from(pin: bpy.types.Object, inputs: PinInputs) -> bool:
    """Return whether a pin has the stamp of these inputs.

    Its mesh has a stamp too, because undo can bring back an object without its mesh.
    """
    return pin.get(MADE_FROM) == inputs.stamp == pin.data.get(MADE_FROM, inputs.stamp)


def _remake(
    terrain: bpy.types.Object, pin: bpy.types.Object, earlier: PinInputs | None, inputs: PinInputs
) -> None:
    """Bring a pin's mesh up to date: only the columns that have changed where possible, and otherwise all."""
    extent = rectangle(terrain, pin[REGION])
    columns = sorted(claimed_columns(terrain, pin))
    if earlier and _can_patch(pin, earlier, inputs):
        if changed := _changed_columns(columns, earlier, inputs, terrain.karst.voxel_size):
            pin_mesh.patch(pin, terrain, extent, _mesh_columns(terrain, changed))
    elif columns:
        pin_mesh.refill(pin, terrain, extent, _mesh_columns(terrain, columns))
    else:
        pin_mesh.clear(pin)
    pin[MADE_FROM] = pin.data[MADE_FROM] = inputs.stamp


def _can_patch(pin: bpy.types.Object, earlier: PinInputs, inputs: PinInputs) -> bool:
    """Return whether a pin is still as `earlier` made it, and only some of its columns can have changed."""
    return earlier.layout == inputs.layout and _is_made_from(pin, earlier) and pin_mesh.can_patch(pin)


def _mesh_columns(terrain: bpy.types.Object, columns: list[Place]) -> ColumnMeshes:
    """Return a new mesh for each of these columns, by its place."""
    batches = builds.column_meshes(
        builds.make_pipeline(terrain, still=True), [ColumnKey(0, *place) for place in columns]
    )
    return dict(zip(columns, chain.from_iterable(batches), strict=True))


def _changed_columns(
    columns: list[Place], earlier: PinInputs, inputs: PinInputs, voxel: float
) -> list[Place]:
    """Return the columns whose shape or light can differ between two inputs whose `layout` is equal."""
    width = CHUNK * voxel
    reshaped = np.array(changed_boxes(earlier.field, inputs.field)).reshape(-1, 2, 3)
    torch_boxes = bounds(list(inputs.torches), _TORCH_MARGIN * voxel)
    # A change anywhere within a torch's reach can change all that it lights.
    lit_near_changes = torch_boxes[_touching(torch_boxes, reshaped, 0.0)]
    lit_by_changed_torches = bounds(list(earlier.torches ^ inputs.torches), _TORCH_MARGIN * voxel)
    relit = np.concatenate([lit_near_changes, lit_by_changed_torches])
    corners = np.array(columns) * width
    extents = np.stack([corners, corners + width], axis=1)
    is_due = _touching(extents, reshaped, max(LIGHT_REACH, width)) | _touching(extents, relit, voxel)
    return list(compress(columns, is_due))


def _touching(boxes: np.ndarray, others: np.ndarray, margin: float) -> np.ndarray:
    """Return whether each box comes within `margin` of any of the others, seen from above.

    Both are (n, 2, 2) or (n, 2, 3) arrays of low and high corners.
    """
    lows, highs = boxes[:, None, 0, :2] - margin, boxes[:, None, 1, :2] + margin
    return ((others[:, 0, :2] < highs) & (others[:, 1, :2] > lows)).all(axis=2).any(axis=1)
