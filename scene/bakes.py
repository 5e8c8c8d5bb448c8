"""The mesh for a camera, and the bake that keeps it in the file."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import bpy
import numpy as np

from ..core.errors import KarstError
from ..core.field.relief import FineRelief
from ..core.render_mesh import RenderMesh
from . import adjustments, builds, material, meshes, pins, shots, sky, stamps, torches, visibility
from .builds import CHUNKS, Build
from .stamps import BUILT_FROM, MADE_FROM

# Properties of a bake's collection. The last three are what the panel can check quickly.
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
    return [obj for obj in bake.objects if meshes.ORIGIN in obj] if bake else []


def _settings_stamp(terrain: bpy.types.Object, scene: bpy.types.Scene) -> str:
    settings, sources = terrain.karst, sorted(torches.of(terrain, render=True, still=True))
    still = [obj for obj in shots.props_of(scene) if not visibility.can_move(obj)]
    return stamps.of(
        stamps.of_shape(terrain),
        (settings.far_radius, settings.render_detail, settings.max_triangles, settings.relief),
        [(*torch.position, *torch.colour, torch.reach) for torch in sources],
        np.unique(shots.boxes_of(terrain, still).round(2), axis=0),
        sorted(pin[pins.REGION][:] for pin in pins.of(terrain)),
    )


class CameraBuild(Build):
    """For the scene's cameras over its path, or for one camera over some frames or as it is posed."""

    def __init__(
        self,
        terrain: bpy.types.Object,
        scene: bpy.types.Scene,
        camera: bpy.types.Object | None = None,
        frames: list[int] | None = None,
    ) -> None:
        for layer in scene.view_layers:
            layer.update()
        if camera:
            cameras = dict.fromkeys(
                shots.spread(sorted(frames or [scene.frame_current]), shots.MAX_VIEWS), camera
            )
        elif shots.camera_at(scene, 0) is None:
            raise KarstError("The scene has no camera")
        else:
            cameras = {frame: shots.camera_at(scene, frame) for frame in shots.frames_of(scene)}
        shot, self._frames = (
            shots.of(terrain, scene, cameras, as_posed=bool(camera) and not frames),
            list(cameras),
        )
        taken, self.outdated = _taken(terrain, scene)
        self._settings, self._views = _settings_stamp(terrain, scene), shot.views
        held = sorted((*place, *((min(zs), max(zs)) if zs else (0, 0))) for place, zs in taken.items())
        self.stamp = stamps.of(
            self._settings,
            shot.views.eyes,
            shot.views.pixels * 1e3,
            shot.views.planes[..., :3],
            shot.props,
            held,
        )
        pipeline = builds.pipeline_of(terrain, FineRelief(terrain.karst.relief, shot.props))
        self.mesh = RenderMesh(pipeline, shot, round(terrain.karst.max_triangles * 1e6), taken)
        self.steps: Iterator[float] = self.mesh.steps()

    def add_objects(
        self, terrain: bpy.types.Object, collection: bpy.types.Collection, materials: dict
    ) -> list[bpy.types.Object]:
        """`materials` are as `materials_of` gives them."""
        objects = builds.add_objects(terrain, collection, self.mesh.meshes)
        for obj in objects:
            meshes.attach(obj, terrain)
            if chosen := materials.get(_place_of(obj), materials.get(None)):
                meshes.set_material(obj, chosen)
        return objects

    def finish(self, terrain: bpy.types.Object) -> list[bpy.types.Object]:
        """It replaces the last bake: two would overlap all the way to the horizon."""
        scene, bake = bpy.context.scene, of(terrain)
        materials = materials_of(terrain)
        meshes.remove(objects_in(bake))
        if bake is None:
            bake = builds.new_collection(terrain, "Bake", home_of(terrain, scene))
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
        pins.refresh(terrain)
        return self.add_objects(terrain, bake, materials)


class Bake(CameraBuild):
    """With all else that a render without Karst needs."""

    def finish(self, terrain: bpy.types.Object) -> list[bpy.types.Object]:
        objects, scene = super().finish(terrain), bpy.context.scene
        _pack_textures([*objects, *pins.of(terrain)])
        adjustments.keep(adjustments.needed(terrain, scene))
        sky.follow(terrain)
        material.refresh(terrain, scene)
        if bake := of(terrain):
            bake.hide_viewport = (
                terrain.karst.show_live and not bpy.app.background
            )  # it would cover later strokes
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


def home_of(terrain: bpy.types.Object, scene: bpy.types.Scene) -> bpy.types.Collection:
    """The terrain's own collection, so that view layers treat the two alike."""
    inside = {scene.collection, *scene.collection.children_recursive}
    return next(
        (
            home
            for home in terrain.users_collection
            if home in inside and not home.library and not home.override_library
        ),
        scene.collection,
    )


def _taken(terrain: bpy.types.Object, scene: bpy.types.Scene) -> tuple[dict, set[str]]:
    """The chunks that pins and current box builds already render, and the names of the other box builds."""
    rendered, stamp = visibility.rendered(scene), stamps.of_shape(terrain)
    taken: dict = {
        place: None for pin in pins.of(terrain) if pin in rendered for place in pins.places(terrain, pin)
    }
    outdated = set()
    for obj in sorted(builds.in_place(terrain, rendered), key=lambda obj: obj.name):
        x, y, *ends = obj[CHUNKS]
        held = taken.get((x, y), set())
        if obj.get(MADE_FROM) != stamp or held is None or not held.isdisjoint(range(*ends)):
            outdated.add(obj.name)
        else:
            taken[x, y] = held.union(range(*ends))
    return taken, outdated


def _place_of(obj: bpy.types.Object) -> tuple:
    return tuple(obj[meshes.ORIGIN])


def materials_of(terrain: bpy.types.Object) -> dict:
    """What the user has given baked objects in place of the terrain's material: by place, and most (None)."""
    bake = of(terrain)
    given = bake and bake.get(MATERIAL)
    worn = {_place_of(obj): obj.active_material for obj in objects_in(bake)}
    worn = {place: material.of(terrain) if each == given else each for place, each in worn.items()}
    return worn and worn | {None: Counter(worn.values()).most_common(1)[0][0]}


def seems_current(terrain: bpy.types.Object, scene: bpy.types.Scene) -> bool:
    """As far as shows without stepping through the frames. Renders check the rest."""
    bake, camera, frames = of(terrain), shots.camera_at(scene, scene.frame_current), shots.frames_of(scene)
    if not (bake and camera) or bake.get(SETTINGS) != _settings_stamp(terrain, scene):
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


def _images(tree: bpy.types.NodeTree | None) -> Iterator[bpy.types.Image]:
    for node in tree.nodes if tree else ():
        yield from filter(None, [getattr(node, "image", None)])
        yield from _images(getattr(node, "node_tree", None))


def _pack_textures(objects: list[bpy.types.Object]) -> None:
    for each in {obj.active_material for obj in objects} - {None}:
        for image in set(_images(each.node_tree)):
            is_on_disk = image.source == "FILE" and Path(bpy.path.abspath(image.filepath)).is_file()
            if not image.packed_file and not image.library and (is_on_disk or image.is_dirty):
                image.pack()
