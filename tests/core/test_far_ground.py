"""Far ground that is meshed from its heights, and shaded by a map."""

from collections import Counter
from itertools import islice, product

import numpy as np
import pytest

from fields import FLAT, alpine, joined, landform, open_edges, stroked
from karst.core import far, visible
from karst.core.basics.arrays import grid_points
from karst.core.column_grid import ColumnKey
from karst.core.far import Shading
from karst.core.field.field import Field
from karst.core.generators.noises import Points
from karst.core.generators.relief import Relief
from karst.core.generators.surface import CREST
from karst.core.generators.v1 import tops
from karst.core.generators.v1.landmarks import cave_entrances
from karst.core.generators.v2 import far_crags, islands
from karst.core.hiding import Sight
from karst.core.landform import LANDFORMS
from karst.core.mesh.heightfield import Tolerance, mesh_heights
from karst.core.mesh.nearest import TriangleTree
from karst.core.queries import rays
from karst.core.render.relief_atlas import joined_with_maps, make_atlas
from karst.core.thinning import thinned
from karst.core.visible import VisiblePipeline

MAPPED = Sight(shading=Shading.BY_MAP)


def rough(seed, rows, columns):
    """Heights with a plain, a slope and noise."""
    random = np.random.default_rng(seed)
    walk = random.normal(0, 0.05, (rows, columns)).cumsum(axis=0).cumsum(axis=1)
    return (walk.clip(0) + random.normal(0, 0.01, walk.shape)).astype(np.float32)


def meshed(heights, most):
    marks = np.zeros((3, *heights.shape), np.float32)
    positions, _, _, triangles = mesh_heights(heights.copy(), marks, 1.0, Tolerance(most, most, 1.0))
    return positions, triangles


def heights_of(positions, triangles, side):
    """The mesh's height at every whole x and y, triangle by triangle."""
    found = np.full((side, side), np.nan)
    y, x = np.indices(found.shape).reshape(2, -1)
    for corners in positions[triangles].astype(float):
        weights = np.linalg.solve(np.vstack([corners[:, :2].T, np.ones(3)]), [x, y, np.ones(len(x))])
        inside = (weights > -1e-9).all(axis=0)
        found.ravel()[inside] = corners[:, 2] @ weights[:, inside]
    return found


@pytest.mark.parametrize("most", [0.0, 0.05, 0.5, 1e6])
@pytest.mark.parametrize("seed", range(3))
def test_the_mesh_covers_its_square_once_without_cracks_and_within_the_tolerance(seed, most):
    heights = rough(seed, 35, 35)
    positions, triangles = meshed(heights, most)
    a, b, c = positions[triangles].transpose(1, 0, 2)
    areas = np.cross(b - a, c - a)[:, 2] / 2
    assert areas.min() > 0
    assert areas.sum() == 32**2
    edges = Counter(
        zip(triangles.ravel().tolist(), np.roll(triangles, -1, axis=1).ravel().tolist(), strict=True)
    )
    for start, end in (edge for edge in edges if edge[::-1] not in edges):
        assert any(positions[start, axis] == positions[end, axis] in (0, 32) for axis in (0, 1))
    steepest = np.sqrt(1 + np.hypot(*np.gradient(heights)).max() ** 2)  # the tolerance is along the normal
    assert abs(heights_of(positions, triangles, 33) - heights[1:-1, 1:-1]).max() <= most * steepest + 1e-5
    assert len(triangles) == {0: 2048, 1e6: 2}.get(most, len(triangles))


@pytest.mark.parametrize("seed", range(3))
def test_neighbours_agree_on_their_outline(seed):
    heights = rough(seed, 35, 67)
    west, east = (heights_of(*meshed(heights[:, start : start + 35], 0.3), 33) for start in (0, 32))
    np.testing.assert_allclose(west[:, -1], east[:, 0], atol=1e-5)
    assert abs(west[:, -1] - heights[1:-1, 33]).max() > 0.01


@pytest.mark.parametrize(("name", "place"), [("alpine", (-11, -6)), ("canyon", (3, 9)), ("karst", (2, 1))])
def test_far_heights_lie_on_the_ground_with_its_crags(name, place):
    field = landform(name, cave_radius=0.0, arch_height=0.0)
    misses, crags = [], []
    for dx, dy in product(range(0, 9, 4), repeat=2):
        key = ColumnKey(1, place[0] + dx, place[1] + dy)
        tile, _ = far.make_land(field, key, 2.0, Shading.BY_VERTICES)
        xy = (np.indices((33, 33))[::-1].reshape(2, -1).T + np.multiply(key[1:], 32)) * 2.0
        misses += list(abs(tile.at_voxels.ravel() - rays.ground_height(field, xy)))
        crags += list(abs(tile.at_voxels.ravel() - field.base_height(xy)))
    assert np.percentile(misses, 99) < 0.05
    assert max(crags) > 1


