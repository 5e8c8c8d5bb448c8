"""Scatters plants on meshes.

The candidates are the points of jittered grids, so a plant's x and y depend only on the seeds. It stands
where a mesh's triangle lies over that point, and the shading rules decide whether it grows there.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..basics.jit import helper, inline, kernel
from ..basics.noise import NOISE3_PEAK, hash_component, lattice_hash
from ..field.field import Field
from ..generators.generator import SMOOTHING
from ..generators.noises import Points
from ..generators.relief import ramp
from ..generators.surface import CREST, normals_of
from ..mesh.mesh import Mesh
from ..shading.materials import MATERIALS, NO_WATER, Climate
from ..shading.points import (
    DEPTH,
    MARKS,
    NORMAL,
    PAINT,
    POSITION,
    SKY,
    Site,
    Values,
    interpolate,
    sites_at,
)
from ..water.flooding import Flooding
from ..water.queries import is_on_calm_shore, water_height
from . import habitats
from .species import TIERS, Species

# A species whose distance is over this many metres is seen on several levels of detail, which must all agree.
FAR_REACHING = 100.0
MIN_NORMAL_Z = 0.3  # nothing stands on steeper ground, unless its species allows that slope
SHORE = 0.3  # m above the water at which land plants begin
FLOOD_VOXEL = 1.0  # m, of the grid on which dug ground is checked for water
RIVER_BED = -0.74  # the sediment mark under which a generated river or lake begins
# How far a grid's point may lie from the middle of its cell, in cells.
JITTER_X, JITTER_Y = 0.4713, 0.4691
BED_NOISE, BED_SIZE = 900, 60.0  # the purpose and the size in metres of the noise that places reed beds
SEED_STRIDE = 7919  # a prime that spaces the terrains' seeds out, to make room for species and tiers

# The columns of the rows that `_find_grid_points` writes. First come the barycentric weights of a triangle's
# corners. Then come the reach, and `_Candidates.random`.
REACH, FIRST_RANDOM = 3, 4
RANDOM_COUNT = 4

_NO_PAINT = np.empty((0, 0), np.float32)
_ONLY_MATERIAL = np.eye(len(MATERIALS))  # the paint of a block of each material


class Plants(NamedTuple):
    """Some plants of one species. All but the positions are float32."""

    positions: np.ndarray  # (n, 3) float64, in the terrain's space
    normals: np.ndarray  # (n, 3), of the ground
    reach: np.ndarray  # (n,): how far it is seen, as a multiple of its species' distance
    random: np.ndarray  # (n, 3) from 0 to 1, for its size, turn and model
    tints: np.ndarray  # (n, 3): what the grass's colour is multiplied by there
    sky: np.ndarray  # (n,): the sky light there
    torch: np.ndarray  # (n, 3): and the torches' light

    @classmethod
    def joined(cls, parts: Sequence["Plants"]) -> "Plants":
        """Return the plants of all parts in one record. There may be no parts."""
        return cls(*map(np.concatenate, zip(_NO_PLANTS, *parts, strict=True)))

    def take(self, rows: np.ndarray | slice) -> "Plants":
        """Return the plants that a mask, some indices or a slice selects."""
        return Plants(*[values[rows] for values in self])


_NO_PLANTS = Plants(
    positions=np.empty((0, 3)),
    normals=np.empty((0, 3), np.float32),
    reach=np.empty(0, np.float32),
    random=np.empty((0, 3), np.float32),
    tints=np.empty((0, 3), np.float32),
    sky=np.empty(0, np.float32),
    torch=np.empty((0, 3), np.float32),
)


class _Candidates(NamedTuple):
    """The points of a mesh at which a plant may grow."""

    table: np.ndarray  # as the shading rules read it
    reach: np.ndarray  # as in `Plants`
    random: np.ndarray  # (n, 4): three as in `Plants`, and one that decides whether it grows
    torch: np.ndarray  # as in `Plants`


_NO_CANDIDATES = _Candidates(np.empty((0, PAINT)), np.empty(0), np.empty((0, RANDOM_COUNT)), np.empty((0, 3)))


@inline
def _grid_point(seed: int, x: int | np.int32, y: int | np.int32, cell_size: float) -> tuple[float, float]:
    """Return where a jittered grid's point lies in the cell (x, y), in the terrain's space."""
    hashed = lattice_hash(seed, x, y, 0)
    shift_x, shift_y = JITTER_X * hash_component(hashed, 0), JITTER_Y * hash_component(hashed, 1)
    return (x + 0.5 + shift_x) * cell_size, (y + 0.5 + shift_y) * cell_size


@helper
def _find_grid_points(
    positions: np.ndarray, triangles: np.ndarray, grid: tuple, owners: np.ndarray, rows: np.ndarray
) -> int:
    """Find a jittered grid's points on the triangles that face up, and return how many there are.

    Each point's triangle goes into `owners`, and its weights and random numbers into `rows`. Points that do
    not fit into those are only counted.
    """
    (origin_x, origin_y), (seed, cell_size, reach) = grid
    # Along each axis: twice a vertex's cell, plus 1 if it is past that cell's point.
    halves_x, halves_y = np.empty(len(positions), np.int32), np.empty(len(positions), np.int32)
    flat = positions.reshape(-1)
    for i in range(len(positions)):
        here_x, here_y = origin_x + flat[3 * i], origin_y + flat[3 * i + 1]
        x, y = np.int32(np.floor(here_x * (1 / cell_size))), np.int32(np.floor(here_y * (1 / cell_size)))
        point_x, point_y = _grid_point(seed, x, y, cell_size)
        halves_x[i], halves_y[i] = 2 * x + (here_x > point_x), 2 * y + (here_y > point_y)
    count = 0
    for i in range(len(triangles)):
        # Unsigned indices need no check for being negative.
        a, b, c = np.uint64(triangles[i, 0]), np.uint64(triangles[i, 1]), np.uint64(triangles[i, 2])
        apart_x = (halves_x[a] ^ halves_x[b]) | (halves_x[a] ^ halves_x[c])
        apart_y = (halves_y[a] ^ halves_y[b]) | (halves_y[a] ^ halves_y[c])
        if apart_x + apart_y < 2:  # like most, it lies in one cell, and to one side of that cell's point
            continue
        ax, ay = np.float64(positions[a, 0]), np.float64(positions[a, 1])
        # The other corners, and the grid's points below, are relative to the first corner.
        bx, by = positions[b, 0] - ax, positions[b, 1] - ay
        cx, cy = positions[c, 0] - ax, positions[c, 1] - ay
        double_area = bx * cy - by * cx  # seen from above
        if double_area <= 0:
            continue
        xs = halves_x[a] >> 1, halves_x[b] >> 1, halves_x[c] >> 1
        ys = halves_y[a] >> 1, halves_y[b] >> 1, halves_y[c] >> 1
        for cell_y in range(min(ys), max(ys) + 1):
            for cell_x in range(min(xs), max(xs) + 1):
                point_x, point_y = _grid_point(seed, cell_x, cell_y, cell_size)
                dx, dy = point_x - origin_x - ax, point_y - origin_y - ay
                # The weights of b and c, times the double area.
                u, v = dx * cy - dy * cx, dy * bx - dx * by
                if (u >= 0) & (v >= 0) & (u + v < double_area):  # `&` makes this one branch, not three
                    if count < len(owners):
                        owners[count] = i
                        rows[count, 1], rows[count, 2] = u / double_area, v / double_area
                        rows[count, 0] = 1 - rows[count, 1] - rows[count, 2]
                        # The reach varies, so that a tier thins out and does not end at a line.
                        rows[count, REACH] = reach * (
                            0.6 + 0.4 * lattice_hash(seed, cell_x, cell_y, 1) / 2.0**32
                        )
                        for draw in range(RANDOM_COUNT):
                            rows[count, FIRST_RANDOM + draw] = (
                                lattice_hash(seed, cell_x, cell_y, 2 + draw) / 2.0**32
                            )
                    count += 1
    return count


@helper
def _points_of_tiers(
    positions: np.ndarray, triangles: np.ndarray, origin: tuple[float, float], tiers: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the triangle and the row of each of some grids' points, as `_find_grid_points` has them.

    A row of `tiers` is a grid's seed, the size of its cells, and the greatest reach of its plants.
    """
    room, count = 0, 4096  # a guess: if there are more, the loop runs again with room for them all
    while count > room:
        room, count = count, 0
        owners, rows = np.empty(room, np.int64), np.empty((room, FIRST_RANDOM + RANDOM_COUNT))
        for tier in tiers:
            grid = origin, (np.int64(tier[0]), tier[1], tier[2])
            count += _find_grid_points(positions, triangles, grid, owners[count:], rows[count:])
    return owners[:count], rows[:count]


