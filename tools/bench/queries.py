"""Runs in Blender: the small calls of the API that scripts make many times."""

import statistics
from functools import partial

import bpy
import numpy as np
from bl_ext.user_default.karst import api

import places
import timing


def _new_terrain() -> api.Terrain:
    bpy.ops.wm.read_homefile(use_empty=True)
    return api.add_terrain("alpine", seed=places.SEED)


def bench_queries() -> None:
    terrain, random = _new_terrain(), np.random.default_rng(0)
    xy = random.uniform(-3000, 3000, (100_000, 2))
    singly = [timing.once(partial(terrain.height, [point])) for point in xy[:200]]
    timing.figure("`height` of one point", statistics.median(singly), 0.0002)
    timing.figure("`height` of 100,000 points", timing.best_of(3, partial(terrain.height, xy))[0], 0.1)

    origins = np.column_stack([xy[:50], terrain.height(xy[:50]) + 20])
    for work, direction, most in (("down", (0, 0, -1), 0.001), ("to the sky", (0.5, 0, 1), 0.005)):
        times = [timing.once(partial(terrain.raycast, origin, direction)) for origin in origins]
        timing.figure(f"`raycast` {work}", statistics.median(times), most)


def bench_torches() -> None:
    def adding(count: int) -> float:
        terrain = _new_terrain()
        return timing.once(*(partial(terrain.add_torch, (x, 0, 0)) for x in range(count)))

    few, many = (min(adding(count) for _ in range(3)) for count in (200, 2000))
    timing.growth("Adding 2,000 torches, against 200", many, few, 10)
