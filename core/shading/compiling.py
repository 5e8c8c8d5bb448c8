"""Compiles shading rules into a `Program`, for blocks, plants, thumbnails and exports.

A rule runs once, on terms that record what is done to them. Constants are worked out on the spot, a repeated
operation is recorded only once, and what no output needs is dropped.
"""

import operator
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import reduce
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from . import program as ops
from .maths import BOX_BLEND, Value
from .pictures import Picture, own_picture
from .program import Program

Level = tuple[Picture, int]  # a picture, and the number of one of its mipmaps

_SIMPLE_OPERATIONS = {
    "min": ops.MIN,
    "max": ops.MAX,
    "greater": ops.GREATER,
    "abs": ops.ABS,
    "floor": ops.FLOOR,
    "sqrt": ops.SQRT,
    "sin": ops.SIN,
    "exp": ops.EXP,
}
# How to work out some operations on constants. The others are simply left to the program.
_ON_CONSTANTS: dict[int, Callable[..., float]] = {
    ops.MIN: min,
    ops.MAX: max,
    ops.GREATER: operator.gt,
    ops.ABS: abs,
}


class _Instruction(NamedTuple):
    """An instruction before it has registers."""

    operation: int
    operands: tuple["Term", ...] = ()
    constants: tuple[float, float] = (0.0, 0.0)
    level: Level | None = None  # what `READ` reads


Recording = dict[_Instruction, tuple["Term", ...]]  # instructions in their order, each with its results


class Term:
    """A number that differs from point to point. Arithmetic on it records instructions."""

    def __init__(self, compiler: "Compiler") -> None:
        self._compiler = compiler

    def _linear(self, factor: float, addend: float) -> Value:
        if factor == 0:
            return float(addend)
        if (factor, addend) == (1, 0):
            return self
        return self._compiler.record(_Instruction(ops.LINEAR, (self,), (factor, addend)))[0]

    def __add__(self, other: Value) -> Value:
        if isinstance(other, tuple):
            return Vector(other) + self
        return self._compiler.do(ops.ADD, self, other) if isinstance(other, Term) else self._linear(1, other)

    def __mul__(self, other: Value) -> Value:
        if isinstance(other, tuple):
            return Vector(other) * self
        if isinstance(other, Term):
            return self._compiler.do(ops.MULTIPLY, self, other)
        return self._linear(other, 0)

    def __sub__(self, other: Value) -> Value:
        if isinstance(other, Term):
            return self._compiler.do(ops.SUBTRACT, self, other)
        return self + (Vector(other) if isinstance(other, tuple) else other) * -1

    def __rsub__(self, other: Value) -> Value:
        return Vector(other) - self if isinstance(other, tuple) else self._linear(-1, other)

    def __truediv__(self, other: Value) -> Value:
        return self._compiler.do(ops.DIVIDE, self, other) if isinstance(other, Term) else self * (1 / other)

    def __rtruediv__(self, other: float) -> Value:
        return self._compiler.do(ops.DIVIDE, other, self)

    __radd__, __rmul__ = __add__, __mul__


def _each(function: Callable[..., Value], *operands: Value) -> Value:
    """Apply a function of numbers to numbers, or to vectors part by part."""
    if not any(isinstance(operand, tuple) for operand in operands):
        return function(*operands)
    return Vector(map(function, *(each if isinstance(each, tuple) else [each] * 3 for each in operands)))


class Vector(tuple):
    """Three terms or constants, with arithmetic part by part."""

    def __add__(self, other: Value) -> "Vector":
        return _each(operator.add, self, other)

    def __mul__(self, other: Value) -> "Vector":
        return _each(operator.mul, self, other)

    def __sub__(self, other: Value) -> "Vector":
        return _each(operator.sub, self, other)

    def __rsub__(self, other: Value) -> "Vector":
        return _each(operator.sub, other, self)

    def __truediv__(self, other: Value) -> "Vector":
        return _each(operator.truediv, self, other)

    __radd__, __rmul__ = __add__, __mul__


