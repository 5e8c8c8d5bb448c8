"""Runs jobs on all cores. The caller always waits, because Blender allows Python threads only then."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import TypeVar

import numpy as np

Job = TypeVar("Job")
Result = TypeVar("Result")

THREADS = min(os.cpu_count() or 1, 32)
BATCH = 2048  # points; their working arrays then stay in the processor's cache

_worker = threading.local()


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(THREADS, "karst", initializer=lambda: setattr(_worker, "inside", True))


def shut_down() -> None:
    _pool().shutdown()
    _pool.cache_clear()


def run(work: Callable[[Job], Result], jobs: Sequence[Job], deadline: float = np.inf) -> list[Result]:
    """Results for a leading part of `jobs`: at least one, and none started after `deadline` (perf_counter)."""
    results: dict[int, Result] = {}
    queue = iter(range(len(jobs)))

    def drain() -> None:
        for index in queue:
            results[index] = work(jobs[index])
            if time.perf_counter() >= deadline:
                break

    if len(jobs) < 2 or hasattr(_worker, "inside"):
        drain()
    else:
        futures = [_pool().submit(drain) for _ in range(min(THREADS, len(jobs)))]
        wait(futures)
        for future in futures:
            future.result()
    return [results[index] for index in range(len(results))]


def in_batches(work: Callable[[np.ndarray], np.ndarray], points: np.ndarray) -> np.ndarray:
    """Apply a function of many points to any number of them."""
    if len(points) <= BATCH:
        return work(points)
    return np.concatenate(
        run(work, [points[start : start + BATCH] for start in range(0, len(points), BATCH)])
    )
