"""The brushes as toolbar tools."""

import bpy


def _draw_settings(
    context: bpy.types.Context, layout: bpy.types.UILayout, tool: bpy.types.WorkSpaceTool
) -> None:
    brush = getattr(context.workspace.karst_brushes, tool.idname.removeprefix("karst."))
    layout.prop(brush, "radius")
    layout.prop(brush, "strength")


def _tool(brush: str, description: str, icon: str) -> type:
    press = {"type": "LEFTMOUSE", "value": "PRESS"}
    members = {
        "bl_space_type": "VIEW_3D",
        "bl_context_mode": "OBJECT",
        "bl_idname": f"karst.{brush}",
        "bl_label": f"{brush.title()} Terrain",
        "bl_description": description,
        "bl_icon": icon,
        "bl_keymap": (
            ("karst.sculpt", press, {"properties": [("brush", brush)]}),
            ("karst.sculpt", press | {"ctrl": True}, {"properties": [("brush", brush), ("invert", True)]}),
        ),
        "draw_settings": _draw_settings,
    }
    return type(f"Karst{brush.title()}Tool", (bpy.types.WorkSpaceTool,), members)


TOOLS = [
    _tool("dig", "Take ground away", "ops.sculpt.lasso_trim"),
    _tool("build", "Add ground", "ops.mesh.primitive_sphere_add_gizmo"),
]
