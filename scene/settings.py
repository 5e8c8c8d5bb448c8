"""A terrain's settings, stored on its object."""

import math
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, PointerProperty

from ..core import daylight
from ..core.landform import PRESETS, RANGES, Landform
from ..core.limits import FINEST_SCULPT, VOXEL_SIZES
from ..core.look import SNOW_LINE
from ..core.styles import STYLES
from . import live, sky, sun

PRESET_ITEMS = [
    ("alpine", "Alpine", "Ridged mountains and green valleys, with overhangs and caves"),
    ("flat", "Flat", "Level ground at a height of zero, without caves"),
]


def _changed(settings: Any, _context: bpy.types.Context) -> None:
    if bpy.app.background and settings.format_version:  # where no tick follows
        live.refresh_pins(settings.id_data)
    live.wake()
    live.redraw()


def _show_material(settings: Any, context: bpy.types.Context) -> None:
    """Solid shading shows no node material at all."""
    shading = getattr(context.space_data, "shading", None)
    if settings.use_node_material and shading and shading.type == "SOLID":
        shading.type = "MATERIAL"
    live.wake()


def _snap_resolution(settings: Any, _context: bpy.types.Context) -> None:
    snapped = 2.0 ** math.floor(math.log2(settings.sculpt_resolution))
    if settings.sculpt_resolution != snapped:
        settings.sculpt_resolution = snapped


def _recolour(settings: Any, _context: bpy.types.Context) -> None:
    sky.follow(settings.id_data)
    live.notice_lamps()


def _set_time(settings: Any, hour: float) -> None:
    terrain = settings.id_data
    sun.move(terrain, daylight.at_hour(sun.direction(terrain), hour))
    _recolour(settings, bpy.context)


def _length(name: str, description: str, low: float, high: float, default: float) -> Any:
    return FloatProperty(
        name=name,
        description=f"{description}, in metres",
        min=low,
        max=high,
        default=default,
        precision=1,
        step=50,
        options=set(),
        update=_changed,
    )


def _landform_length(key: str, name: str, description: str) -> Any:
    return _length(name, description, *RANGES[key], getattr(PRESETS["alpine"], key))


def _toggle(name: str, description: str, *, default: bool, update: Any = _changed) -> Any:
    return BoolProperty(name=name, description=description, default=default, options=set(), update=update)


