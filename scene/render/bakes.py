"""Bakes: a camera's mesh, kept in the file as ordinary objects."""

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
from ..look import inheriting, material
from ..stored import snapshot
from . import adjustments, frames, shots, weather
from .camera_mesh import IS_SCENERY, CameraMesh, UserOverrides, role_of, settings_stamp

# Properties of a bake's collection.
MATERIAL = "karst_material"  # the terrain's own when it was baked, to tell it from one that the user gave
WATER = "karst_water_material"  # likewise
SETTINGS = "karst_settings"  # its `settings_stamp`. The panel checks this and the next two.
FRAMES = "karst_frames"  # a stamp of the frames that were looked at
VIEWS = "karst_views"  # `shots.VIEW_SIZE` numbers for each view
LACKS = "karst_lacks"  # a sentence on the motion that it cannot hold

MAX_PROBES = 64  # frames on which such motion is looked for


class CameraBuild(CameraMesh):
    """The job of making a camera's mesh, which `finish` keeps as the terrain's bake."""

    def __init__(
        self,
        terrain: bpy.types.Object,
        scene: bpy.types.Scene,
        camera: bpy.types.Object | None = None,
        frames: list[int] | None = None,
    ) -> None:
        following.refresh(terrain)
        super().__init__(
            Placement(terrain), scene, camera, frames, has_material=not has_own_materials(terrain)
        )

    def _store(self, terrain: bpy.types.Object, result: None) -> list[bpy.types.Object]:
        """Replace the last bake, since two would overlap all the way to the horizon. Return the ground."""
        bake = find_bake(terrain)
        overrides = overrides_of(terrain)
        if bake is None:
            bake = builds.new_collection(terrain, "Bake", builds.home_collection(terrain, bpy.context.scene))
        bake[IS_BAKE] = True
        bake[MADE_FROM] = self.stamp
        bake[SETTINGS] = self._settings_stamp
        bake.pop(VIEWS, None)  # assigning over an array of another length can crash
        bake[VIEWS] = self._view_rows().ravel().tolist()
        bake[FRAMES] = stamps.digest(self._frames)
        bake[MATERIAL] = material.ensure_material(terrain)
        bake[WATER] = terrain.karst.water_material
        bake.pop(LACKS, None)
        for obj in self.outdated_builds():
            obj.hide_render = True
        ground, scenery = self.fill(terrain, bake, objects_in(bake), overrides)
        for obj in ground + scenery:
            obj[IS_BAKE] = True
        inheriting.pass_on(Placement(terrain), [*ground, *scenery, *pins.find_pins(terrain)])
        return ground

    def _view_rows(self) -> np.ndarray:
        """Return the views as (n, `shots.VIEW_SIZE`) rows, which `shots.is_same_view` can compare."""
        return np.column_stack([self._views.eyes, self._views.pixels, self._views.planes.reshape(-1, 16)])


class Bake(CameraBuild):
    """The job of baking for the scene's cameras, with all else that a render without Karst needs."""

    def __init__(self, terrain: bpy.types.Object, scene: bpy.types.Scene) -> None:
        with frames.evaluated(scene, anew=frames.may_differ(scene)):
            weather.catch_up(terrain, scene)
            super().__init__(terrain, scene)
        self.warning = self._motion_warning(terrain, scene)

    def _motion_warning(self, terrain: bpy.types.Object, scene: bpy.types.Scene) -> str:
        """Try other frames, and return a sentence on the first that needs another mesh, if there is one."""
        if not frames.may_differ(scene):
            return ""
        current_frame, subframe = scene.frame_current, scene.frame_subframe
        ground_stamp = snapshot.ground_stamp(terrain)
        climate = terrain.karst.climate
        plants_stamp = plants.stamp(terrain)
        baked_views = self._view_rows()
        try:
            for frame in shots.spread(self._frames, MAX_PROBES):
                scene.frame_set(frame)
                view = shots.view_of(Placement(terrain), shots.camera_at(scene, frame), scene)
                weather.catch_up(terrain, scene)
                if terrain.karst.climate.water_level != climate.water_level:
                    cause = "its water level changes"
                elif snapshot.ground_stamp(terrain) != ground_stamp:
                    has_same_snow = terrain.karst.snow_line == climate.snow_line
                    cause = "its layers move" if has_same_snow else "the snow on its blocks changes"
                elif plants.stamp(terrain) != plants_stamp:
                    cause = "what it keeps clear moves"
                elif not shots.is_same_view(baked_views, view):
                    cause = "a script moves the camera"
                else:
                    continue
                return (
                    f"The bake of '{terrain.name}' holds only frame {current_frame}, because {cause}. "
                    f"Frames such as {frame} need Karst to render"
                )
        finally:
            scene.frame_set(current_frame, subframe=subframe)
            weather.catch_up(terrain, scene)
        return ""

    def _store(self, terrain: bpy.types.Object, result: None) -> list[bpy.types.Object]:
        objects = super()._store(terrain, result)
        scene = bpy.context.scene
        models = [obj for plant in terrain.karst.growing for obj in plant.collection.all_objects]
        _pack_textures([*objects_in(find_bake(terrain)), *pins.find_pins(terrain), *models])
        adjustments.apply(adjustments.needed(Placement(terrain), scene, self.cameras()))
        weather.prepare(scene)
        weather.show(scene)
        material.refresh(terrain, scene)
        if bake := find_bake(terrain):
            # Beside the live terrain, it would cover later strokes.
            bake.hide_viewport = terrain.karst.show_live and not bpy.app.background
            if self.warning:
                bake[LACKS] = self.warning
                print(f"Karst: {self.warning}", file=sys.stderr, flush=True)
        return objects


