"""Simple trees, grass and ferns, in metres: a fine form for renders, and a light one for the viewport.

All reach a little below their origin, so that none lifts off a slope. The bare numbers are artistic tuning.
"""

from collections.abc import Callable

import numpy as np

from . import stone_models
from .model_parts import UP, Model, Part, Random, level_directions, loose_triangles, sphere, tube, unit

GOLDEN_ANGLE = 2.4  # radians. Turning by it from each branch to the next spreads them evenly.


def _limb(path: np.ndarray, radii: tuple[float, float], sides: int) -> Part:
    """Return a tube of bark along some points, which tapers from the first radius to the second."""
    return tube("bark", path, np.geomspace(*radii, len(path)), sides)


def _boughs(random: Random, height: float, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return three (count, 3) arrays for a conifer's boughs.

    They are where each leaves the trunk, the vector from there to its tip, and a horizontal vector across it.
    """
    share = np.linspace(0, 0.99, count) ** 0.85  # of the way up the crown
    angles = np.arange(count) * GOLDEN_ANGLE + random.normal(0, 0.3, count)
    length = height * (0.2 * (1 - share) ** 0.85 + 0.012) * random.uniform(0.7, 1.1, count)
    start = UP * (height * (0.17 + 0.82 * share))[:, None]
    to_tip = (level_directions(angles) + UP * (share[:, None] * 0.7 - 0.55)) * length[:, None]
    across = level_directions(angles + np.pi / 2) * length[:, None]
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
    half_width = unit(np.cross(twigs, facing)) * (0.03 + 0.014 * length)
    tone = (0.55 + 0.6 * share[..., 0]) * random.uniform(0.8, 1.2, (boughs, 1))
    corners = [roots - half_width, roots + half_width, roots + twigs]
    return loose_triangles("needles", corners, [tone * 0.8, tone * 0.8, tone * 1.3])


def _light_needles(random: Random, height: float) -> Part:
    """Return a conifer's foliage for the viewport, with one triangle for each bough."""
    start, to_tip, across = _boughs(random, height, 56)
    corners = [start + UP * height * 0.07, start + to_tip - across * 0.5, start + to_tip + across * 0.5]
    return loose_triangles("needles", corners, [np.array(1.0)] * 3)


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
    outward = unit(random.normal(size=(clumps, leaves_per_clump, 3)) + UP * 0.3)
    half_sizes = radii[:, None, None] * (1, 1, 0.75)
    places = centres[:, None] + outward * half_sizes * random.uniform(0.4, 1.2, (clumps, leaves_per_clump, 1))
    facing = unit(outward * 0.6 + UP * 0.5 + random.normal(0, 0.45, outward.shape))
    along = unit(np.cross(facing, random.normal(size=outward.shape))) * leaf_size
    across = np.cross(facing, along) * 0.55
    tone = random.uniform(0.75, 1.25, (clumps, 1)) * random.uniform(0.8, 1.2, (clumps, leaves_per_clump))
    corners = [places + along, places - along * 0.6 + across, places - along * 0.6 - across]
    return loose_triangles("leaves", corners, [tone] * 3)


def _light_leaves(random: Random, centres: np.ndarray, radii: np.ndarray) -> list[Part]:
    """Return foliage for the viewport, with one large lump for every fourth clump."""
    points, triangles = sphere(1)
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
    headings = level_directions(np.arange(clumps) * GOLDEN_ANGLE)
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
    tuft_headings = level_directions(random.uniform(0, 2 * np.pi, tufts))
    tuft_centres = tuft_headings * np.sqrt(random.uniform(0, 0.5, (tufts, 1)))
    tuft = random.randint(0, tufts, count)  # of each blade
    roots = tuft_centres[tuft] + random.normal(0, 0.06, (count, 3)) * (1, 1, 0) - UP * 0.05
    tuft_heights = random.uniform(0.2, 0.45, tufts)
    heights = (tuft_heights[tuft] * random.uniform(0.55, 1.1, count))[:, None]

    angles = random.uniform(0, 2 * np.pi, count)
    bend = level_directions(angles) * heights * random.uniform(0.1, 0.9, (count, 1))
    across = level_directions(angles + 1.57) * half_width  # a quarter turn from the bend
    knees = roots + UP * heights * 0.62 + bend * 0.3
    tips = roots + UP * heights + bend
    tone = random.uniform(0.75, 1.3, count)
    upper = loose_triangles("blades", [knees - across, knees + across, tips], [tone, tone, tone * 1.4])
    lower = loose_triangles("blades", [roots, knees + across, knees - across], [tone * 0.7, tone, tone])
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
        tips[:, None] + 0.024 * level_directions(triangle_angles + turn) + UP * 0.015 * np.cos(turn)
        for turn in (0, 2.09, 4.19)  # thirds of a turn
    ]
    parts = [*stalks, loose_triangles("petals", corners, [np.array(1.0)] * 3)]
    return Model(parts, parts)


