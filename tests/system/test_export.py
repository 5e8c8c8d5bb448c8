"""Exported files in the hands of independent readers, and the command line that writes them."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import numpy as np
import OpenEXR
import pytest
import trimesh
from PIL import Image

import environments

STYLES = ("SMOOTH", "MARCHING_CUBES", "BLOCKS", "SLOPES")
BOX = np.array([(-905.0, 109, 112), (-869.5, 139, 160)])  # round a cave's mouth
EXPORTS = f"""
import os, bpy, numpy as np
from bl_ext.user_default.karst import api
bpy.ops.wm.read_homefile(use_empty=True)
os.chdir(os.environ["OUT"])
terrain, box = api.add_terrain("alpine", 7), np.array({BOX.tolist()})
from bl_ext.user_default.karst.core.generators.v1.settings import LANDFORMS
for name, value in LANDFORMS["alpine"]._replace(seed=7)._asdict().items():  # whose places never change
    setattr(terrain.settings, name, value)
terrain.settings.generator_version, terrain.settings.use_water = 1, True
terrain.stroke("build", [(-875, 115, 152)], 3)
terrain.stroke("paint", [(-900, 135, terrain.height([(-900, 135)])[0])], 3, material="sand")
terrain.add_torch((-887, 125, 139), reach=20)
terrain.settings.water_level, terrain.settings.plants[0].spacing = 139, 4
bpy.ops.wm.save_as_mainfile(filepath=os.path.abspath("scene.blend"))
terrain.export("plain.glb", box, texel_density=2, weights=True, water=True, torches=True)
terrain.export("bare.glb", box, textures=False)
terrain.export("with space é.gltf", box, texel_density=2, solid=True)
terrain.export("godot.glb", box, preset="godot", texel_density=2, tile_size=20, weights=True, lods=2)
terrain.export("print.stl", box, preset="print", width=20)
tall = box + [(0, 0, 0), (0, 0, 40)]
for suffix in ("png", "exr", "r16"):
    print(*terrain.export(f"heights.{{suffix}}", tall, size=(72, 31)).notes, sep="\\n")
pixels = [(x, y) for y in np.linspace(139, 109, 31) for x in np.linspace(-905, -869.5, 72)]
np.save("heights", terrain.height(pixels))
np.save("rock", (terrain.density(np.random.default_rng(0).uniform(*box, (200_000, 3))) > 0).mean())
for style, suffix in zip({STYLES}, ("obj", "ply", "stl", "glb")):
    terrain.settings.style = style
    for suffix in {{suffix, "stl"}}:
        terrain.export(f"{{style}}.{{suffix}}", box, solid=True, textures=False)
