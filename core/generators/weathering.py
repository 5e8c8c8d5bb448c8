"""Turns an exact shape into weathered rock, with the terrain's own beds and joints."""

from collections.abc import Callable

import numpy as np

from ..basics.jit import inline, kernel
from ..basics.scalars import ONE, Real, clamp, f32, lerp, lower, smoothstep
from ..shading.geology import Geology
from . import joints

REACH = 1.25  # m: the most that full weathering moves a shape's surface
# A cliff's great blocks move further than a tunnel is wide. Here they move less, and the small ones more.
SQUARING = (0.36, 0.1)
PUSH_SHARE = 0.55
FLOOR_SHARE = 0.12  # of the weathering, on a floor, so that one can still walk on it
NEAR = 0.6  # m from a block within which its own distance counts
PROBE = 0.25  # m over which a shape's slope is measured


@inline
def _face_of(geology: Geology, natural: Real, inward: joints.Triple) -> joints.Face:
    amount = lower(natural, ONE) * lerp(ONE, f32(FLOOR_SHARE), smoothstep(0.6, 0.9, -inward[2]))
    return joints.face_of(geology, amount, inward)


@kernel
def broken_near_surface(
    geology: Geology, points: np.ndarray, faces: np.ndarray, densities: np.ndarray, is_rough: bool
) -> np.ndarray:
    """Return the weathered densities of samples that are less than `NEAR` past the weathering's reach.

    `geology` is `at_small_scale`. The rows of `points` are x, y and z, which it overwrites. Those of `faces`
    are the direction into the rock, and how far that is weathered, which only lengthens the reach past 1.
    If it `is_rough`, only the signs are exact.
    """
    xs, ys, zs = points[0], points[1], points[2]
    inward_x, inward_y, inward_z, naturals = faces[0], faces[1], faces[2], faces[3]
    x = y = np.nan
    fold = 0.0, 0.0, 0.0
    for i in range(len(densities)):
        if xs[i] != x or ys[i] != y:
            x, y = xs[i], ys[i]
            fold = joints.fold_at(x, y)
        xs[i], ys[i], zs[i] = x + fold[0], y + fold[1], zs[i] + fold[2]

    # These loops are vectorised.
    out = np.empty(len(densities), f32)
    for i in range(0 if is_rough else len(out)):
        face = _face_of(geology, naturals[i], (inward_x[i], inward_y[i], inward_z[i]))
        broken = joints.jointed(geology, face, joints.place_in(geology, xs[i], ys[i], zs[i]), densities[i])
        out[i] = clamp(broken, -f32(NEAR), f32(NEAR))
    for i in range(len(out) if is_rough else 0):
        face = _face_of(geology, naturals[i], (inward_x[i], inward_y[i], inward_z[i]))
        out[i] = joints.own_value(geology, face, joints.place_in(geology, xs[i], ys[i], zs[i]), densities[i])
    for i in range(len(out)):
        reach = f32(REACH) * naturals[i]
        out[i] = clamp(out[i], densities[i] - reach, densities[i] + reach)
    return out


def jointed_share(natural: float) -> np.float32:
    """Return how far rock that has weathered by some amount is meshed and shaded as blocks."""
    return f32(min(2 * natural, 1))


def at_small_scale(geology: Geology) -> Geology:
    """Return a geology whose blocks move little enough for a tunnel."""
    return geology._replace(squaring=SQUARING, push=PUSH_SHARE * geology.push)


def weather(
    geology: Geology, natural: float, densities: np.ndarray, samples_at: Callable[[np.ndarray], tuple]
) -> np.ndarray:
    """Return a shape's flat array of densities, which are positive in rock, once it has weathered.

    `samples_at` gives the (n, 3) points of some rows, and the slopes of the density there.
    The results are right up to `REACH * natural` short of where the densities are cut off.
    """
    reach = f32(REACH * natural)
    out = densities - np.sign(densities) * reach
    rows = np.flatnonzero(abs(densities) < reach + NEAR)
    points, slopes = samples_at(rows)
    inwards = slopes / (np.linalg.norm(slopes, axis=1, keepdims=True) + 1e-6)
    faces = np.array([*inwards.T, np.full(len(rows), natural)], f32)
    out[rows] = broken_near_surface(
        at_small_scale(geology),
        np.array(points.T, float, order="C"),
        faces,
        densities[rows].astype(f32),
        False,
    )
    return out
