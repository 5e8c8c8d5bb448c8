"""The built-in presets, which hold values for a terrain's settings by name. Loads no numba.

The presets that users save have the same form.
"""

import math
from typing import Any, NamedTuple

from .landform import LANDFORMS, VERSIONS, version_of
from .shading.materials import MATERIALS, Climate

# A preset's values as JSON holds them: the settings, "colors" by material, and a list of "plants".
Values = dict[str, Any]


class Preset(NamedTuple):
    """A built-in preset: the sentence that describes it to the user, and its values."""

    description: str
    values: Values


_DRIPSTONE = {
    "distance": 45.0,
    "materials": ["rock", "clay", "gravel"],
    "min_sky": 0.0,
    "min_scale": 0.45,
    "max_scale": 1.7,
    "underwater": True,
}
# The first settings of a plant, by its built-in model. All others have the defaults of `Species`.
PLANTS: dict[str, Values] = {
    "pine": {
        "spacing": 6.0,
        "distance": 2200.0,
        "woods": 0.985,
        "max_slope": math.radians(44),
        "min_scale": 0.55,
    },
    "broadleaf": {"spacing": 8.0, "distance": 2200.0, "woods": 0.985, "min_scale": 0.6, "max_scale": 1.35},
    "bush": {"spacing": 7.0, "distance": 350.0, "woods": 0.85, "max_scale": 1.8, "lean": 0.4},
    "grass": {
        "spacing": 0.7,
        "distance": 28.0,
        "materials": ["grass"],
        "woods": -0.5,
        "lean": 1.0,
        "min_sky": 0.4,
    },
    "flowers": {
        "spacing": 3.0,
        "distance": 25.0,
        "materials": ["grass"],
        "woods": -1.0,
        "lean": 1.0,
        "min_scale": 1.0,
    },
    "reeds": {
        "spacing": 0.9,
        "distance": 60.0,
        "materials": ["grass", "soil", "sand", "gravel", "clay"],
        "max_slope": math.radians(32),
        "min_scale": 0.65,
        "max_scale": 1.2,
        "habitat": "SHORE",
    },
    "boulder": {
        "spacing": 14.0,
        "distance": 300.0,
        "materials": ["gravel", "soil", "grass", "rock"],
        "min_scale": 0.2,
        "max_scale": 2.2,
        "lean": 1.0,
        "underwater": True,
    },
    "block": {
        "spacing": 2.2,
        "distance": 130.0,
        "materials": list(MATERIALS),
        "max_slope": math.radians(46),
        "min_sky": 0.0,
        "min_scale": 0.2,
        "max_scale": 2.4,
        "lean": 1.0,
        "underwater": True,
        "habitat": "TALUS",
    },
    "fern": {
        "spacing": 1.0,
        "distance": 45.0,
        "materials": ["soil", "grass", "moss", "clay", "gravel"],
        "max_slope": math.radians(55),
        "min_sky": 0.0,
        "min_scale": 0.5,
        "max_scale": 1.5,
        "lean": 0.4,
        "habitat": "CAVE_MOUTH",
    },
    "stalactites": _DRIPSTONE | {"spacing": 0.9, "max_slope": math.radians(62), "habitat": "DRIP_ROOF"},
    "stalagmites": _DRIPSTONE | {"spacing": 1.7, "max_slope": math.radians(32), "habitat": "DRIP_FLOOR"},
}


def stock_plant(model: str, **values: Any) -> Values:
    """Return the entry for a plant with a built-in model. `values` override its usual settings."""
    return {"name": model.title(), "model": model, **PLANTS[model], **values}


def _make_preset(
    name: str, description: str, colors: Values, plants: list[Values], **settings: Any
) -> Preset:
    """Return a preset with the landform called `name`. `colors` and `settings` override the defaults.

    It holds no seed, and it has water only if `settings` gives a `water_level`.
    """
    landform = {"generator_version": version_of(LANDFORMS[name])} | LANDFORMS[name]._asdict()
    del landform["seed"]
    defaults = {
        "use_water": "water_level" in settings,
        "water_level": -2.0,
        "water_color": (0.012, 0.05, 0.06),
        "water_clarity": 2.5,
        "waves": 0.15,
        "clouds": 0.4,
        "relief": 0.15,
        "far_radius": 16000.0,
        "snow_line": 1000.0,
        "colors": {name: material.colour for name, material in MATERIALS.items()} | colors,
        "plants": plants,
    }
    return Preset(description, landform | Climate()._asdict() | defaults | settings)


_GRASS_AND_FLOWERS = [stock_plant("grass"), stock_plant("flowers")]
_MEADOW = [*_GRASS_AND_FLOWERS, stock_plant("boulder"), stock_plant("reeds")]
_TALUS_AND_CAVES = [stock_plant(model) for model in ("block", "fern", "stalactites", "stalagmites")]
_SCRUB_MATERIALS = ["soil", "sand", "gravel", "grass", "clay"]

