"""Chooses a first view: in the open, with a landmark near and a skyline behind."""

from itertools import product
from typing import NamedTuple

import numpy as np

from ..field.field import Field
from ..generators.generator import Landmark, heading
from ..layers.heightmap import MapLayer
from ..shading.cover import ShadedPoint
from ..shading.daylight import Vector
from ..shading.materials import NO_WATER, TEMPERATE, Climate
from ..shading.points import sites_at, table_of

HALF_FIELD_OF_VIEW = np.radians(35)  # horizontal, as in a default viewport
HALF_VIEW_HEIGHT = 0.27  # the slope from the middle of a picture to just under its top
ASIDE = 0.4  # radians: the landmark is on the left, where the sidebar does not cover it
TREE_TOPS = 24.0  # m
LANDMARK_EYE_HEIGHT = 12.0  # m over the ground, at least
LEAST_WOODS = 0.1  # the wooded share of a place from which the eye must clear the trees
STEEPEST_VIEW = 0.35  # how far the eye may be above a landmark, as a share of its distance
LEAST_CLEARANCE = 0.3  # m of air round the line from the eye to a landmark
DRY_HEIGHT = 3  # m above the water that a landmark must lie
SKYLINE_VOXEL = 64.0  # m: finer relief matters neither to the skyline nor to shadows
FAR_SKYLINE_VOXEL, FAR_SKYLINE_FROM = 200.0, 1000.0  # m: the same for land that is at least so far away
LOWEST_IN_PICTURE = -19.0  # degrees
LOW_LAND = 100.0  # m of rise, under which land has no skyline, and only the light shows its forms
TO_SUN_PROBE = 8.0  # m, over which the slope towards the sun is measured
_TURNS = (-1.1, -0.8, -0.4, 0.0, 0.4, 0.8, 1.1)  # radians by which the eye is tried round a landmark
_WOODS_PROBES = np.array([(0, 0), (15, 0), (-15, 0), (0, 15), (0, -15)])  # m from the eye
_SUN_STEPS = np.geomspace(10, 2000, 40)  # m along a ray to the sun
_VIEW_STEPS = np.geomspace(20, 4000, 40)  # m along a ray to the skyline
_IS_NEAR_STEP = _VIEW_STEPS < FAR_SKYLINE_FROM


class Viewpoint(NamedTuple):
    """A place to look from, and a point to look at."""

    eye: np.ndarray
    target: np.ndarray
    landmark: np.ndarray | None  # for a cave, a point in its mouth at head height


