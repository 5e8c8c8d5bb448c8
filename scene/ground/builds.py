"""Builds the ground in a box as ordinary objects that are saved with the file, one for each column."""

import hashlib
from collections.abc import Iterable, Iterator
from itertools import chain, product

import bpy
import numpy as np
from mathutils import Matrix

from ...core.basics import workers
from ...core.basics.errors import KarstError
from ...core.basics.jobs import Job, Result, Steps
from ...core.basics.limits import MAX_BUILD_COLUMNS
from ...core.column_grid import ColumnKey
from ...core.columns import Pipeline
from ...core.detail.plan import ViewSettings
from ...core.field.fine_relief import FineRelief
from ...core.mesh.attributes import ATTRIBUTES
from ...core.mesh.grid import CHUNK
from ...core.mesh.mesh import Mesh
from ...core.mesh.parts import WHOLE, Part, SampleBox, chunk_ranges, samples_covering
from ...core.visible import VisiblePipeline
from ..blender import meshes
from ..blender.space import Space, placement_of
from ..blender.stamps import BUILT_FROM, MADE_FROM
from ..blender.visibility import Placement
from ..look import inheriting, material, torches
from ..stored import snapshot

# Properties of a box build's object.
CHUNKS = "karst_chunks"  # its column's x and y, the z of its first chunk, and the z past its last
SAMPLES = "karst_samples"  # the `SampleBox` of its whole build. Without it, it has whole chunks.
CONTENTS = "karst_contents"  # a stamp of its mesh as it was built

BATCH = 96  # columns whose samples are held at once


def make_pipeline(
    terrain: bpy.types.Object, relief: FineRelief | None = None, *, water: bool = False, still: bool = False
) -> VisiblePipeline:
    """Make a pipeline that meshes the terrain as the file holds it, lit by the torches that render.

    With `water` it also makes the water's surface. `still` leaves out the torches that are animated.
    """
    settings = ViewSettings.from_settings(terrain.karst)
    lights = torches.read_torches(terrain, render=True, still=still)
    water_level = settings.water_level if water else None
    return VisiblePipeline(snapshot.read_field(terrain), *settings.meshing, lights, relief, water_level)


def column_meshes(pipeline: Pipeline, keys: list[ColumnKey], part: Part = WHOLE) -> Iterator[list[Mesh]]:
    """Return the meshes of these columns, a batch at a time, as far as they lie in a part of the ground."""
    return ([column.mesh for column in batch] for batch in pipeline.batches(keys, part, BATCH))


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
        """Write the result to the file, and return the objects that it adds. Each subclass supplies this."""
        raise NotImplementedError


class BoxBuild(Build[dict[ColumnKey, Mesh]]):
    """A job that meshes the columns in a box. Finishing it adds an object for each that has any ground."""

    def __init__(self, terrain: bpy.types.Object, low: np.ndarray, high: np.ndarray) -> None:
        """Plan the build. The box's corners `low` and `high` are in the terrain's space."""
        pipeline = make_pipeline(terrain)
        self._box = samples_covering(low.tolist(), high.tolist(), pipeline.voxel(0))
        xs, ys, self._heights = chunk_ranges(self._box)
        if len(xs) * len(ys) > MAX_BUILD_COLUMNS:
            raise KarstError(
                f"The build is too large: it needs over {MAX_BUILD_COLUMNS} columns of chunks. "
                "Choose a smaller region or a larger voxel size"
            )
        self._stamp = snapshot.ground_stamp(terrain)
        keys = [ColumnKey(0, x, y) for x, y in product(xs, ys)]
        super().__init__(terrain, self._mesh_columns(pipeline, keys))

    def _mesh_columns(self, pipeline: Pipeline, keys: list[ColumnKey]) -> Steps[dict[ColumnKey, Mesh]]:
        """Mesh the columns, and return those that have any ground."""
        done: list[Mesh] = []
        for batch in column_meshes(pipeline, keys, Part(self._box)):
            done += batch
            yield len(done) / len(keys)
        return {key: mesh for key, mesh in zip(keys, done, strict=True) if len(mesh.triangles)}

    def _store(self, terrain: bpy.types.Object, result: dict[ColumnKey, Mesh]) -> list[bpy.types.Object]:
        if not result:
            return []
        collection = new_collection(terrain, "Build", home_collection(terrain, bpy.context.scene))
        objects = add_objects(terrain, collection, {f"{key.x} {key.y}": mesh for key, mesh in result.items()})
        digests = workers.run(_digest, list(result.values()))
        for obj, key, contents in zip(objects, result, digests, strict=True):
            obj[MADE_FROM] = self._stamp
            obj[CONTENTS] = contents
            obj[CHUNKS] = key.x, key.y, self._heights.start, self._heights.stop
            obj[SAMPLES] = np.ravel(self._box).astype(float).tolist()  # whole numbers would have 32 bits
            parent_to_terrain(obj, terrain)
        inheriting.pass_on(Placement(terrain), objects, hides=False)
        return objects


