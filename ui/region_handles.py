"""An arrow on each side of the selected region box."""

import bpy
from mathutils import Vector

from ..scene.ground import region


class KARST_GGT_region(bpy.types.GizmoGroup):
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
            arrow.draw_style, arrow.length, arrow.alpha, arrow.alpha_highlight = "BOX", 0.4, 0.8, 1.0
            arrow.color = arrow.color_highlight = getattr(theme, f"axis_{'xyz'[side // 2]}")[:3]
            arrow.target_set_operator("karst.drag_region").side = side

    def draw_prepare(self, context: bpy.types.Context) -> None:
        ends = region.ends_of(context.object)
        for side, arrow in enumerate(self.gizmos):
            (axis, end), middle, outward = divmod(side, 2), ends.mean(axis=0), Vector()
            middle[axis], outward[axis] = ends[end, axis], 2 * end - 1
            arrow.matrix_basis = outward.to_track_quat("Z", "Y").to_matrix().to_4x4()
            arrow.matrix_basis.translation = middle
