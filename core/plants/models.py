"""Simple trees, grass and boulders, in metres: a fine form for renders, and a light one for the viewport.

All reach a little below their origin, so that none lifts off a slope. The bare numbers are artistic tuning.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

Random = np.random.RandomState
UP = np.array([0.0, 0.0, 1.0])
GOLDEN_ANGLE = 2.4  # radians. Turning by it from each branch to the next spreads them evenly.


class Part(NamedTuple):
    """Some triangles of a model that have one material."""

    material: str  # bark, needles, leaves, blades, petals or stone
    positions: np.ndarray
    triangles: np.ndarray
    shade: np.ndarray | float = 1.0  # what the colour is multiplied by, at each vertex


class Model(NamedTuple):
    """The two forms of a plant or rock."""

    fine: list[Part]  # for renders
    light: list[Part]  # for the viewport


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def _headings(angles: np.ndarray) -> np.ndarray:
    """Return the horizontal unit vector for each angle."""
    return np.stack([np.cos(angles), np.sin(angles), 0 * angles], axis=-1)


def _loose_triangles(material: str, corners: list[np.ndarray], shade: list[np.ndarray]) -> Part:
    """Return triangles that share no vertices. Both lists have an array for each of their three corners."""
    positions = np.stack(corners, axis=-2).reshape(-1, 3)
    shades = np.stack([np.broadcast_to(each, corners[0].shape[:-1]) for each in shade], axis=-1)
    return Part(material, positions, np.arange(len(positions)).reshape(-1, 3), shades.ravel())


def _limb(path: np.ndarray, radii: tuple[float, float], sides: int) -> Part:
    """Return a tube of bark along some points, which tapers from the first radius to the second."""
    along = _unit(np.gradient(path, axis=0))
    right = _unit(np.cross(along, (0.61, 0.79, 0.05)))  # any direction that no limb follows will do
    forward = np.cross(along, right)
    x, y, _ = _headings(np.arange(sides) * (2 * np.pi / sides)).T[..., None]
    ring_radii = np.geomspace(*radii, len(path))[:, None, None]
    rings = (right[:, None] * x + forward[:, None] * y) * ring_radii  # [point, side, axis]

    here = np.arange((len(path) - 1) * sides)
    beside = here // sides * sides + (here + 1) % sides  # the next vertex of the same ring
    quads = np.column_stack([here, beside, beside + sides, here, beside + sides, here + sides])
    return Part("bark", (path[:, None] + rings).reshape(-1, 3), quads.reshape(-1, 3))


def _sphere(divisions: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the points and triangles of a unit sphere, made by subdividing an octahedron."""
    equator = _headings(np.arange(5) * (np.pi / 2))
    faces = np.array([face for a, b in pairwise(equator) for face in ((a, b, UP), (b, a, -UP))])
    for _ in range(divisions):
        a, b, c = faces.transpose(1, 0, 2)
        ab, bc, ca = _unit(a + b), _unit(b + c), _unit(c + a)
        quarters = (a, ab, ca), (b, bc, ab), (c, ca, bc), (ab, bc, ca)
        faces = np.concatenate([np.stack(quarter, 1) for quarter in quarters])
    corners = faces.reshape(-1, 3).round(6) + 0  # adding 0 turns -0.0 into 0.0
    points, triangles = np.unique(corners, axis=0, return_inverse=True)
    return points, triangles.reshape(-1, 3)


