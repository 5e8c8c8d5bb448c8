"""Gives one render its terrain, as objects that no file holds. Only the main thread may call this."""

from collections.abc import Iterator
from itertools import chain

import bpy

from ..core.errors import KarstError
from ..core.render_mesh import RenderMesh
from . import adjustments, bakes, borrowing, builds, following, live, material, meshes, pins, sky, visibility
from .camera_mesh import CameraMesh
from .stack import entries, reading
from .stamps import MADE_FROM

IS_TEMPORARY = "karst_for_render"  # a collection property

_last: dict[int, tuple[str, RenderMesh]] = {}  # by terrain, for the next render of the same shot


def add(scenes: list[bpy.types.Scene]) -> Iterator[float]:
    """Yields its progress."""
    remove()
    live.state.render_notes.clear()
    jobs: dict[int, bpy.types.Scene] = {}
    for scene in reversed(scenes):
        rendered = visibility.rendered(scene)
        jobs |= {terrain.session_uid: scene for terrain in live.terrains() if terrain in rendered}
        for collection in {obj.instance_collection for obj in rendered} - {None}:
            for terrain in set(live.terrains()).intersection(collection.all_objects):
                if bakes.of(terrain) is None:
                    _note(
                        terrain.session_uid,
                        f"'{terrain.name}' renders in a collection instance only if it is baked",
                    )
    for uid in _last.keys() - jobs.keys():
        del _last[uid]
    for done, (uid, scene) in enumerate(jobs.items()):
        try:
            yield from ((done + share) / len(jobs) for share in _add(uid, scene))
        except KarstError as error:
            _note(uid, f"The render has no terrain: {error}")


def _note(uid: int, text: str) -> None:
    live.state.render_notes.setdefault(uid, []).append(text)
    print(f"Karst: {text}", flush=True)


def _add(uid: int, scene: bpy.types.Scene) -> Iterator[float]:
    if (terrain := live.find(uid)) is None:
        return
    following.refresh(terrain)
    for pin in pins.too_large(terrain):
        _note(uid, f"'{pin.name}' is empty, because it is too large for this voxel size")
    build, bake = CameraMesh(terrain, scene), bakes.of(terrain)
    for number, problem in reading.problems(terrain).items():
        name = terrain.karst.stack[entries.index_of(terrain, number)].name
        _note(uid, f"The layer '{name}' does nothing: {problem}")
    baked = bakes.objects_in(bake)
    is_baked = bool(baked and bake and bake.get(MADE_FROM) == build.stamp) and visibility.rendered(
        scene
    ).issuperset(baked)
    if not is_baked:
        stamp, mesh = _last.pop(uid, ("", build.mesh))
        if stamp == build.stamp:
            build.mesh = mesh
        else:
            del mesh
            yield from build.steps
        _last[uid] = build.stamp, build.mesh
        if (terrain := live.find(uid)) is None:  # the user is free to work meanwhile
            return
        _stand_in(terrain, scene, build)
    for obj in filter(None, map(bpy.data.objects.get, build.outdated)):
        borrowing.borrow(obj, "hide_render", True)
    if build.outdated:
        _note(uid, f"{len(build.outdated)} built objects were out of date or overlapped, and were left out")
    for adjustment in adjustments.needed(terrain, scene):
        borrowing.borrow(*adjustment)
    sky.follow(terrain)
    material.refresh(terrain, scene)


def _stand_in(terrain: bpy.types.Object, scene: bpy.types.Scene, build: CameraMesh) -> None:
    uid, baked = (
        terrain.session_uid,
        visibility.rendered(scene).intersection(bakes.objects_in(bakes.of(terrain))),
    )
    if baked:
        _note(uid, f"The bake of '{terrain.name}' is out of date, so a fresh mesh was rendered")
    if build.mesh.triangles > terrain.karst.max_triangles * 1e6:
        _note(uid, f"The camera's path needs {build.mesh.triangles:,} triangles, which is past Max Triangles")
    elif build.mesh.coarseness > 1:
        _note(
            uid,
            f"To fit Max Triangles, the mesh was {build.mesh.coarseness:.1f} times as coarse as asked for",
        )
    if build.mesh.plant_share < 1:
        _note(
            uid,
            f"Being so many, some plants reach only {build.mesh.plant_share:.0%} of their Distance",
        )
    for obj in baked:
        borrowing.borrow(obj, "hide_render", True)
    collection = builds.new_collection(terrain, "(render)", builds.home_of(terrain, scene))
    collection[IS_TEMPORARY] = collection.is_runtime_data = collection.hide_viewport = True
    for obj in chain(*build.add_objects(terrain, collection, bakes.materials_of(terrain))):
        obj.is_runtime_data = obj.data.is_runtime_data = True
        if terrain.animation_data:
            _hide_with(obj, terrain)


def _hide_with(obj: bpy.types.Object, terrain: bpy.types.Object) -> None:
    driver = obj.driver_add("hide_render").driver
    driver.type, (target, *_) = "SUM", driver.variables.new().targets
    target.id, target.data_path = terrain, "hide_render"


def remove() -> None:
    borrowing.give_back()
    for collection in [collection for collection in bpy.data.collections if IS_TEMPORARY in collection]:
        meshes.remove(list(collection.objects), collection)


def forget() -> None:
    _last.clear()