"""


@pytest.fixture(scope="module")
def exported(blender, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    result = blender.run("-b", "--python-exit-code", "1", "--python-expr", EXPORTS, env={"OUT": folder})
    assert result.returncode == 0, result.stdout
    (folder / "log").write_text(result.stdout)
    return folder


def karst(blender, *arguments):
    return blender.run("--command", "karst", *arguments)


def load(path):
    mesh = trimesh.load(path, force="mesh")
    mesh.merge_vertices(merge_tex=True, merge_norm=True)
    return mesh


def test_the_khronos_validator_finds_no_errors(exported, tmp_path):
    files, damaged = sorted(exported.glob("[!.]*.gl*")), tmp_path / "damaged.glb"
    damaged.write_bytes((exported / "bare.glb").read_bytes()[:-40] + b"\xff" * 40)
    output = subprocess.check_output(
        ["node", Path(__file__).with_name("validate_gltf.js"), damaged, *files],
        env=os.environ | {"NODE_PATH": str(environments.node_modules("node"))},
    )
    assert len(files) == 8
    assert json.loads(output)[0]
    assert json.loads(output)[1:] == [[]] * len(files)


def test_trimesh_finds_solids_watertight_and_as_large_as_the_rock(exported):
    expected = np.load(exported / "rock.npy") * np.ptp(BOX, axis=0).prod()
    files = [path for style in STYLES for path in exported.glob(f"{style}.*") if path.suffix != ".mtl"]
    assert len(files) == 7
    for path in files:
        mesh = load(path)
        assert mesh.is_volume, path
        assert mesh.volume == pytest.approx(expected, rel=0.01), path
    model = load(exported / "print.stl")
    assert model.is_volume
    assert model.body_count == 1
    np.testing.assert_allclose(model.bounds[:, :2], [(0, 0), (20, 20 * 30 / 35.5)], atol=1e-3)


def test_heightmaps_hold_the_heights_north_up_and_report_their_scale(exported):
    expected, log = np.load(exported / "heights.npy").reshape(31, 72), (exported / "log").read_text()
    low, high = map(float, re.search(r"Heights: (\S+) to (\S+) m", log).groups())
    assert (low, high) == pytest.approx((expected.min(), expected.max()), abs=1e-3)
    assert f"Unreal: scale 50, 100, {100 * (high - low) / 512:.3f}"[:-1] in log
    png, raw = (
        Image.open(exported / "heights.png"),
        np.fromfile(exported / "heights.r16", "<u2").reshape(31, 72),
    )
    assert png.mode == "I;16"
    np.testing.assert_array_equal(png, raw)
    np.testing.assert_allclose(low + raw * ((high - low) / 65535), expected, atol=1e-3)
    (channel,) = OpenEXR.File(str(exported / "heights.exr")).channels().values()
    np.testing.assert_allclose(channel.pixels[..., 0], expected, atol=1e-4)
    shares = np.dstack([Image.open(exported / f"heights_png_splat{number}.png") for number in range(2)])
    assert (shares.sum(axis=2) == 255).all()
    assert (
        json.loads((exported / "heights.png.json").read_text())["materials"][shares[4, 10].argmax()] == "sand"
    )


def test_parts_from_separate_processes_meet_and_a_rerun_skips_them(newest, exported, tmp_path):
    command = ["export", exported / "scene.blend", "-o", tmp_path / "t.glb", "--box", *map(str, BOX.ravel())]
    command += ["--tile-size", "18", "--simplify", "0.1", "--voxel-size", "0.7", "--no-textures"]
    for part in (1, 2):
        result = karst(newest, *command, "--part", f"{part}/2")
        assert (result.returncode, len(list(tmp_path.glob("*.glb")))) == (0, 2 * part), result.stdout
    assert "4 already finished" in karst(newest, *command).stdout
    for row in range(2):
        west, east = (load(tmp_path / f"t_x{column}_y{row}.glb") for column in range(2))
        borders = [
            np.unique(mesh.vertices[mesh.vertices[:, 0] == BOX[0, 0] + 18], axis=0) for mesh in (west, east)
        ]
        assert len(borders[0]) > 20
        np.testing.assert_array_equal(*borders)


def test_info_and_refusals(newest, exported, tmp_path):
    scene, box = exported / "scene.blend", ["--box", *map(str, BOX.ravel())]
    info = karst(newest, "info", scene)
    assert info.returncode == 0
    assert all(text in info.stdout for text in ("seed: 7", "preset: alpine", "torches: 1", "bricks at 1 m"))
    for arguments, cause in (
        (["-o", tmp_path / "a.glb"], "--box"),
        (["-o", tmp_path / "no" / "a.glb", *box], "does not exist"),
        (["-o", tmp_path / "a.glb", "--box", "0", "0", "0", "1e7", "1e7", "9"], "too large"),
    ):
        result = karst(newest, "export", scene, *arguments)
        assert (result.returncode, cause in result.stdout, "Traceback" in result.stdout) == (1, True, False)
    assert not list(tmp_path.iterdir())


def test_a_project_is_replaced_only_with_overwrite(newest, exported, tmp_path):
    project = tmp_path / "work.blend"
    saved = (exported / "scene.blend").read_bytes()
    project.write_bytes(saved)
    command = ["export", exported / "scene.blend", "-o", project, "--box", *map(str, BOX.ravel())]
    refusal = karst(newest, *command)
    assert (refusal.returncode, "--overwrite" in refusal.stdout, project.read_bytes()) == (1, True, saved)
    assert karst(newest, *command, "--no-textures", "--overwrite").returncode == 0
    assert project.read_bytes() != saved


def test_ctrl_c_keeps_the_earlier_file(newest, exported, tmp_path):
    (tmp_path / "a.glb").write_text("earlier")
    arguments = ["--command", "karst", "export", exported / "scene.blend", "-o", tmp_path / "a.glb"]
    arguments += ["--box", "0", "0", "-900", "900", "900", "900"]
    with newest.installation.invocation(arguments, newest.profile, window=False) as (command, variables):
        process = subprocess.Popen(command, env=variables, stderr=subprocess.PIPE, text=True)
        assert any("Exporting" in line for line in process.stderr)
        blender = process.pid  # or the child of the launcher that this is
        while children := Path(f"/proc/{blender}/task/{blender}/children").read_text().split():
            blender = int(children[0])
        os.kill(blender, signal.SIGINT)
        assert "Cancelled" in process.communicate(timeout=60)[1]
    assert process.returncode == 130
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.glb", "earlier")]
