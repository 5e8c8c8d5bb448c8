"""Generator 2's land drains, its rivers lie in their beds, and any point gives the same bits in any order."""

import heapq
from dataclasses import replace
from functools import cache
from unittest import mock

import numpy as np
import pytest

from karst.core.basics import workers
from karst.core.basics.arrays import grid_points
from karst.core.basics.jit import kernel
from karst.core.field.field import Field
from karst.core.generators.noises import Points
from karst.core.generators.v2 import banks
from karst.core.generators.v2.drainage import grids, network, noise_grids, pieces, valleys
from karst.core.generators.v2.drainage.reaches import LEAST_RIVER
from karst.core.generators.v2.settings import LANDFORMS
from karst.core.layers.heightmap import Heights, MapLayer, Maps
from karst.core.queries import rays
from karst.core.water import queries

NEAR, FAR_OUT = (0.0, 0.0), (7.1e5, -7.1e5)
WITH_RIVERS = [name for name, landform in LANDFORMS.items() if landform.river_width]


def land(name, seed=31, **values):
    return Field(LANDFORMS[name]._replace(seed=seed, **values))


def grid(middle, count, cell):
    axis = (np.arange(count) - count / 2) * cell
    return np.stack(np.meshgrid(axis + middle[0], axis + middle[1]), axis=-1).reshape(-1, 2)


def axes(xy):
    return np.array(xy[:, :2].T, order="C")


@cache
def reaches(seed):
    return network.reaches_near(seed, (30.0, 30.0, 170.0, 170.0), 0.0)


@pytest.mark.parametrize("seed", range(3))
def test_every_reach_falls_into_another_or_ends_in_a_lake(seed):
    upper, lower = reaches(seed)["upper"], reaches(seed)["lower"]
    assert (upper["z"] >= lower["z"]).all()
    starts = set(upper[["x", "y", "z"]].tolist())
    assert len(starts) == len(upper)  # no river forks
    is_inside = (abs(lower["x"] - 100) < 65) & (abs(lower["y"] - 100) < 65)
    assert is_inside.sum() > 3000
    assert all(end in starts for end in lower[is_inside & (lower["lake"] == 0)][["x", "y", "z"]].tolist())
    in_lake = (upper["lake"] > 0) | (lower["lake"] > 0)
    assert in_lake.any()
    assert (upper["z"] == lower["z"])[in_lake].all()


@kernel
def culled_valleys(some, cell, factors):
    table = pieces.make_pieces(0, pieces.Section(0.8, 1.2, 1.0), (0.0, 0.0), some, (90.0, 90.0))
    return table, valleys.valley_heights(table, cell, factors)


