"""The open ground where it is bare rock: generator 1's crags, broken into blocks.

Kernels here take `Samples`, each of which is one height over a point of a `Surface`.
"""

from typing import NamedTuple

import numpy as np

from ...basics.jit import helper, inline, kernel, quick_kernel
from ...basics.noise import ALONG_Z, VALUE, Axes, fill_row, make_sheets, noise3_points
from ...basics.scalars import (
    ONE,
    TWO,
    ZERO,
    Real,
    clamp,
    distance_bound,
    f32,
    higher,
    i64,
    lower,
    smoothstep,
)
from ...shading.geology import Geology
from .. import joints
from ..noises import noise_seed
from ..relief import Relief
from ..surface import EAST, FIRST_FAR_PROBE, NORTH, SOUTH, STENCIL, WEST, Stencils, Surface
from ..v1 import crags

BARE = (0.12, 0.34)  # the range of `Relief.cliff` over which the rock becomes jointed
STEEPEST_EASE = 1.5  # the greatest slope of a smoothstep
HIGHEST_LEDGE = 24.0  # m: the most that blocks move the ground up or down, which they do on a wall
NOTCH_DEPTH, NOTCH_HEIGHT = 2.6, 3.2  # m: how far waves undercut a cliff, and how far up and down
RIM_STEP = 1.0  # m by which blocks may be missing even from level rock
FAR_PROBE = 8**0.5 * STENCIL  # m
CRAG_SLOPE = 0.09  # that each metre of crags adds, since they move a point along its bent profile
USUAL_REACH = 5.0  # m that blocks move the ground by
SPREAD_SHARE = 0.15  # of `Surface.spread`, which a distance from the profile has allowed for already
HALVINGS = 4  # of the range of heights in which far ground is sought
NEAR_FACE = (1.0, 3.0)  # the range of depths over which a vertex ceases to be on the blocks, in metres
ALL_SAMPLES = np.empty((0, 0), np.int64)  # stands for words that mark every sample of a grid


class Samples(NamedTuple):
    """Places at which a surface is sampled."""

    rows: np.ndarray  # the number of the surface's point that each lies over
    x: np.ndarray
    y: np.ndarray
    z: np.ndarray


@quick_kernel
def nearest_points(vertices: np.ndarray, width: int) -> np.ndarray:
    """Return the row of a grid's point that is nearest to each vertex, in voxels from its second sample."""
    rows = np.empty(len(vertices), np.int64)
    for n in range(len(rows)):
        rows[n] = i64(vertices[n, 1] + f32(1.5)) * width + i64(vertices[n, 0] + f32(1.5))
    return rows


@inline
def _amount(geology: Geology, cliff: Real) -> Real:
    return f32(geology.jointing) * smoothstep(BARE[0], BARE[1], cliff)


@inline
def _steepness(surface: Surface, i: int) -> Real:
    """Return the metres of depth under point `i` that make one of distance, without any crags."""
    return np.sqrt(ONE + surface.slope_x[i] * surface.slope_x[i] + surface.slope_y[i] * surface.slope_y[i])


@inline
def _rise(rises: tuple, along: Real, across: Real) -> Real:
    """Return the rise in a direction, from those in four: against and along one axis, and then the other."""
    return abs(along) * (rises[1] if along > ZERO else rises[0]) + abs(across) * (
        rises[3] if across > ZERO else rises[2]
    )


