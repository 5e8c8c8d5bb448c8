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

TETRAHEDRON = [(0, 1, 2), (1, 0, 3), (2, 1, 3), (0, 2, 3)]


class Objects:
    def __init__(
        self, held: Scratch, recipe: TileRecipe, suffix: str, label: str, origin: np.ndarray
    ) -> None:
        """`origin` is in steps."""
        self.held, self.label, self._recipe, self._suffix, self._origin = held, label, recipe, suffix, origin
        self.collection = held.new(bpy.data.collections, label)
        self._is_gltf, self._is_game = suffix in {".glb", ".gltf"}, recipe.options.preset in ENGINES
        self._is_usd = suffix.startswith(".usd")
        self._prototypes: dict[bpy.types.Mesh, bpy.types.Collection] = {}

    def add(self, name: str, data: bpy.types.ID | None) -> bpy.types.Object:
        obj = self.held.new(bpy.data.objects, name, data)
        self.collection.objects.link(obj)
        return obj

    def add_instance(self, name: str, shape: bpy.types.Mesh) -> bpy.types.Object:
        """Add one of many objects with that mesh, in the way that makes the file hold the mesh only once."""
        if not self._is_usd:
            return self.add(name, shape)
        # The USD exporter writes a shared mesh out for each object, but instances a collection.
        if shape not in self._prototypes:
            model_name = f"{self.label}_Model{len(self._prototypes)}"
            prototype = self.held.new(bpy.data.collections, model_name)
            prototype.objects.link(self.held.new(bpy.data.objects, model_name, shape))
            self._prototypes[shape] = prototype
        obj = self.add(name, None)
        obj.instance_type = "COLLECTION"
        obj.instance_collection = self._prototypes[shape]
        return obj

    def add_shell(self, name: str, shell: Shell) -> bpy.types.Object:
        obj = self._add_mesh(name)
        meshes.set_triangles(
            obj.data, (shell.points - self._origin) * self._recipe.lattice.step, shell.triangles
        )
        return obj

    def _add_mesh(self, name: str) -> bpy.types.Object:
        obj = self.add(name, self.held.new(bpy.data.meshes, name))
        obj.location = self._origin * self._recipe.lattice.step
        return obj

    def add_ground(self, contents: Contents, maps: list[dict[str, Path]]) -> None:
        preset, label, has_levels = self._recipe.options.preset, self.label, len(contents.levels) > 1
        names = [f"{label}_LOD{number}" for number in range(len(maps))] if has_levels else [label]
        levels = [self._add_level(*each) for each in zip(names, contents.levels, maps, strict=True)]
        if has_levels:
            group = self.add(label, None)
            group.location = levels[0].location
            if preset == "unreal":
                group["fbx_type"] = "LodGroup"
            for number, obj in enumerate(levels):
                obj.parent, obj.location = group, (0, 0, 0)
                if self._is_usd:
                    obj[usd.LEVEL] = number
                elif self._suffix == ".blend" and number > 0:
                    obj.hide_viewport = obj.hide_render = True
        if contents.collider:
            collider = self.add_shell(
                f"{label}_Collider" + "-colonly" * (preset == "godot"), contents.collider
            )
            collider.hide_viewport = collider.hide_render = self._suffix in {".fbx", ".blend"}
            if self._is_usd:
                collider[usd.COLLIDER] = True
        for number, corners in enumerate(() if contents.hulls is None else contents.hulls):
            hull = self._add_mesh(f"UCX_{names[0]}_{number:02}")
            hull.data.from_pydata((corners - self._origin) * self._recipe.lattice.step, (), TETRAHEDRON)

    def _add_level(self, name: str, level: Level, maps: dict[str, Path]) -> bpy.types.Object:
        obj, shell, recipe = self.add_shell(name, level.shell), level.shell, self._recipe
        data = obj.data
        if self._suffix == ".stl":
            return obj
        if recipe.materials.block_size or self._suffix == ".ply":  # PLY would part vertices by their normals
            data.shade_flat()
        else:
            data.normals_split_custom_set(level.normals.reshape(-1, 3).astype(np.float32))
        if level.uvs is not None:
            _add_uvs(data, "UVMap", level.uvs)
        if self._is_game:
            self._add_channels(data, level)
        else:
            self._add_attributes(data, shell)
        if self._suffix != ".ply":
            is_lit = recipe.has_light and not self._is_game
            data.materials.append(
                materials.ground(self.held, name, maps, is_gltf=self._is_gltf, is_lit=is_lit)
            )
        return obj

    def _weights(self, shell: Shell) -> np.ndarray:
        """(m, 3, materials)"""
        kinds, is_wall = (
            np.where(shell.kinds == WALL, ROCK, shell.kinds),
            (shell.kinds == WALL)[:, None, None],
        )
        whole = np.eye(len(MATERIALS), dtype=np.float32)[kinds][:, None]
        return np.where(
            is_wall | bool(self._recipe.materials.block_size), whole, shell.values["weights"][shell.triangles]
        )

    def _add_channels(self, data: bpy.types.Mesh, level: Level) -> None:
        """Further UV maps are what every engine hands to a shader, and multiplies into nothing."""
        shell, options = level.shell, self._recipe.options
        uvs = np.zeros((len(shell.kinds), 3, 2)) if level.uvs is None else level.uvs
        for name in ("UVMap", "Lightmap")[len(data.uv_layers) :]:
            _add_uvs(data, name, uvs)
        channels = _at_corners(shell, np.hstack([shell.values["light"], shell.values["sky"]]))
        names = ["Light RG", "Light B Sky"]
        if options.weights:
            channels = np.dstack([channels, self._weights(shell)])
            names += [f"{a} {b}".title() for a, b in np.reshape(list(MATERIALS), (-1, 2))]
        if self._is_gltf or options.preset != "unity":  # the exporter or the engine turns V over
            channels[..., 1::2] = 1 - channels[..., 1::2]
        for name, pair in zip(names, np.split(channels, len(names), axis=2), strict=True):
            _add_uvs(data, name, pair)

    def _add_attributes(self, data: bpy.types.Mesh, shell: Shell) -> None:
        recipe, values, has_walls = self._recipe, shell.values, (shell.kinds == WALL).any()
        light = values["light"].clip(0, 1)
        if recipe.has_colours:
            _add_colours(data, "color", values["color"] * (1 if recipe.options.solid else light), "POINT")
        elif recipe.has_light and has_walls:
            _add_colours(data, "light", _at_corners(shell, light).reshape(-1, 3), "CORNER")
        elif recipe.has_light:
            _add_colours(data, "light", light, "POINT")
        prefix = "_" * self._is_gltf  # the exporter takes only those
        for name in ("sky", "depth") if self._suffix != ".obj" else ():
            meshes.write(data, prefix + name, values[name][:, 0])
        if not recipe.options.weights:
            return
        if self._suffix == ".fbx":  # which has no named numbers
            for number, pair in enumerate(np.split(self._weights(shell), len(MATERIALS) // 2, axis=2)):
                _add_uvs(data, " ".join(list(MATERIALS)[2 * number : 2 * number + 2]).title(), pair)
            return
        is_ply = self._suffix == ".ply"
        weights = values["weights"] if is_ply else self._weights(shell).reshape(-1, len(MATERIALS))
        for name, shares in zip(MATERIALS, weights.T, strict=True):
            meshes.write(data, prefix + name, shares, "POINT" if is_ply else "CORNER")


def _at_corners(shell: Shell, light: np.ndarray) -> np.ndarray:
    """A wall has all of it."""
    return np.where((shell.kinds == WALL)[:, None, None], np.float32(1), light[shell.triangles])


def _add_uvs(data: bpy.types.Mesh, name: str, uvs: np.ndarray) -> None:
    data.uv_layers.new(name=name, do_init=False).uv.foreach_set("vector", uvs.astype(np.float32).ravel())


def _add_colours(data: bpy.types.Mesh, name: str, colours: np.ndarray, domain: str) -> None:
    meshes.write(data, name, np.column_stack([colours, np.ones(len(colours))]).astype(np.float32), domain)
    data.attributes.active_color_name = data.attributes.default_color_name = name
