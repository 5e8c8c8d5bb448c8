"""The handle through which scripts read and change a layer."""

from typing import Any

import bpy

from ..session import terrains
from . import entries


class Layer:
    """A handle on one layer, with the settings of its entry as attributes.

    Unlike the entry itself, it stays valid while the list changes.
    """

    _uid: int
    _number: int

    def __init__(self, terrain: bpy.types.Object, number: int) -> None:
        vars(self).update(_uid=terrain.session_uid, _number=number)  # `__setattr__` would go to the entry

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Layer) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self._uid, self._number))

    @property
    def _terrain(self) -> bpy.types.Object:
        return terrains.require(self._uid)

    @property
    def index(self) -> int:
        """Its place in the list, from the lowest."""
        return entries.index_of(self._terrain, self._number)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._terrain.karst.stack[self.index], name)

    def __setattr__(self, name: str, value: Any) -> None:
        entry = self._terrain.karst.stack[self.index]
        if name in {"kind", "number", "erosion"} or name not in entry.bl_rna.properties:
            raise AttributeError(f"A layer has no setting {name!r}")
        setattr(entry, name, value)

    def move(self, index: int) -> None:
        """Move the layer to another place in the list."""
        entries.move(self._terrain, self.index, index)

    def remove(self) -> None:
        """Remove the layer. Its object stays."""
        entries.remove(self._terrain, self.index)
