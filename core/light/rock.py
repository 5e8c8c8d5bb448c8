"""Which samples are rock, gathered from many columns for the light to flood.

A box is given in samples of one level: it starts at `low`, and ends before `high`.
"""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from ..basics.jit import in_groups, inline, kernel, quick_kernel
from ..chunks import Chunks
from ..column_grid import ColumnKey
from ..mesh.grid import CHUNK, SAMPLES, Index
from .nodes import PASTED_AT_ONCE

WORD_BITS = 64


@quick_kernel
def has_ceiling(rock: np.ndarray) -> bool:
    """Return whether any sample is air under rock."""
    found = 0
    for z in range(1, len(rock)):
        for y in range(rock.shape[1]):
            found |= rock[z, y] & ~rock[z - 1, y]
    return found != 0


def rock_box(
    chunks: Chunks, level: int, low: Sequence[int], high: Sequence[int], *, with_roof: bool = False
) -> np.ndarray:
    """Return which samples in a box are rock, indexed [z, y, x].

    `with_roof` adds a layer on top, which is rock wherever there is any over the box.
    """
    rock = np.zeros((high[2] - low[2] + with_roof, high[1] - low[1], high[0] - low[0]), bool)
    for columns, shifts in _column_rows(chunks, _columns(level, low, high), low):
        _paste_as_flags(columns, shifts, with_roof, rock)
    return rock


def rock_words(
    chunks: Chunks, key: ColumnKey, cells: range, margin: int, reach: int
) -> tuple[np.ndarray, Index]:
    """Return which samples round a column are rock, as a word for each [z, y], and the first sample.

    The box is 64 samples square, of which `margin` lie before the column. It reaches from `margin` under the
    column's `cells` up past all rock. Only samples within `reach` of shaded air in those cells are sure to be
    right, and those of the cells themselves. That spares sampling the neighbours of open ground.
    """
    first = key.x * CHUNK - margin, key.y * CHUNK - margin, cells.start - margin
    corner = key.x * CHUNK, key.y * CHUNK, cells.start
    end = corner[0] + CHUNK, corner[1] + CHUNK, cells.stop + 2
    words = np.zeros((_sky_height(chunks, key.level, corner, end) - first[2], WORD_BITS), np.int64)
    signs = chunks.signs(key)
    _paste_as_words(signs.rock, (margin, margin, signs.bottom - first[2]), 1, words)
    if not reach:
        # All round counts as rock, or it would be open air that lights the column's caves.
        words[:, margin - 1 : margin - 1 + SAMPLES] |= ~(((1 << SAMPLES) - 1) << margin - 1)
        words[:, : margin - 1] = words[:, margin - 1 + SAMPLES :] = -1
        return words, first
    shade_low, shade_high = _shaded_air(words, margin, len(cells) + 1)
    if shade_low[0] >= shade_high[0]:
        return words, first

    low = [max(at + place - reach, at) for at, place in zip(first, shade_low, strict=True)]
    high = [min(at + place + reach, at + WORD_BITS) for at, place in zip(first[:2], shade_high, strict=False)]
    top = _sky_height(chunks, key.level, low, (*high, first[2] + len(words) + margin))
    words = np.concatenate([words, np.zeros((top - first[2] - len(words), WORD_BITS), np.int64)])
    for other in _columns(key.level, low, high):
        signs = chunks.signs(other)
        shift = other.x * CHUNK - first[0], other.y * CHUNK - first[1], signs.bottom - first[2]
        _paste_as_words(signs.rock, shift, 0, words)
    return words, first


@quick_kernel
def _shaded_air(words: np.ndarray, margin: int, layers: int) -> tuple[Index, Index]:
    """Return the box round a column's air that has rock above it, in some layers from `margin` on.

    Without any, its low corner is past its high one.
    """
    own_bits = ((1 << SAMPLES) - 1) << (margin - 1)
    all_shade = 0
    low_y, high_y = WORD_BITS, 0
    low_z, high_z = len(words), 0
    for y in range(margin - 1, margin - 1 + SAMPLES):
        roof = 0
        for z in range(len(words) - 1, margin - 1, -1):
            shade = roof & ~words[z, y] & own_bits
            roof |= words[z, y]
            if shade and z < margin + layers:
                all_shade |= shade
                low_y, high_y = min(low_y, y), max(high_y, y + 1)
                low_z, high_z = min(low_z, z), max(high_z, z + 1)
    low_x, high_x = WORD_BITS, 0
    for x in range(WORD_BITS):
        if all_shade >> x & 1:
            low_x, high_x = min(low_x, x), x + 1
    return (low_x, low_y, low_z), (high_x, high_y, high_z)


