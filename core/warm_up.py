"""Calls every kernel once, which compiles it or loads it from the cache.

The results are thrown away, so each input is just a small one that reaches the kernels.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from .basics import jit, kernel_cache
from .basics.jobs import Steps
from .column_grid import ColumnKey
from .columns import Pipeline
from .erosion.region import Erosion
from .erosion.simulation import Weather
from .export.grid import FileSpace
from .export.ground import Lattice
from .export.simplify import Simplifier
from .export.textures import FullMesh, TextureBaker, corner_normals
from .far import Shading
from .field.changes import changed_boxes
from .field.field import Field
from .field.field_grid import FieldGrid
from .field.fine_relief import FineRelief
from .hiding import Sight
from .landform import LANDFORMS, VERSIONS
from .layers.curve_shapes import RIVER, ROAD, TUNNEL, curve_shape
from .layers.heightmap import Heights, MapLayer, Maps
from .layers.mesh_shapes import Hull, MeshShape
from .layers.shape_stack import ShapeStack
from .light.torches import Torch
from .mesh.grid import CHUNK, SAMPLES, ChunkMesh
from .mesh.mesh import Light, Mesh
from .mesh.nearest import TriangleTree
from .mesh.seams import Seams
from .mesh.stacking import mesh_chunk
from .mesh.styles import STYLES
from .mesh.topology import numbered_edges
from .plants.scatter import scatter
from .plants.species import Species
from .queries import rays
from .queries.block_ground import BlockGround
from .queries.caves import caves_near
from .sculpt.brush import Brush
from .sculpt.pieces import find_pieces
from .sculpt.stroke import Stroke
from .shading import patterns
from .shading.materials import MATERIALS, Climate, Materials
from .shading.points import Looks
from .visible import VisiblePipeline
from .water.sloping import ribbon_mesh

_GENERATED_FIELDS = [Field(landform) for version in VERSIONS.values() for landform in version.warm_ups]
_FLAT = Field(LANDFORMS["flat"])
_HOME_COLUMN = ColumnKey(0, 0, 0)
# A stroke's path, straight down. Its pit is too narrow for light nodes, so it needs all the light's kernels.
_PIT = np.array([[9.0, 9, 0], [9, 9, -6]])
_PIT_BOTTOM = _PIT[1:]


def _sculpted_field(kind: str = "dig") -> Field:
    """Return flat ground after one stroke of a brush along `_PIT`."""
    return replace(_FLAT, sculpt=Stroke(_FLAT, Brush(kind, 1.0)).extend(_PIT))


def _warm_land(field: Field) -> None:
    """Call the kernels of a generator's heights and rivers."""
    corner = np.full(2, -99.0)
    field.base_height(np.array([corner, -20 * corner]))  # points that lie far apart need more kernels
    field.generator.rivers(corner, -corner)
    field.generator.streams((0.0, 0.0), 32.0, (0.0, 9.0))


def _warm_field(field: Field) -> None:
    field.density(np.zeros((1, 3)))
    axis = np.arange(0.0, 200.0, 2.0)
    FieldGrid(field, axis, axis, 2.0).sample(axis - 100)


def _warm_jointed_rock() -> None:
    """Call the kernels of a cliff, and of a weathered stroke."""
    slope = Heights(np.array([[-400, 400], [-400, 400]], np.float32))
    cliff = MapLayer.whole(slope, (200.0, 200.0), -400.0, 400.0)
    field = Field(LANDFORMS["alpine"]._replace(mountain_height=0.0), maps=Maps([cliff]))
    pipeline = VisiblePipeline(field, 1.0)
    pipeline.column(_HOME_COLUMN)
    pipeline.visible_column(ColumnKey(1, 0, 0), Sight(shading=Shading.BY_MAP))
    field.density(_PIT)
    Stroke(_FLAT, Brush("dig", 4.0, natural=1.0)).extend(_PIT)


