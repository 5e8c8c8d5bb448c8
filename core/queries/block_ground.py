"""The ground as blocks and slopes show it, for rays and collisions. It reads the field, and needs no mesh."""

import math
from dataclasses import dataclass
from itertools import count, product

import numpy as np

from ..basics.jit import helper, kernel
from ..field.field import Field
from ..mesh import slopes
from ..mesh.styles import STYLES

STRAY = 1.3  # blocks: the furthest that their surface is from the field's
PIECE = 3.0  # m, or blocks if that is more: a ray is tried in pieces this long
NUDGE = 1e-6  # blocks
# The planes in which faces have their edges, as normals whose product with a point is then a whole number.
_PLANES = np.array([(1, 0, 0), (0, 1, 0), (0, 0, 2), (1, 1, 0), (1, -1, 0)], float)


@dataclass(frozen=True)
class BlockGround:
    field: Field
    size: float  # m
    sloped: bool

    def top(self, xy: np.ndarray) -> np.ndarray:
        """A height above all rock at (n, 2) points."""
        return self.field.top((np.floor(xy / self.size) + 0.5) * self.size) + STRAY * self.size

    def _samples(self, blocks: np.ndarray, aside: int, layers: int) -> np.ndarray:
        """Indexed [block, z, y, x], round each block."""
        steps = [range(-reach, reach + 1) for reach in (layers, aside, aside)]
        centres = blocks[:, None] + np.array(list(product(*steps)))[:, ::-1] + 0.5
        limit = np.float32(slopes.sample_limit(self.size))
        values = self.field.density(centres.reshape(-1, 3) * self.size).clip(-limit, limit)
        return values.reshape(len(blocks), *map(len, steps))

    def spans(self, points: np.ndarray, reach: float = 0.0) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Whether each point is in rock, and how far below and above it that changes.

        Past `reach`, or half a block if that is more, a distance may be infinite.
        """
        blocks, layers = np.floor(points / self.size), math.ceil(reach / self.size - 0.5) + 1
        within, samples = np.ascontiguousarray(points / self.size - blocks), self._samples(blocks, 0, layers)
        found = _spans(samples, within)
        if self.sloped and (near := np.isfinite(found[:, 1:]).any(axis=1)).any():
            found[near] = _spans(self._samples(blocks[near], 1, layers), within[near])
        return found[:, 0] > 0, found[:, 1] * self.size, found[:, 2] * self.size

    def _depth(self, points: np.ndarray) -> np.ndarray:
        in_rock, below, above = self.spans(points)
        return np.where(in_rock, 1, -1) * np.minimum(below, above).clip(1e-12, self.size / 2)

    def density(self, points: np.ndarray) -> np.ndarray:
        """Positive in rock. It never overstates the distance straight up or down, but may any other."""
        smooth = self.field.density(points).astype(np.float64)
        values = np.sign(smooth) * (abs(smooth) - STRAY * self.size)
        if (near := abs(smooth) < (STRAY + 0.5) * self.size + self.field.sculpt.resolution).any():
            values[near] = self._depth(points[near])
        return values

    def first_hit(
        self, origin: np.ndarray, direction: np.ndarray, length: float, side: float
    ) -> tuple[float, np.ndarray] | None:
        """How far a ray goes before the density times `side` turns positive, and the normal there."""
        piece, start = PIECE * max(self.size, 1), 0.0
        for attempt in count():
            if start > length:
                break
            starts = start + np.arange(16 << min(attempt, 6)) * piece
            starts, start = starts[starts <= length], starts[-1] + piece
            room = -side * self.field.density(origin + (starts + piece / 2)[:, None] * direction)
            close = starts[room < piece / 2 + STRAY * self.size + self.field.sculpt.resolution / 2]
            for group in filter(len, np.split(close, [2, 6, 16, 64])):
                if hit := self._hit_within(origin, direction, group, piece, side):
                    return hit if hit[0] <= length else None
        return None

    def _hit_within(
        self, origin: np.ndarray, direction: np.ndarray, starts: np.ndarray, piece: float, side: float
    ) -> tuple[float, np.ndarray] | None:
        """Between two of the `_PLANES`, a ray meets no wall, and at most one flat floor or ceiling."""
        rates, phases = _PLANES @ direction / self.size, _PLANES @ origin / self.size
        cuts = [starts[:, None], starts[:, None] + piece]
        for rate, phase in zip(rates, phases, strict=True):
            if abs(rate) > 1e-12:
                first = np.floor(phase + rate * (starts + piece * (rate < 0)))[:, None]
                crossings = (first + np.arange(1, math.ceil(abs(rate) * piece) + 1) - phase) / rate
                cuts.append(crossings.clip(cuts[0], cuts[1]))
        ends, nudge = np.sort(np.concatenate(cuts, axis=1)), NUDGE * self.size
        stretches = np.stack([ends[:, :-1] + nudge, ends[:, 1:] - nudge], axis=-1)
        stretches = stretches[stretches[..., 1] > stretches[..., 0]]
        depths = side * self._depth(origin + stretches.reshape(-1, 1) * direction).reshape(-1, 2)
        if not (depths > 0).any():
            return None
        row = (depths > 0).any(axis=1).argmax()
        distance = stretches[row, 0] - nudge  # at a wall
        if depths[row, 0] < 0:  # depth is cut off at half a block, so look closer
            closer = np.linspace(stretches[row, 0], stretches[row, 1], 9)
            depths = side * self._depth(origin + closer[:, None] * direction)
            at = (depths > 0).argmax()
            distance = np.interp(0, depths[at - 1 : at + 1], closer[at - 1 : at + 1])
        return float(distance), self._normal(origin + distance * direction, direction, side)

    def _normal(self, position: np.ndarray, direction: np.ndarray, side: float) -> np.ndarray:
        step = 10 * NUDGE * self.size
        back = position - 4 * step * direction
        here, *beside = self._depth(back + step * np.vstack([np.zeros(3), np.eye(3)]))
        if abs(here) > 20 * step:  # no floor or ceiling is near, so it is a wall
            off_plane = abs(position[:2] / self.size - np.round(position[:2] / self.size))
            axis = (off_plane + (abs(direction[:2]) < 1e-9)).argmin()
            return np.eye(3)[axis] * -side * np.sign(direction[axis])
        fall = ((here - np.array(beside)) / step * 2).round().clip(-2, 2)  # slopes come in halves
        return fall / np.linalg.norm(fall) if fall.any() else -side * direction

    def block_at(self, position: np.ndarray, normal: np.ndarray, *, solid: bool) -> np.ndarray:
        """The centre of the block behind a point of the surface, or of the free one before it."""
        wanted = position / self.size + normal * (-0.5 if solid else 0.5)
        centres = np.floor(wanted) + np.array(list(product((-1, 0, 1), repeat=3))) + 0.5
        unfit = (self.field.density(centres * self.size) > 0) != solid
        return centres[(np.linalg.norm(centres - wanted, axis=1) + 9 * unfit).argmin()] * self.size


Solid = Field | BlockGround


def solid_for_style(field: Field, voxel_size: float, style: str) -> Solid:
    """The smooth styles follow the field closely enough."""
    return BlockGround(field, voxel_size, STYLES[style].sloped) if STYLES[style].blocky else field


@helper
def _lift_at(samples: np.ndarray, layer: int, u: float, v: float) -> float:
    """In half blocks, over the point (u, v) of the middle block's top."""
    a, b = slopes.lift(samples, (0, 0, layer)), slopes.lift(samples, (1, 0, layer))
    c, d = slopes.lift(samples, (1, 1, layer)), slopes.lift(samples, (0, 1, layer))
    if not slopes.folds_first(a, b, c, d):
        a, b, c, d, u = b, a, d, c, 1 - u
    return a + (b - a) * u + (c - b) * v if u > v else a + (d - a) * v + (c - d) * u


@kernel
def _spans(samples: np.ndarray, within: np.ndarray) -> np.ndarray:
    """Rows of 1 in rock or else 0, and the blocks down and up to a face. Samples to the sides give slopes."""
    found, middle = np.empty((len(samples), 3)), samples.shape[2] // 2
    for i in range(len(samples)):
        column = samples[i, :, middle, middle]
        in_rock, below, above = column[0] > 0, np.inf, np.inf
        for layer in range(len(column) - 1):
            if (column[layer] > 0) != (column[layer + 1] > 0):
                rise = layer + 1 - len(column) // 2 - within[i, 2]
                rise += _lift_at(samples[i], layer, within[i, 0], within[i, 1]) / 2 if middle else 0.0
                if rise <= 0:
                    in_rock, below = not in_rock, -rise
                else:
                    above = min(above, rise)
        found[i, 0], found[i, 1], found[i, 2] = in_rock, below, above
    return found
