"""The shape that each brush makes."""

from dataclasses import replace

import numpy as np
import pytest

from fields import FLAT, alpine, entrance, joined, meshes_round, open_edges, stroked
from karst.core.basics.jobs import Job
from karst.core.field.section import Section
from karst.core.layers.brick_sampling import paint_at, refined
from karst.core.layers.bricks import Sculpt
from karst.core.queries import rays
from karst.core.sculpt import filters
from karst.core.sculpt.brush import KINDS, LEVELLING, SHAPES, SURFACE, Brush
from karst.core.sculpt.outline import outline
from karst.core.sculpt.pieces import find_pieces
from karst.core.sculpt.shapes import BrushShape
from karst.core.sculpt.stroke import Stroke
from karst.core.shading.materials import MATERIALS

ORIGIN = [(0, 0, 0)]
POINTS = np.random.default_rng(0).uniform(-16, 16, (8000, 3))
LUMPY = stroked(stroked(FLAT, "build", [(-4, 0, 0)], 3), "dig", [(4, 1, 0)], 2.5)


def heights(field, xs, y=0.0):
    return rays.ground_height(field, np.column_stack(np.broadcast_arrays(np.array(xs, float), y)))


def fading(distance, radius, falloff):
    t = np.clip((radius - abs(np.array(distance))) / (falloff * radius), 0, 1)
    return t * t * (3 - 2 * t)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("kind", "level"), [("dig", -40), ("build", 40)])
def test_dig_and_build_sweep_their_whole_shape(kind, level, shape):
    start, end, angle = np.array([-5, -3, -2.0]), np.array([6, 4, 3.0]), 0.5
    field = stroked(FLAT, kind, np.add([start, end], (0, 0, level)), 5, shape=shape, angle=angle)
    x, y, z = np.moveaxis(POINTS - np.linspace(start, end, 200)[:, None], -1, 0)
    turned = abs(x * np.cos(angle) + y * np.sin(angle)), abs(y * np.cos(angle) - x * np.sin(angle))
    extent = {
        "sphere": np.sqrt(x * x + y * y + z * z),
        "box": np.max([*turned, abs(z)], axis=0),
        "cylinder": np.maximum(np.hypot(x, y), abs(z)),
    }[shape].min(axis=0)
    changed = (field.density(POINTS + np.array([0, 0, level])) > 0) == (kind == "build")
    assert changed[extent < 4.6].all()
    assert not changed[extent > 5.1].any()


def test_falloff_rounds_the_rim_of_a_dig():
    sharp, round_ = (
        heights(stroked(FLAT, "dig", ORIGIN, 6, falloff=falloff), [0, 6.5, 11]) for falloff in (0, 1)
    )
    np.testing.assert_allclose(sharp, [-6, 0, 0], atol=0.02)
    np.testing.assert_allclose(round_[[0, 2]], [-6, 0], atol=0.02)
    assert -1.5 < round_[1] < -0.3


@pytest.mark.parametrize(("kind", "sign"), [("raise", 1), ("lower", -1)])
@pytest.mark.parametrize(("strength", "falloff"), [(1.0, 1.0), (0.3, 0.5)])
def test_raise_and_lower_move_the_ground_by_the_falloff(kind, sign, strength, falloff):
    xs = np.arange(-24.0, 25)
    field = stroked(FLAT, kind, ORIGIN, 20, strength, falloff=falloff)
    np.testing.assert_allclose(heights(field, xs), sign * 10 * strength * fading(xs, 20, falloff), atol=0.12)


def test_raising_again_adds_up_and_keeps_the_detail():
    field = LUMPY
    for step in range(4):
        field = stroked(field, "raise", [(0, 0, 6 * step)], 24, 0.5, falloff=0.5)
    np.testing.assert_allclose(heights(field, [-4, 0, 4, 9]), heights(LUMPY, [-4, 0, 4, 9]) + 24, atol=0.1)


