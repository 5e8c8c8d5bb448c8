"""Viewports, cameras, sun and sky that show a terrain well."""

import math

import bpy
import numpy as np
from mathutils import Quaternion, Vector

from ..core.look import DAYLIGHT
from ..core.viewpoint import first_view
from . import sculpt_store
from .material import WORLD_LIGHT
from .nodes import Tree
from .space import Space

CLIP_START = 0.1  # m. Any nearer, and depth is too coarse at the horizon.
LENS = 26.0  # mm; as wide as a default viewport


def _first_view(terrain: bpy.types.Object) -> tuple[Vector, Vector, Quaternion]:
    """The eye, its target and its rotation, in the world."""
    view = first_view(sculpt_store.field_of(terrain), terrain.karst.sun_angle)
    eye, target = map(Vector, Space(terrain).to_world(np.array([view.eye, view.target])))
    return eye, target, (target - eye).to_track_quat("-Z", "Y")


def reach_horizon(terrain: bpy.types.Object, lens: bpy.types.SpaceView3D | bpy.types.Camera) -> None:
    lens.clip_end = max(lens.clip_end, 2.5 * terrain.karst.far_radius * Space(terrain).scale)


def frame_viewport(terrain: bpy.types.Object, viewport: bpy.types.SpaceView3D) -> None:
    eye, target, rotation = _first_view(terrain)
    viewport.clip_start = max(viewport.clip_start, CLIP_START * Space(terrain).scale)
    reach_horizon(terrain, viewport)
    # The floor grid would cut through the valleys.
    viewport.overlay.show_floor = viewport.overlay.show_axis_x = viewport.overlay.show_axis_y = False
    view = viewport.region_3d
    view.view_perspective = "PERSP"
    view.view_location, view.view_rotation, view.view_distance = target, rotation, (target - eye).length


def add_camera(terrain: bpy.types.Object, scene: bpy.types.Scene) -> bpy.types.Object:
    camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    camera.location, _, rotation = _first_view(terrain)
    camera.rotation_euler = rotation.to_euler()
    camera.data.lens, camera.data.clip_start = LENS, CLIP_START * Space(terrain).scale
    reach_horizon(terrain, camera.data)
    scene.collection.objects.link(camera)
    scene.camera = camera
    return camera


def add_daylight(terrain: bpy.types.Object, scene: bpy.types.Scene) -> None:
    """A sun and a world like the viewport's. The scene's old world is kept, unused."""
    sun = bpy.data.objects.new("Sun", bpy.data.lights.new("Sun", "SUN"))
    brightest = max(DAYLIGHT.sun)
    sun.data.color, sun.data.energy = [channel / brightest for channel in DAYLIGHT.sun], brightest * math.pi
    sun.rotation_euler = Vector(terrain.karst.towards_sun).to_track_quat("Z", "Y").to_euler()
    scene.collection.objects.link(sun)

    # The camera sees a gradient, but the light is even, so EEVEE can take just that much out of caves.
    if scene.world:
        scene.world.use_fake_user = True
    scene.world = bpy.data.worlds.new("Karst Sky")
    scene.world[WORLD_LIGHT] = DAYLIGHT.sky_light
    tree = Tree.of(scene.world)
    up = tree.math("MAXIMUM", tree.node("SeparateXYZ", tree.node("TexCoord")[0])[2], 0.0)
    seen = tree.mix(DAYLIGHT.zenith, DAYLIGHT.horizon, tree.math("POWER", 1 - up, 4.0))
    colour = tree.mix(DAYLIGHT.sky_light, seen, tree.node("LightPath")[0])
    tree.node("OutputWorld", tree.node("Background", colour)[0])
    tree.arrange()
    scene.view_settings.view_transform = "Standard"
