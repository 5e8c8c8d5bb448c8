"""Finds rock that sculpting has cut loose, and removes it or turns it into objects."""

import math
from collections.abc import Iterator
from itertools import product

import bpy
import numpy as np

from ...core.basics.jobs import Job
from ...core.column_grid import ColumnKey
from ...core.field.field import Field
from ...core.mesh.mesh import Mesh
from ...core.mesh.parts import chunk_ranges, samples_covering
from ...core.sculpt import pieces
from ..blender import meshes
from ..blender.space import Space
from ..ground import builds
from ..look import material
from ..session import terrains
from ..stored import snapshot
from . import editing

ROCK_DENSITY = 2600.0  # kg in a cubic metre
ANGULAR_DAMPING = 0.8  # without it, a round rock rolls for ever
FRICTION = 0.9
LANDING_MARGIN = 48.0  # m of ground round a piece's way downhill that physics can land it on
MOST_STEPS_DOWNHILL = 40
LEAST_DROP = 1  # m in one step. On flatter ground the way downhill ends.
SPECK_SAMPLES = 3  # a piece of up to this many samples is not worth an object


def plan_search(terrain: bpy.types.Object) -> Job[list[pieces.Piece]]:
    """Return the job that finds a terrain's loose rock."""
    terrains.check_editable(terrain)
    return Job(pieces.find_pieces(snapshot.read_field(terrain)))


def remove(terrain: bpy.types.Object, found: list[pieces.Piece]) -> None:
    """Take these pieces out of the ground."""
    editing.commit(terrain, pieces.sculpt_without(snapshot.read_field(terrain), found))


def detach(
    terrain: bpy.types.Object, found: list[pieces.Piece], *, rigid_body: bool
) -> list[bpy.types.Object]:
    """Take these pieces out of the ground, and return an object for each that is more than a speck.

    With `rigid_body`, they become rigid bodies, and get colliders to land on.
    """
    field = snapshot.read_field(terrain)
    shapes = [pieces.make_piece_mesh(field, piece) for piece in found if len(piece.samples) > SPECK_SAMPLES]
    remove(terrain, found)
    rocks = [_add_object(terrain, "Rock", mesh) for mesh, _ in shapes]
    if rigid_body and rocks:
        for rock, (_, volume) in zip(rocks, shapes, strict=True):
            body = _add_rigid_body(rock, "ACTIVE", "CONVEX_HULL")
            body.mass = volume * ROCK_DENSITY
            body.angular_damping = ANGULAR_DAMPING
        for mesh in _landing_ground(terrain, [mesh for mesh, _ in shapes]):
            collider = _add_object(terrain, "Collider", mesh)
            _add_rigid_body(collider, "PASSIVE", "MESH")
            collider.display_type = "BOUNDS"
            collider.hide_render = True
    return rocks


def _add_object(terrain: bpy.types.Object, suffix: str, mesh: Mesh) -> bpy.types.Object:
    obj = meshes.new_object(f"{terrain.name} {suffix}")
    meshes.fill({obj: mesh}, Space(terrain))
    meshes.set_material(obj, material.ensure_material(terrain))
    bpy.context.collection.objects.link(obj)
    return obj


def _add_rigid_body(obj: bpy.types.Object, kind: str, shape: str) -> bpy.types.RigidBodyObject:
    with bpy.context.temp_override(object=obj, active_object=obj):
        bpy.ops.rigidbody.object_add(type=kind)
    obj.rigid_body.collision_shape = shape
    obj.rigid_body.friction = FRICTION
    return obj.rigid_body


def _way_downhill(field: Field, place: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the x and y of the places along the steepest way down from one, starting with that."""
    steps = 8.0 * np.array(list(product((-2, 0, 2), repeat=2)))  # m: 3 × 3, with no step in the middle
    for _ in range(MOST_STEPS_DOWNHILL):
        yield place
        heights = field.base_height(place + steps)
        if heights[len(steps) // 2] - heights.min() < LEAST_DROP:
            return
        place = place + steps[heights.argmin()]


def _landing_ground(terrain: bpy.types.Object, rocks: list[Mesh]) -> list[Mesh]:
    """Return the meshes of the columns that the rocks may fall or roll onto.

    Streamed ground comes and goes, so physics needs a lasting copy.
    """
    pipeline = builds.make_pipeline(terrain)
    keys: set[tuple[int, ...]] = set()
    for rock in rocks:
        reach = math.sqrt((rock.positions**2).sum(axis=1).max()) + LANDING_MARGIN
        for place in _way_downhill(pipeline.field, np.array(rock.origin[:2])):
            low, high = (place - reach).tolist(), (place + reach).tolist()
            keys.update(
                product(*chunk_ranges(samples_covering((*low, 0), (*high, 0), pipeline.voxel(0)))[:2])
            )
    return [pipeline.column(ColumnKey(0, *place)).mesh for place in sorted(keys)]
