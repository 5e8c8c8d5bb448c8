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
_FIRST_PIECES = 16  # in a ray's first batch. Each later batch has twice as many.
_MOST_DOUBLINGS = 6
_GROUP_STARTS = (2, 6, 16, 64)  # Pieces near the ground are tried in growing groups, until one is hit.
_WRONG_KIND = 9  # blocks: a penalty that is larger than the distance to any neighbour
_IN_ROCK, _BELOW, _ABOVE = range(3)  # the columns that `_spans` returns


@dataclass(frozen=True)
class BlockGround:
    """A field's ground as blocks, or as sloped blocks. It answers `top` and `density` as a `Field` does."""

    field: Field
    size: float  # m: the side of a block
    sloped: bool

    def top(self, xy: np.ndarray) -> np.ndarray:
        """Return a height above all rock at each (n, 2) point."""
        centres = (np.floor(xy / self.size) + 0.5) * self.size
        return self.field.top(centres) + STRAY * self.size

    def _samples_round(self, blocks: np.ndarray, level_reach: int, vertical_reach: int) -> np.ndarray:
        """Return the densities at the centres of the blocks round each block, indexed [block, z, y, x].

        The reaches are in blocks. The values are cut off as the mesher's are, so both find the same slopes.
        """
        steps = [range(-reach, reach + 1) for reach in (vertical_reach, level_reach, level_reach)]
        offsets = np.array(list(product(*steps)))[:, ::-1]  # as x, y and z
        centres = blocks[:, None] + offsets + 0.5
        limit = np.float32(slopes.sample_limit(self.size))
        values = self.field.density(centres.reshape(-1, 3) * self.size).clip(-limit, limit)
        return values.reshape(len(blocks), *map(len, steps))

    def spans(self, points: np.ndarray, reach: float = 0.0) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return whether each (n, 3) point is in rock, and how many metres below and above it that changes.

        Past `reach`, or half a block if that is more, a distance may be infinite.
        """
        blocks = np.floor(points / self.size)
        within = np.ascontiguousarray(points / self.size - blocks)
        layers = math.ceil(reach / self.size - 0.5) + 1
        found = _spans(self._samples_round(blocks, 0, layers), within)
        if self.sloped:
            # Slopes need nine times the samples, so only the points near a face are looked at again.
            is_near = np.isfinite(found[:, _BELOW]) | np.isfinite(found[:, _ABOVE])
            if is_near.any():
                found[is_near] = _spans(self._samples_round(blocks[is_near], 1, layers), within[is_near])
        return found[:, _IN_ROCK] > 0, found[:, _BELOW] * self.size, found[:, _ABOVE] * self.size

    def _depth(self, points: np.ndarray) -> np.ndarray:
        """Return the distance straight up or down to a face, which is positive in rock and never 0.

        It is cut off at half a block.
        """
        in_rock, below, above = self.spans(points)
        return np.where(in_rock, 1, -1) * np.minimum(below, above).clip(1e-12, self.size / 2)

    def density(self, points: np.ndarray) -> np.ndarray:
        """Return a density at (n, 3) points, which is positive in rock.

        It never overstates the distance straight up or down, but may overstate any other.
        """
        smooth = self.field.density(points).astype(np.float64)
        values = np.sign(smooth) * (abs(smooth) - STRAY * self.size)
        is_near = abs(smooth) < (STRAY + 0.5) * self.size + self.field.sculpt.resolution
        if is_near.any():
            values[is_near] = self._depth(points[is_near])
        return values

    def first_hit(
        self, origin: np.ndarray, direction: np.ndarray, length: float, side: float
    ) -> tuple[float, np.ndarray] | None:
        """Return how far a ray goes before the density times `side` turns positive, and the normal there.

        Return None if that is beyond `length`.
        """
        piece = PIECE * max(self.size, 1)
        # A piece whose middle has this much room round it in the smooth field can meet no block.
        safe_room = piece / 2 + STRAY * self.size + self.field.sculpt.resolution / 2
        start = 0.0
        for batch in count():
            if start > length:
                break
            starts = start + np.arange(_FIRST_PIECES * 2 ** min(batch, _MOST_DOUBLINGS)) * piece
            start = starts[-1] + piece
            starts = starts[starts <= length]
            room = -side * self.field.density(origin + (starts + piece / 2)[:, None] * direction)
            for group in np.split(starts[room < safe_room], _GROUP_STARTS):
                if len(group) and (hit := self._hit_within(origin, direction, group, piece, side)):
                    distance, _ = hit
                    return hit if distance <= length else None
        return None

    def _stretches(
        self, origin: np.ndarray, direction: np.ndarray, starts: np.ndarray, piece: float
    ) -> np.ndarray:
        """Cut pieces of a ray at the `_PLANES`, and return the (n, 2) distances at which each part lies.

        Such a stretch meets no wall, and at most one flat floor or ceiling. Its ends are nudged inwards.
        """
        piece_starts = starts[:, None]
        piece_ends = piece_starts + piece
        cuts = [piece_starts, piece_ends]
        # At a distance d, the ray is at the plane number `phase + rate * d` of each family.
        rates = _PLANES @ direction / self.size
        phases = _PLANES @ origin / self.size
        for rate, phase in zip(rates, phases, strict=True):
            if abs(rate) > 1e-12:  # or else the ray runs along these planes
                lowest = np.floor(phase + rate * (piece_ends if rate < 0 else piece_starts))
                planes = lowest + np.arange(1, math.ceil(abs(rate) * piece) + 1)
                cuts.append(((planes - phase) / rate).clip(piece_starts, piece_ends))
        ends = np.sort(np.concatenate(cuts, axis=1))
        nudge = NUDGE * self.size
        stretches = np.stack([ends[:, :-1] + nudge, ends[:, 1:] - nudge], axis=-1)
        return stretches[stretches[..., 1] > stretches[..., 0]]

    def _hit_within(
        self, origin: np.ndarray, direction: np.ndarray, starts: np.ndarray, piece: float, side: float
    ) -> tuple[float, np.ndarray] | None:
        """Return the distance and normal of a ray's first hit within some of its pieces, or None."""
        stretches = self._stretches(origin, direction, starts, piece)
        depths = side * self._depth(origin + stretches.reshape(-1, 1) * direction).reshape(-1, 2)
        is_hit = (depths > 0).any(axis=1)
        if not is_hit.any():
            return None
        row = is_hit.argmax()
        near, far = stretches[row]
        if depths[row, 0] < 0:  # a floor or a ceiling. Depth is cut off at half a block, so look closer.
            closer = np.linspace(near, far, 9)
            depths = side * self._depth(origin + closer[:, None] * direction)
            at = (depths > 0).argmax()
            distance = np.interp(0, depths[at - 1 : at + 1], closer[at - 1 : at + 1])
        else:  # a wall, where the stretch begins
            distance = near - NUDGE * self.size
        return float(distance), self._normal(origin + distance * direction, direction, side)

    def _normal(self, position: np.ndarray, direction: np.ndarray, side: float) -> np.ndarray:
        """Return the normal, pointing into the air, of the face that a ray has hit at `position`."""
        step = 10 * NUDGE * self.size
        just_before = position - 4 * step * direction
        here, *beside = self._depth(just_before + step * np.vstack([np.zeros(3), np.eye(3)]))
        if abs(here) > 20 * step:  # no floor or ceiling is near, so it is a wall
            in_blocks = position[:2] / self.size
            off_plane = abs(in_blocks - np.round(in_blocks))
            off_plane[abs(direction[:2]) < 1e-9] += 1  # a ray cannot hit a wall that it runs along
            axis = off_plane.argmin()
            return np.eye(3)[axis] * -side * np.sign(direction[axis])
        fall = ((here - np.array(beside)) / step * 2).round().clip(-2, 2)  # slopes come in halves
        return fall / np.linalg.norm(fall) if fall.any() else -side * direction

    def block_at(self, position: np.ndarray, normal: np.ndarray, *, solid: bool) -> np.ndarray:
        """Return the centre of the solid block behind a surface point, or of the free one before it."""
        wanted = position / self.size + normal * (-0.5 if solid else 0.5)
        centres = np.floor(wanted) + np.array(list(product((-1, 0, 1), repeat=3))) + 0.5
        is_solid = self.field.density(centres * self.size) > 0
        distances = np.linalg.norm(centres - wanted, axis=1)
        distances[is_solid != solid] += _WRONG_KIND
        return centres[distances.argmin()] * self.size


