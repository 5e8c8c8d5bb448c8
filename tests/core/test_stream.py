import math
from itertools import islice

import numpy as np
import pytest

import references
from fields import FLAT, alpine, entrance, joined, made_afresh, meshes_round, stroked, welded
from karst.core.column_grid import ColumnKey
from karst.core.columns import Pipeline
from karst.core.detail import levels, plan
from karst.core.detail.plan import ViewSettings
from karst.core.detail.stream import Stream
from karst.core.field.changes import changed_boxes
from karst.core.generators.v1.landmarks import cave_entrances
from karst.core.shading.materials import Climate

EXTENT = ViewSettings(1.0, 3, 1000.0)


def standing_at(x, y, z=2.0):
    return plan.View((x, y, z), (0.0, 1.0, 0.0))


def filled(field, view, extent=EXTENT):
    stream = Stream(field, extent, view)
    stream.work(math.inf)
    assert not stream.waiting
    return stream


def assert_covered_once(stream):
    top = stream.extent.top_level
    assert not any(above in stream.columns for key in stream.columns for above in levels.ancestors(key, top))
    roots = {key.at_least(top) for key in stream.columns}
    assert sum(4**key.level for key in stream.columns) == len(roots) * 4**top
    assert stream.meshes.keys() == stream.columns.keys()
    x, y = stream.focus.centre
    for angle in range(12):
        rim = np.array([x, y]) + 0.98 * stream.extent.far_radius * np.array([np.cos(angle), np.sin(angle)])
        assert (top, *rim // stream.pipeline.width(top)) in roots


def test_coarse_ground_comes_at_once_then_sharpens_and_always_covers_all():
    stream = Stream(FLAT, EXTENT, standing_at(1000.0, -500.0))
    assert {key.level for key in stream.columns} == {EXTENT.top_level}
    for x in (*range(1000, 1600, 37), 9000, 9000):
        stream.follow(FLAT, EXTENT, standing_at(float(x), -500.0))
        assert_covered_once(stream)
        stream.work(0)
        assert_covered_once(stream)
    stream.work(math.inf)
    assert_covered_once(stream)
    assert not stream.waiting
    assert (0, 9000 // 32, -500 // 32) in stream.columns
    assert sum(not key.level for key in stream.columns) == pytest.approx(math.pi * 9, abs=9)


def test_no_level_flickers_while_the_view_wavers():
    stream = filled(FLAT, standing_at(0.0, 0.0))
    for middle in range(0, 130, 9):
        seen = []
        for x in (middle - 3.0, middle + 3.0) * 2:
            stream.follow(FLAT, EXTENT, standing_at(x, 0.0))
            stream.work(math.inf)
            seen.append(set(stream.columns))
        assert seen[1] == seen[2] == seen[3]


def test_four_times_the_distance_takes_far_less_than_twice_the_columns():
    def columns(far_radius):
        extent = ViewSettings(1.0, 8, far_radius)
        focus = plan.find_focus(FLAT, standing_at(70.0, 20.0), extent)
        return len(plan.plan_quadtree(FLAT, focus, extent, 1.0, levels.Quadtree([], set(), set())).leaves)

    assert all(columns(4 * radius) < 1.85 * columns(radius) for radius in (1000, 2000, 4500, 12500))


def test_the_memory_limit_gives_up_detail_and_not_ground():
    free = filled(FLAT, standing_at(0.0, 0.0), EXTENT._replace(detail_radius=5))
    limited = Stream(FLAT, free.extent._replace(memory_limit=free.memory / 2), free.view)
    while limited.waiting:
        limited.work(0)
    assert limited.memory <= free.memory / 2
    assert (0, 0, 0) in limited.columns
    assert_covered_once(limited)


def test_a_tower_and_an_arch_show_from_two_kilometres():
    field = stroked(FLAT, "build", [(2003, 5, 0), (2003, 5, 60)], 2.5)
    field = stroked(field, "build", [(1990, 205, 0), (1990, 205, 20), (1990, 225, 20), (1990, 225, 0)], 3)
    extent = ViewSettings(1.0, 8, 4500.0)
    tree = plan.plan_quadtree(
        field,
        plan.find_focus(field, standing_at(0.0, 0.0), extent),
        extent,
        1.0,
        levels.Quadtree([], set(), set()),
    )
    pipeline = Pipeline(field, 1.0)
    near = [
        key
        for key in tree.leaves
        if math.dist(np.add(key[1:], 0.5) * pipeline.width(key.level), (2000, 100)) < 250
    ]
    points, faces = welded([pipeline.column(key).mesh for key in near])
    for (y, z), is_rock in {
        (5, 30): True,
        (5, 58): True,
        (215, 20): True,
        (215, 9): False,
        (205, 9): True,
    }.items():
        assert (
            len(references.ray_hits(points[faces], np.array([0, y + 0.1, z + 0.1]), np.eye(3)[0])[0])
            == 2 * is_rock
        )


def test_far_columns_keep_cave_mouths_and_leave_out_the_rest():
    field = alpine()
    mouths = list(islice(cave_entrances(field, 1000), 10))
    pipeline = Pipeline(field, 1.0)
    for level in (1, 3):
        shown, width = 0, pipeline.width(level)
        for position, *_ in mouths:
            mesh = pipeline.column(ColumnKey(level, *(position[:2] // width).astype(int).tolist())).mesh
            shown += mesh.depth[np.linalg.norm(joined([mesh]) - position, axis=1) < 20].max(initial=0) > 6
            assert mesh.depth.max() < 75
        assert shown >= 9
    whole, far = Pipeline(field, 2.0), [ColumnKey(1, x, y) for x in range(-3, 3) for y in range(-3, 3)]
    hidden = [
        sum((made.column(key._replace(level=level)).mesh.light.sky == 0).sum() for key in far)
        for made, level in ((pipeline, 1), (whole, 0))
    ]
    assert hidden[0] < hidden[1] / 4


@pytest.mark.parametrize("level", [-2, 1, 2, 4])
def test_open_ground_has_the_same_light_at_every_level(level):
    field = alpine(cave_radius=0.0, overhang=0.0)
    slope = np.array([-600.0, -230.0])  # without creases, which only fine levels darken
    place = (slope // (32 * 2.0**level)).astype(int).tolist()
    light = Pipeline(field, 1.0).column(ColumnKey(level, *place)).mesh.light.colours
    own = joined(meshes_round(field, slope), "sky") * joined(meshes_round(field, slope), "occlusion")
    assert abs(light[:, 0].mean() - own.mean()) < 0.02
    assert np.percentile(light[:, 0], 1) > 0.9


@pytest.mark.parametrize(
    "view",
    [
        plan.View((0.0, 0.0, 1500.0), (0.8, 0.0, -0.6)),
        plan.View((1000.0, 0.0, 750.0), (0.8, 0.0, -0.6), perspective=False),
        plan.View((1400.0, 0.0, 20.0), (0.99944, 0.0, -0.03331), orbit_distance=600.0),
    ],
    ids=["high", "orthographic", "zoomed out"],
)
def test_the_ground_looked_at_gets_detail(view):
    assert (0, 2000 // 32, 0) in filled(FLAT, view, EXTENT._replace(far_radius=2000.0)).columns


@pytest.mark.parametrize("voxel", [0.5, 1.0, 1.3])
def test_edits_and_their_undo_give_exactly_a_fresh_build(voxel):
    history, random = [alpine()], np.random.default_rng(2)
    mouth, extent = entrance(history[0]), ViewSettings(voxel, 2, 200.0)
    stream = filled(history[0], standing_at(*mouth.tolist()), extent)
    for brush, radius, height in (("dig", 3, 0), ("build", 12, 60), ("dig", 1, 5), ("dig", 6, -70)):
        history.append(
            stroked(history[-1], brush, mouth + random.uniform(-15, 15, (2, 3)) + (0, 0, height), radius)
        )
    for field in [*history[1:], history[1]]:
        stream.follow(field, extent, stream.view)
        for key, whole in made_afresh(stream).items():  # at once, so that no crack shows
            shown = stream.columns[key]
            above = -np.inf if shown.floor is None else shown.floor * stream.pipeline.voxel(key.level)
            np.testing.assert_array_equal(
                *(each.mesh.positions[each.mesh.positions[:, 2] > above] for each in (shown, whole))
            )
        stream.work(math.inf)
        for key, fresh in made_afresh(stream).items():
            np.testing.assert_array_equal(stream.columns[key].mesh.positions, fresh.mesh.positions)
            np.testing.assert_array_equal(stream.columns[key].mesh.light.colours, fresh.mesh.light.colours)


def test_a_column_that_is_not_shown_takes_up_every_edit():
    key, field = ColumnKey(0, 0, 0), stroked(FLAT, "build", [(16, 16, 80)], 5)
    (pipeline := Pipeline(field, 1.0)).column(key)
    for height in (0, 80):  # in different chunks
        older, field = pipeline, stroked(field, "dig", [(16, 16, height)], 3)
        (pipeline := Pipeline(field, 1.0)).inherit(older, changed_boxes(older.field, field))
    np.testing.assert_array_equal(
        *(each.column(key).mesh.positions for each in (pipeline, Pipeline(field, 1.0)))
    )


def test_an_edit_leaves_distant_columns_alone():
    stream = filled(FLAT, standing_at(0.0, 0.0))
    before = dict(stream.columns)
    stream.follow(stroked(FLAT, "dig", [(8, 8, -4)], 3), EXTENT, stream.view)
    stream.work(math.inf)
    assert 0 < sum(stream.columns[key] is not column for key, column in before.items()) <= 9


def test_what_is_in_front_of_the_eye_comes_first():
    for forward in ((0.0, 1.0, 0.0), (-1.0, 0.0, 0.0)):
        stream = Stream(FLAT, ViewSettings(1.0, 8, 1000.0), plan.View((0.0, 0.0, 2.0), forward))
        while sum(not key.level for key in stream.columns) < 48:
            stream.work(0)
        ahead = [np.add(key[1:], 0.5) @ forward[:2] > 0 for key in stream.columns if not key.level]
        assert np.mean(ahead) > 0.75


def test_a_new_water_level_changes_only_the_water():
    field, extent = alpine(), ViewSettings(1.0, 2, 1500.0, climate=Climate(water_level=-20.0))
    stream = filled(field, standing_at(0.0, 0.0, 30.0), extent)
    before = dict(stream.meshes)
    stream.follow(field, extent._replace(climate=Climate(water_level=60.0)), stream.view)
    stream.work(math.inf)
    assert stream.meshes == before
    assert sum(bool(column.water and column.is_heightfield) for column in stream.columns.values()) > 10
    for key, fresh in made_afresh(stream).items():
        water = stream.columns[key].water
        assert bool(water) == bool(fresh.water)
        if water:
            np.testing.assert_array_equal(water.depth, fresh.water.depth)
