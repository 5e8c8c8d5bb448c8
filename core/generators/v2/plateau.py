"""A plateau of level beds, into which the rivers have cut canyons, mesas and buttes.

The drained land's height says how far up a canyon's wall a point is: its `way`, from 0 at the origin to 1 at
the rim. The beds then turn that into cliffs and slopes. Higher ways stay higher, so the land still drains.
"""

from ...basics.jit import helper, inline
from ...basics.scalars import ONE, ZERO, Real, clamp, f32, lower, smoothstep
from ..noises import Points, separate_noises
from ..relief import Relief
from .drainage.sampling import Reading

JOINT_NOISE = 260  # and the next

PLATEAU = 2.9  # the height of the rim, in the land's own units
# From the floor up. For each cliff: the `way` of its middle, its share of the depth, and its width in `way`.
CLIFFS = ((0.17, 0.06, 0.035), (0.42, 0.27, 0.06), (0.55, 0.07, 0.035), (0.9, 0.24, 0.06))
# The slopes of fallen rock under the high cliffs: where each starts and ends, and its share of the depth.
TALUS = ((0.0, 0.41, 0.17), (0.6, 0.89, 0.13))
EVEN_RISE = 0.06  # of the depth in each `way`, so that benches and the plateau drain too
JOINT_SIZES = (52.0, 19.0)  # m


@inline
def wall_share(way: Real, ragged: Real) -> Real:
    """Return the height at some way up a wall, as a share of the depth. `ragged` shifts the cliffs."""
    share = f32(EVEN_RISE) * way
    for middle, rise, run in CLIFFS:
        share += f32(rise) * smoothstep(middle - run / 2, middle + run / 2, way + ragged)
    for start, end, rise in TALUS:
        up = clamp((way - f32(start)) * f32(1 / (end - start)), ZERO, ONE)
        share += f32(rise) * up * up
    return share


@helper
def add(depth: float, points: Points, land: Reading, out: Relief) -> None:
    """Add a plateau that is `depth` metres high to a relief."""
    noises = separate_noises(points, JOINT_NOISE, JOINT_SIZES, 1.0)
    coarse, fine = noises[0], noises[1]
    for i in range(len(coarse)):
        way = land.height[i] * f32(1 / PLATEAU)
        # Joints in the rock make the cliffs' edges ragged, but not where a stream must cross them.
        joints = f32(0.075) * (abs(coarse[i]) - f32(0.25)) + f32(0.03) * (abs(fine[i]) - f32(0.25))
        ragged = joints * lower(land.slope[i] * f32(1.2), ONE) * smoothstep(0.0, 0.15, land.aside[i])
        out.height[i] += f32(depth) * wall_share(way, ragged)
        out.bulk[i] += f32(depth) * (f32(EVEN_RISE) * way + f32(0.9) * smoothstep(0.2, 1.7, way))
        steep = smoothstep(0.1, 0.7, land.slope[i])
        for middle, rise, run in CLIFFS:
            off = abs(way + ragged - f32(middle))
            out.cliff[i] += f32(3.2 * rise) * steep * smoothstep(0.75 * run, 0.1 * run, off)
            out.unseen_bend[i] += f32(depth / 200) * smoothstep(0.1, 0.04, off)
        for start, end, _ in TALUS:
            up = (way - f32(start)) * f32(1 / (end - start))
            coarseness = ONE - f32(0.3) * smoothstep(0.35, 0.7, up)  # the largest blocks roll furthest
            out.sediment[i] += steep * coarseness * smoothstep(0.15, 0.4, up) * smoothstep(1.0, 0.92, up)
        on_wall = smoothstep(0.05, 0.25, way) * smoothstep(1.1, 0.9, way)
        out.cliff[i] += f32(0.2) * on_wall * steep
        out.unseen_bend[i] += f32(depth / 600) * on_wall
        out.curvature[i] *= f32(0.25) + f32(0.5) * on_wall
        out.flow[i] *= f32(0.5) + f32(0.5) * smoothstep(1.1, 0.9, way)
