"""Lays a layer's curve on the ground, and makes curves to start from."""

from dataclasses import replace

import bpy
import numpy as np
from mathutils import Vector

from ...core.basics.errors import KarstError
from ...core.layers.shape_stack import ShapeStack
from ...core.queries import rays
from ...core.water.queries import water_height
from ..blender.space import Space, placement_of
from ..stored import curves, layer_reading, snapshot

CAUSEWAY = 1.5  # m from a river or a lake up to a road that crosses it

# A new curve.
LENGTH = 200.0  # m
POINTS = 5
BEND = 0.05  # of its length: how far it swings to each side. A tunnel is straight.
RADII = {"cut": 5.0, "add": 6.0, "road": 3.5, "river": 6.0}  # m, by mode


def drape(terrain: bpy.types.Object, obj: bpy.types.Object) -> None:
    """Move a curve's points onto the ground as it would be without the curve.

    A river only ever falls, and meets other rivers and lakes at their level. A road stays over those.
    """
    if obj.type != "CURVE" or obj.data.library:
        raise KarstError(f"'{obj.name}' is no curve that can be edited")
    field = snapshot.read_field(terrain)
    space = Space(terrain)
    own_entries = [entry for entry in terrain.karst.stack if entry.object == obj]
    own_shapes = {layer_reading.shape_of(terrain, entry.number) for entry in own_entries}
    field = replace(field, stack=_stack_without(field.stack, own_shapes))
    placement = placement_of(obj)
    if not placement.determinant():
        raise KarstError(f"'{obj.name}' is scaled flat. Apply its scale first")
    world_to_curve = placement.inverted()
    obj.data.dimensions = "3D"
    modes = {entry.mode for entry in own_entries}
    for spline in obj.data.splines:
        points = spline.bezier_points or spline.points
        if not points:
            continue
        places = space.to_terrain(np.array([placement @ point.co.xyz for point in points]))
        heights = rays.ground_height(field, places[:, :2])
        water = water_height(
            field, np.column_stack([places[:, :2], heights]), -np.inf, terrain.karst.voxel_size
        )
        if "road" in modes:
            heights = np.fmax(heights, water + CAUSEWAY)
        if "river" in modes:
            heights = np.fmax(heights, water)
            downstream = slice(None, None, 1 if heights[0] >= heights[-1] else -1)
            heights[downstream] = np.minimum.accumulate(heights[downstream])
        targets = space.to_world(np.column_stack([places[:, :2], heights]))
        for point, target in zip(points, targets, strict=True):
            _shift_point(point, world_to_curve @ Vector(target) - point.co.xyz)
    obj.data.update_tag()


def _stack_without(stack: ShapeStack, left_out: set) -> ShapeStack:
    """Return the stack without some of its shapes. The others keep their side of the sculpt."""
    under_sculpt = sum(shape not in left_out for shape in stack.shapes[: stack.under_sculpt])
    return ShapeStack(tuple(shape for shape in stack.shapes if shape not in left_out), under_sculpt)


def _shift_point(point: bpy.types.BezierSplinePoint | bpy.types.SplinePoint, shift: Vector) -> None:
    """Move a curve's point, with its handles if it has any."""
    names = [name for name in ("co", "handle_left", "handle_right") if hasattr(point, name)]
    # All are read first, since setting one may move the others.
    targets = {name: getattr(point, name).xyz + shift for name in names}
    for name, target in targets.items():
        getattr(point, name).xyz = target


def radius_for(terrain: bpy.types.Object, obj: bpy.types.Object, mode: str) -> float:
    """Return the Radius that a new layer of this object should have.

    Blender's curves start with points of radius 1, which says nothing of a width. Such a curve gets the
    usual width of its mode.
    """
    if obj.type != "CURVE":
        return 1.0
    points = (point for spline in obj.data.splines for point in spline.bezier_points or spline.points)
    if obj.data.bevel_depth or any(point.radius != 1 for point in points):
        return obj.data.bevel_depth or 1.0
    return RADII[mode] * Space(terrain).scale / (curves.radius_scale(np.array(obj.matrix_world)) or 1)


def add_curve(
    terrain: bpy.types.Object, mode: str, middle: np.ndarray, direction: np.ndarray
) -> bpy.types.Object:
    """Add a curve for a layer, centred on a point of the world and running along a level unit vector.

    It is laid on the ground, unless it is a tunnel.
    """
    scale = Space(terrain).scale
    is_tunnel = mode == "cut"
    name = {"cut": "Tunnel", "add": "Ridge"}.get(mode, mode.title())
    obj = bpy.data.objects.new(name, bpy.data.curves.new(name, "CURVE"))
    obj.data.dimensions = "3D"
    obj.location = middle
    points = obj.data.splines.new("BEZIER").bezier_points
    points.add(POINTS - 1)
    bend = 0.0 if is_tunnel else BEND
    for number, point in enumerate(points):
        along = number / (POINTS - 1) - 0.5
        aside = bend * np.sin(number * np.pi / 2)
        point.co = (direction * along + np.cross(direction, (0, 0, 1)) * aside) * LENGTH * scale
        point.radius = RADII[mode] * scale
        point.handle_left_type = point.handle_right_type = "AUTO"
    bpy.context.collection.objects.link(obj)
    bpy.context.view_layer.update()
    if not is_tunnel:
        drape(terrain, obj)
    return obj
