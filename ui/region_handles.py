"""An arrow on each side of the selected region box."""

import bpy
from mathutils import Vector

from ..scene.ground import region


class KARST_GGT_region(bpy.types.GizmoGroup):
    """The six arrows, in the order of the sides of `karst.drag_region`."""

    bl_idname = "KARST_GGT_region"
    bl_label = "Region Box"
    bl_space_type = "VIEW_3D"
    bl_region_type = "WINDOW"
    bl_options = {"3D", "PERSISTENT", "SHOW_MODAL_ALL"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return region.active_box(context) is not None

    def setup(self, context: bpy.types.Context) -> None:
        theme = context.preferences.themes[0].user_interface
        for side in range(6):
            arrow = self.gizmos.new("GIZMO_GT_arrow_3d")
            arrow.draw_style = "BOX"
            arrow.length = 0.4
            arrow.alpha = 0.8
            arrow.alpha_highlight = 1.0
            axis_name = "xyz"[side // 2]
            arrow.color = arrow.color_highlight = getattr(theme, f"axis_{axis_name}")[:3]
            arrow.target_set_operator("karst.drag_region").side = side

    def draw_prepare(self, context: bpy.types.Context) -> None:
        ends = region.ends_of(context.object)
        for side, arrow in enumerate(self.gizmos):
            axis, end = divmod(side, 2)  # the end is 0 for the low side, and 1 for the high one
            middle = ends.mean(axis=0)
            middle[axis] = ends[end, axis]
            outward = Vector()
            outward[axis] = 1 if end else -1
            arrow.matrix_basis = outward.to_track_quat("Z", "Y").to_matrix().to_4x4()
            arrow.matrix_basis.translation = middle
