"""Keeps resting objects on the ground.

Each holds a `Seat`: where the user put it, and how it lay on the ground there. Its place follows from that
and the present ground alone. So the order of frames does not matter, and undo cannot move it twice.
"""

from contextlib import suppress
from typing import NamedTuple

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ...core.basics.errors import KarstError
from ...core.field.changes import changed_boxes
from ...core.field.field import Field
from ...core.queries import rays
from ...core.queries.block_ground import Solid, solid_for_style
from ..blender import motion, stamps
from ..blender.space import Space, is_terrain, placement_of
from ..session import live, terrains
from ..stored import snapshot
from . import seating

SEAT = "karst_seat"  # an object property: its `Seat`, as a dict
ASSET_REACH = 16.0  # m from its origin that an instanced asset is taken to extend
STILL = 0.005  # m by which the ground can change without moving anything
TOUCHING = 0.02  # m within which an object lies just on the ground
NEW_LAND = 1.0  # m. Where the generated height changes by more, the old place tells nothing of the new one.
UNDER_ROOF = 0.5  # m below a cave's roof from which a buried object is dropped to its floor
UP = np.array([0.0, 0.0, 1.0])


class Ground(NamedTuple):
    """A terrain's ground at one time."""

    terrain: str  # its name
    stamp: str
    field: Field
    solid: Solid
    space: Space
    layout: tuple  # all that changes the ground everywhere

    @classmethod
    def read(cls, terrain: bpy.types.Object) -> "Ground":
        """Return a terrain's present ground."""
        field = snapshot.read_field(terrain)
        space = Space(terrain)
        settings = terrain.karst
        # The factor keeps a slight turn or scaling from being lost in the stamp's rounding.
        stamp = stamps.digest(snapshot.ground_stamp(terrain), space.origin, 1000 * space.linear)
        placement = space.linear.tobytes(), space.origin.tobytes()
        layout = field.land.foundation, settings.voxel_size, settings.style, placement
        solid = solid_for_style(field, settings.voxel_size, settings.style)
        return cls(terrain.name, stamp, field, solid, space, layout)

    def height_over_land(self, point: np.ndarray) -> float:
        """Return how far a point of the terrain's space is above the generated height."""
        return float(point[2] - self.field.base_height(point[None, :2])[0])


class Seat(NamedTuple):
    """Where the user put a resting object, and how it lay on the ground there. Files store these fields."""

    terrain: str  # the name of the one that it rests on. A pointer would keep a deleted terrain in the file.
    ground: str  # the stamp of the ground that the object was last seated on
    pose: str  # the stamp of where that left it, which tells whether the user has moved it since
    home: tuple[float, ...]  # the location that the user gave it
    gap: float  # m that it was above the ground there, or negative if it was sunk
    over_land: float  # m that its lowest point was above the generated height
    is_covered: bool  # whether it had rock above it

    @classmethod
    def read(cls, obj: bpy.types.Object) -> "Seat | None":
        """Return the object's stored seat, unless it has none that can be read."""
        try:
            stored = obj[SEAT]
            x, y, z = map(float, stored["home"])
            seat = cls(
                terrain=str(stored["terrain"]),
                ground=str(stored["ground"]),
                pose=str(stored["pose"]),
                home=(x, y, z),
                gap=float(stored["gap"]),
                over_land=float(stored["over_land"]),
                is_covered=bool(stored["is_covered"]),
            )
        except (KeyError, TypeError, ValueError):
            return None
        return seat if np.isfinite([*seat.home, seat.gap, seat.over_land]).all() else None


def note_ground(terrain: bpy.types.Object) -> Ground:
    """Remember the present ground as the one that objects are put on from here on, and return it."""
    ground = live.grounds[terrain.session_uid] = Ground.read(terrain)
    return ground


def refresh(terrain: bpy.types.Object, *, is_edit: bool = False) -> None:
    """Move the resting objects whose ground has changed. After an edit, their new places are their homes."""
    objects = _movable_objects(terrain, is_edit=is_edit)
    earlier = live.grounds.pop(terrain.session_uid, None)
    if not objects:
        return
    ground = note_ground(terrain)
    # The other terrains that these objects might rest on.
    rivals = [other for other in terrains.in_file() if other != terrain and _share_a_scene(other, terrain)]
    due = _find_due(objects, terrain, earlier, ground, rivals)
    if not due:
        return

    bpy.context.view_layer.update()
    for obj, parts in seating.geometry(list(due)).items():
        points = seating.underside(obj, parts)
        if not np.isfinite(points).all():
            continue
        seat = due[obj] or _new_seat(obj, points, terrain, earlier, rivals)
        if seat.terrain == terrain.name and seat.ground != ground.stamp:
            points += _move(obj, points, seat, ground)
            seat = _measure_seat(obj, points, ground) if is_edit else seat._replace(ground=ground.stamp)
        obj[SEAT] = seat._replace(pose=_pose(obj))._asdict()
    bpy.context.view_layer.update()


