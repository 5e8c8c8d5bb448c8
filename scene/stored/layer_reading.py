"""A terrain's layers as the core takes them. What has not changed stays the very same object."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import bpy
import numpy as np

from ...core.basics.errors import KarstError
from ...core.basics.limits import MAX_DISTANCE, MAX_HEIGHT, MAX_SHAPE_HEIGHT, MAX_STROKE_HEIGHT
from ...core.layers import heightmap_joining
from ...core.layers.curve_shapes import RIDGE, RIVER, ROAD, TUNNEL, curve_shape
from ...core.layers.heightmap import ADDED, NO_MAPS, REPLACING, MapLayer, Maps
from ...core.layers.mesh_shapes import Hull, MeshShape
from ...core.layers.shape import Shape
from ...core.layers.shape_stack import NO_SHAPES, ShapeStack
from ...core.shading.materials import MATERIALS
from ..blender import motion, space, stamps
from ..session import properties, signals, watch
from ..session.records import Slot
from ..settings.layer_settings import HEIGHTS, MESH_TYPES
from . import heightmap_store, layer_geometry, stamp_box
from .curves import radius_scale
from .layer_geometry import Geometry

_CURVE_KINDS = {"cut": TUNNEL, "add": RIDGE, "road": ROAD, "river": RIVER}


class Layers(NamedTuple):
    maps: Maps = NO_MAPS
    stack: ShapeStack = NO_SHAPES
    stamp: str = ""


class _Made(NamedTuple):
    inputs: tuple
    layer: Shape | MapLayer | str  # or what is wrong with it
    stamp: str


class _Source(NamedTuple):
    """What an object's geometry was read from, beyond the changes that Blender tells of."""

    hidden: str  # a stamp of its data, if Blender does not evaluate it
    metres: float  # in one of its own units, which sets how finely a curve is divided


