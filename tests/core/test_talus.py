"""Cones of talus, and the blocks on them."""

from functools import cache

import numpy as np
import pytest

from karst.core.column_grid import ColumnKey
from karst.core.columns import Pipeline
from karst.core.field.field import Field
from karst.core.generators.noises import Points
from karst.core.generators.relief import Relief
from karst.core.generators.v2 import talus
from karst.core.generators.v2.squares import squares_near
from karst.core.landform import LANDFORMS
from karst.core.plants.scatter import Plants, scatter
from karst.core.plants.species import Species
from karst.core.presets import PLANTS
from karst.core.shading.materials import TEMPERATE

SPACING = 40.0


def heaped(height_at, x, y):
    """The relief of a made-up land, with the cones of one tile on it."""

    def relief_at(x, y):
        relief = Relief.level(len(x))
        relief.height[:] = height_at(x, y)
        return relief

    relief, cones = relief_at(x, y), talus.find_cones(relief_at, 1, SPACING, (0, 0))
    talus.add(cones, Points(1, x, y), np.ones(len(x), np.float32), relief)
    return relief, cones


def grid(reach, count):
    return (values.ravel() for values in np.meshgrid(*[np.linspace(-reach, reach, count)] * 2))


@pytest.mark.parametrize("slope", [0.0, 0.5, 0.8, 3.0])
def test_an_even_slope_has_no_cones(slope):
    x, y = grid(200, 50)
    relief, cones = heaped(lambda x, _y: slope * x, x, y)
    assert not len(cones)
    assert not relief.sediment.any()


def test_cones_lean_against_a_wall_at_the_angle_of_loose_rock_and_are_coarsest_at_their_feet():
    x, y = grid(180, 361)
    relief, cones = heaped(lambda x, _y: (6 * x).clip(0, 200), x, y)
    heights = relief.height.reshape(361, 361)
    assert len(cones) > 3
    assert (relief.height >= (6 * x).clip(0, 200) - 1e-3).all()
    assert not relief.height[x < -1.5 * talus.RADII[1] * SPACING].any()
    assert (relief.height[x > 40] == 200).all()
    at_wall = heights[:, 178]
    assert at_wall.max() > 15
    assert at_wall.max() - at_wall.min() > 10  # cones, and not one ramp
    is_cone = ((x < -2) & (relief.height > 2)).reshape(361, 361)
    assert 27 < np.degrees(np.arctan(np.median(np.hypot(*np.gradient(heights))[is_cone]))) < 37
    assert np.corrcoef(heights[is_cone], relief.sediment[is_cone.ravel()])[0, 1] < -0.6


@pytest.mark.parametrize("spread", [30, 3000, 1e6])
def test_the_squares_near_some_points_include_all_within_the_margin(spread):
    x, y = np.random.default_rng(0).uniform(-spread, spread, (2, 200))
    squares = squares_near(x, y, 100.0, 20.0)
    assert squares == sorted(set(squares))
    assert len(squares) <= 4 * len(x)
    for shift_x, shift_y in np.random.default_rng(1).uniform(-20, 20, (20, 2)):
        assert set(zip(np.round((x + shift_x) / 100), np.round((y + shift_y) / 100), strict=True)) <= set(
            squares
        )


@cache
def largest_cone(seed):
    field = Field(LANDFORMS["karst"]._replace(seed=seed))
    cones = field.generator._land._cones_near(*grid(400, 2))
    x, y, _, radius, down_x, down_y, _ = cones[(cones[:, 3] * (1 - cones[:, 6])).argmax()]
    return field, np.array([x + 0.6 * radius * down_x, y + 0.6 * radius * down_y])


@pytest.mark.parametrize("seed", [1, 2])
def test_blocks_lie_on_a_tower_s_talus_and_the_largest_lie_lowest(seed):
    field, middle = largest_cone(seed)
    pipeline, (x, y) = Pipeline(field, 1.0), (middle // 32).astype(int).tolist()
    meshes = [pipeline.column(ColumnKey(0, x + dx - 1, y + dy - 1)).mesh for dx, dy in np.ndindex(3, 3)]
    species = Species(**PLANTS["block"] | {"materials": frozenset(PLANTS["block"]["materials"])})
    blocks = Plants.joined(scatter(field, TEMPERATE, species, [(mesh, 1.0, 0) for mesh in meshes]))
    assert len(blocks.sky) > 100
    assert np.median(field.relief(*blocks.positions[:, :2].T.copy()).sediment) > 0.7
    heights, is_large = blocks.positions[:, 2], blocks.random[:, 0] > 0.6
    assert np.median(heights[is_large]) < np.median(heights[~is_large]) - 1
