"""Simple trees, grass and boulders, in metres: a fine form for renders, and a light one for the viewport.

All reach a little below their origin, so that none lifts off a slope.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

Random = np.random.RandomState
UP = np.array([0.0, 0.0, 1.0])


class Part(NamedTuple):
    material: str  # bark, needles, leaves, blades, petals or stone
    positions: np.ndarray
    triangles: np.ndarray
    shade: np.ndarray | float = 1.0  # of each vertex


class Model(NamedTuple):
    fine: list[Part]
    light: list[Part]


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def _around(angles: np.ndarray) -> np.ndarray:
    return np.stack([np.cos(angles), np.sin(angles), 0 * angles], axis=-1)


def _loose(material: str, corners: list[np.ndarray], shade: list[np.ndarray]) -> Part:
    """Triangles that share no vertices."""
    positions = np.stack(corners, axis=-2).reshape(-1, 3)
    shades = np.stack([np.broadcast_to(each, corners[0].shape[:-1]) for each in shade], axis=-1)
    return Part(material, positions, np.arange(len(positions)).reshape(-1, 3), shades.ravel())


def _limb(path: np.ndarray, radii: tuple[float, float], sides: int) -> Part:
    along = _unit(np.gradient(path, axis=0))
    right = _unit(np.cross(along, (0.61, 0.79, 0.05)))
    x, y, _ = _around(np.arange(sides) * (2 * np.pi / sides)).T[..., None]
    rings = (right[:, None] * x + np.cross(along, right)[:, None] * y) * np.geomspace(*radii, len(path))[
        :, None, None
    ]
    here = np.arange((len(path) - 1) * sides)
    beside = here // sides * sides + (here + 1) % sides
    quads = np.column_stack([here, beside, beside + sides, here, beside + sides, here + sides])
    return Part("bark", (path[:, None] + rings).reshape(-1, 3), quads.reshape(-1, 3))


def _ball(divisions: int) -> tuple[np.ndarray, np.ndarray]:
    ring = _around(np.arange(5) * (np.pi / 2))
    faces = np.array([face for a, b in pairwise(ring) for face in ((a, b, UP), (b, a, -UP))])
    for _ in range(divisions):
        a, b, c = faces.transpose(1, 0, 2)
        ab, bc, ca = _unit(a + b), _unit(b + c), _unit(c + a)
        faces = np.concatenate(
            [np.stack(face, 1) for face in ((a, ab, ca), (b, bc, ab), (c, ca, bc), (ab, bc, ca))]
        )
    points, triangles = np.unique(faces.reshape(-1, 3).round(6) + 0, axis=0, return_inverse=True)
    return points, triangles.reshape(-1, 3)


def _boughs(random: Random, height: float, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where each leaves a conifer's trunk, the way to its tip, and the level way across it."""
    share = np.linspace(0, 0.99, count) ** 0.85
    angles = np.arange(count) * 2.4 + random.normal(0, 0.3, count)
    length = height * (0.2 * (1 - share) ** 0.85 + 0.012) * random.uniform(0.7, 1.1, count)
    out = (_around(angles) + UP * (share[:, None] * 0.7 - 0.55)) * length[:, None]
    return UP * (height * (0.17 + 0.82 * share))[:, None], out, _around(angles + np.pi / 2) * length[:, None]


def pine(random: Random) -> Model:
    height = random.uniform(12, 17)
    trunk = UP * np.linspace(-1.2, height, 5)[:, None]
    start, out, across = (values[:, None] for values in _boughs(random, height, 150))
    way = random.uniform(0.1, 1, (150, 80, 1)) ** 0.7
    roots = start + out * way + UP * np.linalg.norm(out, axis=2, keepdims=True) * 0.2 * way**3
    roots = roots + across * random.normal(0, 0.17, way.shape) * (1.1 - way)
    twigs = out * 0.1 + across * random.normal(0, 0.1, way.shape) - UP * random.uniform(-0.05, 0.3, way.shape)
    width = _unit(np.cross(twigs, UP + random.normal(0, 0.6, twigs.shape))) * (
        0.03 + 0.014 * np.linalg.norm(out, axis=2, keepdims=True)
    )
    tone = (0.55 + 0.6 * way[..., 0]) * random.uniform(0.8, 1.2, (150, 1))
    needles = _loose(
        "needles", [roots - width, roots + width, roots + twigs], [tone * 0.8, tone * 0.8, tone * 1.3]
    )
    start, out, across = _boughs(random, height, 56)
    skirts = _loose(
        "needles",
        [start + UP * height * 0.07, start + out - across * 0.5, start + out + across * 0.5],
        [np.array(1.0)] * 3,
    )
    return Model([_limb(trunk, (0.3, 0.02), 7), needles], [_limb(trunk[::4], (0.3, 0.02), 4), skirts])


