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


class Hit(NamedTuple):
    position: np.ndarray
    normal: np.ndarray  # pointing into the air
    distance: float


def normals(field: Field, points: np.ndarray, step: float = NORMAL_STEP) -> np.ndarray:
    steps = np.concatenate([np.eye(3), -np.eye(3)]) * step
    around = field.density((points[:, None] + steps).reshape(-1, 3)).reshape(-1, 2, 3).astype(np.float64)
    fall = around[:, 1] - around[:, 0] + (0, 0, 1e-12)
    return fall / np.linalg.norm(fall, axis=1, keepdims=True)


def _along(field: Solid, origins: np.ndarray, direction: np.ndarray) -> Callable[..., np.ndarray]:
    """The density on some of the rays, each at its own distance. An upright ray needs only one survey."""
    if isinstance(field, BlockGround) or direction[:2].any() or not 0 < len(origins) <= BATCH:
        return lambda rows, distances: field.density(origins[rows] + distances[:, None] * direction)
    survey = field.survey(*origins.T[:2].copy())
    return lambda rows, distances: field.surveyed_density(
        origins[rows] + distances[:, None] * direction, survey.take(rows)
    )


def _trace(
    field: Solid, origins: np.ndarray, direction: np.ndarray, length: float, side: float, *, first_only: bool
) -> np.ndarray:
    """How far each ray goes before the density times `side` turns positive; infinity if beyond `length`.

    Each step is as long as the density, which never overstates the distance.
    """
    count = len(origins)
    before, after = np.zeros(count), np.zeros(count)
    value_before, value_after = np.full(count, -1.0), np.zeros(count)
    hit, going, density = np.zeros(count, bool), np.arange(count), _along(field, origins, direction)
    while len(going):
        value = side * density(going, after[going])
        arrived = value > 0
        hit[going[arrived]], value_after[going[arrived]] = True, value[arrived]
        keep = ~arrived & (after[going] < length)
        if first_only and arrived.any():
            keep &= going < going[arrived][0]
        going, value = going[keep], value[keep]
        before[going], value_before[going] = after[going], value
        after[going] = np.minimum(after[going] + np.maximum(-value, MIN_STEP), length)

    rays = np.flatnonzero(hit)[: 1 if first_only else None]
    low, high, at_low, at_high = before[rays], after[rays], value_before[rays], value_after[rays]
    guess = low
    for _ in range(3 if len(rays) else 0):  # false position, within the last step
        guess = low + (high - low) * at_low / (at_low - at_high)
        value = side * density(rays, guess)
        past = value > 0
        low, at_low = np.where(past, low, guess), np.where(past, at_low, value)
        high, at_high = np.where(past, guess, high), np.where(past, value, at_high)
    distances = np.full(count, np.inf)
    distances[rays] = guess
    return distances


def _first_hit(
    field: Solid, origin: np.ndarray, direction: np.ndarray, length: float, side: float
) -> tuple[float, np.ndarray] | None:
    if isinstance(field, BlockGround):
        return field.first_hit(origin, direction, length, side)
    start, pieces = 0.0, 24
    while start < length:
        starts = start + np.arange(min(pieces, int((length - start) / PIECE) + 1)) * PIECE
        origins = origin + starts[:, None] * direction
        distance = float((starts + _trace(field, origins, direction, PIECE, side, first_only=True)).min())
        if distance <= length:
            return distance, normals(field, (origin + distance * direction)[None])[0]
        start, pieces = starts[-1] + PIECE, min(4 * pieces, 2048)
    return None


def raycast(
    field: Solid, origin: np.ndarray, direction: np.ndarray, length: float, *, skip_rock: bool = False
) -> Hit | None:
    """The first surface along a unit direction. From inside rock, that is where the ray comes out,
    or with `skip_rock` where it next goes in."""
    start, side = 0.0, -1.0 if field.density(origin[None])[0] > 0 else 1.0
    while found := _first_hit(field, origin + start * direction, direction, length - start, side):
        distance = start + found[0]
        if side > 0 or not skip_rock:
            return Hit(origin + distance * direction, found[1], distance)
        start, side = distance + MIN_STEP, 1.0
    return None


def ground_height(field: Solid, xy: np.ndarray, ceiling: float = np.inf) -> np.ndarray:
    """The topmost rock under the ceiling at (n, 2) points, with overhangs, caves and edits."""
    down = np.array([0.0, 0.0, -1.0])

    def traced(part: np.ndarray) -> np.ndarray:
        top = np.minimum(field.top(part) + MIN_STEP, ceiling)
        return top - _trace(field, np.column_stack([part, top]), down, 2 * MAX_HEIGHT, 1.0, first_only=False)

    return in_batches(traced, xy)


def clearance(field: Solid, points: np.ndarray, reach: float) -> np.ndarray:
    """How far each point is above the ground beneath it, or negative, below the surface above it.

    Infinite where that is further than `reach`.
    """
    buried, gaps = field.density(points) > 0, np.empty(len(points))
    for side, rows in ((1.0, ~buried), (-1.0, buried)):
        gaps[rows] = side * _trace(
            field, points[rows], np.array([0.0, 0.0, -side]), reach, side, first_only=False
        )
    return gaps
