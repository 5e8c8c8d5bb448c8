"""A terrain's settings, stored on its object."""

import math
from typing import Any, NamedTuple

import bpy
from bpy.props import (
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)

from ...core.basics.limits import FINEST_SCULPT, VOXEL_SIZES
from ...core.landform import DEFAULTS, LANDFORMS, RANGES, read_landform
from ...core.mesh.styles import STYLES
from ...core.shading.geology import ROCK_TYPES, SMOOTH_ROCK, Bedding, usual_rock
from ...core.shading.materials import NO_WATER, Climate
from ..blender import motion
from ..session import live, properties, terrains
from ..session.properties import ANIMATABLE, changed, colour, length, share, toggle
from .export_settings import KarstExport
from .layer_settings import KarstStackEntry, weather_setting
from .material_settings import KarstMaterials
from .plant_settings import KarstPlant
from .sky_settings import SkySettings


def _show_material(settings: Any, context: bpy.types.Context) -> None:
    """Switch a Solid viewport to Material Preview for Node Material, since Solid shows no nodes."""
    shading = getattr(context.space_data, "shading", None)
    if settings.use_node_material and shading and shading.type == "SOLID":
        shading.type = "MATERIAL"
    live.wake()


def _snap_resolution(settings: Any, _context: bpy.types.Context) -> None:
    """Round the sculpt resolution down to a power of two."""
    snapped = 2.0 ** math.floor(math.log2(settings.sculpt_resolution))
    if settings.sculpt_resolution != snapped:
        settings.sculpt_resolution = snapped


def _note_snow_line(settings: Any, context: bpy.types.Context) -> None:
    if properties.is_complete(settings.id_data) or not settings.id_data.animation_data:
        settings.typed_snow_line = settings.snow_line
    changed(settings, context)


def _can_be_box(_settings: Any, obj: bpy.types.Object) -> bool:
    """Return whether an object can be a region or a section box: any empty that is not a terrain."""
    return obj.type == "EMPTY" and not obj.karst.format_version


def _landform_length(key: str, name: str, description: str) -> Any:
    """Return the property for a length of the landform, with its range and its default."""
    low, high = RANGES[key]
    return length(name, description, low, high, getattr(DEFAULTS, key))


def _rock_length(key: str, name: str, description: str) -> Any:
    low, high = RANGES[key]
    return length(name, description, low, high, getattr(LANDFORMS["flat"], key))


def _rock_angle(key: str, name: str, description: str) -> Any:
    low, high = RANGES[key]
    return FloatProperty(
        name=name, description=description, subtype="ANGLE", min=low, max=high, options=set(), update=changed
    )


def _use_usual_rock(settings: Any, _context: bpy.types.Context) -> None:
    for name, value in usual_rock(settings.rock_type).items():
        setattr(settings, name, value)


def _climate_share(key: str, description: str) -> Any:
    """Return the property for a share of the `Climate`, with its default."""
    return share(key.title(), description, getattr(Climate(), key))


