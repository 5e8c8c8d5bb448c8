"""Paints two repeating pictures, with a grey pattern in each channel."""

from contextlib import suppress
from functools import cache

import numpy as np

from ..basics import kernel_cache

SIZE = 512
PICTURES = ("land", "grit")


def _clouds(random: np.random.RandomState, lowest: float, falloff: float, stretch: float = 1.0) -> np.ndarray:
    """Noise with unit spread, from `lowest` waves across upwards. Made of whole waves, so it repeats."""
    waves = np.hypot(np.fft.fftfreq(SIZE, 1 / SIZE)[:, None] / stretch, np.fft.rfftfreq(SIZE, 1 / SIZE))
    spectrum = waves**2 / (waves**2 + lowest**2) ** (1 + falloff / 2)
    values = np.fft.irfft2(np.fft.rfft2(random.standard_normal((SIZE, SIZE))) * spectrum)
    return values / values.std()


def _stones(
    random: np.random.RandomState, across: int, down: int, warp: float
) -> tuple[np.ndarray, np.ndarray]:
    """Irregular cells: the distance from each one's edge, in cells, and a tilted face for each."""
    x, y = np.meshgrid(np.arange(SIZE) * across / SIZE, np.arange(SIZE) * down / SIZE)
    x, y = x + warp * _clouds(random, 3, 1.9), y + warp * _clouds(random, 3, 1.9)
    centre_x, centre_y, level, tilt_x, tilt_y = random.random_sample((5, across * down))
    cell_x, cell_y = np.floor(x).astype(int), np.floor(y).astype(int)
    nearest, second, face = np.full((3, SIZE, SIZE), 9.0)
    for step_x in (-1, 0, 1):
        for step_y in (-1, 0, 1):
            cell = (cell_y + step_y) % down * across + (cell_x + step_x) % across
            dx, dy = cell_x + step_x + centre_x[cell] - x, cell_y + step_y + centre_y[cell] - y
            distance = np.sqrt(dx * dx + dy * dy)
            height = level[cell] - 0.5 + 2 * ((tilt_x[cell] - 0.5) * dx + (tilt_y[cell] - 0.5) * dy)
            face = np.where(distance < nearest, height, face)
            nearest, second = np.minimum(nearest, distance), np.minimum(second, np.maximum(nearest, distance))
    return second - nearest, face


def _land(random: np.random.RandomState) -> list[np.ndarray]:
    turf = 0.8 * _clouds(random, 5, 1.3) + 0.5 * _clouds(random, 40, 1.2)
    rock = 0.55 * _clouds(random, 4, 1.45) + 0.3 * _clouds(random, 3, 1.8, stretch=4)
    for across, down, share in ((5, 7, 0.9), (12, 17, 0.5)):
        edge, face = _stones(random, across, down, 0.1)
        crack = np.exp(-edge * 14)
        rock += share * (1.5 * face * (1 - crack) - 0.8 * crack * (_clouds(random, 3, 2).clip(-0.3, 1) + 0.3))
    return [rock, turf, _clouds(random, 3.5, 1.9)]


def _grit(random: np.random.RandomState) -> list[np.ndarray]:
    pebbles = np.zeros((SIZE, SIZE))
    for across, share in ((44, 0.6), (19, 1.0)):
        edge, face = _stones(random, across, across, 0.1)
        pebbles = np.maximum(pebbles, share * (1 - np.exp(-edge * 6)) * (face + 1.0) * (face > share - 0.9))
    waves = (
        np.arange(SIZE)[:, None] * (15 / SIZE) + np.arange(SIZE) * (-7 / SIZE) + 0.4 * _clouds(random, 3, 2.6)
    )
    ripples = np.sin(2 * np.pi * waves + 0.5 * np.sin(2 * np.pi * waves)) * (
        1 + 0.3 * _clouds(random, 4, 2.2)
    )
    edge, face = _stones(random, 9, 9, 0.05)
    cracks = 0.15 * face - np.exp(-edge * 22) + 0.04 * _clouds(random, 20, 1.2)
    return [pebbles + 0.03 * _clouds(random, 60, 1), ripples + 0.1 * _clouds(random, 60, 1), cracks]


@cache
def paint(picture: str) -> np.ndarray:
    """(SIZE, SIZE, 3) values round 0.5, as bytes hold them. "land" has rock, turf and drifts, and "grit" has
    pebbles, ripples and cracks."""
    if (kept := kernel_cache.read(picture)) is None:  # painting takes as long as all else before first ground
        layers = np.stack({"land": _land, "grit": _grit}[picture](np.random.RandomState(11)), axis=-1)
        values = 0.5 + 0.16 * (layers - layers.mean(axis=(0, 1))) / layers.std(axis=(0, 1))
        kept = np.round(values.clip(0, 1) * 255).astype(np.uint8).tobytes()
        with suppress(OSError):
            kernel_cache.write(picture, kept)
    return np.frombuffer(kept, np.uint8).reshape(SIZE, SIZE, 3) / np.float32(255)
