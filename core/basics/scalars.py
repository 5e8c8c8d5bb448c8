"""Small float32 functions for kernels. A bare literal would widen a whole loop to float64."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from .jit import inline

Real: TypeAlias = Any  # a float32 inside a kernel
f32 = np.float32
i64: Callable[[Any], int] = np.int64  # type: ignore[assignment]
ZERO = f32(0)
HALF = f32(0.5)
ONE = f32(1)
TWO = f32(2)


@inline
def lower(a: Real, b: Real) -> Real:
    """Return the smaller of two numbers."""
    return a if a < b else b


@inline
def higher(a: Real, b: Real) -> Real:
    """Return the larger of two numbers."""
    return a if a > b else b


@inline
def clamp(value: Real, low: Real, high: Real) -> Real:
    """Return the value, limited to the range from `low` to `high`."""
    return lower(higher(value, low), high)


@inline
def lerp(a: Real, b: Real, t: Real) -> Real:
    """Interpolate linearly, from `a` where `t` is 0 to `b` where it is 1."""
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
    """Return the least distance to a function's nearest zero, from its value, slope and curvature bound.

    Solves |value| = gradient * d + curvature * d^2 / 2, and keeps the value's sign.
    Close to the zero this is the true distance.
    """
    return TWO * value / (gradient + np.sqrt(gradient * gradient + TWO * curvature * abs(value)))
