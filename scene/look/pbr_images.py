"""Loads a set of PBR images into a material. Loads no numba."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import bpy
import numpy as np

from ...core.basics.errors import KarstError
from ...core.shading import texture_sets
from ...core.shading.materials import MAPS
from ...core.shading.texture_sets import ALPHA, GREEN, NameHints, Use
from ..blender.paths import absolute

CHANNEL_NAMES = ("red", "green", "blue", "alpha")


class Loaded(list[str]):
    """The kinds of map that were found. `notes` names each file's role, and the files that were left out."""

    notes: list[str]


def load(material: bpy.types.PropertyGroup, paths: Iterable[str | PathLike]) -> Loaded:
    """Give a material the maps in some files. A set with a colour replaces all of its images."""
    try:
        files = sorted(set(map(absolute, [paths] if isinstance(paths, str | PathLike) else paths)))
    except TypeError as error:
        raise KarstError(f"paths must be a list of file paths, not {paths!r}") from error
    images_before = set(bpy.data.images)
    try:
        found = _TextureSet([path for path in files if path.suffix.lower() in bpy.path.extensions_image])
        if not found.images:
            raise KarstError(
                "No image's name says color, albedo, diffuse, normal, height, displacement or roughness"
            )
        kinds_to_replace = MAPS if "color" in found.images else found.images
        for kind in kinds_to_replace:
            setattr(material, f"{kind}_image", found.images.get(kind))
    finally:
        bpy.data.batch_remove([image for image in set(bpy.data.images) - images_before if not image.users])
    loaded = Loaded(kind for kind in MAPS if kind in found.images)
    loaded.notes = [f"{path.name}: {' and '.join(roles)}" for path, roles in found.roles.items()]
    if left_out := [path.name for path in files if path not in found.roles]:
        loaded.notes.append(f"Left out: {', '.join(left_out)}")
    return loaded


class _Candidate(NamedTuple):
    """One map that a file could supply."""

    path: Path
    hints: NameHints
    use: Use


class _TextureSet:
    """The best image for each kind of map among some files."""

    def __init__(self, files: list[Path]) -> None:
        self.images: dict[str, bpy.types.Image] = {}  # by kind of map
        self.roles: dict[Path, list[str]] = {}  # what each file supplies, in words for the user
        candidates = [
            _Candidate(path, hints, use)
            for path, hints in reversed(_identify(files).items())
            for use in hints.uses or ()
        ]
        for kind in MAPS:
            of_this_kind = [each for each in candidates if each.use.kind == kind]
            for path, hints, use in sorted(of_this_kind, key=_drawbacks):
                if extracted := _extract_map(_load_image(path), hints, use):
                    self.images[kind], role = extracted
                    self.roles.setdefault(path, []).append(role)
                    break


def _identify(files: list[Path]) -> dict[Path, NameHints]:
    """Return what each file holds, going by its name and where need be by its pixels."""
    by_name = dict(zip(files, texture_sets.read_names([path.stem for path in files]), strict=True))
    found = {path: _check_pixels(path, hints, by_name.values()) for path, hints in by_name.items()}
    # A single file that is still unknown must be the colour, unless another one is.
    unknown = [path for path, hints in found.items() if hints.uses is None]
    if len(unknown) == 1:
        has_colour = Use("color") in _all_uses(found.values())
        found[unknown[0]] = NameHints(() if has_colour else (Use("color"),))
    return found


def _all_uses(all_hints: Iterable[NameHints]) -> set[Use]:
    return {use for hints in all_hints for use in hints.uses or ()}


def _drawbacks(candidate: _Candidate) -> tuple[bool, ...]:
    """Return a sort key that puts a file that can be used as it is before one that must be converted."""
    _, hints, use = candidate
    return use.channel is not None, use.is_inverted, hints.is_bump, bool(hints.is_direct_x)


