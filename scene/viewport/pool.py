"""The objects that show a terrain's streamed meshes. They are runtime data, so no file holds them.

Adding an object costs far more than refilling one, so they are reused. Each carries a stamp of what it holds,
so whatever undo or the user did to them, an update puts it right.
"""

import uuid
from collections.abc import Iterable

import bpy

from ...core.mesh.mesh import Mesh
from ..blender import meshes
from ..blender.space import Space
from ..blender.visibility import Placement
from ..look import inheriting
from ..session import live

OWNER, SIZE = "karst_owner", "karst_size"  # of a pool
STAMP, LIGHT, PLACING = (
    "karst_stamp",
    "karst_light",
    "karst_dress",
)  # of an object: its shape, light and placement
PLANTS = "plants"  # the stamp of the objects that `viewport_plants.show` keeps in a pool
EDITED = "edited"
GROWTH = 32  # objects added at a time

RUN = uuid.uuid4().hex[:8]  # serial numbers start again when the add-on is reloaded


def collections() -> list[bpy.types.Collection]:
    return [collection for collection in bpy.data.collections if OWNER in collection]


def remove_all_but(owners: Iterable[int]) -> None:
    """Also removes the copies that Blender makes along with a scene."""
    keep = set(owners)
    doomed = [
        pool
        for pool in collections()
        if pool[OWNER] not in keep or not pool.is_runtime_data or not pool.users
    ]
    if doomed:
        _rescue_strays(doomed)
        meshes.remove([obj for pool in doomed for obj in pool.objects if STAMP in obj], *doomed)
        _remove_leftovers()


def _rescue_strays(pools: list[bpy.types.Collection]) -> None:
    """The user's own objects would be lost with a runtime collection."""
    for pool in pools:
        for obj in [obj for obj in pool.objects if STAMP not in obj]:
            if len(obj.users_collection) == 1:
                bpy.context.scene.collection.objects.link(obj)
            pool.objects.unlink(obj)


def rescue_strays() -> None:
    _rescue_strays(collections())


def ensure_pool(terrain: bpy.types.Object) -> bpy.types.Collection:
    pool = next((pool for pool in collections() if pool[OWNER] == terrain.session_uid), None)
    if pool is None:
        pool = bpy.data.collections.new(f"{terrain.name} (live)")
        pool[OWNER], pool.is_runtime_data, pool.hide_select = terrain.session_uid, True, True
        pool.hide_render = True  # each render gets a mesh of its own
    for scene in terrain.users_scene:
        if pool not in scene.collection.children.values():
            scene.collection.children.link(pool)
    return pool


def _remove_leftovers() -> None:
    """Deleting a chunk or a pool by hand leaves data without users."""
    for blocks in (bpy.data.objects, bpy.data.meshes):
        bpy.data.batch_remove([block for block in blocks if not block.users and STAMP in block])


def grow(pool: bpy.types.Collection, count: int) -> list[bpy.types.Object]:
    added = [meshes.new_object("Karst Chunks") for _ in range(count)]
    for obj in added:
        obj.is_runtime_data = obj.data.is_runtime_data = True
        obj[STAMP] = obj.data[STAMP] = ""
        pool.objects.link(obj)
    return added


def show(terrain: bpy.types.Object, wanted: dict[Mesh, bpy.types.Material], *, is_busy: bool) -> bool:
    """Make the pool hold exactly these meshes. True if anything changed. When busy, it trusts its memory."""
    space, pool = Space(terrain), ensure_pool(terrain)
    missing = {f"{RUN}{mesh.shape}": mesh for mesh in wanted if len(mesh.triangles)}
    dresses = {
        each: str(hash((space.placement.tobytes(), each.session_uid))) for each in set(wanted.values())
    }
    now = {stamp: (mesh.serial, dresses[wanted[mesh]]) for stamp, mesh in missing.items()}
    before = live.pooled.pop(terrain.session_uid, {}) if is_busy else {}
    outdated, empty, changed = [], [], False
    for obj in pool.objects:
        stamp = obj.get(STAMP)
        if stamp in missing and before.get(stamp) == now[stamp]:
            del missing[stamp]
        elif stamp in {None, PLANTS}:
            continue
        elif obj.mode != "OBJECT":
            missing.pop(stamp, None)
            if obj.data.get(STAMP) != EDITED:  # so that it is filled again afterwards
                obj.data[STAMP] = EDITED
            now.pop(stamp, None)
        elif stamp != obj.data.get(STAMP) or (stamp and stamp not in missing):
            outdated.append(obj)
        elif not stamp:
            empty.append(obj)
        else:
            mesh = missing.pop(stamp)
            if obj.data.get(LIGHT) != str(mesh.serial):
                meshes.relight(obj, mesh)
                obj.data[LIGHT], changed = str(mesh.serial), True
            if obj.get(PLACING) != (dress := dresses[wanted[mesh]]):
                obj.matrix_world, obj[PLACING], changed = space.object_matrix(mesh.origin), dress, True
                meshes.set_material(obj, wanted[mesh])
    free = outdated + empty
    if len(pool.objects) != pool.get(SIZE):
        _remove_leftovers()
    if len(free) < len(missing):
        added = grow(pool, len(missing) - len(free) + GROWTH)
        for obj in added:  # now, since a first material makes Blender rebuild the depsgraph
            meshes.set_material(obj, next(iter(wanted.values())))
        inheriting.pass_on(Placement(terrain), added, hides=False)
        free += added
    if not is_busy:
        inheriting.pass_on(Placement(terrain), (obj for obj in pool.objects if STAMP in obj), hides=False)
    meshes.fill(dict(zip(free, missing.values(), strict=False)), space)
    for obj, (stamp, mesh) in zip(free, missing.items(), strict=False):
        meshes.set_material(obj, wanted[mesh])
        obj[STAMP] = obj.data[STAMP] = stamp
        obj.data[LIGHT], obj[PLACING] = str(mesh.serial), dresses[wanted[mesh]]
    for obj in outdated[len(missing) :]:
        obj.data.clear_geometry()
        obj[STAMP] = obj.data[STAMP] = ""
    pool[SIZE], live.pooled[terrain.session_uid] = len(pool.objects), now
    return changed or bool(missing or outdated)