def home_collection(terrain: bpy.types.Object, scene: bpy.types.Scene) -> bpy.types.Collection:
    """Return the collection to put a terrain's built objects in.

    It is the terrain's own, so that view layers treat both alike, or else the scene's if that is linked.
    """
    in_scene = {scene.collection, *scene.collection.children_recursive}
    for collection in terrain.users_collection:
        if collection in in_scene and not collection.library and not collection.override_library:
            return collection
    return scene.collection


def new_collection(
    terrain: bpy.types.Object, suffix: str, parent: bpy.types.Collection
) -> bpy.types.Collection:
    """Make a collection within `parent`, which is named after the terrain and marked as built from it."""
    collection = bpy.data.collections.new(f"{terrain.name} {suffix}")
    collection[BUILT_FROM] = terrain
    parent.children.link(collection)
    return collection


def add_objects(
    terrain: bpy.types.Object, collection: bpy.types.Collection, named: dict[str, Mesh]
) -> list[bpy.types.Object]:
    """Add an object with the terrain's material to the collection for each named mesh, and return them."""
    ground_material = material.ensure_material(terrain)
    objects = {meshes.new_object(f"{terrain.name} {name}"): mesh for name, mesh in named.items()}
    meshes.fill(objects, Space(terrain))
    for obj in objects:
        meshes.set_material(obj, ground_material)
        obj[BUILT_FROM] = terrain
        collection.objects.link(obj)
    return list(objects)


def parent_to_terrain(obj: bpy.types.Object, terrain: bpy.types.Object) -> None:
    """Make a box build the terrain's child. As with Ctrl+P, its own location stays that in the world."""
    parent_inverse = placement_of(terrain).inverted_safe()
    obj.parent = terrain
    obj.matrix_parent_inverse = parent_inverse


def unmoved_builds(terrain: bpy.types.Object, objects: Iterable[bpy.types.Object]) -> list[bpy.types.Object]:
    """Return those objects that are the terrain's box builds and still lie where they were built.

    A build that has been moved counts as a prop of the user's.
    """
    own = (obj for obj in objects if CHUNKS in obj and obj.get(BUILT_FROM) == terrain)
    return [obj for obj in own if _is_in_place(obj, terrain)]


def _is_in_place(obj: bpy.types.Object, terrain: bpy.types.Object) -> bool:
    """Return whether a box build has the transform that it was built with, relative to its terrain."""
    if obj.parent == terrain and not obj.constraints:
        found = obj.matrix_parent_inverse @ obj.matrix_basis
        wanted = Matrix.Translation(np.array(obj[meshes.ORIGIN]) * terrain.karst.units_per_metre)
    else:
        found = placement_of(obj)
        wanted = Space(terrain).object_matrix(obj[meshes.ORIGIN])
    # The error of float32 grows with the distance from the origin.
    rounding = 1e-4 + 1e-6 * max(obj.location.length, wanted.translation.length)
    return np.allclose(found, wanted, rtol=0, atol=rounding)


def current_builds(terrain: bpy.types.Object, built: list[bpy.types.Object]) -> set[bpy.types.Object]:
    """Return the box builds that still match the ground.

    A change elsewhere must not outdate a build. So the column of one with an old stamp is meshed again,
    and if that gives the same mesh, the build gets the present stamp.
    """
    stamp = snapshot.ground_stamp(terrain)
    doubtful = [obj for obj in built if obj.get(MADE_FROM) != stamp and CONTENTS in obj]
    for box in set(map(box_of, doubtful)):
        objects = [obj for obj in doubtful if box_of(obj) == box]
        keys = list(dict.fromkeys(map(_column_of, objects)))
        remade = chain.from_iterable(column_meshes(make_pipeline(terrain), keys, Part(box)))
        digests = dict(zip(keys, map(_digest, remade), strict=True))
        for obj in objects:
            if obj[CONTENTS] == digests[_column_of(obj)]:
                obj[MADE_FROM] = stamp
    return {obj for obj in built if obj.get(MADE_FROM) == stamp}


def _column_of(build: bpy.types.Object) -> ColumnKey:
    x, y, _, _ = build[CHUNKS]
    return ColumnKey(0, x, y)


def box_of(build: bpy.types.Object) -> SampleBox:
    """Return a box of samples. The build has the faces of those that lie in its column."""
    if SAMPLES in build:
        west, south, bottom, east, north, top = map(int, build[SAMPLES])
        return (west, south, bottom), (east, north, top)
    _, _, start, stop = build[CHUNKS]
    return Part.between(start * CHUNK, stop * CHUNK).box


def _digest(mesh: Mesh) -> str:
    """Return a stamp of everything in a mesh that renders show, which leaves out its torch light."""
    attributes = map(mesh.attributes.get, ATTRIBUTES)
    parts = mesh.positions, mesh.triangles, mesh.light.sky, *attributes, mesh.materials
    # The core gives the same bits everywhere, so this skips the slow rounding of `stamps.digest`.
    digest = hashlib.sha256(repr(mesh.origin).encode())
    for part in parts:
        if part is not None:
            digest.update(np.ascontiguousarray(part).data)
    return digest.hexdigest()
