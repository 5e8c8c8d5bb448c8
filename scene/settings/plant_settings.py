"""The settings of one kind of plant or rock."""

import math

import bpy
from bpy.props import EnumProperty, IntProperty, PointerProperty, StringProperty

from ...core.plants.species import DISTANCES, SPACINGS, Species
from ..session.properties import changed, length, number, share, toggle
from .material_settings import MATERIAL_ITEMS

_USUAL = Species()


class KarstPlant(bpy.types.PropertyGroup):
    collection: PointerProperty(
        type=bpy.types.Collection,
        name="Collection",
        description="Each of its objects, with its children, is one model. So is each child collection",
        poll=lambda plant, collection: plant.id_data.name not in collection.all_objects,
        update=changed,
    )
    sought: StringProperty(options={"HIDDEN"})  # the collection that a preset named, which this file may lack
    use: toggle("Use", "Grow it, in the viewport and in renders", default=True)
    seed: IntProperty(
        name="Seed", description="Each number gives other places", min=0, options=set(), update=changed
    )
    spacing: length("Spacing", "Distance from one to the next where it grows best", *SPACINGS, _USUAL.spacing)
    distance: length(
        "Distance",
        "How far from the camera it starts to thin. It ends at four times that",
        *DISTANCES,
        _USUAL.distance,
    )
    materials: EnumProperty(
        name="Materials",
        description="The materials that it stands on",
        items=MATERIAL_ITEMS,
        default=set(_USUAL.materials),
        options={"ENUM_FLAG"},
        update=changed,
    )
    max_slope: number(
        "Max Slope",
        "The steepest ground that it stands on",
        0.0,
        math.pi / 2,
        _USUAL.max_slope,
        subtype="ANGLE",
        step=100,
    )
    min_sky: share(
        "Min Sky Light", "The least sky light that it needs. At 0 it also stands in caves", _USUAL.min_sky
    )
    woods: number(
        "In Woods",
        "From -1, only in clearings, to 1, only in the woods",
        -1.0,
        1.0,
        _USUAL.woods,
        subtype="FACTOR",
    )
    min_scale: number("Min Scale", "Scale of the smallest", 0.001, 100.0, _USUAL.min_scale)
    max_scale: number("Max Scale", "Scale of the largest", 0.001, 100.0, _USUAL.max_scale)
    lean: share("Lean", "From 0, upright, to 1, square to the ground", _USUAL.lean)
    underwater: toggle("Under Water", "Let it stand under water too", default=_USUAL.underwater)

    @property
    def species(self) -> Species:
        return Species(*(getattr(self, name) for name in Species._fields))._replace(
            materials=frozenset(self.materials)
        )
