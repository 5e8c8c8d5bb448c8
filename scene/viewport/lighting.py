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
    torches: frozenset[Torch]
    towards_sun: Vector
    palette: Palette


_known = Slot[tuple[tuple, ViewportLighting]]()  # each after what it was made for


def in_viewport(terrain: bpy.types.Object) -> ViewportLighting:
    """As of the last `update`, which a draw handler must not call."""
    return _known[terrain.session_uid][1]


def update(terrain: bpy.types.Object) -> bool:
    """True if it has changed."""
    settings, uid = terrain.karst, terrain.session_uid
    placement = Space(terrain).placement.tobytes()
    made_for = live.state.lamp_changes, placement, settings.look, settings.sun_elevation, settings.sun_angle
    was_for, before = _known.get(uid, (None, None))
    if was_for == made_for:
        return False
    sky.keep_current(terrain)
    now = ViewportLighting(
        torches.read_torches(terrain, render=False), sun.direction(terrain), sun.palette(terrain)
    )
    _known[uid] = made_for, now
    return now != before
