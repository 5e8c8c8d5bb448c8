"""The scattered models' materials and images, as copies that can travel."""

import hashlib
from pathlib import Path

import bpy
import numpy as np

from ..blender import stamps
from ..blender.node_groups import ROLE
from ..blender.nodes import images_in
from . import completeness, materials
from .scratch import Scratch


def _suffix_of(image: bpy.types.Image) -> str:
    """Return its file's suffix. To pathlib on Windows, Blender's //folder/name is a share, without one."""
    return Path(bpy.path.basename(image.filepath)).suffix


def _contents(image: bpy.types.Image) -> bytes | None:
    """Its file, unless it has none or has been painted on since."""
    path = Path(bpy.path.abspath(image.filepath, library=image.library))
    if image.is_dirty or image.source != "FILE":
        return None
    return image.packed_file.data if image.packed_file else path.read_bytes() if path.is_file() else None


def _pixels(image: bpy.types.Image) -> np.ndarray:
    pixels = np.empty(len(image.pixels), np.float32)
    image.pixels.foreach_get(pixels)
    return pixels


def _digest(image: bpy.types.Image) -> str:
    return hashlib.blake2b(_contents(image) or _pixels(image).tobytes(), digest_size=5).hexdigest()


def material_stamp(material: bpy.types.Material) -> str:
    tree = material.node_tree
    return stamps.digest(stamps.digest_nodes(tree), *sorted(map(_digest, set(images_in(tree)))))


def stamp(terrain: bpy.types.Object) -> str:
    """Of what the scattered objects look like."""
    parts: list[object] = []
    for obj in (obj for kind in terrain.karst.growing for obj in kind.collection.all_objects):
        parts += [obj.matrix_basis, *map(stamps.digest_settings, obj.modifiers)]
        parts += [
            material_stamp(slot.material)
            for slot in obj.material_slots
            if slot.material and ROLE not in slot.material
        ]
        if obj.type == "MESH":
            mesh = obj.data
            fields = [
                (mesh.vertices, "co", 3),
                (mesh.corner_normals, "vector", 3),
                (mesh.polygons, "material_index", 1),
            ]
            for items, name, width in fields + [(layer.uv, "vector", 2) for layer in mesh.uv_layers]:
                parts.append(values := np.empty(width * len(items), np.float32))
                items.foreach_get(name, values)
    return stamps.digest(*parts)


class StandIns:
    def __init__(self, held: Scratch, folder: Path) -> None:
        self._held, self._folder = held, folder
        self._made: dict[bpy.types.ID, bpy.types.ID] = {}

    def material(self, own: bpy.types.Material) -> bpy.types.Material:
        if own in self._made:
            return self._made[own]
        if ROLE in own:  # Karst's own are node trees that no exporter can read
            made = materials.plain(self._held, own[ROLE].title(), own.diffuse_color[:3])
        else:
            made = self._held.named(bpy.data.materials, own.name, own.copy())
            for node in made.node_tree.nodes if made.node_tree else ():
                if getattr(node, "image", None) and node.image.size[0]:
                    node.image = self._image(node.image)
        return self._made.setdefault(own, made)

    def _image(self, own: bpy.types.Image) -> bpy.types.Image:
        """Named after its contents. Exporters go by file names, and would merge or overwrite those alike."""
        if own not in self._made:
            contents, name = _contents(own), f"{bpy.path.clean_name(Path(own.name).stem)[:32]}_{_digest(own)}"
            path = self._folder / (name + ((contents and _suffix_of(own)) or ".png"))
            if contents:
                path.write_bytes(contents)
            else:
                painted = self._held.keep(
                    bpy.data.images.new("Karst", *own.size, alpha=True, float_buffer=own.is_float)
                )
                painted.colorspace_settings.name, painted.file_format = own.colorspace_settings.name, "PNG"
                painted.pixels.foreach_set(_pixels(own))
                painted.save(filepath=str(path))
                completeness.check(path)
            made = self._made[own] = self._held.keep(bpy.data.images.load(str(path)))
            made.name, made.alpha_mode = name, own.alpha_mode
            made.colorspace_settings.is_data = own.colorspace_settings.is_data
        return self._made[own]
