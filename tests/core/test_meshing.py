import numpy as np
import pytest

import references
from fields import FLAT, alpine, entrance, joined, landform, meshes_round, open_edges, stroked
from karst.core.chunks import Chunks
from karst.core.column_grid import ColumnKey
from karst.core.columns import Pipeline
from karst.core.field.fine_relief import FineRelief
from karst.core.mesh.stacking import mesh_chunk
from karst.core.mesh.styles import STYLES
from karst.core.shading.materials import TEMPERATE


def surface_nets(samples):
    return mesh_chunk(samples, STYLES["SMOOTH"])


def blobs(seed):
    random = np.random.default_rng(seed)
    z, y, x = np.indices((34, 34, 34)) - 1.0
    centres = np.concatenate([random.uniform(0, 32, (2, 3)), [(0, 0, 0), (32, 32, 32)]])
    return np.max(
        [3.3 - np.sqrt((x - a) ** 2 + (y - b) ** 2 + (z - c) ** 2) for a, b, c in centres], axis=0
    ).astype(np.float32)


@pytest.mark.parametrize("seed", range(3))
def test_surface_nets_match_the_reference(seed):
    samples = blobs(seed) + np.random.default_rng(seed).normal(0, 0.02, (34, 34, 34)).astype(np.float32)
    surface, quads = surface_nets(samples), references.surface_nets(samples)
    made = surface.positions[surface.triangles.reshape(-1, 6)[:, [0, 1, 2, 5]]]
    assert len(made) == len(quads) > 100
    for quad in made:
        expected = quads[np.abs(quads.mean(axis=1) - quad.mean(axis=0)).sum(axis=1).argmin()]
        assert min(np.abs(np.roll(expected, turn, axis=0) - quad).max() for turn in range(4)) < 3e-4
        assert np.linalg.norm(quad[0] - quad[2]) <= np.linalg.norm(quad[1] - quad[3]) + 1e-5
    assert len(np.unique(surface.triangles)) == len(surface.positions)


def test_normals_follow_the_field():
    offsets = np.moveaxis(np.indices((34, 34, 34))[::-1], 0, -1) - 1 - (15.2, 16.7, 14.1)
    surface = surface_nets((10 - np.linalg.norm(offsets, axis=-1)).astype(np.float32))
    radial = surface.positions - (15.2, 16.7, 14.1)
    assert ((radial * surface.normals).sum(axis=1) / np.linalg.norm(radial, axis=1)).min() > np.cos(
        np.sqrt(3) / 2 / 10
    )  # the angle that half a cell makes at the centre


def test_samples_of_zero_and_pure_noise_give_finite_vertices():
    surface = surface_nets(np.random.default_rng(0).integers(-1, 2, (34, 34, 34)).astype(np.float32))
    assert np.isfinite(surface.positions).all()
    np.testing.assert_allclose(np.linalg.norm(surface.normals, axis=1), 1, atol=1e-5)


def rough_corner(field, near):
    """The field with narrow pits and lumps round a corner where four columns meet."""
    corner = np.round(np.array(near[:2]) / 64) * 64
    centre, random = np.array([*corner, field.base_height(corner[None])[0]]), np.random.default_rng(1)
    for brush, radius in (("build", 5), ("dig", 4), ("dig", 1), ("dig", 0.9), ("dig", 1.3)):
        field = stroked(field, brush, centre + random.uniform(-1, 1, (3, 3)) * (5, 5, 12), radius)
    return field, centre


@pytest.mark.parametrize("voxel", [0.5, 1.0, 2.0])
@pytest.mark.parametrize("place", ["cave", (-640, -1920), (1e6, -1e6)])
def test_chunks_agree_exactly_on_shared_vertices(place, voxel):
    field, centre = rough_corner(alpine(), entrance(alpine()) if place == "cave" else place)
    meshes = meshes_round(field, centre, voxel)
    assert np.abs(open_edges(meshes)[:, :2] - centre[:2] + voxel / 2).max(axis=1).min() > 31.4 * voxel
    positions = joined(meshes)
    places = len(np.unique(positions, axis=0))
    assert places < len(positions) - 100
    rest = [joined(meshes, name) for name in ("normals", "sky", "depth")]
    assert len(np.unique(np.column_stack([positions, *rest]), axis=0)) == places


def test_ground_1000_km_out_is_as_fine_as_at_the_origin():
    near, far = (meshes_round(stroked(FLAT, "dig", [(x + 0.3, 0.2, -1)], 4), (x, 0)) for x in (0, 1e6))
    np.testing.assert_allclose(joined(far) - (1e6, 0, 0), joined(near), atol=1e-3)


def test_depth_is_below_the_generated_surface():
    meshes = meshes_round(stroked(FLAT, "dig", [(0, 0, 0), (0, 0, -20)], 4), (0, 0))
    np.testing.assert_allclose(joined(meshes, "depth"), (-joined(meshes)[:, 2]).clip(0), atol=1e-4)
    field = alpine(cave_radius=0.0)
    assert np.percentile(joined(meshes_round(field, entrance(alpine())), "depth"), 99) < 0.5


@pytest.mark.parametrize("level", [-2, 1])
def test_each_level_doubles_the_voxel_size(level):
    column = Pipeline(alpine(), 0.5).column(ColumnKey(level, 2, -3))
    expected = Pipeline(alpine(), 0.5 * 2**level).column(ColumnKey(0, 2, -3))
    np.testing.assert_array_equal(column.mesh.positions, expected.mesh.positions)
    assert column.mesh.origin == expected.mesh.origin


@pytest.mark.parametrize("style", ["SMOOTH", "MARCHING_CUBES", "SLOPES"])
@pytest.mark.parametrize("name", ["alpine", "karst", "floating"])
def test_no_chunk_that_is_skipped_has_any_surface(name, style):
    field = landform(name)
    x, y, _ = entrance(alpine()) if name == "alpine" else (150, -330, 0)
    relief = FineRelief(0.3, np.empty((0, 2, 3)))
    chunks, skipped = Chunks(field, 1.0, STYLES[style], TEMPERATE, relief), 0
    for level in (-2, -1, 0, 1) if style == "SMOOTH" else (0,):
        key = ColumnKey(level, int(x // chunks.width(level)), int(y // chunks.width(level)))
        low, high = (int(end // chunks.width(level)) for end in chunks.field_grid(key).extent)
        for z in set(range(low - 1, high + 2)).difference(chunks._heights(key)):
            grid, zs = chunks.field_grid(key), chunks._zs(key, z, z)
            samples = grid.sample(zs)
            if level < 0:
                relief.add(samples, (*chunks.axes(key), zs), grid.survey.surface, (chunks.voxel(level), 1.0))
            assert not len(mesh_chunk(samples, STYLES[style]).triangles)
            skipped += 1
    assert skipped
