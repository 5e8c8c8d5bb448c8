"""Finds rock that sculpting has cut loose, meshes it, and takes it out of the field.

Rock is labelled one tall tile at a time, starting where there are edits. A part that reaches a tile's bottom
is anchored, since there is only rock below. Any other is followed into the next tiles.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from ..basics.errors import KarstError
from ..basics.jit import kernel
from ..basics.jobs import Steps
from ..basics.limits import MAX_PIECE_SAMPLES, TRUNCATION
from ..field.field import Field
from ..field.field_grid import FieldGrid
from ..layers.bricks import CELLS, SAMPLES, Place, Sculpt
from ..mesh.grid import CHUNK
from ..mesh.grid import SAMPLES as CHUNK_SAMPLES
from ..mesh.join import joined_triangles
from ..mesh.mesh import Light, Mesh
from ..mesh.stacking import mesh_chunk
from ..mesh.styles import STYLES
from . import filters
from .effects import change_by_bounds

TILE = 2 * CELLS  # cells a side; neighbours share their border samples
ANCHORED = 1  # the label of what reaches the bottom
Part = tuple[Place, int]  # the rock that hangs together within one tile: that tile's place, and its label


class LabelledTile(NamedTuple):
    """The rock of one tile, with a label for each part that hangs together."""

    bottom: int  # the lattice z of its lowest samples
    labels: np.ndarray  # [z, y, x]; 0 in air
    last_label: int


@dataclass(frozen=True)
class Piece:
    """A loose piece of rock."""

    samples: np.ndarray  # (n, 3) lattice coordinates of its rock

    def box(self, margin: int, multiple: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the low and high lattice corner round it and a margin, rounded outwards to a multiple."""
        low, high = self.samples.min(axis=0) - margin, self.samples.max(axis=0) + margin
        return low // multiple * multiple, (high // multiple + 1) * multiple


def _too_large_error() -> KarstError:
    return KarstError("A loose piece is too large to handle. Cut it into smaller ones")


@kernel
def _label(rock: np.ndarray) -> tuple[np.ndarray, int]:
    """Return labels for the parts of the rock that hang together along the axes, and how many there are.

    Air gets 0. The parts are numbered from 1, starting at the bottom.
    """
    depth, rows, columns = rock.shape
    layer = rows * columns
    labels = np.zeros(rock.shape, np.int32)
    label_at = labels.reshape(-1)
    is_rock = rock.reshape(-1)
    stack = np.empty(rock.size, np.int32)  # labelled samples whose neighbours are still to be visited
    count = 0
    for seed in range(rock.size):
        if is_rock[seed] and not label_at[seed]:
            count += 1
            label_at[seed] = count
            stack[0] = seed
            size = 1
            while size:
                size -= 1
                at = np.int64(stack[size])
                x, y, z = at % columns, at // columns % rows, at // layer
                has_neighbour = (x > 0, x < columns - 1, y > 0, y < rows - 1, z > 0, z < depth - 1)
                for side, step in enumerate((-1, 1, -columns, columns, -layer, layer)):
                    if has_neighbour[side] and is_rock[at + step] and not label_at[at + step]:
                        label_at[at + step] = count
                        stack[size] = at + step
                        size += 1
    return labels, count


def _label_tile(field: Field, place: Place) -> LabelledTile:
    """Return a tile with its rock labelled, from below all air to above all rock."""
    resolution = field.sculpt.resolution
    xs, ys = (np.arange(index * TILE, (index + 1) * TILE + 1) * resolution for index in place)
    limit = resolution / 16  # only the signs matter, and a small limit saves work
    grid = FieldGrid(field, xs, ys, limit)
    low, high = grid.extent
    bottom, top = math.floor(low / resolution) - 1, math.ceil(high / resolution) + 1
    zs = np.arange(bottom, top) * resolution
    labels, count = _label(grid.sample(zs) > 0)
    if field.generator.bounds.island_size:  # an island hangs from its own generated rock
        unsculpted = FieldGrid(replace(field, sculpt=Sculpt()), xs, ys, limit, grid.survey)
        _, undersides = grid.survey.islands
        is_island = unsculpted.sample(zs) > 0
        is_island &= zs[:, None, None] > -undersides.height.reshape(len(ys), len(xs))
        labels[np.isin(labels, labels[is_island & (labels > 0)])] = ANCHORED
    return LabelledTile(bottom, labels, count)


