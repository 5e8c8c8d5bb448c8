"""Turns an exact shape into weathered rock, with the terrain's own beds and joints."""

from collections.abc import Callable

import numpy as np

from ..basics.jit import kernel
from ..basics.scalars import clamp, f32, lerp, smoothstep
from ..shading.geology import Geology
from . import joints

REACH = 1.25  # m: the most that full weathering moves a shape's surface
# A cliff's great blocks move further than a tunnel is wide. Here they move less, and the small ones more.
SQUARING = (0.36, 0.1)
PUSH_SHARE = 0.55
FLOOR_SHARE = 0.12  # of the weathering, on a floor, so that one can still walk on it
NEAR = 0.6  # m from a block within which its own distance counts
PROBE = 0.25  # m over which a shape's slope is measured


@kernel
def broken_near_surface(
    geology: Geology, naturals: np.ndarray, points: np.ndarray, inwards: np.ndarray, densities: np.ndarray
) -> np.ndarray:
    """Return the weathered densities of samples that are less than `NEAR` past the weathering's reach.

    `geology` is `at_small_scale`, and `inwards` are the (n, 3) directions into the rock, at most 1 long.
    """
    out = np.empty(len(densities), f32)
    for i in range(len(out)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        inward = inwards[i, 0], inwards[i, 1], inwards[i, 2]
        reach = f32(REACH) * naturals[i]
        amount = naturals[i] * lerp(f32(1), f32(FLOOR_SHARE), smoothstep(0.6, 0.9, -inward[2]))
        fold = joints.fold_at(x, y)
        place = joints.place_in(geology, x + fold[0], y + fold[1], z + fold[2])
        broken = joints.jointed(geology, joints.face_of(geology, amount, inward), place, densities[i])
        out[i] = clamp(clamp(broken, -f32(NEAR), f32(NEAR)), densities[i] - reach, densities[i] + reach)
    return out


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
    out[rows] = broken_near_surface(
        at_small_scale(geology),
        np.full(len(rows), natural, f32),
        np.ascontiguousarray(points, float),
        np.ascontiguousarray(inwards, f32),
        densities[rows].astype(f32),
    )
    return out