def _reed_stems(random: Random, count: int, half_width: float, leaves: int) -> tuple[np.ndarray, list[Part]]:
    """Return the tips and the parts of some upright stems, each with so many long leaves."""
    roots = random.normal(0, 0.3, (count, 3)) * (1, 1, 0) - UP * 0.15
    stems = (UP + roots * (0.25, 0.25, 0) + random.normal(0, 0.05, (count, 3))) * random.uniform(
        1.3, 2.2, (count, 1)
    )
    across = level_directions(random.uniform(0, 2 * np.pi, count)) * half_width
    tone = random.uniform(0.8, 1.3, count)
    stalks = loose_triangles(
        "blades", [roots - across, roots + across, roots + stems], [tone, tone, 1.5 * tone]
    )

    starts = roots[:, None] + stems[:, None] * random.uniform(0.25, 0.85, (count, leaves, 1))
    headings = level_directions(random.uniform(0, 2 * np.pi, (count, leaves)))
    ends = starts + 0.3 * headings + UP * random.uniform(0.1, 0.45, (count, leaves, 1))
    corners = [starts - UP * 2 * half_width, starts + UP * 2 * half_width, ends]
    return roots + stems, [stalks, loose_triangles("blades", corners, [1.3 * tone[:, None]] * 3)]


def reeds(random: Random) -> Model:
    """Return a clump of reeds that is about 2 m tall, with brown plumes."""
    tips, fine = _reed_stems(random, 55, 0.008, 5)
    tips = tips[::2]
    nod = random.normal((0.03, 0, 0), 0.02, tips.shape)
    corners = [tips - UP * 0.12, tips + nod, tips + UP * 0.12 + nod * (0.2, 0.2, 0)]
    plumes = loose_triangles("bark", corners, [np.array(3.0)] * 3)
    _, light = _reed_stems(random, 16, 0.022, 2)
    return Model([*fine, plumes], light)


def _fronds(random: Random, count: int, leaflets: int) -> Part:
    """Return fronds that arch out of one crown, each with so many leaflets on either side."""
    angles = np.arange(count) * GOLDEN_ANGLE + random.normal(0, 0.2, count)
    outward, across = level_directions(angles)[:, None], level_directions(angles + np.pi / 2)[:, None]
    lengths, steepness = random.uniform(0.6, 1.1, (count, 1, 1)), random.uniform(0.9, 2.2, (count, 1, 1))
    share = np.linspace(0, 1, leaflets + 1)[:, None]  # of the way along
    ribs = (
        outward * share * 1.4 / steepness + UP * share * (1.25 - 0.85 * share) * 1.2
    ) * lengths - UP * 0.06
    starts, ends = ribs[:, :-1], ribs[:, 1:]
    widths = 0.19 * lengths * np.sin(np.pi * (0.04 + 0.94 * share[1:] ** 0.9))
    tips = [ends + (side * across - 0.25 * UP) * widths for side in (-1, 1)]
    tone = random.uniform(0.9, 1.5, (count, 1))
    return loose_triangles(
        "fronds", [np.stack([starts] * 2), np.stack([ends] * 2), np.stack(tips)], [tone] * 3
    )


def fern(random: Random) -> Model:
    """Return a fern that is about 1.6 m wide."""
    return Model([_fronds(random, 15, 22)], [_fronds(random, 8, 4)])


# Files and presets store these functions' names.
MODELS: dict[str, Callable[[Random], Model]] = {
    make.__name__: make for make in (pine, broadleaf, bush, grass, flowers, reeds, fern, *stone_models.MODELS)
}
