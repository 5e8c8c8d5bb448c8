"""Frees what is held in memory for terrains that have been deleted. Loads no numba."""

from . import records, signals, terrains

_known: set[int] = set()  # the terrains that were there at the last look


def forget() -> None:
    """Free all that was read from the file or worked out from it."""
    _keep_only(frozenset())


def free_deleted() -> None:
    """Free the memory of the terrains that have gone since the last call."""
    present = {terrain.session_uid for terrain in terrains.present()}
    if _known - present:
        _keep_only(frozenset(present))
    _known.clear()
    _known.update(present)


def _keep_only(uids: frozenset[int]) -> None:
    """Free all that is held in memory, except for the terrains with these `session_uid`s."""
    records.keep_only(uids)
    signals.freeing.send(uids)
