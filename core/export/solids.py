"""Closes ground into solids, with walls and a base."""

from dataclasses import dataclass, replace

import numpy as np

from .caps import Triangulate, capped
from .cutting import BOTTOM, EAST, NORTH, SOUTH, TOP, WEST, Plane, cut, planes_of
from .manifold import joined_to_base, manifold
from .shell import WALL, Shell


@dataclass(frozen=True)
class SolidMaker:
    """Closes ground that is cut at a box's sides and bottom, and still has all that lies above the box."""

    low: np.ndarray  # the box, in steps
    high: np.ndarray
    gap: int  # the fewest steps at which two points count as apart
    triangulate: Triangulate

    def make_block(self, ground: Shell) -> Shell:
        """Return all the rock in the box as a closed, manifold shell."""
        return self._finished(self._capped(self._walled(ground), BOTTOM))

    def make_print(self, ground: Shell, base: int) -> tuple[Shell, bool]:
        """Return the ground as one piece for printing, and whether any rock had to be left out.

        The piece stands at height 0, and is `base` steps thick where it is thinnest.
        """
        # Air that reaches the box's bottom gets a floor there, and a deeper box puts rock under all of it.
        floored = self._capped(self._walled(ground), BOTTOM, air=True)
        deeper = replace(self, low=self.low - (0, 0, base + 2 * self.gap))
        piece, has_lost_pieces = joined_to_base(deeper.make_block(floored))

        # Then all goes that is more than `base` under the lowest ground or floor.
        is_ground_or_floor = (piece.kinds != WALL) | (piece.areas()[:, 2] > 0)
        bottom = int(piece.points[piece.triangles[is_ground_or_floor], 2].min()) - base
        trimmed = replace(self, low=np.array([*self.low[:2], bottom]))
        piece = cut(piece, Plane(axis=2, place=bottom, outward=-1), snap=0).welded()
        piece = manifold(trimmed._capped(piece, BOTTOM).welded(), self.gap)
        return replace(piece, points=piece.points - (0, 0, bottom)), has_lost_pieces

    def _walled(self, ground: Shell) -> Shell:
        """Return the ground with caps on the box's four upright sides."""
        # The triangulation takes float32, which may not hold what lies far above the box.
        points = ground.points.copy()
        points[:, 2] = (points[:, 2] - self.low[2]).astype(np.float32).astype(np.int64) + self.low[2]
        shell = replace(ground, points=points).welded()
        for side in (WEST, EAST, SOUTH, NORTH):
            shell = self._capped(shell, side)
        return shell

    def _capped(self, shell: Shell, side: int, *, air: bool = False) -> Shell:
        """Return the shell with a cap welded on at one side of the box. See `caps.capped` for `air`."""
        plane = planes_of(self.low, self.high)[side]
        shell = capped(shell, plane, (self.low, self.high), self.triangulate, air=air)
        return shell.welded_at(shell.points[:, plane.axis] == plane.place)

    def _finished(self, shell: Shell) -> Shell:
        """Return a closed shell cut off and capped at the box's top, and made manifold."""
        top = planes_of(self.low, self.high)[TOP]
        shell = cut(shell, top, self.gap).welded()
        shell = self._capped(shell, TOP).compact()
        return manifold(shell, self.gap) if len(shell.triangles) else shell
