"""The sidebar's Karst tab, and the torch panel of point lights."""

import bpy

from ..core.sculpt.brush import KINDS
from ..scene.blender import compiler, space
from ..scene.ground import bake_lookup
from ..scene.session import live, terrains, watch
from . import preset_picker, tools
from .sidebar import InSidebar, SettingsPanel, draw_lines


def _draw_problem(
    context: bpy.types.Context, layout: bpy.types.UILayout, title: str, text: str, *, alert: bool = True
) -> None:
    """Draw a box with a title and a text: in red, or without `alert`, as plain information."""
    column = layout.box().column(align=True)
    column.alert = alert
    column.label(text=title, icon="ERROR" if alert else "INFO")
    draw_lines(context, column, text)


def draw_compile_progress(layout: bpy.types.UILayout) -> None:
    """Draw a progress bar while the kernels compile."""
    if compiler.state.progress is not None:
        layout.progress(factor=compiler.state.progress, text="Compiling Karst (only once)")


class KARST_PT_terrain(InSidebar, bpy.types.Panel):
    """The terrain's problems, its preset, seed and style, and the first things to do with it."""

    bl_label = "Terrain"

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.layout
        terrain = terrains.active(context)
        draw_compile_progress(layout)
        if compiler.state.error:
            _draw_problem(context, layout, "numba cannot load", compiler.state.error)
        if live.state.shader_error:
            _draw_problem(context, layout, "Showing the node material", live.state.shader_error)
        if terrain is None:
            layout.operator("karst.add_terrain", text="Add Terrain", icon="ADD")
            return
        if problem := live.problems.get(terrain.session_uid):
            _draw_problem(context, layout, "Cannot show this terrain", problem)
        elif compiler.state.ready and _has_bake(terrain) and not _bake_is_current(context, terrain):
            _draw_problem(
                context, layout, "The bake is out of date", "Bake again before rendering without Karst"
            )
        elif compiler.state.ready and (warning := _bake_warning(terrain)):
            _draw_problem(context, layout, "The bake lacks some motion", warning)
        layout.prop(terrain, "name", text="")
        preset_picker.draw(layout, terrain)
        layout.prop(terrain.karst, "seed")
        layout.prop(terrain.karst, "style")
        layout.operator("karst.first_view", icon="VIEW_CAMERA")
        if terrain.karst.cave_radius:
            layout.operator("karst.find_cave", icon="VIEWZOOM")
        layout.operator("karst.walk", icon="ARMATURE_DATA")
        layout.operator("karst.add_daylight", icon="WORLD")


class KARST_PT_sculpt(SettingsPanel, bpy.types.Panel):
    """The brushes, and the other ways of working on the ground."""

    bl_label = "Sculpt"

    def draw(self, context: bpy.types.Context) -> None:
        terrain = terrains.active(context)
        assert terrain
        active_brush = tools.active_brush(context)
        grid = self.layout.grid_flow(row_major=True, columns=3, even_columns=True, align=True)
        grid.enabled = context.mode == "OBJECT"
        for name in KINDS:
            button = grid.operator("wm.tool_set_by_id", text=name.title(), depress=name == active_brush)
            button.name = tools.PREFIX + name
        header, layout = self.layout.panel("karst_sculpt_more", default_closed=True)
        header.label(text="More")
        if layout is None:
            return
        layout.prop(terrain.karst, "sculpt_resolution", text="Resolution (m)")
        if (box := terrain.karst.section) and box.users_scene:
            row = layout.row(align=True)
            row.prop(terrain.karst, "section", text="")
            row.prop(box, "hide_viewport", text="")
        else:
            layout.operator("karst.add_section", icon="MESH_CUBE")
        layout.operator_menu_enum("karst.loose_pieces", "action", icon="MOD_EXPLODE")
        layout.operator("karst.drop", icon="TRIA_DOWN_BAR")
        if context.object and not space.is_terrain(context.object):
            layout.prop(context.object, "karst_resting")


class KARST_PT_torch(bpy.types.Panel):
    """Makes a point light a torch, in the Properties editor."""

    bl_label = "Karst Torch"
    bl_space_type = "PROPERTIES"
    bl_region_type = "WINDOW"
    bl_context = "data"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return bool(context.light and context.light.type == "POINT" and terrains.in_file())

    def draw_header(self, context: bpy.types.Context) -> None:
        self.layout.prop(context.light, "karst_torch", text="")

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.use_property_split = True
        self.layout.active = context.light.karst_torch
        self.layout.prop(context.light, "karst_reach")


class KARST_PT_viewport(SettingsPanel, bpy.types.Panel):
    """What the viewport shows of the terrain, and how much it holds."""

    bl_label = "Viewport"
    bl_options = {"DEFAULT_CLOSED"}
    groups = (
        (
            "show_live",
            "freeze",
            "show_sky",
            "show_shadows",
            "show_reflections",
            "show_lamp",
            "use_node_material",
        ),
        ("detail_radius", "far_radius"),
    )

    def draw(self, context: bpy.types.Context) -> None:
        super().draw(context)
        terrain = terrains.active(context)
        if terrain and (stream := live.streams.get(terrain.session_uid)):
            megabytes = stream.memory >> 20
            self.layout.label(text=f"{len(stream.columns)} columns, {stream.waiting} waiting, {megabytes} MB")
            if stream.detail_share < 1:
                self.layout.label(text="Detail is held back by the memory limit", icon="INFO")


class KARST_PT_render(SettingsPanel, bpy.types.Panel):
    """The detail of renders, the notes on the last one, and pins, builds and bakes."""

    bl_label = "Render"
    bl_options = {"DEFAULT_CLOSED"}
    groups = (("render_detail", "max_triangles", "relief"),)

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.layout
        terrain = terrains.active(context)
        assert terrain
        super().draw(context)
        if notes := live.render_notes.get(terrain.session_uid):
            _draw_problem(context, layout, "The last render", ". ".join(notes), alert=False)
        row = layout.row(align=True)
        row.operator("karst.pin", icon="PINNED")
        row.operator("karst.build", icon="MESH_GRID")
        row = layout.row(align=True)
        row.operator("karst.bake", text="Bake", icon="RENDER_STILL")
        if compiler.state.ready and _has_bake(terrain):
            row.operator("karst.remove_bake", text="", icon="X")
        layout.operator("karst.save_baked", text="Save Baked Copy...", icon="FILE_BLEND")


def _has_bake(terrain: bpy.types.Object) -> bool:
    return bake_lookup.find_bake(terrain) is not None


def _bake_warning(terrain: bpy.types.Object) -> str:
    """Return the sentence on the motion that the terrain's bake cannot hold, or "" if there is none."""
    from ..scene.render import bakes

    bake = bake_lookup.find_bake(terrain)
    return str(bake.get(bakes.LACKS, "")) if bake else ""


def _bake_is_current(context: bpy.types.Context, terrain: bpy.types.Object) -> bool:
    from ..scene.render import bakes

    with watch.drawing():
        return bakes.seems_current(terrain, context.scene)
