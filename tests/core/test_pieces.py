from dataclasses import replace

import numpy as np
import pytest

from fields import FLAT, alpine, entrance, joined, meshes_round, open_edges, stroked
from karst.core.basics.jobs import Job
from karst.core.queries import rays
from karst.core.sculpt import pieces


def loose_in(field):
    search = Job(pieces.find_pieces(field))
    assert list(search.steps)[-1] == 1
    return search.result


def test_an_arch_is_loose_only_when_both_legs_are_cut():
    arch = stroked(FLAT, "build", [(-50, 3, 0), (-50, 3, 20), (50, 3, 20), (50, 3, 0)], 3)
    one_leg = stroked(arch, "dig", [(-50, 3, 8)], 5)
    assert not loose_in(arch)
    assert not loose_in(one_leg)
    cut = stroked(one_leg, "dig", [(50, 3, 8)], 5)
    (piece,) = found = loose_in(cut)
    assert np.ptp(piece.samples[:, 0]) > 100

    cleared = replace(cut, sculpt=pieces.sculpt_without(cut, found))
    assert not loose_in(cleared)
    stumps = joined(meshes_round(cut, (50, 0)))
    np.testing.assert_array_equal(joined(meshes_round(cleared, (50, 0))), stumps[stumps[:, 2] < 8])
    assert joined(meshes_round(cleared, (0, 0)), "sky").min() == 1


def test_a_peak_cut_from_generated_ground_is_loose_far_beyond_the_edits():
    field = alpine(cave_radius=0.0, overhang=0.0)
    xy = np.random.default_rng(0).uniform(-2000, 2000, (100_000, 2))
    peak = np.array([*xy[field.base_height(xy).argmax()], field.base_height(xy).max()])
    cut = field
    for y in range(-120, 121, 6):
        cut = stroked(cut, "dig", peak + np.array([(-120, y, -26), (120, y, -26)]), 4, shape="box")
    found = loose_in(cut)
    assert max(piece.samples[:, 2].max() for piece in found) > peak[2] - 2
    assert (
        rays.ground_height(replace(cut, sculpt=pieces.sculpt_without(cut, found)), peak[None, :2])[0]
        < peak[2] - 29
    )


def test_tunnels_cut_nothing_loose():
    mouth = entrance(alpine())
    assert not loose_in(stroked(alpine(), "dig", [mouth - (0, 0, 30), mouth - (0, 60, 50)], 3))


def test_a_piece_becomes_a_closed_mesh_round_its_centre_of_mass():
    field = stroked(FLAT, "build", [(31.2, -0.4, 30.5)], 8)
    mesh, volume = pieces.make_piece_mesh(field, *loose_in(field))
    assert not len(open_edges([mesh]))
    assert len(np.unique(mesh.positions, axis=0)) == len(mesh.positions)
    assert volume == pytest.approx(4 / 3 * np.pi * 8**3, rel=0.03)
    np.testing.assert_allclose(mesh.origin, (31.2, -0.4, 30.5), atol=0.02)
