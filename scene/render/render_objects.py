"""Gives one render its terrain, as objects that no file holds. Only the main thread may change them."""

from collections import defaultdict
from itertools import chain

import bpy

from ...core.basics.jobs import Steps, between
from ...core.render.render_mesh import RenderMesh
from ..blender import borrowing, meshes, visibility
from ..blender.stamps import MADE_FROM
from ..blender.visibility import Placement
from ..edit import entries
from ..ground import bake_lookup, builds, dependents, following, pins
from ..look import inheriting, material, sky
from ..session import live, terrains
from ..session.records import Slot
from ..stored import layer_reading
from . import adjustments, bakes, frames, shots
from .camera_mesh import CameraMesh

IS_TEMPORARY = "karst_for_render"  # a collection property: its `Key`, as text

Key = tuple[int, ...]  # one place of a terrain, by `session_uid`: the scene, any instancers, and the terrain

# The mesh of each of a terrain's places, after its stamp, for the next render of the same shot.
_last_meshes = Slot[dict[Key, tuple[str, RenderMesh]]]()


class Render:
    """The terrains of one render. It holds no Blender data, since the user is free to work meanwhile."""

    def __init__(self, scenes: list[bpy.types.Scene]) -> None:
        """The first scene renders the others in turn."""
        self.scenes = [scene.session_uid for scene in scenes]
        self.is_running = True
        self._builds: dict[Key, CameraMesh] = {}
        self._prepared: dict[int, int] = {}  # by scene: the frame that its terrain was last made for
        self._steady: dict[int, range] = {}  # by scene: the frames that one terrain serves

    def start(self) -> Steps[None]:
        """Make the terrain for each scene's current frame. Yields the progress."""
        live.render_notes.clear()
        scenes = self._scenes()
        for terrain in terrains.in_file():
            dependents.update(terrain)
        places = _places(scenes)
        for last in _last_meshes.values():
            for key in last.keys() - places.keys():
                del last[key]
        for scene in scenes:
            # Scenes share materials, whose haze must be each one's own in turn.
            is_steady = len(scenes) == 1 and not frames.may_differ(scene)
            self._steady[scene.session_uid] = shots.whole_range(scene) if is_steady else range(0)
        yield from self._update(scenes)
        if len(scenes) > 1:
            self._prepared.clear()

    def is_due(self, scene: bpy.types.Scene) -> bool:
        """Return whether the frame that is about to render may need other terrain than the last."""
        if scene.session_uid not in self.scenes or not self._builds:
            return False
        prepared, steady = self._prepared.get(scene.session_uid), self._steady[scene.session_uid]
        if prepared in steady and scene.frame_current in steady:
            return False
        return len(self.scenes) > 1 or prepared != scene.frame_current

    def step(self, scene: bpy.types.Scene) -> Steps[None]:
        """Bring the terrain up to date for the frame that is about to render. Yields the progress."""
        others = visibility.composited_scenes(scene)
        for other in others:
            other.frame_current = scene.frame_current
        yield from self._update([*others, scene])

    def remove(self) -> None:
        borrowing.give_back()
        for collection in _collections().values():
            _remove(collection)
        for build in self._builds.values():
            build.mesh.forget_columns()

    def _scenes(self) -> list[bpy.types.Scene]:
        return [scene for uid in self.scenes for scene in bpy.data.scenes if scene.session_uid == uid]

    def _update(self, due: list[bpy.types.Scene]) -> Steps[None]:
        if not _places(due):
            return
        borrowing.give_back()
        for scene in due:
            self._plan(scene)
        baked = self._baked()
        jobs = [key for key in self._builds if key[-1] not in baked]
        for done, key in enumerate(jobs):
            yield from between(done / len(jobs), (done + 1) / len(jobs), self._make(key))
        places, collections = _places(self._scenes()), _collections()
        for unused in collections.keys() - {repr(key) for key in jobs if key in places}:
            _remove(collections[unused])
        for key, (scene, placed) in places.items():
            if key in jobs:
                _show(key, scene, placed, self._builds[key], self._scenes())
            if key in self._builds:
                _adjust(scene, placed, self._builds[key])
        for scene, placed in _places(due).values():
            sky.keep_current(placed.obj, scene)
            material.refresh(placed.obj, scene)

    def _plan(self, scene: bpy.types.Scene) -> None:
        uid = scene.session_uid
        self._builds = {key: build for key, build in self._builds.items() if key[0] != uid}
        strips = [strip for each in self._scenes() for strip in visibility.scene_strips(each)]
        cameras = [strip.scene_camera for strip in strips if strip.scene == scene and strip.scene_camera]
        with frames.evaluated(scene, anew=not self._steady[uid] or uid in self._prepared):
            for key, (_, placed) in _places([scene]).items():
                terrain = placed.obj
                following.refresh(terrain)
                self._builds[key] = CameraMesh(placed, scene, strip_cameras=cameras)
                for pin in pins.too_large(terrain):
                    _note(terrain, f"'{pin.name}' is empty, because it is too large for this voxel size")
                for number, problem in layer_reading.problems(terrain).items():
                    name = terrain.karst.stack[entries.index_of(terrain, number)].name
                    _note(terrain, f"The layer '{name}' does nothing: {problem}")
        self._prepared[uid] = scene.frame_current

    def _baked(self) -> set[int]:
        """Return the terrains whose bakes serve. A bake cannot be hidden in only some of its places."""
        serves = defaultdict(list)
        for key, (scene, placed) in _places(self._scenes()).items():
            bake = bake_lookup.find_bake(placed.obj)
            objects = bake_lookup.objects_in(bake)
            is_current = bake and key in self._builds and bake.get(MADE_FROM) == self._builds[key].stamp
            is_whole = objects and visibility.rendered_beside(placed, scene).issuperset(objects)
            serves[key[-1]].append(is_current and is_whole)
        return {uid for uid, answers in serves.items() if all(answers)}

    def _make(self, key: Key) -> Steps[None]:
        build = self._builds[key]
        last = _last_meshes.setdefault(key[-1], {})
        stamp, older = last.pop(key, ("", None))
        if older and stamp == build.mesh_stamp:
            build.mesh = older
        else:
            if not self._steady[key[0]]:
                build.mesh.keep_columns(older)
            del older
            yield from build.steps
        last[key] = build.mesh_stamp, build.mesh


