"""A terrain's shapes in their order, and finding the few that are near."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..basics.limits import MAX_HEIGHT
from ..basics.noise import Axes
from .shape import Shape, Sight


class NearbyShape(NamedTuple):
    shape: Shape
    low: np.ndarray  # round those of its boxes that are near, with the margin
    high: np.ndarray
    is_over_sculpt: bool

    def rows_of(self, points: np.ndarray) -> np.ndarray:
        axes = 2 if self.shape.is_upright else points.shape[1]
        return np.flatnonzero(
            ((points[:, :axes] >= self.low[:axes]) & (points[:, :axes] <= self.high[:axes])).all(axis=1)
        )

    def apply_to_points(
        self, points: np.ndarray, values: np.ndarray, heights: np.ndarray, sight: Sight
    ) -> None:
        if len(rows := self.rows_of(points)):
            values[rows] = self.shape.apply(points[rows], values[rows], heights[rows], sight)

    def apply_to_grid(self, axes: Axes, values: np.ndarray, heights: np.ndarray, sight: Sight) -> None:
        """`values` are indexed [z, y, x], and `heights` [y, x]."""
        x, y, z = (
            slice(axis.searchsorted(low), axis.searchsorted(high, "right"))
            for axis, low, high in zip(axes, self.low, self.high, strict=True)
        )
        z = slice(None) if self.shape.is_upright else z
        if (part := values[z, y, x]).size:
            points = np.empty((*part.shape, 3))
            points[..., 0], points[..., 1], points[..., 2] = (
                axes[0][x],
                axes[1][y, None],
                axes[2][z, None, None],
            )
            over = np.broadcast_to(heights[y, x], part.shape).ravel()
            part[:] = self.shape.apply(points.reshape(-1, 3), part.flatten(), over, sight).reshape(part.shape)


@dataclass(frozen=True, eq=False)
class ShapeStack:
    shapes: tuple[Shape, ...] = ()
    under_sculpt: int = 0  # how many of them come before it

    @cached_property
    def boxes(self) -> np.ndarray:
        return np.concatenate([np.empty((0, 2, 3)), *(shape.boxes for shape in self.shapes)])

    @cached_property
    def _index(self) -> tuple[np.ndarray, ...]:
        """Each box's shape, and its four sides as rows."""
        owners = np.repeat(np.arange(len(self.shapes)), [len(shape.boxes) for shape in self.shapes])
        return owners, *self.boxes[:, :, :2].reshape(-1, 4).T.copy()

    @cached_property
    def beneath_sculpt(self) -> "ShapeStack":
        is_all = self.under_sculpt == len(self.shapes)
        return self if is_all else ShapeStack(self.shapes[: self.under_sculpt], self.under_sculpt)

    def over(self, xs: np.ndarray, ys: np.ndarray, margin: float) -> list[NearbyShape]:
        """Those within `margin` of the rectangle round some coordinates, in order."""
        if not (self.shapes and len(xs)):
            return []
        owners, west, south, east, north = self._index
        is_near = (west <= xs.max() + margin) & (east >= xs.min() - margin)
        is_near &= (south <= ys.max() + margin) & (north >= ys.min() - margin)
        if not len(rows := np.flatnonzero(is_near)):
            return []
        firsts, boxes = np.flatnonzero(np.diff(owners[rows], prepend=-1)), self.boxes[rows]
        lows, highs = np.minimum.reduceat(boxes[:, 0], firsts), np.maximum.reduceat(boxes[:, 1], firsts)
        return [
            NearbyShape(self.shapes[owner], low - margin, high + margin, owner >= self.under_sculpt)
            for owner, low, high in zip(owners[rows[firsts]].tolist(), lows, highs, strict=True)
        ]

    def reaching(self, points: np.ndarray, margin: float) -> Iterator[tuple[NearbyShape, np.ndarray]]:
        """With the rows of the (n, 3) or (n, 2) points that each may reach."""
        found = ((near, near.rows_of(points)) for near in self.over(points[:, 0], points[:, 1], margin))
        return ((near, rows) for near, rows in found if len(rows))

    def changed_boxes(self, older: "ShapeStack") -> np.ndarray:
        """Of the shapes that came, went, or changed places with another or with the sculpt."""
        orders = [
            [*each.shapes[: each.under_sculpt], None, *each.shapes[each.under_sculpt :]]
            for each in (self, older)
        ]
        kept = set(orders[0]) & set(orders[1])
        pairs = zip(*([shape for shape in order if shape in kept] for order in orders), strict=True)
        changed = (
            set(orders[0])
            .symmetric_difference(orders[1])
            .union(*(pair for pair in pairs if pair[0] is not pair[1]))
        )
        return np.concatenate([np.empty((0, 2, 3)), *(_reach_of(shape) for shape in changed if shape)])


def _reach_of(shape: Shape) -> np.ndarray:
    boxes = shape.boxes + np.array([[-1], [1]]) * (Sight().margin + shape.blend)
    if shape.is_upright:
        boxes[:, :, 2] = -MAX_HEIGHT, MAX_HEIGHT
    return boxes


NO_SHAPES = ShapeStack()