class _Search(NamedTuple):
    """Tries views of one field and scores them. The scores' weights are a matter of taste."""

    field: Field
    climate: Climate
    towards_sun: np.ndarray
    voxel: float = 0.0  # m: the relief that is finer may be left out of the ground under an eye

    @property
    def sun_angle(self) -> float:
        """The sun's compass angle, in radians from +X."""
        return float(np.arctan2(self.towards_sun[1], self.towards_sun[0]))

    def floor(self, xy: np.ndarray, voxel: float = 0.0) -> np.ndarray:
        """Return the height of the land at (n, 2) points, or of the sea. `voxel` is as in `base_height`."""
        return np.maximum(self.field.base_height(xy, voxel), self.climate.water_level)

    def wooded_share(self, xy: np.ndarray) -> np.ndarray:
        """Return the share of each row of (n, m, 2) points that is wooded."""
        flat = xy.reshape(-1, 2)
        places = np.column_stack([flat, self.floor(flat, self.voxel)])
        on_level_ground = ShadedPoint(places, normal=(0.0, 0.0, 1.0), depth=0.0, sky=1.0, marks=0.0)
        wooded = sites_at(table_of(on_level_ground), self.climate).wooded
        return wooded.reshape(xy.shape[:2]).mean(axis=1)

    def raised(self, points: np.ndarray, height: float) -> np.ndarray:
        """Return one point or several, raised to at least `height` over the ground and the sculpt.

        Among trees they are also raised to the tree tops.
        """
        xy = points.reshape(-1, 3)[:, :2]
        ground = np.maximum(self.floor(xy, self.voxel), self.field.sculpt.top(xy))
        is_wooded = self.wooded_share(xy[:, None] + _WOODS_PROBES) > LEAST_WOODS
        clearance = np.maximum(height, np.where(is_wooded, TREE_TOPS, 0.0))
        heights = np.maximum(points[..., 2], ground + clearance)
        return np.column_stack([xy, heights]).reshape(points.shape)

    def are_shaded(self, points: np.ndarray) -> np.ndarray:
        """Return whether the land hides the sun from each (n, 3) point."""
        rays = (points[:, None] + _SUN_STEPS[:, None] * self.towards_sun).reshape(-1, 3)
        return (self.floor(rays[:, :2], SKYLINE_VOXEL) > rays[:, 2]).reshape(len(points), -1).any(axis=1)

    def ground_in_view(self, eyes: np.ndarray, angles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the x and y of points along a fan of rays from each eye, and the `floor` there.

        Both are indexed by eye, ray and step.
        """
        ray_angles = angles[:, None] + np.linspace(-HALF_FIELD_OF_VIEW, HALF_FIELD_OF_VIEW, 15)
        points = eyes[:, None, None, :2] + heading(ray_angles)[..., None, :2] * _VIEW_STEPS[:, None]
        heights = np.empty(points.shape[:3])
        for steps, voxel in ((_IS_NEAR_STEP, SKYLINE_VOXEL), (~_IS_NEAR_STEP, FAR_SKYLINE_VOXEL)):
            part = points[:, :, steps]
            heights[:, :, steps] = self.floor(part.reshape(-1, 2), voxel).reshape(part.shape[:3])
        return points, heights

    def scenery_scores(self, eyes: np.ndarray, angles: np.ndarray) -> np.ndarray:
        """Return a score for the view from each eye along its compass angle.

        The best has a varied skyline that fits the picture, with depth, a high peak, water and good light.
        """
        points, heights = self.ground_in_view(eyes, angles)
        elevations = np.degrees(np.arctan2(heights - eyes[:, 2, None, None], _VIEW_STEPS))
        skyline = elevations.max(axis=2)  # degrees, by eye and ray
        skyline_steps = elevations.argmax(axis=2)
        skyline_distances = _VIEW_STEPS[skyline_steps]
        skyline_heights = np.take_along_axis(heights, skyline_steps[..., None], 2)
        is_visible = elevations >= np.maximum.accumulate(elevations, axis=2)
        is_visible &= elevations > LOWEST_IN_PICTURE
        is_water = heights == self.climate.water_level
        sea_share = np.minimum((is_water & is_visible).mean(axis=(1, 2)), 0.12)
        near = points[:, :, _IS_NEAR_STEP]
        if generated := self.field.land.seen_from_afar(SKYLINE_VOXEL).water(*near.reshape(-1, 2).T.copy()):
            is_water[:, :, _IS_NEAR_STEP] |= generated[1].reshape(near.shape[:3]) > 0

        variety = np.minimum(skyline.std(axis=1), 5)
        overflow = np.maximum(skyline - 16, 0).mean(axis=1)  # how far the skyline is too high to fit
        depth = np.log(skyline_distances).max(axis=1) + np.log(skyline_distances).mean(axis=1)
        far_share = np.minimum((skyline_distances > 900).mean(axis=1), 0.65)
        peak = skyline_heights.max(axis=(1, 2)) / max(self.field.land.rise, 1)
        loftiness = np.minimum(skyline, 9).mean(axis=1)
        water_share = np.minimum((is_water & is_visible).mean(axis=(1, 2)), 0.2)
        light_error = abs(np.cos(angles - self.sun_angle) + 0.3)  # 0 with the sun aside and a little behind
        return (
            0.3 * variety
            - 0.8 * overflow
            + 0.8 * depth
            + 16 * far_share
            + 6 * peak
            + 0.4 * loftiness
            + 25 * water_share
            + 70 * sea_share
            + (self.light_scores(points, heights, is_visible) if self.field.land.rise < LOW_LAND else 0)
            - 1.5 * light_error
        )

    def light_scores(self, points: np.ndarray, heights: np.ndarray, is_visible: np.ndarray) -> np.ndarray:
        """Return a score for how well the sun models the near part of each `ground_in_view`.

        The best has slopes that face the sun beside others that do not, and is not mostly dark.
        """
        points, heights, is_visible = (each[:, 1::3, _IS_NEAR_STEP] for each in (points, heights, is_visible))
        probes = points + TO_SUN_PROBE * heading(self.sun_angle)[:2]
        rises = (
            self.floor(probes.reshape(-1, 2), SKYLINE_VOXEL).reshape(heights.shape) - heights
        ) / TO_SUN_PROBE
        light = np.sin(np.arcsin(self.towards_sun[2]) - np.arctan(rises)).clip(0)
        weights = is_visible / np.maximum(is_visible.sum(axis=(1, 2), keepdims=True), 1)
        mean = (weights * light).sum(axis=(1, 2))
        contrast = np.sqrt((weights * (light - mean[:, None, None]) ** 2).sum(axis=(1, 2)))
        return 25 * np.minimum(contrast, 0.2) - 20 * np.maximum(0.8 * self.towards_sun[2] - mean, 0)

    def is_hemmed_in(self, eye: np.ndarray, angle: float, distance: float) -> bool:
        """Return whether there is rock in the picture at eye level, within `distance`."""
        directions = heading(angle + np.linspace(-HALF_FIELD_OF_VIEW, HALF_FIELD_OF_VIEW, 5))
        fan = directions[:, None] * np.linspace(0, distance, 6)[:, None]
        return bool(self.field.density(eye + fan.reshape(-1, 3)).max() > 0)

    def ranked_views(self, landmarks: list[Landmark]) -> list[tuple[Landmark, np.ndarray, float]]:
        """Return views of the landmarks, the best first, as the landmark, the eye and its compass angle."""
        subjects = [landmark for landmark in landmarks for _ in _TURNS]
        places, outwards, distances = (np.array(values) for values in zip(*subjects, strict=True))
        turns = np.tile(_TURNS, len(landmarks))
        eyes = self.raised(
            places + distances[:, None] * heading(outwards + turns) + (0, 0, 14), LANDMARK_EYE_HEIGHT
        )
        angles = outwards + turns + np.pi - ASIDE

        # A landmark should face the sun, be seen from its front, and lie near the origin.
        facing_sun = np.cos(outwards - self.sun_angle)
        from_origin = np.hypot(places[:, 0], places[:, 1])
        scores = 2 * facing_sun - abs(turns) * 0.7 - from_origin / 500
        # Shade on it or on the eye counts against it, and so do woods between the two.
        is_front_shaded = self.are_shaded(places + 12 * heading(outwards))
        scores -= np.where(is_front_shaded, 4, 0) + np.where(self.are_shaded(eyes), 3, 0)
        lines_of_sight = np.linspace(eyes, places, 120, axis=1)
        scores -= 8 * self.wooded_share(lines_of_sight[:, ::10, :2])

        rows = np.flatnonzero(eyes[:, 2] - places[:, 2] <= STEEPEST_VIEW * distances)
        order = np.argsort(-scores[rows] - self.scenery_scores(eyes[rows], angles[rows]), kind="stable")
        return [(subjects[row], eyes[row], angles[row]) for row in rows[order]]

    def best_view_of(self, landmarks: list[Landmark]) -> Viewpoint | None:
        """Return the best clear view of one of the landmarks, or None if rock is in the way of all.

        The tests for rock cost the most, so they come last, and stop at the first view that passes.
        """
        # The finest land under all eyes would cost more than the rest of the search.
        rough = self._replace(voxel=SKYLINE_VOXEL)
        for (place, _, distance), rough_eye, angle in rough.ranked_views(landmarks):
            eye = self.raised(rough_eye, LANDMARK_EYE_HEIGHT)
            is_in_sight = self.field.density(np.linspace(eye, place, 120)).max() <= -LEAST_CLEARANCE
            if is_in_sight and not self.is_hemmed_in(eye, angle, 0.5 * distance):
                # Among floating islands, the view tilts down a little.
                drop = 0.1 * distance if self.field.generator.bounds.island_size > 0 else 0.0
                return Viewpoint(eye, eye + heading(angle) * distance - np.array([0, 0, drop]), place)
        return None

    def best_open_view(self) -> Viewpoint:
        """Return the view with the best scenery, of ten directions from nine places round the origin."""
        # From a cove, the open sea may be a bend or two away.
        reach = 200 if self.climate.water_level == NO_WATER else 450
        places = np.array([(x, y, 0.0) for x, y in product((0, -reach, reach), repeat=2)])
        eye_height = 10 + min(self.field.generator.bounds.rise, 40)
        places[:, 2] = self.floor(places[:, :2], SKYLINE_VOXEL) + eye_height
        eyes = places.repeat(10, axis=0)
        angles = np.tile(np.arange(10) * (np.pi / 5), len(places))
        best = self.scenery_scores(eyes, angles).argmax()
        eye, angle = self.raised(eyes[best], eye_height), angles[best]
        # It looks a little down, unless that would cut off a peak.
        _, heights = self.ground_in_view(eye[None], angle[None])
        steepest = ((heights - eye[2]) / _VIEW_STEPS).max()
        pitch = np.clip(steepest - HALF_VIEW_HEIGHT, -0.05, 0.1)
        return Viewpoint(eye, eye + 100 * (heading(angle) + np.array([0, 0, pitch])), None)

    def best_summit_view(self, layer: MapLayer) -> Viewpoint:
        """Return the best of sixteen views of a heightmap's highest point, from over its lower ground."""
        half_size = np.array(layer.placing.half_size)
        summit_xy = layer.heights.summit * half_size @ layer.axes
        summit = np.append(summit_xy, self.floor(summit_xy[None]))
        nearest = 0.5 * min(half_size.min(), 2000)
        furthest = max(1.2 * half_size.max(), 20)
        distance = float(np.clip(3 * layer.rise, nearest, furthest))
        views = (self._summit_view(layer, summit, distance, angle) for angle in np.arange(16) * (np.pi / 8))
        _, best = max(views, key=lambda scored: scored[0])
        return best

    def _summit_view(
        self, layer: MapLayer, summit: np.ndarray, distance: float, angle: float
    ) -> tuple[float, Viewpoint]:
        """Return the score and the view of a map's summit from `distance` away, at a compass angle."""
        eye = summit + distance * heading(angle)
        ground = self.floor(np.linspace(eye, summit, 24)[:-2, :2])  # on the way, short of the summit itself
        # The eye clears the nearest third of the way, and is not far below the summit.
        eye[2] = max(ground[:8].max() + 0.04 * distance, summit[2] - 0.17 * distance)
        eye = self.raised(eye, 10)
        line_of_sight = np.linspace(eye[2], summit[2], 24)[:-2]

        prominence = (summit[2] - ground.mean()) / distance
        hidden = (ground - line_of_sight).clip(0).max() / distance
        off_map = (abs(layer.axes @ eye[:2]) - np.array(layer.placing.half_size)).clip(0).max() / distance
        light_error = abs(np.cos(angle - self.sun_angle) - 0.4)  # 0 with the sun aside and a little behind
        score = prominence * 40 - 20 * hidden - 3 * off_map - 0.5 * light_error

        below_summit = summit - (0, 0, 0.07 * distance)
        target = eye + (below_summit - eye) * min(300 / distance, 1)  # no more than about 300 m away
        return score, Viewpoint(eye, target, None)


def first_view(field: Field, towards_sun: Vector, climate: Climate = TEMPERATE) -> Viewpoint:
    """Return the view in which to show a new terrain.

    It is of a heightmap's summit, of the origin on flat ground, of a landmark, or else of the best scenery.
    Landmarks in the sun are preferred.
    """
    search = _Search(field, climate, np.array(towards_sun))
    if field.land.whole_maps:
        return search.best_summit_view(field.land.whole_maps[-1])
    if not field.generator.bounds.rise and not field.generator.bounds.island_size:
        origin = search.raised(np.array([0, 0, -np.inf]), 0)
        eye = search.raised(origin + np.array([0, -35, 8]), 8)
        return Viewpoint(eye, origin + np.array([0, 0, 2]), None)
    for landmarks in field.generator.landmarks(field):
        dry = [each for each in landmarks if each.position[2] > climate.water_level + DRY_HEIGHT]
        if dry and (view := search.best_view_of(dry)):
            return view
    return search.best_open_view()
