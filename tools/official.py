"""The official Blender builds for x86-64 Windows and Linux, on a Debian host.

They are the `bpy` wheels, which have no window. Wine runs the Windows one, and box64 runs both on Arm.
"""

import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import IO, NamedTuple

import debian
import environments
import wheels
from workspace import CACHE, TOOLS, SetupError, announce, exclusive

SYSTEMS = ("windows", "linux")
HOME = CACHE / "official"


class Release(NamedTuple):
    """The versions of the packages that make up one release of Blender."""

    bpy: str
    python: str
    numpy: str


LTS = "4.5"
NEWEST = "5.2"
RELEASES = {
    LTS: Release(bpy="4.5.18", python="3.11", numpy="1.26.4"),
    NEWEST: Release(bpy="5.2.3", python="3.13", numpy="2.3.4"),
}

# box64 passes calls into these libraries on to their Arm builds. Wine needs libc-bin's UTF-8 locale.
COMMON_PACKAGES = (
    *("dash", "libc-bin", "util-linux", "liblzma5", "zlib1g", "libfontconfig1", "libgl1"),
    *("libsm6", "libxext6", "libxfixes3", "libxi6", "libxkbcommon0", "libxrender1", "libxxf86vm1"),
)
ARM_PACKAGES = ("box64", *COMMON_PACKAGES)
X86_PACKAGES = ("wine", "wine64", "libstdc++6", *COMMON_PACKAGES)
# On Arm, these folders of the x86 packages are mounted over the Arm ones.
X86_FOLDERS = ("usr/lib/x86_64-linux-gnu", "usr/lib/wine", "usr/share/wine")
# The environment of every run.
VARIABLES = {
    # By default box64 trades x86's rounding, NaNs and order of writes for speed.
    "BOX64_DYNAREC_FASTROUND": "0",
    "BOX64_DYNAREC_FASTNAN": "0",
    "BOX64_DYNAREC_STRONGMEM": "1",
    "BOX64_LOG": "0",
    "BOX64_NOBANNER": "1",
    "LC_ALL": "C.UTF-8",
    "WINEDEBUG": "-all",
    # Wine's C runtime lacks functions that numpy 2 calls, so Microsoft's, which comes with Python, is used.
    "WINEDLLOVERRIDES": (
        "ucrtbase=n,b;mscoree,mshtml,winemenubuilder.exe,winewayland.drv,winegstreamer,winedmo="
    ),
    "WINEPREFIX": str(HOME / "wine"),
}
# Under Wine, a process that has loaded bpy always ends with 137. Its Windows parent still sees the status.
# Of a crash's status only the last byte would arrive, and its 5 would pass for pytest's "no tests found".
STATUS_RELAY = "import subprocess, sys; sys.exit(min(subprocess.call([sys.executable, *sys.argv[1:]]), 255))"


