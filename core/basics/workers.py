"""Runs jobs on all cores. The caller always waits, because Blender allows Python threads only then."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from itertools import zip_longest
from typing import Any, Generic, TypeVar

import numpy as np

Job = TypeVar("Job")
Result = TypeVar("Result")

_CAN_PIN = hasattr(os, "sched_setaffinity")  # Linux
_CORES = sorted(os.sched_getaffinity(0) if _CAN_PIN else range(os.cpu_count() or 1))
THREADS = min(len(_CORES), 32)
BATCH = 2048  # points; their working arrays then stay in the processor's cache

_worker = threading.local()


def _start_worker(numbers: Iterator[int]) -> None:
    _worker.inside = True
    if _CAN_PIN:
        # Linux takes threads that often wake each other, as ours do over the GIL, and keeps them on one core.
        os.sched_setaffinity(0, _CORES[next(numbers) :: THREADS])


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(THREADS, "karst", _start_worker, (iter(range(THREADS)),))


def shut_down() -> None:
    _pool().shutdown()
    _pool.cache_clear()


def run(work: Callable[[Job], Result], jobs: Sequence[Job], deadline: float = np.inf) -> list[Result]:
    """Results for the first `jobs`: at least one, and none started after `deadline` (perf_counter)."""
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


class Lazy(Generic[Result]):
    """A `cached_property` for threads. In Python 3.11 that makes all instances wait for one lock."""

    def __init__(self, compute: Callable[[Any], Result]) -> None:
        self._compute = compute

    def __get__(self, instance: object, _owner: type) -> Result:
        return vars(instance).setdefault(self._compute.__name__, self._compute(instance))


def interleaved(groups: Sequence[Sequence[Job]]) -> list[Job]:
    """A group for each thread at a time. Side by side, threads would sample the same neighbours twice."""
    turns = (zip_longest(*groups[start : start + THREADS]) for start in range(0, len(groups), THREADS))
    return [job for turn in turns for jobs in turn for job in jobs if job is not None]


def in_batches(work: Callable[[np.ndarray], np.ndarray], points: np.ndarray) -> np.ndarray:
    """Apply a function of many points to any number of them."""
    if len(points) <= BATCH:
        return work(points)
    return np.concatenate(
        run(work, [points[start : start + BATCH] for start in range(0, len(points), BATCH)])
    )
