from itertools import product

import numpy as np
import pytest

import references
from fields import FLAT, alpine, entrance, joined, meshes_round, random_field, stroked, welded, with_blocks
from karst.core.basics.jobs import Job
from karst.core.queries import rays
from karst.core.queries.block_ground import BlockGround
from karst.core.sculpt.pieces import find_pieces
from karst.core.shading.materials import MATERIALS


def rock_in(field, low, high, size=1.0):
    """Indexed [x, y, z]."""
    places = np.stack(np.meshgrid(*map(np.arange, low, high), indexing="ij"), axis=-1)
    return field.density((places.reshape(-1, 3) + 0.5) * size).reshape(places.shape[:3]) > 0


def faces_of(meshes):
    """Each triangle's corners, normal and block."""
    corners = np.concatenate([joined([mesh])[mesh.triangles] for mesh in meshes])
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    return corners, normals, np.floor(corners.mean(axis=1) - normals / 2).astype(int)


@pytest.mark.parametrize("kind", ["noise", "zeros"])
def test_blocks_have_exactly_their_visible_faces(kind):
    field = random_field(3, kind, 0.5)
    _, normals, blocks = faces_of(meshes_round(field, (0, 0), style="BLOCKS"))
    rock, expected = rock_in(field, (-12,) * 3, (12,) * 3), []
    for step in np.concatenate([np.eye(3, dtype=int), -np.eye(3, dtype=int)]):
        seen = np.argwhere(rock & ~np.roll(rock, -step, (0, 1, 2))) - 12
        expected += [(*block, *step) for block in seen if abs(block).max() < 11] * 2
    made = np.column_stack([blocks, normals])[abs(blocks).max(axis=1) < 11]
    assert sorted(map(tuple, made)) == sorted(expected)


@pytest.mark.parametrize(
    "field", [random_field(4, "lumps"), stroked(FLAT, "dig", [(3, 0, 0), (0, 0, -6), (-24, 9, -6)], 3)]
)
def test_block_light_matches_the_rules(field):
    meshes = meshes_round(field, (0, 0), style="BLOCKS")
    low = np.array([-50, -50, -30])
    rock = rock_in(field, low, (50, 50, 14))
    cells = references.block_sky(rock)
    checked = set()
    for mesh in meshes:
        corners, normals, _ = faces_of([mesh])
        for face in np.flatnonzero(corners[:, :, 2].any(axis=1)):
            for vertex, point in zip(mesh.triangles[face], corners[face], strict=True):
                round_it = (point - 1 - low).astype(int) + references.CORNERS
                in_front = (references.CORNERS - 0.5) @ normals[face] > 0
                air = ~rock[tuple(round_it.T)]
                # The rule as written, wherever all the air is before this face and in one piece.
                if not air[~in_front].any() and (air.sum() != 2 or np.ptp(round_it[air], axis=0).sum() == 1):
                    expected = cells[tuple(round_it[in_front].T)].mean()
                    assert mesh.light.sky[vertex] * mesh.light.occlusion[vertex] == pytest.approx(expected)
                    checked.add(expected)
    assert len(checked) > 25


def test_the_shading_round_a_block_is_symmetric():
    for mesh in meshes_round(with_blocks(FLAT, "build", [(0, 0, 0), (-5, -1, 0)]), (0, 0), style="BLOCKS"):
        light = mesh.light.colours[mesh.triangles, 0]
        corners = mesh.positions[mesh.triangles]
        opposite = np.linalg.norm(np.roll(corners, 1, 1) - np.roll(corners, -1, 1), axis=2) > 1.2
        # A quad's one dark corner is never on its diagonal, whichever corner that is.
        lone = (light < 1).sum(axis=1) == 1
        on_floor = lone & (corners[:, :, 2].max(axis=1) == 0) & (light.min(axis=1) == 0.75)
        quads = light.reshape(-1, 6)
        single = np.repeat(
            [len(set(mesh.triangles.reshape(-1, 6)[i][quads[i] < 1])) == 1 for i in range(len(quads))], 2
        )
        assert (on_floor & single).any()
        assert (opposite == (light < 1))[on_floor & single].all()


@pytest.mark.parametrize("size", [0.5, 1.0, 1.3, 4.0])
def test_single_blocks_come_and_go_and_leave_their_neighbours(size):
    field, random = alpine(), np.random.default_rng(0)
    low = np.floor(entrance(field) / size).astype(int) - (3, 3, 4)
    expected = rock_in(field, low - 2, low + 7, size)
    for place in random.integers(0, 4, (40, 3)):
        at = tuple(place + 2)
        field = with_blocks(field, "dig" if expected[at] else "build", [low + place], size)
        expected[at] = not expected[at]
        np.testing.assert_array_equal(rock_in(field, low - 2, low + 7, size), expected)


def test_placed_blocks_hold_together():
    field = with_blocks(FLAT, "build", [(0, 0, 0), (0, 0, 1), (1, 0, 1), (5, 5, 5)])
    assert len(Job(find_pieces(field)).run()) == 1


