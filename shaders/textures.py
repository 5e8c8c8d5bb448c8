"""GPU copies of the tables that the sky and the view transform are read from."""

from functools import lru_cache

import gpu
import numpy as np

from ..core.air import scattering
from ..scene.viewport import view_transform


def from_array(values: np.ndarray) -> gpu.types.GPUTexture:
    """Return a float texture of two or three dimensions, from colours or vectors along the last axis."""
    texels = np.ones((*values.shape[:-1], 4), np.float32)
    texels[..., : values.shape[-1]] = values
    data = gpu.types.Buffer("FLOAT", texels.size, texels.ravel())
    return gpu.types.GPUTexture(texels.shape[-2::-1], format="RGBA32F", data=data)


@lru_cache(maxsize=2)
def scattered(sun_elevation: float) -> gpu.types.GPUTexture:
    """Return the texture of `scattering.table`."""
    return from_array(scattering.table(sun_elevation))


@lru_cache(maxsize=2)
def view_table(table: view_transform.Table | None) -> gpu.types.GPUTexture:
    """Return the texture of a view transform. Without one, the sampler still needs some texture."""
    return from_array(table.colours if table else np.zeros((2, 2, 2, 3)))
