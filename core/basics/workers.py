"""Runs jobs on all cores. A call waits for all its jobs, as Blender allows Python threads only then."""

import math
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache, lru_cache
from itertools import count
from typing import Any, Generic, TypeVar

import numpy as np

from .jobs import Steps

Job = TypeVar("Job")
Result = TypeVar("Result")

# Those that this process may use. Only Linux can tell of a limit.
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
THREADS = CORES  # how many jobs run at once; see `use_threads`
JOBS_PER_STEP = 6  # for each thread, in `in_steps`
WAKING = 0.0005  # s that a thread may take to start on its first job
OVERRUN = 0.001  # s past its deadline by which a `Pace` plans to be done
BATCH = 2048  # points in one job of `in_batches`; their working arrays then stay in the processor's cache
LEAST_BATCH = 512  # points: fewer are not worth a thread

FEW_BATCHES = 2  # so many are not worth sorting by place
# Each byte, with a 0 put in after each of its bits.
_SPREAD_BITS = np.array([int(f"{byte:b}", 4) for byte in range(256)], np.uint16)

_worker = threading.local()
_cache_clearers: list[Callable[[], None]] = []


def _start_worker(numbers: Iterator[int]) -> None:
    _worker.inside, _worker.number = True, next(numbers)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(THREADS, "karst", _start_worker, (count(1),))


def use_threads(threads: int) -> None:
    """Run jobs on this many threads from now on."""
    global THREADS
    shut_down()
    THREADS = threads


def shut_down() -> None:
    """End the worker threads. The next `run` starts new ones."""
    _pool().shutdown()
    _pool.cache_clear()


def run(work: Callable[[Job], Result], jobs: Sequence[Job], deadline: float = np.inf) -> list[Result]:
    """Call `work` on the jobs in parallel, and return the results in order.

    No thread starts a job once `time.perf_counter()` passes `deadline`. The results are then those of
    only the first jobs, but of at least one.
    """
    results: dict[int, Result] = {}
    queue = iter(range(len(jobs)))
    is_started = False

    def drain() -> None:
        nonlocal is_started
        while not (is_started and time.perf_counter() >= deadline):
            if (index := next(queue, None)) is None:
                return
            is_started = True
            results[index] = work(jobs[index])

    is_in_worker = hasattr(_worker, "inside")  # a worker that waited for the pool could deadlock it
    if min(len(jobs), THREADS) < 2 or is_in_worker:
        drain()
    else:
        # The caller works too. If it slept, Linux would often wake two workers on its one core.
        futures = [_pool().submit(drain) for _ in range(min(THREADS, len(jobs)) - 1)]
        _worker.inside = True
        try:
            drain()
        finally:
            del _worker.inside
            wait(futures)
        for future in futures:
            future.result()  # raises what its job raised
    return [results[index] for index in range(len(results))]


