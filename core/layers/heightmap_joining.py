"""Joins stamps that share an edge, so that they fade only along their common outline."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ..basics.transfer import ease
from .heightmap import ADDED, MapLayer

Group = tuple[MapLayer, ...]
PARALLEL = 1e-3  # the sine of the largest angle between edges that count as parallel
WIDEST_SEAM = 0.05  # of a stamp's shorter side


def _seam_width(layer: MapLayer) -> float:
    """Return the widest gap or overlap at a shared edge, in metres.

    It is a little over a cell, since some tiles repeat their neighbour's edge and others do not.
    """
    sides = 2 * np.abs(layer.placing.half_size)
    cells = sides / (np.array(layer.heights.values.shape[::-1]) - 1)
    return float(min(1.25 * cells.max(), WIDEST_SEAM * sides.min()))


def _rectangle(layer: MapLayer, axes: np.ndarray) -> np.ndarray:
    """Return a stamp's low and high corner along two axes that are parallel to its edges."""
    middle = axes @ layer.placing.middle
    half_size = abs(axes @ layer.axes.T) @ np.abs(layer.placing.half_size)
    return np.array([middle - half_size, middle + half_size])


def _overlap(first: MapLayer, second: MapLayer) -> np.ndarray:
    """Return how far two parallel stamps overlap along each of their axes, in seams, the lesser first."""
    first_low, first_high = _rectangle(first, first.axes)
    second_low, second_high = _rectangle(second, first.axes)
    overlaps = np.minimum(first_high, second_high) - np.maximum(first_low, second_low)
    return np.sort(overlaps) / max(_seam_width(first), _seam_width(second))


def _share_an_edge(first: MapLayer, second: MapLayer) -> bool:
    """Return whether two stamps have one mode, are parallel, and meet along more than a corner."""
    if first.placing.mode != second.placing.mode or abs(first.axes @ second.placing.east).min() > PARALLEL:
        return False
    across, along = _overlap(first, second)
    return bool(abs(across) <= 1 < along)


def _near_pairs(stamps: Sequence[MapLayer]) -> np.ndarray:
    """Return an (n, n) table of whether two stamps' boxes are close enough for them to share an edge."""
    boxes = np.array([stamp.box for stamp in stamps])
    lows, highs = boxes[:, 0], boxes[:, 1]
    reach = WIDEST_SEAM * (highs - lows)
    return (((lows - reach)[:, None] <= highs) & ((highs + reach)[:, None] >= lows)).all(axis=2)


def find_groups(layers: Sequence[MapLayer]) -> list[Group]:
    """Return the sets of stamps that hang together by their edges, each in the order of the layers."""
    stamps = [layer for layer in layers if layer.can_join]
    if len(stamps) < 2:
        return []
    are_near = _near_pairs(stamps)
    labels = np.arange(len(stamps), dtype=np.int64)  # equal for the stamps of one group
    for number, other in np.argwhere(np.tril(are_near, -1)).tolist():
        if labels[other] != labels[number] and _share_an_edge(stamps[number], stamps[other]):
            ours = labels == labels[number]
            theirs = labels == labels[other]
            # A stamp that lies on top of another is a layer of its own.
            pairs = np.argwhere(are_near & np.outer(ours, theirs)).tolist()
            least_overlaps = (_overlap(stamps[a], stamps[b])[0] for a, b in pairs)
            if not any(overlap > 1 for overlap in least_overlaps):
                labels[ours] = labels[other]
    found = []
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label).tolist()
        if len(members) > 1:
            found.append(tuple(stamps[number] for number in members))
    return found


def join(group: Group) -> Group:
    """Return the stamps of a group, changed so that they act as one."""
    patchwork = _Patchwork(group)
    return tuple(
        replace(layer, shares=partial(patchwork.shares, number), overlap=2 * patchwork.seam)
        for number, layer in enumerate(group)
    )


def _snapped(coordinates: np.ndarray, seam: float) -> np.ndarray:
    """Return the coordinates with those that lie close together moved to their mean."""
    lines = np.unique(coordinates)
    clusters = np.append(0, np.cumsum(np.diff(lines) > seam))
    means = np.bincount(clusters, lines) / np.bincount(clusters)
    return means[clusters[np.searchsorted(lines, coordinates)]]


