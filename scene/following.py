"""Brings up to date all that follows a terrain's ground."""

import bpy

from . import heirs, pins, resting


def refresh(terrain: bpy.types.Object, *, is_edit: bool = False) -> None:
    """Seat the objects that rest on the terrain, and bring its pins and builds up to date.

    With `is_edit`, the ground has just been sculpted, and objects keep the places that this gives them.
    """
    resting.refresh(terrain, is_edit=is_edit)  # first, because a resting torch lights the pins
    pins.refresh(terrain)
    heirs.update(terrain)
