"""Runs the scenarios of tests/window, each in a real window."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

WINDOW_TESTS = Path(__file__).parents[1] / "window"
THOROUGH = pytest.mark.skipif("KARST_THOROUGH" not in os.environ, reason="runs only with KARST_THOROUGH set")

MENDS_THE_CACHE = """
import time
from bl_ext.user_default.karst.scene.blender import compiler
assert not compiler.ready_now()
while not compiler.ready_now():
    assert not compiler.state.error
    time.sleep(0.1)
from bl_ext.user_default.karst.core import warm_up
from numba.core import event
with event.install_recorder("numba:compile") as compiles:
    list(warm_up.steps())
assert not compiles.buffer
"""
MOVES_A_READ_ONLY_CACHE = """
import bpy, pathlib, time
from bl_ext.user_default.karst.core.basics import kernel_cache
from bl_ext.user_default.karst.scene.blender import compiler
kernel_cache.root = pathlib.Path(kernel_cache.__file__, "under a file")  # permissions would not stop root
while not list(pathlib.Path(bpy.app.tempdir).glob("karst-kernels/*/*/*-*")):
    assert not compiler.compile_in_background(), compiler.state.error
    time.sleep(0.1)
compiler.stop()
"""


def play(blender, scenario, folder, **options):
    file, name = scenario.split(".")
    result = blender.run("-P", WINDOW_TESTS / f"{file}.py", "--", name, folder, window=True, **options)
    if result.returncode or "SCENARIO PASSED" not in result.stdout:
        pytest.fail(f"{result.stdout}\nThe last screen is in {folder}", pytrace=False)
    return result.stdout


@pytest.mark.parametrize(
    "scenario",
    [
        "rendering.f12_animation_and_cancelling",
        "landscape.materials_water_plants_and_erosion",
        "sky.plants_water_caves_and_playback",
    ],
)
def test_scenario(blender, scenario, tmp_path):
    output = play(blender, scenario, tmp_path)
    assert "Traceback" not in output, output


@pytest.mark.parametrize(
    "scenario",
    [
        "viewing.add_fly_dig_undo_save_reopen",
        pytest.param("viewing.flight_shows_no_background_below_the_skyline", marks=THOROUGH),
        "viewing.shading_occlusion_snapping_and_idleness",
        "viewing.sharp_edges_hide_blenders_copy",
        "lighting.shadows_torches_and_blocks",
        "sky.the_viewport_and_both_engines_agree",
        "landscape.far_ground_is_shaded_by_its_maps",
        "landscape.find_a_cave_and_light_its_blocks",
        "sculpting.brushes_and_keys",
        "sculpting.walk_and_fly",
        pytest.param("sculpting.every_kind_of_view", marks=THOROUGH),
        "exporting.box_browser_cancel_and_again",
        "layers.import_road_tunnel_and_dragging",
        "sculpting.tunnel_on_foot",
        "disrupting.while_it_streams",
        pytest.param("disrupting.while_the_render_s_mesh_is_made", marks=THOROUGH),
        pytest.param("disrupting.while_it_renders", marks=THOROUGH),
    ],
)
def test_long_scenario(newest, scenario, tmp_path):
    output = play(newest, scenario, tmp_path)
    assert "Traceback" not in output, output


def test_a_shader_that_does_not_compile_is_named_once(blender, tmp_path):
    output = play(blender, "viewing.a_shader_does_not_compile", tmp_path)
    assert output.count("Karst shows the node material") == 1, output
    assert "Traceback" not in output, output


def test_a_crash_in_mid_stroke_loses_nothing_before_the_autosave(newest, tmp_path):
    script = WINDOW_TESTS / "disrupting.py"
    result = newest.run("-P", script, "--", "walk_until_an_autosave_and_crash", tmp_path, window=True)
    assert result.returncode
    assert "IN MID-STROKE" in result.stdout, result.stdout
    play(newest, "disrupting.recover_the_autosave", tmp_path)


def test_first_use_and_broken_numba(newest, tmp_path):
    profile = newest.install(tmp_path / "prófile with spaces")
    (library,) = Path(profile).rglob("libllvmlite.so")
    library.rename(tmp_path / "away")
    play(newest, "viewing.broken_numba", tmp_path, profile=profile)
    (tmp_path / "away").rename(library)
    output = play(newest, "viewing.first_use", tmp_path, profile=profile)
    assert "Traceback" not in output, output


@THOROUGH
def test_two_blenders_compile_at_once_and_a_damaged_or_read_only_cache_is_mended(newest, tmp_path):
    profile = newest.install(tmp_path / "profile")
    arguments = "-b", "--python-exit-code", "1", "--python-expr", MENDS_THE_CACHE
    with ThreadPoolExecutor() as pool:
        for run in [pool.submit(newest.run, *arguments, profile=profile) for _ in range(2)]:
            assert run.result().returncode == 0, run.result().stdout

    for entry in sorted(Path(profile).glob("extensions/.user/**/kernels/*/*/*-*"), key=os.path.getsize)[:3]:
        entry.write_bytes(entry.read_bytes()[:-100])
    for script in (MENDS_THE_CACHE, MOVES_A_READ_ONLY_CACHE):
        result = newest.run("-b", "--python-exit-code", "1", "--python-expr", script, profile=profile)
        assert result.returncode == 0, result.stdout
