"""Runs a compiled shading rule: a list of instructions, each of which works on a block of points at once.

One kernel serves every rule, every climate and every set of pictures. Machine code for each of those would
take seconds to compile. `compiling.py` writes the instructions.
"""

import math
from typing import NamedTuple

import numpy as np

from ..basics.jit import inline, kernel
from ..basics.scalars import Real, clamp, ease, f32, higher, i64, lower

BLOCK = 64  # points. A register holds one number for each, and all registers fit the processor's cache.

# The operations. Their operands are the registers a, b and c, and the constants k and l.
CONSTANT = 0  # k
INPUT = 1  # column k of the inputs
OUTPUT = 2  # writes a to column k of the outputs
LINEAR = 3  # a * k + l
ADD, SUBTRACT, MULTIPLY, DIVIDE = 4, 5, 6, 7
MIN, MAX, GREATER = 8, 9, 10
ABS, FLOOR, SQRT, SIN, EXP = 11, 12, 13, 14, 15
EASE = 16  # the smoothstep of a from 0 to 1
# Three results: c times the colour at (a, b) of the picture that starts at texel k and is l texels wide.
READ = 17

# The columns of an instruction: its operation, and then three operands and three results, as registers.
OPERATION, OPERANDS, RESULTS = 0, 1, 4

# The Taylor series of the sine, from the highest power down. It is right to 1e-11 within a quarter turn.
_SINE_SERIES = np.array([(-1) ** n / math.factorial(2 * n + 1) for n in range(7, -1, -1)])


class Program(NamedTuple):
    """A shading rule, compiled for one set of constants and pictures."""

    instructions: np.ndarray  # (n, 7) int64
    constants: np.ndarray  # (n, 2): k and l of each instruction
    texels: np.ndarray  # (m, 3) float32: all of its pictures, row after row
    registers: int
    outputs: int

    def run(self, inputs: np.ndarray) -> np.ndarray:
        """Return a row of outputs for each row of inputs. Both are float64."""
        return _run(*self, inputs)


@inline
def _sine(angle: float) -> float:
    """Return the sine. Unlike the system's, this vectorises, and is the same on every platform."""
    half_turns = np.floor(angle * (1 / math.pi) + 0.5)
    rest = angle - half_turns * math.pi
    total = 0.0
    for power in range(len(_SINE_SERIES)):
        total = total * (rest * rest) + _SINE_SERIES[power]
    is_odd = half_turns - 2 * np.floor(half_turns * 0.5)
    return total * rest * (1 - 2 * is_odd)


@inline
def _locate(size: int, places: np.ndarray, cells: np.ndarray, fractions: np.ndarray) -> None:
    """Find the texel before each place along an axis of a picture 1 wide, and the way to the next."""
    for i in range(BLOCK):
        at = places[i] * size - 0.5
        cell = np.floor(at)
        cells[i] = i64(cell) & (size - 1)  # the size is a power of two, so the mask wraps round the picture
        fractions[i] = at - cell


@inline
def _read(picture: np.ndarray, size: int, operands: tuple, room: tuple, results: tuple) -> None:
    """Write a repeating picture's bilinear colours at some places, times their weights. `picture` is flat."""
    xs, ys, weights = operands
    cells, fractions = room
    red, green, blue = results
    _locate(size, xs, cells[0], fractions[0])
    _locate(size, ys, cells[1], fractions[1])
    for i in range(BLOCK):
        if not weights[i] > 0:
            red[i] = green[i] = blue[i] = 0
            continue
        x, y = i64(cells[0, i]), i64(cells[1, i])
        left, right = 3 * x, 3 * ((x + 1) & (size - 1))
        near, far = 3 * size * y, 3 * size * ((y + 1) & (size - 1))
        corners = near + left, near + right, far + left, far + right
        u, v, weight = fractions[0, i], fractions[1, i], f32(weights[i])
        above = weight * v
        below = weight - above
        shares = below - below * u, below * u, above - above * u, above * u
        red[i] = _blend(picture, corners, shares, 0)
        green[i] = _blend(picture, corners, shares, 1)
        blue[i] = _blend(picture, corners, shares, 2)


