"""What goes along with a tile's ground: water, torches and plants."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import bpy
import numpy as np
from mathutils import Matrix

from ...core.export.shell import Shell
from ...core.plants.scatter import Plants
from ...core.plants.species import Species
from ...core.shading.water import SHALLOWS
from ..ground import plants
from ..look import torches
from . import materials
from .models import ExportableCopies
from .objects import TileObjects
from .scratch import Scratch

if TYPE_CHECKING:
    from ...core.light.torches import Torch

ENGINE_ENERGY = 0.25  # for each metre of reach. Engines read a lamp's power as a plain factor.


class _Model(NamedTuple):
    """What instances must have in common to share a mesh."""

    data_pointer: int
    materials: tuple[bpy.types.Material | None, ...]  # by slot


def add_water(objects: TileObjects, terrain: bpy.types.Object, water: Shell) -> None:
    """Add the water's surface, with a translucent material that is rougher for higher waves."""
    settings = terrain.karst
    colour = tuple(np.multiply(settings.water_color, SHALLOWS).clip(0, 1))
    roughness = 0.04 + 0.3 * settings.waves
    material = materials.make_plain(objects.scratch, "Water", colour, roughness, materials.WATER_OPACITY)
    objects.add_shell(f"{objects.label}_Water", water).data.materials.append(material)


def add_torches(objects: TileObjects, in_file: Iterable["Torch"], *, for_engine: bool) -> None:
    """Add a point light for each of some torches, which are given in the file's space."""
    for number, torch in enumerate(in_file):
        name = f"{objects.label}_Torch{number}"
        light = objects.scratch.new(bpy.data.lights, name, "POINT")
        light.color = torch.colour
        light.use_custom_distance = True
        light.cutoff_distance = torch.reach
        light.energy = (
            ENGINE_ENERGY * torch.reach if for_engine else torches.POWER_PER_REACH_SQUARED * torch.reach**2
        )
        objects.add(name, light).location = torch.position


def add_plants(
    objects: TileObjects,
    terrain: bpy.types.Object,
    grown: Mapping[Species, Plants],
    to_file: Matrix,
    folder: Path,
) -> None:
    """Add the plants as objects that share their meshes. Their images are copied into `folder`.

    The viewport's instancer places them, so the two agree. `to_file` leads from the world to the file.
    """
    instancers = _add_instancers(objects, terrain, grown)
    if not instancers:
        return
    shapes, placements = _copy_instances(objects.scratch, instancers, to_file)
    for instancer in instancers:
        objects.collection.objects.unlink(instancer)
    copies = ExportableCopies(objects.scratch, folder)
    for model, shape in shapes.items():
        for slot, material in enumerate(model.materials):
            shape.materials[slot] = copies.ensure_material(material) if material else None
    with_faces = [(shape, matrix) for shape, matrix in placements if shape.polygons]
    for number, (shape, matrix) in enumerate(with_faces):
        objects.add_instance(f"{objects.label}_Plant{number}", shape).matrix_world = matrix


def _add_instancers(
    objects: TileObjects, terrain: bpy.types.Object, grown: Mapping[Species, Plants]
) -> list[bpy.types.Object]:
    """Add and return objects that instance the plants. They and any new node groups are temporary."""
    earlier_groups = set(bpy.data.node_groups)
    # Any point near the plants keeps their coordinates small.
    origin = next((each.positions[0] for each in grown.values() if len(each.positions)), np.zeros(3))
    instancers = plants.add_objects(terrain, objects.collection, grown, origin)
    new_groups = set(bpy.data.node_groups) - earlier_groups
    objects.scratch.datablocks += [*instancers, *(obj.data for obj in instancers), *new_groups]
    return instancers


def _copy_instances(
    scratch: Scratch, instancers: list[bpy.types.Object], to_file: Matrix
) -> tuple[dict[_Model, bpy.types.Mesh], list[tuple[bpy.types.Mesh, Matrix]]]:
    """Return a temporary mesh for each model that is instanced, and each instance's mesh and matrix."""
    shapes = {}
    placements = []
    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        obj = instance.object
        is_plant = instance.is_instance and instance.parent.original in instancers
        if not (is_plant and obj.type in {"MESH", "CURVE", "FONT"}):
            continue
        slot_materials = tuple(
            slot.material.original if slot.material else None for slot in obj.material_slots
        )
        model = _Model(obj.data.as_pointer(), slot_materials)
        if model not in shapes:
            shapes[model] = scratch.track(bpy.data.meshes.new_from_object(obj))
        placements.append((shapes[model], to_file @ instance.matrix_world))
    return shapes, placements
