"""The geometry and the pictures of exports. Solids need Blender's triangulation, and are tested there."""

from collections import Counter
from functools import cache

import numpy as np
import pytest

import fields
import references
from karst.core.basics.jobs import Job
from karst.core.columns import Pipeline
from karst.core.export.atlas import make_atlas
from karst.core.export.grid import FileSpace, Tile, step_for, tiles_of
from karst.core.export.ground import Lattice
from karst.core.export.heights import HeightmapMaker
from karst.core.export.options import ExportOptions
from karst.core.export.shell import unit
from karst.core.export.tiles import LIGHT_SLACK, TileMaker, TileRecipe
from karst.core.light.torches import Torch
from karst.core.mesh.nearest import TriangleTree
from karst.core.mesh.styles import STYLES
from karst.core.mesh.topology import edges_of, twins_of
from karst.core.queries import rays
from karst.core.shading.materials import MATERIALS, TEMPERATE, Materials
from karst.core.shading.points import Looks

UPRIGHT = FileSpace(np.eye(3), np.zeros(3))
TURNED = FileSpace(np.array([[0.8, -0.6, 0], [0.6, 0.8, 0], [0, 0, 1]]), np.array([0.3, -1.1, 0.2]))
COLOURS = Materials(*(material.colour for material in MATERIALS.values()))


def made(field, low, high, style="SMOOTH", voxel=1.0, frame=UPRIGHT, torches=(), **options):
    options = ExportOptions(**{"textures": False} | options)
    lattice, materials = (
        Lattice(frame, step_for(voxel, 1000), voxel),
        Looks(TEMPERATE, COLOURS, Materials(*[3.0] * 8), {}, voxel * STYLES[style].blocky),
    )
    recipe = TileRecipe(
        options,
        Pipeline(field, voxel, style, torches=torches),
        0,
        lattice,
        materials,
        (),
        None,
        bool(torches),
        False,
        None,
    )
    maker = Job(TileMaker(recipe, Tile("", np.array(low, float), np.array(high, float))).steps())
    progress = list(maker.steps)
    assert progress == sorted(progress)
    return maker.result, lattice.step


def ground(*arguments, **options):
    contents, step = made(*arguments, **options)
    return [(level.shell.points * step, level.shell.triangles) for level in contents.levels]


def area_of(points, triangles):
    a, b, c = points[triangles].transpose(1, 0, 2)
    return np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2


def rim(points, triangles):
    """The edges that no other runs back along, by their places."""
    edges = Counter(zip(*(map(tuple, points[ends].tolist()) for ends in edges_of(triangles)), strict=True))
    return edges - Counter({(b, a): count for (a, b), count in edges.items()})


@cache
def cave():
    middle = fields.entrance(fields.alpine()).round()
    return fields.alpine(), middle - (20, 20, 30), middle + 20


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize(("frame", "voxel", "size"), [(UPRIGHT, 1.0, 5.0), (TURNED, 0.7, 4.3)])
def test_tiles_are_the_whole_cut_exactly_and_meet_at_every_level(style, frame, voxel, size):
    field, low, high = fields.random_field(3, "lumps"), np.array([-5.0, -4, -5.5]), np.array([4.2, 4, 3])
    ((points, triangles),) = ground(field, low, high, style, voxel, frame)
    np.testing.assert_allclose([points.min(axis=0), points.max(axis=0)], [low, high], atol=4e-5)
    tiles = [
        ground(field, *tile[1:], style, voxel, frame, lods=3) for tile in tiles_of(low, high, size, voxel)
    ]
    assert len(tiles) >= 4
    assert sum(area_of(*levels[0]) for levels in tiles) == pytest.approx(area_of(points, triangles), rel=1e-3)
    edges = sum((rim(*levels[number % 3]) for number, levels in enumerate(tiles)), Counter())
    left = np.array(list(edges - Counter({(b, a): count for (a, b), count in edges.items()})))
    assert (
        (np.isclose(left, low, atol=4e-5) | np.isclose(left, high, atol=4e-5)).all(axis=1).any(axis=1).all()
    )


