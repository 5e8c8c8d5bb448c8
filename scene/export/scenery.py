"""What goes along with a tile's ground: water, torches and plants."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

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
from .models import StandIns
from .objects import Objects

if TYPE_CHECKING:
    from ...core.light.torches import Torch

ENGINE_ENERGY = 0.25  # for each metre of reach. Engines read a lamp's power as a plain factor.


def add_water(objects: Objects, terrain: bpy.types.Object, water: Shell) -> None:
    settings = terrain.karst
    colour = tuple(np.multiply(settings.water_color, SHALLOWS).clip(0, 1))
    material = materials.plain(
        objects.held, "Water", colour, 0.04 + 0.3 * settings.waves, materials.WATER_OPACITY
    )
    objects.add_shell(f"{objects.label}_Water", water).data.materials.append(material)


def add_torches(objects: Objects, found: Iterable["Torch"], *, for_engine: bool) -> None:
    """They are in the file's space."""
    for number, torch in enumerate(found):
        name = f"{objects.label}_Torch{number}"
        light = objects.held.new(bpy.data.lights, name, "POINT")
        light.color, light.use_custom_distance, light.cutoff_distance = torch.colour, True, torch.reach
        light.energy = ENGINE_ENERGY * torch.reach if for_engine else torches.POWER * torch.reach**2
        objects.add(name, light).location = torch.position


def add_plants(
    objects: Objects,
    terrain: bpy.types.Object,
    grown: Mapping[Species, Plants],
    to_file: Matrix,
    folder: Path,
) -> None:
    """As objects that share their meshes. The viewport's instancer places them, so the two agree."""
    held, groups = objects.held, set(bpy.data.node_groups)
    near = next((each.positions[0] for each in grown.values() if len(each.reach)), np.zeros(3))
    instancers = plants.add_objects(terrain, objects.collection, grown, near)
    held.made += [*instancers, *(obj.data for obj in instancers), *(set(bpy.data.node_groups) - groups)]
    shapes, placed = {}, []
    for instance in bpy.context.evaluated_depsgraph_get().object_instances if instancers else ():
        obj = instance.object
        if (
            instance.is_instance
            and instance.parent.original in instancers
            and obj.type in {"MESH", "CURVE", "FONT"}
        ):
            worn = [slot.material and slot.material.original for slot in obj.material_slots]
            if (key := (obj.data.as_pointer(), *worn)) not in shapes:
                shapes[key] = held.keep(bpy.data.meshes.new_from_object(obj))
            placed.append((shapes[key], to_file @ instance.matrix_world))
    for obj in instancers:
        objects.collection.objects.unlink(obj)
    stand_ins = StandIns(held, folder)
    for (_, *worn), shape in shapes.items():
        for slot, material in enumerate(worn):
            shape.materials[slot] = material and stand_ins.material(material)
    for number, (shape, matrix) in enumerate(each for each in placed if each[0].polygons):
        objects.add_instance(f"{objects.label}_Plant{number}", shape).matrix_world = matrix