def find_pieces(field: Field) -> Steps[list[Piece]]:
    """Return the pieces of rock that sculpting has cut loose. Yields the share that is done."""
    return _Search(field).steps()


class _Search:
    """One search for loose pieces, with the tiles that it has at hand."""

    def __init__(self, field: Field) -> None:
        self._field = field
        self._tiles: dict[Place, LabelledTile] = {}

    def steps(self) -> Steps[list[Piece]]:
        """Follow each part of a sculpted tile that is not anchored there, and return the loose pieces."""
        sculpt = self._field.sculpt
        seen: set[Part] = set()
        pieces = []
        places = sorted({(x * CELLS // TILE, y * CELLS // TILE) for x, y, _ in sculpt})
        for done, place in enumerate(places):
            for label in range(ANCHORED + 1, self._ensure_tile(place).last_label + 1):
                if (place, label) in seen:
                    continue
                samples = self._follow((place, label), seen)
                if samples is not None and self._was_cut_loose(samples * sculpt.resolution):
                    pieces.append(Piece(samples))
            self._tiles.clear()  # or a large sculpt would hold all of its labels at once
            yield (done + 1) / len(places)
        return pieces

    def _was_cut_loose(self, points: np.ndarray) -> bool:
        """Return whether any of the points lies in a brick, and none near a shape that adds rock.

        What a shape adds is meant to be there, even in the air.
        """
        shapes = (near.shape for near, _ in self._field.stack.reaching(points, 0.0))
        return bool(self._field.sculpt.holds(points).any()) and not any(shape.adds for shape in shapes)

    def _ensure_tile(self, place: Place) -> LabelledTile:
        if place not in self._tiles:
            self._tiles[place] = _label_tile(self._field, place)
        return self._tiles[place]

    def _follow(self, start: Part, seen: set[Part]) -> np.ndarray | None:
        """Return all the samples of a part's piece, or None if it is anchored. Add its parts to `seen`."""
        parts = [start]
        found = []
        sample_count = 0
        for place, label in parts:  # the list grows as further parts are found
            # A loose piece is followed to its end, so a part that was seen before must be anchored.
            if label == ANCHORED or (place, label) in seen:
                seen.update(parts)
                return None
            tile = self._ensure_tile(place)
            x, y = place
            corner = x * TILE, y * TILE, tile.bottom
            samples = np.argwhere(tile.labels == label)[:, ::-1] + corner
            found.append(samples)
            sample_count += len(samples)
            if sample_count > MAX_PIECE_SAMPLES // 4:
                raise _too_large_error()
            for part in self._parts_beside(place, samples):
                if part not in parts:
                    parts.append(part)
        seen.update(parts)
        return np.concatenate(found)

    def _parts_beside(self, place: Place, samples: np.ndarray) -> Iterator[Part]:
        """Yield the parts of the four tiles beside a place that share any of the (n, 3) samples."""
        x, y = place
        for tile_x, tile_y in ((x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1)):
            local = samples - (tile_x * TILE, tile_y * TILE, 0)
            is_shared = ((local[:, :2] >= 0) & (local[:, :2] <= TILE)).all(axis=1)
            if is_shared.any():
                tile = self._ensure_tile((tile_x, tile_y))
                xs, ys, zs = local[is_shared].T
                labels = tile.labels[np.maximum(zs - tile.bottom, 0), ys, xs]
                for label in np.unique(labels).tolist():
                    yield (tile_x, tile_y), label


def _sample_box(
    field: Field, piece: Piece, low: np.ndarray, high: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the densities from `low` to `high` inclusive, and which of them are the piece's rock."""
    if np.prod(high - low + 1) > MAX_PIECE_SAMPLES:
        raise _too_large_error()
    resolution = field.sculpt.resolution
    xs, ys, zs = (np.arange(first, last + 1) * resolution for first, last in zip(low, high, strict=True))
    values = FieldGrid(field, xs, ys, TRUNCATION).sample(zs)
    in_piece = np.zeros(values.shape, bool)
    x, y, z = (piece.samples - low).T
    in_piece[z, y, x] = True
    return values, in_piece


def _cube_offsets(low: np.ndarray, high: np.ndarray, side: int) -> Iterator[tuple[int, ...]]:
    """Return the x, y and z from `low` of each cube of `side` cells that a box divides into."""
    return product(*(range(0, size, side) for size in (high - low).tolist()))


def sculpt_without(field: Field, pieces: list[Piece]) -> Sculpt:
    """Return the field's sculpt, with air in place of the pieces."""
    resolution = field.sculpt.resolution
    reach = round(TRUNCATION / resolution) + 1
    for piece in pieces:
        low, high = piece.box(reach + 1, CELLS)
        old, in_piece = _sample_box(field, piece, low - reach, high + reach)
        other_rock = (old > 0) & ~in_piece
        to_piece = np.sqrt(filters.squared_distances(in_piece, reach), dtype=np.float32)
        to_other_rock = np.sqrt(filters.squared_distances(other_rock, reach), dtype=np.float32)
        emptied = np.minimum(old, -((to_other_rock - 1) * resolution).clip(resolution / 4, TRUNCATION))
        # The air round it must forget the piece too, or it would still cast a shadow.
        is_round_piece = (to_piece <= reach) & (to_other_rock > filters.PAST_DIAGONAL)
        change = change_by_bounds(old, np.where(in_piece | is_round_piece, emptied, old))
        bricks = {}
        for offset in _cube_offsets(low, high, CELLS):
            at = tuple(slice(start + reach, start + reach + SAMPLES) for start in offset[::-1])
            key = tuple(((low + offset) // CELLS).tolist())
            bricks[key] = change(field.sculpt[key], at)
        field = replace(field, sculpt=field.sculpt.updated(bricks))
    return field.sculpt


def make_piece_mesh(field: Field, piece: Piece) -> tuple[Mesh, float]:
    """Return a piece's closed mesh, with its origin at the centre of mass, and its volume in cubic metres."""
    resolution = field.sculpt.resolution
    low, high = piece.box(1, CHUNK)
    positions, normals, triangles = _welded_surface(field, piece, low, high)
    # Each triangle makes a tetrahedron with the box's corner.
    corners = positions[triangles]
    volumes = np.linalg.det(corners) / 6
    centre = volumes @ corners.sum(axis=1) / 4 / volumes.sum()
    points = (positions + low) * resolution
    depth = (field.base_height(points[:, :2]) - points[:, 2]).clip(0).astype(np.float32)
    x, y, z = ((centre + low) * resolution).tolist()
    mesh = Mesh(
        (x, y, z),
        ((positions - centre) * resolution).astype(np.float32),
        normals,
        triangles,
        Light.of_open_air(len(depth)),
        {"depth": depth, "paint": field.paint_at(points)},
    )
    return mesh, float(volumes.sum() * resolution**3)


def _welded_surface(
    field: Field, piece: Piece, low: np.ndarray, high: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the positions, normals and triangles of a piece alone. Positions are in cells from `low`."""
    values, in_piece = _sample_box(field, piece, low - 1, high)
    values[(values > 0) & ~in_piece] = -field.sculpt.resolution  # other rock becomes air
    parts = []
    normals = []
    for offset in _cube_offsets(low, high, CHUNK):
        samples = values[tuple(slice(start, start + CHUNK_SAMPLES) for start in offset[::-1])].copy()
        surface = mesh_chunk(samples, STYLES["SMOOTH"])
        parts.append((surface.positions + np.array(offset, float), surface.triangles))
        normals.append(surface.normals)
    positions, triangles = joined_triangles(parts)
    positions, first, welded = np.unique(positions, return_index=True, return_inverse=True, axis=0)
    return positions, np.concatenate(normals)[first], welded.ravel()[triangles].astype(np.int32)
