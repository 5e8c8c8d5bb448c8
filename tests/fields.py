"""Fields and meshes that many tests start from."""

from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np

from karst.core.column_grid import ColumnKey
from karst.core.columns import Pipeline
from karst.core.field.field import Field
from karst.core.generators.v1.settings import LANDFORMS
from karst.core.layers.brick_sampling import refined
from karst.core.layers.bricks import CELLS, SAMPLES, UNTOUCHED, Sculpt
from karst.core.mesh.mesh import Light
from karst.core.mesh.parts import chunk_ranges, samples_covering
from karst.core.queries.viewpoint import first_view
from karst.core.sculpt.brush import KINDS, Brush
from karst.core.sculpt.stroke import Stroke
from karst.core.visible import VisiblePipeline

FLAT = Field(LANDFORMS["flat"])


def alpine(seed=7, **values):
    """Generator 1's, whose ground never changes, as `landform` also gives."""
    return Field(LANDFORMS["alpine"]._replace(seed=seed, **values))


def landform(name, seed=7, **values):
    return Field(LANDFORMS[name]._replace(seed=seed, **values))


@cache
def _entrance(form):
    return first_view(Field(form), (0.9, 0.0, 0.44)).landmark


def entrance(field):
    return _entrance(field.landform).copy()


def stroked(field, kind, path, radius, strength=1.0, pressure=1.0, **options):
    brush = Brush(kind, radius, strength, KINDS[kind].falloff)._replace(**options)
    return replace(field, sculpt=Stroke(field, brush).extend(np.array(path, float), pressure))


def random_field(seed, kind, resolution=1.0):
    """Flat ground with random densities within 8 m of the origin, where eight chunks meet."""
    random, side = np.random.default_rng(seed), round(16 / resolution)
    values = random.normal(0, 0.6, (side,) * 3)
    if kind == "zeros":
        values = random.integers(-1, 2, values.shape) / 2
    elif kind == "lumps":
        for axis in (0, 1, 2) * round(1 / resolution**2):
            values = (values + np.roll(values, 1, axis) + np.roll(values, -1, axis)) / 3
        values /= values.std()
    floor, ceiling = (np.pad(values, (side // 2, side // 2 + 1), constant_values=end) for end in (-4, 4))
    bricks, count = {}, side // CELLS
    for key in product(range(-count, count), repeat=3):
        at = tuple(slice((i + count) * CELLS, (i + count) * CELLS + SAMPLES) for i in key[::-1])
        bricks[key] = UNTOUCHED.with_channels(floor=floor[at], ceiling=ceiling[at])
    return replace(FLAT, sculpt=Sculpt(resolution).updated(bricks))


def with_blocks(field, kind, blocks, size=1.0, **options):
    """Dig, build or paint single blocks, given by their whole-number places."""
    field = replace(field, sculpt=refined(field.sculpt, 2 ** np.floor(np.log2(min(size / 2, 1)))))
    stroke = Stroke(field, Brush(kind, size / 2, **options).among_blocks(size))
    for block in blocks:
        stroke.extend((np.array([block]) + 0.5) * size)
    return replace(field, sculpt=stroke.sculpt)


def columns_over(pipeline, low, high, level=0):
    """The x and the y of the columns that cover a rectangle."""
    return chunk_ranges(samples_covering((*low, 0), (*high, 0), pipeline.voxel(level)))[:2]


def meshes_round(field, point, voxel=1.0, style="SMOOTH", torches=()):
    """The four columns that meet nearest to a point."""
    pipeline = Pipeline(field, voxel, style, torches=torches)
    x, y = (round(value / pipeline.width()) for value in point[:2])
    return [pipeline.column(ColumnKey(0, x + dx, y + dy)).mesh for dx in (-1, 0) for dy in (-1, 0)]


def joined(meshes, attribute="positions"):
    if attribute == "positions":
        return np.concatenate([mesh.positions.astype(float) + mesh.origin for mesh in meshes])
    if attribute in meshes[0].attributes:
        return np.concatenate([mesh.attributes[attribute] for mesh in meshes])
    if attribute == "torch":
        return np.concatenate(
            [np.zeros_like(m.positions) if m.light.torch is None else m.light.torch for m in meshes]
        )
    return np.concatenate(
        [getattr(mesh.light if attribute in Light._fields else mesh, attribute) for mesh in meshes]
    )


def welded(meshes):
    """The points and triangles of all the meshes, with exactly equal vertices joined."""
    points, index = np.unique(joined(meshes), axis=0, return_inverse=True)
    starts = np.cumsum([0] + [len(mesh.positions) for mesh in meshes])
    return points, index.ravel()[
        np.concatenate([mesh.triangles + at for mesh, at in zip(meshes, starts, strict=False)])
    ]


def open_edges(meshes):
    """The middles of the edges that lack an opposite edge, after joining exactly equal vertices."""
    points, faces = welded(meshes)
    edges = Counter(zip(faces.ravel().tolist(), np.roll(faces, -1, axis=1).ravel().tolist(), strict=True))
    return np.array([(points[a] + points[b]) / 2 for (a, b), count in edges.items() if edges[b, a] != count])


def made_afresh(stream):
    """The stream's columns from a pipeline without a past. They show at least the caves that its own do."""
    settings = stream.extent
    pipeline = VisiblePipeline(
        stream.pipeline.field, *settings.meshing, stream.torches, None, settings.water_level
    )
    return {
        key: pipeline.visible_column(
            key,
            stream.sight._replace(shading=column.land.shading) if column.land else stream.sight,
            None if column.land else column,
        )
        for key, column in stream.columns.items()
    }
