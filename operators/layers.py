"""Adding, moving and removing layers, and laying their curves on the ground."""

import bpy
import numpy as np
from bpy.props import EnumProperty, IntProperty

from ..core.basics.errors import KarstError
from ..scene.session import terrains
from ..scene.settings.layer_settings import HEIGHTS, MESH_TYPES, MODES
from .common import NeedsTerrain, active_terrain, reporting, select_only
from .objects import looked_at


def candidates(context: bpy.types.Context) -> list[bpy.types.Object]:
    """Return the selected objects that could be layers of the active terrain, and are not yet."""
    terrain = terrains.active(context)
    used = {entry.object for entry in terrain.karst.stack} if terrain else set()
    suitable = (
        obj for obj in context.selected_objects if obj.type in {*MESH_TYPES, "CURVE"} or HEIGHTS in obj
    )
    return [obj for obj in suitable if obj not in used and not obj.is_runtime_data]


def _curve_direction(context: bpy.types.Context, mode: str) -> np.ndarray:
    """Return the level unit vector for a new curve. A tunnel leads away, and others run across the view."""
    view = getattr(context.space_data, "region_3d", None)
    right = np.array(view.view_matrix[0].xyz if view else (1.0, 0, 0))
    across = right * (1, 1, 0) + (1e-6, 0, 0)  # so that a view on its side gives a direction too
    direction = np.cross((0, 0, 1), across) if mode == "cut" else across
    return direction / np.linalg.norm(direction)


class KARST_OT_add_shape(NeedsTerrain, bpy.types.Operator):
    """Let the selected objects shape the ground. With none selected, start a new curve where you look"""

    bl_idname = "karst.add_shape"
    bl_label = "Add Shape Layer"
    bl_options = {"REGISTER", "UNDO"}

    mode: EnumProperty(
        name="Mode",
        description="What it does to the ground",
        items=[(name, name.title(), text) for name, text in MODES.items()],
    )

    @reporting
    def execute(self, context: bpy.types.Context) -> set[str]:
        terrain = active_terrain().object
        from ..scene.edit import draping, entries

        terrains.check_editable(terrain)
        if not (objects := candidates(context)):
            if context.mode != "OBJECT":
                raise KarstError("Leave Edit Mode to start a new curve")
            direction = _curve_direction(context, self.mode)
            objects = [draping.add_curve(terrain, self.mode, looked_at(context), direction)]
            select_only(context, objects)
        numbers = entries.add_objects(terrain, objects, mode=self.mode)
        for number, obj in zip(numbers, objects, strict=True):
            entry = terrain.karst.stack[entries.index_of(terrain, number)]
            entry.radius = draping.radius_for(terrain, obj, self.mode)
        return {"FINISHED"}


class _OnActiveLayer:
    """A base for operators that need an active layer."""

    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        terrain = terrains.active(context)
        return bool(terrain and 0 <= terrain.karst.active_layer < len(terrain.karst.stack))


class KARST_OT_remove_layer(_OnActiveLayer, bpy.types.Operator):
    """Take the layer away. Its object stays"""

    bl_idname = "karst.remove_layer"
    bl_label = "Remove Layer"

    @reporting
    def execute(self, _context: bpy.types.Context) -> set[str]:
        terrain = active_terrain()
        terrain.layers[terrain.settings.active_layer].remove()
        return {"FINISHED"}


class KARST_OT_move_layer(_OnActiveLayer, bpy.types.Operator):
    """Move the layer up or down. Where layers overlap, the higher one wins"""

    bl_idname = "karst.move_layer"
    bl_label = "Move Layer"

    step: IntProperty(name="Step", description="1 for up, and -1 for down", default=1, min=-1, max=1)

    @reporting
    def execute(self, _context: bpy.types.Context) -> set[str]:
        terrain = active_terrain()
        index = terrain.settings.active_layer
        if not 0 <= index + self.step < len(terrain.layers):
            return {"CANCELLED"}
        terrain.layers[index].move(index + self.step)
        return {"FINISHED"}


class KARST_OT_drape(_OnActiveLayer, bpy.types.Operator):
    """Move the points of the layer's curve up or down onto the ground"""

    bl_idname = "karst.drape"
    bl_label = "Lay on Ground"

    @reporting
    def execute(self, _context: bpy.types.Context) -> set[str]:
        terrain = active_terrain()
        terrain.drape(terrain.layers[terrain.settings.active_layer].object)
        return {"FINISHED"}
