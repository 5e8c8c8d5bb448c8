"""The materials of the ground, and the settings that place them."""

from typing import NamedTuple

from .constants import Colour
from .maths import Value


class Materials(NamedTuple):
    """One value for each material, such as its share or its colour. Files store paint in this order."""

    soil: Value
    grass: Value
    rock: Value
    snow: Value
    sand: Value
    gravel: Value
    moss: Value
    clay: Value


class Material(NamedTuple):
    """How one material looks when the user has given it no pictures."""

    colour: Colour  # the default for its average colour
    roughness: float
    # How far each pattern of a picture lifts the ground, as a share of that picture's tiling.
    land: tuple[float, float, float]  # rock, turf and drifts
    grit: tuple[float, float, float]  # pebbles, ripples and cracks


MATERIALS = {
    "soil": Material((0.115, 0.085, 0.05), 0.9, (0.003, 0.005, 0.0), (0.008, 0.0, 0.0)),
    "grass": Material((0.085, 0.14, 0.028), 0.8, (0.0, 0.004, 0.002), (0.0, 0.0, 0.0)),
    "rock": Material((0.19, 0.185, 0.185), 0.7, (0.026, 0.001, 0.0), (0.0, 0.0, 0.0)),
    "snow": Material((0.76, 0.78, 0.82), 0.5, (0.0, 0.0, 0.007), (0.0, 0.002, 0.0)),
    "sand": Material((0.5, 0.39, 0.24), 0.75, (0.0, 0.0, 0.001), (0.0, 0.011, 0.0)),
    "gravel": Material((0.23, 0.215, 0.19), 0.8, (0.004, 0.003, 0.0), (0.025, 0.0, 0.0)),
    "moss": Material((0.045, 0.085, 0.018), 0.95, (0.012, 0.014, 0.0), (0.0, 0.0, 0.0)),
    "clay": Material((0.24, 0.15, 0.09), 0.75, (0.0, 0.001, 0.001), (0.0, 0.0, 0.008)),
}
MAPS = ("color", "normal", "height", "roughness")  # the kinds of picture that the user can give a material
PERIOD = 13824.0  # m. Every tiling and wave divides it, so the GLSL can work in positions modulo this.
NO_WATER = -1e5  # m: the water level of a terrain that has no water


class Climate(NamedTuple):
    """The settings that place the materials. Heights are in metres, and the rest run from 0 to 1."""

    snow_line: Value = 105.0
    water_level: Value = NO_WATER
    beach_height: Value = 0.6  # above the water
    greenery: Value = 1.0
    woods: Value = 0.0
    moss: Value = 0.2
    sand: Value = 0.0
    strata: Value = 0.3  # how strongly the rock is banded
    snow_drift: Value = 0.0  # how much lower snow lies in gullies, and on slopes that face north


TEMPERATE = Climate()


def whole_tiling(size: float) -> float:
    """Return the nearest size to this, in metres, that fits the patterns' period a whole number of times."""
    return PERIOD / round(PERIOD / size)
