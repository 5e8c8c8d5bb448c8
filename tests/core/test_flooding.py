"""Water fills what is dug from it, at any length, and rivers know their current."""

from dataclasses import replace
from unittest import mock

import numpy as np
import pytest

from fields import FLAT, columns_over, joined, stroked
from karst.core.column_grid import ColumnKey
from karst.core.columns import Pipeline
from karst.core.detail import plan
from karst.core.detail.plan import ViewSettings
from karst.core.detail.stream import Stream
from karst.core.field.field import Field
from karst.core.generators.v2.settings import LANDFORMS
from karst.core.layers.curve_shapes import RIVER, curve_shape
from karst.core.layers.shape_stack import ShapeStack
from karst.core.plants.scatter import scatter
from karst.core.plants.species import Species
from karst.core.shading.materials import MATERIALS, Climate
from karst.core.water import flooding, queries

NO_SEA = -np.inf


def river(*points):
    shape = curve_shape([np.array(points, float)], RIVER, blend=1, material=None, bank=8, depth=0.5)
    return replace(FLAT, stack=ShapeStack((shape,), 1))


STRAIGHT = river((0, -200, -1, 6), (0, 200, -5, 6))
LEVEL = -3 - 0.45  # of its water, where y is 0


def surfaces(field, low, high, sea=None):
    pipeline = Pipeline(field, 1.0, water_level=sea)
    across, along = columns_over(pipeline, low, high)
    return [mesh for x in across for y in along if (mesh := pipeline.water(ColumnKey(0, x, y)))]


def wet_points(field, low, high, sea=None):
    meshes = surfaces(field, low, high, sea)
    return joined(meshes)[joined(meshes, "depth") > 0] if meshes else np.empty((0, 3))


def test_a_long_tunnel_from_a_river_fills_to_its_level_and_a_sealed_one_stays_dry():
    sealed = stroked(STRAIGHT, "dig", [(30, 0, -5), (400, 0, -5)], 2.5)
    assert wet_points(sealed, (0, -9), (410, 9))[:, 0].max() < 7
    opened = stroked(sealed, "dig", [(0, 0, -5), (30, 0, -5)], 2.5)
    meshes = surfaces(opened, (0, -9), (410, 9))
    points = joined(meshes)
    inside = points[(points[:, 0] > 12) & (joined(meshes, "depth") > 0)]
    assert set(range(13, 401)) <= set(inside[:, 0].astype(int))
    np.testing.assert_allclose(inside[:, 2], LEVEL, atol=0.05)
    sky = np.concatenate([mesh.light.sky for mesh in meshes])
    assert sky[points[:, 0] > 60].max() == 0
    # Its far end gives the same, though nothing nearer the river was made first.
    np.testing.assert_array_equal(wet_points(opened, (390, -9), (410, 9))[-9:], inside[-9:])


def test_a_tunnel_that_climbs_out_of_the_water_lets_none_through():
    field = stroked(STRAIGHT, "dig", [(0, 0, -5), (30, 0, -5), (50, 0, 2), (70, 0, -5), (100, 0, -5)], 2)
    assert 30 < wet_points(field, (0, -9), (110, 9))[:, 0].max() < 50


def test_a_trench_from_a_river_counts_in_the_waters_height_and_a_lone_pit_does_not():
    field = stroked(stroked(STRAIGHT, "dig", [(0, 0, -2), (60, 0, -2)], 4), "dig", [(90, 0, -2)], 4)
    heights = queries.water_height(
        field, np.array([(0, 0, -6), (55, 0, -6), (90, 0, -6), (40, 30, 0)], float), NO_SEA, 1.0
    )
    np.testing.assert_allclose(heights, [LEVEL, LEVEL, np.nan, np.nan], atol=0.06)