PRESETS = {
    "alpine": _make_preset(
        "alpine",
        "Ranges and glacial valleys, with rivers, tarns and caves",
        {},
        [stock_plant("pine"), *_MEADOW, *_TALUS_AND_CAVES],
        snow_line=1050.0,
        snow_drift=200.0,
        woods=0.45,
        far_radius=20000.0,
    ),
    "hills": _make_preset(
        "hills",
        "Meadows and groves, over branching dales",
        {"grass": (0.11, 0.165, 0.03)},
        [
            stock_plant("broadleaf"),
            stock_plant("bush"),
            *_GRASS_AND_FLOWERS,
            stock_plant("boulder", spacing=40.0),
            stock_plant("reeds"),
        ],
        woods=0.38,
        clouds=0.48,
    ),
    "canyon": _make_preset(
        "canyon",
        "A river and its side canyons, cut into a plateau of banded sandstone",
        {
            "rock": (0.37, 0.155, 0.075),
            "gravel": (0.33, 0.16, 0.085),
            "soil": (0.3, 0.16, 0.08),
            "sand": (0.5, 0.28, 0.14),
            "clay": (0.36, 0.22, 0.13),
            "grass": (0.16, 0.16, 0.05),
        },
        [
            stock_plant(
                "bush", spacing=9.0, distance=900.0, materials=_SCRUB_MATERIALS, woods=0.0, min_scale=0.4
            ),
            stock_plant("grass", spacing=1.3),
            stock_plant("block", spacing=3.0, distance=220.0, max_scale=3.0),
            stock_plant("reeds"),
            stock_plant(
                "bush",
                name="Bank Bushes",
                spacing=3.0,
                distance=100.0,
                materials=_SCRUB_MATERIALS,
                woods=0.0,
                min_scale=1.2,
                max_scale=2.6,
                habitat="SHORE",
            ),
        ],
        greenery=0.33,
        moss=0.0,
        sand=0.42,
        strata=0.9,
        water_color=(0.03, 0.07, 0.045),
        clouds=0.3,
    ),
    "karst": _make_preset(
        "karst",
        "Wooded limestone towers along a winding river, and great caverns",
        {"rock": (0.33, 0.31, 0.27), "grass": (0.1, 0.17, 0.03)},
        [
            stock_plant("broadleaf", name="Woods", max_scale=1.1),
            stock_plant(
                "broadleaf",
                spacing=4.5,
                distance=900.0,
                materials=["moss"],
                woods=0.0,
                max_slope=1.3,
                min_scale=0.35,
                max_scale=0.75,
            ),
            *_MEADOW,
            *_TALUS_AND_CAVES,
        ],
        woods=0.44,
        moss=0.68,
        strata=0.35,
        water_color=(0.015, 0.07, 0.05),
        waves=0.08,
        far_radius=10000.0,
    ),
    "dunes": _make_preset(
        "dunes",
        "A sea of sand, with sharp winding crests",
        {
            "sand": (0.6, 0.33, 0.135),
            "clay": (0.56, 0.37, 0.2),
            "gravel": (0.45, 0.27, 0.13),
            "rock": (0.4, 0.24, 0.12),
            "grass": (0.3, 0.25, 0.09),
            "soil": (0.5, 0.28, 0.12),
        },
        [stock_plant("bush", spacing=14.0, materials=["clay"], woods=0.0, min_scale=0.4, max_scale=1.2)],
        greenery=0.0,
        moss=0.0,
        sand=1.0,
        relief=0.0,
        clouds=0.15,
    ),
    "coast": _make_preset(
        "coast",
        "Headlands, coves and river mouths, with stacks and caves",
        {"rock": (0.25, 0.22, 0.185), "sand": (0.55, 0.46, 0.31), "gravel": (0.27, 0.24, 0.2)},
        [
            stock_plant("pine", max_scale=0.9),
            stock_plant("bush", woods=0.7),
            *_GRASS_AND_FLOWERS,
            stock_plant("boulder", spacing=4.0, materials=["gravel"]),
            *_TALUS_AND_CAVES,
        ],
        woods=0.25,
        moss=0.3,
        strata=0.7,
        beach_height=5.0,
        water_level=-2.0,
        water_color=(0.004, 0.045, 0.085),
        water_clarity=5.0,
        waves=0.75,
    ),
    "floating": _make_preset(
        "floating",
        "Islands in the air, over a land of rivers",
        {"rock": (0.24, 0.205, 0.17)},
        [stock_plant("broadleaf"), stock_plant("bush"), *_MEADOW],
        woods=0.46,
        moss=0.55,
        strata=0.4,
        water_color=(0.008, 0.055, 0.085),
        clouds=0.5,
        far_radius=8000.0,
    ),
    "flat": _make_preset(
        "flat",
        "Level ground at a height of zero, without caves, water or plants",
        {},
        [],
        relief=0.0,
        snow_line=105.0,
        clouds=0.0,
        far_radius=4500.0,
    ),
}


def flat_values(generator_version: int) -> Values:
    """Return the flat preset for any generator. It has every key that a preset for that one can have."""
    landform_names = LANDFORMS["flat"]._fields
    shared = {name: value for name, value in PRESETS["flat"].values.items() if name not in landform_names}
    landform = VERSIONS[generator_version].landform_type()._asdict()
    del landform["seed"]
    return landform | shared | {"generator_version": generator_version}
