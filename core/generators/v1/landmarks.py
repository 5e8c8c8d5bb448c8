"""Things near the origin that are worth a first look: cave entrances, arches and floating islands."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import numpy as np

from ...basics.workers import in_batches_by_place
from ..generator import Cave, CaveView, FinishedGround, Landmark, heading
from ..relief import Relief
from .canyons import Fins
from .settings import Landform
from .survey import CaveSurvey

FinsAt = Callable[[np.ndarray, np.ndarray], Fins]  # gives them at the points (x[i], y[i])
IslandsAt = Callable[[np.ndarray, np.ndarray], tuple[Relief, ...]]

MOST_LANDMARKS = 30  # in one list
MOST_MOUTHS = 200  # cave mouths to try in one search
MOUTH_GAP = 20  # m between those
EYE_HEIGHT = 2.5  # m over a cave's floor
LINE_SAMPLES = 16  # along each line of sight into a mouth
LINE_START, LINE_END = -10, 20  # m past the mouth
LEAST_COVER = 11  # m of ground over the end of that line
LEAST_CLEARANCE = 0.8  # m from that line to any rock
ENTRANCE_VIEW_DISTANCE = 85.0  # m


def _search_grid(reach: float, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the x and y of `count` by `count` points within `reach` of the origin, the nearest first."""
    axis = np.linspace(-reach, reach, count)
    x, y = (values.ravel() for values in np.meshgrid(axis, axis))
    order = np.argsort(x * x + y * y, kind="stable")
    return x[order], y[order]


def _spaced_out(points: np.ndarray, gap: float) -> Iterator[np.ndarray]:
    """Yield the points in order, but skip each that is within `gap` of one already yielded."""
    while len(points):
        yield points[0]
        points = points[np.linalg.norm(points - points[0], axis=1) > gap]


def cave_entrances(
    field: FinishedGround, reach: float, middle: Sequence[float] = (0, 0)
) -> Iterator[Landmark]:
    """Yield the cave entrances that lead deep into the ground, within `reach` metres of (x, y) along each."""
    x, y = (offsets + start for offsets, start in zip(_search_grid(reach, 200), middle, strict=True))
    flank = in_batches_by_place(lambda xy: field.relief(*xy.T.copy()).flank, np.column_stack([x, y]))
    may_open = flank > 0.2
    x, y = x[may_open], y[may_open]
    survey = field.survey(x, y)
    assert isinstance(survey, CaveSurvey)
    storeys = survey.caves
    is_on_axis = storeys.aside < max(reach / 150, 2)
    is_at_surface = abs(survey.surface.height - storeys.floor - 4) < 3  # the floor is 1 to 7 m under it
    place, storey = np.nonzero((is_on_axis & is_at_surface).T)  # transposed, to keep the nearest first
    candidates = np.column_stack([x[place], y[place], storeys.floor[storey, place] + EYE_HEIGHT])
    mouths = islice(_spaced_out(candidates, MOUTH_GAP), MOST_MOUTHS)
    while batch := list(islice(mouths, MOST_LANDMARKS)):
        yield from _entrances_among(field, np.array(batch))


def cave_behind(entrance: Landmark) -> Cave:
    """Return what is known of the cave behind an entrance, which is only its mouth."""
    eye = entrance.position - LINE_START * heading(entrance.outward)
    return Cave([CaveView("mouth", eye, entrance.position)], entrance.position[None] - (0, 0, EYE_HEIGHT))


def _entrances_among(field: FinishedGround, mouths: np.ndarray) -> Iterator[Landmark]:
    """Yield the mouths through which a clear, level line leads from the open air to under a roof."""
    angles = np.arange(24) * (np.pi / 12)
    distances = np.linspace(LINE_START, LINE_END, LINE_SAMPLES)
    lines = mouths[:, None, None] + heading(angles)[:, None] * distances[:, None]  # [mouth, angle, sample]
    ends = lines[:, :, (0, -1), :2]
    ground_at_ends = field.base_height(ends.reshape(-1, 2)).reshape(len(mouths), -1, 2)
    heights = mouths[:, 2:]
    starts_outside = ground_at_ends[..., 0] < heights
    ends_inside = ground_at_ends[..., 1] > heights + LEAST_COVER
    leads_in = starts_outside & ends_inside
    densities = field.density(lines[leads_in].reshape(-1, 3)).reshape(-1, LINE_SAMPLES)
    clearances = np.zeros(leads_in.shape)
    clearances[leads_in] = -densities.max(axis=1)
    for mouth, clearance in zip(mouths, clearances, strict=True):
        if clearance.max() > LEAST_CLEARANCE:
            yield Landmark(mouth, angles[clearance.argmax()] + np.pi, ENTRANCE_VIEW_DISTANCE)


def _arches(settings: Landform, field: FinishedGround, fins_at: FinsAt) -> Iterator[Landmark]:
    """Yield the windows of the arches, each once for either side."""
    height = settings.arch_height
    x, y = _search_grid(20 * height, 200)
    fins = fins_at(x, y)
    is_over_window = (fins.aside < 0.15 * height) & (fins.wall > 0.6 * height)
    xy = np.column_stack([x[is_over_window], y[is_over_window]])
    windows = np.column_stack([xy, field.base_height(xy) - fins.wall[is_over_window] + 0.4 * height])
    angles = np.arange(12) * (np.pi / 12)
    for position in _spaced_out(windows, 2 * height):
        # The fin runs where the ground round the window is highest, and the view is square to that.
        half_circle = position + heading(angles) * 0.9 * height
        fin_angle = angles[field.base_height(half_circle[:, :2]).argmax()]
        for side in (-1, 1):
            yield Landmark(position, fin_angle + side * np.pi / 2, 3.5 * height)


def _islands(settings: Landform, islands_at: IslandsAt) -> Iterator[Landmark]:
    """Yield places just over the thick floating islands, each from two directions."""
    size = settings.island_size
    x, y = _search_grid(4 * size, 100)
    top, underside = islands_at(x, y)
    is_thick = top.height + underside.height > 0.7 * size
    candidates = np.column_stack([x[is_thick], y[is_thick], top.height[is_thick] + 0.02 * size])
    for position in _spaced_out(candidates, size):
        for angle in (0.0, -2.0):
            yield Landmark(position, angle, 2.4 * size)


def near_the_origin(
    settings: Landform, field: FinishedGround, fins_at: FinsAt, islands_at: IslandsAt
) -> Iterator[list[Landmark]]:
    """Yield lists of landmarks to choose from, the best first: islands, arches, and then cave entrances."""
    if settings.island_size:
        yield list(islice(_islands(settings, islands_at), MOST_LANDMARKS))
    if settings.arch_height:
        yield list(islice(_arches(settings, field, fins_at), MOST_LANDMARKS))
    if settings.cave_radius and settings.mountain_height:
        for reach in (0.42, 0.7, 1.1):  # ever wider searches, in mountain sizes
            yield list(islice(cave_entrances(field, reach * settings.mountain_size), MOST_LANDMARKS))
