"""The kernels that find a texture's texels on the mesh, and that turn their look into bytes."""

from typing import NamedTuple

import numpy as np

from ..basics.jit import inline, kernel
from ..basics.scalars import clamp
from ..basics.transfer import linear_to_srgb
from ..basics.vectors import Vector, cross, dot, part_of_row, row_of, set_row, unit
from .atlas import CELL

CAVE_GLOW = 0.02  # the least that the occlusion channel leaves of an engine's ambient light
COLOUR, NORMAL, ORM = 0, 1, 2  # the three textures, in the order of `Textures`
LOOK_NORMAL, LOOK_ROUGHNESS = 3, 6  # the columns of a look that follow its colour

_SRGB_STEPS = 2**14  # of linear values. One step changes a byte by a fifth at most.
SRGB_BYTES = (linear_to_srgb(np.linspace(0, 1, _SRGB_STEPS + 1)) * 255 + 0.5).astype(np.uint8)


class Texels(NamedTuple):
    """The n texels of a band of rows that show the mesh, row by row."""

    places_in_band: np.ndarray  # (n, 2): x and y
    faces: np.ndarray  # (n,)
    weights: np.ndarray  # (n, 3), of the face's corners
    places: np.ndarray  # (n, 3) steps
    normals: np.ndarray  # (n, 3), in the file's space


@inline
def _barycentric(corners: np.ndarray, x: float, y: float) -> Vector:
    """Return the weights of a triangle's (3, 2) corners at a point. Some are negative outside it."""
    ax, bx, cx = corners[0, 0] - x, corners[1, 0] - x, corners[2, 0] - x
    ay, by, cy = corners[0, 1] - y, corners[1, 1] - y, corners[2, 1] - y
    a, b, c = bx * cy - by * cx, cx * ay - cy * ax, ax * by - ay * bx
    if abs(a + b + c) < 1e-6:  # a triangle without area gives its middle
        a = b = c = 1.0
    per_total = 1 / (a + b + c)
    return a * per_total, b * per_total, c * per_total


@kernel
def find_texels(owners: np.ndarray, first_row: int, uvs: np.ndarray, mesh: tuple) -> Texels:
    """Return the texels that have a face in `owners`, which is a band of the picture from `first_row` on.

    `uvs` is `Atlas.texels`. `mesh` has the points, the triangles and the (m, 3, 3) normals of their corners.
    """
    points, triangles, corner_normals = mesh
    count = 0
    for face in owners.reshape(-1):
        count += face >= 0
    in_band = np.empty((count, 2), np.int64)
    faces = np.empty(count, np.int64)
    weights, places, normals = np.empty((count, 3)), np.empty((count, 3)), np.empty((count, 3))
    i = 0
    for y in range(owners.shape[0]):
        for x in range(owners.shape[1]):
            face = owners[y, x]
            if face < 0:
                continue
            in_band[i, 0], in_band[i, 1] = x, y
            faces[i] = face
            # A gutter's place lies past its triangle, but its values are those at the triangle's edge.
            exact = _barycentric(uvs[face], x + 0.5, y + first_row + 0.5)
            a, b, c = max(exact[0], 0.0), max(exact[1], 0.0), max(exact[2], 0.0)
            per_total = 1 / (a + b + c)
            set_row(weights, i, 0, (a * per_total, b * per_total, c * per_total))
            for axis in range(3):
                places[i, axis] = normals[i, axis] = 0
                for corner in range(3):
                    places[i, axis] += exact[corner] * points[triangles[face, corner], axis]
                    normals[i, axis] += weights[i, corner] * corner_normals[face, corner, axis]
            set_row(normals, i, 0, unit(row_of(normals, i)))
            i += 1
    return Texels(in_band, faces, weights, places, normals)


@inline
def _byte(value: float) -> int:
    return int(clamp(value, 0.0, 1.0) * 255 + 0.5)


@inline
def _in_tangent_space(vector: Vector, normal: Vector, up: Vector) -> Vector:
    """Return a unit vector along the picture's x, its y and the mesh's normal. It never points inwards."""
    tangent = unit(cross(up, normal))
    bitangent = cross(normal, tangent)
    return unit((dot(vector, tangent), dot(vector, bitangent), max(dot(vector, normal), 0.0)))


@kernel
def write_texels(
    texels: Texels, looks: np.ndarray, light: np.ndarray, frames: tuple, out: np.ndarray
) -> None:
    """Write texels into a band of the three textures, which `out` holds as [texture, y, x, channel].

    `looks` are as `Looks.rows_at` gives them, and `light` has each one's sky light and occlusion. `frames`
    has `Atlas.ups`, the matrix that takes normals to the file's space, and `SRGB_BYTES`.
    """
    ups, to_file, srgb_bytes = frames
    for i in range(len(looks)):
        x, y = texels.places_in_band[i, 0], texels.places_in_band[i, 1]
        bumped = part_of_row(looks, i, LOOK_NORMAL)
        bumped = (
            dot(row_of(to_file, 0), bumped),
            dot(row_of(to_file, 1), bumped),
            dot(row_of(to_file, 2), bumped),
        )
        normal = _in_tangent_space(bumped, row_of(texels.normals, i), row_of(ups, texels.faces[i]))
        for channel in range(3):
            out[COLOUR, y, x, channel] = srgb_bytes[
                int(clamp(looks[i, channel], 0.0, 1.0) * _SRGB_STEPS + 0.5)
            ]
            out[NORMAL, y, x, channel] = _byte(normal[channel] / 2 + 0.5)
        sky, occlusion = max(light[i, 0], 0.0), light[i, 1]
        out[ORM, y, x, 0] = _byte(max(sky * np.sqrt(sky) * occlusion, CAVE_GLOW))
        out[ORM, y, x, 1] = _byte(looks[i, LOOK_ROUGHNESS])
        out[ORM, y, x, 2] = 0  # the ground is no metal


@kernel
def fill_gaps(band: np.ndarray, owners: np.ndarray) -> None:
    """Give unused texels the mean of used ones nearby, so that mipmaps blend in nothing foreign.

    `band` is rows of one texture. The means are those of upright strips, one cell wide.
    """
    height, width = owners.shape
    strips = width // CELL
    sums = np.zeros((strips, 3), np.int64)
    counts = np.zeros(strips, np.int64)
    for y in range(height):
        for x in range(width):
            if owners[y, x] >= 0:
                counts[x // CELL] += 1
                for channel in range(3):
                    sums[x // CELL, channel] += band[y, x, channel]
    for strip in range(strips):
        nearest = strip
        for distance in range(strips):
            if counts[nearest]:
                break
            before, after = max(strip - distance, 0), min(strip + distance, strips - 1)
            nearest = before if counts[before] else after
        for channel in range(3):
            mean = int(sums[nearest, channel] / max(counts[nearest], 1) + 0.5)
            for y in range(height):
                for x in range(strip * CELL, (strip + 1) * CELL):
                    if owners[y, x] < 0:
                        band[y, x, channel] = mean