@dataclass
class _Reader:
    moment: tuple = ()  # the view layer and the frame that it last read
    layers: Layers = field(default_factory=Layers)
    numbers: list[int] = field(default_factory=list)
    made: dict[int, _Made] = field(default_factory=dict)  # by entry
    geometries: dict[int, tuple[_Source, Geometry]] = field(
        default_factory=dict
    )  # by object, after its inputs
    hulls: dict[str, Hull] = field(default_factory=dict)  # by geometry
    joined: dict[heightmap_joining.Group, heightmap_joining.Group] = field(
        default_factory=dict
    )  # stamps that share edges

    def read(self, terrain: bpy.types.Object, depsgraph: bpy.types.Depsgraph, changes: watch.Changes) -> None:
        entries = terrain.karst.stack
        shown = {obj.original for obj in depsgraph.objects}
        listed = [(entry, entry.object) for entry in entries]
        objects = {obj for _, obj in listed} - {None}
        present = shown.union(*(scene.objects for scene in terrain.users_scene))
        if not terrain.users_scene:  # it is in a collection instance
            present.update(obj for obj in objects if obj.users_collection)
        hidden = {obj for obj in objects - shown if obj in present or obj.library or terrain.library}
        layer_geometry.evaluate_hidden(hidden | ({terrain} - shown))
        placement = np.array(layer_geometry.placement(terrain, is_evaluated=terrain in shown))
        to_metres = np.diag([1 / terrain.karst.units_per_metre] * 3 + [1])
        to_terrain = to_metres @ np.linalg.inv(placement)
        reshaped = set(changes.reshaped)
        for uid in reshaped:
            if uid in self.geometries and not self.geometries[uid][0].hidden:
                del self.geometries[uid]
        made: dict[int, _Made] = {}
        under_sculpt = 0
        properties.check_all_numbers(entries)
        for entry, obj in listed:
            kind = entry.kind
            if kind == "sculpt":
                under_sculpt = sum(isinstance(each.layer, Shape) for each in made.values())
            elif kind == "map" and entry.use:
                made[entry.number] = self._whole(entry)
            elif entry.use and (obj in shown or obj in hidden):
                if obj.parent == terrain and space.follows_only_a_terrain(obj):
                    # Not by way of the world, whose rounding would change it whenever the terrain moves.
                    matrix = to_metres @ np.array(obj.matrix_parent_inverse) @ np.array(obj.matrix_basis)
                else:
                    matrix = to_terrain @ np.array(layer_geometry.placement(obj, is_evaluated=obj in shown))
                made[entry.number] = self._placed(entry, matrix, depsgraph if obj in shown else None)
        self._keep(made, under_sculpt)
        changes.watched = {terrain.session_uid, *(obj.session_uid for obj in objects)}
        self.geometries = {uid: held for uid, held in self.geometries.items() if uid in changes.watched}
        self.hulls = {
            held.stamp: self.hulls[held.stamp]
            for _, held in self.geometries.values()
            if held.stamp in self.hulls
        }
        if hidden:  # evaluating them has made Blender update, which is no change of theirs
            bpy.context.evaluated_depsgraph_get()
        changes.has_hidden, changes.is_due = bool(hidden), False
        changes.reshaped -= reshaped

    def _keep(self, made: dict[int, _Made], under_sculpt: int) -> None:
        apart = [each.layer for each in made.values() if isinstance(each.layer, MapLayer)]
        self.joined = {
            group: self.joined.get(group) or heightmap_joining.join(group)
            for group in heightmap_joining.groups(apart)
        }
        joined = {
            old: new for group in self.joined for old, new in zip(group, self.joined[group], strict=True)
        }
        maps = Maps(joined.get(layer, layer) for layer in apart)
        stack = ShapeStack(
            tuple(each.layer for each in made.values() if isinstance(each.layer, Shape)), under_sculpt
        )
        before, used = self.layers, [each.stamp for each in made.values() if not isinstance(each.layer, str)]
        is_same = (stack.shapes, under_sculpt) == (before.stack.shapes, before.stack.under_sculpt)
        stamp = stamps.digest(" ".join(used), under_sculpt) if used else ""
        self.layers = Layers(
            before.maps if maps == before.maps else maps, before.stack if is_same else stack, stamp
        )
        self.made = made

    def _whole(self, entry: Any) -> _Made:
        name, heights = heightmap_store.load(entry.store, entry.name)
        inputs: tuple = name, entry.width, entry.length, entry.low, entry.high
        inputs += (entry.rotation,) if entry.rotation else ()  # so that bakes of format 1 stay current
        if (held := self.made.get(entry.number)) and held.inputs == inputs:
            return held
        try:
            return _Made(
                inputs, MapLayer.whole(heights, inputs[1:3], *inputs[3:]), stamps.digest(repr(inputs))
            )
        except KarstError as error:
            return _Made(inputs, str(error), "")

    def _placed(self, entry: Any, matrix: np.ndarray, depsgraph: bpy.types.Depsgraph | None) -> _Made:
        obj, settings = entry.object, tuple[Any, ...]()
        source: Any
        if entry.kind == "stamp":
            name, source = heightmap_store.load(obj.get(HEIGHTS), obj.name) if HEIGHTS in obj else ("", None)
            matrix, settings = matrix @ stamp_box.matrix_of(obj), (entry.stamp_mode, entry.fade)
            settings += (repr(obj[stamp_box.FLOOR]),) if stamp_box.FLOOR in obj else ()
        else:
            try:
                source = self._geometry(entry, depsgraph)
            except KarstError as error:
                return _Made((), str(error), "")
            name, settings = (
                source.stamp,
                (entry.mode, entry.blend, entry.material, entry.radius, entry.bank, entry.depth),
            )
        inputs = name, settings, matrix.tobytes()
        if (held := self.made.get(entry.number)) and held.inputs == inputs:
            return held
        try:
            if not np.isfinite(matrix).all():
                raise KarstError("its location, rotation or scale is not a number")
            # A curve is levelled by scaling it to zero along Z.
            if np.linalg.matrix_rank(matrix[:3, :3], 1e-9) < (1 if obj.type == "CURVE" else 3):
                raise KarstError("it has a scale of zero")
            layer = (
                _stamp(entry, source, matrix) if entry.kind == "stamp" else self._shape(entry, source, matrix)
            )
        except KarstError as error:
            return _Made(inputs, str(error), "")
        return _Made(inputs, layer, stamps.digest(name, repr(settings), matrix))

    def _geometry(self, entry: Any, depsgraph: bpy.types.Depsgraph | None) -> Geometry:
        obj = entry.object
        if obj.type not in {*MESH_TYPES, "CURVE"}:
            raise KarstError("it is no mesh and no curve")
        if stamps.BUILT_FROM in obj or obj.is_runtime_data:
            raise KarstError("it is made from a terrain. Use a copy of its mesh")
        metres = max(*map(abs, obj.scale), 1e-9) / entry.id_data.karst.units_per_metre
        inputs = _Source(
            "" if depsgraph else layer_geometry.inputs_stamp(obj), metres if obj.type == "CURVE" else 0
        )
        is_unknown = not depsgraph and motion.can_deform(obj)
        if is_unknown or (held := self.geometries.get(obj.session_uid)) is None or held[0] != inputs:
            found = (
                layer_geometry.evaluated(obj, depsgraph, metres)
                if depsgraph
                else layer_geometry.of_hidden(obj, metres)
            )
            held = self.geometries[obj.session_uid] = inputs, found
        return held[1]

    def _shape(self, entry: Any, source: Geometry, matrix: np.ndarray) -> Shape:
        material = list(MATERIALS).index(entry.material) if entry.material in MATERIALS else None
        if source.is_curve:
            scale = entry.radius * radius_scale(matrix)
            lines = [
                np.column_stack([line[:, :3] @ matrix[:3, :3].T + matrix[:3, 3], line[:, 3] * scale])
                for line in source.arrays
            ]
            if not all(np.isfinite(line).all() for line in lines):
                raise KarstError("it has points that are nowhere")
            shape = curve_shape(
                lines,
                _CURVE_KINDS[entry.mode],
                blend=entry.blend,
                material=material,
                bank=entry.bank,
                depth=entry.depth,
            )
        elif entry.mode in {"road", "river"}:
            raise KarstError(f"it is no curve, which a {entry.mode} needs")
        else:
            if source.stamp not in self.hulls:
                self.hulls[source.stamp] = Hull.from_triangles(*source.arrays)
            shape = MeshShape.from_hull(
                self.hulls[source.stamp],
                matrix,
                adds=entry.mode == "add",
                blend=entry.blend,
                material=material,
            )
        if abs(shape.boxes).max() > MAX_DISTANCE or abs(shape.boxes[..., 2]).max() > MAX_STROKE_HEIGHT:
            raise KarstError(
                f"it is too far away, or over {MAX_STROKE_HEIGHT:,.0f} m above or below the origin"
            )
        if np.diff(shape.boxes[..., 2]).max() > MAX_SHAPE_HEIGHT:
            raise KarstError(f"it is over {MAX_SHAPE_HEIGHT:,.0f} m high")
        return shape


