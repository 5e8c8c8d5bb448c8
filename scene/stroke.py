"""A stroke that is still being drawn. The viewport shows it, but the file has it only once committed."""

from dataclasses import replace

import bpy
import numpy as np

from ..core import rays
from ..core.sculpt import brushes
from . import live, sculpt_store, terrains
from .space import Space

Ray = tuple[np.ndarray, np.ndarray]


class Stroke:
    def __init__(self, terrain: bpy.types.Object, brush: str, radius: float, strength: float) -> None:
        terrains.check_editable(terrain)
        self._uid, self._space, self._reach = (
            terrain.session_uid,
            Space(terrain),
            5 * terrain.karst.far_radius,
        )
        self._brush, self._radius, self._strength = brush, radius, strength
        # Aiming at the ground as it was keeps a stroke from running towards the eye, or away from it.
        self._before = self._now = sculpt_store.field_of(terrain)
        self._last: np.ndarray | None = None

    def aim(self, origin: np.ndarray, direction: np.ndarray) -> None:
        """Go on to where a world ray meets the ground."""
        start, heading = self._space.to_terrain(origin), self._space.direction_to_terrain(direction)
        hit = rays.raycast(self._before, start, heading, self._reach, skip_rock=True)
        last, self._last = self._last, hit and hit.position
        if hit:
            joined = (
                last is not None
                and np.linalg.norm(hit.position - last) < 4 * self._radius + hit.distance / 10
            )
            path = np.array([last, hit.position] if joined else [hit.position])
            self._now = replace(
                self._now, sculpt=brushes.stroke(self._now, self._brush, path, self._radius, self._strength)
            )
            live.state.drafts[self._uid] = self._now.sculpt

    def commit(self) -> bool:
        """False if there is nothing to keep."""
        self.discard()
        if self._now.sculpt is self._before.sculpt or not (terrain := live.find(self._uid)):
            return False
        sculpt_store.save(terrain, self._now.sculpt)
        return True

    def discard(self) -> None:
        live.state.drafts.pop(self._uid, None)
        live.wake()
