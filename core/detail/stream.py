"""The columns round a moving view, out to the horizon, kept current in slices of time.

Those that show always cover the ground exactly once. A column gives way to its parts, or they to it,
only when all are made, so coarse ground comes first and then sharpens.
"""

import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from operator import call
from typing import NamedTuple

import numpy as np

from ..basics import workers
from ..column_grid import ColumnKey, with_neighbours
from ..columns import Column
from ..far import Shading
from ..field.changes import Box, changed_boxes
from ..field.field import Field
from ..hiding import Sight
from ..light.torches import Torch
from ..mesh.mesh import Mesh
from ..mesh.seams import ALL_SIDES, Seams
from ..plugs import plug_mesh
from ..visible import VisiblePipeline, lacks
from . import levels, plan
from .plan import ViewSettings

SPLITS_PER_THREAD = 8  # that are worked on at once
REMADE_AT_ONCE = 40  # columns. A layer that reshapes more shows in coarser ones first.
# These are fitted to how Blender's memory grows in flight. Only level 0 has objects.
BYTES_PER_VERTEX, BYTES_PER_COLUMN = 320, 300_000
FAR_BYTES_PER_VERTEX, FAR_BYTES_PER_COLUMN = 140, 50_000
DETAIL_STEP = 0.85  # the factor by which the detail radius shrinks at a time, while over the memory limit
SECONDS_TO_SHOW = 0.0007  # that closing a new column and its neighbours, and showing them, will take
SECONDS_TO_TIDY = 0.004
AT_THE_EYE = 1.0  # widths: a column whose middle is this near lies round the eye
WITHIN_REACH = 3.0  # widths: a column whose middle is this near is kept ready for edits
TIDY_AFTER = 64  # columns that have left


class Swap(NamedTuple):
    """A split or a merge: columns that give way to others on the same ground."""

    old: list[ColumnKey]
    new: list[ColumnKey]


class MeshSource(NamedTuple):
    """What a closed mesh is made from."""

    column: Column
    seams: Seams


