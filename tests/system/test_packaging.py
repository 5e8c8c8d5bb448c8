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
assert "rasterio" not in sys.modules, "enabling loaded rasterio"
from bl_ext.user_default.karst.scene.heightmaps import gdal
with gdal.session() as rasterio:
    assert rasterio.CRS.from_epsg(2227).linear_units == "US survey foot"
print("compiled:", numba.njit(lambda x: x * 6)(7))
"""

UPGRADE_IN_PLACE = """
import bpy, importlib, numpy as np
def state():
    hills = importlib.import_module("bl_ext.user_default.karst.core.generators.v1.hills")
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
def repository(tmp_path_factory, installations):
    """The part of `dev.py build --all` that is for the Blenders under test. One Blender builds it all."""
    folder = tmp_path_factory.mktemp("dist")
    archives = {
        each.target: extension.build(installations[-1], each.target, folder) for each in installations
    }
    yield extension.write_repository(installations[-1], folder), archives
    shutil.rmtree(folder)


@pytest.fixture
def archive(repository, blender):
    return repository[1][blender.installation.target]


@pytest.fixture
def large_tmp_path(tmp_path):
    """A folder that goes after the test. pytest would keep its hundreds of megabytes for three runs."""
    yield tmp_path
    shutil.rmtree(tmp_path)


def test_zip_holds_the_product_and_nothing_else(blender, archive):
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
    packages = {"affine", "click", "llvmlite", "numba", "rasterio", *["attrs"] * (blender.version < (5, 0))}
    assert {file.name.split("-")[0] for file in bundled} == packages
    assert all(f"({package})" in " ".join(manifest["copyright"]) for package in packages)


@pytest.mark.parametrize("target", wheels.TARGETS, ids=lambda target: target.name)
def test_lock_file_matches_the_pins(target):
    files = (environments.REQUIREMENTS / f"{name}.txt" for name in target.requirements)
    pinned = {line for file in files for line in file.read_text().splitlines() if "==" in line}
    locked = [wheel.filename.split("-") for wheel in wheels.locked(target)]
    assert {"==".join(parts[:2]) for parts in locked} == pinned, "run tools/dev.py lock"
    assert {parts[2] for parts in locked} == {"py3", f"cp{target.python_version.replace('.', '')}"}


def test_each_official_blender_has_exactly_one_zip():
    manifests = [tomllib.loads(extension.manifest_text(target)) for target in wheels.TARGETS]
    for version, python in (("4.3.0", 311), ("4.5.9", 311), ("5.0.1", 311), ("5.1.0", 313), ("5.2.3", 313)):
        for platform_name in ("linux-x64", "macos-arm64", "windows-x64"):
            (manifest,) = (
                each
                for each in manifests
                if each["platforms"] == [platform_name]
                and each["blender_version_min"] <= version < each.get("blender_version_max", "9")
                and f"-cp{python}-" in str(each["wheels"])
            )
            assert ("/attrs-" in str(manifest["wheels"])) == (version < "5")


def with_a_changed_kernel(archive, path):
    with zipfile.ZipFile(archive) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            data = old.read(name)
            is_changed = name.endswith("hills.py")
            new.writestr(
                name, data.replace(b"height[i] += rise", b"height[i] -= rise") if is_changed else data
            )
    return path


def test_blender_picks_its_zip_from_the_repository_and_upgrades_in_place(
    blender, repository, archive, large_tmp_path
):
    newer = with_a_changed_kernel(archive, large_tmp_path / "newer.zip")

    # Other programs leave such variables behind.
    variables = {"NEWER": newer, "PROJ_LIB": large_tmp_path, "PROJ_DATA": large_tmp_path}

    def run(*args, mode="--offline-mode"):
        result = blender.run(mode, *args, profile=large_tmp_path, env=variables)
        assert result.returncode == 0, result.stdout
        return result.stdout

    run("--command", "extension", "validate", archive)
    run(
        "--command", "extension", "repo-add", "user_default", "--clear-all", f"--url={repository[0].as_uri()}"
    )
    # Blender wants to be online even for a repository on the disk, which is now its only one.
    run("--command", "extension", "install", "--sync", "--enable", "karst", mode="--online-mode")
    installed = (large_tmp_path / "extensions/user_default/karst" / extension.MANIFEST).read_text()
    assert (
        tomllib.loads(installed)["wheels"]
        == tomllib.loads(extension.manifest_text(blender.installation.target))["wheels"]
    )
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

    pins = environments.REQUIREMENTS / f"{wheels.PLATFORMS[wheels.host_platform()].numba}.txt"
    url = f"git+{repository.as_uri()}"
    environments.pip("install", "--no-compile", "--target", site, "--constraint", pins, url)

    # -S hides this environment's packages, so numpy and numba have to come as dependencies.
    imported = subprocess.check_output([sys.executable, "-S", "-c", IMPORT_WHOLE_CORE], cwd=site, text=True)
    modules = {Path(line).relative_to(site.resolve() / "karst") for line in imported.splitlines()}
    assert modules | {Path("core/__init__.py")} == {
        path.relative_to(CLONE) for path in CLONE.glob("core/**/*.py")
    }
    assert not {path.name for path in (site / "karst").iterdir()} & {"tests", "tools", "docs", ".ci"}
