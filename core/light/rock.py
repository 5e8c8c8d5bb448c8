"""Which samples are rock, gathered from many chunks for the light to flood.

A box is given in samples of one level: it starts at `low`, and ends before `high`.
"""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from ..basics.jit import quick_kernel
from ..chunks import Chunks, ColumnKey
from ..mesh.grid import CHUNK, SAMPLES, Index

WORD_BITS = 64
_ALL_ROCK = np.full((SAMPLES, SAMPLES), -1, np.int64)  # as `rock_rows` would give it, with every bit set


def has_ceiling(chunks: Chunks, key: ColumnKey) -> bool:
    """Return whether any of a column's samples is air under rock."""
    return any(_has_air_under_rock(chunks.rock(key, z)) for z in chunks.heights(key))


@quick_kernel
def _has_air_under_rock(rock: np.ndarray) -> bool:
    found = 0
    for z in range(1, len(rock)):
        for y in range(rock.shape[1]):
            found |= rock[z, y] & ~rock[z - 1, y]
    return found != 0


def rock_box(
    chunks: Chunks, level: int, low: Sequence[int], high: Sequence[int], *, to_sky: bool = False
) -> np.ndarray:
    """Return which samples in a box are rock, indexed [z, y, x]. `to_sky` extends it up past all rock."""
    top = _sky_height(chunks, level, low, high) if to_sky else high[2]
    rock = np.zeros((top - low[2], high[1] - low[1], high[0] - low[0]), bool)
    for rows, shift in _chunk_rows(chunks, level, low, (high[0], high[1], top)):
        _paste_as_flags(rows, shift, rock)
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
    for rows, (x, y, z) in _chunk_rows(chunks, key.level, corner, (*end[:2], first[2] + len(words))):
        _paste_as_words(rows, (x + margin, y + margin, z + margin), 1, words)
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
    for rows, shift in _chunk_rows(chunks, key.level, low, (*high, top)):
        x, y, z = (along + start - at for along, start, at in zip(shift, low, first, strict=True))
        _paste_as_words(rows, (x, y, z), 0, words)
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
    tops = ((chunks.heights(key)[-1] + 1) * CHUNK for key in _columns(level, low, high))
    return max(high[2], *tops)


def _chunk_rows(
    chunks: Chunks, level: int, low: Sequence[int], high: Sequence[int]
) -> Iterator[tuple[np.ndarray, Index]]:
    """Yield the `rock_rows` of each chunk that may have rock in a box, and where in the box it starts."""
    for key in _columns(level, low, high):
        heights, underground = chunks.layout(key)
        highest = min(heights[-1], (high[2] - 1) // CHUNK)
        for z in range(low[2] // CHUNK, highest + 1):
            if z in heights or z * CHUNK < underground:
                rows = chunks.rock(key, z) if z in heights else _ALL_ROCK
                yield rows, (key.x * CHUNK - low[0], key.y * CHUNK - low[1], z * CHUNK - low[2])


def _columns(level: int, low: Sequence[int], high: Sequence[int]) -> list[ColumnKey]:
    """Return the columns that hold the samples of a box."""
    xs, ys = (range(low[axis] // CHUNK, (high[axis] - 1) // CHUNK + 1) for axis in (0, 1))
    return [ColumnKey(level, x, y) for x, y in product(xs, ys)]


@quick_kernel
def _paste_as_flags(rows: np.ndarray, shift: Index, box: np.ndarray) -> None:
    """Copy a chunk's own samples into a box of bools, as far as they fit. The chunk starts at `shift`."""
    first_x, end_x = max(0, -shift[0]), min(CHUNK, box.shape[2] - shift[0])
    for z in range(max(0, -shift[2]), min(CHUNK, box.shape[0] - shift[2])):
        for y in range(max(0, -shift[1]), min(CHUNK, box.shape[1] - shift[1])):
            bits = rows[z + 1, y + 1]  # each added 1 skips the padding
            line = box[z + shift[2], y + shift[1]]
            if bits != 0:
                for x in range(first_x, end_x):
                    line[np.uint64(x + shift[0])] = (bits >> (x + 1)) & 1 == 1


@quick_kernel
def _paste_as_words(rows: np.ndarray, shift: Index, padding: int, words: np.ndarray) -> None:
    """Copy a chunk's samples into a box of words, as far as they fit. The chunk starts at `shift`.

    With a `padding` of 1, those that it shares with the columns beside it come too.
    """
    wanted = (1 << CHUNK + 2 * padding) - 1
    first_x = shift[0] - padding
    for z in range(max(0, -shift[2]), min(CHUNK, len(words) - shift[2])):
        for y in range(max(-padding, -shift[1]), min(CHUNK + padding, words.shape[1] - shift[1])):
            bits = (rows[z + 1, y + 1] >> 1 - padding) & wanted
            words[z + shift[2], y + shift[1]] |= bits << first_x if first_x > 0 else bits >> -first_x
