"""Fills a map's holes, and smooths the steps of 8-bit heights."""

import numpy as np

from ..basics.jobs import Steps

RELAXATIONS = 12  # how often the cells of a hole are averaged with their neighbours, at each size
ROWS_AT_ONCE = 512
BLUR_RADII = (16, 16, 8, 8, 4, 4, 2, 2, 1, 1, 1)  # cells


def fill_holes(values: np.ndarray) -> None:
    """Replace a map's NaNs, in place, with a smooth sheet.

    The holes take their values from a map of half the size that was filled first, and are then relaxed.
    """
    holes = np.isnan(values)
    if not holes.any():
        return
    with np.errstate(invalid="ignore"):  # a square without known cells divides 0 by 0
        coarse = _halved(values, holes)
        fill_holes(coarse)
    for y, x in np.ndindex(2, 2):
        part = values[y::2, x::2]
        rows, columns = part.shape
        np.copyto(part, coarse[:rows, :columns], where=holes[y::2, x::2])
    _relax(values, holes)


def _halved(values: np.ndarray, holes: np.ndarray) -> np.ndarray:
    """Return the mean of the known cells in each square of four, or NaN where none is known."""
    rows, columns = values.shape
    sums, counts = np.zeros((2, (rows + 1) // 2, (columns + 1) // 2), np.float32)
    for y, x in np.ndindex(2, 2):
        part_holes = holes[y::2, x::2]
        squares = np.s_[: (rows + 1 - y) // 2, : (columns + 1 - x) // 2]
        sums[squares] += np.where(part_holes, 0, values[y::2, x::2])
        counts[squares] += ~part_holes
    return np.divide(sums, counts, out=sums)


def _relax(values: np.ndarray, holes: np.ndarray) -> None:
    """Smooth the cells in the holes, in place, by averaging each with its four neighbours many times."""
    rows = len(values)
    bands = [start for start in range(0, rows, ROWS_AT_ONCE) if holes[start : start + ROWS_AT_ONCE].any()]
    for _ in range(RELAXATIONS):
        for start in bands:
            end = min(start + ROWS_AT_ONCE, rows)
            # The band gets one more cell all round: the map's own, or a repeat of its edge.
            row_padding = (1 if start == 0 else 0, 1 if end == rows else 0)
            wide = np.pad(values[max(start - 1, 0) : end + 1], (row_padding, (1, 1)), "edge")
            above, below = wide[:-2, 1:-1], wide[2:, 1:-1]
            left, right = wide[1:-1, :-2], wide[1:-1, 2:]
            mean = (above + below + left + right + wide[1:-1, 1:-1]) / 5
            np.copyto(values[start:end], mean, where=holes[start:end])


def _blurred(values: np.ndarray, radius: int) -> np.ndarray:
    """Return a map blurred by a box filter, as float32."""
    width = 2 * radius + 1
    for _ in range(2):  # each pass blurs along the rows, and swaps the axes
        # Mirrored through its end, so that a slope stays a slope.
        padded = np.pad(values, ((0, 0), (radius + 1, radius)), "reflect", reflect_type="odd")
        sums = padded.cumsum(axis=1, dtype=float)
        values = ((sums[:, width:] - sums[:, :-width]) / width).T.astype("f4", order="C")
    return values


def smooth_steps(values: np.ndarray, step: float) -> Steps[None]:
    """Replace a map's terraces, in place, by a smooth surface that would round to the same levels.

    The levels are `step` apart, and the result stays within their range.
    """
    margin = sum(BLUR_RADII)  # rows beside a band that can affect it
    levels = values.copy()
    lowest, highest = float(values.min()), float(values.max())
    for start in range(0, len(values), ROWS_AT_ONCE):
        first = max(start - margin, 0)
        band = levels[first : start + ROWS_AT_ONCE + margin]
        smooth = band
        for radius in BLUR_RADII:
            smooth = _blurred(smooth, radius).clip(band - step / 2, band + step / 2)
        without_margins = smooth[start - first :][:ROWS_AT_ONCE]
        values[start : start + ROWS_AT_ONCE] = without_margins.clip(lowest, highest)
        yield start / len(values)
