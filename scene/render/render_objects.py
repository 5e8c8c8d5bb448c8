"""Gives one render its terrain, as objects that no file holds. Only the main thread may change them."""

from collections import Counter, defaultdict
from typing import NamedTuple

import bpy

from ...core.basics.jobs import Steps, between
from ...core.render.render_mesh import RenderMesh
from ..blender import borrowing, meshes, stand_in, visibility
from ..blender.stamps import BUILT_FROM, MADE_FROM
from ..blender.visibility import Placement
from ..edit import entries
from ..ground import bake_lookup, builds, dependents, following, pins
from ..look import inheriting, material
from ..session import live, terrains
from ..session.records import Slot
from ..stored import layer_reading
from . import adjustments, bakes, frames, shots, weather
from .camera_mesh import CameraMesh

IS_TEMPORARY = "karst_for_render"  # a collection property: its `PlaceKey`, as text


class PlaceKey(NamedTuple):
    """One place at which a terrain renders. All numbers are `session_uid`s."""

    scene: int
    instancers: tuple[int, ...]
    terrain: int


# The stamp and the mesh of each of a terrain's places, for the next render of the same shot.
_last_meshes = Slot[dict[PlaceKey, tuple[str, RenderMesh]]]()


class Render:
    """The terrains of one render. It holds no Blender data, since the user is free to work meanwhile."""

    def __init__(self, scenes: list[bpy.types.Scene]) -> None:
        """Begin a render of the first scene, whose strips and compositor render the others."""
        self.scenes = [scene.session_uid for scene in scenes]
        self.is_running = True
        self._builds: dict[PlaceKey, CameraMesh] = {}
        self._prepared_frame: dict[int, int] = {}  # by scene: the frame that its terrain was last made for
        self._steady_frames: dict[int, range] = {}  # by scene: the frames that can share one mesh
        self._changing_weather: set[int] = set()  # the scenes whose sky and materials may change

    def start(self) -> Steps[None]:
        """Make the terrain for each scene's current frame. Yields the progress."""
        live.render_notes.clear()
        scenes = self._scenes()
        stand_in.keep_spares(is_on=len(scenes) > 1)
        for terrain in terrains.in_file():
            dependents.update(terrain)
        places = _places(scenes)
        for last_meshes in _last_meshes.values():
            for key in last_meshes.keys() - places.keys():
                del last_meshes[key]
        for scene in scenes:
            weather.prepare(scene)
            if weather.may_differ(scene):
                self._changing_weather.add(scene.session_uid)
            # Scenes share materials, whose haze must be each one's own in turn.
            is_steady = len(scenes) == 1 and not frames.may_differ(scene)
            self._steady_frames[scene.session_uid] = shots.whole_range(scene) if is_steady else range(0)
        yield from self._update(scenes)
        if len(scenes) > 1:
            self._prepared_frame.clear()

    def is_due(self, scene: bpy.types.Scene) -> bool:
        """Return whether the frame that is about to render may need other terrain or weather."""
        return scene.session_uid in self._changing_weather or self._needs_terrain(scene)

    def _needs_terrain(self, scene: bpy.types.Scene) -> bool:
        if scene.session_uid not in self.scenes or not self._builds:
            return False
        prepared = self._prepared_frame.get(scene.session_uid)
        steady = self._steady_frames[scene.session_uid]
        if prepared in steady and scene.frame_current in steady:
            return False
        return len(self.scenes) > 1 or prepared != scene.frame_current

    def step(self, scene: bpy.types.Scene) -> Steps[None]:
        """Bring the terrain up to date for the frame that is about to render. Yields the progress."""
        if not self._needs_terrain(scene):
            weather.show(scene)
            return
        others = visibility.composited_scenes(scene)
        for other in others:
            other.frame_current = scene.frame_current
        yield from self._update([*others, scene])

    def remove(self) -> None:
        """Remove the render's objects, and put back the settings that it borrowed."""
        borrowing.give_back()
        stand_in.keep_spares(is_on=False)
        for collection in _temporary_collections().values():
            _remove_collection(collection)
        for build in self._builds.values():
            build.mesh.forget_columns()

    def _scenes(self) -> list[bpy.types.Scene]:
        """Return those of the render's scenes that still exist, in their order."""
        return [scene for uid in self.scenes for scene in bpy.data.scenes if scene.session_uid == uid]

    def _update(self, due: list[bpy.types.Scene]) -> Steps[None]:
        """Make the meshes and objects that these scenes need on their current frames. Yields the progress."""
        if not _places(due):
            return
        borrowing.give_back()
        for scene in due:
            self._plan(scene)
        baked = self._terrains_with_current_bakes()
        jobs = [key for key in self._builds if key.terrain not in baked]
        for done, key in enumerate(jobs):
            yield from between(done / len(jobs), (done + 1) / len(jobs), self._make_mesh(key))
        # The user may have changed the file while the meshes were made.
        places = _places(self._scenes())
        collections = _temporary_collections()
        for unused in collections.keys() - {repr(key) for key in jobs if key in places}:
            _remove_collection(collections[unused])
        for key, (scene, placed) in places.items():
            if key in jobs:
                _update_objects(key, scene, placed, self._builds[key], self._scenes())
            if key in self._builds:
                _borrow_settings(scene, placed, self._builds[key])
        for scene in due:
            weather.show(scene)

    def _plan(self, scene: bpy.types.Scene) -> None:
        """Plan a mesh for each place of a terrain in a scene, and note what will be missing from it."""
        uid = scene.session_uid
        self._builds = {key: build for key, build in self._builds.items() if key.scene != uid}
        strips = [strip for each in self._scenes() for strip in visibility.scene_strips(each)]
        cameras = [strip.scene_camera for strip in strips if strip.scene == scene and strip.scene_camera]
        may_have_changed = not self._steady_frames[uid] or uid in self._prepared_frame
        place_counts = Counter(key.terrain for key in _places(self._scenes()))
        with frames.evaluated(scene, anew=may_have_changed):
            for key, (_, placed) in _places([scene]).items():
                terrain = placed.obj
                weather.catch_up(terrain, scene)
                following.refresh(terrain)
                # A material reads the relief of only one mesh.
                has_material = place_counts[key.terrain] == 1 and not bakes.has_own_materials(terrain)
                self._builds[key] = CameraMesh(
                    placed, scene, strip_cameras=cameras, has_material=has_material
                )
                _note_problems(terrain)
        self._prepared_frame[uid] = scene.frame_current

    def _terrains_with_current_bakes(self) -> set[int]:
        """Return the terrains whose bakes can render in place of a fresh mesh.

        A bake must suit all of its terrain's places, since it cannot be hidden in only some.
        """
        suits_place = defaultdict(list)
        for key, (scene, placed) in _places(self._scenes()).items():
            bake = bake_lookup.find_bake(placed.obj)
            objects = bake_lookup.objects_in(bake)
            is_current = bake and key in self._builds and bake.get(MADE_FROM) == self._builds[key].stamp
            is_whole = objects and visibility.rendered_beside(placed, scene).issuperset(objects)
            suits_place[key.terrain].append(is_current and is_whole)
        return {uid for uid, answers in suits_place.items() if all(answers)}

    def _make_mesh(self, key: PlaceKey) -> Steps[None]:
        """Make the mesh of one place, or reuse the last one if it has the same stamp."""
        build = self._builds[key]
        last_meshes = _last_meshes.setdefault(key.terrain, {})
        stamp, older = last_meshes.pop(key, ("", None))
        if older and stamp == build.mesh_stamp:
            build.mesh = older
        else:
            if not self._steady_frames[key.scene]:
                build.mesh.keep_columns(older)
            del older  # frees its memory before the new one is made
            yield from build.steps
        last_meshes[key] = build.mesh_stamp, build.mesh


