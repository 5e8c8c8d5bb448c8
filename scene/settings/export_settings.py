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

from ...core.export.options import DESCRIPTIONS, FORMATS, PRESETS, ExportOptions, applicable_options
from ..blender import paths

# The kind of property for an option that is one value, or a pair of values, of each type.
_SINGLES = {bool: BoolProperty, int: IntProperty, float: FloatProperty}
_PAIRS = {int: IntVectorProperty, float: FloatVectorProperty}


def _property(name: str) -> Any:
    """Return the property for one of the `ExportOptions`, whose type follows from its default."""
    default = ExportOptions._field_defaults[name]
    label, text, limits = DESCRIPTIONS[name]
    is_pair = isinstance(default, tuple)
    first = default[0] if is_pair else default
    value_type = type(first)
    extras: dict[str, Any] = {"size": 2} if is_pair else {}
    if limits:
        low, high = limits
        # A default of 0 leaves the choice to Karst, and is allowed even below the lower limit.
        extras |= {"min": value_type(min(low, first)), "max": value_type(high)}
    kind = _PAIRS[value_type] if is_pair else _SINGLES[value_type]
    return kind(name=label, description=text, default=default, options=set(), **extras)


def properties(preset_changed: Any = None) -> dict[str, Any]:
    """Return all of an export's properties by name. `preset_changed` is the preset's update callback.

    Files store a preset by its place in the list, so the order of `PRESETS` must not change.
    """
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
    """Copy all export settings but the file path from one holder of them to another."""
    for name in KarstExport.__annotations__.keys() - {"filepath"}:
        setattr(target, name, getattr(source, name))


def options_of(settings: Any) -> dict[str, Any]:
    """Return the preset, and those options that apply to the format of the settings' file, by name."""
    suffix = paths.absolute(settings.filepath).suffix.lower()
    options = {"preset": settings.preset}
    if suffix in FORMATS:
        for name in applicable_options(suffix, settings.preset):
            value = getattr(settings, name)
            # A float property holds 0.1 as 0.10000000149, and tiles would not count as the same export.
            options[name] = float(f"{value:.7g}") if isinstance(value, float) else value
    return options
