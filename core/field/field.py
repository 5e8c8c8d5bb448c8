"""The generated ground and the sculpt as one field, sampled at points or on grids."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..erosion.patch import ErosionPatch
from ..jit import kernel
from ..landform import Landform
from ..landforms import islands
from ..landforms.relief import Relief
from ..scalars import clamp
from ..sculpt import sampling
from ..sculpt.bricks import TRUNCATION, UNTOUCHED, Sculpt
from ..workers import in_batches
from . import caves, surface
from .ground import Ground
from .land import Land
from .noise import NOISE3_PEAK, Axes
from .section import Section
from .survey import Span, Survey


@dataclass(frozen=True)
class Field:
    """An immutable snapshot, so any number of threads may sample it. Lengths are in metres."""

    landform: Landform
    sculpt: Sculpt = field(default_factory=Sculpt)
    section: Section | None = None  # only ever in the viewport
    erosions: tuple[ErosionPatch, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "landform", self.landform.standing())

    @cached_property
    def land(self) -> Land:
        return Land(self.landform, self.erosions)

    def base_height(self, xy: np.ndarray) -> np.ndarray:
        """The 2D height at (n, 2) points: no overhangs, caves, islands or sculpting."""
        return in_batches(lambda part: self.land.relief(*_axes(part)).height, xy)

    def top(self, xy: np.ndarray) -> np.ndarray:
        """A height above all rock at (n, 2) points."""
        form = self.landform

        def generated(part: np.ndarray) -> np.ndarray:
            relief = self.land.relief(*_axes(part))
            return relief.height + relief.cliff * (form.overhang * surface.CRAG_GAIN * NOISE3_PEAK)

        tops = np.maximum(in_batches(generated, xy), self.sculpt.top(xy))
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
        values = surface.surface_at_points(seed, survey.surface, axes, TRUNCATION + caves.ROUNDING_REACH)
        uncarved = values.copy()
        caves.carve_points(seed, survey.caves, axes, TRUNCATION, values)
        if survey.islands:
            top, under = (
                surface.surface_at_points(seed, side, (x, y, heights), TRUNCATION)
                for side, heights in zip(survey.islands, (z, -z), strict=True)
            )
            values, uncarved = (np.maximum(each, np.minimum(top, under)) for each in (values, uncarved))
        sampling.apply_to_points(self.sculpt, np.ascontiguousarray(points, np.float64), values, uncarved)
        if self.section:
            np.minimum(values, self.section.outside(x, y, z), out=values)
        return values.clip(-TRUNCATION, TRUNCATION)


def _axes(points: np.ndarray) -> tuple[Any, ...]:
    return tuple(np.array(points.T, np.float64, order="C"))


class Patch:
    """The field over a level grid. All the 2D work is done once, for any number of heights."""

    def __init__(
        self, source: Field, xs: np.ndarray, ys: np.ndarray, limit: float, survey: Survey | None = None
    ) -> None:
        """Samples are cut off at `limit`: the smaller it is, the less has to be computed."""
        self._source, self._xs, self._ys, self._limit = source, xs, ys, float(limit)
        self.survey = survey or Survey.of_grid(source.land, xs, ys).within(max(limit, TRUNCATION))
        self._bricks = source.sculpt.over(xs, ys)
        self._section_span = source.section and source.section.span(xs, ys, limit)
        # An offset can bring ground from further off within the limit.
        has_offsets = any(brick.offset is not UNTOUCHED.offset for brick in self._bricks.values())
        self._ground = Ground(
            source.landform.seed, self.survey, xs, ys, max(limit, TRUNCATION) if has_offsets else limit
        )

    @cached_property
    def spans(self) -> list[Span]:
        """Ranges of height outside which every sample is at the limit. They may overlap."""
        size = self._source.sculpt.brick_size
        sculpted = [(z * size, (z + 1) * size) for z in {key[2] for key in self._bricks}]
        return [*self._ground.spans, *sculpted, *filter(None, [self._section_span])]

    @property
    def extent(self) -> Span:
        """There is only rock below this range, and only air above it."""
        return min(low for low, _ in self.spans), max(high for _, high in self.spans)

    @property
    def underground(self) -> float:
        """Outside the spans, there is rock below this height and air above it."""
        return self._ground.spans[0][0]

    @cached_property
    def is_painted(self) -> bool:
        return any(brick.is_painted for brick in self._bricks.values())

    def sample(self, zs: np.ndarray) -> np.ndarray:
        """Densities indexed [z, y, x], for rising `zs`."""
        sculpt, section = self._source.sculpt, self._source.section
        heights = sculpt.reach(zs)
        bricks = {key: brick for key, brick in self._bricks.items() if key[2] in heights}
        values = uncarved = self._ground.carved(zs, remember=bool(bricks))
        if any(brick.plug is not UNTOUCHED.plug for brick in bricks.values()):
            uncarved = self._ground.surface(zs)
        sampling.apply_to_grid(bricks, sculpt.resolution, (self._xs, self._ys, zs), values, uncarved)
        if section and self._section_span:
            np.minimum(values, section.outside(self._xs, self._ys[:, None], zs[:, None, None]), out=values)
        if self._bricks or self._section_span:
            _cut_off(values, self._limit)
        return values

    def at_vertices(
        self, corner: tuple[float, float, float], voxel: float, vertices: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Metres below the generated surface, and marks, for vertices in voxels from the second sample."""
        depth, marks = self._ground.at_vertices(corner, voxel, vertices)
        if self._bricks and self._source.erosions:  # which also mark what was built on that surface
            points = (vertices + np.array(corner)) * voxel
            rows = np.flatnonzero(self._source.sculpt.holds(points) & (depth == 0))
            worn = Relief.level(len(rows))
            for erosion in self._source.erosions:
                erosion.add(points[rows, 0], points[rows, 1], worn)
            marks[rows, :2] = np.maximum(marks[rows, :2], np.column_stack([worn.flow, worn.sediment]))
        return depth, marks


@kernel
def _cut_off(values: np.ndarray, limit: float) -> None:
    flat, bound = values.reshape(-1), np.float32(limit)
    for i in range(len(flat)):
        flat[i] = clamp(flat[i], -bound, bound)
