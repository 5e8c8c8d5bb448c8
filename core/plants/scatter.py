"""Plants for meshes. A plant's x and y depend only on the seeds, and it stands on the mesh's triangles."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..basics.jit import kernel
from ..basics.noise import NOISE3_PEAK, hash_component, lattice_hash
from ..field.field import Field
from ..generators.surface import CREST, normals_of
from ..mesh.mesh import Mesh
from ..shading import cover, ground
from ..shading.arrays import Arrays
from ..shading.cover import ShadedPoint
from ..shading.materials import MATERIALS, Climate, Materials
from .species import TIERS, Species

SURVEYED_FROM = 100.0  # m of distance. Such a species is seen on several levels, and must agree on them all.
WALL = 0.3  # of a normal's z: nothing stands on a steeper triangle
SHORE = 0.3  # m above the water


class Plants(NamedTuple):
    positions: np.ndarray  # (n, 3) float64, in the terrain's space
    normals: np.ndarray  # (n, 3)
    reach: np.ndarray  # (n,): how far it is seen, in its species' distances
    random: np.ndarray  # (n, 3) from 0 to 1, for its size, turn and model
    tints: np.ndarray  # (n, 3): what the grass's colour is multiplied by there

    @classmethod
    def joined(cls, parts: Sequence["Plants"]) -> "Plants":
        return cls(*map(np.concatenate, zip(_NONE, *parts, strict=True)))

    def take(self, rows: np.ndarray | slice) -> "Plants":
        return Plants(*(values[rows] for values in self))


_NONE = Plants(np.empty((0, 3)), *(np.empty((0, *row), np.float32) for row in ((3,), (), (3,), (3,))))


class _Found(NamedTuple):
    spot: ShadedPoint
    paint: np.ndarray
    reach: np.ndarray
    random: np.ndarray  # (n, 4): the last decides whether it grows


@kernel
def _find(
    positions: np.ndarray, triangles: np.ndarray, grid: tuple, owners: np.ndarray, rows: np.ndarray
) -> int:
    """Returns how many there are, which may be more than fit."""
    (origin_x, origin_y, cell), seed = grid
    cells, count = np.empty((len(positions), 2), np.int32), 0
    for i in range(len(positions)):
        cells[i, 0] = np.floor((origin_x + positions[i, 0]) * (1 / cell))
        cells[i, 1] = np.floor((origin_y + positions[i, 1]) * (1 / cell))
    for i in range(len(triangles)):
        a, b, c = np.uint64(triangles[i, 0]), np.uint64(triangles[i, 1]), np.uint64(triangles[i, 2])
        ax, ay = np.float64(positions[a, 0]), np.float64(positions[a, 1])
        bx, by, cx, cy = (
            positions[b, 0] - ax,
            positions[b, 1] - ay,
            positions[c, 0] - ax,
            positions[c, 1] - ay,
        )
        area = bx * cy - by * cx
        if area <= 0:
            continue
        xs, ys = (cells[a, 0], cells[b, 0], cells[c, 0]), (cells[a, 1], cells[b, 1], cells[c, 1])
        for y in range(min(ys), max(ys) + 1):
            for x in range(min(xs), max(xs) + 1):
                hashed = lattice_hash(seed, x, y, 0)
                dx = (x + 0.5 + 0.4713 * hash_component(hashed, 0)) * cell - origin_x - ax
                dy = (y + 0.5 + 0.4691 * hash_component(hashed, 1)) * cell - origin_y - ay
                u, v = dx * cy - dy * cx, dy * bx - dx * by
                if (u >= 0) & (v >= 0) & (u + v < area):
                    if count < len(owners):
                        owners[count], rows[count, 0], rows[count, 1] = i, u / area, v / area
                        for draw in range(5):
                            rows[count, 2 + draw] = lattice_hash(seed, x, y, 1 + draw) / 2.0**32
                    count += 1
    return count


def _over_triangles(mesh: Mesh, seed: int, cell: float, room: int = 4096) -> tuple[np.ndarray, np.ndarray]:
    """A grid's points on floors: the triangle of each; and two corners' weights, then five random numbers."""
    owners, rows, (x, y, _) = np.empty(room, np.int64), np.empty((room, 7)), mesh.origin
    count = _find(mesh.positions, mesh.triangles, ((float(x), float(y), cell), seed), owners, rows)
    return (owners[:count], rows[:count]) if count <= room else _over_triangles(mesh, seed, cell, count)


def _candidates(mesh: Mesh, seed: int, species: Species, first_tier: int) -> _Found:
    seeds = [(seed * 7919 + species.seed * TIERS + tier) % 2**31 for tier in range(TIERS)]
    hits = [_over_triangles(mesh, seeds[tier], species.cell(tier)) for tier in range(first_tier, TIERS)]
    tiers = np.repeat(np.arange(first_tier, TIERS), [len(owners) for owners, _ in hits])
    owners, rows = map(np.concatenate, zip(*hits, strict=True))
    corners, weights = mesh.triangles[owners], np.column_stack([1 - rows[:, 0] - rows[:, 1], rows[:, :2]])

    def between(values: np.ndarray | None, width: int) -> np.ndarray:
        if values is None:
            return np.zeros((len(owners), width))
        return (weights[:, None] @ values.reshape(-1, width)[corners])[:, 0]

    normals, paint = between(mesh.normals, 3), between(mesh.attributes.get("paint"), len(MATERIALS))
    if mesh.materials is not None:
        a, b, c = mesh.positions[corners].transpose(1, 0, 2)
        normals, paint = np.cross(b - a, c - a), np.eye(len(MATERIALS))[mesh.materials[owners]]
    normals = normals / np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-9)
    places = between(mesh.positions, 3) + mesh.origin
    spot = ShadedPoint(
        places,
        normals,
        between(mesh.depth, 1),
        between(mesh.light.sky, 1),
        between(mesh.attributes.get("marks"), 3),
    )
    return _Found(spot, paint, 2.0**tiers * (0.6 + 0.4 * rows[:, 2]), rows[:, 3:])


def _as_surveyed(field: Field, spot: ShadedPoint, voxels: np.ndarray) -> ShadedPoint:
    """On the generated surface, with its own slope and marks, which every level of detail agrees on."""
    x, y, z = spot.position.T.copy()
    surface = field.surface_at(x, y)
    slack = np.where(
        field.is_edited(spot.position), 0.05 + 0.1 * voxels, 0.3 + voxels + surface.crag * NOISE3_PEAK
    )
    is_plain = ((abs(z - surface.height) < slack) & (spot.depth[:, 0] < 0.3 + voxels))[:, None]
    curvature = np.where(spot.marks[:, 2] > CREST, spot.marks[:, 2], surface.curvature)  # keeps the outcrops
    marks = np.column_stack([surface.flow, surface.sediment, curvature])
    plain = ShadedPoint(
        np.column_stack([x, y, surface.height]), normals_of(surface, np.arange(len(x))), 0.0, spot.sky, marks
    )
    return ShadedPoint(*(np.where(is_plain, new, old) for new, old in zip(plain, spot, strict=True)))


def scatter(
    field: Field, climate: Climate, species: Species, grounds: Sequence[tuple[Mesh, float, int]]
) -> list[Plants]:
    """For each of some meshes, given with its voxel size and the first tier that it needs."""
    found = [_candidates(mesh, field.generator.seed, species, tier) for mesh, _, tier in grounds]
    counts = [len(each.reach) for each in found]
    if not sum(counts):
        return [_NONE] * len(grounds)
    on_mesh = spot = ShadedPoint(*map(np.concatenate, zip(*(each.spot for each in found), strict=True)))
    paint, reach, random = map(np.concatenate, zip(*(each[1:] for each in found), strict=True))
    if species.distance > SURVEYED_FROM:
        spot = _as_surveyed(field, spot, np.repeat([voxel for _, voxel, _ in grounds], counts))

    m = Arrays(spot.normal)
    patterns = cover.patterns_at(m, cover.bent(m, spot.position))
    habitat = cover.habitat_of(m, spot.position, spot.marks, patterns, climate)
    shares = cover.painted(m, cover.cover(m, spot, habitat, climate), Materials(*paint.T[..., None]))
    density = field.plants_at(on_mesh.position)
    shunned = (1 - habitat.wooded if species.woods > 0 else habitat.wooded) * abs(species.woods)
    chance = sum(getattr(shares, name) for name in sorted(species.materials))
    chance = chance * np.minimum(density, 1) * (1 - shunned * np.minimum(2 - density, 1))

    grows = (random[:, 3] < chance[:, 0]) & (spot.normal[:, 2] >= math.cos(species.max_slope))
    grows &= (on_mesh.normal[:, 2] > min(WALL, math.cos(species.max_slope))) & (
        spot.sky[:, 0] >= species.min_sky
    )
    if not species.underwater:
        grows &= (on_mesh.position[:, 2] > climate.water_level + SHORE) | (spot.sky[:, 0] == 0)
    tints = ground.grass_tint(m, patterns, habitat, spot.marks)
    small = (values[grows].astype(np.float32) for values in (on_mesh.normal, reach, random[:, :3], tints))
    plants, ends = (
        Plants(on_mesh.position[grows], *small),
        np.append(0, grows.cumsum())[np.cumsum([0, *counts])].tolist(),
    )
    return [plants.take(slice(start, end)) for start, end in pairwise(ends)]
