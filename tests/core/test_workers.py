import math
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from fields import FLAT
from karst.core.basics import workers
from karst.core.detail.plan import View, ViewSettings
from karst.core.detail.stream import Stream
from karst.core.visible import VisiblePipeline


@pytest.fixture
def many_threads():
    usual = workers.THREADS
    workers.use_threads(32)
    yield
    workers.use_threads(usual)


def test_a_failing_job_is_raised_to_the_caller():
    with pytest.raises(ZeroDivisionError):
        workers.run(lambda number: 1 / number, [1, 2, 0, 3])


@pytest.mark.usefixtures("many_threads")
def test_all_threads_work_at_once():
    all_inside = threading.Barrier(32, timeout=20)
    assert sorted(workers.run(lambda _: all_inside.wait(), range(32))) == list(range(32))


@pytest.mark.usefixtures("many_threads")
def test_the_caller_works_too_and_still_gets_help_after_a_failure():
    with pytest.raises(ZeroDivisionError):
        workers.run(lambda number: 1 / number, [0] * 64)
    all_inside = threading.Barrier(32, timeout=20)
    threads = workers.run(lambda _: (all_inside.wait(), threading.current_thread())[1], range(32))
    assert threading.current_thread() in threads


@pytest.mark.usefixtures("many_threads")
def test_past_the_deadline_hardly_any_job_starts():
    assert 1 <= len(workers.run(lambda _: time.sleep(0.01), range(100), deadline=0)) <= 2


@pytest.mark.usefixtures("many_threads")
@pytest.mark.parametrize("cores", [2, 32])
def test_a_tick_keeps_its_budget_on_32_threads(monkeypatch, cores):
    """On a clock that only columns advance, as they would on a machine with this many free cores."""
    cost, budget, clock, lock = 0.003, 0.008, [0.0], threading.Lock()
    make, run, started = VisiblePipeline.visible_column, workers.run, []

    def counted(*arguments):
        with lock:
            started.append(None)
        return make(*arguments)

    def timed(*arguments):
        results = run(*arguments)
        clock[0] += math.ceil(len(started) / cores) * cost  # only now, so every thread sees time left
        started.clear()
        return results

    monkeypatch.setattr(VisiblePipeline, "visible_column", counted)
    monkeypatch.setattr(workers, "run", timed)
    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])
    stream = Stream(FLAT, ViewSettings(1.0, 8, 1500.0), View((0.0, 0.0, 2.0), (0.0, 1.0, 0.0)))
    ticks = []
    while stream.waiting:
        before = clock[0]
        stream.work(before + budget)
        ticks.append(clock[0] - before)
    assert max(ticks) <= budget + cost + 1e-9  # the last columns start before the deadline
    # And the free cores are used: half of the time that is spent makes columns that stay.
    assert np.sum(ticks) < 2 * len(stream.columns) * cost / min(cores, 8)


def test_two_threads_compute_a_lazy_value_at_once_and_each_instance_only_once():
    both_inside = threading.Barrier(2, timeout=10)

    class Block:
        @workers.Lazy
        def samples(self):
            return [both_inside.wait()]

    blocks = Block(), Block()
    with ThreadPoolExecutor(2) as pool:
        first = list(pool.map(lambda block: block.samples, blocks))
    assert sorted(first) == [[0], [1]]
    assert all(block.samples is values for block, values in zip(blocks, first, strict=True))


@pytest.mark.parametrize("count", [0, 1, workers.LEAST_BATCH + 1, 5 * workers.BATCH + 7])
def test_batches_give_each_row_its_own_result_whatever_the_rows_are(count):
    points = np.random.default_rng(count).uniform(-1e4, 1e4, (count, 3))
    for in_batches in (workers.in_batches, workers.in_batches_by_place):
        assert np.array_equal(in_batches(np.negative, points), -points)
    assert np.array_equal(workers.in_batches(np.negative, np.arange(count)), -np.arange(count))


def test_threads_that_need_the_same_results_share_the_work_and_get_them_in_order():
    both, makers = threading.Barrier(2, timeout=10), {}

    @workers.cached_once(8)
    def make(number):
        makers[number] = threading.get_ident()
        both.wait()  # breaks unless the other thread is making another one
        return -number

    try:
        workers.use_threads(2)
        results = workers.run(lambda _: workers.run_shared(make, range(6)), [0, 1])
    finally:
        workers.use_threads(workers.CORES)
    assert results == [[0, -1, -2, -3, -4, -5]] * 2
    assert len(set(makers.values())) == 2