def test_many_raises_make_a_lit_hill_that_carries_its_paint_and_lowers_undo_it():
    field, xs = stroked(FLAT, "paint", ORIGIN, 6, material="snow"), np.arange(-14.0, 15)
    for step in range(10):
        field = stroked(field, "raise", [(0, 0, 3 * step)], 12, 0.5)
    np.testing.assert_allclose(heights(field, xs), 30 * fading(xs, 12, 1), atol=1)
    assert joined(meshes_round(field, (0, 0)), "sky").min() > 0.7
    assert paint_at(field.sculpt, np.array([[0, 0, 30.0]]))[0, 3] > 0.9
    for step in range(10):
        field = stroked(field, "lower", [(0, 0, 30 - 3 * step)], 12, 0.5)
    assert abs(heights(field, xs)).max() < 1.5


def test_roughening_again_and_again_makes_no_sponge():
    field = FLAT
    for _ in range(12):
        field = stroked(field, "roughen", ORIGIN, 10)
    assert not Job(find_pieces(field)).run()
    assert abs(joined(meshes_round(field, (0, 0)))[:, 2]).max() < 3


def test_smooth_evens_out_bumps_and_leaves_a_plane_alone():
    xs, field = np.arange(-8.0, 9), LUMPY
    roughness = [np.ptp(heights(field, xs))]
    for _ in range(3):
        field = stroked(field, "smooth", ORIGIN, 10, falloff=0.2)
        roughness.append(np.ptp(heights(field, xs)))
    assert roughness == sorted(roughness, reverse=True)
    assert roughness[-1] < roughness[0] / 3
    np.testing.assert_allclose(heights(stroked(FLAT, "smooth", ORIGIN, 10), xs), 0, atol=2e-3)


def test_flatten_cuts_and_fills_to_a_level_a_height_or_a_slope():
    xs = np.arange(-7.0, 8)
    np.testing.assert_allclose(heights(stroked(LUMPY, "flatten", ORIGIN, 16), xs), 0, atol=0.02)
    for height in (-20, 15):
        field = stroked(LUMPY, "flatten", ORIGIN, 16, plane_point=(0, 0, height))
        np.testing.assert_allclose(heights(field, [*xs, 17]), [height] * len(xs) + [0], atol=0.02)
        assert field.density(np.linspace((0, 0, -30), (0, 0, height - 0.1))).min() > 0
    tilted = stroked(LUMPY, "flatten", ORIGIN, 16, plane_normal=(-0.28, 0, 0.96))
    np.testing.assert_allclose(heights(tilted, xs), xs * 0.28 / 0.96, atol=0.03)


def test_a_ramp_is_even_along_and_level_across_through_a_hill_and_over_a_pit():
    field = stroked(stroked(FLAT, "raise", [(15, 0, 0)], 24), "dig", [(45, 0, 0)], 6)
    field, xs = stroked(field, "ramp", [(-20, 0, 0), (60, 0, 8)], 6), np.arange(-20.0, 61)
    for y in (-2.0, 0.0, 2.0):
        np.testing.assert_allclose(heights(field, xs, y), (xs + 20) / 10, atol=0.05)
    assert heights(field, [60], 7.0)[0] == pytest.approx(0, abs=0.01)


def tube(height, radius, ends=(-30, 30)):
    """Points in and round a tunnel along x."""
    x, y, z = (np.random.default_rng(2).uniform(0, 1, (3000, 3)) * 2 - 1).T
    return np.column_stack([np.interp(x, (-1, 1), ends), y * radius, z * radius + height])


def tunnelled(field, height, radius=2.5):
    return stroked(field, "dig", [(-30, 0, height), (30, 0, height)], radius)


def assert_same_ground(field, other, points):
    before, after = other.density(points), field.density(points)
    np.testing.assert_array_equal(after > 0, before > 0)
    np.testing.assert_allclose(after[abs(before) < 0.5], before[abs(before) < 0.5], atol=2e-3)