@pytest.mark.parametrize("cell", [1.0, 0.25, 1 / 32])
def test_valleys_are_the_lowest_wall_of_all_pieces(cell):
    factors = np.random.default_rng(0).uniform(0.6, 1.5, (40, 40)).astype(np.float32)
    near = network.reaches_near(0, (90.0, 90.0, 90 + 40 * cell, 90 + 40 * cell), valleys.WIDEST)
    table, (heights, asides, to_stream, found_fans) = culled_valleys(near, cell, factors)
    piece = pieces.Piece(*table.astype(np.float64))
    x, y = ((grid((20.5, 20.5), 40, 1.0) * cell).T)[..., None] - np.array([piece.x, piece.y])[:, None]
    ahead = x * piece.heading_x + y * piece.heading_y
    along = ahead.clip(0, piece.length)
    distance = np.hypot(x - along * piece.heading_x, y - along * piece.heading_y)
    pinch = (1 + valleys.PINCH * (1 - factors.reshape(-1, 1))).clip(0.2)
    aside = (distance - (piece.floor + along * piece.widening) * pinch).clip(0)
    rise = np.hypot(aside, piece.foot) - piece.foot + valleys.FLOOR_SLOPE * distance
    behind = (along - ahead).clip(0, piece.floor + piece.foot)
    rise += valleys.STEP_SLOPE * behind
    rise += (aside - valleys.STEEPENS_FROM).clip(0) ** 2
    level = piece.z - along * piece.gradient
    drop = distance * (piece.bank_slope + piece.bank_curve * distance**2) + (ahead - along).clip(0)
    drop = np.maximum(drop, valleys.BANK_PLUNGE * (distance - piece.bank_edge))
    is_fan = piece.length == 0
    toes = np.maximum(valleys.TOE_SLOPE * distance, valleys.BANK_PLUNGE * (distance - piece.bank_edge))
    toes = (level + toes + behind * piece.gradient)[:, ~is_fan].min(axis=1)
    fans = np.minimum((level - drop)[:, is_fan].max(axis=1, initial=-np.inf), toes)
    banks = (level - drop)[:, ~is_fan].max(axis=1)
    np.testing.assert_allclose(np.maximum(found_fans, heights), np.maximum(fans, heights), atol=1e-4)
    walls = level + behind * piece.gradient + factors.reshape(-1, 1) * piece.wall * rise
    np.testing.assert_allclose(heights, np.maximum(walls[:, ~is_fan].min(axis=1), banks), atol=1e-4)
    np.testing.assert_allclose(asides, aside[:, ~is_fan].min(axis=1).clip(0, valleys.OPEN), atol=1e-4)
    np.testing.assert_allclose(
        to_stream, distance[:, ~is_fan & (piece.bank_edge > 0)].min(axis=1).clip(0, valleys.CLEAR), atol=1e-4
    )