def _places(scenes: list[bpy.types.Scene]) -> dict[PlaceKey, tuple[bpy.types.Scene, Placement]]:
    """Return each place at which a terrain renders in these scenes."""
    places = {}
    for scene in scenes:
        for placed in visibility.terrains_in(scene):
            instancers = tuple(obj.session_uid for obj in placed.instancers)
            places[PlaceKey(scene.session_uid, instancers, placed.obj.session_uid)] = scene, placed
    return places


def _temporary_collections() -> dict[str, bpy.types.Collection]:
    """Return the collections that hold a render's objects, by the text of their `PlaceKey`."""
    return {each[IS_TEMPORARY]: each for each in bpy.data.collections if IS_TEMPORARY in each}


def _remove_collection(collection: bpy.types.Collection) -> None:
    if terrain := collection.get(BUILT_FROM):
        material.set_renders_relief(terrain, None)
    meshes.remove(list(collection.objects), collection)


def _add_note(terrain: bpy.types.Object, text: str) -> None:
    """Print a note on the render, and keep it for the Render panel. The same one is given only once."""
    notes = live.render_notes.setdefault(terrain.session_uid, [])
    if text not in notes:
        notes.append(text)
        print(f"Karst: {text}", flush=True)


def _update_objects(
    key: PlaceKey, scene: bpy.types.Scene, placed: Placement, build: CameraMesh, scenes: list[bpy.types.Scene]
) -> None:
    """Make the objects of one place of a terrain match its mesh."""
    terrain = placed.obj
    collection = _temporary_collections().get(repr(key))
    if collection is None:
        collection = _add_collection(key, scene, placed, scenes)
    if collection.get(MADE_FROM) != build.stamp:
        collection[MADE_FROM] = build.stamp
        earlier = list(collection.objects)
        ground, scenery = build.fill(terrain, collection, earlier, bakes.overrides_of(terrain))
        for obj in ground + scenery:
            obj.is_runtime_data = obj.data.is_runtime_data = True
        _note_compromises(terrain, build.mesh)
    inheriting.pass_on(placed, collection.objects)
    if placed.instancers:
        outermost = placed.instancers[0]
        terrain_to_instancer = outermost.matrix_world.inverted_safe() @ placed.matrix()
        for obj in collection.objects:
            obj.parent = outermost
            obj.matrix_parent_inverse = terrain_to_instancer
    _hide_bake(placed, scene)


