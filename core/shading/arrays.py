"""Runs the rules on arrays, for blocks and plants. A number is (n, 1) and a vector (n, 3)."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from . import patterns
from .maths import BOX_BLEND, Value

_OPERATIONS: dict[str, Callable[..., Value]] = {
    "min": np.minimum,
    "max": np.maximum,
    "abs": np.abs,
    "sin": np.sin,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "dot": lambda a, b: np.sum(np.multiply(a, b), axis=-1, keepdims=True),
    "cross": np.cross,
    "normalize": lambda a: a / np.linalg.norm(a, axis=-1, keepdims=True),
}


def _read(picture: str, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    texels, last = patterns.paint(picture).reshape(-1, 3), patterns.SIZE - 1
    u, v = u * patterns.SIZE - 0.5, v * patterns.SIZE - 0.5
    x, y = np.floor(u).astype(int), np.floor(v).astype(int)
    u, v = (u - x).astype(np.float32)[:, None], (v - y).astype(np.float32)[:, None]
    a, b, c, d = (
        texels.take(((y + up) & last) * patterns.SIZE + ((x + right) & last), axis=0)
        for up in (0, 1)
        for right in (0, 1)
    )
    near = a + (b - a) * u
    return near + (c + (d - c) * u - near) * v


class Arrays:
    pictures: Collection[str] = ()

    def __init__(self, normals: np.ndarray) -> None:
        sizes = abs(normals) + 1e-9
        over_next = ((sizes / (sizes + sizes[:, (1, 2, 0)]) - (1 - BOX_BLEND) / 2) / BOX_BLEND).clip(0, 1)
        weights = over_next * (1 - over_next[:, (2, 0, 1)])
        self._weights, self._signs = (
            weights / weights.sum(axis=1, keepdims=True),
            np.where(normals < 0, -1, 1),
        )

    def apply(self, operation: str, *operands: Value) -> Value:
        return _OPERATIONS[operation](*operands)

    def ramp(self, start: Value, end: Value, value: Value) -> Value:
        t = np.minimum(np.maximum((value - start) / (end - start), 0), 1)
        return t * t * (3 - 2 * t)

    def mix(self, low: Value, high: Value, share: Value) -> Value:
        return np.subtract(high, low) * share + low

    def vector(self, x: Value, y: Value, z: Value) -> Value:
        vector = np.empty((len(self._weights), 3))
        vector[:, :1], vector[:, 1:2], vector[:, 2:] = x, y, z
        return vector

    def parts(self, vector: Value) -> tuple[Value, Value, Value]:
        return vector[:, :1], vector[:, 1:2], vector[:, 2:]

    def flat(self, picture: str, place: Value) -> Value:
        return _read(picture, place[:, 0], place[:, 1])

    def boxed(self, picture: str, position: Value, tiling: Value) -> Value:
        (x, y, z), signs, total = (position / tiling).T, self._signs.T, np.zeros(position.shape, np.float32)
        for axis, (u, v) in enumerate(((y * signs[0], z), (-x * signs[1], z), (-y * signs[2], x))):
            if len(rows := np.flatnonzero(self._weights[:, axis])):
                total[rows] += _read(picture, u[rows], v[rows]) * self._weights[rows, axis, None]
        return total

    def group(self, name: str, rule: Callable[..., Any], arguments: tuple) -> Any:
        return rule(self, *arguments)
