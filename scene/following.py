"""Brings up to date all that follows a terrain's ground."""

import bpy

from . import pins, resting


def refresh(terrain: bpy.types.Object, *, is_edit: bool = False) -> None:
    """Seat the objects that rest on the terrain, and remake its pins where its ground has changed.

    With `is_edit`, the ground has just been sculpted, and objects keep the places that this gives them.
    """
    resting.refresh(terrain, is_edit=is_edit)  # first, because a resting torch lights the pins
    pins.refresh(terrain)
