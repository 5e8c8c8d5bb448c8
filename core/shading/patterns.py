"""Paints three repeating pictures, with a grey pattern in each channel."""

from contextlib import suppress
from functools import cache

import numpy as np

from ..basics import kernel_cache

SIZE = 512  # texels a side
PICTURES = ("land", "grit", "clouds")
SEED = 11
CONTRAST = 0.16  # the standard deviation of each pattern
# The billows are a solid pattern: its slice one texel higher is the picture, read this many texels further
# along x and y. With this shift, the solid repeats only after about 70 texels in any direction.
SLICE_SHIFT = (163, 236)


def _clouds(random: np.random.RandomState, lowest: float, falloff: float, stretch: float = 1.0) -> np.ndarray:
    """Return (SIZE, SIZE) noise with a standard deviation of 1. It is made of whole waves, so it repeats.

    Its frequencies start at about `lowest` waves across the picture, and weaken by the power `falloff`.
    `stretch` makes its features that many times as wide as they are tall.
    """
    waves = np.hypot(np.fft.fftfreq(SIZE, 1 / SIZE)[:, None] / stretch, np.fft.rfftfreq(SIZE, 1 / SIZE))
    spectrum = waves**2 / (waves**2 + lowest**2) ** (1 + falloff / 2)
    white_noise = random.standard_normal((SIZE, SIZE))
    values = np.fft.irfft2(np.fft.rfft2(white_noise) * spectrum)
    return values / values.std()


def _stones(
    random: np.random.RandomState, across: int, down: int, warp: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return two pictures of a repeating Voronoi pattern with `across` by `down` cells, bent by `warp` cells.

    The first is the distance from a cell's edge, in cells. The second is the height of a flat face that has
    a random level and tilt in each cell.
    """
    x, y = np.meshgrid(np.arange(SIZE) * across / SIZE, np.arange(SIZE) * down / SIZE)
    x = x + warp * _clouds(random, 3, 1.9)
    y = y + warp * _clouds(random, 3, 1.9)
    centre_x, centre_y, level, tilt_x, tilt_y = random.random_sample((5, across * down))
    cell_x, cell_y = np.floor(x).astype(int), np.floor(y).astype(int)
    nearest, second_nearest, face = np.full((3, SIZE, SIZE), 9.0)  # further than any neighbouring centre
    for step_x in (-1, 0, 1):
        for step_y in (-1, 0, 1):
            cell = (cell_y + step_y) % down * across + (cell_x + step_x) % across
            dx = cell_x + step_x + centre_x[cell] - x
            dy = cell_y + step_y + centre_y[cell] - y
            distance = np.sqrt(dx * dx + dy * dy)
            height = level[cell] - 0.5 + 2 * ((tilt_x[cell] - 0.5) * dx + (tilt_y[cell] - 0.5) * dy)
            face = np.where(distance < nearest, height, face)
            second_nearest = np.minimum(second_nearest, np.maximum(nearest, distance))
            nearest = np.minimum(nearest, distance)
    return second_nearest - nearest, face


def _paint_land(random: np.random.RandomState) -> list[np.ndarray]:
    """Return the patterns of rock, turf and drifts."""
    turf = 0.8 * _clouds(random, 5, 1.3) + 0.5 * _clouds(random, 40, 1.2)
    rock = 0.55 * _clouds(random, 4, 1.45) + 0.3 * _clouds(random, 3, 1.8, stretch=4)
    for across, down, weight in ((5, 7, 0.9), (12, 17, 0.5)):
        edge, face = _stones(random, across, down, 0.1)
        crack = np.exp(-edge * 14)
        crack_depth = _clouds(random, 3, 2).clip(-0.3, 1) + 0.3
        rock += weight * (1.5 * face * (1 - crack) - 0.8 * crack * crack_depth)
    drifts = _clouds(random, 3.5, 1.9)
    return [rock, turf, drifts]


def _paint_grit(random: np.random.RandomState) -> list[np.ndarray]:
    """Return the patterns of pebbles, ripples and cracks."""
    pebbles = np.zeros((SIZE, SIZE))
    for across, weight in ((44, 0.6), (19, 1.0)):
        edge, face = _stones(random, across, across, 0.1)
        heights = weight * (1 - np.exp(-edge * 6)) * (face + 1.0)
        is_high_enough = face > weight - 0.9  # masks out the lower faces, and more of them among large stones
        pebbles = np.maximum(pebbles, heights * is_high_enough)

    straight_waves = np.arange(SIZE)[:, None] * (15 / SIZE) + np.arange(SIZE) * (-7 / SIZE)
    phase = 2 * np.pi * (straight_waves + 0.4 * _clouds(random, 3, 2.6))
    lopsided_waves = np.sin(phase + 0.5 * np.sin(phase))
    ripples = lopsided_waves * (1 + 0.3 * _clouds(random, 4, 2.2))

    edge, face = _stones(random, 9, 9, 0.05)
    cracks = 0.15 * face - np.exp(-edge * 22) + 0.04 * _clouds(random, 20, 1.2)
    return [pebbles + 0.03 * _clouds(random, 60, 1), ripples + 0.1 * _clouds(random, 60, 1), cracks]


def _balls(random: np.random.RandomState, spacing: int) -> np.ndarray:
    """Return a solid pattern of balls that lie about `spacing` texels apart. Their centres are highest."""
    offsets = np.arange(-spacing, spacing + 1)
    dx, dy, dz = (each.ravel() for each in np.meshgrid(offsets, offsets, offsets))
    distances = np.sqrt(dx * dx + dy * dy + dz * dz) / spacing
    dx, dy = dx + dz * SLICE_SHIFT[0], dy + dz * SLICE_SHIFT[1]
    nearest = np.ones((SIZE, SIZE))
    for x, y in random.randint(SIZE, size=(round(1.5 * SIZE**2 / spacing**3), 2)):
        at = (y + dy) % SIZE, (x + dx) % SIZE
        nearest[at] = np.minimum(nearest[at], distances)
    return -(nearest**1.5) / nearest.std()


def _paint_clouds(random: np.random.RandomState) -> list[np.ndarray]:
    """Return the patterns of the clouds' cover, of their billows, and of those one slice higher."""
    cover = _clouds(random, 9, 2.0) + 0.3 * _balls(random, 16) + 0.17 * _balls(random, 7)
    billows = _balls(random, 20) + 0.6 * _balls(random, 10) + 0.3 * _balls(random, 5)
    return [cover, billows, np.roll(billows, np.negative(SLICE_SHIFT), axis=(1, 0))]


@cache
def paint(picture: str) -> np.ndarray:
    """Return one of `PICTURES`, as (SIZE, SIZE, 3) values that are centred on 0.5 and rounded to 8 bits.

    "land" has rock, turf and drifts, "grit" has pebbles, ripples and cracks, and "clouds" has their cover and
    two slices of billows. They are cached on disk, because painting them would delay the first ground.
    """
    data = kernel_cache.read(picture)
    if data is None:
        painter = {"land": _paint_land, "grit": _paint_grit, "clouds": _paint_clouds}[picture]
        layers = np.stack(painter(np.random.RandomState(SEED)), axis=-1)
        values = 0.5 + CONTRAST * (layers - layers.mean(axis=(0, 1))) / layers.std(axis=(0, 1))
        data = np.round(values.clip(0, 1) * 255).astype(np.uint8).tobytes()
        with suppress(OSError):  # a read-only cache only costs time
            kernel_cache.write(picture, data)
    return np.frombuffer(data, np.uint8).reshape(SIZE, SIZE, 3) / np.float32(255)
