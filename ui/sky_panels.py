"""The panels for the sun, the air and the torches."""

import datetime

import bpy

from ..core.air import solar
from ..core.air.moods import MOODS
from ..scene.look import air, sun, torches
from . import tools
from .sidebar import SettingsPanel, draw_properties, settings_of


def _clock_text(terrain: bpy.types.Object) -> str:
    """Return the sun's time as a clock shows it, such as 17:30."""
    minutes = round(solar.hour_of(sun.site_of(terrain), sun.direction(terrain)) * 60)
    return f"{minutes // 60 % 24:02}:{minutes % 60:02}"


def _date_text(day_of_year: int) -> str:
    """Return a day of the year as a date, such as 12 Oct."""
    date = datetime.date(2001, 1, 1) + datetime.timedelta(day_of_year - 1)  # in any year that is no leap year
    return f"{date.day} {date:%b}"


class KARST_PT_light(SettingsPanel, bpy.types.Panel):
    """The moods, the sun and the torches."""

    bl_label = "Light"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.layout, settings_of(context)
        terrain = settings.id_data
        grid = layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
        for name in MOODS:
            grid.operator("karst.set_mood", text=name.replace("_", " ").title()).mood = name
        layout.prop(settings, "time_of_day", text=f"Time {_clock_text(terrain)}", slider=True)
        header, more = layout.panel("karst_sun", default_closed=True)
        header.label(text="Place and Look")
        if more:
            column = more.column(align=True)
            column.prop(settings, "day_of_year", text=f"Day ({_date_text(settings.day_of_year)})")
            column.prop(settings, "latitude")
            column.prop(settings, "north")
            if lamp := sun.lamp_of(terrain):
                more.label(text=f"Follows '{lamp.name}'", icon="LIGHT_SUN")
            else:
                draw_properties(more, settings, "sun_elevation", "sun_angle")
            more.row().prop(settings, "look", expand=True)
            row = more.row()
            row.active = settings.look == "DAYLIGHT"
            row.prop(settings, "use_physical_sky")
        tools.draw_tool_button(context, layout, "torch", text="Place Torches", icon="LIGHT_POINT")
        if context.object and torches.is_torch(context.object):
            row = layout.row(align=True)
            row.prop(context.object.data, "color", text="")
            row.prop(context.object.data, "karst_reach")


class KARST_PT_air(SettingsPanel, bpy.types.Panel):
    """The haze, the fog, the clouds and the wind."""

    bl_label = "Air"
    bl_parent_id = "KARST_PT_light"

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.layout, settings_of(context)
        is_physical = air.is_physical(settings.id_data)
        layout.prop(settings, "use_haze")
        haze = layout.column()
        haze.active = settings.use_haze
        row = haze.split(factor=0.75, align=True)
        row.prop(settings, "haze")
        row.prop(settings, "haze_tint", text="")
        if is_physical:
            draw_properties(haze, settings, "fog", "fog_height")
            draw_properties(layout, settings, "clouds", "cloud_height", "wind_speed", "wind_direction")
        else:
            layout.prop(settings, "clouds")
            if settings.look == "DAYLIGHT":
                layout.prop(settings, "use_physical_sky", text="Use the Physical Sky", toggle=True)
