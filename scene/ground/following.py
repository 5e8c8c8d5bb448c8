"""Brings up to date all that follows a terrain's ground. Loads no numba by itself."""

from contextlib import suppress

import bpy

from ...core.basics.errors import KarstError
from ..blender import compiler
from ..session import live, terrains


def refresh(terrain: bpy.types.Object, *, is_edit: bool = False) -> None:
    """Seat the objects that rest on the terrain, and bring its pins and builds up to date.

    With `is_edit`, the ground has just been sculpted, and objects keep the places that this gives them.
    """
    from . import dependents, pins, resting

    resting.refresh(terrain, is_edit=is_edit)  # first, because a resting torch lights the pins
    pins.refresh(terrain)
    dependents.update(terrain)


def refresh_if_ready(terrain: bpy.types.Object) -> None:
    """Do `refresh`, unless that would freeze the window on the first compile. It raises no `KarstError`."""
    if not (bpy.app.background or compiler.state.ready):
        return
    has_pins = terrain.users > 1  # each pin is a user
    if has_pins or terrain.session_uid in live.grounds or terrains.resting_objects(terrain):
        with suppress(KarstError):  # the next tick or render reports it
            refresh(terrain)


def note_ground() -> None:
    """Let resting objects learn their ground before a script changes it. In a window, a tick does that."""
    if bpy.app.background:
        for terrain in terrains.in_file():
            if terrain.session_uid not in live.grounds and terrains.resting_objects(terrain):
                from . import resting

                with suppress(KarstError):  # the next render reports it
                    resting.note_ground(terrain)
    live.wake()
