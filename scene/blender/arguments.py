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

FRAME_LIMIT = 2**20  # Blender's frame numbers lie within this, on both sides of 0


def points(value: Any, name: str, size: int = 3) -> np.ndarray:
    """Return a value as (n, size) finite coordinates. One point alone counts as a list of one."""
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
    """Return a value as one point of three finite coordinates."""
    array = points(value, name)
    if len(array) != 1:
        raise KarstError(f"{name} must be one point")
    return array[0]


def direction(value: Any, name: str) -> np.ndarray:
    """Return a value as a non-zero vector, scaled so that its largest component is 1 or -1."""
    vector = point(value, name)
    if not vector.any():
        raise KarstError(f"{name} must not be zero")
    return vector / abs(vector).max()


def colour(value: Any, name: str) -> list[float]:
    """Return a value as red, green and blue, each from 0 to 1."""
    channels = list(value) if isinstance(value, Iterable) else []
    if len(channels) != 3:
        raise KarstError(f"{name} must be three numbers: red, green and blue")
    return [number(channel, name, 0, 1) for channel in channels]


def shares(value: Any, name: str, count: int) -> np.ndarray:
    """Return a number from 0 to 1 for each of `count` points. A single number applies to them all."""
    values = list(value) if isinstance(value, Iterable) else [value] * count
    if len(values) != count:
        raise KarstError(f"{name} must be one number, or one for each point")
    return np.array([number(share, name, 0, 1) for share in values])


def objects(value: Any) -> list[bpy.types.Object]:
    """Return one object or several as a list, and refuse any that is linked from another file."""
    found = list(value) if isinstance(value, Iterable) else [value]
    for obj in found:
        if not isinstance(obj, bpy.types.Object):
            raise KarstError(f"{obj!r} is not an object")
        if obj.library:
            raise KarstError(f"'{obj.name}' is linked from another file, and cannot be moved")
    return found


def terrain_points(space: Space, value: Any, name: str) -> np.ndarray:
    """Convert points of the world to (n, 3) points in a terrain's space, and refuse any too far away."""
    with np.errstate(over="ignore", invalid="ignore"):
        found = space.to_terrain(points(value, name))
    if not (abs(found) <= MAX_DISTANCE).all():
        raise KarstError(f"{name} must be within {MAX_DISTANCE / 1000:,.0f} km of the terrain's origin")
    return found


def box(space: Space, value: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the low and high corner, in a terrain's space, that enclose a (low, high) box of the world."""
    ends = points(value, "box")
    if len(ends) != 2 or (ends[0] >= ends[1]).any():
        raise KarstError("The box is empty: box must be (low, high), with low below high along every axis")
    corners = terrain_points(space, list(product(*ends.T)), "box")
    return corners.min(axis=0), corners.max(axis=0)


def frames(value: Any) -> list[int]:
    """Return a value as a list of frame numbers."""
    # One more than the limit is enough to refuse it, even if the iterable is endless.
    found = list(islice(value, MAX_FRAMES + 1)) if isinstance(value, Iterable) else []
    if not 0 < len(found) <= MAX_FRAMES or not all(map(_is_frame, found)):
        raise KarstError(f"frames must be from 1 to {MAX_FRAMES} frame numbers")
    return list(map(int, found))


def _is_frame(value: Any) -> bool:
    return hasattr(value, "__index__") and abs(value) < FRAME_LIMIT


def length(space: Space, value: Any, name: str, low: float, high: float) -> float:
    """Convert a length from world units to the terrain's metres. `low` and `high` limit it, in metres."""
    return number(value, name, low * space.scale, high * space.scale) / space.scale


def number(value: Any, name: str, low: float, high: float) -> float:
    """Return a value as a float, and refuse it unless it lies from `low` to `high`."""
    if not isinstance(value, numbers.Real) or not float(low) <= cast(float, value) <= float(high):
        raise KarstError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}")
    return float(value)


def choice(value: Any, name: str, choices: Iterable[str]) -> str:
    """Return a value, and refuse it unless it is one of the choices."""
    if not isinstance(value, str) or value not in choices:
        raise KarstError(f"Unknown {name} {value!r}: choose from {', '.join(choices)}")
    return value
