"""Reads a terrain's layers into the core's form. A layer that has not changed stays the very same object."""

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

_CURVE_KINDS = {"cut": TUNNEL, "add": RIDGE, "road": ROAD, "river": RIVER}  # by a layer's mode
_ZERO_SCALE = 1e-9  # a scale of this or less counts as zero
_MIN_FOOTPRINT = 1e-6  # a stamp whose matrix scales areas by less, seen from above, stands on its edge


class Layers(NamedTuple):
    """A terrain's heightmaps and shapes, and a stamp of them all, which is empty if there are none."""

    maps: Maps = NO_MAPS
    stack: ShapeStack = NO_SHAPES
    stamp: str = ""


class _Result(NamedTuple):
    """The outcome of reading one entry of the list."""

    inputs: tuple  # while these stay equal, the result is used again
    layer: Shape | MapLayer | str  # or a text that says what is wrong with it
    stamp: str


class _Source(NamedTuple):
    """What an object's geometry was read from, beyond the changes that Blender tells of."""

    hidden_stamp: str  # a stamp of its data if Blender does not evaluate it, and otherwise empty
    metres: float  # in one of a curve's own units, which sets how finely it is divided. 0 for a mesh.


class _CachedGeometry(NamedTuple):
    source: _Source
    geometry: Geometry


class _Moment(NamedTuple):
    """Where and when layers are read."""

    scene: int  # its `session_uid`
    view_layer: str
    frame: float

    def has_view_layer_of(self, other: "_Moment | None") -> bool:
        """Return whether both are in the same view layer of the same scene."""
        return other is not None and (self.scene, self.view_layer) == (other.scene, other.view_layer)


