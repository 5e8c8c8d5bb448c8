"""A small picture of a landscape, seen from above, for a preset that the user saves."""

import numpy as np

from ..field.field import Field
from ..generators.surface import normals_of
from ..shading.constants import Colour
from ..shading.cover import ShadedPoint
from ..shading.materials import MATERIALS, Climate, Materials
from ..shading.points import Looks, table_of

SIZE = 192  # pixels
TO_SUN = np.array([-0.55, 0.55, 0.63])  # from the picture's upper left
AMBIENT_LIGHT = 0.25
SUNLIGHT = 1.4  # on ground that faces the sun
WATER_LIGHT = 2.5  # a factor on the water's colour


def from_above(field: Field, climate: Climate, colours: Materials, water: Colour) -> np.ndarray:
    """Return a picture of the land round the origin, as (SIZE, SIZE, 3) linear colours, bottom row first."""
    half_width = max(3 * field.generator.bounds.rise, 400.0)  # m; higher land is shown from further off
    axis = np.linspace(-1, 1, SIZE) * half_width
    x, y = (values.ravel() for values in np.meshgrid(axis, axis))
    land = field.land.seen_from_afar(2 * half_width / SIZE)
    surface = land.surface_at(x, y)
    points = ShadedPoint(
        position=np.column_stack([x, y, surface.height]),
        normal=normals_of(surface, np.arange(len(x))),
        depth=0.0,
        sky=1.0,
        marks=np.column_stack([surface.flow, surface.sediment, surface.curvature]),
    )
    looks = Looks(climate, colours, sizes=Materials(*[1.0] * len(MATERIALS)), pictures={}, block_size=0.0)
    colour = looks.colours_at(table_of(points), 0.0)
    light = AMBIENT_LIGHT + SUNLIGHT * (points.normal @ TO_SUN).clip(0)
    picture = colour * light[:, None]
    is_wet = surface.height < climate.water_level
    if generated := land.water(x, y):
        is_wet |= generated[1] > 0
    picture[is_wet] = np.multiply(water, WATER_LIGHT)
    return picture.reshape(SIZE, SIZE, 3)
