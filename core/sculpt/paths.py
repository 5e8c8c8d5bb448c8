"""Turns a stroke's path into the segments that its shape is swept along. Points are x, y, z and pressure."""

import math
from itertools import pairwise

import numpy as np

from ..basics.errors import KarstError
from ..basics.limits import MAX_STROKE_BRICKS, MAX_STROKE_HEIGHT
from ..field.field import Field
from ..queries import rays
from .brush import UPRIGHT, Brush

TALLEST_WALL = 8  # radii
RAMP_BANKS = 6  # radii above or below a ramp within which the ground is cut open or filled up to it
_COMPASS = 0.3 * np.array([(0, 0), (3, 0), (2, 2), (0, 3), (-2, 2), (-3, 0), (-2, -2), (0, -3), (2, -2)])


def too_large() -> KarstError:
    return KarstError(f"The stroke is too large: it would change more than {MAX_STROKE_BRICKS} bricks")


def segments(field: Field, brush: Brush, path: np.ndarray) -> list[np.ndarray]:
    """Each is short, so that a long diagonal does not claim its whole bounding box."""
    _check_height(path)
    if (
        np.linalg.norm(np.diff(path[:, :3], axis=0), axis=1).sum()
        > MAX_STROKE_BRICKS * field.sculpt.brick_size
    ):
        raise too_large()
    if brush.block:
        centres = (
            np.unique(np.floor(subdivided(path, brush.block / 4)[:, :3] / brush.block), axis=0) + 0.5
        ) * brush.block
        return [np.array([(*centre, 1.0)] * 2) for centre in centres]
    longest = max(field.sculpt.brick_size, brush.radius)
    if brush.kind in UPRIGHT:
        return _walls(field, brush.radius, subdivided(path, longest))
    if brush.kind == "ramp":
        lines = _ramp(field, brush.radius, path[[0, -1]])
    else:
        lines = _down_to_plane(brush, path) if brush.kind == "flatten" else _pairs(path)
    return [piece for line in lines for piece in _pairs(subdivided(line, longest))]


def _check_height(path: np.ndarray) -> None:
    if abs(path[:, 2]).max() > MAX_STROKE_HEIGHT:
        raise KarstError(
            f"A stroke must be within {MAX_STROKE_HEIGHT:g} m above or below the terrain's origin"
        )


def _ramp(field: Field, radius: float, ends: np.ndarray) -> list[np.ndarray]:
    """The new surface, and lines from it to the old one."""
    if math.dist(ends[0, :2], ends[1, :2]) < 0.01:
        raise KarstError("A ramp needs two points that are not above one another")
    on_ramp = subdivided(ends, radius / 3)
    on_ground, gaps = on_ramp.copy(), rays.clearance(field, on_ramp[:, :3], RAMP_BANKS * radius)
    on_ground[:, 2] -= np.where(np.isfinite(gaps), gaps, 0)
    return [ends, *np.stack([on_ramp, on_ground], axis=1)]


def _down_to_plane(brush: Brush, path: np.ndarray) -> list[np.ndarray]:
    """The path's shadow on the plane, and lines from it to the path."""
    on_ground, normal = subdivided(path, brush.radius / 3), np.array([*brush.plane_normal, 0])
    on_plane = on_ground - ((on_ground[:, :3] - brush.plane_point) @ normal[:3])[:, None] * normal
    _check_height(on_plane)
    return [*_pairs(on_plane), *np.stack([on_plane, on_ground], axis=1)]


def _walls(field: Field, radius: float, path: np.ndarray) -> list[np.ndarray]:
    """Segments from their lowest to their highest ground. In caves and mid-air they keep their height."""
    around, z = (path[:, None, :2] + _COMPASS * radius).reshape(-1, 2), path[:, 2]
    rises = rays.ground_height(field, around).reshape(len(path), -1) - z[:, None]
    rises = rises.clip(-TALLEST_WALL * radius, TALLEST_WALL * radius) * (abs(rises[:, :1]) < radius / 2)
    lows, highs = z + rises.min(axis=1, initial=0), z + rises.max(axis=1, initial=0)
    walls = np.array(_pairs(path))
    walls[:, 0, 2], walls[:, 1, 2] = np.min(_pairs(lows), axis=1), np.max(_pairs(highs), axis=1)
    return list(walls)


def _pairs(path: np.ndarray) -> list[np.ndarray]:
    return [path[index : index + 2] for index in range(len(path) - 1)] or [path[[0, 0]]]


def subdivided(path: np.ndarray, longest: float) -> np.ndarray:
    """Return the path with further points, so that no two that follow each other are over `longest` apart."""
    parts = [path[:1]]
    for start, end in pairwise(path):
        pieces = math.ceil(math.dist(start[:3], end[:3]) / max(longest, 0.1)) or 1
        if pieces > 10 * MAX_STROKE_BRICKS:
            raise too_large()
        parts.append(start + (end - start) * (np.arange(1, pieces + 1) / pieces)[:, None])
    return np.concatenate(parts)
