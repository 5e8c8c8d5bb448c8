"""A render mesh that takes over the last frame's columns is the one that a fresh start gives."""

from dataclasses import replace

import numpy as np
import pytest

import fields
from karst.core.detail.framing import Shot, Views
from karst.core.field.fine_relief import FineRelief
from karst.core.light.torches import Torch
from karst.core.render.render_mesh import RenderMesh
from karst.core.visible import VisiblePipeline

TORCH = Torch((40.0, 0.0, 3.0), (1.0, 0.5, 0.2), 30.0)


def made(field, style, props, older=None, *, keeps=True):
    eyes = np.array([[0.0, 0, 4]])
    views = Views(eyes, np.array([[0, 0.02]]), np.zeros((1, 4, 4)), eyes[:, :2])
    relief = FineRelief(0.15, np.array(props, float))
    pipeline = VisiblePipeline(field, 2.0, style, torches=[TORCH], relief=relief, water_level=-3.0)
    mesh = RenderMesh(pipeline, Shot(views, 400.0, 8.0, relief.props), 6_000_000, {})
    if keeps:
        mesh.keep_columns(older)
    list(mesh.steps())
    return mesh


def arrays(mesh):
    return mesh.positions, mesh.triangles, mesh.light.colours, mesh.depth


@pytest.mark.parametrize(("style", "seed"), [("SMOOTH", 0), ("BLOCKS", 1)])
def test_kept_columns_give_the_same_mesh_and_only_the_reached_ones_are_new(style, seed):
    random, field = np.random.default_rng(seed), fields.landform("flat", hill_height=3.0)
    older = made(field, style, [[(1, 1, -1), (2, 2, 2)]])
    for frame in range(2):
        x, y = random.uniform(20, 90, 2)
        dug = fields.stroked(field, "dig", [(x, y, 0), (x, y, -9), (x - 40, y, -9)], 7)
        field, props = replace(field, sculpt=dug.sculpt), [[(-3, frame, -1), (-2, 2, 2)]]
        kept, fresh = made(field, style, props, older), made(field, style, props, keeps=False)
        assert kept.meshes.keys() == fresh.meshes.keys()
        for ours, theirs in [
            (kept.water, fresh.water),
            *zip(kept.meshes.values(), fresh.meshes.values(), strict=True),
        ]:
            for found, expected in zip(arrays(ours), arrays(theirs), strict=True):
                np.testing.assert_array_equal(found, expected)
        assert 0 < len(set(kept.meshes.values()) & set(older.meshes.values())) < len(kept.meshes) - 1
        older = kept
