"""Ordinary, saved objects for a box."""

from collections.abc import Iterable, Iterator
from itertools import chain, product

import bpy
import numpy as np
from mathutils import Matrix

from ...core.basics.errors import KarstError
from ...core.basics.jobs import Job, Result, Steps
from ...core.basics.limits import MAX_BUILD_COLUMNS
from ...core.chunks import ColumnKey
from ...core.columns import Pipeline
from ...core.detail.plan import ViewSettings
from ...core.field.fine_relief import FineRelief
from ...core.mesh.attributes import ATTRIBUTES
from ...core.mesh.mesh import Mesh
from ..blender import meshes, stamps
from ..blender.space import Space, placement_of
from ..blender.stamps import BUILT_FROM, MADE_FROM
from ..blender.visibility import Placement
from ..look import inheriting, material, torches
from ..stored import snapshot

CHUNKS = "karst_chunks"  # an object property: its column's x and y, its first z, and the one past its last
CONTENTS = "karst_contents"  # another: a stamp of its mesh as it was built
BATCH = 96  # columns whose samples are held at once


def make_pipeline(
    terrain: bpy.types.Object, relief: FineRelief | None = None, *, water: bool = False, still: bool = False
) -> Pipeline:
    """For the terrain as the file holds it, with the torches that render. `still` leaves out keyed ones."""
    extent, lit_by = (
        ViewSettings.from_settings(terrain.karst),
        torches.read_torches(terrain, render=True, still=still),
    )
    return Pipeline(
        snapshot.read_field(terrain), *extent.meshing, lit_by, relief, extent.water_level if water else None
    )


def column_meshes(
    pipeline: Pipeline, keys: list[ColumnKey], heights: range | None = None
) -> Iterator[list[Mesh]]:
    return ([column.mesh for column in batch] for batch in pipeline.batches(keys, heights, BATCH))


class Build(Job[Result]):
    """A job whose result goes into the file. Its steps change nothing, and only `finish` does."""

    def __init__(self, terrain: bpy.types.Object, steps: Steps[Result]) -> None:
        super().__init__(steps)
        self._uid = terrain.session_uid
        self._is_finished = False

    def finish(self, terrain: bpy.types.Object) -> list[bpy.types.Object]:
        """Put the result into the file, and return the objects that it adds."""
        if getattr(terrain, "session_uid", None) != self._uid:
            raise KarstError("finish needs the object of the terrain that the work was planned for")
        if self._is_finished:
            raise KarstError("The work has already been finished")
        objects = self._store(terrain, self.result)
        self._is_finished = True
        return objects

    def _store(self, terrain: bpy.types.Object, result: Result) -> list[bpy.types.Object]:
        raise NotImplementedError


class BoxBuild(Build[dict[ColumnKey, Mesh]]):
    def __init__(self, terrain: bpy.types.Object, low: np.ndarray, high: np.ndarray) -> None:
        """`low` and `high` are in the terrain's space."""
        pipeline = make_pipeline(terrain)
        xs, ys, self._heights = pipeline.covering(low.tolist(), high.tolist())
        if len(xs) * len(ys) > MAX_BUILD_COLUMNS:
            raise KarstError(
                f"The build is too large: it needs over {MAX_BUILD_COLUMNS} columns of chunks. "
                "Choose a smaller region or a larger voxel size"
            )
        self._stamp = snapshot.ground_stamp(terrain)
        super().__init__(terrain, self._make(pipeline, [ColumnKey(0, x, y) for x, y in product(xs, ys)]))

    def _make(self, pipeline: Pipeline, keys: list[ColumnKey]) -> Steps[dict[ColumnKey, Mesh]]:
        """Mesh the columns, and return those that have any ground."""
        made: list[Mesh] = []
        for batch in column_meshes(pipeline, keys, self._heights):
            made += batch
            yield len(made) / len(keys)
        return {key: mesh for key, mesh in zip(keys, made, strict=True) if len(mesh.triangles)}

    def _store(self, terrain: bpy.types.Object, made: dict[ColumnKey, Mesh]) -> list[bpy.types.Object]:
        if not made:
            return []
        collection = new_collection(terrain, "Build", home_collection(terrain, bpy.context.scene))
        objects = add_objects(terrain, collection, {f"{key.x} {key.y}": mesh for key, mesh in made.items()})
        for obj, (key, mesh) in zip(objects, made.items(), strict=True):
            obj[MADE_FROM], obj[CONTENTS] = self._stamp, _digest(mesh)
            obj[CHUNKS] = key.x, key.y, self._heights.start, self._heights.stop
            adopt(obj, terrain)
        inheriting.pass_on(Placement(terrain), objects, hides=False)
        return objects


