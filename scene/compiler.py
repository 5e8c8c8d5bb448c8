"""Readies the kernels without freezing the window: child processes compile, and Blender loads them."""

import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path

import bpy

from ..core import kernel_cache

PACKAGE = __name__.removesuffix(".scene.compiler")
ORDERS = ("forwards", "backwards")  # two children work towards each other, and each finds the other's kernels


@dataclass
class _State:
    ready: bool = False
    progress: float | None = None  # from 0 to 1, while compiling
    error: str = ""
    children: list[tuple[subprocess.Popen, Path]] = field(default_factory=list)  # each with its log
    has_compiled: bool = False


state = _State()


def compile_in_background() -> bool:
    """Start or follow the one-time compile. True once it is over, for better or worse."""
    if not state.children:
        if state.error or state.ready or state.has_compiled or kernel_cache.seems_complete():
            return True
        _start()
        return False
    statuses = [child.poll() for child, _ in state.children]
    logs = [log.read_text(errors="replace").splitlines() for _, log in state.children]
    state.progress = min(sum(map(_progress, logs)), 1.0)
    for status, lines in zip(statuses, logs, strict=True):
        if status is None:
            continue
        if status:
            print("Karst could not compile its kernels:", *lines, sep="\n", file=sys.stderr)
            errors = (line for line in reversed(lines) if "Error" in line)
            state.error = next(errors, f"The compiler stopped with status {status}")
        stop()
        state.has_compiled = not status
        return True
    return False


def _progress(lines: list[str]) -> float:
    return max((float(line.split()[1]) for line in lines if line.startswith("progress ")), default=0.0)


def _start() -> None:
    try:
        kernel_cache.write("probe", b"")
    except OSError:  # a read-only profile, as on shared machines
        kernel_cache.root = Path(bpy.app.tempdir, "karst-kernels")
    state.progress, script = 0.0, Path(__file__).with_name("compile_child.py")
    for order in ORDERS[: os.cpu_count()]:
        with tempfile.NamedTemporaryFile(prefix="karst-", suffix=".log", delete=False) as log:
            child = subprocess.Popen(
                [sys.executable, "-P", script, PACKAGE, order, *sys.path],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=os.environ | {kernel_cache.ROOT_VARIABLE: str(kernel_cache.root)},
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        state.children.append((child, Path(log.name)))


def ready_now() -> bool:
    """True when kernels can be called without a wait. Each then loads as it is first called."""
    if state.ready or not compile_in_background() or state.error:
        return state.ready
    try:
        target = import_module("..core.jit", __package__).target()
    except (ImportError, OSError) as error:
        state.error = f"{type(error).__name__}: {error}"
        return False
    state.ready = state.has_compiled or kernel_cache.is_complete(target)
    if not state.ready:
        _start()
    return state.ready


def stop() -> None:
    for child, log in state.children:
        child.kill()
        child.wait()
        log.unlink(missing_ok=True)
    state.children, state.progress = [], None