def test_a_map_has_the_normals_and_the_marks_of_the_land():
    field = alpine(overhang=0.0)
    mesh = VisiblePipeline(field, 1.0).visible_column(ColumnKey(2, -9, 7), MAPPED).mesh
    (normals, marks), spacing = mesh.relief_map.texels.reshape(2, -1, 3) / 127, mesh.relief_map.spacing
    x, y = (np.indices((66, 66))[::-1].reshape(2, -1) - 0.5) * spacing + np.array(mesh.origin)[:2, None]
    surface = field.surface_at(x, y)
    assert (
        abs(normals[:, :2] / normals[:, 2:] + np.column_stack([surface.slope_x, surface.slope_y])).mean()
        < 0.03
    )
    assert abs(marks - np.column_stack([surface.flow, surface.sediment, surface.curvature])).mean() < 0.03
    assert min(np.ptp(normals[:, 0]), np.ptp(marks[:, 2])) > 0.3


def test_flat_ground_takes_a_few_triangles_and_mountains_fewer_than_voxels():
    assert len(VisiblePipeline(FLAT, 1.0).visible_column(ColumnKey(3, 1, 1), MAPPED).mesh.triangles) < 20
    pipeline, keys = VisiblePipeline(alpine(), 1.0), [ColumnKey(4, x, 5) for x in range(6)]
    adaptive = sum(len(pipeline.visible_column(key, MAPPED).mesh.triangles) for key in keys)
    assert adaptive < 0.5 * sum(len(pipeline.column(key).mesh.triangles) for key in keys)


