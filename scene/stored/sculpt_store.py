"""A terrain's sculpt in the .blend. `docs/format.md` is the specification.

The bricks sit on an empty mesh, because Blender copies the terrain's object at every change of a setting.
"""

import uuid
from collections import OrderedDict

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

    def encode(key: BrickKey) -> bytes | None:
        return None if sculpt[key] is UNTOUCHED else brick_codec.encode(sculpt[key])

    encoded = workers.run(encode, changed)
    store = terrains.ensure_own_store(terrain, "sculpt_store", ".Karst Sculpt")
    # The bricks are grouped in pages, because Blender finds a property by going through all the others.
    if "pages" not in store:
        store["pages"] = {}
    pages = store["pages"]
    for key, data in zip(changed, encoded, strict=True):
        page = _name(page_of(key))
        name = _name(key)
        if page not in pages:
            pages[page] = {}
        if name in pages[page]:
            del pages[page][name]  # assigning over bytes would cut them at the first zero
        if data:
            pages[page][name] = data
    store["resolution"] = sculpt.resolution
    store["revision"] = uuid.uuid4().hex
    _remember(store["revision"], sculpt)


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
    if not hasattr(pages, "values") or not all(hasattr(page, "items") for page in pages.values()):
        raise KarstError("its pages are missing")
    items = [item for page in pages.values() for item in page.items()]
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
