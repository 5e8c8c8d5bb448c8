"""Runs in Blender: from a dab to updated mesh objects, in the default view."""

import statistics
import tempfile
import time
from pathlib import Path

import bpy
import numpy as np
from bl_ext.user_default.karst import api
from bl_ext.user_default.karst.core.queries.rays import Hit
from bl_ext.user_default.karst.core.sculpt.brush import KINDS, Brush
from bl_ext.user_default.karst.scene.blender.space import WorldView
from bl_ext.user_default.karst.scene.session import live
from bl_ext.user_default.karst.scene.viewport import streaming
from bl_ext.user_default.karst.scene.viewport.pointing import PointedStroke

import places
import timing

FRAME = 1 / 60
CENTRE = np.array(places.EYE[:2])


def _settle() -> None:
    while streaming.tick(1.0):
        pass
    bpy.context.view_layer.update()


def _terrain() -> api.Terrain:
    bpy.ops.wm.read_homefile(use_empty=True)
    terrain = api.add_terrain("alpine", seed=places.SEED)
    x, y, z = _on_ground(terrain, CENTRE[None])[0]
    live.state.views[bpy.context.scene.session_uid] = WorldView((x, y, z + 2), (0, 1, 0), 0, True)
    _settle()
    return terrain


def _on_ground(terrain: api.Terrain, xy: np.ndarray) -> np.ndarray:
    return np.column_stack([xy, terrain.height(xy)])


def _dab(terrain: api.Terrain, point: np.ndarray) -> float:
    """A whole stroke of one point: stored in the file, meshed, lit, and through the depsgraph."""
    start = time.perf_counter()
    terrain.stroke("dig", [point], 4.0)
    streaming.tick(0)
    bpy.context.view_layer.update()
    seconds = time.perf_counter() - start
    _settle()
    return seconds


def _drag(terrain: api.Terrain, kind: str, radius: float) -> float:
    """The median time for one step of a stroke, as the mouse makes it."""
    stroke, times = (
        PointedStroke(terrain.object, Brush(kind, radius, KINDS[kind].strength, KINDS[kind].falloff)),
        [],
    )
    for point in _on_ground(terrain, CENTRE + np.outer(np.arange(12), (radius / 8, 0))):
        start = time.perf_counter()
        stroke.follow([Hit(point, np.zeros(3), 100.0)], [1.0])
        streaming.tick(0)
        bpy.context.view_layer.update()
        times.append(time.perf_counter() - start)
    stroke.discard()
    _settle()
    return statistics.median(times)


def _remesh() -> float:
    """Blender's voxel remesh, at 1 m, of a solid 128 m block of the ground that is dabbed."""
    bpy.ops.wm.read_homefile(use_empty=True)
    terrain = api.add_terrain("alpine", seed=places.SEED)
    middle = _on_ground(terrain, CENTRE[None])[0].round()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "block.stl")
        terrain.export(path, (middle - 64, middle + 64), solid=True, simplify=0)
        bpy.ops.wm.stl_import(filepath=str(path))
    block, original = bpy.context.object, bpy.context.object.data
    assert abs(block.dimensions.x - 128) < 0.01

    def fresh() -> None:
        block.data = original.copy()
        block.data.remesh_voxel_size = 1.0

    return timing.best_of(3, bpy.ops.object.voxel_remesh, before=fresh)[0]


def _undo_a_stroke(point: np.ndarray) -> tuple[float, float]:
    """Make a stroke and undo it. Return the seconds that its undo step took, and those of the undo."""
    api.get_terrain().stroke("build", [point], 4.0)
    step = timing.once(bpy.ops.ed.undo_push)
    _settle()
    undo = timing.once(bpy.ops.ed.undo, lambda: streaming.tick(0))
    _settle()
    return step, undo


def _bench_file(point: np.ndarray) -> None:
    bpy.ops.ed.undo_push()
    steps, undos = zip(*(_undo_a_stroke(point) for _ in range(7)), strict=True)
    timing.figure("After those strokes: an undo step", statistics.median(steps))
    timing.figure("Undo, to updated meshes: the first in a run", undos[0], 0.05)
    timing.figure("Undo, to updated meshes: the median", statistics.median(undos), 0.05)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "strokes.blend")
        seconds = timing.once(lambda: bpy.ops.wm.save_as_mainfile(filepath=str(path), compress=False))
        timing.figure(f"Save, as {path.stat().st_size / 2**20:.0f} MB", seconds)
        seconds = timing.once(
            lambda: bpy.ops.wm.open_mainfile(filepath=str(path)), lambda: api.get_terrain().density([point])
        )
        timing.figure("Reopen, and read all edits", seconds)


def bench_sculpting() -> None:
    terrain, random = _terrain(), np.random.default_rng(1)
    for kind in ("dig", "raise", "smooth"):
        timing.row(
            f"A step of a 4 m {kind} stroke, to updated meshes",
            _drag(terrain, kind, 4.0),
            "A 60 Hz frame",
            FRAME,
            1,
        )
    for kind in ("dig", "raise", "smooth"):
        timing.figure(f"A step of a {kind} stroke of 64 m radius", _drag(terrain, kind, 64.0), 0.06)

    terrain = _terrain()
    points = _on_ground(terrain, CENTRE + random.uniform(-100, 100, (60, 2)))
    first = statistics.median(_dab(terrain, point) for point in points)
    timing.row("A 4 m dab, stored and to updated meshes", first, "Voxel remesh of 128 m", _remesh())
    timing.figure("That dab", first, 0.006)
    terrain = _terrain()
    for point in _on_ground(terrain, CENTRE + random.uniform(-600, 600, (10_000, 2))):
        terrain.stroke(("dig", "build")[random.integers(2)], [point], random.uniform(2, 5))
    _settle()
    later = statistics.median(_dab(terrain, point) for point in points)
    timing.row(
        "The same dabs after 10,000 strokes over 1.2 km square", later, "The first dabs", first, 1 / 1.5
    )
    _bench_file(points[0])
