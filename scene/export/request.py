"""Checks what an export is asked for, before any work is done."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import bpy
import numpy as np

from ...core.basics.errors import KarstError
from ...core.export.options import DESCRIPTIONS, FORMATS, PRESETS, ExportOptions, applicable_options
from ..blender import arguments, paths


class Request(NamedTuple):
    """What an export is asked for, once that has been checked."""

    path: Path
    low: np.ndarray  # the box, in the world
    high: np.ndarray
    options: ExportOptions
    part: tuple[int, int]  # which, counted from 1, of how many
    overwrite: bool  # even a .blend that Karst did not export

    @property
    def suffix(self) -> str:
        """The path's suffix in lower case, which names the format."""
        return self.path.suffix.lower()


def make_request(path: Any, box: tuple[np.ndarray, np.ndarray], part: Any, given: dict[str, Any]) -> Request:
    """Return the request for a caller's arguments, or raise an error that says what is wrong with them.

    Options that are not `given`, or are None, take the preset's value.
    """
    path = paths.absolute(path)
    given = {name: value for name, value in given.items() if value is not None}
    # It says nothing about the files' contents, so it is not among the options, which tiles remember.
    overwrite = _checked_flag("overwrite", given.pop("overwrite", False))
    preset = arguments.choice(given.pop("preset", "plain"), "preset", PRESETS)
    suffix = path.suffix.lower()
    if suffix not in PRESETS[preset].suffixes:
        hint = f" with the preset {preset}. Without one, any format will do" if suffix in FORMATS else ""
        raise KarstError(f"'{path.name}' must end in one of {', '.join(PRESETS[preset].suffixes)}{hint}")
    options = _checked_options(given, suffix, preset)
    check_is_not_open(paths.writable(path))
    if not os.access(paths.writable(path).parent, os.W_OK):
        raise KarstError(f"The folder '{path.parent}' cannot be written to")
    return Request(path, *box, options, _checked_part(part, options), overwrite)


def check_is_not_open(path: Path) -> None:
    """Refuse to export over the open file, even with `overwrite`."""
    if bpy.data.filepath and path.resolve() == Path(bpy.data.filepath).resolve():
        raise KarstError("The export needs another name than the open file")


def _checked_options(given: dict[str, Any], suffix: str, preset: str) -> ExportOptions:
    """Return a preset's options with the given ones in their place.

    One that does not apply to the format is refused, unless it is off or has the preset's value.
    """
    options = ExportOptions(preset, **PRESETS[preset].values)
    allowed = applicable_options(suffix, preset)
    for name, unchecked in given.items():
        value = _checked_value(arguments.choice(name, "export option", DESCRIPTIONS), unchecked)
        if name not in allowed and np.any(value) and value != getattr(options, name):
            raise KarstError(f"{name} does not apply to a {suffix} file with the preset {preset}")
        options = options._replace(**{name: value})
    if "textures" not in allowed:
        options = options._replace(textures=False)
    if preset == "print" and not options.solid:
        raise KarstError("A print is always solid")
    return options


def _checked_value(name: str, value: Any) -> Any:
    """Return one option's value as a flag, a number or a pair. For a pair, one number serves as both."""
    default = ExportOptions._field_defaults[name]
    limits = DESCRIPTIONS[name].ends
    if limits is None:
        return _checked_flag(name, value)
    if not isinstance(default, tuple):
        return _checked_number(name, value, default, limits)
    pair = list(value) if isinstance(value, Iterable) else [value]
    if len(pair) == 1:
        pair *= 2
    if len(pair) != 2:
        raise KarstError(f"{name} must be two numbers")
    first, second = (_checked_number(name, number, default[0], limits) for number in pair)
    if name == "height_range" and first >= second and (first or second):
        raise KarstError("height_range must be (low, high), with low below high")
    return first, second


def _checked_flag(name: str, value: Any) -> bool:
    if value not in (True, False):
        raise KarstError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def _checked_number(name: str, value: Any, default: float, limits: tuple[float, float]) -> float:
    """Return a number within its limits, and of its default's type. A default of 0 is allowed too."""
    if isinstance(value, int | float) and value == default == 0:
        return default
    number = arguments.number(value, name, *limits)
    if isinstance(default, int) and number % 1:
        raise KarstError(f"{name} must be a whole number, not {value!r}")
    return type(default)(number)


def _checked_part(part: Any, options: ExportOptions) -> tuple[int, int]:
    """Return which part is to be written, counted from 1, and of how many. None is the whole."""
    if part is None:
        return 1, 1
    pair = list(part) if isinstance(part, Iterable) else []
    is_two_integers = len(pair) == 2 and all(hasattr(number, "__index__") for number in pair)
    if not (is_two_integers and 1 <= pair[0] <= pair[1]):
        raise KarstError(f"part must be I of N, with I from 1 to N, not {part!r}")
    number, count = pair
    if count > 1 and not options.tile_size:
        raise KarstError("An export in parts needs a tile size")
    return int(number), int(count)
