"""A terrain's shapes in their order, and finding the few that are near."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..basics.limits import MAX_HEIGHT
from ..basics.noise import Axes
from .shape import Sampling, Shape


class NearbyShape(NamedTuple):
    """A shape that comes near some samples, with the box in which it can change them."""

    shape: Shape
    low: np.ndarray  # round those of its boxes that are near, with the margin
    high: np.ndarray
    is_over_sculpt: bool  # it is applied after the sculpt

    def rows_in_box(self, points: np.ndarray) -> np.ndarray:
        """Return the rows of the (n, 3) or (n, 2) points in its box. An upright shape ignores their z."""
        axes = 2 if self.shape.is_upright else points.shape[1]
        is_within = (points[:, :axes] >= self.low[:axes]) & (points[:, :axes] <= self.high[:axes])
        return np.flatnonzero(is_within.all(axis=1))

    def apply_to_points(
        self, points: np.ndarray, values: np.ndarray, heights: np.ndarray, sampling: Sampling
    ) -> None:
        """Apply the shape, in place, to the densities at (n, 3) points. `heights` are the land's."""
        rows = self.rows_in_box(points)
        if len(rows):
            values[rows] = self.shape.apply(points[rows], values[rows], heights[rows], sampling)

    def apply_to_grid(self, axes: Axes, values: np.ndarray, heights: np.ndarray, sampling: Sampling) -> None:
        """Apply the shape, in place, to densities indexed [z, y, x]. The land's `heights` are [y, x]."""
        x, y, z = (
            slice(axis.searchsorted(low), axis.searchsorted(high, "right"))
            for axis, low, high in zip(axes, self.low, self.high, strict=True)
        )
        if self.shape.is_upright:
            z = slice(None)
        part = values[z, y, x]
        if not part.size:
            return
        xs, ys, zs = axes
        points = np.empty((*part.shape, 3))
        points[..., 0] = xs[x]
        points[..., 1] = ys[y, None]
        points[..., 2] = zs[z, None, None]
        point_heights = np.broadcast_to(heights[y, x], part.shape).ravel()
        shaped = self.shape.apply(points.reshape(-1, 3), part.flatten(), point_heights, sampling)
        part[:] = shaped.reshape(part.shape)


@dataclass(frozen=True, eq=False)
class ShapeStack:
    """A terrain's shapes, in the order in which they are applied."""

    shapes: tuple[Shape, ...] = ()
    under_sculpt: int = 0  # how many of them come before the sculpt

    @cached_property
    def boxes(self) -> np.ndarray:
        """The boxes of all shapes, as an (n, 2, 3) array."""
        return np.concatenate([np.empty((0, 2, 3)), *(shape.boxes for shape in self.shapes)])

    @cached_property
    def _index(self) -> tuple[np.ndarray, ...]:
        """Five arrays with an entry for each box: its shape's number, and its west, south, east and north."""
        owners = np.repeat(np.arange(len(self.shapes)), [len(shape.boxes) for shape in self.shapes])
        return owners, *self.boxes[:, :, :2].reshape(-1, 4).T.copy()

    @cached_property
    def beneath_sculpt(self) -> "ShapeStack":
        """The stack of only the shapes that come before the sculpt."""
        if self.under_sculpt == len(self.shapes):
            return self
        return ShapeStack(self.shapes[: self.under_sculpt], self.under_sculpt)

    def over(self, xs: np.ndarray, ys: np.ndarray, margin: float) -> list[NearbyShape]:
        """Return the shapes within `margin` of the rectangle round some coordinates, in order."""
        if not (self.shapes and len(xs)):
            return []
        owners, west, south, east, north = self._index
        is_near = (west <= xs.max() + margin) & (east >= xs.min() - margin)
        is_near &= (south <= ys.max() + margin) & (north >= ys.min() - margin)
        rows = np.flatnonzero(is_near)
        if not len(rows):
            return []
        boxes = self.boxes[rows]
        firsts = np.flatnonzero(np.diff(owners[rows], prepend=-1))  # where each shape's boxes begin
        lows = np.minimum.reduceat(boxes[:, 0], firsts)
        highs = np.maximum.reduceat(boxes[:, 1], firsts)
        return [
            NearbyShape(self.shapes[owner], low - margin, high + margin, owner >= self.under_sculpt)
            for owner, low, high in zip(owners[rows[firsts]].tolist(), lows, highs, strict=True)
        ]

    def reaching(self, points: np.ndarray, margin: float) -> Iterator[tuple[NearbyShape, np.ndarray]]:
        """Yield each shape that may reach some of the (n, 3) or (n, 2) points, with the rows of those."""
        for near in self.over(points[:, 0], points[:, 1], margin):
            rows = near.rows_in_box(points)
            if len(rows):
                yield near, rows

    def changed_boxes(self, older: "ShapeStack") -> np.ndarray:
        """Return (n, 2, 3) boxes round all that may differ from an older stack.

        Those belong to the shapes that came, went, or changed places with another or with the sculpt.
        """
        old, new = older._order, self._order
        changed = set(old) ^ set(new)
        common = set(old) & set(new)
        old_order = [shape for shape in old if shape in common]
        new_order = [shape for shape in new if shape in common]
        for before, after in zip(old_order, new_order, strict=True):
            if before is not after:
                changed |= {before, after}
        return np.concatenate([np.empty((0, 2, 3)), *(_affected_boxes(shape) for shape in changed if shape)])

    @property
    def _order(self) -> list[Shape | None]:
        """The shapes, with None in the place of the sculpt."""
        return [*self.shapes[: self.under_sculpt], None, *self.shapes[self.under_sculpt :]]


def _affected_boxes(shape: Shape) -> np.ndarray:
    """Return a shape's boxes, widened to hold every sample that it can change."""
    boxes = shape.boxes + np.array([[-1], [1]]) * (Sampling().margin + shape.blend)
    if shape.is_upright:
        boxes[:, :, 2] = -MAX_HEIGHT, MAX_HEIGHT
    return boxes


NO_SHAPES = ShapeStack()
