"""What the stock models are made of."""

from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

Random = np.random.RandomState
UP = np.array([0.0, 0.0, 1.0])


class Part(NamedTuple):
    """Some triangles of a model that have one material."""

    material: str  # such as bark, leaves or stone
    positions: np.ndarray
    triangles: np.ndarray
    shade: np.ndarray | float = 1.0  # what the colour is multiplied by, at each vertex


class Model(NamedTuple):
    """The two forms of a plant or rock."""

    fine: list[Part]  # for renders
    light: list[Part]  # for the viewport


def unit(vectors: np.ndarray) -> np.ndarray:
    """Return vectors scaled to a length of 1."""
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def level_directions(angles: np.ndarray) -> np.ndarray:
    """Return the horizontal unit vector for each angle."""
    return np.stack([np.cos(angles), np.sin(angles), 0 * angles], axis=-1)


def loose_triangles(material: str, corners: list[np.ndarray], shade: list[np.ndarray]) -> Part:
    """Return triangles that share no vertices. Both lists have an array for each of their three corners."""
    positions = np.stack(corners, axis=-2).reshape(-1, 3)
    shades = np.stack([np.broadcast_to(each, corners[0].shape[:-1]) for each in shade], axis=-1)
    return Part(material, positions, np.arange(len(positions)).reshape(-1, 3), shades.ravel())


def tube(material: str, path: np.ndarray, radii: np.ndarray, sides: int) -> Part:
    """Return a tube along some points, with a radius at each."""
    along = unit(np.gradient(path, axis=0))
    right = unit(np.cross(along, (0.61, 0.79, 0.05)))  # any direction that no path follows will do
    forward = np.cross(along, right)
    x, y, _ = level_directions(np.arange(sides) * (2 * np.pi / sides)).T[..., None]
    rings = (right[:, None] * x + forward[:, None] * y) * radii[:, None, None]  # [point, side, axis]

    here = np.arange((len(path) - 1) * sides)
    beside = here // sides * sides + (here + 1) % sides  # the next vertex of the same ring
    quads = np.column_stack([here, beside, beside + sides, here, beside + sides, here + sides])
    return Part(material, (path[:, None] + rings).reshape(-1, 3), quads.reshape(-1, 3))


@cache
def sphere(divisions: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the points and triangles of a unit sphere, made by subdividing an octahedron. All share them."""
    equator = level_directions(np.arange(5) * (np.pi / 2))
    faces = np.array([face for a, b in pairwise(equator) for face in ((a, b, UP), (b, a, -UP))])
    for _ in range(divisions):
        a, b, c = faces.transpose(1, 0, 2)
        ab, bc, ca = unit(a + b), unit(b + c), unit(c + a)
        quarters = (a, ab, ca), (b, bc, ab), (c, ca, bc), (ab, bc, ca)
        faces = np.concatenate([np.stack(quarter, 1) for quarter in quarters])
    corners = faces.reshape(-1, 3).round(6) + 0  # adding 0 turns -0.0 into 0.0
    points, triangles = np.unique(corners, axis=0, return_inverse=True)
    return points, triangles.reshape(-1, 3)