def save_copy(baked: list[bpy.types.Object], path: Path) -> None:
    """Save the file with these terrains' bakes showing in place of their live ground."""
    flags = [(terrain.karst, "show_live") for terrain in baked]
    flags += [(find_bake(terrain), "hide_viewport") for terrain in baked]
    before = [getattr(owner, name) for owner, name in flags]
    try:
        for owner, name in flags:
            setattr(owner, name, False)
        bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True, compress=True)
    finally:
        for (owner, name), value in zip(flags, before, strict=True):
            setattr(owner, name, value)


def overrides_of(terrain: bpy.types.Object) -> dict[Any, UserOverrides]:
    """Return what the user has given the objects of the terrain's bake, by their `role_of`.

    The key None has what most of the ground was given.
    """
    if (bake := find_bake(terrain)) is None:
        return {}
    stock_materials = {bake.get(MATERIAL), bake.get(WATER, terrain.karst.water_material)}
    by_role: dict[Any, UserOverrides] = {}
    of_ground = []
    for obj in objects_in(bake):
        own_material = None if obj.active_material in stock_materials else obj.active_material
        overrides = UserOverrides(own_material, inheriting.own_settings(obj))
        by_role[role_of(obj)] = overrides
        if IS_SCENERY not in obj:
            of_ground.append(overrides)
    if of_ground:
        by_role[None] = max(of_ground, key=of_ground.count)
    return by_role


def has_own_materials(terrain: bpy.types.Object) -> bool:
    """Return whether the user has given any of the ground of a terrain's bake another material."""
    roles_of_ground = (each for role, each in overrides_of(terrain).items() if isinstance(role, tuple))
    return any(each.material for each in roles_of_ground)


def seems_current(terrain: bpy.types.Object, scene: bpy.types.Scene) -> bool:
    """Return whether the bake is up to date, as far as shows without stepping through the frames.

    Renders check the rest.
    """
    bake = find_bake(terrain)
    camera = shots.camera_at(scene, scene.frame_current)
    sampled_frames = shots.frames_of(scene)
    if not (bake and camera) or bake.get(SETTINGS) != settings_stamp(Placement(terrain), scene):
        return False
    baked_views = np.reshape(bake[VIEWS], (-1, shots.VIEW_SIZE))
    if len(baked_views) > 1 and bake[FRAMES] != stamps.digest(sampled_frames):
        return False
    view = shots.view_of(Placement(terrain), camera, scene)
    return scene.frame_current not in sampled_frames or shots.is_same_view(baked_views, view)


def remove(terrain: bpy.types.Object) -> None:
    """Delete the terrain's bake, if it has one. Its collection stays if the user has put anything in it."""
    if bake := find_bake(terrain):
        meshes.remove(objects_in(bake))
        material.set_bakes_relief(terrain, None)
        if bake.objects or bake.children:  # the user's own
            del bake[IS_BAKE]
        else:
            bpy.data.collections.remove(bake)


def _pack_textures(objects: list[bpy.types.Object]) -> None:
    """Pack the images that the objects' materials use into the file."""
    used_materials = {slot.material for obj in objects for slot in obj.material_slots} - {None}
    for used_material in used_materials:
        for image in set(images_in(used_material.node_tree)):
            is_on_disk = image.source == "FILE" and Path(bpy.path.abspath(image.filepath)).is_file()
            if not image.packed_file and not image.library and (is_on_disk or image.is_dirty):
                image.pack()
