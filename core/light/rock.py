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
_CHUNK_BITS = (1 << CHUNK) - 1
_ALL_ROCK = np.full((SAMPLES, SAMPLES), -1, np.int64)  # as `rock_rows` would give it, with every bit set


def has_ceiling(chunks: Chunks, key: ColumnKey) -> bool:
    """Return whether any of a column's samples is air under rock."""
    for z in chunks.heights(key):
        rock = chunks.chunk(key, z).rock
        if (rock[1:] & ~rock[:-1]).any():
            return True
    return False


def rock_box(
    chunks: Chunks, level: int, low: Sequence[int], high: Sequence[int], *, to_sky: bool = False
) -> np.ndarray:
    """Return which samples in a box are rock, indexed [z, y, x]. `to_sky` extends it up past all rock."""
    top = _sky_height(chunks, level, low, high) if to_sky else high[2]
    rock = np.zeros((top - low[2], high[1] - low[1], high[0] - low[0]), bool)
    for rows, shift in _chunk_rows(chunks, level, low, (high[0], high[1], top)):
        _paste_as_flags(rows, shift, rock)
    return rock


def rock_words(chunks: Chunks, level: int, low: Index, top: int) -> np.ndarray:
    """Return which samples are rock in a box 64 samples square, as a word for each [z, y].

    The box reaches up past all rock, and at least to `top`.
    """
    end_x, end_y = low[0] + WORD_BITS, low[1] + WORD_BITS
    end_z = _sky_height(chunks, level, low, (end_x, end_y, top))
    words = np.zeros((end_z - low[2], WORD_BITS), np.int64)
    for rows, shift in _chunk_rows(chunks, level, low, (end_x, end_y, end_z)):
        _paste_as_words(rows, shift, words)
    return words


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
                rows = chunks.chunk(key, z).rock if z in heights else _ALL_ROCK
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
def _paste_as_words(rows: np.ndarray, shift: Index, words: np.ndarray) -> None:
    """Copy a chunk's own samples into a box of words, as far as they fit. The chunk starts at `shift`."""
    for z in range(max(0, -shift[2]), min(CHUNK, len(words) - shift[2])):
        for y in range(max(0, -shift[1]), min(CHUNK, words.shape[1] - shift[1])):
            bits = (rows[z + 1, y + 1] >> 1) & _CHUNK_BITS  # without the padding
            words[z + shift[2], y + shift[1]] |= bits << shift[0] if shift[0] > 0 else bits >> -shift[0]