@inline
def _blend(picture: np.ndarray, corners: tuple, shares: tuple, channel: int) -> Real:
    """Return the weighted sum of one channel of four texels, which start at the indices `corners`."""
    total = shares[0] * picture[np.uint64(corners[0]) + np.uint64(channel)]
    for corner in range(1, 4):
        total += shares[corner] * picture[np.uint64(corners[corner]) + np.uint64(channel)]
    return total


@inline
def _combine(operation: int, a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    """Do an operation of two operands."""
    if operation == ADD:
        for i in range(BLOCK):
            out[i] = a[i] + b[i]
    elif operation == MULTIPLY:
        for i in range(BLOCK):
            out[i] = a[i] * b[i]
    elif operation == SUBTRACT:
        for i in range(BLOCK):
            out[i] = a[i] - b[i]
    elif operation == DIVIDE:
        for i in range(BLOCK):
            out[i] = a[i] / b[i]
    elif operation == MIN:
        for i in range(BLOCK):
            out[i] = lower(a[i], b[i])
    elif operation == MAX:
        for i in range(BLOCK):
            out[i] = higher(a[i], b[i])
    else:
        for i in range(BLOCK):
            out[i] = 1.0 if a[i] > b[i] else 0.0


@inline
def _transform(operation: int, a: np.ndarray, out: np.ndarray) -> None:
    """Do an operation of one operand."""
    if operation == EASE:
        for i in range(BLOCK):
            out[i] = ease(clamp(a[i], 0.0, 1.0))
    elif operation == ABS:
        for i in range(BLOCK):
            out[i] = abs(a[i])
    elif operation == FLOOR:
        for i in range(BLOCK):
            out[i] = np.floor(a[i])
    elif operation == SQRT:
        for i in range(BLOCK):
            out[i] = np.sqrt(a[i])
    elif operation == SIN:
        for i in range(BLOCK):
            out[i] = _sine(a[i])
    else:
        for i in range(BLOCK):
            out[i] = np.exp(a[i])


@inline
def _step(
    instruction: np.ndarray,
    constants: np.ndarray,
    texels: np.ndarray,
    registers: np.ndarray,
    rows: tuple,
    room: tuple,
) -> None:
    """Do one instruction. `rows` are the block's inputs and outputs, of which the last block has fewer."""
    inputs, outputs = rows
    operation = instruction[OPERATION]
    a, b = registers[np.uint64(instruction[OPERANDS])], registers[np.uint64(instruction[OPERANDS + 1])]
    out = registers[np.uint64(instruction[RESULTS])]
    first, second = constants[0], constants[1]
    if operation == LINEAR:
        for i in range(BLOCK):
            out[i] = a[i] * first + second
    elif ADD <= operation <= GREATER:
        _combine(operation, a, b, out)
    elif ABS <= operation <= EASE:
        _transform(operation, a, out)
    elif operation == READ:
        weights = registers[instruction[OPERANDS + 2]]
        green, blue = registers[instruction[RESULTS + 1]], registers[instruction[RESULTS + 2]]
        _read(texels[3 * i64(first) :], i64(second), (a, b, weights), room, (out, green, blue))
    elif operation == CONSTANT:
        for i in range(BLOCK):
            out[i] = first
    elif operation == INPUT:
        for i in range(len(inputs)):
            out[i] = inputs[i, np.uint64(first)]
    else:
        for i in range(len(outputs)):
            outputs[i, np.uint64(first)] = a[i]


@kernel
def _run(
    instructions: np.ndarray,
    constants: np.ndarray,
    texels: np.ndarray,
    register_count: int,
    output_count: int,
    inputs: np.ndarray,
) -> np.ndarray:
    outputs = np.empty((len(inputs), output_count))
    registers = np.zeros((register_count, BLOCK))
    room = np.empty((2, BLOCK), np.int32), np.empty((2, BLOCK), f32)  # for `_locate`
    flat_texels = texels.reshape(-1)
    for start in range(0, len(inputs), BLOCK):
        rows = inputs[start : start + BLOCK], outputs[start : start + BLOCK]
        for at in range(len(instructions)):
            _step(instructions[at], constants[at], flat_texels, registers, rows, room)
    return outputs
