"""Finds rock that sculpting has cut loose, meshes it, and takes it out of the field.

Rock is labelled one tall tile at a time, starting where there are edits. A part that reaches a tile's bottom
is anchored, since there is only rock below. Any other is followed into the next tiles.
"""

import math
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
from ..mesh.grid import CHUNK, rock_rows
from ..mesh.grid import SAMPLES as CHUNK_SAMPLES
from ..mesh.join import joined_triangles
from ..mesh.mesh import Light, Mesh
from ..mesh.surface_nets import surface_nets
from . import filters
from .effects import bounded

TILE = 2 * CELLS  # cells a side; neighbours share their border samples
ANCHORED = 1  # the label of what reaches the bottom
Part = tuple[Place, int]


class LabelledTile(NamedTuple):
    bottom: int
    labels: np.ndarray  # [z, y, x]; 0 in air
    last_label: int


@dataclass(frozen=True)
class Piece:
    samples: np.ndarray  # (n, 3) lattice coordinates of its rock

    def box(self, margin: int, multiple: int) -> tuple[np.ndarray, np.ndarray]:
        low, high = self.samples.min(axis=0) - margin, self.samples.max(axis=0) + margin
        return low // multiple * multiple, (high // multiple + 1) * multiple


@kernel
def _label(rock: np.ndarray) -> tuple[np.ndarray, int]:
    depth, rows, columns = rock.shape
    labels, stack, count = np.zeros(rock.shape, np.int32), np.empty(rock.size, np.int32), 0
    solid, flat, layer = rock.reshape(-1), labels.reshape(-1), rows * columns
    for seed in range(rock.size):
        if solid[seed] and not flat[seed]:
            count += 1
            flat[seed], stack[0], size = count, seed, 1
            while size:
                size -= 1
                at = np.int64(stack[size])
                x, y, z = at % columns, at // columns % rows, at // layer
                inside = (x > 0, x < columns - 1, y > 0, y < rows - 1, z > 0, z < depth - 1)
                for side, step in enumerate((-1, 1, -columns, columns, -layer, layer)):
                    if inside[side] and solid[at + step] and not flat[at + step]:
                        flat[at + step], stack[size] = count, at + step
                        size += 1
    return labels, count


def _tile(field: Field, place: Place) -> LabelledTile:
    resolution = field.sculpt.resolution
    xs, ys = (np.arange(index * TILE, (index + 1) * TILE + 1) * resolution for index in place)
    patch = FieldGrid(field, xs, ys, resolution / 16)
    bottom, top = math.floor(patch.extent[0] / resolution) - 1, math.ceil(patch.extent[1] / resolution) + 1
    zs = np.arange(bottom, top) * resolution
    labels, count = _label(patch.sample(zs) > 0)
    if field.generator.bounds.island_size:  # an island hangs from its own generated rock
        generated = (
            FieldGrid(replace(field, sculpt=Sculpt()), xs, ys, resolution / 16, patch.survey).sample(zs) > 0
        )
        generated &= zs[:, None, None] > -patch.survey.islands[1].height.reshape(len(ys), len(xs))
        labels[np.isin(labels, labels[generated & (labels > 0)])] = ANCHORED
    return LabelledTile(bottom, labels, count)


def find_pieces(field: Field) -> Steps[list[Piece]]:
    """Search for the rock that sculpting has cut loose."""
    return _Search(field).steps()


