import numpy as np
import pytest

import references
from karst.core.landform import LANDFORMS
from karst.core.shading import cover, points, water
from karst.core.shading.blocks import block_tone
from karst.core.shading.compiling import Compiler
from karst.core.shading.constants import BLOCK_RELIEF
from karst.core.shading.cover import COARSE_TILING, FINE_TILING, WIDE_TILING, ShadedPoint
from karst.core.shading.geology import SMOOTH_ROCK, Bedding
from karst.core.shading.ground import grass_tint, ground
from karst.core.shading.materials import MATERIALS, PERIOD, Climate, Materials
from karst.core.shading.pictures import Picture
from shading_reference import Arrays

XY = np.random.default_rng(0).uniform(-3000, 3000, (3000, 2))


def shares_at(climate=Climate(), height=0.0, up=1.0, depth=0.0, sky=1.0, marks=(0, 0, 0)):  # noqa: B008
    normals = np.tile((np.sqrt(1 - up * up), 0, up), (len(XY), 1))
    spot = ShadedPoint(
        np.column_stack([XY, np.full(len(XY), height)]), normals, depth, sky, np.tile(marks, (len(XY), 1))
    )
    m = Arrays(normals)
    habitat = cover.habitat_of(
        m, spot.position, spot.marks, cover.patterns_at(m, cover.bend_position(m, spot.position)), climate
    )
    shares = np.hstack(cover.cover(m, spot, habitat, climate))
    assert shares.min() >= -1e-9
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    return dict(zip(MATERIALS, shares.mean(axis=0), strict=True))


@pytest.mark.parametrize(
    ("material", "where"),
    [
        ("grass", {}),
        ("soil", {"depth": 2.5}),
        ("soil", {"climate": Climate(greenery=0.0)}),
        ("rock", {"up": 0.3}),
        ("rock", {"depth": 8.0}),
        ("rock", {"up": 0.8, "marks": (0, 0, 1)}),
        ("snow", {"height": 200.0}),
        ("rock", {"height": 200.0, "up": 0.3}),
        ("sand", {"climate": Climate(water_level=-1.0, beach_height=4.0)}),
        ("sand", {"climate": Climate(sand=1.0)}),
        ("gravel", {"up": 0.75, "marks": (0, 1, 0)}),
        ("gravel", {"marks": (1, 0, 0)}),
        ("clay", {"marks": (0.65, 0, 0), "climate": Climate(greenery=0.2)}),
        ("moss", {"up": 0.4, "climate": Climate(moss=1.0)}),
        ("rock", {"up": 0.4, "sky": 0.0, "climate": Climate(moss=1.0)}),
    ],
)
def test_each_material_has_its_place(material, where):
    assert shares_at(**where)[material] > 0.7


def test_snow_comes_lower_in_hollows_than_on_crests_and_its_line_is_ragged():
    hollow, plain, crest = (shares_at(height=112.0, marks=(0, 0, bend))["snow"] for bend in (-1, 0, 0.7))
    assert hollow > 0.9 > plain > 0.2 > crest


@pytest.mark.parametrize("tiling", [FINE_TILING, COARSE_TILING, WIDE_TILING])
@pytest.mark.parametrize("material", ["grass", "rock"])
def test_no_tiling_shows(tiling, material):
    """The ground one tile or more away is unlike this, at the scale at which that tiling would show."""

    def detail(xy):
        here, beside = (
            references.ground_colour(np.add(xy, (step, 0)), material)[:, 1] for step in (0, tiling / 16)
        )
        return np.log(here / beside)

    for tiles in ((1, 0), (0, 1), (2, 0), (1, 1), (0, 4)):
        assert np.corrcoef(detail(XY), detail(XY + np.multiply(tiles, tiling)))[0, 1] < 0.12
    assert np.corrcoef(detail(XY), detail(XY + PERIOD))[0, 1] > 0.999


WATER_COLOUR = np.array([0.01, 0.05, 0.09])


def seen(depth, waves=0.0, marks=(0.0, 0.0, 0.0), seconds=0.0, shift=(0, 0)):
    up = np.tile((0.0, 0, 1), (len(XY), 1))
    places = np.column_stack([XY + shift, 0 * XY[:, 0]])
    spot = water.WaterPoint(places, up, np.full((len(XY), 1), depth), np.tile(marks, (len(XY), 1)))
    return water.water(Arrays(up), spot, up, seconds, WATER_COLOUR, 3.0, waves)


def test_ripples_drift_with_the_current_and_still_water_stays_still():
    np.testing.assert_allclose(seen(3, 0.3, seconds=0.4).normal, seen(3, 0.3).normal, atol=1e-6)
    east, seconds = (0.5, 0.0, 0.0), 0.2
    drift = 0.5 * water.FASTEST * seconds
    before = seen(3, marks=east).normal[:, 1]
    downstream, upstream = (
        np.corrcoef(before, seen(3, marks=east, seconds=seconds, shift=(way, 0)).normal[:, 1])[0, 1]
        for way in (drift, -drift)
    )
    assert downstream > 0.75 > 0.4 > upstream


