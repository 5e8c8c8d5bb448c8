"""The settings of the ground's materials."""

import bpy
from bpy.props import EnumProperty, PointerProperty

from ...core.shading.materials import MAPS, MATERIALS, Materials, whole_tiling
from ..session.properties import changed, colour, length

MATERIAL_ITEMS = [(name, name.title(), f"The {name} material") for name in MATERIALS]
_IMAGE_TOOLTIPS = {
    "color": "Your own base color, in place of the color and its pattern",
    "normal": "Your own OpenGL normal map, in place of the relief",
    "height": "Your own height picture, for the relief if there is no normal map",
    "roughness": "Your own roughness picture",
}


def _image_changed(settings: bpy.types.PropertyGroup, context: bpy.types.Context) -> None:
    """Mark a material's images other than its colour as non-colour data, and show the change."""
    data_images = (getattr(settings, f"{kind}_image") for kind in MAPS if kind != "color")
    for image in filter(None, data_images):
        # An image that has another user may serve as a colour there.
        if image.users == 1 and image.source == "FILE" and not (image.is_dirty or image.library):
            image.colorspace_settings.is_data = True
    if settings.id_data.karst.material:
        from ..look import material

        material.refresh(settings.id_data)  # at once, so that a new node group is part of this undo step
    changed(settings, context)


# The settings of one material: its colour, and the user's own images with their size.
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
                for kind, text in _IMAGE_TOOLTIPS.items()
            },
        }
    },
)


class KarstMaterials(bpy.types.PropertyGroup):
    """A `KarstMaterial` for each of the ground's materials, and the one that the panel shows."""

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
        """The average colour of each material."""
        return Materials(*(getattr(self, name).color[:] for name in MATERIALS))

    @property
    def sizes(self) -> Materials:
        """The width of each material's images in metres, rounded so that it divides the shading's period."""
        return Materials(*(whole_tiling(getattr(self, name).size) for name in MATERIALS))

    @property
    def missing_images(self) -> list[str]:
        """The names of the chosen images that have no pixels, as when their file is missing."""
        return [image.name for image in self._chosen_images().values() if not _has_pixels(image)]

    @property
    def images(self) -> dict[str, bpy.types.Image]:
        """The images that the shading rules read, by names such as "rock_normal", with colours first.

        A missing file counts as no image. A height image is left out where there is a normal map.
        """
        usable = {name: image for name, image in self._chosen_images().items() if _has_pixels(image)}
        return {
            name: image
            for name, image in usable.items()
            if not (name.endswith("_height") and name.replace("height", "normal") in usable)
        }

    def _chosen_images(self) -> dict[str, bpy.types.Image]:
        """Return every image that the user has chosen, named and ordered as in `images`."""
        chosen = {}
        for kind in MAPS:
            for name in MATERIALS:
                if image := getattr(getattr(self, name), f"{kind}_image"):
                    chosen[f"{name}_{kind}"] = image
        return chosen


def _has_pixels(image: bpy.types.Image) -> bool:
    return image.size[0] != 0
