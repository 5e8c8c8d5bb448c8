"""The brushes' settings. They live on the workspace, like Blender's tools: saved, but left alone by undo."""

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, PointerProperty

from ...core.basics.limits import MAX_BRUSH_RADIUS, MAX_STROKE_HEIGHT
from ...core.mesh.styles import STYLES
from ...core.sculpt.brush import BLOCKWISE, KINDS, SHAPES, Brush, Kind
from ..session import terrains
from .material_settings import MATERIAL_ITEMS

BRUSH_ITEMS = [(name, name.title(), kind.description) for name, kind in KINDS.items()]
_SHAPE_ICONS = ("MESH_UVSPHERE", "MESH_CUBE", "MESH_CYLINDER")  # in the order of `SHAPES`
_DEFAULT_RADII = {"raise": 12.0, "lower": 12.0, "plants": 12.0, "flatten": 8.0, "fill": 8.0}  # m
_USUAL_RADIUS = 4.0  # m, the default of every other brush
_PLANES = [
    ("LEVEL", "Level", "A level plane through the point where the stroke starts"),
    ("SLOPE", "Slope", "The ground's own plane where the stroke starts"),
    ("HEIGHT", "Height", "A level plane at a set height. Ctrl-click picks it from the ground"),
]


def _block_size() -> float:
    """Return the size of one of the active terrain's blocks in metres, or 0 on smooth ground."""
    terrain = terrains.active(bpy.context)
    return STYLES[terrain.karst.style].block_size(terrain.karst.voxel_size) if terrain else 0.0


def _settings_class(name: str, kind: Kind) -> type:
    """Make the property group for one brush. Each has a class of its own, and so its own defaults."""
    default_radius = _DEFAULT_RADII.get(name, _USUAL_RADIUS)

    def uses_single_blocks(settings: bpy.types.PropertyGroup) -> bool:
        return settings.radius < _block_size()

    def set_single_blocks(settings: bpy.types.PropertyGroup, is_on: bool) -> None:
        settings.radius = _block_size() / 2 if is_on else default_radius * _block_size()

    shapes = [
        (shape, shape.title(), f"Sweep a {shape}", icon, number)
        for number, (shape, icon) in enumerate(zip(SHAPES, _SHAPE_ICONS, strict=True))
    ]
    properties = {
        "radius": FloatProperty(
            name="Radius",
            description="Radius of the brush, in metres",
            min=0.25,
            max=MAX_BRUSH_RADIUS,
            soft_max=64,
            default=default_radius,
        ),
        "strength": FloatProperty(
            name="Strength",
            description="How much one stroke does",
            min=0,
            max=1,
            default=kind.strength,
            subtype="FACTOR",
        ),
        "falloff": FloatProperty(
            name="Falloff",
            description="How much of the radius is a soft edge",
            min=0,
            max=1,
            default=kind.falloff,
            subtype="FACTOR",
        ),
        "natural": FloatProperty(
            name="Natural",
            description="From the brush's exact shape at 0, to weathered rock with beds and joints at 1",
            min=0,
            max=1,
            subtype="FACTOR",
        ),
        "use_pressure": BoolProperty(
            name="Pen Pressure",
            description="Let pen pressure set the strength. For Dig, Build and Fill it sets the size",
            default=True,
        ),
        "use_single_blocks": BoolProperty(
            name="Single Blocks",
            description="Work on one block at a time. Any radius below the Voxel Size does the same",
            get=uses_single_blocks,
            set=set_single_blocks,
        ),
        "shape": EnumProperty(
            name="Shape", description="The solid that is swept along the stroke", items=shapes
        ),
        "angle": FloatProperty(
            name="Angle", description="Turn the box round the vertical", subtype="ANGLE", step=100
        ),
        "material": EnumProperty(
            name="Material",
            description="The material to paint with, or to build single blocks from",
            items=MATERIAL_ITEMS,
            default="rock",
        ),
        "density": FloatProperty(
            name="Density",
            description="0 clears the plants and rocks, 1 is natural, and 2 fills clearings too",
            min=0,
            max=2,
            subtype="FACTOR",
        ),
        "plane": EnumProperty(name="Plane", description="What to flatten to", items=_PLANES),
        "height": FloatProperty(
            name="Height",
            description="Height to flatten to, in metres above the terrain's origin",
            min=-MAX_STROKE_HEIGHT,
            max=MAX_STROKE_HEIGHT,
        ),
    }
    return type(f"Karst{name.title()}Settings", (bpy.types.PropertyGroup,), {"__annotations__": properties})


_CLASSES = {name: _settings_class(name, kind) for name, kind in KINDS.items()}
KarstBrushes = type(
    "KarstBrushes",
    (bpy.types.PropertyGroup,),
    {"__annotations__": {name: PointerProperty(type=cls) for name, cls in _CLASSES.items()}},
)
_register_classes, _unregister_classes = bpy.utils.register_classes_factory(
    [*_CLASSES.values(), KarstBrushes]
)


def settings_for(context: bpy.types.Context, name: str) -> bpy.types.PropertyGroup:
    """Return the workspace's settings for the brush of this name."""
    return getattr(context.workspace.karst_brushes, name)


def offers_single_blocks(name: str) -> bool:
    """Return whether a brush can work on single blocks of the active terrain."""
    return name in BLOCKWISE and bool(_block_size())


def read_brush(context: bpy.types.Context, name: str) -> Brush:
    """Return the core's `Brush` for the brush of this name, with the workspace's settings."""
    settings = settings_for(context, name)
    plane_point = (0.0, 0.0, settings.height) if settings.plane == "HEIGHT" else None
    return Brush(
        name,
        settings.radius,
        settings.strength,
        settings.falloff,
        settings.shape,
        settings.angle,
        settings.material,
        plane_point=plane_point,
        density=settings.density,
        natural=settings.natural,
    )


def register() -> None:
    _register_classes()
    bpy.types.WorkSpace.karst_brushes = PointerProperty(type=KarstBrushes)


def unregister() -> None:
    del bpy.types.WorkSpace.karst_brushes
    _unregister_classes()
