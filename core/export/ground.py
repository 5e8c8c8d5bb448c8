"""The pipeline's meshes of one tile, as a shell in a file's space."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from ..chunks import ColumnKey
from ..columns import Column, Pipeline
from ..mesh.attributes import ATTRIBUTES
from ..mesh.grid import SNAP
from ..mesh.join import concatenated, joined_attributes, joined_triangles
from ..mesh.mesh import Mesh
from .cutting import cut, planes_of
from .grid import FileSpace, Tile
from .shell import Shell

BATCH = 32  # columns between two looks at the clock
NEAR = 1 / 512  # voxels: the least that counts as apart


@dataclass(frozen=True)
class Lattice:
    """The whole numbers that a shell's points are."""

    frame: FileSpace
    step: float  # of the file's units
    voxel: float  # m

    @property
    def gap(self) -> int:
        return max(round(self.steps_in(NEAR * self.voxel)), 2)

    def steps_in(self, metres: float) -> float:
        return metres * self.frame.scale / self.step

    def box_of(self, tile: Tile) -> tuple[np.ndarray, np.ndarray]:
        low, high = (np.round(end / self.step).astype(np.int64) for end in (tile.low, tile.high))
        return low, high

    def to_terrain(self, points: np.ndarray) -> np.ndarray:
        return self.frame.to_terrain(points * self.step)

    def shell_of(self, meshes: Sequence[Mesh]) -> Shell:
        """Unwelded. Copies of a vertex in two chunks get the very same point, at any voxel size."""
        fine = self.voxel / SNAP  # m between the places that a vertex can have

        def snapped(mesh: Mesh) -> np.ndarray:
            return np.round(mesh.positions / np.float64(fine)) + np.round(np.divide(mesh.origin, fine))

        places, triangles = joined_triangles([(snapped(mesh), mesh.triangles) for mesh in meshes])
        if np.linalg.det(self.frame.linear) <= 0:  # mirrored, which would turn the faces inside out
            triangles = triangles[:, ::-1]
        kinds = concatenated([mesh.materials for mesh in meshes], [len(mesh.triangles) for mesh in meshes])
        values = {
            "normal": np.concatenate([mesh.normals for mesh in meshes]),
            "light": np.concatenate([mesh.light.colours[:, :3] for mesh in meshes]),
            "sky": np.concatenate([mesh.light.sky for mesh in meshes])[:, None],
            "occlusion": np.concatenate([mesh.light.occlusion for mesh in meshes])[:, None],
        }
        counts = [len(mesh.positions) for mesh in meshes]
        for name, rows in joined_attributes([mesh.attributes for mesh in meshes], counts).items():
            values[name] = rows.reshape(len(rows), ATTRIBUTES[name].channels)
        return Shell(
            np.round(self.frame.to_file(places * fine) / self.step).astype(np.int64),
            triangles.astype(np.int64),
            np.zeros(len(triangles), np.uint8) if kinds is None else kinds,
            values,
        )

    def within(self, shell: Shell, tile: Tile, *, for_solid: bool = False) -> Shell:
        """A solid's walls need the ground above the box too."""
        for plane in planes_of(*self.box_of(tile))[: 5 if for_solid else 6]:
            shell = cut(shell, plane, self.gap, keep_flush=plane.axis == 2 and not for_solid)
        return shell


def columns_of(
    pipeline: Pipeline, level: int, lattice: Lattice, tile: Tile, *, for_solid: bool
) -> tuple[int, Iterator[list[Column]]]:
    """How many there are, and batches of them."""
    margin = 2 * NEAR * lattice.voxel + 2 * lattice.gap * lattice.step / lattice.frame.scale
    low, high = lattice.frame.bounds(tile.low, tile.high)
    xs, ys, zs = pipeline.covering((low - margin).tolist(), (high + margin).tolist(), level)
    # In strips, so that the neighbours whose light a batch shares are still held.
    keys = sorted((ColumnKey(level, x, y) for x, y in product(xs, ys)), key=lambda key: (key.x // 8, key.y))
    heights = range(zs.start - 1, 2**31 if for_solid else zs.stop)
    return len(keys), pipeline.batches(keys, heights, BATCH)
