"""Drops objects onto the ground."""

import bpy
from mathutils import Vector

from ..blender.space import Space, placement_of
from . import resting, seating


def drop(terrain: bpy.types.Object, objects: list[bpy.types.Object], *, by_origin: bool) -> None:
    """Seat objects on the ground beneath them, by their undersides or their origins."""
    resting.refresh(terrain)
    bpy.context.view_layer.update()
    ground = resting.note_ground(terrain)
    movable = seating.without_children([obj for obj in objects if obj != terrain])
    for obj, parts in seating.geometry(movable).items():
        underside = seating.underside(obj, [] if by_origin else parts)  # without parts, it is the origin
        points = ground.space.to_terrain(underside)
        _lift(obj, ground.space, -seating.gap(ground.solid, points))


def _lift(obj: bpy.types.Object, space: Space, rise: float) -> None:
    """Move an object by `rise` metres along the terrain's own Z axis."""
    matrix = placement_of(obj).copy()
    matrix.translation += Vector(space.linear[:, 2] * rise)
    obj.matrix_world = matrix
