"""Strokes aimed from the view. The viewport shows one as it grows; the file has it once committed."""

from dataclasses import replace

import bpy
import numpy as np

from ...core.basics.errors import KarstError
from ...core.basics.limits import MAX_RAY_LENGTH
from ...core.field.field import Field
from ...core.queries import rays
from ...core.queries.block_ground import BlockGround
from ...core.sculpt.brush import Brush
from ...core.sculpt.stroke import Stroke
from ..blender.space import Space
from ..edit import editing
from ..look import torches
from ..session import live, terrains
from . import streaming

Ray = tuple[
    np.ndarray, np.ndarray
]  # in the world; it reaches as far as its direction is long, and then to the horizon


class Pointer:
    """Aims at the ground as it is now, even after that has changed."""

    def __init__(self, terrain: bpy.types.Object) -> None:
        self.space, self.field = Space(terrain), streaming.viewport_field(terrain)
        self.solid = streaming.viewport_solid(terrain)
        self._reach = terrain.karst.far_radius

    def hit(self, ray: Ray) -> rays.Hit | None:
        start, heading = self.space.to_terrain(ray[0]), self.space.direction_to_terrain(ray[1])
        reach = min(self._reach + float(np.linalg.norm(ray[1])) / self.space.scale, MAX_RAY_LENGTH)
        return rays.raycast(self.solid, start, heading, reach, skip_rock=True)

    def lie_of(self, hit: rays.Hit, radius: float) -> np.ndarray:
        """The ground's normal over a brush's width, and not at one bump."""
        return rays.normals(self.field, hit.position[None], min(radius / 2, 2.0))[0]

    def block_for(self, hit: rays.Hit, brush: Brush) -> np.ndarray:
        """The centre of the block that a brush for single blocks would change."""
        assert isinstance(self.solid, BlockGround)
        return self.solid.block_at(hit.position, hit.normal, solid=brush.kind != "build")


def place_torch(
    terrain: bpy.types.Object, ray: Ray, settings: bpy.types.PropertyGroup
) -> bpy.types.Object | None:
    """A little way off the wall, or halfway across a gap too narrow for that."""
    pointer = Pointer(terrain)
    if (hit := pointer.hit(ray)) is None:
        return None
    across = rays.raycast(pointer.solid, hit.position + 0.02 * hit.normal, hit.normal, 2 * torches.OFF_WALL)
    place = hit.position + hit.normal * (across.distance / 2 if across else torches.OFF_WALL)
    return torches.add_torch(
        terrain, pointer.space.to_world(place), settings.color, settings.reach * pointer.space.scale
    )


class PointedStroke:
    def __init__(self, terrain: bpy.types.Object, brush: Brush, *, along_slope: bool = False) -> None:
        brush = editing.fit_brush(terrain, brush)
        # Aiming at the ground as it was keeps a stroke from running towards the eye, or away from it.
        self.pointer, self._before = Pointer(terrain), editing.begin(terrain, brush)
        self._uid, self._brush, self._along_slope = terrain.session_uid, brush, along_slope
        self._stroke: Stroke | None = None
        self._last: np.ndarray | None = None  # x, y, z and pressure
        self._ramp_start: np.ndarray | None = None
        self.refusal = ""  # why part of the stroke is missing

    @property
    def field(self) -> Field:
        return replace(self._before, sculpt=self._stroke.sculpt) if self._stroke else self._before

    def follow(self, hits: list[rays.Hit | None], pressures: list[float]) -> None:
        """Go on through these hits. A miss, or a leap to distant ground, lifts the brush."""
        runs: list[list[np.ndarray]] = [[] if self._last is None else [self._last]]
        for hit, pressure in zip(hits, pressures, strict=True):
            last, self._last = self._last, None if hit is None else np.array([*hit.position, pressure])
            if hit is None or self._last is None:
                continue
            if self._stroke is None:
                x, y, z = (
                    self.pointer.lie_of(hit, self._brush.radius) if self._along_slope else (0.0, 0.0, 1.0)
                )
                self._stroke = Stroke(self._before, self._brush._replace(plane_normal=(x, y, z)))
                self._ramp_start = hit.position
            leap = 4 * self._brush.radius + min(hit.distance, 400) / 4
            if self._brush.block:
                runs.append([np.array([*self.pointer.block_for(hit, self._brush), 1.0])])
                self._last = None
                continue
            if last is None or np.linalg.norm(hit.position - last[:3]) > leap:
                runs.append([])
            runs[-1].append(self._last)
        try:
            self._sweep(runs)
            self._check_cover([point[:3] for run in runs for point in run])
        except KarstError as error:  # what is drawn so far is kept
            self.refusal = str(error)
        if self._stroke:
            live.drafts[self._uid] = self._stroke.sculpt

    def _check_cover(self, points: list[np.ndarray]) -> None:
        places = np.reshape(points, (-1, 3))
        for near, rows in self._before.stack.reaching(places, 0.0):
            if near.is_over_sculpt and near.shape.coat(places[rows], 0.0).max() > 0.5:
                self.refusal = (
                    self.refusal
                    or "A layer covers part of this stroke. Move it under Sculpt in the Layers panel"
                )

    def _sweep(self, runs: list[list[np.ndarray]]) -> None:
        if self._brush.kind == "ramp":
            self._redraw_ramp()
        elif self._stroke:
            for run in map(np.array, filter(None, runs)):
                self._stroke.extend(run[:, :3], run[:, 3], draft=True)

    def _redraw_ramp(self) -> None:
        if self._last is not None and self._ramp_start is not None:
            self._stroke = Stroke(self._before, self._brush)
            if np.hypot(*(self._last[:2] - self._ramp_start[:2])) > self._brush.radius / 4:
                self._stroke.extend(np.array([self._ramp_start, self._last[:3]]))

    def commit(self) -> bool:
        """False if there is nothing to keep."""
        self.discard()
        if self._stroke:
            self._stroke.finish()
        if self.field.sculpt is self._before.sculpt or not (terrain := terrains.find(self._uid)):
            return False
        editing.commit(terrain, self.field.sculpt)
        return True

    def discard(self) -> None:
        live.drafts.pop(self._uid, None)
        live.wake()
