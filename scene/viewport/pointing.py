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

WIDEST_NORMAL = 2.0  # m: the ground's normal is measured at most this far to each side
WALL_CLEARANCE = 0.02  # m: a ray that leaves a wall starts this far from it
COVERING_SHARE = 0.5  # Where a layer gives the surface more of its material than this, it covers a stroke.

# An origin and a direction in the world. It reaches as far as its direction is long, and then to the horizon.
Ray = tuple[np.ndarray, np.ndarray]


class Pointer:
    """Aims at the ground as it was when the pointer was made, even after that has changed."""

    def __init__(self, terrain: bpy.types.Object) -> None:
        self.space = Space(terrain)
        self.field = streaming.viewport_field(terrain)
        self.solid = streaming.viewport_solid(terrain)
        self._reach = terrain.karst.far_radius

    def hit(self, ray: Ray) -> rays.Hit | None:
        """Return where a ray meets the ground, in the terrain's space. It skips rock that it starts in."""
        origin, direction = ray
        start = self.space.to_terrain(origin)
        heading = self.space.direction_to_terrain(direction)
        reach = min(self._reach + float(np.linalg.norm(direction)) / self.space.scale, MAX_RAY_LENGTH)
        return rays.raycast(self.solid, start, heading, reach, skip_rock=True)

    def ground_normal(self, hit: rays.Hit, radius: float) -> np.ndarray:
        """Return the ground's normal over a brush's width, so that one bump does not tilt it."""
        return rays.normals(self.field, hit.position[None], min(radius / 2, WIDEST_NORMAL))[0]

    def block_for(self, hit: rays.Hit, brush: Brush) -> np.ndarray:
        """Return the centre of the block that a brush for single blocks would change."""
        assert isinstance(self.solid, BlockGround)
        return self.solid.block_at(hit.position, hit.normal, solid=brush.kind != "build")


def place_torch(
    terrain: bpy.types.Object, ray: Ray, settings: bpy.types.PropertyGroup
) -> bpy.types.Object | None:
    """Add a torch where a ray meets the ground, and return it, or None if the ray misses.

    It stands a little way off the wall, or halfway across a gap too narrow for that.
    """
    pointer = Pointer(terrain)
    if (hit := pointer.hit(ray)) is None:
        return None
    start = hit.position + WALL_CLEARANCE * hit.normal
    opposite_wall = rays.raycast(pointer.solid, start, hit.normal, 2 * torches.WALL_GAP)
    place = hit.position + hit.normal * (opposite_wall.distance / 2 if opposite_wall else torches.WALL_GAP)
    return torches.add_torch(
        terrain, pointer.space.to_world(place), settings.color, settings.reach * pointer.space.scale
    )


class PointedStroke:
    """A stroke that is being drawn. Feed it with `follow`, and end it with `commit` or `discard`."""

    def __init__(self, terrain: bpy.types.Object, brush: Brush, *, along_slope: bool = False) -> None:
        """Begin a stroke. With `along_slope`, its plane lies as the ground does at its start, not level."""
        brush = editing.fit_brush(terrain, brush)
        # Aiming at the ground as it was keeps a stroke from running towards the eye, or away from it.
        self.pointer = Pointer(terrain)
        self._before = editing.begin(terrain, brush)
        self._uid = terrain.session_uid
        self._brush = brush
        self._along_slope = along_slope
        self._stroke: Stroke | None = None
        self._last: np.ndarray | None = None  # x, y, z and pressure; None while the brush is lifted
        self._ramp_start: np.ndarray | None = None
        self.refusal = ""  # why part of the stroke is missing

    @property
    def field(self) -> Field:
        """The ground with the stroke so far."""
        return replace(self._before, sculpt=self._stroke.sculpt) if self._stroke else self._before

    def follow(self, hits: list[rays.Hit | None], pressures: list[float]) -> None:
        """Go on through these hits. A miss, or a leap to distant ground, lifts the brush."""
        # Each run is a list of points that are joined up. The first goes on from the last call's.
        runs: list[list[np.ndarray]] = [[] if self._last is None else [self._last]]
        for hit, pressure in zip(hits, pressures, strict=True):
            if hit is None:
                self._last = None
                continue
            if self._stroke is None:
                self._start_at(hit)
            if self._brush.block:
                runs.append([np.array([*self.pointer.block_for(hit, self._brush), 1.0])])
                self._last = None
                continue
            # Neighbouring rays land further apart on distant ground.
            longest_step = 4 * self._brush.radius + min(hit.distance, 400) / 4
            if self._last is None or np.linalg.norm(hit.position - self._last[:3]) > longest_step:
                runs.append([])
            self._last = np.array([*hit.position, pressure])
            runs[-1].append(self._last)
        try:
            self._sweep(runs)
            self._check_cover([point[:3] for run in runs for point in run])
        except KarstError as error:  # what is drawn so far is kept
            self.refusal = str(error)
        if self._stroke:
            live.drafts[self._uid] = self._stroke.sculpt

    def _start_at(self, hit: rays.Hit) -> None:
        """Start the stroke at its first hit, which sets its plane and the start of a ramp."""
        x, y, z = (
            self.pointer.ground_normal(hit, self._brush.radius) if self._along_slope else (0.0, 0.0, 1.0)
        )
        self._stroke = Stroke(self._before, self._brush._replace(plane_normal=(x, y, z)))
        self._ramp_start = hit.position

    def _check_cover(self, points: list[np.ndarray]) -> None:
        """Set `refusal`, unless it is set, if a layer over the sculpt covers any of these points."""
        places = np.reshape(points, (-1, 3))
        for near, rows in self._before.stack.reaching(places, 0.0):
            is_covering = (
                near.is_over_sculpt and near.shape.paint_share(places[rows], 0.0).max() > COVERING_SHARE
            )
            if is_covering and not self.refusal:
                self.refusal = "A layer covers part of this stroke. Move it under Sculpt in the Layers panel"

    def _sweep(self, runs: list[list[np.ndarray]]) -> None:
        """Sweep the brush along each run of points."""
        if self._brush.kind == "ramp":
            self._redraw_ramp()
        elif self._stroke:
            for run in filter(None, runs):
                points = np.array(run)
                places, pressures = points[:, :3], points[:, 3]
                self._stroke.extend(places, pressures, draft=True)

    def _redraw_ramp(self) -> None:
        """Draw the ramp anew, from the stroke's start to its last point, unless those are very close."""
        if self._last is not None and self._ramp_start is not None:
            self._stroke = Stroke(self._before, self._brush)
            if np.hypot(*(self._last[:2] - self._ramp_start[:2])) > self._brush.radius / 4:
                self._stroke.extend(np.array([self._ramp_start, self._last[:3]]))

    def commit(self) -> bool:
        """Store the stroke in the file. Return False if there was nothing to store."""
        self.discard()
        if self._stroke:
            self._stroke.finish()
        if self.field.sculpt is self._before.sculpt or not (terrain := terrains.find(self._uid)):
            return False
        editing.commit(terrain, self.field.sculpt)
        return True

    def discard(self) -> None:
        """Stop showing the stroke in the viewport."""
        live.drafts.pop(self._uid, None)
        live.wake()
