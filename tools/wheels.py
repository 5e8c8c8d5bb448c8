"""The wheels that each zip bundles, and the lock file that pins them by hash."""

import hashlib
import json
import platform
import tempfile
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

import environments
from workspace import CACHE, TOOLS, SetupError, announce, exclusive

LOCK_FILE = TOOLS / "wheels.lock"
STORE = CACHE / "wheels"


class Platform(NamedTuple):
    """Which wheels run on one of Blender's platforms."""

    pip_platforms: tuple[str, ...]  # the platform tags for pip
    # These two name files in tools/requirements.
    numba: str = "numba"
    rasterio: str = "rasterio"


PLATFORMS = {
    "linux-arm64": Platform(("manylinux_2_28_aarch64", "manylinux2014_aarch64")),
    "linux-x64": Platform(("manylinux_2_28_x86_64", "manylinux2014_x86_64")),
    "macos-arm64": Platform(("macosx_12_0_arm64",), rasterio="rasterio-macos"),
    "macos-x64": Platform(("macosx_11_0_x86_64",), numba="numba-macos-x64", rasterio="rasterio-macos"),
    "windows-arm64": Platform(("win_arm64",)),
    "windows-x64": Platform(("win_amd64",)),
}
Version = tuple[int, int]  # Blender's major and minor version
FIRST_WITH_ATTRS: Version = (5, 0)  # the first Blender that bundles the package attrs


class Blenders(NamedTuple):
    """A range of Blender's versions."""

    label: str
    first: Version
    end: Version | None  # the first version that it leaves out, if there is one


UP_TO_4_5 = Blenders("4.3-to-4.5", (4, 3), FIRST_WITH_ATTRS)
ONLY_5_0 = Blenders("5.0", FIRST_WITH_ATTRS, (5, 1))
FROM_5_0 = Blenders("5.0-and-newer", FIRST_WITH_ATTRS, None)
FROM_5_1 = Blenders("5.1-and-newer", (5, 1), None)


class Target(NamedTuple):
    """The platform, the versions of Blender and the Python that one zip is for."""

    platform_name: str
    blenders: Blenders
    python_version: str

    @property
    def name(self) -> str:
        """Its name in the lock file, and in its zip's file name."""
        return f"{self.platform_name}-blender-{self.blenders.label}-python-{self.python_version}"

    @property
    def requirements(self) -> list[str]:
        """The names of its files in tools/requirements."""
        pins = PLATFORMS[self.platform_name]
        names = [pins.numba, pins.rasterio, "rasterio-needs"]
        if self.blenders.first < FIRST_WITH_ATTRS:  # in later ones, a copy would shadow Blender's own
            names.append("attrs")
        return names


# Official builds have Python 3.11 up to Blender 5.0, and 3.13 from 5.1. Linux distributions use their own.
_OFFICIAL_4 = (UP_TO_4_5, "3.11")
_OFFICIAL_5_0 = (ONLY_5_0, "3.11")
_OFFICIAL_5_1 = (FROM_5_1, "3.13")
_OFFICIAL = [_OFFICIAL_4, _OFFICIAL_5_0, _OFFICIAL_5_1]
_LINUX = [_OFFICIAL_4, _OFFICIAL_5_0, *product((UP_TO_4_5, FROM_5_0), ("3.13", "3.14"))]
_BUILDS = {
    "linux-arm64": _LINUX,
    "linux-x64": _LINUX,
    "macos-arm64": _OFFICIAL,
    "macos-x64": [_OFFICIAL_4],  # Blender 5 does not run on Intel Macs.
    "windows-arm64": [_OFFICIAL_5_1],  # numba has no wheels for Python 3.11 there.
    "windows-x64": _OFFICIAL,
}
TARGETS = [Target(platform_name, *build) for platform_name, builds in _BUILDS.items() for build in builds]


class Wheel(NamedTuple):
    """One wheel's file name and hash."""

    filename: str
    sha256: str


def target_for(platform_name: str, version: tuple[int, ...], python_version: str) -> Target:
    """Return the target whose zip suits a Blender."""
    for target in TARGETS:
        first, end = target.blenders.first, target.blenders.end
        is_in_range = first <= version[:2] and (end is None or version[:2] < end)
        if is_in_range and (target.platform_name, target.python_version) == (platform_name, python_version):
            return target
    raise SetupError(f"Karst has no zip for Blender {version[0]}.{version[1]} with Python {python_version}.")


def host_platform() -> str:
    """Return Blender's name for this machine's platform."""
    system = platform.system().lower()
    system = {"darwin": "macos"}.get(system, system)
    machine = platform.machine().lower()
    machine = {"aarch64": "arm64", "amd64": "x64", "x86_64": "x64"}.get(machine, machine)
    name = f"{system}-{machine}"
    if name not in PLATFORMS:
        raise SetupError(f"Karst has no wheels for {name}. It runs on {', '.join(PLATFORMS)}.")
    return name


def locked(target: Target) -> list[Wheel]:
    """Return the wheels that the lock file pins for a target."""
    hashes = json.loads(LOCK_FILE.read_text())[target.name]
    return [Wheel(filename, sha256) for filename, sha256 in hashes.items()]


def fetch(wheel: Wheel, target: Target) -> Path:
    """Return the path of a wheel's file, which is downloaded on first use and checked against its hash."""
    path = STORE / wheel.filename
    with exclusive(STORE):
        if not (path.exists() and _sha256(path) == wheel.sha256):
            announce(f"Downloading {wheel.filename}")
            name, version, *_, platform_tags = path.stem.split("-")
            downloaded = _download([f"{name}=={version}"], target.python_version, platform_tags.split("."))
            if downloaded != [wheel]:
                raise SetupError(f"{LOCK_FILE.name} expects {wheel}, but the download is {downloaded}.")
    return path


def write_lock_file() -> None:
    """Download every target's wheels as tools/requirements pins them, and write their hashes."""
    entries: dict[str, dict[str, str]] = {}
    with exclusive(STORE):
        for target in TARGETS:
            announce(f"Locking {target.name}")
            requirements = environments.requirement_options(target.requirements)
            pip_platforms = PLATFORMS[target.platform_name].pip_platforms
            entries[target.name] = dict(_download(requirements, target.python_version, pip_platforms))
    LOCK_FILE.write_text(json.dumps(entries, indent=2) + "\n")


def _download(requirements: Sequence[str], python_version: str, pip_platforms: Sequence[str]) -> list[Wheel]:
    """Download wheels into `STORE`, and return their names and hashes. `requirements` go to pip as given."""
    STORE.mkdir(exist_ok=True)
    options = [*environments.wheel_options(python_version), *(f"--platform={tag}" for tag in pip_platforms)]
    with tempfile.TemporaryDirectory(dir=STORE) as scratch:
        # Without dependencies, because a bundled numpy would shadow Blender's for every add-on.
        environments.pip("download", "--no-deps", "--dest", scratch, *options, *requirements)
        paths = [path.replace(STORE / path.name) for path in sorted(Path(scratch).iterdir())]
    return [Wheel(path.name, _sha256(path)) for path in paths]


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
