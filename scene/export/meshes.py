"""Mesh exports: choosing the sizes, and turning each tile into a file."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix, geometry

from ...core.basics.errors import KarstError
from ...core.basics.jobs import Steps, between
from ...core.basics.limits import (
    EXPORT_VOXEL_SIZES,
    MAX_FILE_CELLS,
    MAX_FILE_PLANTS,
    MAX_STROKE_HEIGHT,
    MAX_TEXTURE_SIZE,
    VOXEL_SIZES,
)
from ...core.columns import Pipeline
from ...core.detail.plan import ViewSettings
from ...core.export import png
from ...core.export.grid import Tile, step_for, tiles_of
from ...core.export.ground import Lattice
from ...core.export.options import FORMATS, ExportOptions
from ...core.export.textures import Textures
from ...core.export.tiles import Contents, TileMaker, TileRecipe
from ...core.light.torches import Torch
from ...core.mesh.styles import STYLES
from ...core.plants.species import Species
from ..blender import stamps
from ..ground import plants
from ..look import material, torches
from ..session import terrains
from ..stored import snapshot
from . import images, models, node_bake, scenery, usd, writers
from .export import CUT_OFF, Export
from .files import Stage
from .objects import TileObjects
from .request import Request
from .scratch import scratch_data

DEFAULT_TEXELS_PER_VOXEL = 8.0
DEFAULT_TEXELS_ACROSS = 1536  # a file, at most
PRINT_VOXEL = 0.3  # mm
PRINT_VOXELS_ACROSS = 800  # at most
PRINT_ERROR = 0.02  # mm that simplifying may move a print's surface
COVER_SPACING = 2.0  # m. Denser plants are for an engine's own foliage tools, unless they are few.
MAX_COVER_PLANTS = MAX_FILE_PLANTS // 10  # of one such kind in a file
MIN_COUNTED_SIDE = 32  # voxels. A narrower file still costs a whole column's width.
FINE_STEP = 1 / 2048  # voxels. Past this, a format with nodes counts each tile from its own corner.
COARSEST_STEP = 1 / 64  # voxels


def _triangulate(points: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[set[int]]]:
    """Return Blender's constrained triangulation, in the form that `caps.Triangulate` describes."""
    output_type = 0  # all triangles in the convex hull
    epsilon = 1e-9  # nearer points are merged
    vertices, lines, faces, vertex_sources, line_sources, _ = geometry.delaunay_2d_cdt(
        points.tolist(), edges.tolist(), [], output_type, epsilon
    )
    # Blender numbers its vertices anew. Those that come from none of our points are crossings.
    crossings = [vertex for vertex, sources in enumerate(vertex_sources) if not sources]
    numbers = np.array([sources[0] if sources else 0 for sources in vertex_sources])
    numbers[crossings] = len(points) + np.arange(len(crossings))
    points_along: list[set[int]] = [set() for _ in edges]
    for line, sources in zip(numbers[np.array(lines)].tolist(), line_sources, strict=True):
        for edge in sources:
            points_along[edge].update(line)
    all_points = np.vstack([points, *(vertices[vertex][:] for vertex in crossings)]).astype(float)
    return all_points, numbers[np.array(faces)], points_along


