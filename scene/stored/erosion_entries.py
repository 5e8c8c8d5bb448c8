"""The entries that stand for erosions in a terrain's list of layers. Loads no numba."""

from typing import Any

import bpy
import numpy as np

from ..settings.layer_settings import WEATHER


def all_entries(terrain: bpy.types.Object) -> list[Any]:
    """Return a terrain's erosion entries, oldest first."""
    return [entry for entry in terrain.karst.stack if entry.kind == "erosion"]


def find(terrain: bpy.types.Object, run_name: str) -> Any:
    """Return the entry of a stored erosion, or None if it was removed."""
    return next((entry for entry in all_entries(terrain) if entry.erosion == run_name), None)


def weather_of(entry: Any) -> tuple[float, ...]:
    """Return an entry's erosion settings, in the order of `WEATHER`."""
    return tuple(getattr(entry, name) for name in WEATHER)


def _has_default_weather(entry: Any) -> bool:
    # The tolerance allows for Blender storing the settings as float32.
    return np.allclose(weather_of(entry), list(WEATHER.values()), rtol=0, atol=1e-6)


def stamp(terrain: bpy.types.Object) -> str:
    """Return the part of a stamp that tells which stored erosions are hidden, or have other settings.

    It is empty if all are shown with the default settings, as in format 1.
    """
    if terrain.karst.format_version == 1:
        return ""
    parts = []
    for index, name in enumerate(terrain.karst.erosion_names):
        entry = find(terrain, name)
        if entry is None or not entry.use:
            parts.append(f"{index} hidden")
        elif not _has_default_weather(entry):
            parts.append(f"{index} {weather_of(entry)}")
    return " ".join(parts)
