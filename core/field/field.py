"""The land, the shapes and the sculpt as one field, sampled at points or on grids."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..basics.arrays import grid_points
from ..basics.jit import kernel
from ..basics.limits import TRUNCATION
from ..basics.noise import Axes
from ..basics.workers import in_batches_by_place
from ..generators.generator import Generator, Survey
from ..generators.relief import Relief
from ..generators.surface import Surface
from ..landform import generator_for, geology_of
from ..layers import brick_sampling
from ..layers.bricks import Sculpt
from ..layers.erosion_patch import ErosionPatch
from ..layers.heightmap import NO_MAPS, Maps
from ..layers.shape import Sampling
from ..layers.shape_stack import NO_SHAPES, ShapeStack
from ..shading.geology import Geology
from ..shading.materials import MATERIALS
from .composing import PointSamples, apply_edits, ground_limit
from .land import Land
from .section import Section


@dataclass(frozen=True)
class Field:
    """A terrain's whole ground, as a density that is positive in rock. Lengths are in metres.

    It is an immutable snapshot, so any number of threads may sample it.
    """

    landform: NamedTuple  # one generator's settings; see `core/landform.py`
    sculpt: Sculpt = field(default_factory=Sculpt)
    section: Section | None = None  # only ever in the viewport
    erosions: tuple[ErosionPatch, ...] = ()
    maps: Maps = NO_MAPS
    stack: ShapeStack = NO_SHAPES

    @cached_property
    def generator(self) -> Generator:
        """The generator that its settings select."""
        return generator_for(self.landform).under(tuple(layer for layer in self.maps if layer.is_whole))

    @cached_property
    def land(self) -> Land:
        """The open ground as heights, with the heightmaps and erosions but without shapes or sculpt."""
        return Land(self.generator, self.erosions, self.maps)

    @cached_property
    def geology(self) -> Geology:
        """The beds and joints of its rock. What the user shapes may have them even where no cliff has."""
        return geology_of(self.landform)

    def without(self, *, islands: bool = False, caves: bool = False) -> "Field":
        """Return the same field without its floating islands or its generated caves."""
        return replace(self, landform=self.generator.settings_without(islands=islands, caves=caves))

    @property
    def edited_boxes(self) -> np.ndarray:
        """The boxes round the sculpt and the shapes, as an (n, 2, 3) array."""
        return np.concatenate([self.sculpt.boxes, self.stack.boxes])

    def is_edited(self, points: np.ndarray) -> np.ndarray:
        """Return whether the sculpt or a shape may have moved the ground at each (n, 3) point."""
        edited = self.sculpt.holds(points)
        for _, rows in self.stack.reaching(points, TRUNCATION):
            edited[rows] = True
        return edited

    def paint_at(self, points: np.ndarray, least_half_width: float = 0.0) -> np.ndarray:
        """Return the (n, materials) shares that shapes and strokes paint at (n, 3) points of the surface.

        From afar, a road or a river counts as at least `least_half_width` wide on each side.
        """
        under_sculpt, over_sculpt = np.zeros((2, len(points), len(MATERIALS)), np.float32)
        for near, rows in self.stack.reaching(points, TRUNCATION + 2 * least_half_width):
            if near.shape.material is not None:
                cover = near.shape.paint_share(points[rows], least_half_width)
                shares = over_sculpt if near.is_over_sculpt else under_sculpt
                shares[rows] *= 1 - cover[:, None]
                shares[rows, near.shape.material] += cover
        # Each coat hides as much of those beneath it as its own shares add up to.
        paint = under_sculpt
        for shares in (brick_sampling.paint_at(self.sculpt, points), over_sculpt):
            paint = paint * (1 - shares.sum(axis=1, keepdims=True)) + shares
        return paint

    def jointed_at(self, points: np.ndarray) -> np.ndarray:
        """Return how far shapes and strokes have made (n, 3) points of the surface weathered rock."""
        jointed = brick_sampling.paint_at(self.sculpt, points, ("jointed",))[:, 0]
        for near, rows in self.stack.reaching(points, 1.0):
            if near.shape.natural:
                jointed[rows] = np.maximum(jointed[rows], near.shape.jointed_share(points[rows]))
        return jointed

    def plants_at(self, points: np.ndarray, *, is_waterside: bool = False) -> np.ndarray:
        """Return the density of plants at (n, 3) points, as an (n, 1) array. Unedited ground has 1.

        A river layer clears its banks, unless the plants are waterside ones.
        """
        density = 1 + brick_sampling.paint_at(self.sculpt, points, ("plants",))
        for near, rows in self.stack.reaching(points, 0.0):
            if not (is_waterside and near.shape.is_river):
                density[rows[near.shape.clears_plants(points[rows])]] = 0
        return density

    def relief(self, x: np.ndarray, y: np.ndarray) -> Relief:
        """Return the land's heights and marks at the points (x[i], y[i])."""
        return self.land.relief(x, y)

    def base_height(self, xy: np.ndarray, voxel: float = 0.0) -> np.ndarray:
        """Return the land's height at (n, 2) points, without overhangs, caves, islands, shapes or sculpt.

        It may lack the relief that a `voxel` of that many metres cannot show.
        """
        land = self.land.seen_from_afar(voxel)
        return in_batches_by_place(lambda part: land.relief(*_axes(part)).height, xy)

    def top(self, xy: np.ndarray) -> np.ndarray:
        """Return a height above all rock at each (n, 2) point."""
        bounds = self.generator.bounds
        generated = in_batches_by_place(lambda part: bounds.top_over(self.land.relief(*_axes(part))), xy)
        tops = np.maximum(generated, self.sculpt.top(xy))
        for near, rows in self.stack.reaching(xy, 0.0):
            if near.shape.adds:
                shape_top = near.high[2] + near.shape.blend
                # A rounded join adds up to a quarter of its blend.
                tops[rows] = np.maximum(tops[rows], shape_top) + near.shape.blend / 4
        return np.maximum(tops, bounds.island_ceiling) if bounds.island_size else tops

    def survey(self, x: np.ndarray, y: np.ndarray) -> Survey:
        """Return all that the generator can work out for the points (x[i], y[i]) before z is known."""
        return self.land.survey_points(x, y)

    def surface_at(self, x: np.ndarray, y: np.ndarray) -> Surface:
        """Return the land's height, slope and marks at the points (x[i], y[i])."""
        return self.land.surface_at(x, y)

    def daylit(self, axes: Axes, spacing: float) -> np.ndarray | None:
        """Return which samples of a grid, indexed [z, y, x], count as open air whatever is above them.

        Those are in the section box, which is there to show things, and at the undersides of islands.
        The result is None if the grid meets no section box and the field has no islands.
        """
        xs, ys, zs = axes
        lit = self._under_islands(axes, spacing) if self.generator.bounds.island_size else None
        if self.section and self.section.height_span(xs, ys, 0):
            inside = self.section.signed_distance(xs, ys[:, None], zs[:, None, None]) < 0
            lit = inside if lit is None else lit | inside
        return lit

    def _under_islands(self, axes: Axes, spacing: float) -> np.ndarray:
        """Return which samples of a grid, indexed [z, y, x], lie in a band along the islands' undersides."""
        (xs, ys, zs), spacing = axes, float(spacing)
        top, underside = self.generator.islands(*grid_points(xs, ys))
        # The underside's relief is upside down, and crags move the rock away from it.
        slack = underside.cliff * (self.generator.bounds.crag_height / 2) + spacing
        band_top = np.minimum(-underside.height + slack, top.height - spacing)
        return _in_bands(zs, band_top, 2 * (slack + spacing)).reshape(len(zs), len(ys), len(xs))

    def density(self, points: np.ndarray) -> np.ndarray:
        """Return the density at (n, 3) points. It is positive in rock, and cut off at `TRUNCATION`."""

        def sample(part: np.ndarray) -> np.ndarray:
            x, y, _ = _axes(part)
            return self.surveyed_density(part, self.survey(x, y))

        return in_batches_by_place(sample, points)

    def surveyed_density(self, points: np.ndarray, survey: Survey) -> np.ndarray:
        """Return the density at (n, 3) points from the survey of their x and y, which is most of the work."""
        x, y, z = _axes(points)
        shapes = self.stack.over(x, y, TRUNCATION)
        values, uncarved = survey.sample_points((x, y, z), ground_limit(shapes, TRUNCATION))
        samples = PointSamples(
            np.ascontiguousarray(points, np.float64),
            survey.surface.height,
            self.sculpt,
            Sampling(geology=self.geology),
        )
        apply_edits(samples, shapes, self.section, values, uncarved)
        return np.minimum(np.maximum(values, -TRUNCATION), TRUNCATION)  # `clip` is slow for a few


@kernel
def _in_bands(zs: np.ndarray, tops: np.ndarray, depths: np.ndarray) -> np.ndarray:
    """Return whether each height lies in each of some bands, indexed [z, band]."""
    out = np.empty((len(zs), len(tops)), np.bool_)
    for k in range(len(zs)):
        z, row = np.float32(zs[k]), out[k]
        for i in range(len(tops)):
            row[i] = (z <= tops[i]) & (z >= tops[i] - depths[i])
    return out


def _axes(points: np.ndarray) -> tuple[Any, ...]:
    """Return each coordinate of some points as a contiguous float64 array."""
    return tuple(np.array(points.T, np.float64, order="C"))