@kernel
def mark_jointed(geology: Geology, relief: Relief, stencils: Stencils, surface: Surface) -> None:
    """Fill in how far a surface is jointed, and its profile there."""
    steps, heights = stencils.steps, relief.height
    scale = f32(STENCIL / stencils.size)  # from afar, the probes lie further apart
    for i, at in enumerate(stencils.centres):
        amount = _amount(geology, relief.cliff[at])
        # Where the blocks fade in, they move the ground more from step to step.
        fading = ZERO
        for probe in range(1, len(steps)):
            cliff = relief.cliff[at + steps[probe]]
            change = abs(_amount(geology, cliff) - amount)
            # That may all happen within a small part of the way, which the cliff's own change tells.
            narrowing = abs(cliff - relief.cliff[at]) * f32(STEEPEST_EASE / (BARE[1] - BARE[0]))
            change = higher(change + TWO * change**3, narrowing * lower(TWO * change, f32(geology.jointing)))
            fading = higher(fading, change * f32(1 / FAR_PROBE if probe >= FIRST_FAR_PROBE else 1 / STENCIL))
        slope = fading * f32(USUAL_REACH) + amount * surface.crag[i] * f32(CRAG_SLOPE)
        surface.spread[i] += slope * _steepness(surface, i)
        if amount == ZERO:
            # Beside a wall, the deepest recess may begin at once.
            surface.spread[i] += fading * f32(HIGHEST_LEDGE) * smoothstep(1.1, 1.8, _steepness(surface, i))
            continue
        here = heights[at]
        west, east = (heights[at + steps[WEST]] - here) * scale, (heights[at + steps[EAST]] - here) * scale
        south, north = (
            (heights[at + steps[SOUTH]] - here) * scale,
            (heights[at + steps[NORTH]] - here) * scale,
        )
        if len(steps) > FIRST_FAR_PROBE:
            south_west, south_east = heights[at + steps[-4]] - here, heights[at + steps[-3]] - here
            north_west, north_east = heights[at + steps[-2]] - here, heights[at + steps[-1]] - here
        else:
            south_west, south_east = TWO * (south + west), TWO * (south + east)
            north_west, north_east = TWO * (north + west), TWO * (north + east)
        x = north_east - south_west + south_east - north_west + TWO * (east - west)
        y = north_east - south_west - south_east + north_west + TWO * (north - south)
        length = np.sqrt(x * x + y * y) + f32(0.5)  # on a crest, no way is uphill
        x, y = x / length, y / length
        near, far = (west, east, south, north), (south_west, north_east, south_east, north_west)
        along, across = (x + y) * f32(0.5**0.5), (y - x) * f32(0.5**0.5)
        surface.jointed[i], surface.uphill_x[i], surface.uphill_y[i] = amount, x, y
        surface.below[i], surface.above[i] = _rise(near, -x, -y), _rise(near, x, y)
        surface.far_below[i], surface.far_above[i] = _rise(far, -along, -across), _rise(far, along, across)
        # Blocks keep within the heights that the ground has close by, so that none hovers over a rim.
        most = amount * f32(HIGHEST_LEDGE)
        surface.ledge[i] = clamp(higher(surface.above[i], surface.far_above[i]), ZERO, most)
        surface.recess[i] = clamp(f32(RIM_STEP) - lower(surface.below[i], surface.far_below[i]), ZERO, most)
        # Where their amount holds them back, they rise as fast as that does.
        held_back = smoothstep(0.7, 1.0, higher(surface.ledge[i], surface.recess[i]) / most)
        surface.spread[i] += held_back * fading * f32(HIGHEST_LEDGE)


@inline
def _to_segment(start: tuple[Real, Real], end: tuple[Real, Real], height: Real) -> Real:
    """Return the squared distance from a height over the profile's middle to one of its straight parts."""
    run, rise = end[0] - start[0], end[1] - start[1]
    x, z = -start[0], height - start[1]
    share = clamp((x * run + z * rise) / (run * run + rise * rise), ZERO, ONE)
    return (x - share * run) ** 2 + (z - share * rise) ** 2


@inline
def _from_profile(heights: tuple, depth: Real) -> Real:
    """Return the signed distance from a profile, whose four heights run uphill, at a depth under its middle.

    A depth over the slope would not do: it takes a wall to go on past its rim.
    """
    near, far = f32(STENCIL), f32(FAR_PROBE)
    middle, below, above = (ZERO, ZERO), (-near, heights[1]), (near, heights[2])
    downhill = lower(_to_segment(middle, below, -depth), _to_segment(below, (-far, heights[0]), -depth))
    uphill = lower(_to_segment(middle, above, -depth), _to_segment(above, (far, heights[3]), -depth))
    distance = np.sqrt(lower(downhill, uphill))
    return distance if depth > ZERO else -distance


