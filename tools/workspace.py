"""Where the development tools keep things, and how they report and take turns."""

import hashlib
import os
import shlex
import sqlite3
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

CLONE = Path(__file__).resolve().parents[1]
TOOLS = CLONE / "tools"
DIST = CLONE / "dist"
CLONE_CACHE = CLONE / ".dev"  # for this clone alone
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "karst"  # shared by all clones

LOCK_TIMEOUT_SECONDS = 3600


class SetupError(Exception):
    """Raised when a command cannot get something that it needs. The message says what to do about it."""


def explain(error: SetupError | subprocess.CalledProcessError) -> str:
    """Return the text to print for an error, with the output of the command that failed."""
    if isinstance(error, SetupError):
        return f"error: {error}"
    command = shlex.join(map(str, error.cmd))
    return f"{error.output or ''}error: status {error.returncode} from {command}"


def announce(message: str) -> None:
    """Print the heading of a step."""
    # On stderr, so that stdout holds only what Blender or a benchmark prints.
    print(f"== {message}", file=sys.stderr, flush=True)


def warn(message: str) -> None:
    """Print a warning that stands out in a long log."""
    rule = "!" * 100
    print(f"{rule}\nWARNING: {message}\n{rule}", file=sys.stderr, flush=True)


def fingerprint(*parts: object) -> str:
    """Return a short name that changes when any of the parts does."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


@contextmanager
def exclusive(path: Path) -> Iterator[None]:
    """Hold a lock on `path` during the block, after waiting for any other process that holds it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # SQLite has the standard library's only file lock that works on every platform.
    with closing(sqlite3.connect(f"{path}.lock", timeout=LOCK_TIMEOUT_SECONDS)) as lock:
        lock.execute("BEGIN EXCLUSIVE")
        yield


def import_root() -> Path:
    """Return a folder in which the clone goes by the name `karst`, whatever its own folder is called."""
    link = CACHE / "clones" / fingerprint(CLONE) / "karst"
    with exclusive(link.parent):
        if not link.is_symlink():
            link.parent.mkdir(exist_ok=True)
            link.symlink_to(CLONE, target_is_directory=True)
    return link.parent
