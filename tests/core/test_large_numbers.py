"""Sizes at which 32 bits overflow. `narrow_integers` gives numpy the default that it has on Windows."""

import os

import numpy as np
import pytest

from karst.core.detail import levels
from karst.core.export.shell import Shell
from karst.core.mesh.nearest import TriangleTree
from karst.core.mesh.topology import edge_keys, twins_of


def sheet(side):
    """Return the points and triangles of a level square of cells, each a metre wide."""
    y, x = np.divmod(np.arange((side + 1) ** 2, dtype=np.int64), side + 1)
    firsts = np.flatnonzero((x < side) & (y < side))
    triangles = firsts[:, None] + [0, 1, side + 2, 0, side + 2, side + 1]
    return np.column_stack([x, y, 0 * x]), triangles.reshape(-1, 3)


@pytest.mark.skipif("KARST_NARROW_INTEGERS" not in os.environ, reason="integers are as this numpy has them")
def test_the_core_runs_with_narrow_default_integers():
    assert levels._QUARTERS.dtype == np.int32


def test_distances_to_a_mesh_of_many_triangles():
    points, triangles = sheet(210)
    places = np.random.default_rng(0).uniform(0, 210, (500, 3))
    assert TriangleTree.build(points, triangles).distances(places, 1000) == pytest.approx(places[:, 2])


def test_an_edge_key_holds_both_points():
    starts, ends = np.array([[70_000, 3], [5, 80_000]], np.int32)
    assert edge_keys(starts, ends).tolist() == [5 * 2**32 + 70_000, 3 * 2**32 + 80_000]


@pytest.mark.parametrize("tidied", [Shell.compact, Shell.welded, lambda shell: shell.welded_at([True])])
def test_a_tidied_shell_is_open_only_at_its_rim(tidied):
    points, triangles = sheet(8)
    shell = tidied(Shell(points, triangles, np.zeros(len(triangles), np.uint8), {}))
    assert (twins_of(shell.triangles) < 0).sum() == 4 * 8
