"""Rays against the field itself, so that they also hit ground that has no mesh yet."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ..basics import workers
from ..basics.limits import MAX_HEIGHT, TRUNCATION
from ..basics.workers import BATCH, in_batches_by_place
from ..field.field import Field
from .block_ground import BlockGround, Solid

MIN_STEP = 0.1  # m; a ray can pass through anything thinner
LONG_STEP = 6.4  # m between the first samples of one long ray, which are taken side by side
_SUBDIVISION = np.linspace(0, 1, 9)  # twice over, this takes `LONG_STEP` down to `MIN_STEP`
_BOTH_WAYS = np.concatenate([np.eye(3), -np.eye(3)])  # along each axis
STRETCHES_AT_ONCE = 32  # that are subdivided
NORMAL_STEP = 0.05  # m
FIRST_STEPS = 16  # in a long ray's first batch
GROWTH = 12  # how many times as many each later batch has
MANY_SAMPLES = 400  # from which it pays to find out first which of them are in the sky
SKY_MARGIN = 50.0  # m
SKY_VOXEL = 256.0  # m. The land's whole rise, which is added, covers what such voxels cannot show.
REFINEMENTS = 3  # steps of false position that place a hit
SHORT_REFINEMENTS = 2  # and one that is known to within `MIN_STEP`


class Hit(NamedTuple):
    """Where a ray meets the ground."""

    position: np.ndarray
    normal: np.ndarray  # pointing into the air
    distance: float


def normals(field: Field, points: np.ndarray, step: float = NORMAL_STEP) -> np.ndarray:
    """Return unit normals at (n, 3) points, pointing into the air, by central differences."""
    around = (
        field.density((points[:, None] + _BOTH_WAYS * step).reshape(-1, 3))
        .reshape(-1, 2, 3)
        .astype(np.float64)
    )
    ahead, behind = around[:, 0], around[:, 1]
    fall = behind - ahead + (0, 0, 1e-12)  # where the density is even, the normal points up
    return fall / np.linalg.norm(fall, axis=1, keepdims=True)


def _make_sampler(field: Solid, origins: np.ndarray, direction: np.ndarray) -> Callable[..., np.ndarray]:
    """Return a function of `rows` and `distances` that gives the density on those rays, at those distances.

    The rays are upright, so they need only one survey.
    """
    if isinstance(field, BlockGround) or not 0 < len(origins) <= BATCH:
        return lambda rows, distances: field.density(origins[rows] + distances[:, None] * direction)
    x, y = origins.T[:2].copy()
    survey = field.survey(x, y)
    return lambda rows, distances: field.surveyed_density(
        origins[rows] + distances[:, None] * direction, survey.take(rows)
    )


def _trace(
    field: Solid, origins: np.ndarray, direction: np.ndarray, length: float, side: float
) -> np.ndarray:
    """Return how far each upright ray goes before the density times `side` turns positive.

    Past `length` that is infinite. Each step is as long as the density, which never overstates the distance.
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
        active = active[goes_on]
        value = value[goes_on]
        before[active] = after[active]
        value_before[active] = value
        after[active] = np.minimum(after[active] + np.maximum(-value, MIN_STEP), length)

    distances = np.full(count, np.inf)
    rays = np.flatnonzero(has_hit)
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
    steps: int = REFINEMENTS,
) -> np.ndarray:
    """Return where a function turns positive between each `low` and `high`, by false position."""
    for _ in range(steps - 1):
        guess = low + (high - low) * at_low / (at_low - at_high)
        value = function(guess)
        is_past = value > 0
        low, high = np.where(is_past, low, guess), np.where(is_past, guess, high)
        at_low, at_high = np.where(is_past, at_low, value), np.where(is_past, value, at_high)
    return low + (high - low) * at_low / (at_low - at_high)


def _first_crossing(density: Callable[[np.ndarray], np.ndarray], at: np.ndarray) -> tuple | None:
    """Return the ends of the first short step in which a density turns positive, and its values there.

    `at` is an (n, k) array of rising distances, with a row for each stretch to search. A step is clear if the
    densities at its ends leave no room for rock between them. The others are searched in smaller steps.
    """
    values = density(at.ravel()).reshape(at.shape)
    starts, ends = at[:, :-1].ravel(), at[:, 1:].ravel()
    before, after = values[:, :-1].ravel(), values[:, 1:].ravel()
    hits = np.flatnonzero(after > 0)
    step = ends[0] - starts[0]
    if step < 1.5 * MIN_STEP:
        return tuple(each[hits[:1]] for each in (starts, ends, before, after)) if len(hits) else None
    is_doubtful = (before + after > -step) | (after > 0)
    doubtful = np.flatnonzero(is_doubtful[: hits[0] + 1] if len(hits) else is_doubtful)
    for first in range(0, len(doubtful), STRETCHES_AT_ONCE):
        rows = doubtful[first : first + STRETCHES_AT_ONCE]
        if found := _first_crossing(density, starts[rows, None] + (ends - starts)[rows, None] * _SUBDIVISION):
            return found
    return None


