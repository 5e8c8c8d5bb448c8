"""Checks what scripts pass in, and names what is wrong with it."""

import numbers
from collections.abc import Iterable
from itertools import islice, product
from typing import Any, cast

import bpy
import numpy as np

from ...core.basics.errors import KarstError
from ...core.basics.limits import MAX_DISTANCE, MAX_FRAMES
from .space import Space


def points(value: Any, name: str, size: int = 3) -> np.ndarray:
    """(n, size) finite coordinates. One point alone counts as a list of one."""
    try:
        array = np.asarray(value, np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise KarstError(f"{name} must be numbers, {size} for each point") from error
    if array.shape in {(0,), (size,)}:
        array = array.reshape(-1, size)
    if array.ndim != 2 or array.shape[1] != size:
        raise KarstError(f"{name} must have {size} numbers for each point, not the shape {array.shape}")
    if not np.isfinite(array).all():
        raise KarstError(f"{name} must be finite, without NaN or infinity")
    return array


def point(value: Any, name: str) -> np.ndarray:
    array = points(value, name)
    if len(array) != 1:
        raise KarstError(f"{name} must be one point")
    return array[0]


def direction(value: Any, name: str) -> np.ndarray:
    vector = point(value, name)
    if not vector.any():
        raise KarstError(f"{name} must not be zero")
    return vector / abs(vector).max()


def colour(value: Any, name: str) -> list[float]:
    channels = list(value) if isinstance(value, Iterable) else []
    if len(channels) != 3:
        raise KarstError(f"{name} must be three numbers: red, green and blue")
    return [number(channel, name, 0, 1) for channel in channels]


def shares(value: Any, name: str, count: int) -> np.ndarray:
    """One number from 0 to 1, or one for each point."""
    values = list(value) if isinstance(value, Iterable) else [value] * count
    if len(values) != count:
        raise KarstError(f"{name} must be one number, or one for each point")
    return np.array([number(share, name, 0, 1) for share in values])


def objects(value: Any) -> list[bpy.types.Object]:
    found = list(value) if isinstance(value, Iterable) else [value]
    for obj in found:
        if not isinstance(obj, bpy.types.Object):
            raise KarstError(f"{obj!r} is not an object")
        if obj.library:
            raise KarstError(f"'{obj.name}' is linked from another file, and cannot be moved")
    return found


def local(space: Space, value: Any, name: str) -> np.ndarray:
    """Points of the world, in a terrain's space."""
    with np.errstate(over="ignore", invalid="ignore"):
        found = space.to_terrain(points(value, name))
    if not (abs(found) <= MAX_DISTANCE).all():
        raise KarstError(f"{name} must be within {MAX_DISTANCE / 1000:,.0f} km of the terrain's origin")
    return found


def box(space: Space, value: Any) -> tuple[np.ndarray, np.ndarray]:
    """The low and high corner round it, in a terrain's space."""
    ends = points(value, "box")
    if len(ends) != 2 or (ends[0] >= ends[1]).any():
        raise KarstError("The box is empty: box must be (low, high), with low below high along every axis")
    corners = local(space, list(product(*ends.T)), "box")
    return corners.min(axis=0), corners.max(axis=0)


def frames(value: Any) -> list[int]:
    found = list(islice(value, MAX_FRAMES + 1)) if isinstance(value, Iterable) else []
    if not 0 < len(found) <= MAX_FRAMES or not all(
        hasattr(frame, "__index__") and abs(frame) < 2**20 for frame in found
    ):
        raise KarstError(f"frames must be from 1 to {MAX_FRAMES} frame numbers")
    return list(map(int, found))


def length(space: Space, value: Any, name: str, low: float, high: float) -> float:
    """From world units to metres, in which its limits are."""
    return number(value, name, low * space.scale, high * space.scale) / space.scale


def number(value: Any, name: str, low: float, high: float) -> float:
    if not isinstance(value, numbers.Real) or not float(low) <= cast(float, value) <= float(high):
        raise KarstError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}")
    return float(value)


def choice(value: Any, name: str, choices: Iterable[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise KarstError(f"Unknown {name} {value!r}: choose from {', '.join(choices)}")
    return value
