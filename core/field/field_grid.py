"""Samples the field over a horizontal grid."""

import numpy as np

from ..basics.jit import kernel
from ..basics.limits import TRUNCATION
from ..basics.scalars import clamp
from ..basics.workers import Lazy
from ..generators.generator import Span, Survey
from ..generators.relief import Relief
from ..layers.bricks import UNTOUCHED
from ..layers.shape import Sampling
from .composing import GridSamples, apply_edits, ground_limit
from .field import Field

LEAST_HALF_WIDTH = 0.7  # voxels, of a road or a river from afar


class FieldGrid:
    """The field over a horizontal grid. All the 2D work is done once, for any number of heights."""

    def __init__(
        self,
        source: Field,
        xs: np.ndarray,
        ys: np.ndarray,
        limit: float,
        survey: Survey | None = None,
        *,
        far_voxel: float = 0.0,
        is_rough: bool = False,
    ) -> None:
        """Survey the grid, unless the given `survey` reaches far enough, and find the edits near it.

        Samples are cut off at `limit`: the smaller it is, the less has to be computed.
        With a `far_voxel`, it leaves out what cannot be seen from afar, and keeps roads and rivers in sight.
        With that, or if it `is_rough`, its densities are those of `Survey.roughly`.
        """
        self._source = source
        self._xs, self._ys = xs, ys
        self._limit = float(limit)
        self.sampling = Sampling(max(float(limit), TRUNCATION), LEAST_HALF_WIDTH * far_voxel, source.geology)
        self.shapes = source.stack.over(xs, ys, self.sampling.margin)
        wide_limit = ground_limit(self.shapes, self.sampling.limit)
        if survey is None or survey.reach < wide_limit:
            survey = source.land.survey_grid(xs, ys, far_voxel).within(wide_limit)
        self.survey = survey
        self._bricks = source.sculpt.over(xs, ys)
        self._section_span = source.section.height_span(xs, ys, limit) if source.section else None
        # An offset can bring ground from further off within the limit.
        has_offsets = any(brick.offset is not UNTOUCHED.offset for brick in self._bricks.values())
        sampled = survey.roughly() if is_rough or far_voxel else survey
        self._ground = sampled.grid_sampler(xs, ys, wide_limit if has_offsets or self.shapes else limit)

    @Lazy
    def spans(self) -> list[Span]:
        """The ranges of height outside which every sample is at the limit. They may overlap."""
        return [*self._ground.spans, *self.edited_spans]

    @Lazy
    def edited_spans(self) -> list[Span]:
        """The ranges of height that the sculpt, the shapes and the section box can change."""
        if not (self.is_edited or self._section_span):
            return []
        size = self._source.sculpt.brick_size
        brick_layers = {z for _, _, z in self._bricks}
        sculpted = [(z * size, (z + 1) * size) for z in brick_layers]
        shaped = [(near.low[2], near.high[2]) for near in self.shapes]
        spans = [*sculpted, *shaped]
        # An upright shape also changes all that lies between it and the open surface.
        upright = [span for span, near in zip(shaped, self.shapes, strict=True) if near.shape.is_upright]
        if upright:
            heights = [*upright, self._surface_span]
            spans.append((np.min(heights), np.max(heights)))
        if self._section_span:
            spans.append(self._section_span)
        return spans

    @property
    def _surface_span(self) -> Span:
        """The range of height in which samples may be within the limit of the generated open surface."""
        return self._ground.spans[0]

    @property
    def extent(self) -> Span:
        """The range of height with only rock below it, and only air above it."""
        return min(low for low, _ in self.spans), max(high for _, high in self.spans)

    @property
    def lowest_open(self) -> float:
        """A height under the generated open surface and all edits. Only generated caves lie below it."""
        return min(low for low, _ in (self._ground.crossed_span, *self.edited_spans))

    @property
    def crossed_spans(self) -> list[Span]:
        """The ranges of height outside which the samples have one sign. They may overlap."""
        return [self._ground.crossed_span, *self.spans[1:]]

    def is_dense(self, low: float, high: float) -> bool:
        """Return whether a range of height needs `sample`, as `signs` and `fill_in` know no edits."""
        if any(near.shape.is_upright for near in self.shapes):
            return True
        spans = (*self.edited_spans, *self._ground.dense_spans)
        return any(start <= high and low <= end for start, end in spans)

    def signs(self, zs: np.ndarray) -> np.ndarray:
        """Return the `rock_rows` at rising heights. They are right unless a height `is_dense`."""
        return self._ground.signs(zs)

    def fill_in(self, zs: np.ndarray, needed: np.ndarray, samples: np.ndarray) -> None:
        """Write the densities of the `needed` samples. They are right unless a height `is_dense`."""
        self._ground.fill_in(zs, needed, self._limit, samples)

    @Lazy
    def is_painted(self) -> bool:
        """Whether a shape or a stroke may have put a material here."""
        if any(near.shape.material is not None for near in self.shapes):
            return True
        return any(brick.is_painted for brick in self._bricks.values())

    @property
    def is_edited(self) -> bool:
        """Whether a brick or a shape comes near the grid, at any height."""
        return bool(self._bricks or self.shapes)

    def sample(self, zs: np.ndarray) -> np.ndarray:
        """Return the densities at the rising heights `zs`, indexed [z, y, x]."""
        if not (self.is_edited or self._section_span):
            return self._ground.carved(zs)
        sculpt = self._source.sculpt
        brick_layers = sculpt.reach(zs)
        bricks = {key: brick for key, brick in self._bricks.items() if key[2] in brick_layers}
        values = self._ground.carved(zs, remember=bool(bricks))
        has_plugs = any(brick.plug is not UNTOUCHED.plug for brick in bricks.values())
        uncarved = self._ground.uncarved(zs) if has_plugs else values
        axes = self._xs, self._ys, zs
        surface_heights = self.survey.surface.height.reshape(values.shape[1:])
        samples = GridSamples(axes, surface_heights, bricks, sculpt.resolution, self.sampling)
        section = self._source.section if self._section_span else None
        apply_edits(samples, self.shapes, section, values, uncarved)
        _cut_off(values, self._limit)
        return values

    def vertex_attributes(
        self, corner: tuple[float, float, float], voxel: float, vertices: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Return the ground's attributes by name, for vertices in voxels from the second sample."""
        attributes = self._ground.vertex_attributes(corner, voxel, vertices)
        if self._bricks and self._source.erosions:
            self._mark_built_ground((vertices + np.array(corner)) * voxel, attributes)
        if self._has_weathered_edits:
            jointed = self._source.jointed_at((vertices + np.array(corner)) * voxel)
            attributes["jointed"] = np.maximum(jointed, attributes.get("jointed", 0), dtype=np.float32)
        return attributes

    @Lazy
    def _has_weathered_edits(self) -> bool:
        if any(near.shape.natural for near in self.shapes):
            return True
        return any(brick.has("jointed") for brick in self._bricks.values())

    def _mark_built_ground(self, points: np.ndarray, attributes: dict[str, np.ndarray]) -> None:
        """Give the erosions' flow and sediment to what was built above the generated surface."""
        rows = np.flatnonzero(self._source.sculpt.holds(points) & (attributes["depth"] == 0))
        eroded = Relief.level(len(rows))
        for erosion in self._source.erosions:
            erosion.add(points[rows, 0], points[rows, 1], eroded)
        marks = attributes["marks"]  # its first two columns are flow and sediment
        marks[rows, :2] = np.maximum(marks[rows, :2], np.column_stack([eroded.flow, eroded.sediment]))


@kernel
def _cut_off(values: np.ndarray, limit: float) -> None:
    """Clamp the values, in place, to plus or minus `limit`."""
    flat = values.reshape(-1)
    bound = np.float32(limit)
    for i in range(len(flat)):
        flat[i] = clamp(flat[i], -bound, bound)
