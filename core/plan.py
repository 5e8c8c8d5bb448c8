"""Which columns a view wants, nearest first."""

import math
from typing import NamedTuple

import numpy as np

from .chunks import ColumnKey
from .field.field import Field


class View(NamedTuple):
    """In the terrain's space."""

    eye: tuple[float, float, float]  # without perspective: any point on the line of sight
    forward: tuple[float, float, float]
    orbit_distance: float = 0.0  # how far it is zoomed out
    perspective: bool = True


class Disc(NamedTuple):
    x: float
    y: float
    radius: float


class Focus(NamedTuple):
    discs: tuple[Disc, ...]  # where the ground gets detail
    centre: tuple[float, float]  # of the far view


def _looked_at(field: Field, view: View, reach: float) -> np.ndarray | None:
    """Roughly where the line of sight meets the ground."""
    eye, forward = np.array(view.eye), np.array(view.forward)
    # Centred on the height of the ground, so that a view from orbit costs no more than one from a hill.
    middle = -eye[2] / forward[2] if forward[2] < -0.05 else 0.0
    start = max(middle - reach, 0.0) if view.perspective else middle - reach
    points = eye + np.linspace(start, max(middle, start) + reach, 1024)[:, None] * forward
    below = points[:, 2] < field.base_height(points[:, :2])
    return points[below.argmax(), :2] if below.any() else None


def focus(field: Field, view: View, radius: float, far_radius: float) -> Focus:
    """Detail lies round the eye and, when that is high up or zoomed out, round the ground it looks at."""
    x, y, z = view.eye
    if not view.perspective:
        target = _looked_at(field, view, far_radius) if view.forward[2] < -0.05 else None
        x, y = (x, y) if target is None else target.tolist()
        return Focus((Disc(x, y, radius),), (x, y))
    altitude = max(z - float(field.base_height(np.array([[x, y]]))[0]), 0.0)
    detached = altitude > radius / 4 or view.orbit_distance > radius / 2
    target = _looked_at(field, view, far_radius) if detached else None
    if target is None:
        return Focus((Disc(x, y, radius),), (x, y))
    beneath = math.sqrt(max(radius**2 - altitude**2, 0.0))
    ahead = Disc(target[0], target[1], radius - beneath / 2)
    share = min(max((altitude - radius) / (3 * radius), 0.0), 1.0)
    centre = (x + (ahead.x - x) * share, y + (ahead.y - y) * share)
    return Focus((ahead, Disc(x, y, beneath)) if beneath else (ahead,), centre)


def columns_in(discs: tuple[Disc, ...], width: float, slack: float = 0.0) -> list[ColumnKey]:
    """The columns whose centre is within a disc, widened by `slack`, nearest first."""
    found: list[tuple[float, int, int]] = []
    for disc in discs:
        reach = disc.radius + slack
        xs, ys = (
            np.arange(math.floor((at - reach) / width), math.floor((at + reach) / width) + 1)
            for at in disc[:2]
        )
        distances = np.hypot((xs[:, None] + 0.5) * width - disc.x, (ys + 0.5) * width - disc.y)
        i, j = np.nonzero(distances <= reach)
        found += zip(distances[i, j].tolist(), xs[i].tolist(), ys[j].tolist(), strict=True)
    return list(dict.fromkeys(ColumnKey(0, x, y) for _, x, y in sorted(found)))
