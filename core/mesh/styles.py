"""The ways to mesh the ground. Loads no numba, so that the interface can list them."""

from typing import NamedTuple


class Style(NamedTuple):
    """One way to mesh the ground."""

    description: str
    extra_samples: int = 0  # how many more its mesher needs past a chunk's upper sides
    blocky: bool = False  # each sample is the centre of a block
    sloped: bool = False  # the blocks' corners may move up or down; see `slopes.py`

    def block_size(self, voxel: float) -> float:
        """Return the size of its blocks at a voxel size, or 0 if it is smooth."""
        return voxel if self.blocky else 0.0

    @property
    def reads_neighbours(self) -> bool:
        """Whether its mesher reads the samples next to a crossed cell's corners too, for its normals."""
        return self.extra_samples > 0 and not self.blocky

    @property
    def offset(self) -> float:
        """Where sample 0 lies, in voxels along each axis."""
        return 0.5 if self.blocky else 0.0


# Files store a style by its place in this order.
STYLES = {
    "SMOOTH": Style("Rounded ground with even triangles (surface nets)"),
    "MARCHING_CUBES": Style("Smooth ground with its vertices on the voxel grid's lines", extra_samples=1),
    "BLOCKS": Style("Cubes of one material each", extra_samples=2, blocky=True),
    "SLOPES": Style("Blocks with half slabs and sloping tops", extra_samples=2, blocky=True, sloped=True),
}
