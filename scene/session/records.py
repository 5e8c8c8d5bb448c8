"""All that Karst derives from a terrain and keeps in memory, in one record for each. Loads no numba.

A module declares a `Slot` for its own part, and uses it like a dict keyed by the terrains' `session_uid`.
So no module needs to clear up after a deleted terrain: its whole record goes at once.
"""

from collections.abc import Container, Iterator, MutableMapping
from typing import Any, TypeVar

Value = TypeVar("Value")

_records: dict[int, dict[object, Any]] = {}  # by terrain, and then by the key of a slot


class Slot(MutableMapping[int, Value]):
    """One part of every terrain's record. Only the terrains that have that part are its keys."""

    def __init__(self) -> None:
        self._key = object()

    def __getitem__(self, terrain: int) -> Value:
        return _records[terrain][self._key]

    def __setitem__(self, terrain: int, value: Value) -> None:
        _records.setdefault(terrain, {})[self._key] = value

    def __delitem__(self, terrain: int) -> None:
        del _records[terrain][self._key]

    def __iter__(self) -> Iterator[int]:
        return iter([terrain for terrain, record in _records.items() if self._key in record])

    def __len__(self) -> int:
        return sum(self._key in record for record in _records.values())


def keep_only(terrains: Container[int]) -> None:
    """Free the records of all terrains but those with these `session_uid`s."""
    for terrain in [terrain for terrain in _records if terrain not in terrains]:
        del _records[terrain]
