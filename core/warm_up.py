"""Calls every kernel once, which compiles it or loads it from the cache."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from .basics import jit, kernel_cache
from .basics.jobs import Steps
from .chunks import ColumnKey
from .columns import Pipeline
from .erosion.region import Erosion
from .erosion.simulation import Weather
from .export.atlas import unwrapped
from .export.grid import FileSpace
from .export.ground import Lattice
from .export.shell import unit
from .export.simplify import Simplifier
from .field.changes import changed_boxes
from .field.field import Field
from .field.field_grid import FieldGrid
from .landform import LANDFORMS, VERSIONS
from .layers.curve_shapes import ROAD, TUNNEL, curve_shape
from .layers.heightmap import Heights, MapLayer, Maps
from .layers.mesh_shapes import Hull, MeshShape
from .layers.shape_stack import ShapeStack
from .light.torches import Torch
from .mesh.grid import SAMPLES, ChunkMesh, rock_rows
from .mesh.marching_cubes import marching_cubes
from .mesh.mesh import Light, Mesh
from .mesh.nearest import TriangleTree
from .mesh.seams import Seams
from .mesh.styles import STYLES
from .mesh.surface_nets import surface_nets
from .mesh.topology import numbered_edges
from .plants.scatter import scatter
from .plants.species import Species
from .queries.block_ground import BlockGround
from .sculpt.brush import Brush
from .sculpt.pieces import find_pieces
from .sculpt.stroke import Stroke
from .shading import patterns
from .shading.materials import Climate

_GENERATED = [Field(version.warm_up) for version in VERSIONS.values()]
_FLAT, _HOME = Field(LANDFORMS["flat"]), ColumnKey(0, 0, 0)
_PIT = np.array(
    [[9.0, 9, 0], [9, 9, -6]]
)  # too narrow for light nodes: it takes every path through the light


def _stroked(kind: str = "dig") -> Field:
    return replace(_FLAT, sculpt=Stroke(_FLAT, Brush(kind, 1.0)).extend(_PIT))


def _grid() -> None:
    axis = np.arange(0.0, 200.0, 2.0)
    for field in _GENERATED:
        FieldGrid(field, axis, axis, 2.0).sample(axis - 100)


def _sculpt() -> None:
    field = _stroked()
    field.density(_PIT)
    changed_boxes(_FLAT, field)


def _style(name: str) -> None:
    field, torch = _stroked(), Torch((9.0, 9.0, 1.0), (1.0, 1.0, 1.0), 4.0)
    field = replace(field, sculpt=Stroke(field, Brush("paint", 1.0)).extend(_PIT))
    Pipeline(field, 1.0, name, torches=[torch]).column(_HOME)


def _seams() -> None:
    fine, key = Pipeline(_stroked(), 1.0), ColumnKey(-1, 0, 0)
    fine.closed(fine.column(key), Seams.around(key, ()))


def _scenery() -> None:
    roofed = replace(_FLAT, sculpt=Stroke(_FLAT, Brush("dig", 7.0)).extend(_PIT[1:]))  # water floods it
    column = Pipeline(roofed, 1.0, water_level=-7.0).column(_HOME)
    scatter(roofed, Climate(), Species(), [(column.mesh, 1.0, 0)])


def _layers() -> None:
    line = np.array([[0.0, 0, 0, 1], [9, 0, 0, 1]])
    hull = Hull.from_triangles(np.eye(4)[:, :3], np.array([(0, 1, 2), (1, 0, 3), (2, 1, 3), (0, 2, 3)]))
    curves = (curve_shape([line], kind, blend=1, material=None, bank=1, depth=0) for kind in (TUNNEL, ROAD))
    shapes = MeshShape.from_hull(hull, np.eye(4), adds=True, blend=1, material=None), *curves
    layer = MapLayer.whole(Heights(np.zeros((2, 2), np.float32)), (9.0, 9.0), 0.0, 0.0)
    Field(_FLAT.landform, maps=Maps([layer]), stack=ShapeStack(shapes)).density(line[:, :3])


def _meshed_noise(mesher: Callable[..., ChunkMesh]) -> ChunkMesh:
    noise = np.random.default_rng(0).normal(-2, 1, (SAMPLES,) * 3).astype(np.float32)
    return mesher(noise, rock_rows(noise))


def _export() -> None:
    positions, normals, triangles, _ = _meshed_noise(surface_nets)
    numbered_edges(triangles, len(positions))
    light = Light.of_open_air(len(positions))
    mesh = Mesh((0.0, 0.0, 0.0), positions, normals, triangles, light, {"depth": light.sky, "marks": normals})
    shell = (
        Lattice(FileSpace(np.eye(3), np.zeros(3)), 0.01, 1.0).shell_of([mesh]).faces(np.arange(8)).welded()
    )
    points = shell.points / 100
    next(Simplifier(shell, np.zeros(len(points)), np.zeros((len(points), 1))).steps(1.0))
    unwrapped(points, shell.triangles, unit(shell.areas())).owners(range(1))
    TriangleTree.build(points, shell.triangles).nearest(points)


# The last need no field, so a process that starts there does not repeat one that starts at the first.
_EXERCISES: tuple[Callable[[], object], ...] = (
    lambda: [field.base_height(np.zeros((1, 2))) for field in _GENERATED],
    lambda: [field.density(np.zeros((1, 3))) for field in _GENERATED],
    _grid,
    _sculpt,
    *(partial(_style, name) for name in STYLES),
    _seams,
    _scenery,
    lambda: BlockGround(_stroked(), 1.0, sloped=True).spans(_PIT),
    lambda: list(find_pieces(_stroked())),
    *(partial(_stroked, kind) for kind in ("raise", "smooth", "roughen")),
    lambda: list(Erosion(_stroked(), np.zeros(2), np.full(2, 32.0), Weather()).steps()),
    lambda: list(map(patterns.paint, patterns.PICTURES)),
    _layers,
    _export,
    partial(_meshed_noise, marching_cubes),
    partial(_meshed_noise, surface_nets),
)


def steps(*, backwards: bool = False) -> Steps[None]:
    """Yields the share that is done."""
    for done, exercise in enumerate(reversed(_EXERCISES) if backwards else _EXERCISES, 1):
        exercise()
        yield done / len(_EXERCISES)
    kernel_cache.mark_complete(jit.target())