@kernel
def _table_of_tiers(values: tuple, triangles: np.ndarray, origin: tuple, tiers: np.ndarray) -> tuple:
    """Return `_points_of_tiers` on a mesh with some `Values`, their triangles' corners and their table."""
    owners, rows = _points_of_tiers(values[0], triangles, (origin[0], origin[1]), tiers)
    corners, weights = np.empty((len(owners), 3), np.int64), np.empty((len(owners), 3))
    for i, owner in enumerate(owners):
        for k in range(3):
            corners[i, k], weights[i, k] = triangles[owner, k], rows[i, k]
    table = interpolate(values, corners, weights)
    for i in range(len(table)):
        for axis in range(3):
            table[i, axis] += origin[axis]
    return owners, rows, corners, table


@lru_cache(maxsize=256)
def _tiers_of(terrain_seed: int, species: Species, first_tier: int) -> np.ndarray:
    """Return a species' rows for `_points_of_tiers`, from `first_tier` and all sparser tiers."""
    seed = terrain_seed * SEED_STRIDE + species.seed * TIERS
    tiers = range(first_tier, TIERS)
    return np.array([((seed + tier) % 2**31, species.cell_size(tier), 2.0**tier) for tier in tiers])


def _find_candidates(mesh: Mesh, terrain_seed: int, species: Species, first_tier: int) -> _Candidates:
    """Return a species' candidates on a mesh, from `first_tier` and all sparser tiers."""
    numbers, triangles = habitats.triangles_for(species, mesh)
    if not len(triangles):
        return _NO_CANDIDATES
    count = len(mesh.positions)
    marks = mesh.attributes["marks"] if "marks" in mesh.attributes else np.zeros((count, 3), np.float32)
    paint = mesh.attributes.get("paint", _NO_PAINT)
    values = Values(mesh.positions, mesh.normals, marks, mesh.depth[:, None], mesh.light.sky[:, None], paint)
    origin, tiers = tuple(map(float, mesh.origin)), _tiers_of(terrain_seed, species, first_tier)
    owners, rows, corners, table = _table_of_tiers(tuple(values), triangles, origin, tiers)
    if not len(owners):
        return _NO_CANDIDATES
    if mesh.materials is not None:  # blocks have flat faces, each of one material
        a, b, c = mesh.positions[corners].transpose(1, 0, 2)
        normals = np.cross(b - a, c - a)
        table[:, NORMAL] = normals / np.linalg.norm(normals, axis=1, keepdims=True)
        table = np.hstack([table, _ONLY_MATERIAL[mesh.materials[numbers[owners]]]])
    if species.habitat == "DRIP_ROOF" and mesh.materials is None:  # it hangs, so its own up is down
        table[:, NORMAL] *= -1
    torch = np.zeros((len(owners), 3)) if mesh.light.torch is None else mesh.light.torch[corners].mean(axis=1)
    return _Candidates(table, rows[:, REACH], rows[:, FIRST_RANDOM:], torch)


