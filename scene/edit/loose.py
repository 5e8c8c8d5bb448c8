"""Rock that sculpting has cut loose: removed, or turned into objects."""

import math
from collections.abc import Iterator
from itertools import product

import bpy
import numpy as np

from ...core.basics.jobs import Job
from ...core.chunks import ColumnKey
from ...core.field.field import Field
from ...core.mesh.mesh import Mesh
from ...core.sculpt import pieces
from ..blender import meshes
from ..blender.space import Space
from ..ground import builds
from ..look import material
from ..session import terrains
from ..stored import snapshot
from . import editing

ROCK_DENSITY = 2600.0  # kg in a cubic metre
LANDING = 48.0  # m of ground round a piece's way downhill that physics can land it on
SPECK = 3  # samples; smaller pieces are not worth an object


def plan_search(terrain: bpy.types.Object) -> Job[list[pieces.Piece]]:
    """Return the job that finds a terrain's loose rock."""
    terrains.check_editable(terrain)
    return Job(pieces.find_pieces(snapshot.read_field(terrain)))


def remove(terrain: bpy.types.Object, found: list[pieces.Piece]) -> list[pieces.Piece]:
    editing.commit(terrain, pieces.sculpt_without(snapshot.read_field(terrain), found))
    return found


def detach(
    terrain: bpy.types.Object, found: list[pieces.Piece], *, rigid_body: bool
) -> list[bpy.types.Object]:
    field = snapshot.read_field(terrain)
    shapes = [pieces.mesh_of(field, piece) for piece in found if len(piece.samples) > SPECK]
    remove(terrain, found)
    rocks = [_add(terrain, "Rock", mesh) for mesh, _ in shapes]
    if rigid_body and rocks:
        for rock, (_, volume) in zip(rocks, shapes, strict=True):
            body = _add_rigid_body(rock, "ACTIVE", "CONVEX_HULL")
            body.mass, body.angular_damping = volume * ROCK_DENSITY, 0.8  # or a round rock rolls for ever
        for mesh in _landing_ground(terrain, [mesh for mesh, _ in shapes]):
            ground = _add(terrain, "Collider", mesh)
            _add_rigid_body(ground, "PASSIVE", "MESH")
            ground.display_type, ground.hide_render = "BOUNDS", True
    return rocks


def _add(terrain: bpy.types.Object, suffix: str, mesh: Mesh) -> bpy.types.Object:
    obj = meshes.new_object(f"{terrain.name} {suffix}")
    meshes.fill({obj: mesh}, Space(terrain))
    meshes.set_material(obj, material.ensure_material(terrain))
    bpy.context.collection.objects.link(obj)
    return obj


def _add_rigid_body(obj: bpy.types.Object, kind: str, shape: str) -> bpy.types.RigidBodyObject:
    with bpy.context.temp_override(object=obj, active_object=obj):
        bpy.ops.rigidbody.object_add(type=kind)
    obj.rigid_body.collision_shape, obj.rigid_body.friction = shape, 0.9
    return obj.rigid_body


def _way_downhill(field: Field, place: np.ndarray) -> Iterator[np.ndarray]:
    steps = 8.0 * np.array(list(product((-2, 0, 2), repeat=2)))
    for _ in range(40):
        yield place
        heights = field.base_height(place + steps)
        if heights[len(steps) // 2] - heights.min() < 1:
            return
        place = place + steps[heights.argmin()]


def _landing_ground(terrain: bpy.types.Object, rocks: list[Mesh]) -> list[Mesh]:
    """Streamed ground comes and goes, so physics needs a lasting copy."""
    pipeline = builds.make_pipeline(terrain)
    keys: set[tuple[int, ...]] = set()
    for rock in rocks:
        reach = math.sqrt((rock.positions**2).sum(axis=1).max()) + LANDING
        for place in _way_downhill(pipeline.field, np.array(rock.origin[:2])):
            keys.update(product(*pipeline.covering((place - reach).tolist(), (place + reach).tolist())))
    return [pipeline.column(ColumnKey(0, *place)).mesh for place in sorted(keys)]
