"""Runs in a Blender of its own, with kernels on disk: from adding a terrain to flying over it."""

import sys
import time
from pathlib import Path

import bpy
import numpy as np
from bl_ext.user_default.karst.core.presets import PRESETS
from bl_ext.user_default.karst.scene.blender import compiler
from bl_ext.user_default.karst.scene.blender.space import WorldView
from bl_ext.user_default.karst.scene.session import live
from bl_ext.user_default.karst.scene.viewport import loop

sys.path.insert(0, str(Path(__file__).parent))
import places
import timing

SPEED, FRAME, FRAMES = 60.0, 1 / 60, 1500  # m/s; s


def megabytes() -> float:
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def tick() -> bool:
    """As Blender's event loop runs it, but without drawing. True if work is left."""
    has_more = loop.step() is not None
    bpy.context.view_layer.update()
    return has_more


def look_from(eye: tuple[float, float, float]) -> None:
    live.state.views[bpy.context.scene.session_uid] = WorldView(eye, (0, 1, 0), 0, True)


def add(preset: str) -> tuple[float, float]:
    """Add a terrain to an empty file. Return the seconds to its first ground, and to its full view."""
    bpy.ops.wm.read_homefile(use_empty=True)
    viewport = next(area for _, area in live.areas() if area.type == "VIEW_3D").spaces.active
    start = time.perf_counter()
    assert compiler.ready_now()
    bpy.ops.karst.add_terrain(preset=preset, seed=places.SEED)
    view = viewport.region_3d
    look_from((view.view_location + view.view_rotation.to_matrix().col[2] * view.view_distance)[:])
    tick()
    assert all(stream.meshes for stream in live.streams.values())
    first = time.perf_counter() - start
    while tick():
        pass
    return first, time.perf_counter() - start


def triangles() -> int:
    return sum(len(mesh.triangles) for stream in live.streams.values() for mesh in stream.meshes.values())


def bench_adding(which: str) -> None:
    first, full = add("alpine")
    timing.figure(f"Add Terrain to first ground, {which}", first, 0.15)
    timing.figure(f"Add Terrain to the full view, {which}", full, 1.5)


def bench_other_presets() -> None:
    for preset in (name for name in PRESETS if name != "alpine"):
        first, full = min(add(preset) for _ in range(2))
        shown = f"{triangles() / 1e6:.2f} million triangles, first ground in {first:.2f} s"
        timing.figure(f"The full view of `{preset}`: {shown}", full, 1.3 * 1.5)


def bench_settling() -> None:
    from bl_ext.user_default.karst import api

    api.get_terrain().settings.use_water = True
    while tick():
        pass
    for setting, change in (("snow_line", -60), ("water_level", 10)):
        settings = api.get_terrain().settings
        start = time.perf_counter()
        setattr(settings, setting, getattr(settings, setting) + change)
        while tick():
            pass
        timing.figure(
            f"Settling after a change of {setting.replace('_', ' ')}", time.perf_counter() - start, 0.3
        )


def bench_flight() -> None:
    from bl_ext.user_default.karst import api

    ys = places.EYE[1] + np.arange(FRAMES) * SPEED * FRAME
    ground = api.get_terrain().height(np.column_stack([0 * ys + places.EYE[0], ys]))
    heights = np.convolve(np.pad(ground, 50, "edge"), np.ones(101) / 101, "valid") + 30
    look_from((places.EYE[0], ys[0], heights[0]))
    while tick():
        pass
    times, behind = [], []
    for y, z in zip(ys.tolist(), heights.tolist(), strict=True):
        look_from((places.EYE[0], y, z))
        times.append(timing.once(tick))
        behind += [stream.waiting for stream in live.streams.values()]
    timing.figure(f"A tick at 60 m/s: the median, with {np.median(behind):.0f} columns due", np.median(times))
    timing.figure("A tick at 60 m/s: the 99th percentile", np.percentile(times, 99), 0.010)


if __name__ == "__main__":
    empty = megabytes()
    bench_adding("first in a run")
    timing.figure("Memory for that view, over an empty Blender", megabytes() - empty, 400, "MB")
    timing.figure("Its triangles", triangles() / 1000, 1500, "thousand")
    bench_adding("again")
    bench_settling()
    bench_flight()
    bench_other_presets()
