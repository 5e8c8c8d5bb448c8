"""The sun and torches as the viewport shows them, remembered until a lamp or a setting changes."""

from typing import NamedTuple

import bpy

from ...core.light.torches import Torch
from ...core.shading.daylight import Palette, Vector
from ..blender.space import Space
from ..look import sky, sun, torches
from ..session import live
from ..session.records import Slot


class ViewportLighting(NamedTuple):
    """What lights a terrain in the viewport."""

    torches: frozenset[Torch]
    towards_sun: Vector
    palette: Palette


_latest = Slot[tuple[tuple, ViewportLighting]]()  # what it was read for, and the lighting


def in_viewport(terrain: bpy.types.Object) -> ViewportLighting:
    """Return the terrain's lighting as of the last `update`, which a draw handler must not call."""
    _, lighting = _latest[terrain.session_uid]
    return lighting


def update(terrain: bpy.types.Object) -> bool:
    """Read the terrain's lighting again if it may be out of date, and return whether it has changed."""
    settings = terrain.karst
    placement = Space(terrain).placement.tobytes()
    inputs = live.state.lamp_changes, placement, settings.look, settings.sun_elevation, settings.sun_angle
    earlier_inputs, earlier = _latest.get(terrain.session_uid, (None, None))
    if earlier_inputs == inputs:
        return False
    sky.keep_current(terrain)
    lighting = ViewportLighting(
        torches.read_torches(terrain, render=False), sun.direction(terrain), sun.palette(terrain)
    )
    _latest[terrain.session_uid] = inputs, lighting
    return lighting != earlier
