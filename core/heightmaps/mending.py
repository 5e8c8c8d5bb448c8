"""Fills a map's holes, and smooths the steps of 8-bit heights."""

import numpy as np

from ..basics.jobs import Steps

RELAXATIONS = 12
ROWS_AT_ONCE = 512
BLUR_RADII = (16, 16, 8, 8, 4, 4, 2, 2, 1, 1, 1)  # cells


def fill_holes(values: np.ndarray) -> None:
    """Each NaN gets the value of a smooth sheet, from a map of half the size that was filled first."""
    if not (holes := np.isnan(values)).any():
        return
    rows, columns = values.shape
    sums, counts = np.zeros((2, (rows + 1) // 2, (columns + 1) // 2), np.float32)
    for y, x in np.ndindex(2, 2):
        part, at = values[y::2, x::2], np.s_[: (rows + 1 - y) // 2, : (columns + 1 - x) // 2]
        sums[at] += np.where(holes[y::2, x::2], 0, part)
        counts[at] += ~holes[y::2, x::2]
    with np.errstate(invalid="ignore"):
        fill_holes(coarse := np.divide(sums, counts, out=sums))
    for y, x in np.ndindex(2, 2):
        part = values[y::2, x::2]
        np.copyto(part, coarse[: len(part), : part.shape[1]], where=holes[y::2, x::2])
    bands = [start for start in range(0, rows, ROWS_AT_ONCE) if holes[start : start + ROWS_AT_ONCE].any()]
    for start in bands * RELAXATIONS:
        end = min(start + ROWS_AT_ONCE, rows)
        wide = np.pad(
            values[max(start - 1, 0) : end + 1], ((int(start == 0), int(end == rows)), (1, 1)), "edge"
        )
        mean = (wide[:-2, 1:-1] + wide[2:, 1:-1] + wide[1:-1, :-2] + wide[1:-1, 2:] + wide[1:-1, 1:-1]) / 5
        np.copyto(values[start:end], mean, where=holes[start:end])


def _blurred(values: np.ndarray, radius: int) -> np.ndarray:
    for _ in range(2):
        # Mirrored through its end, so that a slope stays one.
        padded = np.pad(values, ((0, 0), (radius + 1, radius)), "reflect", reflect_type="odd")
        sums = padded.cumsum(axis=1, dtype=float)
        values = ((sums[:, 2 * radius + 1 :] - sums[:, : -2 * radius - 1]) / (2 * radius + 1)).T.astype(
            "f4", order="C"
        )
    return values


def smooth_steps(values: np.ndarray, step: float) -> Steps[None]:
    """Finds a smooth surface that would round to the same steps, and stays within their range."""
    margin, levels = sum(BLUR_RADII), values.copy()
    lowest, highest = float(values.min()), float(values.max())
    for start in range(0, len(values), ROWS_AT_ONCE):
        first = max(start - margin, 0)
        smooth = part = levels[first : start + ROWS_AT_ONCE + margin]
        for radius in BLUR_RADII:
            smooth = _blurred(smooth, radius).clip(part - step / 2, part + step / 2)
        values[start : start + ROWS_AT_ONCE] = smooth[start - first :][:ROWS_AT_ONCE].clip(lowest, highest)
        yield start / len(values)