@dataclass
class _Reader:
    """Reads one terrain's layers, and caches all that it need not work out again."""

    moment: _Moment | None = None  # of the last reading
    layers: Layers = field(default_factory=Layers)
    numbers: list[int] = field(default_factory=list)  # of the entries at the last reading, in their order
    results: dict[int, _Result] = field(default_factory=dict)  # by entry's number
    geometries: dict[int, _CachedGeometry] = field(default_factory=dict)  # by object's `session_uid`
    hulls: dict[str, Hull] = field(default_factory=dict)  # by geometry's stamp
    # For each group of heightmap stamps that share edges: the same stamps, joined.
    joined: dict[heightmap_joining.Group, heightmap_joining.Group] = field(default_factory=dict)

    def read(self, terrain: bpy.types.Object, depsgraph: bpy.types.Depsgraph, changes: watch.Changes) -> None:
        """Bring `layers` up to date with the terrain's list, and mark the changes as dealt with."""
        shown = {obj.original for obj in depsgraph.objects}
        listed = [(entry, entry.object) for entry in terrain.karst.stack]
        objects = {obj for _, obj in listed} - {None}
        hidden = _hidden_objects(terrain, objects, shown)
        layer_geometry.evaluate_hidden(hidden | ({terrain} - shown))
        placement = np.array(layer_geometry.placement(terrain, is_evaluated=terrain in shown))
        to_metres = np.diag([1 / terrain.karst.units_per_metre] * 3 + [1])
        to_terrain = to_metres @ np.linalg.inv(placement)
        reshaped = set(changes.reshaped)
        self._forget_geometries(reshaped)

        results: dict[int, _Result] = {}
        under_sculpt = 0  # how many shapes lie below the sculpt in the list
        properties.check_all_numbers(terrain.karst.stack)
        for entry, obj in listed:
            kind = entry.kind
            if kind == "sculpt":
                under_sculpt = sum(isinstance(result.layer, Shape) for result in results.values())
            elif kind == "map" and entry.use:
                results[entry.number] = self._read_whole_map(entry)
            elif entry.use and (obj in shown or obj in hidden):
                if obj.parent == terrain and space.follows_only_its_parent(obj):
                    # Not by way of the world, whose rounding would change it whenever the terrain moves.
                    matrix = to_metres @ np.array(obj.matrix_parent_inverse) @ np.array(obj.matrix_basis)
                else:
                    matrix = to_terrain @ np.array(layer_geometry.placement(obj, is_evaluated=obj in shown))
                results[entry.number] = self._read_object(entry, matrix, depsgraph if obj in shown else None)
        self._set_layers(results, under_sculpt)

        changes.watched = {terrain.session_uid, *(obj.session_uid for obj in objects)}
        self._prune_caches(changes.watched)
        if hidden:  # Evaluating them has caused an update. Flush it here, so that it counts as no change.
            bpy.context.evaluated_depsgraph_get()
        changes.has_hidden = bool(hidden)
        changes.is_due = False
        changes.reshaped -= reshaped

    def _forget_geometries(self, uids: set[int]) -> None:
        """Drop the cached geometry of these objects. That of a hidden one is checked by its stamp instead."""
        for uid in uids:
            if uid in self.geometries and not self.geometries[uid].source.hidden_stamp:
                del self.geometries[uid]

    def _prune_caches(self, uids: set[int]) -> None:
        """Free the geometries and hulls of all objects but these."""
        self.geometries = {uid: cached for uid, cached in self.geometries.items() if uid in uids}
        used = (cached.geometry.stamp for cached in self.geometries.values())
        self.hulls = {stamp: self.hulls[stamp] for stamp in used if stamp in self.hulls}

    def _set_layers(self, results: dict[int, _Result], under_sculpt: int) -> None:
        """Gather the entries' results into `layers`. Unchanged maps and shapes stay the same objects."""
        layers = [result.layer for result in results.values()]
        maps = self._join_maps([layer for layer in layers if isinstance(layer, MapLayer)])
        stack = ShapeStack(tuple(layer for layer in layers if isinstance(layer, Shape)), under_sculpt)
        before = self.layers
        if maps == before.maps:
            maps = before.maps
        if (stack.shapes, under_sculpt) == (before.stack.shapes, before.stack.under_sculpt):
            stack = before.stack
        used = [result.stamp for result in results.values() if not isinstance(result.layer, str)]
        stamp = stamps.digest(" ".join(used), under_sculpt) if used else ""
        self.layers = Layers(maps, stack, stamp)
        self.results = results

    def _join_maps(self, layers: list[MapLayer]) -> Maps:
        """Return these heightmaps in their order, with the stamps that share edges joined to one another."""
        self.joined = {
            group: self.joined.get(group) or heightmap_joining.join(group)
            for group in heightmap_joining.find_groups(layers)
        }
        replacements: dict[MapLayer, MapLayer] = {}
        for group, joined in self.joined.items():
            replacements.update(zip(group, joined, strict=True))
        return Maps(replacements.get(layer, layer) for layer in layers)

    def _read_whole_map(self, entry: Any) -> _Result:
        """Read the entry for a heightmap of the whole terrain."""
        revision, heights = heightmap_store.load(entry.store, entry.name)
        size = entry.width, entry.length
        inputs: tuple = revision, *size, entry.low, entry.high
        if entry.rotation:  # left out at 0, so that bakes of format 1 stay current
            inputs += (entry.rotation,)
        if (earlier := self.results.get(entry.number)) and earlier.inputs == inputs:
            return earlier
        rotation = entry.rotation or 0.0  # never -0.0
        try:
            layer = MapLayer.whole(heights, size, entry.low, entry.high, rotation)
        except KarstError as error:
            return _Result(inputs, str(error), "")
        return _Result(inputs, layer, stamps.digest(repr(inputs)))

    def _read_object(self, entry: Any, matrix: np.ndarray, depsgraph: bpy.types.Depsgraph | None) -> _Result:
        """Read the entry for a shape or a heightmap stamp.

        `matrix` leads from its object's space to the terrain's. `depsgraph` is None for a hidden object.
        """
        obj = entry.object
        content: Any  # a stamp's `Heights`, or a shape's `Geometry`
        settings: tuple
        if entry.kind == "stamp":
            content_id, content = "", None
            if HEIGHTS in obj:
                content_id, content = heightmap_store.load(obj.get(HEIGHTS), obj.name)
            matrix = matrix @ stamp_box.matrix_of(obj)
            settings = entry.stamp_mode, entry.fade
            if stamp_box.FLOOR in obj:
                settings += (repr(obj[stamp_box.FLOOR]),)
        else:
            try:
                content = self._geometry(entry, depsgraph)
            except KarstError as error:
                return _Result((), str(error), "")
            content_id = content.stamp
            settings = entry.mode, entry.blend, entry.material, entry.radius, entry.bank, entry.depth
            if _is_mitred(entry):  # left out otherwise, so that bakes of format 1 stay current
                settings += ("mitred",)
            if entry.natural and entry.can_weather:  # likewise
                settings += ("natural", entry.natural)
        inputs = content_id, settings, matrix.tobytes()
        if (earlier := self.results.get(entry.number)) and earlier.inputs == inputs:
            return earlier
        make_layer = _make_map_stamp if entry.kind == "stamp" else self._make_shape
        try:
            _check_matrix(obj, matrix)
            layer = make_layer(entry, content, matrix)
        except KarstError as error:
            return _Result(inputs, str(error), "")
        return _Result(inputs, layer, stamps.digest(content_id, repr(settings), matrix))

    def _geometry(self, entry: Any, depsgraph: bpy.types.Depsgraph | None) -> Geometry:
        """Return the geometry of a shape's object, from the cache if that is still valid."""
        obj = entry.object
        object_type = obj.type
        if object_type != "CURVE" and object_type not in MESH_TYPES:
            raise KarstError("it is no mesh and no curve")
        if stamps.BUILT_FROM in obj or obj.is_runtime_data:
            raise KarstError("it is made from a terrain. Use a copy of its mesh")
        metres = 0.0  # in one of its own units; only a curve needs that, to be divided finely enough
        if object_type == "CURVE":
            metres = max(*map(abs, obj.scale), _ZERO_SCALE) / entry.id_data.karst.units_per_metre
        hidden_stamp = "" if depsgraph else layer_geometry.inputs_stamp(obj)
        source = _Source(hidden_stamp, metres)
        may_change_unseen = not depsgraph and motion.can_deform(obj)
        cached = self.geometries.get(obj.session_uid)
        if cached and cached.source == source and not may_change_unseen:
            return cached.geometry
        if depsgraph:
            geometry = layer_geometry.read_shown(obj, depsgraph, metres)
        else:
            geometry = layer_geometry.read_hidden(obj, metres)
        self.geometries[obj.session_uid] = _CachedGeometry(source, geometry)
        return geometry

    def _make_shape(self, entry: Any, geometry: Geometry, matrix: np.ndarray) -> Shape:
        """Return the shape for an entry whose geometry `matrix` places, or raise why it cannot have one."""
        material = list(MATERIALS).index(entry.material) if entry.material in MATERIALS else None
        if geometry.is_curve:
            shape = curve_shape(
                _placed_lines(geometry.arrays, matrix, entry.radius),
                _CURVE_KINDS[entry.mode],
                blend=entry.blend,
                material=material,
                bank=entry.bank,
                depth=entry.depth,
                is_mitred=_is_mitred(entry),
            )
        elif entry.mode in {"road", "river"}:
            raise KarstError(f"it is no curve, which a {entry.mode} needs")
        else:
            if geometry.stamp not in self.hulls:
                self.hulls[geometry.stamp] = Hull.from_triangles(*geometry.arrays)
            shape = MeshShape.from_hull(
                self.hulls[geometry.stamp],
                matrix,
                adds=entry.mode == "add",
                blend=entry.blend,
                material=material,
            )
        _check_extent(shape)
        return shape.weathered(entry.natural) if entry.natural and entry.can_weather else shape


