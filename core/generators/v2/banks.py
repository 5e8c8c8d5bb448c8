"""Carves the channels of rivers and lakes into a relief.

The bed always lies under the water's level, and the bank always rises over it, whatever the land does there.
"""

import numpy as np

from ...basics.jit import helper, inline
from ...basics.scalars import ONE, ZERO, Real, f32, higher, lerp, lower, smoothstep
from ..noises import Points, noise_seed, octave_rotation, octave_values, points_over
from ..relief import Relief
from .drainage.sampling import Reading
from .forms import Forms
from .plateau import PLATEAU, wall_share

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


@inline
def water_level(forms: Forms, floor: Real) -> Real:
    """Return the water's level in metres, for the height of a valley's floor in the land's own units."""
    level = floor * f32(forms.rise) - f32(FREEBOARD)
    if forms.canyon_depth:
        level += f32(forms.canyon_depth) * wall_share(floor * f32(1 / PLATEAU), ZERO)
    return level


@helper
def carve(forms: Forms, voxel: float, points: Points, land: Reading, out: Relief) -> None:
    """Carve the channels. A `voxel` of that size blurs their marks."""
    cell = forms.cell
    rows, (seed, x, y) = points_over(points, land.influence, 0.0)
    shoals = octave_values(noise_seed(seed, BAR_NOISE), octave_rotation(2, BAR_SIZE), x, y)
    bars = octave_values(noise_seed(seed, BAR_NOISE + 1), octave_rotation(3, BAR_LENGTH * cell), x, y)
    for n, i in enumerate(rows):
        influence = land.influence[i] * f32(forms.wetness)
        level = water_level(forms, land.level[i])
        slope = water_level(forms, land.level[i] + land.gradient[i] * f32(1 / cell)) - level
        outside, half_width = land.outside[i] * f32(cell), land.half_width[i] * f32(cell)
        offset = _cross_section(outside, half_width, smoothstep(-0.1, 0.6, bars[n] + f32(0.45) * shoals[n]))
        # Under a fall, the bed lies as far behind the water as it lies under it elsewhere.
        channel = level + offset * np.sqrt(ONE + slope * slope)
        dry = ONE - smoothstep(0.0, 1.0, influence)
        held = higher(out.height[i], lerp(out.height[i], channel, smoothstep(0.0, WET_INFLUENCE, influence)))
        out.height[i] = lerp(channel, held, dry)
        out.bulk[i] = lerp(channel, lower(out.bulk[i], held), dry) if dry < 1 else out.bulk[i]
        out.unseen_bend[i] += (ONE - dry) * (f32(0.4) + f32(0.3) * slope)
        out.cliff[i] *= dry
        out.curvature[i] *= dry
        # A dry bed is only gravel. A wet one has a shore, which is wettest at the water's level.
        blur = f32(4) + f32(0.5 * voxel)
        nearness = (ONE - smoothstep(0.0, 1.0, outside / blur)) * lower((half_width + f32(4)) / blur, ONE)
        nearness *= ONE - dry
        is_wet = smoothstep(0.8 * NARROWEST, NARROWEST, higher(half_width, land.widest[i] * f32(cell)))
        shore = nearness * (f32(0.75) + f32(0.25) * smoothstep(0.2, 0.0, offset))
        out.flow[i] = lerp(out.flow[i], f32(0.85), nearness * nearness * (ONE - is_wet))
        watered = smoothstep(0.0, 0.5, influence * (ONE + f32(0.6) * shoals[n])) * is_wet
        out.sediment[i] = lerp(out.sediment[i] * dry, f32(WATERED), watered) * (ONE - shore) - shore * is_wet
