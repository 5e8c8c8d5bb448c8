"""Beds and joints: in the field, in the mesh and in the shading rules."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from fields import FLAT, joined, meshes_round, stroked
from karst.core.basics.jit import kernel
from karst.core.basics.signs import rock_rows
from karst.core.chunks import Chunks
from karst.core.column_grid import ColumnKey
from karst.core.field.field import Field
from karst.core.field.field_grid import FieldGrid
from karst.core.generators import joints, weathering
from karst.core.landform import LANDFORMS
from karst.core.layers.curve_shapes import RIDGE, TUNNEL, curve_shape
from karst.core.layers.shape_stack import ShapeStack
from karst.core.mesh.styles import STYLES
from karst.core.queries import rays
from karst.core.sculpt.brush import Brush
from karst.core.sculpt.stroke import Stroke
from karst.core.shading import fractures
from karst.core.shading.geology import ROCK_TYPES, Bedding, usual_rock
from karst.core.shading.materials import PERIOD, TEMPERATE
from shading_reference import Arrays

CLIFFS = [
    ("karst", "LIMESTONE"),
    ("canyon", "SANDSTONE"),
    ("karst", "GRANITE"),
    ("coast", "SLATE"),
    ("coast", "BASALT"),
]


@cache
def cliff(preset, rock_type):
    """A field, and a point of its steepest face."""
    form = LANDFORMS[preset]._replace(seed=len(rock_type), rock_type=rock_type, **usual_rock(rock_type))
    field, axis = Field(form), np.linspace(-900, 900, 120)
    xy = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    heights = field.base_height(xy)
    steepest = np.hypot(*np.gradient(heights.reshape(120, 120))).argmax()
    return field, np.append(xy[steepest], heights[steepest])


def round_about(middle, count, step):
    return [each + np.arange(-count, count) * step for each in middle.round()]


def points_of(xs, ys, zs):
    return np.stack(np.meshgrid(zs, ys, xs, indexing="ij")[::-1], axis=-1).reshape(-1, 3)


@pytest.mark.parametrize(("preset", "rock_type"), CLIFFS)
def test_signs_filled_densities_grids_and_points_have_the_same_bits(preset, rock_type):
    field, face = cliff(preset, rock_type)
    xs, ys, _ = round_about(face, 17, 1.0)
    zs = face[2].round() + np.arange(-70.0, 70)
    grid = FieldGrid(field, xs, ys, 2.0)
    whole = grid.sample(zs)
    assert grid.survey.surface.jointed.max() == 1
    np.testing.assert_array_equal(whole[::5].ravel(), field.density(points_of(xs, ys, zs[::5])).clip(-2, 2))
    np.testing.assert_array_equal(grid.signs(zs), rock_rows(whole))
    filled = np.full_like(whole, np.nan)
    grid.fill_in(zs, rock_rows(np.ones_like(whole)), filled)
    np.testing.assert_array_equal(filled, whole)


@pytest.mark.parametrize(("preset", "rock_type"), CLIFFS)
def test_density_bounds_the_distance_on_a_cliff(preset, rock_type):
    (field, face), random = cliff(preset, rock_type), np.random.default_rng(0)
    points = face + random.uniform(-25, 25, (30000, 3))
    points = points[abs(field.density(points)) < 2]
    density = field.density(points)
    assert len(points) > 3000
    for _ in range(5):
        heading = random.normal(size=points.shape)
        there = points + heading / np.linalg.norm(heading, axis=1, keepdims=True) * abs(density)[:, None]
        assert (field.density(there) * np.sign(density)).min() > -1e-4


@pytest.mark.parametrize(("preset", "rock_type"), CLIFFS)
def test_a_height_is_on_the_topmost_block(preset, rock_type):
    field, face = cliff(preset, rock_type)
    xy = face[:2] + np.random.default_rng(0).uniform(-20, 20, (200, 2))
    points = np.column_stack([xy, rays.topmost_height(field, xy)])
    assert (field.density(points + (0, 0, 0.1)) <= 0).all()  # noqa: RUF005
    assert (field.density(points - (0, 0, 0.1)) > 0).mean() > 0.97
    assert field.density(np.column_stack([xy, field.top(xy) + 0.01])).max() < 0


@pytest.mark.parametrize(("preset", "rock_type"), CLIFFS)
def test_no_block_floats(preset, rock_type):
    """The tip of a block can be thinner than the samples are apart, so half a cubic metre may seem loose."""
    field, face = cliff(preset, rock_type)
    xs, ys, zs = round_about(face, 50, 0.5)
    rock = FieldGrid(field, xs, ys, 0.5).sample(zs) > 0
    held, count = rock.copy(), 0
    held[1:-1, 1:-1, 1:-1] = False
    while count < (count := held.sum()):
        for axis in range(3):
            held |= np.roll(held, 1, axis) | np.roll(held, -1, axis)
        held &= rock
    assert 0.1 < rock.mean() < 0.9
    assert (rock & ~held).sum() * 0.5**3 <= 0.5


@pytest.mark.parametrize(("preset", "rock_type"), CLIFFS[:3])
def test_daylight_reaches_under_the_ledges(preset, rock_type):
    field, face = cliff(preset, rock_type)
    meshes = meshes_round(field.without(caves=True), face)
    sky = joined(meshes, "sky")[joined(meshes, "depth") == 0]  # the others are mostly in sealed pockets
    assert (sky < 0.2).mean() < 0.002


def bends(field, face):
    """The angle at each inner edge of the mesh at 0.25 m round a point, in degrees."""
    chunks, angles = Chunks(field.without(caves=True), 0.25, STYLES["SMOOTH"], TEMPERATE, None), []
    for dx, dy in np.ndindex(2, 2):
        surface = chunks.mesh(ColumnKey(0, int(face[0] // 8) + dx, int(face[1] // 8) + dy)).surface
        a, b, c = surface.positions.astype(float)[surface.triangles.T]
        normals = np.cross(b - a, c - a)
        assert np.linalg.norm(normals, axis=1).min() > 0
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        edges = np.stack([surface.triangles, np.roll(surface.triangles, 1, axis=1)], axis=-1).reshape(-1, 2)
        assert len(np.unique(edges, axis=0)) == len(edges)  # so no edge has more than two faces
        keys = np.sort(edges, axis=1) @ np.array([1 << 32, 1], np.int64)
        order = keys.argsort()
        is_shared = np.diff(keys[order]) == 0
        one, other = normals[order[1:][is_shared] // 3], normals[order[:-1][is_shared] // 3]
        angles.append(np.degrees(np.arccos((one * other).sum(axis=1).clip(-1, 1))))
    return np.concatenate(angles)


@pytest.mark.parametrize(("preset", "rock_type"), CLIFFS)
def test_a_cliff_has_sharp_edges_with_flat_faces_between_them(preset, rock_type):
    field, face = cliff(preset, rock_type)
    angles = bends(field, face)
    assert (angles > 30).mean() > 0.03
    assert (angles < 5).mean() > 0.6
    assert (bends(Field(field.landform._replace(jointing=0.0)), face) > 30).mean() < 0.003


@kernel
def blocks_at(geology, points):
    numbers = np.empty((len(points), 3), np.int64)
    for i in range(len(points)):
        x, y, z = points[i]
        fold = joints.fold_at(x, y)
        place = joints.place_in(geology, x + fold[0], y + fold[1], z + fold[2])
        bed = joints.bed_at(geology, place, np.floor(place.w))
        numbers[i] = bed.own_column, bed.own_row, bed.number
    return numbers


@pytest.mark.parametrize("rock_type", ROCK_TYPES)
def test_the_shading_rules_have_the_field_s_blocks_and_repeat_with_the_patterns(rock_type):
    geology = (
        LANDFORMS["karst"]._replace(rock_type=rock_type, dip_direction=1.0, **usual_rock(rock_type)).geology
    )
    points = np.random.default_rng(0).uniform(0, 9, (4000, 3)) + np.array([-50000, 700, 40])
    m = Arrays(points)
    bedding = Bedding(*(m.vector(*each) for each in geology.bedding))

    def randoms(at):
        return fractures.block_at(
            m, fractures.lattice_place(m, at, bedding), bedding.layout, geology.wobble
        ).random

    numbers, found = blocks_at(geology, points), randoms(points)
    counts = [
        len(np.unique(each, axis=0))
        for each in (numbers, found.round(6), np.hstack([numbers, found.round(6)]))
    ]
    assert counts[0] == counts[1] == counts[2] > 15
    np.testing.assert_allclose(randoms(points + np.array([4, -1, 0]) * PERIOD), found, atol=1e-6)


def test_waves_have_cut_a_notch_into_sea_cliffs():
    field, face = cliff("coast", "SLATE")
    field = field.without(caves=True)
    xs, ys, _ = round_about(face, 100, 1.0)
    is_rock = FieldGrid(field, xs, ys, 1.0).sample(np.array([-1.2, 2.5])) > 0
    assert (is_rock[1] & ~is_rock[0]).sum() > 40


def tunnel(natural):
    line = np.array([[-30.0, 3, -20, 5], [30, 9, -20, 5]])
    shape = curve_shape([line], TUNNEL, blend=1, material=None, bank=1, depth=0)
    return replace(FLAT, stack=ShapeStack((shape.weathered(natural),)))


def dug(natural):
    return stroked(FLAT, "dig", [(-30, 3, -20), (30, 9, -20)], 5, natural=natural)


@pytest.mark.parametrize("make", [tunnel, dug])
def test_natural_runs_from_the_exact_shape_to_blocks_near_it_with_a_floor_to_walk_on(make):
    axes = round_about(np.array([0.0, 6, -20]), 24, 0.5)
    points = points_of(*axes)
    exact = make(0.0).density(points)
    changed = []
    for natural in (0.4, 1.0):
        field = make(natural)
        weathered = field.density(points)
        np.testing.assert_array_equal(FieldGrid(field, *axes[:2], 4.0).sample(axes[2]).ravel(), weathered)
        differs = (weathered > 0) != (exact > 0)
        assert abs(exact[differs]).max() <= weathering.REACH * natural + 0.01
        changed.append(differs.sum())
    assert 100 < changed[0] < 0.7 * changed[1]
    x = np.arange(-20.0, 20, 0.5)
    floor = rays.clearance(field, np.column_stack([x, 6 + x / 10, 0 * x - 20]), 10.0)
    assert abs(floor - 5).max() < 0.3
    jointed = joined(meshes_round(field, (0, 0)), "jointed")
    assert 0.02 < jointed.mean() < 0.6


def test_a_ridge_weathers_too():
    line = np.array([[-30.0, 3, 12, 3], [30, 9, 14, 3]])
    shape = curve_shape([line], RIDGE, blend=1, material=None, bank=16, depth=0)
    exact, weathered = (replace(FLAT, stack=ShapeStack((each,))) for each in (shape, shape.weathered(1.0)))
    axes = round_about(np.array([0.0, 6, 8]), 24, 0.5)
    points = points_of(*axes)
    densities = weathered.density(points)
    np.testing.assert_array_equal(FieldGrid(weathered, *axes[:2], 4.0).sample(axes[2]).ravel(), densities)
    moved = exact.density(points)[(densities > 0) != (exact.density(points) > 0)]
    assert len(moved) > 500
    assert abs(moved).max() <= weathering.REACH + 0.3  # and the rounding at its foot
    assert joined(meshes_round(weathered, (0, 0)), "jointed").max() == 1


def test_a_natural_stroke_is_the_same_in_any_pieces_and_an_exact_one_takes_its_mark_away():
    path = np.array([(-30.0, 3, -20), (0, 6, -20), (30, 9, -20)])
    whole = stroked(FLAT, "dig", path, 5, natural=1.0)
    stroke = Stroke(FLAT, Brush("dig", 5, natural=1.0))
    stroke.extend(path[:2])
    in_pieces = replace(FLAT, sculpt=stroke.extend(path[1:]))
    points = points_of(*round_about(path[1], 20, 1.0))
    np.testing.assert_array_equal(in_pieces.density(points), whole.density(points))
    assert whole.jointed_at(np.array([(0.0, 11, -20)])) == 1
    assert not stroked(whole, "dig", path, 8).jointed_at(np.array([(0.0, 14, -20)])).any()
