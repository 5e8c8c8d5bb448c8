"""The one protocol for long work.

Long work is a generator, typed `Steps`. Between short steps it yields the share that is done, from 0 to 1,
and in the end it returns its result. Closing it cancels it. A `Job` drives such steps for an operator, a
script or a timer.
"""

import math
import time
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from typing import Generic, Self, TypeAlias, TypeVar

from .errors import KarstError

Result = TypeVar("Result")
Steps: TypeAlias = Generator[float, None, Result]


class Job(Iterator[float], Generic[Result]):
    """Work that is under way. Call `work` or iterate over `steps`, and then read `result`."""

    _result: Result

    def __init__(self, steps: Steps[Result]) -> None:
        self._steps = steps
        self._has_ended = False  # it is done, or it was cancelled, or it failed
        self.is_done = False
        self.progress = 0.0

    @property
    def steps(self) -> Self:
        """An iterator that does one step at a time, and yields the progress. Closing it cancels the job."""
        return self

    def __next__(self) -> float:
        if self._has_ended:
            raise StopIteration
        self._has_ended = True  # set first, so that a step that raises ends the job
        try:
            self.progress = next(self._steps)
        except StopIteration as stop:
            self._result = stop.value
            self.is_done = True
            raise
        self._has_ended = False
        return self.progress

    def work(self, seconds: float = math.inf) -> bool:
        """Do at least one step, and go on for about `seconds`. Return True once no steps are left."""
        deadline = time.perf_counter() + seconds
        return all(time.perf_counter() < deadline for _ in self)

    def close(self) -> None:
        """Cancel the work, and let it clean up. This does nothing to a job that has ended."""
        self._has_ended = True
        self._steps.close()

    @property
    def result(self) -> Result:
        """The value that the steps returned. Reading it before they are done raises a `KarstError`."""
        if not self.is_done:
            raise KarstError("The work is not done. Call work() until it returns True")
        return self._result

    def run(self) -> Result:
        """Do all of the work that is left, and return the result."""
        try:
            self.work()
        finally:
            self.close()
        return self.result


def between(start: float, end: float, steps: Steps[Result] | Job[Result]) -> Steps[Result]:
    """Do a part of some work, with its progress scaled to run from `start` to `end`. Return its result."""
    with closing(steps):  # so that cancelling the whole cancels the part
        while True:
            try:
                share = next(steps)
            except StopIteration as stop:
                return stop.value
            yield start + (end - start) * share


def in_turn(parts: Sequence[Steps[Result] | Job[Result]]) -> Steps[list[Result]]:
    """Do pieces of work of about equal length one after another, and return what each returns."""
    results = []
    for number, steps in enumerate(parts):
        result = yield from between(number / len(parts), (number + 1) / len(parts), steps)
        results.append(result)
    return results


def with_fixed_progress(share: float, steps: Iterable[None]) -> Steps[None]:
    """Do work that cannot report its progress, and yield the same share after each of its steps."""
    for _ in steps:
        yield share
