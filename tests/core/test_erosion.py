import math
import zlib
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import references
from fields import FLAT, alpine, joined, landform, meshes_round, open_edges, stroked
from karst.core.basics import workers
from karst.core.basics.errors import KarstError
from karst.core.basics.jobs import Job
from karst.core.erosion import simulation
from karst.core.erosion.region import Erosion
from karst.core.erosion.simulation import Grid, Weather
from karst.core.layers.erosion_patch import ErosionPatch
from karst.core.queries import rays

STEEP = landform("hills", hill_height=50.0, hill_size=250.0)
HALF = 96


def eroded(field, half=HALF, weather=Weather(), cell=None):  # noqa: B008
    erosion = Job(Erosion(field, np.full(2, -half), np.full(2, half), weather, cell).steps())
    progress = list(erosion.steps)
    assert progress == sorted(progress)
    assert 0.85 < progress[-1] <= 1
    return erosion.result


@cache
def eroded_hills():
    return eroded(STEEP)


def grid_points(half, step=1.0):
    return np.stack(np.meshgrid(*[np.arange(-half, half, step) + step / 2] * 2), axis=-1).reshape(-1, 2)


def random_grid(seed, side=40):
    random = np.random.default_rng(seed)
    heights = STEEP.base_height(grid_points(side, 2)).reshape(side, side) * 2 + random.normal(
        0, 0.5, (side, side)
    )
    return Grid.from_heights(2.0, heights, random.uniform(0.3, 1, heights.shape))


@pytest.mark.parametrize("seed", range(3))
def test_water_and_rockfall_conserve_material_in_every_step(seed):
    grid = random_grid(seed)
    before = grid.height.copy()
    for _ in simulation.erode_grid(grid, Weather(1.0, 1.0), 30):
        assert grid.height.sum() + grid.load.sum() == pytest.approx(before.sum(), abs=1e-6)
        assert grid.load.min() >= -1e-12
    assert abs(grid.height - before).sum() > 500


@pytest.mark.parametrize("seed", range(3))
def test_run_off_matches_the_reference(seed):
    grid, expected = random_grid(seed), random_grid(seed)
    receivers = np.arange(grid.height.size, dtype=np.int32).reshape(grid.height.shape)
    simulation.choose_receivers(grid.height, seed, (1, len(receivers) - 1), receivers)
    own = receivers == np.arange(receivers.size).reshape(receivers.shape)
    assert (grid.height.ravel()[receivers] < grid.height)[~own].all()
    lowest_around = np.min(
        [np.roll(grid.height, (y, x), (0, 1)) for y in (-1, 0, 1) for x in (-1, 0, 1)], axis=0
    )
    assert (own == (lowest_around == grid.height))[1:-1, 1:-1].all()
    simulation.run_off(grid, receivers, 0.8)
    references.run_off(expected, receivers, 0.8)
    np.testing.assert_array_equal(grid.flow, expected.flow)
    np.testing.assert_allclose(grid.height[~own], expected.height[~own], atol=1e-5)


def test_an_erosion_keeps_the_volume_and_fades_out_at_its_edge():
    xy = grid_points(HALF + 8)
    rise = eroded_hills().base_height(xy) - STEEP.base_height(xy)
    assert abs(rise).mean() > 0.2
    assert abs(rise.sum()) < 0.002 * abs(rise).sum()
    from_edge = HALF - abs(xy).max(axis=1)
    assert not rise[from_edge < 0.5].any()
    assert abs(rise[from_edge < 6]).max() < 0.05 * abs(rise).max()


def test_it_repeats_exactly_on_any_number_of_threads(monkeypatch):
    monkeypatch.setattr(workers, "THREADS", 5 if workers.THREADS != 5 else 3)
    assert eroded(STEEP).erosions[0].encoded() == eroded_hills().erosions[0].encoded()


def test_streams_cut_hollows_and_sediment_lies_on_gentler_ground():
    xy = grid_points(HALF * 0.6)
    after, before = (field.surface_at(*xy.T.copy()) for field in (eroded_hills(), STEEP))
    rise, slope = after.height - before.height, np.hypot(after.slope_x, after.slope_y)
    streams, settled = (after.flow > 0.45) & (after.sediment < 0.1), after.sediment > 0.9
    assert min(streams.sum(), settled.sum()) > 50
    assert rise[streams].mean() < rise.mean() - 0.5 < rise[settled].mean() - 1
    assert np.median(slope[settled]) < np.median(slope) / 2
    meshes = meshes_round(eroded_hills(), (0, 0))
    assert joined(meshes, "marks")[:, 0].max() > 0.6
    assert np.abs(open_edges(meshes)[:, :2]).max(axis=1).min() > 31


