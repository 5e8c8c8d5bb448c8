"""The objects that show a terrain's streamed meshes. They are runtime data, so no file holds them.

Adding an object costs far more than refilling one, so they are reused. Each carries a stamp of what it holds,
so whatever undo or the user did to them, an update puts it right.
"""

from __future__ import annotations

import uuid
from collections.abc import Iterable
from typing import TYPE_CHECKING

import bpy

from ..blender import meshes
from ..blender.space import Space
from ..blender.visibility import Placement
from ..look import inheriting
from ..session import live

if TYPE_CHECKING:
    from ...core.mesh.mesh import Mesh

# Properties of a pool, which is a collection.
OWNER = "karst_owner"  # its terrain's `session_uid`
SIZE = "karst_size"  # how many objects it had after the last update

# Properties of a pool's objects and of their meshes.
STAMP = "karst_stamp"  # on both: the shape that it holds, or "" if it is empty
LIGHT = "karst_light"  # on the mesh: the serial number of the `Mesh` whose light it has
PLACING = "karst_placing"  # on the object: a hash of its terrain's placement and of its material

PLANTS = "plants"  # the stamp of the objects that `viewport_plants.show` keeps in a pool
EDITED = "edited"  # the stamp of a mesh that the user has taken out of Object Mode
SPARE_OBJECTS = 32  # how many more than it needs a pool gets when it grows

RUN = uuid.uuid4().hex[:8]  # goes into stamps, since serial numbers start again when the add-on is reloaded


def all_pools() -> list[bpy.types.Collection]:
    """Return the pools of all terrains."""
    return [collection for collection in bpy.data.collections if OWNER in collection]


def remove_all_but(owners: Iterable[int]) -> None:
    """Remove the pools of all terrains but these, and the copies that Blender makes along with a scene."""
    keep = set(owners)
    unwanted = [
        pool for pool in all_pools() if pool[OWNER] not in keep or not pool.is_runtime_data or not pool.users
    ]
    if unwanted:
        _rescue_strays_in(unwanted)
        meshes.remove([obj for pool in unwanted for obj in pool.objects if STAMP in obj], *unwanted)
        _remove_leftovers()


def _rescue_strays_in(pools: list[bpy.types.Collection]) -> None:
    """Move the user's own objects out of these pools, since they would be lost with a runtime collection."""
    for pool in pools:
        for obj in [obj for obj in pool.objects if STAMP not in obj]:
            if len(obj.users_collection) == 1:
                bpy.context.scene.collection.objects.link(obj)
            pool.objects.unlink(obj)


def rescue_strays() -> None:
    """Move the user's own objects out of all pools."""
    _rescue_strays_in(all_pools())


def ensure_pool(terrain: bpy.types.Object) -> bpy.types.Collection:
    """Return the terrain's pool, linked to each of its scenes. It is made if there is none."""
    pool = next((pool for pool in all_pools() if pool[OWNER] == terrain.session_uid), None)
    if pool is None:
        pool = bpy.data.collections.new(f"{terrain.name} (live)")
        pool[OWNER] = terrain.session_uid
        pool.is_runtime_data = True
        pool.hide_select = True
        pool.hide_render = True  # each render gets a mesh of its own
    for scene in terrain.users_scene:
        if pool not in scene.collection.children.values():
            scene.collection.children.link(pool)
    return pool


def _remove_leftovers() -> None:
    """Remove the data without users that is left when a chunk or a pool is deleted by hand."""
    for blocks in (bpy.data.objects, bpy.data.meshes):
        bpy.data.batch_remove([block for block in blocks if not block.users and STAMP in block])


def grow(pool: bpy.types.Collection, count: int) -> list[bpy.types.Object]:
    """Add empty objects to a pool, and return them."""
    added = [meshes.new_object("Karst Chunks") for _ in range(count)]
    for obj in added:
        obj.is_runtime_data = obj.data.is_runtime_data = True
        obj[STAMP] = obj.data[STAMP] = ""
        pool.objects.link(obj)
    return added


def _stamp_of(mesh: Mesh) -> str:
    return f"{RUN}{mesh.shape}"