@pytest.mark.parametrize("level", [1, 3])
def test_mouths_keep_their_voxels_and_only_the_open_land_is_mapped(level):
    field = alpine()
    pipeline = VisiblePipeline(field, 1.0)
    for position, *_ in islice(cave_entrances(field, 1000), 10):
        key = ColumnKey(level, *(position[:2] // pipeline.width(level)).astype(int).tolist())
        column = pipeline.visible_column(key, MAPPED)
        assert not column.is_heightfield
        mapped = column.mesh.attributes["mapped"]
        assert mapped[column.mesh.depth > 5 * 2**level].max(initial=0) == 0
        is_open = (column.mesh.depth < 0.5) & (column.mesh.attributes["marks"][:, 2] < CREST)
        assert mapped[is_open & (column.mesh.normals[:, 2] > 0.3)].mean() > 0.9


def test_edits_islands_and_arches_keep_their_voxels():
    field = stroked(FLAT, "build", [(300, 300, 0), (300, 300, 40)], 9)
    mesh = VisiblePipeline(field, 1.0).visible_column(ColumnKey(2, 2, 2), MAPPED).mesh
    assert mesh.positions[:, 2].max() > 40
    assert not mesh.attributes["mapped"][np.linalg.norm(joined([mesh])[:, :2] - 300, axis=1) < 10].any()
    for name in ("floating", "canyon"):
        pipeline, ceilings = VisiblePipeline(landform(name), 1.0), 0
        for key in (ColumnKey(2, x, y) for x, y in product(range(-4, 4), repeat=2)):
            if (pipeline.column(key).mesh.normals[:, 2] < -0.7).sum() > 5:
                assert not pipeline.visible_column(key, MAPPED).is_heightfield
                ceilings += 1
        assert ceilings


@pytest.mark.parametrize(("name", "level"), [("canyon", 1), ("karst", 2), ("floating", 2)])
def test_thinning_leaves_fewer_triangles_near_the_same_surface_without_holes(name, level, monkeypatch):
    keys = [ColumnKey(level, x, y) for x, y in product(range(-3, 3), repeat=2)]
    pipeline = VisiblePipeline(landform(name), 1.0)
    pairs = []
    monkeypatch.setattr(
        visible, "thinned", lambda mesh, voxel: pairs.append((thinned(mesh, voxel), mesh)) or mesh
    )
    for key in keys:
        pipeline.visible_column(key, MAPPED)
    before = after = 0
    for thin, full in pairs[:4]:
        assert sorted(open_edges([thin]).tolist()) == sorted(open_edges([full]).tolist())
        distances = TriangleTree.build(thin.positions, thin.triangles).distances(full.positions, 99)
        assert distances.max() < 2 * 2**level
        assert distances.mean() < 0.1 * 2**level
        before, after = before + len(full.triangles), after + len(thin.triangles)
    assert after < 0.85 * before


def test_an_atlas_has_each_columns_map_where_its_place_says():
    pipeline, sight = VisiblePipeline(alpine(), 1.0), Sight(shading=Shading.BY_IMAGE)
    places = {4: [(5, 2), (4, 3), (7, 3)], 5: [(-3, -1)], 6: [(0, -4), (0, -3)]}
    groups = [
        [pipeline.visible_column(ColumnKey(level, *at), sight).mesh for at in own]
        for level, own in places.items()
    ]
    meshes = list(map(joined_with_maps, groups))
    atlas = make_atlas(meshes)
    height, width, _ = atlas.texels.shape
    for group, mesh in zip(groups, meshes, strict=True):
        offset, scale = atlas.places[mesh.serial]
        for part in group:
            texels, spacing = part.relief_map
            for (y, x), picture in product([(1, 1), (64, 9), (30, 64)], (0, 1)):
                metres = np.subtract(part.origin, mesh.origin)[:2] + (np.array([x, y]) - 0.5) * spacing
                u, v = (offset + metres * scale + (0, picture / 2)) * (width, height) - 0.5
                assert (u, v) == pytest.approx((round(u), round(v)))
                assert (atlas.texels[round(v), round(u)].astype(int) - 128 == texels[picture, y, x]).all()


@pytest.mark.parametrize("overhang", [0.5, 3.0, 8.0])
def test_far_crags_have_the_tops_that_a_fine_search_finds(overhang):
    random = np.random.default_rng(1)
    points, relief = tuple(random.uniform(-1e5, 1e5, (2, 4000))), Relief.level(4000)
    relief.height[:], relief.cliff[:] = random.uniform(-500, 500, 4000), random.uniform(-0.3, 1, 4000).clip(0)
    heights, marks, air = far_crags.topmost(3, relief, points, overhang)
    exact, exact_marks, exact_air = tops.topmost(3, relief, points, overhang, 0.1)
    assert (abs(heights - exact) < 0.1).mean() > 0.97  # the others have passed through a thin ledge
    assert (heights < exact + 0.5).all()
    assert abs(air - exact_air) < 5
    np.testing.assert_array_equal(marks, exact_marks)


@pytest.mark.parametrize("seed", [1, 2])
def test_the_quick_tests_for_fins_and_islands_miss_none(seed):
    canyon, floating = (
        Field(LANDFORMS[name]._replace(seed=seed)).generator for name in ("canyon", "floating")
    )
    counts = np.zeros((2, 2), int)
    for x, y in np.random.default_rng(seed).uniform(-2500, 2500, (150, 2)):
        points = grid_points(x + np.arange(0.0, 100, 8), y + np.arange(0.0, 100, 8))
        top, underside = floating.islands(*points)
        found = canyon.fins(*points).nearness.any(), (top.height + underside.height > 0).any()
        guessed = (
            canyon._fin_sites.may_reach(*points),
            islands.lie_over(floating.settings, Points(seed, *points)),
        )
        assert np.less_equal(found, guessed).all()
        counts += found, guessed
    assert counts.min() > 0
    assert counts.max() < 100


@pytest.mark.parametrize(("altitude", "may_part"), [(300.0, True), (0.0, False)])
def test_far_islands_have_all_their_faces_over_land_without_voxels(altitude, may_part):
    field = Field(LANDFORMS["floating"]._replace(seed=1, island_altitude=altitude))
    pipeline, parted, whole = VisiblePipeline(field, 1.0), 0, 0
    for key in (ColumnKey(3, x, y) for x, y in product(range(-2, 2), repeat=2)):
        column, exact = pipeline.visible_column(key, MAPPED), pipeline.column(key).mesh
        whole += not column.is_heightfield
        if column.is_heightfield:
            own = slice(len(column.mesh.positions) - len(column.mesh.overlap))
            is_island = column.mesh.attributes["mapped"][own] == 0
            over_land = exact.positions[:, 2] > column.land.span[1] + 8
            assert is_island.sum() == over_land.sum()
            assert column.mesh.relief_map
            parted += is_island.any()
    assert parted if may_part else whole


def test_the_walls_in_an_island_are_lit_since_their_feet_show_and_those_in_the_ground_are_not():
    field = Field(LANDFORMS["floating"]._replace(seed=5))
    x, y, _ = next(field.generator.landmarks(field))[0].position
    column = VisiblePipeline(field, 1.0).visible_column(ColumnKey(1, int(x // 64), int(y // 64)), MAPPED)
    walls = slice(-len(column.mesh.overlap), None)
    skies, heights = column.mesh.light.sky[walls], column.mesh.positions[walls, 2]
    assert skies[heights > column.land.span[1] + 8].min() == 1
    assert skies[heights.argmin()] == 0
