"""Calls every kernel once, which compiles it or loads it from the cache."""

from collections.abc import Iterator

import numpy as np

from .columns import ColumnKey, Pipeline
from .field.field import Field, Patch
from .landform import PRESETS
from .mesh.rings import far_rings
from .sculpt.brushes import stroke


def steps() -> Iterator[float]:
    """Yields the share of the compile time that has passed."""
    alpine = Field(PRESETS["alpine"])
    far_rings(alpine, (0.0, 0.0), 1000.0)
    yield 0.2
    alpine.density(np.zeros((1, 3)))
    yield 0.4
    axis = np.arange(0.0, 200.0, 2.0)
    Patch(alpine, axis, axis, 2.0).sample(axis - 100)
    yield 0.55
    # A pit too narrow for light nodes takes every path through the light.
    flat = Field(PRESETS["flat"])
    pit = Field(flat.landform, stroke(flat, "dig", np.array([[9.0, 9, 0], [9, 9, -6]]), 1.0, 1.0))
    pit.density(np.zeros((1, 3)))
    yield 0.7
    Pipeline(pit, 1.0).column(ColumnKey(0, 0, 0))
    yield 1.0
