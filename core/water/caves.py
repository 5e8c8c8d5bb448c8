"""The streams and pools in generated caves."""

import numpy as np

from ..basics.arrays import grid_points
from ..field.field import Field
from ..shading.materials import NO_WATER
from .sloping import SlopingWater

UNDER_BED = 0.6  # m under a bed at which there must be rock, or its water has drained away
SOUND_COVER = 20.0  # m of land over a bed, past which only an edit can take that rock away
DAYLIT = (1.0, 7.0)  # m under the open ground over which a stream loses its sky light


def _held_water(field: Field, x: np.ndarray, y: np.ndarray) -> SlopingWater | None:
    """Return the generator's `cave_water` at some points, apart from where no rock lies under it."""
    if (water := field.generator.cave_water(x, y)) is None:
        return None
    levels, depths = (values.astype(np.float64) for values in water)
    rows, covers = np.flatnonzero(~np.isnan(levels)), np.full(len(x), np.inf)
    covers[rows] = field.relief(x[rows], y[rows]).height - levels[rows]
    under_beds = np.column_stack([x[rows], y[rows], levels[rows] - depths[rows] - UNDER_BED])
    is_in_doubt = (depths[rows] > 0) & ((covers[rows] < SOUND_COVER) | field.is_edited(under_beds))
    if is_in_doubt.any():
        drained = rows[is_in_doubt][field.density(under_beds[is_in_doubt]) <= 0]
        levels[drained] = depths[drained] = np.nan
    return SlopingWater(levels, depths, np.interp(covers, DAYLIT, (1, 0))) if (depths > 0).any() else None


def cave_water_under(field: Field, xs: np.ndarray, ys: np.ndarray) -> SlopingWater | None:
    """Return the water in the caves under a grid, or None if they are dry."""
    water = _held_water(field, *grid_points(xs, ys))
    return water and SlopingWater(*(np.reshape(values, (len(ys), len(xs))) for values in water))


def cave_level_round(field: Field, point: np.ndarray) -> float:
    """Return the level of the water in a cave that a point is in, or else `NO_WATER`."""
    if (water := _held_water(field, point[:1], point[1:2])) is None:
        return NO_WATER
    (level,), (depth,) = water.level, water.depth
    return float(level) if level - depth - UNDER_BED < point[2] < level else NO_WATER
