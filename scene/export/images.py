"""Arrays into picture files and back, through Blender's images."""

from pathlib import Path

import bpy
import numpy as np

from ...core.basics.errors import KarstError
from ...core.basics.transfer import srgb_to_linear
from ...core.export.looks import MaterialSettings
from ...core.mesh.styles import STYLES
from ...core.shading.arrays import Picture
from . import completeness
from .scratch import scratch


def _fill(image: bpy.types.Image, channels: np.ndarray, scale: float) -> None:
    pixels = np.ones((*channels.shape[:2], 4), np.float32)
    np.multiply(channels, np.float32(scale), out=pixels[..., : max(channels.shape[2], 3)])
    image.pixels.foreach_set(pixels.ravel())


def save_bytes(path: Path, texels: np.ndarray) -> None:
    """A PNG of [y, x, channel] bytes, from the bottom row."""
    with scratch() as held:
        image = held.keep(
            bpy.data.images.new("Karst", *texels.shape[1::-1], alpha=texels.shape[2] == 4, is_data=True)
        )
        _fill(image, texels, 1 / 255)
        image.file_format = "PNG"
        image.save(filepath=str(path))
    completeness.check(path)


def save_grey(path: Path, values: np.ndarray, scale: float = 1.0) -> None:
    """A 16-bit PNG or a 32-bit EXR of [y, x] values. Only a scene's settings can ask for one channel."""
    with scratch() as held:
        image = held.keep(bpy.data.images.new("Karst", *values.shape[::-1], float_buffer=True, is_data=True))
        _fill(image, values[..., None], scale)
        scene = held.keep(bpy.data.scenes.new("Karst"))
        settings, is_png = scene.render.image_settings, path.suffix == ".png"
        settings.file_format, settings.color_depth = ("PNG", "16") if is_png else ("OPEN_EXR", "32")
        settings.color_mode, scene.view_settings.view_transform = "BW" if is_png else "RGB", "Standard"
        image.save_render(str(path), scene=scene)
    completeness.check(path)


def _picture(image: bpy.types.Image, texels: float) -> Picture:
    """No finer than that many texels across need."""
    width, height = image.size
    pixels = np.empty((height, width, image.channels), np.float32)
    if not pixels.size:
        raise KarstError(f"The image '{image.name}' cannot be read")
    image.pixels.foreach_get(pixels.ravel())
    side = 1 << (int(min(max(width, height), max(4 * texels, 256))) - 1).bit_length()
    rows, columns = (((np.arange(side) + 0.5) * count / side).astype(int) for count in (height, width))
    values = pixels[np.ix_(rows, columns, np.arange(3) if image.channels > 2 else [0, 0, 0])]
    if not image.is_float and image.colorspace_settings.name == "sRGB":
        values = srgb_to_linear(values)
    return Picture(values)


def read_material_settings(terrain: bpy.types.Object, voxel: float, density: float = 0.0) -> MaterialSettings:
    """With the user's images, for a `density` of texels to the metre."""
    settings, materials = terrain.karst, terrain.karst.materials
    pictures = {
        name: _picture(image, density * getattr(materials.sizes, name.partition("_")[0]))
        for name, image in (materials.images.items() if density else ())
    }
    return MaterialSettings(
        settings.climate, materials.colours, materials.sizes, pictures, voxel * STYLES[settings.style].blocky
    )
