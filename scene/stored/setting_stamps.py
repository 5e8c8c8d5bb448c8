"""Turns records of settings into parts of a stamp, so that a new setting outdates nothing that is saved.

A setting counts by its name, and only while it differs from its record's default, which must therefore never
change. The exception is the settings that format 1 already had. Its bakes, pins and box builds hashed all of
those in a fixed order, so they are still hashed that way. Loads no numba.
"""

from typing import Any, NamedTuple

import numpy as np

from ...core.landform import version_of
from ...core.plants.species import Species
from ...core.shading.materials import Climate

# Raise one whenever the same settings begin to give other results. Saved results then count as outdated.
# A style counts only for the meshes in that style.
CODE_VERSIONS = {"meshes": 1, "plants": 1, "SMOOTH": 1, "MARCHING_CUBES": 2, "BLOCKS": 1, "SLOPES": 1}

# These lists must never change.
_FORMAT_1_LANDFORM = (
    *("seed", "mountain_height", "mountain_size", "hill_height", "hill_size", "canyon_depth"),
    *("canyon_spacing", "arch_height", "tower_height", "tower_spacing", "sinkhole_depth", "dune_height"),
    *("cliff_height", "island_size", "island_altitude", "overhang", "cave_radius", "cave_spacing"),
    *("cave_depth", "chamber_radius", "dripstone"),
)
_FORMAT_1_CLIMATE = (
    "snow_line",
    "water_level",
    "beach_height",
    "greenery",
    "woods",
    "moss",
    "sand",
    "strata",
)
_FORMAT_1_SPECIES = (
    *("seed", "spacing", "distance", "materials", "max_slope", "min_sky", "woods", "min_scale"),
    *("max_scale", "lean", "underwater"),
)


class StampParts(NamedTuple):
    """A record's settings, split by the way in which they go into a stamp."""

    format_1: dict[str, Any]  # the settings that format 1 had, in its order
    named: list[str]  # "name=value" for each other setting that differs from its default


NO_PARTS = StampParts({}, [])


def named_changes(record: Any) -> list[str]:
    """Return "name=value" for each field of a NamedTuple that differs from its default, sorted by name."""
    return _split(record, ()).named


def code_version(name: str) -> list[str]:
    """Return the part for the version of the code that makes meshes or plants. Version 1 needs none."""
    return [] if CODE_VERSIONS[name] == 1 else [f"{name} version={CODE_VERSIONS[name]}"]


def landform_parts(landform: NamedTuple) -> StampParts:
    """Return the stamp parts of a generator's settings. Only generator 1 has any from format 1."""
    return _split(landform, _FORMAT_1_LANDFORM if version_of(landform) == 1 else ())


def climate_parts(climate: Climate) -> StampParts:
    """Return the stamp parts of a climate's settings."""
    return _split(climate, _FORMAT_1_CLIMATE)


def species_parts(species: Species) -> StampParts:
    """Return the stamp parts of a plant's settings."""
    return _split(species, _FORMAT_1_SPECIES)


def _split(record: Any, format_1_names: tuple[str, ...]) -> StampParts:
    """Split a NamedTuple's fields into these of format 1, and the others that differ from their defaults."""
    values = record._asdict()
    defaults = record._field_defaults
    named = []
    for name in sorted(values.keys() - set(format_1_names)):
        text = _text(values[name])
        if name not in defaults or text != _text(defaults[name]):
            named.append(f"{name}={text}")
    format_1 = {}
    for name in format_1_names:
        value = values[name]
        format_1[name] = sorted(value) if isinstance(value, frozenset) else value  # a set has no fixed order
    return StampParts(format_1, named)


def _text(value: Any) -> str:
    """Return a value as text.

    Numbers are rounded to float32, as Blender stores them, so that a stored default equals the record's.
    """
    if isinstance(value, float):
        return repr(float(np.float32(value)))
    if isinstance(value, frozenset):
        return _text(sorted(value))
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(_text, value))}]"
    return repr(value)