Solid = Field | BlockGround  # any ground that rays can hit


def solid_for_style(field: Field, voxel_size: float, style: str) -> Solid:
    """Return the ground as a style shows it. The smooth styles follow the field itself closely enough."""
    return BlockGround(field, voxel_size, STYLES[style].sloped) if STYLES[style].blocky else field


@helper
def _lift_at(samples: np.ndarray, layer: int, u: float, v: float) -> float:
    """Return by how many half blocks a slope lifts the point (u, v) of the middle block's top."""
    # The corners, anticlockwise from the south-west.
    a = slopes.corner_lift(samples, (0, 0, layer))
    b = slopes.corner_lift(samples, (1, 0, layer))
    c = slopes.corner_lift(samples, (1, 1, layer))
    d = slopes.corner_lift(samples, (0, 1, layer))
    if not slopes.folds_first(a, b, c, d):  # mirror it, so that the fold runs from a to c
        a, b, c, d, u = b, a, d, c, 1 - u
    return a + (b - a) * u + (c - b) * v if u > v else a + (d - a) * v + (c - d) * u


@kernel
def _spans(samples: np.ndarray, within: np.ndarray) -> np.ndarray:
    """Return a row for each point: 1 in rock or else 0, and the blocks down and up to a face.

    `samples` are indexed [point, z, y, x], and give slopes if they reach to the sides.
    `within` is where each point lies in its block, from 0 to 1.
    """
    found = np.empty((len(samples), 3))
    middle = samples.shape[2] // 2
    for i in range(len(samples)):
        column = samples[i, :, middle, middle]
        in_rock = column[0] > 0
        below, above = np.inf, np.inf
        for layer in range(len(column) - 1):
            if (column[layer] > 0) != (column[layer + 1] > 0):
                rise = layer + 1 - len(column) // 2 - within[i, 2]  # from the point up to this face
                if middle > 0:
                    rise += _lift_at(samples[i], layer, within[i, 0], within[i, 1]) / 2
                if rise <= 0:
                    in_rock = not in_rock
                    below = -rise
                else:
                    above = min(above, rise)
        found[i, _IN_ROCK] = in_rock
        found[i, _BELOW] = below
        found[i, _ABOVE] = above
    return found
