"""Applies presets, and keeps the user's own as JSON files in the extension's folder. Loads no numba."""

import json
import math
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import bpy
import numpy as np

from ...core.basics.errors import KarstError
from ...core.landform import VERSIONS
from ...core.plants.models import MODELS
from ...core.plants.species import Species
from ...core.presets import PRESETS, Values, flat_values
from ...core.shading.materials import MATERIALS
from ..blender.compiler import PACKAGE
from ..blender.node_groups import ROLE
from ..look import sky
from ..session import live, properties, terrains
from .plant_settings import KarstPlant

_NESTED_KEYS = {"colors", "plants"}  # the keys of a preset that are not plain settings
LONGEST_NAME = 60  # bytes
_INT_LIMIT = 2**31  # Blender's whole numbers lie below this


def _folder() -> Path:
    """Return the folder of the user's presets, and create it if it is missing."""
    return Path(bpy.utils.extension_path_user(PACKAGE, path="presets", create=True))


def path_of(name: str) -> Path:
    """Return the file of a saved preset. The name is escaped, so that any name gives one plain file."""
    return _folder() / f"karst {quote(name, safe=' ')}.json"


def saved_names() -> list[str]:
    """Return the names of the user's own presets, sorted."""
    return sorted(unquote(path.stem.removeprefix("karst ")) for path in _folder().glob("karst *.json"))


def values_of(name: object) -> Values:
    """Return the values of a built-in or a saved preset. Raise if it is unknown or cannot be read."""
    if isinstance(name, str) and name in PRESETS:
        return PRESETS[name].values
    if not isinstance(name, str) or name not in saved_names():
        raise KarstError(f"Unknown preset {name!r}: choose from {', '.join([*PRESETS, *saved_names()])}")
    try:
        return _validate(json.loads(path_of(name).read_bytes()))
    except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
        raise KarstError(f"The preset '{name}' cannot be read from {path_of(name)}: {error}") from error


def _check_type(name: str, value: Any, default: Any) -> None:
    """Raise ValueError unless a value from JSON is of the same kind as its setting's default."""
    if isinstance(default, frozenset):  # a plant's materials
        fits = isinstance(value, list) and set(value) <= MATERIALS.keys()
    elif isinstance(default, tuple):
        fits = isinstance(value, list) and len(value) == len(default) and all(map(math.isfinite, value))
    elif isinstance(default, float):
        fits = isinstance(value, int | float) and math.isfinite(value)
    else:
        fits = type(value) is type(default) and (isinstance(value, str) or 0 <= value < _INT_LIMIT)
    if not fits:
        raise ValueError(f"{name} cannot be {value!r}")


def _check_settings(values: Values, defaults: Values) -> None:
    """Raise ValueError unless each value is for one of these settings, and is of its kind."""
    for name, value in values.items():
        if name not in defaults:
            raise ValueError(f"there is no setting {name!r}")
        _check_type(name, value, defaults[name])


def _check_ranges(values: Values, kind: bpy.types.Struct) -> None:
    """Raise ValueError for a number outside its property's range, which Blender would silently clamp."""
    for name, value in values.items():
        if (prop := kind.properties.get(name)) and prop.type in {"INT", "FLOAT"}:
            numbers = np.array(value, np.float32)
            if (numbers < prop.hard_min).any() or (numbers > prop.hard_max).any():
                raise ValueError(f"{name} must be from {prop.hard_min:g} to {prop.hard_max:g}, not {value!r}")


def _validate(values: Values) -> Values:
    """Check a saved preset's values, and return them with those of flat ground for any that are left out."""
    version = values.get("generator_version", 1)  # the presets of format 1 do not name theirs
    if type(version) is not int or version not in VERSIONS:
        raise ValueError(f"it needs generator {version!r}. Update Karst to use it")
    flat = flat_values(version)
    plant_defaults = Species()._asdict() | {"name": "", "model": "", "collection": "", "use": True}
    colours = values.pop("colors", {})
    plants = list(values.pop("plants", []))

    _check_settings(values, flat)
    _check_settings(colours, flat["colors"])
    for plant in plants:
        _check_settings(plant, plant_defaults)
    for plant in plants:
        model = plant.get("model")
        if model and model not in MODELS:
            raise ValueError(f"there is no model {model!r}. Choose from {', '.join(MODELS)}")
    _check_ranges(values, bpy.types.Object.bl_rna.properties["karst"].fixed_type)
    for plant in plants:
        _check_ranges(plant, KarstPlant.bl_rna)
    return flat | values | {"colors": flat["colors"] | colours, "plants": plants}


def _plain_settings(values: Values) -> list[str]:
    """Return the keys of a preset that name a terrain's own settings."""
    return [name for name in values if name not in _NESTED_KEYS]


def _is_stock(collection: bpy.types.Collection) -> bool:
    from ..look import plant_models

    return plant_models.is_stock(collection)


