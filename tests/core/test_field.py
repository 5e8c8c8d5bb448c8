import numpy as np
import pytest

from fields import FLAT, alpine, entrance, joined, meshes_round, stroked
from karst.core.field.field import Field
from karst.core.field.field_grid import FieldGrid
from karst.core.generators.v1 import settings as v1
from karst.core.landform import LANDFORMS, RANGES
from karst.core.queries import rays
from karst.core.queries.viewpoint import first_view
from karst.core.shading.geology import ROCK_TYPES, usual_rock

LOWEST, HIGHEST = ({name: ends[i] for name, ends in RANGES.items()} for i in (0, 1))
# Each generator's presets, and its lowest and highest settings.
FORMS = {
    f"{name} {number}": form
    for number, forms in enumerate((v1.LANDFORMS, LANDFORMS), 1)
    for name, form in forms.items()
}
for number, kind in enumerate((v1.Landform, type(LANDFORMS["flat"])), 1):
    FORMS |= {
        f"{label} {number}": kind(**{name: ends[name] for name in kind._fields if name in ends})
        for label, ends in (("lowest", LOWEST), ("highest", HIGHEST))
    }
FORMS |= {name: LANDFORMS["karst"]._replace(rock_type=name, **usual_rock(name)) for name in ROCK_TYPES}
FORMS["smooth"] = alpine(overhang=0.0).landform


def near_the_ground(field, count, seed, below=100):
    random = np.random.default_rng(seed)
    xy = random.uniform(-3000, 3000, (count, 2)) * (1, 0.1 if field.landform.cliff_height else 1)
    z = field.base_height(xy) + random.uniform(-below, 10, count)
    if field.landform.island_size:
        z[::2] = random.uniform(0.3, 2.5, len(z[::2])) * field.landform.island_altitude
    return np.column_stack([xy, z])


def slopes(field, points):
    # In one call, since each one makes the land's tiles anew for points that lie so far apart.
    probes = points[:, None] + 0.01 * np.vstack([np.eye(3), -np.eye(3)])
    densities = field.density(probes.reshape(-1, 3)).reshape(-1, 6)
    return (densities[:, :3] - densities[:, 3:]) / 0.02


def test_flat_is_level_ground_at_zero():
    points = np.random.default_rng(0).uniform(-1, 1, (5000, 3)) * (1e6, 1e6, 60)
    np.testing.assert_allclose(FLAT.density(points), np.clip(-points[:, 2], -4, 4), atol=1e-6)


@pytest.mark.parametrize("step", [0.25, 1.0, 2.0, 3.7])
@pytest.mark.parametrize("limit", [0.5, 4.0])
def test_grids_equal_points_exactly(step, limit):
    field = alpine()
    centre = np.round(entrance(field))
    field = stroked(field, "build", [centre, centre + 5], 3)
    xs, ys, zs = (
        middle + step * np.arange(-count, count) for middle, count in zip(centre, (11, 9, 50), strict=True)
    )
    points = np.stack(np.meshgrid(zs, ys, xs, indexing="ij")[::-1], axis=-1).reshape(-1, 3)
    np.testing.assert_array_equal(
        FieldGrid(field, xs, ys, limit).sample(zs).ravel(), field.density(points).clip(-limit, limit)
    )


@pytest.mark.parametrize("name", [name for name in FORMS if name.split()[0] in LANDFORMS])
def test_grids_equal_points_on_every_landform(name):
    field = Field(FORMS[name])
    points = near_the_ground(field, 3000, 3, below=5)
    steepest = points[
        np.argmin(abs(field.density(points)) - 4 * field.survey(*points.T.copy()[:2]).surface.crag)
    ]
    xs, ys = (middle + np.arange(-8.0, 8) for middle in steepest[:2].round())
    zs = np.arange(-100.0, 500, 3)
    points = np.stack(np.meshgrid(zs, ys, xs, indexing="ij")[::-1], axis=-1).reshape(-1, 3)
    np.testing.assert_array_equal(
        FieldGrid(field, xs, ys, 2.0).sample(zs).ravel(), field.density(points).clip(-2, 2)
    )


@pytest.mark.parametrize("name", ["floating 1", "floating 2"])
def test_grids_equal_points_through_an_island(name):
    field = Field(FORMS[name])
    x, y, top = next(field.generator.landmarks(field))[0].position.round()
    xs, ys, zs = x + np.arange(-64.0, 64, 8), y + np.arange(-64.0, 64, 8), top + np.arange(-160.0, 40)
    points = np.stack(np.meshgrid(zs, ys, xs, indexing="ij")[::-1], axis=-1).reshape(-1, 3)
    densities = field.density(points).clip(-2, 2)
    assert (densities[points[:, 2] > top - 100] > 0).mean() > 0.1
    grid = FieldGrid(field, xs, ys, 2.0)
    np.testing.assert_array_equal(
        np.concatenate([grid.sample(part) for part in np.split(zs, 5)]).ravel(), densities
    )