def _outline(rectangles: np.ndarray) -> list[np.ndarray]:
    """Return the pieces of the outline round (n, 2, 2) rectangles: those across x, and those across y.

    Each piece is a rectangle without width.
    """
    xs, ys = (np.unique(rectangles[..., axis]) for axis in (0, 1))
    # The rectangles' edges cut the plane into cells. The outline runs between covered and uncovered ones.
    is_covered = np.zeros((len(xs) + 1, len(ys) + 1), bool)
    for (west, south), (east, north) in rectangles:
        left, right = xs.searchsorted([west, east])
        bottom, top = ys.searchsorted([south, north])
        is_covered[left + 1 : right + 1, bottom + 1 : top + 1] = True
    x, y = np.nonzero(np.diff(is_covered, axis=0))
    across_x = np.array([(xs[x], ys[y - 1]), (xs[x], ys[y])])
    x, y = np.nonzero(np.diff(is_covered, axis=1))
    across_y = np.array([(xs[x - 1], ys[y]), (xs[x], ys[y])])
    return [pieces.transpose(2, 0, 1) for pieces in (across_x, across_y)]


def _near(rectangles: np.ndarray, points: np.ndarray, reach: float) -> np.ndarray:
    """Return which rectangles come within reach of the box round (2, n) points."""
    low, high = points.min(axis=1) - reach, points.max(axis=1) + reach
    return ((rectangles[:, 0] <= high) & (rectangles[:, 1] >= low)).all(axis=1)


def _outside(rectangles: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return how far each point lies outside each rectangle along each axis, as (rectangles, 2, points)."""
    return np.maximum(rectangles[:, 0, :, None] - points, points - rectangles[:, 1, :, None])


class _Patchwork:
    """A group's stamps as rectangles along the first one's axes, without gaps between them."""

    def __init__(self, group: Group) -> None:
        self.seam = max(map(_seam_width, group))  # m
        self._axes = group[0].axes
        self._is_added = group[0].placing.mode == ADDED
        self._fade = min(layer.placing.blend for layer in group)
        rectangles = np.array([_rectangle(layer, self._axes) for layer in group])
        self._rectangles = np.stack([_snapped(rectangles[..., axis], self.seam) for axis in (0, 1)], axis=-1)
        self._outline = _outline(self._rectangles)

    def shares(self, number: int, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return the share with which one stamp is laid on the ground, after those before it."""
        shares = np.zeros(len(x))
        points = self._axes[:, :1] * x + self._axes[:, 1:] * y  # (2, n), along the group's axes
        is_reached = _outside(self._rectangles[[number]], points)[0].max(axis=0) < self.seam
        if not is_reached.any():
            return shares
        points = points[:, is_reached]
        near = np.flatnonzero(_near(self._rectangles, points, self.seam))
        outside = _outside(self._rectangles[near], points)
        # Neighbours cross-fade over the seam, so that edges that differ leave no step.
        weights = (0.5 - outside / (2 * self.seam)).clip(0, 1).prod(axis=1)
        is_in_group = (outside.max(axis=1) <= 0).any(axis=0)
        weights *= np.where(is_in_group, self._group_share(points), 0.0) / weights.sum(axis=0)
        # A later stamp that replaces the ground also takes its share of this one away.
        remaining = 1 if self._is_added else 1 - weights[near > number].sum(axis=0)
        own_weights = weights[near == number][0]
        shares[is_reached] = (own_weights / np.maximum(remaining, 1e-12)).clip(0, 1)
        return shares

    def _group_share(self, points: np.ndarray) -> np.ndarray:
        """Return the whole group's share, which falls to 0 at its outline as a lone stamp's does."""
        through_fade = []  # along x and along y, from 0 within the group to 1 at its outline
        for pieces in self._outline:
            gaps = _outside(pieces[_near(pieces, points, self._fade)], points).clip(0)
            distances = np.hypot(gaps[:, 0], gaps[:, 1]).min(axis=0, initial=self._fade)
            through_fade.append(1 - distances / self._fade)
        return 1 - ease(np.hypot(*through_fade).clip(max=1))
