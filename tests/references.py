"""Slow, obvious versions of the kernels."""

from collections import deque
from itertools import pairwise, product

import numpy as np

from karst.core.basics import noise
from karst.core.erosion import simulation as model
from karst.core.shading.cover import ShadedPoint
from karst.core.shading.geology import Bedding
from karst.core.shading.ground import ground
from karst.core.shading.materials import MATERIALS, TEMPERATE, Materials
from shading_reference import Arrays

CORNERS = np.array(list(product((0, 1), repeat=3)))


def gradient_noise(seed, point):
    """Eight corners, each a random slope, blended by a smoothstep."""
    cell = np.floor(point).astype(int)
    fraction = point - cell
    blend = fraction * fraction * (3 - 2 * fraction)
    total = 0.0
    for corner in CORNERS:
        with np.errstate(over="ignore"):
            hashed = noise.lattice_hash.py_func(seed, *(cell + corner))
        slope = np.array([(int(hashed) >> shift & 1023) / 511.5 - 1 for shift in (22, 12, 2)])
        total += np.prod(np.where(corner, blend, 1 - blend)) * (slope @ (fraction - corner))
    return total


def surface_nets(samples):
    """Each quad, as its four vertices in order seen from the air. `samples` is indexed [z, y, x] from -1."""

    def density(point):
        return float(samples[tuple(point[::-1] + 1)])

    def vertex(cell):
        crossings = []
        for corner, step in product(CORNERS, np.eye(3, dtype=int)):
            if not corner @ step:
                a, b = density(cell + corner), density(cell + corner + step)
                if (a > 0) != (b > 0):
                    crossings.append(cell + corner + step * a / (a - b))
        return np.mean(crossings, axis=0).clip(cell + 1 / 1024, cell + 1023 / 1024)

    quads = []
    rock = samples.T > 0
    for axis in range(3):
        _, u, v = np.roll(np.eye(3, dtype=int), -axis, axis=0)
        for start in np.argwhere((rock != np.roll(rock, -1, axis))[1:33, 1:33, 1:33]):
            quad = [vertex(cell) for cell in (start - u - v, start - v, start, start - u)]
            quads.append(quad if density(start) > 0 else quad[::-1])
    return np.array(quads)


