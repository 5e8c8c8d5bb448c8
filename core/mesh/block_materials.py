"""One material for each block, by the shader's rules with hard edges."""

import numpy as np

from ..field import noise
from ..look import LAYERS, RAGGED_SNOW, RAGGED_UP, RAMPS

SOIL, GRASS, ROCK, SNOW = map(list(LAYERS).index, ("soil", "grass", "rock", "snow"))
RAGGED_SIZES = (23.0, 4.3)  # m: the noises that make borders ragged
_EDGES = {name: (low + high) / 2 for name, (low, high) in RAMPS.items()}


def block_materials(
    centres: np.ndarray, up: np.ndarray, depth: np.ndarray, cover: np.ndarray, snow_line: float
) -> np.ndarray:
    """An index into `LAYERS` for each block.

    `up` is that of the generated ground, so that digging one block leaves its neighbours as they are.
    A block's top is level, so grass grows on it wherever the slope is not rock.
    `cover` counts the blocks that lie on it, up to two.
    """
    x, y, z = centres.T.copy()
    wide, fine = (noise.noise3_points(0, x / size, y / size, z / size, noise.VALUE) for size in RAGGED_SIZES)
    ragged = 0.2 * wide + 0.1 * fine
    up, is_top = up - ragged * RAGGED_UP, (cover == 0) & (depth < _EDGES["grass_depth"] / up)
    is_snowy = (z - snow_line - ragged * RAGGED_SNOW > _EDGES["snow_height"]) & (up > _EDGES["snow_up"])
    is_rock = (up < _EDGES["rock_up"]) | (depth > _EDGES["rock_depth"])
    is_rock |= (cover > 1) & (depth < _EDGES["grass_depth"])  # the sides of what was built
    materials = np.where(is_top, np.uint8(GRASS), np.uint8(SOIL))
    materials[is_rock], materials[is_top & is_snowy] = ROCK, SNOW
    return materials


def painted(materials: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Paint wins where it covers most of a block."""
    return np.where(shares.sum(axis=1) > 0.5, shares.argmax(axis=1).astype(np.uint8), materials)
