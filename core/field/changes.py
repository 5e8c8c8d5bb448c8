"""Finds where two fields differ, so that only those places are made again."""

from collections.abc import Iterable
from operator import lt

import numpy as np

from ..basics.jit import kernel
from ..basics.limits import TRUNCATION
from ..layers.bricks import CELLS, SAMPLES, Brick, BrickKey
from ..layers.heightmap import STENCIL_REACH
from .field import Field

Box = tuple[tuple[float, ...], tuple[float, ...]]  # its low and high corner, in metres
FEW_BRICKS = 64  # Up to this many changed bricks are compared sample by sample, for tighter boxes.
SECTION_MARGIN = 4 * TRUNCATION  # m round a section box that count as changed with it


def do_overlap(a: Box, b: Box) -> bool:
    """Return whether two boxes share any space."""
    (a_low, a_high), (b_low, b_high) = a, b
    return all(map(lt, a_low, b_high)) and all(map(lt, b_low, a_high))


def changed_boxes(old: Field, new: Field) -> list[Box]:
    """Return boxes round all that differs between two fields, whose lands have the same `foundation`."""
    boxes = _sculpt_changes(old, new)
    for erosion in set(old.erosions) ^ set(new.erosions):
        boxes.append(_as_box(np.add(erosion.box, [[-STENCIL_REACH], [STENCIL_REACH]])))
    if old.maps != new.maps:
        boxes += _map_changes(old, new)
    if old.stack is not new.stack:
        boxes += map(_as_box, new.stack.changed_boxes(old.stack))
    if old.section != new.section:
        for section in (old.section, new.section):
            if section:
                low, high = section.bounds
                boxes.append(_as_box((low - SECTION_MARGIN, high + SECTION_MARGIN)))
    return boxes


def _sculpt_changes(old: Field, new: Field) -> list[Box]:
    """Return boxes round the bricks that differ."""
    before, after = old.sculpt, new.sculpt
    if before.resolution != after.resolution:
        return _stack_boxes(list(before), before.resolution) + _stack_boxes(list(after), after.resolution)
    keys = after.differences(before)
    if len(keys) > FEW_BRICKS:
        return _stack_boxes(keys, after.resolution)
    boxes = []
    for key in keys:
        low, high = _changed_samples(before[key], after[key])
        boxes.append((_position(key, low, after.resolution), _position(key, high, after.resolution)))
    return boxes


def _map_changes(old: Field, new: Field) -> list[Box]:
    """Return the boxes of the heightmaps that came, went, or changed places with another."""
    changed = set(old.maps) ^ set(new.maps)
    common = set(old.maps) & set(new.maps)
    old_order = [layer for layer in old.maps if layer in common]
    new_order = [layer for layer in new.maps if layer in common]
    for before, after in zip(old_order, new_order, strict=True):
        if before is not after:
            changed |= {before, after}
    return [_as_box(layer.box) for layer in changed]


def _as_box(corners: Iterable[np.ndarray]) -> Box:
    low, high = corners
    return tuple(low.tolist()), tuple(high.tolist())


def _position(key: BrickKey, sample: Iterable[int], resolution: float) -> tuple[float, ...]:
    """Return where a brick's sample (x, y, z) lies, in metres."""
    return tuple((brick * CELLS + index) * resolution for brick, index in zip(key, sample, strict=True))


def _stack_boxes(keys: list[BrickKey], resolution: float) -> list[Box]:
    """Return one box round the bricks at each (x, y)."""
    rising = sorted(keys)
    tops = {key[:2]: key for key in rising}
    bottoms = {key[:2]: key for key in reversed(rising)}
    return [
        (_position(bottoms[place], (0, 0, 0), resolution), _position(top, (CELLS, CELLS, CELLS), resolution))
        for place, top in tops.items()
    ]


def _changed_samples(old: Brick, new: Brick) -> list[list[int]]:
    """Return the low and the high sample (x, y, z) of the box round the cells that differ in two bricks."""
    corners = np.array([[CELLS] * 3, [0] * 3])  # inside out, until a difference widens it
    for before, after in zip(old, new, strict=True):
        if before is not after:
            _widen_to_differences(before, after, corners)
    return corners.clip(0, CELLS).tolist()


@kernel
def _widen_to_differences(before: np.ndarray, after: np.ndarray, corners: np.ndarray) -> None:
    """Widen a box to hold the cells on both sides of each sample that differs between two channels."""
    a, b = int(before.size > 1), int(after.size > 1)  # factors of 0 or 1: a uniform channel has only index 0
    for z in range(SAMPLES):
        for y in range(SAMPLES):
            for x in range(SAMPLES):
                if before[z * a, y * a, x * a] != after[z * b, y * b, x * b]:
                    for axis, at in enumerate((x, y, z)):
                        corners[0, axis] = min(corners[0, axis], at - 1)
                        corners[1, axis] = max(corners[1, axis], at + 1)