def _warm_hollow_rock() -> None:
    """Call the kernels of a cave system, and of a jointed arch."""
    field = Field(LANDFORMS["flat"]._replace(jointing=1.0, arch_height=30.0, cave_radius=4.0))
    (arch, *_), (cave, *_) = next(field.generator.landmarks(field)), caves_near(field, np.zeros(3), 400.0)
    for x, y, _ in (arch.position, cave.route[0]):
        Pipeline(field, 1.0).column(ColumnKey(0, int(x // CHUNK), int(y // CHUNK)))
    rays.topmost_height(field, cave.route[:1, :2])


def _warm_sculpt() -> None:
    field = _sculpted_field()
    field.density(_PIT)
    changed_boxes(_FLAT, field)


def _warm_style(name: str) -> None:
    field = _sculpted_field()
    torch = Torch((9.0, 9.0, 1.0), (1.0, 1.0, 1.0), 4.0)
    field = replace(field, sculpt=Stroke(field, Brush("paint", 1.0)).extend(_PIT))
    Pipeline(field, 1.0, name, torches=[torch]).column(_HOME_COLUMN)


def _warm_visible() -> None:
    for field in (*_GENERATED_FIELDS, *(each.without(islands=True) for each in _GENERATED_FIELDS)):
        pipeline = VisiblePipeline(field, 1.0)
        pipeline.revealed_to(np.array([[0.0, 0.0, 3.0]]))
        for level in (0, 1):
            pipeline.visible_column(ColumnKey(level, 0, 0), Sight(shading=Shading.BY_MAP))
        rays.topmost_height(field, np.zeros((1, 2)))
    VisiblePipeline(_sculpted_field(), 1.0).visible_column(ColumnKey(1, 0, 0), Sight(shading=Shading.BY_MAP))


def _warm_seams() -> None:
    pipeline = Pipeline(_sculpted_field(), 1.0, relief=FineRelief(0.1, np.empty((0, 2, 3))))
    key = ColumnKey(-1, 0, 0)  # a level of a render, with fine relief
    pipeline.mesh_with_walls(pipeline.column(key), Seams.around(key, ()))


def _warm_water_and_plants() -> None:
    # A hollow with an overhanging rim, under which the water must flood sideways.
    roofed = replace(_FLAT, sculpt=Stroke(_FLAT, Brush("dig", 7.0)).extend(_PIT_BOTTOM))
    column = Pipeline(roofed, 1.0, water_level=-7.0).column(_HOME_COLUMN)
    VisiblePipeline(_FLAT, 1.0, water_level=1.0).visible_column(ColumnKey(1, 0, 0), Sight())
    river = curve_shape(
        [np.array([[0.0, 0, 0, 3], [9, 0, 0, 3]])], RIVER, blend=1, material=None, bank=1, depth=1
    )
    Pipeline(replace(roofed, stack=ShapeStack((river,))), 1.0).water(_HOME_COLUMN)
    ribbon_mesh(np.empty((0, 2, 4)), (0.0, 0.0, 0.0), 0.0, 0.0)
    for species in (Species(), Species(habitat="TALUS")):
        scatter(roofed, Climate(), species, [(column.mesh, 1.0, 0)])


def _warm_layers() -> None:
    line = np.array([[0.0, 0, 0, 1], [9, 0, 0, 1]])
    tetrahedron = np.array([(0, 1, 2), (1, 0, 3), (2, 1, 3), (0, 2, 3)])
    hull = Hull.from_triangles(np.eye(4)[:, :3], tetrahedron)
    curves = (curve_shape([line], kind, blend=1, material=None, bank=1, depth=0) for kind in (TUNNEL, ROAD))
    shapes = MeshShape.from_hull(hull, np.eye(4), adds=True, blend=1, material=None), *curves
    layer = MapLayer.whole(Heights(np.zeros((2, 2), np.float32)), (9.0, 9.0), 0.0, 0.0)
    Field(_FLAT.landform, maps=Maps([layer]), stack=ShapeStack(shapes)).density(line[:, :3])


def _mesh_noise() -> ChunkMesh:
    """Return the mesh of one chunk of random densities."""
    noise = np.random.default_rng(0).normal(-2, 1, (SAMPLES,) * 3).astype(np.float32)
    return mesh_chunk(noise, STYLES["SMOOTH"])


def _warm_export() -> None:
    positions, normals, triangles, _ = _mesh_noise()
    numbered_edges(triangles, len(positions))
    light = Light.of_open_air(len(positions))
    mesh = Mesh((0.0, 0.0, 0.0), positions, normals, triangles, light, {"depth": light.sky, "marks": normals})
    lattice = Lattice(FileSpace(np.eye(3), np.zeros(3)), 0.01, 1.0)
    shell = lattice.shell_of([mesh]).faces(np.arange(8)).welded()
    points = shell.points / 100
    next(Simplifier(shell, np.zeros(len(points)), np.zeros((len(points), 1))).steps(1.0))
    looks = Looks(
        Climate(), Materials(*[(0.5, 0.5, 0.5)] * len(MATERIALS)), Materials(*[1.0] * len(MATERIALS)), {}, 0.0
    )
    normals = corner_normals(shell, lattice, is_coarse=False)
    list(TextureBaker(shell, normals, FullMesh(shell, lattice, looks), 1.0).steps())
    TriangleTree.build(points, shell.triangles).nearest(points)


# Two processes may go through these from opposite ends. The last ones need no field's kernels, so the
# process that starts there does not repeat the other's work.
_WARM_UPS: tuple[Callable[[], object], ...] = (
    partial(_warm_field, _GENERATED_FIELDS[0]),
    _warm_jointed_rock,
    _warm_hollow_rock,
    _warm_sculpt,
    *(partial(_warm_style, name) for name in STYLES),
    _warm_seams,
    lambda: list(map(_warm_field, _GENERATED_FIELDS)),
    _warm_visible,
    _warm_water_and_plants,
    lambda: BlockGround(_sculpted_field(), 1.0, sloped=True).spans(_PIT),
    lambda: list(find_pieces(_sculpted_field())),
    *(partial(_sculpted_field, kind) for kind in ("raise", "smooth", "roughen")),
    lambda: list(Erosion(_sculpted_field(), np.zeros(2), np.full(2, 32.0), Weather()).steps()),
    lambda: list(map(patterns.paint, patterns.PICTURES)),
    _warm_layers,
    _warm_export,
    _mesh_noise,
    *(partial(_warm_land, field) for field in _GENERATED_FIELDS[1:]),
)


def steps(*, backwards: bool = False) -> Steps[None]:
    """Call every kernel, yielding the share that is done, and then mark the cache as complete."""
    in_order = reversed(_WARM_UPS) if backwards else _WARM_UPS
    for done, warm_up in enumerate(in_order, 1):
        warm_up()
        yield done / len(_WARM_UPS)
    kernel_cache.mark_complete(jit.target())
