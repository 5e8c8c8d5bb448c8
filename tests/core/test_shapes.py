"""Shapes and heightmaps in the field."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

import fields
from karst.core.basics.errors import KarstError
from karst.core.detail.plan import View, ViewSettings
from karst.core.detail.stream import Stream
from karst.core.field.field_grid import FieldGrid
from karst.core.heightmaps.mending import fill_holes
from karst.core.layers import heightmap_codec
from karst.core.layers.curve_shapes import RIDGE, RIVER, ROAD, TUNNEL, curve_shape
from karst.core.layers.heightmap import ADDED, Heights, MapLayer, Maps
from karst.core.layers.mesh_shapes import Hull, MeshShape
from karst.core.layers.shape_stack import ShapeStack
from karst.core.queries import rays

CORNERS = np.array(list(product((-1.0, 1.0), repeat=3)))
QUADS = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)])
FACES = QUADS[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)


def box(place, half, points=CORNERS, faces=FACES, adds=True, blend=0.0, material=None):
    matrix = np.column_stack([np.eye(3) * half, place])
    return MeshShape.from_hull(
        Hull.from_triangles(points, faces), matrix, adds=adds, blend=blend, material=material
    )


def along(kind, line, blend=1.0):
    return curve_shape([np.array(line, float)], kind, blend=blend, material=5, bank=12, depth=0.4)


def shaped(field, *shapes, under=0):
    return replace(field, stack=ShapeStack(shapes, under))


@pytest.mark.parametrize(
    "flaw", ["none", "hole", "open side", "inside out", "some flipped", "soup", "doubled"]
)
def test_a_mesh_has_its_true_distance_whatever_its_flaws(flaw):
    points, faces = (
        CORNERS,
        {
            "hole": FACES[1:],
            "open side": FACES[2:],
            "inside out": FACES[:, ::-1],
            "doubled": np.vstack([FACES, FACES]),
        }.get(flaw, FACES).copy(),
    )
    if flaw == "some flipped":
        faces[[0, 5, 6]] = faces[[0, 5, 6], ::-1]
    elif flaw == "soup":
        points, faces = CORNERS[FACES].reshape(-1, 3), np.arange(36).reshape(-1, 3)
    random = np.random.default_rng(0)
    places = np.vstack([random.uniform(-9, 9, (2000, 3)), list(product(range(-4, 5), repeat=3))[::-1]])[
        :, ::-1
    ]
    beyond = abs(places) - 3
    expected = -np.linalg.norm(beyond.clip(0), axis=1) - beyond.max(axis=1).clip(None, 0)
    np.testing.assert_allclose(
        box((0, 0, 0), 3, points, faces).inside(places, 4), expected.clip(-4, 4), atol=1.1e-3
    )


def test_overlapping_parts_are_one_rock():
    shape = box(
        (0, 0, 0), 2, np.vstack([CORNERS, np.add(CORNERS, (1, 0.5, 0))]), np.vstack([FACES, FACES + 8])
    )
    assert (shape.inside(np.array([(x, 0.5, 0) for x in np.arange(-1.5, 4, 0.5)]), 4) > 0).all()


def test_a_tunnel_is_the_spheres_along_it():
    line, places = (
        np.array([(0, 0, 0, 2), (20, 5, 3, 6), (25, 25, -9, 1.0)]),
        np.random.default_rng(0).uniform(-9, 30, (3000, 3)),
    )
    spheres = np.vstack([np.linspace(*line[at : at + 2], 900) for at in range(2)])
    expected = (spheres[:, 3] - np.linalg.norm(places[:, None] - spheres[:, :3], axis=2)).max(axis=1)
    np.testing.assert_allclose(along(TUNNEL, line).inside(places, 4), expected.clip(-4), atol=0.01)


def test_a_road_is_level_across_through_cuts_fills_and_a_hairpin():
    turns = np.linspace(0, np.pi, 30)
    plan = np.array([(-60, -14), *np.column_stack([14 * np.sin(turns), -14 * np.cos(turns)]), (-60, 14)])
    heights = np.append(0, np.linalg.norm(np.diff(plan, axis=0), axis=1).cumsum()) * 0.12 - 10
    field = shaped(
        fields.landform("hills"), along(ROAD, np.column_stack([plan, heights, np.full(32, 3.5)]), 3)
    )
    for at, share, aside in product(range(31), (0.3, 0.6), (-3, 0, 3)):
        way = plan[at + 1] - plan[at]
        place = plan[at] + share * way + aside * way[::-1] * (1, -1) / np.linalg.norm(way)
        expected = heights[at] + share * (heights[at + 1] - heights[at])
        assert rays.ground_height(field, place[None])[0] == pytest.approx(expected, abs=0.06)


def falling_bend(is_mitred):
    """A river that falls by 30 m while it turns left round the origin, 30 m away."""
    turns = np.linspace(0, 1, 13)
    line = np.column_stack([30 * np.cos(turns), 30 * np.sin(turns), 50 - 30 * turns, np.full(13, 3)])
    river = curve_shape([line], RIVER, blend=1, material=5, bank=24, depth=0.4, is_mitred=is_mitred)
    return shaped(fields.FLAT, river)


@pytest.mark.parametrize("radius", [21, 30, 39])
def test_a_falling_river_has_no_steps_in_its_banks_unless_it_is_of_format_1(radius):
    turns = np.linspace(0.15, 0.85, 200)
    xy = radius * np.column_stack([np.cos(turns), np.sin(turns)])
    mitred, released = (np.diff(rays.ground_height(falling_bend(each), xy)) for each in (True, False))
    np.testing.assert_allclose(mitred, -30 * (turns[1] - turns[0]), rtol=0.1)
    assert (np.ptp(released) > 0.05) == (radius != 30)


def test_density_never_overstates_the_distance_to_a_mitred_bend():
    random, field = np.random.default_rng(0), falling_bend(True)
    turns, radii, z = random.uniform((0.2, 20, 10), (0.8, 45, 50), (20_000, 3)).T
    points = np.column_stack([radii * np.cos(turns), radii * np.sin(turns), z])
    here, ways = field.density(points), random.normal(size=(20_000, 3))
    there = field.density(points + ways * (0.97 * abs(here) / np.linalg.norm(ways, axis=1))[:, None])
    assert (here * there >= 0).all()


def scene(seed):
    """All kinds, with wide blends, crossing one another and a stroke at a cave's mouth."""
    random, field = np.random.default_rng(seed), fields.alpine()
    middle = np.round(fields.entrance(field) / 32) * (32, 32, 0) + fields.entrance(field) * (0, 0, 1)
    lines = np.append(middle, 4) + random.uniform(-1, 1, (4, 3, 4)) * (30, 30, 5, 2)
    shapes = [
        along(kind, line, random.uniform(0, 5))
        for kind, line in zip((RIDGE, RIVER, ROAD, TUNNEL), lines, strict=True)
    ]
    shapes += [
        box(middle + random.uniform(-20, 20, 3), 6, adds=adds, blend=blend)
        for adds, blend in ((True, 9.0), (False, 2.0))
    ]
    return fields.stroked(shaped(field, *random.permutation(shapes), under=2), "dig", [middle], 5), middle


