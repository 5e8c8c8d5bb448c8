"""Heights from a picture's channels: grey, or packed into red, green and blue as map services do."""

from typing import NamedTuple

import numpy as np

from ..basics.errors import KarstError
from .reading import Reading

COLOURED = 0.1  # of the values' spread: how far a grey picture's channels may differ
SAMPLE_ROWS = 256  # the most rows by which a picture's kind is judged
DIGITS = np.array([65536, 256, 1], np.float32)  # the place values of red, green and blue
LEAP = 0.75  # of red's place value: if neighbours whose red differs are this far apart, it is no packing
ALPHA = 3  # the channel


class Packing(NamedTuple):
    """A way to pack heights into colours.

    Red, green and blue are the digits of one number. A height is that times `scale`, plus `offset`.
    """

    label: str
    scale: float
    offset: float


PACKINGS = {
    "terrain_rgb": Packing("Terrain-RGB", 0.1, -10_000.0),
    "terrarium": Packing("Terrarium", 1 / 256, -32_768.0),
}
EARTH = (-11_500.0, 9_500.0)  # m: its deepest and highest ground, and a margin


def read(pixels: np.ndarray, white: float | None, encoding: str | None, *, are_shares: bool) -> Reading:
    """Return the heights in a (rows, columns, channels) array. A clear pixel has no data.

    With `are_shares`, the pixels are whole numbers that were divided by `white`.
    """

    def stored(part: np.ndarray) -> np.ndarray:
        """Return some of the pixels as the numbers that the file holds."""
        return np.round(part * np.float32(white)) if are_shares else part.astype(np.float32)

    rows, _, channels = pixels.shape
    has_alpha = channels == 4 and pixels[..., ALPHA].any()
    sample = np.nan_to_num(stored(pixels[:: rows // SAMPLE_ROWS + 1]))
    if has_alpha:
        is_visible = sample[..., ALPHA] > 0
        colours = sample[is_visible, :3]
    else:
        colours = sample[..., :3].reshape(-1, min(3, channels))
    can_be_packed = white == 255 and channels >= 3
    chosen = encoding or (_packing_of(colours) if can_be_packed else None)
    if chosen in PACKINGS:
        if not can_be_packed:
            raise KarstError(f"it is no colour picture of 8 bits, as {PACKINGS[chosen].label} is")
        label, scale, offset = PACKINGS[chosen]
        heights = np.empty(pixels.shape[:2], np.float32)
        for row, colour in zip(heights, pixels, strict=True):
            row[:] = (stored(colour[:, :3]) @ DIGITS).astype(float) * scale + offset
        reading = Reading(heights, unit=1.0, is_packed=True, notes=[f"Its colours were read as {label}"])
    elif chosen or _is_grey(colours):
        reading = Reading(stored(pixels[..., 0]), white)
    else:
        raise KarstError(
            "it is a colour picture, and a heightmap is grey. "
            "If it is in Terrain-RGB or Terrarium, give its encoding"
        )
    if has_alpha:
        reading.values[pixels[..., ALPHA] == 0] = np.nan
    return reading


def _is_grey(colours: np.ndarray) -> bool:
    """Return whether (n, channels) colours are about grey, or only red, as some programs write heights."""
    colours = colours.astype(float)
    return not colours[:, 1:].any() or np.ptp(colours, axis=1).mean() <= COLOURED * colours.std()


def _packing_of(colours: np.ndarray) -> str | None:
    """Return the packing in which a run of neighbouring colours is ground on Earth, if there is one."""
    if not len(colours) or (colours == colours[:, :1]).all():
        return None
    numbers = (colours @ DIGITS).astype(float)
    # Where red steps up in packed heights, green wraps round. In a photograph it does not.
    steps = abs(np.diff(numbers))[np.diff(colours[:, 0]) != 0]
    if len(steps) and np.median(steps) > LEAP * DIGITS[0]:
        return None
    deepest, highest = EARTH
    for name, (_, scale, offset) in PACKINGS.items():
        if deepest < numbers.min() * scale + offset and numbers.max() * scale + offset < highest:
            return name
    return None
