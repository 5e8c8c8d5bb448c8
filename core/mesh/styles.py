"""The ways to mesh the ground. Loads no numba, so that the interface can list them."""

from typing import NamedTuple


class Style(NamedTuple):
    description: str
    extra_samples: int = 0  # that its mesher needs past a chunk's upper sides
    blocky: bool = False  # each sample is the centre of a block
    sloped: bool = False

    @property
    def offset(self) -> float:
        """Where sample 0 lies, in voxels along each axis."""
        return 0.5 if self.blocky else 0.0


# Files store a style by its place in this order.
STYLES = {
    "SMOOTH": Style("Rounded ground with even triangles (surface nets)"),
    "MARCHING_CUBES": Style("Smooth ground with its vertices on the voxel grid's lines", 1),
    "BLOCKS": Style("Cubes of one material each", 2, blocky=True),
    "SLOPES": Style("Blocks with half slabs and sloping tops", 2, blocky=True, sloped=True),
}
