"""Says which files ship, and packs them with their wheels into an installable zip."""

import json
import re
import shutil
import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path

import wheels
from blenders import Blender
from workspace import CLONE, SetupError

MANIFEST = "blender_manifest.toml"
UNSHIPPED_FOLDERS = {"dist", "docs", "tests", "tools"}


def source_files() -> list[Path]:
    """The files that ship as they are, relative to the clone."""
    paths = [CLONE / "LICENSE", *CLONE.glob("*.py")]
    for folder in CLONE.iterdir():
        if folder.is_dir() and folder.name not in UNSHIPPED_FOLDERS and not _is_clutter(folder.name):
            paths += folder.rglob("*")
    files = [path.relative_to(CLONE) for path in paths if path.is_file()]
    return sorted(file for file in files if not any(map(_is_clutter, file.parts)))


def manifest_text(platform_name: str, bundle: Sequence[wheels.Wheel]) -> str:
    text = (CLONE / MANIFEST).read_text()
    if oldest_blender := wheels.TARGETS[platform_name].oldest_blender:
        text = re.sub(r"(?m)^blender_version_min = .*", f'blender_version_min = "{oldest_blender}"', text)
    wheel_paths = json.dumps(sorted({f"./wheels/{wheel.filename}" for wheel in bundle}), indent=2)
    # In front, because keys that follow a table's heading would belong to that table.
    return f'platforms = ["{platform_name}"]\nwheels = {wheel_paths}\n\n{text}'


def build(blender: Blender, platform_name: str, bundle: Sequence[wheels.Wheel], destination: Path) -> Path:
    """Writes a validated zip into the folder `destination`, and returns its path."""
    with tempfile.TemporaryDirectory(prefix="karst-build-") as scratch:
        stage, output, profile = (Path(scratch, name) for name in ("stage", "output", "profile"))
        _stage(stage, platform_name, bundle)
        output.mkdir()
        # With --split-platforms, Blender leaves out each wheel whose tag it does not take for this platform.
        options = ["--split-platforms", f"--source-dir={stage}", f"--output-dir={output}"]
        blender.run_quietly("--command", "extension", "build", *options, profile=profile)
        (archive,) = output.iterdir()
        _check_wheels(archive, bundle)
        blender.run_quietly("--command", "extension", "validate", archive, profile=profile)
        destination.mkdir(parents=True, exist_ok=True)
        return Path(shutil.move(archive, destination / archive.name))


def _stage(stage: Path, platform_name: str, bundle: Sequence[wheels.Wheel]) -> None:
    copies = {stage / file: CLONE / file for file in source_files()}
    copies |= {stage / "wheels" / wheel.filename: wheels.fetch(wheel) for wheel in bundle}
    for copy, original in copies.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(original, copy)
    (stage / MANIFEST).write_text(manifest_text(platform_name, bundle))


def _check_wheels(archive: Path, bundle: Sequence[wheels.Wheel]) -> None:
    with zipfile.ZipFile(archive) as contents:
        packed = {Path(name).name for name in contents.namelist()}
    if refused := [wheel.filename for wheel in bundle if wheel.filename not in packed]:
        raise SetupError(f"Blender refuses the platform tags of {', '.join(refused)}.")


def _is_clutter(name: str) -> bool:
    return name.startswith(".") or name == "__pycache__"
