"""An export's settings as properties: for the file browser, and kept on the terrain. Loads no numba."""

from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    EnumProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    IntVectorProperty,
    StringProperty,
)

from ...core.export.options import DESCRIPTIONS, FORMATS, PRESETS, ExportOptions, meaningful
from ..blender import paths

_KINDS = {bool: BoolProperty, int: IntProperty, float: FloatProperty}
_PAIRS = {int: IntVectorProperty, float: FloatVectorProperty}


def _property(name: str) -> Any:
    default, (label, text, ends) = ExportOptions._field_defaults[name], DESCRIPTIONS[name]
    is_pair = isinstance(default, tuple)
    first = default[0] if is_pair else default
    more: dict[str, Any] = {"size": 2} if is_pair else {}
    if ends:
        more |= {"min": type(first)(min(ends[0], first)), "max": type(first)(ends[1])}
    kind = (_PAIRS if is_pair else _KINDS)[type(first)]
    return kind(name=label, description=text, default=default, options=set(), **more)


def properties(preset_changed: Any = None) -> dict[str, Any]:
    """Files store a preset by its place in the list."""
    return {
        "filepath": StringProperty(name="File Path", description="Where to export to"),
        "preset": EnumProperty(
            name="Preset",
            description="What the export is for",
            items=[(name, name.title(), preset.description) for name, preset in PRESETS.items()],
            options=set(),
            update=preset_changed,
        ),
        "box_center": FloatVectorProperty(
            name="Center",
            description="Middle of the box, while there is no region box",
            subtype="TRANSLATION",
        ),
        "box_size": FloatVectorProperty(
            name="Size",
            description="Size of the box, while there is no region box",
            subtype="XYZ_LENGTH",
            min=0,
        ),
        **{name: _property(name) for name in DESCRIPTIONS},
    }


KarstExport = type("KarstExport", (bpy.types.PropertyGroup,), {"__annotations__": properties()})


def copy(source: Any, target: Any) -> None:
    """All but the path."""
    for name in KarstExport.__annotations__.keys() - {"filepath"}:
        setattr(target, name, getattr(source, name))


def options_of(settings: Any) -> dict[str, Any]:
    """Those that apply to its file."""
    suffix = paths.absolute(settings.filepath).suffix.lower()
    values = {
        name: getattr(settings, name)
        for name in (meaningful(suffix, settings.preset) if suffix in FORMATS else ())
    }
    # A float property holds 0.1 as 0.10000000149, and tiles would not count as the same export.
    return {"preset": settings.preset} | {
        name: float(f"{value:.7g}") if isinstance(value, float) else value for name, value in values.items()
    }