def add_plant(terrain: bpy.types.Object, values: Values) -> KarstPlant:
    """Add an entry with these settings to a terrain's plants, make it active, and return it.

    The values name either one of Karst's own models as "model", or a collection of the file as "collection".
    """
    settings = terrain.karst
    values = dict(values)
    next_seed = max((plant.seed for plant in settings.plants), default=-1) + 1
    model = values.pop("model", None)
    collection_name = values.pop("collection", "")
    plant = settings.plants.add()
    properties.store_defaults(plant)
    values.setdefault("seed", next_seed % _INT_LIMIT)
    for name, value in values.items():
        setattr(plant, name, set(value) if name == "materials" else value)
    if model in MODELS:
        from ..look import plant_models  # with all the materials, which would slow Blender's start

        plant.collection = plant_models.ensure_collection(model)
    else:
        plant.collection = bpy.data.collections.get(collection_name)
    plant.sought = collection_name
    settings.active_plant = len(settings.plants) - 1
    return plant


def remove_plant(terrain: bpy.types.Object, index: int) -> None:
    """Remove an entry from a terrain's plants. A collection of the user's own stays in the file."""
    collection = terrain.karst.plants[index].collection
    terrain.karst.plants.remove(index)
    if collection and not _is_stock(collection) and not collection.library:
        users = bpy.data.user_map(subset=[collection], value_types={"SCENE", "COLLECTION"})[collection]
        collection.use_fake_user |= not users  # or saving would drop the user's models


def apply(terrain: bpy.types.Object, name: str) -> None:
    """Give a terrain a preset's settings, colours and plants.

    The user's own images stay, and so do plants with the user's own collections, unless the preset has them.
    """
    terrains.check_version(terrain)
    settings = terrain.karst
    values = values_of(name)
    settings.preset = name
    with properties.batched_changes(terrain):
        for setting in _plain_settings(values):
            setattr(settings, setting, values[setting])
        for material, colour in values["colors"].items():
            getattr(settings.materials, material).color = colour
        preset_collections = {plant.get("collection") for plant in values["plants"]}
        for index, plant in reversed(list(enumerate(settings.plants))):
            is_users = plant.collection and not _is_stock(plant.collection)
            if not is_users or plant.collection.name in preset_collections:
                remove_plant(terrain, index)
        for plant in values["plants"]:
            add_plant(terrain, plant)
    settings.active_plant = 0
    properties.changed(settings, bpy.context)
    sky.match_terrain(terrain)
    live.notice_lamps()


def update_generator(terrain: bpy.types.Object) -> None:
    """Move a terrain to the newest generator. Its settings stay, but rivers take the place of its lakes."""
    terrains.check_version(terrain)
    settings = terrain.karst
    if settings.generator_version == max(VERSIONS):
        raise KarstError(f"'{terrain.name}' already has the newest generator")
    has_valleys = (
        settings.mountain_height or settings.hill_height or settings.canyon_depth or settings.tower_height
    )
    has_map = any(entry.kind == "map" for entry in settings.stack)
    with properties.batched_changes(terrain):
        settings.generator_version = max(VERSIONS)
        for entry in settings.stack:
            entry.mitred = True
        if has_valleys and not has_map:
            settings.river_width = PRESETS.get(settings.preset, PRESETS["alpine"]).values["river_width"]
            # One level for all water would drown the valley downstream of the origin.
            settings.use_water = settings.use_water and settings.cliff_height > 0
    properties.changed(settings, bpy.context)


def _plant_values(plant: KarstPlant) -> Values:
    """Return a plant's settings as a preset holds them, which is the form that `add_plant` takes."""
    values = {
        "name": plant.name,
        "use": plant.use,
        **plant.species._asdict(),
        "materials": sorted(plant.materials),
    }
    if plant.collection and _is_stock(plant.collection):
        return values | {"model": plant.collection[ROLE]}
    return values | {"collection": plant.collection.name if plant.collection else plant.sought}


def save(terrain: bpy.types.Object, name: object, *, overwrite: bool = False) -> Path:
    """Save a terrain's settings as one of the user's presets, and return the path of its file."""
    terrains.check_version(terrain)
    if not isinstance(name, str) or not name.strip() or len(name.encode()) > LONGEST_NAME:
        raise KarstError(f"A preset needs a name of 1 to {LONGEST_NAME} bytes")
    name = name.strip()
    if name.lower() in PRESETS:
        raise KarstError(f"'{name}' is one of Karst's own presets. Choose another name")
    path = path_of(name)
    if path.exists() and not overwrite:
        raise KarstError(f"There is already a preset '{name}'. Choose another name, or overwrite it")
    settings = terrain.karst
    keys = _plain_settings(flat_values(settings.generator_version))
    values = {key: getattr(settings, key) for key in keys}
    values |= {
        "colors": settings.materials.colours._asdict(),
        "plants": list(map(_plant_values, settings.plants)),
    }
    try:
        draft = path.with_suffix(".part")  # so that a failed write leaves an earlier preset whole
        draft.write_text(json.dumps(values, indent=1, default=list), encoding="utf-8")
        return draft.replace(path)
    except OSError as error:
        raise KarstError(f"The preset cannot be saved: {error}") from error


def remove(name: str) -> None:
    """Delete a saved preset and its thumbnail."""
    for suffix in (".json", ".png"):
        path_of(name).with_suffix(suffix).unlink(missing_ok=True)
