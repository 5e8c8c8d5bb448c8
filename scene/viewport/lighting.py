"""The sun, air and torches as the viewport shows them, remembered until a lamp or a setting changes."""

from typing import NamedTuple

import bpy
import numpy as np

from ...core.air.weather import NONE, Air, lamps_at
from ...core.detail.stream import Stream
from ...core.light.torches import Torch
from ...core.shading.daylight import Palette, Vector
from ..blender.space import Space
from ..look import air, cloud_shadows, sky, sun, torches, wind
from ..session import live, signals, terrains
from ..session.records import Slot
from . import view_transform


class ViewportLighting(NamedTuple):
    """What lights a terrain in the viewport."""

    torches: frozenset[Torch]
    towards_light: Vector  # the sun, or at night the moon
    palette: Palette  # whose `sun` is the light of either
    air: Air


_latest = Slot[tuple[tuple, ViewportLighting]]()  # what it was read for, and the lighting


def in_viewport(terrain: bpy.types.Object) -> ViewportLighting:
    """Return the terrain's lighting as of the last `update`, which a draw handler must not call."""
    _, lighting = _latest[terrain.session_uid]
    return lighting


def update(terrain: bpy.types.Object) -> bool:
    """Read the terrain's lighting again if it may be out of date, and return whether it has changed."""
    settings = terrain.karst
    placement = Space(terrain).placement.tobytes()
    # Undo, and settings that are not the air's own, change the air unannounced.
    sun_settings = settings.look, settings.sun_elevation, settings.sun_angle, settings.time_of_day
    inputs = live.state.lamp_changes, placement, sun_settings, air.read_air(terrain, (0.0, 0.0, 1.0))
    earlier_inputs, earlier = _latest.get(terrain.session_uid, (None, None))
    if earlier_inputs == inputs:
        return False
    wind.follow(terrain, bpy.context.scene)
    sky.keep_current(terrain)
    lighting = _read(terrain, torches.read_torches(terrain, render=False))
    _latest[terrain.session_uid] = inputs, lighting
    return lighting != earlier


def _read(terrain: bpy.types.Object, lit_torches: frozenset[Torch]) -> ViewportLighting:
    scene = bpy.context.scene
    to_sun, palette = sun.direction(terrain), sun.palette(terrain)
    values = air.read_air(terrain, to_sun)._replace(drift=wind.drift(terrain, scene, scene.frame_float))
    if not values.is_physical or values.to_light == to_sun:
        return ViewportLighting(lit_torches, to_sun, palette, values)
    moonlight = lamps_at(to_sun, terrain.karst.clouds).moon
    if lamp := sun.lamp_of(terrain):
        moon = sun.moon_of(lamp)
        moonlight = tuple(sun.light_of(moon).tolist()) if moon and not moon.hide_render else NONE
    return ViewportLighting(lit_torches, values.to_light, palette._replace(sun=moonlight), values)


def follow_view(terrain: bpy.types.Object, stream: Stream, *, is_shaded_by_blender: bool) -> None:
    """Measure the scene's view transform. If Blender shades the terrain, tell the scene where the eye is."""
    scene = bpy.context.scene
    if air.is_physical(terrain) and not bpy.app.background and view_transform.update(scene):
        live.redraw()
    if sky.leader_of(scene) == terrain:
        cloud_shadows.show_in_viewport(scene, is_needed=is_shaded_by_blender)
        if is_shaded_by_blender:
            eye = np.array(stream.view.eye)
            sky.show_from(scene, eye, stream.pipeline.water_round(eye))


def _follow_animation(scene: bpy.types.Scene) -> None:
    """Read the light of a new frame before it is drawn. The torches can wait for the next tick."""
    for terrain in terrains.in_file():
        if terrain.session_uid in _latest and scene in terrain.users_scene:
            inputs, earlier = _latest[terrain.session_uid]
            _latest[terrain.session_uid] = inputs, _read(terrain, earlier.torches)


signals.sky_changed.connect(_follow_animation)
