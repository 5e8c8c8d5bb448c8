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
from ..look import plant_models
from ..session import properties
from .plant_settings import KarstPlant

_LISTS = {"colors", "plants"}  # the keys of a preset that are no plain settings
LONGEST_NAME = 60  # bytes


def _folder() -> Path:
    return Path(bpy.utils.extension_path_user(PACKAGE, path="presets", create=True))


def path_of(name: str) -> Path:
    """Any name is one plain file's."""
    return _folder() / f"karst {quote(name, safe=' ')}.json"


def saved_names() -> list[str]:
    return sorted(unquote(path.stem.removeprefix("karst ")) for path in _folder().glob("karst *.json"))


def values_of(name: object) -> Values:
    if isinstance(name, str) and name in PRESETS:
        return PRESETS[name].values
    if not isinstance(name, str) or name not in saved_names():
        raise KarstError(f"Unknown preset {name!r}: choose from {', '.join([*PRESETS, *saved_names()])}")
    try:
        return _checked(json.loads(path_of(name).read_bytes()))
    except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
        raise KarstError(f"The preset '{name}' cannot be read from {path_of(name)}: {error}") from error


def _check(name: str, value: Any, like: Any) -> None:
    if isinstance(like, frozenset):
        fits = isinstance(value, list) and set(value) <= MATERIALS.keys()
    elif isinstance(like, tuple):
        fits = isinstance(value, list) and len(value) == len(like) and all(map(math.isfinite, value))
    elif isinstance(like, float):
        fits = isinstance(value, int | float) and math.isfinite(value)
    else:
        fits = type(value) is type(like) and (isinstance(value, str) or 0 <= value < 2**31)
    if not fits:
        raise ValueError(f"{name} cannot be {value!r}")


def _check_ranges(values: Values, kind: bpy.types.Struct) -> None:
    """Blender would silently bring a number into its setting's range."""
    for name, value in values.items():
        if (prop := kind.properties.get(name)) and prop.type in {"INT", "FLOAT"}:
            numbers = np.array(value, np.float32)
            if (numbers < prop.hard_min).any() or (numbers > prop.hard_max).any():
                raise ValueError(f"{name} must be from {prop.hard_min:g} to {prop.hard_max:g}, not {value!r}")


def _checked(values: Values) -> Values:
    """Return a saved preset's values, once they are found valid. What is left out is as on flat ground."""
    version = values.get("generator_version", 1)  # the presets of format 1 do not name theirs
    if type(version) is not int or version not in VERSIONS:
        raise ValueError(f"it needs generator {version!r}. Update Karst to use it")
    flat = flat_values(version)
    plant = Species()._asdict() | {"name": "", "model": "", "collection": "", "use": True}
    colours, plants = values.pop("colors", {}), list(values.pop("plants", []))
    for held, likes in ((values, flat), (colours, flat["colors"]), *((each, plant) for each in plants)):
        for name, value in held.items():
            if name not in likes:
                raise ValueError(f"there is no setting {name!r}")
            _check(name, value, likes[name])
    for model in (each["model"] for each in plants if each.get("model")):
        if model not in MODELS:
            raise ValueError(f"there is no model {model!r}. Choose from {', '.join(MODELS)}")
    settings = bpy.types.Object.bl_rna.properties["karst"].fixed_type
    for held, kind in ((values, settings), *((each, KarstPlant.bl_rna) for each in plants)):
        _check_ranges(held, kind)
    return flat | values | {"colors": flat["colors"] | colours, "plants": plants}


def _plain_settings(values: Values) -> list[str]:
    """Return the keys of a preset that name a terrain's own settings."""
    return [name for name in values if name not in _LISTS]


def add_plant(terrain: bpy.types.Object, values: Values) -> KarstPlant:
    settings, values = terrain.karst, dict(values)
    seed = max((plant.seed for plant in settings.plants), default=-1) + 1
    model, collection, plant = values.pop("model", None), values.pop("collection", ""), settings.plants.add()
    properties.store_defaults(plant)
    values.setdefault("seed", seed % 2**31)
    for name, value in values.items():
        setattr(plant, name, set(value) if name == "materials" else value)
    plant.collection = (
        plant_models.ensure_collection(model) if model in MODELS else bpy.data.collections.get(collection)
    )
    plant.sought = collection
    settings.active_plant = len(settings.plants) - 1
    return plant


def remove_plant(terrain: bpy.types.Object, index: int) -> None:
    collection = terrain.karst.plants[index].collection
    terrain.karst.plants.remove(index)
    if collection and not plant_models.is_stock(collection) and not collection.library:
        users = bpy.data.user_map(subset=[collection], value_types={"SCENE", "COLLECTION"})[collection]
        collection.use_fake_user |= not users  # or saving would drop the user's models


def apply(terrain: bpy.types.Object, name: str) -> None:
    """The user's own images and collections stay."""
    settings, values = terrain.karst, values_of(name)
    settings.preset = name
    with properties.batched_changes(terrain):
        for setting in _plain_settings(values):
            setattr(settings, setting, values[setting])
        for material, colour in values["colors"].items():
            getattr(settings.materials, material).color = colour
        named = {plant.get("collection") for plant in values["plants"]}
        for index, plant in reversed(list(enumerate(settings.plants))):
            if (
                not plant.collection
                or plant_models.is_stock(plant.collection)
                or plant.collection.name in named
            ):
                remove_plant(terrain, index)
        for plant in values["plants"]:
            add_plant(terrain, plant)
    settings.active_plant = 0
    properties.changed(settings, bpy.context)


def _plant_values(plant: KarstPlant) -> Values:
    values = {
        "name": plant.name,
        "use": plant.use,
        **plant.species._asdict(),
        "materials": sorted(plant.materials),
    }
    if plant.collection and plant_models.is_stock(plant.collection):
        return values | {"model": plant.collection[ROLE]}
    return values | {"collection": plant.collection.name if plant.collection else plant.sought}


def save(terrain: bpy.types.Object, name: object, *, overwrite: bool = False) -> Path:
    if not isinstance(name, str) or not name.strip() or len(name.encode()) > LONGEST_NAME:
        raise KarstError(f"A preset needs a name of 1 to {LONGEST_NAME} bytes")
    if (name := name.strip()).lower() in PRESETS:
        raise KarstError(f"'{name}' is one of Karst's own presets. Choose another name")
    if (path := path_of(name)).exists() and not overwrite:
        raise KarstError(f"There is already a preset '{name}'. Choose another name, or overwrite it")
    settings = terrain.karst
    values = {
        name: getattr(settings, name) for name in _plain_settings(flat_values(settings.generator_version))
    }
    values |= {
        "colors": settings.materials.colours._asdict(),
        "plants": list(map(_plant_values, settings.plants)),
    }
    try:
        draft = path.with_suffix(".part")
        draft.write_text(json.dumps(values, indent=1, default=list), encoding="utf-8")
        return draft.replace(path)
    except OSError as error:
        raise KarstError(f"The preset cannot be saved: {error}") from error


def remove(name: str) -> None:
    for suffix in (".json", ".png"):
        path_of(name).with_suffix(suffix).unlink(missing_ok=True)
