"""Rays against the field itself, so that they also hit ground that has no mesh yet."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..basics.limits import MAX_HEIGHT
from ..basics.workers import BATCH, in_batches
from ..field.field import Field
from .block_ground import BlockGround, Solid

MIN_STEP = 0.1  # m; a ray can pass through anything thinner
PIECE = 6.0  # m. One long ray is traced as many short ones, side by side.
NORMAL_STEP = 0.05  # m
FIRST_PIECES = 24  # in a long ray's first batch. Each later batch has four times as many.
MOST_PIECES = 2048
REFINEMENTS = 3  # steps of false position that place a hit


class Hit(NamedTuple):
    """Where a ray meets the ground."""

    position: np.ndarray
    normal: np.ndarray  # pointing into the air
    distance: float


def normals(field: Field, points: np.ndarray, step: float = NORMAL_STEP) -> np.ndarray:
    """Return unit normals at (n, 3) points, pointing into the air, by central differences."""
    steps = np.concatenate([np.eye(3), -np.eye(3)]) * step
    around = field.density((points[:, None] + steps).reshape(-1, 3)).reshape(-1, 2, 3).astype(np.float64)
    ahead, behind = around[:, 0], around[:, 1]
    fall = behind - ahead + (0, 0, 1e-12)  # where the density is even, the normal points up
    return fall / np.linalg.norm(fall, axis=1, keepdims=True)


def _make_sampler(field: Solid, origins: np.ndarray, direction: np.ndarray) -> Callable[..., np.ndarray]:
    """Return a function of `rows` and `distances` that gives the density on those rays, at those distances.

    Vertical rays keep their x and y, so they need only one survey.
    """
    if isinstance(field, BlockGround) or direction[:2].any() or not 0 < len(origins) <= BATCH:
        return lambda rows, distances: field.density(origins[rows] + distances[:, None] * direction)
    x, y = origins.T[:2].copy()
    survey = field.survey(x, y)
    return lambda rows, distances: field.surveyed_density(
        origins[rows] + distances[:, None] * direction, survey.take(rows)
    )


def _trace(
    field: Solid, origins: np.ndarray, direction: np.ndarray, length: float, side: float, *, first_only: bool
) -> np.ndarray:
    """Return how far each ray goes before the density times `side` turns positive, or infinity past `length`.

    Each step is as long as the density, which never overstates the distance.
    With `first_only`, all rays after the first one that hits are given up.
    """
    count = len(origins)
    density = _make_sampler(field, origins, direction)
    # The two ends of each ray's latest step, and the values there.
    before, after = np.zeros(count), np.zeros(count)
    value_before, value_after = np.full(count, -1.0), np.zeros(count)
    has_hit = np.zeros(count, bool)
    active = np.arange(count)
    while len(active):
        value = side * density(active, after[active])
        arrived = value > 0
        has_hit[active[arrived]] = True
        value_after[active[arrived]] = value[arrived]
        goes_on = ~arrived & (after[active] < length)
        if first_only and arrived.any():
            goes_on &= active < active[arrived][0]
        active = active[goes_on]
        value = value[goes_on]
        before[active] = after[active]
        value_before[active] = value
        after[active] = np.minimum(after[active] + np.maximum(-value, MIN_STEP), length)

    distances = np.full(count, np.inf)
    rays = np.flatnonzero(has_hit)
    if first_only:
        rays = rays[:1]
    if len(rays):
        distances[rays] = _find_zeros(
            lambda at: side * density(rays, at),
            before[rays],
            after[rays],
            value_before[rays],
            value_after[rays],
        )
    return distances


def _find_zeros(
    function: Callable[[np.ndarray], np.ndarray],
    low: np.ndarray,
    high: np.ndarray,
    at_low: np.ndarray,
    at_high: np.ndarray,
) -> np.ndarray:
    """Return where a function turns positive between each `low` and `high`, by false position."""
    for _ in range(REFINEMENTS):
        guess = low + (high - low) * at_low / (at_low - at_high)
        value = function(guess)
        is_past = value > 0
        low, high = np.where(is_past, low, guess), np.where(is_past, guess, high)
        at_low, at_high = np.where(is_past, at_low, value), np.where(is_past, value, at_high)
    return guess


def _first_hit(
    field: Solid, origin: np.ndarray, direction: np.ndarray, length: float, side: float
) -> tuple[float, np.ndarray] | None:
    """Return how far a ray goes before the density times `side` turns positive, and the normal there.

    Return None if that is beyond `length`.
    """
    if isinstance(field, BlockGround):
        return field.first_hit(origin, direction, length, side)
    start = 0.0
    pieces = FIRST_PIECES
    while start < length:
        pieces_left = int((length - start) / PIECE) + 1
        starts = start + np.arange(min(pieces, pieces_left)) * PIECE
        origins = origin + starts[:, None] * direction
        distance = float((starts + _trace(field, origins, direction, PIECE, side, first_only=True)).min())
        if distance <= length:
            position = origin + distance * direction
            return distance, normals(field, position[None])[0]
        start = starts[-1] + PIECE
        pieces = min(4 * pieces, MOST_PIECES)
    return None


def raycast(
    field: Solid, origin: np.ndarray, direction: np.ndarray, length: float, *, skip_rock: bool = False
) -> Hit | None:
    """Return the first surface along a unit direction, or None if there is none within `length`.

    From inside rock, that is where the ray comes out, or with `skip_rock` where it next goes in.
    """
    starts_in_rock = field.density(origin[None])[0] > 0
    side = -1.0 if starts_in_rock else 1.0
    start = 0.0
    while found := _first_hit(field, origin + start * direction, direction, length - start, side):
        travelled, normal = found
        distance = start + travelled
        if side > 0 or not skip_rock:
            return Hit(origin + distance * direction, normal, distance)
        start = distance + MIN_STEP
        side = 1.0
    return None


def ground_height(field: Solid, xy: np.ndarray, ceiling: float = np.inf) -> np.ndarray:
    """Return the height of the topmost rock under `ceiling` at (n, 2) points.

    Overhangs, caves and edits all count.
    """
    down = np.array([0.0, 0.0, -1.0])

    def trace_down(part: np.ndarray) -> np.ndarray:
        top = np.minimum(field.top(part) + MIN_STEP, ceiling)
        return top - _trace(field, np.column_stack([part, top]), down, 2 * MAX_HEIGHT, 1.0, first_only=False)

    return in_batches(trace_down, xy)


def clearance(field: Solid, points: np.ndarray, reach: float) -> np.ndarray:
    """Return how far each (n, 3) point is above the ground beneath it.

    In rock the result is negative, and measures up to the surface above. Past `reach` it is infinite.
    """
    is_buried = field.density(points) > 0
    gaps = np.empty(len(points))
    for side, rows in ((1.0, ~is_buried), (-1.0, is_buried)):
        direction = np.array([0.0, 0.0, -side])
        gaps[rows] = side * _trace(field, points[rows], direction, reach, side, first_only=False)
    return gaps
