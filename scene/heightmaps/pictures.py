"""Reads heights from PNG and EXR files, through Blender's own loader."""

from pathlib import Path
from tempfile import TemporaryDirectory

import bpy
import numpy as np

from ...core.basics.errors import KarstError
from ...core.heightmaps import colours, headers
from ...core.heightmaps.reading import FLOAT_WHITE, Reading, Source, in_one_step
from . import rasters


def _read_pixels(path: Path) -> np.ndarray:
    """Return a picture as (rows, columns, channels), top row first.

    Whole numbers come as shares of the largest that their type can hold.
    """
    try:
        image = bpy.data.images.load(str(path))
    except RuntimeError as error:
        raise KarstError("Blender cannot read it as a picture") from error
    try:
        # These keep Blender from changing the numbers.
        image.colorspace_settings.is_data = True
        image.alpha_mode = "CHANNEL_PACKED"
        columns, rows = image.size[:]
        pixels = np.empty((rows, columns, image.channels), np.float32)
        if not pixels.size:
            raise KarstError(
                "Blender cannot decode it: it is damaged, or has several layers or no grey channel"
            )
        image.pixels.foreach_get(pixels.ravel())
    finally:
        bpy.data.images.remove(image)
    return pixels[::-1]


def open_png(path: Path, encoding: str | None) -> Source:
    """Check a PNG's header, and return the source that reads its cells."""
    shape, bits = headers.check_png(path)
    if path.with_name(f"{path.name}.aux.xml").is_file():  # GDAL keeps its place and its units there.
        return rasters.open_raster(path, ("PNG",), encoding)
    white = 65535.0 if bits > 8 else 255.0
    steps = in_one_step(lambda: colours.read(_read_pixels(path), white, encoding, are_shares=True))
    return Source(shape, steps, is_picture=True)


def open_exr(path: Path) -> Source:
    """Check an EXR's header, and return the source that reads its cells."""
    layout = headers.check_exr(path)
    return Source(layout.shape, in_one_step(_read_exr_cells, path, layout), is_picture=True)


def _read_exr_cells(path: Path, layout: headers.ExrLayout) -> Reading:
    if {b"R", b"Y"}.intersection(layout.channels):
        pixels = _read_pixels(path)
    elif len(layout.channels) == 1:  # Blender reads other names as garbage or as alpha
        with TemporaryDirectory(dir=bpy.app.tempdir) as folder:
            grey = Path(folder, "grey.exr")
            headers.copy_as_grey(path, layout, grey)
            pixels = _read_pixels(grey)
    else:
        names = b", ".join(layout.channels[:8]).decode(errors="replace")
        raise KarstError(f"it is unclear which of its channels has the heights: {names}. Save only that one")
    return colours.read(pixels, FLOAT_WHITE, None, are_shares=False)
