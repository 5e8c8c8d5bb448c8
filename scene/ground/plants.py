"""Plants as objects: for each kind, points whose Geometry Nodes modifier instances a collection."""

from collections.abc import Mapping

import bpy
import numpy as np

from ...core.plants.growth import Flora
from ...core.plants.scatter import Plants
from ...core.plants.species import Species
from ..blender import meshes, stamps
from ..blender.node_groups import ROLE
from ..blender.space import Space
from ..blender.stamps import BUILT_FROM
from ..look import instancing
from ..look.plant_models import GRASS, ROCK
from ..settings.plant_settings import KarstPlant
from ..stored import setting_stamps
from .clearings import Clearings


def flora_of(terrain: bpy.types.Object) -> Flora:
    return Flora(
        terrain.karst.climate, tuple(dict.fromkeys(plant.species for plant in terrain.karst.growing))
    )


def stamp_of_kind(terrain: bpy.types.Object, kind: KarstPlant) -> str:
    materials = terrain.karst.materials
    species = setting_stamps.species_parts(kind.species)
    return stamps.digest(
        repr(species.format_1),
        instancing.listing(kind.collection),
        materials.grass.color,
        materials.rock.color,
        *species.named,
        *setting_stamps.code_version("plants"),
    )


def stamp(terrain: bpy.types.Object) -> str:
    """Of all that plants are made from, besides the ground."""
    kinds = [stamp_of_kind(terrain, kind) for kind in terrain.karst.growing]
    return stamps.digest(*kinds, Clearings(terrain).stamp) if kinds else ""


def _rotations(plants: Plants, lean: float) -> np.ndarray:
    """Euler angles: a turn round Z, after which Z is tipped towards the normal."""
    turn = plants.random[:, 1] * (2 * np.pi)
    x, y, z = (plants.normals * lean + np.array([0, 0, 1 - lean], np.float32)).T
    ahead, aside = x * np.cos(turn) + y * np.sin(turn), y * np.cos(turn) - x * np.sin(turn)
    return np.column_stack([np.arctan2(-aside, np.hypot(ahead, z)), np.arctan2(ahead, z), turn]).astype(
        np.float32
    )


def fill(
    obj: bpy.types.Object, terrain: bpy.types.Object, kind: KarstPlant, plants: Plants, near: np.ndarray
) -> None:
    space, data, origin = Space(terrain), obj.data, tuple(np.round(near).tolist())
    data.clear_geometry()
    data.vertices.add(len(plants.reach))
    if len(plants.reach):
        size = (
            kind.min_scale
            + (kind.max_scale - kind.min_scale)
            * plants.random[:, 0] ** (kind.max_scale / kind.min_scale) ** 0.6
        )
        # Karst's own models are in metres, and the user's in the scene's units.
        units = space.units_per_metre if ROLE in kind.collection else 1.0
        for name, values in (
            ("position", (plants.positions - origin) * space.units_per_metre),
            ("rotation", _rotations(plants, kind.lean)),
            ("scale", size * units),
            ("model", np.floor(plants.random[:, 2] * 5040)),  # Blender wraps it round the number of models
            (GRASS, plants.tints * np.array(terrain.karst.materials.grass.color)),
            (ROCK, np.broadcast_to(terrain.karst.materials.rock.color[:], plants.tints.shape)),
        ):
            meshes.write(data, name, values.astype(np.float32))
    data.update()
    modifier, group = (
        obj.modifiers.get(instancing.MODIFIER) or obj.modifiers.new(instancing.MODIFIER, "NODES"),
        instancing.ensure_group(kind.collection),
    )
    if modifier.node_group != group:
        modifier.node_group = group
    obj[meshes.VIEW_DISTANCE] = terrain.karst.far_radius * space.units_per_metre
    obj[meshes.ORIGIN], obj.matrix_world = origin, space.object_matrix(origin)


def add_objects(
    terrain: bpy.types.Object,
    collection: bpy.types.Collection,
    grown: Mapping[Species, Plants],
    near: np.ndarray,
) -> list[bpy.types.Object]:
    objects, clearings = [], Clearings(terrain)
    for kind in terrain.karst.growing:
        if (plants := grown.get(kind.species)) and len(plants.reach):
            objects.append(obj := meshes.new_object(f"{terrain.name} {kind.name}"))
            fill(obj, terrain, kind, plants.take(clearings.spare(plants.positions)), near)
            obj[BUILT_FROM] = terrain
            collection.objects.link(obj)
    return objects
