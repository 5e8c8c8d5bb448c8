"""The brushes and the torch as toolbar tools."""

import bpy

from ..core.sculpt.brush import KINDS, WEATHERING
from ..scene.session import live
from ..scene.settings import brush_settings
from ..shaders import cursor
from . import icons

# The brushes that share a button in the toolbar.
GROUPS = (
    ("dig", "build"),
    ("raise", "lower"),
    ("smooth", "roughen"),
    ("flatten", "ramp"),
    ("paint", "plants"),
    ("restore", "fill"),
)
PREFIX = "karst."  # of the tools' IDs

_registered: list[type] = []


def active_brush(context: bpy.types.Context) -> str | None:
    """Return the name of the active tool, such as "dig" or "torch", or None if it is not one of Karst's."""
    tool = context.workspace.tools.from_space_view3d_mode(context.mode)
    return tool.idname.removeprefix(PREFIX) if tool and tool.idname.startswith(PREFIX) else None


def draw_tool_button(
    context: bpy.types.Context, layout: bpy.types.UILayout, name: str, *, text: str, icon: str
) -> None:
    """Draw a button that activates one of Karst's tools, and looks pressed while that is active."""
    row = layout.row()
    row.enabled = context.mode == "OBJECT"
    button = row.operator("wm.tool_set_by_id", text=text, icon=icon, depress=active_brush(context) == name)
    button.name = PREFIX + name


def draw_brush(context: bpy.types.Context, layout: bpy.types.UILayout, name: str) -> None:
    """Draw those of a brush's settings that apply to it."""
    settings = brush_settings.settings_for(context, name)
    offers_blocks = brush_settings.offers_single_blocks(name)
    if offers_blocks:
        layout.prop(settings, "use_single_blocks", toggle=True)
    takes_blocks = offers_blocks and settings.use_single_blocks
    if name == "paint" or (name == "build" and takes_blocks):
        layout.prop(settings, "material", text="")
    if takes_blocks:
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
    if name in WEATHERING:
        layout.prop(settings, "natural")
    row = layout.row(align=True)
    row.prop(settings, "shape", expand=True, icon_only=True)
    if settings.shape == "box":
        row.prop(settings, "angle", text="")


def _keymap(name: str) -> tuple:
    """Return the `bl_keymap` of a brush's tool."""
    click = {"type": "LEFTMOUSE", "value": "PRESS"}
    key = {"type": "F", "value": "PRESS"}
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


def _make_tool(name: str) -> type:
    """Return a new tool class for a brush."""
    members = {
        "bl_space_type": "VIEW_3D",
        "bl_context_mode": "OBJECT",
        "bl_idname": PREFIX + name,
        "bl_label": "Plant Density" if name == "plants" else f"{name.title()} Terrain",
        "bl_description": KINDS[name].description,
        "bl_icon": icons.ensure_icon(name),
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
        is_first_group = not _registered
        _register_tool(_make_tool(first), separator=is_first_group, group=bool(others))
        for name in others:
            _register_tool(_make_tool(name), after={PREFIX + first})
    _TorchTool.bl_icon = icons.ensure_icon("torch")
    _register_tool(_TorchTool)


def _register_tool(tool: type, **options: object) -> None:
    _registered.append(tool)
    bpy.utils.register_tool(tool, **options)


def unregister() -> None:
    if not _registered:
        return
    # Blender would go on drawing the cursor of a tool that is active.
    for window, area in live.areas():
        if area.type == "VIEW_3D":
            with bpy.context.temp_override(window=window, area=area):
                if active_brush(bpy.context):
                    bpy.ops.wm.tool_set_by_id(name="builtin.select_box")
    while _registered:
        bpy.utils.unregister_tool(_registered.pop())
