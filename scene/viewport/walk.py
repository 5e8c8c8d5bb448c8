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
RATE_SMOOTHING = 3  # per second: how fast the readout's frame rate follows the true one
WALL_NORMAL_Z = 0.7  # Ground whose normal has less Z than this, up or down, is a wall.
LEVEL_VIEW_Z = -0.25  # A view that points further down digs where it aims, and not from the feet.


class Walk:
    """The state of one walk. Its operator calls `step` on each frame."""

    def __init__(self, terrain: bpy.types.Object, view: bpy.types.RegionView3D) -> None:
        """Start at a viewport's eye, facing the way that it looks."""
        self._uid = terrain.session_uid
        start = Space(terrain).view(WorldView.of_viewport(view))
        solid = streaming.viewport_solid(terrain)
        x, y, z = start.forward
        feet = np.array(start.eye) - EYE_HEIGHT * UP
        flying = bool(rays.clearance(solid, feet[None], FLYING_FROM)[0] == np.inf)
        self.walker = Walker(feet, math.atan2(-x, y), flying=flying)
        self.walker.turn(0, math.asin(min(max(z, -1), 1)))
        self.pressed_actions: set[str] = set()  # those of `walk_keys.ACTIONS` whose keys are down
        self.frames_per_second = 0.0
        self._stroke: PointedStroke | None = None
        self._last_aim: tuple | None = None  # the stroke's last eye and direction, rounded
        self._dig_radius = 0.0  # of a stroke that digs a tunnel, and 0 for any other
        self._last_step = time.perf_counter()

    @property
    def terrain(self) -> bpy.types.Object:
        """The terrain that is walked on. Reading it raises if that has been deleted."""
        return terrains.require(self._uid)

    @property
    def is_sculpting(self) -> bool:
        """Whether a stroke is being drawn."""
        return self._stroke is not None

    def step(self, view: bpy.types.RegionView3D) -> None:
        """Move the walker by the time since the last step, go on with any stroke, and update the view."""
        seconds = time.perf_counter() - self._last_step
        self._last_step = time.perf_counter()
        rate = 1 / max(seconds, 1e-3)
        self.frames_per_second += (rate - self.frames_per_second) * min(RATE_SMOOTHING * seconds, 1)
        controls = Controls(
            self._axis("FORWARD", "BACKWARD"),
            self._axis("RIGHT", "LEFT"),
            self._axis("UP", "DOWN"),
            "FAST" in self.pressed_actions,
            "JUMP" in self.pressed_actions,
        )
        self.walker.advance(streaming.viewport_solid(self.terrain), controls, seconds)
        self._continue_stroke()
        eye, rotation = self._pose()
        view.view_perspective = "PERSP"
        view.view_distance = ORBIT_DISTANCE * Space(self.terrain).scale
        view.view_rotation = rotation
        view.view_location = eye + rotation @ Vector((0, 0, -view.view_distance))

    def _axis(self, positive: str, negative: str) -> int:
        """Return 1 or -1 while the key of only one of two opposite actions is down, and else 0."""
        return int(positive in self.pressed_actions) - int(negative in self.pressed_actions)

    def _pose(self) -> tuple[Vector, Quaternion]:
        """Return the place and the rotation of a camera at the walker's eye, in the world."""
        space = Space(self.terrain)
        turn = Euler((math.pi / 2 + self.walker.pitch, 0, self.walker.heading)).to_quaternion()
        terrain_turn = Matrix(space.linear.tolist()).to_quaternion()
        return Vector(space.to_world(self.walker.eye)), terrain_turn @ turn

    def begin_stroke(self, brush: Brush) -> None:
        """Begin a stroke at the crosshair."""
        self._stroke = PointedStroke(self.terrain, brush)
        digs_tunnel = brush.kind == "dig" and not editing.fit_brush(self.terrain, brush).block
        self._dig_radius = brush.radius if digs_tunnel else 0.0
        self._last_aim = None
        self._continue_stroke()

    def _continue_stroke(self) -> None:
        """Extend the stroke, if there is one and the aim has changed, to the ground at the crosshair."""
        eye, forward = self.walker.eye, self.walker.forward
        if self._stroke is None:
            return
        aim = (*eye.round(2), *forward.round(3))
        if aim == self._last_aim:
            return
        self._last_aim = aim
        pointer = self._stroke.pointer
        if pointer.solid.density(eye[None])[0] <= 0:
            hit = pointer.hit((pointer.space.to_world(eye), pointer.space.linear @ forward))
            is_steep = hit and abs(hit.normal[2]) < WALL_NORMAL_Z
            at_a_wall = is_steep and forward[2] > LEVEL_VIEW_Z and not self.walker.flying
        else:  # inside this stroke's own hole, dig on at arm's length
            hit = rays.Hit(eye + forward * self._dig_radius / 2, -forward, 0.0) if self._dig_radius else None
            at_a_wall = True
        if hit and at_a_wall:  # a tunnel's floor carries on from one's feet
            hit = hit._replace(position=hit.position + UP * max(self._dig_radius - EYE_HEIGHT, 0))
        self._stroke.follow([hit], [1.0])
        live.wake()

    def end_stroke(self, *, keep: bool) -> bool:
        """End any stroke, and store it or discard it. Return whether the file changed."""
        stroke = self._stroke
        self._stroke = None
        if stroke is None:
            return False
        if not keep:
            stroke.discard()
            return False
        return stroke.commit()

    def place_torch(self, settings: bpy.types.PropertyGroup) -> bool:
        """Put a torch on the wall at the crosshair. Return False if there is no wall."""
        space = Space(self.terrain)
        ray = space.to_world(self.walker.eye), space.linear @ self.walker.forward
        return place_torch(self.terrain, ray, settings) is not None

    def place_camera(self, scene: bpy.types.Scene, viewport: bpy.types.SpaceView3D) -> None:
        """Move the scene's camera to the walker's eye. A scene without one gets one."""
        if scene.camera is None:
            camera = staging.add_camera(self.terrain, scene)
            camera.data.lens = viewport.lens / 2  # a viewport's film is twice as wide
        scene.camera.matrix_world = Matrix.LocRotScale(*self._pose(), scene.camera.matrix_world.to_scale())
        if scene.camera.type == "CAMERA":
            staging.extend_clip_to_horizon(self.terrain, scene.camera.data)

    def readout(self, brush: Brush) -> list[str]:
        """Return the lines of text that the viewport shows during the walk."""
        stream = live.streams.get(self._uid)
        loaded = len(stream.columns) if stream else 0
        takes_single_blocks = editing.fit_brush(self.terrain, brush).block
        return [
            "Flying" if self.walker.flying else "Walking",
            "Position: {:.1f}, {:.1f}, {:.1f} m".format(*self.walker.feet),
            "Brush: one block" if takes_single_blocks else f"Brush: {brush.radius:.1f} m",
            f"Style: {self.terrain.karst.style.replace('_', ' ').title()}",
            f"Columns: {loaded} loaded, {stream.waiting if stream else 0} waiting",
            f"{self.frames_per_second:.0f} fps",
            self._stroke.refusal if self._stroke else "",
        ]
