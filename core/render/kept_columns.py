"""The columns of one frame's render mesh, of which the next frame makes only those that a change reaches."""

from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

import numpy as np

from .. import water
from ..chunks import ColumnKey
from ..columns import Pipeline
from ..field.changes import changed_boxes
from ..light import torches
from ..mesh.mesh import Mesh
from ..mesh.seams import Seams

# Light reads the ground within the larger of these round a column.
LIGHT_METRES, LIGHT_VOXELS = 32.0, 24

Held = TypeVar("Held")


class ClosedColumn(NamedTuple):
    """A column's mesh, closed at its seams."""

    seams: Seams
    whole: Mesh
    lacking: Mesh  # the part that no pin or box build renders


@dataclass
class KeptColumns:
    columns: dict[ColumnKey, ClosedColumn] = field(default_factory=dict)
    water: dict[ColumnKey, Mesh | None] = field(default_factory=dict)
    groups: dict[tuple[int, ...], Mesh] = field(default_factory=dict)  # joined, by their parts' serials

    def untouched(self, old: Pipeline, new: Pipeline) -> "KeptColumns":
        """Return what still holds for a pipeline with the same recipe."""
        changed = np.reshape(changed_boxes(old.field, new.field), (-1, 2, 3))
        shining = sorted(old.torches & new.torches)
        lit = torches.bounds(shining)[_overlapping(torches.bounds(shining, LIGHT_METRES), changed)]
        boxes = np.concatenate([changed, lit, torches.bounds(sorted(old.torches ^ new.torches))])
        columns = _beyond(self.columns, boxes, 0.0, new)
        if old.relief and new.relief and new.relief.height:
            before, after = ({tuple(box.ravel()) for box in each.props} for each in (old.relief, new.relief))
            fine = {key: each for key, each in columns.items() if key.level < 0}
            calm = _beyond(fine, np.reshape(list(before ^ after), (-1, 2, 3)), 0.0, new)
            columns = {key: each for key, each in columns.items() if key.level >= 0 or key in calm}
        return KeptColumns(columns, _beyond(self.water, boxes, water.REACH, new), self.groups)


def _overlapping(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return whether each box overlaps any of the others, seen from above."""
    low, high = boxes[:, None, 0, :2], boxes[:, None, 1, :2]
    along_axes = (low <= others[:, 1, :2]) & (high >= others[:, 0, :2])
    return np.any(np.all(along_axes, axis=2), axis=1)


def _beyond(
    held: dict[ColumnKey, Held], boxes: np.ndarray, reach: float, pipeline: Pipeline
) -> dict[ColumnKey, Held]:
    """Return the columns whose light cannot see within `reach` metres of any box."""
    keys = np.array(list(held), float).reshape(-1, 3)
    widths = pipeline.width() * 2 ** keys[:, :1]
    # Finer columns take their light from level 0.
    margins = reach + np.maximum(LIGHT_METRES, LIGHT_VOXELS * pipeline.voxel(0) * 2 ** keys[:, :1].clip(0))
    bounds = np.stack([keys[:, 1:] * widths - margins, (keys[:, 1:] + 1) * widths + margins], axis=1)
    is_reached = _overlapping(bounds, boxes)
    return {key: held[key] for key, reached in zip(held, is_reached, strict=True) if not reached}
