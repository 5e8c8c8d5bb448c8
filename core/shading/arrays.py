"""Runs the shading rules on numpy arrays, for blocks, plants and exports.

For n points, a number is an (n, 1) array and a vector an (n, 3) array.
"""

import math
from collections.abc import Callable, Collection, Mapping
from functools import cache
from typing import Any

import numpy as np

from ..basics.jit import inline, kernel, quick_kernel
from ..basics.scalars import ease, i64
from . import patterns
from .maths import BOX_BLEND, Value


def _random(cells: np.ndarray) -> np.ndarray:
    """Return a number from 0 to 1 for each vector of whole numbers."""
    # A sine of large, unrelated multiples scatters whole numbers. The prime 4093 keeps those small enough.
    angles = cells % 4093 @ (17.31, 71.93, 43.57)
    return (np.sin(angles) * 9631.7 % 1)[:, None]


def _dot(a: np.ndarray, b: np.ndarray | tuple) -> np.ndarray:
    products = a @ b if isinstance(b, tuple) else (a * b).sum(axis=1)
    return products[:, None]


_OPERATIONS: dict[str, Callable[..., Value]] = {
    "min": np.minimum,
    "max": np.maximum,
    "abs": np.abs,
    "floor": np.floor,
    "fract": lambda a: a - np.floor(a),
    "greater": lambda a, b: np.greater(a, b).astype(float),
    "random": _random,
    "sin": np.sin,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "dot": _dot,
    "cross": np.cross,
    "normalize": lambda a: a / np.linalg.norm(a, axis=-1, keepdims=True),
}


@inline
def _add_sample(texels: np.ndarray, u: float, v: float, weight: float, out: np.ndarray) -> None:
    """Add `weight` times a repeating picture's bilinear colour at (u, v) to `out`. The picture is 1 wide."""
    size = len(texels)
    u, v = u * size - 0.5, v * size - 0.5
    x, y = i64(np.floor(u)), i64(np.floor(v))
    for corner in range(4):
        right, up = corner & 1, corner >> 1
        share = weight * (u - x if right else 1 - (u - x)) * (v - y if up else 1 - (v - y))
        for channel in range(3):
            # The size is a power of two, so the mask wraps round the picture.
            out[channel] += share * texels[(y + up) & (size - 1), (x + right) & (size - 1), channel]


@kernel
def _flat(texels: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Return a picture's (n, 3) colours at the x and y of (n, 3) places."""
    out = np.zeros(places.shape)
    for i in range(len(places)):
        _add_sample(texels, places[i, 0], places[i, 1], 1.0, out[i])
    return out


@inline
def _dominance(size: float, other: float) -> float:
    """Return how far one component of a normal outweighs another, from 0 to 1. Both are magnitudes."""
    share = (size + 1e-9) / (size + other + 2e-9)  # a half if both are 0
    return min(max((share - (1 - BOX_BLEND) / 2) / BOX_BLEND, 0.0), 1.0)


@kernel
def _boxed(texels: np.ndarray, places: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """Return a picture's (n, 3) colours with box projection, as `boxed` in shaders/surface.glsl does."""
    out = np.zeros(places.shape)
    for i in range(len(places)):
        x, y, z = places[i, 0], places[i, 1], places[i, 2]
        nx, ny, nz = normals[i, 0], normals[i, 1], normals[i, 2]
        x_over_y = _dominance(abs(nx), abs(ny))
        y_over_z = _dominance(abs(ny), abs(nz))
        z_over_x = _dominance(abs(nz), abs(nx))
        # The weights of the box's sides.
        east = x_over_y * (1 - z_over_x)
        north = y_over_z * (1 - x_over_y)
        top = z_over_x * (1 - y_over_z)
        for weight, u, v in (
            (east, -y if nx < 0 else y, z),
            (north, x if ny < 0 else -x, z),
            (top, y if nz < 0 else -y, x),
        ):
            if weight > 0:
                _add_sample(texels, u, v, weight / (east + north + top), out[i])
    return out


@quick_kernel
def _ramp(start: float, end: float, values: np.ndarray) -> np.ndarray:
    """Return the smoothstep from `start` to `end` of (n, 1) values."""
    out = np.empty(values.shape)
    for i in range(len(values)):
        out[i, 0] = ease(min(max((values[i, 0] - start) / (end - start), 0.0), 1.0))
    return out


def _for_kernel(values: Value) -> np.ndarray:
    """Return values as a contiguous float64 array, so that each kernel is compiled for one type only."""
    return np.ascontiguousarray(values, np.float64)


class Picture:
    """A repeating picture with its mipmaps. Each of its `levels` is half as wide as the one before."""

    def __init__(self, texels: np.ndarray) -> None:
        """Make the levels from (n, n, 3) linear values, where n is a power of two."""
        self.levels = [np.ascontiguousarray(texels, np.float32)]
        while (half := len(self.levels[-1]) // 2) > 0:
            self.levels.append(self.levels[-1].reshape(half, 2, half, 2, 3).mean(axis=(1, 3)))

    def level_for(self, share: float) -> np.ndarray:
        """Return the level in which one texel is about this share of the picture's width."""
        level = round(math.log2(max(share * len(self.levels[0]), 1)))
        return self.levels[min(level, len(self.levels) - 1)]


@cache
def _pattern(name: str) -> Picture:
    """Return one of Karst's own pictures, with its mipmaps."""
    return Picture(patterns.paint(name))


class Arrays:
    """The `Maths` back end that computes with numpy, for the points that have these (n, 3) normals.

    `boxed` averages over `footprint` metres. `pictures` are the user's own, by name.
    """

    def __init__(
        self, normals: np.ndarray, footprint: float = 0.0, pictures: Mapping[str, Picture] | None = None
    ) -> None:
        self._normals = np.array(normals, np.float64, order="C")
        self._footprint = footprint
        self._user_pictures = pictures or {}
        self.pictures: Collection[str] = self._user_pictures.keys()

    def apply(self, operation: str, *operands: Value) -> Value:
        return _OPERATIONS[operation](*operands)

    def ramp(self, start: Value, end: Value, value: Value) -> Value:
        return _ramp(float(start), float(end), _for_kernel(value).reshape(-1, 1))

    def mix(self, low: Value, high: Value, share: Value) -> Value:
        return np.subtract(high, low) * share + low

    def vector(self, x: Value, y: Value, z: Value) -> Value:
        vector = np.empty((len(self._normals), 3))
        vector[:, :1], vector[:, 1:2], vector[:, 2:] = x, y, z
        return vector

    def parts(self, vector: Value) -> tuple[Value, Value, Value]:
        return vector[:, :1], vector[:, 1:2], vector[:, 2:]

    def flat(self, picture: str, place: Value) -> Value:
        return _flat(patterns.paint(picture), _for_kernel(place))

    def boxed(self, picture: str, position: Value, tiling: Value) -> Value:
        mipmaps = self._user_pictures.get(picture) or _pattern(picture)
        texels = mipmaps.level_for(self._footprint / tiling)
        return _boxed(texels, _for_kernel(position / tiling), self._normals)

    def group(self, name: str, rule: Callable[..., Any], arguments: tuple) -> Any:
        return rule(self, *arguments)
