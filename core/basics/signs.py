"""Which samples of a grid are rock, as bits, and the few samples whose densities a mesher reads.

A grid is indexed [z, y, x], and is 32 to 62 samples wide. The signs along a row in x are the bits of one
word, so empty space costs one test for each row. A sample of exactly zero is air. Kernels visit a word's set
bits with `trailing_zeros`, which finds the lowest, and `bits &= bits - 1`, which clears it.

A cell is the cube between eight samples, and has the index of its lowest one.
"""

import numpy as np

from .jit import count_bits, inline, kernel, quick_kernel, trailing_zeros
from .scalars import ZERO, f32, i64

_HALF_WORD = 32  # bits


@inline
def row_signs(row: np.ndarray) -> int:
    """Return a word with a bit set for each of a row's densities that is rock."""
    # A loop over 32-bit words of a fixed length is vectorised.
    first = np.uint32(0)
    for x in range(_HALF_WORD):
        first = np.uint32(first | (np.uint32(1 << x) if row[x] > ZERO else np.uint32(0)))
    bits = i64(first)
    for x in range(_HALF_WORD, len(row)):
        bits |= i64(row[x] > ZERO) << x
    return bits


@kernel
def rock_rows(samples: np.ndarray) -> np.ndarray:
    """Return the `row_signs` of a grid, indexed [z, y]."""
    layers, length = samples.shape[0], samples.shape[1]
    rows = np.empty((layers, length), np.int64)
    for z in range(layers):
        for y in range(length):
            rows[z, y] = row_signs(samples[z, y])
    return rows


@inline
def _with_any_corner(words: np.ndarray, y: int, z: int) -> int:
    """Return a bit for each cell of a row that has a set bit at any of its corners."""
    bits = words[z, y] | words[z, y + 1] | words[z + 1, y] | words[z + 1, y + 1]
    return bits | bits >> 1  # the shift brings in the four corners at the next x


@inline
def crossed_cells(rock: np.ndarray, y: int, z: int) -> int:
    """Return a bit for each cell of a row that has both rock and air at its corners."""
    all_rock = rock[z, y] & rock[z, y + 1] & rock[z + 1, y] & rock[z + 1, y + 1]
    return _with_any_corner(rock, y, z) & ~(all_rock & all_rock >> 1)


@kernel
def needed_samples(rock: np.ndarray, owned: np.ndarray, with_neighbours: bool) -> np.ndarray:
    """Return words that mark the corners of the crossed cells round the `owned` samples of a square grid.

    `with_neighbours` adds the six samples next to each of those.
    """
    layers, side = rock.shape
    corners = np.zeros((layers, side), np.int64)
    for z in range(layers - 1):
        for y in range(side - 1):
            cells = crossed_cells(rock, y, z) & _with_any_corner(owned, y, z) & ((1 << side - 1) - 1)
            for corner in range(4):
                corners[z + (corner >> 1), y + (corner & 1)] |= cells | cells << 1
    if not with_neighbours:
        return corners
    wider = np.empty((layers, side), np.int64)
    for z in range(layers):
        for y in range(side):
            beside = corners[z, max(y - 1, 0)] | corners[z, min(y + 1, side - 1)]
            beside |= corners[max(z - 1, 0), y] | corners[min(z + 1, layers - 1), y]
            wider[z, y] = (beside | corners[z, y] << 1 | corners[z, y] >> 1) & ((1 << side) - 1)
    return wider


@quick_kernel
def marked_layers(marked: np.ndarray) -> tuple[int, int]:
    """Return the first layer of some words that has a set bit, and the one past the last."""
    first = end = 0
    for z in range(len(marked)):
        bits = 0
        for y in range(marked.shape[1]):
            bits |= marked[z, y]
        if bits:
            first, end = (first if end else z), z + 1
    return first, end


@kernel
def pack(samples: np.ndarray, marked: np.ndarray) -> np.ndarray:
    """Return the samples that some words mark, one after another."""
    count = 0
    for bits in marked.reshape(-1):
        count += count_bits(bits)
    values = np.empty(count, f32)
    count = 0
    for z in range(marked.shape[0]):
        for y in range(marked.shape[1]):
            bits = marked[z, y]
            while bits:
                values[count] = samples[z, y, trailing_zeros(bits)]
                bits &= bits - 1
                count += 1
    return values


@kernel
def unpack(values: np.ndarray, marked: np.ndarray, samples: np.ndarray) -> None:
    """Put values back into the samples that `pack` took them from."""
    count = 0
    for z in range(marked.shape[0]):
        for y in range(marked.shape[1]):
            bits = marked[z, y]
            while bits:
                samples[z, y, trailing_zeros(bits)] = values[count]
                bits &= bits - 1
                count += 1
