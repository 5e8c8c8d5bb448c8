"""What every style must hold to, on random fields round a corner where eight chunks meet."""

from collections import Counter
from itertools import product

import numpy as np
import pytest

import references
from fields import FLAT, alpine, entrance, joined, meshes_round, open_edges, random_field, stroked, welded
from karst.core.light.torches import Torch
from karst.core.mesh import cube
from karst.core.mesh.stacking import mesh_chunk
from karst.core.mesh.styles import STYLES

TORCHES = [
    Torch((x, y, z), (1.0, 0.5, 0.2), 9.0) for x, y, z in product((-3.3, 2.6), (-2.1, 4.4), (-4.2, 1.7))
]
FIELDS = [(seed, *case) for seed, case in enumerate(product(("noise", "zeros", "lumps"), (1.0, 0.5)))]
every_style = pytest.mark.parametrize("style", STYLES)
every_field = pytest.mark.parametrize(
    "field", [random_field(*field) for field in FIELDS], ids=map(str, FIELDS)
)


def directed_edges(faces):
    return list(zip(faces.ravel().tolist(), np.roll(faces, -1, axis=1).ravel().tolist(), strict=True))


def areas(corners):
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2


@every_style
@every_field
def test_closed_without_doubled_hidden_or_empty_faces(field, style):
    meshes = meshes_round(field, (0, 0), style=style)
    points, faces = welded(meshes)
    assert np.abs(open_edges(meshes)[:, :2]).max(axis=1).min() > 31
    assert len(np.unique(np.sort(faces), axis=0)) == len(faces)
    assert np.linalg.norm(areas(points[faces]), axis=1).min() > 0
    assert all(len(np.unique(mesh.triangles)) == len(mesh.positions) for mesh in meshes)
    # Going down, a line enters and leaves rock by turns. A hidden or overlapping face would break that.
    for x, y in np.random.default_rng(0).uniform(-9, 9, (12 if style != "SMOOTH" else 0, 2)):
        _, normals = references.ray_hits(points[faces], np.array([x, y, 40]), np.array([0.01, 0.02, -1]))
        assert (normals @ (0.01, 0.02, -1) < 0).tolist() == [True, False] * (len(normals) // 2) + [True]


@pytest.mark.parametrize("style", ["SMOOTH", "MARCHING_CUBES"])
@every_field
def test_smooth_styles_are_manifold(field, style):
    points, faces = welded(meshes_round(field, (0, 0), style=style))
    assert max(Counter(directed_edges(faces)).values()) == 1
    links = {}
    for a, b, c in np.concatenate([np.roll(faces, turn, axis=1) for turn in range(3)]).tolist():
        links.setdefault(a, {})[b] = c
    for vertex in np.flatnonzero(np.abs(points).max(axis=1) < 12):  # its faces are one fan
        link = links[vertex]
        at = next(iter(link))
        while at in link:
            at = link.pop(at)
        assert not link


@every_style
@every_field
def test_shared_vertices_have_equal_light(field, style):
    meshes = meshes_round(field, (0, 0), style=style, torches=TORCHES)
    light = np.column_stack(
        [joined(meshes, name) for name in ("sky", "occlusion", "torch", "normals", "depth")]
    )
    assert np.isfinite(light).all()
    assert light[:, :5].min() >= 0
    assert light[:, :5].max() <= 1
    assert all(len(np.unique(term)) > 2 for term in light.T[:3])
    # The faces on both sides of an edge agree at its ends. Blocks that only touch, along an edge or at a
    # corner, may have other air on either side, so edges with four faces are left out.
    starts = np.cumsum([0] + [len(mesh.positions) for mesh in meshes])
    own = np.concatenate([mesh.triangles + at for mesh, at in zip(meshes, starts, strict=False)])
    by_place = directed_edges(welded(meshes)[1])
    counts, ends = Counter(by_place), dict(zip(by_place, directed_edges(own), strict=True))
    pairs = np.array([(ends[a, b][0], ends[b, a][1]) for a, b in ends if counts[a, b] == counts[b, a] == 1])
    assert (pairs[:, 0] != pairs[:, 1]).sum() > 300
    np.testing.assert_array_equal(light[pairs[:, 0]], light[pairs[:, 1]])


@every_style
@pytest.mark.parametrize("voxel", [0.5, 1.3, 4.0])
def test_generated_ground_is_closed_and_near_the_field(style, voxel):
    field = alpine()
    centre = np.round(entrance(field)[:2] / (32 * voxel)) * 32 * voxel
    meshes = meshes_round(field, centre, voxel, style)
    if voxel != 1.3:  # where origins and positions round apart
        assert np.abs(open_edges(meshes)[:, :2] - centre).max(axis=1).min() > 31 * voxel
    assert np.abs(field.density(joined(meshes))).max() < (1.0 if STYLES[style].blocky else 0.5) * voxel


@every_style
def test_flat_ground_is_level_open_and_at_zero(style):
    meshes = meshes_round(FLAT, (0, 0), style=style)
    np.testing.assert_allclose(joined(meshes)[:, 2], 0, atol=1e-3)
    np.testing.assert_array_equal(np.concatenate([mesh.light.colours for mesh in meshes]), 1)


@every_style
def test_hollows_are_occluded_and_planes_and_tops_are_not(style):
    field = stroked(FLAT, "build", [(0, 0, 0)], 8, shape="box")
    meshes = meshes_round(field, (0, 0), style=style)
    (x, y, z), occlusion = np.abs(joined(meshes)).T, joined(meshes, "occlusion")
    assert occlusion[(abs(x - 8) < 0.6) & (y < 4) & (z < 0.6)].max() < 0.75
    assert occlusion[(z > 7.5) | (x > 13)].min() == 1
    if style != "BLOCKS":
        for normal in ((0.3, 0.1, 1), (0.5, 0.5, 1), (1, 0.2, 1)):
            plane = stroked(
                FLAT, "flatten", [(0, 0, 0)], 30, plane_normal=tuple(normal / np.linalg.norm(normal))
            )
            meshes = meshes_round(plane, (0, 0), style=style)
            assert joined(meshes, "occlusion")[np.linalg.norm(joined(meshes), axis=1) < 8].min() > 0.95


def test_the_case_table_covers_each_crossed_edge_and_no_other():
    for case in range(256):
        ends = [(start, start + (1 << edge // 4)) for edge, start in enumerate(cube.EDGE_START.tolist())]
        crossed = {edge for edge, (a, b) in enumerate(ends) if (case >> a ^ case >> b) & 1}
        assert set(cube.TRIANGLES[case, : cube.CORNER_COUNT[case]]) == crossed
        assert cube.CORNER_COUNT[case] == 3 * (len(crossed) - 2 * (cube.SHEET[case].max() + 1))


def test_marching_cubes_mesh_a_ball():
    centre = np.array([15.2, 16.7, 14.1])
    offsets = np.moveaxis(np.indices((35, 35, 35))[::-1], 0, -1) - 1 - centre
    samples = (10 - np.linalg.norm(offsets, axis=-1)).astype(np.float32)
    surface = mesh_chunk(samples, STYLES["MARCHING_CUBES"])
    radial = surface.positions - centre
    assert ((surface.positions % 1 == 0).sum(axis=1) == 2).all()
    np.testing.assert_allclose(np.linalg.norm(radial, axis=1), 10, atol=0.02)
    np.testing.assert_allclose(surface.normals, radial / 10, atol=0.03)
    assert np.linalg.det(radial[surface.triangles]).sum() / 6 == pytest.approx(4000 / 3 * np.pi, rel=0.01)
