"""Which samples are rock, gathered from many chunks for the light to flood."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from ..basics.jit import quick_kernel
from ..chunks import Chunks, ColumnKey
from ..mesh.grid import CHUNK, SAMPLES, Index


def has_ceiling(chunks: Chunks, key: ColumnKey) -> bool:
    """Whether any of a column's samples is air under rock."""
    rows = (chunks.chunk(key, z).rock for z in chunks.heights(key))
    return any((rock[1:] & ~rock[:-1]).any() for rock in rows)


def rock_box(
    chunks: Chunks, level: int, low: Sequence[int], high: Sequence[int], *, to_sky: bool = False
) -> np.ndarray:
    """Which samples are rock, indexed [z, y, x], in a box of them, or also all the way up from it."""
    top = _sky(chunks, level, low, high) if to_sky else high[2]
    rock = np.zeros((top - low[2], high[1] - low[1], high[0] - low[0]), bool)
    for rows, shift in _rows(chunks, level, low, (*high[:2], top)):
        _unpack(rows, shift, rock)
    return rock


def rock_words(chunks: Chunks, level: int, low: Index, top: int) -> np.ndarray:
    """The same for a box 64 samples square, up to the sky, as a word for each [z, y]."""
    high = low[0] + 64, low[1] + 64, top
    words = np.zeros((_sky(chunks, level, low, high) - low[2], 64), np.int64)
    for rows, shift in _rows(chunks, level, low, (*high[:2], low[2] + len(words))):
        _shift_in(rows, shift, words)
    return words


def _sky(chunks: Chunks, level: int, low: Sequence[int], high: Sequence[int]) -> int:
    """The first sample above both a box and all rock over it."""
    return max(high[2], *((chunks.heights(key)[-1] + 1) * CHUNK for key in _columns(level, low, high)))


def _rows(
    chunks: Chunks, level: int, low: Sequence[int], high: Sequence[int]
) -> Iterator[tuple[np.ndarray, Index]]:
    """The signs of each chunk that may have rock in a box, and where in the box it starts."""
    for key in _columns(level, low, high):
        heights, underground = chunks.layout(key)
        for z in range(low[2] // CHUNK, min(heights[-1], (high[2] - 1) // CHUNK) + 1):
            if z in heights or z * CHUNK < underground:
                rows = chunks.chunk(key, z).rock if z in heights else _ALL_ROCK
                yield rows, (key.x * CHUNK - low[0], key.y * CHUNK - low[1], z * CHUNK - low[2])


def _columns(level: int, low: Sequence[int], high: Sequence[int]) -> list[ColumnKey]:
    spans = (range(low[axis] // CHUNK, (high[axis] - 1) // CHUNK + 1) for axis in (0, 1))
    return [ColumnKey(level, x, y) for x, y in product(*spans)]


_ALL_ROCK = np.full((SAMPLES, SAMPLES), -1, np.int64)


@quick_kernel
def _unpack(rows: np.ndarray, shift: Index, box: np.ndarray) -> None:
    """Copy a chunk's own samples into a box, as far as they fit. The chunk starts at `shift`."""
    first, last = max(0, -shift[0]), min(CHUNK, box.shape[2] - shift[0])
    for z in range(max(0, -shift[2]), min(CHUNK, box.shape[0] - shift[2])):
        for y in range(max(0, -shift[1]), min(CHUNK, box.shape[1] - shift[1])):
            bits, line = rows[z + 1, y + 1], box[z + shift[2], y + shift[1]]
            if bits != 0:
                for x in range(first, last):
                    line[np.uint64(x + shift[0])] = (bits >> (x + 1)) & 1 == 1


@quick_kernel
def _shift_in(rows: np.ndarray, shift: Index, words: np.ndarray) -> None:
    """The same into a box of words."""
    for z in range(max(0, -shift[2]), min(CHUNK, len(words) - shift[2])):
        for y in range(max(0, -shift[1]), min(CHUNK, words.shape[1] - shift[1])):
            bits = rows[z + 1, y + 1] >> 1 & (1 << CHUNK) - 1
            words[z + shift[2], y + shift[1]] |= bits << shift[0] if shift[0] > 0 else bits >> -shift[0]
