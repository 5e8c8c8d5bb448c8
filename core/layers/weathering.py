"""Turns an exact shape into weathered rock, with the terrain's own beds and joints."""

from collections.abc import Callable

import numpy as np

from ..basics.jit import kernel
from ..basics.scalars import ONE, clamp, f32, lerp, smoothstep
from ..generators import joints
from ..shading.geology import Geology

REACH = 1.25  # m: the most that full weathering moves a shape's surface
# A cliff's great blocks move further than a tunnel is wide. Here they move less, and the small ones more.
SQUARING = (0.36, 0.1)
PUSH_SHARE = 0.55
FLOOR_SHARE = 0.12  # of the weathering, on a floor, so that one can still walk on it
NEAR = 0.6  # m from a block within which its own distance counts
PROBE = 0.25  # m over which a shape's slope is measured


@kernel
def _weathered(
    geology: Geology, natural: float, points: np.ndarray, slopes: np.ndarray, densities: np.ndarray
) -> np.ndarray:
    out = np.empty(len(densities), f32)
    reach = f32(REACH * natural)
    for i in range(len(out)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        slope_x, slope_y, slope_z = slopes[i, 0], slopes[i, 1], slopes[i, 2]
        per_length = ONE / (np.sqrt(slope_x * slope_x + slope_y * slope_y + slope_z * slope_z) + f32(1e-6))
        inward = slope_x * per_length, slope_y * per_length, slope_z * per_length
        amount = f32(natural) * lerp(ONE, f32(FLOOR_SHARE), smoothstep(0.6, 0.9, -inward[2]))
        fold = joints.fold_at(x, y)
        place = joints.place_in(geology, x + fold[0], y + fold[1], z + fold[2])
        broken = joints.jointed(geology, joints.face_of(geology, amount, inward), place, densities[i])
        out[i] = clamp(clamp(broken, -f32(NEAR), f32(NEAR)), densities[i] - reach, densities[i] + reach)
    return out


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
    arrays = (
        np.ascontiguousarray(points, float),
        np.ascontiguousarray(slopes, f32),
        densities[rows].astype(f32),
    )
    small_scale = geology._replace(squaring=SQUARING, push=PUSH_SHARE * geology.push)
    out[rows] = _weathered(small_scale, float(natural), *arrays)
    return out
