"""Runs the scenarios of tests/window, each in a real window."""

from pathlib import Path

import pytest

WINDOW_TESTS = Path(__file__).parents[1] / "window"


def play(blender, scenario, folder, *, file="scenarios.py", **options):
    result = blender.run("-P", WINDOW_TESTS / file, "--", scenario, folder, window=True, **options)
    assert result.returncode == 0, result.stdout
    assert "SCENARIO PASSED" in result.stdout, result.stdout
    return result.stdout


@pytest.mark.parametrize(
    "scenario",
    [
        "add_fly_dig_undo_save_reopen",
        "shading_occlusion_snapping_and_idleness",
        "build_and_render_from_the_panel",
    ],
)
def test_scenario(blender, scenario, tmp_path):
    output = play(blender, scenario, tmp_path)
    assert "Traceback" not in output, output


@pytest.fixture
def newest(blender, installations):
    if blender.installation != installations[-1]:
        pytest.skip("slow, and the same on every version")
    return blender


def test_autosave(newest, tmp_path):
    play(newest, "autosave_while_flying", tmp_path)


def test_first_use_and_broken_numba(newest, tmp_path):
    profile = newest.install(tmp_path / "prófile with spaces")
    (library,) = Path(profile).rglob("libllvmlite.so")
    library.rename(tmp_path / "away")
    play(newest, "broken_numba", tmp_path, profile=profile)
    (tmp_path / "away").rename(library)
    output = play(newest, "first_use", tmp_path, profile=profile)
    assert "Traceback" not in output, output
