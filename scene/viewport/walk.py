"""A walk through a terrain: the walker, the view that follows, and the strokes made on the way."""

import math
import time

import bpy
import numpy as np
from mathutils import Euler, Matrix, Quaternion, Vector

from ...core.queries import rays
from ...core.sculpt.brush import Brush
from ...core.walking.body import EYE_HEIGHT, UP
from ...core.walking.walker import Controls, Walker
from ..blender.space import Space, WorldView
from ..edit import editing
from ..ground import staging
from ..session import live, terrains
from . import streaming
from .pointing import PointedStroke, place_torch

ORBIT_DISTANCE = 8.0  # m ahead, where the view's pivot is left
FLYING_FROM = 10.0  # m above the ground: a walk that starts higher starts in flight


class Walk:
    def __init__(self, terrain: bpy.types.Object, view: bpy.types.RegionView3D) -> None:
        self._uid = terrain.session_uid
        start, field = Space(terrain).view(WorldView.of_viewport(view)), streaming.viewport_solid(terrain)
        x, y, z = start.forward
        feet = np.array(start.eye) - EYE_HEIGHT * UP
        flying = bool(rays.clearance(field, feet[None], FLYING_FROM)[0] == np.inf)
        self.walker = Walker(feet, math.atan2(-x, y), flying=flying)
        self.walker.turn(0, math.asin(min(max(z, -1), 1)))
        self.held: set[str] = set()
        self.frames_per_second = 0.0
        self._stroke: PointedStroke | None = None
        self._dig_radius, self._time = 0.0, time.perf_counter()

    @property
    def terrain(self) -> bpy.types.Object:
        return terrains.require(self._uid)

    @property
    def is_sculpting(self) -> bool:
        return self._stroke is not None

    def step(self, view: bpy.types.RegionView3D) -> None:
        def axis(positive: str, negative: str) -> float:
            return (positive in self.held) - (negative in self.held)

        seconds, self._time = time.perf_counter() - self._time, time.perf_counter()
        self.frames_per_second += (1 / max(seconds, 1e-3) - self.frames_per_second) * min(3 * seconds, 1)
        controls = Controls(
            axis("FORWARD", "BACKWARD"),
            axis("RIGHT", "LEFT"),
            axis("UP", "DOWN"),
            "FAST" in self.held,
            "JUMP" in self.held,
        )
        self.walker.advance(streaming.viewport_solid(self.terrain), controls, seconds)
        self._continue_stroke()
        eye, rotation = self._pose()
        view.view_perspective, view.view_distance = "PERSP", ORBIT_DISTANCE * Space(self.terrain).scale
        view.view_rotation, view.view_location = (
            rotation,
            eye + rotation @ Vector((0, 0, -view.view_distance)),
        )

    def _pose(self) -> tuple[Vector, Quaternion]:
        space, turn = (
            Space(self.terrain),
            Euler((math.pi / 2 + self.walker.pitch, 0, self.walker.heading)).to_quaternion(),
        )
        return Vector(space.to_world(self.walker.eye)), Matrix(space.linear.tolist()).to_quaternion() @ turn

    def begin_stroke(self, brush: Brush) -> None:
        self._stroke = PointedStroke(self.terrain, brush)
        self._dig_radius = (
            brush.radius if brush.kind == "dig" and not editing.fit_brush(self.terrain, brush).block else 0.0
        )
        self._aimed: tuple | None = None
        self._continue_stroke()

    def _continue_stroke(self) -> None:
        eye, forward = self.walker.eye, self.walker.forward
        if self._stroke is None or self._aimed == (aim := (*eye.round(2), *forward.round(3))):
            return
        pointer, self._aimed = self._stroke.pointer, aim
        if pointer.solid.density(eye[None])[0] <= 0:
            hit = pointer.hit((pointer.space.to_world(eye), pointer.space.linear @ forward))
            at_a_wall = hit and abs(hit.normal[2]) < 0.7 and forward[2] > -0.25 and not self.walker.flying
        else:  # inside this stroke's own hole, dig on at arm's length
            hit = rays.Hit(eye + forward * self._dig_radius / 2, -forward, 0.0) if self._dig_radius else None
            at_a_wall = True
        if hit and at_a_wall:  # a tunnel's floor carries on from one's feet
            hit = hit._replace(position=hit.position + UP * max(self._dig_radius - EYE_HEIGHT, 0))
        self._stroke.follow([hit], [1.0])
        live.wake()

    def end_stroke(self, *, keep: bool) -> bool:
        """True if the file changed."""
        stroke, self._stroke = self._stroke, None
        if stroke and not keep:
            stroke.discard()
        return bool(stroke and keep and stroke.commit())

    def place_torch(self, settings: bpy.types.PropertyGroup) -> bool:
        """On the wall at the crosshair. False if there is none."""
        space = Space(self.terrain)
        ray = space.to_world(self.walker.eye), space.linear @ self.walker.forward
        return place_torch(self.terrain, ray, settings) is not None

    def leave_camera(self, scene: bpy.types.Scene, viewport: bpy.types.SpaceView3D) -> None:
        if scene.camera is None:
            staging.add_camera(self.terrain, scene).data.lens = (
                viewport.lens / 2
            )  # a viewport's film is twice as wide
        scene.camera.matrix_world = Matrix.LocRotScale(*self._pose(), scene.camera.matrix_world.to_scale())
        if scene.camera.type == "CAMERA":
            staging.reach_horizon(self.terrain, scene.camera.data)

    def readout(self, brush: Brush) -> list[str]:
        stream = live.streams.get(self._uid)
        loaded = sum(len(column.chunks) for column in stream.columns.values()) if stream else 0
        return [
            "Flying" if self.walker.flying else "Walking",
            "Position: {:.1f}, {:.1f}, {:.1f} m".format(*self.walker.feet),
            "Brush: one block"
            if editing.fit_brush(self.terrain, brush).block
            else f"Brush: {brush.radius:.1f} m",
            f"Style: {self.terrain.karst.style.replace('_', ' ').title()}",
            f"Chunks: {loaded} loaded, {stream.waiting if stream else 0} columns waiting",
            f"{self.frames_per_second:.0f} fps",
            self._stroke.refusal if self._stroke else "",
        ]
