"""Viewports and cameras that show a terrain well."""

import bpy
import numpy as np
from mathutils import Quaternion, Vector

from ...core.basics.errors import KarstError
from ...core.queries import caves
from ...core.queries.viewpoint import first_view
from ...core.shading.constants import HORIZON
from ..blender.space import Space
from ..look import sun
from ..stored import snapshot

CLIP_START = 0.1  # m. Any nearer, and depth is too coarse at the horizon.
VIEWPORT_CLIP_END = 2.5  # times the terrain's View Distance
VALLEY_REACH = 3000.0  # m from the origin, within which the fog of a mood is fitted to the land
LENS = 26.0  # mm; as wide as a default viewport


def _first_view(terrain: bpy.types.Object) -> tuple[Vector, Vector, Quaternion]:
    """Return the eye, the target and the rotation of a good first view of the terrain, in the world."""
    view = first_view(snapshot.read_field(terrain), sun.direction(terrain), terrain.karst.climate)
    return _pose(terrain, view.eye, view.target)


def _pose(
    terrain: bpy.types.Object, eye: np.ndarray, target: np.ndarray
) -> tuple[Vector, Vector, Quaternion]:
    """Return an eye and its target in the world, and the rotation from which it sees that."""
    start, end = map(Vector, Space(terrain).to_world(np.array([eye, target])))
    return start, end, (end - start).to_track_quat("-Z", "Y")


def _eye_of(view: bpy.types.RegionView3D) -> Vector:
    """Return a free viewport's eye. Its `view_matrix` is out of date until it is drawn again."""
    return view.view_location + view.view_rotation @ Vector((0, 0, view.view_distance))


def valley_height(terrain: bpy.types.Object) -> float:
    """Return the height, in metres, up to which fog fills the valleys round the origin."""
    axis = np.linspace(-VALLEY_REACH, VALLEY_REACH, 24)
    xy = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    heights = np.maximum(
        snapshot.read_field(terrain).base_height(xy, 100.0), terrain.karst.climate.water_level
    )
    return float(np.round(np.percentile(heights, 20) + 20))


def horizon_clip(terrain: bpy.types.Object) -> float:
    """Return the Clip End, in world units, at which a camera sees as far as a render's haze reaches."""
    return HORIZON * terrain.karst.far_radius * Space(terrain).scale


def extend_clip_to_horizon(terrain: bpy.types.Object, camera: bpy.types.Camera) -> None:
    """Raise a camera's Clip End, if need be, so that it sees the terrain's horizon."""
    camera.clip_end = max(camera.clip_end, horizon_clip(terrain))


def frame_viewport(terrain: bpy.types.Object, viewport: bpy.types.SpaceView3D) -> None:
    """Move a viewport to a good first view of the terrain, and suit its clipping and overlays to that."""
    _move_viewport(terrain, viewport, *_first_view(terrain))


def go_to_next_cave(terrain: bpy.types.Object, viewport: bpy.types.SpaceView3D) -> str:
    """Move a viewport to the next mouth or hall, and return which of the two it is."""
    if not terrain.karst.cave_radius:
        raise KarstError("This terrain has no caves: raise its Cave Radius")
    eye = Space(terrain).to_terrain(np.array(_eye_of(viewport.region_3d)))
    if (view := caves.next_view(snapshot.read_field(terrain), eye)) is None:
        raise KarstError(f"There is no further cave within {caves.SEARCHES[-1] / 1000:.0f} km of the view")
    _move_viewport(terrain, viewport, *_pose(terrain, view.eye, view.target))
    return view.kind


def _move_viewport(
    terrain: bpy.types.Object,
    viewport: bpy.types.SpaceView3D,
    eye: Vector,
    target: Vector,
    rotation: Quaternion,
) -> None:
    scale = Space(terrain).scale
    viewport.clip_start = max(viewport.clip_start, CLIP_START * scale)
    viewport.clip_end = max(viewport.clip_end, VIEWPORT_CLIP_END * terrain.karst.far_radius * scale)
    # The floor grid would cut through the valleys.
    viewport.overlay.show_floor = viewport.overlay.show_axis_x = viewport.overlay.show_axis_y = False
    viewport.shading.show_object_outline = False  # distant plants would be all outline
    view = viewport.region_3d
    view.view_perspective = "PERSP"
    view.view_location = target
    view.view_rotation = rotation
    view.view_distance = (target - eye).length


def add_camera(
    terrain: bpy.types.Object, scene: bpy.types.Scene, viewport: bpy.types.SpaceView3D | None = None
) -> bpy.types.Object:
    """Add a camera as the scene's own: at a viewport's perspective view, or else at the first view."""
    camera = bpy.data.objects.new("Karst Camera", bpy.data.cameras.new("Karst Camera"))
    if viewport and viewport.region_3d.view_perspective == "PERSP":
        camera.location, rotation = _eye_of(viewport.region_3d), viewport.region_3d.view_rotation
        camera.data.lens = viewport.lens / 2  # a viewport's sensor is twice as wide
    else:
        camera.location, _, rotation = _first_view(terrain)
        camera.data.lens = LENS
    camera.rotation_euler = rotation.to_euler()
    camera.data.clip_start = CLIP_START * Space(terrain).scale
    extend_clip_to_horizon(terrain, camera.data)
    scene.collection.objects.link(camera)
    scene.camera = camera
    return camera
