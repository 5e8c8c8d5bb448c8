"""Keeps a terrain's pins, bake and box builds in step with its object's own settings."""

import bpy

from ..blender.visibility import Placement
from ..look import inheriting
from . import bake_lookup, builds, pins


def update(terrain: bpy.types.Object) -> None:
    """Give them the terrain's holdout, visibility and the like."""
    if terrain.users < 2:  # each of them is a user
        return
    inheriting.pass_on(
        Placement(terrain),
        [*pins.find_pins(terrain), *bake_lookup.objects_in(bake_lookup.find_bake(terrain))],
    )
    # Box builds are ordinary objects, which can be rendered without their terrain.
    inheriting.pass_on(Placement(terrain), builds.in_place(terrain, terrain.children), hides=False)
