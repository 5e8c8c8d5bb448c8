"""Ordinary, saved objects for a box or for what a camera sees."""

import math
import time
from collections.abc import Iterable
from itertools import product

import bpy
import numpy as np

from ..core import plan, workers
from ..core.chunks import ColumnKey
from ..core.columns import Pipeline
from ..core.errors import KarstError
from ..core.limits import MAX_BUILD_COLUMNS
from ..core.mesh.mesh import Mesh
from ..core.mesh.rings import far_rings, snapped_centre, without_covered
from ..core.stream import Extent
from . import live, material, meshes, pool, sculpt_store, torches
from .space import Space, WorldView

BUILT_FROM = "karst_terrain"  # a collection property
BATCH = 96  # columns whose samples are held at once


def has_render_build(terrain: bpy.types.Object) -> bool:
    """Whether built objects stand in for the streamed ones in renders."""
    return any(
        collection.get(BUILT_FROM) == terrain
        and collection.objects
        and collection.users
        and not collection.hide_render
        for collection in bpy.data.collections
    )


def pipeline_of(terrain: bpy.types.Object) -> Pipeline:
    """For the terrain as the file holds it, with the torches that render."""
    meshing = Extent.of(terrain.karst).meshing
    return Pipeline(sculpt_store.field_of(terrain), *meshing, torches.of(terrain, render=True))


class Build:
    """Work in slices, so that an operator can show progress and cancel. Only `finish` changes the file."""

    def __init__(self, terrain: bpy.types.Object) -> None:
        self._pipeline = pipeline_of(terrain)
        self._keys: list[ColumnKey] = []
        self._heights: range | None = None
        self._far: tuple[tuple[float, float], float] | None = None  # the rings' centre and radius
        self._meshes: list[Mesh] = []

    @classmethod
    def of_box(cls, terrain: bpy.types.Object, low: np.ndarray, high: np.ndarray) -> "Build":
        """`low` and `high` are in the terrain's space."""
        build = cls(terrain)
        xs, ys, build._heights = build._pipeline.covering(low.tolist(), high.tolist())
        _check_size(len(xs) * len(ys))
        build._keys = [ColumnKey(0, x, y) for x, y in product(xs, ys)]
        return build

    @classmethod
    def of_views(cls, terrain: bpy.types.Object, views: Iterable[WorldView]) -> "Build":
        build, space, settings = cls(terrain), Space(terrain), terrain.karst
        width, field = build._pipeline.width(), build._pipeline.field
        keys: set[ColumnKey] = set()
        centres = []
        for view in views:
            focus = plan.focus(field, space.view(view), settings.detail_radius * width, settings.far_radius)
            keys.update(plan.columns_in(focus.discs, width))
            centres.append(focus.centre)
            _check_size(len(keys))
        low, high = np.min(centres, axis=0), np.max(centres, axis=0)
        build._keys = sorted(keys)
        build._far = (
            snapped_centre(*((low + high) / 2).tolist()),
            settings.far_radius + math.dist(low, high) / 2,
        )
        return build

    @property
    def progress(self) -> float:
        return len(self._meshes) / len(self._keys)

    def work(self, seconds: float = math.inf) -> bool:
        """True when all is ready for `finish`."""
        deadline = time.perf_counter() + seconds
        while (keys := self._keys[len(self._meshes) :][:BATCH]) and time.perf_counter() < deadline:
            self._pipeline.forget_all_but(keys)
            self._pipeline.prepare(keys, self._heights)
            self._meshes += workers.run(lambda key: self._pipeline.column(key, self._heights).mesh, keys)
        return not keys

    def finish(self, terrain: bpy.types.Object) -> list[bpy.types.Object]:
        named = [
            (f"{terrain.name} {key.x} {key.y}", mesh)
            for key, mesh in zip(self._keys, self._meshes, strict=True)
        ]
        if self._far:
            rings = far_rings(self._pipeline.field, *self._far)
            named.append(
                (
                    f"{terrain.name} Far",
                    without_covered(rings, [key[1:] for key in self._keys], self._pipeline.width()),
                )
            )
        named = [(name, mesh) for name, mesh in named if len(mesh.triangles)]
        if not named:
            return []
        collection = _emptied_render_collection(terrain) if self._far else _new_collection(terrain, "Build")
        space, ground, objects = Space(terrain), material.of(terrain), []
        for name, mesh in named:
            obj = meshes.new_object(name)
            meshes.fill(obj, mesh, space)
            meshes.set_material(obj, ground)
            collection.objects.link(obj)
            objects.append(obj)
        for obj in pool.objects(terrain)[:1]:
            obj.users_collection[0].hide_render = True
        live.wake()
        return objects


def _check_size(columns: int) -> None:
    if columns > MAX_BUILD_COLUMNS:
        raise KarstError(
            f"The build is too large: it needs over {MAX_BUILD_COLUMNS} columns of chunks. "
            "Choose a smaller region or a larger voxel size"
        )


def _new_collection(terrain: bpy.types.Object, suffix: str) -> bpy.types.Collection:
    collection = bpy.data.collections.new(f"{terrain.name} {suffix}")
    collection[BUILT_FROM] = terrain
    bpy.context.scene.collection.children.link(collection)
    return collection


def _emptied_render_collection(terrain: bpy.types.Object) -> bpy.types.Collection:
    """A camera's build replaces the last one: two would overlap all the way to the horizon."""
    for collection in bpy.context.scene.collection.children_recursive:
        if collection.get(BUILT_FROM) == terrain and collection.get("karst_for_camera"):
            meshes.remove([obj for obj in collection.objects if meshes.ORIGIN in obj])
            return collection
    collection = _new_collection(terrain, "Render")
    collection["karst_for_camera"] = True
    return collection
