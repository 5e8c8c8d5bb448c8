"""How far an animated wind has carried the clouds. Loads no numba.

The shaders multiply the present wind by the time, and add the `drift` that this module gives. Without it,
the clouds would leap whenever the wind changed.
"""

from typing import NamedTuple

import bpy
import numpy as np

from ...core.air.solar import Vector
from ...core.air.weather import NONE, wind_of
from ..blender import motion, stand_in
from ..session.records import Slot
from . import air

PATHS = {"karst.wind_speed", "karst.wind_direction"}
LEAST_STEP = 2  # frames between two looks at the wind
STEP_SHARE = 500  # On frames past this many steps, they grow in proportion.


class _Path(NamedTuple):
    """The way that the air has come since frame 0."""

    made_for: str
    frames: list[int]
    travelled: np.ndarray  # (n, 3), in metres per second times frames


_paths = Slot[_Path]()


def _wind(terrain: bpy.types.Object) -> Vector:
    return wind_of(terrain.karst.wind_speed, terrain.karst.wind_direction)


def follow(terrain: bpy.types.Object, scene: bpy.types.Scene, *, anew: bool = False) -> None:
    """Work out the air's path over a scene's frames, if the wind's keys have changed, or with `anew`."""
    uid = terrain.session_uid
    animated = PATHS & motion.animated_paths(terrain)
    if not animated:
        _paths.pop(uid, None)
        return
    steady = [terrain.path_resolve(path) for path in sorted(PATHS - animated)]
    made_for = repr([steady, motion.describe_curves(terrain, animated)])
    last_frame = max(scene.frame_end, scene.frame_current, 0) + 1
    known = _paths.get(uid)
    if known and not anew and known.made_for == made_for and known.frames[-1] >= last_frame:
        return
    frames = [0]
    while frames[-1] < last_frame:
        frames.append(frames[-1] + max(LEAST_STEP, frames[-1] // STEP_SHARE))
    winds = np.empty((len(frames), 3))
    with stand_in.scene_for(scene, [terrain]) as stepped:
        for row, frame in enumerate(frames):
            stepped.frame_set(frame)
            winds[row] = _wind(terrain.evaluated_get(stepped.view_layers[0].depsgraph))
    steps = (winds[1:] + winds[:-1]) / 2 * np.diff(frames)[:, None]
    _paths[uid] = _Path(made_for, frames, np.vstack([NONE, steps.cumsum(axis=0)]))


def drift(terrain: bpy.types.Object, scene: bpy.types.Scene, frame: float) -> Vector:
    """Return the field `Air.drift` on a frame, as of the last `follow`. The terrain must be on that frame."""
    if (path := _paths.get(terrain.original.session_uid)) is None:
        return NONE
    frame = min(max(frame, 0), path.frames[-1])
    travelled = np.array([np.interp(frame, path.frames, axis) for axis in path.travelled.T])
    x, y, z = ((travelled - np.multiply(_wind(terrain), frame)) * air.seconds_at(scene, 1)).tolist()
    return x, y, z
