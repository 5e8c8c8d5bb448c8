"""Heights from PNG and EXR files, through Blender's own loader."""

from pathlib import Path
from tempfile import TemporaryDirectory

import bpy
import numpy as np

from ...core.errors import KarstError
from ...core.heightmaps import headers
from ...core.heightmaps.reading import Reading, white_of_floats

COLOURED = 0.1  # of the values' range: how far a grey picture's channels may differ


def pixels_of(path: Path) -> np.ndarray:
    """Its one channel, from the top, with whole numbers as shares of their largest. NaN where clear."""
    try:
        image = bpy.data.images.load(str(path))
    except RuntimeError as error:
        raise KarstError("Blender cannot read it as a picture") from error
    try:
        image.colorspace_settings.is_data, image.alpha_mode = True, "CHANNEL_PACKED"
        pixels = np.empty((*image.size[:][::-1], image.channels), np.float32)
        if not pixels.size:
            raise KarstError(
                "Blender cannot decode it: it is damaged, or has several layers or no grey channel"
            )
        image.pixels.foreach_get(pixels.ravel())
    finally:
        bpy.data.images.remove(image)
    values, sample = (
        pixels[::-1, :, 0].copy(),
        np.nan_to_num(pixels[:: len(pixels) // 256 + 1, :, :3]).astype(float),
    )
    if sample[..., 1:].any() and np.ptp(sample, axis=2).mean() > COLOURED * sample.std():
        raise KarstError("it is a colour picture, and a heightmap is grey")
    if pixels.shape[2] == 4 and pixels[..., 3].any():
        values[pixels[::-1, :, 3] == 0] = np.nan
    return values


def whole(shares: np.ndarray, largest: float) -> np.ndarray:
    return np.round(np.multiply(shares, np.float32(largest), out=shares), out=shares)


def read_png(path: Path) -> Reading:
    white = 65535.0 if headers.check_png(path) > 8 else 255.0
    return Reading(whole(pixels_of(path), white), white)


def read_exr(path: Path) -> Reading:
    layout = headers.check_exr(path)
    if {b"R", b"Y"}.intersection(layout.channels):
        values = pixels_of(path)
    elif len(layout.channels) == 1:  # Blender reads other names as garbage or as alpha
        with TemporaryDirectory(dir=bpy.app.tempdir) as folder:
            headers.copy_as_grey(path, layout, grey := Path(folder, "grey.exr"))
            values = pixels_of(grey)
    else:
        names = b", ".join(layout.channels[:8]).decode(errors="replace")
        raise KarstError(f"it is unclear which of its channels has the heights: {names}. Save only that one")
    return Reading(values, white_of_floats(values))
