"""The few of the user's settings that a render must change. A bake changes them for good."""

from collections.abc import Iterable, Iterator

import bpy
import numpy as np

from ...core.queries import rays
from ...core.shading.constants import HORIZON
from ..blender import motion, visibility
from ..blender.visibility import Placement
from ..look import world
from ..stored import snapshot
from . import shots

DEFAULT_CLIP_ENDS = (100.0, 1000.0)  # Blender's. Any other is the user's choice.

Adjustment = tuple[bpy.types.ID, str, object]  # a datablock, one of its settings, and the value for that


def needed(
    placed: Placement, scene: bpy.types.Scene, cameras: Iterable[bpy.types.Object]
) -> Iterator[Adjustment]:
    """Yield the changes that let cameras see to the horizon, and that EEVEE needs of lamps underground."""
    terrain = placed.obj
    to_terrain = shots.matrix_to_terrain(placed)
    metre = abs(np.linalg.det(to_terrain)) ** (-1 / 3)  # in world units
    for camera in cameras:
        if camera.type == "CAMERA" and camera.data.clip_end in DEFAULT_CLIP_ENDS:
            yield camera.data, "clip_end", HORIZON * terrain.karst.far_radius * metre
    # See the node group "Karst Shading": a lamp that shines through surfaces looks to it like the world.
    if scene.render.engine.startswith("BLENDER_EEVEE") and world.even_light(scene.world) is None:
        shown = visibility.ever_rendered(scene)
        lamps = [obj for obj in shown if obj.type == "LIGHT" and obj.data.type != "SUN"]
        places = np.array([obj.matrix_world.col[3] for obj in lamps]).reshape(-1, 4) @ to_terrain.T
        underground = places[:, 2] < rays.ground_height(snapshot.read_field(terrain), places[:, :2])
        for lamp, is_underground in zip(lamps, underground, strict=True):
            if is_underground or motion.can_move(lamp):
                yield lamp.data, "transmission_factor", 0.0


def apply(adjustments: Iterator[Adjustment]) -> None:
    """Make these changes for good."""
    for block, name, value in adjustments:
        setattr(block, name, value)
