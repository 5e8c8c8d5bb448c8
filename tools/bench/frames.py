"""Runs in a Blender with a window: how long the viewport takes to draw a frame, and where that time goes.

python3 tools/dev.py blender -- -p 0 0 1920 1080 -P tools/bench/frames.py [-- PRESET ...]
"""

import io
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest import mock

import bpy
import gpu
import numpy as np
from bl_ext.user_default.karst.scene.viewport import loop
from bl_ext.user_default.karst.shaders import draw
from mathutils import Quaternion

sys.path.insert(0, str(Path(__file__).parent))
sys.path.insert(0, str(Path(__file__).parents[2] / "tests" / "window"))
import places
import timing

ui = import_module("driver")

PRESETS = ("alpine", "coast", "karst")
FRAMES, WARM_UP, FLIGHT = 60, 10, 600  # frames
TURN = 1e-4  # radians a frame. Blender soon stops drawing its own objects in a view that stands still.
LEFT_OUT: dict[str, dict[str, float]] = {
    "shadows": {"show_shadows": False},
    "reflections": {"show_reflections": False},
    "plants": {"use_plants": False},
    "clouds": {"clouds": 0.0},
    "the physical sky": {"use_physical_sky": False},
}
ROW = "| {:<44} | {:>10} | {:>10} | {:>10} |"


def wait_for_gpu() -> None:
    """Return once the GPU has drawn all that it was given. Only a draw handler can call this."""
    gpu.state.active_framebuffer_get().read_color(0, 0, 1, 1, 4, 0, "FLOAT")


def draw_frame() -> None:
    """Turn the view a little, and draw the viewport without putting it on the screen."""
    view = ui.viewport().region_3d
    view.view_rotation = Quaternion((0, 0, 1), TURN) @ view.view_rotation
    with ui.in_viewport(), redirect_stdout(io.StringIO()):
        bpy.ops.wm.redraw_timer(type="DRAW", iterations=1)


def draw_frames() -> list[float]:
    return [timing.once(draw_frame) for _ in range(WARM_UP + FRAMES)][WARM_UP:]


def clocked(function: Callable[..., None], times: list[tuple[float, float]]) -> Callable[..., None]:
    """Wrap a step of drawing, so that it notes the seconds until it returns and until the GPU is done."""

    def call(*arguments: Any) -> None:
        wait_for_gpu()
        python = timing.once(partial(function, *arguments))
        times.append((python, python + timing.once(wait_for_gpu)))

    return call


def steps(owner: object, *names: str) -> dict[str, np.ndarray]:
    """Return the medians of `clocked` for some functions of a module or a class."""
    times = defaultdict[str, list[tuple[float, float]]](list)
    with ExitStack() as patches:
        for name in names:
            patches.enter_context(mock.patch.object(owner, name, clocked(getattr(owner, name), times[name])))
        draw_frames()
    return {name: np.median(times[name][WARM_UP:] or [(0, 0)], axis=0) for name in names}


def row(work: str, *seconds: float | None) -> None:
    cells = ["" if each is None else f"{1000 * each:.2f} ms" for each in seconds]
    print(ROW.format(work, *cells, "", ""), flush=True)


def bench_view(work: str) -> Iterator[None]:
    yield from ui.settled()
    row(work, np.median(draw_frames()), *steps(draw, "_draw_terrains")["_draw_terrains"])
    assert not ui.live.state.shader_error, ui.live.state.shader_error


@contextmanager
def changed(settings: Any, values: dict[str, float]) -> Iterator[None]:
    usual = {name: getattr(settings, name) for name in values}
    for name, value in values.items():
        setattr(settings, name, value)
    yield
    for name, value in usual.items():
        setattr(settings, name, value)


def bench_flight(terrain: Any) -> Iterator[None]:
    """Fly the path of `viewing.py`, with a tick before each frame."""
    x, ys = places.EYE[0], places.EYE[1] + np.arange(FLIGHT)
    ground = terrain.height(np.column_stack([0 * ys + x, ys]))
    heights = np.convolve(np.pad(ground, 50, "edge"), np.ones(101) / 101, "valid") + 30
    times: list[tuple[float, float]] = []
    for y, z in zip(ys, heights, strict=True):
        ui.look((x, y, z), (x, y + 10, z - 1))
        if not times:
            yield from ui.settled()
        times.append((timing.once(loop.step, bpy.context.view_layer.update), timing.once(draw_frame)))
    for work, seconds in (("drawing", np.array(times)[:, 1]), ("with its tick", np.sum(times, axis=1))):
        row(f"In flight, {work}: the median", np.median(seconds))
        row(f"In flight, {work}: the 99th percentile", np.percentile(seconds, 99))


def add(preset: str) -> Any:
    """Replace all in the scene with a terrain, seen from its first view."""
    bpy.data.batch_remove(list(bpy.data.objects))
    with ui.in_viewport():
        bpy.ops.karst.add_terrain(preset=preset, seed=places.SEED)
    return import_module("bl_ext.user_default.karst.api").get_terrain()


def bench_preset(preset: str) -> Iterator[None]:
    terrain = add(preset)
    yield from bench_view(f"`{preset}`")
    terrain_pass = import_module("bl_ext.user_default.karst.shaders.terrain_pass").TerrainPass
    names = [name for name in vars(terrain_pass) if name.startswith("draw_")]
    for name, seconds in steps(terrain_pass, "__init__", *names).items():
        row(f"... its `{name}`", None, *seconds)
    for part, values in LEFT_OUT.items():
        with changed(terrain.settings, values):
            yield from bench_view(f"... without {part}")
    if preset == "alpine":
        yield from bench_flight(terrain)


def fill_window() -> Iterator[None]:
    """Give the viewport the whole window, and have each of its frames wait for the GPU."""
    yield from ui.until(ui.compiler.ready_now, seconds=240)
    bpy.context.preferences.system.anisotropic_filter = "FILTER_2"  # Blender's default
    with ui.in_viewport():
        bpy.ops.screen.screen_full_area(use_hide_panels=True)
    yield from ui.frames(5)
    bpy.types.SpaceView3D.draw_handler_add(wait_for_gpu, (), "WINDOW", "POST_PIXEL")


def bench(presets: list[str]) -> Iterator[None]:
    yield from fill_window()
    device = gpu.platform.renderer_get(), gpu.platform.version_get(), f"Blender {bpy.app.version_string}"
    print(f"{ui.region().width} × {ui.region().height}", *device, sep=", ")
    print(ROW.format("View", "Frame", "Python", "With GPU"))
    print(ROW.replace(":<", ":-<").replace(":>", ":->").format(*[""] * 4))
    row("Without a terrain", np.median(draw_frames()))
    for preset in presets:
        yield from bench_preset(preset)


if __name__ == "__main__":
    ui.run(bench(sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else list(PRESETS)))