def _boughs(random: Random, height: float, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return three (count, 3) arrays for a conifer's boughs.

    They are where each leaves the trunk, the vector from there to its tip, and a horizontal vector across it.
    """
    share = np.linspace(0, 0.99, count) ** 0.85  # of the way up the crown
    angles = np.arange(count) * GOLDEN_ANGLE + random.normal(0, 0.3, count)
    length = height * (0.2 * (1 - share) ** 0.85 + 0.012) * random.uniform(0.7, 1.1, count)
    start = UP * (height * (0.17 + 0.82 * share))[:, None]
    to_tip = (_headings(angles) + UP * (share[:, None] * 0.7 - 0.55)) * length[:, None]
    across = _headings(angles + np.pi / 2) * length[:, None]
    return start, to_tip, across


def _fine_needles(random: Random, height: float) -> Part:
    """Return a conifer's foliage for renders, with a thin triangle for each twig."""
    boughs = 150
    twigs_per_bough = 80
    start, to_tip, across = (values[:, None] for values in _boughs(random, height, boughs))
    length = np.linalg.norm(to_tip, axis=2, keepdims=True)
    share = random.uniform(0.1, 1, (boughs, twigs_per_bough, 1)) ** 0.7  # of the way along the bough
    on_bough = start + to_tip * share + UP * length * 0.2 * share**3  # which curves up at its tip
    roots = on_bough + across * random.normal(0, 0.17, share.shape) * (1.1 - share)

    sideways = across * random.normal(0, 0.1, share.shape)
    droop = UP * random.uniform(-0.05, 0.3, share.shape)
    twigs = to_tip * 0.1 + sideways - droop
    facing = UP + random.normal(0, 0.6, twigs.shape)
    half_width = _unit(np.cross(twigs, facing)) * (0.03 + 0.014 * length)
    tone = (0.55 + 0.6 * share[..., 0]) * random.uniform(0.8, 1.2, (boughs, 1))
    corners = [roots - half_width, roots + half_width, roots + twigs]
    return _loose_triangles("needles", corners, [tone * 0.8, tone * 0.8, tone * 1.3])


def _light_needles(random: Random, height: float) -> Part:
    """Return a conifer's foliage for the viewport, with one triangle for each bough."""
    start, to_tip, across = _boughs(random, height, 56)
    corners = [start + UP * height * 0.07, start + to_tip - across * 0.5, start + to_tip + across * 0.5]
    return _loose_triangles("needles", corners, [np.array(1.0)] * 3)


def pine(random: Random) -> Model:
    """Return a conifer that is 12 to 17 m tall."""
    height = random.uniform(12, 17)
    trunk = UP * np.linspace(-1.2, height, 5)[:, None]
    radii = 0.3, 0.02
    fine = [_limb(trunk, radii, 7), _fine_needles(random, height)]
    light = [_limb(trunk[::4], radii, 4), _light_needles(random, height)]
    return Model(fine, light)


def _fine_leaves(random: Random, centres: np.ndarray, radii: np.ndarray, leaf_size: float) -> Part:
    """Return foliage for renders: clumps with these centres and radii, with a triangle for each leaf."""
    clumps = len(centres)
    leaves_per_clump = 330
    outward = _unit(random.normal(size=(clumps, leaves_per_clump, 3)) + UP * 0.3)
    half_sizes = radii[:, None, None] * (1, 1, 0.75)
    places = centres[:, None] + outward * half_sizes * random.uniform(0.4, 1.2, (clumps, leaves_per_clump, 1))
    facing = _unit(outward * 0.6 + UP * 0.5 + random.normal(0, 0.45, outward.shape))
    along = _unit(np.cross(facing, random.normal(size=outward.shape))) * leaf_size
    across = np.cross(facing, along) * 0.55
    tone = random.uniform(0.75, 1.25, (clumps, 1)) * random.uniform(0.8, 1.2, (clumps, leaves_per_clump))
    corners = [places + along, places - along * 0.6 + across, places - along * 0.6 - across]
    return _loose_triangles("leaves", corners, [tone] * 3)


def _light_leaves(random: Random, centres: np.ndarray, radii: np.ndarray) -> list[Part]:
    """Return foliage for the viewport, with one large lump for every fourth clump."""
    points, triangles = _sphere(1)
    lumps = []
    for centre, radius in zip(centres[1::4], radii[1::4], strict=False):
        lump = points * radius * 1.75 * random.uniform(0.8, 1.2, (len(points), 1))
        lumps.append(Part("leaves", centre * (0.85, 0.85, 1) + lump * (1, 1, 0.8), triangles))
    return lumps


def _leafy_plant(
    random: Random, middle: float, half_width: float, half_height: float, clumps: int, leaf_size: float
) -> Model:
    """Return a plant with clumps of leaves, on limbs that fork from one trunk.

    Its crown is about an ellipsoid with these half sizes, whose centre is at the height `middle`.
    """
    half_sizes = np.array([half_width, half_width, half_height]) * random.uniform(0.85, 1.15, 3)
    crown_rise = half_sizes[2]
    rise = np.linspace(-0.55, 0.95, clumps)
    headings = _headings(np.arange(clumps) * GOLDEN_ANGLE)
    directions = headings * np.sqrt(1 - rise * rise)[:, None] + UP * rise[:, None]
    centres = UP * middle + directions * half_sizes * random.uniform(0.45, 1.0, (clumps, 1))
    radii = half_sizes.mean() * random.uniform(0.26, 0.42, clumps)

    trunk_radius = 0.035 * (middle + half_height)
    foot = -UP * 0.13 * middle
    fork = UP * max(middle - crown_rise * 0.8, 0.1)
    bend = fork * 0.5 + random.normal(0, 0.2 * trunk_radius, 3)
    top = UP * middle
    trunk = np.array([foot, bend, fork, top])
    fine = [_limb(trunk, (trunk_radius, 0.35 * trunk_radius), 7)]
    light = [_limb(trunk[::3], (trunk_radius, 0.5 * trunk_radius), 4)]

    # Every other clump gets a limb, and a higher one leaves the trunk higher up.
    for centre in centres[::2]:
        share = min(max((centre[2] - middle) / crown_rise + 0.3, 0), 1)
        start = fork + (top - fork) * share
        sag = (start + centre) / 2 - UP * 0.08 * crown_rise
        fine.append(_limb(np.array([start, sag, centre]), (0.4 * trunk_radius, 0.08 * trunk_radius), 4))

    fine.append(_fine_leaves(random, centres, radii, leaf_size))
    light += _light_leaves(random, centres, radii)
    return Model(fine, light)


def broadleaf(random: Random) -> Model:
    """Return a tree with a round crown, about 11 m tall."""
    middle = random.uniform(5.8, 7.2)
    return _leafy_plant(random, middle, half_width=4.6, half_height=4.3, clumps=32, leaf_size=0.18)


def bush(random: Random) -> Model:
    """Return a bush that is about 2 m wide."""
    return _leafy_plant(random, middle=0.55, half_width=1.0, half_height=0.75, clumps=12, leaf_size=0.06)


def _blades(random: Random, count: int, half_width: float) -> tuple[np.ndarray, list[Part]]:
    """Return the tips and the parts of some blades of grass, which stand in tufts and bend at a knee."""
    tufts = 30
    tuft_headings = _headings(random.uniform(0, 2 * np.pi, tufts))
    tuft_centres = tuft_headings * np.sqrt(random.uniform(0, 0.5, (tufts, 1)))
    tuft = random.randint(0, tufts, count)  # of each blade
    roots = tuft_centres[tuft] + random.normal(0, 0.06, (count, 3)) * (1, 1, 0) - UP * 0.05
    tuft_heights = random.uniform(0.2, 0.45, tufts)
    heights = (tuft_heights[tuft] * random.uniform(0.55, 1.1, count))[:, None]

    angles = random.uniform(0, 2 * np.pi, count)
    bend = _headings(angles) * heights * random.uniform(0.1, 0.9, (count, 1))
    across = _headings(angles + 1.57) * half_width  # a quarter turn from the bend
    knees = roots + UP * heights * 0.62 + bend * 0.3
    tips = roots + UP * heights + bend
    tone = random.uniform(0.75, 1.3, count)
    upper = _loose_triangles("blades", [knees - across, knees + across, tips], [tone, tone, tone * 1.4])
    lower = _loose_triangles("blades", [roots, knees + across, knees - across], [tone * 0.7, tone, tone])
    return tips, [upper, lower]


def grass(random: Random) -> Model:
    """Return a patch of grass that is about 1.5 m wide."""
    _, fine = _blades(random, 520, 0.008)
    _, light = _blades(random, 45, 0.018)
    return Model(fine, light)


def flowers(random: Random) -> Model:
    """Return a patch of flowers, whose two forms are the same."""
    tips, stalks = _blades(random, 36, 0.005)
    # A blossom is a six-pointed star of two triangles. They are a sixth of a turn apart.
    triangle_angles = np.array([0, 1.05])
    corners = [
        tips[:, None] + 0.024 * _headings(triangle_angles + turn) + UP * 0.015 * np.cos(turn)
        for turn in (0, 2.09, 4.19)  # thirds of a turn
    ]
    parts = [*stalks, _loose_triangles("petals", corners, [np.array(1.0)] * 3)]
    return Model(parts, parts)


def _reed_stems(random: Random, count: int, half_width: float, leaves: int) -> tuple[np.ndarray, list[Part]]:
    """Return the tips and the parts of some upright stems, each with so many long leaves."""
    roots = random.normal(0, 0.3, (count, 3)) * (1, 1, 0) - UP * 0.15
    stems = (UP + roots * (0.25, 0.25, 0) + random.normal(0, 0.05, (count, 3))) * random.uniform(
        1.3, 2.2, (count, 1)
    )
    across = _headings(random.uniform(0, 2 * np.pi, count)) * half_width
    tone = random.uniform(0.8, 1.3, count)
    stalks = _loose_triangles(
        "blades", [roots - across, roots + across, roots + stems], [tone, tone, 1.5 * tone]
    )

    starts = roots[:, None] + stems[:, None] * random.uniform(0.25, 0.85, (count, leaves, 1))
    headings = _headings(random.uniform(0, 2 * np.pi, (count, leaves)))
    ends = starts + 0.3 * headings + UP * random.uniform(0.1, 0.45, (count, leaves, 1))
    corners = [starts - UP * 2 * half_width, starts + UP * 2 * half_width, ends]
    return roots + stems, [stalks, _loose_triangles("blades", corners, [1.3 * tone[:, None]] * 3)]


def reeds(random: Random) -> Model:
    """Return a clump of reeds that is about 2 m tall, with brown plumes."""
    tips, fine = _reed_stems(random, 55, 0.008, 5)
    tips = tips[::2]
    nod = random.normal((0.03, 0, 0), 0.02, tips.shape)
    corners = [tips - UP * 0.12, tips + nod, tips + UP * 0.12 + nod * (0.2, 0.2, 0)]
    plumes = _loose_triangles("bark", corners, [np.array(3.0)] * 3)
    _, light = _reed_stems(random, 16, 0.022, 2)
    return Model([*fine, plumes], light)


def boulder(random: Random) -> Model:
    """Return a boulder that is about 2 m long: a ball that is cut by random planes, and made lumpy."""
    plane_normals = _unit(random.normal(size=(26, 3)))
    plane_distances = random.uniform(0.62, 0.95, 26)
    waves = random.normal(0, 7, (24, 3))
    half_sizes = random.uniform((0.9, 0.65, 0.5), (1.3, 0.9, 0.8))

    def make_parts(divisions: int) -> list[Part]:
        points, triangles = _sphere(divisions)
        to_planes = plane_distances / np.maximum(points @ plane_normals.T, 0.3)
        radii = to_planes.min(axis=1).clip(0, 1.15)
        lumps = np.sin(points @ waves.T + waves[:, 0]).mean(axis=1)
        positions = points * (radii + 0.05 * lumps)[:, None] * half_sizes + UP * 0.12
        return [Part("stone", positions, triangles, shade=0.3 + radii * 0.85)]

    return Model(fine=make_parts(4), light=make_parts(2))


# Files and presets store these functions' names.
MODELS: dict[str, Callable[[Random], Model]] = {
    make.__name__: make for make in (pine, broadleaf, bush, grass, flowers, reeds, boulder)
}
