"""Runs in a Blender of its own: what Karst costs without a terrain, and the one-time compile."""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import addon_utils
import bpy
from bl_ext.user_default.karst.core.basics import kernel_cache
from bl_ext.user_default.karst.scene.blender import compiler

sys.path.insert(0, str(Path(__file__).parent))
import timing

OBJECTS = 10_000


def bench_compile() -> None:
    def compile_all() -> None:
        while not compiler.compile_in_background():
            time.sleep(0.05)
        assert kernel_cache.seems_complete()

    usual = kernel_cache.root
    with tempfile.TemporaryDirectory() as folder:
        kernel_cache.root = Path(folder)
        timing.figure("The one-time compile", timing.once(compile_all), 40)
    kernel_cache.root, compiler.state.has_compiled = usual, False
    compile_all()  # for the other benchmarks


def bench_without_a_terrain() -> None:
    cube = bpy.data.objects["Cube"]
    for _ in range(OBJECTS):
        bpy.context.collection.objects.link(cube.copy())

    def move() -> None:
        cube.location.x += 1
        bpy.context.view_layer.update()

    moves: dict[bool, list[float]] = {True: [], False: []}
    enablings = []
    for _ in range(10):
        addon_utils.disable(compiler.PACKAGE)
        moves[False] += [timing.once(move) for _ in range(20)]
        for name in [name for name in sys.modules if name.startswith(compiler.PACKAGE)]:
            del sys.modules[name]
        enablings.append(timing.once(lambda: addon_utils.enable(compiler.PACKAGE)))
        moves[True] += [timing.once(move) for _ in range(20)]
    assert "numba" not in sys.modules
    ours, theirs = (statistics.median(moves[is_enabled]) for is_enabled in (True, False))
    timing.row(f"No terrain: move one of {OBJECTS:,} objects", ours, "Without Karst", theirs, 0.97)
    timing.figure("No terrain: load and register Karst", statistics.median(enablings))


bench_compile()
bench_without_a_terrain()