def lacking(terrain: bpy.types.Object, wanted: Iterable[Mesh]) -> set[Mesh]:
    """Return those meshes of which it is known that no object of a terrain's pool holds them."""
    contents = live.pooled.get(terrain.session_uid)
    return set() if contents is None else {mesh for mesh in wanted if _stamp_of(mesh) not in contents}


def show(terrain: bpy.types.Object, wanted: dict[Mesh, bpy.types.Material], *, is_busy: bool) -> bool:
    """Make the pool hold exactly these meshes, with their materials. Return whether anything changed.

    With `is_busy`, it saves time by trusting that the objects are as the last call left them.
    """
    space = Space(terrain)
    pool = ensure_pool(terrain)
    missing = {_stamp_of(mesh): mesh for mesh in wanted if len(mesh.triangles)}  # by stamp
    placement = space.placement.tobytes()
    placings = {material: str(hash((placement, material.session_uid))) for material in set(wanted.values())}
    contents = {stamp: (mesh.serial, placings[wanted[mesh]]) for stamp, mesh in missing.items()}
    last_contents = live.pooled.pop(terrain.session_uid, {}) if is_busy else {}
    if contents and contents == last_contents:
        live.pooled[terrain.session_uid] = contents
        return False

    # Find the objects that already hold a wanted mesh, and those that are free for another.
    outdated = []
    empty = []
    changed = False
    for obj in pool.objects:
        stamp = obj.get(STAMP)
        if stamp in missing and last_contents.get(stamp) == contents[stamp]:
            del missing[stamp]
        elif stamp in {None, PLANTS}:
            continue
        elif obj.mode != "OBJECT":
            missing.pop(stamp, None)
            if obj.data.get(STAMP) != EDITED:  # so that it is filled again afterwards
                obj.data[STAMP] = EDITED
            contents.pop(stamp, None)
        elif stamp != obj.data.get(STAMP) or (stamp and stamp not in missing):
            outdated.append(obj)
        elif not stamp:
            empty.append(obj)
        else:
            mesh = missing.pop(stamp)
            material = wanted[mesh]
            changed |= _refresh(obj, mesh, material, placings[material], space)

    free = outdated + empty
    if len(pool.objects) != pool.get(SIZE):
        _remove_leftovers()
    if len(free) < len(missing):
        added = grow(pool, len(missing) - len(free) + SPARE_OBJECTS)
        for obj in added:  # at once, since a first material makes Blender rebuild the depsgraph
            meshes.set_material(obj, next(iter(wanted.values())))
        inheriting.pass_on(Placement(terrain), added, hides=False)
        free += added
    if not is_busy:
        inheriting.pass_on(Placement(terrain), (obj for obj in pool.objects if STAMP in obj), hides=False)

    # Put the missing meshes into free objects, and empty the outdated ones that are left over.
    meshes.fill(dict(zip(free, missing.values(), strict=False)), space)
    for obj, (stamp, mesh) in zip(free, missing.items(), strict=False):
        meshes.set_material(obj, wanted[mesh])
        obj[STAMP] = obj.data[STAMP] = stamp
        obj.data[LIGHT] = str(mesh.serial)
        obj[PLACING] = placings[wanted[mesh]]
    for obj in outdated[len(missing) :]:
        obj.data.clear_geometry()
        obj[STAMP] = obj.data[STAMP] = ""
    pool[SIZE] = len(pool.objects)
    live.pooled[terrain.session_uid] = contents
    return changed or bool(missing or outdated)


def _refresh(
    obj: bpy.types.Object, mesh: Mesh, material: bpy.types.Material, placing: str, space: Space
) -> bool:
    """Update the light, place and material of an object with a mesh's shape. Return whether it changed."""
    changed = False
    if obj.data.get(LIGHT) != str(mesh.serial):
        meshes.relight(obj, mesh)
        obj.data[LIGHT] = str(mesh.serial)
        changed = True
    if obj.get(PLACING) != placing:
        obj.matrix_world = space.object_matrix(mesh.origin)
        obj[PLACING] = placing
        meshes.set_material(obj, material)
        changed = True
    return changed
