"""Runs in Blender: a box of terrain into objects, against Geometry Nodes."""

import bpy
from bl_ext.user_default.karst import api

import baseline
import places
import timing


def bench_box() -> None:
    terrain, vertices = api.add_terrain("alpine", seed=7), {}

    def clear() -> None:
        bpy.data.batch_remove(
            [obj for obj in bpy.data.objects if obj != terrain.object] + list(bpy.data.meshes)
        )
        bpy.context.view_layer.update()

    def count(name: str, objects: list[bpy.types.Object]) -> None:
        depsgraph = bpy.context.evaluated_depsgraph_get()
        vertices[name] = sum(len(obj.evaluated_get(depsgraph).data.vertices) for obj in objects)

    ours, theirs = timing.best_of(
        4,
        lambda: count("ours", terrain.build(box=places.BOX)),
        lambda: count("theirs", [baseline.add(*places.BOX)]),
        before=clear,
    )
    work = f"256 × 256 × 128 m: {vertices['ours']:,} lit vertices, peer {vertices['theirs']:,}"
    timing.row(work, ours, f"Geometry Nodes {bpy.app.version_string}", theirs, 30)
    clear()