def _sky_height(chunks: Chunks, level: int, low: Sequence[int], high: Sequence[int]) -> int:
    """Return the z of the first sample above both a box and all rock over it."""
    tops = ((chunks.signs(key).heights[-1] + 1) * CHUNK for key in _columns(level, low, high))
    return max(high[2], *tops)


def _column_rows(
    chunks: Chunks, keys: list[ColumnKey], low: Sequence[int]
) -> Iterator[tuple[tuple, np.ndarray]]:
    """Yield groups of columns' signs, and where each one's first sample 0 lies in a box from `low`."""
    all_signs = list(map(chunks.signs, keys))
    shifts = [
        (key.x * CHUNK - low[0], key.y * CHUNK - low[1], signs.bottom - low[2])
        for key, signs in zip(keys, all_signs, strict=True)
    ]
    return in_groups([signs.rock for signs in all_signs], shifts, PASTED_AT_ONCE)


def _columns(level: int, low: Sequence[int], high: Sequence[int]) -> list[ColumnKey]:
    """Return the columns that hold the samples of a box."""
    xs, ys = (range(low[axis] // CHUNK, (high[axis] - 1) // CHUNK + 1) for axis in (0, 1))
    return [ColumnKey(level, x, y) for x, y in product(xs, ys)]


@inline
def _row(rock: np.ndarray, z: int, y: int) -> int:
    """Return a row of a column's signs, at any height. Both indices count from its first sample 0."""
    if z < 0:
        return -1
    return rock[z + 1, y + 1] if z + 1 < len(rock) else 0  # each added 1 skips the padding


@kernel
def _paste_as_flags(columns: tuple, shifts: np.ndarray, with_roof: bool, box: np.ndarray) -> None:
    """Copy columns' own samples into a box of bools, as far as they fit. They start at their `shifts`."""
    for number in range(len(shifts)):
        rock = columns[number]
        shift_x, shift_y, shift_z = shifts[number, 0], shifts[number, 1], shifts[number, 2]
        first_x, end_x = max(0, -shift_x), min(CHUNK, box.shape[2] - shift_x)
        for z in range(len(box)):
            for y in range(max(0, -shift_y), min(CHUNK, box.shape[1] - shift_y)):
                bits = _row(rock, z - shift_z, y)
                if with_roof and z == len(box) - 1:
                    for above in range(z - shift_z, len(rock)):
                        bits |= _row(rock, above, y)
                line = box[z, y + shift_y]
                if bits != 0:
                    for x in range(first_x, end_x):
                        line[np.uint64(x + shift_x)] = (bits >> (x + 1)) & 1 == 1


@quick_kernel
def _paste_as_words(rock: np.ndarray, shift: Index, padding: int, words: np.ndarray) -> None:
    """Copy a column's samples into a box of words, as far as they fit. The column starts at `shift`.

    With a `padding` of 1, those that it shares with the columns beside it come too.
    """
    wanted = (1 << CHUNK + 2 * padding) - 1
    first_x = shift[0] - padding
    for z in range(len(words)):
        for y in range(max(-padding, -shift[1]), min(CHUNK + padding, words.shape[1] - shift[1])):
            bits = (_row(rock, z - shift[2], y) >> 1 - padding) & wanted
            words[z, y + shift[1]] |= bits << first_x if first_x > 0 else bits >> -first_x


@kernel
def paste_flags(flags: np.ndarray, skipped: int, words: np.ndarray) -> None:
    """Write [z, y, x] flags into words like those of `rock_words`, `skipped` samples from its edges."""
    for z in range(len(flags)):
        for y in range(flags.shape[1]):
            word = np.int64(0)
            for x in range(flags.shape[2]):
                word |= np.int64(flags[z, y, x]) << x
            words[z, y + skipped] = word << skipped