def _is_mitred(entry: Any) -> bool:
    """Return whether a curve's corners are mitred. A road's are not, since it must be level across."""
    return entry.mitred and entry.mode == "river"


def _hidden_objects(
    terrain: bpy.types.Object, objects: set[bpy.types.Object], shown: set[bpy.types.Object]
) -> set[bpy.types.Object]:
    """Return those of the layers' objects that are not shown, but have not been deleted either."""
    if objects <= shown:
        return set()
    present = shown.union(*(scene.objects for scene in terrain.users_scene))
    if not terrain.users_scene:  # it is in a collection instance
        present.update(obj for obj in objects if obj.users_collection)
    return {obj for obj in objects - shown if obj in present or obj.library or terrain.library}


def _check_matrix(obj: bpy.types.Object, matrix: np.ndarray) -> None:
    """Raise if the matrix that places a layer's object is not finite, or flattens the object."""
    if not np.isfinite(matrix).all():
        raise KarstError("its location, rotation or scale is not a number")
    # A curve may be flat, since users level one by scaling it to zero along Z.
    needed_rank = 1 if obj.type == "CURVE" else 3
    if np.linalg.matrix_rank(matrix[:3, :3], _ZERO_SCALE) < needed_rank:
        raise KarstError("it has a scale of zero")