@pytest.mark.parametrize("seed", range(3))
def test_grids_agree_with_points_and_chunks_with_each_other(seed):
    field, middle = scene(seed)
    xs, ys, zs = (np.arange(-24.0, 24, 2) + round(at) for at in middle)
    patch, points = FieldGrid(field, xs, ys, 2.0), np.array(list(product(zs, ys, xs)))[:, ::-1]
    np.testing.assert_array_equal(patch.sample(zs).ravel(), field.density(points).clip(-2, 2))
    assert (field.density(np.column_stack([points[:, :2], field.top(points[:, :2]) + 0.01])) < 0).all()
    for style, voxel in (("SMOOTH", 1.0), ("BLOCKS", 1.0), ("MARCHING_CUBES", 4.0)):
        open_edges = fields.open_edges(fields.meshes_round(field, middle, voxel, style))
        assert (
            abs(open_edges[:, :2] - np.round(middle[:2] / 32 / voxel) * 32 * voxel).max(axis=1) > 30 * voxel
        ).all()


@pytest.mark.parametrize("kind", [RIDGE, RIVER, ROAD, TUNNEL])
def test_density_never_overstates_the_distance(kind):
    random = np.random.default_rng(kind)
    field = shaped(fields.FLAT, along(kind, [(-40, 0, -9, 4), (0, 0, 0, 4), (40, 0, 9, 4)], 3))
    points, ways = random.uniform((-50, -20, -15), (50, 20, 15), (20_000, 3)), random.normal(size=(20_000, 3))
    here = field.density(points)
    there = field.density(points + ways * (0.97 * abs(here) / np.linalg.norm(ways, axis=1))[:, None])
    assert (here * there >= 0).all()


