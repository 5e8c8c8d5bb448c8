"""Loads a set of PBR images into a material, telling them apart by their names. Loads no numba."""

import re
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import bpy
import numpy as np

from ..core.errors import KarstError

_WORDS = {
    "color": {"color", "colour", "col", "albedo", "diffuse", "diff", "basecolor"},
    "normal": {"normal", "normals", "nor", "nrm", "normalgl", "normaldx"},
    "height": {"height", "displacement", "disp", "bump"},
    "roughness": {"roughness", "rough", "rgh"},
}
_UNUSED = {"ao", "occlusion", "arm", "orm", "metallic", "metalness", "gloss", "spec", "specular", "preview"}
_DIRECT_X = {"dx", "directx", "normaldx"}


def _words(path: Path) -> list[str]:
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", path.stem).lower())


def _kind(path: Path) -> str | None:
    """By the last word that tells, as in "rough_rock_diff_4k"."""
    for word in reversed(_words(path)):
        if kinds := [kind for kind, words in _WORDS.items() if word in words] or (word in _UNUSED and [None]):
            return kinds[0]
    return None


def _as_open_gl(image: bpy.types.Image) -> bpy.types.Image:
    """A packed copy with its green turned over."""
    image.colorspace_settings.is_data = True
    pixels = np.empty(len(image.pixels), np.float32)
    image.pixels.foreach_get(pixels)
    pixels[1::4] = 1 - pixels[1::4]
    copy = bpy.data.images.new(f"{image.name} (OpenGL)", *image.size, is_data=True)
    copy.pixels.foreach_set(pixels)
    copy.pack()
    return copy


def load(layer: bpy.types.PropertyGroup, paths: Iterable[str | PathLike]) -> list[str]:
    """They replace all of the layer's images. One image whose name tells nothing is the colour."""
    try:
        files = [
            Path(bpy.path.abspath(str(Path(path))))
            for path in ([paths] if isinstance(paths, str | PathLike) else paths)
        ]
    except TypeError as error:
        raise KarstError(f"paths must be a list of file paths, not {paths!r}") from error
    files.sort(key=lambda path: (_DIRECT_X.isdisjoint(_words(path)), path))  # OpenGL's normals win
    chosen = {_kind(path) or ("color" if len(files) == 1 else None): path for path in files}
    chosen.pop(None, None)
    if not chosen:
        raise KarstError(
            "No file's name says color, albedo, diffuse, normal, height, displacement or roughness"
        )
    before, images = set(bpy.data.images), {}
    for kind, path in chosen.items():
        images[kind] = bpy.data.images.load(str(path), check_existing=True) if path.is_file() else None
        if not (images[kind] and images[kind].size[0]):
            bpy.data.batch_remove(set(bpy.data.images) - before)
            raise KarstError(f"'{path}' is not an image that Blender can read")
    if "normal" in chosen and not _DIRECT_X.isdisjoint(_words(chosen["normal"])):
        images["normal"] = _as_open_gl(images["normal"])
    for kind in _WORDS:
        setattr(layer, f"{kind}_image", images.get(kind))
    return [kind for kind in _WORDS if kind in images]
