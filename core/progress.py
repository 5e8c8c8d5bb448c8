"""Long work is a generator that yields how far it is, from 0 to 1."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from typing import Any


def between(start: float, end: float, steps: Iterable[float]) -> Generator[float, None, Any]:
    """For work that is a part of more. Returns what that returns."""
    remaining = iter(steps)
    while True:
        try:
            share = next(remaining)
        except StopIteration as stop:
            return stop.value
        yield start + (end - start) * share


def in_turn(parts: Sequence[Iterable[float]]) -> Generator[float, None, list[Any]]:
    """Do pieces of work of about equal length one after another, and return what each returns."""
    results = []
    for number, steps in enumerate(parts):
        results.append((yield from between(number / len(parts), (number + 1) / len(parts), steps)))
    return results


def waiting(share: float, steps: Iterable[None]) -> Iterator[float]:
    """For work that cannot tell how far it is."""
    return (share for _ in steps)