@pytest.mark.parametrize("kind", sorted(SURFACE))
@pytest.mark.parametrize(("depth", "resolution"), [(12, 1.0), (7, 1.0), (7, 0.5)])
def test_a_brush_in_the_open_acts_as_if_a_hidden_tunnel_were_not_there(kind, depth, resolution):
    solid = stroked(replace(FLAT, sculpt=Sculpt(resolution)), "build", [(-4, 0, 0)], 3)
    hollow, path, xs = tunnelled(solid, -depth), [(0, -5, 0), (0, 5, 0)], np.arange(-20.0, 21)
    field = stroked(hollow, kind, path, 20)
    assert_same_ground(field, hollow, tube(-depth, 3))
    np.testing.assert_allclose(heights(field, xs), heights(stroked(solid, kind, path, 20), xs), atol=0.15)
    assert abs(heights(field, xs) - heights(hollow, xs)).max() > 0.3


@pytest.mark.parametrize("kind", sorted(SURFACE))
def test_a_brush_in_the_open_leaves_generated_caves_alone(kind):
    ground = alpine()
    points = 1.5 * POINTS + (0, 0, -20)
    points = points[points[:, 2] < ground.base_height(points[:, :2]).min() - 8]
    assert (ground.density(points) < 0).sum() > 15
    assert_same_ground(stroked(ground, kind, [(-5, 0, 0), (5, 0, 0)], 45), ground, points)


@pytest.mark.parametrize("kind", sorted(SURFACE))
@pytest.mark.parametrize("radius", [16, 30])
def test_a_brush_in_a_cave_works_on_that_cave_alone(kind, radius):
    cave = stroked(LUMPY, "dig", [(-25, 0, -12), (25, 0, -12)], 4, shape="box")
    cave = tunnelled(stroked(cave, "build", [(0, 0, -16)], 2), -24)
    cave = stroked(cave, "dig", [(-25, 13, -12), (25, 13, -12)], 2.5)
    field = stroked(cave, kind, [(-5, 0, -16), (5, 0, -16)], radius)
    for others in (tube(-24, 3), tube(-12, 3) + np.array([0, 13, 0]), tube(0, 3.5)):
        assert_same_ground(field, cave, others)
    floor = rays.ground_height(field, np.zeros((1, 2)), -12)[0]
    assert abs(floor + 14) > 0.5
    if kind in LEVELLING:
        assert floor == pytest.approx(-16, abs=0.05)
        assert_same_ground(field, cave, tube(-8, 2, (-20, 20)))


@pytest.mark.parametrize("kind", sorted(SURFACE))
def test_a_brush_over_a_mouth_leaves_the_tunnel_behind_it(kind):
    hollow = stroked(FLAT, "dig", [(0, 0, 0), (0, 0, -10), (30, 0, -10)], 2.5)
    field = stroked(hollow, kind, [(-6, -5, 0), (-6, 5, 0)], 30)
    assert_same_ground(field, hollow, tube(-10, 3, (9, 30)))
    if kind in LEVELLING:
        np.testing.assert_allclose(heights(field, np.arange(-5.0, 6)), 0, atol=0.02)


def test_flatten_leaves_no_hole_where_it_cuts_into_a_tunnel():
    field = stroked(tunnelled(FLAT, -8), "flatten", ORIGIN, 16, plane_point=(0, 0, -7))
    np.testing.assert_allclose(heights(field, np.arange(-7.0, 8)), -7, atol=0.1)