@pytest.mark.parametrize("level", range(grids.FINEST + 1))
def test_neighbouring_tiles_agree_where_they_overlap(level):
    field = land("alpine")
    drained = field.generator._land
    x, y = (int(place * 2**level // grids.TILE) for place in drained.frame[1:3])
    own, east, north = (
        grids.tile_at(drained.layout.shape, level, *place).planes
        for place in ((x, y), (x + 1, y), (x, y + 1))
    )
    for mine, theirs in ((own[:, :, -2:], east[:, :, :2]), (own[:, -2:], north[:, :2])):
        metres = abs(mine - theirs)[grids.HEIGHT] * drained.layout.rise
        assert metres.max() < 0.002 * drained.layout.cell / 2**level
        assert abs(mine - theirs).max() < 0.01


@pytest.mark.parametrize("name", ["alpine", "canyon", "karst", "coast"])
def test_a_point_has_the_same_bits_in_any_order_and_on_any_threads(name):
    field = land(name)
    xy = np.random.default_rng(0).uniform(-700, 700, (4000, 2))
    together = np.array(field.relief(*axes(xy)))
    workers.clear_caches()
    order = np.random.default_rng(1).permutation(len(xy))
    try:
        workers.use_threads(8)
        parts = workers.run(lambda rows: np.array(field.relief(*axes(xy[rows]))), np.split(order, 40))
    finally:
        workers.use_threads(workers.CORES)
    np.testing.assert_array_equal(np.hstack(parts), together[:, order])
    np.testing.assert_array_equal(np.array(field.relief(*axes(xy[:1]))), together[:, :1])


def closed_share(heights):
    """The share of a grid that lies over a metre under the level at which it would spill."""
    level = np.pad(heights, 1, constant_values=-np.inf).tolist()
    inner = set(np.ndindex(heights.shape))
    queue = [(-np.inf, y, x) for y, x in np.ndindex(len(level), len(level)) if (y - 1, x - 1) not in inner]
    while queue:
        spill, y, x = heapq.heappop(queue)
        for j, i in np.ndindex(3, 3):
            if (y + j - 2, x + i - 2) in inner:
                inner.remove((y + j - 2, x + i - 2))
                level[y + j - 1][x + i - 1] = max(level[y + j - 1][x + i - 1], spill)
                heapq.heappush(queue, (level[y + j - 1][x + i - 1], y + j - 1, x + i - 1))
    return (np.array(level)[1:-1, 1:-1] - heights > 1).mean()


@pytest.mark.parametrize("middle", [NEAR, FAR_OUT])
@pytest.mark.parametrize("name", ["alpine", "hills", "canyon"])
def test_hardly_any_land_lies_in_a_closed_hollow(name, middle):
    field, xy = land(name), grid(middle, 128, 30.0)
    ground = field.base_height(xy)
    water = queries.water_height(field, np.column_stack([xy, ground]), -np.inf, 1.0)
    assert closed_share(np.fmax(ground, water).reshape(128, 128)) < 0.02
    assert (
        closed_share((ground + 30 * np.random.default_rng(0).normal(size=len(xy))).reshape(128, 128)) > 0.02
    )


@pytest.mark.parametrize("middle", [NEAR, FAR_OUT])
@pytest.mark.parametrize("name", WITH_RIVERS)
def test_no_river_runs_uphill_floats_or_is_buried(name, middle):
    field = land(name)
    sea = -2.0 if name == "coast" else -np.inf
    lines = queries.rivers(field, np.subtract(middle, 2500), np.add(middle, 2500), sea)
    assert lines or middle == FAR_OUT
    for line in lines:
        assert (np.diff(line[:, 2]) <= 0).all()
        assert (line[:, 3] >= 2 * banks.NARROWEST).all()
    if not lines:
        return
    points = np.vstack([line[1:] for line in lines if len(line) > 2])
    level, depth = field.land.water(*axes(points))
    assert np.mean(depth > 0.1) > 0.998  # where a stream begins, its bed is just too narrow to count
    assert np.nanpercentile(abs(level - points[:, 2]), 99) < 0.5

    # All round the water, the ground comes up to its level.
    for spot in points[:: len(points) // 12]:
        if water := field.land.water(*axes(grid(spot, 120, 0.5))):
            level, depth = (each.reshape(120, 120) for each in water)
            beside = level[2:, 1:-1] + level[:-2, 1:-1] + level[1:-1, 2:] + level[1:-1, :-2]
            has_open_edge = np.isnan(beside) & (depth[1:-1, 1:-1] > 0)  # as it has at a spring
            assert depth[1:-1, 1:-1][has_open_edge].max(initial=0) < 0.6


@pytest.mark.parametrize("name", WITH_RIVERS)
@pytest.mark.parametrize("seed", range(100, 104))
def test_the_origin_is_dry_level_ground_near_water(name, seed):
    field, xy = land(name, seed, island_size=0.0), grid(NEAR, 5, 3.0)
    points = np.column_stack([xy, rays.topmost_height(field, xy)])
    sea = -2.0 if name == "coast" else -np.inf
    assert abs(points[:, 2]).max() < 3
    assert np.isnan(queries.water_height(field, points, sea, 1.0)).all()
    xy = grid(NEAR, 80, 5.0)
    assert np.isfinite(
        queries.water_height(field, np.column_stack([xy, field.base_height(xy)]), sea, 1.0)
    ).any()


@pytest.mark.parametrize(
    ("name", "setting"),
    [
        ("alpine", "mountain_height"),
        ("alpine", "mountain_size"),
        ("alpine", "hill_height"),
        ("alpine", "canyon_depth"),
        ("hills", "mountain_height"),
        ("hills", "river_width"),
        ("dunes", "river_width"),
        ("canyon", "canyon_spacing"),
        ("karst", "tower_height"),
        ("coast", "cliff_height"),
    ],
)
def test_a_small_change_of_a_setting_makes_a_small_change_of_the_land(name, setting):
    xy, value = grid(NEAR, 60, 15.0), getattr(LANDFORMS[name], setting)
    before = land(name).base_height(xy)
    small, smaller = (
        abs(land(name, **{setting: value + step}).base_height(xy) - before).max() for step in (0.1, 0.01)
    )
    assert 0 < smaller < 0.2 * small + 0.01


@pytest.mark.parametrize("voxel", [16.0, 32.0, 64.0, 256.0])
def test_land_that_is_seen_from_afar_stays_within_a_small_part_of_a_voxel(voxel):
    field, xy = land("alpine"), grid(NEAR, 50, 47.0)
    errors = abs(field.base_height(xy, voxel) - field.base_height(xy)) / voxel
    assert 0 < errors.mean() < 0.15
    assert errors.max() < 1.1


def test_far_streams_are_stretches_of_the_same_rivers_and_no_column_repeats_one():
    field = land("alpine")
    far = field.land.seen_from_afar(16.0)
    whole = far.streams((-2048.0, -2048.0), 4096.0, (1.0, 16.0))
    parts = [far.streams((x, y), 2048.0, (1.0, 16.0)) for x in (-2048.0, 0.0) for y in (-2048.0, 0.0)]
    assert sorted(map(bytes, whole)) == sorted(map(bytes, np.concatenate(parts)))
    assert len(set(map(bytes, whole))) == len(whole) > 50
    level, _ = field.land.water(*axes(whole[:, 0]))
    assert np.nanpercentile(abs(level - whole[:, 0, 2]), 95) < 0.5


def test_ranges_and_plains_alternate():
    found = network.reaches_near(5, (0.0, 0.0, 3000.0, 3000.0), 0.0, level=1)
    small = found[(found["area"] < 10 * LEAST_RIVER) & (found["calm"] < 1)]
    falls = small["upper"]["z"] - small["lower"]["z"]
    assert np.percentile(falls, 90) > 6 * np.percentile(falls, 10)


def test_no_ground_is_too_far_from_a_stream_for_a_wall_to_reach_it():
    found = network.reaches_near(762_714, (0.0, 0.0, 400.0, 400.0), 0.0)["upper"]
    is_near = np.zeros((420, 420), bool)
    is_near[(found["y"] + 10).astype(int).clip(0, 419), (found["x"] + 10).astype(int).clip(0, 419)] = True
    shifts = [(x, y) for x in range(-5, 6) for y in range(-5, 6) if np.hypot(x, y) <= 5.5]
    assert np.any([np.roll(is_near, shift, (0, 1)) for shift in shifts], axis=0)[20:400, 20:400].all()


def test_no_land_is_generated_under_a_whole_heightmap():
    heights = Heights(np.random.default_rng(0).uniform(0, 1, (9, 9)).astype(np.float32))
    layer = MapLayer.whole(heights, (4000.0, 2000.0), 0.0, 300.0, rotation=0.5)
    field, xy = replace(land("alpine"), maps=Maps([layer])), grid(NEAR, 30, 150.0)
    expected = field.generator.relief(*axes(xy))
    layer.apply(*axes(xy), expected)
    np.testing.assert_array_equal(field.relief(*axes(xy)), expected)
    workers.clear_caches()
    with mock.patch.object(network, "reaches_near", side_effect=AssertionError):
        field.relief(*axes(grid(NEAR, 9, 150.0)))
        assert field.land.water(*axes(grid(NEAR, 9, 150.0))) is None


@kernel
def on_tile(x, size):
    return noise_grids.noise_on(noise_grids.Grid(5, 64 * x - 12, -12, 1 / 32), 230, size)


@pytest.mark.parametrize("size", [0.3, 1.3, 7.0, 90.0])
def test_interpolated_noise_is_nearly_exact_and_equal_where_tiles_overlap(size):
    west, east = (on_tile(x, size).reshape(noise_grids.SIDE, -1) for x in (-1, 0))
    np.testing.assert_array_equal(west[:, 64:], east[:, :-64])
    axis = (np.arange(noise_grids.SIDE) - 11.5) / 32
    exact = Points(5, *grid_points(axis, axis)).noise(230, size)
    np.testing.assert_allclose(east.ravel(), exact, atol=0.02)
