import math
from dataclasses import replace

import numpy as np
import pytest

from fields import FLAT, alpine, entrance, stroked, with_blocks
from karst.core.layers.bricks import Sculpt
from karst.core.queries.block_ground import BlockGround
from karst.core.walking.body import EYE_HEIGHT
from karst.core.walking.walker import Controls, Walker

FINE = replace(FLAT, sculpt=Sculpt(0.25))
FORWARD, STILL = Controls(forward=1), Controls()


def walked(field, controls, seconds, start=(0, 0, 0), rate=60, **state):
    """Every position of the feet. The walker faces +Y."""
    walker, path = Walker(np.array(start, float), **state), []
    for _ in range(round(seconds * rate)):
        walker.advance(field, controls, 1 / rate)
        path.append(walker.feet.copy())
    return np.array(path)


@pytest.mark.parametrize("rate", [20, 144])
def test_speeds_do_not_depend_on_the_frame_rate(rate):
    for controls, flying, speed in (
        (FORWARD, False, 4.5),
        (FORWARD, True, 15),
        (Controls(1, 1, fast=True), True, 60),
    ):
        end = walked(FLAT, controls, 1, rate=rate, flying=flying)[-1]
        assert np.hypot(*end[:2]) == pytest.approx(speed, rel=1e-3)
        assert end[2] == pytest.approx(0, abs=1e-3)


def test_a_long_frame_counts_as_a_twentieth_of_a_second():
    assert walked(FLAT, FORWARD, 10, rate=0.1, flying=True)[-1, 1] == pytest.approx(0.75)


def test_a_fast_fall_lands_on_a_thin_roof():
    cave = stroked(FLAT, "dig", [(0, 0, -11)], 10)
    path = walked(cave, STILL, 9, start=(0, 0, 200), rate=20)
    assert path[:, 2].min() == pytest.approx(0, abs=0.01)
    assert path[19, 2] == pytest.approx(200 - 9.81 / 2, abs=0.3)


def test_a_jump_rises_and_lands_and_a_ceiling_stops_it():
    heights = walked(FLAT, Controls(jump=True), 2)[:, 2]
    assert heights.max() == pytest.approx(1.27, abs=0.08)
    assert heights[30:].min() == pytest.approx(0, abs=0.01)
    roofed = stroked(FINE, "build", [(0, 0, 5.25)], 3, shape="box")
    assert walked(roofed, Controls(jump=True), 2)[:, 2].max() == pytest.approx(0.4, abs=0.05)


@pytest.mark.parametrize(("height", "climbs"), [(0.5, True), (1.0, False), (6.0, False)])
def test_steps_are_climbed_and_walls_are_not(height, climbs):
    end = walked(stroked(FINE, "build", [(0, 6, height - 4)], 4, shape="box"), FORWARD, 1.5)[-1]
    np.testing.assert_allclose(end[1:], (6.75, height) if climbs else (1.6, 0), atol=0.4 if climbs else 0.15)


@pytest.mark.parametrize(("degrees", "climbs"), [(30, True), (45, True), (60, False)])
def test_slopes_are_climbed_up_to_a_limit(degrees, climbs):
    slope = math.radians(degrees)
    hill = stroked(FLAT, "flatten", [(0, 0, 0)], 40, plane_normal=(0, -math.sin(slope), math.cos(slope)))
    path = walked(hill, FORWARD, 1.5)
    assert (path[-1, 2] > 3) if climbs else (path[:, 2].max() < 0.3)
    assert abs(hill.density(path)).max() < 0.3
    standing = walked(hill, STILL, 1)[-1]
    assert (np.linalg.norm(standing) < 0.01) if climbs else (standing[2] < -1)


def test_a_wall_is_slid_along_and_a_crawlway_is_not_entered():
    wall = stroked(FINE, "build", [(-12, 5, 0), (12, 5, 0)], 3, shape="box")
    np.testing.assert_allclose(walked(wall, Controls(1, 1), 2)[-1], (9 / np.sqrt(2), 1.6, 0), atol=0.15)
    low = stroked(FINE, "build", [(0, 8, 7.2)], 6)
    end = walked(low, FORWARD, 3)[-1]
    assert end[1] < 6
    assert end[2] == pytest.approx(0, abs=0.01)