@pytest.mark.parametrize("kind", ["flatten", "smooth", "roughen"])
@pytest.mark.parametrize("radius", [6, 30])
def test_a_stroke_into_a_cave_is_seamless_and_honest_however_it_arrives(kind, radius):
    path = np.array([(-14, 0, 0), (-6, 0, -4), (3, 1, -11), (14, -1, -12), (24, 0, -12.0)])
    hollow = tunnelled(stroked(LUMPY, "dig", path + np.array([0, 0, 3]), 3), -19)
    brush = Brush(kind, radius, 1.0, 0.6, plane_point=(0, 0, -11))
    piecemeal = Stroke(hollow, brush)
    for index in range(4):
        piecemeal.extend(path[index : index + 2], draft=True)
    field = replace(hollow, sculpt=Stroke(hollow, brush).extend(path))
    density = field.density(POINTS)
    np.testing.assert_array_equal(replace(hollow, sculpt=piecemeal.finish()).density(POINTS), density)
    for axis in range(3):
        borders = POINTS.copy()
        borders[:, axis] = 16 * np.round(borders[:, axis] / 16)
        behind = borders - 1e-4 * np.eye(3)[axis]
        np.testing.assert_allclose(
            field.density(behind).clip(-3, 3), field.density(borders).clip(-3, 3), atol=0.01
        )
    for heading in np.random.default_rng(0).normal(size=(10, *POINTS.shape)):
        reach = (abs(density) - np.sqrt(3)).clip(0)
        there = POINTS + heading / np.linalg.norm(heading, axis=1, keepdims=True) * reach[:, None]
        assert (field.density(there) * density).min() >= 0


def test_roughen_adds_bumps_that_average_out():
    xy = np.random.default_rng(1).uniform(-8, 8, (500, 2))
    strong, weak = (
        rays.ground_height(
            stroked(FLAT, "roughen", [(-30, 0, 0), (30, 0, 0)], 12, s, falloff=0.2), xy * (3, 1)
        )
        for s in (1, 0.3)
    )
    assert 0.3 < strong.std() < 0.8
    assert abs(strong.mean()) < strong.std() / 2
    assert weak.std() == pytest.approx(0.3 * strong.std(), rel=0.25)


@pytest.mark.parametrize("material", MATERIALS)
def test_paint_has_a_soft_edge_covers_older_paint_and_moves_nothing(material):
    cave, xs = stroked(FLAT, "dig", [(0, 0, -30)], 9), np.arange(-10.0, 11)
    line = np.column_stack([xs, xs * 0, xs * 0 - 39])
    field = stroked(
        stroked(cave, "paint", [(0, 0, -39)], 30, material="snow"),
        "paint",
        [(0, 0, -39)],
        8,
        material=material,
    )
    expected = np.zeros((len(xs), len(MATERIALS)))
    expected[:, 3] = 1 - fading(xs, 8, 0.5)
    expected[:, list(MATERIALS).index(material)] += fading(xs, 8, 0.5)
    np.testing.assert_allclose(paint_at(field.sculpt, line), expected, atol=2e-3)
    np.testing.assert_array_equal(joined(meshes_round(field, (0, 0))), joined(meshes_round(cave, (0, 0))))
    assert meshes_round(field, (0, 0))[0].attributes["paint"][:, list(MATERIALS).index(material)].max() == 1
    assert not paint_at(stroked(field, "paint", [(0, 0, -39)], 30, erase=True).sculpt, line).any()


def test_restore_brings_back_the_generated_ground_and_frees_its_storage():
    field = ground = alpine()
    for kind in ("dig", "raise", "roughen", "paint", "fill", "build"):
        field = stroked(field, kind, [(-3, 2, 0), (4, 0, 1)], 5)
    assert not list(stroked(field, "restore", ORIGIN, 40).sculpt)
    trench = stroked(ground, "dig", [(-30, 0, 0), (30, 0, 0)], 3)
    np.testing.assert_allclose(
        heights(stroked(trench, "restore", ORIGIN, 10), [-20, 0, 3, 20]),
        [-3, *heights(ground, [0, 3]), -3],
        atol=0.02,
    )


def test_fill_closes_caves_under_any_seed_but_not_the_surface_or_dug_tunnels():
    ground = alpine()
    mouth = entrance(ground)
    points, inside = mouth + POINTS, np.linalg.norm(POINTS, axis=1) < 24 - 4 - np.sqrt(3)
    filled = stroked(ground, "fill", [mouth], 24)
    assert (ground.density(points) != filled.density(points)).mean() > 0.05
    for seed in (7, 8):
        reseeded = replace(alpine(seed), sculpt=filled.sculpt)
        np.testing.assert_array_equal(
            reseeded.density(points[inside]), alpine(seed, cave_radius=0.0).density(points[inside])
        )
    np.testing.assert_array_equal(
        stroked(filled, "fill", [mouth], 40, erase=True).density(points), ground.density(points)
    )
    assert (
        stroked(stroked(ground, "dig", [mouth - 9], 3), "fill", [mouth], 24).density(mouth[None] - 9)[0] < -2
    )