def _check_pixels(path: Path, hints: NameHints, all_hints: Iterable[NameHints]) -> NameHints:
    """Return a file's hints, with what its name leaves in doubt settled by its pixels."""
    if hints.if_grey is not None and texture_sets.is_plain_grey(_read_pixels(_load_image(path))):
        return hints._replace(uses=hints.if_grey)
    is_set_complete = {Use("color"), Use("normal")} <= _all_uses(all_hints)
    may_be_normals = hints.is_bump or (hints.uses is None and not is_set_complete)
    if may_be_normals and texture_sets.looks_like_normals(_read_pixels(_load_image(path))):
        return hints._replace(uses=(Use("normal"),))
    return hints


def _load_image(path: Path) -> bpy.types.Image:
    """Return the image of a file, and load it unless Blender has it already."""
    image = bpy.data.images.load(str(path), check_existing=True) if path.is_file() else None
    if image and not image.users:
        image.alpha_mode = "CHANNEL_PACKED"  # The ground is opaque, so alpha must not darken the colours.
    if not (image and image.size[0]):
        raise KarstError(f"'{path}' is not an image that Blender can read")
    return image


def _read_pixels(image: bpy.types.Image) -> np.ndarray:
    """Return an image's values as its file has them, as (rows, columns, 4) from the bottom."""
    copy = image.copy()
    try:
        copy.colorspace_settings.is_data = True
        copy.alpha_mode = "CHANNEL_PACKED"
        width, height = copy.size
        pixels = np.empty((height, width, copy.channels), np.float32)
        copy.pixels.foreach_get(pixels.ravel())
    finally:
        bpy.data.images.remove(copy)
    if pixels.shape[2] == 4:
        return pixels
    grey = pixels[..., 0]
    return np.dstack([grey, grey, grey, np.ones_like(grey)])


def _extract_map(image: bpy.types.Image, hints: NameHints, use: Use) -> tuple[bpy.types.Image, str] | None:
    """Return the image for a use, converted if need be, and a description of it for the user.

    Return None if the image lacks the alpha that its name promises.
    """
    if use.kind == "normal":
        return _as_open_gl(image, hints)
    if use.channel is None:
        return image, use.kind
    pixels = _read_pixels(image)
    values = pixels[..., use.channel].copy()
    if use.channel == ALPHA and values.min() == 1:
        return None
    pixels[..., :3] = (1 - values if use.is_inverted else values)[..., None]
    channel = CHANNEL_NAMES[use.channel]
    origin = f"the gloss in its {channel}" if use.is_inverted else f"its {channel}"
    is_float = image.is_float and use.kind == "height"
    extracted = _make_packed_image(f"{image.name} ({use.kind})", pixels, is_float=is_float)
    return extracted, f"{use.kind}, from {origin}"


def _as_open_gl(image: bpy.types.Image, hints: NameHints) -> tuple[bpy.types.Image, str]:
    """Return a normal map in OpenGL's convention, converted if need be, and a description of it."""
    if hints.is_direct_x is False:
        return image, "normal"
    pixels = _read_pixels(image)
    is_direct_x = hints.is_direct_x or texture_sets.has_green_down(pixels)
    if is_direct_x is None:  # neither its name nor its pixels tell, but Unreal uses DirectX's convention
        is_direct_x = hints.is_unreal
    if not is_direct_x:
        return image, "normal"
    pixels[..., GREEN] = 1 - pixels[..., GREEN]
    converted = _make_packed_image(f"{image.name} (OpenGL)", pixels, is_float=False)
    return converted, "normal, converted from DirectX"


def _make_packed_image(name: str, pixels: np.ndarray, *, is_float: bool) -> bpy.types.Image:
    """Make an opaque image that is stored in the .blend. This overwrites the alpha of `pixels`."""
    height, width, _ = pixels.shape
    image = bpy.data.images.new(name, width, height, float_buffer=is_float, is_data=True)
    pixels[..., ALPHA] = 1
    image.pixels.foreach_set(pixels.ravel())
    image.pack()
    return image
