"""The pipeline's meshes of one tile, as a shell in a file's space."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from ..column_grid import ColumnKey
from ..columns import Column, Pipeline
from ..mesh.attributes import ATTRIBUTES
from ..mesh.grid import SNAP
from ..mesh.join import concatenated, joined_attributes, joined_triangles
from ..mesh.mesh import Mesh
from ..mesh.parts import ENDLESS, Part, chunk_ranges, samples_covering
from .cutting import TOP, cut, planes_of
from .grid import FileSpace, Tile
from .shell import Shell

BATCH = 32  # columns between two looks at the clock
MARGIN = 1  # voxels round a tile that are meshed too
STRIP_WIDTH = 8  # columns
MIN_GAP = 1 / 512  # voxels: the least distance at which two points count as apart


@dataclass(frozen=True)
class Lattice:
    """The grid in a file's space that a shell's points lie on. A point is a whole number of steps."""

    file_space: FileSpace
    step: float  # in the file's units
    voxel: float  # m

    @property
    def gap(self) -> int:
        """The fewest steps at which two points count as apart."""
        return max(round(self.steps_in(MIN_GAP * self.voxel)), 2)

    def steps_in(self, metres: float) -> float:
        """Return a horizontal length of the terrain in steps."""
        return metres * self.file_space.scale / self.step

    def box_of(self, tile: Tile) -> tuple[np.ndarray, np.ndarray]:
        """Return a tile's low and high corners in whole steps."""
        low, high = (np.round(end / self.step).astype(np.int64) for end in (tile.low, tile.high))
        return low, high

    def to_terrain(self, points: np.ndarray) -> np.ndarray:
        """Return (n, 3) points, given in steps, in the terrain's metres."""
        return self.file_space.to_terrain(points * self.step)

    def shell_of(self, meshes: Sequence[Mesh]) -> Shell:
        """Return some meshes as one unwelded shell.

        Copies of a vertex in two chunks get the very same point, at any voxel size.
        """
        spacing = self.voxel / SNAP  # m between the places that a vertex can have

        def snapped(mesh: Mesh) -> np.ndarray:
            return np.round(mesh.positions / np.float64(spacing)) + np.round(np.divide(mesh.origin, spacing))

        places, triangles = joined_triangles([(snapped(mesh), mesh.triangles) for mesh in meshes])
        points = np.round(self.file_space.to_file(places * spacing) / self.step).astype(np.int64)
        if np.linalg.det(self.file_space.linear) <= 0:  # mirrored, which would turn the faces inside out
            triangles = triangles[:, ::-1]
        kinds = concatenated([mesh.materials for mesh in meshes], [len(mesh.triangles) for mesh in meshes])
        if kinds is None:
            kinds = np.zeros(len(triangles), np.uint8)
        return Shell(points, triangles.astype(np.int64), kinds, _vertex_values(meshes))

    def cut_to_tile(self, shell: Shell, tile: Tile, *, for_solid: bool = False) -> Shell:
        """Return the part of a shell that is in a tile. A solid's walls need the ground above it too."""
        planes = planes_of(*self.box_of(tile))
        if for_solid:
            del planes[TOP]
        for plane in planes:
            shell = cut(shell, plane, self.gap, keep_flush=plane.axis == 2 and not for_solid)
        return shell


def _vertex_values(meshes: Sequence[Mesh]) -> dict[str, np.ndarray]:
    """Return all that the meshes' vertices carry, end to end, as `Shell.values`."""
    values = {
        "normal": np.concatenate([mesh.normals for mesh in meshes]),
        "light": np.concatenate([mesh.light.colours[:, :3] for mesh in meshes]),
        "sky": np.concatenate([mesh.light.sky for mesh in meshes])[:, None],
        "occlusion": np.concatenate([mesh.light.occlusion for mesh in meshes])[:, None],
    }
    counts = [len(mesh.positions) for mesh in meshes]
    for name, rows in joined_attributes([mesh.attributes for mesh in meshes], counts).items():
        values[name] = rows.reshape(len(rows), ATTRIBUTES[name].channels)
    return values


def columns_of(
    pipeline: Pipeline, level: int, lattice: Lattice, tile: Tile, *, for_solid: bool
) -> tuple[int, Iterator[list[Column]]]:
    """Return how many columns cover a tile, and an iterator that makes them in batches."""
    # In metres. Ground just outside the tile may snap onto its sides, and its edges need their other faces.
    margin = (
        MARGIN * lattice.voxel
        + 2 * MIN_GAP * lattice.voxel
        + 2 * lattice.gap * lattice.step / lattice.file_space.scale
    )
    low, high = lattice.file_space.bounds_in_terrain(tile.low, tile.high)
    first, (east, north, top) = samples_covering(
        (low - margin).tolist(), (high + margin).tolist(), pipeline.voxel(level)
    )
    box = first, (east, north, ENDLESS if for_solid else top)
    xs, ys, _ = chunk_ranges(box)
    keys = [ColumnKey(level, x, y) for x, y in product(xs, ys)]
    # In strips, so that the pipeline still has the neighbours whose light a batch shares.
    keys.sort(key=lambda key: (key.x // STRIP_WIDTH, key.y))
    return len(keys), pipeline.batches(keys, Part(box), BATCH)
