"""Keeps the columns of one frame's render mesh, so that the next remakes only those that a change reaches."""

from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

import numpy as np

from ..column_grid import ColumnKey
from ..columns import Pipeline
from ..far import Shading
from ..field.changes import Box, changed_boxes
from ..light import torches
from ..mesh.mesh import Mesh
from ..mesh.seams import Seams
from ..water import sea

# A column's light, and the daylight that sets its floor, read the ground within the larger of these.
LIGHT_METRES = 64.0
LIGHT_VOXELS = 24

Value = TypeVar("Value")


class ClosedColumn(NamedTuple):
    """A column's mesh, closed at its seams."""

    seams: Seams
    shading: Shading
    whole: Mesh
    remainder: Mesh  # the part that no pin or box build renders
    plug: Box | None = None  # as in `Column`


@dataclass
class KeptColumns:
    """The meshes of one frame that the next may use again."""

    columns: dict[ColumnKey, ClosedColumn] = field(default_factory=dict)
    water: dict[ColumnKey, Mesh | None] = field(default_factory=dict)
    groups: dict[tuple[int, ...], Mesh] = field(default_factory=dict)  # joined, by their parts' serials

    def still_valid(self, old: Pipeline, new: Pipeline) -> "KeptColumns":
        """Return those of the `old` pipeline's meshes that also hold for a `new` one with the same recipe."""
        boxes = _changed_or_relit_boxes(old, new)
        columns = _out_of_reach(self.columns, boxes, 0.0, new)
        if old.relief and new.relief and new.relief.height:
            # Fine relief, which only the levels below 0 have, depends on where the props stand.
            old_props = {tuple(box.ravel()) for box in old.relief.props}
            new_props = {tuple(box.ravel()) for box in new.relief.props}
            moved_props = np.reshape(list(old_props ^ new_props), (-1, 2, 3))
            fine = {key: column for key, column in columns.items() if key.level < 0}
            undisturbed = _out_of_reach(fine, moved_props, 0.0, new)
            columns = {key: column for key, column in columns.items() if key.level >= 0 or key in undisturbed}
        # Water flows any distance through dug ground.
        dug = np.concatenate([old.field.edited_boxes, new.field.edited_boxes]) if len(boxes) else boxes
        water = _out_of_reach(_out_of_reach(self.water, boxes, sea.REACH, new), dug, 0.0, new)
        return KeptColumns(columns, water, self.groups)


def _changed_or_relit_boxes(old: Pipeline, new: Pipeline) -> np.ndarray:
    """Return (n, 2, 3) boxes round the ground that changed, and round each torch whose light may differ."""
    changed = np.reshape(changed_boxes(old.field, new.field), (-1, 2, 3))
    lasting = sorted(old.torches & new.torches)
    is_near_change = _overlapping(torches.bounds(lasting, LIGHT_METRES), changed)
    added_or_removed = sorted(old.torches ^ new.torches)
    return np.concatenate(
        [changed, torches.bounds(lasting)[is_near_change], torches.bounds(added_or_removed)]
    )


def _overlapping(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return whether each box overlaps any of the others, seen from above."""
    low, high = boxes[:, None, 0, :2], boxes[:, None, 1, :2]
    along_axes = (low <= others[:, 1, :2]) & (high >= others[:, 0, :2])
    return np.any(np.all(along_axes, axis=2), axis=1)


def _out_of_reach(
    by_column: dict[ColumnKey, Value], boxes: np.ndarray, reach: float, pipeline: Pipeline
) -> dict[ColumnKey, Value]:
    """Return the entries of the columns whose light reads no ground within `reach` metres of any box."""
    keys = np.array(list(by_column), float).reshape(-1, 3)
    levels, places = keys[:, :1], keys[:, 1:]
    widths = pipeline.width() * 2**levels
    # Finer columns take their light from level 0.
    margins = reach + np.maximum(LIGHT_METRES, LIGHT_VOXELS * pipeline.voxel(0) * 2 ** levels.clip(0))
    bounds = np.stack([places * widths - margins, (places + 1) * widths + margins], axis=1)
    is_reached = _overlapping(bounds, boxes)
    return {key: by_column[key] for key, reached in zip(by_column, is_reached, strict=True) if not reached}
