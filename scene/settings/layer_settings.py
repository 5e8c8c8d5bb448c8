"""One entry of a terrain's list of layers. Loads no numba."""

import math
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty, PointerProperty, StringProperty

from ...core.basics.limits import MAP_SIZES, MAX_BANK, MAX_BLEND, MAX_HEIGHT, TALUS_ANGLES
from ..session import watch
from ..session.properties import changed, share, toggle
from ..session.properties import length as metres
from ..session.properties import number as factor
from .material_settings import MATERIAL_ITEMS

MESH_TYPES = {"MESH", "SURFACE", "FONT", "META"}  # the types of object that a layer reads as a mesh
MODES = {
    "cut": "Take the shape out of the ground. A curve makes a tunnel",
    "add": "Add the shape to the ground. A curve makes a ridge",
    "road": "Lay a level road along a curve, with cuttings and embankments",
    "river": "Cut a river bed along a curve, and fill it with water",
}
STAMP_MODES = {
    "add": "Add the heightmap's heights to the ground",
    "replace": "Replace the ground's heights with the heightmap's",
}
HEIGHTS = "karst_heights"  # a property of a heightmap stamp's box: the store of its map
WEATHER = {"water": 0.5, "rockfall": 0.5, "talus_angle": math.radians(36)}  # an erosion's default settings


def _changed(entry: Any, context: bpy.types.Context) -> None:
    """Have the layers read again, and the change shown. This is the update callback of an entry."""
    watch.notice_list()
    changed(entry, context)


def weather_setting(name: str, update: Any) -> Any:
    """Return the property for one of an erosion's settings."""
    if name == "talus_angle":
        description = "The steepest slope that scree can lie at"
        return factor(
            "Talus Angle", description, *TALUS_ANGLES, WEATHER[name], subtype="ANGLE", step=100, update=update
        )
    descriptions = {"water": "How deeply streams cut", "rockfall": "How fast steep rock breaks into scree"}
    return share(name.title(), descriptions[name], WEATHER[name], update=update)


def _choice(name: str, description: str, items: Any) -> Any:
    return EnumProperty(name=name, description=description, items=items, options=set(), update=_changed)


def _items(modes: dict[str, str]) -> list[tuple[str, str, str]]:
    """Return the items of an enum property, from each choice's name and tooltip."""
    return [(name, name.title(), text) for name, text in modes.items()]


class KarstStackEntry(bpy.types.PropertyGroup):
    """One layer in a terrain's list. Its `kind` decides which of the settings apply.

    Files store a choice by its place in its list, so the order of each enum must not change.
    """

    kind: EnumProperty(
        items=_items(dict.fromkeys(("sculpt", "shape", "stamp", "map", "erosion"), "")), options={"HIDDEN"}
    )
    number: IntProperty(options={"HIDDEN"})  # identifies the entry while others come and go
    use: toggle("Use", "Let this layer shape the ground", default=True, update=_changed)
    object: PointerProperty(
        type=bpy.types.Object, name="Object", description="The object that shapes the ground", update=_changed
    )

    # For a shape.
    mode: _choice("Mode", "What the object does to the ground", _items(MODES))
    blend: metres("Blend", "Width of the rounded join with the ground", 0.0, MAX_BLEND, 1.0, update=_changed)
    natural: share(
        "Natural",
        "From the exact shape at 0, to weathered rock with beds and joints at 1",
        0.0,
        update=_changed,
    )
    material: _choice(
        "Material",
        "What its surface is made of",
        [("none", "Natural", "Whatever would lie there"), *MATERIAL_ITEMS],
    )
    radius: factor(
        "Radius", "Multiplies the radius of the curve's points", 0.001, 1000.0, 1.0, update=_changed
    )
    bank: metres(
        "Banks",
        "How far a cutting or an embankment may spread on each side",
        1.0,
        MAX_BANK,
        24.0,
        update=_changed,
    )
    depth: factor("Depth", "Depth of the bed, as a share of the radius", 0.05, 1.0, 0.4, update=_changed)
    # Whether a river's banks are smooth on steep bends. The rivers of format 1 keep their steps.
    mitred: BoolProperty(options={"HIDDEN"}, update=_changed)

    # For a heightmap stamp.
    stamp_mode: _choice("Mode", "What the heightmap does to the ground", _items(STAMP_MODES))
    fade: share(
        "Fade",
        "How far the stamp blends into the ground, from its edge (0) to its middle (1)",
        0.3,
        update=_changed,
    )

    # For a heightmap of the whole terrain.
    store: PointerProperty(type=bpy.types.Mesh, options={"HIDDEN"})  # holds its heights
    width: metres("Width", "Size from west to east", *MAP_SIZES, 1000.0, update=_changed)
    length: metres("Length", "Size from south to north", *MAP_SIZES, 1000.0, update=_changed)
    low: metres("Lowest", "Height of its lowest point", -MAX_HEIGHT, MAX_HEIGHT, 0.0, update=_changed)
    high: metres("Highest", "Height of its highest point", -MAX_HEIGHT, MAX_HEIGHT, 100.0, update=_changed)
    rotation: factor(
        "Rotation",
        "How far it is turned round Z",
        -math.tau,
        math.tau,
        0.0,
        subtype="ANGLE",
        step=100,
        update=_changed,
    )
    notes: StringProperty(options={"HIDDEN"})  # remarks on how its file was read

    # For an erosion.
    erosion: StringProperty(options={"HIDDEN"})  # the name of its run in the terrain's store
    water: weather_setting("water", _changed)
    rockfall: weather_setting("rockfall", _changed)
    talus_angle: weather_setting("talus_angle", _changed)

    @property
    def can_weather(self) -> bool:
        """Whether Natural applies: to a mesh, a tunnel or a ridge, but not to a road or a river."""
        return self.mode in ("cut", "add")

    @property
    def tier(self) -> int:
        """Its rank in the list: 0 for heightmaps, which lie lowest, 1 for erosions, and 2 for the rest."""
        return {"map": 0, "stamp": 0, "erosion": 1}.get(self.kind, 2)