def _placed_lines(lines: list[np.ndarray], matrix: np.ndarray, radius_factor: float) -> list[np.ndarray]:
    """Return a curve's (n, 4) lines of x, y, z and radius in the terrain's space."""
    scale = radius_factor * radius_scale(matrix)
    placed = []
    for line in lines:
        points = space.transformed(line[:, :3], matrix)
        radii = line[:, 3] * scale
        placed.append(np.column_stack([points, radii]))
    if not all(np.isfinite(line).all() for line in placed):
        raise KarstError("it has points that are nowhere")
    return placed


def _check_extent(shape: Shape) -> None:
    """Raise if a shape lies too far from the terrain's origin, or is too tall."""
    heights = shape.boxes[..., 2]  # the bottom and top of each box
    if abs(shape.boxes).max() > MAX_DISTANCE or abs(heights).max() > MAX_STROKE_HEIGHT:
        raise KarstError(f"it is too far away, or over {MAX_STROKE_HEIGHT:,.0f} m above or below the origin")
    if np.diff(heights).max() > MAX_SHAPE_HEIGHT:
        raise KarstError(f"it is over {MAX_SHAPE_HEIGHT:,.0f} m high")


def _make_map_stamp(entry: Any, heights: Any, matrix: np.ndarray) -> MapLayer:
    """Return the layer for a heightmap stamp whose box `matrix` places, or raise why it cannot have one."""
    if heights is None:
        raise KarstError("it is no heightmap stamp")
    rise, base = matrix[2, 2], matrix[2, 3]  # the box's height, and that of its floor
    if abs(np.linalg.det(matrix[:2, :2])) < _MIN_FOOTPRINT or abs(rise) + abs(base) > MAX_HEIGHT:
        raise KarstError("it stands on its edge, or is too high")
    floor = entry.object.get(stamp_box.FLOOR)
    if floor is not None and not (isinstance(floor, float) and abs(floor * rise) < 2 * MAX_HEIGHT):
        raise KarstError("its heights lie too far above or below its origin")
    mode = REPLACING if entry.stamp_mode == "replace" else ADDED
    return MapLayer.stamp(heights, matrix, mode, entry.fade, floor)


_readers = Slot[_Reader]()


def read_layers(terrain: bpy.types.Object) -> Layers:
    """Return a terrain's layers. They are read again only if they may have changed, and never in drawing."""
    entries = terrain.karst.stack
    uid = terrain.session_uid
    if not entries:
        _readers.pop(uid, None)
        watch.changes.pop(uid, None)
        return Layers()
    reader = _readers.setdefault(uid, _Reader())
    if watch.is_drawing:
        return reader.layers
    numbers = [0] * len(entries)
    changes = watch.changes.setdefault(uid, watch.Changes())
    depsgraph = bpy.context.evaluated_depsgraph_get()  # tells `watch` what a script has changed
    entries.foreach_get("number", numbers)
    scene = bpy.context.scene
    moment = _Moment(scene.session_uid, bpy.context.view_layer.name, scene.frame_current_final)
    if not moment.has_view_layer_of(reader.moment):
        changes.reshaped |= changes.watched
    if changes.is_due or numbers != reader.numbers or moment != reader.moment:
        reader.read(terrain, depsgraph, changes)
        reader.numbers = numbers
        reader.moment = moment
    return reader.layers


def problems(terrain: bpy.types.Object) -> dict[int, str]:
    """Return why each faulty layer does nothing, by its entry's number, as of the last reading."""
    results = _readers.get(terrain.session_uid, _Reader()).results
    return {number: result.layer for number, result in results.items() if isinstance(result.layer, str)}


def shape_of(terrain: bpy.types.Object, number: int) -> Shape | None:
    """Return the shape of the entry with this number as of the last reading, or None if it has none."""
    result = _readers.get(terrain.session_uid, _Reader()).results.get(number)
    return result.layer if result and isinstance(result.layer, Shape) else None


signals.freeing.connect(lambda keeping: heightmap_store.forget(is_all=not keeping))
