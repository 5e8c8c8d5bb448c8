"""The two ways to install Karst: the zip in Blender, and pip from a git URL."""

import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

import environments
import extension
import wheels
from workspace import CLONE

USE_BUNDLED_NUMBA = """
import os, sys
from pathlib import Path
assert "bl_ext.user_default.karst" in sys.modules, "the add-on is not enabled"
assert "numba" not in sys.modules, "enabling loaded numba"
import numba
assert Path(numba.__file__).resolve().is_relative_to(Path(os.environ["BLENDER_USER_RESOURCES"]).resolve())
print("compiled:", numba.njit(lambda x: x * 6)(7))
"""

UPGRADE_IN_PLACE = """
import bpy, importlib, numpy as np
def state():
    hills = importlib.import_module("bl_ext.user_default.karst.core.landforms.hills")
    terrain = importlib.import_module("bl_ext.user_default.karst.api").get_terrain()
    hills._raise(relief := hills.Relief.level(1), np.ones(1, "f4"), 0.0)
    return float(relief.height[0]), terrain.settings.seed, len(bpy.app.handlers.undo_post)
bpy.ops.karst.add_terrain(preset="flat", seed=5, move_view=False)
before = state()
bpy.ops.extensions.package_install_files(filepath=os.environ["NEWER"], repo="user_default")
assert (before[:2], state()) == ((1, 5), (-1, *before[1:])), (before, state())
"""

IMPORT_WHOLE_CORE = """
import importlib, importlib.util, pkgutil
import karst.core
assert importlib.util.find_spec("bpy") is None
for module in pkgutil.walk_packages(karst.core.__path__, "karst.core."):
    print(importlib.import_module(module.name).__file__)
"""


@pytest.fixture(scope="session")
def archive(tmp_path_factory, installations):
    """The zip of `dev.py build`. One Blender builds it and all install it, as with a release."""
    platform_name = wheels.host_platform()
    folder = tmp_path_factory.mktemp("dist")
    yield extension.build(installations[-1], platform_name, wheels.locked(platform_name), folder)
    shutil.rmtree(folder)


@pytest.fixture
def large_tmp_path(tmp_path):
    """A folder that goes after the test. pytest would keep its hundreds of megabytes for three runs."""
    yield tmp_path
    shutil.rmtree(tmp_path)


def test_zip_holds_the_product_and_nothing_else(archive):
    with zipfile.ZipFile(archive) as contents:
        files = {Path(entry.filename) for entry in contents.infolist() if not entry.is_dir()}
        manifest = tomllib.loads(contents.read("blender_manifest.toml").decode())

    shaders = {path.relative_to(CLONE) for path in CLONE.glob("shaders/**/*.glsl")}
    assert shaders
    assert {Path("__init__.py"), Path("api.py"), Path("core/__init__.py"), Path("LICENSE"), *shaders} <= files
    assert not {file.parts[0] for file in files} & {"tests", "tools", "docs", "dist"}
    assert not [part for file in files for part in file.parts if part.startswith((".", "__pycache__"))]

    bundled = {file for file in files if file.suffix == ".whl"}
    assert bundled == set(map(Path, manifest["wheels"]))
    assert {file.name.split("-")[0] for file in bundled} == {"llvmlite", "numba", "tifffile"}


@pytest.mark.parametrize("platform_name", wheels.TARGETS)
def test_lock_file_matches_the_pins(platform_name):
    target = wheels.TARGETS[platform_name]
    files = (environments.REQUIREMENTS / f"{name}.txt" for name in (target.requirements, "bundled"))
    lines = [line for file in files for line in file.read_text().splitlines()]
    pinned = {(line, python) for line in lines if "==" in line for python in target.python_versions}
    locked = {
        ("==".join(wheel.filename.split("-")[:2]), wheel.python_version)
        for wheel in wheels.locked(platform_name)
    }
    assert locked == pinned, "run tools/dev.py lock"


def with_a_changed_kernel(archive, path):
    with zipfile.ZipFile(archive) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            data = old.read(name)
            is_changed = name.endswith("hills.py")
            new.writestr(
                name, data.replace(b"height[i] += rise", b"height[i] -= rise") if is_changed else data
            )
    return path


def test_zip_validates_installs_offline_and_upgrades_in_place(blender, archive, large_tmp_path):
    newer = with_a_changed_kernel(archive, large_tmp_path / "newer.zip")

    def run(*args):
        result = blender.run("--offline-mode", *args, profile=large_tmp_path, env={"NEWER": newer})
        assert result.returncode == 0, result.stdout
        return result.stdout

    run("--command", "extension", "validate", archive)
    run("--command", "extension", "install-file", "--repo=user_default", "--enable", archive)
    assert "compiled: 42" in run(
        "-b", "--python-exit-code", "1", "--python-expr", USE_BUNDLED_NUMBA + UPGRADE_IN_PLACE
    )


def test_pip_installs_the_core_from_a_git_url(large_tmp_path):
    # A repository of its own, so that the test sees the working tree and not the last commit.
    repository, site = large_tmp_path / "any-name", large_tmp_path / "site"
    subprocess.run(["git", "init", "--quiet", repository], check=True)
    git = ["git", f"--git-dir={repository / '.git'}", f"--work-tree={CLONE}"]
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    subprocess.run([*git, "add", "--all"], cwd=CLONE, check=True)
    subprocess.run([*git, *identity, "commit", "--quiet", "--message=Snapshot"], cwd=CLONE, check=True)

    pins = environments.REQUIREMENTS / f"{wheels.TARGETS[wheels.host_platform()].requirements}.txt"
    url = f"git+{repository.as_uri()}"
    environments.pip("install", "--no-compile", "--target", site, "--constraint", pins, url)

    # -S hides this environment's packages, so numpy and numba have to come as dependencies.
    imported = subprocess.check_output([sys.executable, "-S", "-c", IMPORT_WHOLE_CORE], cwd=site, text=True)
    modules = {Path(line).relative_to(site.resolve() / "karst") for line in imported.splitlines()}
    assert modules | {Path("core/__init__.py")} == {
        path.relative_to(CLONE) for path in CLONE.glob("core/**/*.py")
    }
    assert not {path.name for path in (site / "karst").iterdir()} & {"tests", "tools", "docs", ".ci"}
