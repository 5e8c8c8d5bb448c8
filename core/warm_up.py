"""Calls every kernel once, which compiles it or loads it from the cache."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .changes import changed_boxes
from .chunks import ColumnKey
from .columns import Pipeline
from .field.field import Field, Patch
from .landform import PRESETS
from .mesh.rings import far_rings
from .sculpt.brush import Brush
from .sculpt.pieces import Search
from .sculpt.stroke import Stroke


def steps() -> Iterator[float]:
    """Yields the share of the compile time that has passed."""
    alpine = Field(PRESETS["alpine"])
    far_rings(alpine, (0.0, 0.0), 1000.0)
    yield 0.1
    alpine.density(np.zeros((1, 3)))
    yield 0.25
    axis = np.arange(0.0, 200.0, 2.0)
    Patch(alpine, axis, axis, 2.0).sample(axis - 100)
    yield 0.4
    # A pit too narrow for light nodes takes every path through the light.
    field, path = Field(PRESETS["flat"]), np.array([[9.0, 9, 0], [9, 9, -6]])
    for done, kind in enumerate(("dig", "raise", "smooth", "roughen", "paint")):
        field = replace(field, sculpt=Stroke(field, Brush(kind, 1.0)).extend(path))
        yield 0.5 + done / 20
    field.density(path)
    changed_boxes(Field(field.landform), field)
    Pipeline(field, 1.0).column(ColumnKey(0, 0, 0))
    yield 0.95
    list(Search(field).steps())
    yield 1.0
