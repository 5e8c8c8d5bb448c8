"""The few of the user's settings that a render needs otherwise. A bake changes them for good."""

from collections.abc import Iterator

import bpy
import numpy as np

from ..core import rays
from . import material, shots, snapshot, staging, visibility
from .space import Space

DEFAULT_CLIP_ENDS = (100.0, 1000.0)  # Blender's. Any other is the user's choice.

Adjustment = tuple[bpy.types.ID, str, object]


def needed(terrain: bpy.types.Object, scene: bpy.types.Scene) -> Iterator[Adjustment]:
    for camera in {shots.camera_at(scene, frame) for frame in shots.frames_of(scene)}:
        if camera and camera.type == "CAMERA" and camera.data.clip_end in DEFAULT_CLIP_ENDS:
            yield camera.data, "clip_end", staging.horizon_clip(terrain)
    # See the node group "Karst Shading": a lamp that shines through surfaces looks to it like the world.
    if scene.render.engine.startswith("BLENDER_EEVEE") and material.even_light(scene.world) is None:
        lamps = [obj for obj in visibility.rendered(scene) if obj.type == "LIGHT" and obj.data.type != "SUN"]
        places = Space(terrain).to_terrain(
            np.array([obj.matrix_world.translation for obj in lamps]).reshape(-1, 3)
        )
        roofed = places[:, 2] < rays.ground_height(snapshot.field_of(terrain), places[:, :2])
        for lamp, is_roofed in zip(lamps, roofed, strict=True):
            if is_roofed or visibility.can_move(lamp):
                yield lamp.data, "transmission_factor", 0.0


def keep(adjustments: Iterator[Adjustment]) -> None:
    for block, name, value in adjustments:
        setattr(block, name, value)
