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

_clearings = Slot[tuple[str, Clearings]]()  # a stamp of what they were found for, and the clearings


def show(terrain: bpy.types.Object, stream: Stream, deadline: float, *, is_busy: bool) -> bool:
    """Keep the viewport's plants current, as one object for each kind. Return whether any changed."""
    settings = terrain.karst
    uid = terrain.session_uid
    collection = pool.ensure_pool(terrain)
    kinds = settings.growing if settings.viewport_plants else []
    objects = [obj for obj in collection.objects if obj.get(pool.STAMP) == pool.PLANTS]
    objects.sort(key=lambda obj: obj.name)
    if len(objects) > len(kinds):
        meshes.remove(objects[len(kinds) :])
    if not kinds:
        return bool(live.growths.pop(uid, None))
    if uid not in live.growths:
        live.growths[uid] = Growth()
    growth = live.growths[uid]
    is_hurried = is_busy or uid in live.drafts  # then the ground is about to change again
    flora = plants.flora_of(terrain)
    if not growth.follow(stream, flora, settings.viewport_plants, deadline, is_hurried=is_hurried):
        return False
    objects += pool.grow(collection, max(len(kinds) - len(objects), 0))
    clearings = _clearings_of(terrain)
    changed = False
    for obj, kind in zip(objects, kinds, strict=False):
        grown, revision = growth.plants[kind.species]
        stamp = stamps.digest(
            pool.RUN,
            revision,
            clearings.stamp,
            Space(terrain).placement,
            settings.far_radius,
            kind.collection.session_uid,
            plants.stamp_of_kind(terrain, kind),
        )
        if (obj.get(SHOWN), obj.data.get(SHOWN)) != (stamp, stamp):
            standing = grown.take(clearings.allows(grown.positions))
            plants.fill(obj, terrain, kind, standing, np.array([*stream.focus.centre, 0]))
            obj[SHOWN] = obj.data[SHOWN] = stamp
            obj[pool.STAMP] = obj.data[pool.STAMP] = pool.PLANTS
            changed = True
    inheriting.pass_on(Placement(terrain), objects, hides=False)
    return changed


def _clearings_of(terrain: bpy.types.Object) -> Clearings:
    """Return the terrain's clearings. They are kept until something moves, since finding them is slow."""
    if terrain.karst.keep_clear:
        bpy.context.evaluated_depsgraph_get()  # brings the matrices and bounds up to date
    outlines = []
    for parent in objects_of(terrain):
        for obj in (parent, *parent.children_recursive):
            outlines += [obj.name, obj.matrix_world, obj.bound_box, obj.empty_display_size, obj.mode]
    stamp = stamps.digest(Space(terrain).placement, terrain.karst.clear_margin, *outlines)
    earlier_stamp, clearings = _clearings.get(terrain.session_uid, (None, None))
    if clearings is None or earlier_stamp != stamp:
        clearings = Clearings(terrain)
        _clearings[terrain.session_uid] = stamp, clearings
    return clearings
