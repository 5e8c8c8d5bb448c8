"""Private Blender profiles in which the clone's current source is installed and enabled."""

import filecmp
import shutil
import tempfile
from pathlib import Path

import blenders
import environments
import extension
import wheels
from blenders import Blender
from official import OfficialBuild
from workspace import CLONE, CLONE_CACHE, announce, exclusive, fingerprint

INSTALL_FOLDER = Path("extensions/user_default/karst")


def prepare(blender: Blender | OfficialBuild, profile: Path | None = None) -> Path:
    """Bring a profile up to date, and return its folder. The default is the clone's own for this Blender."""
    profile = profile or CLONE_CACHE / "profiles" / blender.name
    target = blender.target
    aids = environments.package_folder("test-aids", python_version=blender.python_version)
    # Only a change in these needs a new installation. Changed source is just copied.
    wanted = fingerprint(str(blender), wheels.locked(target), extension.manifest_text(target), aids)
    stamp = profile / "installed"
    with exclusive(profile):
        if not (stamp.exists() and stamp.read_text() == wanted):
            announce(f"Installing Karst for {blender} in {profile}")
            stamp.unlink(missing_ok=True)
            with tempfile.TemporaryDirectory(prefix="karst-zip-") as scratch:
                builder = blender if isinstance(blender, Blender) else blenders.newest()
                _install(blender, extension.build(builder, target, Path(scratch)), profile)
            shutil.copytree(aids, profile / "scripts/modules", dirs_exist_ok=True)
            stamp.write_text(wanted)
        _sync_sources(profile / INSTALL_FOLDER)
    return profile


def _install(blender: Blender | OfficialBuild, archive: Path, profile: Path) -> None:
    """Install the zip in a profile, in place of its extensions and preferences."""
    # The add-on's own data, such as compiled kernels, lies in extensions/.user and survives this.
    for folder in ("config", "extensions/user_default", "extensions/.cache", "extensions/.local"):
        shutil.rmtree(profile / folder, ignore_errors=True)
    blender.install(archive, profile)


def _sync_sources(installed: Path) -> None:
    """Make the installed copy of the source match the clone, touching only the files that differ."""
    files = extension.source_files()
    _remove_deleted(installed, files)
    for file in files:
        original, copy = CLONE / file, installed / file
        if not (copy.exists() and _is_same(original, copy)):
            copy.parent.mkdir(parents=True, exist_ok=True)
            # Renamed into place, so that a Blender that is already running never reads half a file.
            incoming = installed / ".incoming"
            shutil.copy2(original, incoming)
            incoming.replace(copy)


def _is_same(original: Path, copy: Path) -> bool:
    # The time counts too, because Python's and numba's caches go by it.
    return original.stat().st_mtime_ns == copy.stat().st_mtime_ns and filecmp.cmp(original, copy)


def _remove_deleted(installed: Path, files: list[Path]) -> None:
    """Delete all from the installed copy that is not among `files`, except what installing put there."""
    folders = {folder for file in files for folder in file.parents}
    wanted = {*files, *folders, Path(extension.MANIFEST), Path("wheels")}
    for folder in folders:
        for path in (installed / folder).glob("*"):
            if path.name == "__pycache__" or path.relative_to(installed) in wanted:
                continue
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
