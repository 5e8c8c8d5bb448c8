"""An export as a job: reruns, cancelling, refusals and the operator."""

from itertools import islice

import bpy
import numpy as np
import pytest

import scenes
from exports import BOX, contents, read_stl, state, volume_of_solid, with_image
from karst import api


def test_a_rerun_skips_only_tiles_that_are_whole_and_current(tmp_path):
    terrain = scenes.small()

    def run(**options):
        return terrain.export(tmp_path / "a.obj", BOX, tile_size=8, texel_density=2, **options)

    assert len(run(part=(2, 3)).files) == 1
    result = run()
    assert (len(result.files), result.skipped) == (4, 1)
    result.files[0].write_bytes(b"cut short")
    result.companions[-1].unlink()
    assert [run().skipped, run().skipped, run(resume=False).skipped, run(simplify=0.1).skipped] == [
        2,
        4,
        0,
        0,
    ]
    for change in (
        lambda: terrain.stroke("dig", [(0, 0, 0)], 2),
        lambda: setattr(terrain.settings.materials.grass, "color", (1, 0, 0)),
        lambda: terrain.add_torch((0, 0, 1)),
        lambda: with_image(terrain),
    ):
        change()
        assert run(simplify=0.1).skipped == 0
    terrain.stroke("dig", [(-8, -6, 0)], 14, shape="box")
    with pytest.raises(api.KarstError, match="no ground"):
        terrain.export(tmp_path / "a.obj", ((-8, -6, -5), (0, 2, 6)), tile_size=8)
    assert not (tmp_path / "a_x0_y0.obj").exists()


def test_a_cancel_or_a_failure_changes_nothing(tmp_path):
    terrain, path = scenes.small(), tmp_path / "a.gltf"
    count = len(list(terrain.plan_export(path, BOX).steps))
    terrain.stroke("paint", [(0, 0, 0)], 3)
    before = state(), contents(tmp_path)
    for done in (0, 1, count // 2, count):
        steps = terrain.plan_export(path, BOX).steps
        assert len(list(islice(steps, done))) == done
        steps.close()
        assert (state(), contents(tmp_path)) == before
    (tmp_path / "a_gltf_orm.png").unlink()
    (tmp_path / "a_gltf_orm.png").mkdir()
    before = state(), contents(tmp_path)
    with pytest.raises(api.KarstError, match="could not be written"):
        terrain.export(path, BOX)
    assert (state(), contents(tmp_path)) == before


def test_bad_requests_are_named_before_any_work(tmp_path):
    terrain, huge = scenes.small(), ((0, 0, -9), (9e5, 9e5, 9))
    (tmp_path / "folder.glb").mkdir()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "open.blend"))
    before = contents(tmp_path)
    for name, box, options, cause in [
        ("a.xyz", BOX, {}, "must end in"),
        ("no/a.glb", BOX, {}, "does not exist"),
        ("folder.glb", BOX, {}, "is a folder"),
        ("open.blend", BOX, {}, "open file"),
        ("a.glb", None, {}, "region box"),
        ("a.glb", ((0, 0, 0), (5, 0, 5)), {}, "empty"),
        ("a.glb", ((0, 0, 0), (5, np.nan, 5)), {}, "finite"),
        ("a.glb", huge, {}, "too large"),
        ("a.glb", huge, {"tile_size": 64}, "too large"),
        ("a.png", huge, {}, "too large"),
        ("a.png", BOX, {"size": (60000, 60000)}, "too large"),
        ("a.glb", ((0, 0, -9), (99, 99, 9)), {"texel_density": 500}, "too large"),
        ("a.stl", ((0, 0, -9e6), (9, 9, 9)), {"solid": True}, "too deep"),
        ("a.glb", BOX, {"voxel_size": 0.001}, "voxel_size"),
        ("a.glb", BOX, {"lods": 2.5}, "whole number"),
        ("a.glb", BOX, {"colour": 1}, "Unknown"),
        ("a.glb", BOX, {"preset": "print"}, ".stl"),
        ("a.stl", BOX, {"water": True}, "does not apply"),
        ("a.glb", BOX, {"part": (1, 2)}, "tile size"),
        ("a.glb", BOX, {"part": (0, 2), "tile_size": 8}, "from 1"),
    ]:
        with pytest.raises(api.KarstError, match=cause):
            terrain.plan_export(tmp_path / name, box, **options)
    with pytest.raises(api.KarstError, match="too long"):
        next(terrain.plan_export(tmp_path / f"{'x' * 300}.glb", BOX).steps)
    for name, solid in (("a.glb", False), ("a.stl", True), ("a.png", False)):
        with pytest.raises(api.KarstError, match="no ground"):
            terrain.export(tmp_path / name, ((0, 0, 50), (9, 9, 60)), solid=solid)
    assert contents(tmp_path) == before


@pytest.mark.any_version
def test_export_again_keeps_its_options_one_folder_down(tmp_path):
    """To pathlib on Windows, //out/a.ply is a network share, which has no suffix to choose options by."""
    terrain = scenes.small()
    bpy.context.view_layer.objects.active = terrain.object
    bpy.context.preferences.filepaths.use_relative_paths = True
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "scene.blend"))
    path = tmp_path / "out" / "a.ply"
    path.parent.mkdir()
    bpy.ops.karst.export(filepath="//out/a.ply", box_size=(32, 32, 32), voxel_size=4)
    first = path.read_bytes()
    expected = terrain.export(tmp_path / "b.ply", ((-16, -16, -16), (16, 16, 16)), voxel_size=4)
    assert first == expected.files[0].read_bytes()
    path.unlink()
    bpy.ops.karst.export_again()
    assert path.read_bytes() == first


def test_the_operator_keeps_its_settings_for_another_export(tmp_path):
    terrain = scenes.small()
    bpy.context.preferences.filepaths.use_relative_paths = True
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "scene.blend"))
    bpy.ops.karst.add_region()
    terrain.settings.region.scale, terrain.settings.region.location = (8, 6, 5), (0, 0, 0)
    assert not bpy.ops.karst.export_again.poll()
    assert bpy.ops.karst.export(filepath=str(tmp_path / "a.stl"), preset="print", width=32, voxel_size=1) == {
        "FINISHED"
    }
    whole = volume_of_solid(*read_stl(tmp_path / "a.stl"))
    assert whole == pytest.approx(32 * 24 * 3, rel=1e-3)
    terrain.stroke("build", [(0, 0, 0)], 3)
    (tmp_path / "other").mkdir()
    bpy.ops.wm.save_mainfile()
    bpy.ops.wm.open_mainfile(
        filepath=str((tmp_path / "scene.blend").rename(tmp_path / "other" / "scene.blend"))
    )
    assert bpy.ops.karst.export_again() == {"FINISHED"}
    assert volume_of_solid(*read_stl(tmp_path / "other" / "a.stl")) > whole + 300
