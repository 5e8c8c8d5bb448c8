"""The table of what a mesh's vertices carry, besides their positions, normals and light. Loads no numba.

Joining, welding, seam walls, pins, Blender's meshes and the GPU all go by this table. So a new attribute
needs a line here, and its values from a generator's `GridSampler.vertex_attributes`. Begin its Blender names
with "karst_", since a user's own attribute of the same name on a saved pin would be replaced.
The stock material can read no more of them: EEVEE allows 14, and one is left for the user's UV map.
"""

from typing import NamedTuple

import numpy as np

from ..shading.materials import MATERIALS

BURIED = 100.0  # m: the depth of rock that was never at the surface, such as a seam's wall


class Attribute(NamedTuple):
    """How one vertex attribute is stored.

    Its values are float32: (n,) if it has one channel, and otherwise (n, channels).
    """

    channels: int
    blender_names: tuple[str, ...]  # one for all channels, or one for each
    gpu_type: type  # for several channels; an integer type holds 0 to 1, or -1 to 1 if it is signed
    buried: float = 0.0  # its value on cut rock


# A mesh may lack any of these but the depth. What it lacks counts as 0.
ATTRIBUTES = {
    # Metres below the generated surface. On water, metres above its bed.
    "depth": Attribute(1, ("depth",), np.float32, BURIED),
    # Flow, sediment and curvature. On water, the current along x and y, and how white it is.
    "marks": Attribute(3, ("erosion",), np.int8),
    # From 0 to 1: how far `Mesh.relief_map` replaces the normal and the marks.
    "mapped": Attribute(1, ("karst_mapped",), np.float32),
    # From 0 to 1: how far the rock is broken into blocks, whose faces are shaded flat.
    "jointed": Attribute(1, ("karst_jointed",), np.float32),
    # The painted share of each material. Blocks have `Mesh.materials` instead.
    "paint": Attribute(len(MATERIALS), tuple(f"paint_{name}" for name in MATERIALS), np.uint8),
}
