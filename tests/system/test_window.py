"""Runs the scenarios of tests/window, each in a real window."""

from pathlib import Path

import pytest

WINDOW_TESTS = Path(__file__).parents[1] / "window"


def play(blender, scenario, folder, **options):
    file, name = scenario.split(".")
    result = blender.run("-P", WINDOW_TESTS / f"{file}.py", "--", name, folder, window=True, **options)
    if result.returncode or "SCENARIO PASSED" not in result.stdout:
        pytest.fail(f"{result.stdout}\nThe last screen is in {folder}", pytrace=False)
    return result.stdout


@pytest.mark.parametrize(
    "scenario",
    [
        "viewing.add_fly_dig_undo_save_reopen",
        "viewing.shading_occlusion_snapping_and_idleness",
        "viewing.flight_shows_no_background_below_the_skyline",
        "rendering.f12_animation_and_cancelling",
        "lighting.shadows_torches_and_blocks",
        "sculpting.brushes_and_keys",
        "sculpting.every_kind_of_view",
        "sculpting.walk_and_fly",
        "sculpting.tunnel_on_foot",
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
    play(newest, "sculpting.autosave_during_a_long_walk", tmp_path)


def test_first_use_and_broken_numba(newest, tmp_path):
    profile = newest.install(tmp_path / "prófile with spaces")
    (library,) = Path(profile).rglob("libllvmlite.so")
    library.rename(tmp_path / "away")
    play(newest, "viewing.broken_numba", tmp_path, profile=profile)
    (tmp_path / "away").rename(library)
    output = play(newest, "viewing.first_use", tmp_path, profile=profile)
    assert "Traceback" not in output, output
