"""Runs in Blender: what shapes cost, near and far."""

from dataclasses import replace
from itertools import product

import bpy
import numpy as np
from bl_ext.user_default.karst import api
from bl_ext.user_default.karst.core.column_grid import ColumnKey
from bl_ext.user_default.karst.core.columns import Pipeline
from bl_ext.user_default.karst.core.layers.shape_stack import NO_SHAPES
from bl_ext.user_default.karst.scene.edit import entries
from bl_ext.user_default.karst.scene.stored import snapshot

import timing

KEYS = [ColumnKey(0, x, y) for x, y in product(range(-22, -18), range(-10, -6))]


def bench_layers() -> None:
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    terrain = api.add_terrain("alpine", seed=7)
    bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=3, radius=8)
    rock, places = bpy.context.object, np.random.default_rng(0).uniform(-5000, 5000, (1200, 2))
    places = places[np.hypot(*(places - (-640, -256)).T) > 300][:1000]
    stamps = [rock.copy() for _ in places]
    for stamp, place, height in zip(stamps, places, terrain.height(places), strict=True):
        stamp.location = *place, height
        bpy.context.collection.objects.link(stamp)
    entries.add_objects(terrain.object, stamps, mode="add")
    field = snapshot.read_field(terrain.object)

    def columns(source: object) -> None:
        pipeline = Pipeline(source, 1.0)
        for key in KEYS:
            pipeline.column(key)

    ours, plain = timing.best_of(15, lambda: columns(field), lambda: columns(replace(field, stack=NO_SHAPES)))
    timing.row(
        "A lit column, with 1,000 stamps elsewhere", ours / len(KEYS), "With none", plain / len(KEYS), 1 / 1.2
    )

    def move() -> None:
        stamps[0].location.x += 1
        snapshot.read_field(terrain.object)

    timing.row(
        "Reading the layers after one of those has moved", timing.best_of(9, move)[0], "A 60 Hz frame", 1 / 60
    )