@inline
def _notch(geology: Geology, z: Real) -> Real:
    """Return how far waves have cut into a cliff at a height."""
    over = (z - f32(geology.notch_level)) * f32(1 / NOTCH_HEIGHT)
    return f32(NOTCH_DEPTH) * higher(ONE - abs(over), ZERO)


@helper
def _broken(
    geology: Geology, surface: Surface, at: Samples, up: float, depths: np.ndarray, is_rough: bool
) -> np.ndarray:
    """Return the distances from the blocks, for samples at some depths under the crags.

    `up` is -1 if the surface's heights are upside down, and otherwise 1. If it `is_rough`, only the signs are
    exact.
    """
    rows, x, y, z = at
    count = len(rows)
    folded, faces = np.empty((3, count)), np.empty((5, count), f32)
    xs, ys, zs = folded[0], folded[1], folded[2]
    amounts, inward_x, inward_y, inward_z, whole = faces[0], faces[1], faces[2], faces[3], faces[4]
    fold, inward = (0.0, 0.0, 0.0), (ZERO, ZERO, ZERO)
    profiles = np.empty((4, count), f32)
    for n in range(count):
        i = np.uint64(rows[n])
        if not n or rows[n] != rows[n - 1]:
            fold = joints.fold_at(x[n], y[n])
            slope = (surface.far_above[i] - surface.far_below[i]) * f32(0.5 / FAR_PROBE)
            cosine = ONE / np.sqrt(ONE + slope * slope)
            inward = (
                surface.uphill_x[i] * slope * cosine,
                surface.uphill_y[i] * slope * cosine,
                -f32(up) * cosine,
            )
        xs[n], ys[n], zs[n] = x[n] + fold[0], y[n] + fold[1], z[n] * up + fold[2]
        amounts[n], (inward_x[n], inward_y[n], inward_z[n]) = surface.jointed[i], inward
        profiles[0, n], profiles[1, n] = surface.far_below[i], surface.below[i]
        profiles[2, n], profiles[3, n] = surface.above[i], surface.far_above[i]
    for n in range(count):
        profile = profiles[0, n], profiles[1, n], profiles[2, n], profiles[3, n]
        whole[n] = _from_profile(profile, depths[n]) - amounts[n] * _notch(geology, f32(z[n] * up))

    # These loops read only arrays of their own length, so that they are vectorised.
    out = np.empty(count, f32)
    if is_rough:
        for n in range(count):
            face = joints.face_of(geology, amounts[n], (inward_x[n], inward_y[n], inward_z[n]))
            place = joints.place_in(geology, xs[n], ys[n], zs[n])
            out[n] = joints.own_value(geology, face, place, whole[n]) / face.gain
        return out
    # Positions are float64, which would halve the width of the vectors in the long loop.
    firsts, rests = np.empty((3, count), np.int32), np.empty((4, count), f32)
    first_u, first_v, first_w = firsts[0], firsts[1], firsts[2]
    u, v, w, stretch = rests[0], rests[1], rests[2], rests[3]
    for n in range(count):
        first_u[n], first_v[n], first_w[n], u[n], v[n], w[n], stretch[n] = joints.place_in(
            geology, xs[n], ys[n], zs[n]
        )
    for n in range(count):
        face = joints.face_of(geology, amounts[n], (inward_x[n], inward_y[n], inward_z[n]))
        place = joints.Place(first_u[n], first_v[n], first_w[n], u[n], v[n], w[n], stretch[n])
        out[n] = joints.jointed(geology, face, place, whole[n])
    return out


