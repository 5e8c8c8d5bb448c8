"""All that one mesh file holds of the ground, made in slices of time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ..basics import workers
from ..basics.errors import KarstError
from ..basics.jobs import Steps, between, with_fixed_progress
from ..basics.limits import MAX_HULLS
from ..columns import Column, Pipeline
from ..mesh.mesh import Mesh
from ..plants.scatter import Plants, scatter
from ..plants.species import Species
from ..shading.cover import ShadedPoint
from ..shading.materials import MATERIALS
from ..shading.points import Looks, shares_at, table_of
from .atlas import Atlas
from .caps import Triangulate
from .cutting import planes_of
from .fans import FIXED
from .grid import Tile
from .ground import Lattice, columns_of
from .options import ExportOptions
from .shell import Shell, unit
from .simplify import Simplifier
from .solids import SolidMaker
from .textures import FullMesh, TextureBaker, Textures, corner_normals

ERROR_GROWTH = 3.0  # how many times more error each level of detail has than the last
MIN_ERROR = 0.05  # voxels: the least error that the coarser levels grow from
LIGHT_SLACK = 0.1  # how far simplifying may change the baked light on the first level
WEIGHT_SLACK = 0.25  # and the materials' shares
SLACK_GROWTH = 2.5  # how many times more each level may change those than the last
COLLISION_LOD = 1  # the level of detail whose error the collider and the hulls have
HULL_DEPTH = 1.0  # voxels that a hull reaches under its face, at most
HULL_SLOPE = 0.7  # how far its sides fall for each unit inwards
SLIVER_RATIO = 200  # a face gets no hull if the hulls' depth is this many times its inner radius

# Bakes a material of the user's own. It takes the columns' meshes, then a level's points in the terrain's
# metres, its triangles and its atlas, and how many metres to look round it.
# It returns the pictures for `TextureBaker.prebaked`.
BakeMaterial = Callable[[list[Mesh], np.ndarray, np.ndarray, Atlas, float], np.ndarray]


class TileRecipe(NamedTuple):
    """What all tiles of an export are made from."""

    options: ExportOptions  # with every size chosen
    pipeline: Pipeline
    level: int  # of the pipeline's columns
    lattice: Lattice
    materials: Looks
    species: tuple[Species, ...]
    triangulate: Triangulate
    has_light: bool  # the vertices carry the baked light
    has_colours: bool  # the vertices carry the ground's colour, in place of textures
    bake_material: BakeMaterial | None  # None if the shading rules make the textures

    def error(self, lod: int) -> float:
        """Return how many metres the surface may move at a level of detail, or 0 for the full mesh."""
        if lod == 0:
            return self.options.simplify
        return max(self.options.simplify, MIN_ERROR * self.lattice.voxel) * ERROR_GROWTH**lod


class Level(NamedTuple):
    """One level of detail of a tile's ground."""

    shell: Shell
    normals: np.ndarray  # (m, 3, 3)
    uvs: np.ndarray | None = None  # (m, 3, 2)
    textures: Textures | None = None


@dataclass
class Contents:
    """All that one tile's file is to hold, and what the user should be told about it."""

    levels: list[Level] = field(default_factory=list)  # the finest first
    collider: Shell | None = None
    hulls: np.ndarray | None = None  # (n, 4, 3) steps: tetrahedra, in place of the collider
    water: Shell | None = None
    plants: dict[Species, Plants] = field(default_factory=dict)
    has_lost_pieces: bool = False  # a print is without rock that hangs in the air
    leaves_box: bool = False  # ground under the open sky reaches the box's top or bottom
    texel_density: float = np.inf  # the lowest that a texture got, scaled to the first level


