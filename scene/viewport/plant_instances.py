"""The viewport's plants as arrays, from which Karst's own shader draws them and their shadows."""

from dataclasses import dataclass
from typing import NamedTuple

import bpy
import numpy as np
from mathutils import Matrix

from ...core.plants.scatter import Plants
from ..blender.node_groups import ROLE
from ..blender.space import transformed
from ..ground import plants
from ..look import instancing, plant_models
from ..session.records import Slot
from ..settings.plant_settings import KarstPlant

NO_MATERIAL = (0.8, 0.8, 0.8)  # the colour that Blender gives it


class Model(NamedTuple):
    """A model's triangles, with three rows for each."""

    positions: np.ndarray  # (n, 3), in the scene's units
    colours: np.ndarray  # (n, 4), with an alpha of 1 where it takes the plant's tint
    translucency: np.ndarray


@dataclass(frozen=True, eq=False)
class Instances:
    """The plants that have one model."""

    model: Model
    origin: np.ndarray  # in whole metres of the terrain's space
    rows: (
        np.ndarray
    )  # (n, 5, 4): a matrix to metres from that origin, a tint and the sky light, and torch light


class Kind(NamedTuple):
    """The plants of one entry of a terrain's list."""

    stamp: str  # of all that they were made from
    instances: list[Instances]
    is_drawn: bool  # by Karst's shader. If Blender draws them, it still gives them shadows.


shown = Slot[list[Kind]]()


def _read_part(obj: bpy.types.Object, matrix: Matrix, rock: tuple) -> Model | None:
    """Return an evaluated object's triangles after a matrix, in the colours of Solid shading."""
    if obj.type not in {"MESH", "CURVE", "SURFACE", "FONT"} or (mesh := obj.to_mesh()) is None:
        return None
    positions = np.empty((len(mesh.vertices), 3), np.float32)
    mesh.vertices.foreach_get("co", positions.ravel())
    corners = np.empty(3 * len(mesh.loop_triangles), np.intc)
    mesh.loop_triangles.foreach_get("vertices", corners)
    slots = np.empty(len(mesh.loop_triangles), np.intc)
    mesh.loop_triangles.foreach_get("material_index", slots)
    materials = [slot.material for slot in obj.material_slots] or [None]
    shades = np.ones(len(positions), np.float32)
    if "shade" in mesh.attributes and any(each and ROLE in each for each in materials):
        mesh.attributes["shade"].data.foreach_get("value", shades)
    obj.to_mesh_clear()
    looks = np.array(
        [plant_models.solid_look(each, rock) if each else (*NO_MATERIAL, 0, 0) for each in materials]
    )
    values = looks[slots.clip(0, len(looks) - 1).repeat(3)].astype(np.float32)
    values[:, :3] *= shades[corners, None]
    return Model(transformed(positions, matrix).astype(np.float32)[corners], values[:, :4], values[:, 4])


def read_models(collection: bpy.types.Collection, rock: tuple) -> list[Model | None]:
    """Return a collection's models, in the order in which its modifier numbers them. Some may be empty."""
    depsgraph = bpy.context.evaluated_depsgraph_get()
    models: list[Model | None] = []
    for members in instancing.placed_members(collection, depsgraph):
        parts = [part for obj, matrix in members if (part := _read_part(obj, matrix, rock))]
        model = Model(*map(np.concatenate, zip(*parts, strict=True))) if parts else None
        models.append(model if model and len(model.positions) else None)
    return models


def _turns(angles: np.ndarray) -> np.ndarray:
    """Return the (n, 3, 3) matrices of (n, 3) Euler angles, in the order X, Y, Z."""
    matrices = np.tile(np.eye(3, dtype=np.float32), (3, len(angles), 1, 1))
    for axis, (a, b) in enumerate(((1, 2), (2, 0), (0, 1))):
        sine, cosine = np.sin(angles[:, axis]), np.cos(angles[:, axis])
        turn = matrices[axis]
        turn[:, a, a], turn[:, a, b], turn[:, b, a], turn[:, b, b] = cosine, -sine, sine, cosine
    return matrices[2] @ matrices[1] @ matrices[0]


def place(
    terrain: bpy.types.Object, kind: KarstPlant, grown: Plants, models: list[Model | None], near: np.ndarray
) -> list[Instances]:
    """Return some plants by model, placed as `plants.fill` places them."""
    if not (models and len(grown.positions)):
        return []
    origin = np.round(near)
    points = plants.point_attributes(terrain, kind, grown, tuple(origin))
    rows = np.zeros((len(grown.positions), 5, 4), np.float32)
    rows[:, :3, :3] = _turns(points["rotation"]) * points["scale"][:, None, None]
    rows[:, :3, 3] = points["position"]
    rows[:, :3] /= terrain.karst.units_per_metre
    rows[:, 3] = np.column_stack([points[plant_models.GRASS], grown.sky])
    rows[:, 4, :3] = grown.torch
    numbers = points["model"] % len(models)
    by_model = ((model, rows[numbers == number]) for number, model in enumerate(models))
    return [Instances(model, origin, own_rows) for model, own_rows in by_model if model and len(own_rows)]
