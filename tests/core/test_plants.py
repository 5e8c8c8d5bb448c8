import math
from dataclasses import replace

import numpy as np
import pytest

from fields import FLAT, alpine, columns_over, entrance, landform, stroked
from karst.core.column_grid import ColumnKey
from karst.core.columns import Pipeline
from karst.core.detail import plan
from karst.core.detail.plan import ViewSettings
from karst.core.detail.stream import Stream
from karst.core.field.field import Field
from karst.core.landform import LANDFORMS
from karst.core.layers.curve_shapes import RIVER, curve_shape
from karst.core.layers.shape_stack import ShapeStack
from karst.core.plants.growth import Flora, Growth
from karst.core.plants.models import MODELS
from karst.core.plants.scatter import Plants, scatter
from karst.core.plants.species import Species
from karst.core.queries import rays
from karst.core.queries.block_ground import solid_for_style
from karst.core.shading.materials import MATERIALS, TEMPERATE, Climate

ANYWHERE = Species(spacing=1.5, materials=frozenset(MATERIALS), max_slope=math.radians(70))


def grown(field, species, middle=(0, 0), half=32, level=0, climate=TEMPERATE, style="SMOOTH"):
    pipeline = Pipeline(field, 1.0, style, climate)
    xs, ys = columns_over(pipeline, np.subtract(middle[:2], half), np.add(middle[:2], half), level)
    grounds = [
        (pipeline.column(ColumnKey(level, x, y)).mesh, pipeline.voxel(level), 0) for x in xs for y in ys
    ]
    plants = Plants.joined(scatter(field, climate, species, grounds))
    return plants.take((abs(plants.positions[:, :2] - middle[:2]) < half - 1).all(axis=1))


def places(plants):
    return set(map(tuple, plants.positions[:, :2].round(3).tolist()))


def settled(stream, growth, species, count=10**6):
    while stream.waiting:
        stream.work(math.inf)
    assert growth.follow(stream, Flora(TEMPERATE, (species,)), count, math.inf)
    return growth.plants[species][0]


def stream_of(field, eye=(0.0, 0.0, 2.0)):
    return Stream(field, ViewSettings(1.0, 2, 400.0), plan.View(eye, (0.0, 1.0, 0.0)))


