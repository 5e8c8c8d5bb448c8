"""Several meshes as one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .mesh import Light, Mesh


def concatenated(parts: Sequence[np.ndarray | None], counts: Sequence[int]) -> np.ndarray | None:
    """Missing parts count as zeros, unless all are missing."""
    if (like := next((part for part in parts if part is not None), None)) is None:
        return None
    rows = zip(parts, counts, strict=True)
    return np.concatenate(
        [np.zeros((count, *like.shape[1:]), like.dtype) if part is None else part for part, count in rows]
    )


def _positions_from(origin: tuple[float, ...], mesh: Mesh) -> np.ndarray:
    return (
        mesh.positions
        if mesh.origin == origin
        else mesh.positions + np.subtract(mesh.origin, origin).astype(np.float32)
    )


def joined(meshes: Sequence[Mesh], origin: tuple[float, float, float] | None = None) -> Mesh:
    """Return them as one mesh, by default with the first one's origin. Their blocks must be of one size."""
    first, counts = meshes[0], [len(mesh.depth) for mesh in meshes]
    origin = origin or first.origin
    starts = np.cumsum([0, *counts]).tolist()
    sky, occlusion, *torch = (
        concatenated(parts, counts) for parts in zip(*(mesh.light for mesh in meshes), strict=True)
    )
    assert sky is not None and occlusion is not None  # noqa: PT018
    return Mesh(
        origin,
        np.concatenate([_positions_from(origin, mesh) for mesh in meshes]),
        np.concatenate([mesh.normals for mesh in meshes]),
        np.concatenate([mesh.triangles + start for mesh, start in zip(meshes, starts, strict=False)]),
        Light(sky, occlusion, *torch),
        np.concatenate([mesh.depth for mesh in meshes]),
        concatenated([mesh.marks for mesh in meshes], counts),
        concatenated([mesh.paint for mesh in meshes], counts),
        concatenated([mesh.materials for mesh in meshes], [len(mesh.triangles) for mesh in meshes]),
        first.block_size,
    )


def welded(mesh: Mesh) -> Mesh:
    """Without the vertices that chunks repeat. Those that blocks keep apart for their light stay apart."""
    places = np.round(
        mesh.positions / 2**-12
    )  # coarser than adding an origin rounds, finer than two vertices lie
    rows = np.column_stack([places, mesh.light.colours[:, :3]]).astype(np.float32) + 0  # no negative zeros
    _, first, index = np.unique(rows.view("V24").ravel(), return_index=True, return_inverse=True)
    return replace(
        mesh,
        positions=mesh.positions[first],
        normals=mesh.normals[first],
        triangles=index.astype(np.int32)[mesh.triangles],
        light=Light(*(part if part is None else part[first] for part in mesh.light)),  # type: ignore[arg-type]
        depth=mesh.depth[first],
        marks=None if mesh.marks is None else mesh.marks[first],
        paint=None if mesh.paint is None else mesh.paint[first],
    )
