"""A small picture of a landscape, seen from above, for a preset that the user saves."""

import numpy as np

from ..field.field import Field
from ..generators.surface import normals_of
from ..shading.arrays import Arrays
from ..shading.constants import Colour
from ..shading.cover import ShadedPoint
from ..shading.ground import ground
from ..shading.materials import MATERIALS, Climate, Materials

SIZE = 192  # pixels
TO_SUN = np.array([-0.55, 0.55, 0.63])


def from_above(field: Field, climate: Climate, colours: Materials, water: Colour) -> np.ndarray:
    """(SIZE, SIZE, 3) linear colours, bottom row first."""
    axis = np.linspace(-1, 1, SIZE) * max(3 * field.generator.bounds.rise, 400.0)
    x, y = (values.ravel() for values in np.meshgrid(axis, axis))
    surface = field.surface_at(x, y)
    marks = np.column_stack([surface.flow, surface.sediment, surface.curvature])
    spot = ShadedPoint(
        np.column_stack([x, y, surface.height]), normals_of(surface, np.arange(len(x))), 0.0, 1.0, marks
    )
    unpainted, sizes = Materials(*[0.0] * len(MATERIALS)), Materials(*[1.0] * len(MATERIALS))
    colour = ground(
        Arrays(spot.normal), spot, unpainted, climate, Materials(*map(np.array, colours)), sizes
    ).color
    lit = colour * (0.25 + 1.4 * (spot.normal @ TO_SUN).clip(0))[:, None]
    lit[surface.height < climate.water_level] = np.multiply(water, 2.5)
    return lit.reshape(SIZE, SIZE, 3)