def test_shore_plants_stand_in_beds_along_slow_water_and_nowhere_else():
    reeds = ANYWHERE._replace(spacing=0.5, distance=60.0, habitat="SHORE")

    def along_river(fall):
        line = np.array([(-99, 0, -1 + fall, 6), (99, 0, -1 - fall, 6)], float)
        river = curve_shape([line], RIVER, blend=1, material=None, bank=12, depth=0.4, is_mitred=True)
        return grown(replace(FLAT, stack=ShapeStack((river,))), reeds, half=96).positions

    x, y, z = along_river(0).T
    level = -1 - 0.15 * 0.4 * 6
    assert level - 0.56 < z.min() < level < z.max() < level + 0.36
    assert (abs(abs(y) - 5.3) < 1.2).all()
    assert 0.15 < len(set(x // 4)) / 48 < 0.85
    assert not len(along_river(9))
    assert not len(grown(FLAT, reeds).positions)
    assert len(grown(FLAT, reeds, half=96, climate=TEMPERATE._replace(water_level=0.2)).positions)


def test_shore_plants_line_generated_water():
    field = Field(LANDFORMS["hills"]._replace(seed=412))
    plants = grown(field, ANYWHERE._replace(distance=60.0, habitat="SHORE"), half=128).positions
    _, depths = field.land.water(*np.array(plants[:, :2].T, order="C"))
    assert len(plants) > 50
    assert (abs(depths) < 0.7).all()


def test_spacing_sets_the_density_and_seeds_the_places():
    plants = grown(FLAT, ANYWHERE, half=64)
    assert len(places(plants)) == len(plants.reach) == pytest.approx((126 / 1.5) ** 2, rel=0.03)
    assert places(plants) == places(grown(FLAT, ANYWHERE, half=64))
    assert not places(plants) & places(grown(FLAT, ANYWHERE._replace(seed=1)))


@pytest.mark.parametrize("style", ["SMOOTH", "BLOCKS", "SLOPES"])
def test_no_plant_floats_or_grows_in_the_dark(style):
    field = alpine()
    mouth = entrance(field)
    field = stroked(field, "build", [mouth + np.array([0, 0, 45]), mouth + np.array([20, 0, 45])], 6)
    ground, lit, everywhere = (
        solid_for_style(field, 1.0, style),
        *(grown(field, ANYWHERE._replace(min_sky=least), mouth, style=style) for least in (0.6, 0.0)),
    )
    # The mesh cuts corners of the field, by less than a voxel.
    assert abs(ground.density(everywhere.positions)).max() < 0.5
    assert np.median(abs(rays.clearance(ground, everywhere.positions, 2.0))) < 0.03

    def to_daylight(plants):
        ring = np.array([(x, y) for x in range(-12, 13, 2) for y in range(-12, 13, 2)])
        tops = field.base_height((plants.positions[:, None, :2] + ring).reshape(-1, 2)).reshape(-1, len(ring))
        return tops.min(axis=1) - plants.positions[:, 2]

    assert len(lit.reach) > 500
    assert to_daylight(lit).max() < 10
    assert (to_daylight(everywhere) > 20).sum() > 50


def test_materials_slope_water_and_woods_decide_where():
    field = stroked(
        stroked(FLAT, "paint", [(-16, 0, 0)], 12, material="sand", falloff=0.0), "raise", [(16, 0, 0)], 14
    )
    on_sand = grown(field, ANYWHERE._replace(materials=frozenset({"sand"})))
    assert len(on_sand.reach) > 100
    assert np.linalg.norm(on_sand.positions - (-16, 0, 0), axis=1).max() < 13
    assert (
        np.linalg.norm(
            grown(field, ANYWHERE._replace(materials=frozenset({"grass"}))).positions - (-16, 0, 0), axis=1
        ).min()
        > 11
    )
    assert (
        grown(field, ANYWHERE).normals[:, 2].min()
        < 0.85
        < 0.95
        < grown(field, ANYWHERE._replace(max_slope=0.25)).normals[:, 2].min()
    )
    sea = Climate(water_level=2.0)
    assert grown(field, ANYWHERE, climate=sea).positions[:, 2].min() > 2
    assert grown(field, ANYWHERE._replace(underwater=True), climate=sea).positions[:, 2].min() < 0.1
    half_wooded = {"half": 500, "level": 4, "climate": Climate(woods=0.5, snow_line=1000.0)}
    woods, clearings, both = (
        places(grown(FLAT, ANYWHERE._replace(spacing=15.0, woods=liking), **half_wooded))
        for liking in (1.0, -1.0, 0.0)
    )
    assert 0.2 < len(woods) / len(both) < 0.8
    assert len(woods & clearings) < 0.1 * len(both)


def test_a_coarser_level_has_the_same_plants():
    field, trees = landform("alpine", 0), Species(spacing=5.0)
    near, far = (places(grown(field, trees, (0, 0), 100, level)) for level in (0, 3))
    assert len(near) > 200
    assert len(near ^ far) < 0.06 * len(near)


def test_they_thin_with_distance_and_stay_put_while_the_view_moves():
    species, stream, growth = ANYWHERE._replace(distance=30.0), stream_of(FLAT), Growth()
    first = settled(stream, growth, species)
    distance = np.hypot(*first.positions[:, :2].T)
    densities = [
        ((distance > a) & (distance < b)).sum() / (b * b - a * a) for a, b in ((0, 17), (30, 36), (60, 72))
    ]
    assert densities[0] > 3 * densities[1] > 9 * densities[2] > 0
    assert distance.max() < 30 * 4
    for eye in ((20.0, 0.0, 2.0), (600.0, 0.0, 2.0), (0.0, 0.0, 2.0)):
        stream.follow(FLAT, stream.extent, stream.view._replace(eye=eye))
        now = settled(stream, growth, species)
        assert eye[0] != 20 or places(
            first.take(np.hypot(first.positions[:, 0] - 20, first.positions[:, 1]) < 17)
        ) <= places(now)
    assert places(now) == places(first)
    assert 300 < len(settled(stream, growth, species, count=600).reach) < 700


def test_they_follow_edits_the_density_brush_and_undo():
    species, stream, growth = ANYWHERE._replace(distance=60.0), stream_of(FLAT), Growth()
    first = settled(stream, growth, species)

    def near(field, radius=8):
        stream.follow(field, stream.extent, stream.view)
        plants = settled(stream, growth, species)
        return plants.take(np.hypot(*plants.positions[:, :2].T) < radius)

    natural = near(FLAT)
    raised = near(stroked(FLAT, "raise", [(0, 0, 0)], 30, 0.3))
    assert places(raised) == places(natural)
    assert raised.positions[:, 2].min() > 2
    cleared = stroked(FLAT, "plants", [(0, 0, 0)], 16)
    assert not len(near(cleared).reach)
    assert places(near(stroked(cleared, "plants", [(0, 0, 0)], 30, erase=True))) == places(natural)
    thinned = places(near(stroked(FLAT, "plants", [(0, 0, 0)], 16, density=0.4)))
    assert thinned < places(natural)
    assert len(thinned) == pytest.approx(0.4 * len(natural.reach), rel=0.3)
    np.testing.assert_array_equal(near(FLAT, math.inf).positions, first.positions)


def test_the_density_brush_fills_a_clearing():
    trees = ANYWHERE._replace(woods=1.0)
    assert not len(grown(FLAT, trees).reach)
    planted = grown(stroked(FLAT, "plants", [(0, 0, 0)], 12, density=2.0), trees)
    assert len(planted.reach) > 60
    assert np.hypot(*planted.positions[:, :2].T).max() < 13


@pytest.mark.parametrize("name", MODELS)
def test_models_are_rooted_and_light_in_the_viewport(name):
    model = MODELS[name](np.random.RandomState(0))
    for parts, most in ((model.fine, 14_000), (model.light, 300)):
        points = np.concatenate([part.positions for part in parts])
        assert np.isfinite(points).all()
        assert points[:, 2].min() < -0.04 < 0.2 < points[:, 2].max()
        assert sum(len(part.triangles) for part in parts) < most
        assert all(part.triangles.max() < len(part.positions) for part in parts)
