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
BATCH = 2048  # points in one job of `in_batches`; their working arrays then stay in the processor's cache

_worker = threading.local()


def _start_worker(numbers: Iterator[int]) -> None:
    """Mark the current thread as a worker, and pin it to cores of its own. `numbers` counts the workers."""
    _worker.inside = True
    if _CAN_PIN:
        # Left alone, Linux keeps threads on one core if they often wake each other, as ours do over the GIL.
        os.sched_setaffinity(0, _CORES[next(numbers) :: THREADS])


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(THREADS, "karst", _start_worker, (iter(range(THREADS)),))


def shut_down() -> None:
    """End the worker threads. The next `run` starts new ones."""
    _pool().shutdown()
    _pool.cache_clear()


def run(work: Callable[[Job], Result], jobs: Sequence[Job], deadline: float = np.inf) -> list[Result]:
    """Call `work` on the jobs in parallel, and return the results in order.

    A thread takes no further job once `time.perf_counter()` passes `deadline`. The results are then those of
    only the first jobs, but of at least one.
    """
    results: dict[int, Result] = {}
    queue = iter(range(len(jobs)))

    def drain() -> None:
        for index in queue:
            results[index] = work(jobs[index])
            if time.perf_counter() >= deadline:
                break

    is_in_worker = hasattr(_worker, "inside")  # a worker that waited for the pool could deadlock it
    if len(jobs) < 2 or is_in_worker:
        drain()
    else:
        futures = [_pool().submit(drain) for _ in range(min(THREADS, len(jobs)))]
        wait(futures)
        for future in futures:
            future.result()  # raises what its job raised
    return [results[index] for index in range(len(results))]


class Lazy(Generic[Result]):
    """A `cached_property` without a lock. In Python 3.11 the standard one has one lock for all instances."""

    def __init__(self, compute: Callable[[Any], Result]) -> None:
        self._compute = compute

    def __get__(self, instance: object, _owner: type) -> Result:
        return vars(instance).setdefault(self._compute.__name__, self._compute(instance))


def interleaved(groups: Sequence[Sequence[Job]]) -> list[Job]:
    """Return the groups' jobs in an order that gives each thread a group of its own at a time.

    Threads that worked side by side in one group would sample the same neighbours twice.
    """
    ordered: list[Job] = []
    for start in range(0, len(groups), THREADS):
        for one_of_each in zip_longest(*groups[start : start + THREADS]):
            ordered += [job for job in one_of_each if job is not None]
    return ordered


def in_batches(work: Callable[[np.ndarray], np.ndarray], points: np.ndarray) -> np.ndarray:
    """Apply a function of an array of points to parallel batches of them, and join the results."""
    if len(points) <= BATCH:
        return work(points)
    batches = [points[start : start + BATCH] for start in range(0, len(points), BATCH)]
    return np.concatenate(run(work, batches))
