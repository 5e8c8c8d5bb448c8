"""Keyframes that let a baked file animate its sky, air and materials without Karst.

They are in the saved file only. Karst adds them just before saving, and takes them out afterwards and on
opening. So they are never out of date, and never fight with the settings.
"""

from collections.abc import Iterator
from contextlib import suppress

import bpy
import numpy as np

from ...core.basics.errors import KarstError
from ..blender import motion, visibility
from ..ground.bake_lookup import find_bake
from ..look import air, cloud_shadows, material, sun, typed_values, world
from . import shots, weather
from .baked_key_removal import GROUP, IS_BAKED, remove_all

MAX_KEYS = 1000  # on each curve. A longer animation has them further apart than a frame.
_PLACEMENT = ("location", "rotation_euler", "rotation_quaternion", "rotation_axis_angle", "scale")

Channel = tuple[bpy.types.ID, str]  # a datablock, and a data path from it


def add_all() -> None:
    """Add the keys for each scene that has a bake, and whose weather may change."""
    remove_all()
    for scene in list(bpy.data.scenes):
        is_baked = any(find_bake(placed.obj) for placed in visibility.terrains_in(scene))
        if is_baked:
            with suppress(KarstError):  # the bake then shows as out of date
                _add(scene)


def _add(scene: bpy.types.Scene) -> None:
    weather.prepare(scene)
    weather.show(scene)
    if not weather.may_differ(scene):
        return
    frames = shots.spread(shots.whole_range(scene), MAX_KEYS)
    channels = [
        (block, path)
        for block, path in set(_channels(scene))
        if not block.library and path not in motion.animated_paths(block)
    ]
    try:
        rows = [
            [np.array(block.path_resolve(path), np.float64, ndmin=1) for block, path in channels]
            for _ in weather.visit(scene, frames)
        ]
    finally:
        weather.show(scene)
    for (block, path), values in zip(channels, zip(*rows, strict=True), strict=True):
        if np.ptp(values, axis=0).any():
            _key(block, path, frames, np.unwrap(values, axis=0) if "euler" in path else np.array(values))


def _channels(scene: bpy.types.Scene) -> Iterator[Channel]:
    """Yield all that `weather.visit` may write."""
    yield from ((scene, air.path_of(name)) for name in air.stored(scene) if name != air.LEADER)
    if shadows := cloud_shadows.find(scene):
        yield from ((shadows, name) for name in (*_PLACEMENT, "visible_shadow"))
    trees = [scene.world.node_tree] if world.is_karsts(scene.world) else []
    for placed in visibility.terrains_in(scene):
        trees += [each.node_tree for each in material.materials_led_by(placed.obj, scene) if each]
        if lamp := sun.lamp_of(placed.obj):
            yield from ((lamp, name) for name in _PLACEMENT)
            for each in filter(None, (lamp, sun.moon_of(lamp))):
                yield from ((each.data, name) for name in ("color", "energy"))
    for tree in filter(None, trees):
        for node in tree.nodes:
            written = node.get(typed_values.WRITTEN, {})
            inputs = (each for each in typed_values.free_inputs(node) if each.name in written)
            yield from ((tree, each.path_from_id("default_value")) for each in inputs)
            settings = (name for name in written.keys() if name in node.bl_rna.properties)  # noqa: SIM118
            yield from ((tree, node.path_from_id(name)) for name in settings)


def _key(block: bpy.types.ID, path: str, frames: list[int], values: np.ndarray) -> None:
    """Give a channel a key on each frame. `values` has a row for each frame, and a column for each curve."""
    animation = block.animation_data or block.animation_data_create()
    if animation.action is None:
        animation.action = bpy.data.actions.new(GROUP)
        animation.action[IS_BAKED] = True
    earlier = motion.animated_paths(block)
    block.keyframe_insert(path, frame=frames[0], group=GROUP)
    linear = bpy.types.Keyframe.bl_rna.properties["interpolation"].enum_items["LINEAR"].value
    for curves in motion.curve_sets(animation):
        for curve in [each for each in curves if each.data_path not in earlier]:
            curve.data_path = path  # which Blender 4.3 spells in another way for a group's properties
            keys = curve.keyframe_points
            keys.add(len(frames) - len(keys))
            keys.foreach_set("co", np.column_stack([frames, values[:, curve.array_index]]).ravel())
            keys.foreach_set("interpolation", [linear] * len(frames))
            curve.update()
