"""Keeps the viewport's plants current, as objects in a terrain's pool."""

from itertools import zip_longest

import bpy
import numpy as np

from ...core.detail.stream import Stream
from ...core.plants.growth import Growth
from ..blender import meshes, stamps
from ..blender.node_groups import ROLE
from ..blender.space import Space
from ..blender.visibility import Placement
from ..ground import plants
from ..ground.clearings import Clearings, objects_of
from ..look import inheriting
from ..session import live
from ..session.records import Slot
from ..settings.plant_settings import KarstPlant
from . import plant_instances, pool

SHOWN = "karst_shown"  # a property of a viewport object and its mesh: what they were filled from

_clearings = Slot[tuple[str, Clearings]]()  # a stamp of what they were found for, and the clearings
_models = Slot[
    tuple[int, dict[str, list]]
]()  # the `model_changes` when they were read, and the models by stamp


def show(terrain: bpy.types.Object, stream: Stream, deadline: float, *, is_busy: bool) -> bool:
    """Keep the viewport's plants current, and return whether any changed.

    Each kind has an object. That is hidden while Karst's shader draws the kind, in the ground's own light.
    """
    settings = terrain.karst
    uid = terrain.session_uid
    collection = pool.ensure_pool(terrain)
    kinds = settings.growing if settings.viewport_plants else []
    objects = [obj for obj in collection.objects if obj.get(pool.STAMP) == pool.PLANTS]
    objects.sort(key=lambda obj: obj.name)
    if len(objects) > len(kinds):
        meshes.remove(objects[len(kinds) :])
    if not kinds:
        plant_instances.shown.pop(uid, None)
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
    near = np.array([*stream.focus.centre, 0])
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
            plants.fill(obj, terrain, kind, grown.take(clearings.allows(grown.positions)), near)
            obj[SHOWN] = obj.data[SHOWN] = stamp
            obj[pool.STAMP] = obj.data[pool.STAMP] = pool.PLANTS
            changed = True
    inheriting.pass_on(Placement(terrain), objects, hides=False)

    earlier = {kind.stamp: kind.instances for kind in plant_instances.shown.get(uid, ())}
    shown = []
    for obj, kind in zip(objects, kinds if _has_shader(terrain) else (), strict=False):
        stamp = f"{obj[SHOWN]} {live.state.model_changes}"
        if stamp not in earlier:
            grown = growth.plants[kind.species].plants
            standing = grown.take(clearings.allows(grown.positions))
            earlier[stamp] = plant_instances.place(terrain, kind, standing, _models_of(terrain, kind), near)
        shown.append(plant_instances.Kind(stamp, earlier[stamp], _is_drawn_by_shader(kind)))
    changed |= shown != plant_instances.shown.get(uid, [])
    plant_instances.shown[uid] = shown
    for obj, drawn in zip_longest(objects, shown):
        is_hidden = bool(drawn and drawn.is_drawn and drawn.instances)
        if obj.name in bpy.context.view_layer.objects and obj.hide_get() != is_hidden:
            obj.hide_set(is_hidden)
    return changed


def _viewports() -> list[tuple[bpy.types.Scene, bpy.types.SpaceView3D]]:
    return [(window.scene, area.spaces.active) for window, area in live.areas() if area.type == "VIEW_3D"]


def _has_shader(terrain: bpy.types.Object) -> bool:
    """Return whether Karst's shader lights a terrain's plants. Files of release 0.1 keep Blender's light."""
    return terrain.karst.use_physical_sky and not (bpy.app.background or live.shows_node_material(terrain))


def _is_drawn_by_shader(kind: KarstPlant) -> bool:
    """Return whether no viewport needs a kind's object: for wires, Cycles or the user's materials."""
    return all(
        not (live.is_see_through(viewport) or live.is_path_traced(scene, viewport))
        and (viewport.shading.type == "SOLID" or ROLE in kind.collection)
        for scene, viewport in _viewports()
    )


def _models_of(terrain: bpy.types.Object, kind: KarstPlant) -> list[plant_instances.Model | None]:
    """Return a kind's models. They are kept until one changes, since reading them is slow."""
    stamp = f"{kind.collection.session_uid} {plants.stamp_of_kind(terrain, kind)}"
    changes, by_stamp = _models.get(terrain.session_uid, (-1, {}))
    if changes != live.state.model_changes or len(by_stamp) > 2 * len(terrain.karst.plants):
        by_stamp = {}
        _models[terrain.session_uid] = live.state.model_changes, by_stamp
    if stamp not in by_stamp:
        by_stamp[stamp] = plant_instances.read_models(kind.collection, terrain.karst.materials.rock.color[:])
    return by_stamp[stamp]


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
