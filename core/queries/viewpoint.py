"""Chooses a first view: in the open, with a landmark near and a skyline behind."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from ..field.field import Field
from ..generators.generator import Landmark, heading
from ..layers.heightmap import MapLayer
from ..shading import cover
from ..shading.arrays import Arrays
from ..shading.daylight import Vector
from ..shading.materials import TEMPERATE, Climate

HALF_FIELD = np.radians(35)  # level, as in a default viewport
ASIDE = 0.4  # radians: the landmark is on the left, where the sidebar does not cover it
TREE_TOPS = 24.0  # m
_TURNS = (-1.1, -0.8, -0.4, 0.0, 0.4, 0.8, 1.1)  # of the eye round a landmark
_SUN_STEPS, _SIGHT_STEPS = np.geomspace(10, 2000, 40), np.geomspace(20, 4000, 40)  # m


class Viewpoint(NamedTuple):
    eye: np.ndarray
    target: np.ndarray
    landmark: np.ndarray | None  # for a cave, a point in its mouth at head height


class _Search(NamedTuple):
    field: Field
    climate: Climate
    towards_sun: np.ndarray

    @property
    def sun_angle(self) -> float:
        return float(np.arctan2(self.towards_sun[1], self.towards_sun[0]))

    def floor(self, xy: np.ndarray) -> np.ndarray:
        return np.maximum(self.field.base_height(xy), self.climate.water_level)

    def woods(self, xy: np.ndarray) -> np.ndarray:
        """For (n, m, 2) points, the share of each row that is wooded."""
        places = np.column_stack([flat := xy.reshape(-1, 2), self.floor(flat)])
        m = Arrays(np.tile((0.0, 0.0, 1.0), (len(places), 1)))
        patterns = cover.patterns_at(m, cover.bent(m, places))
        wooded = cover.habitat_of(m, places, 0 * places, patterns, self.climate).wooded
        return wooded.reshape(xy.shape[:2]).mean(axis=1)

    def lifted(self, points: np.ndarray, height: float) -> np.ndarray:
        """One or more, to at least a height above the ground, the sculpt and any trees."""
        xy = points.reshape(-1, 3)[:, :2]
        ground = np.maximum(self.floor(xy), self.field.sculpt.top(xy))
        woods = self.woods(xy[:, None] + np.array([(0, 0), (15, 0), (-15, 0), (0, 15), (0, -15)]))
        heights = np.maximum(points[..., 2], ground + np.maximum(height, TREE_TOPS * (woods > 0.1)))
        return np.column_stack([xy, heights]).reshape(points.shape)

    def are_shaded(self, points: np.ndarray) -> np.ndarray:
        rays = (points[:, None] + _SUN_STEPS[:, None] * self.towards_sun).reshape(-1, 3)
        return (self.floor(rays[:, :2]) > rays[:, 2]).reshape(len(points), -1).any(axis=1)

    def scenery(self, eyes: np.ndarray, angles: np.ndarray) -> np.ndarray:
        """Scores: a varied skyline that fits the picture, with depth, a high peak, water and side light."""
        fans = heading(angles[:, None] + np.linspace(-HALF_FIELD, HALF_FIELD, 15))[..., None, :2]
        points = eyes[:, None, None, :2] + fans * _SIGHT_STEPS[:, None]
        heights = self.floor(points.reshape(-1, 2)).reshape(points.shape[:3])  # by eye, ray and step
        rise = np.degrees(np.arctan2(heights - eyes[:, 2, None, None], _SIGHT_STEPS))
        skyline, at = rise.max(axis=2), rise.argmax(axis=2)
        peak = np.take_along_axis(heights, at[..., None], 2).max(axis=(1, 2)) / max(self.field.land.rise, 1)
        distances = _SIGHT_STEPS[at]
        water = (heights == self.climate.water_level) & (rise >= np.maximum.accumulate(rise, axis=2))
        return (
            0.3 * np.minimum(skyline.std(axis=1), 5)
            - 0.8 * np.maximum(skyline - 16, 0).mean(axis=1)
            + 0.8 * (np.log(distances).max(axis=1) + np.log(distances).mean(axis=1))
            + 16 * np.minimum((distances > 900).mean(axis=1), 0.65)
            + 6 * peak
            + 0.4 * np.minimum(skyline, 9).mean(axis=1)
            + 6 * np.minimum(water.mean(axis=(1, 2)), 0.2)
            - 1.5 * abs(np.cos(angles - self.sun_angle) + 0.3)
        )

    def is_hemmed_in(self, eye: np.ndarray, angle: float, distance: float) -> bool:
        fan = (
            heading(angle + np.linspace(-HALF_FIELD, HALF_FIELD, 5))[:, None]
            * np.linspace(0, distance, 6)[:, None]
        )
        return bool(self.field.density(eye + fan.reshape(-1, 3)).max() > 0)

    def prospects(self, landmarks: list[Landmark]) -> list[tuple[Landmark, np.ndarray, float]]:
        """Views of them, the best first: the landmark, the eye and the angle that it looks at."""
        each = [landmark for landmark in landmarks for _ in _TURNS]
        places, outwards, distances = (np.array(values) for values in zip(*each, strict=True))
        turns = np.tile(_TURNS, len(landmarks))
        eyes = self.lifted(places + distances[:, None] * heading(outwards + turns) + (0, 0, 14), 12)
        scores = 2 * np.cos(outwards - self.sun_angle) - abs(turns) * 0.7 - np.hypot(*places.T[:2]) / 500
        scores -= 4 * self.are_shaded(places + 12 * heading(outwards)) + 3 * self.are_shaded(eyes)
        scores -= 8 * self.woods(np.linspace(eyes, places, 120, axis=1)[:, ::10, :2])
        rows = np.flatnonzero(eyes[:, 2] - places[:, 2] <= 0.35 * distances)
        angles = outwards + turns + np.pi - ASIDE
        order = np.argsort(-scores[rows] - self.scenery(eyes[rows], angles[rows]), kind="stable")
        return [(each[row], eyes[row], angles[row]) for row in rows[order]]

    def best_view_of(self, landmarks: list[Landmark]) -> Viewpoint | None:
        """The dearest tests come last, and stop at the first view that passes."""
        for (place, _, distance), eye, angle in self.prospects(landmarks):
            is_in_sight = self.field.density(np.linspace(eye, place, 120)).max() <= -0.3
            if is_in_sight and not self.is_hemmed_in(eye, angle, 0.5 * distance):
                drop = np.array([0, 0, 0.1 * distance * (self.field.generator.bounds.island_size > 0)])
                return Viewpoint(eye, eye + heading(angle) * distance - drop, place)
        return None

    def best_open_view(self) -> Viewpoint:
        places = np.array([(x, y, -np.inf) for x, y in product((0, -200, 200), repeat=2)])
        eyes = self.lifted(places, 10 + min(self.field.generator.bounds.rise / 4, 40)).repeat(10, axis=0)
        angles = np.tile(np.arange(10) * (np.pi / 5), len(places))
        best = self.scenery(eyes, angles).argmax()
        return Viewpoint(eyes[best], eyes[best] + heading(angles[best]) * 100 - (0, 0, 5), None)

    def summit_views(self, layer: MapLayer) -> Iterator[tuple[float, Viewpoint]]:
        """From over the map's lower ground, towards its highest."""
        half = np.array(layer.placing.half)
        summit = layer.heights.summit * half @ layer.axes
        top = np.append(summit, self.floor(summit[None]))
        distance = float(np.clip(3 * layer.rise, 0.5 * min(half.min(), 2000), max(1.2 * half.max(), 20)))
        for angle in np.arange(16) * (np.pi / 8):
            eye = top + distance * heading(angle)
            sight = np.linspace(eye, top, 24)[:-2]
            ground = self.floor(sight[:, :2])
            eye[2] = max(ground[:8].max() + 0.04 * distance, top[2] - 0.17 * distance)
            eye, target = self.lifted(eye, 10), top - (0, 0, 0.07 * distance)
            hidden = (ground - np.linspace(eye[2], top[2], 24)[:-2]).clip(0).max() / distance
            outside = (abs(layer.axes @ eye[:2]) - half).clip(0).max() / distance
            score = (top[2] - ground.mean()) / distance * 40 - 20 * hidden - 3 * outside
            score -= 0.5 * abs(np.cos(angle - self.sun_angle) - 0.4)
            yield score, Viewpoint(eye, eye + (target - eye) * min(300 / distance, 1), None)


def first_view(field: Field, towards_sun: Vector, climate: Climate = TEMPERATE) -> Viewpoint:
    """Landmarks in the sun are preferred."""
    search = _Search(field, climate, np.array(towards_sun))
    if field.land.whole_maps:
        return max(search.summit_views(field.land.whole_maps[-1]), key=lambda scored: scored[0])[1]
    if not field.generator.bounds.rise and not field.generator.bounds.island_size:
        origin = search.lifted(np.array([0, 0, -np.inf]), 0)
        return Viewpoint(search.lifted(origin + np.array([0, -35, 8]), 8), origin + np.array([0, 0, 2]), None)
    for found in field.generator.landmarks(field):
        dry = [each for each in found if each.position[2] > climate.water_level + 3]
        if view := dry and search.best_view_of(dry):
            return view
    return search.best_open_view()
