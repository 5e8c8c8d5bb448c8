"""Finds the places where a cave's mouth belongs: at the foot of a wall, or else in a sinkhole."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .site import SPACING, Site

MOST_STEPS = 7  # of the site's grid, from the open air to under a whole roof
OVERHANG_STEPS = 4  # within which a level way must get there
SPRING_SLOPE = 0.04  # at which a level way rises, so that its stream runs out
SINKHOLE_SLOPE = -0.34  # the steepest way down
STEEPEST_APPROACH = 0.5  # the slope of the ground in front of a mouth
APRON = 2 * SPACING  # m in front of a mouth, over which its floor comes clear of the ground
APRON_RISE = 0.8  # m over the land at which that ends
DEEPEST_DIP = 4.5  # m
MARGIN = 4  # of the grid's points, along the site's sides
APART = 60.0  # m between the entrances that are tried


class Entrance(NamedTuple):
    """A straight way from the open air to under a roof."""

    place: complex  # where its floor meets the ground
    floor: float
    heading: complex  # its direction inwards, 1 long
    length: float  # m
    slope: float
    apron_end: float  # the height of its floor, `APRON` metres outside


def entrances(site: Site, height: float, lowest: float) -> Iterator[Entrance]:
    """Yield a site's entrances for a passage of some height, the best first. None lies under `lowest`."""
    side = len(site.heights)
    rise_y, rise_x = np.gradient(site.heights, SPACING)
    steepness = np.sqrt(rise_x * rise_x + rise_y * rise_y)
    is_inside = np.pad(np.ones((side - 2 * MARGIN,) * 2, bool), MARGIN)
    rows, columns = np.nonzero(is_inside & site.may_open & (steepness > 1e-3) & (site.heights > lowest))
    along_x, along_y = (rise[rows, columns] / steepness[rows, columns] for rise in (rise_x, rise_y))
    heights = site.heights[rows, columns]
    # The floor lies under any dip, so that no step leads up to it.
    floors = np.maximum(heights - np.minimum(site.dips[rows, columns], DEEPEST_DIP), lowest)

    def ahead(values: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """Return a grid's values some steps uphill of each candidate, indexed [step, candidate]."""
        moved = np.round(rows + steps * along_y), np.round(columns + steps * along_x)
        return values[tuple(each.astype(np.int64).clip(0, side - 1) for each in moved)]

    behind = np.array([[-1], [-2]])
    approach = ahead(site.heights, behind)
    apron_ends = approach[-1] + APRON_RISE
    is_walkable = (abs(approach - heights) < -behind * SPACING * STEEPEST_APPROACH).all(axis=0)
    is_walkable &= abs(apron_ends - floors) < APRON * STEEPEST_APPROACH
    is_walkable &= ahead(site.may_open, behind).all(axis=0) & (ahead(site.dips, behind)[-1] < DEEPEST_DIP / 2)
    steps = np.arange(1, MOST_STEPS + 1)[:, None]
    slopes = (ahead(site.ceilings, steps) - height - floors) / (steps * SPACING)  # the most that get a roof
    is_level = (slopes >= SPRING_SLOPE) & (steps <= OVERHANG_STEPS)
    is_sunk = slopes >= SINKHOLE_SLOPE
    has_level = is_level.any(axis=0)
    last = np.where(has_level, is_level.argmax(axis=0), is_sunk.argmax(axis=0))
    slope = np.minimum(slopes[last, np.arange(len(last))], SPRING_SLOPE)
    # The best has a wall close ahead, and leads towards the middle of the site, where there is room.
    to_middle = np.maximum(abs(rows + 8 * along_y - side / 2), abs(columns + 8 * along_x - side / 2)) / side
    scores = np.where(is_walkable & is_sunk.any(axis=0), 4 * has_level - last - 9 * to_middle, -np.inf)
    while len(scores) and scores.max() > -np.inf:
        best = scores.argmax()
        heading = complex(along_x[best], along_y[best])
        place = site.place(int(rows[best]), int(columns[best]))
        length = float(last[best] + 1) * SPACING
        yield Entrance(
            place, float(floors[best]), heading, length, float(slope[best]), float(apron_ends[best])
        )
        scores[(rows - rows[best]) ** 2 + (columns - columns[best]) ** 2 < (APART / SPACING) ** 2] = -np.inf
