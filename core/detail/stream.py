"""The columns round a moving view, out to the horizon, kept current in slices of time.

Those that show always cover the ground exactly once. A column gives way to its four quarters, or they to it,
only when all are made, so coarse ground comes first and then sharpens.
"""

import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from operator import call

from ..basics import workers
from ..chunks import ColumnKey
from ..columns import Column, Pipeline
from ..field.changes import changed_boxes
from ..field.field import Field
from ..light.torches import Torch
from ..mesh.mesh import Mesh
from ..mesh.seams import Seams
from . import levels, plan
from .plan import ViewSettings

SPLITS_AT_ONCE = 12
REMADE_AT_ONCE = 40  # columns, for a layer
# Fitted to how Blender's memory grows in flight. Only level 0 has objects.
BYTES_PER_VERTEX, FAR_BYTES_PER_VERTEX, BYTES_PER_COLUMN = 420, 190, 150_000
SHOWING = 0.0007  # s that closing a new column and its neighbours, and showing them, will take
TIDY_AFTER = 64  # columns that have left


class Stream:
    def __init__(
        self, field: Field, extent: ViewSettings, view: plan.View, torches: frozenset[Torch] = frozenset()
    ) -> None:
        self.extent, self.view, self.torches = extent, view, torches
        self.revision = 0  # changes along with `meshes`
        self._start(field)

    def _start(self, field: Field) -> None:
        self.pipeline = self._pipeline_of(field)
        self.columns: dict[ColumnKey, Column] = {}
        self.meshes: dict[ColumnKey, Mesh] = {}  # the columns, closed at their seams
        self.detail_share = 1.0  # the share of the detail radius that the memory limit leaves
        self._closed_for: dict[ColumnKey, tuple[Column, Seams]] = {}
        self._made: dict[ColumnKey, Column] = {}  # waiting for the rest of their four
        self._unlit: set[ColumnKey] = set()
        self._tree, self._gone = levels.Quadtree([], set(), set()), 0
        self.focus = plan.find_focus(field, self.view, self.extent)
        self._plan()

    def _pipeline_of(self, field: Field) -> Pipeline:
        return Pipeline(field, *self.extent.meshing, self.torches, water_level=self.extent.water_level)

    @property
    def water(self) -> list[Mesh]:
        return [column.water for column in self.columns.values() if column.water]

    @property
    def waiting(self) -> int:
        return len(self._tree.leaves.difference(self.columns)) + len(self._unlit)

    @property
    def memory(self) -> int:
        """Roughly, in bytes."""
        return sum(
            BYTES_PER_COLUMN + len(mesh.positions) * (FAR_BYTES_PER_VERTEX if key.level else BYTES_PER_VERTEX)
            for key, mesh in self.meshes.items()
        )

    def follow(
        self, field: Field, extent: ViewSettings, view: plan.View, torches: frozenset[Torch] = frozenset()
    ) -> None:
        """Take up new settings, edits, torches and view. Afterwards no column has an outdated shape."""
        before, old_field, moved = self.extent, self.pipeline.field, view != self.view
        changed = (field, torches, extent.water_level) != (old_field, self.torches, before.water_level)
        self.extent, self.view, self.torches = extent, view, torches
        if (field.land.foundation, extent.meshing, extent.top_level) != (
            old_field.land.foundation,
            before.meshing,
            before.top_level,
        ):
            self._start(field)
            return
        replan = extent != before
        if replan:
            self.detail_share = 1.0
        if changed:
            replan |= any(key.level > 1 for key in self._reshape(field))  # new sculpt may need more detail
        if moved or replan:
            self.focus = plan.find_focus(field, view, extent)
            replan |= not self.focus.is_close_to(self._planned_for, self.pipeline.width() / 8)
        if replan:
            self._plan()

    def work(self, deadline: float) -> None:
        """Relight, merge and split columns, starting none after `deadline` (perf_counter)."""
        changed = workers.run(lambda key: self.pipeline.relit(self.columns[key]), list(self._unlit), deadline)
        self._unlit.difference_update(column.key for column in changed)
        self.columns.update((column.key, column) for column in changed)
        keys, has_worked = [column.key for column in changed], bool(changed) or self._tidy()
        while (not has_worked or time.perf_counter() < deadline) and (swaps := self._next_swaps()):
            has_worked, ready = True, [swap for swap in swaps if self._made.keys() >= set(swap[1])]
            for old, new in ready:
                self._merges.pop(new[0], None)
                keys += self._swap(old, [self._made.pop(key) for key in new])
                if (deadline := deadline - SHOWING * len(new)) < time.perf_counter():
                    break
            if not ready:
                self._make([new for _, new in swaps], deadline)
        self._close(keys)
        if time.perf_counter() < deadline:
            self._tidy()
        if keys or not has_worked:
            self._keep_within_memory()

    def _make(self, groups: list[list[ColumnKey]], deadline: float) -> None:
        missing = [key for key in workers.interleaved(groups) if key not in self._made]
        # A column that had to sample all its surroundings too would overrun a short slice.
        if jobs := self.pipeline.surroundings(missing[: 4 * workers.THREADS]):
            workers.run(call, jobs, deadline)
            if time.perf_counter() >= deadline:
                return
        self._made.update((made.key, made) for made in workers.run(self.pipeline.column, missing, deadline))

    def _next_swaps(self) -> list[tuple[list[ColumnKey], list[ColumnKey]]]:
        """What goes and what comes. Of the splits, those first that look largest."""
        if self._merges and (self.detail_share < 1 or len(self._merges) > SPLITS_AT_ONCE):
            return [(old, [key]) for key, old in self._merges.items()]
        due = sorted(
            filter(self.columns.__contains__, self._tree.branches),
            key=lambda key: self.focus.remoteness(key, self.pipeline.width(key.level)),
        )
        splits = [([key], levels.children(key)) for key in due[:SPLITS_AT_ONCE]]
        return splits + [(old, [key]) for key, old in self._merges.items()]

    def _swap(self, old: list[ColumnKey], new: list[Column]) -> list[ColumnKey]:
        for key in old:
            del self.columns[key]
        self.columns.update((column.key, column) for column in new)
        self._unlit.difference_update(old)
        self._gone += len(old)
        return [*old, *(column.key for column in new)]

    def _close(self, changed: Iterable[ColumnKey]) -> None:
        """Bring `meshes` up to date for columns that came, changed or went, and for their neighbours."""
        due = {}
        for key in {
            ColumnKey(level, x + dx, y + dy)
            for level, x, y in changed
            for dx in (-1, 0, 1)
            for dy in (-1, 0, 1)
        }:
            if key not in self.columns:
                self._closed_for.pop(key, None)
                self.revision += self.meshes.pop(key, None) is not None
            elif (now := (self.columns[key], Seams.around(key, self.columns))) != self._closed_for.get(key):
                due[key] = now
        for key, mesh in zip(
            due, workers.run(lambda job: self.pipeline.closed(*job), list(due.values())), strict=True
        ):
            (column, seams), before = due[key], self._closed_for.get(key)
            if not (before and (before[0].mesh.shape, before[1]) == (column.mesh.shape, seams)):
                self.meshes[key] = mesh
            elif before[0].mesh is not column.mesh:  # only its light is new
                self.meshes[key] = replace(mesh, shape=self.meshes[key].shape)
            self._closed_for[key], self.revision = due[key], self.revision + 1

    def _reshape(self, field: Field) -> list[ColumnKey]:
        """All of an edit's columns change at once, whatever the time, so that no crack shows."""
        old, self.pipeline = self.pipeline, self._pipeline_of(field)
        boxes, shown = changed_boxes(old.field, field), self.columns
        self.pipeline.inherit(old, boxes)
        touched = self.pipeline.reshaped_by(boxes, shown)
        self._made.clear()
        if (
            len(touched) > REMADE_AT_ONCE
            and field.sculpt is old.field.sculpt
            and field.section == old.field.section
        ):
            self._unlit |= self.pipeline.relit_since(old, boxes, shown)
            return self._coarsen(touched)
        self.pipeline.prepare(touched)
        keys = [key for key in touched if not self.pipeline.keeps_shape(self.columns[key])]
        self.columns.update(zip(keys, workers.run(self.pipeline.column, keys), strict=True))
        self._unlit = (self._unlit | self.pipeline.relit_since(old, boxes, shown)).difference(keys)
        self._close(keys)
        return touched

    def _coarsen(self, touched: list[ColumnKey]) -> list[ColumnKey]:
        """A large layer on the move shows at once in a few coarse columns, which then split again."""
        for level in range(self.extent.top_level + 1):
            if len(coarse := {key.at_least(level) for key in touched}) <= REMADE_AT_ONCE:
                break
        going = [key for key in self.columns if key.at_least(level) in coarse]
        self._close(self._swap(going, workers.run(self.pipeline.column, sorted(coarse))))
        self._plan()
        return touched

    def _plan(self) -> None:
        """New roots come at once, whatever the time, so that the ground never has a hole."""
        before, top = self._tree, self.extent.top_level
        self._tree = tree = plan.plan_quadtree(
            self.pipeline.field, self.focus, self.extent, self.detail_share, before
        )
        self._planned_for = self.focus
        leaving: list[ColumnKey] = []
        self._merges: dict[ColumnKey, list[ColumnKey]] = defaultdict(list)
        for key in self.columns.keys() - tree.leaves - tree.branches:
            leaf = next((above for above in levels.ancestors(key, top) if above in tree.leaves), None)
            (self._merges[leaf] if leaf else leaving).append(key)
        self._made = {
            key: made for key, made in self._made.items() if key in tree.leaves or key in tree.branches
        }
        arriving = workers.run(self.pipeline.column, sorted(set(tree.roots).difference(before.roots)))
        self._close(self._swap(leaving, arriving))

    def _tidy(self) -> bool:
        """True if it was due."""
        if is_due := self._gone > TIDY_AFTER:
            self.pipeline.forget_all_but(self.columns)
            self._gone = 0
        return is_due

    def _keep_within_memory(self) -> None:
        share = self.memory / self.extent.memory_limit
        if share > 1 and not self._merges and self.detail_share > plan.LEAST_DETAIL_SHARE:
            self.detail_share *= 0.85
            self._plan()
        elif share < 0.5 and self.detail_share < 1 and not self.waiting:
            self.detail_share = min(self.detail_share / 0.85, 1.0)
            self._plan()
