"""The settings of one kind of plant or rock."""

import math

import bpy
from bpy.props import EnumProperty, IntProperty, PointerProperty, StringProperty

from ...core.plants.species import DISTANCES, HABITATS, SPACINGS, Species
from ..session.properties import changed, length, number, share, toggle
from .material_settings import MATERIAL_ITEMS

_DEFAULT = Species()


class KarstPlant(bpy.types.PropertyGroup):
    """One entry of a terrain's list of plants and rocks: a collection of models, and where they grow."""

    collection: PointerProperty(
        type=bpy.types.Collection,
        name="Collection",
        description="Each of its objects, with its children, is one model. So is each child collection",
        poll=lambda plant, collection: plant.id_data.name not in collection.all_objects,
        update=changed,
    )
    # The name of the collection that a preset asked for, which this file may lack.
    sought: StringProperty(options={"HIDDEN"})
    use: toggle("Use", "Scatter this plant, in the viewport and in renders", default=True)
    seed: IntProperty(
        name="Seed",
        description="Each number scatters the plants differently",
        min=0,
        options=set(),
        update=changed,
    )
    spacing: length("Spacing", "Distance between plants where they grow best", *SPACINGS, _DEFAULT.spacing)
    distance: length(
        "Distance",
        "Distance from the camera at which the plants start to thin (they end at four times that)",
        *DISTANCES,
        _DEFAULT.distance,
    )
    materials: EnumProperty(
        name="Materials",
        description="The materials that the plant grows on",
        items=MATERIAL_ITEMS,
        default=set(_DEFAULT.materials),
        options={"ENUM_FLAG"},
        update=changed,
    )
    max_slope: number(
        "Max Slope",
        "The steepest ground that the plant grows on",
        0.0,
        math.pi / 2,
        _DEFAULT.max_slope,
        subtype="ANGLE",
        step=100,
    )
    min_sky: share(
        "Min Sky Light",
        "The least sky light that the plant needs. At 0 it also grows in caves",
        _DEFAULT.min_sky,
    )
    woods: number(
        "In Woods",
        "Where the plant grows: only in clearings at -1, anywhere at 0, and only in the woods at 1",
        -1.0,
        1.0,
        _DEFAULT.woods,
        subtype="FACTOR",
    )
    min_scale: number("Min Scale", "Scale of the smallest plants", 0.001, 100.0, _DEFAULT.min_scale)
    max_scale: number(
        "Max Scale",
        "Scale of the largest plants. Small sizes are more common",
        0.001,
        100.0,
        _DEFAULT.max_scale,
    )
    lean: share(
        "Lean",
        "How far the plant tilts with the slope: upright at 0, and square to the ground at 1",
        _DEFAULT.lean,
    )
    underwater: toggle("Under Water", "Let the plant grow under water too", default=_DEFAULT.underwater)
    habitat: EnumProperty(
        name="Habitat",
        description="The kind of place that the plant keeps to",
        items=[(key, *texts) for key, texts in HABITATS.items()],
        options=set(),
        update=changed,
    )

    @property
    def species(self) -> Species:
        """These settings as the core's hashable record."""
        species = Species(*(getattr(self, name) for name in Species._fields))
        return species._replace(materials=frozenset(self.materials))
