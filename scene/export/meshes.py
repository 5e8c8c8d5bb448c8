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
from .objects import Objects
from .request import Request
from .scratch import scratch

USUAL_TEXELS, USUAL_TEXTURE = 8.0, 1536  # to a voxel, and across a file at most
PRINT_VOXEL, PRINT_VOXELS, PRINT_ERROR = 0.3, 800, 0.02  # mm; across a print at most; mm
GROUND_COVER = 2.0  # m. Denser plants are for an engine's own foliage tools, unless they are few.
COARSEST_STEP = 1 / 64  # voxels


def triangulated(points: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[set[int]]]:
    """See `caps.Triangulate`."""
    found, lines, faces, sources, line_sources, _ = geometry.delaunay_2d_cdt(
        points.tolist(), edges.tolist(), [], 0, 1e-9
    )
    crossings = [row for row, source in enumerate(sources) if not source]
    numbers = np.array([source[0] if source else 0 for source in sources])
    numbers[crossings] = len(points) + np.arange(len(crossings))
    along: list[set[int]] = [set() for _ in edges]
    for line, source in zip(numbers[np.array(lines)].tolist(), line_sources, strict=True):
        for edge in source:
            along[edge].update(line)
    return (
        np.vstack([points, *(found[row][:] for row in crossings)]).astype(float),
        numbers[np.array(faces)],
        along,
    )