class TileMaker:
    """Makes the contents of one tile."""

    def __init__(self, recipe: TileRecipe, tile: Tile) -> None:
        self._recipe = recipe
        self._tile = tile
        self._box = recipe.lattice.box_of(tile)
        self._contents = Contents()
        self._ground: Shell | None = None  # the full mesh, once it is made, unless the tile has none
        self._meshes: list[Mesh] = []  # the columns' meshes, kept only for `bake_material`

    def steps(self) -> Steps[Contents]:
        """Make and return all that the tile's file holds."""
        recipe = self._recipe
        options = recipe.options
        meshed = 0.15 if options.textures else 0.5  # the progress once the columns are meshed
        yield from between(0, meshed, self._mesh_columns())
        if self._ground is None:
            return self._contents
        self._contents.leaves_box = self._leaves_box(self._ground)
        ground = self._with_materials(self._ground)
        full = FullMesh(ground, recipe.lattice, recipe.materials)
        yield meshed
        shells: list[Shell] = []
        yield from with_fixed_progress(meshed, self._make_shells(ground, shells))
        # Each level has a quarter of the last one's texels, and so of its work.
        work = 0.75 * 0.25 ** np.arange(options.lods)
        progress = meshed + (1 - meshed) * np.cumsum([0, *work])
        for lod, shell in enumerate(shells):
            level = Level(shell, corner_normals(shell, recipe.lattice, is_coarse=lod > 0))
            if options.textures:
                level = yield from between(progress[lod], progress[lod + 1], self._textured(level, lod, full))
            self._contents.levels.append(level)
        return self._contents

    def _mesh_columns(self) -> Steps[None]:
        """Mesh the tile's columns, and keep their ground, water and plants, cut to the tile."""
        recipe = self._recipe
        options = recipe.options
        lattice = recipe.lattice
        tile = self._tile
        count, batches = columns_of(recipe.pipeline, recipe.level, lattice, tile, for_solid=options.solid)
        meshes: list[Mesh] = []
        waters: list[Mesh] = []
        plants: dict[Species, list[Plants]] = {species: [] for species in recipe.species}
        for batch in batches:
            meshes += [column.mesh for column in batch]
            if options.water:
                waters += [column.water for column in batch if column.water]
            for species, parts in plants.items():
                parts.extend(self._scatter(species, batch))
            yield 0.8 * len(meshes) / count
        if recipe.bake_material:
            self._meshes = meshes
        self._contents.plants = {species: Plants.joined(parts) for species, parts in plants.items()}
        if waters:
            yield from with_fixed_progress(0.8, self._make_water(waters))
        ground = lattice.cut_to_tile(lattice.shell_of(meshes), tile, for_solid=options.solid)
        yield 0.9
        # Blocks have two vertices where air that is not joined meets, each with its own light.
        keeps_light_apart = recipe.materials.block_size and not options.solid
        ground = ground.welded(apart=ground.values["light"] if keeps_light_apart else None)
        if len(ground.triangles):
            self._ground = ground

    def _scatter(self, species: Species, columns: list[Column]) -> list[Plants]:
        """Return each column's plants of one species, as far as they stand in the tile."""
        recipe = self._recipe

        def scatter_on(column: Column) -> Plants:
            first_tier = 0  # so all tiers
            grounds = [(column.mesh, recipe.lattice.voxel, first_tier)]
            (plants,) = scatter(
                recipe.pipeline.field, recipe.materials.climate, species, grounds, recipe.pipeline.flooding
            )
            places = recipe.lattice.file_space.to_file(plants.positions)
            return plants.take(self._tile.contains(places))

        return workers.run(scatter_on, columns)

    def _make_water(self, meshes: list[Mesh]) -> Iterator[None]:
        """Add the water's surface to the contents, without the points that it does not need."""
        lattice = self._recipe.lattice
        water = lattice.cut_to_tile(lattice.shell_of(meshes), self._tile).welded()
        if len(water.triangles):
            simplifier = Simplifier(water, self._sides(water), _no_values(water))
            yield from simplifier.steps(lattice.gap)
            self._contents.water = simplifier.shell

    def _leaves_box(self, ground: Shell) -> bool:
        """Return whether ground under the open sky reaches the box's top or bottom."""
        low, high = self._box
        is_open = ground.values["sky"][:, 0] == 1
        heights = ground.points[is_open, 2]
        return bool(((heights <= low[2]) | (heights >= high[2])).any())

    def _with_materials(self, shell: Shell) -> Shell:
        """Return the shell with the materials' weights and the colours that its vertices are to carry."""
        recipe = self._recipe
        if not (recipe.options.weights or recipe.has_colours):
            return shell
        lattice = recipe.lattice
        values = shell.values
        normals = values["normal"].copy()
        paint = values.get("paint")
        if recipe.materials.block_size:  # a vertex takes the material and the normal of one of its faces
            paint = np.zeros((len(normals), len(MATERIALS)))
            paint[shell.triangles] = np.eye(len(MATERIALS))[shell.kinds][:, None]
            normals[shell.triangles] = lattice.file_space.normals_to_terrain(unit(shell.areas()))[:, None]
        positions = lattice.to_terrain(shell.points)
        all_points = ShadedPoint(positions, unit(normals), values["depth"], values["sky"], values["marks"])

        def weights_and_colours(rows: np.ndarray) -> np.ndarray:
            points = ShadedPoint(*(part[rows] for part in all_points))
            table = table_of(points, None if paint is None else paint[rows])
            colours = np.empty((len(rows), 0))
            if recipe.has_colours:
                colours = recipe.materials.colours_at(table, lattice.voxel)
            weights = shares_at(table, recipe.materials.climate, lattice.voxel)
            return np.hstack([weights, colours], dtype=np.float32)

        both = workers.in_batches(weights_and_colours, np.arange(len(normals)))
        weights, colours = np.hsplit(both, [len(MATERIALS)])
        return replace(shell, values=values | {"weights": weights, "color": colours})

    def _sides(self, shell: Shell, *, fixed: bool = True) -> np.ndarray:
        """Return the `sides` for a `Simplifier`: a bit for each of the box's planes that a point lies on.

        With `fixed` such points stay, so that the borders meet those of the next tile at any level of detail.
        """
        is_on_plane = [shell.points[:, plane.axis] == plane.place for plane in planes_of(*self._box)]
        sides = np.column_stack(is_on_plane) @ 2 ** np.arange(6)
        if fixed:
            sides[sides > 0] |= FIXED
        return sides

    def _make_simplifier(self, ground: Shell) -> Simplifier:
        """Return a simplifier that preserves what the file will hold of the ground's light and materials."""
        recipe = self._recipe
        values = ground.values
        sides = self._sides(ground, fixed=recipe.options.preset != "print")
        preserved = [_no_values(ground)]
        if recipe.has_light:
            preserved.append(values["light"].clip(0, 1) / LIGHT_SLACK)
        if "weights" in values and recipe.materials.block_size:
            # Points where two materials meet stay. They are those that cannot agree with all of their faces.
            point_kinds = np.zeros(len(sides), np.uint8)
            point_kinds[ground.triangles] = ground.kinds[:, None]
            disagrees = point_kinds[ground.triangles] != ground.kinds[:, None]
            sides[ground.triangles[disagrees]] |= FIXED
        elif "weights" in values:
            preserved.append(values["weights"] / WEIGHT_SLACK)
        return Simplifier(ground, sides, np.hstack(preserved))

    def _make_shells(self, ground: Shell, shells: list[Shell]) -> Iterator[None]:
        """Append each level of detail to `shells`, and add the collider or the hulls to the contents."""
        recipe = self._recipe
        options = recipe.options
        has_hulls = options.collision and options.preset == "unreal"
        has_collider = options.collision and not has_hulls
        count = max(options.lods, COLLISION_LOD + 1) if has_collider else options.lods
        simplifier = None
        for lod in range(count):
            shell = ground
            if error := recipe.error(lod):
                simplifier = simplifier or self._make_simplifier(ground)
                yield from simplifier.steps(recipe.lattice.steps_in(error), SLACK_GROWTH**lod)
                shell = simplifier.shell
            shell = self._closed(shell)
            if not len(shell.triangles):
                return
            if lod < options.lods:
                shells.append(shell)
            if has_collider and lod == COLLISION_LOD:
                self._contents.collider = shell
            yield
        if has_hulls:
            yield from self._make_hulls(ground)

    def _make_hulls(self, ground: Shell) -> Iterator[None]:
        """Add convex hulls for collision to the contents."""
        lattice = self._recipe.lattice
        ground = lattice.cut_to_tile(ground, self._tile).welded()  # a solid's still has all above the box
        if len(ground.triangles):
            simplifier = Simplifier(ground, self._sides(ground, fixed=False), _no_values(ground))
            yield from simplifier.steps(lattice.steps_in(self._recipe.error(COLLISION_LOD)))
            depth = lattice.steps_in(HULL_DEPTH * lattice.voxel)
            self._contents.hulls = _hulls_under(simplifier.shell, depth)

    def _closed(self, shell: Shell) -> Shell:
        """Return the shell as a print or a solid block, if the options ask for one, or else as it is."""
        options = self._recipe.options
        lattice = self._recipe.lattice
        solids = SolidMaker(*self._box, lattice.gap, self._recipe.triangulate)
        if options.preset == "print":
            base = round(options.base / lattice.step)
            shell, self._contents.has_lost_pieces = solids.make_print(shell, base)
            return shell
        return solids.make_block(shell) if options.solid else shell

    def _textured(self, level: Level, lod: int, full: FullMesh) -> Steps[Level]:
        """Bake a level's textures, and return the level with those and its UVs."""
        recipe = self._recipe
        shell = level.shell
        error = recipe.error(lod)
        if not error:  # it is its own full mesh, even with walls, which saves the search for nearest points
            full = FullMesh(shell, recipe.lattice, recipe.materials)
        baker = TextureBaker(shell, level.normals, full, recipe.options.texel_density / 2**lod)
        if recipe.bake_material:
            points = recipe.lattice.to_terrain(shell.points)
            reach = error + recipe.lattice.voxel / 20  # a little more, so that it is never 0
            baker.prebaked = recipe.bake_material(self._meshes, points, shell.triangles, baker.atlas, reach)
        textures = yield from baker.steps()
        self._contents.texel_density = min(self._contents.texel_density, baker.density * 2**lod)
        return level._replace(uvs=baker.atlas.uvs, textures=textures)


