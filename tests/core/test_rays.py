import numpy as np
import pytest

from fields import FLAT, alpine, entrance, landform, stroked
from karst.core.generators.v1.settings import LANDFORMS
from karst.core.queries import rays

DOWN = np.array([0.0, 0, -1])


def test_rays_match_fine_marching():
    field, random = alpine(), np.random.default_rng(0)
    mouth, steps, hits = entrance(field), np.arange(0, 150, 0.02), 0
    for direction in random.normal(size=(40, 3)):
        direction /= np.linalg.norm(direction)  # noqa: PLW2901
        rock = field.density(mouth + steps[:, None] * direction) > 0
        hit = rays.raycast(field, mouth, direction, 150)
        assert (hit is not None) == rock.any()
        if hit:
            hits += 1
            assert hit.distance == pytest.approx(steps[rock.argmax()], abs=0.03)
            assert hit.normal @ direction < 0
    assert 15 < hits < 40


def test_a_ray_from_rock_finds_where_it_comes_out_or_goes_back_in():
    cave = stroked(FLAT, "dig", [(0, 0, -20)], 5)
    assert rays.raycast(cave, np.array([0, 0, -2.0]), DOWN, 99).position[2] == pytest.approx(-15, abs=0.01)
    assert rays.raycast(cave, np.array([0, 0, -2.0]), DOWN, 99, skip_rock=True).position[2] == pytest.approx(
        -25, abs=0.01
    )


def test_height_is_the_topmost_ground():
    field = alpine()
    xy, zs = (
        entrance(field)[:2] + np.random.default_rng(1).uniform(-25, 25, (40, 2)),
        np.arange(300, -20, -0.05),
    )
    expected = [
        zs[(field.density(np.column_stack([np.tile(place, (len(zs), 1)), zs])) > 0).argmax()] for place in xy
    ]
    np.testing.assert_allclose(rays.ground_height(field, xy), expected, atol=0.06)


def test_height_follows_edits():
    field = stroked(stroked(FLAT, "build", [(0, 0, 200)], 5), "dig", [(50, 0, 0), (50, 0, -90)], 5)
    np.testing.assert_allclose(
        rays.ground_height(field, np.array([(0.0, 0), (50, 0), (25, 0)])), [205, -95, 0], atol=0.01
    )


@pytest.mark.parametrize("name", LANDFORMS)
def test_quick_heights_are_those_that_rays_find(name):
    field, random = landform(name, 12), np.random.default_rng(0)
    xy = np.vstack([random.uniform(-1500, 1500, (3000, 2)), random.uniform(-20, 20, (200, 2)), [(9e5, -7e5)]])
    z = field.base_height(np.zeros((1, 2)))[0]
    field = stroked(stroked(field, "dig", [(0, 0, z)], 6), "build", [(9, 9, z + 30)], 3)
    for ceiling in (np.inf, z + 10):
        quick, traced = (find(field, xy, ceiling) for find in (rays.topmost_height, rays.ground_height))
        # Either may step through a ledge that is thinner than the least step.
        assert (abs(quick - traced) > 1e-3).sum() <= 2
    if name != "floating":
        assert field.generator.open_heights(field.land.relief, *xy.T.copy(), 0.1)[1].mean() > 0.95


@pytest.mark.parametrize("name", ["alpine", "canyon", "karst"])
def test_a_ray_ends_at_the_first_rock_of_a_march_in_small_steps(name):
    field, random = landform(name, 12), np.random.default_rng(1)
    distances = np.arange(0, 500, 0.11)
    for xy in random.uniform(-900, 900, (8, 2)):
        origin = np.append(xy, rays.topmost_height(field, xy[None]) + random.uniform(1, 20))
        direction = random.normal(0, 1, 3) * (1, 1, 0.1) - (0, 0, 0.1)
        direction /= np.linalg.norm(direction)
        is_rock = field.density(origin + distances[:, None] * direction) > 0
        hit = rays.raycast(field, origin, direction, distances[-1])
        assert bool(hit) == is_rock.any()
        if hit:
            assert 0 <= distances[is_rock.argmax()] - hit.distance <= 0.111


def test_a_long_ray_finds_a_thin_thing_that_was_built_high_in_the_sky():
    direction = np.array([0.6, 0.0, 0.8])
    origin = np.array([0.0, 0.0, 30.0])
    field = stroked(FLAT, "build", [origin + 9000 * direction], 2)
    assert rays.raycast(field, origin, direction, 20_000).distance == pytest.approx(8998, abs=0.1)
    assert rays.raycast(FLAT, origin, direction, 20_000) is None
