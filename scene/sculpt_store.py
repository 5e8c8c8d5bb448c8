"""A terrain's sculpt in the .blend. `docs/format.md` is the specification.

The bricks sit on an empty mesh, because Blender copies the terrain's object at every change of a setting.
"""

import uuid
from collections import OrderedDict

import bpy

from ..core import workers
from ..core.errors import KarstError
from ..core.field.field import Field
from ..core.sculpt import codec
from ..core.sculpt.bricks import Brick, BrickKey, Sculpt
from . import terrains

REMEMBERED = 48  # revisions; they share most bricks, and undo finds its revision here

_EMPTY = Sculpt()
_by_revision: OrderedDict[str, Sculpt] = OrderedDict()


def field_of(terrain: bpy.types.Object) -> Field:
    """A snapshot of the terrain as the file holds it now."""
    terrains.check_readable(terrain)
    return Field(terrain.karst.landform, load(terrain))


def load(terrain: bpy.types.Object) -> Sculpt:
    store = terrain.karst.sculpt_store
    if store is None:
        return _EMPTY
    revision = str(store.get("revision"))
    if revision in _by_revision:
        return _remember(revision, _by_revision[revision])
    try:
        return _remember(revision, _decode(store))
    except KarstError as error:
        raise KarstError(
            f"The sculpt of '{terrain.name}' is damaged, and is left as it is: {error}"
        ) from error


def save(terrain: bpy.types.Object, sculpt: Sculpt) -> None:
    terrains.check_editable(terrain)
    settings, changed = terrain.karst, sculpt.differences(load(terrain))
    if not changed:
        return
    encoded = workers.run(lambda key: codec.encode(sculpt[key]), changed)
    if settings.sculpt_store is None:
        settings.sculpt_store = bpy.data.meshes.new(".Karst Sculpt")
        settings.sculpt_store["bricks"] = {}
    elif settings.sculpt_store.users > 1 or settings.sculpt_store.library:  # shared with a duplicate
        settings.sculpt_store = settings.sculpt_store.copy()
    store, bricks = settings.sculpt_store, settings.sculpt_store["bricks"]
    for key, data in zip(changed, encoded, strict=True):
        name = ",".join(map(str, key))
        if name in bricks:
            del bricks[name]  # assigning over bytes would cut them at the first zero
        bricks[name] = data
    store["resolution"], store["revision"] = sculpt.resolution, uuid.uuid4().hex
    _remember(store["revision"], sculpt)


def forget() -> None:
    _by_revision.clear()


def _remember(revision: str, sculpt: Sculpt) -> Sculpt:
    _by_revision[revision] = sculpt
    _by_revision.move_to_end(revision)
    if len(_by_revision) > REMEMBERED:
        _by_revision.popitem(last=False)
    return sculpt


def _decode(store: bpy.types.Mesh) -> Sculpt:
    resolution, bricks = store.get("resolution"), store.get("bricks")
    if not isinstance(resolution, float) or not 1 / 16 <= resolution <= 16 or not hasattr(bricks, "items"):
        raise KarstError("its resolution or its list of bricks is missing")
    return Sculpt(resolution).updated(dict(workers.run(_decode_brick, list(bricks.items()))))


def _decode_brick(item: tuple[str, bytes]) -> tuple[BrickKey, Brick]:
    name, data = item
    try:
        x, y, z = map(int, name.split(","))
        return (x, y, z), codec.decode(data)
    except (KarstError, ValueError, TypeError) as error:
        raise KarstError(f"brick {name}: {error}") from error
