"""The entries that stand for erosions in a terrain's list of layers. Loads no numba."""

from typing import Any

import bpy
import numpy as np

from ..settings.layer_settings import WEATHER


def all_entries(terrain: bpy.types.Object) -> list[Any]:
    """Return them from the oldest."""
    return [entry for entry in terrain.karst.stack if entry.kind == "erosion"]


def find(terrain: bpy.types.Object, run_name: str) -> Any:
    """Return the entry of a stored erosion, or None if it was removed."""
    return next((entry for entry in all_entries(terrain) if entry.erosion == run_name), None)


def weather_of(entry: Any) -> tuple[float, ...]:
    return tuple(getattr(entry, name) for name in WEATHER)


def stamp(terrain: bpy.types.Object) -> str:
    """Return what the entries say about the stored erosions. It is empty if all is as in format 1."""
    if terrain.karst.format_version == 1:
        return ""
    parts = []
    for index, name in enumerate(terrain.karst.erosion_names):
        entry = find(terrain, name)
        if entry is None or not entry.use:
            parts.append(f"{index} hidden")
        elif not np.allclose(weather_of(entry), list(WEATHER.values()), rtol=0, atol=1e-6):
            parts.append(f"{index} {weather_of(entry)}")
    return " ".join(parts)
