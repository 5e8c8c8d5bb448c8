"""Kernels and patterns on disk. Loads no numba, so that Blender can ask before paying for that.

An entry is one file, which appears whole and carries a checksum. So any number of processes may fill
the cache at once, and a damaged entry is simply missing.
"""

import hashlib
import os
import platform
import shutil
import sys
import uuid
from functools import cache
from pathlib import Path

ROOT_VARIABLE = "KARST_CACHE"
_LIST = "complete"  # the entry that names all others
_CHECKSUM_BYTES = 32

# The add-on points this at its own user folder.
root = Path(os.environ.get(ROOT_VARIABLE) or Path.home() / ".cache" / "karst" / "kernels")


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


@cache
def fingerprint() -> str:
    """Of the whole core, since a kernel holds the code of all that it calls."""
    return digest([source.read_bytes() for source in sorted(Path(__file__).parents[1].rglob("*.py"))])


def directory() -> Path:
    # Entries name their modules, so they serve only one name of the package.
    package = __name__.rpartition(".core.")[0]
    return root / digest(package, sys.version, platform.machine()) / fingerprint()


def read(name: str) -> bytes | None:
    try:
        stored = (directory() / name).read_bytes()
    except OSError:
        return None
    data = stored[_CHECKSUM_BYTES:]
    return data if hashlib.sha256(data).digest() == stored[:_CHECKSUM_BYTES] else None


def write(name: str, data: bytes) -> None:
    directory().mkdir(parents=True, exist_ok=True)
    partial = directory() / f".{uuid.uuid4().hex}"
    partial.write_bytes(hashlib.sha256(data).digest() + data)
    partial.replace(directory() / name)


def mark_complete(target: str) -> None:
    """`target` begins the name of each entry for this processor. Earlier versions' kernels go."""
    names = [path.name for path in directory().glob(f"{target}*") if read(path.name)]
    write(_LIST, "\n".join(names).encode())
    for other in set(directory().parent.iterdir()) - {directory()}:
        shutil.rmtree(other, ignore_errors=True)


def seems_complete() -> bool:
    return bool(read(_LIST))


def is_complete(target: str) -> bool:
    names = (read(_LIST) or b"").decode().split()
    return bool(names) and all(name.startswith(target) and read(name) for name in names)