class _Search:
    def __init__(self, field: Field) -> None:
        self._field = field
        self._tiles: dict[Place, LabelledTile] = {}

    def steps(self) -> Steps[list[Piece]]:
        sculpt = self._field.sculpt
        seen: set[Part] = set()
        pieces = []
        places = sorted({(x * CELLS // TILE, y * CELLS // TILE) for x, y, _ in sculpt})
        for done, place in enumerate(places):
            for label in range(ANCHORED + 1, self._tile(place).last_label + 1):
                if (place, label) in seen:
                    continue
                samples = self._follow((place, label), seen)
                if samples is not None and self._is_sculpted(samples * sculpt.resolution):
                    pieces.append(Piece(samples))
            self._tiles.clear()
            yield (done + 1) / len(places)
        return pieces

    def _is_sculpted(self, points: np.ndarray) -> bool:
        """What a shape adds is meant to be there, even in the air."""
        shapes = (near.shape for near, _ in self._field.stack.reaching(points, 0.0))
        return bool(self._field.sculpt.holds(points).any()) and not any(shape.adds for shape in shapes)

    def _tile(self, place: Place) -> LabelledTile:
        return self._tiles.get(place) or self._tiles.setdefault(place, _tile(self._field, place))

    def _follow(self, start: Part, seen: set[Part]) -> np.ndarray | None:
        """All the samples of a part's piece, or None if it is anchored."""
        parts, found, size = [start], [], 0
        for place, label in parts:
            if label == ANCHORED or (place, label) in seen:
                seen.update(parts)
                return None
            tile = self._tile(place)
            samples = np.argwhere(tile.labels == label)[:, ::-1] + (
                place[0] * TILE,
                place[1] * TILE,
                tile.bottom,
            )
            found.append(samples)
            if (size := size + len(samples)) > MAX_PIECE_SAMPLES // 4:
                raise KarstError("A loose piece is too large to handle. Cut it into smaller ones")
            for step_x, step_y in ((-1, 0), (1, 0), (0, -1), (0, 1)):
                beside = place[0] + step_x, place[1] + step_y
                local = samples - (beside[0] * TILE, beside[1] * TILE, 0)
                if len(shared := local[((local[:, :2] >= 0) & (local[:, :2] <= TILE)).all(axis=1)]):
                    other = self._tile(beside)
                    labels = other.labels[
                        np.maximum(shared[:, 2] - other.bottom, 0), shared[:, 1], shared[:, 0]
                    ]
                    parts += [
                        part for part in product([beside], np.unique(labels).tolist()) if part not in parts
                    ]
        seen.update(parts)
        return np.concatenate(found)


def _block(field: Field, piece: Piece, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Densities from `low` to `high` inclusive, and which of them are the piece's rock."""
    if np.prod(high - low + 1) > MAX_PIECE_SAMPLES:
        raise KarstError("A loose piece is too large to handle. Cut it into smaller ones")
    xs, ys, zs = (np.arange(a, b + 1) * field.sculpt.resolution for a, b in zip(low, high, strict=True))
    values = FieldGrid(field, xs, ys, TRUNCATION).sample(zs)
    mine = np.zeros(values.shape, bool)
    mine[tuple((piece.samples - low).T[::-1])] = True
    return values, mine


def sculpt_without(field: Field, pieces: list[Piece]) -> Sculpt:
    resolution = field.sculpt.resolution
    reach = round(TRUNCATION / resolution) + 1
    for piece in pieces:
        low, high = piece.box(reach + 1, CELLS)
        old, mine = _block(field, piece, low - reach, high + reach)
        to_piece, to_rest = (
            np.sqrt(filters.squared_distances(rock, reach), dtype=np.float32)
            for rock in (mine, (old > 0) & ~mine)
        )
        # The air round it must forget the piece too, or it would still cast a shadow.
        emptied = np.minimum(old, -((to_rest - 1) * resolution).clip(resolution / 4, TRUNCATION))
        new = np.where(mine | ((to_piece <= reach) & (to_rest > 1.8)), emptied, old)
        bricks, change = {}, bounded(old, new)
        for offset in product(*(range(0, size, CELLS) for size in (high - low).tolist())):
            at = tuple(slice(start + reach, start + reach + SAMPLES) for start in offset[::-1])
            key = tuple(((low + offset) // CELLS).tolist())
            bricks[key] = change(field.sculpt[key], at)
        field = replace(field, sculpt=field.sculpt.updated(bricks))
    return field.sculpt


def mesh_of(field: Field, piece: Piece) -> tuple[Mesh, float]:
    """A closed mesh with its origin at the centre of mass, and its volume."""
    resolution, (low, high) = field.sculpt.resolution, piece.box(1, CHUNK)
    values, mine = _block(field, piece, low - 1, high)
    values[(values > 0) & ~mine] = -resolution
    parts, all_normals = [], []
    for offset in product(*(range(0, size, CHUNK) for size in (high - low).tolist())):
        samples = values[tuple(slice(start, start + CHUNK_SAMPLES) for start in offset[::-1])].copy()
        surface = surface_nets(samples, rock_rows(samples))
        parts.append((surface.positions + np.array(offset, float), surface.triangles))
        all_normals.append(surface.normals)
    positions, triangles = joined_triangles(parts)
    positions, first, welded = np.unique(positions, return_index=True, return_inverse=True, axis=0)
    triangles = welded.ravel()[triangles].astype(np.int32)
    corners = positions[triangles]
    volumes = np.linalg.det(corners) / 6
    centre = volumes @ corners.sum(axis=1) / 4 / volumes.sum()
    points = (positions + low) * resolution
    depth = (field.base_height(points[:, :2]) - points[:, 2]).clip(0).astype(np.float32)
    x, y, z = ((centre + low) * resolution).tolist()
    local, normals = (
        ((positions - centre) * resolution).astype(np.float32),
        np.concatenate(all_normals)[first],
    )
    mesh = Mesh(
        (x, y, z),
        local,
        normals,
        triangles,
        Light.of_open_air(len(depth)),
        {"depth": depth, "paint": field.paint_at(points)},
    )
    return mesh, float(volumes.sum() * resolution**3)
