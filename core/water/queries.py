"""Where the water is: its level over the ground, and the courses of rivers."""

from collections.abc import Iterator

import numpy as np

from ..basics.workers import in_batches_by_place
from ..field.field import Field
from ..queries import rays
from ..shading.materials import NO_WATER
from .flooding import Flooding
from .sloping import river_layers

SHALLOWS = 0.55  # m: the deepest water that counts as a shore
WET_BANK = 0.35  # m over the water: the highest ground that does
CALM_SLOPE = 0.025  # the steepest water that counts as slow


def water_height(
    field: Field, points: np.ndarray, sea_level: float, voxel: float, flooding: Flooding | None = None
) -> np.ndarray:
    """Return the level of the highest water over some (n, 3) points of the topmost ground, or else NaN.

    A `flooding` of the same field saves working out again what has flowed into dug ground.
    """
    if not len(points):
        return np.empty(0)
    levels = _open_levels(field, points[:, :2], sea_level, 0.0)
    if field.generator.has_water or river_layers(field.stack.shapes):
        flooding = flooding or Flooding(field.without(islands=True), voxel, sea_level)
        rows = np.flatnonzero(field.is_edited(points))
        levels[rows] = np.fmax(levels[rows], flooding.levels_at(points[rows]))
    return np.where(levels > points[:, 2], levels, np.nan)


def open_level_round(field: Field, point: np.ndarray, sea_level: float) -> float:
    """Return the level of the water that a point over the topmost ground is in, or else `NO_WATER`."""
    xy = point[None, :2]
    (level,) = _open_levels(field, xy, sea_level, 0.0)
    return float(level) if level > point[2] > rays.ground_height(field, xy)[0] else NO_WATER


def is_on_calm_shore(field: Field, points: np.ndarray, sea_level: float) -> np.ndarray:
    """Return whether each of some (n, 3) points lies in the shallows or on the wet bank of slow water."""
    is_on_shore = np.zeros(len(points), bool)
    if not len(points):
        return is_on_shore
    levels = _open_levels(field, points[:, :2], sea_level, WET_BANK)
    depths = levels - points[:, 2]
    rows = np.flatnonzero((depths > -WET_BANK) & (depths < SHALLOWS))
    if len(rows):
        along_x, along_y = (
            _open_levels(field, points[rows, :2] + metre, sea_level, WET_BANK + 1) - levels[rows]
            for metre in np.eye(2)
        )
        is_on_shore[rows] = np.hypot(along_x, along_y) < CALM_SLOPE
    return is_on_shore


def _open_levels(field: Field, xy: np.ndarray, sea_level: float, bank: float) -> np.ndarray:
    """Return the highest level of the sea, a river or a lake at (n, 2) points.

    A river or a lake also counts on its banks, up to `bank` metres over its level.
    """

    def generated(part: np.ndarray) -> np.ndarray:
        water = field.land.water(*np.array(part.T, np.float64, order="C"))
        return np.where(water[1] > -bank, water[0], np.nan) if water else np.full(len(part), np.nan)

    levels = np.fmax(in_batches_by_place(generated, xy).astype(np.float64), sea_level)
    for river in river_layers(near.shape for near in field.stack.over(xy[:, 0], xy[:, 1], 0.0)):
        level, depth = river.water(xy, 0.0)
        levels = np.fmax(levels, np.where(depth > -bank, level, np.nan))
    return levels


def rivers(field: Field, low: np.ndarray, high: np.ndarray, sea_level: float) -> list[np.ndarray]:
    """Return the rivers in a rectangle, down to the sea, as (n, 4) lines of x, y, level and width."""
    lines = field.generator.rivers(low, high)
    xs, ys = np.column_stack([low, high])
    for river in river_layers(near.shape for near in field.stack.over(xs, ys, 0.0)):
        lines += river.water_lines()
    return [part for line in lines for part in _parts_within(line, low, high, sea_level)]


def _parts_within(
    line: np.ndarray, low: np.ndarray, high: np.ndarray, sea_level: float
) -> Iterator[np.ndarray]:
    """Yield the runs of two or more of a line's points that lie in a rectangle, and not under the sea."""
    is_kept = ((line[:, :2] >= low) & (line[:, :2] <= high)).all(axis=1) & (line[:, 2] >= sea_level)
    changes = np.flatnonzero(np.diff(is_kept, prepend=False, append=False))
    for start, end in changes.reshape(-1, 2):
        if end - start > 1:
            yield line[start:end]
