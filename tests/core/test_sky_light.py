import numpy as np
import pytest

import references
from fields import FLAT, alpine, entrance, joined, meshes_round, stroked


def light_where(field, chosen, voxel=1.0):
    meshes = meshes_round(field, (0, 0), voxel)
    sky = joined(meshes, "sky")[chosen(*joined(meshes).T)]
    assert len(sky)
    return sky


@pytest.mark.parametrize("seed", [0, 7, 11])
def test_light_matches_the_rules(seed):
    field = alpine(seed, dripstone=0.0)  # among those, the rules often find no node
    mouth = entrance(field)
    field = stroked(field, "build", [mouth + np.array([0, 0, 40]), mouth + np.array([15, 5, 42])], 5)
    meshes = meshes_round(field, mouth)
    sky = joined(meshes, "sky")
    expected = references.sky_light(
        field.density, joined(meshes), joined(meshes, "normals"), top=mouth[2] + 300
    )
    ruled = ~np.isnan(expected)
    assert ruled.mean() > 0.9
    assert ((expected > 0.1) & (expected < 0.9)).sum() > 300
    np.testing.assert_allclose(sky[ruled], expected[ruled], atol=1e-4)


@pytest.mark.parametrize("voxel", [0.25, 0.7, 1.0, 3.0, 8.0])
def test_open_ground_is_fully_lit(voxel):
    np.testing.assert_array_equal(light_where(FLAT, lambda x, y, z: z < 99, voxel), 1)


def test_no_open_mountainside_is_black():
    field = alpine(cave_radius=0.0)
    assert joined(meshes_round(field, entrance(alpine())), "sky").min() > 0.1


@pytest.mark.parametrize("depth", [3, 40])
@pytest.mark.parametrize(("x", "y"), [(1, 1), (0.3, -0.6), (0, 0)])
def test_a_narrow_pit_in_the_open_is_lit(x, y, depth):
    pit = stroked(FLAT, "dig", [(x, y, 0), (x, y, -depth)], 1.0 + 0.1 * (x == 0))
    assert light_where(pit, lambda x, y, z: z < -1).min() > 0.7


@pytest.mark.parametrize("radius", [0.8, 1.2, 2.0, 4.0, 9.0])
def test_a_sealed_cave_under_a_one_metre_roof_is_dark(radius):
    random = np.random.default_rng(1)
    for _ in range(6):
        start, end = np.column_stack([random.uniform(-5, 5, (2, 2)), [-1 - radius] * 2])
        # On a mound, so that the roof lies at any height between two nodes.
        lift = np.array([0, 0, random.uniform(0, 2)])
        field = stroked(FLAT, "build", [start + lift, end + lift], radius + 1)
        field = stroked(field, "dig", [start + lift, end + lift], radius)
        meshes = meshes_round(field, (0, 0))
        inside = references.distance_to_path(joined(meshes), [start + lift, end + lift]) < radius + 0.2
        assert joined(meshes, "sky")[inside].max() == 0


def test_a_shaft_through_the_roof_brings_light_in():
    cave = stroked(FLAT, "dig", [(-25, 0, -6), (25, 0, -6)], 5)
    assert light_where(cave, lambda x, y, z: z < -0.9).max() == 0
    opened = stroked(cave, "dig", [(0, 0, 1), (0, 0, -4)], 2.5)
    assert light_where(opened, lambda x, y, z: (z < -10) & (np.hypot(x, y) < 2)).min() > 0.8
    assert 0.2 < light_where(opened, lambda x, y, z: (z < -10) & (abs(x - 8) < 1)).mean() < 0.6
    assert light_where(opened, lambda x, y, z: (z < -2) & (abs(x) > 20)).max() == 0


def test_a_roof_far_overhead_shades_the_ground():
    field = stroked(FLAT, "build", [(0, 0, 300)], 24)
    assert light_where(field, lambda x, y, z: (z < 1) & (np.hypot(x, y) < 4)).max() == 0
