"""What every generator gives: heights, marks, water, 3D samples, bounds and landmarks.

The rest of Karst knows a generator only through these classes, and never reads its settings. A generator
must give the same bits for a point whether it is asked alone or on a grid, in any order and on any thread.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol, Self
from weakref import ReferenceType

import numpy as np

from ..basics.noise import NOISE3_PEAK, Axes
from ..basics.signs import rock_rows
from .relief import Relief
from .surface import Stencils, Surface

Span = tuple[float, float]  # a range of heights
ReliefAt = Callable[[np.ndarray, np.ndarray], Relief]  # gives the relief at the points (x[i], y[i])

SMOOTHING = 3.0  # m; see `Generator.smoothed`


class Bounds(NamedTuple):
    """How far a generator's ground can reach, in metres. The defaults are those of level ground."""

    rise: float = 0.0  # roughly, from its lowest to its highest
    crag_height: float = 0.0  # the most that 3D noise moves the surface where `Relief.cliff` is 1
    ledge_height: float = 0.0  # the most that blocks of rock lift it further, where `Relief.cliff` is over 0
    cave_depth: float = 0.0  # roughly, below the surface; 0 without caves
    island_size: float = 0.0  # the width of a large floating island; 0 without any
    island_ceiling: float = 0.0  # a height above all floating islands

    def top_over(self, relief: Relief) -> np.ndarray:
        """Return heights that the crags and the blocks of a relief stay under."""
        ledges = (relief.cliff > 0) * np.float32(self.ledge_height)
        return relief.height + relief.cliff * np.float32(self.crag_height) + ledges


class Landmark(NamedTuple):
    """A place that is worth a first look."""

    position: np.ndarray  # in the air: for a cave's entrance, at head height
    outward: float  # the compass angle to see it from, in radians from +X
    distance: float  # m to see it from


class CaveView(NamedTuple):
    """A place from which a part of a cave is well seen."""

    kind: str  # "mouth" or "hall"
    eye: np.ndarray
    target: np.ndarray


class Cave(NamedTuple):
    """One generated cave, as far as the generator knows its way round it."""

    views: list[CaveView]  # of its mouth, and then of its halls
    route: np.ndarray  # (n, 3) points of its floor, from the mouth to the first hall


class Cover(Protocol):
    """Heights that replace the generated ones everywhere, such as an imported map."""

    def apply(self, x: np.ndarray, y: np.ndarray, relief: Relief) -> None:
        """Lay the heights, in place, on the relief at the points (x[i], y[i])."""


WeakCover = ReferenceType[Cover]  # a generator is cached, and must not keep a large map alive


class FarLand(NamedTuple):
    """The open ground over a grid, as it is seen from afar. Its arrays are float32."""

    heights: np.ndarray  # [y, x], with any crags
    marks: np.ndarray  # [mark, y, x]: flow, sediment and curvature
    is_plain: bool  # there is no more to see, such as an overhang or a cave's mouth
    has_islands: bool = False  # islands may float over it, even if it is plain


def heading(angles: np.ndarray | float) -> np.ndarray:
    """Return level unit vectors for compass angles, which are in radians from +X."""
    return np.stack([np.cos(angles), np.sin(angles), np.zeros_like(angles)], axis=-1)


