"""The brushes and the torch as toolbar tools."""

import bpy

from ..core.sculpt.brush import KINDS
from ..scene.session import live
from ..scene.settings import brush_settings
from ..shaders import cursor
from . import icons

GROUPS = (
    ("dig", "build"),
    ("raise", "lower"),
    ("smooth", "roughen"),
    ("flatten", "ramp"),
    ("paint", "plants"),
    ("restore", "fill"),
)
PREFIX = "karst."

_registered: list[type] = []


def active_brush(context: bpy.types.Context) -> str | None:
    tool = context.workspace.tools.from_space_view3d_mode(context.mode)
    return tool.idname.removeprefix(PREFIX) if tool and tool.idname.startswith(PREFIX) else None


def draw_brush(context: bpy.types.Context, layout: bpy.types.UILayout, name: str) -> None:
    settings = brush_settings.settings_for(context, name)
    if blocks := brush_settings.offers_single_blocks(name):
        layout.prop(settings, "use_single_blocks", toggle=True)
    if name == "paint" or (name == "build" and blocks and settings.use_single_blocks):
        layout.prop(settings, "material", text="")
    if blocks and settings.use_single_blocks:
        return
    if name == "plants":
        layout.prop(settings, "density")
    if name == "flatten":
        layout.prop(settings, "plane", text="")
        if settings.plane == "HEIGHT":
            layout.prop(settings, "height")
    layout.prop(settings, "radius")
    row = layout.row(align=True)
    row.prop(settings, "strength")
    row.prop(settings, "use_pressure", text="", icon="STYLUS_PRESSURE")
    if name != "fill":
        layout.prop(settings, "falloff")
    row = layout.row(align=True)
    row.prop(settings, "shape", expand=True, icon_only=True)
    if settings.shape == "box":
        row.prop(settings, "angle", text="")


def _keymap(name: str) -> tuple:
    click, key = {"type": "LEFTMOUSE", "value": "PRESS"}, {"type": "F", "value": "PRESS"}
    items = (
        ("karst.sculpt", click, ("mode", "NORMAL")),
        ("karst.sculpt", click | {"ctrl": True}, ("mode", "INVERT")),
        ("karst.sculpt", click | {"shift": True}, ("mode", "SMOOTH")),
        ("karst.adjust_brush", key, ("setting", "radius")),
        ("karst.adjust_brush", key | {"shift": True}, ("setting", "strength")),
    )
    return tuple(
        (operator, event, {"properties": [("brush", name), value]}) for operator, event, value in items
    )


def _tool(name: str) -> type:
    members = {
        "bl_space_type": "VIEW_3D",
        "bl_context_mode": "OBJECT",
        "bl_idname": PREFIX + name,
        "bl_label": "Plant Density" if name == "plants" else f"{name.title()} Terrain",
        "bl_description": KINDS[name].description,
        "bl_icon": icons.path_of(name),
        "bl_cursor": "PAINT_CROSS",
        "bl_keymap": _keymap(name),
        "draw_settings": lambda context, layout, _tool: draw_brush(context, layout, name),
        "draw_cursor": lambda _context, _tool, mouse: cursor.draw(
            bpy.context, brush_settings.read_brush(bpy.context, name), mouse
        ),
    }
    return type(f"Karst{name.title()}Tool", (bpy.types.WorkSpaceTool,), members)


class _TorchTool(bpy.types.WorkSpaceTool):
    bl_space_type = "VIEW_3D"
    bl_context_mode = "OBJECT"
    bl_idname = PREFIX + "torch"
    bl_label = "Place Torch"
    bl_description = "Put a torch on the terrain's wall or ground"
    bl_cursor = "PAINT_CROSS"
    bl_keymap = (("karst.place_torch", {"type": "LEFTMOUSE", "value": "PRESS"}, None),)

    @staticmethod
    def draw_settings(context: bpy.types.Context, layout: bpy.types.UILayout, _tool: object) -> None:
        layout.prop(context.workspace.karst_torch, "color", text="")
        layout.prop(context.workspace.karst_torch, "reach")


def register() -> None:
    if bpy.app.background:
        return
    for first, *others in GROUPS:
        _registered.append(_tool(first))
        bpy.utils.register_tool(_registered[-1], separator=len(_registered) == 1, group=bool(others))
        for name in others:
            _registered.append(_tool(name))
            bpy.utils.register_tool(_registered[-1], after={PREFIX + first})
    _TorchTool.bl_icon = icons.path_of("torch")
    _registered.append(_TorchTool)
    bpy.utils.register_tool(_TorchTool)


def unregister() -> None:
    # Blender would go on drawing the cursor of a tool that is active.
    for window, area in live.areas() if _registered else ():
        if area.type == "VIEW_3D":
            with bpy.context.temp_override(window=window, area=area):
                if active_brush(bpy.context):
                    bpy.ops.wm.tool_set_by_id(name="builtin.select_box")
    while _registered:
        bpy.utils.unregister_tool(_registered.pop())
