"""The meshes for a render: its columns, closed at their seams, within a budget of triangles."""

import math
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from operator import call

import numpy as np

from ..basics import workers
from ..basics.jobs import Steps
from ..column_grid import ColumnKey
from ..columns import COLUMNS_PER_THREAD, Column
from ..detail.framing import Framing, Shot, finest_level
from ..far import Shading
from ..hiding import EVERYWHERE, Sight
from ..mesh.grid import CHUNK
from ..mesh.join import joined
from ..mesh.mesh import Light, Mesh
from ..mesh.parts import Part, SampleBox
from ..mesh.seams import Seams
from ..plants.growth import BARREN, Flora, Gathering
from ..plants.scatter import Plants
from ..plants.species import Species
from ..plugs import plug_mesh
from ..shading.constants import HORIZON
from ..visible import VisiblePipeline
from .kept_columns import ClosedColumn, KeptColumns
from .relief_atlas import joined_with_maps

BATCH = 64  # columns between two reports of progress, at least
PAST_DAYLIGHT = 32.0  # m that caves go on past their daylight, for the light that bounces and for lamps
REMEMBERED = 256  # columns whose samples are kept, since later ones beside them need those too
EYE_SPACING = 8.0  # m: of eyes that are closer together, one looks for caves
GROUP_LEVELS = 2  # 4 x 4 columns make one mesh, since each object slows Blender down
FLAT_TRIANGLES = 2 * CHUNK**2  # in a column of level ground, which is the least
USUAL_TRIANGLES = 1.3 * FLAT_TRIANGLES  # in a column without caves
CAVE_TRIANGLES = 6 * CHUNK**2  # that caves add to a column where they show
HORIZON_TRIANGLES = 2
COARSENING_STEP = 1.15  # the least factor by which the coarseness grows at a time
MAX_COARSENESS = 256.0  # from here on, the mesh is made whatever the budget

# For the x and y of columns at level 0: the boxes of samples that pins and box builds render.
RenderedElsewhere = Mapping[tuple[int, int], tuple[SampleBox, ...]]
# The columns that become one mesh, by the square that holds them, and by whether they have relief maps.
Groups = dict[tuple[ColumnKey, bool], list[Mesh]]