class MeshExport(Export):
    def __init__(self, terrain: bpy.types.Object, request: Request) -> None:
        writers.check_available(request.suffix)
        super().__init__(terrain, request)
        self._uid, self._format, scale = terrain.session_uid, FORMATS[request.suffix], self.frame.scale
        options = request.options._replace(voxel_size=self._voxel_size(terrain.karst))
        self.tiles = tiles_of(self.low, self.high, options.tile_size * scale, options.voxel_size * scale)
        area = float((self.tiles[0].high - self.tiles[0].low)[:2].prod()) / scale**2  # m² in a file
        options = self._within_usd_limits(self._with_sizes(options, area))
        voxel, extent = options.voxel_size, ViewSettings.from_settings(terrain.karst)
        level = max(math.ceil(math.log2(voxel / VOXEL_SIZES[1])), 0)
        self._torches = sorted(torches.read_torches(terrain, render=True))
        pipeline = Pipeline(
            snapshot.read_field(terrain),
            voxel / 2**level,
            *extent.meshing[1:],
            self._torches,
            water_level=extent.water_level if options.water else None,
        )
        has_colours = request.suffix == ".ply"
        density = options.texel_density if options.textures else has_colours / voxel
        materials = images.read_material_settings(terrain, voxel, density)
        for name in terrain.karst.materials.missing_images if density else ():
            self._exported.note(f"The image '{name}' is missing, and was left out")
        species = self._species(terrain, area) if options.plants else ()
        lattice = Lattice(self.frame, self._step(options), voxel)
        has_light = self._format.has_nodes or (has_colours and not options.solid)
        painter = self._bake_nodes if options.textures and node_bake.is_needed(terrain) else None
        if painter:
            material.ensure_material(terrain)  # brings its inputs up to date
        self._recipe = TileRecipe(
            options,
            pipeline,
            level,
            lattice,
            materials,
            species,
            triangulated,
            has_light,
            has_colours,
            painter,
        )
        self.stamp = stamps.digest(
            self.shape_stamp,
            models.material_stamp(terrain.karst.material) if painter else "",
            repr(
                (
                    materials.colours,
                    materials.sizes,
                    self._torches,
                    terrain.karst.water_color[:],
                    terrain.karst.waves,
                )
            ),
            *(part for name, picture in materials.pictures.items() for part in (name, picture.levels[0])),
            *((plants.stamp(terrain), models.stamp(terrain)) if species else ()),
        )

    @property
    def _terrain(self) -> bpy.types.Object:
        return terrains.require(self._uid)

    def _bake_nodes(self, *arguments: Any) -> np.ndarray:
        return node_bake.baked(self._terrain, *arguments)

    def _voxel_size(self, settings: bpy.types.PropertyGroup) -> float:
        options = self.request.options
        if options.voxel_size or options.preset != "print":
            return options.voxel_size or settings.voxel_size
        fitting = max(PRINT_VOXEL, (self.high - self.low)[:2].max() / PRINT_VOXELS) / self.frame.scale
        if STYLES[settings.style].blocky:  # blocks are the look, so they only ever double
            return settings.voxel_size * 2 ** max(math.ceil(math.log2(fitting / settings.voxel_size)), 0)
        return float(np.clip(2 ** (round(2 * math.log2(fitting)) / 2), *EXPORT_VOXEL_SIZES))

    def _with_sizes(self, options: ExportOptions, area: float) -> ExportOptions:
        voxel = options.voxel_size
        lengths = (self.tiles[0].high - self.tiles[0].low)[:2] / (self.frame.scale * voxel)
        if np.maximum(lengths, 32).prod() > MAX_FILE_CELLS or voxel > EXPORT_VOXEL_SIZES[1]:
            raise KarstError(
                f"{lengths[0]:,.0f} × {lengths[1]:,.0f} voxels are too large for one file, whose limit is "
                f"{math.isqrt(MAX_FILE_CELLS):,} square. Choose a smaller box or tile size, or larger voxels"
            )
        density = options.texel_density or min(USUAL_TEXELS / voxel, USUAL_TEXTURE / math.sqrt(area))
        if options.textures and math.sqrt(area) * density > MAX_TEXTURE_SIZE:
            raise KarstError(
                f"The textures would be too large, at over {MAX_TEXTURE_SIZE:,} texels square. "
                "Choose a smaller box or tile size, or fewer texels per metre"
            )
        if options.preset == "print":
            options = options._replace(simplify=PRINT_ERROR / self.frame.scale)
            self._exported.note(f"The print's voxels are {voxel:.3g} m, or {voxel * self.frame.scale:.2g} mm")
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

    def _step(self, options: ExportOptions) -> float:
        """Where float32 can hold the whole box on one grid, tiles meet exactly in any program."""
        voxel, origin, height = (
            options.voxel_size * self.frame.scale,
            self.frame.offset[2],
            self.frame.linear[2, 2],
        )
        bottom, top = np.clip(
            [self.low[2], self.high[2]], *origin + np.array([-1, 1]) * MAX_STROKE_HEIGHT * height
        )
        bottom = self.low[2] if options.solid and options.preset != "print" else bottom
        depth = max(abs(bottom), abs(top), top - bottom) + options.base * (options.preset == "print")
        local = max(depth, *(self.tiles[0].high - self.tiles[0].low)[:2] + voxel)
        step = step_for(voxel, max(local, *abs(self.low[:2]), *abs(self.high[:2])))
        if self._format.has_nodes and step > voxel / 2048:
            step = step_for(voxel, local)
        if step_for(voxel, local) > COARSEST_STEP * voxel:
            raise KarstError(
                "The box is too deep, or too far above or below the origin, for 32-bit coordinates"
            )
        if step > COARSEST_STEP * voxel:
            raise KarstError(
                f"The box is too far from the origin for the 32-bit coordinates of {self._format.name}. "
                "Turn on Center, or choose glTF or FBX"
            )
        for tile in self.tiles if options.preset == "print" else ():
            tile.low[2], tile.high[2] = bottom, top
        return step

    def _species(self, terrain: bpy.types.Object, area: float) -> tuple[Species, ...]:
        species = []
        for kind in terrain.karst.growing:
            most = MAX_FILE_PLANTS if kind.spacing >= GROUND_COVER else MAX_FILE_PLANTS // 10
            if area / kind.spacing**2 <= most:
                species.append(kind.species)
            else:
                self._exported.note(f"'{kind.name}' is left out, as one file could have over {most:,} of it")
        return tuple(dict.fromkeys(species))

    def write(self, tile: Tile, stage: Stage) -> Steps[None]:
        maker, options, maps = TileMaker(self._recipe, tile), self._recipe.options, []
        contents = yield from between(0, 0.85, maker.steps())
        if not (contents.levels or (contents.water and tile.name)):
            return
        if contents.has_lost_pieces:
            self._exported.note("Pieces that hang in the air were left out")
        if contents.leaves_box:
            self._exported.note(CUT_OFF)
        if contents.texel_density < options.texel_density:
            self._exported.note(
                f"Some textures have fewer texels per metre, to stay within {MAX_TEXTURE_SIZE:,}"
            )
        for number, level in enumerate(contents.levels):
            maps.append(
                self._saved(level.textures, stage, f"_lod{number}" * bool(number)) if level.textures else {}
            )
            contents.levels[number] = level._replace(textures=None)
            yield 0.9
        self._write_objects(tile, stage, contents, maps)

    def _saved(self, textures: Textures, stage: Stage, level: str) -> dict[str, Path]:
        """With the format in their names, so that two exports of one name keep their own."""
        suffix, pictures = self.request.suffix, textures._asdict()
        if suffix not in {".glb", ".gltf"}:  # other formats take no channel of a picture
            pictures["roughness"] = pictures.pop("orm")[..., 1:2]
        stem = stage.file.stem
        paths = {kind: stage.scratch / f"{stem}_{suffix[1:]}{level}_{kind}.png" for kind in pictures}
        for kind, path in paths.items():
            images.save_bytes(path, pictures[kind])
        return paths

    def _write_objects(
        self, tile: Tile, stage: Stage, contents: Contents, maps: list[dict[str, Path]]
    ) -> None:
        terrain, recipe, origin = self._terrain, self._recipe, np.zeros(3, np.int64)
        if self._format.has_nodes:
            origin[:2] = recipe.lattice.box_of(tile)[0][:2].astype(np.float32)
        with scratch() as held:
            objects = Objects(held, recipe, self.request.suffix, self.label(tile), origin)
            bpy.context.scene.collection.children.link(objects.collection)
            if contents.plants:
                to_file = Matrix.Translation(self.shift) @ Matrix.Diagonal((*self.scale, 1))
                scenery.add_plants(objects, terrain, contents.plants, to_file, stage.scratch)
            if contents.levels:
                objects.add_ground(contents, maps)
            if contents.water:
                scenery.add_water(objects, terrain, contents.water)
            if recipe.options.torches:
                scenery.add_torches(
                    objects, self._torches_in(tile), for_engine=recipe.options.preset != "plain"
                )
            bpy.context.view_layer.update()
            writers.write(stage, objects.collection, held, recipe.options.preset)

    def _torches_in(self, tile: Tile) -> Iterator[Torch]:
        for torch in self._torches:
            (place,) = self.frame.to_file(np.array([torch.position]))
            if tile.holds(place):
                yield Torch(tuple(place), torch.colour, torch.reach * self.frame.scale)
