"""A heightmap in the .blend: on a mesh without geometry, which never changes. See `docs/format.md`."""

import uuid
from weakref import WeakValueDictionary

import bpy

from ...core.basics.errors import KarstError
from ...core.layers import heightmap_codec
from ...core.layers.heightmap import Heights

_by_revision: WeakValueDictionary[str, Heights] = WeakValueDictionary()  # decoded maps, while they are in use
_latest: list[Heights] = []  # keeps the last decoded map alive while its layer is off or undone


def make_store(header: bytes, strips: list[bytes]) -> bpy.types.Mesh:
    """Make the store for an encoded heightmap."""
    store = bpy.data.meshes.new(".Karst Heightmap")
    store["revision"] = uuid.uuid4().hex
    store["header"] = header
    store["strips"] = {str(number): strip for number, strip in enumerate(strips)}
    return store


def load(store: object, owner: str) -> tuple[str, Heights]:
    """Return a store's revision, which identifies its content, and its heights. Errors name the `owner`."""
    try:
        if not isinstance(store, bpy.types.Mesh) or not hasattr(store.get("strips"), "get"):
            raise KarstError("its data is missing")
        revision = str(store.get("revision"))
        if (heights := _by_revision.get(revision)) is None:
            heights = _by_revision[revision] = heightmap_codec.decode(
                store.get("header"), lambda number: store["strips"].get(str(number))
            )
            _latest[:] = [heights]
    except KarstError as error:
        raise KarstError(f"The heightmap '{owner}' is damaged, and is left as it is: {error}") from error
    return revision, heights


def forget(*, is_all: bool) -> None:
    """Free the maps that no layer holds. With `is_all`, the others too are read from the file again."""
    _latest.clear()
    if is_all:
        _by_revision.clear()