def test_pressure_sizes_a_solid_brush_and_weakens_a_soft_one():
    path, pressure = [(0, 0, 0), (60, 0, 0)], np.array([0.5, 1.0])
    np.testing.assert_allclose(
        heights(stroked(FLAT, "dig", path, 8, pressure=pressure), [0, 30, 60]), [-4, -6, -8], atol=0.02
    )
    np.testing.assert_allclose(
        heights(stroked(FLAT, "raise", path, 8, pressure=pressure), [0, 30, 60]), [2, 3, 4], atol=0.02
    )


@pytest.mark.parametrize("kind", sorted(KINDS.keys() - {"roughen"}))
def test_a_stroke_over_chunk_borders_has_the_shape_of_one_inside(kind):
    def made(shift):
        field = stroked(
            stroked(FLAT, "build", [shift + np.array([-2, 0, 0])], 3), "dig", [shift + np.array([3, 1, 0])], 2
        )
        return stroked(field, kind, shift + np.array([(-2.3, 0.4, 0.2), (2.1, -1, 1)]), 4)

    shift = np.array([13, 19, 0])
    np.testing.assert_allclose(
        made(0 * shift).density(POINTS), made(shift).density(POINTS + shift), atol=2e-3
    )


@pytest.mark.parametrize("kind", sorted(KINDS.keys() - {"ramp"}))
def test_a_stroke_does_not_depend_on_how_its_path_arrives(kind):
    path, brush = np.array([(-12, -3, 0), (-2, 0, 1), (5, 6, -9), (12, -4, 0.0)]), Brush(kind, 5, 0.7, 0.5)
    piecemeal = Stroke(LUMPY, brush)
    for index in range(3):
        piecemeal.extend(path[index : index + 2])
    at_once = replace(LUMPY, sculpt=Stroke(LUMPY, brush).extend(path))
    np.testing.assert_array_equal(
        replace(LUMPY, sculpt=piecemeal.sculpt).density(POINTS), at_once.density(POINTS)
    )


@pytest.mark.parametrize("kind", ["raise", "lower", "smooth"])
def test_a_large_brush_drafts_the_surface_and_finishes_the_same(kind):
    field, brush, xy = alpine(), Brush(kind, 50, 0.5, 1), np.array([(0.0, 0), (9, 4), (20, 0)])
    path = np.column_stack([xy, field.base_height(xy)])
    drafted, whole = Stroke(field, brush), replace(field, sculpt=Stroke(field, brush).extend(path))
    for index in range(2):
        drafted.extend(path[index : index + 2], draft=True)
    xs = np.arange(-60.0, 80, 3)
    np.testing.assert_array_equal(heights(replace(field, sculpt=drafted.sculpt), xs), heights(whole, xs))
    assert len(list(drafted.sculpt)) < len(list(whole.sculpt))
    np.testing.assert_array_equal(
        replace(field, sculpt=drafted.finish()).density(4 * POINTS), whole.density(4 * POINTS)
    )


