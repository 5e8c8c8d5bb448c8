"""Frees what is held in memory for terrains that have been deleted. Loads no numba."""

from . import live, signals

_known: set[int] = set()  # the terrains that were there at the last look


def forget() -> None:
    """Free all that was read from the file or worked out from it."""
    signals.freeing.send(frozenset())


def free_deleted() -> None:
    """Free the memory of the terrains that have gone since the last call."""
    present = {terrain.session_uid for terrain in live.present_terrains()}
    if _known - present:
        signals.freeing.send(frozenset(present))
    _known.clear()
    _known.update(present)
