"""A bake: a camera's mesh, kept in the file."""

import sys
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..blender import meshes, stamps
from ..blender.nodes import images_in
from ..blender.stamps import MADE_FROM
from ..blender.visibility import Placement
from ..ground import builds, following, pins, plants
from ..ground.bake_lookup import IS_BAKE, find_bake, objects_in
from ..look import inheriting, material, sky
from ..stored import snapshot
from . import adjustments, frames, shots
from .camera_mesh import IS_SCENERY, CameraMesh, UserOverrides, role_of, settings_stamp

# Properties of a bake's collection. The panel checks the last three.
MATERIAL, WATER = "karst_material", "karst_water_material"
SETTINGS, FRAMES, VIEWS = "karst_settings", "karst_frames", "karst_views"
LACKS = "karst_lacks"  # a sentence on the motion that it cannot hold
MAX_PROBES = 64  # frames on which such motion is looked for


class CameraBuild(CameraMesh):
    def __init__(
        self,
        terrain: bpy.types.Object,
        scene: bpy.types.Scene,
        camera: bpy.types.Object | None = None,
        frames: list[int] | None = None,
    ) -> None:
        following.refresh(terrain)
        super().__init__(Placement(terrain), scene, camera, frames)

    def _store(self, terrain: bpy.types.Object, result: None) -> list[bpy.types.Object]:
        """It replaces the last bake: two would overlap all the way to the horizon."""
        scene, bake = bpy.context.scene, find_bake(terrain)
        looks = overrides_of(terrain)
        if bake is None:
            bake = builds.new_collection(terrain, "Bake", builds.home_collection(terrain, scene))
        bake[IS_BAKE], bake[MADE_FROM], bake[SETTINGS] = True, self.stamp, self._settings
        bake.pop(VIEWS, None)  # assigning over an array of another length can crash
        bake[VIEWS] = self._view_rows().ravel().tolist()
        bake[FRAMES], bake[MATERIAL] = stamps.digest(self._frames), material.ensure_material(terrain)
        bake[WATER] = terrain.karst.water_material
        bake.pop(LACKS, None)
        for obj in filter(None, map(bpy.data.objects.get, self.outdated)):
            obj.hide_render = True
        objects, scenery = self.fill(terrain, bake, objects_in(bake), looks)
        for obj in objects + scenery:
            obj[IS_BAKE] = True
        inheriting.pass_on(Placement(terrain), [*objects, *scenery, *pins.find_pins(terrain)])
        return objects

    def _view_rows(self) -> np.ndarray:
        return np.column_stack([self._views.eyes, self._views.pixels, self._views.planes.reshape(-1, 16)])


class Bake(CameraBuild):
    """With all else that a render without Karst needs."""

    def __init__(self, terrain: bpy.types.Object, scene: bpy.types.Scene) -> None:
        with frames.evaluated(scene, anew=frames.may_differ(scene)):
            super().__init__(terrain, scene)
        self.warning = self._motion_not_held(terrain, scene)

    def _motion_not_held(self, terrain: bpy.types.Object, scene: bpy.types.Scene) -> str:
        """Try other frames, and return a sentence on the first that needs another mesh, if there is one."""
        if not frames.may_differ(scene):
            return ""
        now, subframe = scene.frame_current, scene.frame_subframe
        ground, clearings, rows = snapshot.ground_stamp(terrain), plants.stamp(terrain), self._view_rows()
        try:
            for frame in shots.spread(self._frames, MAX_PROBES):
                scene.frame_set(frame)
                view = shots.view_of(Placement(terrain), shots.camera_at(scene, frame), scene)
                if snapshot.ground_stamp(terrain) != ground:
                    cause = "its layers move"
                elif plants.stamp(terrain) != clearings:
                    cause = "what it keeps clear moves"
                elif not shots.is_same_view(rows, view):
                    cause = "a script moves the camera"
                else:
                    continue
                return (
                    f"The bake of '{terrain.name}' holds only frame {now}, because {cause}. "
                    f"Frames such as {frame} need Karst to render"
                )
        finally:
            scene.frame_set(now, subframe=subframe)
        return ""

    def _store(self, terrain: bpy.types.Object, result: None) -> list[bpy.types.Object]:
        objects, scene = super()._store(terrain, result), bpy.context.scene
        models = [obj for plant in terrain.karst.growing for obj in plant.collection.all_objects]
        _pack_textures([*objects_in(find_bake(terrain)), *pins.find_pins(terrain), *models])
        adjustments.keep(adjustments.needed(Placement(terrain), scene, self.cameras()))
        sky.keep_current(terrain, scene)
        material.refresh(terrain, scene)
        if bake := find_bake(terrain):  # it would cover later strokes
            bake.hide_viewport = terrain.karst.show_live and not bpy.app.background
            if self.warning:
                bake[LACKS] = self.warning
                print(f"Karst: {self.warning}", file=sys.stderr, flush=True)
        return objects


def save_copy(baked: list[bpy.types.Object], path: Path) -> None:
    """Save the file with these terrains' bakes showing in place of their live ground."""
    flags = [(terrain.karst, "show_live") for terrain in baked] + [
        (find_bake(terrain), "hide_viewport") for terrain in baked
    ]
    before = [getattr(*flag) for flag in flags]
    try:
        for owner, name in flags:
            setattr(owner, name, False)
        bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True, compress=True)
    finally:
        for (owner, name), value in zip(flags, before, strict=True):
            setattr(owner, name, value)


def overrides_of(terrain: bpy.types.Object) -> dict[Any, UserOverrides]:
    """Return what the user has given baked objects: by `role_of`, and what most of the ground has (None)."""
    if (bake := find_bake(terrain)) is None:
        return {}
    stock = {bake.get(MATERIAL), bake.get(WATER, terrain.karst.water_material)}
    looks: dict[Any, UserOverrides] = {}
    ground = []
    for obj in objects_in(bake):
        look = UserOverrides(
            None if obj.active_material in stock else obj.active_material, inheriting.own_settings(obj)
        )
        looks[role_of(obj)] = look
        if IS_SCENERY not in obj:
            ground.append(look)
    if ground:
        looks[None] = max(ground, key=ground.count)
    return looks


def seems_current(terrain: bpy.types.Object, scene: bpy.types.Scene) -> bool:
    """As far as shows without stepping through the frames. Renders check the rest."""
    bake, camera, path = (
        find_bake(terrain),
        shots.camera_at(scene, scene.frame_current),
        shots.frames_of(scene),
    )
    if not (bake and camera) or bake.get(SETTINGS) != settings_stamp(Placement(terrain), scene):
        return False
    views = np.reshape(bake[VIEWS], (-1, shots.VIEW_SIZE))
    if len(views) > 1 and bake[FRAMES] != stamps.digest(path):
        return False
    now = shots.view_of(Placement(terrain), camera, scene)
    return scene.frame_current not in path or shots.is_same_view(views, now)


def remove(terrain: bpy.types.Object) -> None:
    if bake := find_bake(terrain):
        meshes.remove(objects_in(bake))
        if bake.objects or bake.children:  # the user's own
            del bake[IS_BAKE]
        else:
            bpy.data.collections.remove(bake)


def _pack_textures(objects: list[bpy.types.Object]) -> None:
    for each in {slot.material for obj in objects for slot in obj.material_slots} - {None}:
        for image in set(images_in(each.node_tree)):
            is_on_disk = image.source == "FILE" and Path(bpy.path.abspath(image.filepath)).is_file()
            if not image.packed_file and not image.library and (is_on_disk or image.is_dirty):
                image.pack()