def _find_due(
    objects: list[bpy.types.Object],
    terrain: bpy.types.Object,
    earlier: Ground | None,
    ground: Ground,
    rivals: list[bpy.types.Object],
) -> dict[bpy.types.Object, Seat | None]:
    """Return the objects that must be seated again, each with its seat, or with None if it needs a new one.

    An object that is far from every change only has its seat marked as being on the present ground.
    """
    changes = _differing_boxes(earlier, ground)
    is_dragging = _is_dragging()
    due: dict[bpy.types.Object, Seat | None] = {}
    for obj in objects:
        seat = _valid_seat(obj, terrain, rivals)
        if seat is None:
            if not is_dragging:
                due[obj] = None
        elif seat.terrain != terrain.name or seat.ground == ground.stamp:
            continue
        elif earlier and seat.ground == earlier.stamp and not _is_near(obj, ground.space, changes):
            obj[SEAT]["ground"] = ground.stamp
        else:
            due[obj] = seat
    return due


def _movable_objects(terrain: bpy.types.Object, *, is_edit: bool) -> list[bpy.types.Object]:
    """Return the resting objects that the terrain may move."""
    if not (marked := terrains.resting_objects(terrain)):
        return []
    # Moving what shapes or carries the ground would move the ground again, for ever.
    shaping = {terrain, *(entry.object for entry in terrain.karst.stack if entry.object)}
    fixed = {holder for obj in shaping for holder in motion.with_parents(obj)}
    free = [obj for obj in marked if obj not in fixed and (is_edit or not _moves_itself(obj))]
    return seating.without_children(free)


def _moves_itself(obj: bpy.types.Object) -> bool:
    """Return whether physics, keys or drivers set the object's location in each frame."""
    if obj.rigid_body and obj.rigid_body.type == "ACTIVE":
        return True
    return "location" in motion.animated_paths(obj)


def _share_a_scene(one: bpy.types.Object, other: bpy.types.Object) -> bool:
    return not set(one.users_scene).isdisjoint(other.users_scene)


def _is_dragging() -> bool:
    """Return whether the user is in the middle of moving, turning or scaling something."""
    running = (
        operator for window in bpy.context.window_manager.windows for operator in window.modal_operators
    )
    return any(operator and operator.bl_idname.startswith("TRANSFORM_OT") for operator in running)


def _pose(obj: bpy.types.Object) -> str:
    """Return a stamp of all that changes only when the user moves the object."""
    if motion.can_move(obj):
        return stamps.digest(obj.location)
    matrices = []
    for each in motion.with_parents(obj):
        if not is_terrain(each):  # a terrain takes its ground along when it moves
            matrices += [each.matrix_basis, each.matrix_parent_inverse]
    return stamps.digest(*matrices)


def _valid_seat(
    obj: bpy.types.Object, terrain: bpy.types.Object, rivals: list[bpy.types.Object]
) -> Seat | None:
    """Return an object's seat, or None if the user has moved it or its terrain is in doubt.

    A seat whose terrain has gone is handed to this one, unless there are rivals.
    """
    seat = Seat.read(obj)
    if seat is None or seat.pose != _pose(obj):
        return None
    if seat.terrain in {each.name for each in (terrain, *rivals)}:
        return seat
    if rivals:
        return None
    obj[SEAT]["terrain"] = terrain.name  # it has been renamed or replaced
    return seat._replace(terrain=terrain.name)


def _differing_boxes(earlier: Ground | None, ground: Ground) -> np.ndarray:
    """Return (n, 2, 3) boxes outside which the two grounds are the same."""
    if earlier is None or earlier.layout != ground.layout:
        return np.array([[[-np.inf] * 3, [np.inf] * 3]])
    boxes = changed_boxes(earlier.field, ground.field) if earlier.stamp != ground.stamp else []
    return np.array(boxes).reshape(-1, 2, 3)


def _is_near(obj: bpy.types.Object, space: Space, boxes: np.ndarray) -> bool:
    """Return roughly whether an object is above or below any of (n, 2, 3) boxes.

    It goes by bounding boxes, since evaluating the object would slow each stroke.
    """
    family = (obj, *obj.children_recursive) if obj.type == "EMPTY" else (obj,)
    in_world = [member.matrix_world @ Vector(corner) for member in family for corner in member.bound_box]
    corners = space.to_terrain(np.array(in_world))
    low, high = corners.min(axis=0) - ASSET_REACH, corners.max(axis=0) + ASSET_REACH
    overlaps = (low <= boxes[:, 1]) & (high >= boxes[:, 0])  # for each box, along each axis
    return bool(overlaps[:, :2].all(axis=1).any())


