"""Stamps that share edges leave no step and no slot, however they are laid out."""

import numpy as np
import pytest

from karst.core.generators.relief import Relief
from karst.core.layers import heightmap_joining
from karst.core.layers.heightmap import ADDED, REPLACING, Heights, MapLayer


def stamp(middle, half, turn, mode, fade, height=50.0, floor=1.0):
    """A level one. The whole layout is turned round the origin."""
    matrix = np.diag([*half, height, 1.0])
    matrix[:3, 3] = *middle, height
    matrix[:2] = [[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]] @ matrix[:2]
    return MapLayer.stamp(
        Heights(np.zeros((33, 33), np.float32)), matrix.astype("f4").astype(float), mode, fade, floor
    )


def ground(layers, points, turn):
    x, y = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]) @ np.transpose(points)
    joined = {
        old: new
        for group in heightmap_joining.find_groups(layers)
        for old, new in zip(group, heightmap_joining.join(group), strict=True)
    }
    relief = Relief.level(len(x))
    for layer in layers:
        joined.get(layer, layer).apply(x, y, relief)
    return relief.height


@pytest.mark.parametrize("seed", range(12))
def test_random_patchworks_are_level_inside_and_fade_without_a_step(seed):
    random = np.random.default_rng(seed)
    turn, mode, gap = (
        random.uniform(0, 7) * (seed % 2),
        (ADDED, REPLACING)[seed // 2 % 2],
        random.uniform(-1, 1),
    )
    is_laid = random.random((4, 4)) < 0.7
    is_laid[1:3, 1:3] = True
    places = random.permutation(np.argwhere(is_laid)) * 100.0
    layers = [stamp(place, (50 - gap, 50 - gap), turn, mode, 0.4) for place in places]
    inside = np.mgrid[75:226:2.5, 75:226:2.5].reshape(2, -1).T
    np.testing.assert_allclose(ground(layers, inside, turn), 50, atol=1e-3)

    steps = np.arange(-60, 360, 0.5)
    heights = ground(layers, np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2), turn).reshape(
        len(steps), -1
    )
    steepest = 50 * 1.5 / 19 * 2  # that of a lone stamp's fade, and more in a corner
    assert max(abs(np.diff(heights, axis=axis)).max() for axis in (0, 1)) < 0.5 * steepest
    assert heights[0].max() == 0
    assert heights.max() < 50.001


def test_edges_that_differ_or_meet_only_in_part_leave_no_step():
    layers = [
        stamp((0, 0), (50, 50), 0, REPLACING, 0),
        stamp((70, 10), (20, 20), 0, REPLACING, 0, height=52.0),
    ]
    heights = ground(layers, np.linspace((0, 10), (80, 10), 801), 0)
    assert heights[[0, -1]] == pytest.approx((50, 52))
    assert 0 <= np.diff(heights).min() + 1e-4 < np.diff(heights).max() < 0.05
    assert ground(layers, [(51, -30)], 0) == 0


def test_stamps_that_overlap_differ_in_mode_or_are_of_format_1_stay_apart():
    first = stamp((0, 0), (50, 50), 0, ADDED, 0.3)
    assert heightmap_joining.find_groups([first, stamp((100, 0), (50, 50), 0, ADDED, 0.3)])
    for other in (
        stamp((80, 0), (50, 50), 0, ADDED, 0.3),
        stamp((100, 100), (50, 50), 0, ADDED, 0.3),
        stamp((100, 0), (50, 50), 0.02, ADDED, 0.3),
        stamp((100, 0), (50, 50), 0, REPLACING, 0.3),
        stamp((100, 0), (50, 50), 0, ADDED, 0.3, floor=None),
    ):
        assert not heightmap_joining.find_groups([first, other])


def test_a_stamp_on_top_of_joined_ones_still_adds_to_them():
    tiles = [stamp((x, 0), (50, 50), 0, ADDED, 0.1) for x in (0, 100)]
    for on_top in (stamp((25, 0), (25, 25), 0, ADDED, 0.1), stamp((0, 0), (50, 50), 0, ADDED, 0.1)):
        assert ground([tiles[0], on_top, tiles[1]], [(25, 0), (50, 40)], 0) == pytest.approx((100, 50))
