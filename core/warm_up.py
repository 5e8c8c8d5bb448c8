"""Calls every kernel once, which compiles it or loads it from the cache."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .block_ground import BlockGround
from .changes import changed_boxes
from .chunks import ColumnKey
from .columns import Pipeline
from .erosion.region import Erosion
from .erosion.simulation import Weather
from .export.atlas import unwrapped
from .export.grid import Frame
from .export.ground import Lattice
from .export.shell import unit
from .export.simplify import Simplifier
from .field.field import Field
from .field.patch import Patch
from .heightmaps.layer import Heights, MapLayer, Maps
from .landform import LANDFORMS
from .light.torches import Torch
from .mesh.grid import SAMPLES, rock_rows
from .mesh.mesh import Mesh
from .mesh.nearest import Tree
from .mesh.seams import Seams
from .mesh.surface_nets import surface_nets
from .plants.scatter import scatter
from .plants.species import Species
from .sculpt.brush import Brush
from .sculpt.pieces import Search
from .sculpt.stroke import Stroke
from .shading.layers import Climate
from .shapes.curves import ROAD, TUNNEL, curve_shape
from .shapes.meshes import Hull, MeshShape
from .shapes.stack import Stack
from .styles import STYLES


def _export(mesh: Mesh) -> None:
    shell = Lattice(Frame(np.eye(3), np.zeros(3)), 0.01, 1.0).shell_of([mesh]).faces(np.arange(8)).welded()
    points = shell.points / 100
    next(Simplifier(shell, np.zeros(len(points)), np.zeros((len(points), 1))).steps(1.0))
    unwrapped(points, shell.triangles, unit(shell.areas())).owners(range(1))
    Tree.of(points, shell.triangles).nearest(points)


def _layers() -> None:
    line = np.array([[0.0, 0, 0, 1], [9, 0, 0, 1]])
    hull = Hull.of(np.eye(4)[:, :3], np.array([(0, 1, 2), (1, 0, 3), (2, 1, 3), (0, 2, 3)]))
    curves = (curve_shape([line], kind, blend=1, material=None, bank=1, depth=0) for kind in (TUNNEL, ROAD))
    shapes = MeshShape.of(hull, np.eye(4), adds=True, blend=1, material=None), *curves
    layer = MapLayer.whole(Heights(np.zeros((2, 2), np.float32)), (9.0, 9.0), 0.0, 0.0)
    Field(LANDFORMS["flat"], maps=Maps([layer]), stack=Stack(shapes)).density(line[:, :3])


def steps() -> Iterator[float]:
    """Yields the share of the compile time that has passed."""
    alpine = Field(LANDFORMS["alpine"]._replace(island_size=100.0, arch_height=30.0))
    alpine.base_height(np.zeros((1, 2)))
    yield 0.1
    alpine.density(np.zeros((1, 3)))
    yield 0.2
    axis = np.arange(0.0, 200.0, 2.0)
    Patch(alpine, axis, axis, 2.0).sample(axis - 100)
    yield 0.3
    # A pit too narrow for light nodes takes every path through the light.
    field, path = Field(LANDFORMS["flat"]), np.array([[9.0, 9, 0], [9, 9, -6]])
    for done, kind in enumerate(("dig", "raise", "smooth", "roughen", "paint")):
        field = replace(field, sculpt=Stroke(field, Brush(kind, 1.0)).extend(path))
        yield 0.38 + done / 25
    field.density(path)
    changed_boxes(Field(field.landform), field)
    torch = Torch((9.0, 9.0, 1.0), (1.0, 1.0, 1.0), 4.0)
    for done, style in enumerate(STYLES):
        Pipeline(field, 1.0, style, torches=[torch]).column(ColumnKey(0, 0, 0))
        yield 0.74 + done / 25
    fine, key = Pipeline(field, 1.0), ColumnKey(-1, 0, 0)
    fine.closed(fine.column(key), Seams.of(key, ()))
    noise = np.random.default_rng(0).normal(-2, 1, (SAMPLES,) * 3).astype(np.float32)
    surface_nets(noise, rock_rows(noise))
    BlockGround(field, 1.0, sloped=True).spans(path)
    yield 0.9
    roofed = replace(field, sculpt=Stroke(field, Brush("dig", 7.0)).extend(path[1:]))  # water must flood it
    column = Pipeline(roofed, 1.0, water_level=-7.0).column(ColumnKey(0, 0, 0))
    scatter(field, Climate(), Species(), [(column.mesh, 1.0, 0)])
    yield 0.93
    list(Erosion(field, np.zeros(2), np.full(2, 32.0), Weather()).steps())
    yield 0.97
    list(Search(field).steps())
    yield 0.98
    _export(column.mesh)
    _layers()
    yield 1.0