def _stamp(entry: Any, heights: Any, matrix: np.ndarray) -> MapLayer:
    if heights is None:
        raise KarstError("it is no heightmap stamp")
    if abs(np.linalg.det(matrix[:2, :2])) < 1e-6 or abs(matrix[2, 2:]).sum() > MAX_HEIGHT:
        raise KarstError("it stands on its edge, or is too high")
    floor = entry.object.get(stamp_box.FLOOR)
    if floor is not None and not (isinstance(floor, float) and abs(floor * matrix[2, 2]) < 2 * MAX_HEIGHT):
        raise KarstError("its heights lie too far above or below its origin")
    mode = REPLACING if entry.stamp_mode == "replace" else ADDED
    return MapLayer.stamp(heights, matrix, mode, entry.fade, floor)


_readers = Slot[_Reader]()


def read_layers(terrain: bpy.types.Object) -> Layers:
    entries, uid = terrain.karst.stack, terrain.session_uid
    if not entries:
        _readers.pop(uid, None)
        watch.changes.pop(uid, None)
        return Layers()
    reader, numbers = _readers.setdefault(uid, _Reader()), [0] * len(entries)
    if not watch.is_drawing:
        changes = watch.changes.setdefault(uid, watch.Changes())
        depsgraph = bpy.context.evaluated_depsgraph_get()  # tells `watch` what a script has changed
        entries.foreach_get("number", numbers)
        scene = bpy.context.scene
        moment = scene.session_uid, bpy.context.view_layer.name, scene.frame_current_final
        if moment[:2] != reader.moment[:2]:
            changes.reshaped |= changes.watched
        if changes.is_due or numbers != reader.numbers or moment != reader.moment:
            reader.read(terrain, depsgraph, changes)
            reader.numbers, reader.moment = numbers, moment
    return reader.layers


def problems(terrain: bpy.types.Object) -> dict[int, str]:
    """By entry: why a layer does nothing, as it was last read."""
    made = _readers.get(terrain.session_uid, _Reader()).made
    return {number: each.layer for number, each in made.items() if isinstance(each.layer, str)}


def shape_of(terrain: bpy.types.Object, number: int) -> Shape | None:
    """As it was last read."""
    made = _readers.get(terrain.session_uid, _Reader()).made.get(number)
    return made.layer if made and isinstance(made.layer, Shape) else None


signals.freeing.connect(lambda keeping: heightmap_store.forget(is_all=not keeping))
