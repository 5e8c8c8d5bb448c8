"""What the user can say of a heightmap, in place of what its file says or leaves open. Loads no numba."""

from typing import NamedTuple

FOOT = 0.3048  # m
US_FOOT = 1200 / 3937  # m: the US survey foot

LENGTH_UNITS = {  # m
    "metres": 1.0,
    "feet": FOOT,
    "us_feet": US_FOOT,
    "decimetres": 0.1,
    "centimetres": 0.01,
    "millimetres": 0.001,
    "kilometres": 1000.0,
}
BYTE_ORDERS = {"little": "<", "big": ">"}
NUMBER_TYPES = ("uint8", "uint16", "int16", "float16", "float32")
CHOICES = {  # the allowed values of each option that is a word
    "height_unit": tuple(LENGTH_UNITS),
    "cell_unit": (*LENGTH_UNITS, "degrees"),
    "encoding": ("grey", "terrain_rgb", "terrarium"),
    "tile_order": ("north_first", "south_first"),
    "number_type": NUMBER_TYPES,
    "byte_order": tuple(BYTE_ORDERS),
}


class ImportOptions(NamedTuple):
    """The options of one import, as `docs/heightmaps.md` describes them. None leaves a matter to the file."""

    size: tuple[float, float] | None = None  # m; one side may be 0, to keep the shape
    height_range: tuple[float, float] | None = None  # m
    height_unit: str | None = None
    cell_unit: str | None = None
    no_data: float | None = None
    encoding: str | None = None
    tile_order: str | None = None
    pixels: tuple[int, int] | None = None
    number_type: str | None = None
    byte_order: str | None = None
