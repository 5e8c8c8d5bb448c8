"""Generator 2's cave systems."""

import gc
import math
import weakref
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from fields import alpine, stroked
from karst.core.basics import workers
from karst.core.basics.signs import rock_rows
from karst.core.column_grid import ColumnKey
from karst.core.columns import Pipeline
from karst.core.field.field import Field
from karst.core.field.field_grid import FieldGrid
from karst.core.generators.v2.caves import pieces
from karst.core.landform import LANDFORMS
from karst.core.layers.heightmap import Heights, MapLayer, Maps
from karst.core.plants.scatter import Plants, scatter
from karst.core.plants.species import Species
from karst.core.presets import PLANTS
from karst.core.queries import rays
from karst.core.queries.caves import caves_near, next_view
from karst.core.sculpt.pieces import _label
from karst.core.shading.materials import NO_WATER, TEMPERATE
from karst.core.walking.walker import Controls, Walker
from karst.core.water.caves import cave_level_round

CASES = [("karst", 1), ("alpine", 2), ("coast", 3)]
UP = np.array([0, 0, 1.0])
HOME = np.zeros(3)


def terrain(preset, seed, **values):
    return Field(LANDFORMS[preset]._replace(seed=seed, **values))


@cache
def systems(field_form, reach=900.0):
    return Field(field_form).generator._systems.in_rectangle((-reach, -reach), (reach, reach))


def middles(field, kind):
    """The middle of each piece of one kind, on its floor."""
    table = np.concatenate([system.pieces for system in systems(field.landform)])
    table = table[table["kind"] == kind]
    return np.column_stack([(table[name] + table[f"end_{name}"]) / 2 for name in ("x", "y", "floor")])


def sights(field):
    """A mouth, a hall, a slot and the top of a shaft."""
    route = caves_near(field, HOME, 1500)[0].route
    shaft = middles(field, pieces.SHAFT)[0]
    top = np.append(shaft[:2], field.base_height(shaft[None, :2]))
    return [route[:2].mean(axis=0), route[-1], middles(field, pieces.SLOT)[0], top]


def points_of(xs, ys, zs):
    return np.stack(np.meshgrid(zs, ys, xs, indexing="ij")[::-1], axis=-1).reshape(-1, 3)


def walk(field, route):
    """Where a walker gets to, who only turns towards each point of a route and goes forward."""
    start = route[0] - 9 * (route[1] - route[0]) / np.linalg.norm(route[1] - route[0])
    start[2] = rays.raycast(field, np.append(start[:2], route[0, 2] + 5), -UP, 20).position[2]
    walker = Walker(start)
    for goal in route:
        for _ in range(round(10 * np.linalg.norm(goal - walker.feet)) + 10):
            x, y, _ = goal - walker.feet
            if math.hypot(x, y) < 0.5:
                break
            walker.heading = math.atan2(-x, y)
            walker.advance(field, Controls(forward=1), 0.05)
    return walker.feet


@pytest.mark.parametrize(("preset", "seed"), CASES)
def test_a_walker_gets_from_outside_a_mouth_to_a_hall(preset, seed):
    field = terrain(preset, seed)
    for cave in caves_near(field, HOME, 1500)[:2]:
        end = walk(field, cave.route)
        assert np.hypot(*(end - cave.route[-1])[:2]) < 1
        assert -2 < end[2] - cave.route[-1, 2] < 5
        assert field.base_height(end[None, :2])[0] > end[2] + 12


@pytest.mark.parametrize(("preset", "seed"), CASES)
def test_signs_filled_densities_grids_and_points_have_the_same_bits(preset, seed):
    field = terrain(preset, seed)
    for place in sights(field):
        xs, ys, zs = (each + np.arange(-17.0, 17) for each in place.round())
        grid = FieldGrid(field, xs, ys, 2.0)
        samples = grid.sample(zs)
        assert ((samples < 0) & (FieldGrid(field.without(caves=True), xs, ys, 2.0).sample(zs) > 0)).sum() > 99
        np.testing.assert_array_equal(grid.signs(zs), rock_rows(samples))
        filled = np.empty_like(samples)
        grid.fill_in(zs, np.full((len(zs), len(ys)), (1 << len(xs)) - 1, np.int64), filled)
        np.testing.assert_array_equal(filled, samples)
        at_points = field.density(points_of(xs, ys, zs)[::7])
        np.testing.assert_array_equal(at_points.clip(-2, 2), samples.ravel()[::7])
        np.testing.assert_array_equal(
            FieldGrid(field, xs, ys, 2.0, is_rough=True).sample(zs) > 0, samples > 0
        )


