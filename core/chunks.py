"""The unlit chunks of one field, each sampled and meshed once."""

from collections.abc import Collection, Sequence
from itertools import chain, product
from typing import NamedTuple

import numpy as np

from .changes import Box
from .field.field import Field, Patch
from .field.ground import Survey
from .jit import kernel
from .mesh.surface_nets import CHUNK, SAMPLES, Surface, rock_rows, surface_nets
from .sculpt.sampling import paint_at

MESH_LIMIT = 2.0  # voxels: further than any corner of a cell that the surface crosses
_STEPS = np.arange(-1, SAMPLES - 1)


class ColumnKey(NamedTuple):
    level: int  # each level doubles the voxel size
    x: int
    y: int


class ChunkKey(NamedTuple):
    level: int
    x: int
    y: int
    z: int


class Chunk(NamedTuple):
    surface: Surface
    depth: np.ndarray
    paint: np.ndarray | None
    rock: np.ndarray  # the signs of its samples, as `rock_rows` gives them

    def looks_like(self, other: "Chunk") -> bool:
        mine, theirs = ((*chunk.surface, chunk.paint) for chunk in (self, other))
        return self is other or all(np.array_equal(a, b) for a, b in zip(mine, theirs, strict=True))  # type: ignore[arg-type]


class Chunks:
    """Two threads may make the same chunk, which only wastes the work."""

    def __init__(self, field: Field, voxel_size: float) -> None:
        self._field, self._voxel_size = field, voxel_size
        self._made: dict[ColumnKey, dict[int, Chunk]] = {}
        self._surveys: dict[ColumnKey, Survey] = {}  # no edit changes these
        self._patches: dict[ColumnKey, Patch] = {}

    def voxel(self, level: int) -> float:
        return self._voxel_size * 2**level

    def _patch(self, key: ColumnKey) -> Patch:
        if (patch := self._patches.get(key)) is None:
            voxel = self.voxel(key.level)
            xs, ys = (key.x * CHUNK + _STEPS) * voxel, (key.y * CHUNK + _STEPS) * voxel
            patch = self._patches[key] = Patch(
                self._field, xs, ys, MESH_LIMIT * voxel, self._surveys.get(key)
            )
            self._surveys[key] = patch.survey
        return patch

    def heights(self, key: ColumnKey) -> list[int]:
        """The z of every chunk that the surface may pass through, rising."""
        voxel = self.voxel(key.level)
        ends = [
            ((low / voxel - 1) // CHUNK, (high / voxel + 1) // CHUNK) for low, high in self._patch(key).spans
        ]
        return sorted({z for low, high in ends for z in range(int(low), int(high) + 1)})

    def chunk(self, key: ColumnKey, z: int) -> Chunk:
        made = self._made.setdefault(key, {})
        if z not in made:
            made[z] = self._make(key, z)
        return made[z]

    def _make(self, key: ColumnKey, z: int) -> Chunk:
        patch, voxel = self._patch(key), self.voxel(key.level)
        corner = key.x * CHUNK, key.y * CHUNK, z * CHUNK
        samples = patch.sample((corner[2] + _STEPS) * voxel)
        surface, paint = surface_nets(samples), None
        if patch.is_painted:
            shares = paint_at(self._field.sculpt, (surface.positions + np.array(corner)) * voxel)
            paint = shares if shares.any() else None
        return Chunk(surface, patch.depth(corner, voxel, surface.positions), paint, rock_rows(samples))

    def rock(self, level: int, low: Sequence[int], high: Sequence[int]) -> np.ndarray:
        """Which samples are rock, indexed [z, y, x], in a box of voxels and all the way up from it."""
        spans = (range(low[axis] // CHUNK, (high[axis] - 1) // CHUNK + 1) for axis in (0, 1))
        columns = {key: self.heights(key) for key in (ColumnKey(level, x, y) for x, y in product(*spans))}
        top = max(high[2], *((heights[-1] + 1) * CHUNK for heights in columns.values()))
        rock = np.zeros((top - low[2], high[1] - low[1], high[0] - low[0]), bool)
        for key, heights in columns.items():
            underground = self._patch(key).underground / self.voxel(level)
            for z in range(low[2] // CHUNK, heights[-1] + 1):
                if z in heights or z * CHUNK < underground:
                    rows = self.chunk(key, z).rock if z in heights else _ALL_ROCK
                    _unpack(rows, (key.x * CHUNK - low[0], key.y * CHUNK - low[1], z * CHUNK - low[2]), rock)
        return rock

    def inherit(self, older: "Chunks", boxes: Sequence[Box]) -> None:
        """Take over from a field that differs only within `boxes`."""
        self._surveys, self._made = older._surveys, dict(older._made)
        self._patches = dict(older._patches)
        for key, indices in self.near(boxes, list(self._surveys)).items():
            voxel = self.voxel(key.level)
            spans = [(boxes[i][0][2] / voxel - CHUNK, boxes[i][1][2] / voxel + 1) for i in indices]
            kept = self._made.get(key, {}).items()
            self._patches.pop(key, None)
            self._made[key] = {
                z: chunk for z, chunk in kept if not any(a - 0.01 <= z * CHUNK <= b + 0.01 for a, b in spans)
            }

    def near(
        self, boxes: Sequence[Box], keys: Sequence[ColumnKey], margin: float = 1e-3
    ) -> dict[ColumnKey, list[int]]:
        """The columns with a sample within `margin` of a box, measured level, and which boxes."""
        found: dict[ColumnKey, list[int]] = {}
        if boxes and keys:
            places, (lows, highs) = (
                np.fromiter(chain(*keys), int).reshape(-1, 1, 3),
                np.array(boxes)[..., :2].transpose(1, 0, 2),
            )
            voxels = self._voxel_size * 2.0 ** places[..., :1]
            gaps = np.maximum(
                lows - (places[..., 1:] + 1) * CHUNK * voxels, (places[..., 1:] * CHUNK - 1) * voxels - highs
            )
            for row, box in np.argwhere((gaps <= margin).all(axis=2)).tolist():
                found.setdefault(keys[row], []).append(box)
        return found

    def forget_all_but(self, keys: Collection[ColumnKey]) -> None:
        """Their neighbours stay too, since light looks into those."""
        needed = {(level, x + dx, y + dy) for level, x, y in keys for dx in (-1, 0, 1) for dy in (-1, 0, 1)}
        for cache in (self._made, self._surveys, self._patches):
            for key in cache.keys() - needed:
                del cache[key]


_ALL_ROCK = np.full((SAMPLES, SAMPLES), -1, np.int64)


@kernel
def _unpack(rows: np.ndarray, shift: tuple[int, int, int], box: np.ndarray) -> None:
    """Copy a chunk's own samples into a box, as far as they fit. The chunk starts at `shift`."""
    first, last = max(0, -shift[0]), min(CHUNK, box.shape[2] - shift[0])
    for z in range(max(0, -shift[2]), min(CHUNK, box.shape[0] - shift[2])):
        for y in range(max(0, -shift[1]), min(CHUNK, box.shape[1] - shift[1])):
            bits, line = rows[z + 1, y + 1], box[z + shift[2], y + shift[1]]
            if bits != 0:
                for x in range(first, last):
                    line[np.uint64(x + shift[0])] = (bits >> (x + 1)) & 1 == 1
