"""A generator that Karst has never seen works through all that follows the field."""

import numpy as np
import pytest

import toy_generator
from fields import stroked
from karst.core.basics.jobs import Job
from karst.core.column_grid import ColumnKey
from karst.core.columns import Pipeline
from karst.core.erosion.region import Erosion
from karst.core.erosion.simulation import Weather
from karst.core.export.grid import FileSpace
from karst.core.export.ground import Lattice
from karst.core.field.field import Field
from karst.core.landform import LANDFORMS, version_of
from karst.core.mesh.join import joined, welded
from karst.core.mesh.seams import Seams
from karst.core.mesh.styles import STYLES
from karst.core.queries import rays
from karst.core.queries.viewpoint import first_view
from toy_generator import LAKE_LEVEL, LANDMARK, SLOPE, Plain

HOME = ColumnKey(0, 0, 0)


@pytest.fixture
def field(monkeypatch):
    toy_generator.install(monkeypatch)
    return Field(Plain(hill_height=1.0))


def test_the_type_of_a_landform_selects_its_generator(field):
    assert (version_of(field.landform), version_of(LANDFORMS["flat"])) == (toy_generator.VERSION, 2)
    xy = np.array([(0.0, 5), (40, -9)])
    np.testing.assert_allclose(rays.ground_height(field, xy), 1 + SLOPE * xy[:, 0], atol=1e-3)
    np.testing.assert_array_equal(first_view(field, (0.9, 0.0, 0.44)).landmark, LANDMARK.position)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("level", [-1, 0, 2])
def test_it_is_meshed_and_lit_in_every_style_and_level(field, style, level):
    level = max(level, 0) if STYLES[style].blocky else level
    mesh = Pipeline(field, 1.0, style).column(ColumnKey(level, 0, 0)).mesh
    x, _, z = mesh.positions.T
    slack = 2.0**level * (1.0 if STYLES[style].blocky else 0.1)
    np.testing.assert_allclose(z, 1 + SLOPE * x.clip(max=100), atol=slack)
    assert mesh.light.sky.min() > 0.8


def test_it_is_sculpted_and_eroded(field):
    dug = stroked(field, "dig", [(0, 0, 1)], 4)
    assert rays.ground_height(dug, np.zeros((1, 2))) == pytest.approx(-3, abs=0.2)
    eroded = Job(Erosion(dug, np.full(2, -32.0), np.full(2, 32.0), Weather()).steps()).run()
    assert eroded.erosions[0].rise.any()


def test_its_own_water_lies_over_its_low_ground(field):
    water = Pipeline(field, 1.0).column(HOME).water
    assert set(water.positions[:, 2]) == {LAKE_LEVEL}
    x, y, _ = water.positions.T
    assert (x.max(), y[water.depth > 0].max()) == (8, 20)
    np.testing.assert_allclose(water.depth[y <= 20], 2 - SLOPE * x[y <= 20])


def test_an_attribute_that_is_declared_once_survives_walls_joins_welds_and_exports(field):
    pipeline = Pipeline(field, 1.0)
    columns = [pipeline.column(ColumnKey(0, 0, y)) for y in (0, 1)]
    whole = welded(joined([column.mesh for column in columns]))
    np.testing.assert_allclose(whole.attributes["wetness"], whole.positions[:, 1], atol=1e-4)

    walled = pipeline.mesh_with_walls(columns[0], Seams.around(HOME, ()))
    is_buried = walled.attributes["depth"] > 0
    assert set(walled.attributes["wetness"][is_buried]) == {-1}
    np.testing.assert_allclose(
        walled.attributes["wetness"][~is_buried], walled.positions[~is_buried, 1], atol=1
    )

    shell = Lattice(FileSpace(np.eye(3), np.zeros(3)), 2**-8, 1.0).shell_of([whole])
    np.testing.assert_allclose(shell.values["wetness"][:, 0], shell.points[:, 1] * 2**-8, atol=0.01)
