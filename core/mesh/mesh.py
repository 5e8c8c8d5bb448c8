"""The record that leaves the core, for Blender objects and GPU batches alike."""

from dataclasses import dataclass, field, replace
from itertools import count
from typing import NamedTuple

import numpy as np

_serials = count()


class Light(NamedTuple):
    """The light baked into n vertices, as float32."""

    sky: np.ndarray  # (n,), 0 to 1
    occlusion: np.ndarray  # (n,), 1 in the open and less in corners
    torch: np.ndarray | None = None  # (n, 3) colours, unless no torch reaches the mesh
    to_torch: np.ndarray | None = None  # (n, 3) towards the torches; shorter when lit from several sides

    @classmethod
    def of_open_air(cls, vertices: int) -> "Light":
        """Return full sky light, with no occlusion and no torches, for this many vertices."""
        return cls(np.ones(vertices, np.float32), np.ones(vertices, np.float32))

    @property
    def colours(self) -> np.ndarray:
        """Sky light, torches and occlusion together, as (n, 4) RGBA. The sun is never part of it."""
        colours = np.ones((len(self.sky), 4), np.float32)
        colours[:, 0] = colours[:, 1] = colours[:, 2] = self.sky * self.occlusion
        if self.torch is not None:
            colours[:, :3] += self.torch * self.occlusion[:, None]
        return colours


class ReliefMap(NamedTuple):
    """A picture of far land from above, which shades it in more detail than its mesh has."""

    texels: np.ndarray  # int8, indexed [picture, y, x, channel]: the normals, and then the marks. 127 is 1.
    spacing: float  # m between texels. The first lies half of that before the mesh's origin.


@dataclass(frozen=True, eq=False)
class Mesh:
    """Lit triangles of ground or water, with n vertices and m triangles."""

    origin: tuple[float, float, float]  # m, in the terrain's space
    positions: np.ndarray  # (n, 3) float32, m from the origin
    normals: np.ndarray  # (n, 3) float32; zero for blocks, whose faces are flat
    triangles: np.ndarray  # (m, 3) int32
    light: Light
    attributes: dict[str, np.ndarray]  # some of `attributes.ATTRIBUTES`
    materials: np.ndarray | None = None  # (m,) uint8, for blocks, in place of paint
    block_size: float = 0.0  # m, for blocks
    # (k, 3) m: how a rasteriser should move the last k vertices, which are seam walls, to cover its cracks.
    overlap: np.ndarray | None = None
    relief_map: ReliefMap | None = None  # it shades the vertices by their attribute "mapped", or else all
    # Two numbers by which a copy, such as a Blender object, knows which mesh it was made from.
    # Every mesh has its own `serial`. One that only got new light keeps its `shape`.
    shape: int = field(default_factory=_serials.__next__)
    serial: int = field(default_factory=_serials.__next__, init=False)

    @property
    def depth(self) -> np.ndarray:
        """The attribute "depth", which every mesh has."""
        return self.attributes["depth"]

    def with_vertices(self, rows: np.ndarray, triangles: np.ndarray) -> "Mesh":
        """Return a mesh of only these vertices. `triangles` are indices into `rows`."""
        return replace(
            self,
            positions=self.positions.take(rows, axis=0),
            normals=self.normals.take(rows, axis=0),
            triangles=triangles,
            light=Light(*(part if part is None else part.take(rows, axis=0) for part in self.light)),  # type: ignore[arg-type]
            attributes={name: values.take(rows, axis=0) for name, values in self.attributes.items()},
        )
