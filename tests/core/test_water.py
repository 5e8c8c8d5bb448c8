import math

import numpy as np
import pytest

from fields import FLAT, columns_over, joined, landform, stroked
from karst.core.column_grid import ColumnKey
from karst.core.columns import Pipeline
from karst.core.detail import plan
from karst.core.detail.plan import ViewSettings
from karst.core.detail.stream import Stream
from karst.core.generators.v1.coast import SEA_LEVEL
from karst.core.queries import rays
from karst.core.shading.materials import NO_WATER, Climate

LEVEL = -8.0
POND = stroked(FLAT, "dig", [(0, 0, 0)], 14)
SEALED = stroked(POND, "dig", [(24, 0, LEVEL), (120, 0, LEVEL)], 3)
JOINED = stroked(SEALED, "dig", [(5, 0, LEVEL), (24, 0, LEVEL)], 3)


def surfaces(field, level=LEVEL, voxel=1.0, style="SMOOTH", xs=(-20, 130), ys=(-20, 20)):
    pipeline = Pipeline(field, voxel, style, water_level=level)
    across, along = columns_over(pipeline, (xs[0], ys[0]), (xs[1], ys[1]))
    return [mesh for x in across for y in along if (mesh := pipeline.water(ColumnKey(0, x, y)))]


def wet_points(meshes):
    return joined(meshes)[joined(meshes, "depth") > 0]


@pytest.mark.parametrize(("voxel", "style"), [(1.0, "SMOOTH"), (0.5, "SMOOTH"), (1.0, "BLOCKS")])
def test_a_pond_is_level_covered_and_knows_its_depth(voxel, style):
    meshes = surfaces(POND, voxel=voxel, style=style, xs=(-20, 20))
    points, depth = joined(meshes), joined(meshes, "depth")
    np.testing.assert_allclose(points[:, 2], LEVEL, atol=0.03)
    radius = np.hypot(*points[:, :2].T)
    np.testing.assert_allclose(
        depth[radius < 10], np.sqrt(14**2 - radius[radius < 10] ** 2) + LEVEL, atol=0.15
    )
    assert (depth[radius > 11.7] < 0).all()
    area = sum(len(mesh.triangles) for mesh in meshes) * voxel**2 / 2
    assert math.pi * 11.5**2 < area < math.pi * (11.5 + 1.5 * voxel) ** 2


def test_ground_above_the_level_or_without_one_has_none():
    assert not surfaces(FLAT)
    assert not surfaces(POND, level=None)


@pytest.mark.parametrize("voxel", [1.0, 0.5])
def test_a_sealed_cave_stays_dry_until_it_is_joined_to_open_water(voxel):
    assert wet_points(surfaces(SEALED, voxel=voxel))[:, 0].max() < 12
    meshes = surfaces(JOINED, voxel=voxel)
    wet = joined(meshes, "depth") > 0
    x, shown, sky = joined(meshes)[wet, 0], joined(meshes, "occlusion")[wet], joined(meshes, "sky")[wet]
    assert x.max() == pytest.approx(122.5, abs=1)  # the tunnel's far end
    assert shown.min() == 1
    assert sky[x > 30].max() == 0


def test_a_sealed_room_built_in_the_sea_is_dry():
    room = stroked(stroked(FLAT, "build", [(0, 0, 4)], 10), "dig", [(0, 0, 5)], 5)
    assert np.hypot(*wet_points(surfaces(room, level=5.0, xs=(-20, 20)))[:, :2].T).min() > 9


def test_the_sea_runs_into_sea_caves_and_deep_water_is_two_triangles():
    field = landform("coast", 0)
    xy = np.random.default_rng(0).uniform((-1500, -500), (1500, 500), (20_000, 2))
    points = np.column_stack([xy, np.full(len(xy), SEA_LEVEL)])
    roofed = points[(field.density(points) < -0.3) & (field.base_height(xy) > 15)]
    found = [surfaces(field, SEA_LEVEL, xs=(x, x), ys=(y, y)) for x, y, _ in roofed[:12]]
    wet = np.concatenate([wet_points(meshes) for meshes in found if meshes])
    assert (rays.ground_height(field, wet[:, :2]) > 15).sum() > 50
    assert [len(mesh.triangles) for mesh in surfaces(field, SEA_LEVEL, xs=(5, 6), ys=(-3000, -2999))] == [2]


def test_a_stream_follows_edits_their_undo_and_the_level_without_remeshing():
    extent = ViewSettings(1.0, 4, 300.0, climate=Climate(water_level=LEVEL))
    stream = Stream(SEALED, extent, plan.View((40.0, 0.0, 2.0), (0.0, 1.0, 0.0)))
    for field, level in ((SEALED, LEVEL), (JOINED, LEVEL), (SEALED, LEVEL), (SEALED, -3.0), (SEALED, None)):
        before, is_edit = dict(stream.meshes), field is not stream.pipeline.field
        stream.follow(
            field, extent._replace(climate=Climate(water_level=level) if level else Climate()), stream.view
        )
        while stream.waiting:
            stream.work(math.inf)
        fresh = Pipeline(field, 1.0, water_level=level)
        for key, column in stream.columns.items():
            expected = fresh.water(key)
            assert (column.water is None) == (expected is None)
            if expected:
                np.testing.assert_array_equal(column.water.positions, expected.positions)
        assert bool(stream.water) == bool(level)
        assert is_edit or level == LEVEL or before == stream.meshes


def test_a_generated_cave_under_the_level_stays_dry():
    field = landform("karst", 0)
    cavern = np.array([-570.0, -679.0, -84.0])
    assert field.density(cavern[None])[0] < 0
    assert not surfaces(field, -84.0, xs=(-580, -560), ys=(-690, -670))


def test_a_point_is_in_the_water_of_a_sea_cave_but_not_over_it_or_in_a_sealed_cave():
    field = landform("coast", 0)
    pipeline = Pipeline(field, 1.0, water_level=SEA_LEVEL)
    xy = np.random.default_rng(0).uniform((-1500, -500), (1500, 500), (20_000, 2))
    points = np.column_stack([xy, np.full(len(xy), SEA_LEVEL)])
    in_caves = points[(field.density(points) < -0.3) & (field.base_height(xy) > 15)][:12]
    meshes = [mesh for x, y, _ in in_caves for mesh in surfaces(field, SEA_LEVEL, xs=(x, x), ys=(y, y))]
    deep = joined(meshes)[(joined(meshes, "depth") > 1) & (joined(meshes, "occlusion") > 0)]  # not faded out
    roofed = deep[rays.ground_height(field, deep[:, :2]) > 15][::15]
    assert len(roofed) > 3
    for point in roofed:
        levels = [pipeline.water_round(point + np.array([0, 0, dz])) for dz in (0.5, -0.5, -40)]
        assert levels == [NO_WATER, SEA_LEVEL, NO_WATER]
    sealed = Pipeline(landform("karst", 0), 1.0, water_level=-83.5)
    assert sealed.water_round(np.array([-570.0, -679.0, -84.0])) == NO_WATER
