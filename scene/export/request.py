"""Checks what an export is asked for, before any work is done."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import bpy
import numpy as np

from ...core.basics.errors import KarstError
from ...core.export.options import DESCRIPTIONS, FORMATS, PRESETS, ExportOptions, meaningful
from ..blender import arguments, paths


class Request(NamedTuple):
    path: Path
    low: np.ndarray  # the box, in the world
    high: np.ndarray
    options: ExportOptions
    part: tuple[int, int]  # which, counted from 1, of how many
    overwrite: bool  # even a .blend that Karst did not export

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()


def checked(path: Any, box: tuple[np.ndarray, np.ndarray], part: Any, given: dict[str, Any]) -> Request:
    """Options that are None take the preset's value."""
    path = paths.absolute(path)
    given = {name: value for name, value in given.items() if value is not None}
    # It says nothing about the files' contents, so it is not among the options, which tiles remember.
    overwrite = _flag("overwrite", given.pop("overwrite", False))
    preset, suffix = arguments.choice(given.pop("preset", "plain"), "preset", PRESETS), path.suffix.lower()
    if suffix not in PRESETS[preset].suffixes:
        other = f" with the preset {preset}. Without one, any format will do" if suffix in FORMATS else ""
        raise KarstError(f"'{path.name}' must end in one of {', '.join(PRESETS[preset].suffixes)}{other}")
    options, allowed = ExportOptions(preset, **PRESETS[preset].values), meaningful(suffix, preset)
    for name, value in given.items():
        value = _checked(arguments.choice(name, "export option", DESCRIPTIONS), value)  # noqa: PLW2901
        if name not in allowed and np.any(value) and value != getattr(options, name):
            raise KarstError(f"{name} does not apply to a {suffix} file with the preset {preset}")
        options = options._replace(**{name: value})
    options = options._replace(textures=options.textures and "textures" in allowed)
    if preset == "print" and not options.solid:
        raise KarstError("A print is always solid")
    check_is_not_open(paths.writable(path))
    if not os.access(paths.writable(path).parent, os.W_OK):
        raise KarstError(f"The folder '{path.parent}' cannot be written to")
    return Request(path, *box, options, _part(part, options), overwrite)


def check_is_not_open(path: Path) -> None:
    """Refuse to export over the open file, even with `overwrite`."""
    if bpy.data.filepath and path.resolve() == Path(bpy.data.filepath).resolve():
        raise KarstError("The export needs another name than the open file")


def _checked(name: str, value: Any) -> Any:
    default, ends = ExportOptions._field_defaults[name], DESCRIPTIONS[name].ends
    if ends is None:
        return _flag(name, value)
    if not isinstance(default, tuple):
        return _number(name, value, default, ends)
    pair = list(value) if isinstance(value, Iterable) else [value]
    pair *= 2 if len(pair) == 1 else 1
    if len(pair) != 2:
        raise KarstError(f"{name} must be two numbers")
    low, high = (_number(name, each, default[0], ends) for each in pair)
    if name == "height_range" and low >= high and (low or high):
        raise KarstError("height_range must be (low, high), with low below high")
    return low, high


def _flag(name: str, value: Any) -> bool:
    if value not in (True, False):
        raise KarstError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def _number(name: str, value: Any, default: float, ends: tuple[float, float]) -> float:
    if isinstance(value, int | float) and value == default == 0:
        return default
    number = arguments.number(value, name, *ends)
    if isinstance(default, int) and number % 1:
        raise KarstError(f"{name} must be a whole number, not {value!r}")
    return type(default)(number)


def _part(part: Any, options: ExportOptions) -> tuple[int, int]:
    pair = [1, 1] if part is None else list(part) if isinstance(part, Iterable) else []
    if len(pair) != 2 or not all(hasattr(each, "__index__") for each in pair) or not 1 <= pair[0] <= pair[1]:
        raise KarstError(f"part must be I of N, with I from 1 to N, not {part!r}")
    if pair[1] > 1 and not options.tile_size:
        raise KarstError("An export in parts needs a tile size")
    return int(pair[0]), int(pair[1])
