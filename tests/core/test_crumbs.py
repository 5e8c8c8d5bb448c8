"""The crumbs that meshes leave out."""

import numpy as np
import pytest

from fields import stroked
from karst.core.basics.signs import rock_rows
from karst.core.chunks import Chunks
from karst.core.column_grid import ColumnKey
from karst.core.crumbs import MOST_SAMPLES, find_crumbs
from karst.core.field.field import Field
from karst.core.landform import LANDFORMS
from karst.core.mesh.styles import STYLES
from karst.core.sculpt.pieces import _label
from karst.core.shading.materials import TEMPERATE


def by_labels(is_rock):
    labels, _ = _label(is_rock)
    outer = np.ones(is_rock.shape, bool)
    outer[1:-1, 2:-2, 2:-2] = False
    return np.argwhere(is_rock & ~np.isin(labels, labels[outer]))[:, ::-1]


@pytest.mark.parametrize(("share", "are_few"), [(0.3, False), (0.66, True), (0.7, True)])
def test_crumbs_are_the_few_samples_that_are_joined_to_no_side(share, are_few):
    is_rock = np.random.default_rng(1).random((34, 34, 34)) < share
    expected = by_labels(is_rock)
    assert (0 < len(expected) <= MOST_SAMPLES) == are_few
    found = find_crumbs(rock_rows(is_rock.astype(np.float32)))
    np.testing.assert_array_equal(found, expected if are_few else expected[:0])


def holes(surface):
    """How many edges away from a column's rim have no other that runs back along them."""
    _, numbers = np.unique(surface.positions, axis=0, return_inverse=True)
    corners = surface.triangles[
        (abs(surface.positions[surface.triangles, :2] - 15.5) < 14.4).all(axis=(1, 2))
    ]
    inner, whole = (
        {tuple(edge) for edge in numbers.ravel()[each[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)].tolist()}
        for each in (corners, surface.triangles)
    )
    return sum(edge[::-1] not in whole for edge in inner)


def test_a_cliff_s_mesh_has_no_crumbs_and_no_holes_but_what_the_user_builds_stays():
    field = Field(LANDFORMS["karst"]._replace(seed=32))
    xy = np.random.default_rng(0).uniform(-600, 600, (1500, 2))
    cliffs = xy[np.argsort(-field.survey(*xy.T.copy()).surface.crag)[:8]]
    keys = [ColumnKey(0, *place) for place in (cliffs // 32).astype(int).tolist()]

    def crumbs(field, style):
        chunks = Chunks(field, 1.0, STYLES[style], TEMPERATE, None)
        return sum(len(find_crumbs(chunks.signs(key).rock)) for key in keys)

    assert crumbs(field, "BLOCKS") > 0
    assert crumbs(field, "SMOOTH") == 0
    for style in ("SMOOTH", "MARCHING_CUBES"):
        chunks = Chunks(field, 1.0, STYLES[style], TEMPERATE, None)
        assert not sum(holes(chunks.mesh(key).surface) for key in keys)
    middle = (np.array(keys[0][1:]) + 0.5) * 32
    ball = np.append(middle, field.top(middle[None])[0].round() + 60)
    assert crumbs(stroked(field, "build", [ball], 1.2), "SMOOTH") > 0
