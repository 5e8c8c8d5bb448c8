"""Frees what is held in memory for terrains that have been deleted. Loads no numba."""

import sys
from collections.abc import Iterator
from types import ModuleType

import bpy

from . import compiler, live

# Each has a function `forget(keeping)`, and can work its contents out again from the file.
_HOLDERS = ("sculpt_store", "erosions", "stack.reading", "render_objects")

_known: set[int] = set()  # the terrains that were there at the last look


def _holders() -> Iterator[ModuleType]:
    """Yield only those that are in use, since importing one would load numba."""
    return filter(None, (sys.modules.get(f"{compiler.PACKAGE}.scene.{name}") for name in _HOLDERS))


def forget(keeping: frozenset[int] = frozenset()) -> None:
    """Free all that was read from the file or worked out from it, but for some terrains."""
    for holder in _holders():
        holder.forget(keeping)
    live.forget_terrains(keeping)


def free_deleted() -> None:
    """Free the memory of the terrains that have gone since the last call."""
    present = {terrain.session_uid for terrain in live.present_terrains()}
    if missing := _known - present:
        # A terrain also goes missing while `properties.unnoticed` changes it.
        present |= missing & {obj.session_uid for obj in bpy.data.objects if live.is_present(obj)}
        forget(frozenset(present))
    _known.clear()
    _known.update(present)
