"""Lays a layer's curve on the ground, and makes curves to start from."""

from dataclasses import replace

import bpy
import numpy as np
from mathutils import Vector

from ...core.basics.errors import KarstError
from ...core.layers.shape_stack import ShapeStack
from ...core.queries import rays
from ..blender.space import Space, placement_of
from ..stored import curves, layer_reading, snapshot

LENGTH, POINTS = 200.0, 5  # m, of a new curve
RADII = {"cut": 5.0, "add": 6.0, "road": 3.5, "river": 6.0}  # m


def drape(terrain: bpy.types.Object, obj: bpy.types.Object) -> None:
    """Onto the ground as it would be without the curve. A river only ever falls."""
    if obj.type != "CURVE" or obj.data.library:
        raise KarstError(f"'{obj.name}' is no curve that can be edited")
    field, space = snapshot.read_field(terrain), Space(terrain)
    own = [entry for entry in terrain.karst.stack if entry.object == obj]
    shapes, stack = {layer_reading.shape_of(terrain, entry.number) for entry in own}, field.stack
    under = sum(shape not in shapes for shape in stack.shapes[: stack.under_sculpt])
    field = replace(
        field, stack=ShapeStack(tuple(shape for shape in stack.shapes if shape not in shapes), under)
    )
    placement = placement_of(obj)
    if not placement.determinant():
        raise KarstError(f"'{obj.name}' is scaled flat. Apply its scale first")
    to_own, obj.data.dimensions = placement.inverted(), "3D"
    for points in filter(len, (spline.bezier_points or spline.points for spline in obj.data.splines)):
        places = space.to_terrain(np.array([placement @ point.co.xyz for point in points]))
        heights = rays.ground_height(field, places[:, :2])
        if any(entry.mode == "river" for entry in own):
            downstream = slice(None, None, 1 if heights[0] >= heights[-1] else -1)
            heights[downstream] = np.minimum.accumulate(heights[downstream])
        for point, place in zip(
            points, space.to_world(np.column_stack([places[:, :2], heights])), strict=True
        ):
            shift = to_own @ Vector(place) - point.co.xyz
            ends = {
                name: getattr(point, name).xyz + shift
                for name in ("co", "handle_left", "handle_right")
                if hasattr(point, name)
            }
            for name, end in ends.items():
                getattr(point, name).xyz = end
    obj.data.update_tag()


def radius_for(terrain: bpy.types.Object, obj: bpy.types.Object, mode: str) -> float:
    """A layer's Radius. Blender's curves start with points of radius 1, which says nothing of a width."""
    if obj.type != "CURVE":
        return 1.0
    points = (point for spline in obj.data.splines for point in spline.bezier_points or spline.points)
    if obj.data.bevel_depth or any(point.radius != 1 for point in points):
        return obj.data.bevel_depth or 1.0
    return RADII[mode] * Space(terrain).scale / (curves.radius_scale(np.array(obj.matrix_world)) or 1)


def new_curve(terrain: bpy.types.Object, mode: str, middle: np.ndarray, way: np.ndarray) -> bpy.types.Object:
    """Round a point of the world, along a level direction."""
    scale, name = Space(terrain).scale, {"cut": "Tunnel", "add": "Ridge"}.get(mode, mode.title())
    obj = bpy.data.objects.new(name, bpy.data.curves.new(name, "CURVE"))
    obj.data.dimensions, obj.location = "3D", middle
    points = obj.data.splines.new("BEZIER").bezier_points
    points.add(POINTS - 1)
    for number, point in enumerate(points):
        along, aside = number / (POINTS - 1) - 0.5, 0.05 * np.sin(number * np.pi / 2) * (mode != "cut")
        point.co = (way * along + np.cross(way, (0, 0, 1)) * aside) * LENGTH * scale
        point.radius, point.handle_left_type, point.handle_right_type = RADII[mode] * scale, "AUTO", "AUTO"
    bpy.context.collection.objects.link(obj)
    bpy.context.view_layer.update()
    if mode != "cut":
        drape(terrain, obj)
    return obj
