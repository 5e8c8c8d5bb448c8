"""Long work is a generator that yields how far it is, from 0 to 1."""

from collections.abc import Iterable, Iterator


def between(start: float, end: float, steps: Iterable[float]) -> Iterator[float]:
    """For work that is a part of more."""
    return (start + (end - start) * share for share in steps)


def waiting(share: float, steps: Iterable[None]) -> Iterator[float]:
    """For work that cannot tell how far it is."""
    return (share for _ in steps)
