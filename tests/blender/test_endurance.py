"""Long use, and a file from an earlier day."""

import gc
from pathlib import Path

import bpy
import numpy as np
import pytest

import scenes
from karst import api
from karst.core.layers import brick_codec
from karst.scene.blender.space import WorldView
from karst.scene.session import live
from karst.scene.viewport import streaming

SAMPLES = Path(__file__).parent / "samples"


def resident_megabytes():
    gc.collect()
    return int(Path("/proc/self/status").read_text().partition("VmRSS:")[2].split()[0]) / 1024


@pytest.mark.any_version
@pytest.mark.parametrize(
    ("preset", "kilometres"), [("hills", 4), pytest.param("alpine", 50, marks=pytest.mark.thorough)]
)
def test_memory_and_datablocks_level_off_in_flight(preset, kilometres):
    """Hills are much the same everywhere, so a short flight soon meets the most that they need."""
    terrain = api.add_terrain(preset, 7)
    terrain.settings.detail_radius, terrain.settings.far_radius = (2, 1000) if kilometres < 10 else (8, 4500)
    budget = 600 if kilometres < 10 else 0.1  # in slices, the objects reach their ceiling only by and by
    marks, ys = [], np.arange(0, 1000 * kilometres, 100.0)
    for y, ground in zip(ys, terrain.height(np.column_stack([0 * ys, ys])), strict=True):
        live.state.views[bpy.context.scene.session_uid] = WorldView((0, y, ground + 30), (0, 1, 0), 0, True)
        while streaming.tick(budget):
            bpy.context.view_layer.update()
        blocks = len(bpy.data.objects) + len(bpy.data.meshes) + len(bpy.data.collections)
        if y % 500 == 400:
            marks.append((resident_megabytes(), blocks, len(gc.get_objects())))
    early, late = (part.max(axis=0) for part in np.array_split(np.array(marks), 2))
    print("Megabytes, datablocks and Python objects:", early, late)
    assert (late < early * (1.1, 1.1, 1.03)).all(), (early, late)


@pytest.mark.any_version
@pytest.mark.parametrize("count", [400, pytest.param(10_000, marks=pytest.mark.thorough)])
def test_many_strokes_cost_only_their_volume(count, tmp_path, monkeypatch):
    terrain, random = scenes.small("alpine", 7), np.random.default_rng(0)

    def saved_size():
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "strokes.blend"), compress=False)
        return (tmp_path / "strokes.blend").stat().st_size

    sizes, places = [saved_size()], random.uniform((-200, -200, -9), (200, 200, 9), (count // 10, 3))
    for _ in range(2):
        for place in np.tile(places, (5, 1)):
            terrain.stroke(("dig", "build")[random.integers(2)], [place + random.uniform(-1, 1, 3)], 3)
        sizes.append(saved_size())
    assert sizes[2] - sizes[0] < 1.3 * (sizes[1] - sizes[0])
    assert sizes[2] - sizes[0] < 30_000 * len(places)

    before = terrain.density(places)
    scenes.reopen(tmp_path / "strokes.blend")
    terrain = api.get_terrain()
    np.testing.assert_array_equal(terrain.density(places), before)

    # A stroke and its undo do no work for the others.
    coded = []
    for name in ("encode", "decode"):
        code = getattr(brick_codec, name)
        monkeypatch.setattr(brick_codec, name, lambda data, code=code: coded.append(1) or code(data))
    bpy.ops.ed.undo_push()
    terrain.stroke("dig", [places[before.argmax()]], 3)
    bpy.ops.ed.undo_push()
    assert terrain.density(places)[before.argmax()] < 0
    bpy.ops.ed.undo()
    np.testing.assert_array_equal(terrain.density(places), before)
    assert 0 < len(coded) <= 8
