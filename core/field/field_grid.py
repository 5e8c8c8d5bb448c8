"""The field over a level grid."""

import numpy as np

from ..basics.jit import kernel
from ..basics.limits import TRUNCATION
from ..basics.scalars import clamp
from ..basics.workers import Lazy
from ..generators.generator import Span, Survey
from ..generators.relief import Relief
from ..layers.bricks import UNTOUCHED
from ..layers.shape import Sight
from .composing import GridSamples, apply_edits, ground_limit
from .field import Field

LEAST_HALF_WIDTH = 0.7  # voxels, of a road or a river from afar


class FieldGrid:
    """The field over a level grid. All the 2D work is done once, for any number of heights."""

    def __init__(
        self,
        source: Field,
        xs: np.ndarray,
        ys: np.ndarray,
        limit: float,
        survey: Survey | None = None,
        *,
        far_voxel: float = 0.0,
    ) -> None:
        """Samples are cut off at `limit`: the smaller it is, the less has to be computed.

        With a `far_voxel`, it leaves out what cannot be seen from afar, and keeps roads and rivers in sight.
        """
        self._source, self._xs, self._ys, self._limit = source, xs, ys, float(limit)
        self.sight = Sight(max(float(limit), TRUNCATION), LEAST_HALF_WIDTH * far_voxel)
        self.shapes = source.stack.over(xs, ys, self.sight.margin)
        known = ground_limit(self.shapes, self.sight.limit)
        if survey is None or survey.reach < known:
            survey = source.land.survey_grid(xs, ys, far_voxel).within(known)
        self.survey = survey
        self._bricks = source.sculpt.over(xs, ys)
        self._section_span = source.section and source.section.span(xs, ys, limit)
        # An offset can bring ground from further off within the limit.
        has_offsets = any(brick.offset is not UNTOUCHED.offset for brick in self._bricks.values())
        self._ground = survey.grid_sampler(xs, ys, known if has_offsets or self.shapes else limit)

    @Lazy
    def spans(self) -> list[Span]:
        """Ranges of height outside which every sample is at the limit. They may overlap."""
        size = self._source.sculpt.brick_size
        sculpted = [(z * size, (z + 1) * size) for z in {key[2] for key in self._bricks}]
        shaped = [(near.low[2], near.high[2]) for near in self.shapes]
        if upright := [span for span, near in zip(shaped, self.shapes, strict=True) if near.shape.is_upright]:
            shaped.append(
                (np.min([*upright, self._ground.spans[0]]), np.max([*upright, self._ground.spans[0]]))
            )
        return [*self._ground.spans, *sculpted, *shaped, *filter(None, [self._section_span])]

    @property
    def extent(self) -> Span:
        """There is only rock below this range, and only air above it."""
        return min(low for low, _ in self.spans), max(high for _, high in self.spans)

    @property
    def underground(self) -> float:
        """Outside the spans, there is rock below this height and air above it."""
        return self._ground.spans[0][0]

    @Lazy
    def is_painted(self) -> bool:
        coats = (near.shape.material is not None for near in self.shapes)
        return any(coats) or any(brick.is_painted for brick in self._bricks.values())

    @property
    def is_edited(self) -> bool:
        return bool(self._bricks or self.shapes)

    def sample(self, zs: np.ndarray) -> np.ndarray:
        """Densities indexed [z, y, x], for rising `zs`."""
        if not (self.is_edited or self._section_span):
            return self._ground.carved(zs)
        sculpt = self._source.sculpt
        heights = sculpt.reach(zs)
        bricks = {key: brick for key, brick in self._bricks.items() if key[2] in heights}
        values = uncarved = self._ground.carved(zs, remember=bool(bricks))
        if any(brick.plug is not UNTOUCHED.plug for brick in bricks.values()):
            uncarved = self._ground.uncarved(zs)
        surface_heights = self.survey.surface.height.reshape(values.shape[1:])
        samples = GridSamples(
            (self._xs, self._ys, zs), surface_heights, bricks, sculpt.resolution, self.sight
        )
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
        return attributes

    def _mark_built_ground(self, points: np.ndarray, attributes: dict[str, np.ndarray]) -> None:
        """Give the erosions' flow and sediment to what was built above the generated surface."""
        rows = np.flatnonzero(self._source.sculpt.holds(points) & (attributes["depth"] == 0))
        eroded = Relief.level(len(rows))
        for erosion in self._source.erosions:
            erosion.add(points[rows, 0], points[rows, 1], eroded)
        marks = attributes["marks"]
        marks[rows, :2] = np.maximum(marks[rows, :2], np.column_stack([eroded.flow, eroded.sediment]))


@kernel
def _cut_off(values: np.ndarray, limit: float) -> None:
    flat, bound = values.reshape(-1), np.float32(limit)
    for i in range(len(flat)):
        flat[i] = clamp(flat[i], -bound, bound)
