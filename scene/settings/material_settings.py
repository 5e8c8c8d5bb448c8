"""The settings of the ground's materials."""

import bpy
from bpy.props import EnumProperty, PointerProperty

from ...core.shading.ground import whole_tiling
from ...core.shading.materials import MAPS, MATERIALS, Materials
from ..session.properties import changed, colour, length

MATERIAL_ITEMS = [(name, name.title(), f"The {name} material") for name in MATERIALS]
_PICTURES = {
    "color": "Your own base color, in place of the color and its pattern",
    "normal": "Your own OpenGL normal map, in place of the relief",
    "height": "Your own height picture, for the relief if there is no normal map",
    "roughness": "Your own roughness picture",
}


def _image_changed(settings: bpy.types.PropertyGroup, context: bpy.types.Context) -> None:
    for image in filter(None, (getattr(settings, f"{kind}_image") for kind in MAPS[1:])):
        # With another user, it may be a colour there.
        if image.users == 1 and image.source == "FILE" and not (image.is_dirty or image.library):
            image.colorspace_settings.is_data = True
    if settings.id_data.karst.material:
        from ..look import material

        material.refresh(settings.id_data)  # now, so that a new node group is part of this undo step
    changed(settings, context)


KarstMaterial = type(
    "KarstMaterial",
    (bpy.types.PropertyGroup,),
    {
        "__annotations__": {
            "color": colour("Color", "The material's average color", (0.2, 0.2, 0.2)),
            "size": length("Image Size", "Width of the ground that your images cover", 0.1, 500.0, 3.0),
            **{
                f"{kind}_image": PointerProperty(
                    type=bpy.types.Image, name=kind.title(), description=text, update=_image_changed
                )
                for kind, text in _PICTURES.items()
            },
        }
    },
)


class KarstMaterials(bpy.types.PropertyGroup):
    __annotations__ = {
        "active": EnumProperty(
            name="Material",
            description="The material to show",
            items=MATERIAL_ITEMS,
            default="rock",
            options=set(),
        ),
        **{name: PointerProperty(type=KarstMaterial) for name in MATERIALS},
    }

    @property
    def colours(self) -> Materials:
        return Materials(*(getattr(self, name).color[:] for name in MATERIALS))

    @property
    def sizes(self) -> Materials:
        return Materials(*(whole_tiling(getattr(self, name).size) for name in MATERIALS))

    @property
    def missing_images(self) -> list[str]:
        chosen = (getattr(getattr(self, name), f"{kind}_image") for kind in MAPS for name in MATERIALS)
        return [image.name for image in chosen if image and not image.size[0]]

    @property
    def images(self) -> dict[str, bpy.types.Image]:
        """Those that the rules read, by name, colours first. A missing file counts as none."""
        found = {
            f"{name}_{kind}": getattr(getattr(self, name), f"{kind}_image")
            for kind in MAPS
            for name in MATERIALS
        }
        found = {name: image for name, image in found.items() if image and image.size[0]}
        return {
            name: image
            for name, image in found.items()
            if not (name.endswith("_height") and name.replace("height", "normal") in found)
        }