def _join_candidates(parts: Sequence[_Candidates]) -> _Candidates:
    """Return the candidates of several meshes. If any has paint, all have columns for it."""
    tables, *others = zip(*[part for part in parts if len(part.reach)], strict=True)
    table = np.zeros((sum(map(len, tables)), max(each.shape[1] for each in tables)))
    start = 0
    for each in tables:
        table[start : start + len(each), : each.shape[1]] = each
        start += len(each)
    return _Candidates(table, *map(np.concatenate, others))


def _in_shore_beds(field: Field, climate: Climate, parts: Sequence[_Candidates]) -> list[_Candidates]:
    """Return those of each mesh's candidates that stand in a bed along a calm shore."""
    positions = np.concatenate([np.empty((0, 3)), *(part.table[:, POSITION] for part in parts)])
    sizes = np.concatenate([np.empty(0), *(part.random[:, 0] for part in parts)])
    x, y, _ = np.array(positions.T, order="C")
    beds = ramp(-0.05, 0.2, Points(field.generator.seed, x, y).noise(BED_NOISE, BED_SIZE, 2))
    is_kept = sizes < beds  # so that a bed runs out in small plants
    is_kept[is_kept] = is_on_calm_shore(field, positions[is_kept], climate.water_level)
    masks = np.split(is_kept, np.cumsum([len(part.reach) for part in parts]))
    return [_Candidates(*(values[mask] for values in part)) for part, mask in zip(parts, masks, strict=False)]


def _on_generated_surface(field: Field, table: np.ndarray, voxel_sizes: np.ndarray) -> np.ndarray:
    """Return a table with the generator's own height, slope and marks, which all levels of detail agree on.

    Points that do not lie on the generated surface, as in caves or on sculpted ground, stay as they are.
    """
    x, y, z = table[:, POSITION].T.copy()
    surface = field.land.smoothed.surface_at(x, y)
    # How far a mesh may stray from that surface, in metres. Where the user has edited it, little is allowed.
    is_on_surface = abs(z - surface.height) < SMOOTHING + voxel_sizes + surface.crag * NOISE3_PEAK
    if len(edited := np.flatnonzero(field.is_edited(table[:, POSITION]))):
        gaps = z[edited] - field.land.relief(x[edited], y[edited]).height
        is_on_surface[edited] &= abs(gaps) < 0.05 + 0.1 * voxel_sizes[edited]
    is_on_surface &= (table[:, DEPTH] < 0.3 + voxel_sizes) & (
        table[:, MARKS][:, habitats.FLOW] > habitats.IN_CAVE
    )

    _, _, mesh_curvature = table[:, MARKS].T
    curvature = np.where(mesh_curvature > CREST, mesh_curvature, surface.curvature)  # keeps the outcrops
    generated = table.copy()
    generated[:, POSITION] = np.column_stack([x, y, surface.height])
    generated[:, NORMAL] = normals_of(surface, np.arange(len(x)))
    generated[:, MARKS] = np.column_stack([surface.flow, surface.sediment, curvature])
    generated[:, DEPTH] = 0
    return np.where(is_on_surface[:, None], generated, table)