@pytest.mark.parametrize("name", FORMS)
def test_density_never_overstates_the_distance(name):
    field = Field(FORMS[name])
    points = np.concatenate([near_the_ground(field, 5000, 1, below=10), near_the_ground(field, 5000, 2)])
    density = field.density(points)
    downhill = -np.sign(density)[:, None] * slopes(field, points)
    spreads = np.array([1e-6, 0.2, 0.5, 1, 3])[:, None, None]
    headings = downhill + np.random.default_rng(3).normal(size=points.shape) * spreads
    there = points + headings / np.linalg.norm(headings, axis=2, keepdims=True) * abs(density)[:, None]
    assert (field.density(there.reshape(-1, 3)).reshape(len(spreads), -1) * np.sign(density)).min() > -1e-4


def test_density_is_close_to_the_distance_near_the_surface():
    points = near_the_ground(alpine(), 40000, 4)
    steepness = np.linalg.norm(slopes(alpine(), points[abs(alpine().density(points)) < 0.5]), axis=1)
    assert np.median(steepness) > 0.6
    assert np.percentile(steepness, 2) > 0.25


def test_seeds_give_different_ground_and_one_seed_the_same():
    xy = near_the_ground(FLAT, 2000, 5)[:, :2]
    np.testing.assert_array_equal(alpine(1).base_height(xy), alpine(1).base_height(xy))
    assert abs(np.corrcoef(alpine(1).base_height(xy), alpine(2).base_height(xy))[0, 1]) < 0.3


@pytest.mark.parametrize("seed", range(8))
def test_alpine_has_mountains_and_an_origin_in_a_valley(seed):
    heights = alpine(seed).base_height(near_the_ground(FLAT, 5000, 7)[:, :2])
    assert heights.max() > 180
    assert np.percentile(heights, 10) < heights.max() / 8
    assert abs(rays.ground_height(alpine(seed), np.zeros((1, 2)))[0]) < 1.5


def test_cliffs_overhang_unless_that_is_switched_off():
    def overhanging(field):
        points = near_the_ground(field, 2000, 8)
        ground = alpine().survey(*points.T.copy()[:2]).surface
        craggiest = points[np.argsort(-ground.crag)[:3]]
        return max(
            (joined(meshes_round(field, place), "normals")[:, 2] < -0.15).mean() for place in craggiest
        )

    assert overhanging(alpine(cave_radius=0.0)) > 0.02
    assert overhanging(alpine(cave_radius=0.0, overhang=0.0)) == 0


@pytest.mark.parametrize("seed", range(10))
def test_the_first_view_is_in_the_open_and_sees_a_cave(seed):
    field = alpine(seed)
    view = first_view(field, (0.57, -0.68, 0.47))
    assert view.eye[2] > rays.ground_height(field, view.eye[None, :2])[0] + 5
    to_cave, ahead = view.landmark - view.eye, view.target - view.eye
    assert np.linalg.norm(to_cave) < 100
    assert to_cave @ ahead > 0.85 * np.linalg.norm(to_cave) * np.linalg.norm(ahead)
    assert field.density(np.linspace(view.eye, view.landmark, 300)).max() < 0


@pytest.mark.parametrize("seed", range(4))
def test_one_can_walk_from_an_entrance_far_under_the_ground(seed):
    """Steps of half a metre up or down, with 2 m of headroom."""
    field = alpine(seed)
    corner = np.round(entrance(field)) - (60, 60, 20)
    xs, ys, zs = corner[0] + np.arange(120.0), corner[1] + np.arange(120.0), corner[2] + np.arange(80) / 2
    air = FieldGrid(field, xs, ys, 1.0).sample(zs) < 0
    standing = ~np.roll(air, 1, 0) & np.all([np.roll(air, -up, 0) for up in range(4)], axis=0)
    standing[0] = standing[-4:] = standing[:, 0] = standing[:, :, 0] = False
    reached = np.zeros_like(standing)
    reached[30:42, 58:63, 58:63] = standing[30:42, 58:63, 58:63]
    for _ in range(120):
        around = np.any([np.roll(reached, shift, axis) for shift in (-1, 1) for axis in (1, 2)], axis=0)
        reached |= standing & (around | np.roll(around, 1, 0) | np.roll(around, -1, 0))
    k, j, i = np.nonzero(reached)
    assert (field.base_height(np.column_stack([xs[i], ys[j]])) - zs[k] > 15).sum() > 40


@pytest.mark.parametrize("name", LANDFORMS)
@pytest.mark.parametrize("seed", range(3))
def test_a_new_terrains_first_view_is_in_the_open_air(name, seed):
    field = Field(LANDFORMS[name]._replace(seed=seed))
    eye, target, _ = first_view(field, (0.57, -0.68, 0.47))
    assert field.density(np.linspace(eye, eye + (target - eye) * 0.3, 30)).max() < -1
