"""Where two fields differ, whose lands have the same foundation."""

from collections.abc import Iterable

import numpy as np

from ..basics.jit import kernel
from ..basics.limits import TRUNCATION
from ..layers.bricks import CELLS, SAMPLES, Brick, BrickKey
from ..layers.heightmap import STENCIL_REACH
from .field import Field

Box = tuple[tuple[float, ...], tuple[float, ...]]  # its low and high corner, in metres
FEW_BRICKS = 64  # up to this many are looked into, for a tighter box


def changed_boxes(old: Field, new: Field) -> list[Box]:
    before, after = old.sculpt, new.sculpt
    if before.resolution != after.resolution:
        boxes = [box for sculpt in (before, after) for box in _stacked(list(sculpt), sculpt.resolution)]
    elif len(keys := after.differences(before)) > FEW_BRICKS:
        boxes = _stacked(keys, after.resolution)
    else:
        boxes = [_box(key, after.resolution, _changed_cells(before[key], after[key])) for key in keys]
    worn = set(old.erosions).symmetric_difference(new.erosions)
    boxes += _as_boxes(np.add(erosion.box, [[-STENCIL_REACH], [STENCIL_REACH]]) for erosion in worn)
    if old.maps != new.maps:
        kept = set(old.maps) & set(new.maps)
        orders = ([layer for layer in each.maps if layer in kept] for each in (old, new))
        moved = {layer for pair in zip(*orders, strict=True) if pair[0] is not pair[1] for layer in pair}
        boxes += _as_boxes([layer.box for layer in {*old.maps, *new.maps} - kept | moved])
    if old.stack is not new.stack:
        boxes += _as_boxes(new.stack.changed_boxes(old.stack))
    if old.section != new.section:
        for section in filter(None, (old.section, new.section)):
            low, high = section.bounds
            boxes.append((tuple((low - 4 * TRUNCATION).tolist()), tuple((high + 4 * TRUNCATION).tolist())))
    return boxes


def _as_boxes(corners: Iterable[np.ndarray]) -> list[Box]:
    return [(tuple(low.tolist()), tuple(high.tolist())) for low, high in corners]


def _box(key: BrickKey, resolution: float, cells: list[list[int]] | None = None) -> Box:
    low, high = (
        tuple((index * CELLS + cell) * resolution for index, cell in zip(key, end, strict=True))
        for end in cells or ([0] * 3, [CELLS] * 3)
    )
    return low, high


def _stacked(keys: list[BrickKey], resolution: float) -> list[Box]:
    """One box for each (x, y)."""
    rising = sorted(keys)
    tops, bottoms = {key[:2]: key for key in rising}, {key[:2]: key for key in reversed(rising)}
    return [(_box(bottoms[place], resolution)[0], _box(top, resolution)[1]) for place, top in tops.items()]


def _changed_cells(old: Brick, new: Brick) -> list[list[int]]:
    ends = np.array([[CELLS] * 3, [0] * 3])
    for before, after in zip(old, new, strict=True):
        if before is not after:
            _widen_to_differences(before, after, ends)
    return ends.clip(0, CELLS).tolist()


@kernel
def _widen_to_differences(before: np.ndarray, after: np.ndarray, ends: np.ndarray) -> None:
    """A changed sample changes the cells on both sides of it."""
    a, b = int(before.size > 1), int(after.size > 1)  # a uniform channel has only index 0
    for z in range(SAMPLES):
        for y in range(SAMPLES):
            for x in range(SAMPLES):
                if before[z * a, y * a, x * a] != after[z * b, y * b, x * b]:
                    for axis, at in enumerate((x, y, z)):
                        ends[0, axis], ends[1, axis] = min(ends[0, axis], at - 1), max(ends[1, axis], at + 1)
