import numpy as np
import pytest

import references
from karst.core.shading import cover, water
from karst.core.shading.arrays import Arrays
from karst.core.shading.cover import COARSE_TILING, FINE_TILING, PERIOD, WIDE_TILING, ShadedPoint
from karst.core.shading.materials import MATERIALS, Climate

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


def test_water_is_clear_at_the_shore_and_its_own_colour_in_the_deep():
    up, colour = np.tile((0.0, 0, 1), (len(XY), 1)), np.array([0.01, 0.05, 0.09])

    def seen(depth, waves=0.0):
        return water.water(
            Arrays(up),
            np.column_stack([XY, 0 * XY[:, 0]]),
            up,
            np.full((len(XY), 1), depth),
            colour,
            3.0,
            waves,
        )

    opacities = [seen(depth).opacity.mean() for depth in (0, 0.5, 2, 18)]
    assert opacities == sorted(opacities)
    assert opacities[0] == 0
    assert opacities[-1] > 0.99
    np.testing.assert_allclose(seen(18).color, np.tile(colour, (len(XY), 1)))
    assert seen(0.2, waves=0.8).color.mean() > 2 * seen(0.2).color.mean()