class KarstSettings(bpy.types.PropertyGroup):
    # A format version of 0 means that the object is no terrain.
    format_version: IntProperty(options={"HIDDEN"})
    generator_version: IntProperty(options={"HIDDEN"})
    units_per_metre: FloatProperty(default=1.0, min=1e-6, options={"HIDDEN"})
    sculpt_store: PointerProperty(type=bpy.types.Mesh, options={"HIDDEN"})
    material: PointerProperty(
        type=bpy.types.Material,
        name="Material",
        description="Node material of the terrain's meshes",
        update=_changed,
    )

    seed: IntProperty(
        name="Seed",
        description="Each number gives another landscape. Sculpted changes stay",
        min=0,
        options=set(),
        update=_changed,
    )
    mountain_height: _landform_length("mountain_height", "Mountain Height", "Height of the tallest peaks")
    mountain_size: _landform_length(
        "mountain_size", "Mountain Size", "Distance between ridges (at least 1.8 times their height)"
    )
    hill_height: _landform_length("hill_height", "Hills", "Height of the rolling ground in the valleys")
    overhang: _landform_length("overhang", "Overhangs", "How far crags and ledges stand out of steep slopes")
    cave_radius: _landform_length("cave_radius", "Cave Radius", "Radius of the tunnels (0 for no caves)")
    cave_spacing: _landform_length("cave_spacing", "Cave Spacing", "Distance from one tunnel to the next")
    cave_depth: _landform_length("cave_depth", "Cave Depth", "How far below the surface caves reach")

    voxel_size: FloatProperty(
        name="Voxel Size",
        description="Spacing of the mesh's vertices, in metres",
        min=VOXEL_SIZES[0],
        max=VOXEL_SIZES[1],
        default=1.0,
        step=25,
        options=set(),
        update=_changed,
    )
    sculpt_resolution: FloatProperty(
        name="Sculpt Resolution",
        description="Size of the finest detail that strokes keep, in metres: 1, 0.5 or 0.25. "
        "The next stroke refines earlier ones, and nothing makes them coarser again",
        min=FINEST_SCULPT,
        max=1.0,
        default=1.0,
        step=25,
        options=set(),
        update=_snap_resolution,
    )
    section: PointerProperty(
        type=bpy.types.Object,
        name="Section Box",
        description="A box-shaped empty that cuts the viewport's terrain away while it is visible",
        poll=lambda _settings, obj: obj.type == "EMPTY" and not obj.karst.format_version,
        update=_changed,
    )
    style: EnumProperty(
        name="Style",
        description="How the ground is meshed",
        items=[(name, name.replace("_", " ").title(), style.description) for name, style in STYLES.items()],
        options=set(),
        update=_changed,
    )
    detail_radius: IntProperty(
        name="Detail Radius",
        description="How far from the view the ground has its full detail, in chunks of 32 voxels",
        min=2,
        max=24,
        default=8,
        options=set(),
        update=_changed,
    )
    far_radius: _length("View Distance", "Distance to the horizon", 1000.0, 50000.0, 4500.0)
    render_detail: FloatProperty(
        name="Detail Size",
        description="The most pixels that a voxel in the camera's view may measure. Less is finer and slower",
        subtype="PIXEL",
        min=1.0,
        max=64.0,
        default=8.0,
        step=100,
        precision=1,
        options=set(),
    )
    max_triangles: FloatProperty(
        name="Max Triangles",
        description="Millions of triangles that the render mesh may have. It is made coarser to fit",
        min=1.0,
        max=200.0,
        default=6.0,
        step=100,
        precision=1,
        options=set(),
    )
    relief: FloatProperty(
        name="Fine Relief",
        description="Height of the bumps that renders add close to the camera, in metres",
        min=0.0,
        max=0.3,
        default=0.15,
        step=1,
        options=set(),
    )
    snow_line: _length("Snow Line", "Height at which snow begins", -1000.0, 10000.0, SNOW_LINE)
    sun_elevation: FloatProperty(
        name="Sun Height",
        description="Angle of the sun above the horizon, while the scene has no sun lamp",
        subtype="ANGLE",
        min=-math.pi / 2,
        max=math.pi / 2,
        default=math.radians(28),
        options=set(),
        update=_changed,
    )
    sun_angle: FloatProperty(
        name="Sun Direction",
        description="Compass angle of the sun, anticlockwise from +X, while the scene has no sun lamp",
        subtype="ANGLE",
        default=math.radians(-50),
        step=100,
        options=set(),
        update=_changed,
    )
    time_of_day: FloatProperty(
        name="Time of Day",
        description="The hour, with north along +Y. It turns the scene's sun lamp, if there is one",
        min=0.0,
        max=24.0,
        step=10,
        options=set(),
        get=lambda settings: daylight.hour_of(sun.direction(settings.id_data)),
        set=_set_time,
    )
    look: EnumProperty(
        name="Look",
        description="The colors of the sky and the light",
        items=[
            ("DAYLIGHT", "Daylight", "A blue sky and natural light"),
            ("LILAC", "Lilac", "A lilac sky, a peach sun and violet caves"),
        ],
        options=set(),
        update=_recolour,
    )

    show_shadows: _toggle("Shadows", "Let the terrain cast shadows in the viewport", default=True)
    show_lamp: _toggle("Headlamp", "Light caves from the eye, in the viewport", default=True)
    show_live: _toggle("Live Terrain", "Stream the terrain round the view", default=True)
    freeze: _toggle("Freeze", "Keep the detail where it is, and stop following the view", default=False)
    show_sky: _toggle("Sky", "Draw a sky behind the terrain in the viewport", default=True)
    use_node_material: _toggle(
        "Node Material",
        "Show the material that renders use, in place of the fast viewport shader",
        default=False,
        update=_show_material,
    )

    @property
    def landform(self) -> Landform:
        return Landform(*(getattr(self, name) for name in Landform._fields))

    def apply_preset(self, preset: str, seed: int) -> None:
        for name, value in PRESETS[preset]._replace(seed=seed)._asdict().items():
            setattr(self, name, value)
        self.relief = 0.0 if preset == "flat" else self.bl_rna.properties["relief"].default

    def store_defaults(self) -> None:
        """Blender saves only what was set, and a later release may have other defaults."""
        for prop in self.bl_rna.properties:
            if prop.is_runtime and prop.type != "POINTER" and prop.identifier != "time_of_day":
                setattr(self, prop.identifier, getattr(self, prop.identifier))