def run_shared(work: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
    """Do as `run`, for work that is `cached_once`, and that other threads may be asking for too.

    Inside a job, each thread begins at another place in the list, or it would only wait for the others.
    """
    if len(jobs) == 1:
        return [work(jobs[0])]
    if not hasattr(_worker, "inside"):
        return run(work, jobs)
    start = getattr(_worker, "number", 0) % THREADS * len(jobs) // THREADS
    later = [work(job) for job in jobs[start:]]
    return [work(job) for job in jobs[:start]] + later


def dealt_out(jobs: Sequence[Job]) -> list[Job]:
    """Return jobs in an order in which each thread goes through a stretch of them that is its own."""
    stretch = math.ceil(len(jobs) / THREADS)
    return [job for start in range(stretch) for job in jobs[start::stretch]]


def in_steps(work: Callable[[Job], object], jobs: Sequence[Job]) -> Steps[None]:
    """Call `work` on the jobs in parallel, and yield the share that is done after a few for each thread."""
    at_once = JOBS_PER_STEP * THREADS
    for done in range(0, len(jobs), at_once):
        run(work, jobs[done : done + at_once])
        yield done / len(jobs)


class Pace:
    """Runs jobs of one kind in slices of time, and learns how many of them fit into a slice.

    A deadline alone is not enough. Every thread would start a job before it, and where the threads
    outnumber the free cores, or wait for the GIL, those jobs would all end long after it.
    """

    def __init__(self) -> None:
        self._seconds_per_job = math.inf  # on all threads together
        self._seconds_per_round = 0.0  # in which each thread does one

    def has_time(self, deadline: float) -> bool:
        """Return whether a job that started now should end by `deadline`."""
        return time.perf_counter() + self._seconds_per_round < deadline

    def fitting(self, deadline: float) -> int:
        """Return how many jobs should end by `deadline`, but at least 1."""
        if deadline == math.inf:
            return sys.maxsize
        # Rounding up finds out whether another core is free.
        return max(math.ceil((deadline + OVERRUN - time.perf_counter()) / self._seconds_per_job), 1)

    def run(self, work: Callable[[Job], Result], jobs: Sequence[Job], deadline: float) -> list[Result]:
        """Do as many jobs as should end by `deadline`, but at least one. Return their results."""
        if deadline == math.inf:
            return run(work, jobs)
        results: list[Result] = []
        while len(results) < len(jobs):
            started = time.perf_counter()
            if results and not self.has_time(deadline):
                break
            last_start = max(deadline - self._seconds_per_round, started + WAKING)
            new = run(work, jobs[len(results) : len(results) + self.fitting(deadline)], last_start)
            results += new
            per_round = (time.perf_counter() - started) / math.ceil(len(new) / THREADS)
            self._seconds_per_round = max(per_round, (per_round + self._seconds_per_round) / 2)
            seconds = max(time.perf_counter() - started, 1e-6) / len(new)
            # A few quick jobs say little about the next ones, so the estimate falls only by steps.
            is_first = self._seconds_per_job == math.inf
            self._seconds_per_job = (
                seconds if is_first else max(seconds, (seconds + self._seconds_per_job) / 2)
            )
        return results


class Lazy(Generic[Result]):
    """A `cached_property` without a lock. In Python 3.11 the standard one has one lock for all instances."""

    def __init__(self, compute: Callable[[Any], Result]) -> None:
        self._compute = compute

    def __get__(self, instance: object, _owner: type) -> Result:
        return vars(instance).setdefault(self._compute.__name__, self._compute(instance))


def cached_once(size: int) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """Return a decorator like `lru_cache(size)`, with which threads wait for a result that one is making."""

    def decorate(make: Callable[..., Result]) -> Callable[..., Result]:
        @lru_cache(size)
        def entry(*_arguments: Any) -> tuple[threading.Lock, list[Result]]:
            return threading.Lock(), []

        def get(*arguments: Any) -> Result:
            lock, results = entry(*arguments)
            if not results:
                with lock:
                    if not results:
                        results.append(make(*arguments))
            return results[0]

        _cache_clearers.append(entry.cache_clear)
        return get

    return decorate


def clear_caches() -> None:
    """Free all that `cached_once` holds."""
    for clear in _cache_clearers:
        clear()


def in_batches(work: Callable[[np.ndarray], np.ndarray], rows: np.ndarray) -> np.ndarray:
    """Apply a function of an array to parallel batches of its rows, and join the results."""
    if len(rows) <= LEAST_BATCH:
        return work(rows)
    size = min(max(math.ceil(len(rows) / THREADS), LEAST_BATCH), BATCH)
    return np.concatenate(run(work, [rows[start : start + size] for start in range(0, len(rows), size)]))


def in_batches_by_place(work: Callable[[np.ndarray], np.ndarray], points: np.ndarray) -> np.ndarray:
    """Do as `in_batches`, with points that are near one another in x and y in the same batch.

    A generator keeps only so much land at a time, so scattered points would make it again and again.
    """
    if len(points) <= FEW_BATCHES * BATCH:
        return in_batches(work, points)
    order = _along_z_curve(points)
    results = in_batches(lambda rows: work(points[rows]), order)
    in_own_order = np.empty_like(results)
    in_own_order[order] = results
    return in_own_order


def _along_z_curve(points: np.ndarray) -> np.ndarray:
    """Return an order of some points in which those that lie near one another mostly follow one another."""
    keys = np.zeros(len(points), np.uint16)
    for axis in range(2):
        values = points[:, axis]
        low, high = values.min(), values.max()
        keys |= _SPREAD_BITS[((values - low) * (255 / max(high - low, 1.0))).astype(np.uint8)] << axis
    return np.argsort(keys, kind="stable")
