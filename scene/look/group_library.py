"""Keeps Karst's stock node groups in a small .blend in the cache. Loads no numba.

Blender updates a whole tree after each new node, so appending the groups takes an eighth of the time that
building them does.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path
from tempfile import TemporaryDirectory

import bpy

from ...core.basics import kernel_cache
from ..blender.node_groups import ROLE
from . import material_groups, plant_models


@cache
def _entry_name() -> str:
    """Return the name of the cache's entry, which covers all that the groups are made from but the core."""
    folder = Path(__file__).parent
    sources = [
        path.read_bytes() for path in sorted((*folder.glob("*.py"), *folder.parent.glob("blender/node*.py")))
    ]
    return f"groups-{kernel_cache.digest(bpy.app.version, os.environ.get('OCIO'), sources)}"


def _own_blocks() -> list[bpy.types.ID]:
    """Return the file's node groups and images that Karst made."""
    return [block for block in (*bpy.data.node_groups, *bpy.data.images) if ROLE in block]


def _build_and_store() -> None:
    groups = {
        material_groups.ensure_surface_group({}),
        material_groups.ensure_shading_group(),
        material_groups.ensure_water_group(),
        plant_models.ensure_detail_group(),
    }
    with suppress(OSError), TemporaryDirectory() as folder:  # a cache that cannot be written only costs time
        path = Path(folder, "groups.blend")
        bpy.data.libraries.write(str(path), groups)
        kernel_cache.write(_entry_name(), path.read_bytes())


def _append(data: bytes) -> None:
    """Append all groups of a .blend, and leave no trace of where they came from."""
    libraries = set(bpy.data.libraries)
    with TemporaryDirectory() as folder:
        path = Path(folder, "groups.blend")
        path.write_bytes(data)
        # An appended datablock would remember its file's path. One that is linked and made local does not.
        with bpy.data.libraries.load(str(path), link=True) as (source, target):
            target.node_groups = source.node_groups
    users = bpy.data.user_map(subset=_own_blocks(), value_types={"NODETREE"})
    # Users come first, because a block that a linked group still used would be copied.
    for block in TopologicalSorter(users).static_order():
        block.make_local()
    bpy.data.batch_remove(set(bpy.data.libraries) - libraries)


@contextmanager
def at_hand() -> Iterator[None]:
    """Have the stock groups in the file during the block, and afterwards keep only those that are used.

    A file that already has some of Karst's groups is left to make any others itself.
    """
    if _own_blocks():
        yield
        return
    if data := kernel_cache.read(_entry_name()):
        _append(data)
    else:
        _build_and_store()
    stock = set(_own_blocks())
    try:
        yield
    finally:
        while unused := {block for block in stock if not block.users}:
            stock -= unused
            bpy.data.batch_remove(unused)
