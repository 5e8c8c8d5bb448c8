"""The region box: an ordinary empty round the ground to work on."""

from itertools import product

import bpy
import numpy as np

from ..core.errors import KarstError
from .space import Space, placement_of

HALF_SIZE = (256.0, 256.0, 96.0)  # m


def of(terrain: bpy.types.Object) -> bpy.types.Object | None:
    box = terrain.karst.region
    return box if box and box.users_scene else None


def box_of(terrain: bpy.types.Object) -> tuple[np.ndarray, np.ndarray]:
    """Its low and high corner, along the world's axes."""
    if (box := of(terrain)) is None:
        raise KarstError("Add a region box first")
    matrix = np.array(placement_of(box))
    corners = (
        np.array(list(product((-1, 1), repeat=3))) * box.empty_display_size @ matrix[:3, :3].T + matrix[:3, 3]
    )
    return corners.min(axis=0), corners.max(axis=0)


def add(terrain: bpy.types.Object, middle: np.ndarray) -> bpy.types.Object:
    box = bpy.data.objects.new(f"{terrain.name} Region", None)
    box.empty_display_type, box.hide_render, box.show_in_front = "CUBE", True, True
    box.location, box.scale, box.lock_rotation = (
        middle,
        np.multiply(HALF_SIZE, Space(terrain).scale),
        (True, True, True),
    )
    bpy.context.collection.objects.link(box)
    terrain.karst.region = box
    return box