def test_starting_in_rock_brings_one_to_the_surface():
    assert walked(FLAT, STILL, 1, start=(0, 0, -50))[-1, 2] == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize("flying", [False, True])
def test_wandering_never_puts_the_eye_in_rock_or_leaps(flying):
    field, random = alpine(), np.random.default_rng(5)
    walker = Walker(entrance(field) - (0, 0, 1), flying=flying)
    for step in range(900):
        if step % 30 == 0:
            walker.heading, walker.pitch = random.uniform(0, 6.3), random.uniform(-1.2, 0.4)
        before = walker.feet.copy()
        walker.advance(field, Controls(1, fast=True, jump=step % 70 == 0), 0.05)
        assert field.density(walker.feet[None] + (0, 0, EYE_HEIGHT))[0] < -0.03
        assert np.linalg.norm(walker.feet - before) < 3.6


def blocks(*places, size=1.0, dug=()):
    return BlockGround(
        with_blocks(with_blocks(FLAT, "build", places, size), "dig", dug, size), size, sloped=False
    )


def test_a_block_stops_a_walk_and_a_jump_lands_on_it():
    wall = blocks(*((0, y, 0) for y in range(2, 9)))
    np.testing.assert_allclose(walked(wall, FORWARD, 1, (0.5, 0, 0))[-1], (0.5, 1.7, 0), atol=0.01)
    path = walked(wall, FORWARD._replace(jump=True), 0.9, (0.5, 1, 0))
    assert walked(wall, STILL, 1, path[-1])[-1, 2] == pytest.approx(1)
    high = blocks((0, 2, 0), (0, 2, 1))
    assert walked(high, FORWARD._replace(jump=True), 2, (0.5, 0, 0))[:, 1].max() < 1.7
    assert walked(high, FORWARD._replace(fast=True), 0.5, (0.5, 0, 0), rate=20, flying=True)[:, 1].max() < 1.7


def test_a_corridor_of_one_by_two_blocks_is_passable_and_a_lower_one_is_not():
    dug = [(0, y, z) for y in range(6) for z in (-5, -4)] + [(0, 6, -5), (0, 7, -5)]
    path = walked(blocks(dug=dug), FORWARD._replace(jump=True), 2, (0.5, 0.5, -5), heading=0.2)
    np.testing.assert_allclose(path[-1, :2], (0.3, 5.7), atol=0.01)
    assert path[:, 2].max() <= -4.85 + 1e-6


def test_half_metre_blocks_are_steps():
    stairs = blocks(*((x, y, z) for x in (-1, 0) for y in range(2, 14) for z in range(y // 4 + 1)), size=0.5)
    assert walked(stairs, FORWARD, 1.4)[-1, 2] == pytest.approx(2)


def test_slopes_are_walked_without_jumping():
    normal = np.array([0.2, -0.8, 1]) / np.linalg.norm([0.2, -0.8, 1])
    hill = BlockGround(
        stroked(FLAT, "flatten", [(0, 0, 0)], 30, plane_normal=tuple(normal)), 1.0, sloped=True
    )
    for heading in (0, math.pi):
        path = walked(hill, FORWARD, 2, (0, 0, 0.4), heading=heading)
        assert abs(path[-1, 1]) > 8
        assert abs(path[60:] @ normal).max() < 0.5


@pytest.mark.parametrize("sloped", [False, True])
def test_a_walker_among_blocks_never_ends_up_in_rock(sloped):
    ground, random = BlockGround(alpine(), 1.0, sloped), np.random.default_rng(0)
    walker = Walker(entrance(alpine()) - (0, 0, 6))
    for _ in range(20):
        walker.heading, controls = random.uniform(0, 7), Controls(1, fast=True, jump=random.random() < 0.5)
        for _ in range(10):
            walker.advance(ground, controls, 0.05)
            assert ground.density(walker.feet + np.outer([0.01, 0.9, 1.84], (0, 0, 1))).max() < 0