@inline
def _within_reach(surface: Surface, i: int, broken: Real, depth: Real) -> Real:
    """Return a depth under the blocks, kept within their reach of the `depth` under the crags."""
    return clamp(broken, depth - surface.recess[i], depth + surface.ledge[i])


@kernel
def distances(geology: Geology, surface: Surface, at: Samples, up: float, limit: float) -> np.ndarray:
    """Return the least distances to the surface, cut off at `limit`. They are positive in rock."""
    rows, x, y, z = at
    seed = i64(noise_seed(geology.seed, crags.CRAG_NOISE))
    u, v, w = crags.crag_space(x, y, z)
    value, dx, dy, dz = [noise3_points(seed, u, v, w, part) for part in range(VALUE, ALONG_Z + 1)]
    depths = np.empty(len(rows), f32)
    for n in range(len(rows)):
        depths[n] = crags.depth_at(surface, rows[n], f32(z[n]), value[n])
    out = _broken(geology, surface, at, up, depths, False)
    for n in range(len(rows)):
        i = rows[n]
        gx = surface.slope_x[i] + surface.crag[i] * dx[n] * f32(1 / crags.CRAG_WIDTH)
        gy = surface.slope_y[i] + surface.crag[i] * dy[n] * f32(1 / crags.CRAG_WIDTH)
        gz = surface.crag[i] * dz[n] * f32(1 / crags.CRAG_HEIGHT) - ONE
        slope = np.sqrt(gx * gx + gy * gy + gz * gz)
        gradient = slope + surface.spread[i]
        per_metre = lower(slope, _steepness(surface, i)) + f32(SPREAD_SHARE) * surface.spread[i]
        depth = _within_reach(surface, i, out[n] * per_metre, depths[n])
        bend = surface.bulge[i] if depth > ZERO else surface.hollow[i]
        out[n] = clamp(distance_bound(depth, gradient, bend), -f32(limit), f32(limit))
    return out


@kernel
def rough_distances(geology: Geology, surface: Surface, at: Samples, up: float, limit: float) -> np.ndarray:
    """Return values with the signs of `distances` that cost less, and are no bound on the distance.

    They are usually closer to it, since they do not stop at half a block.
    """
    rows, x, y, z = at
    u, v, w = crags.crag_space(x, y, z)
    depths = noise3_points(i64(noise_seed(geology.seed, crags.CRAG_NOISE)), u, v, w, i64(VALUE))
    for n in range(len(rows)):
        depths[n] = crags.depth_at(surface, rows[n], f32(z[n]), depths[n])
    out = _broken(geology, surface, at, up, depths, True)
    for n in range(len(rows)):
        steepness = _steepness(surface, rows[n])
        depth = _within_reach(surface, rows[n], out[n] * steepness, depths[n])
        out[n] = clamp(depth / steepness, -f32(limit), f32(limit))
    return out


@kernel
def mark_vertices(
    geology: Geology, surface: Surface, grid: tuple, up: float, vertices: np.ndarray, depths: np.ndarray
) -> np.ndarray:
    """Return how jointed some vertices are, and turn their depths under the crags into those in the blocks.

    A face that stands back is as much the surface as any, and not a cave's wall. `grid` is the corner, the
    voxel and the width, as in `crags.depths_and_marks`, and `up` is as in `_broken`.
    """
    corner, voxel, width = grid
    rows, chosen, count = nearest_points(vertices, width), np.empty(len(vertices), np.int64), 0
    for n in range(len(rows)):
        chosen[count] = n
        count += (surface.jointed[rows[n]] > ZERO) & (depths[n] > ZERO)
    own_rows, places, own_depths = np.empty(count, np.int64), np.empty((3, count)), np.empty(count, f32)
    for i, n in enumerate(chosen[:count]):
        own_rows[i], own_depths[i] = rows[n], depths[n]
        for axis in range(3):
            places[axis, i] = (vertices[n, axis] + corner[axis]) * voxel
        places[2, i] *= up
    inside = _broken(
        geology, surface, Samples(own_rows, places[0], places[1], places[2]), up, own_depths, True
    )
    for i, n in enumerate(chosen[:count]):
        depths[n] = lower(depths[n], higher(inside[i] - f32(voxel), ZERO) * TWO)
    jointed = np.empty(len(rows), f32)
    for n in range(len(rows)):
        on_face = clamp((f32(NEAR_FACE[1]) - depths[n]) / f32(NEAR_FACE[1] - NEAR_FACE[0]), ZERO, ONE)
        jointed[n] = surface.jointed[rows[n]] * on_face
    return jointed


