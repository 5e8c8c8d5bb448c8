"""The brushes' settings. They live on the workspace, like Blender's tools: saved, but left alone by undo."""

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, PointerProperty

from ...core.basics.limits import MAX_BRUSH_RADIUS, MAX_STROKE_HEIGHT
from ...core.mesh.styles import STYLES
from ...core.sculpt.brush import BLOCKWISE, KINDS, SHAPES, Brush, Kind
from ..session import terrains
from .material_settings import MATERIAL_ITEMS

BRUSH_ITEMS = [(name, name.title(), kind.description) for name, kind in KINDS.items()]
_SHAPE_ICONS = ("MESH_UVSPHERE", "MESH_CUBE", "MESH_CYLINDER")
_PLANES = [
    ("LEVEL", "Level", "A level plane through the point where the stroke starts"),
    ("SLOPE", "Slope", "The ground's own plane where the stroke starts"),
    ("HEIGHT", "Height", "A level plane at a set height. Ctrl-click picks it from the ground"),
]


def _block_size() -> float:
    """Or 0 on smooth ground."""
    terrain = terrains.active(bpy.context)
    return terrain.karst.voxel_size if terrain and STYLES[terrain.karst.style].blocky else 0.0


def _settings_class(name: str, kind: Kind) -> type:
    """A class for each brush, so that each has its own defaults."""
    radius = 12.0 if name in {"raise", "lower", "plants"} else 8.0 if name in {"flatten", "fill"} else 4.0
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
            default=radius,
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
        "use_pressure": BoolProperty(
            name="Pen Pressure",
            description="Let pen pressure set the strength, or for dig, build and fill the size",
            default=True,
        ),
        "use_single_blocks": BoolProperty(
            name="Single Blocks",
            description="Work on one block at a time, as any radius below the Voxel Size does",
            get=lambda settings: settings.radius < _block_size(),
            set=lambda settings, on: setattr(
                settings, "radius", _block_size() / 2 if on else radius * _block_size()
            ),
        ),
        "shape": EnumProperty(
            name="Shape", description="The solid that is swept along the stroke", items=shapes
        ),
        "angle": FloatProperty(
            name="Angle", description="Turn the box round the vertical", subtype="ANGLE", step=100
        ),
        "material": EnumProperty(
            name="Material",
            description="What to paint, or to make single blocks of",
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
_ALL = type(
    "KarstBrushes",
    (bpy.types.PropertyGroup,),
    {"__annotations__": {name: PointerProperty(type=cls) for name, cls in _CLASSES.items()}},
)
_register_classes, _unregister_classes = bpy.utils.register_classes_factory([*_CLASSES.values(), _ALL])


def settings_for(context: bpy.types.Context, name: str) -> bpy.types.PropertyGroup:
    return getattr(context.workspace.karst_brushes, name)


def offers_single_blocks(name: str) -> bool:
    return name in BLOCKWISE and bool(_block_size())


def read_brush(context: bpy.types.Context, name: str) -> Brush:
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
    )


def register() -> None:
    _register_classes()
    bpy.types.WorkSpace.karst_brushes = PointerProperty(type=_ALL)


def unregister() -> None:
    del bpy.types.WorkSpace.karst_brushes
    _unregister_classes()
