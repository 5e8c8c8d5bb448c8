"""Runs in Blender: the same work on more and more threads, up to one for each core.

python3 tools/dev.py blender -- -b -P tools/bench/scaling.py
"""

import math
import resource
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from bl_ext.user_default.karst import api
from bl_ext.user_default.karst.core.basics import workers
from bl_ext.user_default.karst.core.column_grid import ColumnKey
from bl_ext.user_default.karst.core.columns import Pipeline
from bl_ext.user_default.karst.core.detail import plan
from bl_ext.user_default.karst.core.detail.stream import Stream
from bl_ext.user_default.karst.core.erosion.region import Erosion
from bl_ext.user_default.karst.core.erosion.simulation import Weather
from bl_ext.user_default.karst.core.field.field import Field
from bl_ext.user_default.karst.core.mesh.parts import Part, chunk_ranges, samples_covering
from bl_ext.user_default.karst.scene.blender import compiler
from bl_ext.user_default.karst.scene.stored import snapshot

sys.path.insert(0, str(Path(__file__).parent))
import gil
import places
import timing
import viewing

COUNTS = sorted({min(count, workers.CORES) for count in (1, 2, 3, 4, 6, 8, 16, 32, 64)})


def box(field: Field) -> None:
    samples = samples_covering(*places.BOX, 1.0)
    xs, ys, _ = chunk_ranges(samples)
    keys = [ColumnKey(0, x, y) for x in xs for y in ys]
    list(Pipeline(field, 1.0).batches(keys, Part(samples), len(keys)))


def view(field: Field, settings: plan.ViewSettings) -> None:
    stream = Stream(field, settings, plan.View(places.EYE, (0.0, 1.0, 0.0)))
    while stream.waiting:
        stream.work(math.inf)


def erode(field: Field) -> None:
    middle = np.array(places.MOUTH[:2], float)
    list(Erosion(field, middle - 512, middle + 512, Weather()).steps())


def measure(work: Callable[[], object]) -> tuple[float, float, int]:
    """Return the seconds that some work takes, those of all cores together, and how often a thread slept."""
    sleeps, busy = resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw, time.process_time()
    seconds = timing.once(work)
    return seconds, time.process_time() - busy, resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw - sleeps


def row(*cells: object) -> None:
    print("", *cells, "", sep=" | ", flush=True)


def bench(name: str, repeats: int, work: Callable[[], object]) -> None:
    """Print the best run for each number of threads. They take turns, so a busy spell slows all alike."""
    workers.use_threads(1)
    work()
    held = gil.share_held(work)
    runs: dict[int, list[tuple[float, float, int]]] = {count: [] for count in COUNTS}
    for count in COUNTS * repeats:
        workers.use_threads(count)
        runs[count].append(measure(work))
    seconds, busy, sleeps = zip(*map(min, runs.values()), strict=True)
    row(name, f"{held:.0%}", *map(timing.duration, seconds))
    row("... processor time", "", *map(timing.duration, busy))
    row("... sleeps of a thread", "", *(f"{each:,}" for each in sleeps))


def main() -> None:
    while not compiler.ready_now():
        assert not compiler.state.error, compiler.state.error
        time.sleep(0.1)
    terrain = api.add_terrain("alpine", seed=places.SEED)
    field, settings = snapshot.read_field(terrain.object), plan.ViewSettings.from_settings(terrain.settings)
    row("Threads", "GIL", *COUNTS)
    row(*["---"] * (2 + len(COUNTS)))
    bench("The box in the core", 8, partial(box, field))
    bench("The view in the core", 2, partial(view, field, settings))
    bench("Erode, 1024² cells", 1, partial(erode, field))
    bench("Add Terrain to the full view", 2, partial(viewing.add, "alpine"))


if __name__ == "__main__":
    main()
