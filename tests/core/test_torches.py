import math
from itertools import product

import numpy as np
import pytest

import references
from fields import (
    FLAT,
    alpine,
    entrance,
    joined,
    made_afresh,
    meshes_round,
    random_field,
    stroked,
    with_blocks,
)
from karst.core import chunks
from karst.core.detail import plan
from karst.core.detail.plan import ViewSettings
from karst.core.detail.stream import Stream
from karst.core.light.torches import Torch
from karst.core.mesh.styles import STYLES

WHITE = (1.0, 1.0, 1.0)
every_style = pytest.mark.parametrize("style", STYLES)


def lit(field, style, *torches, voxel=1.0):
    meshes = meshes_round(field, (0, 0), voxel, style, torches)
    return joined(meshes), joined(meshes, "torch")


@every_style
@pytest.mark.parametrize("voxel", [0.5, 1.0, 2.0])
def test_in_the_open_light_is_round_and_each_channel_takes_its_brightest(style, voxel):
    torches = Torch((1.3, -2.2, 1.5), (1.0, 0.5, 0.0), 12.0), Torch((-4.0, 3.0, 2.0), (0.2, 0.6, 1.0), 7.5)
    points, colours = lit(FLAT, style, *torches, voxel=voxel)
    levels = [
        (1 - np.linalg.norm(points - torch.position, axis=1) / torch.reach).clip(0) for torch in torches
    ]
    expected = np.max(
        [np.outer(level, torch.colour) for level, torch in zip(levels, torches, strict=True)], axis=0
    )
    np.testing.assert_allclose(colours, expected, atol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_the_flood_matches_a_plain_search(seed):
    field, axis = random_field(seed, "lumps"), np.arange(-16, 17)
    samples = np.stack(np.meshgrid(axis, axis, axis, indexing="ij"), axis=-1)
    air = field.density(samples.reshape(-1, 3).astype(float)).reshape(samples.shape[:3]) <= 0
    start = min(samples[air].tolist(), key=lambda at: math.dist(at, (0, 0, -3)))
    detours = references.steps_from(air, (samples == start).all(axis=-1)) - abs(samples - start).sum(axis=-1)
    points, colours = lit(field, "MARCHING_CUBES", Torch(tuple(map(float, start)), WHITE, 11.0))
    checked = []
    for point, colour in zip(points, colours[:, 0], strict=True):
        if abs(point).max() < 15:
            corners = tuple((np.floor(point).astype(int) + 16 + references.CORNERS).T)
            levels = (1 - (math.dist(point, start) + detours[corners][air[corners]]) / 11).clip(0)
            assert levels.min() - 1e-5 <= colour <= levels.max() + 1e-5
            checked.append(colour < 1 - math.dist(point, start) / 11 - 0.1)
    assert sum(checked) > 50, "many are in shadow"


@every_style
@pytest.mark.parametrize("seed", range(4))
def test_no_light_passes_a_wall_one_voxel_thick(style, seed):
    random = np.random.default_rng(seed)
    normal = np.array([1.0, 0, 0]) if seed == 0 else random.normal(size=3)
    normal /= np.linalg.norm(normal)
    middle, field = random.uniform(-1, 1, 3) - (0, 0, 20), FLAT
    for side in (-1, 1):  # two balls of air, one metre apart
        field = stroked(field, "dig", [middle + side * 7.5 * normal], 7)
    meshes = meshes_round(
        field, (0, 0), style=style, torches=[Torch(tuple(middle + 1.6 * normal), WHITE, 14.0)]
    )
    faces = np.concatenate([joined([mesh])[mesh.triangles] for mesh in meshes])
    colours = np.concatenate([joined([mesh], "torch")[mesh.triangles] for mesh in meshes])
    facing = np.cross(faces[:, 1] - faces[:, 0], faces[:, 2] - faces[:, 0])
    in_air = faces.mean(axis=1) + 0.4 * facing / np.linalg.norm(facing, axis=1, keepdims=True)
    beyond = (in_air - middle) @ normal < 0
    assert colours[~beyond].max() > 0.8
    assert colours[beyond].max() == 0


@pytest.mark.parametrize("style", ["BLOCKS", "SLOPES"])
def test_no_light_passes_between_blocks_that_touch_at_an_edge(style):
    field = with_blocks(
        FLAT, "dig", [(0, 0, -5), (1, 1, -5), (0, 1, -4), (-1, -1, -6), (0, 2, -1), (0, 2, -2), (0, 2, -3)]
    )
    meshes = meshes_round(field, (0, 0), style=style, torches=[Torch((0.5, 0.5, -4.5), WHITE, 8.0)])
    below = joined(meshes)[:, 2] < -3.2
    assert len(np.unique(joined(meshes)[joined(meshes, "torch")[:, 0] > 0], axis=0)) == 8
    assert sum((joined([mesh], "torch")[mesh.triangles] > 0).any(axis=(1, 2)).sum() for mesh in meshes) == 12
    assert joined(meshes, "sky")[below].max() == 0


@every_style
def test_light_goes_round_corners_and_the_longer_way_is_dimmer(style):
    path = [(-8, -3, -10), (4, -3, -10), (4, 3, -10), (-8, 3, -10)]
    points, colours = lit(stroked(FLAT, "dig", path, 2), style, Torch((-1.0, -3.0, -10.0), WHITE, 20.0))
    same, next_leg = (colours[np.linalg.norm(points - (-1, y, -12), axis=1) < 1, 0].mean() for y in (-3, 3))
    assert same > 0.85
    assert 0.2 < next_leg < 0.5


@every_style
def test_a_buried_torch_gives_no_light(style):
    assert not lit(FLAT, style, Torch((0.0, 0.0, -2.0), WHITE, 12.0))[1].any()


@every_style
def test_edits_and_torch_changes_give_exactly_a_fresh_build(style):
    field, random = alpine(), np.random.default_rng(3)
    mouth, extent = entrance(field), ViewSettings(1.0, 1.5, 100.0, style)
    view = plan.View(tuple(mouth.tolist()), (0.0, 1.0, 0.0))
    places = mouth + random.uniform(-25, 25, (400, 3))
    torches = [
        Torch(tuple(at), tuple(random.random(3)), 24.0) for at in places[abs(field.density(places) + 1) < 0.5]
    ]
    stream = Stream(field, extent, view, frozenset(torches[:3]))
    stream.work(math.inf)
    for step, (brush, radius) in enumerate([("dig", 4), ("build", 3), (None, 0), ("build", 9), ("dig", 1.2)]):
        if brush:
            field = stroked(field, brush, torches[step].position + random.uniform(-9, 9, (2, 3)), radius)
        now = frozenset(torches[step // 2 :][:4])
        stream.follow(field, extent, view, now)
        stream.work(math.inf)
        for key, fresh in made_afresh(stream).items():
            assert chunks.are_equal(
                *(
                    (m.positions, m.triangles, m.materials, *m.light)
                    for m in (stream.columns[key].mesh, fresh.mesh)
                )
            )
        assert any(column.mesh.light.torch is not None for column in stream.columns.values())


@every_style
def test_a_torch_relights_only_what_it_reaches_and_meshes_nothing(style, monkeypatch):
    extent, view = ViewSettings(1.0, 3, 200.0, style), plan.View((0.0, 0.0, 2.0), (0.0, 1.0, 0.0))
    stream = Stream(FLAT, extent, view)
    stream.work(math.inf)
    before = dict(stream.columns)
    monkeypatch.setattr(chunks.Chunks, "mesh", None)
    stream.follow(FLAT, extent, view, frozenset([Torch((30.0, 16.0, 1.0), WHITE, 10.0)]))
    assert stream.waiting == 2
    stream.work(math.inf)
    changed = [key for key, column in before.items() if stream.columns[key] is not column]
    assert sorted(changed) == list(product([0], (0, 1), [0]))
    assert all(stream.columns[key].mesh.shape == before[key].mesh.shape for key in changed)