def test_water_that_is_led_out_of_a_hillside_sinks_to_the_rim_and_does_not_float():
    field = Field(LANDFORMS["alpine"]._replace(seed=31, overhang=0.0, cave_radius=0.0))
    lines = queries.rivers(field, np.full(2, -2500.0), np.full(2, 2500.0), NO_SEA)
    line = max(
        (each for each in lines if len(each) > 40), key=lambda each: (each[0, 2] - each[-1, 2]) / len(each)
    )
    spot = line[len(line) // 2, :3]
    dug = stroked(field, "dig", [spot], 25)
    low, high = spot[:2] - 30, spot[:2] + 30
    before, after = (wet_points(each, low, high) for each in (field, dug))
    assert len(after) > len(before) + 300
    added = np.array(sorted(set(map(tuple, after[:, :2])) - set(map(tuple, before[:, :2]))))
    level = {tuple(point[:2]): point[2] for point in after}
    for x, y in added:
        dry = [place for place in ((x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1)) if place not in level]
        if dry:
            assert dug.density(np.column_stack([dry, np.full(len(dry), level[x, y])])).min() > -1.0


def test_the_viewport_floods_a_far_passage_when_it_is_opened_and_drains_it_on_undo():
    sealed = stroked(STRAIGHT, "dig", [(30, 0, -5), (200, 0, -5)], 2.5)
    opened = stroked(sealed, "dig", [(0, 0, -5), (30, 0, -5)], 2.5)
    settings = ViewSettings(1.0, 2, 100.0)
    stream = Stream(sealed, settings, plan.View((170.0, 0.0, -4.0), (1.0, 0.0, 0.0)))
    for field, is_wet in ((sealed, False), (opened, True), (sealed, False)):
        stream.follow(field, settings, stream.view)
        while stream.waiting:
            stream.work(np.inf)
        assert (stream.columns[ColumnKey(0, 5, 0)].water is not None) == is_wet


def test_a_river_does_not_stand_beside_a_lower_one_that_leaves_it():
    branch = np.array([(0, 0, -6, 3), (90, 0, -7, 3)], float)
    shapes = *STRAIGHT.stack.shapes, curve_shape([branch], RIVER, blend=1, material=None, bank=8, depth=0.5)
    assert wet_points(replace(FLAT, stack=ShapeStack(shapes, 2)), (34, -9), (60, 9))[:, 2].max() < -5.5


def test_deep_water_has_one_level_at_every_level_of_detail():
    field = Field(LANDFORMS["karst"]._replace(seed=314))
    pipeline = Pipeline(field, 1.0)
    spots = np.vstack(queries.rivers(field, np.full(2, -500.0), np.full(2, 500.0), NO_SEA))
    x, y = spots[spots[:, 3].argmax(), :2].astype(int).tolist()
    for level in range(3):
        points = pipeline.water(ColumnKey(level, x // (32 << level), y // (32 << level)))
        deep = (points.positions + points.origin)[points.depth > 1]
        levels, _ = field.land.water(*np.array(deep[:, :2].T, order="C"))
        assert len(deep)
        np.testing.assert_allclose(deep[:, 2], levels, atol=1e-3)


def test_a_flood_looks_only_at_the_ground_that_is_joined_to_it():
    field = STRAIGHT
    for x in range(0, 640, 32):  # each pit spans two columns, and each column has two pits
        field = stroked(field, "dig", [(x, 16, -3)], 9)
    with mock.patch.object(flooding, "survey_column", wraps=flooding.survey_column) as survey:
        water = flooding.Flooding(field, 1.0, NO_SEA)
        assert water.flood((9, 0)) is None
        assert survey.call_count == 3
    levels = water.levels_at(np.array([(7.0, 16), (26, 16), (-7, 16)]))
    np.testing.assert_allclose(levels, [LEVEL - 0.16, np.nan, LEVEL - 0.16], atol=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_water_that_follows_edits_and_the_seas_level_equals_fresh_water(seed):
    random, field = np.random.default_rng(seed), STRAIGHT
    settings = ViewSettings(1.0, 2, 150.0)
    stream = Stream(field, settings, plan.View((20.0, 0.0, 2.0), (1.0, 0.0, 0.0)))
    for _ in range(8):
        if random.random() < 0.3:
            settings = settings._replace(climate=Climate(water_level=random.uniform(-6, -2)))
        else:
            path = random.uniform((-10, -30, -5), (70, 30, -2), (2, 3))
            field = stroked(field, random.choice(["dig", "dig", "build"]), path, 3)
        stream.follow(field, settings, stream.view)
        while stream.waiting:
            stream.work(np.inf)
        fresh = Pipeline(field, 1.0, water_level=settings.water_level)
        for key, column in stream.columns.items():
            if key.level == 0:
                expected = fresh.water(key)
                assert bool(column.water) == bool(expected)
                assert not expected or np.array_equal(column.water.positions, expected.positions)


def test_a_current_runs_downstream_and_only_a_fall_and_its_foot_are_white():
    field = river((0, -90, 30, 5), (0, -2, 29.5, 5), (0, 2, -0.5, 5), (0, 90, -1, 5))
    meshes = surfaces(field, (-9, -60), (9, 60))
    points, marks = joined(meshes), np.concatenate([mesh.attributes["marks"] for mesh in meshes])
    is_middle = abs(points[:, 0]) < 2
    y, (current_x, current_y, white) = points[is_middle, 1], marks[is_middle].T
    assert (current_y > 0.3).all()
    assert abs(current_x).max() < 0.01
    assert white[abs(y) > 8].max() == 0
    assert white[(y >= -1) & (y <= 4)].min() == pytest.approx(1)
    assert white[y < -3].max() == 0


def test_no_land_plant_grows_in_a_river_or_in_a_trench_that_it_floods():
    field = Field(LANDFORMS["hills"]._replace(seed=3))
    line = max(
        queries.rivers(field, np.full(2, -200.0), np.full(2, 200.0), NO_SEA), key=lambda each: each[0, 3]
    )
    spot = line[np.hypot(*line[:, :2].T).argmin(), :3]
    field = stroked(field, "lower", [spot, (0, 0, 0)], 12)
    pipeline = Pipeline(field, 1.0)
    across, along = columns_over(pipeline, np.minimum(spot[:2], 0), np.maximum(spot[:2], 0))
    grounds = [(pipeline.column(ColumnKey(0, x, y)).mesh, 1.0, 0) for x in across for y in along]

    def drowned(**options):
        species = Species(spacing=1.0, materials=tuple(MATERIALS), woods=0.0, **options)
        points = np.vstack([each.positions for each in scatter(field, Climate(), species, grounds)])
        return (queries.water_height(field, points, NO_SEA, 1.0) > points[:, 2] + 0.5).sum()

    assert drowned() < 0.02 * drowned(underwater=True)
