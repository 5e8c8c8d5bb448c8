"""Small float32 functions for kernels. A bare literal would widen a whole loop to float64."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from .jit import inline

Real: TypeAlias = Any  # a float32 inside a kernel
f32 = np.float32
i64: Callable[[Any], int] = np.int64  # type: ignore[assignment]
ZERO, HALF, ONE, TWO = f32(0), f32(0.5), f32(1), f32(2)


@inline
def lower(a: Real, b: Real) -> Real:
    return a if a < b else b


@inline
def higher(a: Real, b: Real) -> Real:
    return a if a > b else b


@inline
def clamp(value: Real, low: Real, high: Real) -> Real:
    return lower(higher(value, low), high)


@inline
def lerp(a: Real, b: Real, t: Real) -> Real:
    return a + (b - a) * t


@inline
def ease(share: Real) -> Real:
    """Return the smoothstep of a share from 0 to 1, in its own precision. Python calls `transfer.ease`."""
    return share * share * (f32(3) - TWO * share)


@inline
def smoothstep(start: float, end: float, value: Real) -> Real:
    """Return 0 up to `start` and 1 from `end`, with a smooth rise between."""
    return ease(clamp((value - f32(start)) * f32(1 / (end - start)), ZERO, ONE))


@inline
def distance_bound(value: Real, gradient: Real, curvature: Real) -> Real:
    """How far, at least, a function's nearest zero is, given its slope here and a bound on its curvature.

    Solves |value| = gradient * d + curvature * d^2 / 2, and keeps the value's sign.
    Close to the zero this is the true distance.
    """
    return TWO * value / (gradient + np.sqrt(gradient * gradient + TWO * curvature * abs(value)))