@pytest.mark.parametrize(("preset", "seed"), CASES)
def test_density_bounds_the_distance_in_a_cave(preset, seed):
    field, random = terrain(preset, seed), np.random.default_rng(seed)
    points = np.concatenate([place + 6 * UP + random.uniform(-20, 20, (12000, 3)) for place in sights(field)])
    densities = field.density(points)
    steps = random.normal(size=points.shape)
    steps *= (abs(densities) / np.linalg.norm(steps, axis=1))[:, None]
    assert (field.density(points + steps) * np.sign(densities)).min() > -1e-4
    assert (field.density(points + 4 * steps) * densities < 0).mean() > 0.01


def loose_rock(field, middle, count, step):
    """A point and the volume of each piece of rock that touches no side of a cube of samples."""
    xs, ys, zs = (each + np.arange(-count, count) * step for each in middle)
    labels, last = _label(FieldGrid(field, xs, ys, 1.0).sample(zs) > 0)
    sides = labels[[0, -1]], labels[:, [0, -1]], labels[:, :, [0, -1]]
    for label in set(range(1, last + 1)) - set(np.unique(np.concatenate(sides, axis=None))):
        k, j, i = np.nonzero(labels == label)
        yield np.array([xs[i[0]], ys[j[0]], zs[k[0]]]), len(k) * step**3


@pytest.mark.parametrize(("preset", "seed"), CASES)
def test_nothing_floats_in_a_cave(preset, seed):
    """A block can hang on a neck that is thinner than the samples are apart, so finer ones look again."""
    field = terrain(preset, seed)
    for place in sights(field):
        for point, volume in loose_rock(field, (place + 8 * UP).round(), 48, 0.5):
            assert volume < 4, place
            assert all(finer <= 0.5 for _, finer in loose_rock(field, point, 40, 0.125)), place


@pytest.mark.parametrize(("preset", "seed"), CASES)
def test_mouths_are_few_and_nothing_else_but_shafts_breaks_the_surface(preset, seed):
    field = terrain(preset, seed)
    assert 3 <= len(caves_near(field, HOME, 1000)) <= 16  # in 4 square kilometres
    for system in systems(field.landform)[:8]:
        closed = system.pieces[system.pieces["kind"] <= pieces.TUBE]
        xy = np.column_stack([closed["end_x"], closed["end_y"]])
        open_pieces = system.open_pieces[system.open_pieces["kind"] >= pieces.ROOM]
        openings = np.column_stack([open_pieces["x"], open_pieces["y"]])
        xy = xy[np.linalg.norm(xy[:, None] - openings, axis=2).min(axis=1) > 45]
        heights = rays.topmost_height(field, xy)
        np.testing.assert_allclose(heights, rays.topmost_height(field.without(caves=True), xy), atol=0.05)


def test_a_shaft_is_a_skylight_and_heights_go_down_it():
    field = terrain("karst", 1)
    for middle in middles(field, pieces.SHAFT)[:4]:
        assert rays.raycast(field, middle + 8 * UP, UP, 300) is None
        assert 0 < rays.topmost_height(field, middle[None, :2])[0] - middle[2] < 7


def test_a_system_is_the_same_whichever_is_planned_first_and_far_from_the_origin_too():
    field = terrain("karst", 5)
    place = np.array([1e6, -1e6, 0])
    routes = [cave.route for cave in caves_near(field, place, 900)]
    points = routes[0][-1] + 6 * UP + np.random.default_rng(0).uniform(-12, 12, (500, 3))
    densities = field.density(points)
    assert 0.2 < (densities < 0).mean() < 0.8
    workers.clear_caches()
    np.testing.assert_array_equal(field.density(np.vstack([points, HOME])[::-1])[:0:-1], densities)
    for cave, route in zip(caves_near(field, place, 900), routes, strict=True):
        np.testing.assert_array_equal(cave.route, route)


def test_dripstone_comes_in_clusters_that_hang_and_stand():
    field = terrain("karst", 1)
    stones = middles(field, pieces.STONE)
    gaps = np.sort(np.linalg.norm(stones[:, None] - stones, axis=2), axis=1)[:, 1]
    assert np.median(gaps) < 4
    assert not len(middles(terrain("karst", 1, dripstone=0.0), pieces.STONE))
    table = np.concatenate([system.pieces for system in systems(field.landform)])
    table = table[(table["kind"] == pieces.STONE) & (table["hanging"] > 2) & (table["standing"] > 2)]
    is_column = table["hanging"] + table["standing"] > table["height"]
    assert is_column.any()
    assert not is_column.all()
    for stone in table[:40]:
        floor = field.generator._hollows(stone["x"][None], stone["y"][None]).table["floor"][0]
        rises = np.array([stone["standing"] - 0.3, stone["height"] - stone["hanging"] + 0.3])
        assert (field.density((stone["x"], stone["y"], floor) + rises[:, None] * UP) > 0).all()