def _crown(random: Random, middle: float, half_size: tuple[float, float], clumps: int, leaf: float) -> Model:
    """Clumps of leaves on limbs that fork from one trunk."""
    size = np.array([half_size[0], half_size[0], half_size[1]]) * random.uniform(0.85, 1.15, 3)
    rise = np.linspace(-0.55, 0.95, clumps)
    ways = _around(np.arange(clumps) * 2.4) * np.sqrt(1 - rise * rise)[:, None] + UP * rise[:, None]
    centres = UP * middle + ways * size * random.uniform(0.45, 1.0, (clumps, 1))
    radii = size.mean() * random.uniform(0.26, 0.42, clumps)
    thick, fork = 0.035 * (middle + half_size[1]), UP * max(middle - size[2] * 0.8, 0.1)
    trunk = np.array([-UP * 0.13 * middle, fork * 0.5 + random.normal(0, 0.2 * thick, 3), fork, UP * middle])
    fine, light = [_limb(trunk, (thick, 0.35 * thick), 7)], [_limb(trunk[::3], (thick, 0.5 * thick), 4)]
    for centre in centres[::2]:
        start = fork + (trunk[3] - fork) * min(max((centre[2] - middle) / size[2] + 0.3, 0), 1)
        fine.append(
            _limb(
                np.array([start, (start + centre) / 2 - UP * 0.08 * size[2], centre]),
                (0.4 * thick, 0.08 * thick),
                4,
            )
        )
    outward = _unit(random.normal(size=(clumps, 330, 3)) + UP * 0.3)
    places = centres[:, None] + outward * (radii[:, None, None] * (1, 1, 0.75)) * random.uniform(
        0.4, 1.2, (clumps, 330, 1)
    )
    facing = _unit(outward * 0.6 + UP * 0.5 + random.normal(0, 0.45, outward.shape))
    along = _unit(np.cross(facing, random.normal(size=outward.shape))) * leaf
    across = np.cross(facing, along) * 0.55
    tone = random.uniform(0.75, 1.25, (clumps, 1)) * random.uniform(0.8, 1.2, outward.shape[:2])
    fine.append(
        _loose(
            "leaves",
            [places + along, places - along * 0.6 + across, places - along * 0.6 - across],
            [tone] * 3,
        )
    )
    points, triangles = _ball(1)
    for centre, radius in zip(centres[1::4], radii[1::4], strict=False):
        lump = points * radius * 1.75 * random.uniform(0.8, 1.2, (len(points), 1))
        light.append(Part("leaves", centre * (0.85, 0.85, 1) + lump * (1, 1, 0.8), triangles))
    return Model(fine, light)


def broadleaf(random: Random) -> Model:
    return _crown(random, random.uniform(5.8, 7.2), (4.6, 4.3), 32, 0.18)


def bush(random: Random) -> Model:
    return _crown(random, 0.55, (1.0, 0.75), 12, 0.06)


def _blades(random: Random, count: int, width: float) -> tuple[np.ndarray, list[Part]]:
    tufts = _around(random.uniform(0, 2 * np.pi, 30)) * np.sqrt(random.uniform(0, 0.5, (30, 1)))
    tuft = random.randint(0, 30, count)
    roots = tufts[tuft] + random.normal(0, 0.06, (count, 3)) * (1, 1, 0) - UP * 0.05
    heights = (random.uniform(0.2, 0.45, 30)[tuft] * random.uniform(0.55, 1.1, count))[:, None]
    angles = random.uniform(0, 2 * np.pi, count)
    bend, across = (
        _around(angles) * heights * random.uniform(0.1, 0.9, (count, 1)),
        _around(angles + 1.57) * width,
    )
    knees, tips = roots + UP * heights * 0.62 + bend * 0.3, roots + UP * heights + bend
    tone = random.uniform(0.75, 1.3, count)
    return tips, [
        _loose("blades", [knees - across, knees + across, tips], [tone, tone, tone * 1.4]),
        _loose("blades", [roots, knees + across, knees - across], [tone * 0.7, tone, tone]),
    ]


def grass(random: Random) -> Model:
    return Model(_blades(random, 520, 0.008)[1], _blades(random, 45, 0.018)[1])


def flowers(random: Random) -> Model:
    tips, stalks = _blades(random, 36, 0.005)
    petals = [
        tips[:, None] + 0.024 * _around(np.array([0, 1.05]) + turn) + UP * 0.015 * np.cos(turn)
        for turn in (0, 2.09, 4.19)
    ]
    parts = [*stalks, _loose("petals", petals, [np.array(1.0)] * 3)]
    return Model(parts, parts)


def boulder(random: Random) -> Model:
    faces, depths = _unit(random.normal(size=(26, 3))), random.uniform(0.62, 0.95, 26)
    waves, size = random.normal(0, 7, (24, 3)), random.uniform((0.9, 0.65, 0.5), (1.3, 0.9, 0.8))

    def shaped(divisions: int) -> list[Part]:
        points, triangles = _ball(divisions)
        radii = (depths / np.maximum(points @ faces.T, 0.3)).min(axis=1).clip(0, 1.15)
        lumps = np.sin(points @ waves.T + waves[:, 0]).mean(axis=1)
        return [
            Part(
                "stone",
                points * (radii + 0.05 * lumps)[:, None] * size + UP * 0.12,
                triangles,
                0.3 + radii * 0.85,
            )
        ]

    return Model(shaped(4), shaped(2))


MODELS: dict[str, Callable[[Random], Model]] = {
    make.__name__: make for make in (pine, broadleaf, bush, grass, flowers, boulder)
}
