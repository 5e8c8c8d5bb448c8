from dataclasses import replace

import numpy as np
import pytest

from fields import alpine, joined, landform, meshes_round, stroked
from karst.core.basics.jobs import Job
from karst.core.column_grid import ColumnKey
from karst.core.columns import Pipeline
from karst.core.field.field_grid import FieldGrid
from karst.core.generators import generator
from karst.core.generators.v1.coast import SEA_LEVEL
from karst.core.generators.v1.settings import LANDFORMS
from karst.core.queries import rays
from karst.core.queries.viewpoint import first_view
from karst.core.sculpt import pieces
from karst.core.shading.materials import Climate

XY = np.random.default_rng(0).uniform(-2500, 2500, (20_000, 2))


def surface_of(field, xy=XY):
    surface = field.survey(*xy.T.copy()).surface
    return surface, np.hypot(surface.slope_x, surface.slope_y)


def block_round(field, x, y, half=40):
    xs, ys = round(x) + np.arange(-half, half * 1.0), round(y) + np.arange(-half, half * 1.0)
    patch = FieldGrid(field, xs, ys, 1.0)
    zs = np.arange(np.floor(patch.extent[0]) - 1, patch.extent[1] + 1)
    return patch.sample(zs) > 0, zs


def widest_chambers(field):
    xy = XY / 3
    caves = field.survey(*xy.T.copy()).caves
    storey, place = np.unravel_index(
        np.argsort((caves.aside - caves.radius).ravel())[:300:60], caves.aside.shape
    )
    return np.column_stack([xy[place], caves.floor[storey, place]])


def test_gullies_carry_the_flow_and_crests_are_marked():
    field = alpine()
    surface, slope = surface_of(field)
    ring = 25 * generator.heading(np.arange(8) * np.pi / 4)[:, :2]
    above_its_ring = surface.height - field.base_height((XY[:, None] + ring).reshape(-1, 2)).reshape(
        -1, 8
    ).mean(axis=1)
    assert np.median(above_its_ring[surface.flow > 0.6]) < -1
    assert np.median(above_its_ring[surface.curvature > 0.6]) > 1
    assert np.median(slope[surface.sediment > 0.6]) > 0.5


def test_hills_are_high_and_gentle():
    surface, slope = surface_of(landform("hills"))
    assert np.ptp(surface.height) > 100
    assert np.percentile(slope, 99.9) < 1


def test_canyons_have_a_floor_a_plateau_and_cliffs_between():
    surface, slope = surface_of(landform("canyon"))
    depth = LANDFORMS["canyon"].canyon_depth
    for level in (0, depth):
        assert ((abs(surface.height - level) < 10) & (slope < 0.15)).mean() > 0.05
    assert (slope > 3).mean() > 0.01


def test_an_arch_can_be_seen_through():
    field = landform("canyon")
    for position, outward, _ in next(field.generator.landmarks(field))[:6]:
        assert (
            field.density(position + np.linspace(-14, 14, 50)[:, None] * generator.heading(outward)).max() < 0
        )
        assert rays.raycast(field, position, np.array([0, 0, 1.0]), 30)


def test_karst_has_towers_on_a_plain_with_sinkholes_and_great_caverns():
    field = landform("karst")
    surface, slope = surface_of(field)
    assert (slope < 0.15).mean() > 0.3
    assert surface.height.max() > 140
    assert (landform("karst", sinkhole_depth=0.0).base_height(XY) - surface.height).max() > 20
    bare = landform("karst", dripstone=0.0)
    for floor in widest_chambers(field):
        assert rays.raycast(bare, floor + np.array([0, 0, 2]), np.array([0, 0, 1.0]), 60).distance > 14


def test_dunes_are_steeper_on_their_lee_side():
    surface, _ = surface_of(landform("dunes"))
    downwind = 0.6 * surface.slope_x + 0.8 * surface.slope_y
    assert -np.percentile(downwind, 2) > 1.4 * np.percentile(downwind, 98)


@pytest.mark.parametrize("seed", range(3))
def test_the_coast_has_a_beach_at_the_origin_open_sea_and_cliffs(seed):
    field = landform("coast", seed)
    surface, slope = surface_of(field)
    assert 0 < field.base_height(np.zeros((1, 2)))[0] - SEA_LEVEL < 4
    assert (surface.height[XY[:, 1] < -1700] < SEA_LEVEL - 10).all()
    assert ((slope > 2) & (surface.height > 10)).sum() > 20


