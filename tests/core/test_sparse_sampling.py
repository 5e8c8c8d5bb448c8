"""Meshing a column from its signs and a few densities, or in parts, gives the same faces as all at once."""

from collections import Counter

import numpy as np
import pytest

from fields import alpine, entrance, landform, stroked
from karst.core.basics.signs import marked_layers, needed_samples, pack, rock_rows, unpack
from karst.core.chunks import Chunks
from karst.core.column_grid import ColumnKey
from karst.core.columns import Pipeline
from karst.core.field.field_grid import FieldGrid
from karst.core.generators.v1.landmarks import cave_entrances
from karst.core.generators.v1.settings import LANDFORMS
from karst.core.mesh.grid import CHUNK
from karst.core.mesh.parts import Part, chunk_ranges, samples_covering
from karst.core.mesh.stacking import mesh_chunk
from karst.core.mesh.styles import STYLES
from karst.core.shading.materials import TEMPERATE


def flags(words):
    return (words[..., None] >> np.arange(words.shape[1]) & 1).astype(bool)


def key_at(point, width=CHUNK, level=0):
    return ColumnKey(level, int(point[0] // width), int(point[1] // width))


def test_the_needed_samples_are_the_corners_of_crossed_cells():
    random = np.random.default_rng(0)
    samples = random.normal(-2.5, 1, (9, 35, 35)).astype(np.float32)
    samples[:3] = -1
    rock, owned = rock_rows(samples), rock_rows(random.normal(-1, 1, samples.shape).astype(np.float32))
    assert (flags(rock) == (samples > 0)).all()
    expected, is_owned = np.zeros(samples.shape, bool), flags(owned)
    for z, y, x in np.ndindex(8, 34, 34):
        cell = np.s_[z : z + 2, y : y + 2, x : x + 2]
        expected[cell] |= 0 < (samples[cell] > 0).sum() < 8 and is_owned[cell].any()
    needed = needed_samples(rock, owned, False)
    assert (flags(needed) == expected).all()
    assert marked_layers(needed) == (2, 9)
    padded = np.pad(expected, 1)
    wider = np.any([np.roll(padded, step, axis) for step in (-1, 0, 1) for axis in range(3)], axis=0)
    assert (flags(needed_samples(rock, owned, True)) == wider[1:-1, 1:-1, 1:-1]).all()
    restored = np.zeros_like(samples)
    unpack(pack(samples, needed), needed, restored)
    assert (restored == samples * expected).all()


@pytest.mark.parametrize("name", LANDFORMS)
def test_signs_and_filled_densities_have_the_bits_of_the_whole_grid(name):
    random = np.random.default_rng(list(LANDFORMS).index(name))
    field = landform(name, int(random.integers(1000))).without(islands=True)
    mouths = [each[0] for each, _ in zip(cave_entrances(field, 1500), range(3), strict=False)]
    for place in [*mouths, *random.uniform(-1e6, 1e6, (3, 2))]:
        voxel = random.choice([0.3, 1.0, 2.5])
        xs, ys = (at + (np.arange(34) - 17) * voxel for at in place[:2])
        grid = FieldGrid(field, xs, ys, 2 * voxel)
        low, high = grid.extent
        zs = np.arange(low - 5, high + 5, voxel)
        whole = grid.sample(zs)
        assert (grid.signs(zs) == rock_rows(whole)).all()
        needed = rock_rows(random.normal(0, 1, whole.shape).astype(np.float32))
        filled = np.full_like(whole, np.nan)
        grid.fill_in(zs, needed, filled)
        assert (filled[flags(needed)] == whole[flags(needed)]).all()


def edited():
    field = alpine()
    mouth = entrance(field)
    field = stroked(field, "dig", [mouth + (0, 0, 9), mouth + (3, 3, -9)], 3)  # noqa: RUF005
    return stroked(field, "build", [mouth + (0, 0, 200)], 4), mouth  # noqa: RUF005


@pytest.mark.parametrize("style", STYLES.values(), ids=STYLES)
@pytest.mark.parametrize("name", ["edited", "floating"])
def test_a_column_has_the_meshes_of_its_wholly_sampled_chunks(name, style):
    field, point = edited() if name == "edited" else (landform(name), (150, -330))
    chunks, key = Chunks(field, 1.0, style, TEMPERATE, None), key_at(point)
    surface = chunks.mesh(key).surface
    grid = chunks.field_grid(key)
    low, high = (int(end // CHUNK) for end in grid.extent)
    expected = []
    for z in range(low - 1, high + 2):
        own = mesh_chunk(grid.sample(chunks._zs(key, z, z)), style)
        expected.append(np.hstack([own.positions + (0, 0, z * CHUNK), own.normals])[own.triangles])  # noqa: RUF005
    assert len(surface.triangles) > 1000
    found = np.hstack([surface.positions, surface.normals])[surface.triangles]
    np.testing.assert_array_equal(found, np.concatenate(expected))


def faces(mesh):
    return Counter(map(bytes, np.column_stack([mesh.positions, mesh.light.colours])[mesh.triangles]))


@pytest.mark.parametrize("style", STYLES)
def test_a_box_and_the_rest_have_each_face_once_and_the_box_is_covered(style):
    field, mouth = edited()
    low, high = mouth - (21.3, 6.6, 9.1), mouth + (4.2, 18.9, 7.7)  # noqa: RUF005
    box = samples_covering(low, high, 0.9)
    xs, ys, _ = chunk_ranges(box)
    keys = [ColumnKey(0, x, y) for x in xs for y in ys]
    (batch,) = Pipeline(field, 0.9, style).batches(keys, Part(box), 99)
    pipeline = Pipeline(field, 0.9, style)
    for column in batch:
        rest = pipeline.column(column.key, Part(holes=(box,))).mesh
        assert faces(column.mesh) + faces(rest) == faces(pipeline.column(column.key).mesh)
        outside = rest.positions[rest.triangles].mean(axis=1) + rest.origin
        assert not ((outside > low) & (outside < high)).all(axis=1).any()
        inside = column.mesh.positions + column.mesh.origin
        assert ((inside > low - 3 * 0.9) & (inside < high + 3 * 0.9)).all()


@pytest.mark.parametrize("style", STYLES)
def test_light_nodes_are_the_same_whether_or_not_they_share_a_columns_survey(style):
    key = key_at(entrance(alpine()))
    sharing, alone = Pipeline(alpine(), 1.0, style), Pipeline(alpine(), 1.0, style)
    sharing._chunks.signs(key)
    shared, own = (each._lighting.lattice(0).tile(key[1:]) for each in (sharing, alone))
    np.testing.assert_array_equal(shared.fill, own.fill)