def _add_collection(
    key: PlaceKey, scene: bpy.types.Scene, placed: Placement, scenes: list[bpy.types.Scene]
) -> bpy.types.Collection:
    """Add the collection for one place's objects. Of the render's `scenes`, only its own shows it."""
    home = builds.home_collection(placed.chain[0], scene)
    collection = builds.new_collection(placed.obj, "(render)", home)
    collection[IS_TEMPORARY] = repr(key)
    collection.is_runtime_data = collection.hide_viewport = True
    # Scenes that share the terrain's collection would each show the other's mesh too.
    for other in scenes:
        if other != scene:
            for view_layer in other.view_layers:
                _exclude(collection, view_layer.layer_collection)
    return collection


def _hide_bake(placed: Placement, scene: bpy.types.Scene) -> None:
    """Keep a terrain's bake out of this render, which has a fresh mesh."""
    terrain = placed.obj
    rendered = visibility.rendered_beside(placed, scene)
    baked = rendered.intersection(bake_lookup.objects_in(bake_lookup.find_bake(terrain)))
    if baked:
        _add_note(terrain, f"The bake of '{terrain.name}' is out of date, so a fresh mesh was rendered")
    for obj in baked:
        borrowing.borrow(obj, "hide_render", True)


def _exclude(collection: bpy.types.Collection, layer: bpy.types.LayerCollection) -> None:
    """Exclude a collection wherever it lies under a view layer's collection."""
    for child in layer.children:
        if child.collection == collection:
            child.exclude = True
        else:
            _exclude(collection, child)


def _note_problems(terrain: bpy.types.Object) -> None:
    """Tell the user of the pins and layers that have no effect."""
    for pin in pins.oversized_pins(terrain):
        _add_note(terrain, f"'{pin.name}' is empty, because it is too large for this voxel size")
    for number, problem in layer_reading.problems(terrain).items():
        name = terrain.karst.stack[entries.index_of(terrain, number)].name
        _add_note(terrain, f"The layer '{name}' does nothing: {problem}")


def _note_compromises(terrain: bpy.types.Object, mesh: RenderMesh) -> None:
    """Tell the user where a mesh differs from what the settings ask for."""
    if mesh.triangles > terrain.karst.max_triangles * 1e6:
        _add_note(
            terrain, f"The camera's path needs {mesh.triangles:,} triangles, which is past Max Triangles"
        )
    elif mesh.coarseness > 1:
        _add_note(
            terrain, f"To fit Max Triangles, the mesh was {mesh.coarseness:.1f} times as coarse as asked for"
        )
    if mesh.plant_share < 1:
        _add_note(terrain, f"Being so many, some plants reach only {mesh.plant_share:.0%} of their Distance")


def _borrow_settings(scene: bpy.types.Scene, placed: Placement, build: CameraMesh) -> None:
    """Change the user's settings as this render needs them, until it ends."""
    for obj in build.outdated_builds():
        borrowing.borrow(obj, "hide_render", True)
    if count := len(build.outdated):
        _add_note(placed.obj, f"{count} built objects were out of date or overlapped, and were left out")
    for adjustment in adjustments.needed(placed, scene, build.cameras()):
        borrowing.borrow(*adjustment)
