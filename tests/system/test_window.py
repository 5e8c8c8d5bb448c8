"""Runs the scenarios of tests/window, each in a real window."""

import os
from pathlib import Path

import pytest

WINDOW_TESTS = Path(__file__).parents[1] / "window"
THOROUGH = pytest.mark.skipif("KARST_THOROUGH" not in os.environ, reason="runs only with KARST_THOROUGH set")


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
        "lighting.shadows_torches_and_blocks",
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
