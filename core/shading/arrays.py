"""Runs the rules on arrays, for blocks, plants and exports. A number is (n, 1) and a vector (n, 3)."""

import math
from collections.abc import Callable, Collection, Mapping
from functools import cache
from typing import Any

import numpy as np

from ..basics.jit import inline, kernel, quick_kernel
from ..basics.scalars import ease, i64
from . import patterns
from .maths import BOX_BLEND, Value

_OPERATIONS: dict[str, Callable[..., Value]] = {
    "min": np.minimum,
    "max": np.maximum,
    "abs": np.abs,
    "floor": np.floor,
    "fract": lambda a: a - np.floor(a),
    "greater": lambda a, b: np.greater(a, b).astype(float),
    # A sine of large, unrelated multiples scatters whole numbers. The prime keeps those small enough.
    "random": lambda cells: (np.sin(cells % 4093 @ (17.31, 71.93, 43.57)) * 9631.7 % 1)[:, None],
    "sin": np.sin,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "dot": lambda a, b: (a @ b if isinstance(b, tuple) else (a * b).sum(axis=1))[:, None],
    "cross": np.cross,
    "normalize": lambda a: a / np.linalg.norm(a, axis=-1, keepdims=True),
}


@inline
def _add_texel(texels: np.ndarray, u: float, v: float, weight: float, out: np.ndarray) -> None:
    size = len(texels)
    u, v = u * size - 0.5, v * size - 0.5
    x, y = i64(np.floor(u)), i64(np.floor(v))
    for corner in range(4):
        right, up = corner & 1, corner >> 1
        share = weight * (u - x if right else 1 - (u - x)) * (v - y if up else 1 - (v - y))
        for channel in range(3):
            out[channel] += share * texels[(y + up) & (size - 1), (x + right) & (size - 1), channel]


@kernel
def _flat(texels: np.ndarray, places: np.ndarray) -> np.ndarray:
    out = np.zeros(places.shape)
    for i in range(len(places)):
        _add_texel(texels, places[i, 0], places[i, 1], 1.0, out[i])
    return out


@inline
def _over(size: float, other: float) -> float:
    return min(max(((size + 1e-9) / (size + other + 2e-9) - (1 - BOX_BLEND) / 2) / BOX_BLEND, 0.0), 1.0)


@kernel
def _boxed(texels: np.ndarray, places: np.ndarray, normals: np.ndarray) -> np.ndarray:
    out = np.zeros(places.shape)
    for i in range(len(places)):
        x, y, z, nx, ny, nz = (
            places[i, 0],
            places[i, 1],
            places[i, 2],
            normals[i, 0],
            normals[i, 1],
            normals[i, 2],
        )
        a, b, c = _over(abs(nx), abs(ny)), _over(abs(ny), abs(nz)), _over(abs(nz), abs(nx))
        east, north, top = a * (1 - c), b * (1 - a), c * (1 - b)
        for weight, u, v in (
            (east, -y if nx < 0 else y, z),
            (north, x if ny < 0 else -x, z),
            (top, y if nz < 0 else -y, x),
        ):
            if weight > 0:
                _add_texel(texels, u, v, weight / (east + north + top), out[i])
    return out


@quick_kernel
def _ramp(start: float, end: float, values: np.ndarray) -> np.ndarray:
    out = np.empty(values.shape)
    for i in range(len(values)):
        out[i, 0] = ease(min(max((values[i, 0] - start) / (end - start), 0.0), 1.0))
    return out


def _plain(values: Value) -> np.ndarray:
    """So that each kernel is compiled once."""
    return np.ascontiguousarray(values, np.float64)


class Picture:
    """A repeating one, at every halved size."""

    def __init__(self, texels: np.ndarray) -> None:
        """From (n, n, 3) linear values, where n is a power of two."""
        self.levels = [np.ascontiguousarray(texels, np.float32)]
        while (half := len(self.levels[-1]) // 2) > 0:
            self.levels.append(self.levels[-1].reshape(half, 2, half, 2, 3).mean(axis=(1, 3)))

    def blurred(self, share: float) -> np.ndarray:
        """The level whose texels are about that share of its width."""
        level = round(math.log2(max(share * len(self.levels[0]), 1)))
        return self.levels[min(level, len(self.levels) - 1)]


@cache
def _pattern(name: str) -> Picture:
    return Picture(patterns.paint(name))


class Arrays:
    def __init__(
        self, normals: np.ndarray, footprint: float = 0.0, pictures: Mapping[str, Picture] | None = None
    ) -> None:
        """`boxed` averages over `footprint` metres."""
        self._normals, self._footprint = np.array(normals, np.float64, order="C"), footprint
        self._own = pictures or {}
        self.pictures: Collection[str] = self._own.keys()

    def apply(self, operation: str, *operands: Value) -> Value:
        return _OPERATIONS[operation](*operands)

    def ramp(self, start: Value, end: Value, value: Value) -> Value:
        return _ramp(float(start), float(end), _plain(value).reshape(-1, 1))

    def mix(self, low: Value, high: Value, share: Value) -> Value:
        return np.subtract(high, low) * share + low

    def vector(self, x: Value, y: Value, z: Value) -> Value:
        vector = np.empty((len(self._normals), 3))
        vector[:, :1], vector[:, 1:2], vector[:, 2:] = x, y, z
        return vector

    def parts(self, vector: Value) -> tuple[Value, Value, Value]:
        return vector[:, :1], vector[:, 1:2], vector[:, 2:]

    def flat(self, picture: str, place: Value) -> Value:
        return _flat(patterns.paint(picture), _plain(place))

    def boxed(self, picture: str, position: Value, tiling: Value) -> Value:
        texels = (self._own.get(picture) or _pattern(picture)).blurred(self._footprint / tiling)
        return _boxed(texels, _plain(position / tiling), self._normals)

    def group(self, name: str, rule: Callable[..., Any], arguments: tuple) -> Any:
        return rule(self, *arguments)
