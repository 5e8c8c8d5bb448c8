"""Puts the relief maps of a render's far ground side by side, in one picture for the node material."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..mesh.join import joined
from ..mesh.mesh import Mesh, ReliefMap


class MapPlace(NamedTuple):
    """Where a mesh's normals lie in an atlas: at `offset` plus `scale` times the metres from its origin.

    Both are along x and y, in shares of the picture. Its marks lie half of the picture higher.
    """

    offset: tuple[float, float]
    scale: tuple[float, float]


class ReliefAtlas(NamedTuple):
    """The relief maps of some meshes, as one picture."""

    texels: np.ndarray  # [y, x, channel] bytes, from the bottom row. 128 is 0, and 255 is 1.
    places: dict[int, MapPlace]  # by the mesh's serial


def joined_with_maps(meshes: Sequence[Mesh]) -> Mesh:
    """Return columns of one level as one mesh. If they have relief maps, it has one for them all."""
    maps = [mesh.relief_map for mesh in meshes if mesh.relief_map]
    if not maps:
        return joined(meshes)
    spacing = maps[0].spacing
    pictures, side, _, channels = maps[0].texels.shape
    origins = np.array([mesh.origin for mesh in meshes])
    west, south, _ = origins.min(axis=0).tolist()
    starts = np.round((origins[:, :2] - (west, south)) / spacing).astype(np.int64)
    width, height = starts.max(axis=0) + side
    texels = np.zeros((pictures, height, width, channels), np.int8)
    for (x, y), own in zip(starts.tolist(), maps, strict=True):
        texels[:, y : y + side, x : x + side] = own.texels  # neighbours agree where they overlap
    return replace(joined(meshes, (west, south, 0.0)), relief_map=ReliefMap(texels, spacing))


def make_atlas(meshes: Sequence[Mesh]) -> ReliefAtlas | None:
    """Return the atlas of those meshes that have a relief map, or None if none has."""
    maps = {mesh.serial: mesh.relief_map for mesh in meshes if mesh.relief_map}
    if not maps:
        return None
    sizes = {serial: each.texels.shape[1:3] for serial, each in maps.items()}
    area = sum(rows * columns for rows, columns in sizes.values())
    width = max(math.ceil(math.sqrt(2 * area)), *(columns for _, columns in sizes.values()))

    # They stand on shelves, the tallest first.
    corners = {}
    x = y = height = 0
    for serial, (rows, columns) in sorted(sizes.items(), key=lambda item: item[1], reverse=True):
        if x + columns > width:
            x, y = 0, height
        corners[serial] = x, y
        x += columns
        height = max(height, y + rows)

    texels = np.zeros((2, height, width, 3), np.int8)
    places = {}
    for serial, (x, y) in corners.items():
        rows, columns = sizes[serial]
        texels[:, y : y + rows, x : x + columns] = maps[serial].texels
        per_metre = 1 / maps[serial].spacing
        # The mesh's origin lies between its first two texels.
        offset = (x + 1) / width, (y + 1) / (2 * height)
        places[serial] = MapPlace(offset, (per_metre / width, per_metre / (2 * height)))
    as_bytes = texels.view(np.uint8) ^ np.uint8(128)  # which adds 128
    return ReliefAtlas(as_bytes.reshape(2 * height, width, 3), places)
