"""Ordinary, saved objects for a box."""

import math
import time
from collections.abc import Iterable, Iterator
from itertools import product

import bpy
import numpy as np

from ..core.chunks import ColumnKey
from ..core.columns import Pipeline
from ..core.errors import KarstError
from ..core.field.fine_relief import FineRelief
from ..core.limits import MAX_BUILD_COLUMNS
from ..core.mesh.mesh import Mesh
from ..core.plan import Extent
from . import material, meshes, snapshot, stamps, torches
from .space import Space, placement_of
from .stamps import BUILT_FROM, MADE_FROM

CHUNKS = "karst_chunks"  # an object property: its column's x and y, its first z, and the one past its last
BATCH = 96  # columns whose samples are held at once


def pipeline_of(
    terrain: bpy.types.Object, relief: FineRelief | None = None, *, water: bool = False
) -> Pipeline:
    """For the terrain as the file holds it, with the torches that render."""
    extent, lit_by = Extent.of(terrain.karst), torches.of(terrain, render=True)
    return Pipeline(
        snapshot.field_of(terrain), *extent.meshing, lit_by, relief, extent.water_level if water else None
    )


def column_meshes(
    pipeline: Pipeline, keys: list[ColumnKey], heights: range | None = None
) -> Iterator[list[Mesh]]:
    return ([column.mesh for column in batch] for batch in pipeline.batches(keys, heights, BATCH))


class Build:
    """Work in slices, so that an operator can show progress and cancel. Only `finish` changes the file."""

    steps: Iterator[float]  # yields the progress

    def work(self, seconds: float = math.inf) -> bool:
        """True when all is ready for `finish`."""
        deadline = time.perf_counter() + seconds
        return all(time.perf_counter() < deadline for _ in self.steps)

    def finish(self, terrain: bpy.types.Object) -> list[bpy.types.Object]:
        raise NotImplementedError


class BoxBuild(Build):
    def __init__(self, terrain: bpy.types.Object, low: np.ndarray, high: np.ndarray) -> None:
        """`low` and `high` are in the terrain's space."""
        pipeline = pipeline_of(terrain)
        xs, ys, self._heights = pipeline.covering(low.tolist(), high.tolist())
        if len(xs) * len(ys) > MAX_BUILD_COLUMNS:
            raise KarstError(
                f"The build is too large: it needs over {MAX_BUILD_COLUMNS} columns of chunks. "
                "Choose a smaller region or a larger voxel size"
            )
        self._keys, self._stamp = [ColumnKey(0, x, y) for x, y in product(xs, ys)], stamps.of_shape(terrain)
        self._meshes: list[Mesh] = []
        self.steps = self._make(pipeline)

    def _make(self, pipeline: Pipeline) -> Iterator[float]:
        for batch in column_meshes(pipeline, self._keys, self._heights):
            self._meshes += batch
            yield len(self._meshes) / len(self._keys)

    def finish(self, terrain: bpy.types.Object) -> list[bpy.types.Object]:
        made = {key: mesh for key, mesh in zip(self._keys, self._meshes, strict=True) if len(mesh.triangles)}
        if not made:
            return []
        collection = new_collection(terrain, "Build", bpy.context.scene.collection)
        objects = add_objects(terrain, collection, {f"{key.x} {key.y}": mesh for key, mesh in made.items()})
        for obj, key in zip(objects, made, strict=True):
            obj[MADE_FROM], obj[CHUNKS] = self._stamp, (key.x, key.y, self._heights.start, self._heights.stop)
        return objects


def home_of(terrain: bpy.types.Object, scene: bpy.types.Scene) -> bpy.types.Collection:
    """The terrain's own collection, so that view layers treat the two alike."""
    inside = {scene.collection, *scene.collection.children_recursive}
    return next(
        (
            home
            for home in terrain.users_collection
            if home in inside and not home.library and not home.override_library
        ),
        scene.collection,
    )


def new_collection(
    terrain: bpy.types.Object, suffix: str, parent: bpy.types.Collection
) -> bpy.types.Collection:
    collection = bpy.data.collections.new(f"{terrain.name} {suffix}")
    collection[BUILT_FROM] = terrain
    parent.children.link(collection)
    return collection


def add_objects(
    terrain: bpy.types.Object, collection: bpy.types.Collection, named: dict[str, Mesh]
) -> list[bpy.types.Object]:
    ground = material.of(terrain)
    objects = {meshes.new_object(f"{terrain.name} {name}"): mesh for name, mesh in named.items()}
    meshes.fill(objects, Space(terrain))
    for obj in objects:
        meshes.set_material(obj, ground)
        obj[BUILT_FROM] = terrain
        collection.objects.link(obj)
    return list(objects)


def in_place(terrain: bpy.types.Object, objects: Iterable[bpy.types.Object]) -> list[bpy.types.Object]:
    """Those of the terrain's box builds that lie where they were built. A moved one is the user's prop."""
    space = Space(terrain)
    return [
        obj
        for obj in objects
        if CHUNKS in obj
        and obj.get(BUILT_FROM) == terrain
        and np.allclose(placement_of(obj), space.object_matrix(obj[meshes.ORIGIN]), rtol=1e-6, atol=1e-4)
    ]
