"""Turns a stroke's path into the segments that its shape is swept along. Points are x, y, z and pressure."""

import math
from itertools import pairwise

import numpy as np

from ..basics.errors import KarstError
from ..basics.limits import MAX_STROKE_BRICKS, MAX_STROKE_HEIGHT
from ..field.field import Field
from ..queries import rays
from .brush import UPRIGHT, Brush

TALLEST_WALL = 8  # radii above and below the path within which raise and lower take the ground along
RAMP_BANKS = 6  # radii above or below a ramp within which the ground is cut open or filled up to it
SHORTEST_RAMP = 0.01  # m, seen from above
FINEST_SUBDIVISION = 0.1  # m
# In radii: a point of the path, and then a ring round it near the brush's rim.
_PROBES = 0.3 * np.array([(0, 0), (3, 0), (2, 2), (0, 3), (-2, 2), (-3, 0), (-2, -2), (0, -3), (2, -2)])


def too_large_error() -> KarstError:
    """Return the error for a stroke that would change too many bricks."""
    return KarstError(f"The stroke is too large: it would change more than {MAX_STROKE_BRICKS} bricks")


def segments(field: Field, brush: Brush, path: np.ndarray) -> list[np.ndarray]:
    """Return the (2, 4) segments to sweep the brush's shape along, for an (n, 4) path.

    Each is short, so that a long diagonal does not claim its whole bounding box.
    """
    _check_height(path)
    length = np.linalg.norm(np.diff(path[:, :3], axis=0), axis=1).sum()
    if length > MAX_STROKE_BRICKS * field.sculpt.brick_size:
        raise too_large_error()
    if brush.block:
        return _block_centres(brush.block, path)
    longest = max(field.sculpt.brick_size, brush.radius)
    if brush.kind in UPRIGHT:
        return _walls(field, brush.radius, subdivided(path, longest))
    if brush.kind == "ramp":
        lines = _ramp_lines(field, brush.radius, path[[0, -1]])
    elif brush.kind == "flatten":
        lines = _flatten_lines(brush, path)
    else:
        lines = _pairs(path)
    return [segment for line in lines for segment in _pairs(subdivided(line, longest))]


def _check_height(path: np.ndarray) -> None:
    if abs(path[:, 2]).max() > MAX_STROKE_HEIGHT:
        raise KarstError(
            f"A stroke must be within {MAX_STROKE_HEIGHT:g} m above or below the terrain's origin"
        )


def _block_centres(size: float, path: np.ndarray) -> list[np.ndarray]:
    """Return a segment without length at the centre of each block of `size` m that the path passes."""
    points = subdivided(path, size / 4)[:, :3]
    centres = (np.unique(np.floor(points / size), axis=0) + 0.5) * size
    return [np.array([(*centre, 1.0)] * 2) for centre in centres]


def _ramp_lines(field: Field, radius: float, ends: np.ndarray) -> list[np.ndarray]:
    """Return the line along a ramp's new surface, and upright lines from it to the old surface."""
    if math.dist(ends[0, :2], ends[1, :2]) < SHORTEST_RAMP:
        raise KarstError("A ramp needs two points that are not above one another")
    on_ramp = subdivided(ends, radius / 3)
    gaps = rays.clearance(field, on_ramp[:, :3], RAMP_BANKS * radius)
    on_ground = on_ramp.copy()
    on_ground[:, 2] -= np.where(np.isfinite(gaps), gaps, 0)
    return [ends, *np.stack([on_ramp, on_ground], axis=1)]


def _flatten_lines(brush: Brush, path: np.ndarray) -> list[np.ndarray]:
    """Return the lines of the path's projection onto the plane, and lines from that to the path."""
    on_ground = subdivided(path, brush.radius / 3)
    normal = np.array([*brush.plane_normal, 0])  # the 0 leaves the pressure as it is
    over_plane = (on_ground[:, :3] - brush.plane_point) @ normal[:3]
    on_plane = on_ground - over_plane[:, None] * normal
    _check_height(on_plane)
    return [*_pairs(on_plane), *np.stack([on_plane, on_ground], axis=1)]


def _walls(field: Field, radius: float, path: np.ndarray) -> list[np.ndarray]:
    """Return the path's segments, each starting at the lowest ground near it and ending at the highest.

    In caves and in mid-air they keep the path's own height.
    """
    z = path[:, 2]
    probes = (path[:, None, :2] + _PROBES * radius).reshape(-1, 2)
    rises = rays.ground_height(field, probes).reshape(len(path), -1) - z[:, None]
    is_on_surface = abs(rises[:, :1]) < radius / 2  # by the first probe, which is the path's own point
    rises = np.where(is_on_surface, rises.clip(-TALLEST_WALL * radius, TALLEST_WALL * radius), 0.0)
    lows, highs = z + rises.min(axis=1, initial=0), z + rises.max(axis=1, initial=0)
    walls = np.array(_pairs(path))  # indexed [segment, end, coordinate]
    walls[:, 0, 2] = np.min(_pairs(lows), axis=1)
    walls[:, 1, 2] = np.max(_pairs(highs), axis=1)
    return list(walls)


def _pairs(path: np.ndarray) -> list[np.ndarray]:
    """Return each row together with the next. A single row is paired with itself."""
    return [path[index : index + 2] for index in range(len(path) - 1)] or [path[[0, 0]]]


def subdivided(path: np.ndarray, longest: float) -> np.ndarray:
    """Return the path with further points, so that no two that follow each other are over `longest` apart."""
    parts = [path[:1]]
    for start, end in pairwise(path):
        pieces = math.ceil(math.dist(start[:3], end[:3]) / max(longest, FINEST_SUBDIVISION)) or 1
        if pieces > 10 * MAX_STROKE_BRICKS:
            raise too_large_error()
        shares = np.arange(1, pieces + 1) / pieces
        parts.append(start + (end - start) * shares[:, None])
    return np.concatenate(parts)
