"""The wheels that each platform's zip bundles, and the lock file that pins them by hash."""

import hashlib
import json
import platform
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import environments
from workspace import CACHE, TOOLS, SetupError, announce, exclusive

LOCK_FILE = TOOLS / "wheels.lock"
STORE = CACHE / "wheels"


class Target(NamedTuple):
    """What to bundle for one of Blender's platforms."""

    pip_platforms: tuple[str, ...]
    python_versions: tuple[str, ...]
    requirements: str = "numba"
    oldest_blender: str | None = None  # Where it is newer than the manifest's.


# Official builds have Python 3.11 up to Blender 5.0 and 3.13 from 5.1. Debian's have 3.13 and 3.14.
TARGETS = {
    "linux-arm64": Target(("manylinux_2_28_aarch64", "manylinux2014_aarch64"), ("3.11", "3.13", "3.14")),
    "linux-x64": Target(("manylinux_2_28_x86_64", "manylinux2014_x86_64"), ("3.11", "3.13", "3.14")),
    "macos-arm64": Target(("macosx_12_0_arm64",), ("3.11", "3.13")),
    "macos-x64": Target(("macosx_11_0_x86_64",), ("3.11",), requirements="numba-macos-x64"),
    "windows-arm64": Target(("win_arm64",), ("3.13",), oldest_blender="5.1.0"),  # No wheels for 3.11.
    "windows-x64": Target(("win_amd64",), ("3.11", "3.13")),
}


class Wheel(NamedTuple):
    filename: str
    python_version: str
    sha256: str


def host_platform() -> str:
    """Blender's name for this machine's platform."""
    system, machine = platform.system().lower(), platform.machine().lower()
    system = {"darwin": "macos"}.get(system, system)
    machine = {"aarch64": "arm64", "amd64": "x64", "x86_64": "x64"}.get(machine, machine)
    name = f"{system}-{machine}"
    if name not in TARGETS:
        raise SetupError(f"Karst has no wheels for {name}. It runs on {', '.join(TARGETS)}.")
    return name


def locked(platform_name: str) -> list[Wheel]:
    return [Wheel(**entry) for entry in json.loads(LOCK_FILE.read_text())[platform_name]]


def fetch(wheel: Wheel) -> Path:
    """The wheel's file, downloaded on first use and checked against its hash."""
    path = STORE / wheel.filename
    with exclusive(STORE):
        if not (path.exists() and _sha256(path) == wheel.sha256):
            announce(f"Downloading {wheel.filename}")
            name, version, *_, platform_tags = path.stem.split("-")
            downloaded = _download([f"{name}=={version}"], wheel.python_version, platform_tags.split("."))
            if downloaded != [wheel]:
                raise SetupError(f"{LOCK_FILE.name} expects {wheel}, but the download is {downloaded}.")
    return path


def write_lock_file() -> None:
    entries: dict[str, list[dict[str, str]]] = {}
    with exclusive(STORE):
        for platform_name, target in TARGETS.items():
            announce(f"Locking {platform_name}")
            requirements = environments.requirement_options([target.requirements, "bundled"])
            entries[platform_name] = [
                wheel._asdict()
                for python_version in target.python_versions
                for wheel in _download(requirements, python_version, target.pip_platforms)
            ]
    LOCK_FILE.write_text(json.dumps(entries, indent=2) + "\n")


def _download(requirements: Sequence[str], python_version: str, pip_platforms: Sequence[str]) -> list[Wheel]:
    STORE.mkdir(exist_ok=True)
    options = [*environments.wheel_options(python_version), *(f"--platform={tag}" for tag in pip_platforms)]
    with tempfile.TemporaryDirectory(dir=STORE) as scratch:
        # Without dependencies, because a bundled numpy would shadow Blender's for every add-on.
        environments.pip("download", "--no-deps", "--dest", scratch, *options, *requirements)
        paths = [path.replace(STORE / path.name) for path in sorted(Path(scratch).iterdir())]
    return [Wheel(path.name, python_version, _sha256(path)) for path in paths]


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
