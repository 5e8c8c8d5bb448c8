"""Solids and prints are closed, and hold the right volume."""

from itertools import product

import numpy as np
import pytest

import fields
import scenes
from exports import BOX, read_stl, volume_of_solid
from karst import api
from karst.core.mesh.styles import STYLES
from karst.scene.stored import sculpt_store


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("kind", ["noise", "zeros", "lumps"])
def test_solids_are_manifold_and_add_up_to_their_box(style, kind, tmp_path):
    terrain, random = scenes.small(), np.random.default_rng(len(style + kind))
    sculpt_store.save(terrain.object, fields.random_field(1, kind).sculpt)
    terrain.settings.style = style
    for snapped in (lambda box: box, np.round):
        low, middle, high = snapped(
            np.array([random.uniform(*ends, 3) for ends in ((-7, -4), (-2, 2), (4, 6))])
        )
        volumes = []
        for box in ((low, high), (low, (*high[:2], middle[2])), ((*low[:2], middle[2]), high)):
            points, triangles = read_stl(terrain.export(tmp_path / "a.stl", box, solid=True).files[0])
            np.testing.assert_allclose([points.min(axis=0), points.max(axis=0)], box, atol=1e-4)
            volumes.append(volume_of_solid(points, triangles))
        assert volumes[0] == pytest.approx(volumes[1] + volumes[2], rel=2e-3)
    if style == "BLOCKS":
        centres = np.array(list(product(*map(np.arange, low, high)))) + 0.5
        assert volumes[0] == pytest.approx((terrain.density(centres) > 0).sum(), rel=2e-3)


def test_solids_of_plain_rock_a_turned_terrain_and_a_far_box(tmp_path):
    terrain, path = scenes.small(), tmp_path / "a.stl"
    terrain.export(path, ((0, 0, -90), (3, 4, -85)), solid=True)
    assert volume_of_solid(*read_stl(path)) == 60
    terrain.object.rotation_euler.z, terrain.object.scale, terrain.object.location = (
        0.5,
        (-2, 2, 2),
        (1, 2, 3),
    )
    terrain.export(path, BOX, solid=True)
    assert volume_of_solid(*read_stl(path)) == pytest.approx(16 * 12 * 8, rel=1e-3)
    far = np.add(BOX, (4e6, 0, 0))
    with pytest.raises(api.KarstError, match="Center"):
        terrain.export(path, far, solid=True)
    terrain.export(path, far, solid=True, center=True)
    assert volume_of_solid(*read_stl(path)) == pytest.approx(16 * 12 * 8, rel=1e-3)
    terrain.object.rotation_euler.x = 0.1
    with pytest.raises(api.KarstError, match="tilted"):
        terrain.export(path, BOX)


def test_a_print_is_one_piece_in_millimetres_with_its_base(tmp_path):
    terrain = scenes.small()
    for brush, place, radius in (("dig", (0, 0, -14), 4), ("build", (8, 0, 12), 3), ("dig", (-8, 0, 0), 4)):
        terrain.stroke(brush, [place], radius)
    terrain.export(
        tmp_path / "a.stl",
        ((-20, -10, -1e6), (20, 10, 1e6)),
        preset="print",
        width=80,
        base=2,
        exaggeration=1.5,
    )
    points, triangles = read_stl(tmp_path / "a.stl")
    np.testing.assert_allclose(
        [points.min(axis=0), points.max(axis=0)], [(0, 0, 0), (80, 40, 2 + 4 * 3)], atol=0.3
    )
    assert points[points[:, 2] > 0, 2].min() == pytest.approx(2, abs=1e-3)
    pit = 2 / 3 * np.pi * 4**3 * (2 * 2 * 3)
    assert volume_of_solid(points, triangles) == pytest.approx(
        80 * 40 * points[:, 2].max() - pit, abs=0.06 * pit
    )
