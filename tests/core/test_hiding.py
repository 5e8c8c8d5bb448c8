"""Caves that cannot be seen are left unmeshed, and nothing that can be seen changes by that."""

import math
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from fields import FLAT, alpine, entrance, landform, stroked
from karst.core.column_grid import ColumnKey
from karst.core.detail.plan import View, ViewSettings
from karst.core.detail.stream import Stream
from karst.core.field.section import Section
from karst.core.generators.v1.landmarks import cave_entrances
from karst.core.hiding import EVERYWHERE, Sight
from karst.core.light.torches import Torch
from karst.core.mesh.styles import STYLES
from karst.core.plugs import plug_mesh
from karst.core.visible import VisiblePipeline


def keys_round(pipeline, point, level=0, radius=1):
    x, y = (math.floor(value / pipeline.width(level)) for value in point[:2])
    return [ColumnKey(level, x + dx, y + dy) for dx, dy in product(range(-radius, radius + 1), repeat=2)]


def faces(mesh, rows=slice(None)):
    """Each triangle as its corners' places and light."""
    corners = np.column_stack([mesh.positions, mesh.light.colours])[mesh.triangles[rows]]
    return set(map(bytes, corners))


def assert_only_darkness_is_hidden(pipeline, keys):
    """Returns the share of the triangles that are left."""
    shown_count = whole_count = 0
    for key in keys:
        column, whole = pipeline.visible_column(key, Sight()), pipeline.column(key).mesh
        is_lit = whole.light.colours[whole.triangles, :3].any(axis=(1, 2))
        assert faces(whole, is_lit) <= faces(column.mesh) <= faces(whole)
        if column.plug:
            low, high = np.array(column.plug) - whole.origin
            shown = faces(column.mesh)
            is_missing = [
                face not in shown
                for face in map(
                    bytes, np.column_stack([whole.positions, whole.light.colours])[whole.triangles]
                )
            ]
            missing = whole.positions[whole.triangles[is_missing]]
            assert ((missing >= low - 1e-3) & (missing <= high + 1e-3)).all()
            assert not (whole.positions[whole.triangles[is_lit], 2] < high[2]).all(axis=1).any()
        shown_count += len(column.mesh.triangles)
        whole_count += len(whole.triangles)
    return shown_count / whole_count


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize(("name", "voxel"), [("alpine", 1.0), ("karst", 2.0), ("coast", 0.7)])
def test_all_that_is_hidden_is_dark_and_lies_in_the_plug(name, voxel, style):
    field = landform(name)
    pipeline = VisiblePipeline(field, voxel, style)
    assert (
        assert_only_darkness_is_hidden(pipeline, keys_round(pipeline, next(cave_entrances(field, 3000))[0]))
        < 0.95
    )


@pytest.mark.parametrize("level", [0, -1])
def test_level_ground_loses_most_of_its_triangles(level):
    pipeline = VisiblePipeline(alpine(), 1.0)
    assert assert_only_darkness_is_hidden(pipeline, keys_round(pipeline, (0, 0), level)) < 0.5


def deep_cave(field):
    points = np.random.default_rng(0).uniform((0, 0, -70), (64, 64, -50), (4000, 3))
    return points[field.density(points).argmin()]


@pytest.mark.parametrize("cause", ["shaft", "torch", "section"])
def test_a_cave_shows_once_light_reaches_it(cause):
    field, torches = alpine(), []
    x, y, z = cave = deep_cave(field)
    if cause == "shaft":
        field = stroked(field, "dig", [(x, y, 30), (x, y, z)], 3)
    elif cause == "torch":
        torches = [Torch((x, y, z), (1.0, 1.0, 1.0), 20.0)]
    else:
        field = replace(field, section=Section((x, y, z), ((1, 0, 0), (0, 1, 0), (0, 0, 1)), (9.0, 9.0, 9.0)))
    pipeline = VisiblePipeline(field, 1.0, torches=torches)
    assert_only_darkness_is_hidden(pipeline, keys_round(pipeline, cave))


def test_an_eye_sees_all_caves_from_within_one_some_at_a_mouth_and_none_in_the_open():
    field = alpine()
    pipeline, mouth = VisiblePipeline(field, 1.0), entrance(field)
    assert pipeline.revealed_to(deep_cave(field)[None]) == (EVERYWHERE,)
    assert len(pipeline.revealed_to(mouth[None])) == 1
    assert pipeline.revealed_to(np.array([(0.0, 0.0, 3.0), mouth + (0, 0, 500)])) == ()  # noqa: RUF005


def test_an_eye_is_never_inside_a_plug_and_caves_stay_once_they_show():
    field, extent = alpine(), ViewSettings(1.0, 3, 300.0)
    x, y, z = deep_cave(field).tolist()
    stream = Stream(field, extent, View((x, y, 20.0), (0.0, 1.0, 0.0)))
    stream.work(math.inf)
    assert all(column.plug for key, column in stream.columns.items() if not key.level)
    for height in np.arange(20.0, z, -1.3).tolist():
        stream.follow(field, extent, View((x, y, height), (0.0, 1.0, 0.0)))
        plugs = np.array([column.plug for column in stream.columns.values() if column.plug]).reshape(-1, 2, 3)
        assert not ((plugs[:, 0] < stream.view.eye) & (plugs[:, 1] > stream.view.eye)).all(axis=1).any()
    stream.work(math.inf)
    assert stream.plugs is None
    stream.follow(field, extent, View((x, y, 20.0), (0.0, 1.0, 0.0)))
    stream.work(math.inf)
    assert stream.plugs is None


def test_ground_without_caves_has_no_plugs():
    assert VisiblePipeline(FLAT, 1.0).visible_column(ColumnKey(0, 0, 0), Sight()).plug is None


def test_plugs_face_outwards_and_hold_their_boxes_volume():
    mesh = plug_mesh([((1, 2, 3), (2, 4, 6)), ((1e5, 0, -9), (1e5 + 2, 2, -7))])
    a, b, c = mesh.positions.astype(float)[mesh.triangles].transpose(1, 0, 2)
    areas = np.cross(b - a, c - a) / 2
    assert (a * areas).sum() / 3 == pytest.approx(6 + 8)
    np.testing.assert_allclose(
        areas / np.linalg.norm(areas, axis=1)[:, None], mesh.normals[mesh.triangles[:, 0]]
    )
