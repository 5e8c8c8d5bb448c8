"""A mesh on its way into a file. Its points are whole numbers, so comparing them needs no tolerance."""

from dataclasses import dataclass, replace

import numpy as np

from ..mesh.topology import unique_rows

WALL = 255  # the kind of a face that closes a solid


@dataclass(frozen=True, eq=False)
class Shell:
    """An immutable triangle mesh whose points lie on a `Lattice`."""

    points: np.ndarray  # (n, 3) int64, in the lattice's steps
    triangles: np.ndarray  # (m, 3) int64
    kinds: np.ndarray  # (m,) uint8: a block's material, `WALL`, or else 0
    values: dict[str, np.ndarray]  # what the points carry, such as "normal" and "light": each (n, k) float32

    def faces(self, rows: np.ndarray) -> "Shell":
        """Return the shell with only those faces, given by number or as a mask. All points stay."""
        if rows.dtype == bool:
            rows = np.flatnonzero(rows)
        return replace(self, triangles=self.triangles.take(rows, axis=0), kinds=self.kinds[rows])

    def with_faces(self, triangles: np.ndarray, kinds: np.ndarray) -> "Shell":
        """Return the shell with more faces, after its own."""
        return replace(
            self, triangles=np.vstack([self.triangles, triangles]), kinds=np.append(self.kinds, kinds)
        )

    def with_points(self, points: np.ndarray, ends: np.ndarray, shares: np.ndarray | float = 0.5) -> "Shell":
        """Return the shell with more points, after its own.

        `ends` names (n, 2) of its points. The new values lie `shares` of the way from one's to the other's.
        """
        values = {}
        for name, old in self.values.items():
            new = old[ends[:, 0]] * (1 - shares) + old[ends[:, 1]] * shares
            values[name] = np.vstack([old, new], dtype=np.float32)
        return replace(self, points=np.vstack([self.points, points]), values=values)

    def renumbered(self, rows: np.ndarray, triangles: np.ndarray) -> "Shell":
        """Return the shell with only the points in `rows`, and with `triangles` that index into those."""
        values = {name: old.take(rows, axis=0) for name, old in self.values.items()}
        return Shell(self.points.take(rows, axis=0), triangles, self.kinds, values)

    def compact(self) -> "Shell":
        """Return the shell without the points that no face uses."""
        is_used = np.zeros(len(self.points), bool)
        is_used[self.triangles] = True
        if is_used.all():
            return self
        new_numbers = is_used.cumsum(dtype=np.int64) - 1
        return self.renumbered(np.flatnonzero(is_used), new_numbers[self.triangles])

    def welded(self, apart: np.ndarray | None = None) -> "Shell":
        """Return the shell with equal points merged, and without the faces that this collapses.

        Points stay separate if their (n, k) float32 rows of `apart` differ.
        """
        keys = self.points if apart is None else np.hstack([self.points, apart.view(np.int32)])
        firsts, new_numbers = unique_rows(keys)
        triangles = new_numbers[self.triangles]
        return self.renumbered(firsts, triangles).faces(_have_three_corners(triangles)).compact()

    def welded_at(self, chosen: np.ndarray) -> "Shell":
        """Return the shell welded only among the `chosen` points. It is quicker, but leaves unused ones."""
        rows = np.flatnonzero(chosen)
        firsts, groups = unique_rows(self.points[rows])
        new_numbers = np.arange(len(self.points), dtype=np.int64)
        new_numbers[rows] = rows[firsts][groups]
        triangles = new_numbers[self.triangles]
        return replace(self, triangles=triangles).faces(_have_three_corners(triangles))

    def areas(self) -> np.ndarray:
        """Return (m, 3) vectors along the faces' normals, whose lengths are their areas in square steps."""
        a, b, c = (self.points.take(corner, axis=0) for corner in self.triangles.T)
        return np.cross((b - a).astype(float), (c - a).astype(float)) / 2


def _have_three_corners(triangles: np.ndarray) -> np.ndarray:
    a, b, c = triangles.T
    return (a != b) & (b != c) & (c != a)


def unit(vectors: np.ndarray) -> np.ndarray:
    """Return vectors scaled to a length of 1. One without length points up."""
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
    return np.where(lengths > 0, vectors / lengths.clip(1e-30), (0.0, 0.0, 1.0))
