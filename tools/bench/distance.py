"""Runs in Blender: what the view distance costs, and a render's mesh."""

import math
import time
import tracemalloc

import bpy
from bl_ext.user_default.karst import api
from bl_ext.user_default.karst.core.detail import plan
from bl_ext.user_default.karst.core.detail.stream import Stream
from bl_ext.user_default.karst.scene.ground import staging
from bl_ext.user_default.karst.scene.stored import snapshot

import places
import timing

NEAR, FAR = 4500.0, 18000.0


def bench_distance() -> None:
    bpy.ops.wm.read_homefile(use_empty=True)
    terrain = api.add_terrain("alpine", seed=places.SEED)
    field = snapshot.read_field(terrain.object)

    def view(far_radius: float) -> Stream:
        stream = Stream(field, plan.ViewSettings(1.0, 8, far_radius), plan.View(places.EYE, (0.0, 1.0, 0.0)))
        while stream.waiting:
            stream.work(math.inf)
        return stream

    def megabytes(far_radius: float) -> float:
        tracemalloc.start()
        _stream, held = view(far_radius), tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        return held / 2**20

    near, far = timing.best_of(2, lambda: view(NEAR), lambda: view(FAR))
    work = f"A view to 18 km, in the core: {megabytes(FAR):.0f} MB"
    timing.row(work, far, f"To 4.5 km: {megabytes(NEAR):.0f} MB", near, 0.5)

    staging.add_camera(terrain.object, bpy.context.scene)
    start = time.perf_counter()
    triangles = sum(len(obj.data.polygons) for obj in terrain.bake())
    seconds = time.perf_counter() - start
    timing.figure(f"The render mesh at 1080p: {triangles:,} triangles", seconds, 2)
