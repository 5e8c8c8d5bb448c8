"""Lists the files that ship, and packs them with their wheels into an installable zip."""

import json
import re
import shutil
import tempfile
import tomllib
import zipfile
from collections.abc import Sequence
from pathlib import Path

import wheels
from blenders import Blender
from workspace import CLONE, SetupError

MANIFEST = "blender_manifest.toml"
UNSHIPPED_FOLDERS = {"dist", "docs", "tests", "tools"}
LARGEST_ZIP = 110_000_000  # bytes
OWN_COPYRIGHT = "2026 Karst maintainers"
COPYRIGHTS = {  # of the code in each wheel
    "affine": ["2014 Sean C. Gillies (affine)"],
    "attrs": ["2015 Hynek Schlawack and the attrs contributors (attrs)"],
    "click": ["2014 Pallets (click)"],
    "llvmlite": [
        "2014 Anaconda, Inc. (llvmlite)",
        "2003-2019 University of Illinois at Urbana-Champaign (LLVM)",
    ],
    "numba": ["2012 Anaconda, Inc. (numba)"],
    "rasterio": [
        "2013-2021 Mapbox (rasterio)",
        "1998-2025 Frank Warmerdam, Even Rouault and others (GDAL, and the libraries that it uses)",
        "1983-2025 Gerald Evenden, Frank Warmerdam, Even Rouault and others (PROJ)",
    ],
}


def source_files() -> list[Path]:
    """Return the paths of the files that ship as they are, relative to the clone."""
    paths = [CLONE / "LICENSE", *CLONE.glob("*.py")]
    for folder in CLONE.iterdir():
        if folder.is_dir() and folder.name not in UNSHIPPED_FOLDERS and not _is_clutter(folder.name):
            paths += folder.rglob("*")
    files = [path.relative_to(CLONE) for path in paths if path.is_file()]
    return sorted(file for file in files if not any(map(_is_clutter, file.parts)))


def manifest_text(target: wheels.Target) -> str:
    """Return one zip's manifest: the clone's, with the target's platform, versions, wheels and credits."""
    bundle = wheels.locked(target)
    packages = sorted(wheel.filename.partition("-")[0] for wheel in bundle)
    keys: dict[str, str | list[str]] = {
        "platforms": [target.platform_name],
        "blender_version_min": _version_text(target.blenders.first),
    }
    if target.blenders.end:
        keys["blender_version_max"] = _version_text(target.blenders.end)
    keys["wheels"] = sorted(f"./wheels/{wheel.filename}" for wheel in bundle)
    keys["copyright"] = [OWN_COPYRIGHT, *(line for package in packages for line in COPYRIGHTS[package])]
    added = "".join(f"{key} = {json.dumps(value, indent=2)}\n" for key, value in keys.items())
    common = re.sub(r"(?m)^blender_version_min = .*\n", "", (CLONE / MANIFEST).read_text())
    # The added keys go in front, because keys that follow a table's heading would belong to that table.
    return added + "\n" + common


def build(blender: Blender, target: wheels.Target, destination: Path) -> Path:
    """Write a validated zip into the folder `destination`, and return its path."""
    version = tomllib.loads((CLONE / MANIFEST).read_text())["version"]
    with tempfile.TemporaryDirectory(prefix="karst-build-") as scratch:
        stage, output, profile = (Path(scratch, name) for name in ("stage", "output", "profile"))
        _copy_to_stage(stage, target)
        output.mkdir()
        # With --split-platforms, Blender leaves out each wheel whose tag it does not take for this platform.
        options = ["--split-platforms", f"--source-dir={stage}", f"--output-dir={output}"]
        blender.run_quietly("--command", "extension", "build", *options, profile=profile)
        (archive,) = output.iterdir()
        _check_wheels(archive, wheels.locked(target))
        if (size := archive.stat().st_size) > LARGEST_ZIP:
            raise SetupError(
                f"The zip for {target.name} has {size:,} bytes, and the limit is {LARGEST_ZIP:,}."
            )
        blender.run_quietly("--command", "extension", "validate", archive, profile=profile)
        destination.mkdir(parents=True, exist_ok=True)
        return Path(shutil.move(archive, destination / f"karst-{version}-{target.name}.zip"))


def write_repository(blender: Blender, folder: Path) -> Path:
    """Make a folder of zips a static extension repository, and return the path of its index."""
    with tempfile.TemporaryDirectory(prefix="karst-build-") as profile:
        options = [f"--repo-dir={folder}", "--html"]
        blender.run_quietly("--command", "extension", "server-generate", *options, profile=Path(profile))
    index = folder / "index.json"
    # Blender only warns of a zip that it leaves out.
    listed = {Path(entry["archive_url"]).name for entry in json.loads(index.read_text())["data"]}
    if missing := {archive.name for archive in folder.glob("*.zip")} - listed:
        raise SetupError(f"Blender left {', '.join(sorted(missing))} out of {index}.")
    return index


def _version_text(version: wheels.Version) -> str:
    major, minor = version
    return f"{major}.{minor}.0"


def _copy_to_stage(stage: Path, target: wheels.Target) -> None:
    """Fill the folder `stage` with all that goes into a target's zip."""
    copies = {stage / file: CLONE / file for file in source_files()}
    for wheel in wheels.locked(target):
        copies[stage / "wheels" / wheel.filename] = wheels.fetch(wheel, target)
    for copy, original in copies.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(original, copy)
    (stage / MANIFEST).write_text(manifest_text(target))


def _check_wheels(archive: Path, bundle: Sequence[wheels.Wheel]) -> None:
    """Raise a `SetupError` if Blender left any of the wheels out of the zip."""
    with zipfile.ZipFile(archive) as contents:
        packed = {Path(name).name for name in contents.namelist()}
    if refused := [wheel.filename for wheel in bundle if wheel.filename not in packed]:
        raise SetupError(f"Blender refuses the platform tags of {', '.join(refused)}.")


def _is_clutter(name: str) -> bool:
    return name.startswith(".") or name == "__pycache__"