def test_a_sealed_cut_is_dark_until_a_tunnel_opens_it():
    room = box((0, 0, -9), 4, adds=False)
    for shapes, is_lit in (([room], False), ([room, along(TUNNEL, [(0, 0, -9, 3), (0, 0, 5, 3)])], True)):
        meshes = fields.meshes_round(shaped(fields.FLAT, *shapes), (0, 0))
        assert (fields.joined(meshes, "sky")[fields.joined(meshes)[:, 2] < -12].max() > 0.5) == is_lit


def settled(stream):
    while stream.waiting:
        stream.work(np.inf)
    return {key: without_walls(column.mesh) for key, column in stream.columns.items()}


def without_walls(mesh):
    """Their depth follows the highest heightmap, and nothing that shows depends on it."""
    rows = slice(len(mesh.positions) - (0 if mesh.overlap is None else len(mesh.overlap)))
    light = mesh.light._replace(sky=mesh.light.sky[rows], occlusion=mesh.light.occlusion[rows])
    return replace(mesh, positions=mesh.positions[rows], light=light)


def stamp(x, half):
    bump = Heights(np.random.default_rng(0).uniform(0, 1, (6, 5)).astype("f4"))
    return Maps([MapLayer.stamp(bump, np.column_stack([np.diag([half, half, 20]), (x, 0, 0)]), ADDED, 0.3)])


def test_a_stream_that_follows_layers_equals_a_fresh_one():
    extent, view = ViewSettings(1.0, 2, 1000.0), View((0.0, 0.0, 30.0), (0.0, 1.0, 0.0))
    rock, hole, river = (
        box((9, 0, 0), 7, blend=4),
        box((0, 0, 0), 7, adds=False),
        along(RIVER, [(0, 40, 0, 3), (900, 90, -5, 3)]),
    )
    stream = Stream(fields.FLAT, extent, view)
    settled(stream)
    for field in (
        shaped(fields.FLAT, rock, hole, river, box((500, 300, 0), 30)),
        replace(shaped(fields.FLAT, hole, rock), maps=stamp(30, 20)),
        replace(fields.FLAT, maps=stamp(0, 300)),
    ):
        stream.follow(field, extent, view)
        fresh = Stream(field, extent, view)
        followed, expected = settled(stream), settled(fresh)
        assert len(followed.keys() & expected.keys()) > 0.8 * len(expected)
        assert len(stream.water) == len(fresh.water)
        for key in followed.keys() & expected.keys():
            for part in ("positions", "sky", "occlusion"):
                np.testing.assert_array_equal(
                    *(fields.joined([each[key]], part) for each in (followed, expected))
                )
    assert len(Stream(shaped(fields.FLAT, river), extent, view).water) > 1  # also on the coarsest level


def test_holes_are_filled_within_their_rim():
    values = (np.indices((70, 45)).T @ (2.0, -1.0)).T.astype("f4")
    holed = values.copy()
    holed[20:45, 10:30] = holed[:, -1] = np.nan
    fill_holes(holed)
    assert abs(holed - values).max() < 3
    np.testing.assert_array_equal(holed[:20, :-1], values[:20, :-1])


def test_stored_heights_are_exact_for_whole_numbers_and_refused_when_damaged():
    random = np.random.default_rng(0)
    for values, error in (
        (random.integers(-400, 65000, (300, 7)), 0),
        (random.normal(1700, 9, (3, 600)), 3e-4),
    ):
        header = heightmap_codec.encode_header(values := values.astype("f4"))
        strips = [strip for part in heightmap_codec.encode_strips(values, header) for strip in part]
        np.testing.assert_allclose(
            heightmap_codec.decode(header, strips.__getitem__).values, values, atol=error, rtol=0
        )
    for damaged, strip in (
        (header[:-1], strips[0]),
        (header, strips[0][:-9]),
        (header, None),
        (b"\xff" * 24, strips[0]),
    ):
        with pytest.raises(KarstError):
            heightmap_codec.decode(damaged, lambda _, strip=strip: strip)
