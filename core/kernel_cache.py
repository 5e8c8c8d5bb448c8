"""Where compiled kernels are kept. Loads no numba, so that Blender can ask before paying for that."""

import hashlib
import os
import platform
import sys
from functools import cache
from pathlib import Path

ROOT_VARIABLE = "KARST_CACHE"

# The add-on points this at its own user folder before the first kernel is defined.
root = Path(os.environ.get(ROOT_VARIABLE) or Path.home() / ".cache" / "karst" / "kernels")


@cache
def _fingerprint() -> str:
    # numba misses edits to a callee in another file, and cannot load an entry under another package name.
    digest = hashlib.sha256(f"{__name__} {sys.version} {platform.machine()}".encode())
    for source in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
        digest.update(str(source.stat().st_mtime_ns).encode())  # numba drops entries when this changes
    return digest.hexdigest()[:16]


def directory() -> Path:
    return root / _fingerprint()


def is_complete() -> bool:
    return (directory() / "complete").exists()


def mark_complete() -> None:
    (directory() / "complete").touch()
