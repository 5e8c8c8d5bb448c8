"""The land, the shapes and the sculpt as one field, sampled at points or on grids."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from ..erosion.patch import ErosionPatch
from ..heightmaps.layer import NO_MAPS, Maps
from ..landform import Landform
from ..landforms import islands
from ..limits import TRUNCATION
from ..noise import NOISE3_PEAK, Axes
from ..sculpt import sampling
from ..sculpt.bricks import Sculpt
from ..shading.materials import MATERIALS
from ..shapes.shape import Sight
from ..shapes.stack import NO_SHAPES, Near, Stack
from ..workers import in_batches
from . import caves, surface
from .land import Land
from .section import Section
from .survey import Survey


@dataclass(frozen=True)
class Field:
    """An immutable snapshot, so any number of threads may sample it. Lengths are in metres."""

    landform: Landform
    sculpt: Sculpt = field(default_factory=Sculpt)
    section: Section | None = None  # only ever in the viewport
    erosions: tuple[ErosionPatch, ...] = ()
    maps: Maps = NO_MAPS
    stack: Stack = NO_SHAPES

    def __post_init__(self) -> None:
        object.__setattr__(self, "landform", self.landform.standing())

    @cached_property
    def land(self) -> Land:
        return Land(self.landform, self.erosions, self.maps)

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
        for shares in (sampling.paint_at(self.sculpt, points), over):
            under = under * (1 - shares.sum(axis=1, keepdims=True)) + shares
        return under

    def plants_at(self, points: np.ndarray) -> np.ndarray:
        """(n, 1): their density, which is 1 by nature."""
        density = 1 + sampling.paint_at(self.sculpt, points, ("plants",))
        for near, rows in self.stack.reaching(points, 0.0):
            density[rows[near.shape.clears(points[rows])]] = 0
        return density

    def base_height(self, xy: np.ndarray) -> np.ndarray:
        """The 2D height at (n, 2) points: no overhangs, caves, islands, shapes or sculpting."""
        return in_batches(lambda part: self.land.relief(*_axes(part)).height, xy)

    def top(self, xy: np.ndarray) -> np.ndarray:
        """A height above all rock at (n, 2) points."""
        form = self.landform

        def generated(part: np.ndarray) -> np.ndarray:
            relief = self.land.relief(*_axes(part))
            return relief.height + relief.cliff * (form.overhang * surface.CRAG_GAIN * NOISE3_PEAK)

        tops = np.maximum(in_batches(generated, xy), self.sculpt.top(xy))
        for near, rows in self.stack.reaching(xy, 0.0):
            if near.shape.adds:
                tops[rows] = np.maximum(tops[rows], near.high[2] + near.shape.blend) + near.shape.blend / 4
        return np.maximum(tops, islands.ceiling(form)) if form.island_size else tops

    def survey(self, x: np.ndarray, y: np.ndarray) -> Survey:
        return Survey.of_points(self.land, x, y)

    def surface_at(self, x: np.ndarray, y: np.ndarray) -> surface.Surface:
        """Good for its height, slope and marks only, at half the cost of a survey."""
        stencils = surface.Stencils.of_points(x, y, reach=1)
        return surface.surveyed(self.land.relief(*stencils[:2]), stencils, self.landform.overhang)

    def daylit(self, axes: Axes, spacing: float) -> np.ndarray | None:
        """Samples of a grid, indexed [z, y, x], whose air counts as open whatever is above it.

        Those are in the section box, which is there to show things, and at the undersides of islands.
        """
        (xs, ys, zs), lit = axes, None
        if self.landform.island_size:
            top, under = self.land.islands(*(values.ravel() for values in np.meshgrid(xs, ys)))
            slack = under.cliff * (self.landform.overhang * surface.CRAG_GAIN * NOISE3_PEAK / 2) + spacing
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
        (x, y, z), seed = (axes := _axes(points)), self.landform.seed
        shapes, sight = self.stack.over(x, y, TRUNCATION), Sight()
        limit = ground_limit(shapes, TRUNCATION)
        values = surface.surface_at_points(seed, survey.surface, axes, limit + caves.ROUNDING_REACH)
        uncarved = values.copy()
        caves.carve_points(seed, survey.caves, axes, limit, values)
        if survey.islands:
            top, under = (
                surface.surface_at_points(seed, side, (x, y, heights), limit)
                for side, heights in zip(survey.islands, (z, -z), strict=True)
            )
            values, uncarved = (np.maximum(each, np.minimum(top, under)) for each in (values, uncarved))
        points = np.ascontiguousarray(points, np.float64)
        for near, each in product((near for near in shapes if not near.is_over_sculpt), (values, uncarved)):
            near.apply_to_points(points, each, survey.surface.height, sight)
        sampling.apply_to_points(self.sculpt, points, values, uncarved)
        for near in (near for near in shapes if near.is_over_sculpt):
            near.apply_to_points(points, values, survey.surface.height, sight)
        if self.section:
            np.minimum(values, self.section.outside(x, y, z), out=values)
        return values.clip(-TRUNCATION, TRUNCATION)


def ground_limit(shapes: list[Near], limit: float) -> float:
    """How far the ground must be known under these shapes, as `shape.py` explains."""
    return max(limit, TRUNCATION) + 2 * max(near.shape.blend for near in shapes) if shapes else limit


def _axes(points: np.ndarray) -> tuple[Any, ...]:
    return tuple(np.array(points.T, np.float64, order="C"))
