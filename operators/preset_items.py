"""The presets as the items of a menu, with their thumbnails."""

import zlib
from functools import cache
from pathlib import Path

import bpy
import bpy.utils.previews

from ..core.presets import PRESETS
from ..scene.settings import presets

THUMBNAILS = Path(__file__).parents[1] / "ui" / "thumbnails"
FIRST_OWN_NUMBER = 100  # The numbers of the user's presets start here, clear of Karst's.

_items: list[tuple] = []  # kept alive here, since Blender keeps no reference to their strings


@cache
def _previews() -> bpy.utils.previews.ImagePreviewCollection:
    return bpy.utils.previews.new()


def _icon(path: Path) -> int:
    """Return the icon ID of a thumbnail, or 0 if there is none. A file that has changed is loaded again."""
    if bpy.app.background or not path.is_file():
        return 0
    key = f"{path} {path.stat().st_mtime_ns}"
    return (_previews().get(key) or _previews().load(key, str(path), "IMAGE")).icon_id


def items(_owner: object = None, _context: bpy.types.Context | None = None) -> list[tuple]:
    """Return an enum item for each preset: its name, label, tooltip, icon and number."""
    found = [
        (name, name.title(), preset.description, _icon(THUMBNAILS / f"{name}.jpg"), number)
        for number, (name, preset) in enumerate(PRESETS.items())
    ]
    for name in presets.saved_names():
        icon = _icon(presets.path_of(name).with_suffix(".png"))
        # The number stays the same while other presets come and go, and fits a signed 32-bit integer.
        number = FIRST_OWN_NUMBER + zlib.crc32(name.encode()) // 4
        found.append((name, name, "Your own preset", icon, number))
    if found != _items:
        _items[:] = found
    return _items


def release() -> None:
    """Free the thumbnails."""
    bpy.utils.previews.remove(_previews())
    _previews.cache_clear()