def _density_under_sky(field: Field, points: np.ndarray) -> np.ndarray:
    """Return the density at (n, 3) points, without sampling those that are far above all ground."""
    bounds = field.generator.bounds
    clearance = field.land.rise + bounds.crag_height + bounds.ledge_height + SKY_MARGIN
    is_low = points[:, 2] < np.maximum(
        field.base_height(points[:, :2], SKY_VOXEL) + clearance, bounds.island_ceiling + SKY_MARGIN
    )
    is_low |= field.is_edited(points)
    densities = np.full(len(points), -TRUNCATION, np.float32)
    densities[is_low] = field.density(points[is_low])
    return densities


def _first_hit(
    field: Solid, origin: np.ndarray, direction: np.ndarray, length: float, side: float
) -> tuple[float, np.ndarray] | None:
    """Return how far a ray goes before the density times `side` turns positive, and the normal there.

    Return None if that is beyond `length`.
    """
    if isinstance(field, BlockGround):
        return field.first_hit(origin, direction, length, side)

    def density(distances: np.ndarray) -> np.ndarray:
        points = origin + distances[:, None] * direction
        sample = field.density if len(points) < MANY_SAMPLES else partial(_density_under_sky, field)
        return side * sample(points).astype(np.float64)

    done = 0  # steps
    steps = FIRST_STEPS
    while done * LONG_STEP < length:
        steps = min(steps, int(length / LONG_STEP) + 1 - done)
        if found := _first_crossing(density, np.arange(done, done + steps + 1)[None] * LONG_STEP):
            start, end, before, after = found
            distance = float(_find_zeros(density, start, end, before, after, SHORT_REFINEMENTS)[0])
            if distance > length:
                return None
            return distance, normals(field, (origin + distance * direction)[None])[0]
        done += steps
        steps = min(GROWTH * steps, BATCH * workers.THREADS - 1)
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


def ground_height(field: Solid, xy: np.ndarray, ceiling: np.ndarray | float = np.inf) -> np.ndarray:
    """Return the height of the topmost rock under `ceiling` at (n, 2) points.

    Overhangs, caves and edits all count.
    """
    down = np.array([0.0, 0.0, -1.0])

    def trace_down(part: np.ndarray) -> np.ndarray:
        top = np.minimum(field.top(part[:, :2]) + MIN_STEP, part[:, 2])
        return top - _trace(field, np.column_stack([part[:, :2], top]), down, 2 * MAX_HEIGHT, 1.0)

    return in_batches_by_place(trace_down, np.column_stack([xy, np.broadcast_to(ceiling, len(xy))]))


def topmost_height(solid: Solid, xy: np.ndarray, ceiling: float = np.inf) -> np.ndarray:
    """Return `ground_height`, to within a millimetre. Only where it takes a ray is one traced."""
    if isinstance(solid, BlockGround) or solid.section:
        return ground_height(solid, xy, ceiling)

    def find(part: np.ndarray) -> np.ndarray:
        """Return a row for each point: a height with no rock above it, and 1 if that is the result."""
        x, y = np.array(part.T, np.float64, order="C")
        heights, is_exact = solid.generator.open_heights(solid.land.relief, x, y, MIN_STEP)
        found = np.empty((len(part), 2))
        tops = found[:, 0]
        tops[:] = heights
        if solid.sculpt.pages:
            tops[np.isfinite(solid.sculpt.top(part))] = np.inf
        for _, rows in solid.stack.reaching(part, TRUNCATION):
            tops[rows] = np.inf
        found[:, 1] = is_exact & (tops < ceiling)
        return found

    # The rays of all batches go together, since a few cost as much as many.
    found = in_batches_by_place(find, xy)
    heights, needs_ray = found[:, 0], found[:, 1] == 0
    if needs_ray.any():
        heights[needs_ray] = ground_height(
            solid, xy[needs_ray], np.minimum(heights[needs_ray] + MIN_STEP, ceiling)
        )
    return heights


def clearance(field: Solid, points: np.ndarray, reach: float) -> np.ndarray:
    """Return how far each (n, 3) point is above the ground beneath it.

    In rock the result is negative, and measures up to the surface above. Past `reach` it is infinite.
    """
    is_buried = field.density(points) > 0
    gaps = np.empty(len(points))
    for side, rows in ((1.0, ~is_buried), (-1.0, is_buried)):
        direction = np.array([0.0, 0.0, -side])
        gaps[rows] = side * _trace(field, points[rows], direction, reach, side)
    return gaps
