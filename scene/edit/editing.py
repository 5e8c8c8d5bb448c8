"""Begins and commits a change to a terrain's sculpt."""

import math
from dataclasses import replace

import bpy

from ...core.basics.errors import KarstError
from ...core.basics.limits import FINEST_SCULPT
from ...core.field.field import Field
from ...core.layers.brick_sampling import refined
from ...core.layers.bricks import Sculpt
from ...core.mesh.styles import STYLES
from ...core.sculpt.brush import Brush
from ..ground import following
from ..session import live, terrains
from ..stored import erosions, sculpt_store, snapshot
from . import upgrading


def fit_brush(terrain: bpy.types.Object, brush: Brush) -> Brush:
    """Return the brush as it acts on this terrain. Among blocks, a small one takes them one by one."""
    settings = terrain.karst
    return brush.among_blocks(settings.voxel_size) if STYLES[settings.style].blocky else brush


def begin(terrain: bpy.types.Object, brush: Brush) -> Field:
    """Return the field to change, with its sculpt as fine as the settings and the brush ask for."""
    terrains.check_editable(terrain)
    field = snapshot.read_field(terrain)
    resolution = terrain.karst.sculpt_resolution
    if brush.block:  # each block's centre needs samples of its own
        if brush.block < 2 * FINEST_SCULPT:
            raise KarstError(f"Single blocks need a Voxel Size of at least {2 * FINEST_SCULPT:g} m")
        resolution = min(resolution, 2.0 ** math.floor(math.log2(brush.block / 2)))
    return replace(field, sculpt=refined(field.sculpt, resolution))


def commit(terrain: bpy.types.Object, sculpt: Sculpt) -> None:
    """Store the sculpt and update what rests on it or is pinned, so that one undo step holds all."""
    following.refresh(terrain)  # so that all that follows knows the ground before this change
    sculpt_store.save(terrain, sculpt)
    upgrading.upgrade(terrain)  # in case it was linked, and has just been made local
    erosions.store_current(terrain)
    following.refresh(terrain, is_edit=True)
    if sculpt.resolution < terrain.karst.sculpt_resolution:
        terrain.karst.sculpt_resolution = sculpt.resolution
    live.wake()