def materials_by_block(meshes):
    found = {}
    for block, material in zip(faces_of(meshes)[2].tolist(), joined(meshes, "materials"), strict=True):
        assert found.setdefault(tuple(block), list(MATERIALS)[material]) == list(MATERIALS)[material]
    return found


def test_each_block_has_one_material_across_chunks():
    field = alpine()
    field = stroked(field, "paint", [entrance(field)], 6, material="snow")
    found = set(materials_by_block(meshes_round(field, entrance(field), style="BLOCKS")).values())
    assert found >= {"soil", "grass", "rock", "snow", "gravel"}
    assert (
        len(set(materials_by_block(meshes_round(random_field(0, "noise"), (0, 0), style="BLOCKS")).values()))
        > 2
    )


def test_digging_shows_soil_then_rock_and_placed_blocks_keep_their_material():
    field = with_blocks(FLAT, "dig", [(0, 0, -z) for z in range(1, 8)])
    field = with_blocks(with_blocks(field, "build", [(3, 0, 0)], material="snow"), "paint", [(-1, 3, -1)])
    found = materials_by_block(meshes_round(field, (0, 0), style="BLOCKS"))
    assert [found[-1, 0, -z] for z in (1, 2, 4, 6)] == ["grass", "soil", "soil", "rock"]
    assert [found[block] for block in ((3, 0, 0), (2, 0, -1), (-1, 3, -1), (0, 3, -1))] == [
        "snow",
        "grass",
        "rock",
        "grass",
    ]


@pytest.mark.parametrize("slope", [(0.2, 0.07), (0.5, 0), (0.6, -0.35), (1, 0)])
def test_slopes_follow_ground_up_to_45_degrees_without_walls(slope):
    normal = np.array([*slope, 1]) / np.linalg.norm([*slope, 1])
    plane = stroked(FLAT, "flatten", [(0, 0, 0.1)], 30, plane_normal=tuple(normal))
    corners, normals, _ = faces_of(meshes_round(plane, (0, 0), style="SLOPES"))
    inside = np.linalg.norm(corners, axis=2).max(axis=1) < 12
    assert normals[inside, 2].min() > 0.5
    assert abs(corners[inside] @ (*slope, 1) - 0.1).max() <= max(0.26, np.abs(slope).sum() / 2)
    assert not (corners * (1, 1, 2) % 1).any()


def test_steep_ground_keeps_its_height_and_saddles_their_shape():
    normal = np.array([3, 0, 1]) / np.sqrt(10)
    cliff = stroked(FLAT, "flatten", [(0, 0, 0)], 30, plane_normal=tuple(normal))
    points = joined(meshes_round(cliff, (0, 0), style="SLOPES"))
    assert abs(points[np.linalg.norm(points, axis=1) < 12] @ normal).max() < 0.6
    shapes = set()
    for mesh in meshes_round(random_field(0, "lumps"), (0, 0), style="SLOPES"):
        corners, normals, _ = faces_of([mesh])
        tops = corners[normals[:, 2] > 0].reshape(-1, 6, 3)[:, [0, 1, 2, 5], 2]
        shapes.update(map(tuple, (tops - np.floor(tops.min(axis=1, keepdims=True))).tolist()))
    assert {(0.5,) * 4, (0, 0, 0.5, 0.5), (0.5, 0.5, 1.5, 1.5), (0.5, 0, 0.5, 0)} <= shapes


@pytest.mark.parametrize(("style", "size"), list(product(["BLOCKS", "SLOPES"], [0.5, 1.0, 3.0])))
def test_rays_and_heights_meet_the_mesh(style, size):
    random = np.random.default_rng(0)
    lumpy = FLAT
    for brush in ("build", "dig") * 8:
        lumpy = stroked(lumpy, brush, random.uniform(-7, 7, (2, 3)), random.uniform(1, 3))
    for field, near in ((lumpy, np.zeros(3)), (alpine(), entrance(alpine()))):
        centre = np.array([*np.round(near[:2] / (32 * size)) * 32 * size, 0])
        centre[2] = field.base_height(centre[None, :2])[0]
        points, faces = welded(meshes_round(field, centre, size, style))
        ground, corners, hits = BlockGround(field, size, style == "SLOPES"), points[faces], 0
        for origin in centre + random.uniform(-5, 5, (25, 3)):
            direction = random.normal(size=3)
            direction /= np.linalg.norm(direction)
            distances, normals = references.ray_hits(corners, origin, direction)
            hit = rays.raycast(ground, origin, direction, 10)
            assert (hit is not None) == bool(len(distances) and distances[0] <= 10)
            if hit:
                hits += 1
                assert hit.distance == pytest.approx(distances[0], abs=1e-3)
                np.testing.assert_allclose(hit.normal, normals[0], atol=1e-3)
            top = 900 - references.ray_hits(corners, np.array([*origin[:2], 900]), np.array([0, 0, -1]))[0][0]
            assert rays.ground_height(ground, origin[None, :2])[0] == pytest.approx(top, abs=1e-3)
        assert hits > 5