@dataclass(frozen=True)
class OfficialBuild:
    """One official build: a release for a system. It is fetched when it is first run."""

    system: str  # one of `SYSTEMS`
    release: Release

    def __str__(self) -> str:
        return f"{self.system.title()} {self.release.bpy}"

    @property
    def name(self) -> str:
        """The name of its folder and of its profile's."""
        return f"official-{self.system}-{self.release.bpy}"

    @property
    def target(self) -> wheels.Target:
        """The target of the zip that suits this build."""
        version = tuple(map(int, self.release.bpy.split(".")))
        return wheels.target_for(f"{self.system}-x64", version, self.python_version)

    @property
    def python_version(self) -> str:
        """Its Python's major and minor version, such as "3.11"."""
        return self.release.python

    @property
    def _prefix(self) -> Path:
        """The folder in which its Python is installed."""
        return HOME / self.name

    @property
    def _site_packages(self) -> Path:
        library = "Lib" if self.system == "windows" else f"lib/python{self.python_version}"
        return self._prefix / library / "site-packages"

    def run(
        self,
        script: str | Path,
        *arguments: str | Path,
        profile: Path,
        variables: Mapping[str, str] | None = None,
        folder: Path | None = None,
        log: IO[str] | None = None,
    ) -> int:
        """Run a script with Karst enabled, and return its exit status."""
        command, environment = self._invocation(profile, TOOLS / "in_official.py", script, *arguments)
        all_variables = {**environment, **(variables or {})}
        return subprocess.call(command, env=all_variables, cwd=folder, stdout=log, stderr=log)

    def install(self, archive: Path, profile: Path) -> None:
        """Install Karst's zip in a profile."""
        installing = (
            "import bpy, sys; "
            "bpy.ops.extensions.package_install_files(filepath=sys.argv[1], repo='user_default')"
        )
        command, environment = self._invocation(profile, "-c", installing, self._native_path(archive))
        subprocess.check_output(command, env=environment, stderr=subprocess.STDOUT, text=True)

    def _native_path(self, path: Path) -> str:
        """Return the build's own name for an absolute path. Wine shows the host's files as drive Z."""
        return f"Z:{path}" if self.system == "windows" else str(path)

    def _invocation(self, profile: Path, *arguments: str | Path) -> tuple[list[str], dict[str, str]]:
        """Return the command and the environment that start the build's Python."""
        self._fetch()
        profile.mkdir(parents=True, exist_ok=True)
        environment = os.environ | VARIABLES | {"BLENDER_USER_RESOURCES": self._native_path(profile)}
        python: list[str | Path]
        if self.system == "windows":
            python = ["/usr/lib/wine/wine64", self._prefix / "python.exe", "-c", STATUS_RELAY]
        else:
            python = [self._prefix / f"bin/python{self.python_version}"]
            # box64 does not look for a wheel's own libraries where its modules say that they are.
            bundled = profile / f"extensions/.local/lib/python{self.python_version}/site-packages"
            libraries = self._site_packages / "numpy.libs", bundled / "rasterio.libs"
            environment["BOX64_LD_LIBRARY_PATH"] = os.pathsep.join(map(str, libraries))
            if platform.machine() != "x86_64":
                environment["KARST_WITHOUT_USD"] = "1"  # Blender's own USD code crashes under box64.
        return [*_launcher(), *map(str, [*python, *arguments])], environment

    def _fetch(self) -> None:
        """Get the build's Python from conda-forge, and bpy with its numpy from PyPI, unless that is done."""
        marker = self._prefix / ".complete"
        with exclusive(self._prefix):
            if marker.exists():
                return
            if not shutil.which("micromamba"):
                raise SetupError("The official builds get their Python with micromamba. Put it on the PATH.")
            announce(f"Fetching the official Blender for {self}")
            shutil.rmtree(self._prefix, ignore_errors=True)
            is_windows = self.system == "windows"
            creating = [
                *("micromamba", "create", "--quiet", "--yes", "--override-channels", "--channel=conda-forge"),
                *(f"--root-prefix={HOME / 'conda'}", f"--prefix={self._prefix}"),
                *(f"--platform={'win-64' if is_windows else 'linux-64'}", f"python={self.python_version}"),
            ]
            subprocess.run(creating, stdout=sys.stderr, check=True)
            tags = ["win_amd64"] if is_windows else ["manylinux_2_28_x86_64", "manylinux2014_x86_64"]
            environments.pip(
                # pip would check the host's Python, and not the one that it is told of.
                *("install", "--ignore-requires-python", "--no-compile", "--target", self._site_packages),
                *environments.wheel_options(self.python_version),
                *(f"--platform={tag}" for tag in tags),
                *(f"bpy=={self.release.bpy}", f"numpy=={self.release.numpy}"),
            )
            if not is_windows and platform.machine() != "x86_64":
                _adapt_to_box64(self._site_packages / "bpy/lib")
            marker.touch()


def _adapt_to_box64(libraries: Path) -> None:
    """Have OpenEXR call `pthread_once`, since box64 lacks `call_once`, its twin in glibc."""
    root = debian.unpack("sid", "arm64", ["patchelf"])
    patchelf = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", str(root / "usr"), "/usr", "/usr/bin/patchelf"]
    renaming = libraries / "renamed-symbols.txt"
    renaming.write_text("call_once pthread_once\n")
    for library in libraries.glob("libOpenEXRCore.so*"):
        subprocess.run([*patchelf, "--rename-dynamic-symbols", renaming, library], check=True)


def builds(system: str | None, release: str | None) -> list[OfficialBuild]:
    """Return the builds of that system and that release. None stands for all."""
    systems = [system] if system else SYSTEMS
    releases = [RELEASES[release]] if release else RELEASES.values()
    return [OfficialBuild(*pair) for pair in product(systems, releases)]


def _launcher() -> list[str]:
    """Return the start of a command that runs an x86-64 Linux program, with Wine at hand."""
    if not debian.is_host():
        raise SetupError("The official builds run only on Debian. Elsewhere, name a Blender in $BLENDER.")
    x86 = debian.unpack("trixie", "amd64", X86_PACKAGES)
    _configure_wine(x86)
    command = ["bwrap", "--die-with-parent", "--dev-bind", "/", "/", "--setenv", "PATH", "/usr/bin"]
    if platform.machine() == "x86_64":
        return [*command, "--ro-bind", str(x86 / "usr"), "/usr"]
    arm = debian.unpack("sid", "arm64", ARM_PACKAGES)
    command += ["--ro-bind", str(arm / "usr"), "/usr"]
    for folder in X86_FOLDERS:
        if not (arm / folder).is_dir():
            debian.run_as_root("mkdir", "-p", str(arm / folder))
        command += ["--ro-bind", str(x86 / folder), f"/{folder}"]
    return [*command, "box64"]


def _configure_wine(root: Path) -> None:
    """Do what the install scripts of Wine's packages would, since those packages are only unpacked."""
    zlib = HOME / "wine/drive_c/windows/system32/zlib1.dll"
    with exclusive(HOME / "wine"):
        if not zlib.exists():
            # Debian's wineserver is a shell script, and box64 must start the program itself.
            debian.run_as_root("ln", "-sf", "wineserver64", str(root / "usr/lib/wine/wineserver"))
            zlib.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(root / "usr/x86_64-w64-mingw32/lib/zlib1.dll", zlib)
