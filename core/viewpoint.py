"""Chooses a first view: above the ground, with a cave entrance near and mountains behind."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .field.field import Field
from .rays import ground_height

HALF_FIELD = np.radians(35)  # level, as in a default viewport
MAX_ENTRANCES = 20


class Viewpoint(NamedTuple):
    eye: np.ndarray
    target: np.ndarray
    entrance: np.ndarray | None  # a point in the cave's mouth, at head height


class Entrance(NamedTuple):
    position: np.ndarray  # at head height
    outward: float  # compass angle, radians from +X


def _heading(angles: np.ndarray | float) -> np.ndarray:
    return np.stack([np.cos(angles), np.sin(angles), np.zeros_like(angles)], axis=-1)


def entrances(field: Field, reach: float) -> Iterator[Entrance]:
    """Cave mouths within `reach` of the origin, nearest first, that lead deep into the ground."""
    axis = np.linspace(-reach, reach, 200)
    x, y = (values.ravel() for values in np.meshgrid(axis, axis))
    ground, storeys = field.survey(x, y)
    storey, place = np.nonzero((storeys.aside < reach / 150) & (abs(ground.height - storeys.floor - 4) < 3))
    candidates = np.column_stack([x[place], y[place], storeys.floor[storey, place] + 2.5])
    deep_storey, deep_place = np.nonzero((storeys.aside < reach / 100) & (ground.height - storeys.floor > 30))
    deep = np.column_stack([x[deep_place], y[deep_place], storeys.floor[deep_storey, deep_place]])
    angles, found = np.arange(24) * (np.pi / 12), []  # type: np.ndarray, list[np.ndarray]
    for position in candidates[np.argsort(np.hypot(x[place], y[place]))][:300]:
        if any(np.linalg.norm(position - other) < 25 for other in found):
            continue
        if not (np.abs(deep - position) < (30, 30, 9)).all(axis=1).any():
            continue
        lines = position + _heading(angles)[:, None] * np.linspace(-10, 20, 16)[:, None]
        clearance = -field.density(lines.reshape(-1, 3)).reshape(len(angles), -1).max(axis=1)
        roofed = field.base_height(lines[:, -1, :2]) > position[2] + 11
        open_outside = field.base_height(lines[:, 0, :2]) < position[2]
        best = np.argmax(clearance * roofed * open_outside)
        if clearance[best] > 0.8 and roofed[best] and open_outside[best]:
            found.append(position)
            yield Entrance(position, angles[best] + np.pi)


def _scenery(field: Field, eye: np.ndarray, angle: float) -> float:
    """A score for a view: a varied skyline that fits the picture, with depth and a high peak."""
    distances = np.geomspace(20, 3000, 40)
    points = eye + _heading(angle + np.linspace(-HALF_FIELD, HALF_FIELD, 15))[:, None] * distances[:, None]
    heights = field.base_height(points.reshape(-1, 3)[:, :2]).reshape(15, -1)
    rise = np.degrees(np.arctan2(heights - eye[2], distances))
    skyline, at = rise.max(axis=1), rise.argmax(axis=1)
    peak = heights[np.arange(15), at].max() / max(field.landform.mountain_height, 1)
    depth = np.log(distances[at]).max() + np.log(distances[at]).mean()
    return float(
        0.3 * min(skyline.std(), 5)
        - 0.5 * np.maximum(skyline - 17, 0).mean()
        + 0.6 * depth
        + 3 * peak
        + 0.4 * np.minimum(skyline, 9).mean()
    )


def _above_ground(field: Field, point: np.ndarray, height: float) -> np.ndarray:
    return np.array([*point[:2], max(point[2], ground_height(field, point[None, :2])[0] + height)])


def _looking(eye: np.ndarray, angle: float, distance: float, entrance: np.ndarray | None) -> Viewpoint:
    return Viewpoint(eye, eye + _heading(angle) * distance, entrance)


def _views_of(field: Field, entrance: Entrance, sun_angle: float) -> Iterator[tuple[float, Viewpoint]]:
    mouth = entrance.position
    for turn in (-0.7, -0.35, 0.0, 0.35, 0.7):
        eye = _above_ground(field, mouth + 70 * _heading(entrance.outward + turn) + (0, 0, 12), 9)
        if eye[2] - mouth[2] > 20 or field.density(np.linspace(eye, mouth, 60)).max() > -0.3:
            continue
        for aside in (-0.38, 0.38):
            angle = entrance.outward + turn + np.pi + aside
            score = _scenery(field, eye, angle) - abs(turn) - np.linalg.norm(mouth[:2]) / 250
            score -= aside  # better on the left, where the sidebar does not cover it
            yield score + 2 * np.cos(entrance.outward - sun_angle), _looking(eye, angle, 70, mouth)


def first_view(field: Field, sun_angle: float) -> Viewpoint:
    """`sun_angle` is the sun's compass angle: entrances in the sun are preferred."""
    views: list[tuple[float, Viewpoint]] = []
    for reach in (0.6, 1.5):
        if not views and field.landform.mountain_height > 0:
            for _, entrance in zip(
                range(MAX_ENTRANCES), entrances(field, reach * field.landform.mountain_size), strict=False
            ):
                views += _views_of(field, entrance, sun_angle)
    if views:
        return max(views, key=lambda scored: scored[0])[1]
    angle = max(
        np.pi / 2 + np.arange(12) * np.pi / 6,
        key=lambda angle: _scenery(field, np.array([0, 0, 10.0]), angle),
    )
    origin = _above_ground(field, np.array([0, 0, -np.inf]), 0)
    return Viewpoint(
        _above_ground(field, origin - 35 * _heading(angle) + (0, 0, 8), 8), origin + np.array([0, 0, 2]), None
    )
