"""Signals, by which a low module tells higher ones of an event without importing them. Loads no numba."""

from collections.abc import Callable
from typing import Generic, ParamSpec

Arguments = ParamSpec("Arguments")


class Signal(Generic[Arguments]):
    """Calls its listeners in the order in which they were connected."""

    def __init__(self) -> None:
        self._listeners: list[Callable[Arguments, object]] = []

    def connect(self, listener: Callable[Arguments, object]) -> None:
        """Add a listener, unless it is connected already."""
        if listener not in self._listeners:
            self._listeners.append(listener)

    def send(self, *arguments: Arguments.args, **named: Arguments.kwargs) -> None:
        for listener in tuple(self._listeners):
            listener(*arguments, **named)


# A module that loads numba connects its own listeners, so that it is told only once it is in use.
woken: Signal[[]] = Signal()  # Something may have changed, and a tick will follow.
setting_changed: Signal[[object]] = Signal()  # gives the terrain, and is sent only where no tick follows
saving: Signal[[object]] = Signal()  # gives each terrain, before the file is written
freeing: Signal[[frozenset[int]]] = Signal()  # for caches that terrains share; gives those that stay
file_closed: Signal[[]] = Signal()
streams_in_use: Signal[[list]] = Signal()  # gives those whose data must stay on the GPU
render_waiting: Signal[[]] = Signal()  # A render has begun to wait for its terrain, in the context's window.
