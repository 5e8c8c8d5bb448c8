"""The streams and pools in generated caves."""

import numpy as np

from ..field.field import Field
from ..shading.materials import NO_WATER
from .sloping import SlopingWater

UNDER_BED = 0.6  # m under a bed at which there must be rock, or its water has drained away
DAYLIT = (1.0, 7.0)  # m under the open ground over which a stream loses its sky light


def _held_water(field: Field, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Return the generator's `cave_water`, apart from where no rock lies under it."""
    if (water := field.generator.cave_water(x, y)) is None:
        return None
    levels, depths = (values.astype(np.float64) for values in water)
    rows = np.flatnonzero(depths > 0)
    under_beds = np.column_stack([x[rows], y[rows], levels[rows] - depths[rows] - UNDER_BED])
    drained = rows[field.density(under_beds) <= 0]
    levels[drained] = depths[drained] = np.nan
    return (levels, depths) if len(drained) < len(rows) else None


def cave_water_under(field: Field, xs: np.ndarray, ys: np.ndarray) -> SlopingWater | None:
    """Return the water in the caves under a grid, or None if they are dry."""
    x, y = np.tile(xs, len(ys)), np.repeat(ys, len(xs))
    if (water := _held_water(field, x, y)) is None:
        return None
    levels, depths = water
    sky = np.nan_to_num(np.interp(field.relief(x, y).height - levels, DAYLIT, (1, 0)))
    return SlopingWater(*(values.reshape(len(ys), len(xs)) for values in (levels, depths, sky)))


def cave_level_round(field: Field, point: np.ndarray) -> float:
    """Return the level of the water in a cave that a point is in, or else `NO_WATER`."""
    if (water := _held_water(field, point[:1], point[1:2])) is None:
        return NO_WATER
    (level,), (depth,) = water
    return float(level) if level - depth - UNDER_BED < point[2] < level else NO_WATER
