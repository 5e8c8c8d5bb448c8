"""A mesh as a shape. Its holes are covered first, so that counting the faces along a ray tells its inside."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..basics.errors import KarstError
from ..basics.limits import MAX_SHAPE_TRIANGLES
from ..mesh.nearest import TriangleTree
from ..mesh.topology import connected_components, edge_keys, edges_of, twins_of, unique_rows
from .shape import Shape

WELD = 1e-5  # of its size: vertices this close are one
SKIN = 1e-3  # m: the least distance from a face, so that a point on a face within the mesh is still inside
LEAST_VOLUME = 1e-7  # of the cube of its size: a mesh that holds less counts as flat


class Hull(NamedTuple):
    """A closed mesh in its object's space, which is worth keeping while the object moves."""

    points: np.ndarray
    triangles: np.ndarray  # in a tree's order

    @classmethod
    def from_triangles(cls, points: np.ndarray, triangles: np.ndarray) -> "Hull":
        """Weld a mesh, turn its flipped faces and cover its holes. Raise `KarstError` if it is unusable."""
        if len(triangles) > MAX_SHAPE_TRIANGLES:
            raise KarstError(f"it has over {MAX_SHAPE_TRIANGLES:,} triangles")
        if not np.isfinite(points).all():
            raise KarstError("it has vertices that are nowhere")
        if not len(triangles):
            raise KarstError("it has no faces")
        points, triangles = _welded(points.astype(float), triangles)
        if len(triangles):
            points, triangles = _with_holes_covered(points, _facing_alike(points, triangles))
        if not len(triangles) or _volumes(points, triangles).sum() < LEAST_VOLUME * _size(points) ** 3:
            raise KarstError("it encloses nothing. Give it some thickness")
        return cls(points, TriangleTree.build(points, triangles).triangles)


def _size(points: np.ndarray) -> float:
    """Return the longest side of the box round the points."""
    return np.ptp(points, axis=0).max()


def _welded(points: np.ndarray, triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mesh with its close vertices merged, and without the triangles that collapse."""
    spacing = WELD * _size(points) + 1e-30  # never 0
    firsts, new_numbers = unique_rows(np.round(points / spacing).astype(np.int64))
    triangles = new_numbers[triangles]
    has_three_corners = (triangles != np.roll(triangles, 1, axis=1)).all(axis=1)
    return points[firsts], triangles[has_three_corners]


def _volumes(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """Return the volume of each connected part, whichever way it faces."""
    parts = connected_components(len(points), *edges_of(triangles))[triangles[:, 0]]
    # Each is six times the signed volume of the tetrahedron between a triangle and the middle.
    determinants = np.linalg.det((points - points.mean(axis=0))[triangles])
    return abs(np.bincount(parts, determinants)) / 6


def _facing_alike(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """Return the triangles, with those turned over that disagree with most of their sheet."""
    count = len(triangles)
    starts = triangles.ravel()
    twins = twins_of(triangles)
    edges = np.flatnonzero(twins > np.arange(len(twins)))  # one of each pair of twins
    twin_edges = twins[edges]
    disagree = starts[edges] == starts[twin_edges]  # faces that agree run along their edge in opposite ways
    if not disagree.any():
        return triangles
    # Each face is there twice: as it is, and `count` further on, turned over. Those that agree are linked.
    faces = edges // 3
    neighbours = twin_edges // 3 + np.where(disagree, count, 0)
    turned_faces = faces + count
    turned_neighbours = (neighbours + count) % (2 * count)
    sheets = connected_components(
        2 * count, np.append(faces, turned_faces), np.append(neighbours, turned_neighbours)
    )
    own_sheets, turned_sheets = sheets[:count], sheets[count:]
    tie_breakers = np.arange(2 * count) / (2 * count)
    votes = np.bincount(own_sheets, minlength=2 * count) + tie_breakers
    is_outvoted = votes[turned_sheets] > votes[own_sheets]
    return np.where(is_outvoted[:, None], triangles[:, ::-1], triangles)


def _with_holes_covered(points: np.ndarray, triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the points and the triangles, with a fan of new ones over each hole."""
    rim = _missing_edges(triangles)
    if not len(rim):
        return points, triangles
    rim_starts = rim[:, 0]
    _, holes = np.unique(connected_components(len(points), *rim.T)[rim_starts], return_inverse=True)
    sums = np.column_stack([np.bincount(holes, axis) for axis in points[rim_starts].T])
    middles = sums / np.bincount(holes)[:, None]
    fans = np.column_stack([rim, len(points) + holes])
    return np.vstack([points, middles]), np.vstack([triangles, fans])


def _missing_edges(triangles: np.ndarray) -> np.ndarray:
    """Return the (n, 2) starts and ends of the edges that would give each edge an opposite one."""
    starts, ends = edges_of(triangles)
    keys, key_of_edge = np.unique(edge_keys(starts, ends), return_inverse=True)
    # How many more edges run from the lower point to the higher one than back.
    surplus = np.bincount(key_of_edge, np.sign(ends - starts)).astype(int)
    rising = np.column_stack([keys >> 32, keys & 0xFFFFFFFF])  # a key's halves are its lower and higher point
    missing = np.where(surplus[:, None] > 0, rising[:, ::-1], rising)
    return np.repeat(missing, abs(surplus).astype(int), axis=0)


@dataclass(frozen=True, eq=False)
class MeshShape(Shape):
    """A closed mesh that is added to the ground or cut out of it."""

    tree: TriangleTree

    @classmethod
    def from_hull(
        cls, hull: Hull, matrix: np.ndarray, *, adds: bool, blend: float, material: int | None
    ) -> "MeshShape":
        """Make the shape of a hull, which a (4, 4) matrix takes into the terrain's metres."""
        points = hull.points @ matrix[:3, :3].T + matrix[:3, 3]
        tree = TriangleTree.build(points, hull.triangles, is_sorted=True)
        bounds = tree.boxes[1].reshape(1, 2, 3)  # node 1 is the root
        return cls(bounds + np.array([[-blend], [blend]]), adds, blend, material, tree)

    def inside(self, points: np.ndarray, reach: float) -> np.ndarray:
        signs = np.where(self.tree.windings(points), 1, -1)
        return signs * self.tree.distances(points, reach).clip(SKIN)
