"""Loads a set of PBR images into a material. Loads no numba."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import bpy
import numpy as np

from ...core.basics.errors import KarstError
from ...core.shading import texture_sets
from ...core.shading.materials import MAPS
from ...core.shading.texture_sets import ALPHA, GREEN, Named, Use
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
    before = set(bpy.data.images)
    try:
        found = _Set([path for path in files if path.suffix.lower() in bpy.path.extensions_image])
        if not found.images:
            raise KarstError(
                "No image's name says color, albedo, diffuse, normal, height, displacement or roughness"
            )
        for kind in MAPS if "color" in found.images else found.images:
            setattr(material, f"{kind}_image", found.images.get(kind))
    finally:
        bpy.data.batch_remove([image for image in set(bpy.data.images) - before if not image.users])
    loaded = Loaded(kind for kind in MAPS if kind in found.images)
    loaded.notes = [f"{path.name}: {' and '.join(roles)}" for path, roles in found.roles.items()]
    if left_out := [path.name for path in files if path not in found.roles]:
        loaded.notes.append(f"Left out: {', '.join(left_out)}")
    return loaded


class _Set:
    """The best image for each kind of map among some files."""

    def __init__(self, files: list[Path]) -> None:
        self.images: dict[str, bpy.types.Image] = {}
        self.roles: dict[Path, list[str]] = {}
        names = dict(zip(files, texture_sets.read_names([path.stem for path in files]), strict=True))
        names = {path: _by_its_pixels(path, named, names.values()) for path, named in names.items()}
        if len(unnamed := [path for path, named in names.items() if named.uses is None]) == 1:
            has_colour = any(Use("color") in (named.uses or ()) for named in names.values())
            names[unnamed[0]] = Named(() if has_colour else (Use("color"),))
        offers = [(path, named, use) for path, named in reversed(names.items()) for use in named.uses or ()]
        for kind in MAPS:
            for path, named, use in sorted((each for each in offers if each[2].kind == kind), key=_drawbacks):
                if taken := _map_from(_image(path), named, use):
                    self.images[kind], role = taken
                    self.roles.setdefault(path, []).append(role)
                    break


def _drawbacks(offer: tuple[Path, Named, Use]) -> tuple[bool, ...]:
    """A file that can be used as it is comes before one that must be converted."""
    _, named, use = offer
    return use.channel is not None, use.is_inverted, named.is_bump, bool(named.is_direct_x)


def _by_its_pixels(path: Path, named: Named, others: Iterable[Named]) -> Named:
    """Settle what an image's name leaves in doubt."""
    if named.if_grey is not None and texture_sets.is_plain_grey(_pixels(_image(path))):
        return named._replace(uses=named.if_grey)
    is_complete = {Use("color"), Use("normal")} <= {use for other in others for use in other.uses or ()}
    is_doubtful = named.is_bump or (named.uses is None and not is_complete)
    if is_doubtful and texture_sets.looks_like_normals(_pixels(_image(path))):
        return named._replace(uses=(Use("normal"),))
    return named


def _image(path: Path) -> bpy.types.Image:
    image = bpy.data.images.load(str(path), check_existing=True) if path.is_file() else None
    if image and not image.users:
        image.alpha_mode = "CHANNEL_PACKED"  # The ground is opaque, so alpha must not darken the colours.
    if not (image and image.size[0]):
        raise KarstError(f"'{path}' is not an image that Blender can read")
    return image


def _pixels(image: bpy.types.Image) -> np.ndarray:
    """Return an image's values as its file has them, as (rows, columns, 4) from the bottom."""
    copy = image.copy()
    try:
        copy.colorspace_settings.is_data, copy.alpha_mode = True, "CHANNEL_PACKED"
        pixels = np.empty((copy.size[1], copy.size[0], copy.channels), np.float32)
        copy.pixels.foreach_get(pixels.ravel())
    finally:
        bpy.data.images.remove(copy)
    return (
        pixels if pixels.shape[2] == 4 else np.dstack([pixels[..., 0]] * 3 + [np.ones_like(pixels[..., 0])])
    )


def _map_from(image: bpy.types.Image, named: Named, use: Use) -> tuple[bpy.types.Image, str] | None:
    """Return the image for a use, and words for it. None if it lacks the alpha that its name promises."""
    if use.kind == "normal":
        return _as_open_gl(image, named)
    if use.channel is None:
        return image, use.kind
    pixels = _pixels(image)
    values = pixels[..., use.channel].copy()
    if use.channel == ALPHA and values.min() == 1:
        return None
    pixels[..., :3] = (1 - values if use.is_inverted else values)[..., None]
    channel = CHANNEL_NAMES[use.channel]
    origin = f"the gloss in its {channel}" if use.is_inverted else f"its {channel}"
    is_precise = image.is_float and use.kind == "height"
    return _packed(f"{image.name} ({use.kind})", pixels, is_precise), f"{use.kind}, from {origin}"


def _as_open_gl(image: bpy.types.Image, named: Named) -> tuple[bpy.types.Image, str]:
    if named.is_direct_x is False:
        return image, "normal"
    pixels = _pixels(image)
    is_direct_x = named.is_direct_x or texture_sets.has_green_down(pixels)
    if not (named.is_unreal if is_direct_x is None else is_direct_x):
        return image, "normal"
    pixels[..., GREEN] = 1 - pixels[..., GREEN]
    return _packed(f"{image.name} (OpenGL)", pixels, False), "normal, converted from DirectX"


def _packed(name: str, pixels: np.ndarray, is_float: bool) -> bpy.types.Image:
    """Make an opaque image that is stored in the .blend."""
    image = bpy.data.images.new(name, *pixels.shape[1::-1], float_buffer=is_float, is_data=True)
    pixels[..., ALPHA] = 1
    image.pixels.foreach_set(pixels.ravel())
    image.pack()
    return image
