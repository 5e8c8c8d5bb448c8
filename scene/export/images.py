"""Arrays into picture files and back, through Blender's images."""

from pathlib import Path

import bpy
import numpy as np

from ...core.basics.errors import KarstError
from ...core.basics.transfer import srgb_to_linear
from ...core.mesh.styles import STYLES
from ...core.shading.pictures import Picture
from ...core.shading.points import Looks
from . import completeness
from .scratch import scratch_data

OVERSAMPLING = 4  # pixels of a user's image that are kept for each texel, along each side
MIN_PICTURE_SIZE = 256  # pixels that are kept along each side, however few texels the image covers


def save_grey(path: Path, values: np.ndarray, scale: float = 1.0) -> None:
    """Save [y, x] values times `scale` as a 16-bit PNG or a 32-bit EXR, by the path's suffix."""
    height, width = values.shape
    with scratch_data() as scratch:
        image = scratch.track(bpy.data.images.new("Karst", width, height, float_buffer=True, is_data=True))
        pixels = np.ones((height, width, 4), np.float32)
        np.multiply(values[..., None], np.float32(scale), out=pixels[..., :3])
        image.pixels.foreach_set(pixels.ravel())
        # Only a scene's settings can ask for one channel.
        scene = scratch.track(bpy.data.scenes.new("Karst"))
        settings = scene.render.image_settings
        if path.suffix == ".png":
            settings.file_format = "PNG"
            settings.color_depth = "16"
            settings.color_mode = "BW"
        else:
            settings.file_format = "OPEN_EXR"
            settings.color_depth = "32"
            settings.color_mode = "RGB"
        scene.view_settings.view_transform = "Standard"
        image.save_render(str(path), scene=scene)
    completeness.check(path)


def _read_picture(image: bpy.types.Image, texels: float) -> Picture:
    """Return an image as a square, linear `Picture`, no finer than that many texels across need."""
    width, height = image.size
    pixels = np.empty((height, width, image.channels), np.float32)
    if not pixels.size:
        raise KarstError(f"The image '{image.name}' cannot be read")
    image.pixels.foreach_get(pixels.ravel())
    needed = max(OVERSAMPLING * texels, MIN_PICTURE_SIZE)
    wanted = int(min(max(width, height), needed))
    side = 1 << (wanted - 1).bit_length()  # rounded up to a power of two
    middles = np.arange(side) + 0.5
    rows = (middles * height / side).astype(int)
    columns = (middles * width / side).astype(int)
    channels = [0, 1, 2] if image.channels > 2 else [0, 0, 0]
    values = pixels[np.ix_(rows, columns, channels)]
    if not image.is_float and image.colorspace_settings.name == "sRGB":
        values = srgb_to_linear(values)
    return Picture(values)


def read_material_settings(terrain: bpy.types.Object, voxel: float, density: float = 0.0) -> Looks:
    """Return a snapshot of a terrain's Materials panel, for voxels of that size.

    It has the user's images, fine enough for `density` texels to the metre, or none if that is 0.
    """
    settings = terrain.karst
    materials = settings.materials
    pictures = {}
    if density:
        for name, image in materials.images.items():
            material_name, _, _ = name.partition("_")
            pictures[name] = _read_picture(image, density * getattr(materials.sizes, material_name))
    block_size = STYLES[settings.style].block_size(voxel)
    return Looks(settings.climate, materials.colours, materials.sizes, pictures, block_size, settings.bedding)
