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
from ..look.plant_models import GRASS, ROCK, SHELTER
from ..settings.plant_settings import KarstPlant
from ..stored import setting_stamps
from .clearings import Clearings

_SIZE_SKEW = 0.6  # how strongly a wide range of scales favours the small ones
# A plant's model is a number below this, which Blender wraps round the number of models. Every count up to
# 10 divides it, so their shares are equal.
_MODEL_NUMBERS = 5040


def flora_of(terrain: bpy.types.Object) -> Flora:
    """Return a terrain's climate and the species that grow on it, each once."""
    species = dict.fromkeys(plant.species for plant in terrain.karst.growing)
    return Flora(terrain.karst.growing_climate, tuple(species))


def stamp_of_kind(terrain: bpy.types.Object, kind: KarstPlant) -> str:
    """Return a stamp of one kind of plant: its settings, its models and the colours that tint them."""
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
    """Return a stamp of all that a terrain's plants are made from besides the ground, or "" if none grow."""
    kinds = [stamp_of_kind(terrain, kind) for kind in terrain.karst.growing]
    return stamps.digest(*kinds, Clearings(terrain).stamp) if kinds else ""


def _rotations(plants: Plants, lean: float) -> np.ndarray:
    """Return (n, 3) Euler angles: a random turn round Z, and a tilt by `lean` towards the ground's normal."""
    _, for_turn, _ = plants.random.T
    turn = for_turn * (2 * np.pi)
    x, y, z = (plants.normals * lean + np.array([0, 0, 1 - lean], np.float32)).T  # each plant's upward axis
    # The same axis, along the turned plant's own X and Y.
    ahead = x * np.cos(turn) + y * np.sin(turn)
    aside = y * np.cos(turn) - x * np.sin(turn)
    roll = np.arctan2(-aside, np.hypot(ahead, z))
    pitch = np.arctan2(ahead, z)
    return np.column_stack([roll, pitch, turn]).astype(np.float32)


def point_attributes(
    terrain: bpy.types.Object, kind: KarstPlant, plants: Plants, origin: tuple
) -> dict[str, np.ndarray]:
    """Return the attributes that the instancing modifier reads, by name, for a mesh with this origin."""
    settings = terrain.karst
    for_size, _, for_model = plants.random.T
    exponent = (kind.max_scale / kind.min_scale) ** _SIZE_SKEW
    size = kind.min_scale + (kind.max_scale - kind.min_scale) * for_size**exponent
    # Karst's own models are in metres, and the user's in the scene's units.
    units = settings.units_per_metre if ROLE in kind.collection else 1.0
    return {
        "position": (plants.positions - origin) * settings.units_per_metre,
        "rotation": _rotations(plants, kind.lean),
        "scale": size * units,
        "model": np.floor(for_model * _MODEL_NUMBERS),
        GRASS: plants.tints * np.array(settings.materials.grass.color),
        ROCK: np.broadcast_to(settings.materials.rock.color[:], plants.tints.shape),
        SHELTER: 1 - plants.sky,
    }


def fill(
    obj: bpy.types.Object, terrain: bpy.types.Object, kind: KarstPlant, plants: Plants, near: np.ndarray
) -> None:
    """Give an object a vertex for each plant, and the modifier that instances the kind's models on them.

    The object's origin goes to the whole metre nearest to `near`, a point in the terrain's space.
    """
    space = Space(terrain)
    data = obj.data
    origin = tuple(np.round(near).tolist())
    data.clear_geometry()
    data.vertices.add(len(plants.positions))
    if len(plants.positions):
        for name, values in point_attributes(terrain, kind, plants, origin).items():
            meshes.write(data, name, values.astype(np.float32))
    data.update()
    modifier = obj.modifiers.get(instancing.MODIFIER) or obj.modifiers.new(instancing.MODIFIER, "NODES")
    group = instancing.ensure_group(kind.collection)
    if modifier.node_group != group:
        modifier.node_group = group
    obj[meshes.VIEW_DISTANCE] = terrain.karst.far_radius * space.units_per_metre
    obj[meshes.ORIGIN] = origin
    obj.matrix_world = space.object_matrix(origin)


def add_objects(
    terrain: bpy.types.Object,
    collection: bpy.types.Collection,
    grown: Mapping[Species, Plants],
    near: np.ndarray,
) -> list[bpy.types.Object]:
    """Add an object to the collection for each kind of plant that has grown, and return them.

    Plants within the terrain's clearings are left out. `near` is as for `fill`.
    """
    objects = []
    clearings = Clearings(terrain)
    for kind in terrain.karst.growing:
        if (plants := grown.get(kind.species)) and len(plants.positions):
            obj = meshes.new_object(f"{terrain.name} {kind.name}")
            objects.append(obj)
            fill(obj, terrain, kind, plants.take(clearings.allows(plants.positions)), near)
            obj[BUILT_FROM] = terrain
            collection.objects.link(obj)
    return objects
