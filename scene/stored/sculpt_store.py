"""A terrain's sculpt in the .blend. `docs/format.md` is the specification.

The bricks sit on empty meshes, because Blender copies the terrain's object at every change of a setting.
Each page of them has its own mesh, since undo reads all of a datablock again if any of it has changed.
"""

import uuid
from collections import OrderedDict
from itertools import accumulate, pairwise
from typing import Any

import bpy

from ...core.basics import workers
from ...core.basics.errors import KarstError
from ...core.layers import brick_codec
from ...core.layers.bricks import UNTOUCHED, Brick, BrickKey, Sculpt, page_of
from ..session import signals, terrains

REMEMBERED = 48  # revisions that stay decoded, so that undo finds its own. They share most of their bricks.

_EMPTY = Sculpt()
_by_revision: OrderedDict[str, Sculpt] = OrderedDict()


def load(terrain: bpy.types.Object) -> Sculpt:
    """Return a terrain's stored sculpt, which is decoded only if its revision is not cached."""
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
    """Store a sculpt as the terrain's, under a new revision. Only the bricks that differ are written."""
    terrains.check_editable(terrain)
    if not (changed := sculpt.differences(load(terrain))):
        return

    def encode(key: BrickKey) -> bytes:
        return b"" if sculpt[key] is UNTOUCHED else brick_codec.encode(sculpt[key])

    encoded = workers.run(encode, changed)
    store = terrains.ensure_own_store(terrain, "sculpt_store", ".Karst Sculpt")
    if "pages" not in store:
        store["pages"] = {}
    pages = store["pages"]
    # Those of format 1 become meshes too, or undo would still read them with the store.
    due = {name: _read_page(page) for name, page in pages.items() if not isinstance(page, bpy.types.Mesh)}
    for key, data in zip(changed, encoded, strict=True):
        name = _name(page_of(key))
        if name not in due:
            due[name] = _read_page(pages[name]) if name in pages else {}
        due[name][_name(key)] = data
    for name, bricks in due.items():
        _write_page(_ensure_own_page(pages, name), bricks)
    store["resolution"] = sculpt.resolution
    store["revision"] = uuid.uuid4().hex
    _remember(store["revision"], sculpt)


def _ensure_own_page(pages: Any, name: str) -> bpy.types.Mesh:
    """Return the mesh of a page, to be written anew. One that is missing or shared is replaced."""
    page = pages.get(name)
    if not isinstance(page, bpy.types.Mesh) or terrains.is_shared(page):
        pages.pop(name, None)
        pages[name] = page = bpy.data.meshes.new(".Karst Sculpt Page")
    return page


def _write_page(page: bpy.types.Mesh, bricks: dict[str, bytes]) -> None:
    """Store bricks by their names, apart from empty ones. They share one property, since each slows undo."""
    bricks = {name: data for name, data in bricks.items() if data}
    page["names"] = " ".join(bricks)
    page["ends"] = [0, *accumulate(map(len, bricks.values()))]
    page.pop("data", None)  # assigning over bytes would cut them at the first zero
    page["data"] = b"".join(bricks.values())


def _read_page(page: Any) -> dict[str, bytes]:
    """Return a page's encoded bricks by their names. In format 1, a page is a group of just those."""
    try:
        if not isinstance(page, bpy.types.Mesh):
            return dict(page.items())
        data = page["data"]
        parts = [data[start:end] for start, end in pairwise(page["ends"])]
        return dict(zip(page["names"].split(), parts, strict=True))
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise KarstError("one of its pages is missing or incomplete") from error


def _name(key: tuple[int, ...]) -> str:
    """Return the name of the property for a brick or a page: its key as "x,y,z"."""
    return ",".join(map(str, key))


def forget(keeping: frozenset[int] = frozenset()) -> None:
    """Free all cached revisions but the present ones of the terrains with these `session_uid`s."""
    stores = (terrain.karst.sculpt_store for terrain in filter(None, map(terrains.find, keeping)))
    in_use = {str(store.get("revision")) for store in stores if store}
    for revision in _by_revision.keys() - in_use:
        del _by_revision[revision]


def _remember(revision: str, sculpt: Sculpt) -> Sculpt:
    """Cache a sculpt as the most recently used revision, and return it."""
    _by_revision[revision] = sculpt
    _by_revision.move_to_end(revision)
    if len(_by_revision) > REMEMBERED:
        _by_revision.popitem(last=False)
    return sculpt


def _decode(store: bpy.types.Mesh) -> Sculpt:
    """Return the sculpt that a store holds, or raise what is wrong with it."""
    resolution = store.get("resolution")
    pages = store.get("pages")
    if resolution not in (1.0, 0.5, 0.25):
        raise KarstError("its resolution is missing or unknown")
    if not hasattr(pages, "values"):
        raise KarstError("its pages are missing")
    items = [item for page in pages.values() for item in _read_page(page).items()]
    return Sculpt(float(resolution)).updated(dict(workers.run(_decode_brick, items)))


def _decode_brick(item: tuple[str, bytes]) -> tuple[BrickKey, Brick]:
    """Return the key and the brick for a page's property, which is given as its name and its bytes."""
    name, data = item
    try:
        x, y, z = map(int, name.split(","))
        return (x, y, z), brick_codec.decode(data)
    except (KarstError, ValueError, TypeError) as error:
        raise KarstError(f"brick {name}: {error}") from error


signals.freeing.connect(forget)