def sky_light(density, positions, normals, top):
    """The rules, node by node. NaN for a vertex with no air node round its probe."""
    probes = (positions + 1.5 * normals) / 2
    low = np.floor(probes.min(axis=0)).astype(int) - 9
    high = np.ceil(probes.max(axis=0)).astype(int) + 10
    high[2] = max(high[2], top // 2)
    nodes = np.stack(np.meshgrid(*map(np.arange, low, high), indexing="ij"), axis=-1)
    air = density(nodes.reshape(-1, 3) * 2.0).reshape(nodes.shape[:3]) < -1
    is_open = np.logical_and.accumulate(air[:, :, ::-1], axis=2)[:, :, ::-1]
    steps = np.where(is_open, 0, 8)
    shaded = air & ~is_open
    beside_shade = np.any([np.roll(shaded, shift, axis) for shift in (-1, 1) for axis in range(3)], axis=0)
    queue = deque(map(tuple, np.argwhere(is_open & beside_shade)))
    while queue:
        node = queue.popleft()
        for axis, shift in product(range(3), (-1, 1)):
            near = (*node[:axis], node[axis] + shift, *node[axis + 1 :])
            if 0 <= near[axis] < air.shape[axis] and air[near] and steps[near] > steps[node] + 1:
                steps[near] = steps[node] + 1
                queue.append(near)
    cells = np.floor(probes).astype(int)
    total = weights = 0
    for corner in CORNERS:
        node = tuple((cells + corner - low).T)
        weight = np.prod(np.where(corner, probes - cells, 1 - probes + cells), axis=1) * air[node]
        total, weights = total + weight * (1 - steps[node] / 8), weights + weight
    return np.where(weights > 0, total / np.maximum(weights, 1e-30), np.nan)


def distance_to_path(points, path):
    path = np.array(path, float)
    distances = [np.linalg.norm(points - path[0], axis=1)]
    for start, end in pairwise(path):
        along = np.clip((points - start) @ (end - start) / ((end - start) @ (end - start)), 0, 1)
        distances.append(np.linalg.norm(points - start - along[:, None] * (end - start), axis=1))
    return np.min(distances, axis=0)


def ray_hits(corners, origin, direction):
    """The distances to all (n, 3, 3) triangles that a ray passes through, rising, and their normals."""
    a, b, c = np.moveaxis(corners - origin, 1, 0)
    sides = np.array([np.cross(p, q) @ direction for p, q in ((a, b), (b, c), (c, a))])
    through = (sides > 0).all(axis=0) | (sides < 0).all(axis=0)
    normals = np.cross(b - a, c - a)[through]
    distances = (normals * a[through]).sum(axis=1) / (normals @ direction)
    order = [row for row in distances.argsort() if distances[row] > 0]
    return distances[order], (normals / np.linalg.norm(normals, axis=1, keepdims=True))[order]


def steps_from(air, sources, most=99):
    """The fewest steps through air from any source to each cell, up to `most`."""
    steps = np.where(sources, 0, most)
    for _ in range(most):
        padded = np.pad(steps, 1, constant_values=most)
        near = np.min([np.roll(padded, way, axis) for way in (-1, 1) for axis in range(3)], axis=0)
        steps = np.where(air, np.minimum(steps, near[1:-1, 1:-1, 1:-1] + 1), most)
    return steps


def block_sky(rock):
    """The light of each cell, indexed [x, y, z]."""
    is_open = np.logical_and.accumulate(~rock[:, :, ::-1], axis=2)[:, :, ::-1]
    return 1 - steps_from(~rock, is_open, 16) / 16


def run_off(grid, receivers, strength):
    """From the highest cell to the lowest. Pits only collect."""
    height, load, exposure = grid.height.reshape(-1), grid.load.reshape(-1), grid.exposure.reshape(-1)
    water, rate = np.ones(len(height)), model.INCISION * strength
    for at in np.argsort(-height):
        below = receivers.ravel()[at]
        if below != at:
            drop = height[at] - height[below]
            graded = min(load[at] / (water[at] * rate * model.CAPACITY), model.STEEPEST_FAN * grid.cell)
            power = (
                rate
                * min(water[at] ** 0.5, model.CATCHMENT / grid.cell)
                * water[at]
                / (water[at] + model.RILL)
            )
            change = (
                min((graded - drop) * (0.5 if drop < graded else min(power, 0.25)), load[at]) * exposure[at]
            )
            height[at] += change
            load[below] += load[at] - change
            water[below] += water[at]
    grid.flow[:] = water.reshape(grid.flow.shape)


def ground_colour(xy, material=None, climate=TEMPERATE, colours=None):
    """What the rules give level ground at height 0, painted with one material or not at all."""
    normals = np.tile((0.0, 0.0, 1.0), (len(xy), 1))
    spot = ShadedPoint(np.column_stack([xy, np.zeros(len(xy))]), normals, 0.0, 1.0, 0 * normals)
    paint = Materials(*(1.0 * (np.asarray(material) == name).reshape(-1, 1) for name in MATERIALS))
    colours = Materials(*map(np.array, colours or (each.colour for each in MATERIALS.values())))
    m, sizes = Arrays(normals), Materials(*[1.0] * len(MATERIALS))
    smooth_rock = Bedding(*(m.vector(*each) for each in Bedding()))
    return ground(m, spot, paint, climate, colours, sizes, smooth_rock, 0.0).color


def mesh_distances(places, corners):
    """To the nearest of (m, 3, 3) triangles: by least squares on each face, edge and corner."""
    least = np.full(len(places), np.inf)
    for triangle in corners:
        for chosen in ([0], [1], [2], [0, 1], [1, 2], [2, 0], [0, 1, 2]):
            start, ways = triangle[chosen[0]], triangle[chosen[1:]] - triangle[chosen[0]]
            shares = (
                (places - start) @ np.linalg.pinv(ways, 1e-9) if len(ways) else np.zeros((len(places), 0))
            )
            distances = np.linalg.norm(start + shares @ ways - places, axis=1)
            least = np.where(
                (shares >= 0).all(axis=1) & (shares.sum(axis=1) <= 1), np.minimum(least, distances), least
            )
    return least


def coverage(texels, size):
    """How many of (m, 3, 2) triangles each texel's middle is well inside, and the last of them."""
    counts, owners = np.zeros((2, *size[::-1]), int)
    for row, corners in enumerate(texels):
        (left, low), (right, high) = corners.min(axis=0).astype(int), corners.max(axis=0).astype(int) + 1
        y, x = np.mgrid[low:high, left:right]
        weights = np.stack([x + 0.5, y + 0.5, 1 + 0 * x], axis=-1) @ np.linalg.inv(
            np.column_stack([corners, np.ones(3)])
        )
        inside = weights.min(axis=-1) > 1e-4
        counts[y[inside], x[inside]] += 1
        owners[y[inside], x[inside]] = row
    return counts, owners
