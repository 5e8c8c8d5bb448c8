"""Brings a scene's sky, air and materials to a frame, which needs no new mesh."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from functools import lru_cache

import bpy
import numpy as np

from ...core.columns import Pipeline
from ...core.detail.plan import ViewSettings
from ..blender import motion, stand_in, visibility
from ..blender.space import placement_of
from ..blender.visibility import Placement
from ..look import air, material, sky, sun, wind
from ..session import properties
from ..stored import snapshot
from . import shots


def _cameras(scene: bpy.types.Scene) -> set[bpy.types.Object]:
    return set(filter(None, (scene.camera, *(marker.camera for marker in scene.timeline_markers))))


def _light_may_differ(placed: Placement) -> bool:
    """Return whether a terrain's settings, its place or its sun may change from frame to frame."""
    lamp = sun.lamp_of(placed.obj)
    return bool(placed.obj.animation_data or placed.can_move or (lamp and motion.can_turn(lamp)))


def may_differ(scene: bpy.types.Scene) -> bool:
    """Return whether `visit` may write other values on other frames."""
    cameras = _cameras(scene)
    has_moving_eye = len(cameras) > 1 or any(map(motion.can_move, cameras))
    for placed in visibility.terrains_in(scene):
        settings = placed.obj.karst
        # An eye may go under water, and the clouds' shadows follow it.
        follows_eye = settings.has_water or (settings.clouds and air.is_physical(placed.obj))
        if _light_may_differ(placed) or air.is_drifting(placed.obj) or (has_moving_eye and follows_eye):
            return True
    return False


def prepare(scene: bpy.types.Scene) -> None:
    """Work out what `visit` needs of all the earlier frames."""
    for placed in visibility.terrains_in(scene):
        wind.follow(placed.obj, scene, anew=True)


def show(scene: bpy.types.Scene) -> None:
    """Write the values for the scene's current frame."""
    for _ in visit(scene, [scene.frame_current]):
        pass


def visit(scene: bpy.types.Scene, frames: Sequence[int]) -> Iterator[None]:
    """Write the values for each frame in turn, and yield after each. The scene stays on its own frame."""
    places = visibility.terrains_in(scene)
    if not places:
        return
    leader = sky.leader_of(scene)
    leading = next((placed for placed in places if placed.obj == leader), places[0])
    terrain = leading.obj
    objects = {obj for placed in places for obj in placed.chain} | _cameras(scene)
    objects.update(filter(None, [sun.lamp_of(terrain)]))
    is_light_steady = not any(map(_light_may_differ, places))
    field = snapshot.read_field(terrain)

    @lru_cache(maxsize=1)
    def pipeline_for(settings: ViewSettings) -> Pipeline:
        return Pipeline(field, *settings.meshing, water_level=settings.water_level)

    is_still = is_light_steady and not any(map(motion.can_move, _cameras(scene)))
    with nullcontext() if is_still else stand_in.scene_for(scene, objects) as stepped:
        for frame in frames:
            depsgraph, moment = None, frame + scene.frame_subframe
            if stepped:
                stepped.frame_set(frame, subframe=scene.frame_subframe)
                depsgraph = stepped.view_layers[0].depsgraph
            to_terrain = shots.matrix_to_terrain(leading, depsgraph)
            if frame == frames[0] or not is_light_steady:
                sky.show(terrain, scene, to_terrain, moment, depsgraph)
                for placed in places:
                    material.refresh(placed.obj, scene, depsgraph)
            elif air.is_drifting(terrain):
                air.store(scene, {air.SECONDS: air.seconds_at(scene, moment)})
            if camera := shots.camera_at(scene, frame):
                camera, now = (
                    each.evaluated_get(depsgraph) if depsgraph else each for each in (camera, terrain)
                )
                eye = to_terrain[:3] @ np.array(placement_of(camera).col[3])
                sky.show_from(
                    scene, eye, pipeline_for(ViewSettings.from_settings(now.karst)).water_round(eye)
                )
            yield


def catch_up(terrain: bpy.types.Object, scene: bpy.types.Scene) -> None:
    """Give a hidden terrain this frame's water level and snow line, since Blender does not animate it."""
    paths = motion.animated_paths(terrain) & {"karst.water_level", "karst.snow_line"}
    if paths and not terrain.visible_get():
        with stand_in.scene_for(scene, [terrain]) as stepped:
            stepped.frame_set(scene.frame_current, subframe=scene.frame_subframe)
            evaluated = terrain.evaluated_get(stepped.view_layers[0].depsgraph)
            values = {path.removeprefix("karst."): evaluated.path_resolve(path) for path in paths}
        with properties.batched_changes(terrain):
            for name, value in values.items():
                setattr(terrain.karst, name, value)
