"""Brings up to date all that follows a terrain's ground."""

import bpy

from . import pins


def refresh(terrain: bpy.types.Object) -> None:
    """Refill the terrain's pins where its ground has changed."""
    pins.refresh(terrain)