def _dot(a: Value, b: Value) -> Value:
    return reduce(operator.add, map(operator.mul, a, b))


class Compiler:
    """The `Maths` back end that records a program.

    `boxed` projects along `normal`, which is that of level ground until it is set, and averages over
    `footprint` metres. `pictures` are the user's own, by name.
    """

    def __init__(self, footprint: float = 0.0, pictures: Mapping[str, Picture] | None = None) -> None:
        self.normal: Value = (0.0, 0.0, 1.0)
        self._footprint = footprint
        self._user_pictures = pictures or {}
        self.pictures: Collection[str] = self._user_pictures.keys()
        self._results: Recording = {}

    def record(self, instruction: _Instruction) -> tuple[Term, ...]:
        """Add an instruction, unless there is an equal one, and return its results."""
        if instruction not in self._results:
            count = 3 if instruction.operation == ops.READ else 1
            self._results[instruction] = tuple(Term(self) for _ in range(count))
        return self._results[instruction]

    def _terms(self, values: Iterable[Value]) -> tuple[Term, ...]:
        """Return numbers as terms, which gives each constant a register."""
        return tuple(
            value if isinstance(value, Term) else self.record(_Instruction(ops.CONSTANT, (), (value, 0)))[0]
            for value in values
        )

    def do(self, operation: int, *operands: Value) -> Value:
        """Return the result of one of the program's operations on numbers."""
        if operation in _ON_CONSTANTS and not any(isinstance(each, Term) for each in operands):
            return float(_ON_CONSTANTS[operation](*operands))
        return self.record(_Instruction(operation, self._terms(operands)))[0]

    def input(self, column: int) -> Term:
        """Return the number in a column of the program's inputs."""
        return self.record(_Instruction(ops.INPUT, (), (column, 0)))[0]

    def vector_input(self, columns: slice) -> Vector:
        """Return the vector in three columns of the program's inputs."""
        return Vector(map(self.input, range(columns.start, columns.stop)))

    def apply(self, operation: str, *operands: Value) -> Value:
        if operation in _SIMPLE_OPERATIONS:
            return _each(lambda *numbers: self.do(_SIMPLE_OPERATIONS[operation], *numbers), *operands)
        if operation == "dot":
            return _dot(*operands)
        if operation == "cross":
            (ax, ay, az), (bx, by, bz) = operands
            return Vector((ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx))
        (value,) = operands
        if operation == "fract":
            return value - self.apply("floor", value)
        if operation == "normalize":
            return value * (1 / self.apply("sqrt", _dot(value, value)))
        assert operation == "random"
        # A sine of large, unrelated multiples scatters whole numbers. The prime 4093 keeps those small.
        cells = value - self.apply("floor", (value + 0.5) / 4093) * 4093
        return self.apply("fract", self.apply("sin", _dot(cells, (17.31, 71.93, 43.57))) * 9631.7)

    def ramp(self, start: Value, end: Value, value: Value) -> Value:
        return self.do(ops.EASE, (value - start) / (end - start))

    def mix(self, low: Value, high: Value, share: Value) -> Value:
        return _each(operator.sub, high, low) * share + low

    def vector(self, x: Value, y: Value, z: Value) -> Vector:
        return Vector((x, y, z))

    def parts(self, vector: Value) -> tuple[Value, Value, Value]:
        x, y, z = vector
        return x, y, z

    def _read(self, level: Level, u: Value, v: Value, weight: Value) -> Vector:
        """Return `weight` times a picture's colour at (u, v)."""
        if weight == 0:
            return Vector((0.0, 0.0, 0.0))
        return Vector(self.record(_Instruction(ops.READ, self._terms((u, v, weight)), level=level)))

    def flat(self, picture: str, place: Value) -> Vector:
        x, y, _ = place
        return self._read((own_picture(picture), 0), x, y, 1.0)

    def _dominance(self, size: Value, other: Value) -> Value:
        """Return how far one component of a normal outweighs another, from 0 to 1. Both are magnitudes."""
        share = (size + 1e-9) / (size + other + 2e-9)  # a half if both are 0
        return self.apply("min", self.apply("max", (share - (1 - BOX_BLEND) / 2) / BOX_BLEND, 0.0), 1.0)

    def boxed(self, picture: str, position: Value, tiling: Value) -> Vector:
        """Project as `boxed` in shaders/surface.glsl does."""
        mipmaps = self._user_pictures.get(picture) or own_picture(picture)
        level = mipmaps, mipmaps.level_for(self._footprint / tiling)
        size_x, size_y, size_z = self.apply("abs", self.normal)
        x_over_y = self._dominance(size_x, size_y)
        y_over_z = self._dominance(size_y, size_z)
        z_over_x = self._dominance(size_z, size_x)
        # The weights of the box's sides.
        east = x_over_y * (1 - z_over_x)
        north = y_over_z * (1 - x_over_y)
        top = z_over_x * (1 - y_over_z)
        per_total = 1 / (east + north + top)
        sign_x, sign_y, sign_z = 1 - self.apply("greater", 0.0, self.normal) * 2
        x, y, z = position / tiling
        return (
            self._read(level, y * sign_x, z, east * per_total)
            + self._read(level, x * (0 - sign_y), z, north * per_total)
            + self._read(level, y * (0 - sign_z), x, top * per_total)
        )

    def group(self, name: str, rule: Callable[..., Any], arguments: tuple) -> Any:
        return rule(self, *arguments)

    def program(self, *outputs: Value) -> Program:
        """Return the program that gives these numbers and vectors, which take one column or three each."""
        numbers = [part for each in outputs for part in (each if isinstance(each, tuple) else [each])]
        terms = self._terms(numbers)
        steps = _needed(self._results, terms)
        steps |= {_Instruction(ops.OUTPUT, (term,), (column, 0)): () for column, term in enumerate(terms)}
        levels = tuple(dict.fromkeys(step.level for step in steps if step.level))
        texels, places = _joined_pictures(levels)
        constants = [places[step.level] if step.level else step.constants for step in steps]
        instructions, registers = _with_registers(steps)
        return Program(instructions, np.array(constants, np.float64), texels, registers, len(terms))