class Stream:
    """The columns of one terrain in the viewport. Call `follow` with what is new, and then `work`."""

    def __init__(
        self, field: Field, extent: ViewSettings, view: plan.View, torches: frozenset[Torch] = frozenset()
    ) -> None:
        self.extent = extent  # the view's settings
        self.view = view
        self.torches = torches
        self.revision = 0  # changes along with `meshes`
        self._paces: dict[str, workers.Pace] = defaultdict(workers.Pace)  # by the kind of job
        self._restart(field)

    def _restart(self, field: Field) -> None:
        """Drop all columns, and make the coarsest ones for a field."""
        self.pipeline = self._make_pipeline(field)
        self.columns: dict[ColumnKey, Column] = {}  # those that show
        self.meshes: dict[ColumnKey, Mesh] = {}  # the columns, closed at their seams
        self.detail_share = 1.0  # the share of the detail radius that the memory limit leaves
        self._mesh_sources: dict[ColumnKey, MeshSource] = {}
        self._ready: dict[ColumnKey, Column] = {}  # made, and waiting for the rest of their swap
        self._outdated: set[ColumnKey] = set()  # those that need new light, or lack something for the sight
        self._dry: set[ColumnKey] = set()  # those that need new water
        self._open_columns: set[ColumnKey] = set()  # those that show, and get walls only on their seams
        self._plugged: list[Box] = []  # what `_plugs` was made from
        self._plugs: Mesh | None = None
        self._is_sight_due = False  # an edit may have roofed the eye over, or opened a cave beside it
        self._urgencies: dict[ColumnKey, float] = {}  # for the present view
        self.sight = Sight(shading=self.extent.shading)
        self._tree = levels.Quadtree([], set(), set())
        self._removed_count = 0  # of the columns that have left since the last tidying
        self.focus = plan.find_focus(field, self.view, self.extent)
        self._plan()
        self._look_into_caves()

    def _make_pipeline(self, field: Field) -> VisiblePipeline:
        return VisiblePipeline(field, *self.extent.meshing, self.torches, water_level=self.extent.water_level)

    @property
    def water(self) -> list[Mesh]:
        """The water meshes of the columns that show."""
        return [column.water for column in self.columns.values() if column.water]

    @property
    def plugs(self) -> Mesh | None:
        """The rock that stands in for the hidden caves, as one mesh."""
        boxes = [column.plug for column in self.columns.values() if column.plug]
        if boxes != self._plugged:
            self._plugged = boxes
            self._plugs = plug_mesh(boxes, self.pipeline.block_size()) if boxes else None
        return self._plugs

    @property
    def waiting(self) -> int:
        """How many columns are still to be made or renewed."""
        return (
            len(self._tree.leaves.difference(self.columns))
            + len(self._outdated | self._dry)
            + self._is_sight_due
        )

    @property
    def memory(self) -> int:
        """Roughly how many bytes the columns that show take."""
        return sum(
            FAR_BYTES_PER_COLUMN + len(mesh.positions) * FAR_BYTES_PER_VERTEX
            if key.level
            else BYTES_PER_COLUMN + len(mesh.positions) * BYTES_PER_VERTEX
            for key, mesh in self.meshes.items()
        )

    def follow(
        self, field: Field, extent: ViewSettings, view: plan.View, torches: frozenset[Torch] = frozenset()
    ) -> None:
        """Take up new settings, edits, torches and view. Afterwards no column has an outdated shape."""
        old_extent = self.extent
        old_field = self.pipeline.field
        has_moved = view != self.view
        old_contents = old_field, self.torches, old_extent.water_level
        has_changed = (field, torches, extent.water_level) != old_contents
        self.extent = extent
        self.view = view
        self.torches = torches
        if has_moved:
            self._urgencies.clear()
        if _basis(field, extent) != _basis(old_field, old_extent):
            self._restart(field)
            return
        must_replan = extent != old_extent
        if must_replan:
            self.detail_share = 1.0
        if has_changed:
            reshaped = self._reshape(field)
            self._is_sight_due |= any(self._urgency(key) < AT_THE_EYE for key in reshaped)
            if any(key.level > 1 for key in reshaped):  # new sculpt may need more detail
                must_replan = True
        if has_moved or must_replan:
            self.focus = plan.find_focus(field, view, extent)
            if not self.focus.is_close_to(self._planned_focus, self.pipeline.width() / 8):
                must_replan = True
        if must_replan:
            self._plan()
        if must_replan or (has_moved and self._is_in_a_plug()):
            self._look_into_caves()

    def work(self, deadline: float) -> None:
        """Renew, merge and split columns, starting none after `deadline` (perf_counter).

        However late it is, a call does at least one piece of the work that is due.
        """
        if self._is_sight_due:
            self._look_into_caves()
        changed = self._renew(deadline)
        has_worked = bool(changed) or self._tidy()
        while (not has_worked or time.perf_counter() < deadline) and (swaps := self._next_swaps()):
            ready_swaps = [swap for swap in swaps if self._ready.keys() >= set(swap.new)]
            if not (ready_swaps or self._make_columns(swaps, deadline, is_forced=not has_worked)):
                break
            has_worked = True
            for old, new in ready_swaps:
                self._merges.pop(new[0], None)  # a merge is listed under its one new column
                changed += self._swap(old, [self._ready.pop(key) for key in new])
                deadline -= SECONDS_TO_SHOW * len(new)
                if deadline < time.perf_counter():
                    break
        self._close(changed)
        if time.perf_counter() + SECONDS_TO_TIDY < deadline:
            self._tidy()
        if changed or not has_worked:
            self._keep_within_memory()

    def _is_in_a_plug(self) -> bool:
        """Return whether the eye is under the floor of the finest column that it is in."""
        x, y, z = self.view.eye
        width = self.pipeline.width()
        column = self.columns.get(ColumnKey(0, int(x // width), int(y // width)))
        return bool(column and column.floor is not None and z <= column.floor * self.extent.voxel_size)

    def _look_into_caves(self) -> None:
        """Bring the sight up to date with the eye, and note the columns that lack something for it."""
        self._is_sight_due = False
        eyes = np.array([self.view.eye] if self.view.perspective else []).reshape(-1, 3)
        self.sight = Sight(
            (*self.pipeline.revealed_to(eyes), *self.extent.revealed_boxes), shading=self.extent.shading
        )
        lacking = [
            key
            for key in self._tree.leaves.intersection(self.columns)
            if lacks(self.columns[key], self.sight)
        ]
        self._outdated.update(lacking)
        # From inside a plug, one would look through the ground. So those round the eye go at once.
        at_eye = [key for key in lacking if self.columns[key].plug and self._urgency(key) < AT_THE_EYE]
        self._close(self._replace(workers.run(self._renewed, at_eye), self._outdated))

    def _renewed(self, key: ColumnKey) -> Column:
        return self.pipeline.renewed(self.columns[key], self.sight)

    def _with_new_water(self, key: ColumnKey) -> Column:
        return self.pipeline.with_new_water(self.columns[key])

    def _renew(self, deadline: float) -> list[ColumnKey]:
        """Renew outdated columns and water until the deadline, and return the columns that got that."""
        due = sorted(self._outdated, key=self._urgency)
        changed = self._replace(self._paces["renew"].run(self._renewed, due, deadline), self._outdated)
        if changed and time.perf_counter() >= deadline:
            return changed
        watered = self._paces["water"].run(self._with_new_water, list(self._dry), deadline)
        return changed + self._replace(watered, self._dry)

    def _replace(self, columns: list[Column], due: set[ColumnKey]) -> list[ColumnKey]:
        """Show columns in place of those with the same keys, take them out of `due`, and return the keys."""
        for column in columns:
            self.columns[column.key] = column
            due.discard(column.key)
            if column.unlit:
                self._open_columns.add(column.key)
            else:
                self._open_columns.discard(column.key)
        return [column.key for column in columns]

    def _make(self, key: ColumnKey) -> Column:
        """Return a new column. One that is about to be split is only a draft."""
        is_leaf = key in self._tree.leaves
        sight = self.sight if is_leaf else self.sight._replace(shading=Shading.DRAFT)
        column = self.pipeline.visible_column(key, sight)
        if key.level or self.focus.remoteness(key, self.pipeline.width()) > WITHIN_REACH:
            self.pipeline.forget_survey(key)
        return column

    def _make_columns(self, swaps: list[Swap], deadline: float, *, is_forced: bool) -> bool:
        """Work on the missing columns of some swaps until the deadline, and hold those that are made ready.

        Unless it `is_forced`, it starts nothing that would end too late. Return whether it did anything.
        """
        missing = [key for swap in swaps for key in swap.new if key not in self._ready]
        # Far columns take far less time than near ones, so each kind keeps its own pace.
        is_far = self.pipeline.is_far(missing[0].level)
        pace = self._paces["far" if is_far else "near"]
        if not (is_forced or pace.has_time(deadline)):
            return False
        count = max(pace.fitting(deadline), 4)  # a split needs four
        missing = [key for key in missing if self.pipeline.is_far(key.level) == is_far][:count]
        # A column that had to sample all its surroundings too would overrun a short slice.
        if jobs := self.pipeline.light_jobs(missing, self._tree.leaves):
            if not (is_forced or self._paces["nodes"].has_time(deadline)):
                return False
            is_sampled = len(self._paces["nodes"].run(call, jobs, deadline)) == len(jobs)
            if not (is_sampled and pace.has_time(deadline)):
                return True
        # Neighbours need the same tiles of land, so threads that made them together would have to wait.
        for column in pace.run(self._make, workers.dealt_out(missing), deadline):
            self._ready[column.key] = column
        return True

    def _urgency(self, key: ColumnKey) -> float:
        """Return a column's place in the queue: first come those that look largest, in front of the eye."""
        if key not in self._urgencies:
            self._urgencies[key] = plan.urgency(key, self.pipeline.width(key.level), self.focus, self.view)
        return self._urgencies[key]

    def _next_swaps(self) -> list[Swap]:
        """Return the splits and merges to work on next, the most urgent first.

        When memory is short or many merges are due, it returns only those.
        """
        at_once = SPLITS_PER_THREAD * workers.THREADS
        merges = [Swap(old, [key]) for key, old in self._merges.items()]
        if merges and (self.detail_share < 1 or len(merges) > at_once):
            return merges
        too_coarse = sorted(filter(self.columns.__contains__, self._tree.branches), key=self._urgency)
        return [self._split(key) for key in too_coarse[:at_once]] + merges

    def _split(self, key: ColumnKey) -> Swap:
        """Return the split of a column. Its quarters that would split again are mostly left out."""
        if key not in self._splits:
            # Round the eye, the ground ahead must not wait for the costly ground behind.
            may_skip = self._urgency(key) >= AT_THE_EYE or self.pipeline.is_far(key.level - 2)
            parts = []
            for child in levels.children(key):
                parts += levels.children(child) if may_skip and child in self._tree.branches else [child]
            self._splits[key] = Swap([key], parts)
        return self._splits[key]

    def _swap(self, old: list[ColumnKey], new: list[Column]) -> list[ColumnKey]:
        """Show the new columns in place of the old, and return the keys of both for `_close`."""
        for key in old:
            del self.columns[key]
        for keys in (self._outdated, self._dry, self._open_columns):
            keys.difference_update(old)
        self._removed_count += len(old)
        keys_of_new = self._replace(new, self._outdated)
        # The view may have moved since they were made.
        self._outdated.update(
            each.key for each in new if each.key in self._tree.leaves and lacks(each, self.sight)
        )
        return [*old, *keys_of_new]

    def _close(self, changed: Iterable[ColumnKey]) -> None:
        """Bring `meshes` up to date for columns that came, changed or went, and for their neighbours."""
        due: dict[ColumnKey, MeshSource] = {}
        changed = set(changed)
        open_levels = {key.level for key in self._open_columns}
        beside = with_neighbours(key for key in changed if key.level in open_levels) & self._open_columns
        for key in changed | beside:
            if key in self.columns:
                seams = Seams.around(key, self._open_columns) if key in self._open_columns else ALL_SIDES
                source = MeshSource(self.columns[key], seams)
                if source != self._mesh_sources.get(key):
                    due[key] = source
            else:
                self._mesh_sources.pop(key, None)
                if self.meshes.pop(key, None) is not None:
                    self.revision += 1
        walled = [key for key, (column, seams) in due.items() if column.unlit and any(seams.corners)]
        meshes = workers.run(lambda key: self.pipeline.mesh_with_walls(*due[key]), walled)
        with_walls = dict(zip(walled, meshes, strict=True))
        for key, source in due.items():
            mesh = with_walls.get(key, source.column.mesh)
            old = self._mesh_sources.get(key)
            if old is None or old.column.mesh.shape != source.column.mesh.shape or old.seams != source.seams:
                self.meshes[key] = mesh
            elif old.column.mesh is not source.column.mesh:  # only its light is new
                self.meshes[key] = replace(mesh, shape=self.meshes[key].shape)
            if key in with_walls:
                self.columns[key] = source.column.sharing(self.meshes[key])
            self._mesh_sources[key] = MeshSource(self.columns[key], source.seams)
            self.revision += 1

    def _reshape(self, field: Field) -> list[ColumnKey]:
        """Change over to an edited field, and return the columns that the edit touches.

        They all change at once, whatever the time, so that no crack shows.
        """
        old = self.pipeline
        self.pipeline = self._make_pipeline(field)
        boxes = changed_boxes(old.field, field)
        self.pipeline.inherit(old, boxes)
        touched = self.pipeline.reshaped_by(boxes, self.columns)
        self._ready.clear()
        self._outdated |= self.pipeline.needing_new_light(old, boxes, self.columns)
        self._dry |= self.pipeline.needing_new_water(old, boxes, self.columns).union(touched)
        if len(touched) > REMADE_AT_ONCE and _differ_only_in_layers(field, old.field):
            self._coarsen(touched)
            return touched
        workers.run(call, self.pipeline.light_jobs(touched, self._tree.leaves))
        columns = workers.run(lambda key: self.pipeline.reshaped(self.columns[key], self.sight), touched)
        remade = self._replace([new for new in columns if new is not self.columns[new.key]], self._outdated)
        self._close(remade)
        return touched

    def _coarsen(self, touched: list[ColumnKey]) -> None:
        """Replace many touched columns by a few coarser ones, which later split again.

        So a large layer shows at once while it is moved.
        """
        for level in range(self.extent.top_level + 1):
            coarse = {key.at_least(level) for key in touched}
            if len(coarse) <= REMADE_AT_ONCE:
                break
        leaving = [key for key in self.columns if key.at_least(level) in coarse]
        self._close(self._swap(leaving, workers.run(self._make, sorted(coarse))))
        self._plan()

    def _plan(self) -> None:
        """Plan the quadtree for the present focus, list its merges, and drop what is past the horizon.

        New roots come at once, whatever the time, so that the ground never has a hole.
        """
        before = self._tree
        tree = plan.plan_quadtree(self.pipeline.field, self.focus, self.extent, self.detail_share, before)
        self._tree = tree
        self._planned_focus = self.focus
        self._splits: dict[ColumnKey, Swap] = {}
        # For each leaf that is to come, the finer columns that show in its place.
        self._merges: dict[ColumnKey, list[ColumnKey]] = defaultdict(list)
        leaving: list[ColumnKey] = []
        top = self.extent.top_level
        for key in self.columns.keys() - tree.leaves - tree.branches:
            leaf = next((above for above in levels.ancestors(key, top) if above in tree.leaves), None)
            if leaf:
                self._merges[leaf].append(key)
            else:
                leaving.append(key)
        self._ready = {
            key: column for key, column in self._ready.items() if key in tree.leaves or key in tree.branches
        }
        arriving = workers.run(self._make, sorted(set(tree.roots).difference(before.roots)))
        self._close(self._swap(leaving, arriving))

    def _tidy(self) -> bool:
        """Free what the pipeline holds for columns that have left, if many have. Return whether it did."""
        if self._removed_count <= TIDY_AFTER:
            return False
        self.pipeline.forget_all_but(self.columns)
        self._removed_count = 0
        return True

    def _keep_within_memory(self) -> None:
        """Shrink the detail radius by a step if over the memory limit, or grow it back if under half."""
        used_share = self.memory / self.extent.memory_limit
        if used_share > 1 and not self._merges and self.detail_share > plan.LEAST_DETAIL_SHARE:
            self.detail_share *= DETAIL_STEP
            self._plan()
        elif used_share < 0.5 and self.detail_share < 1 and not self.waiting:
            self.detail_share = min(self.detail_share / DETAIL_STEP, 1.0)
            self._plan()


def _basis(field: Field, extent: ViewSettings) -> tuple:
    """Return what every column depends on. When it changes, none can be kept."""
    return field.land.foundation, extent.meshing, extent.top_level


def _differ_only_in_layers(field: Field, other: Field) -> bool:
    """Return whether two fields have the same sculpt and section, which leaves their layers to differ."""
    return field.sculpt is other.sculpt and field.section == other.section
