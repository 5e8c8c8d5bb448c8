"""Fields and meshes that many tests start from."""

from collections import Counter
from dataclasses import replace

import numpy as np

from karst.core.chunks import ColumnKey
from karst.core.columns import Pipeline
from karst.core.field.field import Field
from karst.core.landform import PRESETS
from karst.core.sculpt.brush import KINDS, Brush
from karst.core.sculpt.stroke import Stroke
from karst.core.viewpoint import first_view

FLAT = Field(PRESETS["flat"])


def alpine(seed=7, **values):
    return Field(PRESETS["alpine"]._replace(seed=seed, **values))


def entrance(field):
    return first_view(field, 0.0).entrance


def stroked(field, kind, path, radius, strength=1.0, pressure=1.0, **options):
    brush = Brush(kind, radius, strength, KINDS[kind].falloff)._replace(**options)
    return replace(field, sculpt=Stroke(field, brush).extend(np.array(path, float), pressure))


def meshes_round(field, point, voxel=1.0):
    """The four columns that meet nearest to a point."""
    pipeline = Pipeline(field, voxel)
    x, y = (round(value / pipeline.width()) for value in point[:2])
    return [pipeline.column(ColumnKey(0, x + dx, y + dy)).mesh for dx in (-1, 0) for dy in (-1, 0)]


def joined(meshes, attribute="positions"):
    if attribute == "positions":
        return np.concatenate([mesh.positions.astype(float) + mesh.origin for mesh in meshes])
    return np.concatenate([getattr(mesh, attribute) for mesh in meshes])


def open_edges(meshes):
    """The middles of the edges that lack an opposite edge, after joining exactly equal vertices."""
    points, welded = np.unique(joined(meshes), axis=0, return_inverse=True)
    starts = np.cumsum([0] + [len(mesh.positions) for mesh in meshes])
    faces = welded.ravel()[
        np.concatenate([mesh.triangles + start for mesh, start in zip(meshes, starts, strict=False)])
    ]
    edges = Counter(zip(faces.ravel().tolist(), np.roll(faces, -1, axis=1).ravel().tolist(), strict=True))
    return np.array([(points[a] + points[b]) / 2 for (a, b), count in edges.items() if edges[b, a] != count])