@pytest.mark.parametrize("name", ["alpine", "canyon", "karst", "coast", "floating"])
def test_no_crumb_floats(name):
    field = landform(name)
    xy = XY * (1, 0.1) if name == "coast" else XY
    survey = field.survey(*xy.T.copy())
    places = xy[np.argsort(-(survey.islands or [survey.surface])[-1].crag)[:400:80]].tolist()
    if field.landform.cave_radius:
        places += [*xy[np.argsort(-survey.surface.curvature)[:3]], *widest_chambers(field)[:3, :2]]
    for x, y in places:
        labels, count = pieces._label(block_round(field, x, y)[0])
        held = {
            label
            for side in (labels[0], labels[:, [0, -1]], labels[:, :, [0, -1]])
            for label in np.unique(side)
        }
        sizes = np.bincount(labels.ravel())[sorted(set(range(1, count + 1)) - held)]
        assert (sizes > 2000).all() if name == "floating" else not len(sizes), (x, y, sizes)


def test_stalactites_hang_and_stalagmites_stand():
    field = landform("karst")
    x, y, floor = widest_chambers(field)[0]
    (rock, zs), (bare, _) = (
        block_round(each, x, y, 20) for each in (field, landform("karst", dripstone=0.0))
    )
    stone = rock & ~bare
    assert not (bare & ~rock).any()
    hanging_tips, standing_tips = stone[1:] & ~rock[:-1], stone[:-1] & ~rock[1:]
    assert hanging_tips[zs[1:] > floor + 8].sum() > 20
    assert standing_tips[(zs[:-1] > floor + 1) & (zs[:-1] < floor + 20)].sum() > 20


def an_island(field):
    return next(field.generator.landmarks(field))[0].position


@pytest.mark.parametrize(("style", "level"), [("SMOOTH", 0), ("BLOCKS", 0), ("SMOOTH", 3)])
def test_an_island_darkens_neither_its_underside_nor_the_ground(style, level):
    field = landform("floating")
    top = an_island(field)
    pipeline = Pipeline(field, 1.0, style)
    mesh = pipeline.column(ColumnKey(level, *(top[:2] // pipeline.width(level)).astype(int).tolist())).mesh
    heights, ground = mesh.positions[:, 2], field.base_height(top[None, :2])[0]
    assert ((heights > ground + 40) & (heights < top[2] - 60)).any()
    assert np.median(mesh.light.sky[heights < top[2] - 60]) > 0.8
    assert np.percentile(mesh.light.sky, 0.5) > 0.2
    assert np.median(mesh.depth) < 0.3 * 2**level


def test_a_cave_dug_in_an_island_is_dark_and_the_island_is_not_loose():
    field = landform("floating")
    inside = an_island(field) - (0, 0, 45)
    assert rays.ground_height(field, inside[None, :2])[0] > inside[2] + 30
    field = stroked(field, "dig", [inside], 5)
    meshes = meshes_round(field, inside)
    walls = np.linalg.norm(joined(meshes) - inside, axis=1) < 6
    assert walls.sum() > 100
    assert joined(meshes, "sky")[walls].max() == 0
    field = stroked(field, "build", [inside + np.array([0, 0, 90])], 3)
    found = Job(pieces.find_pieces(field)).run()
    assert [len(piece.samples) < 200 for piece in found] == [True]
    assert replace(field, sculpt=pieces.sculpt_without(field, found)).density(inside[None] + (0, 0, 20)) > 0


@pytest.mark.parametrize("name", LANDFORMS)
@pytest.mark.parametrize("seed", [1, 2])
def test_every_landform_has_its_origin_near_height_zero_and_a_first_view_in_the_open(name, seed):
    field = landform(name, seed, arch_height=0.0, sinkhole_depth=0.0)
    assert abs(field.base_height(np.zeros((1, 2)))[0]) < 1
    field = landform(name, seed)
    view = first_view(field, (0.57, -0.68, 0.47))
    assert field.density(np.linspace(view.eye, (3 * view.eye + view.target) / 4, 20)).max() < 0


@pytest.mark.parametrize("seed", [0, 4, 5])
def test_a_coast_s_first_view_shows_the_sea(seed):
    field = landform("coast", seed)
    eye, target, _ = first_view(field, (0.57, -0.68, 0.47), Climate(water_level=-2.0))
    ahead = np.arctan2(*(target - eye)[1::-1]) + np.linspace(-0.6, 0.6, 21)
    steps = np.geomspace(10, 4000, 200)
    xy = eye[:2] + steps[:, None, None] * np.column_stack([np.cos(ahead), np.sin(ahead)])
    heights = field.base_height(xy.reshape(-1, 2), 16.0).reshape(xy.shape[:2])
    slopes = (np.maximum(heights, -2) - eye[2]) / steps[:, None]
    is_seen = (slopes >= np.maximum.accumulate(slopes)) & (slopes > -0.4)
    assert (is_seen & (heights < -2)).any(axis=0).mean() > 0.4