def _needed(steps: Recording, outputs: Iterable[Term]) -> Recording:
    """Return the instructions that the outputs depend on."""
    needed = set(outputs)
    for step, results in reversed(steps.items()):
        if needed.intersection(results):
            needed.update(step.operands)
    return {step: results for step, results in steps.items() if needed.intersection(results)}


def _with_registers(steps: Recording) -> tuple[np.ndarray, int]:
    """Return `Program.instructions` and their number of registers. Each is used again once it is free."""
    last_use = {term: row for row, step in enumerate(steps) for term in step.operands}
    rows = np.zeros((len(steps), ops.RESULTS + 3), np.int64)
    register_of: dict[Term, int] = {}
    free: list[int] = []
    count = 0
    for row, (step, results) in enumerate(steps.items()):
        rows[row, ops.OPERATION] = step.operation
        for column, term in enumerate(step.operands, ops.OPERANDS):
            rows[row, column] = register_of[term]
        for column, term in enumerate(results, ops.RESULTS):
            if not free:
                free.append(count)
                count += 1
            rows[row, column] = register_of[term] = free.pop()
        # Only now, since a loop whose result overlaps an operand does not vectorise.
        for term in (*step.operands, *results):
            if last_use.get(term, row) == row and term in register_of:
                free.append(register_of.pop(term))
    return rows, count


def _joined_pictures(levels: tuple[Level, ...]) -> tuple[np.ndarray, dict[Level, tuple[int, int]]]:
    """Return `Program.texels` for some pictures, and each one's first texel and width."""
    pictures = [picture.level(number) for picture, number in levels]
    starts = accumulate((len(each) ** 2 for each in pictures), initial=0)
    places = {level: (start, len(each)) for level, start, each in zip(levels, starts, pictures, strict=False)}
    rows = [each.reshape(-1, 3) for each in pictures] or [np.empty((0, 3), np.float32)]
    return (np.concatenate(rows) if len(rows) > 1 else rows[0]), places
