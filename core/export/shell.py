"""A mesh on its way into a file. Its points are whole numbers, so that equal means equal."""

from dataclasses import dataclass, replace

import numpy as np

from ..mesh.topology import distinct

WALL = 255  # the kind of a face that closes a solid


@dataclass(frozen=True, eq=False)
class Shell:
    points: np.ndarray  # (n, 3) int64, in a frame's steps
    triangles: np.ndarray  # (m, 3) int64
    kinds: np.ndarray  # (m,) uint8: a block's material, `WALL`, or else 0
    values: dict[str, np.ndarray]  # each (n, k) float32

    def faces(self, rows: np.ndarray) -> "Shell":
        return replace(self, triangles=self.triangles[rows], kinds=self.kinds[rows])

    def with_faces(self, triangles: np.ndarray, kinds: np.ndarray) -> "Shell":
        return replace(
            self, triangles=np.vstack([self.triangles, triangles]), kinds=np.append(self.kinds, kinds)
        )

    def with_points(self, points: np.ndarray, ends: np.ndarray, shares: np.ndarray | float = 0.5) -> "Shell":
        """Their values lie between those of (n, 2) others."""
        values = {
            name: np.vstack([held, held[ends[:, 0]] * (1 - shares) + held[ends[:, 1]] * shares], dtype="f4")
            for name, held in self.values.items()
        }
        return replace(self, points=np.vstack([self.points, points]), values=values)

    def renumbered(self, rows: np.ndarray, triangles: np.ndarray) -> "Shell":
        """With only these points, for triangles that count them."""
        values = {name: held[rows] for name, held in self.values.items()}
        return Shell(self.points[rows], triangles, self.kinds, values)

    def compact(self) -> "Shell":
        used = np.zeros(len(self.points), bool)
        used[self.triangles] = True
        return self.renumbered(np.flatnonzero(used), (used.cumsum(dtype=np.int64) - 1)[self.triangles])

    def welded(self, apart: np.ndarray | None = None) -> "Shell":
        """Equal points are one, unless their (n, k) rows of `apart` differ. Faces without three go."""
        first, ids = distinct(
            self.points if apart is None else np.hstack([self.points, apart.view(np.int32)])
        )
        triangles = ids[self.triangles]
        return self.renumbered(first, triangles).faces(_have_three_corners(triangles)).compact()

    def welded_at(self, chosen: np.ndarray) -> "Shell":
        """Quicker, as it looks at only some points, and leaves unused ones."""
        rows = np.flatnonzero(chosen)
        ids = np.arange(len(self.points), dtype=np.int64)
        first, same = distinct(self.points[rows])
        ids[rows] = rows[first][same]
        triangles = ids[self.triangles]
        return replace(self, triangles=triangles).faces(_have_three_corners(triangles))

    def areas(self) -> np.ndarray:
        """(m, 3): along each face's normal."""
        a, b, c = (self.points[corner] for corner in self.triangles.T)
        return np.cross((b - a).astype(float), (c - a).astype(float)) / 2


def _have_three_corners(triangles: np.ndarray) -> np.ndarray:
    a, b, c = triangles.T
    return (a != b) & (b != c) & (c != a)


def unit(vectors: np.ndarray) -> np.ndarray:
    """Up, for one without length."""
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
    return np.where(lengths > 0, vectors / lengths.clip(1e-30), (0.0, 0.0, 1.0))