def _places(scenes: list[bpy.types.Scene]) -> dict[Key, tuple[bpy.types.Scene, Placement]]:
    return {
        tuple(block.session_uid for block in (scene, *placed.chain)): (scene, placed)
        for scene in scenes
        for placed in visibility.terrains_in(scene)
    }


def _collections() -> dict[str, bpy.types.Collection]:
    return {each[IS_TEMPORARY]: each for each in bpy.data.collections if IS_TEMPORARY in each}


def _remove(collection: bpy.types.Collection) -> None:
    meshes.remove(list(collection.objects), collection)


def _note(terrain: bpy.types.Object, text: str) -> None:
    notes = live.render_notes.setdefault(terrain.session_uid, [])
    if text not in notes:
        notes.append(text)
        print(f"Karst: {text}", flush=True)


def _show(
    key: Key, scene: bpy.types.Scene, placed: Placement, build: CameraMesh, scenes: list[bpy.types.Scene]
) -> None:
    """Make the objects of one place of a terrain match its mesh."""
    terrain, collection = placed.obj, _collections().get(repr(key))
    if collection is None:
        collection = builds.new_collection(
            terrain, "(render)", builds.home_collection(placed.chain[0], scene)
        )
        collection[IS_TEMPORARY] = repr(key)
        collection.is_runtime_data = collection.hide_viewport = True
        for other in scenes:
            for view_layer in other.view_layers if other != scene else ():
                _exclude(collection, view_layer.layer_collection)
    if collection.get(MADE_FROM) != build.stamp:
        collection[MADE_FROM] = build.stamp
        for obj in chain(
            *build.fill(terrain, collection, list(collection.objects), bakes.overrides_of(terrain))
        ):
            obj.is_runtime_data = obj.data.is_runtime_data = True
        _note_compromises(terrain, build.mesh)
    inheriting.pass_on(placed, collection.objects)
    if placed.instancers:
        within = placed.chain[0].matrix_world.inverted_safe() @ placed.matrix()
        for obj in collection.objects:
            obj.parent, obj.matrix_parent_inverse = placed.chain[0], within
    baked = visibility.rendered_beside(placed, scene).intersection(
        bake_lookup.objects_in(bake_lookup.find_bake(terrain))
    )
    if baked:
        _note(terrain, f"The bake of '{terrain.name}' is out of date, so a fresh mesh was rendered")
    for obj in baked:
        borrowing.borrow(obj, "hide_render", True)


def _exclude(collection: bpy.types.Collection, layer: bpy.types.LayerCollection) -> None:
    """Scenes that share the terrain's collection would each show the other's mesh too."""
    for child in layer.children:
        if child.collection == collection:
            child.exclude = True
        else:
            _exclude(collection, child)


def _note_compromises(terrain: bpy.types.Object, mesh: RenderMesh) -> None:
    if mesh.triangles > terrain.karst.max_triangles * 1e6:
        _note(terrain, f"The camera's path needs {mesh.triangles:,} triangles, which is past Max Triangles")
    elif mesh.coarseness > 1:
        _note(
            terrain, f"To fit Max Triangles, the mesh was {mesh.coarseness:.1f} times as coarse as asked for"
        )
    if mesh.plant_share < 1:
        _note(terrain, f"Being so many, some plants reach only {mesh.plant_share:.0%} of their Distance")


def _adjust(scene: bpy.types.Scene, placed: Placement, build: CameraMesh) -> None:
    """Borrow the user's settings that this render needs otherwise."""
    for obj in filter(None, map(bpy.data.objects.get, build.outdated)):
        borrowing.borrow(obj, "hide_render", True)
    if count := len(build.outdated):
        _note(placed.obj, f"{count} built objects were out of date or overlapped, and were left out")
    for adjustment in adjustments.needed(placed, scene, build.cameras()):
        borrowing.borrow(*adjustment)
