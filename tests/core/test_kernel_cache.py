"""The cache on disk, used by processes of their own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from karst.core.basics import kernel_cache

pytestmark = pytest.mark.skipif("bpy" in sys.modules, reason="starts plain Pythons")

# Two signatures of one kernel, in a given order, which numba's own cache can mix up.
SCRIPT = """
import sys, numpy as np, conftest
from karst.core.basics import jit, kernel_cache
from karst.core.generators import relief
was_complete = kernel_cache.is_complete(jit.target())
for kind in sys.argv[1:]:
    result = relief.ramp(0, 4, np.array([1, 2], kind))
    assert (result.dtype, result.tolist()) == (kind, [0.15625, 0.5]), result
print(was_complete, len(relief._ramp.stats.cache_misses))
"""
MARK = "kernel_cache.mark_complete(jit.target())"


def start(root, *kinds, then=MARK):
    flags = ["-S"] * sys.flags.no_site
    return subprocess.Popen(
        [sys.executable, *flags, "-c", SCRIPT + then, *(kinds or ("f4", "f8"))],
        cwd=Path(__file__).parents[1],
        env=os.environ | {kernel_cache.ROOT_VARIABLE: str(root)},
        stdout=subprocess.PIPE,
        text=True,
    )


def outcome(process):
    """Whether it found the cache complete, and how many kernels it compiled."""
    was_complete, compiled = process.communicate()[0].split()
    assert process.returncode == 0
    return was_complete == "True", int(compiled)


def test_filled_by_two_at_once_damaged_and_mended(tmp_path):
    for process in [start(tmp_path, "f4", "f8"), start(tmp_path, "f8", "f4")]:
        outcome(process)
    assert outcome(start(tmp_path)) == (True, 0)
    first, second = tmp_path.rglob("*-*")
    first.write_bytes(first.read_bytes()[:999])
    second.write_bytes(second.read_bytes().replace(b"ELF", b"FLE")[:-1] + b"?")
    (outdated := first.parents[1] / "earlier version").mkdir()
    assert outcome(start(tmp_path)) == (False, 2)
    assert outcome(start(tmp_path)) == (True, 0)
    assert not outdated.exists()


def test_a_cache_that_cannot_be_written_only_costs_time(tmp_path):
    (tmp_path / "file").touch()  # permissions would not stop the superuser
    assert outcome(start(tmp_path / "file" / "cache", "f4", then="")) == (False, 1)
    assert not list(Path(kernel_cache.__file__).parents[1].rglob("*.nb[ic]"))
