"""Keeps a terrain's pins, bake and box builds in step with its object's own settings."""

import bpy

from ..blender.visibility import Placement
from ..look import inheriting
from . import bake_lookup, builds, pins


def update(terrain: bpy.types.Object) -> None:
    """Give a terrain's pins, bake and box builds its holdout, its visibility and the like."""
    if terrain.users < 2:  # each of them would be a user, besides its collection
        return
    pinned = pins.find_pins(terrain)
    baked = bake_lookup.objects_in(bake_lookup.find_bake(terrain))
    inheriting.pass_on(Placement(terrain), [*pinned, *baked])
    # Box builds are ordinary objects, which can be rendered without their terrain.
    inheriting.pass_on(Placement(terrain), builds.unmoved_builds(terrain, terrain.children), hides=False)
