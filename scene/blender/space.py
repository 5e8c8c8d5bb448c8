"""Converts between Blender's world and a terrain's own space, which is in metres."""

from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import bpy
import numpy as np
from mathutils import Matrix, Vector

if TYPE_CHECKING:
    from ...core.detail.plan import View


class WorldView(NamedTuple):
    """Where a viewport looks from, and in which direction, in the world's space and units."""

    eye: tuple[float, float, float]
    forward: tuple[float, float, float]
    orbit_distance: float  # to the point that the view turns round, or 0 through a camera
    perspective: bool

    @classmethod
    def of_viewport(cls, view: bpy.types.RegionView3D) -> "WorldView":
        """Return a viewport's view. A free orthographic view has its eye at the point that it turns round."""
        matrix = view.view_matrix.inverted()
        through_camera = view.view_perspective == "CAMERA"
        eye = matrix.translation if view.is_perspective or through_camera else view.view_location
        forward = -matrix.col[2].xyz  # a view looks along its own -Z
        orbit_distance = 0.0 if through_camera else view.view_distance
        return cls(eye[:], forward[:], orbit_distance, view.is_perspective)


def is_terrain(obj: object) -> bool:
    """Return whether something is a terrain's object."""
    return isinstance(obj, bpy.types.Object) and obj.type == "EMPTY" and bool(obj.karst.format_version)


def is_terrains_child(obj: bpy.types.Object) -> bool:
    """Return whether an object has a terrain as its parent, in the plain way."""
    return is_terrain(obj.parent) and obj.parent_type == "OBJECT"


def transformed(points: np.ndarray, matrix: Matrix | np.ndarray) -> np.ndarray:
    """Return (n, 3) points after a 4 × 4 matrix."""
    rows = np.array(matrix)
    return points @ rows[:3, :3].T + rows[:3, 3]


def placement_of(obj: bpy.types.Object) -> Matrix:
    """Return an object's matrix in the world.

    `matrix_world` lags until the next depsgraph update, so it is used only where it must be.
    """
    if is_terrain(obj.parent) and follows_only_its_parent(obj):
        return placement_of(obj.parent) @ obj.matrix_parent_inverse @ obj.matrix_basis
    return obj.matrix_world if obj.parent or obj.constraints else obj.matrix_basis


def follows_only_its_parent(obj: bpy.types.Object) -> bool:
    """Return whether a child has nothing but its parent's own transform to move it."""
    return obj.parent_type == "OBJECT" and not obj.constraints and not obj.rigid_body


def origin_in(terrain: bpy.types.Object, obj: bpy.types.Object) -> np.ndarray:
    """Return where an object is in a terrain's space.

    For the terrain's children, the result stays exactly the same when the terrain moves.
    """
    if obj.parent == terrain and follows_only_its_parent(obj):
        origin = np.array(obj.matrix_parent_inverse, np.float64) @ np.array(obj.matrix_basis.col[3])
        return origin[:3] / terrain.karst.units_per_metre
    return Space(terrain).to_terrain(np.array(placement_of(obj).translation))


# Nearly every call makes a `Space`, and a terrain seldom moves.
@lru_cache(maxsize=16)
def _measure(matrix: Matrix, units_per_metre: float) -> tuple[np.ndarray, np.ndarray, float]:
    """Return the `placement`, `linear` and `scale` of a `Space`."""
    placement = np.array(matrix.copy(), np.float64)  # Blender 4.3 cannot go through a frozen one
    linear = placement[:3, :3] * units_per_metre
    placement.flags.writeable = linear.flags.writeable = False
    return placement, linear, float(abs(np.linalg.det(linear))) ** (1 / 3)


@lru_cache(maxsize=16)
def _inverse(matrix: Matrix, units_per_metre: float) -> np.ndarray:
    _, linear, _ = _measure(matrix, units_per_metre)
    return np.linalg.inv(linear)


class Space:
    """The transform between a terrain's space and the world, as it is when this is created."""

    def __init__(self, terrain: bpy.types.Object) -> None:
        self.units_per_metre = terrain.karst.units_per_metre
        matrix = placement_of(terrain).copy().freeze()
        # `linear` turns and scales metres to the world, and `scale` is its world units for each metre.
        self.placement, self.linear, self.scale = _measure(matrix, self.units_per_metre)
        self.origin = self.placement[:3, 3]
        self._key = matrix, self.units_per_metre

    def to_world(self, points: np.ndarray) -> np.ndarray:
        """Convert (..., 3) points from the terrain's space to the world."""
        return points @ self.linear.T + self.origin

    def to_terrain(self, points: np.ndarray) -> np.ndarray:
        """Convert (..., 3) points from the world to the terrain's space."""
        return (points - self.origin) @ _inverse(*self._key).T

    def direction_to_terrain(self, direction: np.ndarray) -> np.ndarray:
        """Convert a direction in the world to a unit vector in the terrain's space."""
        turned = np.linalg.solve(self.linear, direction)
        return turned / np.linalg.norm(turned)

    def normal_to_world(self, normal: np.ndarray) -> np.ndarray:
        """Convert a surface's normal in the terrain's space to a unit normal in the world."""
        turned = np.linalg.solve(self.linear.T, normal)
        return turned / np.linalg.norm(turned)

    def view(self, world: WorldView) -> "View":
        """Convert a view of the world to one in the terrain's space."""
        from ...core.detail.plan import View

        eye = self.to_terrain(np.array(world.eye))
        forward = self.direction_to_terrain(np.array(world.forward))
        orbit_distance = world.orbit_distance / self.scale
        return View(tuple(eye.tolist()), tuple(forward.tolist()), orbit_distance, world.perspective)

    def object_matrix(self, origin: tuple[float, float, float]) -> Matrix:
        """Return the world matrix for a mesh in scene units, whose origin is at this point of the terrain."""
        matrix = Matrix(self.placement.tolist())
        matrix.translation = Vector(self.to_world(np.array(origin)))
        return matrix
