"""Paints the texture: one repeating grey pattern for each layer."""

import numpy as np

SIZE = 512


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


def paint() -> np.ndarray:
    """(SIZE, SIZE, 4) values round 0.5: soil, grass, rock and snow."""
    random = np.random.RandomState(11)
    edge, face = _stones(random, 26, 26, 0.12)
    soil = _clouds(random, 4, 1.3) + 3.5 * np.minimum(edge, 0.5) * (face > 0.25)
    grass = 0.8 * _clouds(random, 4, 1.3) + 0.45 * _clouds(random, 40, 1.2)
    rock = 0.55 * _clouds(random, 3, 1.5) + 0.35 * _clouds(random, 2, 1.8, stretch=4)
    for across, down, share in ((4, 7, 1.0), (11, 17, 0.5)):
        edge, face = _stones(random, across, down, 0.1)
        crack = np.exp(-edge * 14)
        rock += share * (1.5 * face * (1 - crack) - 0.8 * crack * (_clouds(random, 3, 2).clip(-0.3, 1) + 0.3))
    snow = _clouds(random, 3, 1.6, stretch=2)
    layers = np.stack([soil, grass, rock, snow], axis=-1)
    return (
        (0.5 + 0.17 * (layers - layers.mean(axis=(0, 1))) / layers.std(axis=(0, 1)))
        .clip(0, 1)
        .astype(np.float32)
    )
