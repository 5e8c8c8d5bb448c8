"""The few of the user's settings that a render needs otherwise. A bake changes them for good."""

from collections.abc import Iterable, Iterator

import bpy
import numpy as np

from ...core.queries import rays
from ...core.shading.constants import HORIZON
from ..blender import motion, visibility
from ..blender.visibility import Placement
from ..look import material
from ..stored import snapshot
from . import shots

DEFAULT_CLIP_ENDS = (100.0, 1000.0)  # Blender's. Any other is the user's choice.

Adjustment = tuple[bpy.types.ID, str, object]


def needed(
    placed: Placement, scene: bpy.types.Scene, cameras: Iterable[bpy.types.Object]
) -> Iterator[Adjustment]:
    terrain, to_terrain = placed.obj, shots.to_terrain(placed)
    metre = abs(np.linalg.det(to_terrain)) ** (-1 / 3)  # in the world
    for camera in cameras:
        if camera.type == "CAMERA" and camera.data.clip_end in DEFAULT_CLIP_ENDS:
            yield camera.data, "clip_end", HORIZON * terrain.karst.far_radius * metre
    # See the node group "Karst Shading": a lamp that shines through surfaces looks to it like the world.
    if scene.render.engine.startswith("BLENDER_EEVEE") and material.even_light(scene.world) is None:
        shown = visibility.ever_rendered(scene)
        lamps = [obj for obj in shown if obj.type == "LIGHT" and obj.data.type != "SUN"]
        places = np.array([obj.matrix_world.col[3] for obj in lamps]).reshape(-1, 4) @ to_terrain.T
        roofed = places[:, 2] < rays.ground_height(snapshot.read_field(terrain), places[:, :2])
        for lamp, is_roofed in zip(lamps, roofed, strict=True):
            if is_roofed or motion.can_move(lamp):
                yield lamp.data, "transmission_factor", 0.0


def keep(adjustments: Iterator[Adjustment]) -> None:
    for block, name, value in adjustments:
        setattr(block, name, value)
