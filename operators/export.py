"""File > Export > Karst Terrain, and doing the last one again."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty

from ..core.basics.jobs import Job
from ..core.export.options import DESCRIPTIONS, FORMATS, PRESETS, ExportOptions, applicable_options
from ..scene.blender import paths
from ..scene.ground import region
from ..scene.session import terrains
from ..scene.settings import export_settings
from .common import NeedsTerrain, active_terrain, reporting
from .objects import looked_at
from .sliced import Sliced

SUFFIXES = [suffix for suffix in FORMATS if not suffix.startswith(".usd") or bpy.app.build_options.usd]
# From 4.5, Blender warns of a path that starts with // unless its property says that it takes one.
_PATH_OPTIONS = {"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5) else set()
# The options in each panel of the file browser.
SECTIONS = {
    "Print": ("width", "base", "exaggeration"),
    "Heightmap": ("size", "height_range", "splat"),
    "Geometry": ("voxel_size", "simplify", "lods", "collision", "solid", "center"),
    "Tiles": ("tile_size", "resume"),
    "Materials": ("textures", "texel_density", "weights"),
    "Include": ("water", "torches", "plants"),
}


class _Exporting(NeedsTerrain, Sliced):
    """A base for operators that export the active terrain, and report on it."""

    report: Any

    def plan_export(self, settings: Any, *, overwrite: bool = False) -> Job:
        """Return the export that some settings ask for: the operator's own, or the terrain's last."""
        self._terrain = terrain = active_terrain()
        box = region.export_box(terrain.object, settings)
        options = export_settings.options_of(settings)
        return terrain.plan_export(settings.filepath, box, overwrite=overwrite, **options)

    def finish(self, _context: bpy.types.Context) -> set[str]:
        result = self.job.result
        self._terrain.settings.export_report = "\n".join([str(result), *result.notes])
        for line in (*result.notes, str(result)):  # the status bar shows the last
            self.report({"INFO"}, line)
        return {"FINISHED"}


def _apply_preset(settings: Any, _context: bpy.types.Context) -> None:
    """Set the options and the format to those of the preset that was chosen in the file browser.

    A script sets its own values along with the preset, so those stay.
    """
    if settings.is_browsing:
        preset = PRESETS[settings.preset]
        for name in DESCRIPTIONS:
            setattr(settings, name, preset.values.get(name, ExportOptions._field_defaults[name]))
        if settings.preset != "plain":
            settings.file_format = preset.suffixes[0]


class KARST_OT_export(_Exporting, bpy.types.Operator):
    """Write the terrain in a box as meshes for a game or a print, or as a heightmap"""

    bl_idname = "karst.export"
    bl_label = "Export Terrain"
    bl_options = {"UNDO"}

    __annotations__ = {
        **export_settings.properties(_apply_preset),
        "filepath": StringProperty(
            name="File Path", description="Where to export to", subtype="FILE_PATH", options=_PATH_OPTIONS
        ),
        "file_format": EnumProperty(
            name="Format",
            description="The kind of file, which its suffix also sets",
            items=[
                (suffix, f"{FORMATS[suffix].name} ({suffix})", FORMATS[suffix].description)
                for suffix in SUFFIXES
            ],
        ),
        "filter_glob": StringProperty(
            default=";".join(f"*{suffix}" for suffix in SUFFIXES), options={"HIDDEN"}
        ),
        "check_existing": BoolProperty(default=True, options={"HIDDEN"}),
        "overwrite": BoolProperty(
            name="Overwrite",
            description="Replace a .blend even if Karst did not export it",
            options={"HIDDEN", "SKIP_SAVE"},
        ),
        "is_browsing": BoolProperty(options={"HIDDEN", "SKIP_SAVE"}),
    }

    @reporting
    def invoke(self: Any, context: bpy.types.Context, _event: bpy.types.Event) -> set[str]:
        terrain = active_terrain().object
        last_export = terrain.karst.export
        export_settings.copy(last_export, self)
        default_path = Path(bpy.data.filepath or "terrain").with_suffix(".glb")
        self.filepath = str(paths.absolute(last_export.filepath) if last_export.filepath else default_path)
        if not any(self.box_size):
            self.box_center, self.box_size = region.fit_to_ground(
                terrain, looked_at(context), region.EXPORT_WIDTH
            )
        self._last_format = None  # as of the last `check`
        self.is_browsing = True
        self.check(context)
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def check(self: Any, _context: bpy.types.Context) -> bool:
        """Make the path's suffix and the format agree, following whichever changed.

        Return whether the path was changed.
        """
        before = self.filepath
        path = Path(bpy.path.basename(before))  # to pathlib on Windows, //folder/name is a share
        allowed = PRESETS[self.preset].suffixes
        if self.file_format not in allowed:
            self.file_format = allowed[0]
        suffix = path.suffix.lower()
        has_format_changed = self._last_format not in {None, self.file_format}
        if suffix in SUFFIXES and suffix in allowed and not has_format_changed:
            self.file_format = suffix
        elif path.name:
            stem = before.removesuffix(path.suffix) if suffix in FORMATS else before
            self.filepath = stem + self.file_format
        self._last_format = self.file_format
        return self.filepath != before

    def draw(self: Any, context: bpy.types.Context) -> None:
        layout = self.layout
        layout.use_property_split = True
        layout.use_property_decorate = False
        layout.prop(self, "preset")
        layout.prop(self, "file_format")
        terrain = terrains.active(context)
        if box := terrain and region.find_box(terrain):
            layout.label(text=f"Box: {box.name}", icon="MESH_CUBE")
        elif body := _draw_section(layout, "Box"):
            body.column().prop(self, "box_center")
            body.column().prop(self, "box_size")
        shown = set(applicable_options(self.file_format, self.preset))
        if self.preset == "print":  # a print is always solid
            shown.discard("solid")
        for title, options in SECTIONS.items():
            names = [name for name in options if name in shown]
            if names and (body := _draw_section(layout, title)):
                for name in names:
                    body.column().prop(self, name)

    def execute(self: Any, context: bpy.types.Context) -> set[str]:
        if self.is_browsing:
            was_renamed = self.check(context)
            # The browser warns only of the name that it shows, which is not that of any tile.
            if self.check_existing and not was_renamed and not self.tile_size:
                self.overwrite = True
            self.is_browsing = False
            return Sliced.invoke(self, context, None)
        for name, value in PRESETS[self.preset].values.items():
            if not self.properties.is_property_set(name):
                setattr(self, name, value)
        return Sliced.execute(self, context)

    def plan(self, _context: bpy.types.Context) -> Job:
        return self.plan_export(self, overwrite=self.overwrite)

    def finish(self, context: bpy.types.Context) -> set[str]:
        last_export = self._terrain.settings.export
        export_settings.copy(self, last_export)
        if region.find_box(self._terrain.object):  # the typed box must not come back if that is deleted
            last_export.box_size = 0, 0, 0
        last_export.filepath = paths.path_to_store(self.job.request.path)
        return super().finish(context)


def _draw_section(layout: bpy.types.UILayout, title: str) -> bpy.types.UILayout | None:
    """Draw the header of a panel, and return the layout of its body, or None while it is closed."""
    header, body = layout.panel(f"karst_export_{title.lower()}")
    header.label(text=title)
    return body


class KARST_OT_export_again(_Exporting, bpy.types.Operator):
    """Export to the same file with the same settings as last time"""

    bl_idname = "karst.export_again"
    bl_label = "Export Again"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        cls.poll_message_set("Export the terrain once first")
        return bool((terrain := terrains.active(context)) and terrain.karst.export.filepath)

    def plan(self, _context: bpy.types.Context) -> Job:
        return self.plan_export(active_terrain().settings.export)
