"""Joins several meshes into one, and welds the vertices that they repeat."""

from collections.abc import Mapping, Sequence
from itertools import accumulate

import numpy as np

from .attributes import ATTRIBUTES
from .mesh import Light, Mesh

WELD_STEP = 2**-12  # m: more than the rounding error of adding an origin, less than between two vertices


def concatenated(parts: Sequence[np.ndarray | None], counts: Sequence[int]) -> np.ndarray | None:
    """Return arrays end to end, or None if all are missing.

    A missing part counts as zeros. `counts` has the number of rows of each part.
    """
    example = next((part for part in parts if part is not None), None)
    if example is None:
        return None
    filled = [
        np.zeros((count, *example.shape[1:]), example.dtype) if part is None else part
        for part, count in zip(parts, counts, strict=True)
    ]
    return np.concatenate(filled)


def joined_attributes(
    parts: Sequence[Mapping[str, np.ndarray]], counts: Sequence[int]
) -> dict[str, np.ndarray]:
    """Return the attributes of several meshes, end to end. `counts` are their numbers of vertices."""
    attributes = {}
    for name in ATTRIBUTES:
        values = concatenated([part.get(name) for part in parts], counts)
        if values is not None:
            attributes[name] = values
    return attributes


def joined_triangles(parts: Sequence[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    """Return the points and the triangles of several (points, triangles) pairs as one such pair."""
    starts = accumulate((len(points) for points, _ in parts), initial=0)
    renumbered = [triangles + start for (_, triangles), start in zip(parts, starts, strict=False)]
    return np.concatenate([points for points, _ in parts]), np.concatenate(renumbered)


def _joined_light(lights: Sequence[Light], counts: Sequence[int]) -> Light:
    """Return the light of several meshes, end to end. `counts` are their numbers of vertices."""
    return Light(
        np.concatenate([light.sky for light in lights]),
        np.concatenate([light.occlusion for light in lights]),
        concatenated([light.torch for light in lights], counts),
        concatenated([light.to_torch for light in lights], counts),
    )


def _positions_from(origin: tuple[float, ...], mesh: Mesh) -> np.ndarray:
    """Return a mesh's positions, measured from another origin."""
    if mesh.origin == origin:
        return mesh.positions
    return mesh.positions + np.subtract(mesh.origin, origin).astype(np.float32)


def joined(meshes: Sequence[Mesh], origin: tuple[float, float, float] | None = None) -> Mesh:
    """Return several meshes as one, by default with the first one's origin. Their blocks must be one size."""
    first = meshes[0]
    origin = origin or first.origin
    vertex_counts = [len(mesh.positions) for mesh in meshes]
    triangle_counts = [len(mesh.triangles) for mesh in meshes]
    positions, triangles = joined_triangles(
        [(_positions_from(origin, mesh), mesh.triangles) for mesh in meshes]
    )
    return Mesh(
        origin,
        positions,
        np.concatenate([mesh.normals for mesh in meshes]),
        triangles,
        _joined_light([mesh.light for mesh in meshes], vertex_counts),
        joined_attributes([mesh.attributes for mesh in meshes], vertex_counts),
        concatenated([mesh.materials for mesh in meshes], triangle_counts),
        first.block_size,
    )


def welded(mesh: Mesh) -> Mesh:
    """Return a mesh without the vertices that neighbouring chunks repeat.

    Those that blocks keep apart for their light stay apart.
    """
    places = np.round(mesh.positions / WELD_STEP)
    rows = np.column_stack([places, mesh.light.colours[:, :3]]).astype(np.float32)
    # Each row of six float32 is compared as 24 bytes. Adding 0 turns negative zeros into plain ones.
    keys = (rows + 0).view("V24").ravel()
    _, kept, new_index = np.unique(keys, return_index=True, return_inverse=True)
    return mesh.with_vertices(kept, new_index.astype(np.int32)[mesh.triangles])
