"""Readies the kernels without freezing the window: a child process compiles, and Blender loads them."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from ..core import kernel_cache

PACKAGE = __name__.removesuffix(".scene.compiler")


@dataclass
class _State:
    ready: bool = False
    progress: float | None = None  # from 0 to 1, while compiling
    error: str = ""
    child: subprocess.Popen | None = None
    log: Path | None = None
    loading: Iterator[float] | None = None


state = _State()


def compile_in_background() -> bool:
    """Start or follow the one-time compile. True once it is over, for better or worse."""
    if state.child is None:
        if state.error or state.ready or kernel_cache.is_complete():
            return True
        _start_child()
        return False
    assert state.log
    status = state.child.poll()
    lines = state.log.read_text(errors="replace").splitlines()
    state.progress = max(
        (float(line.split()[1]) for line in lines if line.startswith("progress ")), default=0.0
    )
    if status is None:
        return False
    if status:
        print("Karst could not compile its kernels:", *lines, sep="\n", file=sys.stderr)
        state.error = next(
            (line for line in reversed(lines) if "Error" in line),
            f"The compiler stopped with status {status}",
        )
    stop()
    return True


def _start_child() -> None:
    with tempfile.NamedTemporaryFile(prefix="karst-", suffix=".log", delete=False) as log:
        state.log, state.progress = Path(log.name), 0.0
        state.child = subprocess.Popen(
            [sys.executable, "-P", Path(__file__).with_name("compile_child.py"), PACKAGE, *sys.path],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env=os.environ | {kernel_cache.ROOT_VARIABLE: str(kernel_cache.root)},
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )


def advance() -> bool:
    """Take one short step towards being ready. True when kernels can be called without a wait."""
    if state.ready or not compile_in_background() or state.error:
        return state.ready
    try:
        if state.loading is None:
            state.loading = import_module("..core.warm_up", __package__).steps()
        elif next(state.loading, None) is None:
            state.ready = True
    except (ImportError, OSError) as error:
        state.error = f"{type(error).__name__}: {error}"
    return state.ready


def ready_now() -> bool:
    """Finish loading, unless that would mean waiting for the compile."""
    while compile_in_background() and not state.error and not advance():
        pass
    return state.ready


def stop() -> None:
    if state.child and state.log:
        state.child.kill()
        state.child.wait()
        state.log.unlink()
    state.child = state.log = state.progress = None
