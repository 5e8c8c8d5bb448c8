"""Finds the generated caves near a place, and leads a view from one to the next."""

import numpy as np

from ..field.field import Field
from ..generators.generator import Cave, CaveView

SEARCHES = (700.0, 1600.0, 3000.0)  # m along x and y, within which a tour looks until it finds a cave
AT_A_VIEW = 12.0  # m: an eye within this of one has seen it
CLEARANCE = 0.25  # the least that the density is below 0 round an eye
_LIFTS = np.arange(0.0, 8.0, 0.5)  # m by which an eye is tried higher


def _in_the_air(field: Field, view: CaveView) -> CaveView | None:
    """Return a view with its eye clear of the ground, or None if that is buried."""
    eyes = view.eye + _LIFTS[:, None] * (0, 0, 1)
    is_clear = field.density(eyes) < -CLEARANCE
    return view._replace(eye=eyes[is_clear.argmax()]) if is_clear.any() else None


def caves_near(field: Field, place: np.ndarray, reach: float) -> list[Cave]:
    """Return the caves whose mouths are within `reach` metres of a place along x and y, the nearest first.

    Views that the user has buried are left out, and so is a cave that has none left.
    """
    caves = []
    for cave in field.generator.caves(field, place[:2], reach):
        if abs(cave.route[0, :2] - place[:2]).max() <= reach:
            views = [clear for view in cave.views if (clear := _in_the_air(field, view))]
            caves += [cave._replace(views=views)] * bool(views)
    return sorted(caves, key=lambda cave: np.linalg.norm(cave.route[0] - place))


def next_view(field: Field, eye: np.ndarray) -> CaveView | None:
    """Return the view that follows the one that an eye is at, or else the nearest mouth. It may be None.

    After a cave's last hall comes the nearest cave that lies further along x, so that no tour goes in a ring.
    """
    for reach in SEARCHES:
        caves = caves_near(field, eye, reach)
        places = [(cave, number) for cave in caves for number in range(len(cave.views))]
        gaps = [np.linalg.norm(cave.views[number].eye - eye) for cave, number in places]
        if min(gaps, default=np.inf) < AT_A_VIEW:
            seen, number = places[int(np.argmin(gaps))]
            if number + 1 < len(seen.views):
                return seen.views[number + 1]
            caves = [cave for cave in caves if cave.route[0, 0] > seen.route[0, 0] + AT_A_VIEW]
        if caves:
            return caves[0].views[0]
    return None
