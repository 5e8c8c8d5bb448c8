"""Passes a terrain's holdout, visibility, pass index and light group on to its objects. Loads no numba.

Each object records the values that it last inherited. So a value that the user sets on the object stays,
until the same setting changes on the terrain.
"""

from collections.abc import Iterable
from typing import Any

import bpy

from ..blender import motion
from ..blender.visibility import Placement
from . import instancing

INHERITED = "karst_inherited"  # an object property: the values that it inherited, apart from defaults
# The settings that are passed on, and Blender's default for each.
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
    values = _values_to_pass_on(terrain)
    # Animated settings get drivers, except under an instancer, where they are passed on anew for each frame.
    animated = set() if terrain.instancers else motion.animated_paths(terrain.obj).intersection(DEFAULTS)
    if not hides:
        values.pop("hide_render", None)
        animated.discard("hide_render")
    for obj in objects:
        before = _inherited(obj)
        if before != values:
            for name, default in DEFAULTS.items():
                if before.get(name, default) != values.get(name, default):
                    setattr(obj, name, values.get(name, default))
            obj[INHERITED] = values
            instancing.update_group_of(obj)
        if animated:
            for name in animated - motion.animated_paths(obj):
                _add_driver(obj, name, terrain.obj)


def _values_to_pass_on(terrain: Placement) -> dict[str, Any]:
    """Return the settings that differ from their defaults, on a terrain or on any of its instancers."""
    values = {}
    for owner in reversed(terrain.chain):  # the outermost comes last, and so wins
        for name, default in DEFAULTS.items():
            if getattr(owner, name) != default:
                values[name] = getattr(owner, name)
    return values


def _inherited(obj: bpy.types.Object) -> dict[str, Any]:
    """Return the values that an object last inherited, apart from defaults."""
    return obj[INHERITED].to_dict() if INHERITED in obj else {}


def _add_driver(obj: bpy.types.Object, name: str, terrain: bpy.types.Object) -> None:
    """Make one of an object's settings follow the terrain's."""
    driver = obj.driver_add(name).driver
    driver.type = "SUM"  # which needs no Python, so it also works on a farm without Karst
    target = driver.variables.new().targets[0]
    target.id = terrain
    target.data_path = name


def own_settings(obj: bpy.types.Object) -> dict[str, Any]:
    """Return the settings that the user has changed on an object, from those that it inherited."""
    inherited = DEFAULTS | _inherited(obj)
    names = DEFAULTS.keys() - motion.animated_paths(obj) - {"hide_render"}
    return {name: getattr(obj, name) for name in sorted(names) if getattr(obj, name) != inherited[name]}


def apply_overrides(obj: bpy.types.Object, terrain: bpy.types.Object, settings: dict[str, Any]) -> None:
    """Give a new object the terrain's settings, and then the user's own."""
    pass_on(Placement(terrain), [obj])
    for name, value in settings.items():
        setattr(obj, name, value)
