"""Times Karst and a peer side by side, and prints a row of the table."""

import time
from collections.abc import Callable

ROW = "| {:<58} | {:>10} | {:<26} | {:>10} | {:>7} | {:<12} |"


def best_of(
    repeats: int, *works: Callable[[], object], before: Callable[[], object] = lambda: None
) -> list[float]:
    """The shortest time of each. They take turns, so that a busy spell slows all alike."""
    times = [float("inf")] * len(works)
    for _ in range(repeats):
        for index, work in enumerate(works):
            before()
            start = time.perf_counter()
            work()
            times[index] = min(times[index], time.perf_counter() - start)
    return times


def once(*works: Callable[[], object]) -> float:
    start = time.perf_counter()
    for work in works:
        work()
    return time.perf_counter() - start


def duration(seconds: float) -> str:
    size, unit = next(
        pair for pair in ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (0, "ns")) if seconds >= pair[0]
    )
    return f"{seconds / (size or 1e-9):.3g} {unit}"


def header() -> None:
    print(ROW.format("Work", "Karst", "Against", "Time", "Ratio", "Target"))
    print(ROW.replace(":<", ":-<").replace(":>", ":->").format(*[""] * 6))


def row(work: str, ours: float, peer: str, theirs: float, target: float | None = None) -> None:
    ratio = theirs / ours
    verdict = "" if target is None else f"{target:.2g}x " + ("met" if ratio >= target else "MISSED")
    print(ROW.format(work, duration(ours), peer, duration(theirs), f"{ratio:.2f}x", verdict), flush=True)


def at_most(value: float, target: float) -> str:
    return f"≤ {target:g} " + ("met" if value <= target else "MISSED")


def figure(work: str, value: float, most: float | None = None, unit: str = "") -> None:
    """A row without a peer: seconds, unless it has a unit."""
    show = (lambda number: f"{number:.0f} {unit}") if unit else duration
    verdict = "" if most is None else f"{show(most)} " + ("met" if value <= most else "MISSED")
    print(ROW.format(work, show(value), "", "", "", verdict), flush=True)


def growth(work: str, large: float, small: float, most: float) -> None:
    ratio = large / small
    print(
        ROW.format(work, duration(large), "", duration(small), f"{ratio:.2f}x", at_most(ratio, most)),
        flush=True,
    )
