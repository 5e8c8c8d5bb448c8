"""Cones of fallen rock, which lean against the feet of cliffs.

Every point of a jittered grid is the top of a cone, unless that would not reach down to the land within its
radius. Then it is lower, and hidden in the wall. So cones show only where steep land meets gentle land, and
they begin in gullies, where the wall stands furthest back.
"""

from collections.abc import Callable

import numpy as np

from ...basics.arrays import rectangle_round
from ...basics.jit import inline, kernel
from ...basics.noise import noise2
from ...basics.scalars import ONE, TWO, ZERO, Real, f32, higher, lerp, lower, smoothstep
from ..noises import Points, noise_seed
from ..relief import Relief
from ..v1.settings import Landform

TALUS_NOISE = 330

TILE = 12  # spacings along a square whose cones are found together
LEAST_SPACING = 28.0  # m
RADII = (0.7, 1.35)  # spacings
REACH = 1.45  # radii, past which a cone has sunk away
TOP_SLOPE, FLATTENING = 0.74, 0.12  # loose rock stands at about 36 degrees, and its foot runs out
TONGUE_HEIGHT = 0.035  # as a share of the distance from the top
LEAST_THICKNESS = 0.03  # radii. A thinner cone is left out.
ROUNDING, WALL_ROUNDING = 2.0, 6.5  # m, and how many times as much more for each unit of `Relief.cliff`
CREASE_BEND = 4.0  # per m
SKIRT = 0.3  # the most `Relief.cliff` that a cone covers
SEDIMENT = (0.68, 1.0)  # the marks at a cone's top and at its foot, where the largest blocks roll to
_RING = np.array([1, 0.7 + 0.7j, 1j, -0.7 + 0.7j, -1, -0.7 - 0.7j, -1j, 0.7 - 0.7j])
_MIDWAY = 0.55  # radii
_STEPS_OUT = np.arange(0.05, 1, 0.1)  # radii
NO_CONES = np.empty((0, 7))
RUN = 16  # points that follow one another, and are tested against a cone together


def spacing_for(settings: Landform) -> float:
    """Return the metres between the tops of cones, or 0 for land without cliffs."""
    cliffs = 0.2 * (settings.canyon_depth + settings.tower_height + settings.cliff_height)
    spacing = cliffs + 0.045 * settings.mountain_height
    return max(spacing, LEAST_SPACING) if spacing else 0.0


def fall(radius: Real, out: Real) -> Real:
    """Return how far under its top a cone lies, `out` radii from that. Kernels call a compiled copy."""
    return radius * out * (TOP_SLOPE - FLATTENING * out)


_fall = inline(fall)


def find_cones(
    relief_at: Callable[[np.ndarray, np.ndarray], Relief], seed: int, spacing: float, tile: tuple[int, int]
) -> np.ndarray:
    """Return the cones of one tile, one in each row.

    A row has the top's x, y and height, the radius, the direction downhill, and the radii that a wall hides.
    """
    # numpy promises that `RandomState` keeps its sequence for a seed.
    shift_x, shift_y, size = np.random.RandomState(np.array([seed, *tile]) % 2**32).random_sample(
        (3, TILE**2)
    )
    columns, rows = np.indices((TILE, TILE)).reshape(2, -1) + (np.array(tile)[:, None] - 0.5) * TILE
    places = (columns + shift_x + 1j * (rows + shift_y)) * spacing
    radii = (RADII[0] + (RADII[1] - RADII[0]) * size) * spacing
    probes = places[:, None] + radii[:, None] * np.concatenate([[0], _RING, _MIDWAY * _RING])
    heights = relief_at(probes.real.ravel(), probes.imag.ravel()).height.reshape(probes.shape)
    here, ring, midway = heights[:, 0], heights[:, 1 : 1 + len(_RING)], heights[:, 1 + len(_RING) :]
    tops = np.minimum(here, ring.min(axis=1) + fall(radii, 0.97))
    # A cone grows out of the land as the land steepens, so that none appears at once.
    thickness = (tops - fall(radii, _MIDWAY) - midway.min(axis=1)) / radii
    tops -= radii * 8 * np.maximum(LEAST_THICKNESS - thickness, 0)
    places, radii, tops = places[thickness > 0], radii[thickness > 0], tops[thickness > 0]
    if not len(places):
        return NO_CONES
    downhill = _RING[ring[thickness > 0].argmin(axis=1)]
    probes = places[:, None] + (radii * downhill)[:, None] * _STEPS_OUT
    heights = relief_at(probes.real.ravel(), probes.imag.ravel()).height.reshape(probes.shape)
    hidden = (heights > tops[:, None] - fall(radii[:, None], _STEPS_OUT) + ROUNDING).mean(axis=1)
    return np.column_stack([places.real, places.imag, tops, radii, downhill.real, downhill.imag, hidden])