def test_a_fall_is_white_and_opaque():
    fall = seen(0.6, marks=(1.0, 0.0, 1.0))
    assert fall.color.mean() > 0.6
    assert fall.opacity.mean() > 0.8 > seen(0.6, marks=(1.0, 0.0, 0.0)).opacity.mean()


def test_water_is_clear_at_the_shore_and_its_own_colour_in_the_deep():
    opacities = [seen(depth).opacity.mean() for depth in (0, 0.5, 2, 18)]
    assert opacities == sorted(opacities)
    assert opacities[0] == 0
    assert opacities[-1] > 0.99
    np.testing.assert_allclose(seen(18).color, np.tile(WATER_COLOUR, (len(XY), 1)))
    assert seen(0.2, waves=0.8).color.mean() > 2 * seen(0.2).color.mean()


def random_points(seed, count=700):
    """With every kind of ground, far out too, and in a count that leaves the last block short."""
    random = np.random.default_rng(seed)
    normals = random.normal(0, 1, (count, 3)) + np.array([0, 0, 1])
    normals[:9] = np.vstack([np.eye(3), -np.eye(3), np.eye(3)])
    return ShadedPoint(
        random.uniform((-1e6, -1e3, -50), (1e6, 1e3, 250), (count, 3)),
        normals / np.linalg.norm(normals, axis=1, keepdims=True),
        random.exponential(2, (count, 1)),
        random.uniform(0, 1.5, (count, 1)).clip(0, 1),
        random.uniform((0, 0, -1), 1, (count, 3)),
    ), random.dirichlet(np.ones(len(MATERIALS) + 4), count)[:, : len(MATERIALS)]


@pytest.mark.parametrize("block_size", [0.0, 1.5])
@pytest.mark.parametrize("footprint", [0.0, 0.3])
@pytest.mark.parametrize("seed", range(2))
def test_the_compiled_rules_give_what_numpy_does(seed, footprint, block_size):
    (spot, paint), random = random_points(seed), np.random.default_rng(seed)
    climate = Climate(120.0, 10.0, *random.random(6).tolist())
    colours = Materials(*map(tuple, random.random((8, 3)).tolist()))
    sizes = Materials(*random.uniform(1, 5, 8).tolist())
    names = ("rock_color", "rock_normal", "grass_height", "sand_roughness") * seed
    pictures = {name: Picture(random.random((8 << i, 8 << i, 3))) for i, name in enumerate(names)}
    m = Arrays(spot.normal, footprint, pictures)
    coats = Materials(*paint.T[..., None] * seed)
    bedding = LANDFORMS["karst"].geology.bedding if seed else SMOOTH_ROCK
    arrays = Materials(*map(np.array, colours)), sizes, Bedding(*(m.vector(*each) for each in bedding))
    colour, normal, roughness = ground(m, spot, coats, climate, *arrays, footprint)
    if block_size:
        colour *= block_tone(m, spot.position / block_size, spot.normal, footprint / block_size).tone
        normal = m.apply("normalize", m.mix(spot.normal, normal, BLOCK_RELIEF))
    table = points.table_of(spot, paint if seed else None)
    rows = points.Looks(climate, colours, sizes, pictures, block_size, bedding).rows_at(table, footprint)
    np.testing.assert_allclose(rows, np.hstack([colour, normal, roughness]), atol=1e-5)

    patterns = cover.patterns_at(m, cover.bend_position(m, spot.position))
    habitat = cover.habitat_of(m, spot.position, spot.marks, patterns, climate)
    shares = cover.shares_with_paint(m, cover.cover(m, spot, habitat, climate), coats)
    np.testing.assert_allclose(points.shares_at(table, climate, footprint), np.hstack(shares), atol=1e-5)
    if not footprint:
        site = points.sites_at(table, climate, frozenset({"grass", "moss"}))
        expected = shares.grass + shares.moss, habitat.wooded, grass_tint(m, patterns, habitat, spot.marks)
        np.testing.assert_allclose(np.column_stack(site), np.hstack(expected), atol=1e-5)


def test_a_program_drops_repeated_and_unused_work():
    m = Compiler()
    x = m.input(0)
    m.apply("exp", x)
    program = m.program(m.apply("sin", x) * m.apply("sin", x) + 0 * x + m.apply("max", 1.0, 2.0))
    assert len(program.instructions) == 5  # the input, the sine, the product, the sum and the output
    angles = np.linspace(-1e4, 1e4, 1001)[:, None]
    np.testing.assert_allclose(program.run(angles), np.sin(angles) ** 2 + 2, atol=1e-9)