@pytest.mark.parametrize("count", [1, 3, 4, 5, 200])
@pytest.mark.parametrize("is_shared", [False, True])
def test_the_nearest_point_is_that_of_a_search_through_all(count, is_shared, monkeypatch):
    if is_shared:  # among threads, as a large tree is
        monkeypatch.setattr("karst.core.mesh.nearest.MANY_TRIANGLES", 100)
    random = np.random.default_rng(count)
    points = np.repeat(random.uniform(0, 9, (count, 3)), 3, axis=0) + random.integers(-1, 2, (3 * count, 3))
    triangles, places = np.arange(3 * count).reshape(-1, 3), random.uniform(-2, 11, (300, 3))
    rows, weights = TriangleTree.build(points, triangles).nearest(places)
    assert weights.min() > -1e-12
    found = np.linalg.norm((weights[..., None] * points[triangles[rows]]).sum(axis=1) - places, axis=1)
    np.testing.assert_allclose(found, references.mesh_distances(places, points[triangles]), atol=1e-9)


def distances(mesh, other):
    """From random points all over one mesh."""
    weights = np.random.default_rng(0).dirichlet((0.5,) * 3, (len(mesh[1]), 20_000 // len(mesh[1]) + 2))
    places = np.vstack([mesh[0], (weights @ mesh[0][mesh[1]]).reshape(-1, 3)])
    rows, weights = TriangleTree.build(*other).nearest(places)
    return np.linalg.norm((weights[..., None] * other[0][other[1][rows]]).sum(axis=1) - places, axis=1)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("error", [0.05, 1.0])
def test_simplified_ground_stays_within_the_error_both_ways(style, error):
    (full,), (simple,) = ground(*cave(), style), ground(*cave(), style, simplify=error)
    assert len(simple[1]) < len(full[1]) * (0.9 if error < 0.1 else 0.5)
    assert distances(full, simple).max() <= error
    assert distances(simple, full).max() <= error
    assert rim(*simple) == rim(*full)
    assert (twins_of(simple[1]) < 0).sum() <= (twins_of(full[1]) < 0).sum()


def test_flat_ground_keeps_little_but_its_border_and_its_light():
    box, torch = ((0, 0, -5), (64, 64, 5)), Torch((30.0, 30.0, 1.0), (1.0, 1.0, 1.0), 12.0)
    ((points, triangles),) = ground(fields.FLAT, *box, simplify=0.01)
    assert len(triangles) < 0.1 * 2 * 64**2
    assert area_of(points, triangles) == pytest.approx(64**2)
    cellar = fields.stroked(fields.FLAT, "dig", [(30, 30, -20)], 14, shape="box")
    torch, box = torch._replace(position=(30.0, 30.0, -33.0)), ((0, 0, -40), (64, 64, -30))
    full, simple = (
        made(cellar, *box, torches=[torch], simplify=error)[0].levels[0].shell for error in (0, 0.01)
    )
    rows, weights = TriangleTree.build(simple.points, simple.triangles).nearest(full.points)
    seen = (weights[..., None] * simple.values["light"][simple.triangles[rows]].clip(0, 1)).sum(axis=1)
    assert full.values["light"].max() > 0.5
    assert len(simple.triangles) < len(full.triangles) / 2
    assert abs(seen - full.values["light"].clip(0, 1)).max() <= LIGHT_SLACK * 1.05


def spiral():
    turns = np.linspace(0, 5 * np.pi, 61)
    points = np.array([(r * np.cos(a), r * np.sin(a), a / 2) for a in turns for r in (4, 8)])
    first = 2 * np.arange(60)[:, None, None]
    return points, (first + np.array([(0, 1, 3), (0, 3, 2)])).reshape(-1, 3)


@pytest.mark.parametrize("kind", ["SMOOTH", "SLOPES", "simplified", "spiral"])
def test_uvs_cover_every_face_once_at_about_the_density(kind):
    options = {"simplify": 0.5} if kind == "simplified" else {"style": kind}
    points, triangles = spiral() if kind == "spiral" else ground(*cave(), **options)[0]
    a, b, c = points[triangles].transpose(1, 0, 2)
    areas = np.cross(b - a, c - a)
    atlas = make_atlas(points * 8, triangles, unit(areas))
    (ux, uy), (vx, vy) = ((atlas.texels[:, corner] - atlas.texels[:, 0]).T for corner in (1, 2))
    stretch = (ux * vy - uy * vx) / (64 * np.linalg.norm(areas, axis=1))
    assert 0.69 < stretch.min() <= stretch.max() < 1.001
    assert 0 < atlas.uvs.min() < atlas.uvs.max() < 1
    covers, owners = references.coverage(atlas.texels, atlas.size)
    assert covers.max() == 1
    assert covers.mean() > (0.15 if kind in {"SLOPES", "spiral"} else 0.3)
    np.testing.assert_array_equal(atlas.owners(range(atlas.size[1]))[covers > 0], owners[covers > 0])


def test_textures_show_paint_that_simplifying_took_off_the_vertices():
    field = fields.stroked(fields.FLAT, "paint", [(10, 12, 0)], 4, material="snow")
    contents, step = made(
        field, (0, 0, -5), (32, 24, 5), simplify=0.1, textures=True, texel_density=4.0, lods=2
    )
    for level in contents.levels:
        rows, weights = TriangleTree.build(level.shell.points * step, level.shell.triangles).nearest(
            np.array([(10, 12, 0), (24, 12, 0)])
        )
        x, y = (
            ((weights[..., None] * level.uvs[rows]).sum(axis=1) * level.textures.color.shape[1::-1])
            .astype(int)
            .T
        )
        snow, grass = level.textures.color[y, x].astype(int)
        assert snow.min() > 200
        assert grass[1] > grass[2] + 30
        np.testing.assert_allclose(level.textures.normal.mean(axis=(0, 1)), (127.5, 127.5, 255), atol=6)


def test_hulls_are_convex_and_their_tops_are_the_ground():
    contents, step = made(*cave(), preset="unreal", collision=True, simplify=0.05)
    hulls, (full,) = contents.hulls * step, ground(*cave())
    tops = hulls[:, :3].reshape(-1, 3), np.arange(3 * len(hulls)).reshape(-1, 3)
    assert (np.linalg.det(hulls[:, 1:] - hulls[:, :1]) < 0).all()
    assert len(hulls) < len(full[1]) / 4
    assert distances(full, tops).max() < 0.16
    assert (cave()[0].density(hulls[:, 3]) > -0.3).all()


def test_a_heightmap_has_the_topmost_ground_under_the_box_top_and_its_materials():
    field = fields.stroked(fields.FLAT, "build", [(5, 20, 12)], 3)
    field = fields.stroked(
        fields.stroked(field, "dig", [(20, 5, 0)], 4), "paint", [(25, 20, 0)], 3, material="sand"
    )
    maps = [
        HeightmapMaker(
            field,
            UPRIGHT,
            Tile("", np.array([0, 0, -9.0]), np.array([30, 25, top])),
            (31, 26),
            Looks(TEMPERATE, COLOURS, Materials(*[3.0] * 8), {}, 0.0),
        )
        for top in (20.0, 6.0)
    ]
    (whole, shares), (cut, _) = (Job(each.steps()).run() for each in maps)
    np.testing.assert_allclose(
        [heights[[20, 5, 0], [5, 20, 0]] for heights in (whole, cut)], [(15, -4, 0), (0, -4, 0)], atol=0.1
    )
    assert (shares.sum(axis=2) == 255).all()
    assert [list(MATERIALS)[shares[at].argmax()] for at in ((20, 25), (0, 0), (5, 20))] == [
        "sand",
        "grass",
        "soil",
    ]


def test_upright_rays_share_a_survey_and_still_end_on_the_surface():
    field, low, high = cave()
    xy = np.random.default_rng(0).uniform(low[:2], high[:2], (2500, 2))
    assert abs(field.density(np.column_stack([xy, rays.ground_height(field, xy)]))).max() < 0.01
