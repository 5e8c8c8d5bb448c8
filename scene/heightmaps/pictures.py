"""Heights from PNG and EXR files, through Blender's own loader."""

from pathlib import Path
from tempfile import TemporaryDirectory

import bpy
import numpy as np

from ...core.basics.errors import KarstError
from ...core.heightmaps import colours, headers
from ...core.heightmaps.reading import FLOAT_WHITE, Reading, Source, in_one_step
from . import rasters


def _pixels(path: Path) -> np.ndarray:
    """Return (rows, columns, channels) from the top. Whole numbers are shares of their largest."""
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
    return pixels[::-1]


def open_png(path: Path, encoding: str | None) -> Source:
    shape, bits = headers.check_png(path)
    if path.with_name(f"{path.name}.aux.xml").is_file():  # GDAL keeps its place and its units there.
        return rasters.open_raster(path, ("PNG",), encoding)
    white = 65535.0 if bits > 8 else 255.0
    steps = in_one_step(lambda: colours.read(_pixels(path), white, encoding, are_shares=True))
    return Source(shape, steps, is_picture=True)


def open_exr(path: Path) -> Source:
    layout = headers.check_exr(path)
    return Source(layout.shape, in_one_step(_exr_cells, path, layout), is_picture=True)


def _exr_cells(path: Path, layout: headers.ExrLayout) -> Reading:
    if {b"R", b"Y"}.intersection(layout.channels):
        pixels = _pixels(path)
    elif len(layout.channels) == 1:  # Blender reads other names as garbage or as alpha
        with TemporaryDirectory(dir=bpy.app.tempdir) as folder:
            headers.copy_as_grey(path, layout, grey := Path(folder, "grey.exr"))
            pixels = _pixels(grey)
    else:
        names = b", ".join(layout.channels[:8]).decode(errors="replace")
        raise KarstError(f"it is unclear which of its channels has the heights: {names}. Save only that one")
    return colours.read(pixels, FLOAT_WHITE, None, are_shares=False)
