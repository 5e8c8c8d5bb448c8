"""A scene's view transform as a table, for the viewport shader. Loads no numba.

Blender applies none to a draw handler. It does to a picture that it saves, so the table is such a picture.
"""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import bpy
import numpy as np

from ...core.shading.constants import VIEW_STOPS

SIZE = 33  # entries along each axis
_SETTINGS = ("view_transform", "look", "gamma", "use_white_balance", "white_balance_whitepoint")
_CURVE_SETTINGS = ("black_level", "white_level", "extend")


@dataclass(frozen=True, eq=False)
class Table:
    """The display's colours, indexed [blue, green, red] by stops over `VIEW_STOPS`, at an exposure of 0."""

    made_for: str
    colours: np.ndarray


_tables: dict[int, Table] = {}  # by scene


def describe(scene: bpy.types.Scene) -> str:
    """Return a text of all that a scene's table depends on, or "" if its colours need no table."""
    view, device = scene.view_settings, scene.display_settings.display_device
    values = [np.array(getattr(view, name)).tolist() for name in _SETTINGS]
    if view.use_curve_mapping:
        mapping = view.curve_mapping
        values += [np.array(getattr(mapping, name)).tolist() for name in _CURVE_SETTINGS]
        values += [[(*key.location, key.handle_type) for key in curve.points] for curve in mapping.curves]
    elif values[:4] == ["Standard", "None", 1.0, False] and device == "sRGB":
        return ""
    return repr([device, values])


def table_of(scene: bpy.types.Scene) -> Table | None:
    """Return a scene's table as of the last `update`, or None if it needs none."""
    return _tables.get(scene.session_uid)


def is_current(scene: bpy.types.Scene) -> bool:
    """Return whether `table_of` suits a scene's settings."""
    table = table_of(scene)
    return (table.made_for if table else "") == describe(scene)


def update(scene: bpy.types.Scene) -> bool:
    """Make a scene's table if it is out of date, and return whether it was. A draw handler must not."""
    if is_current(scene):
        return False
    for uid in _tables.keys() - {each.session_uid for each in bpy.data.scenes if each != scene}:
        del _tables[uid]
    if made_for := describe(scene):
        _tables[scene.session_uid] = Table(made_for, _measure(scene))
    return True


def _copy_colour_management(source: bpy.types.Scene, target: bpy.types.Scene) -> None:
    target.display_settings.display_device = source.display_settings.display_device
    for name in (*_SETTINGS, "use_curve_mapping"):
        setattr(target.view_settings, name, getattr(source.view_settings, name))
    if source.view_settings.use_curve_mapping:
        original, copy = source.view_settings.curve_mapping, target.view_settings.curve_mapping
        for name in _CURVE_SETTINGS:
            setattr(copy, name, getattr(original, name))
        for curve, copied in zip(original.curves, copy.curves, strict=True):
            for key in curve.points[1:-1]:
                copied.points.new(*key.location)
            for key, copied_key in zip(curve.points, copied.points, strict=True):
                copied_key.location, copied_key.handle_type = key.location, key.handle_type
        copy.update()


def _measure(scene: bpy.types.Scene) -> np.ndarray:
    """Save all the table's colours with a scene's view transform, and return what the file holds."""
    levels = 2 ** np.linspace(*VIEW_STOPS, SIZE)
    blue, green, red = np.meshgrid(levels, levels, levels, indexing="ij")
    pixels = np.stack([red, green, blue, np.ones_like(red)], axis=-1).astype(np.float32)
    scratch = bpy.data.scenes.new(".Karst View")
    made = [scratch, bpy.data.images.new(".Karst View", SIZE, SIZE * SIZE, float_buffer=True)]
    try:
        _copy_colour_management(scene, scratch)
        output = scratch.render.image_settings
        output.file_format, output.color_depth, output.compression = "PNG", "16", 0
        scratch.render.dither_intensity = 0
        made[-1].pixels.foreach_set(pixels.ravel())
        with TemporaryDirectory() as folder:
            path = str(Path(folder, "view.png"))
            made[-1].save_render(path, scene=scratch)
            made.append(bpy.data.images.load(path))
            made[-1].colorspace_settings.is_data = True
            made[-1].pixels.foreach_get(pixels.ravel())
    finally:
        bpy.data.batch_remove(made)
    return pixels[..., :3]
