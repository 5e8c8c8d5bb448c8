"""All that one mesh file holds of the ground, made in slices of time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ..basics import workers
from ..basics.errors import KarstError
from ..basics.jobs import Steps, between, waiting
from ..basics.limits import MAX_HULLS
from ..columns import Column, Pipeline
from ..mesh.mesh import Mesh
from ..plants.scatter import Plants, scatter
from ..plants.species import Species
from ..shading.cover import ShadedPoint
from ..shading.materials import MATERIALS
from .atlas import Atlas
from .caps import Triangulate
from .cutting import planes_of
from .grid import Tile
from .ground import Lattice, columns_of
from .looks import MaterialSettings
from .options import ExportOptions
from .shell import Shell, unit
from .simplify import FIXED, Simplifier
from .solids import Solids
from .textures import Original, TextureBaker, Textures, corner_normals

LEVEL_GROWTH = 3.0  # how much more error each level of detail has
LEAST_ERROR = 0.05  # voxels: what the coarser levels grow from, at least
LIGHT_SLACK, WEIGHT_SLACK = 0.1, 0.25  # how far simplifying may change these on the first level
HULL_DEPTH = 1.0  # voxels


class TileRecipe(NamedTuple):
    """What all tiles share."""

    options: ExportOptions  # with every size chosen
    pipeline: Pipeline
    level: int
    lattice: Lattice
    materials: MaterialSettings
    species: tuple[Species, ...]
    triangulate: Triangulate
    has_light: bool  # in the vertices
    has_colours: bool  # likewise, in place of textures
    painter: (
        Callable[[list[Mesh], np.ndarray, np.ndarray, Atlas, float], np.ndarray] | None
    )  # see `Bake.painted`

    def error(self, level: int) -> float:
        """In metres, for a level of detail."""
        least = max(self.options.simplify, LEAST_ERROR * self.lattice.voxel)
        return least * LEVEL_GROWTH**level if level else self.options.simplify


class Level(NamedTuple):
    shell: Shell
    normals: np.ndarray  # (m, 3, 3)
    uvs: np.ndarray | None = None  # (m, 3, 2)
    textures: Textures | None = None


@dataclass
class Contents:
    levels: list[Level] = field(default_factory=list)
    collider: Shell | None = None
    hulls: np.ndarray | None = None  # (n, 4, 3) steps: tetrahedra, in place of the collider
    water: Shell | None = None
    plants: dict[Species, Plants] = field(default_factory=dict)
    has_lost_pieces: bool = False
    leaves_box: bool = False  # open ground does, at the top or the bottom
    texel_density: float = np.inf  # of the first level


class TileMaker:
    def __init__(self, recipe: TileRecipe, tile: Tile) -> None:
        self._recipe, self._tile, self._box, self._contents = (
            recipe,
            tile,
            recipe.lattice.box_of(tile),
            Contents(),
        )
        self._ground: Shell | None = None
        self._meshes: list[Mesh] = []  # only for a painter

    def steps(self) -> Steps[Contents]:
        """Make and return all that the tile's file holds."""
        options = self._recipe.options
        meshed = 0.15 if options.textures else 0.5
        yield from between(0, meshed, self._gather())
        if (full := self._ground) is None:
            return self._contents
        heights = full.points[full.values["sky"][:, 0] == 1, 2]
        self._contents.leaves_box = bool(((heights <= self._box[0][2]) | (heights >= self._box[1][2])).any())
        full = self._with_materials(full)
        original = Original(full, self._recipe.lattice, self._recipe.materials) if options.textures else None
        yield meshed
        shells: list[Shell] = []
        yield from waiting(meshed, self._shape(full, shells))
        work = meshed + (1 - meshed) * np.cumsum([0, *(0.75 * 0.25 ** np.arange(options.lods))])
        for number, shell in enumerate(shells):
            level = Level(shell, corner_normals(shell, self._recipe.lattice, is_coarse=number > 0))
            if original:
                bake = TextureBaker(
                    shell,
                    level.normals,
                    original
                    if self._recipe.error(number)
                    else Original(shell, self._recipe.lattice, self._recipe.materials),
                    options.texel_density / 2**number,
                )
                if self._recipe.painter:
                    points, reach = self._recipe.lattice.to_terrain(shell.points), self._recipe.error(number)
                    reach += self._recipe.lattice.voxel / 20
                    bake.painted = self._recipe.painter(
                        self._meshes, points, shell.triangles, bake.atlas, reach
                    )
                textures = yield from between(work[number], work[number + 1], bake.steps())
                level = level._replace(uvs=bake.atlas.uvs, textures=textures)
                self._contents.texel_density = min(self._contents.texel_density, bake.density * 2**number)
            self._contents.levels.append(level)
        return self._contents

    def _gather(self) -> Steps[None]:
        recipe, tile, lattice = self._recipe, self._tile, self._recipe.lattice
        count, batches = columns_of(
            recipe.pipeline, recipe.level, lattice, tile, for_solid=recipe.options.solid
        )
        meshes, waters, grown = [], [], {species: [] for species in recipe.species}  # type: ignore[var-annotated]
        for batch in batches:
            meshes += [column.mesh for column in batch]
            waters += [column.water for column in batch if column.water and recipe.options.water]
            for species, parts in grown.items():
                parts.extend(self._plants(species, batch))
            yield 0.8 * len(meshes) / count
        self._meshes = meshes if recipe.painter else []
        self._contents.plants = {species: Plants.joined(parts) for species, parts in grown.items()}
        if waters and len((water := lattice.within(lattice.shell_of(waters), tile).welded()).triangles):
            simplifier = Simplifier(water, self._sides(water), np.empty((len(water.points), 0)))
            yield from waiting(0.8, simplifier.steps(lattice.gap))
            self._contents.water = simplifier.shell
        ground = lattice.within(lattice.shell_of(meshes), tile, for_solid=recipe.options.solid)
        yield 0.9
        # Blocks have two vertices where air that is not joined meets, each with its own light.
        ground = ground.welded(
            ground.values["light"] if recipe.materials.block_size and not recipe.options.solid else None
        )
        self._ground = ground if len(ground.triangles) else None

    def _plants(self, species: Species, columns: list[Column]) -> list[Plants]:
        recipe, tile = self._recipe, self._tile

        def grow(column: Column) -> Plants:
            grounds = [(column.mesh, recipe.lattice.voxel, 0)]
            (plants,) = scatter(recipe.pipeline.field, recipe.materials.climate, species, grounds)
            places = recipe.lattice.frame.to_file(plants.positions)
            return plants.take(tile.holds(places))

        return workers.run(grow, columns)

    def _with_materials(self, shell: Shell) -> Shell:
        """With the weights and colours that its vertices are to carry."""
        recipe, values = self._recipe, shell.values
        if not (recipe.options.weights or recipe.has_colours):
            return shell
        normals, paint = values["normal"].copy(), values.get("paint")
        if recipe.materials.block_size:
            paint = np.zeros((len(normals), len(MATERIALS)))
            paint[shell.triangles] = np.eye(len(MATERIALS))[shell.kinds][:, None]
            normals[shell.triangles] = recipe.lattice.frame.normals_to_terrain(unit(shell.areas()))[:, None]
        spots = ShadedPoint(
            recipe.lattice.to_terrain(shell.points),
            unit(normals),
            values["depth"],
            values["sky"],
            values["marks"],
        )

        def dressed(rows: np.ndarray) -> np.ndarray:
            given = (
                ShadedPoint(*(part[rows] for part in spots)),
                None if paint is None else paint[rows],
                recipe.lattice.voxel,
            )
            colours = (
                recipe.materials.look_at(*given).color if recipe.has_colours else np.empty((len(rows), 0))
            )
            return np.hstack([recipe.materials.shares_at(*given), colours], dtype=np.float32)

        weights, colours = np.hsplit(workers.in_batches(dressed, np.arange(len(normals))), [len(MATERIALS)])
        return replace(shell, values=values | {"weights": weights, "color": colours})

    def _sides(self, shell: Shell, *, fixed: bool = True) -> np.ndarray:
        """Borders that stay meet those of the next tile, at any level of detail."""
        planes = planes_of(*self._box)
        sides = np.column_stack(
            [shell.points[:, axis] == place for axis, place, _ in planes]
        ) @ 2 ** np.arange(6)
        return sides | (sides > 0) * FIXED * fixed

    def _simplifier(self, full: Shell) -> Simplifier:
        recipe, values = self._recipe, full.values
        sides, watched = (
            self._sides(full, fixed=recipe.options.preset != "print"),
            [np.empty((len(full.points), 0))],
        )
        if recipe.has_light:
            watched.append(values["light"].clip(0, 1) / LIGHT_SLACK)
        if "weights" in values and recipe.materials.block_size:
            kinds = np.zeros(len(sides), np.uint8)
            kinds[full.triangles] = full.kinds[:, None]
            sides[full.triangles[kinds[full.triangles] != full.kinds[:, None]]] |= FIXED
        elif "weights" in values:
            watched.append(values["weights"] / WEIGHT_SLACK)
        return Simplifier(full, sides, np.hstack(watched))

    def _shape(self, full: Shell, levels: list[Shell]) -> Iterator[None]:
        recipe, options, lattice = self._recipe, self._recipe.options, self._recipe.lattice
        has_hulls, simplifier = options.collision and options.preset == "unreal", None
        for number in range(max(options.lods, 2 * (options.collision and not has_hulls))):
            shell = full
            if recipe.error(number):
                simplifier = simplifier or self._simplifier(full)
                yield from simplifier.steps(lattice.steps_in(recipe.error(number)), 2.5**number)
                shell = simplifier.shell
            if not len((shell := self._closed(shell)).triangles):
                return
            levels += [shell] * (number < options.lods)
            if number == 1 and options.collision and not has_hulls:
                self._contents.collider = shell
            yield
        if has_hulls:
            ground = lattice.within(full, self._tile).welded()
            if len(ground.triangles):
                simplifier = Simplifier(
                    ground, self._sides(ground, fixed=False), np.empty((len(ground.points), 0))
                )
                yield from simplifier.steps(lattice.steps_in(recipe.error(1)))
                self._contents.hulls = hulls_under(
                    simplifier.shell, lattice.steps_in(HULL_DEPTH * lattice.voxel)
                )

    def _closed(self, shell: Shell) -> Shell:
        options, lattice = self._recipe.options, self._recipe.lattice
        solids = Solids(*self._box, lattice.gap, self._recipe.triangulate)
        if options.preset == "print":
            shell, self._contents.has_lost_pieces = solids.model(shell, round(options.base / lattice.step))
            return shell
        return solids.block(shell) if options.solid else shell


def hulls_under(shell: Shell, depth: float) -> np.ndarray:
    """A tetrahedron under each face, whose sides fall gently enough to stay in the rock."""
    if len(shell.triangles) > MAX_HULLS:
        raise KarstError(f"The collision needs over {MAX_HULLS:,} hulls in one file. Choose smaller tiles")
    corners, areas = shell.points[shell.triangles].astype(float), shell.areas()
    sides = np.linalg.norm(np.roll(corners, 1, axis=1) - np.roll(corners, 2, axis=1), axis=2, keepdims=True)
    centres = (corners * sides).sum(axis=1) / sides.sum(axis=1)
    radii = 2 * np.linalg.norm(areas, axis=1, keepdims=True) / sides.sum(axis=1)  # of the circle within
    tips = centres - unit(areas) * np.minimum(radii * 0.7, depth)
    return np.concatenate([corners, tips[:, None]], axis=1)[radii[:, 0] > depth / 200]
