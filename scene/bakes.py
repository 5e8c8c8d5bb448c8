"""A bake: a camera's mesh, kept in the file."""

from collections import Counter
from pathlib import Path

import bpy
import numpy as np

from . import adjustments, builds, following, material, meshes, pins, shots, sky, stamps
from .camera_mesh import IS_SCENERY, CameraMesh, place_of, settings_stamp
from .nodes import images_in
from .stamps import BUILT_FROM, MADE_FROM

# Properties of a bake's collection. Its objects have the first too, and the panel checks the last three.
IS_BAKE, MATERIAL = "karst_for_camera", "karst_material"
SETTINGS, FRAMES, VIEWS = "karst_settings", "karst_frames", "karst_views"
VIEW_SIZE = 21  # the numbers of a row of `shots.view_of` before its centres


def of(terrain: bpy.types.Object) -> bpy.types.Collection | None:
    return next(
        (
            made
            for made in bpy.data.collections
            if made.get(IS_BAKE) and made.get(BUILT_FROM) == terrain and made.users
        ),
        None,
    )


def objects_in(bake: bpy.types.Collection | None) -> list[bpy.types.Object]:
    return [obj for obj in bake.objects if IS_BAKE in obj] if bake else []


class CameraBuild(CameraMesh):
    def finish(self, terrain: bpy.types.Object) -> list[bpy.types.Object]:
        """It replaces the last bake: two would overlap all the way to the horizon."""
        scene, bake = bpy.context.scene, of(terrain)
        materials = materials_of(terrain)
        meshes.remove(objects_in(bake))
        if bake is None:
            bake = builds.new_collection(terrain, "Bake", builds.home_of(terrain, scene))
        bake[IS_BAKE], bake[MADE_FROM], bake[SETTINGS] = True, self.stamp, self._settings
        bake.pop(VIEWS, None)  # assigning over an array of another length can crash
        bake[VIEWS] = (
            np.column_stack([self._views.eyes, self._views.pixels, self._views.planes.reshape(-1, 16)])
            .ravel()
            .tolist()
        )
        bake[FRAMES], bake[MATERIAL] = stamps.of(self._frames), material.of(terrain)
        for obj in builds.in_place(terrain, scene.objects):
            obj.hide_render |= obj.name in self.outdated
        following.refresh(terrain)
        objects, scenery = self.add_objects(terrain, bake, materials)
        for obj in objects + scenery:
            obj[IS_BAKE] = True
        return objects


class Bake(CameraBuild):
    """With all else that a render without Karst needs."""

    def finish(self, terrain: bpy.types.Object) -> list[bpy.types.Object]:
        objects, scene = super().finish(terrain), bpy.context.scene
        models = [obj for plant in terrain.karst.growing for obj in plant.collection.all_objects]
        _pack_textures([*objects_in(of(terrain)), *pins.of(terrain), *models])
        adjustments.keep(adjustments.needed(terrain, scene))
        sky.follow(terrain)
        material.refresh(terrain, scene)
        if bake := of(terrain):  # it would cover later strokes
            bake.hide_viewport = terrain.karst.show_live and not bpy.app.background
        return objects


def save_copy(baked: list[bpy.types.Object], path: Path) -> None:
    """Save the file with these terrains' bakes showing in place of their live ground."""
    flags = [(terrain.karst, "show_live") for terrain in baked] + [
        (of(terrain), "hide_viewport") for terrain in baked
    ]
    before = [getattr(*flag) for flag in flags]
    try:
        for owner, name in flags:
            setattr(owner, name, False)
        bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True, compress=True)
    finally:
        for (owner, name), value in zip(flags, before, strict=True):
            setattr(owner, name, value)


def materials_of(terrain: bpy.types.Object) -> dict:
    """What the user has given baked objects in place of the terrain's material: by place, and most (None)."""
    bake = of(terrain)
    given = bake and bake.get(MATERIAL)
    worn = {place_of(obj): obj.active_material for obj in objects_in(bake) if IS_SCENERY not in obj}
    worn = {place: material.of(terrain) if each == given else each for place, each in worn.items()}
    return worn and worn | {None: Counter(worn.values()).most_common(1)[0][0]}


def seems_current(terrain: bpy.types.Object, scene: bpy.types.Scene) -> bool:
    """As far as shows without stepping through the frames. Renders check the rest."""
    bake, camera, frames = of(terrain), shots.camera_at(scene, scene.frame_current), shots.frames_of(scene)
    if not (bake and camera) or bake.get(SETTINGS) != settings_stamp(terrain, scene):
        return False
    views = np.reshape(bake[VIEWS], (-1, VIEW_SIZE))
    if len(views) > 1 and bake[FRAMES] != stamps.of(frames):
        return False
    now = shots.view_of(terrain, camera, scene)[:VIEW_SIZE]
    return scene.frame_current not in frames or bool(
        np.isclose(views, now, rtol=1e-4, atol=2e-6).all(axis=1).any()
    )


def remove(terrain: bpy.types.Object) -> None:
    if bake := of(terrain):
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
