"""Carves the channels of rivers and lakes into a relief.

The bed always lies under the water's level, and the bank always rises over it, whatever the land does there.
"""

import numpy as np

from ...basics.jit import inline, kernel
from ...basics.scalars import ONE, ZERO, Real, f32, higher, lerp, lower, smoothstep
from ..noises import Points, noise_seed, octave_rotation, octave_values
from ..relief import Relief
from .drainage.sampling import Reading

BAR_NOISE = 256  # and the next

BAR_SIZE = 55.0  # m, of the noise that frays the gravel bars
BAR_LENGTH = 0.8  # in the land's own units, of the noise that places them
WIDEST_BAR = 26.0  # m
FREEBOARD = 0.5  # m from a valley's floor down to its water
NARROWEST = 1.0  # m on each side of a channel's middle: a narrower one is dry
WATERED = -0.24  # the sediment mark of a bank behind its shore
DEEPEST = 16.0  # m, for a lake
WET_INFLUENCE = 0.45  # of a channel, up to which its bank holds the water in


@inline
def _cross_section(outside: Real, half_width: Real, shoal: Real) -> Real:
    """Return the height of a bed or a bank over the water, `outside` metres from the channel's edge.

    A `shoal` of up to 1 lays a bar of gravel along that edge.
    """
    bar = shoal * lower(f32(0.7) * half_width, f32(WIDEST_BAR))
    ashore = outside + bar
    if ashore > 0:
        on_bank = higher(outside, ZERO)
        return f32(FREEBOARD) * (f32(0.4) * ashore / (ashore + f32(2)) + on_bank / (on_bank + f32(1.5)))
    depth = lower(f32(0.35) + f32(0.08) * half_width, f32(DEEPEST))
    inside = lower(-ashore / lower(half_width - bar, f32(8 * DEEPEST)), ONE)
    return -depth * inside * (f32(2) - inside)


@kernel
def carve(cell: float, voxel: float, points: Points, land: Reading, water: tuple, out: Relief) -> None:
    """Carve the channels. One of the land's units is `cell` metres long.

    `water` has the channels' levels in metres, and their slopes. A `voxel` of that size blurs their marks.
    """
    (levels, slopes), (seed, x, y) = water, points
    shoals = octave_values(noise_seed(seed, BAR_NOISE), octave_rotation(2, BAR_SIZE), x, y)
    bars = octave_values(noise_seed(seed, BAR_NOISE + 1), octave_rotation(3, BAR_LENGTH * cell), x, y)
    for i in range(len(levels)):
        if land.influence[i] > 0:
            outside, half_width = land.outside[i] * f32(cell), land.half_width[i] * f32(cell)
            offset = _cross_section(
                outside, half_width, smoothstep(-0.1, 0.6, bars[i] + f32(0.45) * shoals[i])
            )
            # Under a fall, the bed lies as far behind the water as it lies under it elsewhere.
            channel = levels[i] + offset * np.sqrt(ONE + slopes[i] * slopes[i])
            dry = ONE - smoothstep(0.0, 1.0, land.influence[i])
            held = higher(
                out.height[i], lerp(out.height[i], channel, smoothstep(0.0, WET_INFLUENCE, land.influence[i]))
            )
            out.height[i] = lerp(channel, held, dry)
            out.bulk[i] = lerp(channel, lower(out.bulk[i], held), dry) if dry < 1 else out.bulk[i]
            out.unseen_bend[i] += (ONE - dry) * (f32(0.4) + f32(0.3) * slopes[i])
            out.cliff[i] *= dry
            out.curvature[i] *= dry
            # A dry bed is only gravel. A wet one has a shore, which is wettest at the water's level.
            blur = f32(4) + f32(0.5 * voxel)
            nearness = (ONE - smoothstep(0.0, 1.0, outside / blur)) * lower((half_width + f32(4)) / blur, ONE)
            nearness *= ONE - dry
            is_wet = smoothstep(0.8 * NARROWEST, NARROWEST, higher(half_width, land.widest[i] * f32(cell)))
            shore = nearness * (f32(0.75) + f32(0.25) * smoothstep(0.2, 0.0, offset))
            out.flow[i] = lerp(out.flow[i], f32(0.85), nearness * nearness * (ONE - is_wet))
            watered = smoothstep(0.0, 0.5, land.influence[i] * (ONE + f32(0.6) * shoals[i])) * is_wet
            out.sediment[i] = (
                lerp(out.sediment[i] * dry, f32(WATERED), watered) * (ONE - shore) - shore * is_wet
            )