def _no_values(shell: Shell) -> np.ndarray:
    """Return the `values` for a `Simplifier` that preserves only the shape."""
    return np.empty((len(shell.points), 0))


def _hulls_under(shell: Shell, depth: float) -> np.ndarray:
    """Return (n, 4, 3) tetrahedra under the faces, up to `depth` steps deep.

    Their sides fall gently enough to stay in the rock.
    """
    if len(shell.triangles) > MAX_HULLS:
        raise KarstError(f"The collision needs over {MAX_HULLS:,} hulls in one file. Choose smaller tiles")
    corners = shell.points[shell.triangles].astype(float)
    areas = shell.areas()
    opposite_edges = np.roll(corners, 1, axis=1) - np.roll(corners, 2, axis=1)
    lengths = np.linalg.norm(opposite_edges, axis=2, keepdims=True)
    perimeters = lengths.sum(axis=1)
    # Each tip lies under the centre of its face's inscribed circle.
    centres = (corners * lengths).sum(axis=1) / perimeters
    radii = 2 * np.linalg.norm(areas, axis=1, keepdims=True) / perimeters
    tips = centres - unit(areas) * np.minimum(radii * HULL_SLOPE, depth)
    is_wide_enough = radii[:, 0] > depth / SLIVER_RATIO
    return np.concatenate([corners, tips[:, None]], axis=1)[is_wide_enough]