def _chance_to_grow(species: Species, site: Site, density: np.ndarray) -> np.ndarray:
    """Return each candidate's chance, from its materials, the woods and the painted density.

    A density under 1 thins the plants. From 1 to 2, it overrides their liking for woods or for clearings.
    """
    wrong_habitat = 1 - site.wooded if species.woods > 0 else site.wooded
    dislike = wrong_habitat * abs(species.woods)
    return site.right_ground * np.minimum(density, 1) * (1 - dislike * np.minimum(2 - density, 1))


def _is_habitable(species: Species, climate: Climate, judged: np.ndarray, on_mesh: np.ndarray) -> np.ndarray:
    """Return whether each candidate is level, light and dry enough.

    `judged` is the table of the ground that it is judged by, and `on_mesh` of where it would really stand.
    """
    least_normal_z = math.cos(species.max_slope)
    sky = judged[:, SKY]
    is_habitable = judged[:, NORMAL][:, 2] >= least_normal_z
    is_habitable &= on_mesh[:, NORMAL][:, 2] > min(MIN_NORMAL_Z, least_normal_z)
    is_habitable &= sky >= species.min_sky
    if (
        species.distance > FAR_REACHING and species.min_sky and not species.is_rare
    ):  # trees would hide a mouth
        is_habitable &= on_mesh[:, MARKS][:, habitats.FLOW] > habitats.IN_CAVE
    if species.is_land_plant:  # a place without any sky light counts as dry
        is_habitable &= (on_mesh[:, POSITION][:, 2] > climate.water_level + SHORE) | (sky == 0)
        is_habitable &= (judged[:, MARKS][:, 1] > RIVER_BED) | (judged[:, DEPTH] > 1)
    return is_habitable


def scatter(
    field: Field,
    climate: Climate,
    species: Species,
    grounds: Sequence[tuple[Mesh, float, int]],
    flooding: Flooding | None = None,
) -> list[Plants]:
    """Return a species' plants on each of some meshes.

    Each of `grounds` is a mesh, its voxel size, and the densest tier that it needs. `flooding` is as in
    `water_height`.
    """
    by_mesh = [_find_candidates(mesh, field.generator.seed, species, tier) for mesh, _, tier in grounds]
    if species.habitat == "SHORE":
        by_mesh = _in_shore_beds(field, climate, by_mesh)
    counts = [len(each.reach) for each in by_mesh]
    if not sum(counts):
        return [_NO_PLANTS] * len(grounds)
    on_mesh, reach, random, torch = _join_candidates(by_mesh)
    judged = on_mesh
    if species.distance > FAR_REACHING:
        voxel_sizes = np.repeat([voxel_size for _, voxel_size, _ in grounds], counts)
        judged = _on_generated_surface(field, on_mesh, voxel_sizes)

    site = sites_at(judged, climate, species.materials)
    density = field.plants_at(on_mesh[:, POSITION].copy(), is_waterside=species.habitat == "SHORE")[:, 0]
    chance = _chance_to_grow(species, site, density)
    variation, luck = random[:, :3], random[:, 3]
    vigour = habitats.vigour(species, judged)
    chance *= vigour.chance
    variation[:, 0] *= vigour.size
    grows = (luck < chance) & _is_habitable(species, climate, judged, on_mesh)
    if species.is_land_plant:
        in_pits = np.flatnonzero(grows & (on_mesh[:, DEPTH] > SHORE) & (on_mesh[:, SKY] > 0))
        levels = water_height(field, on_mesh[in_pits, POSITION], NO_WATER, FLOOD_VOXEL, flooding)
        grows[in_pits] = np.isnan(levels)
    plants = Plants(
        positions=on_mesh[grows, POSITION],
        normals=on_mesh[grows, NORMAL].astype(np.float32),
        reach=reach[grows].astype(np.float32),
        random=variation[grows].astype(np.float32),
        tints=site.grass_tint[grows].astype(np.float32),
        sky=judged[grows, SKY].astype(np.float32),
        torch=torch[grows].astype(np.float32),
    )
    # Where each mesh's candidates begin and end gives where its plants do.
    plants_before = np.append(0, grows.cumsum())
    bounds = plants_before[np.cumsum([0, *counts])].tolist()
    return [plants.take(slice(start, end)) if start < end else _NO_PLANTS for start, end in pairwise(bounds)]
