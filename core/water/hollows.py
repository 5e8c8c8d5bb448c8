"""What the user has dug out of one column, as water meets it: the floors and roofs over each corner."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..basics.jit import inline, kernel
from ..basics.limits import TRUNCATION
from ..basics.scalars import f32
from ..field.field import Field
from ..field.field_grid import FieldGrid
from ..layers.bricks import Sculpt
from ..layers.shape_stack import NO_SHAPES
from ..mesh.grid import CHUNK
from .sloping import waters_over

Place = tuple[int, int]  # a column's x and y

STEPS = ((0, 1), (0, -1), (1, 0), (-1, 0))  # to a corner's neighbours
MOST_HOLLOWS = 4  # over one corner. The highest ones count.
MOST_SAMPLES = 400  # over one corner
FLOOR, ROOF, RIM = range(3)  # of a hollow. Its rim is the height up to which it was rock before the digging.


class DugColumn(NamedTuple):
    """The corners of an edited column's cells, indexed [y, x]. Heights are in metres."""

    hollows: np.ndarray  # [y, x, hollow, part]. One that is missing has an infinite floor.
    top: np.ndarray  # of the ground
    source: np.ndarray  # the level of the open water there, or infinity
    labels: np.ndarray  # the same number from 1 up for the dug corners that join, and 0 for all others

    def with_only(self, labels: Collection[int]) -> "DugColumn":
        """Return the column with only the hollows that have these labels."""
        is_kept = np.isin(self.labels, list(labels))[..., None, None]
        return self._replace(hollows=np.where(is_kept, self.hollows, f32(np.inf)))


def survey_column(field: Field, place: Place, voxel: float, sea_level: float) -> DugColumn | None:
    """Return what has been dug out of a column of level 0, or None if nothing has."""
    xs, ys = ((start * CHUNK + np.arange(CHUNK + 1)) * voxel for start in place)
    if not (field.sculpt.over(xs, ys) or field.stack.over(xs, ys, TRUNCATION)):
        return None
    grid = FieldGrid(field, xs, ys, TRUNCATION)
    if not grid.edited_spans:
        return None
    low, high = np.min(grid.edited_spans) - voxel, np.max(grid.edited_spans) + voxel
    step = voxel * 2 ** max(np.ceil(np.log2((high - low) / voxel / MOST_SAMPLES)), 0)
    zs = np.arange(np.floor(low / step), np.ceil(high / step) + 1) * step
    untouched = FieldGrid(replace(field, sculpt=Sculpt(), stack=NO_SHAPES), xs, ys, TRUNCATION, grid.survey)
    land = grid.survey.surface.height.reshape(len(ys), len(xs))
    hollows, top = _find_hollows(grid.sample(zs), untouched.sample(zs), zs, land)
    labels = _label(hollows)
    if not labels.any():
        return None

    source = np.where(top < sea_level, sea_level, -np.inf)
    for water in waters_over(field, xs, ys, 0.0, 0.0):
        source = np.where((water.depth > 0) & (water.level > top), np.fmax(source, water.level), source)
    return DugColumn(hollows, top, np.where(np.isfinite(source), source, np.inf), labels)


@kernel
def _label(hollows: np.ndarray) -> np.ndarray:
    """Return `DugColumn.labels`."""
    side = CHUNK + 1
    labels, waiting = np.zeros((side, side), np.int32), np.empty(4 * side * side + 1, np.int64)
    label = 1
    for start in range(side * side):
        waiting[0], count = start, 1
        while count:
            count -= 1
            y, x = divmod(waiting[count], side)
            if not labels[y, x] and hollows[y, x, 0, FLOOR] < np.inf:
                labels[y, x] = label
                for dx, dy in STEPS:
                    if min(x + dx, y + dy) >= 0 and max(x + dx, y + dy) < side:
                        waiting[count] = (y + dy) * side + x + dx
                        count += 1
        label += labels[start // side, start % side] == label
    return labels


@inline
def _crossing(values: np.ndarray, zs: np.ndarray, k: int) -> float:
    """Return the height between the samples `k` and `k + 1` at which some densities are 0."""
    return zs[k] + (zs[k + 1] - zs[k]) * values[k] / (values[k] - values[k + 1])


@kernel
def _find_hollows(edited: np.ndarray, untouched: np.ndarray, zs: np.ndarray, land: np.ndarray) -> tuple:
    """Return `DugColumn.hollows` and `DugColumn.top`, from the densities after the edits and before them."""
    hollows = np.full((CHUNK + 1, CHUNK + 1, MOST_HOLLOWS, 3), f32(np.inf))
    tops = np.empty((CHUNK + 1, CHUNK + 1), f32)
    last = len(zs) - 1
    for y in range(CHUNK + 1):
        for x in range(CHUNK + 1):
            now, before = edited[:, y, x], untouched[:, y, x]
            is_under_land = zs[last] < land[y, x] or now[last] > 0
            tops[y, x] = land[y, x]
            roof, rim, count = zs[last] if is_under_land else np.inf, -np.inf, 0
            for k in range(last - 1, -1, -1):
                if now[k] <= 0 < now[k + 1]:
                    roof, rim = _crossing(now, zs, k), -np.inf
                if (
                    rim == -np.inf
                    and before[k] > 0
                    and min(now[k], now[k + 1]) <= 0
                    and now[k] < before[k] - 0.01
                ):
                    rim = min(roof, _crossing(before, zs, k)) if before[k + 1] <= 0 else roof
                if now[k + 1] <= 0 < now[k]:
                    floor = _crossing(now, zs, k)
                    if roof == np.inf:
                        tops[y, x] = floor
                    if rim > floor and count < MOST_HOLLOWS:
                        hollow = hollows[y, x, count]
                        hollow[FLOOR], hollow[ROOF], hollow[RIM] = floor, roof, rim
                        count += 1
    return hollows, tops
