"""The protocol for long work."""

import pytest

from karst.core.basics.errors import KarstError
from karst.core.basics.jobs import Job, in_turn


def counting(log, *, fails=False):
    try:
        yield 0.25
        yield 0.5
        if fails:
            raise OSError
        return "result"
    finally:
        log.append("cleaned up")


def test_a_job_works_in_slices_and_then_has_its_result():
    job = Job(counting([]))
    assert (job.work(0), job.progress, job.is_done) == (False, 0.25, False)
    with pytest.raises(KarstError, match="not done"):
        _ = job.result
    assert job.work()
    job.close()
    assert job.work()
    assert job.result == "result"


@pytest.mark.parametrize("fails", [False, True])
def test_a_cancelled_or_failed_job_cleans_up_and_never_has_a_result(fails):
    job = Job(counting(log := [], fails=fails))
    job.work(0)
    if fails:
        with pytest.raises(OSError):  # noqa: PT011
            job.work()
    else:
        job.steps.close()
    assert log == ["cleaned up"]
    with pytest.raises(KarstError, match="not done"):
        job.run()


def test_jobs_can_be_parts_of_another():
    whole = Job(in_turn([Job(counting([])), counting([])]))
    assert list(whole.steps) == [0.125, 0.25, 0.625, 0.75]
    assert whole.result == ["result", "result"]


def test_cancelling_the_whole_cancels_a_part_that_something_else_holds():
    part = Job(counting(log := []))
    whole = Job(in_turn([part]))
    whole.work(0)
    whole.close()
    assert log == ["cleaned up"]
