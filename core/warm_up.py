"""Calls every kernel once, which compiles it or loads it from the cache."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from . import jit, kernel_cache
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
from .mesh.grid import SAMPLES, Surface, rock_rows
from .mesh.marching_cubes import marching_cubes
from .mesh.mesh import Light, Mesh
from .mesh.nearest import Tree
from .mesh.seams import Seams
from .mesh.surface_nets import surface_nets
from .mesh.topology import numbered_edges
from .pieces import Search
from .plants.scatter import scatter
from .plants.species import Species
from .sculpt.brush import Brush
from .sculpt.stroke import Stroke
from .shading import patterns
from .shading.materials import Climate
from .shapes.curves import ROAD, TUNNEL, curve_shape
from .shapes.meshes import Hull, MeshShape
from .shapes.stack import Stack
from .styles import STYLES

_ALPINE = Field(LANDFORMS["alpine"]._replace(island_size=100.0, arch_height=30.0))
_FLAT, _HOME = Field(LANDFORMS["flat"]), ColumnKey(0, 0, 0)
_PIT = np.array(
    [[9.0, 9, 0], [9, 9, -6]]
)  # too narrow for light nodes: it takes every path through the light


def _stroked(kind: str = "dig") -> Field:
    return replace(_FLAT, sculpt=Stroke(_FLAT, Brush(kind, 1.0)).extend(_PIT))


def _grid() -> None:
    axis = np.arange(0.0, 200.0, 2.0)
    Patch(_ALPINE, axis, axis, 2.0).sample(axis - 100)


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
    fine.closed(fine.column(key), Seams.of(key, ()))


def _scenery() -> None:
    roofed = replace(_FLAT, sculpt=Stroke(_FLAT, Brush("dig", 7.0)).extend(_PIT[1:]))  # water floods it
    column = Pipeline(roofed, 1.0, water_level=-7.0).column(_HOME)
    scatter(roofed, Climate(), Species(), [(column.mesh, 1.0, 0)])


def _layers() -> None:
    line = np.array([[0.0, 0, 0, 1], [9, 0, 0, 1]])
    hull = Hull.of(np.eye(4)[:, :3], np.array([(0, 1, 2), (1, 0, 3), (2, 1, 3), (0, 2, 3)]))
    curves = (curve_shape([line], kind, blend=1, material=None, bank=1, depth=0) for kind in (TUNNEL, ROAD))
    shapes = MeshShape.of(hull, np.eye(4), adds=True, blend=1, material=None), *curves
    layer = MapLayer.whole(Heights(np.zeros((2, 2), np.float32)), (9.0, 9.0), 0.0, 0.0)
    Field(_FLAT.landform, maps=Maps([layer]), stack=Stack(shapes)).density(line[:, :3])


def _meshed_noise(mesher: Callable[..., Surface]) -> Surface:
    noise = np.random.default_rng(0).normal(-2, 1, (SAMPLES,) * 3).astype(np.float32)
    return mesher(noise, rock_rows(noise))


def _export() -> None:
    positions, normals, triangles, _ = _meshed_noise(surface_nets)
    numbered_edges(triangles, len(positions))
    light = Light.of_open_air(len(positions))
    mesh = Mesh((0.0, 0.0, 0.0), positions, normals, triangles, light, light.sky, normals)
    shell = Lattice(Frame(np.eye(3), np.zeros(3)), 0.01, 1.0).shell_of([mesh]).faces(np.arange(8)).welded()
    points = shell.points / 100
    next(Simplifier(shell, np.zeros(len(points)), np.zeros((len(points), 1))).steps(1.0))
    unwrapped(points, shell.triangles, unit(shell.areas())).owners(range(1))
    Tree.of(points, shell.triangles).nearest(points)


# The last need no field, so a process that starts there does not repeat one that starts at the first.
_EXERCISES: tuple[Callable[[], object], ...] = (
    lambda: _ALPINE.base_height(np.zeros((1, 2))),
    lambda: _ALPINE.density(np.zeros((1, 3))),
    _grid,
    _sculpt,
    *(partial(_style, name) for name in STYLES),
    _seams,
    _scenery,
    lambda: BlockGround(_stroked(), 1.0, sloped=True).spans(_PIT),
    lambda: list(Search(_stroked()).steps()),
    *(partial(_stroked, kind) for kind in ("raise", "smooth", "roughen")),
    lambda: list(Erosion(_stroked(), np.zeros(2), np.full(2, 32.0), Weather()).steps()),
    lambda: list(map(patterns.paint, patterns.PICTURES)),
    _layers,
    _export,
    partial(_meshed_noise, marching_cubes),
    partial(_meshed_noise, surface_nets),
)


def steps(*, backwards: bool = False) -> Iterator[float]:
    """Yields the share that is done."""
    for done, exercise in enumerate(reversed(_EXERCISES) if backwards else _EXERCISES, 1):
        exercise()
        yield done / len(_EXERCISES)
    kernel_cache.mark_complete(jit.target())
