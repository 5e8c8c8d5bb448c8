"""A tile's ground as objects, with the names and channels that each engine expects."""

from pathlib import Path

import bpy
import numpy as np

from ...core.export.options import ENGINES
from ...core.export.shell import WALL, Shell
from ...core.export.tiles import Contents, Level, TileRecipe
from ...core.mesh.block_materials import ROCK
from ...core.shading.materials import MATERIALS
from ..blender import meshes
from . import materials, usd
from .scratch import Scratch

TETRAHEDRON = [(0, 1, 2), (1, 0, 3), (2, 1, 3), (0, 2, 3)]  # a hull's faces. Corner 3 is its tip.
# The UV maps that hold the materials' weights, two in each: "Soil Grass" and so on.
WEIGHT_MAPS = [f"{a} {b}".title() for a, b in np.reshape(list(MATERIALS), (-1, 2))]


class TileObjects:
    """The temporary objects of one file, in a collection of their own."""

    def __init__(
        self, scratch: Scratch, recipe: TileRecipe, suffix: str, label: str, origin: np.ndarray
    ) -> None:
        """Make the empty collection. Names start with `label`, and the meshes' `origin` is in steps."""
        self.scratch = scratch
        self.label = label
        self.collection = scratch.new(bpy.data.collections, label)
        self._recipe = recipe
        self._suffix = suffix
        self._origin = origin
        self._is_gltf = suffix in {".glb", ".gltf"}
        self._is_usd = suffix.startswith(".usd")
        self._is_for_engine = recipe.options.preset in ENGINES
        self._prototypes: dict[bpy.types.Mesh, bpy.types.Collection] = {}

    def add(self, name: str, data: bpy.types.ID | None) -> bpy.types.Object:
        """Add and return an object with that data, or an empty for None."""
        obj = self.scratch.new(bpy.data.objects, name, data)
        self.collection.objects.link(obj)
        return obj

    def add_instance(self, name: str, shape: bpy.types.Mesh) -> bpy.types.Object:
        """Add one of many objects with that mesh, in the way that makes the file hold the mesh only once."""
        if not self._is_usd:
            return self.add(name, shape)
        # The USD exporter writes a shared mesh out for each object, but instances a collection.
        if shape not in self._prototypes:
            model_name = f"{self.label}_Model{len(self._prototypes)}"
            prototype = self.scratch.new(bpy.data.collections, model_name)
            prototype.objects.link(self.scratch.new(bpy.data.objects, model_name, shape))
            self._prototypes[shape] = prototype
        obj = self.add(name, None)
        obj.instance_type = "COLLECTION"
        obj.instance_collection = self._prototypes[shape]
        return obj

    def add_shell(self, name: str, shell: Shell) -> bpy.types.Object:
        """Add and return an object with a shell's points and triangles, and nothing else."""
        obj = self._add_empty_mesh(name)
        meshes.set_triangles(obj.data, self._from_origin(shell.points), shell.triangles)
        return obj

    def _add_empty_mesh(self, name: str) -> bpy.types.Object:
        obj = self.add(name, self.scratch.new(bpy.data.meshes, name))
        obj.location = self._origin * self._recipe.lattice.step
        return obj

    def _from_origin(self, points: np.ndarray) -> np.ndarray:
        """Return points, given in steps, in the file's units from the meshes' origin."""
        return (points - self._origin) * self._recipe.lattice.step

    def add_ground(self, contents: Contents, maps: list[dict[str, Path]]) -> None:
        """Add the levels of detail and what they collide with. `maps` has each level's texture files."""
        has_lods = len(contents.levels) > 1
        names = [f"{self.label}_LOD{lod}" for lod in range(len(maps))] if has_lods else [self.label]
        levels = [
            self._add_level(name, level, its_maps)
            for name, level, its_maps in zip(names, contents.levels, maps, strict=True)
        ]
        if has_lods:
            self._group_levels(levels)
        if contents.collider:
            self._add_collider(contents.collider)
        if contents.hulls is not None:
            for number, corners in enumerate(contents.hulls):
                hull = self._add_empty_mesh(f"UCX_{names[0]}_{number:02}")  # as Unreal looks for them
                hull.data.from_pydata(self._from_origin(corners), (), TETRAHEDRON)

    def _group_levels(self, levels: list[bpy.types.Object]) -> None:
        """Give the levels of detail one parent, and mark them so that only one shows at a time."""
        group = self.add(self.label, None)
        group.location = levels[0].location
        if self._recipe.options.preset == "unreal":
            group["fbx_type"] = "LodGroup"
        for lod, obj in enumerate(levels):
            obj.parent = group
            obj.location = (0, 0, 0)
            if self._is_usd:
                obj[usd.LEVEL] = lod
            elif self._suffix == ".blend" and lod > 0:
                obj.hide_viewport = obj.hide_render = True

    def _add_collider(self, shell: Shell) -> None:
        """Add the mesh for physics, hidden in the formats that can say so."""
        name = f"{self.label}_Collider"
        if self._recipe.options.preset == "godot":
            name += "-colonly"  # Godot then makes it a static body
        collider = self.add_shell(name, shell)
        collider.hide_viewport = collider.hide_render = self._suffix in {".fbx", ".blend"}
        if self._is_usd:
            collider[usd.COLLIDER] = True

    def _add_level(self, name: str, level: Level, maps: dict[str, Path]) -> bpy.types.Object:
        """Add and return one level of detail, with all that the format can hold of it."""
        obj = self.add_shell(name, level.shell)
        if self._suffix == ".stl":
            return obj
        data = obj.data
        recipe = self._recipe
        if recipe.materials.block_size or self._suffix == ".ply":  # PLY would part vertices by their normals
            data.shade_flat()
        elif bpy.app.version >= (4, 5):  # which takes normals as a plain attribute, a hundred times sooner
            meshes.write(data, meshes.NORMAL, level.normals.reshape(-1, 3).astype(np.float32), "CORNER")
        else:
            data.normals_split_custom_set(level.normals.reshape(-1, 3).astype(np.float32))
        if level.uvs is not None:
            _add_uvs(data, "UVMap", level.uvs)
        if self._is_for_engine:
            self._add_engine_uvs(data, level)
        else:
            self._add_attributes(data, level.shell)
        if self._suffix != ".ply":
            is_lit = recipe.has_light and not self._is_for_engine
            material = materials.make_ground(self.scratch, name, maps, is_gltf=self._is_gltf, is_lit=is_lit)
            data.materials.append(material)
        return obj

    def _corner_weights(self, shell: Shell) -> np.ndarray:
        """Return the corners' (m, 3, materials) shares. A block has one material, and a wall is rock."""
        is_wall = shell.kinds == WALL
        kinds = np.where(is_wall, ROCK, shell.kinds)
        one_material = np.eye(len(MATERIALS), dtype=np.float32)[kinds][:, None]
        has_one_material = is_wall | bool(self._recipe.materials.block_size)
        return np.where(
            has_one_material[:, None, None], one_material, shell.values["weights"][shell.triangles]
        )

    def _add_engine_uvs(self, data: bpy.types.Mesh, level: Level) -> None:
        """Add UVs for a lightmap, and further UV maps that hold the light and the materials' weights.

        UV maps are what every engine hands to a shader, and multiplies into nothing.
        """
        shell = level.shell
        options = self._recipe.options
        uvs = level.uvs
        if uvs is None:  # a blank one keeps the others in their places
            uvs = np.zeros((len(shell.kinds), 3, 2))
            _add_uvs(data, "UVMap", uvs)
        _add_uvs(data, "Lightmap", uvs)
        channels = _light_at_corners(shell, np.hstack([shell.values["light"], shell.values["sky"]]))
        names = ["Light RG", "Light B Sky"]
        if options.weights:
            channels = np.dstack([channels, self._corner_weights(shell)])
            names += WEIGHT_MAPS
        if self._is_gltf or options.preset != "unity":  # the exporter or the engine turns V over
            channels[..., 1::2] = 1 - channels[..., 1::2]
        _add_as_uvs(data, names, channels)

    def _add_attributes(self, data: bpy.types.Mesh, shell: Shell) -> None:
        """Add the colour or the light, the sky light, the depth and the weights, as the format allows."""
        recipe = self._recipe
        values = shell.values
        light = values["light"].clip(0, 1)
        if recipe.has_colours:
            colours = values["color"] if recipe.options.solid else values["color"] * light
            _add_colours(data, "color", colours, "POINT")
        elif recipe.has_light and (shell.kinds == WALL).any():
            _add_colours(data, "light", _light_at_corners(shell, light).reshape(-1, 3), "CORNER")
        elif recipe.has_light:
            _add_colours(data, "light", light, "POINT")
        prefix = "_" if self._is_gltf else ""  # the glTF exporter takes only attributes that start with one
        if self._suffix != ".obj":
            for name in ("sky", "depth"):
                meshes.write(data, prefix + name, values[name][:, 0])
        if not recipe.options.weights:
            return
        if self._suffix == ".fbx":  # which has no named numbers
            _add_as_uvs(data, WEIGHT_MAPS, self._corner_weights(shell))
            return
        is_ply = self._suffix == ".ply"
        weights = values["weights"] if is_ply else self._corner_weights(shell).reshape(-1, len(MATERIALS))
        for name, shares in zip(MATERIALS, weights.T, strict=True):
            meshes.write(data, prefix + name, shares, "POINT" if is_ply else "CORNER")


def _light_at_corners(shell: Shell, light: np.ndarray) -> np.ndarray:
    """Return the points' (n, k) light as (m, 3, k) at the faces' corners. A wall is fully lit."""
    return np.where((shell.kinds == WALL)[:, None, None], np.float32(1), light[shell.triangles])


def _add_uvs(data: bpy.types.Mesh, name: str, uvs: np.ndarray) -> None:
    data.uv_layers.new(name=name, do_init=False).uv.foreach_set("vector", uvs.astype(np.float32).ravel())


def _add_as_uvs(data: bpy.types.Mesh, names: list[str], channels: np.ndarray) -> None:
    """Add (m, 3, k) values as UV maps of those names, two channels in each."""
    for name, pair in zip(names, np.split(channels, len(names), axis=2), strict=True):
        _add_uvs(data, name, pair)


def _add_colours(data: bpy.types.Mesh, name: str, colours: np.ndarray, domain: str) -> None:
    """Add (n, 3) colours as the mesh's active colour attribute."""
    opaque = np.column_stack([colours, np.ones(len(colours))]).astype(np.float32)
    meshes.write(data, name, opaque, domain)
    data.attributes.active_color_name = data.attributes.default_color_name = name