class GridSampler(ABC):
    """Samples the generated ground over one level grid, at any heights."""

    # Outside these ranges of height, every sample is at the sampler's limit. The first is the open surface's.
    spans: list[Span]
    dense_spans: tuple[Span, ...] = ()  # `signs` and `fill_in` may be wrong in these, so `carved` is used

    @property
    def crossed_span(self) -> Span:
        """A range of height in which the open surface lies, without any islands. The tighter, the quicker."""
        return self.spans[0]

    def signs(self, zs: np.ndarray) -> np.ndarray:
        """Return the `rock_rows` of `carved`, for rising heights, perhaps in a quicker way."""
        return rock_rows(self.carved(zs))

    def fill_in(self, zs: np.ndarray, needed: np.ndarray, limit: float, samples: np.ndarray) -> None:
        """Write `carved`, cut off at `limit`, to at least those `samples` that the words `needed` mark."""
        self.carved(zs).clip(-limit, limit, out=samples)

    @abstractmethod
    def carved(self, zs: np.ndarray, *, remember: bool = False) -> np.ndarray:
        """Return new densities with caves, indexed [z, y, x]. `remember` hints at a repeat of the call."""

    @abstractmethod
    def uncarved(self, zs: np.ndarray) -> np.ndarray:
        """Return new densities without caves, indexed [z, y, x]. They may pass the limit."""

    @abstractmethod
    def vertex_attributes(
        self, corner: tuple[float, float, float], voxel: float, vertices: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Return "depth", "marks" and any other of the mesh's attributes, by name.

        `vertices` are in voxels from `corner`, which is in voxels too and lies at the grid's second sample.
        """


@dataclass(frozen=True, eq=False)
class Survey(ABC):
    """All that a generator can work out from x and y alone. That is most of the cost of a 3D sample."""

    surface: Surface
    islands: tuple[Surface, ...]  # the floating islands' tops and their undersides, or nothing
    reach: float = field(default=np.inf, kw_only=True)  # m from a sample within which it knows all caves

    @abstractmethod
    def take(self, rows: np.ndarray) -> Self:
        """Return the survey of only some of its points."""

    def within(self, limit: float) -> Self:
        """Return a grid's survey without what is over `limit` metres from all samples, to save memory."""
        return self

    def roughly(self) -> Self:
        """Return a survey whose open ground has the same signs, with densities that need not be bounds."""
        return self

    def without_islands(self) -> Self:
        """Return the survey of the same ground without its floating islands."""
        return replace(self, islands=())

    @abstractmethod
    def sample_points(self, points: Axes, limit: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the densities with caves and without, for one height over each of its points."""

    @abstractmethod
    def grid_sampler(self, xs: np.ndarray, ys: np.ndarray, limit: float) -> GridSampler:
        """Return a sampler for the grid that this surveys. Its densities are cut off at `limit`."""

    @property
    def surface_span(self) -> Span:
        """The heights between which the open surface lies, on islands too."""
        crags = self.surface.crag * np.float32(NOISE3_PEAK)
        tops = [self.surface.height + crags + self.surface.ledge]
        if self.islands:
            island_top, _ = self.islands
            tops.append(island_top.height)
        return float((self.surface.height - crags - self.surface.recess).min()), float(np.max(tops))


class FinishedGround(Protocol):
    """The ground with the user's layers on it, in which landmarks are sought. A `Field` is one."""

    def relief(self, x: np.ndarray, y: np.ndarray) -> Relief:
        """Return the relief at the points (x[i], y[i])."""

    def base_height(self, xy: np.ndarray) -> np.ndarray:
        """Return the heights at (n, 2) points, without overhangs, caves, islands, shapes or sculpt."""

    def survey(self, x: np.ndarray, y: np.ndarray) -> Survey:
        """Survey the points (x[i], y[i])."""

    def density(self, points: np.ndarray) -> np.ndarray:
        """Return the densities at (n, 3) points, which are positive in rock."""


class Generator(ABC):
    """Turns one record of settings into ground. Two that are equal give the same ground."""

    @property
    @abstractmethod
    def seed(self) -> int:
        """The seed, which also places the plants."""

    @property
    @abstractmethod
    def bounds(self) -> Bounds:
        """How far this generator's ground can reach."""

    @abstractmethod
    def relief(self, x: np.ndarray, y: np.ndarray) -> Relief:
        """Return new heights and marks of the open ground at the points (x[i], y[i])."""

    @abstractmethod
    def surface(self, relief: Relief, stencils: Stencils) -> Surface:
        """Return the surface at the stencils' centres, from the relief at all of their probes."""

    @abstractmethod
    def survey(self, relief_at: ReliefAt, stencils: Stencils, far_voxel: float = 0.0) -> Survey:
        """Survey the stencils' centres. `relief_at` gives the relief with the user's layers on it.

        With a `far_voxel`, in metres, it may leave out what voxels of that size cannot show.
        """

    @abstractmethod
    def settings_without(self, *, islands: bool = False, caves: bool = False) -> NamedTuple:
        """Return settings that give the same open ground, without its floating islands or its caves."""

    @abstractmethod
    def far_land(self, relief_at: ReliefAt, xs: np.ndarray, ys: np.ndarray, far_voxel: float) -> FarLand:
        """Return the land over a grid, where a survey with this `far_voxel` has its surface.

        The grid covers a column and one more step all round. One or two of its steps make a voxel.
        """

    def seen_from_afar(self, voxel: float) -> "Generator":
        """Return a generator that may leave out the relief that voxels of this many metres cannot show."""
        return self

    def under(self, covers: tuple[Cover, ...]) -> "Generator":
        """Return a generator that may fit its caves to the land as some covers leave it."""
        return self

    def smoothed(self) -> "Generator":
        """Return a generator that may move the ground by up to about `SMOOTHING`, but keeps all its marks."""
        return self

    def open_heights(
        self, relief_at: ReliefAt, x: np.ndarray, y: np.ndarray, least_step: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return heights at the points (x[i], y[i]) with no rock above them, and which lie on the rock.

        Rays go on down from the others. Rock that is thinner than `least_step` may be missed.
        """
        return np.full(len(x), np.inf, np.float32), np.zeros(len(x), bool)

    def islands(self, x: np.ndarray, y: np.ndarray) -> tuple[Relief, ...]:
        """Return the floating islands' tops and their undersides turned upside down, or nothing."""
        return ()

    def is_bridge(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return whether the open ground at each point has air beneath it, as an arch has."""
        return np.zeros(len(x), bool)

    @property
    def has_water(self) -> bool:
        """Whether it makes any rivers or lakes."""
        return False

    def water_levels(self, x: np.ndarray, y: np.ndarray, least_half_width: float = 0.0) -> np.ndarray | None:
        """Return the level of generated rivers and lakes at the points (x[i], y[i]), or None without any.

        A level may go on under the banks. Beyond that it is NaN, as it is for rivers that are too narrow.
        """
        return None

    def cave_water(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """Return the level and the depth of the water in caves under the points (x[i], y[i]), or None.

        Both are NaN away from it.
        """
        return None

    def caves(self, ground: FinishedGround, middle: np.ndarray, reach: float) -> list[Cave]:
        """Return at least some of the caves whose mouths are within `reach` metres of (x, y), along each."""
        return []

    def rivers(self, low: np.ndarray, high: np.ndarray) -> list[np.ndarray]:
        """Return at least the rivers in a rectangle, as (n, 4) lines that run downstream.

        A line's columns are x, y, the water's level and its width.
        """
        return []

    def streams(
        self, corner: tuple[float, float], width: float, half_widths: tuple[float, float]
    ) -> np.ndarray:
        """Return the short stretches of river that begin in a square, within a range of half widths.

        They are (n, 2, 4): the two ends of each, with the columns of `rivers`.
        """
        return np.empty((0, 2, 4))

    def landmarks(self, ground: FinishedGround) -> Iterator[list[Landmark]]:
        """Yield lists of places near the origin to choose a first view from, the best list first."""
        return iter(())
