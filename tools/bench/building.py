"""Runs in Blender: a box of terrain into objects, against Geometry Nodes."""

import bpy
from bl_ext.user_default.karst import api

import baseline
import places
import timing


def bench_box(*, has_caves: bool) -> None:
    bpy.ops.wm.read_homefile(use_empty=True)
    terrain, vertices = api.add_terrain("alpine", seed=places.SEED), {}
    if not has_caves:
        terrain.settings.cave_radius = 0
    add_peer = baseline.with_caves if has_caves else baseline.without_caves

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
        lambda: count("theirs", [add_peer(*places.BOX)]),
        before=clear,
    )
    box = "256 × 256 × 128 m" if has_caves else "The same without caves"
    work = f"{box}: {vertices['ours']:,} lit vertices, peer {vertices['theirs']:,}"
    if has_caves:
        timing.row(work, ours, f"Geometry Nodes {bpy.app.version_string}", theirs, 30)
    else:
        timing.row(work, ours, "Its SDF-grid nodes", theirs, 4)