class MeshExport(Export):
    """An export of meshes, with their textures, water, torches and plants."""

    def __init__(self, terrain: bpy.types.Object, request: Request) -> None:
        writers.check_available(request.suffix)
        super().__init__(terrain, request)
        self._uid = terrain.session_uid
        self._format = FORMATS[request.suffix]
        scale = self.file_space.scale
        options = request.options._replace(voxel_size=self._choose_voxel_size(terrain.karst))
        self.tiles = tiles_of(self.low, self.high, options.tile_size * scale, options.voxel_size * scale)
        area = float(self._tile_extent.prod()) / scale**2  # m² in a file
        options = self._within_usd_limits(self._with_sizes(options, area))
        self._torches = sorted(torches.read_torches(terrain, render=True))
        self._recipe = self._make_recipe(terrain, options, area)
        self.stamp = self._read_stamp(terrain)

    @property
    def _terrain(self) -> bpy.types.Object:
        """The terrain's object. It is looked up each time, as it may go between two steps."""
        return terrains.require(self._uid)

    @property
    def _tile_extent(self) -> np.ndarray:
        """The first tile's size along x and y, in the file's units."""
        first = self.tiles[0]
        return (first.high - first.low)[:2]

    def _choose_voxel_size(self, settings: bpy.types.PropertyGroup) -> float:
        """Return the voxel size in metres: the one asked for, one that suits a print, or the terrain's."""
        options = self.request.options
        if options.voxel_size or options.preset != "print":
            return options.voxel_size or settings.voxel_size
        longest_side = (self.high - self.low)[:2].max()
        ideal = max(PRINT_VOXEL, longest_side / PRINT_VOXELS_ACROSS) / self.file_space.scale
        if STYLES[settings.style].blocky:  # blocks are the look, so they only ever double
            doublings = max(math.ceil(math.log2(ideal / settings.voxel_size)), 0)
            return settings.voxel_size * 2**doublings
        rounded = 2 ** (round(2 * math.log2(ideal)) / 2)  # to a power of the square root of 2
        return float(np.clip(rounded, *EXPORT_VOXEL_SIZES))

    def _with_sizes(self, options: ExportOptions, area: float) -> ExportOptions:
        """Return the options with the texel density chosen, and a print's error. Refuse files too large.

        `area` is the ground in one file, in square metres.
        """
        voxel = options.voxel_size
        scale = self.file_space.scale
        lengths = self._tile_extent / (scale * voxel)  # in voxels
        _, largest_voxel = EXPORT_VOXEL_SIZES
        if np.maximum(lengths, MIN_COUNTED_SIDE).prod() > MAX_FILE_CELLS or voxel > largest_voxel:
            raise KarstError(
                f"{lengths[0]:,.0f} × {lengths[1]:,.0f} voxels are too large for one file, whose limit is "
                f"{math.isqrt(MAX_FILE_CELLS):,} square. Choose a smaller box or tile size, or larger voxels"
            )
        side = math.sqrt(area)
        density = options.texel_density or min(DEFAULT_TEXELS_PER_VOXEL / voxel, DEFAULT_TEXELS_ACROSS / side)
        if options.textures and side * density > MAX_TEXTURE_SIZE:
            raise KarstError(
                f"The textures would be too large, at over {MAX_TEXTURE_SIZE:,} texels square. "
                "Choose a smaller box or tile size, or fewer texels per metre"
            )
        if options.preset == "print":
            options = options._replace(simplify=PRINT_ERROR / scale)
            self._exported.note(f"The print's voxels are {voxel:.3g} m, or {voxel * scale:.2g} mm")
        return options._replace(texel_density=density)

    def _within_usd_limits(self, options: ExportOptions) -> ExportOptions:
        """Return the options without what could not be hidden in a USD file, and would cover the ground."""
        has_hidden_parts = options.lods > 1 or options.collision
        if not has_hidden_parts or not self.request.suffix.startswith(".usd") or usd.has_library():
            return options
        self._exported.note(
            "The coarser levels and the collider were left out: this Blender has no pxr module"
        )
        return options._replace(lods=1, collision=False)

    def _make_recipe(self, terrain: bpy.types.Object, options: ExportOptions, area: float) -> TileRecipe:
        """Read all that the tiles are made from. `area` is the ground in one file, in square metres."""
        voxel = options.voxel_size
        pipeline, level = self._make_pipeline(terrain, options)
        has_colours = self.request.suffix == ".ply"
        if options.textures:
            density = options.texel_density
        elif has_colours:
            density = 1 / voxel  # each vertex is like a texel
        else:
            density = 0.0
        materials = images.read_material_settings(terrain, voxel, density)
        if density:
            for name in terrain.karst.materials.missing_images:
                self._exported.note(f"The image '{name}' is missing, and was left out")
        species = self._choose_species(terrain, area) if options.plants else ()
        bottom, top = self._possible_heights(options)
        step = self._choose_step(options, bottom, top)
        if options.preset == "print":
            for tile in self.tiles:
                tile.low[2], tile.high[2] = bottom, top
        needs_cycles = options.textures and node_bake.is_needed(terrain)
        if needs_cycles:
            material.ensure_material(terrain)  # brings its inputs up to date
        return TileRecipe(
            options=options,
            pipeline=pipeline,
            level=level,
            lattice=Lattice(self.file_space, step, voxel),
            materials=materials,
            species=species,
            triangulate=_triangulate,
            has_light=self._format.has_nodes or (has_colours and not options.solid),
            has_colours=has_colours,
            bake_material=self._bake_material if needs_cycles else None,
        )

    def _make_pipeline(self, terrain: bpy.types.Object, options: ExportOptions) -> tuple[Pipeline, int]:
        """Return a pipeline, and its level whose voxels have the export's size.

        Voxels that are larger than a terrain's can be are those of a coarser level.
        """
        view = ViewSettings.from_settings(terrain.karst)
        _, style, climate = view.meshing
        _, largest_voxel = VOXEL_SIZES
        level = max(math.ceil(math.log2(options.voxel_size / largest_voxel)), 0)
        pipeline = Pipeline(
            snapshot.read_field(terrain),
            options.voxel_size / 2**level,
            style,
            climate,
            self._torches,
            water_level=view.water_level if options.water else None,
        )
        return pipeline, level

    def _choose_species(self, terrain: bpy.types.Object, area: float) -> tuple[Species, ...]:
        """Return the species that are few enough for a file of `area` square metres, and note the others."""
        species = []
        for kind in terrain.karst.growing:
            most = MAX_FILE_PLANTS if kind.spacing >= COVER_SPACING else MAX_COVER_PLANTS
            if area / kind.spacing**2 <= most:
                species.append(kind.species)
            else:
                self._exported.note(f"'{kind.name}' is left out, as one file could have over {most:,} of it")
        return tuple(dict.fromkeys(species))  # each once, in order

    def _possible_heights(self, options: ExportOptions) -> tuple[float, float]:
        """Return the heights, in the file's space, between which the box can have a surface."""
        origin = self.file_space.offset[2]
        reach = MAX_STROKE_HEIGHT * self.file_space.linear[2, 2]
        bottom, top = np.clip([self.low[2], self.high[2]], origin - reach, origin + reach)
        if options.solid and options.preset != "print":  # its base lies at the box's bottom, however deep
            bottom = self.low[2]
        return bottom, top

    def _choose_step(self, options: ExportOptions, bottom: float, top: float) -> float:
        """Return the lattice's step, for ground between two heights. Refuse a box that float32 cannot hold.

        Where float32 can hold the whole box on one grid, tiles meet exactly in any program.
        """
        voxel = options.voxel_size * self.file_space.scale
        largest_z = max(abs(bottom), abs(top), top - bottom)
        if options.preset == "print":
            largest_z += options.base
        largest_in_tile = max(largest_z, *(self._tile_extent + voxel))
        largest_in_box = max(largest_in_tile, *abs(self.low[:2]), *abs(self.high[:2]))
        tile_step = step_for(voxel, largest_in_tile)
        step = step_for(voxel, largest_in_box)
        if self._format.has_nodes and step > FINE_STEP * voxel:
            step = tile_step
        if tile_step > COARSEST_STEP * voxel:
            raise KarstError(
                "The box is too deep, or too far above or below the origin, for 32-bit coordinates"
            )
        if step > COARSEST_STEP * voxel:
            raise KarstError(
                f"The box is too far from the origin for the 32-bit coordinates of {self._format.name}. "
                "Turn on Center, or choose glTF or FBX"
            )
        return step

    def _read_stamp(self, terrain: bpy.types.Object) -> str:
        """Return a stamp of all that the files are made from."""
        settings = terrain.karst
        recipe = self._recipe
        materials = recipe.materials
        parts: list[object] = [
            self.shape_stamp,
            models.material_stamp(settings.material) if recipe.bake_material else "",
            repr(
                (materials.colours, materials.sizes, self._torches, settings.water_color[:], settings.waves)
            ),
        ]
        for name, picture in materials.pictures.items():
            parts += [name, picture.level(0)]
        if recipe.species:
            parts += [plants.stamp(terrain), models.stamp(terrain)]
        return stamps.digest(*parts)

    def _bake_material(self, *arguments: Any) -> np.ndarray:
        """Bake the terrain's material with Cycles, as `tiles.BakeMaterial` describes."""
        return node_bake.bake(self._terrain, *arguments)

    def write(self, tile: Tile, stage: Stage) -> Steps[None]:
        maker = TileMaker(self._recipe, tile)
        contents = yield from between(0, 0.85, maker.steps())
        is_tile_of_water = contents.water and tile.name  # only a tile is worth a file for its water alone
        if not (contents.levels or is_tile_of_water):
            return
        if contents.has_lost_pieces:
            self._exported.note("Pieces that hang in the air were left out")
        if contents.leaves_box:
            self._exported.note(CUT_OFF)
        if contents.texel_density < self._recipe.options.texel_density:
            self._exported.note(
                f"Some textures have fewer texels per metre, to stay within {MAX_TEXTURE_SIZE:,}"
            )
        maps = []
        for lod, level in enumerate(contents.levels):
            maps.append(self._save_textures(level.textures, stage, lod) if level.textures else {})
            contents.levels[lod] = level._replace(textures=None)  # frees their memory
            yield 0.9
        self._write_objects(tile, stage, contents, maps)

    def _save_textures(self, textures: Textures, stage: Stage, lod: int) -> dict[str, Path]:
        """Save one level's textures in the stage's scratch folder, and return their paths by kind.

        The format is in their names, so that two exports of one name keep their own.
        """
        suffix = self.request.suffix
        pictures = textures._asdict()
        if suffix not in {".glb", ".gltf"}:  # other formats take no channel of a picture
            pictures["roughness"] = pictures.pop("orm")[..., 1:2]  # its green
        stem = f"{stage.file.stem}_{suffix[1:]}"
        if lod > 0:
            stem += f"_lod{lod}"
        paths = {kind: stage.scratch_folder / f"{stem}_{kind}.png" for kind in pictures}
        for kind, path in paths.items():
            path.write_bytes(png.encode(pictures[kind]))
        return paths

    def _write_objects(
        self, tile: Tile, stage: Stage, contents: Contents, maps: list[dict[str, Path]]
    ) -> None:
        """Make temporary objects of a tile's contents, and have Blender write them as the stage's file."""
        terrain = self._terrain
        recipe = self._recipe
        origin = np.zeros(3, np.int64)  # of the objects, in steps
        if self._format.has_nodes:
            low, _ = recipe.lattice.box_of(tile)
            origin[:2] = low[:2].astype(np.float32)  # rounded, so that an object's location holds it exactly
        with scratch_data() as scratch:
            objects = TileObjects(scratch, recipe, self.request.suffix, self.label(tile), origin)
            bpy.context.scene.collection.children.link(objects.collection)
            if contents.plants:
                to_file = Matrix.Translation(self.shift) @ Matrix.Diagonal((*self.scale, 1))
                scenery.add_plants(objects, terrain, contents.plants, to_file, stage.scratch_folder)
            if contents.levels:
                objects.add_ground(contents, maps)
            if contents.water:
                scenery.add_water(objects, terrain, contents.water)
            if recipe.options.torches:
                for_engine = recipe.options.preset != "plain"
                scenery.add_torches(objects, self._torches_in(tile), for_engine=for_engine)
            bpy.context.view_layer.update()
            writers.write(stage, objects.collection, scratch, recipe.options.preset)

    def _torches_in(self, tile: Tile) -> Iterator[Torch]:
        """Yield the torches that stand in a tile, in the file's space."""
        for torch in self._torches:
            (place,) = self.file_space.to_file(np.array([torch.position]))
            if tile.contains(place):
                yield Torch(tuple(place), torch.colour, torch.reach * self.file_space.scale)