class KarstSettings(SkySettings, bpy.types.PropertyGroup):
    """All of a terrain's settings. Every object has them, as `Object.karst`."""

    # A format version of 0 means that the object is not a terrain.
    format_version: IntProperty(options={"HIDDEN"})
    generator_version: IntProperty(options={"HIDDEN"})
    units_per_metre: FloatProperty(default=1.0, min=1e-6, options={"HIDDEN"})
    preset: StringProperty(options={"HIDDEN"})  # the last one applied, only for the panel to show
    sculpt_store: PointerProperty(type=bpy.types.Mesh, options={"HIDDEN"})
    erosion_store: PointerProperty(type=bpy.types.Mesh, options={"HIDDEN"})
    water_material: PointerProperty(
        type=bpy.types.Material, name="Material", description="Node material of the water", update=changed
    )
    material: PointerProperty(
        type=bpy.types.Material,
        name="Material",
        description="Node material of the terrain's meshes",
        update=changed,
    )

    seed: IntProperty(
        name="Seed",
        description="Each number gives another landscape. Sculpted changes stay",
        min=0,
        options=set(),
        update=changed,
    )
    mountain_height: _landform_length("mountain_height", "Mountain Height", "Height of the tallest peaks")
    mountain_size: _landform_length(
        "mountain_size", "Mountain Size", "Distance between ridges (at least 1.8 times their height)"
    )
    hill_height: _landform_length("hill_height", "Hill Height", "Height of the rolling ground")
    hill_size: _landform_length(
        "hill_size", "Hill Size", "Distance between hills (at least 5 times their height)"
    )
    canyon_depth: _landform_length("canyon_depth", "Canyon Depth", "Height of the plateau that canyons cut")
    canyon_spacing: _landform_length(
        "canyon_spacing", "Canyon Spacing", "Distance between canyons (at least 5 times their depth)"
    )
    arch_height: _landform_length("arch_height", "Arch Height", "Height of the rock arches")
    tower_height: _landform_length("tower_height", "Tower Height", "Height of the tallest limestone towers")
    tower_spacing: _landform_length(
        "tower_spacing", "Tower Spacing", "Distance between towers (at least 1.2 times their height)"
    )
    sinkhole_depth: _landform_length("sinkhole_depth", "Sinkhole Depth", "Depth of the deepest sinkholes")
    dune_height: _landform_length("dune_height", "Dune Height", "Height of the tallest dunes")
    cliff_height: _landform_length(
        "cliff_height", "Sea Cliff Height", "Height of the cliffs round the sea, which lies at -2 m"
    )
    island_size: _landform_length(
        "island_size", "Floating Island Size", "Width of the large islands in the air"
    )
    island_altitude: _landform_length(
        "island_altitude", "Island Altitude", "How high the islands hang, on average"
    )
    river_width: length(
        "River Width", "Width of the largest rivers (0 for no rivers or lakes)", *RANGES["river_width"], 0.0
    )
    overhang: _landform_length("overhang", "Overhangs", "How far crags and ledges stand out of steep slopes")
    jointing: share("Jointing", "How far cliffs are broken into ledges and blocks (0 for smooth rock)", 0.0)
    rock_type: EnumProperty(
        name="Rock",
        description="How the rock breaks. Choosing a kind also sets its usual beds and blocks",
        items=[(name, name.title(), rock.description) for name, rock in ROCK_TYPES.items()],
        options=set(),
        update=_use_usual_rock,
    )
    bed_thickness: _rock_length("bed_thickness", "Bed Thickness", "Average thickness of the rock's layers")
    bed_dip: _rock_angle("bed_dip", "Dip", "How steeply the beds are tilted")
    dip_direction: _rock_angle("dip_direction", "Dip Direction", "The way that the beds fall, from +X")
    block_size: _rock_length("block_size", "Block Size", "Average distance between the joints in a bed")
    cave_radius: _landform_length(
        "cave_radius", "Cave Radius", "Half the width of a wide passage (0 for no caves)"
    )
    cave_spacing: _landform_length("cave_spacing", "Cave Spacing", "How far apart the caves lie")
    cave_depth: _landform_length("cave_depth", "Cave Depth", "How far below the surface caves reach")
    chamber_radius: _landform_length("chamber_radius", "Chamber Radius", "Radius of the largest chambers")
    dripstone: _landform_length(
        "dripstone", "Stalactites", "Length of the stalactites (chambers also have pillars)"
    )

    snow_line: length(
        "Snow Line",
        "Height at which snow begins (woods end 100 m lower)",
        -1000.0,
        10000.0,
        Climate().snow_line,
        update=_note_snow_line,
        options=ANIMATABLE,
    )
    typed_snow_line: FloatProperty(default=Climate().snow_line, options={"HIDDEN"})  # as before any driver
    snow_drift: length(
        "Snow in Shade",
        "How much lower snow lies in gullies, and on slopes that face away from the midday sun",
        0.0,
        1000.0,
        Climate().snow_drift,
    )
    greenery: _climate_share("greenery", "How much of the gentle ground is grass")
    woods: _climate_share("woods", "How much of the ground is woodland, where trees grow")
    moss: _climate_share("moss", "How much of the rock is overgrown")
    sand: _climate_share("sand", "How much of the gentle ground is under drifted sand")
    strata: _climate_share("strata", "How clearly the rock shows its layers")
    materials: PointerProperty(
        type=KarstMaterials, name="Materials", description="The colors and images of the materials"
    )

    use_water: toggle(
        "Water", "Fill the open ground with water, up to a level. Sealed caves stay dry", default=False
    )
    water_level: length("Level", "Height of the water's surface", -4000.0, 4000.0, -2.0, options=ANIMATABLE)
    beach_height: length(
        "Beach", "Height above the water to which sand reaches", 0.0, 20.0, Climate().beach_height
    )
    water_color: colour("Color", "Color of deep water", (0.012, 0.05, 0.06))
    water_clarity: length("Clarity", "Depth at which the bed is nearly hidden", 0.1, 8.0, 2.5)
    waves: share(
        "Waves",
        "How rough the water is, from a mirror at 0 to a sea with surf at 1",
        0.15,
        options=ANIMATABLE,
    )

    plants: CollectionProperty(
        type=KarstPlant, name="Plants", description="The plants and rocks that are scattered"
    )
    active_plant: IntProperty(name="Active Plant", description="The plant to show", options=set())
    use_plants: toggle("Plants and Rocks", "Scatter the list's collections over the ground", default=True)
    viewport_plants: IntProperty(
        name="Viewport Count",
        description="Roughly the most plants that the viewport shows. "
        "With a lower count they thin out nearer to the view",
        min=0,
        max=500_000,
        default=24_000,
        options=set(),
        update=changed,
    )
    keep_clear: PointerProperty(
        type=bpy.types.Collection,
        name="Keep Clear",
        description="Nothing grows in, under or right beside this collection's objects",
        update=changed,
    )
    clear_margin: length("Margin", "How far from those objects the ground stays clear", 0.0, 50.0, 1.0)

    stack: CollectionProperty(
        type=KarstStackEntry, name="Layers", description="What shapes the ground, from the lowest"
    )
    active_layer: IntProperty(name="Active Layer", description="The layer to show", options=set())
    last_layer_number: IntProperty(options={"HIDDEN"})

    region: PointerProperty(
        type=bpy.types.Object,
        name="Region",
        description="A box-shaped empty round the ground to work on",
        poll=_can_be_box,
    )
    export: PointerProperty(type=KarstExport, name="Export", description="The settings of the last export")
    export_report: StringProperty(options={"HIDDEN"})  # the last export's remarks
    erosion_water: weather_setting("water", None)
    erosion_rockfall: weather_setting("rockfall", None)
    talus_angle: weather_setting("talus_angle", None)

    voxel_size: FloatProperty(
        name="Voxel Size",
        description="Spacing of the mesh's vertices, in metres",
        min=VOXEL_SIZES[0],
        max=VOXEL_SIZES[1],
        default=1.0,
        step=25,
        options=set(),
        update=changed,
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
        poll=_can_be_box,
        update=changed,
    )
    style: EnumProperty(
        name="Style",
        description="How the ground is meshed",
        items=[(name, name.replace("_", " ").title(), style.description) for name, style in STYLES.items()],
        options=set(),
        update=changed,
    )
    detail_radius: IntProperty(
        name="Detail Radius",
        description="How far from the view the ground has its full detail, in chunks of 32 voxels",
        min=2,
        max=24,
        default=8,
        options=set(),
        update=changed,
    )
    far_radius: length("View Distance", "Distance to the horizon", 1000.0, 50000.0, 4500.0)
    render_detail: FloatProperty(
        name="Detail Size",
        description="The largest size of a voxel in the render, in pixels. Smaller is finer and slower",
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

    show_shadows: toggle("Shadows", "Let the terrain cast shadows in the viewport", default=True)
    show_reflections: toggle("Reflections", "Let water mirror the land in the viewport", default=True)
    show_lamp: toggle("Headlamp", "Light caves from the eye, in the viewport", default=True)
    show_live: toggle("Live Terrain", "Stream the terrain round the view", default=True)
    freeze: toggle("Freeze", "Keep the detail where it is, and stop following the view", default=False)
    show_sky: toggle("Sky", "Draw a sky behind the terrain in the viewport", default=True)
    use_node_material: toggle(
        "Node Material",
        "Show the material that renders use, in place of the fast viewport shader",
        default=False,
        update=_show_material,
    )

    @property
    def landform(self) -> NamedTuple:
        """The settings that this terrain's own generator reads."""
        terrains.check_version(self.id_data)
        return read_landform(self.generator_version, self)

    @property
    def climate(self) -> Climate:
        """The settings that decide which material lies where. Without water, its level is `NO_WATER`."""
        climate = Climate(*(getattr(self, name) for name in Climate._fields))
        return climate if self.use_water else climate._replace(water_level=NO_WATER)

    @property
    def bedding(self) -> Bedding:
        """The beds and joints that colour the rock."""
        geology = getattr(self.landform, "geology", None)  # generator 1 has none
        return geology.bedding if geology else SMOOTH_ROCK

    @property
    def growing_climate(self) -> Climate:
        """The climate that plants follow. Snow that is animated falls on them, and does not move them."""
        curves = [each for each in motion.curves_of(self.id_data) if each.data_path == "karst.snow_line"]
        if not curves:
            return self.climate
        keyed = [key.co.y for curve in curves if not curve.driver for key in curve.keyframe_points]
        return self.climate._replace(snow_line=max(keyed, default=self.typed_snow_line))

    @property
    def erosion_names(self) -> list[str]:
        """The names of the stored erosions' runs, oldest first."""
        return str(self.erosion_store.get("order", "")).split() if self.erosion_store else []

    @property
    def has_water(self) -> bool:
        """Whether the terrain has a water level, generated rivers, or a river layer that is in use."""
        has_rivers = self.generator_version > 1 and self.river_width > 0
        return (
            self.use_water or has_rivers or any(entry.mode == "river" and entry.use for entry in self.stack)
        )

    @property
    def growing(self) -> list[KarstPlant]:
        """The plants that are scattered: those that are enabled and have a collection."""
        return [plant for plant in self.plants if self.use_plants and plant.use and plant.collection]
