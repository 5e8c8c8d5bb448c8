"""The land, the shapes and the sculpt as one field, sampled at points or on grids."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..basics.limits import TRUNCATION
from ..basics.noise import Axes
from ..basics.workers import in_batches
from ..generators.generator import Generator, Survey
from ..generators.relief import Relief
from ..generators.surface import Surface
from ..landform import generator_for
from ..layers import brick_sampling
from ..layers.bricks import Sculpt
from ..layers.erosion_patch import ErosionPatch
from ..layers.heightmap import NO_MAPS, Maps
from ..layers.shape_stack import NO_SHAPES, ShapeStack
from ..shading.materials import MATERIALS
from .composing import PointSamples, apply_edits, ground_limit
from .land import Land
from .section import Section


@dataclass(frozen=True)
class Field:
    """An immutable snapshot, so any number of threads may sample it. Lengths are in metres."""

    landform: NamedTuple  # one generator's settings; see `core/landform.py`
    sculpt: Sculpt = field(default_factory=Sculpt)
    section: Section | None = None  # only ever in the viewport
    erosions: tuple[ErosionPatch, ...] = ()
    maps: Maps = NO_MAPS
    stack: ShapeStack = NO_SHAPES

    @cached_property
    def generator(self) -> Generator:
        return generator_for(self.landform)

    @cached_property
    def land(self) -> Land:
        return Land(self.generator, self.erosions, self.maps)

    def without(self, *, islands: bool = False, caves: bool = False) -> "Field":
        """Return the same field without its floating islands or its generated caves."""
        return replace(self, landform=self.generator.settings_without(islands=islands, caves=caves))

    @property
    def edited_boxes(self) -> np.ndarray:
        """(n, 2, 3), round the sculpt and the shapes."""
        return np.concatenate([self.sculpt.boxes, self.stack.boxes])

    def is_edited(self, points: np.ndarray) -> np.ndarray:
        """Whether the sculpt or a shape may have moved the ground at each (n, 3) point."""
        edited = self.sculpt.holds(points)
        for _, rows in self.stack.reaching(points, TRUNCATION):
            edited[rows] = True
        return edited

    def paint_at(self, points: np.ndarray, grain: float = 0.0) -> np.ndarray:
        """(n, materials) shares at points of the surface. `grain` is as in `Sight`."""
        under, over = np.zeros((2, len(points), len(MATERIALS)), np.float32)
        for near, rows in self.stack.reaching(points, TRUNCATION + 2 * grain):
            if near.shape.material is not None:
                coat, shares = near.shape.coat(points[rows], grain), over if near.is_over_sculpt else under
                shares[rows] *= 1 - coat[:, None]
                shares[rows, near.shape.material] += coat
        for shares in (brick_sampling.paint_at(self.sculpt, points), over):
            under = under * (1 - shares.sum(axis=1, keepdims=True)) + shares
        return under

    def plants_at(self, points: np.ndarray) -> np.ndarray:
        """(n, 1): their density, which is 1 by nature."""
        density = 1 + brick_sampling.paint_at(self.sculpt, points, ("plants",))
        for near, rows in self.stack.reaching(points, 0.0):
            density[rows[near.shape.clears(points[rows])]] = 0
        return density

    def relief(self, x: np.ndarray, y: np.ndarray) -> Relief:
        """Return the land's heights and marks at the points (x[i], y[i])."""
        return self.land.relief(x, y)

    def base_height(self, xy: np.ndarray) -> np.ndarray:
        """The 2D height at (n, 2) points: no overhangs, caves, islands, shapes or sculpting."""
        return in_batches(lambda part: self.land.relief(*_axes(part)).height, xy)

    def top(self, xy: np.ndarray) -> np.ndarray:
        """A height above all rock at (n, 2) points."""
        bounds = self.generator.bounds

        def generated(part: np.ndarray) -> np.ndarray:
            relief = self.land.relief(*_axes(part))
            return relief.height + relief.cliff * bounds.crag_height

        tops = np.maximum(in_batches(generated, xy), self.sculpt.top(xy))
        for near, rows in self.stack.reaching(xy, 0.0):
            if near.shape.adds:
                tops[rows] = np.maximum(tops[rows], near.high[2] + near.shape.blend) + near.shape.blend / 4
        return np.maximum(tops, bounds.island_ceiling) if bounds.island_size else tops

    def survey(self, x: np.ndarray, y: np.ndarray) -> Survey:
        return self.land.survey_points(x, y)

    def surface_at(self, x: np.ndarray, y: np.ndarray) -> Surface:
        """Return the land's height, slope and marks at the points (x[i], y[i])."""
        return self.land.surface_at(x, y)

    def daylit(self, axes: Axes, spacing: float) -> np.ndarray | None:
        """Samples of a grid, indexed [z, y, x], whose air counts as open whatever is above it.

        Those are in the section box, which is there to show things, and at the undersides of islands.
        """
        (xs, ys, zs), lit = axes, None
        if self.generator.bounds.island_size:
            top, under = self.generator.islands(*(values.ravel() for values in np.meshgrid(xs, ys)))
            slack = under.cliff * (self.generator.bounds.crag_height / 2) + spacing
            bottom = np.minimum(-under.height + slack, top.height - spacing)
            lit = abs(zs[:, None] - bottom + slack + spacing) <= slack + spacing
            lit = lit.reshape(len(zs), len(ys), len(xs))
        if self.section and self.section.span(xs, ys, 0):
            inside = self.section.outside(xs, ys[:, None], zs[:, None, None]) < 0
            lit = inside if lit is None else lit | inside
        return lit

    def density(self, points: np.ndarray) -> np.ndarray:
        """At (n, 3) points, cut off at `TRUNCATION`."""
        return in_batches(lambda part: self.surveyed_density(part, self.survey(*_axes(part)[:2])), points)

    def surveyed_density(self, points: np.ndarray, survey: Survey) -> np.ndarray:
        """The same, with the survey of their x and y, which is most of the work."""
        x, y, z = _axes(points)
        shapes = self.stack.over(x, y, TRUNCATION)
        values, uncarved = survey.sample_points((x, y, z), ground_limit(shapes, TRUNCATION))
        samples = PointSamples(np.ascontiguousarray(points, np.float64), survey.surface.height, self.sculpt)
        apply_edits(samples, shapes, self.section, values, uncarved)
        return values.clip(-TRUNCATION, TRUNCATION)


def _axes(points: np.ndarray) -> tuple[Any, ...]:
    return tuple(np.array(points.T, np.float64, order="C"))
