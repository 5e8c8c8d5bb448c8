"""The cache on disk for compiled kernels and painted patterns.

It loads no numba, so that Blender can check the cache before it spends time on that import.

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
_INDEX = "complete"  # the entry that lists all compiled kernels
_CHECKSUM_BYTES = 32  # each file starts with the SHA-256 of the rest

# The add-on points this at its own user folder.
root = Path(os.environ.get(ROOT_VARIABLE) or Path.home() / ".cache" / "karst" / "kernels")


def digest(*parts: object) -> str:
    """Return a short hash of the parts' `repr`."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


@cache
def fingerprint() -> str:
    """Return a hash of all the core's source, since a kernel holds the code of all that it calls."""
    core = Path(__file__).parents[1]
    return digest([source.read_bytes() for source in sorted(core.rglob("*.py"))])


def directory() -> Path:
    """Return the folder of the entries for this package name, Python, machine type and source."""
    # Entries name their modules, so they serve only one name of the package.
    package = __name__.rpartition(".core.")[0]
    return root / digest(package, sys.version, platform.machine()) / fingerprint()


def read(name: str) -> bytes | None:
    """Return an entry's data, or None if it is missing or damaged."""
    try:
        stored = (directory() / name).read_bytes()
    except OSError:
        return None
    checksum, data = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
    return data if hashlib.sha256(data).digest() == checksum else None


def write(name: str, data: bytes) -> None:
    """Store an entry, in place of any with that name. Raises `OSError` if the cache cannot be written."""
    directory().mkdir(parents=True, exist_ok=True)
    partial = directory() / f".{uuid.uuid4().hex}"
    partial.write_bytes(hashlib.sha256(data).digest() + data)
    partial.replace(directory() / name)  # a rename, so that no reader sees half a file


def mark_complete(target: str) -> None:
    """Record that all kernels are compiled, and delete the entries of other versions of the source.

    `target` is `jit.target()`, which begins the name of each kernel for this processor.
    """
    names = [path.name for path in directory().glob(f"{target}*") if read(path.name)]
    write(_INDEX, "\n".join(names).encode())
    for other in set(directory().parent.iterdir()) - {directory()}:
        shutil.rmtree(other, ignore_errors=True)


def seems_complete() -> bool:
    """Return whether the cache was once marked complete. This is quick, and checks no kernel."""
    return bool(read(_INDEX))


def is_complete(target: str) -> bool:
    """Return whether the cache was marked complete for `target`, and all of its kernels are intact."""
    names = (read(_INDEX) or b"").decode().split()
    return bool(names) and all(name.startswith(target) and read(name) for name in names)