@pytest.mark.parametrize("seed", range(4))
def test_random_strokes_leave_no_crack_and_an_honest_distance(seed):
    random, field = np.random.default_rng(seed), replace(alpine(), sculpt=Sculpt((1.0, 0.5)[seed % 2]))
    for kind in random.permutation(list(KINDS)):
        options = {"shape": random.choice(SHAPES), "falloff": random.choice([0, 0.3, 1])}
        field = stroked(
            field,
            kind,
            random.uniform(-9, 9, (2, 3)) * (1, 1, 0.4),
            random.uniform(2, 7),
            random.uniform(0.5, 1),
            **options,
        )
    assert np.abs(open_edges(meshes_round(field, (0, 0)))[:, :2]).max(axis=1).min() > 31
    # Between samples, a brush can hide at most a cell's diagonal.
    density = field.density(POINTS)
    for heading in random.normal(size=(20, *POINTS.shape)):
        reach = (abs(density) - np.sqrt(3) * field.sculpt.resolution).clip(0)
        there = POINTS + heading / np.linalg.norm(heading, axis=1, keepdims=True) * reach[:, None]
        assert (field.density(there) * density).min() >= 0


def test_a_finer_sculpt_holds_finer_detail_and_refining_moves_nothing():
    fine = replace(LUMPY, sculpt=refined(LUMPY.sculpt, 0.25))
    near = POINTS[abs(LUMPY.density(POINTS)) < 2]
    np.testing.assert_allclose(fine.density(near), LUMPY.density(near), atol=2e-3)
    assert heights(stroked(fine, "dig", [(10.5, 0.5, 0)], 0.6), [10.5], 0.5)[0] == pytest.approx(
        -0.6, abs=0.01
    )
    assert refined(fine.sculpt, 1.0) is fine.sculpt


def test_filters_match_their_references():
    random = np.random.default_rng(3)
    values, inner = random.normal(size=(11, 12, 13)).astype(np.float32), (slice(3, -3),) * 3
    expected = values
    for axis in range(3):
        expected = sum((4 - abs(tap)) / 16 * np.roll(expected, tap, axis) for tap in range(-3, 4))
    np.testing.assert_allclose(filters.blurred(values, 3)[inner], expected[inner], atol=1e-6)
    marked = values > 2
    squares = (
        ((np.indices(values.shape)[..., None] - np.argwhere(marked).T[:, None, None, None]) ** 2)
        .sum(axis=0)
        .min(axis=-1)
    )
    np.testing.assert_array_equal(
        filters.squared_distances(marked, 3)[inner].clip(0, 10), squares[inner].clip(0, 10)
    )


def test_a_buried_section_box_is_lit():
    meshes = meshes_round(
        replace(FLAT, section=Section((0, 0, -50), ((1, 0, 0), (0, 1, 0), (0, 0, 1)), (9, 9, 9))), (0, 0)
    )
    assert joined(meshes, "sky")[joined(meshes)[:, 2] < -40].mean() > 0.9  # its very corners are shaded


def test_a_section_box_opens_the_ground_and_lights_the_cave_behind():
    cave = stroked(FLAT, "dig", [(-25, 0, -15), (25, 0, -15)], 5)
    cut = replace(cave, section=Section((0, 0, 0), ((0, 1, 0), (-1, 0, 0), (0, 0, 1)), (20, 6, 25)))
    np.testing.assert_allclose(heights(cut, [0, 7], 15.0), [-25, 0], atol=0.01)
    meshes = meshes_round(cut, (0, 0))
    x, _, z = joined(meshes).T
    assert joined(meshes, "sky")[(abs(x - 8) < 1) & (z < -19)].min() > 0.5
    assert np.abs(open_edges(meshes)[:, :2]).max(axis=1).min() > 31


@pytest.mark.parametrize("shape", SHAPES)
def test_the_cursor_lies_on_the_ground_at_the_edge_of_the_shape(shape):
    field = stroked(FLAT, "raise", [(6, 0, 0)], 14)
    centre = np.array([0, 0, heights(field, [0])[0]])
    loop = outline(
        field,
        BrushShape.from_brush(Brush("dig", 7, shape=shape)),
        centre,
        rays.normals(field, centre[None])[0],
    )
    assert abs(field.density(loop)).max() < 0.1
    order = {"sphere": 2, "box": np.inf, "cylinder": 2}[shape]
    np.testing.assert_allclose(
        np.linalg.norm((loop - centre)[:, : 3 if shape == "sphere" else 2], order, axis=1), 7
    )
