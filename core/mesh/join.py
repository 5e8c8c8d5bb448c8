"""Several meshes as one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np

from .attributes import ATTRIBUTES
from .mesh import Light, Mesh


def concatenated(parts: Sequence[np.ndarray | None], counts: Sequence[int]) -> np.ndarray | None:
    """Missing parts count as zeros, unless all are missing."""
    if (like := next((part for part in parts if part is not None), None)) is None:
        return None
    rows = zip(parts, counts, strict=True)
    return np.concatenate(
        [np.zeros((count, *like.shape[1:]), like.dtype) if part is None else part for part, count in rows]
    )


def joined_attributes(
    parts: Sequence[Mapping[str, np.ndarray]], counts: Sequence[int]
) -> dict[str, np.ndarray]:
    """Return the attributes of several meshes, end to end. `counts` are their numbers of vertices."""
    joined = {name: concatenated([part.get(name) for part in parts], counts) for name in ATTRIBUTES}
    return {name: values for name, values in joined.items() if values is not None}


def joined_triangles(parts: Sequence[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    """Return the points and the triangles of several (points, triangles) pairs as one such pair."""
    starts = accumulate((len(points) for points, _ in parts), initial=0)
    renumbered = [triangles + start for (_, triangles), start in zip(parts, starts, strict=False)]
    return np.concatenate([points for points, _ in parts]), np.concatenate(renumbered)


def _positions_from(origin: tuple[float, ...], mesh: Mesh) -> np.ndarray:
    return (
        mesh.positions
        if mesh.origin == origin
        else mesh.positions + np.subtract(mesh.origin, origin).astype(np.float32)
    )


def joined(meshes: Sequence[Mesh], origin: tuple[float, float, float] | None = None) -> Mesh:
    """Return them as one mesh, by default with the first one's origin. Their blocks must be of one size."""
    first, counts = meshes[0], [len(mesh.positions) for mesh in meshes]
    origin = origin or first.origin
    positions, triangles = joined_triangles(
        [(_positions_from(origin, mesh), mesh.triangles) for mesh in meshes]
    )
    sky, occlusion, *torch = (
        concatenated(parts, counts) for parts in zip(*(mesh.light for mesh in meshes), strict=True)
    )
    assert sky is not None and occlusion is not None  # noqa: PT018
    return Mesh(
        origin,
        positions,
        np.concatenate([mesh.normals for mesh in meshes]),
        triangles,
        Light(sky, occlusion, *torch),
        joined_attributes([mesh.attributes for mesh in meshes], counts),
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
        attributes={name: values[first] for name, values in mesh.attributes.items()},
    )
