"""The image that holds the relief maps of a bake or a render, and the nodes that read it.

A material reads one such image at a time: a render's while that runs, and otherwise its bake's. An object
says which image it needs. With any other, it is shaded by its vertices.
"""

from __future__ import annotations

import zlib
from collections.abc import Mapping
from typing import TYPE_CHECKING

import bpy

from ..blender.nodes import NodeBuilder, Socket

if TYPE_CHECKING:
    from ...core.mesh.mesh import Mesh

PICTURE = "relief"  # its name among a surface group's images
OF_BAKE = "karst_relief"  # a material's property: the image of its terrain's bake
# An image's properties.
NUMBER = "karst_number"  # which tells it from others. It is small enough for a float32.
OF_RENDER = "karst_render_material"  # the `session_uid` of the material that reads it during a render
# An object's properties, as in `MapPlace`.
OFFSET = "karst_relief_offset"  # and then its image's number
SCALE = "karst_relief_scale"


def make(name: str, meshes: Mapping[bpy.types.Object, Mesh]) -> bpy.types.Image | None:
    """Return a packed image of some objects' relief maps, or None, and tell each where its own lies."""
    from ...core.export import png
    from ...core.render.relief_atlas import make_atlas

    if not (atlas := make_atlas(list(meshes.values()))):
        return None
    data = png.encode(atlas.texels)
    image = bpy.data.images.new(name, 1, 1, is_data=True)
    image.pack(data=data, data_len=len(data))
    image.source = "FILE"
    image.colorspace_settings.is_data = True
    image[NUMBER] = number = 1 + zlib.crc32(data) % 2**20
    for obj, mesh in meshes.items():
        if place := atlas.places.get(mesh.serial):
            obj[OFFSET] = *place.offset, float(number)
            obj[SCALE] = *place.scale, 0.0
    return image


def in_use(material: bpy.types.Material) -> bpy.types.Image | None:
    """Return the image that a ground material should read now, if any."""
    of_render = (image for image in bpy.data.images if image.get(OF_RENDER) == material.session_uid)
    return next(of_render, material.get(OF_BAKE))


def shade(
    tree: NodeBuilder, image: bpy.types.Image, metres: Socket, normal: Socket, marks: Socket
) -> tuple[Socket, Socket]:
    """Return a point's normal and marks, from the image if its object has a place in that.

    `metres` is the point's position from its object's origin.
    """
    offset = tree.attribute(OFFSET, "OBJECT")["Vector"]
    number = tree.add("SeparateXYZ", {"Vector": offset}, hide=True)["Z"]
    is_other = tree.math("GREATER_THAN", tree.math("ABSOLUTE", number - float(image[NUMBER])), 0.5)
    place = metres * tree.attribute(SCALE, "OBJECT")["Vector"] + offset

    def read(at: Socket, otherwise: Socket) -> Socket:
        colour = tree.add("TexImage", {"Vector": at}, image=image, hide=True)["Color"]
        return tree.mix(colour * (255 / 127) - 128 / 127, otherwise, is_other, data_type="VECTOR")

    return tree.math("NORMALIZE", read(place, normal)), read(place + (0.0, 0.5, 0.0), marks)  # noqa: RUF005
