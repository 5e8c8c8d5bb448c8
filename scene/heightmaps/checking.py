"""Checks the paths and the options that a script gives to an import."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from ...core.basics.errors import KarstError
from ...core.basics.limits import MAP_SIZES, MAX_HEIGHT, MAX_MAP_TILES
from ...core.heightmaps import archives, raw
from ...core.heightmaps.options import CHOICES, ImportOptions
from ..blender import arguments, paths
from . import SUFFIXES, sidecars

LARGEST_FLOAT = float(np.finfo(np.float32).max)


def map_paths(value: Any) -> list[Path]:
    """Return the heightmaps among one path or several, in an order that does not depend on the given one."""
    is_several = isinstance(value, Iterable) and not isinstance(value, str | bytes | os.PathLike)
    given = sorted({paths.absolute(each) for each in (value if is_several else [value])})
    maps = [path for path in given if path.suffix.lower() not in sidecars.SUFFIXES] or given
    if not 0 < len(maps) <= MAX_MAP_TILES:
        raise KarstError(f"A heightmap is read from 1 to {MAX_MAP_TILES:,} files, not from {len(maps):,}")
    for path in maps:
        if path.suffix.lower() not in SUFFIXES:
            raise KarstError(
                f"'{path.name}' is no heightmap that Karst reads: those end in {', '.join(SUFFIXES)}"
            )
    return maps


def map_options(given: dict[str, Any], maps: list[Path]) -> ImportOptions:
    """Check the options that are given by name, and return them. None stands for one that is not given."""
    checked: dict[str, Any] = {}
    for name, value in given.items():
        arguments.choice(name, "option", ImportOptions._fields)
        if value is not None:
            checked[name] = _check_option(name, value)
    options = ImportOptions(**checked)
    has_header = maps[0].suffix.lower() not in {*raw.TYPES_BY_SUFFIX, *archives.SUFFIXES}
    if has_header and (options.pixels or options.number_type or options.byte_order):
        raise KarstError(
            f"pixels, number_type and byte_order are only for raw files, and '{maps[0].name}' has a header"
        )
    return options


def _check_option(name: str, value: Any) -> Any:
    """Return an option's value as `ImportOptions` holds it, or raise if it is not allowed."""
    if name in CHOICES:
        return arguments.choice(value, name, CHOICES[name])
    if name == "no_data":
        return arguments.number(value, name, -LARGEST_FLOAT, LARGEST_FLOAT)
    if name == "size":
        sides = _check_numbers(value, name, (0, MAP_SIZES[1]), {1, 2})
        return sides[0], sides[1] if len(sides) == 2 else 0.0  # a length of 0 keeps the map's shape
    if name == "pixels":
        return tuple(map(round, _check_numbers(value, name, (2, 1e9), {2})))
    low, high = _check_numbers(value, name, (-MAX_HEIGHT, MAX_HEIGHT), {2})
    if low >= high:
        raise KarstError("height_range must be (low, high), with low below high")
    return low, high


def _check_numbers(value: Any, name: str, limits: tuple[float, float], counts: set[int]) -> list[float]:
    """Return a value as a list of numbers within the limits. Its length must be one of `counts`."""
    values = list(value) if isinstance(value, Iterable) else [value]
    if len(values) not in counts:
        raise KarstError(f"{name} must be {' or '.join(map(str, counts))} numbers, not {value!r}")
    return [arguments.number(each, name, *limits) for each in values]