def column_at(pipeline, place):
    return pipeline.column(ColumnKey(0, int(place[0] // 32), int(place[1] // 32)))


@pytest.mark.parametrize("kind", [pieces.POOL, pieces.STREAM])
def test_water_lies_in_its_bed_and_drains_where_that_is_dug_away(kind):
    field = terrain("karst", 1)
    middle = middles(field, kind)[2]
    water = column_at(Pipeline(field, 1.0), middle).water
    points = water.positions + water.origin
    wet = points[water.depth > 0.15]
    assert np.linalg.norm(wet - middle, axis=1).min() < 2
    assert (field.density(wet - (water.depth[water.depth > 0.15, None] + 0.1) * UP) > 0).all()
    assert (field.density(wet + 0.1 * UP) < 0).mean() > 0.7
    assert water.light.sky[np.linalg.norm(points - middle, axis=1) < 5].max() == 0
    assert middle[2] - 0.5 < cave_level_round(field, middle - 0.4 * UP) < middle[2]
    assert cave_level_round(field, middle + UP) == NO_WATER
    assert cave_level_round(stroked(field, "dig", [middle - UP], 4), middle - 0.4 * UP) == NO_WATER


def grown(field, model, places):
    settings = PLANTS[model] | {"materials": frozenset(PLANTS[model]["materials"])}
    pipeline = Pipeline(field, 1.0)
    grounds = [(column_at(pipeline, place).mesh, 1.0, 0) for place in places]
    return Plants.joined(scatter(field, TEMPERATE, Species(**settings), grounds))


def test_straws_hang_from_roofs_stumps_stand_on_floors_and_ferns_keep_to_the_daylight():
    field = terrain("karst", 1)
    stones = middles(field, pieces.STONE)
    for model, way in (("stalactites", -UP), ("stalagmites", UP)):
        places = grown(field, model, stones[:40:10]).positions
        assert len(places) > 20
        assert (field.density(places + 0.7 * way) < 0).mean() > 0.85
        assert (field.density(places - 0.5 * way) > 0).mean() > 0.9
        assert np.linalg.norm((places[:, None] - stones)[..., :2], axis=2).min(axis=1).max() < 10
    mouths = [cave.route[0] for cave in caves_near(field, HOME, 900)[:3]]
    ferns = grown(field, "fern", mouths)
    assert len(ferns.sky) > 30
    assert ferns.sky.min() > 0
    assert np.linalg.norm((ferns.positions[:, None] - mouths)[..., :2], axis=2).min(axis=1).max() < 45


def test_a_tour_goes_to_a_mouth_then_through_its_halls_and_never_comes_back():
    field, eye, kinds, eyes = terrain("karst", 2), HOME, [], []
    first = caves_near(field, HOME, 700)[0]
    for _ in range(12):
        kind, eye, target = next_view(field, eye)
        assert field.density(eye[None])[0] < 0
        assert kind == "mouth" or rays.raycast(field, eye, (target - eye) / 99, 3) is None
        kinds.append(kind)
        eyes.append(tuple(eye))
    assert kinds[: len(first.views) + 1] == ["mouth", *["hall"] * (len(first.views) - 1), "mouth"]
    assert len(set(eyes)) == len(eyes)
    assert next_view(field.without(caves=True), HOME) is None
    buried = stroked(field, "build", [first.views[1].eye], 14)
    assert len(caves_near(buried, HOME, 700)[0].views) == len(first.views) - 1


def test_generator_1_s_mouths_are_found_too():
    field = alpine()
    kind, eye, target = next_view(field, HOME)
    assert kind == "mouth"
    assert field.density(np.linspace(eye, target, 20)).max() < 0
    assert np.linalg.norm(next_view(field, eye).eye - eye) > 12
    assert caves_near(field, HOME, 0.0) == []


def test_caves_lie_under_an_imported_map_which_they_do_not_keep_alive():
    ridge = Heights(np.array([[0, 0, 1, 1, 0, 0]] * 2, np.float32))
    layer = MapLayer.whole(ridge, (500.0, 500.0), 3000.0, 3120.0)
    field = replace(terrain("karst", 1), maps=Maps([layer]))
    (cave,) = caves_near(field, HOME, 220)
    assert 2900 < cave.route[-1, 2] < 3100
    assert np.hypot(*(walk(field, cave.route) - cave.route[-1])[:2]) < 1
    reference = weakref.ref(layer)
    del field, layer
    gc.collect()
    assert reference() is None
