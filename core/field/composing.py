"""Lays the shapes, the sculpt and the section box over generated ground, for points and grids alike."""

from typing import NamedTuple

import numpy as np

from ..basics.limits import TRUNCATION
from ..basics.noise import Axes
from ..layers import brick_sampling
from ..layers.bricks import Brick, BrickKey, Sculpt
from ..layers.shape import Sampling
from ..layers.shape_stack import NearbyShape
from .section import Section


class PointSamples(NamedTuple):
    """Samples at single points."""

    points: np.ndarray  # (n, 3) float64
    surface_heights: np.ndarray  # (n,), of the land over each
    sculpt: Sculpt
    sampling: Sampling

    def apply_shape(self, near: NearbyShape, values: np.ndarray) -> None:
        """Apply a shape to the samples' densities, in place."""
        near.apply_to_points(self.points, values, self.surface_heights, self.sampling)

    def apply_sculpt(self, values: np.ndarray, uncarved: np.ndarray) -> None:
        """Apply the sculpt to the samples' densities, in place."""
        brick_sampling.apply_to_points(self.sculpt, self.points, values, uncarved)

    def distances_from(self, section: Section) -> np.ndarray:
        """Return each sample's distance from the section box, which is negative inside it."""
        return section.signed_distance(*self.points.T)


class GridSamples(NamedTuple):
    """Samples on a grid, indexed [z, y, x]."""

    axes: Axes
    surface_heights: np.ndarray  # indexed [y, x]
    bricks: dict[BrickKey, Brick]  # those that reach the grid
    resolution: float  # m between the bricks' samples
    sampling: Sampling

    def apply_shape(self, near: NearbyShape, values: np.ndarray) -> None:
        """Apply a shape to the samples' densities, in place."""
        near.apply_to_grid(self.axes, values, self.surface_heights, self.sampling)

    def apply_sculpt(self, values: np.ndarray, uncarved: np.ndarray) -> None:
        """Apply the sculpt to the samples' densities, in place."""
        brick_sampling.apply_to_grid(self.bricks, self.resolution, self.axes, values, uncarved)

    def distances_from(self, section: Section) -> np.ndarray:
        """Return each sample's distance from the section box, which is negative inside it."""
        xs, ys, zs = self.axes
        return section.signed_distance(xs, ys[:, None], zs[:, None, None])


def apply_edits(
    samples: PointSamples | GridSamples,
    shapes: list[NearbyShape],
    section: Section | None,
    values: np.ndarray,
    uncarved: np.ndarray,
) -> None:
    """Change generated densities, in place, into those of the field.

    `uncarved` is the same ground without caves, which the Fill brush brings back. Where nothing was filled,
    it may be `values` itself.
    """
    for near in shapes:
        if not near.is_over_sculpt:
            samples.apply_shape(near, values)
            if uncarved is not values:
                samples.apply_shape(near, uncarved)
    samples.apply_sculpt(values, uncarved)
    for near in shapes:
        if near.is_over_sculpt:
            samples.apply_shape(near, values)
    if section:
        np.minimum(values, samples.distances_from(section), out=values)


def ground_limit(shapes: list[NearbyShape], limit: float) -> float:
    """Return how far from its surface the ground must be known under these shapes. `shape.py` says why."""
    if not shapes:
        return limit
    return max(limit, TRUNCATION) + 2 * max(near.shape.blend for near in shapes)
