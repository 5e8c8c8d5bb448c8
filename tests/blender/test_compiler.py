"""Terrain arrives whatever becomes of the processes that compile."""

import shutil
import sys
import time

import pytest

import scenes
from karst.core import warm_up
from karst.core.basics import kernel_cache
from karst.scene.blender import compiler

pytestmark = pytest.mark.any_version


@pytest.fixture(autouse=True)
def _not_compiled_yet(monkeypatch, tmp_path):
    """A copy of the cache only lacks its list of entries, so that compiling has nothing slow to do."""
    list(warm_up.steps())
    monkeypatch.setattr(kernel_cache, "root", shutil.copytree(kernel_cache.root, tmp_path / "k"))
    kernel_cache.write("complete", b"")
    monkeypatch.setattr(compiler, "state", compiler._State())
    yield
    compiler.stop()


def progress_until_ready():
    shares = []
    deadline = time.monotonic() + 600
    while not compiler.ready_now():
        assert not compiler.state.error
        assert time.monotonic() < deadline
        shares.append(compiler.state.progress)
        time.sleep(0.01)
    return shares


def test_the_children_ignore_pythonhome(monkeypatch, tmp_path):
    monkeypatch.setenv("PYTHONHOME", str(tmp_path))
    progress_until_ready()
    assert not compiler.state.children_failed
    assert kernel_cache.seems_complete()


@pytest.mark.parametrize("trouble", ["no python", "no libraries", "killed", "stuck"])
def test_blender_compiles_with_progress_when_the_children_fail(trouble, monkeypatch, tmp_path):
    with monkeypatch.context() as at_start:
        if trouble == "no python":
            at_start.setattr(sys, "executable", str(tmp_path / "gone"))
        elif trouble == "no libraries":
            at_start.setattr(sys, "path", [])
        compiler.compile_in_background()
    if trouble == "killed":
        for child in compiler.state.children:
            child.stop()
    elif trouble == "stuck":
        monkeypatch.setattr(compiler, "PATIENCE", -1.0)

    shares = progress_until_ready()
    assert compiler.state.children_failed
    assert len(set(shares)) > 10
    assert compiler.state.progress is None
    assert kernel_cache.seems_complete()
    assert scenes.small().height([(0, 0)]) == pytest.approx(0, abs=0.01)
