"""Loads a set of PBR images into a material, telling them apart by their names. Loads no numba."""

import re
from collections.abc import Iterable
from itertools import takewhile
from os import PathLike
from pathlib import Path

import bpy
import numpy as np

from ..core.errors import KarstError
from .paths import absolute

_WORDS = {
    "color": {"color", "colour", "col", "albedo", "diffuse", "diff", "basecolor"},
    "normal": {"normal", "normals", "nor", "nrm", "normalgl", "normaldx"},
    "height": {"height", "displacement", "disp", "bump"},
    "roughness": {"roughness", "rough", "rgh"},
}
_UNUSED = {"ao", "occlusion", "arm", "orm", "metallic", "metalness", "gloss", "spec", "specular", "preview"}
_DIRECT_X = {"dx", "direct", "directx", "normaldx"}


def _words(path: Path) -> list[str]:
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", path.stem).lower())


def _kind(words: list[str]) -> str:
    """By the last word that tells, as in "rough_rock_diff_4k"."""
    for word in reversed(words):
        if word in _UNUSED:
            return "unused"
        if kinds := [kind for kind, known in _WORDS.items() if word in known]:
            return kinds[0]
    return "unnamed"


def _sorted_out(files: list[Path]) -> dict[str, Path]:
    """The words that all names start with are the material's own, as "rough" may be."""
    names = [_words(path) for path in files]
    shared = len(list(takewhile(lambda words: len(set(words)) == 1, zip(*names, strict=False))))
    if len(files) == 1:
        shared = int(shared > 1)
    if len(files) > 1 and all(_kind(words[shared:]) == "unnamed" for words in names):
        shared = 0  # they differ in something else, as "normal_gl" and "normal_dx" do
    kinds = {path: _kind(words[shared:]) for path, words in zip(files, names, strict=True)}
    open_gl_last = sorted(files, key=lambda path: (_DIRECT_X.isdisjoint(_words(path)), path))
    chosen = {kinds[path]: path for path in open_gl_last}
    if list(kinds.values()).count("unnamed") == 1:
        chosen.setdefault("color", chosen["unnamed"])
    return {kind: path for kind, path in chosen.items() if kind in _WORDS}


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


def load(material: bpy.types.PropertyGroup, paths: Iterable[str | PathLike]) -> list[str]:
    """A set with a colour replaces all of the material's images."""
    try:
        files = list(map(absolute, [paths] if isinstance(paths, str | PathLike) else paths))
    except TypeError as error:
        raise KarstError(f"paths must be a list of file paths, not {paths!r}") from error
    if not (chosen := _sorted_out(files)):
        raise KarstError(
            "No file's name says color, albedo, diffuse, normal, height, displacement or roughness"
        )
    before, images = set(bpy.data.images), {}
    for kind, path in chosen.items():
        images[kind] = image = (
            bpy.data.images.load(str(path), check_existing=True) if path.is_file() else None
        )
        if not (image and image.size[0]):
            bpy.data.batch_remove(set(bpy.data.images) - before)
            raise KarstError(f"'{path}' is not an image that Blender can read")
    if "normal" in chosen and not _DIRECT_X.isdisjoint(_words(chosen["normal"])):
        images["normal"] = _as_open_gl(images["normal"])
    for kind in _WORDS if "color" in images else images:
        setattr(material, f"{kind}_image", images.get(kind))
    return [kind for kind in _WORDS if kind in images]
