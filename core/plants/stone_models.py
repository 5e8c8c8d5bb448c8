"""Boulders, fallen blocks and small dripstone, in metres. The bare numbers are artistic tuning."""

from itertools import combinations

import numpy as np

from .model_parts import UP, Model, Part, Random, level_directions, sphere, tube, unit

ROOT = 0.5  # m by which dripstone goes on into the rock


def boulder(random: Random) -> Model:
    """Return a boulder that is about 2 m long: a ball that is cut by random planes, and made lumpy."""
    plane_normals = unit(random.normal(size=(26, 3)))
    plane_distances = random.uniform(0.62, 0.95, 26)
    waves = random.normal(0, 7, (24, 3))
    half_sizes = random.uniform((0.9, 0.65, 0.5), (1.3, 0.9, 0.8))

    def make_parts(divisions: int) -> list[Part]:
        points, triangles = sphere(divisions)
        to_planes = plane_distances / np.maximum(points @ plane_normals.T, 0.3)
        radii = to_planes.min(axis=1).clip(0, 1.15)
        lumps = np.sin(points @ waves.T + waves[:, 0]).mean(axis=1)
        positions = points * (radii + 0.05 * lumps)[:, None] * half_sizes + UP * 0.12
        return [Part("stone", positions, triangles, shade=0.3 + radii * 0.85)]

    return Model(fine=make_parts(4), light=make_parts(2))


def _solid_within(normals: np.ndarray, distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the corners and the triangles of the convex solid behind some planes."""
    triples = np.array(list(combinations(range(len(normals)), 3)))
    meetings = np.linalg.solve(normals[triples], distances[triples][..., None])[..., 0]
    is_corner = (meetings @ normals.T < distances + 1e-9).all(axis=1)
    corners, triples = meetings[is_corner], triples[is_corner]
    triangles = []
    for plane, normal in enumerate(normals):
        face = np.flatnonzero((triples == plane).any(axis=1))
        if len(face):
            spokes = corners[face] - corners[face].mean(axis=0)
            face = face[np.arctan2(np.cross(spokes[0], spokes) @ normal, spokes @ spokes[0]).argsort()]
            triangles += [(face[0], face[i], face[i + 1]) for i in range(1, len(face) - 1)]
    return corners, np.array(triangles)


def block(random: Random) -> Model:
    """Return a fallen block that is about 2 m long, with chipped edges. It lies tilted and half buried."""
    half_sizes = random.uniform((0.8, 0.55, 0.4), (1.2, 0.8, 0.65))
    sides = unit(np.vstack([np.eye(3), -np.eye(3)]) + random.normal(0, 0.11, (6, 3)))
    chips = unit(random.normal(size=(14, 3)))
    chip_distances = abs(chips) @ half_sizes * random.uniform(0.7, 0.92, len(chips))
    normals, distances = np.vstack([sides, chips]), np.concatenate([half_sizes, half_sizes, chip_distances])
    up = unit(UP + random.normal(0, 0.3, 3))
    forward = unit(np.cross(up, (1, 0, 0)))
    axes = np.array([np.cross(forward, up), forward, up])

    def make_parts(planes: int) -> list[Part]:
        corners, triangles = _solid_within(normals[:planes], distances[:planes])
        return [Part("rubble", corners @ axes + UP * 0.1, triangles)]

    return Model(fine=make_parts(len(normals)), light=make_parts(10))


def _spike(random: Random, root: np.ndarray, length: float, radii: list[float], is_fine: bool) -> Part:
    """Return a knobbly spike that rises by `length`, with `radii` at even steps from its root to its tip."""
    shares = np.linspace(0, 1, 14 if is_fine else 3)
    girths = np.interp(shares, np.linspace(0, 1, len(radii)), radii) * random.uniform(0.85, 1.15, len(shares))
    rises = np.array(
        [-np.sign(length) * ROOT, *(shares * length), length + np.sign(length) * 0.7 * girths[-1]]
    )
    return tube(
        "calcite", root + UP * rises[:, None], np.array([girths[0], *girths, 1e-3]), 8 if is_fine else 4
    )


def _curtain(random: Random, length: float, steps: int) -> Part:
    """Return a thin, folded sheet that hangs along a wavy line."""
    along = np.linspace(-1, 1, steps)
    folds = np.sin(along * random.uniform(9, 13) + 2 * np.sin(along * 3.1))
    drops = length * (1 - along * along) ** 0.7 * (0.72 + 0.2 * along + 0.14 * folds)
    rows = [
        np.column_stack([0.75 * along, 0.2 * along * along + swing * folds, rise - share * drops])
        for swing, rise, share in ((0.03, ROOT, 0), (0.08, 0, 0.45), (0.12, 0, 1))
    ]
    here = np.array([row * steps + step for row in range(2) for step in range(steps - 1)])
    quads = np.column_stack([here, here + 1, here + steps + 1, here, here + steps + 1, here + steps])
    return Part("calcite", np.concatenate(rows), quads.reshape(-1, 3), np.repeat([0.7, 1.0, 1.3], steps))


def _roots(random: Random, count: int, spread: float) -> np.ndarray:
    return level_directions(random.uniform(0, 2 * np.pi, count)) * spread * random.uniform(0.2, 1, (count, 1))


def stalactites(random: Random) -> Model:
    """Return what hangs from about 1 m of a cave's roof: cones, straws, and sometimes a curtain."""
    has_curtain = random.uniform() < 0.5
    fine, light = [], []
    if has_curtain:
        fine, light = [_curtain(random, 1.5, 60)], [_curtain(random, 1.5, 9)]
    for root in _roots(random, 2 if has_curtain else 5, 0.5):
        length = 0.35 + 1.5 * random.uniform() ** 2
        radii = [length * share + 0.008 for share in (0.11, 0.055, 0.035, 0.018, 0.0)]
        fine.append(_spike(random, root, -length, radii, is_fine=True))
        light.append(_spike(random, root, -length, radii, is_fine=False))
    for root in _roots(random, 14, 0.7):
        ends = root + UP * np.array([[ROOT], [-random.uniform(0.2, 1.3)]])
        fine.append(tube("calcite", ends, np.array([0.012, 0.007]), 3)._replace(shade=1.4))
    return Model(fine, light)


def stalagmites(random: Random) -> Model:
    """Return a few stumps and candles of calcite, of which the tallest is about 1 m."""
    fine, light = [], []
    for number, root in enumerate(_roots(random, 3, 0.45)):
        length = random.uniform(0.7, 1.3) / (1 + 1.3 * number)
        radii = [(0.08 + 0.1 * length) * share for share in (1.7, 0.95, 0.75, 0.62, 0.42)]
        fine.append(_spike(random, root, length, radii, is_fine=True))
        light.append(_spike(random, root, length, radii, is_fine=False))
    return Model(fine, light)


MODELS = (boulder, block, stalactites, stalagmites)
