"""Keeps the viewport's plants current, as objects in a terrain's pool."""

import bpy
import numpy as np

from ...core.detail.stream import Stream
from ...core.plants.growth import Growth
from ..blender import meshes, stamps
from ..blender.space import Space
from ..blender.visibility import Placement
from ..ground import plants
from ..ground.clearings import Clearings, objects_of
from ..look import inheriting
from ..session import live
from ..session.records import Slot
from . import pool

SHOWN = "karst_shown"  # a property of a viewport object and its mesh: what they were filled from

_clearings = Slot[tuple[str, Clearings]]()  # each after what it was made for


def show(terrain: bpy.types.Object, stream: Stream, deadline: float, *, is_busy: bool) -> bool:
    """Keep the viewport's plants current, in the terrain's pool. True if any object changed."""
    settings, uid, collection = terrain.karst, terrain.session_uid, pool.ensure_pool(terrain)
    kinds = settings.growing if settings.viewport_plants else []
    objects = sorted(
        (obj for obj in collection.objects if obj.get(pool.STAMP) == pool.PLANTS), key=lambda obj: obj.name
    )
    if len(objects) > len(kinds):
        meshes.remove(objects[len(kinds) :])
    if not kinds:
        return bool(live.growths.pop(uid, None))
    growth = live.growths.get(uid) or live.growths.setdefault(uid, Growth())
    is_hurried = is_busy or uid in live.drafts  # then the ground is about to change again
    if not growth.follow(
        stream, plants.flora_of(terrain), settings.viewport_plants, deadline, is_hurried=is_hurried
    ):
        return False
    objects += pool.grow(collection, max(len(kinds) - len(objects), 0))
    clearings, changed = _clearings_of(terrain), False
    for obj, kind in zip(objects, kinds, strict=False):
        grown, revision = growth.plants[kind.species]
        shown = stamps.digest(
            pool.RUN,
            revision,
            clearings.stamp,
            Space(terrain).placement,
            settings.far_radius,
            kind.collection.session_uid,
            plants.stamp_of_kind(terrain, kind),
        )
        if (obj.get(SHOWN), obj.data.get(SHOWN)) != (shown, shown):
            plants.fill(
                obj,
                terrain,
                kind,
                grown.take(clearings.spare(grown.positions)),
                np.array([*stream.focus.centre, 0]),
            )
            obj[SHOWN] = obj.data[SHOWN] = shown
            obj[pool.STAMP] = obj.data[pool.STAMP] = pool.PLANTS
            changed = True
    inheriting.pass_on(Placement(terrain), objects, hides=False)
    return changed


def _clearings_of(terrain: bpy.types.Object) -> Clearings:
    """Return the terrain's clearings. They are kept until something moves, since finding them is slow."""
    if terrain.karst.keep_clear:
        bpy.context.evaluated_depsgraph_get()  # brings the matrices and bounds up to date
    members = [member for obj in objects_of(terrain) for member in (obj, *obj.children_recursive)]
    outlines = (
        part
        for obj in members
        for part in (obj.name, obj.matrix_world, obj.bound_box, obj.empty_display_size, obj.mode)
    )
    made_for, uid = (
        stamps.digest(Space(terrain).placement, terrain.karst.clear_margin, *outlines),
        terrain.session_uid,
    )
    if uid not in _clearings or _clearings[uid][0] != made_for:
        _clearings[uid] = made_for, Clearings(terrain)
    return _clearings[uid][1]
