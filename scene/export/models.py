"""The scattered models' materials and images, as copies that an export can take along."""

import hashlib
from pathlib import Path

import bpy
import numpy as np

from ..blender import stamps
from ..blender.node_groups import ROLE
from ..blender.nodes import images_in
from . import completeness, materials
from .scratch import Scratch

MAX_STEM_LENGTH = 32  # characters of an image's name that go into the name of its copy


def _suffix_of(image: bpy.types.Image) -> str:
    """Return its file's suffix. To pathlib on Windows, Blender's //folder/name is a share, without one."""
    return Path(bpy.path.basename(image.filepath)).suffix


def _file_contents(image: bpy.types.Image) -> bytes | None:
    """Return the bytes of an image's file, or None if it has none or has been painted on since."""
    if image.is_dirty or image.source != "FILE":
        return None
    if image.packed_file:
        return image.packed_file.data
    path = Path(bpy.path.abspath(image.filepath, library=image.library))
    return path.read_bytes() if path.is_file() else None


def _pixels(image: bpy.types.Image) -> np.ndarray:
    pixels = np.empty(len(image.pixels), np.float32)
    image.pixels.foreach_get(pixels)
    return pixels


def _digest(image: bpy.types.Image) -> str:
    """Return a short hash of an image's file, or else of its pixels."""
    return hashlib.blake2b(_file_contents(image) or _pixels(image).tobytes(), digest_size=5).hexdigest()


def material_stamp(material: bpy.types.Material) -> str:
    """Return a stamp of a material's nodes, and of the contents of their images."""
    tree = material.node_tree
    return stamps.digest(stamps.digest_nodes(tree), *sorted(map(_digest, set(images_in(tree)))))


def stamp(terrain: bpy.types.Object) -> str:
    """Return a stamp of what the objects that a terrain scatters look like."""
    parts: list[object] = []
    for kind in terrain.karst.growing:
        for obj in kind.collection.all_objects:
            parts += [obj.matrix_basis, *map(stamps.digest_settings, obj.modifiers)]
            for slot in obj.material_slots:
                if slot.material and ROLE not in slot.material:
                    parts.append(material_stamp(slot.material))
            if obj.type == "MESH":
                parts += _mesh_arrays(obj.data)
    return stamps.digest(*parts)


def _mesh_arrays(mesh: bpy.types.Mesh) -> list[np.ndarray]:
    """Return a mesh's positions, normals, material numbers and UVs, each as a flat array."""
    fields = [
        (mesh.vertices, "co", 3),
        (mesh.corner_normals, "vector", 3),
        (mesh.polygons, "material_index", 1),
    ]
    fields += [(layer.uv, "vector", 2) for layer in mesh.uv_layers]
    arrays = []
    for items, name, width in fields:
        values = np.empty(width * len(items), np.float32)
        items.foreach_get(name, values)
        arrays.append(values)
    return arrays


class ExportableCopies:
    """Temporary copies of the models' materials and images, each made once. The images go into `folder`."""

    def __init__(self, scratch: Scratch, folder: Path) -> None:
        self._scratch = scratch
        self._folder = folder
        self._copies: dict[bpy.types.ID, bpy.types.ID] = {}

    def ensure_material(self, original: bpy.types.Material) -> bpy.types.Material:
        """Return the material to export in place of a model's own."""
        if original in self._copies:
            return self._copies[original]
        if ROLE in original:  # Karst's own are node trees that no exporter can read
            copy = materials.make_plain(self._scratch, original[ROLE].title(), original.diffuse_color[:3])
        else:
            copy = self._scratch.track_as(bpy.data.materials, original.name, original.copy())
            if copy.node_tree:
                for node in copy.node_tree.nodes:
                    if getattr(node, "image", None) and node.image.size[0]:  # a missing one has no size
                        node.image = self._ensure_image(node.image)
        self._copies[original] = copy
        return copy

    def _ensure_image(self, original: bpy.types.Image) -> bpy.types.Image:
        """Return a copy of an image, in a file that is named after its contents.

        Exporters go by file names, and would merge or overwrite images whose names are alike.
        """
        if original in self._copies:
            return self._copies[original]
        contents = _file_contents(original)
        stem = bpy.path.clean_name(Path(original.name).stem)[:MAX_STEM_LENGTH]
        name = f"{stem}_{_digest(original)}"
        if contents:
            path = self._folder / (name + (_suffix_of(original) or ".png"))
            path.write_bytes(contents)
        else:
            path = self._folder / f"{name}.png"
            self._save_pixels(original, path)
        copy = self._scratch.track(bpy.data.images.load(str(path)))
        copy.name = name
        copy.alpha_mode = original.alpha_mode
        copy.colorspace_settings.is_data = original.colorspace_settings.is_data
        self._copies[original] = copy
        return copy

    def _save_pixels(self, original: bpy.types.Image, path: Path) -> None:
        """Save an image's present pixels as a PNG, and leave the image itself as it is."""
        image = bpy.data.images.new("Karst", *original.size, alpha=True, float_buffer=original.is_float)
        self._scratch.track(image)
        image.colorspace_settings.name = original.colorspace_settings.name
        image.file_format = "PNG"
        image.pixels.foreach_set(_pixels(original))
        image.save(filepath=str(path))
        completeness.check(path)
