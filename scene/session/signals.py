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
        """Call every listener with these arguments."""
        for listener in tuple(self._listeners):
            listener(*arguments, **named)


# A module that loads numba connects its own listeners, so that it is told only once it is in use.

# Something may have changed, and a tick will follow.
woken: Signal[[]] = Signal()
# A setting of the given terrain has changed. It is sent only without a window, where no tick follows.
setting_changed: Signal[[object]] = Signal()
# Animation has changed the given scene's sky.
sky_changed: Signal[[object]] = Signal()
# The file is about to be written. It is sent once with each terrain.
saving: Signal[[object]] = Signal()
# Caches that terrains share may free all but what the given terrains need, which are `session_uid`s.
freeing: Signal[[frozenset[int]]] = Signal()
# Another file is about to be opened, or Karst is being disabled.
file_closed: Signal[[]] = Signal()
# Only the given streams must keep their data on the GPU.
streams_in_use: Signal[[list]] = Signal()
# A render has begun to wait for its terrain, in the context's window.
render_waiting: Signal[[]] = Signal()
