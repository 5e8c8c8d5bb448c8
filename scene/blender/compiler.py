"""Readies the kernels without freezing the window: child processes compile, and Blender loads them.

Where the children fail, Blender compiles in its own process, a step at a time.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import bpy

from ...core.basics import kernel_cache, workers

PACKAGE = __name__.rpartition(".scene.")[0]  # the add-on's own name, which depends on where it is installed
ORDERS = ("forwards", "backwards")  # two children work towards each other, and each finds the other's kernels
PATIENCE = 300.0  # s without progress until giving up. On Windows an error dialog can block a child.


class _Child:
    """A process that runs `compile_child.py`, with its output in a file."""

    def __init__(self, order: str) -> None:
        script = Path(__file__).with_name("compile_child.py")
        # Like Blender itself, a Python with -I ignores PYTHONHOME and PYTHONPATH.
        command = [sys.executable or "", "-I", str(script), PACKAGE, order, *map(str, sys.path)]
        with tempfile.NamedTemporaryFile(dir=bpy.app.tempdir, suffix=".log", delete=False) as log:
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=os.environ | {kernel_cache.ROOT_VARIABLE: str(kernel_cache.root)},
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        self._log = Path(log.name)

    def output(self) -> str:
        """Return all that the process has printed so far."""
        with suppress(OSError):
            return self._log.read_text(errors="replace")
        return ""

    def progress(self) -> float:
        """Return the share of the work that it has reported as done."""
        shares = re.findall(r"^progress ([01]\.\d+)$", self.output(), re.MULTILINE)
        return max(map(float, shares), default=0.0)

    def stop(self) -> None:
        """Kill the process, and wait until it has gone."""
        self.process.kill()
        self.process.wait()


@dataclass
class _State:
    """How far the kernels are from being ready, and which process is compiling them."""

    ready: bool = False  # kernels can be called without a wait
    progress: float | None = None  # from 0 to 1, while compiling
    error: str = ""  # why Blender's own process cannot have the kernels either
    children: list[_Child] = field(default_factory=list)
    children_done: float = 0.0  # the sum of their shares
    last_advance: float = 0.0  # the `time.monotonic` at which that sum last grew
    children_failed: bool = False
    own_steps: Iterator[float] | None = None  # while Blender's own process compiles
    has_compiled: bool = False  # a child or Blender's own process has been through all the work


state = _State()


def compile_in_background() -> bool:
    """Start or follow the children's one-time compile. Return True once it has succeeded or failed."""
    if state.children:
        _follow_children()
    elif not (state.ready or state.has_compiled or state.children_failed or kernel_cache.seems_complete()):
        _start_children()
    return not state.children


def ready_now() -> bool:
    """Return whether kernels can be called without a wait, and otherwise carry the compile on.

    Callers that wait must also watch `state.error`.
    """
    if state.ready or state.error or not compile_in_background():
        return state.ready
    try:
        from ...core.basics import jit

        target = jit.target()
        if state.has_compiled or kernel_cache.is_complete(target):
            stop()
            state.ready = True
        elif state.children_failed:
            _compile_own_step()
        else:
            _start_children()
    except Exception as error:  # noqa: BLE001 (however numba fails, a render must not wait for ever)
        stop()
        state.error = f"{type(error).__name__}: {error}"
    return state.ready


def stop() -> None:
    """End any compile that is under way."""
    for child in state.children:
        child.stop()
    state.children = []
    state.own_steps = None
    state.progress = None


def _start_children() -> None:
    """Start the child processes. If the cache cannot be written, move it to Blender's temporary folder."""
    try:
        kernel_cache.write("probe", b"")
    except OSError:  # a read-only profile, as on shared machines
        kernel_cache.root = Path(bpy.app.tempdir, "karst-kernels")
    state.progress = state.children_done = 0.0
    state.last_advance = time.monotonic()
    try:
        for order in ORDERS[: workers.THREADS]:
            state.children.append(_Child(order))
    except OSError as error:
        _give_up_children(f"It could not start: {error}")


def _follow_children() -> None:
    """Note the children's progress. Each goes through all the work, so one that finishes is enough."""
    running = [child for child in state.children if child.process.poll() is None]
    if any(child.progress() == 1 for child in state.children if child not in running):
        stop()
        state.has_compiled = True
    elif not running:
        first = state.children[0]
        _give_up_children(f"It stopped with status {first.process.returncode}.\n{first.output()}")
    else:
        done = sum(child.progress() for child in state.children)
        if done > state.children_done:
            state.children_done = done
            state.last_advance = time.monotonic()
        state.progress = min(done, 1.0)  # past 1, each only loads what the other has compiled
        if time.monotonic() - state.last_advance > PATIENCE:
            _give_up_children("It made no progress.")


def _give_up_children(reason: str) -> None:
    """Stop the children and print why, so that Blender's own process compiles instead."""
    print(f"Karst compiles inside Blender, because its background process failed. {reason}", flush=True)
    stop()
    state.children_failed = True


def _compile_own_step() -> None:
    """Compile a few kernels in this process. The first call only shows the progress bar."""
    if state.own_steps is None:
        from ...core import warm_up

        state.own_steps = warm_up.steps()
        state.progress = 0.0
        return
    try:
        state.progress = next(state.own_steps)
    except (StopIteration, OSError):  # a cache that cannot be written only costs time at the next start
        state.has_compiled = True