def test_without_water_or_rockfall_nothing_moves():
    assert not eroded(STEEP, 32, Weather(0.0, 0.0, math.radians(80))).erosions[0].rise.any()


def test_rockfall_wears_a_sculpted_tower_down_to_scree_and_leaves_a_deep_tunnel():
    tower = stroked(FLAT, "build", [(0, 0, 0), (0, 0, 12)], 12, shape="cylinder")
    tower = stroked(tower, "dig", [(-20, 0, -45), (20, 0, -45)], 3)
    worn = eroded(tower, 48, Weather(0.0, 1.0))
    xy = grid_points(40)
    before, after = (rays.ground_height(field, xy) for field in (tower, worn))
    radius = np.hypot(*xy.T)
    assert after[(radius > 9) & (radius < 11)].mean() < before.max() - 2
    assert after[(radius > 14) & (radius < 17)].min() > 1
    assert after.sum() == pytest.approx(before.sum(), rel=0.05)
    scree = meshes_round(worn, (0, 0))
    assert joined(scree, "marks")[joined(scree)[:, 2] > 0.5, 1].max() > 0.9
    deep = np.random.default_rng(0).uniform((-25, -8, -52), (25, 8, -40), (3000, 3))
    np.testing.assert_array_equal(worn.density(deep).clip(-1, 1), tower.density(deep).clip(-1, 1))
    assert np.abs(open_edges(meshes_round(worn, (0, 0)))[:, :2]).max(axis=1).min() > 31


def test_the_ground_under_a_bridge_and_an_arch_is_spared():
    bridge = stroked(FLAT, "build", [(0, -15, 0), (0, -10, 15), (0, 10, 15), (0, 15, 0)], 3)
    bridge = stroked(bridge, "build", [(25, 25, 40)], 8)
    canyon = landform("canyon", 0)
    arch = next(canyon.generator.landmarks(canyon))[0].position
    worn = Job(Erosion(canyon, arch - 80, arch + 80, Weather()).steps()).run()
    for before, after, beneath in (
        (bridge, eroded(bridge, 64), [(0, 0, 5), (25, 25, 5)]),
        (canyon, worn, [arch]),
    ):
        floors = [rays.clearance(field, np.array(beneath, float), 50) for field in (before, after)]
        np.testing.assert_allclose(*floors, atol=0.05)
    assert worn.erosions[0].rise.any()


def test_strokes_work_on_eroded_ground_and_erosions_add_up():
    once = eroded_hills()
    twice = eroded(once, 48)
    assert twice.erosions[0] is once.erosions[0]
    assert (twice.base_height(grid_points(20)) != once.base_height(grid_points(20))).mean() > 0.9
    top = rays.ground_height(twice, np.zeros((1, 2)))[0]
    dug = stroked(twice, "dig", [(0, 0, top)], 4)
    assert rays.ground_height(dug, np.zeros((1, 2)))[0] == pytest.approx(top - 4, abs=0.1)
    restored = stroked(dug, "restore", [(0, 0, top)], 20)
    assert rays.ground_height(restored, np.zeros((1, 2)))[0] == pytest.approx(top, abs=0.05)


def test_a_patch_survives_its_bytes_and_damage_is_named():
    patch = eroded_hills().erosions[0]
    data, xy = patch.encoded(), grid_points(HALF, 3.7)
    again = replace(STEEP, erosions=(ErosionPatch.decoded(data),))
    np.testing.assert_array_equal(again.base_height(xy), eroded_hills().base_height(xy))
    huge = data[:24] + b"\xff" * 8 + data[32:]
    for damaged in (
        None,
        "text",
        b"",
        data[:40],
        data[:-9],
        huge,
        b"\xff" * 8 + data[8:],
        data[:32] + zlib.compress(bytes(10**7)),
    ):
        with pytest.raises(KarstError):
            ErosionPatch.decoded(damaged)


@pytest.mark.parametrize(
    ("half", "cell", "cause"), [(5, None, "at least"), (1e7, None, "too large"), (2000, 0.5, "too large")]
)
def test_a_region_past_the_limits_is_refused(half, cell, cause):
    with pytest.raises(KarstError, match=cause):
        Erosion(alpine(), np.full(2, -half), np.full(2, half), Weather(), cell)