class RenderMesh:
    """The ground, water and plants for one shot. They are there once `steps` has run to its end."""

    def __init__(
        self,
        pipeline: VisiblePipeline,
        shot: Shot,
        max_triangles: int,
        elsewhere: RenderedElsewhere,
        flora: Flora = BARREN,
        *,
        shading: Shading = Shading.BY_FINE_VERTICES,
    ) -> None:
        self._pipeline = pipeline
        self._shot = shot
        self._budget = max_triangles - HORIZON_TRIANGLES
        self._elsewhere = elsewhere
        self._flora = flora
        self._far_shading = shading  # of far ground in view
        self._framing = Framing(pipeline.field, shot, pipeline.width(), _rectangles(elsewhere))
        self._finest = 0 if pipeline.style.blocky else finest_level(pipeline.voxel(0))
        self._recent: list[ColumnKey] = []  # the columns that were made last
        self.coarseness = 1.0  # how much larger than asked for the budget has made the voxels
        self.meshes: dict[str, Mesh] = {}  # by name
        self.water: Mesh | None = None
        self.plants: dict[Species, Plants] = {}
        self.plant_share = 1.0  # the least share of its distance that any species was left
        self._kept: KeptColumns | None = None  # None unless columns are kept between frames

    @property
    def triangles(self) -> int:
        """How many triangles the ground's meshes have."""
        return sum(len(mesh.triangles) for mesh in self.meshes.values())

    def keep_columns(self, older: "RenderMesh | None") -> None:
        """Keep the columns for the next frame, and take over the last frame's. Call it before `steps`."""
        self._kept = KeptColumns()
        if not (older and older._kept):
            return
        is_alike = older._pipeline.recipe == self._pipeline.recipe and older._elsewhere == self._elsewhere
        if is_alike and older._sight == self._sight:
            self._kept = older._kept.still_valid(older._pipeline, self._pipeline)

    def forget_columns(self) -> None:
        """Free the columns that were kept for the next frame."""
        self._kept = None

    def steps(self) -> Steps[None]:
        """Make the meshes, again and coarser if they pass the budget. Yields the share that is done.

        In the end, only the horizon and the ground next to the eyes can pass the budget.
        """
        leaves = self._plan_columns()
        while excess := (yield from self._attempt(leaves)):
            tried = len(leaves)
            # Coarsen until the number of columns has fallen by the square root of the excess.
            while len(leaves) * math.sqrt(excess) >= tried and self.coarseness < MAX_COARSENESS:
                self.coarseness *= COARSENING_STEP * math.sqrt(excess)
                leaves = self._plan_columns()

    @cached_property
    def _sight(self) -> Sight:
        """How much of the caves the shot may see."""
        views = self._shot.views
        is_orthographic = not views.pixels[:, 1].all()  # and so may cut the ground open anywhere
        if is_orthographic or self._shot.sees_into_rock:
            return Sight((EVERYWHERE,))
        _, rows = np.unique(np.round(views.eyes / EYE_SPACING), axis=0, return_index=True)
        return Sight(self._pipeline.revealed_to(views.eyes[rows]), PAST_DAYLIGHT)

    def _plan_columns(self) -> set[ColumnKey]:
        """Raise `coarseness` until the columns are likely to fit the budget, and return them."""
        while True:
            is_last = self.coarseness >= MAX_COARSENESS
            most = math.inf if is_last else self._budget / FLAT_TRIANGLES + 4 * len(self._elsewhere)
            tree = self._framing.plan_quadtree(self.coarseness, self._finest, most)
            if tree and (is_last or sum(map(self._estimated_triangles, tree.leaves)) <= self._budget):
                return tree.leaves
            self.coarseness *= COARSENING_STEP if tree else 2

    def _is_partly_elsewhere(self, key: ColumnKey) -> bool:
        """Return whether a pin or a box build renders some or all of a column."""
        return key.level == 0 and (key.x, key.y) in self._elsewhere

    def _estimated_triangles(self, key: ColumnKey) -> float:
        if self._is_partly_elsewhere(key):
            return 0
        has_caves = self._pipeline.field.generator.bounds.cave_depth and not self._pipeline.is_far(key.level)
        if has_caves and EVERYWHERE in self._sight.revealed:
            return USUAL_TRIANGLES + CAVE_TRIANGLES
        return USUAL_TRIANGLES

    def _attempt(self, leaves: set[ColumnKey]) -> Steps[float]:
        """Make the ground, water and plants of some columns, and return 0.

        If they pass the budget, give up, and return about how many times the budget all of them would take.
        """
        keys = sorted(leaves, key=_meshing_order)
        earlier = self._kept or KeptColumns()
        kept = KeptColumns()
        in_view = self._framing.sees(keys)
        shadings = dict(zip(keys, map(self._shading, keys, in_view), strict=True))
        gathering = Gathering(self._pipeline, self._flora, keys, in_view, self._shot.views.eyes)
        groups: Groups = defaultdict(list)
        triangles = 0
        plugs = []
        size = max(BATCH, COLUMNS_PER_THREAD * workers.THREADS)
        for start in range(0, len(keys), size):
            batch = keys[start : start + size]
            columns = self._make_batch({key: shadings[key] for key in batch}, leaves, earlier, kept.water)
            gathering.add({key: column.whole for key, column in columns.items()})
            plugs += [column.plug for column in columns.values() if column.plug]
            if self._kept:
                kept.columns.update(columns)
            for key, column in columns.items():
                has_map = column.remainder.relief_map is not None
                groups[key.at_least(key.level + GROUP_LEVELS), has_map].append(column.remainder)
                triangles += len(column.remainder.triangles)
            done = start + len(batch)
            if triangles > self._budget and self.coarseness < MAX_COARSENESS:
                return triangles / self._budget * len(keys) / done
            yield done / len(keys)
        self._pipeline.forget_all_but(())
        self._add_groups(groups, earlier, kept)
        if self._shot.has_horizon:
            self.meshes["Horizon"] = self._make_horizon()
        if plugs:
            self.meshes["Buried Rock"] = plug_mesh(plugs, self._pipeline.block_size())
        surfaces = [mesh for _, mesh in sorted(kept.water.items()) if mesh]
        self.water = joined(surfaces) if surfaces else None
        self.plants = gathering.plants
        self.plant_share = min(gathering.shares.values(), default=1.0)
        if self._kept:
            self._kept = kept
        return 0

    def _add_groups(self, groups: Groups, earlier: KeptColumns, kept: KeptColumns) -> None:
        """Add each group as one mesh to `meshes` and `kept`, reusing an earlier mesh of the same parts."""
        for key, has_map in list(groups):
            parts = groups.pop((key, has_map))  # so that they are freed once they are joined
            serials = tuple(part.serial for part in parts)
            mesh = earlier.groups.get(serials) or joined_with_maps(parts)
            kept.groups[serials] = mesh
            if len(mesh.triangles):
                name = f"L{key.level - GROUP_LEVELS} {key.x} {key.y}"
                self.meshes[f"{name} Mapped" if has_map else name] = mesh

    def _make_batch(
        self,
        keys: dict[ColumnKey, Shading],
        leaves: set[ColumnKey],
        earlier: KeptColumns,
        water: dict[ColumnKey, Mesh | None],
    ) -> dict[ColumnKey, ClosedColumn]:
        """Return some columns, making only those that were not kept, and add their water to `water`."""
        seams = {key: Seams.around(key, leaves) for key in keys}
        closed = {}
        for key in keys:
            if (old := earlier.columns.get(key)) and (old.seams, old.shading) == (seams[key], keys[key]):
                closed[key] = old
        if due := [key for key in keys if key not in closed]:
            self._pipeline.forget_all_but([*self._recent, *due])
            self._recent = [*self._recent, *due][-REMEMBERED:]
            workers.run(call, self._pipeline.light_jobs(due, leaves))
            columns = workers.run(lambda key: self._column(key, keys[key]), due)
            new = workers.run(
                lambda column: self._closed(column, seams[column.key], keys[column.key]), columns
            )
            closed.update((column.key, each) for column, each in zip(columns, new, strict=True))
            water.update((column.key, column.water) for column in columns if column.key.level >= 0)
        # That leaves the water of the kept columns, and of those below level 0, which share that level's.
        needed = {key.at_least(0) for key in keys}.difference(water)
        water.update((key, earlier.water[key]) for key in needed & earlier.water.keys())
        missing = sorted(needed.difference(water))
        water.update(zip(missing, workers.run(self._pipeline.water, missing), strict=True))
        return {key: closed[key] for key in keys}

    def _shading(self, key: ColumnKey, is_in_view: bool) -> Shading:
        """Return how a column is to be shaded, if it is far."""
        if self._far_shading == Shading.BY_GRID or (is_in_view and self._pipeline.is_far(key.level)):
            return self._far_shading
        return Shading.BY_VERTICES

    def _column(self, key: ColumnKey, shading: Shading) -> Column:
        """Return what can be seen of a column, or all of it if a pin or a box build renders a part."""
        if self._is_partly_elsewhere(key):
            return self._pipeline.column(key)
        return self._pipeline.visible_column(key, self._sight._replace(shading=shading))

    def _make_horizon(self) -> Mesh:
        """Return a wide square under all else. Seen as pure haze, it hides the underside of the sky."""
        centres = self._shot.views.centres
        half = HORIZON * self._shot.radius + np.ptp(centres, axis=0).max()
        lowest = min((float(mesh.positions[:, 2].min()) for mesh in self.meshes.values()), default=0.0)
        x, y = centres.mean(axis=0).round().tolist()
        corners = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)], np.float32) * np.float32(half)
        normals = np.array([(0, 0, 1)] * 4, np.float32)
        triangles = np.array([(0, 1, 2), (0, 2, 3)], np.int32)
        return Mesh(
            (x, y, lowest - 1),
            corners,
            normals,
            triangles,
            Light.of_open_air(4),
            {"depth": np.zeros(4, np.float32)},
        )

    def _closed(self, column: Column, seams: Seams, shading: Shading) -> ClosedColumn:
        """Return a column closed at its seams, with the part of it that nothing else renders."""
        key = column.key
        whole = self._pipeline.mesh_with_walls(column, seams)
        if not self._is_partly_elsewhere(key):
            return ClosedColumn(seams, shading, whole, remainder=whole, plug=column.plug)
        remainder = self._pipeline.column(key, Part(holes=self._elsewhere[key.x, key.y])).mesh
        return ClosedColumn(seams, shading, whole, remainder)


def _meshing_order(key: ColumnKey) -> tuple[int, int, int, ColumnKey]:
    """Return a sort key that keeps squares of 4 x 4 columns together, since those share much of their work.

    Columns below level 0 go with the square of level 0 that holds them.
    """
    shift = 2 - min(key.level, 0)
    return max(key.level, 0), key.x >> shift, key.y >> shift, key


def _rectangles(elsewhere: RenderedElsewhere) -> list[tuple[int, int, int, int]]:
    """Return the columns as a `Rectangle` for each unbroken run along y."""
    runs: list[tuple[int, int, int, int]] = []
    for x, y in sorted(elsewhere):
        if (x, y - 1) in elsewhere:
            _, first_y, _, _ = runs.pop()
        else:
            first_y = y
        runs.append((x, first_y, x + 1, y + 1))
    return runs