@inline
def _rounding(cliff: Real) -> Real:
    """Return the metres of height over which a cone's edge is rounded. On a wall, a few have no width."""
    return f32(ROUNDING) * (ONE + f32(WALL_ROUNDING) * cliff)


@inline
def _points_near(boxes: np.ndarray, total: int, circle: tuple, rows: np.ndarray) -> int:
    """List the points of the runs whose rectangles may meet a circle, and return how many they are."""
    x, y, radius = circle
    count = 0
    for run in range(len(boxes)):
        gap_x = higher(boxes[run, 0] - x, x - boxes[run, 2])
        gap_y = higher(boxes[run, 1] - y, y - boxes[run, 3])
        if higher(gap_x, gap_y) < radius:
            for i in range(run * RUN, min((run + 1) * RUN, total)):
                rows[count] = i
                count += 1
    return count


@kernel
def add(cones: np.ndarray, points: Points, room: np.ndarray, out: Relief) -> None:
    """Heap some cones on a relief. `room` is from 0 where rivers carry all away to 1."""
    seed, x, y = points
    boxes = np.empty(((len(x) + RUN - 1) // RUN, 4))
    for run, box in enumerate(boxes):
        box[0], box[1], box[2], box[3] = rectangle_round(x[run * RUN :][:RUN], y[run * RUN :][:RUN])
    heaps, outs = np.full(len(x), -np.inf, f32), np.zeros(len(x), f32)
    smothered, near = np.zeros(len(x), f32), np.empty(len(x), np.uint32)
    west, south, east, north = rectangle_round(x, y)
    for top_x, top_y, top, radius, down_x, down_y, hidden in cones:
        reach = REACH * radius
        if not (west - reach < top_x < east + reach and south - reach < top_y < north + reach):
            continue
        for i in near[: _points_near(boxes, len(x), (top_x, top_y, reach), near)]:
            off_x, off_y = f32(x[i] - top_x), f32(y[i] - top_y)
            away = np.sqrt(off_x * off_x + off_y * off_y) * f32(1 / radius)
            if away < REACH:
                # Crags must end slowly, and a wall changes the cone's thickness at once.
                in_front = (off_x * f32(down_x) + off_y * f32(down_y)) * f32(1 / radius) - f32(hidden)
                smothered[i] = higher(
                    smothered[i], smoothstep(0.0, 0.25, in_front) * smoothstep(1.3, 0.9, away)
                )
                smooth = f32(top - _fall(radius, away))
                if smooth + f32(TONGUE_HEIGHT * reach) < out.height[i] - TWO * _rounding(out.cliff[i]):
                    continue
                # Tongues of rubble run straight down it.
                tongues, _, _ = noise2(
                    noise_seed(seed, TALUS_NOISE),
                    top_x + 3.5 * off_x / radius / (away + 0.3),
                    top_y + 3.5 * off_y / radius / (away + 0.3),
                )
                heap = smooth + f32(TONGUE_HEIGHT * radius) * away * tongues
                # Past its radius it sinks into the land, wherever that is.
                sinking = smoothstep(1.0, REACH, away)
                heap = lerp(heap, out.height[i] - TWO * _rounding(out.cliff[i]), sinking)
                if heap > heaps[i]:
                    heaps[i], outs[i] = heap, away + f32(0.25) * tongues
    for i in range(len(x)):
        thickness, rounding = heaps[i] - out.height[i], _rounding(out.cliff[i])
        out.cliff[i] -= room[i] * smothered[i] * lower(out.cliff[i], f32(SKIRT))
        if thickness > -TWO * rounding:
            overlap = higher(rounding - abs(thickness), ZERO)
            out.height[i] += room[i] * (higher(thickness, ZERO) + overlap * overlap * f32(0.25) / rounding)
            covered = smoothstep(-0.5 * ROUNDING, 0.5 * ROUNDING, thickness) * room[i]
            # The crease at the foot of a wall is far narrower than the surface's stencil.
            crease = smoothstep(-2.0, -0.5, thickness / rounding) * smoothstep(4.0, 1.5, thickness / rounding)
            out.unseen_bend[i] += (f32(0.3) + f32(CREASE_BEND) * out.cliff[i] ** 2) * crease * room[i]
            coarseness = lerp(f32(SEDIMENT[0]), f32(SEDIMENT[1]), smoothstep(0.25, 0.85, outs[i]))
            out.sediment[i] = lerp(out.sediment[i], coarseness, covered)
            out.flow[i] *= ONE - covered
            out.curvature[i] *= ONE - covered