def _measure_seat(obj: bpy.types.Object, points: np.ndarray, ground: Ground) -> Seat:
    """Return the seat of an object whose underside is at these points of the world."""
    local = ground.space.to_terrain(points)
    lowest = local[local[:, 2].argmin()]
    gap = seating.gap(ground.solid, local)
    if not np.isfinite(gap):
        gap = 0.0
    top = rays.ground_height(ground.solid, lowest[None, :2])[0]
    is_covered = bool(top > lowest[2] - gap + TOUCHING)
    over_land = ground.height_over_land(lowest)
    return Seat(ground.terrain, ground.stamp, "", obj.location[:], gap, over_land, is_covered)


def _new_seat(
    obj: bpy.types.Object,
    points: np.ndarray,
    terrain: bpy.types.Object,
    earlier: Ground | None,
    rivals: list[bpy.types.Object],
) -> Seat:
    """Return the seat of an object that the user has put somewhere, on the terrain that it is nearest to."""
    ground = live.grounds[terrain.session_uid]
    seat = _measure_seat(obj, points, ground)
    # A script may have put it there before the ground changed or afterwards, without a refresh in between.
    if earlier and earlier.stamp != ground.stamp and abs(seat.gap) > TOUCHING:
        before = _measure_seat(obj, points, earlier)._replace(terrain=terrain.name)
        height = max(obj.dimensions.z / ground.space.scale, 1.0)
        # The earlier ground counts, unless the object lay buried in it and is nearer to the present one.
        if before.gap > -height or abs(before.gap) <= abs(seat.gap):
            seat = before
    seats = [seat]
    for rival in rivals:
        with suppress(KarstError):  # one that cannot be read carries nothing
            known = live.grounds.get(rival.session_uid) or Ground.read(rival)
            seats.append(_measure_seat(obj, points, known)._replace(terrain=rival.name))
    return min(seats, key=lambda each: abs(each.gap))


def _move(obj: bpy.types.Object, points: np.ndarray, seat: Seat, ground: Ground) -> np.ndarray:
    """Put the object where its seat is on this ground, and return how far that moved it in the world."""
    to_world = _parent_matrix(obj)
    to_home = np.array(to_world @ (Vector(seat.home) - obj.location))
    rise = _rise(ground.space.to_terrain(points + to_home), seat, ground)
    lift = ground.space.linear[:, 2] * rise
    location = Vector(seat.home) + to_world.inverted_safe() @ Vector(lift)
    if location != obj.location:
        obj.location = location
    return to_home + lift


def _parent_matrix(obj: bpy.types.Object) -> Matrix:
    """Return the 3×3 matrix that turns a change of an object's location into one in the world."""
    if not obj.parent:
        return Matrix.Identity(3)
    return (placement_of(obj.parent) @ obj.matrix_parent_inverse).to_3x3()


def _rise(points: np.ndarray, seat: Seat, ground: Ground) -> float:
    """Return how many metres above its home an object belongs on this ground.

    `points` are its underside when it is at home, in the terrain's space.
    """
    gap = seating.gap(ground.solid, points)
    if abs(gap - seat.gap) <= STILL:
        return 0.0
    lowest = points[points[:, 2].argmin()]
    land_rise = seat.over_land - ground.height_over_land(lowest)
    start = 0.0  # m above its home from which it is dropped or lifted
    if abs(land_rise) > NEW_LAND:
        if seat.is_covered:
            start = _into_cave(lowest, gap, ground)
        else:  # from above, or it could end up in a cave that now lies where it was
            start = rays.ground_height(ground.solid, points[:, :2]).max() - lowest[2] + TOUCHING
    if start:
        gap = seating.gap(ground.solid, points + start * UP)
    rise = start + min(seat.gap, 0.0) - gap  # one that was sunk stays as deep, and any other lands
    return float(rise) if np.isfinite(rise) else 0.0


def _into_cave(lowest: np.ndarray, gap: float, ground: Ground) -> float:
    """Return the rise that takes a buried point into the air beneath, if that is the nearest air."""
    if gap >= 0 or ground.solid.density(lowest[None])[0] <= 0:
        return 0.0
    roof = rays.raycast(ground.solid, lowest, -UP, -gap)
    return -roof.distance - UNDER_ROOF if roof else 0.0
