"""The presets as the items of a menu, with their thumbnails."""

import zlib
from functools import cache
from pathlib import Path

import bpy
import bpy.utils.previews

from ..core.presets import PRESETS
from ..scene.settings import presets

THUMBNAILS = Path(__file__).parents[1] / "ui" / "thumbnails"

_items: list[tuple] = []  # Blender keeps no reference to their strings


@cache
def _previews() -> bpy.utils.previews.ImagePreviewCollection:
    return bpy.utils.previews.new()


def _icon(path: Path) -> int:
    if bpy.app.background or not path.is_file():
        return 0
    key = f"{path} {path.stat().st_mtime_ns}"
    return (_previews().get(key) or _previews().load(key, str(path), "IMAGE")).icon_id


def items(_owner: object = None, _context: bpy.types.Context | None = None) -> list[tuple]:
    found = [
        (name, name.title(), preset.description, _icon(THUMBNAILS / f"{name}.jpg"), number)
        for number, (name, preset) in enumerate(PRESETS.items())
    ]
    found += [
        (
            name,
            name,
            "Your own preset",
            _icon(presets.path_of(name).with_suffix(".png")),
            100 + zlib.crc32(name.encode()) // 4,
        )
        for name in presets.saved_names()
    ]
    if found != _items:
        _items[:] = found
    return _items


def release() -> None:
    bpy.utils.previews.remove(_previews())
    _previews.cache_clear()
