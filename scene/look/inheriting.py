"""Passes a terrain's holdout, visibility, pass index and light group on to its objects. Loads no numba.

Each object notes what it was last given. What the user then sets on it stays until the terrain's own changes.
"""

from collections.abc import Iterable
from typing import Any

import bpy

from ..blender import motion
from ..blender.visibility import Placement
from . import instancing

GIVEN = "karst_inherited"  # an object property: the values that it was given, where they are not the defaults
DEFAULTS: dict[str, Any] = {
    "hide_render": False,
    "is_holdout": False,
    "is_shadow_catcher": False,
    "visible_camera": True,
    "visible_diffuse": True,
    "visible_glossy": True,
    "visible_transmission": True,
    "visible_volume_scatter": True,
    "visible_shadow": True,
    "hide_probe_volume": False,
    "hide_probe_sphere": False,
    "hide_probe_plane": False,
    "pass_index": 0,
    "lightgroup": "",
}


def pass_on(terrain: Placement, objects: Iterable[bpy.types.Object], *, hides: bool = True) -> None:
    """Give objects the terrain's settings. With `hides`, they are disabled in renders along with it."""
    # Of a terrain and its instancers, the outermost that has set something has the last word.
    given = {
        name: getattr(owner, name)
        for owner in reversed(terrain.chain)
        for name, default in DEFAULTS.items()
        if getattr(owner, name) != default and (hides or name != "hide_render")
    }
    # An instance is given its values anew for each frame.
    keyed = set() if terrain.instancers else motion.animated_paths(terrain.obj).intersection(DEFAULTS)
    if not hides:
        keyed.discard("hide_render")
    for obj in objects:
        before = _given(obj)
        if before != given:
            for name, default in DEFAULTS.items():
                if before.get(name, default) != given.get(name, default):
                    setattr(obj, name, given.get(name, default))
            obj[GIVEN] = given
            instancing.update_group_of(obj)
        for name in keyed - motion.animated_paths(obj) if keyed else ():
            _drive(obj, name, terrain.obj)


def _given(obj: bpy.types.Object) -> dict[str, Any]:
    return obj[GIVEN].to_dict() if GIVEN in obj else {}


def _drive(obj: bpy.types.Object, name: str, terrain: bpy.types.Object) -> None:
    """A sum needs no Python, so it also works on a farm without Karst."""
    driver = obj.driver_add(name).driver
    driver.type = "SUM"
    target = driver.variables.new().targets[0]
    target.id, target.data_path = terrain, name


def own_settings(obj: bpy.types.Object) -> dict[str, Any]:
    """Return what the user has set on an object, in place of what it was given."""
    given = DEFAULTS | _given(obj)
    names = DEFAULTS.keys() - motion.animated_paths(obj) - {"hide_render"}
    return {name: getattr(obj, name) for name in sorted(names) if getattr(obj, name) != given[name]}


def override(obj: bpy.types.Object, terrain: bpy.types.Object, settings: dict[str, Any]) -> None:
    """Give a new object the terrain's settings, and then the user's own."""
    pass_on(Placement(terrain), [obj])
    for name, value in settings.items():
        setattr(obj, name, value)
