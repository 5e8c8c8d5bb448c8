"""Closed blocks, from ground that is cut at a box's sides and bottom and has all that lies above it."""

from dataclasses import dataclass, replace

import numpy as np

from .caps import Triangulate, capped
from .cutting import Plane, cut, planes_of
from .manifold import manifold, on_base
from .shell import WALL, Shell


@dataclass(frozen=True)
class Solids:
    low: np.ndarray
    high: np.ndarray
    gap: int  # steps: the least that counts as apart
    triangulate: Triangulate

    def block(self, ground: Shell) -> Shell:
        return self._finished(self._capped(self._walled(ground), 4))

    def model(self, ground: Shell, base: int) -> tuple[Shell, bool]:
        """One piece at height 0, `base` steps thick where it is thinnest; and whether any rock had to go."""
        floored = self._capped(self._walled(ground), 4, air=True)
        deeper = replace(self, low=self.low - (0, 0, base + 2 * self.gap))
        whole, has_lost = on_base(deeper._finished(deeper._capped(deeper._walled(floored), 4)))
        tops = whole.triangles[(whole.kinds != WALL) | (whole.areas()[:, 2] > 0)]
        bottom = int(whole.points[tops, 2].min()) - base
        trimmed = replace(self, low=np.array([*self.low[:2], bottom]))
        whole = manifold(trimmed._capped(cut(whole, Plane(2, bottom, -1), 0).welded(), 4).welded(), self.gap)
        return replace(whole, points=whole.points - (0, 0, bottom)), has_lost

    def _walled(self, ground: Shell) -> Shell:
        # The triangulation takes float32, which may not hold what lies far above the box.
        points = ground.points.copy()
        points[:, 2] = (points[:, 2] - self.low[2]).astype(np.float32).astype(np.int64) + self.low[2]
        shell = replace(ground, points=points).welded()
        for side in range(4):
            shell = self._capped(shell, side)
        return shell

    def _capped(self, shell: Shell, side: int, *, air: bool = False) -> Shell:
        plane = planes_of(self.low, self.high)[side]
        shell = capped(shell, plane, (self.low, self.high), self.triangulate, air=air)
        return shell.welded_at(shell.points[:, plane.axis] == plane.place)

    def _finished(self, shell: Shell) -> Shell:
        shell = self._capped(cut(shell, planes_of(self.low, self.high)[5], self.gap).welded(), 5).compact()
        return manifold(shell, self.gap) if len(shell.triangles) else shell