def home_collection(terrain: bpy.types.Object, scene: bpy.types.Scene) -> bpy.types.Collection:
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
    ground = material.ensure_material(terrain)
    objects = {meshes.new_object(f"{terrain.name} {name}"): mesh for name, mesh in named.items()}
    meshes.fill(objects, Space(terrain))
    for obj in objects:
        meshes.set_material(obj, ground)
        obj[BUILT_FROM] = terrain
        collection.objects.link(obj)
    return list(objects)


def adopt(obj: bpy.types.Object, terrain: bpy.types.Object) -> None:
    """Make a box build follow its terrain. Its own location stays that in the world, as with Ctrl+P."""
    obj.parent, obj.matrix_parent_inverse = terrain, placement_of(terrain).inverted_safe()


def in_place(terrain: bpy.types.Object, objects: Iterable[bpy.types.Object]) -> list[bpy.types.Object]:
    """Those of the terrain's box builds that lie where they were built. A moved one is the user's prop."""
    own = (obj for obj in objects if CHUNKS in obj and obj.get(BUILT_FROM) == terrain)
    return [obj for obj in own if _is_in_place(obj, terrain)]


def _is_in_place(obj: bpy.types.Object, terrain: bpy.types.Object) -> bool:
    if obj.parent == terrain and not obj.constraints:
        found = obj.matrix_parent_inverse @ obj.matrix_basis
        wanted = Matrix.Translation(np.array(obj[meshes.ORIGIN]) * terrain.karst.units_per_metre)
    else:
        found, wanted = placement_of(obj), Space(terrain).object_matrix(obj[meshes.ORIGIN])
    rounding = 1e-4 + 1e-6 * max(obj.location.length, wanted.translation.length)  # of float32
    return np.allclose(found, wanted, rtol=0, atol=rounding)


def current_builds(terrain: bpy.types.Object, built: list[bpy.types.Object]) -> set[bpy.types.Object]:
    """Return the box builds that still match the ground. A change elsewhere outdates none."""
    stamp = snapshot.ground_stamp(terrain)
    doubtful = [obj for obj in built if obj.get(MADE_FROM) != stamp and CONTENTS in obj]
    for heights in {range(*obj[CHUNKS][2:]) for obj in doubtful}:
        objects = [obj for obj in doubtful if range(*obj[CHUNKS][2:]) == heights]
        keys = [ColumnKey(0, *obj[CHUNKS][:2]) for obj in objects]
        batches = column_meshes(make_pipeline(terrain), list(dict.fromkeys(keys)), heights)
        digests = dict(zip(dict.fromkeys(keys), map(_digest, chain.from_iterable(batches)), strict=True))
        for obj, key in zip(objects, keys, strict=True):
            if obj[CONTENTS] == digests[key]:
                obj[MADE_FROM] = stamp
    return {obj for obj in built if obj.get(MADE_FROM) == stamp}


def _digest(mesh: Mesh) -> str:
    """Return a stamp of all in a mesh that renders show. They ignore its torch light."""
    attributes = map(mesh.attributes.get, ATTRIBUTES)
    parts = mesh.positions, mesh.triangles, mesh.light.sky, *attributes, mesh.materials
    return stamps.digest(mesh.origin, *(part for part in parts if part is not None))
