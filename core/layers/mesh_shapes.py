"""A mesh as a shape. Its holes are covered first, so that counting the faces along a ray tells its inside."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..basics.errors import KarstError
from ..basics.limits import MAX_SHAPE_TRIANGLES
from ..mesh.nearest import TriangleTree
from ..mesh.topology import distinct, edge_keys, edges_of, parts_of, twins_of
from .shape import Shape

WELD = 1e-5  # of its size: vertices this close are one
SKIN = 1e-3  # m. A point on a face within the mesh is still inside it.


class Hull(NamedTuple):
    """A closed mesh in its object's space, which is worth keeping while the object moves."""

    points: np.ndarray
    triangles: np.ndarray  # in a tree's order

    @classmethod
    def from_triangles(cls, points: np.ndarray, triangles: np.ndarray) -> "Hull":
        if len(triangles) > MAX_SHAPE_TRIANGLES:
            raise KarstError(f"it has over {MAX_SHAPE_TRIANGLES:,} triangles")
        if not len(triangles) or not np.isfinite(points).all():
            raise KarstError(
                "it has no faces" if np.isfinite(points).all() else "it has vertices that are nowhere"
            )
        points = points.astype(float)
        first, ids = distinct(
            np.round(points / (WELD * np.ptp(points, axis=0).max() + 1e-30)).astype(np.int64)
        )
        points, triangles = points[first], ids[triangles]
        triangles = triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)]
        if len(triangles):
            points, triangles = _covered(points, _facing_alike(points, triangles))
        if not len(triangles) or _volumes(points, triangles).sum() < 1e-7 * np.ptp(points, axis=0).max() ** 3:
            raise KarstError("it encloses nothing. Give it some thickness")
        return cls(points, TriangleTree.build(points, triangles).triangles)


def _volumes(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """Of each connected part, whichever way it faces."""
    parts = parts_of(len(points), *edges_of(triangles))[triangles[:, 0]]
    return abs(np.bincount(parts, np.linalg.det((points - points.mean(axis=0))[triangles]))) / 6


def _facing_alike(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """Turns over the faces that disagree with most of their sheet."""
    starts, twins, count = triangles.ravel(), twins_of(triangles), len(triangles)
    one = np.flatnonzero(twins > np.arange(len(twins)))
    other = twins[one]
    if not (clash := starts[one] == starts[other]).any():
        return triangles
    # Each face is there twice, the second time turned over. Neighbours join in the ways that agree.
    a, b = one // 3, other // 3 + clash * count
    sheets = parts_of(2 * count, np.append(a, a + count), np.append(b, (b + count) % (2 * count)))
    votes = np.bincount(sheets[:count], minlength=2 * count) + np.arange(2 * count) / (2 * count)
    return np.where((votes[sheets[count:]] > votes[sheets[:count]])[:, None], triangles[:, ::-1], triangles)


def _covered(points: np.ndarray, triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """With a fan over each hole."""
    starts, ends = edges_of(triangles)
    keys, index = np.unique(edge_keys(starts, ends), return_inverse=True)
    surplus = np.bincount(index, np.sign(ends - starts)).astype(int)
    rim = np.column_stack([keys >> 32, keys & 0xFFFFFFFF])
    rim = np.repeat(np.where(surplus[:, None] > 0, rim[:, ::-1], rim), abs(surplus).astype(int), axis=0)
    if not len(rim):
        return points, triangles
    holes = np.unique(parts_of(len(points), *rim.T)[rim[:, 0]], return_inverse=True)[1]
    middles = (
        np.column_stack([np.bincount(holes, axis) for axis in points[rim[:, 0]].T])
        / np.bincount(holes)[:, None]
    )
    return np.vstack([points, middles]), np.vstack([triangles, np.column_stack([rim, len(points) + holes])])


@dataclass(frozen=True, eq=False)
class MeshShape(Shape):
    tree: TriangleTree

    @classmethod
    def from_hull(
        cls, hull: Hull, matrix: np.ndarray, *, adds: bool, blend: float, material: int | None
    ) -> "MeshShape":
        tree = TriangleTree.build(
            hull.points @ matrix[:3, :3].T + matrix[:3, 3], hull.triangles, is_sorted=True
        )
        return cls(
            tree.boxes[1].reshape(1, 2, 3) + np.array([[-blend], [blend]]), adds, blend, material, tree
        )

    def inside(self, points: np.ndarray, reach: float) -> np.ndarray:
        return np.where(self.tree.windings(points), 1, -1) * self.tree.distances(points, reach).clip(SKIN)