@helper
def _samples_of(axes: Axes, rows: np.ndarray, layers: np.ndarray) -> Samples:
    """Return the samples of a grid that lie over some of its points, each in one of its layers."""
    xs, ys, zs = axes
    x, y, z = np.empty(len(rows)), np.empty(len(rows)), np.empty(len(rows))
    for n in range(len(rows)):
        x[n], y[n], z[n] = xs[rows[n] % len(xs)], ys[rows[n] // len(xs)], zs[layers[n]]
    return Samples(rows, x, y, z)


@helper
def samples_in_bands(axes: Axes, bands: np.ndarray, marked: np.ndarray) -> tuple[np.ndarray, Samples]:
    """Return a grid's samples between a low and a high height over each point, and first each one's layer.

    Only those count that the words `marked` have a bit for, unless there are no words.
    """
    xs, _, zs = axes
    rows, layers = [i64(0) for _ in range(0)], [i64(0) for _ in range(0)]
    for i in range(len(bands)):
        if bands[i, 0] < bands[i, 1]:
            y, x = divmod(i, len(xs))
            for k in range(np.searchsorted(zs, bands[i, 0]), np.searchsorted(zs, bands[i, 1])):
                if not len(marked) or marked[k, y] >> x & 1:
                    rows.append(i)
                    layers.append(k)
    layer_array = np.array(layers)
    return layer_array, _samples_of(axes, np.array(rows), layer_array)


@kernel
def near_surface(
    surface: Surface, axes: Axes, limit: float, marked: np.ndarray
) -> tuple[np.ndarray, Samples]:
    """Return the `samples_in_bands` that may be within `limit` of jointed rock."""
    bands = np.zeros((len(surface.height), 2))
    for i in range(len(bands)):
        if surface.jointed[i] > ZERO:
            bands[i, 0], bands[i, 1] = crags.band_at(surface, i, limit)
    return samples_in_bands(axes, bands, marked)


@inline
def _is_among_blocks(surface: Surface, i: int, depth: Real) -> bool:
    """Return whether blocks may change the sign at some depth under the crags."""
    return (-surface.ledge[i] < depth) & (depth <= surface.recess[i]) & (surface.jointed[i] > ZERO)


@kernel
def mend_signs(geology: Geology, surface: Surface, axes: Axes, span: tuple, rock: np.ndarray) -> None:
    """Turn the `rock_rows` of a grid's crags into those of its blocks. The surface lies within `span`."""
    xs, ys, zs = axes
    first, end = np.searchsorted(zs, span[0]), np.searchsorted(zs, span[1])
    if first >= end:
        return
    seed = i64(noise_seed(geology.seed, crags.CRAG_NOISE))
    sheets = make_sheets(seed, crags.crag_space(xs, ys, zs[first:end]), i64(VALUE))
    grid = np.empty((end - first, len(surface.height)), f32)
    count = 0
    for k in range(first, end):
        layer, z = grid[k - first], f32(zs[k])
        fill_row(sheets, k - first, False, layer)
        for i in range(len(layer)):
            layer[i] = crags.depth_at(surface, i, z, layer[i])
            count += _is_among_blocks(surface, i, layer[i])
    rows, layers, depths = (
        np.empty(count + 1, np.int64),
        np.empty(count + 1, np.int64),
        np.empty(count + 1, f32),
    )
    count = 0
    for i in range(grid.shape[1]):
        for k in range(first, end if surface.jointed[i] > ZERO else first):
            rows[count], layers[count], depths[count] = i, k, grid[k - first, i]
            count += _is_among_blocks(surface, i, depths[count])  # otherwise the next overwrites it
    at = _samples_of(axes, rows[:count], layers[:count])
    set_signs(at.rows, layers[:count], _broken(geology, surface, at, 1.0, depths[:count], True), rock)


@kernel
def set_signs(rows: np.ndarray, layers: np.ndarray, densities: np.ndarray, rock: np.ndarray) -> None:
    """Write the signs of some samples into a square grid's `rock_rows`."""
    for n in range(len(rows)):
        y, x = divmod(rows[n], rock.shape[1])
        rock[layers[n], y] = rock[layers[n], y] & ~(1 << x) | i64(densities[n] > ZERO) << x


@helper
def _rises(geology: Geology, folded: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """Return how far the blocks lie over some points of even slopes. The rows are as in `_broken`."""
    xs, ys, zs = folded[0], folded[1], folded[2]
    amounts, inward_x, inward_y, inward_z = faces[0], faces[1], faces[2], faces[3]
    rises = np.zeros(len(xs), f32)
    for halving in range(HALVINGS):
        step = f32(USUAL_REACH * 0.4 * 0.5**halving)
        for n in range(len(rises)):
            face = joints.face_of(geology, amounts[n], (inward_x[n], inward_y[n], inward_z[n]))
            place = joints.place_in(geology, xs[n], ys[n], zs[n] + rises[n])
            is_rock = joints.own_value(geology, face, place, rises[n] * inward_z[n]) > ZERO
            rises[n] -= (step if is_rock else -step) * amounts[n] / inward_z[n]
    return rises


@kernel
def far_heights(geology: Geology, relief: Relief, axes: tuple, heights: np.ndarray) -> None:
    """Move an even grid's flat array of heights, in place, onto the blocks."""
    xs, ys = axes
    land, width = relief.height, len(xs)
    rows = np.flatnonzero(relief.cliff > f32(BARE[0]))
    if not len(rows):
        return
    folded, faces, limits = (
        np.empty((3, len(rows))),
        np.empty((4, len(rows)), f32),
        np.empty((len(rows), 2), f32),
    )
    # Each part of the fold is the same along a row, a column or a diagonal.
    by_row = [joints.fold_at(0.0, y)[0] for y in ys]
    by_column = [joints.fold_at(x, 0.0)[1] for x in xs]
    by_diagonal = [joints.fold_at(x, ys[0])[2] for x in xs] + [joints.fold_at(xs[-1], y)[2] for y in ys[1:]]
    for n, at in enumerate(rows):
        j, i = divmod(i64(at), width)
        west, east, south, north = (
            max(i - 1, 0),
            min(i + 1, width - 1),
            max(j - 1, 0),
            min(j + 1, len(ys) - 1),
        )
        beside = (
            land[j * width + west],
            land[j * width + east],
            land[south * width + i],
            land[north * width + i],
        )
        slope_x = (beside[1] - beside[0]) / f32(xs[east] - xs[west])
        slope_y = (beside[3] - beside[2]) / f32(ys[north] - ys[south])
        cosine = ONE / np.sqrt(ONE + slope_x * slope_x + slope_y * slope_y)
        fold = by_row[j], by_column[i], by_diagonal[i + j]
        folded[0, n], folded[1, n], folded[2, n] = xs[i] + fold[0], ys[j] + fold[1], heights[at] + fold[2]
        faces[0, n] = _amount(geology, relief.cliff[at])
        faces[1, n], faces[2, n], faces[3, n] = slope_x * cosine, slope_y * cosine, -cosine
        limits[n, 0], limits[n, 1] = lower(min(beside) - land[at], ZERO), higher(max(beside) - land[at], ZERO)
    for n, rise in enumerate(_rises(geology, folded, faces)):
        heights[rows[n]] += clamp(rise, limits[n, 0], limits[n, 1])
