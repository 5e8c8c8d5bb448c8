"""Viewports and cameras that show a terrain well."""

import bpy
import numpy as np
from mathutils import Quaternion, Vector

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
    eye, target = map(Vector, Space(terrain).to_world(np.array([view.eye, view.target])))
    return eye, target, (target - eye).to_track_quat("-Z", "Y")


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
    eye, target, rotation = _first_view(terrain)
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
        view = viewport.region_3d  # whose `view_matrix` is out of date until it is drawn again
        rotation = view.view_rotation
        camera.location = view.view_location + rotation @ Vector((0, 0, view.view_distance))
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
