"""The columns and rings round a moving view, kept current in slices of time."""

from typing import Any, NamedTuple

from . import plan, workers
from .changes import changed_boxes
from .chunks import ColumnKey
from .columns import Column, Pipeline
from .field.field import Field
from .light.torches import Torch
from .look import SNOW_LINE
from .mesh.mesh import Mesh
from .mesh.rings import far_rings, snapped_centre, without_covered
from .styles import STYLES


class Extent(NamedTuple):
    voxel_size: float  # m
    detail_radius: int  # chunks
    far_radius: float  # m
    style: str = "SMOOTH"
    snow_line: float = SNOW_LINE

    @classmethod
    def of(cls, settings: Any) -> "Extent":
        return cls(*(getattr(settings, name) for name in cls._fields))

    @property
    def meshing(self) -> tuple[float, str, float]:
        """What a `Pipeline` needs of it."""
        return self.voxel_size, self.style, self.snow_line if STYLES[self.style].blocky else SNOW_LINE


class Stream:
    def __init__(
        self, field: Field, extent: Extent, view: plan.View, torches: frozenset[Torch] = frozenset()
    ) -> None:
        self.extent, self.view, self.torches = extent, view, torches
        self.pipeline = Pipeline(field, *extent.meshing, torches)
        self.columns: dict[ColumnKey, Column] = {}
        self._missing: list[ColumnKey] = []
        self._unlit: set[ColumnKey] = set()
        self._rings_for: tuple | None = None
        self._cut: tuple[tuple, Mesh] | None = None
        self.rings: Mesh
        self._plan()

    @property
    def waiting(self) -> int:
        return len(self._missing) + len(self._unlit)

    def rings_round_columns(self) -> Mesh:
        """The rings as a plain mesh, without their faces over the loaded columns."""
        cut_for = self.rings.serial, frozenset(self.columns)
        if self._cut is None or self._cut[0] != cut_for:
            self._cut = (
                cut_for,
                without_covered(self.rings, [key[1:] for key in self.columns], self.pipeline.width()),
            )
        return self._cut[1]

    def follow(
        self, field: Field, extent: Extent, view: plan.View, torches: frozenset[Torch] = frozenset()
    ) -> None:
        """Take up new settings, edits, torches and view. Afterwards no column has an outdated shape."""
        replan = (extent, view) != (self.extent, self.view)
        afresh = (field.landform, extent.meshing) != (self.pipeline.field.landform, self.extent.meshing)
        changed = (field, torches) != (self.pipeline.field, self.torches)
        self.extent, self.view, self.torches = extent, view, torches
        if afresh:
            self.pipeline, self.columns, self._unlit = Pipeline(field, *extent.meshing, torches), {}, set()
            replan = True
        elif changed:
            self._reshape(field)
        if replan:
            self._plan()

    def work(self, deadline: float) -> None:
        """Relight and load columns, starting none after `deadline` (perf_counter)."""

        def make(key: ColumnKey) -> Column:
            return (
                self.pipeline.relit(self.columns[key]) if key in self.columns else self.pipeline.column(key)
            )

        made = workers.run(make, [*self._unlit, *self._missing], deadline)
        self.columns.update((column.key, column) for column in made)
        self._unlit.difference_update(column.key for column in made)
        self._missing = [key for key in self._missing if key not in self.columns]

    def _reshape(self, field: Field) -> None:
        """All of an edit's columns change at once, whatever the time, so that no crack shows."""
        old, self.pipeline = self.pipeline, Pipeline(field, *self.extent.meshing, self.torches)
        boxes = changed_boxes(old.field, field)
        self.pipeline.inherit(old, boxes)
        keys = self.pipeline.reshaped_by(boxes, list(self.columns))
        self.pipeline.prepare(keys)
        keys = [key for key in keys if not self.pipeline.keeps_shape(self.columns[key])]
        made = workers.run(self.pipeline.column, keys)
        self.columns.update(zip(keys, made, strict=True))
        self._unlit = (self._unlit | self.pipeline.relit_since(old, boxes, list(self.columns))).difference(
            keys
        )

    def _plan(self) -> None:
        field, width = self.pipeline.field, self.pipeline.width()
        self.focus = plan.focus(field, self.view, self.extent.detail_radius * width, self.extent.far_radius)
        wanted = plan.columns_in(self.focus.discs, width)
        # Columns leave a little further out than they arrive, so that none flickers at the edge.
        if leaving := self.columns.keys() - set(plan.columns_in(self.focus.discs, width, slack=width / 2)):
            self.columns = {key: column for key, column in self.columns.items() if key not in leaving}
            self._unlit -= leaving
            self.pipeline.forget_all_but(self.columns)
        self._missing = [key for key in wanted if key not in self.columns]
        centre = snapped_centre(*self.focus.centre)
        if (rings_for := (field.landform, centre, self.extent.far_radius)) != self._rings_for:
            self.rings, self._rings_for = far_rings(field, centre, self.extent.far_radius), rings_for
