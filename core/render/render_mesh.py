"""The meshes for a render: its columns, closed at their seams, within a budget of triangles."""

import math
from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from ..basics import workers
from ..basics.jobs import Steps
from ..chunks import ColumnKey
from ..columns import Column, Pipeline
from ..detail.framing import Framing, Shot, finest_level
from ..mesh.grid import CHUNK
from ..mesh.join import joined
from ..mesh.mesh import Light, Mesh
from ..mesh.seams import Seams
from ..plants.growth import BARREN, Flora, Gathering
from ..plants.scatter import Plants
from ..plants.species import Species
from ..shading.constants import HORIZON
from .kept_columns import ClosedColumn, KeptColumns

BATCH = 32  # columns between two reports of progress
GROUP = 2  # levels: 4 x 4 columns make one mesh, since each object slows Blender down
LEAST, WITH_CAVES = 2 * CHUNK**2, 6 * CHUNK**2  # triangles in a column: always, and more if it has caves
COARSER, COARSEST = 1.15, 256.0

Taken = Mapping[
    tuple[int, int], set[int] | None
]  # columns of level 0, and which chunks other objects hold; None for all


class RenderMesh:
    def __init__(
        self,
        pipeline: Pipeline,
        shot: Shot,
        max_triangles: int,
        taken: Taken,
        flora: Flora = BARREN,
    ) -> None:
        self._pipeline, self._shot, self._budget, self._taken = pipeline, shot, max_triangles - 2, taken
        self._flora = flora
        self._framing = Framing(pipeline.field, shot, pipeline.width(), _rectangles(taken))
        self._finest = 0 if pipeline.style.blocky else finest_level(pipeline.voxel(0))
        self.coarseness = 1.0  # how much larger than asked for the budget has made the voxels
        self.meshes: dict[str, Mesh] = {}  # by name
        self.water: Mesh | None = None
        self.plants: dict[Species, Plants] = {}
        self.plant_share = 1.0  # the least share of its distance that any species was left
        self._kept: KeptColumns | None = None

    @property
    def triangles(self) -> int:
        return sum(len(mesh.triangles) for mesh in self.meshes.values())

    def keep_columns(self, older: "RenderMesh | None") -> None:
        """Before the steps: hold on to the columns for the next frame, and take over the last frame's."""
        self._kept = KeptColumns()
        if (
            older
            and older._kept
            and (older._pipeline.recipe, older._taken) == (self._pipeline.recipe, self._taken)
        ):
            self._kept = older._kept.untouched(older._pipeline, self._pipeline)

    def forget_columns(self) -> None:
        self._kept = None

    def steps(self) -> Steps[None]:
        """Yields its progress. Only the horizon and the ground next to the eyes can pass the budget."""
        leaves = self._columns()
        while excess := (yield from self._attempt(leaves)):
            tried = len(leaves)
            while len(leaves) * math.sqrt(excess) >= tried and self.coarseness < COARSEST:
                self.coarseness *= COARSER * math.sqrt(excess)
                leaves = self._columns()

    def _columns(self) -> set[ColumnKey]:
        while True:
            is_last = self.coarseness >= COARSEST
            most = math.inf if is_last else self._budget / LEAST + 4 * len(self._taken)
            tree = self._framing.tree(self.coarseness, self._finest, most)
            if tree and (is_last or sum(map(self._guess, tree.leaves)) <= self._budget):
                return tree.leaves
            self.coarseness *= COARSER if tree else 2

    def _guess(self, key: ColumnKey) -> float:
        if not key.level and key[1:] in self._taken:
            return 0
        has_caves = self._pipeline.field.generator.bounds.cave_depth and not self._pipeline.is_far(key.level)
        return 1.3 * LEAST + WITH_CAVES * bool(has_caves)

    def _attempt(self, leaves: set[ColumnKey]) -> Steps[float]:
        """Returns 0, or gives up and returns how many times the budget all would have been."""
        pipeline, groups, total = self._pipeline, defaultdict(list), 0
        keys = sorted(leaves, key=lambda key: (max(key.level, 0), *_block_of(key), key))
        earlier, kept = self._kept or KeptColumns(), KeptColumns()
        gathering = Gathering(pipeline, self._flora, keys, self._framing.sees(keys), self._shot.views.eyes)
        for start in range(0, len(keys), BATCH):
            batch = keys[start : start + BATCH]
            made = self._batch(batch, leaves, earlier, kept.water)
            gathering.add({key: each.whole for key, each in made.items()})
            if self._kept:
                kept.columns.update(made)
            for key, each in made.items():
                groups[key.at_least(key.level + GROUP)].append(each.lacking)
                total += len(each.lacking.triangles)
            done = start + len(batch)
            if total > self._budget and self.coarseness < COARSEST:
                return total / self._budget * len(keys) / done
            yield done / len(keys)
        pipeline.forget_all_but(())
        for key in list(groups):
            serials = tuple(mesh.serial for mesh in groups[key])
            parts = groups.pop(key)
            mesh = kept.groups[serials] = earlier.groups.get(serials) or joined(parts)
            if len(mesh.triangles):
                self.meshes[f"L{key.level - GROUP} {key.x} {key.y}"] = mesh
        self.meshes["Horizon"] = self._plain()
        surfaces = [mesh for _, mesh in sorted(kept.water.items()) if mesh]
        self.water = joined(surfaces) if surfaces else None
        self.plants, self.plant_share = gathering.plants, min(gathering.shares.values(), default=1.0)
        self._kept = self._kept and kept
        return 0

    def _batch(
        self,
        keys: list[ColumnKey],
        leaves: set[ColumnKey],
        earlier: KeptColumns,
        water: dict[ColumnKey, Mesh | None],
    ) -> dict[ColumnKey, ClosedColumn]:
        """Return some columns, making only those that were not kept, and add their water to `water`."""
        seams = {key: Seams.around(key, leaves) for key in keys}
        made = {key: each for key in keys if (each := earlier.columns.get(key)) and each.seams == seams[key]}
        for columns in self._pipeline.batches([key for key in keys if key not in made], None, BATCH):
            closed = workers.run(lambda column: self._closed(column, seams[column.key]), columns)
            made.update((column.key, each) for column, each in zip(columns, closed, strict=True))
            water.update((column.key, column.water) for column in columns if column.key.level >= 0)
        flooded = {key.at_least(0) for key in keys}.difference(water)
        water.update((key, earlier.water[key]) for key in flooded & earlier.water.keys())
        missing = sorted(flooded.difference(water))
        water.update(zip(missing, workers.run(self._pipeline.water, missing), strict=True))
        return {key: made[key] for key in keys}

    def _plain(self) -> Mesh:
        """A square far under all else. Seen as pure haze, it hides the underside of the sky."""
        centres = self._shot.views.centres
        half = HORIZON * self._shot.radius + np.ptp(centres, axis=0).max()
        lowest = min((float(mesh.positions[:, 2].min()) for mesh in self.meshes.values()), default=0.0)
        x, y = centres.mean(axis=0).round().tolist()
        corners = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)], np.float32) * np.float32(half)
        normals, triangles = (
            np.tile(np.eye(3, dtype=np.float32)[2], (4, 1)),
            np.array([(0, 1, 2), (0, 2, 3)], np.int32),
        )
        return Mesh(
            (x, y, lowest - 1),
            corners,
            normals,
            triangles,
            Light.of_open_air(4),
            {"depth": np.zeros(4, np.float32)},
        )

    def _closed(self, column: Column, seams: Seams) -> ClosedColumn:
        key, whole = column.key, self._pipeline.closed(column, seams)
        if key.level or key[1:] not in self._taken:
            return ClosedColumn(seams, whole, whole)
        taken = self._taken[key[1:]]
        lacking = set(self._pipeline.heights(key)).difference(taken) if taken else ()
        return ClosedColumn(seams, whole, self._pipeline.column(key, lacking).mesh)


def _block_of(key: ColumnKey) -> tuple[int, int]:
    """Columns that lie together share much of their work."""
    shift = 2 - min(key.level, 0)
    return key.x >> shift, key.y >> shift


def _rectangles(taken: Taken) -> list[tuple[int, int, int, int]]:
    """Runs of columns along y."""
    runs: list[tuple[int, int, int, int]] = []
    for x, y in sorted(taken):
        first = runs.pop()[1] if runs and (runs[-1][0], runs[-1][3]) == (x, y) else y
        runs.append((x, first, x + 1, y + 1))
    return runs
