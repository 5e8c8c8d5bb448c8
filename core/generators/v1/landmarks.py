"""Things near the origin that are worth a first look: cave entrances, arches and floating islands."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from ...basics.workers import in_batches
from ..generator import FinishedGround, Landmark, heading
from ..noises import Points
from . import canyons, islands
from .settings import Landform
from .survey import CaveSurvey

MOST = 30  # of a kind


def _grid(reach: float, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Nearest first."""
    x, y = (values.ravel() for values in np.meshgrid(*[np.linspace(-reach, reach, count)] * 2))
    order = np.argsort(x * x + y * y, kind="stable")
    return x[order], y[order]


def _apart(points: np.ndarray, gap: float) -> Iterator[np.ndarray]:
    while len(points):
        yield points[0]
        points = points[np.linalg.norm(points - points[0], axis=1) > gap]


def entrances(field: FinishedGround, reach: float) -> Iterator[Landmark]:
    """Those that lead deep into the ground."""
    x, y = _grid(reach, 200)
    opens = in_batches(lambda xy: field.relief(*xy.T.copy()).flank, np.column_stack([x, y])) > 0.2
    x, y = x[opens], y[opens]
    survey = field.survey(x, y)
    assert isinstance(survey, CaveSurvey)
    ground, storeys = survey.surface, survey.caves
    place, storey = np.nonzero(
        ((storeys.aside < max(reach / 150, 2)) & (abs(ground.height - storeys.floor - 4) < 3)).T
    )
    mouths = islice(
        _apart(np.column_stack([x[place], y[place], storeys.floor[storey, place] + 2.5]), 20), 200
    )
    while batch := list(islice(mouths, MOST)):
        yield from _leading_in(field, np.array(batch))


def _leading_in(field: FinishedGround, mouths: np.ndarray) -> Iterator[Landmark]:
    """Those with a clear, level line from the open air to under a roof."""
    angles, heights = np.arange(24) * (np.pi / 12), mouths[:, 2:]
    lines = mouths[:, None, None] + heading(angles)[:, None] * np.linspace(-10, 20, 16)[:, None]
    ends = field.base_height(lines[:, :, (0, -1), :2].reshape(-1, 2)).reshape(len(mouths), -1, 2)
    fits = (ends[..., 0] < heights) & (ends[..., 1] > heights + 11)
    clearances = np.zeros(fits.shape)
    clearances[fits] = -field.density(lines[fits].reshape(-1, 3)).reshape(-1, 16).max(axis=1)
    for mouth, clearance in zip(mouths, clearances, strict=True):
        if clearance.max() > 0.8:
            yield Landmark(mouth, angles[clearance.argmax()] + np.pi, 85.0)


def _arches(land: Landform, field: FinishedGround) -> Iterator[Landmark]:
    x, y = _grid(20 * land.arch_height, 200)
    fins = canyons.fins(land, Points(land.seed, x, y))
    at = (fins.aside < 0.15 * land.arch_height) & (fins.wall > 0.6 * land.arch_height)
    xy, angles = np.column_stack([x[at], y[at]]), np.arange(12) * (np.pi / 12)
    middles = np.column_stack([xy, field.base_height(xy) - fins.wall[at] + 0.4 * land.arch_height])
    for position in _apart(middles, 2 * land.arch_height):
        along = field.base_height((position + heading(angles) * 0.9 * land.arch_height)[:, :2])
        for side in (-1, 1):
            yield Landmark(position, angles[along.argmax()] + side * np.pi / 2, 3.5 * land.arch_height)


def _islands(land: Landform) -> Iterator[Landmark]:
    size = land.island_size
    x, y = _grid(4 * size, 100)
    top, under = islands.reliefs(land, Points(land.seed, x, y))
    at = top.height + under.height > 0.7 * size
    for position in _apart(np.column_stack([x[at], y[at], top.height[at] + 0.02 * size]), size):
        yield from (Landmark(position, angle, 2.4 * size) for angle in (0.0, -2.0))


def near_the_origin(land: Landform, field: FinishedGround) -> Iterator[list[Landmark]]:
    """Lists to choose from, the best first."""
    if land.island_size:
        yield list(islice(_islands(land), MOST))
    if land.arch_height:
        yield list(islice(_arches(land, field), MOST))
    if land.cave_radius and land.mountain_height:
        for reach in (0.42, 0.7, 1.1):
            yield list(islice(entrances(field, reach * land.mountain_size), MOST))
