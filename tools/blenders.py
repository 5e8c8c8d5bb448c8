"""Finds or provisions a Blender, and starts it with a given profile."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import debian
import wheels
from workspace import CACHE, SetupError, exclusive, fingerprint, warn

OLDEST_VERSION = (4, 3)
STABLE_SUITE = "trixie"
NEWEST_SUITE = "sid"
SUITES = (STABLE_SUITE, NEWEST_SUITE)  # the Debian releases whose Blenders can be used
SCREEN_WIDTH, SCREEN_HEIGHT = 1280, 720  # of the virtual screen
SIGNAL_STATUS = 128  # a shell reports a process that a signal ended as this plus the signal's number

DEBIAN_PACKAGES = (
    # Debian's blender pulls in neither numpy nor the modules that its extension manager imports.
    *("blender", "python3-numpy", "python3-cattr", "python3-requests", "ca-certificates"),
    *("libgl1-mesa-dri", "libegl1", "libegl-mesa0", "libglx-mesa0", "mesa-vulkan-drivers"),
    *("xvfb", "xauth", "xdotool"),
)
PRINT_VERSIONS = "import bpy, sys; print('karst-versions', [*bpy.app.version, *sys.version_info[:2]])"

SAVE_PREFERENCES = """
import bpy
bpy.ops.preferences.addon_enable(module="bl_ext.user_default.karst")
bpy.context.preferences.view.show_splash = False
bpy.ops.wm.save_userpref()
"""


@dataclass(frozen=True)
class Blender:
    """A Blender program, on the host or in a Debian root, and the ways to start it."""

    name: str  # Also the name of its profile's folder.
    executable: str
    launcher: tuple[str, ...]  # The start of its command. Empty unless it lives in a Debian root.
    version: tuple[int, int, int]
    python_version: str

    def __str__(self) -> str:
        return f"Blender {'.'.join(map(str, self.version))}"

    @property
    def target(self) -> wheels.Target:
        """The target of the zip that suits this Blender."""
        return wheels.target_for(wheels.host_platform(), self.version, self.python_version)

    def install(self, archive: Path, profile: Path) -> None:
        """Install Karst's zip in a profile, and enable it there."""
        self.run_quietly(
            "--command", "extension", "install-file", "--repo=user_default", archive, profile=profile
        )
        self.run_quietly("-b", "--python-exit-code", "1", "--python-expr", SAVE_PREFERENCES, profile=profile)

    @contextmanager
    def invocation(
        self, arguments: Sequence[str | Path], profile: Path, *, window: bool = False
    ) -> Iterator[tuple[list[str], dict[str, str]]]:
        """Provide the command and the environment that start Blender, for use within the block.

        With `window`, it runs on a virtual screen of its own.
        """
        environment = {**os.environ, "BLENDER_USER_RESOURCES": str(profile)}
        profile.mkdir(parents=True, exist_ok=True)  # Blender uses the user's own profile if this is missing.
        if not window:
            yield [*self.launcher, self.executable, *map(str, arguments)], environment
            return

        if not self.launcher:
            debian.require("xvfb-run", "xvfb", "xauth")
        environment.pop("WAYLAND_DISPLAY", None)  # Blender would prefer it to the virtual screen.
        with tempfile.TemporaryDirectory(prefix="karst-screen-") as screen:
            command = [
                *self.launcher,
                *("xvfb-run", "-a", "-s", f"-screen 0 {SCREEN_WIDTH}x{SCREEN_HEIGHT}x24 -fbdir {screen}"),
                *(self.executable, "--enable-event-simulate"),
                *map(str, ("-p", 0, 0, SCREEN_WIDTH, SCREEN_HEIGHT, *arguments)),
            ]
            yield command, {**environment, "KARST_SCREEN_DIR": screen}

    def run(
        self,
        *arguments: str | Path,
        profile: Path,
        window: bool = False,
        variables: Mapping[str, str] | None = None,
        folder: Path | None = None,
        log: IO[str] | None = None,
    ) -> int:
        """Run Blender on this terminal or into a log, and return its exit status as a shell reports it."""
        with self.invocation(arguments, profile, window=window) as (command, environment):
            all_variables = {**environment, **(variables or {})}
            status = subprocess.call(command, env=all_variables, cwd=folder, stdout=log, stderr=log)
        return status if status >= 0 else SIGNAL_STATUS - status

    def run_quietly(self, *arguments: str | Path, profile: Path) -> None:
        """Run Blender for a step of a set-up. Its output is kept for the error that a failure raises."""
        with self.invocation(arguments, profile) as (command, environment):
            subprocess.check_output(command, env=environment, stderr=subprocess.STDOUT, text=True)


def newest(suite: str | None = None) -> Blender:
    """Return the chosen or the installed Blender, or else the newest of Debian's that works."""
    if preferred := _preferred(suite):
        return preferred
    try:
        return _from_debian(NEWEST_SUITE)
    except SetupError as error:
        warn(f"{error} Using the Blender of {STABLE_SUITE}.")
        return _from_debian(STABLE_SUITE)


def under_test(suite: str | None = None) -> tuple[list[Blender], list[str]]:
    """Return the Blenders to run the tests on, and a warning for each that had to be left out."""
    if preferred := _preferred(suite):
        return [preferred], []
    with ThreadPoolExecutor() as pool:  # on a fresh machine, each takes most of a minute on one core
        of_stable, of_newest = (pool.submit(_from_debian, suite) for suite in (STABLE_SUITE, NEWEST_SUITE))
    stable = of_stable.result()
    try:
        return [stable, of_newest.result()], []
    except SetupError as error:
        return [stable], [f"The newest Blender is NOT TESTED, only {stable}. {error}"]


def _preferred(suite: str | None) -> Blender | None:
    """Return the Blender of `suite`, of $BLENDER or on the PATH, or None to fall back on Debian's."""
    if suite:
        return _from_debian(suite)
    if name := os.environ.get("BLENDER"):
        if not (executable := shutil.which(name)):
            raise SetupError(f"$BLENDER is {name}, which is not a program.")
        return _from_host(executable)
    if executable := shutil.which("blender"):
        try:
            return _from_host(executable)
        except SetupError as error:
            print(f"Skipping the Blender on the PATH. {error}", file=sys.stderr)
    if not debian.is_host():
        raise SetupError("Install Blender 4.3 or newer, and put it on the PATH or name it in $BLENDER.")
    return None


def _from_host(executable: str) -> Blender:
    path = Path(executable).absolute()
    return _inspect(f"host-{fingerprint(path)}", str(path), (), path)


def _from_debian(suite: str) -> Blender:
    """Return the Blender of a Debian release, whose root is built on first use."""
    if not debian.is_host():
        raise SetupError("--suite works only on Debian. Elsewhere, name a Blender in $BLENDER.")
    root = debian.provision(suite, DEBIAN_PACKAGES)
    return _inspect(suite, "blender", debian.launcher(root), root / "usr/bin/blender")


def _inspect(name: str, executable: str, launcher: tuple[str, ...], file: Path) -> Blender:
    """Return the `Blender` for the program in `file`. Raise a `SetupError` if Karst cannot run in it."""
    # Asking takes as long as the start it precedes, so the answer is kept until the file changes.
    record = CACHE / "versions" / fingerprint(file, file.stat().st_mtime_ns)
    with exclusive(record):
        if not record.exists():
            record.write_text(_ask_versions([*launcher, executable], file))
        major, minor, patch, python_major, python_minor = json.loads(record.read_text())

    blender = Blender(name, executable, launcher, (major, minor, patch), f"{python_major}.{python_minor}")
    if blender.version < OLDEST_VERSION:
        raise SetupError(f"{file} is {blender}, and Karst needs 4.3 or newer.")
    # This raises if no zip suits the Blender.
    wheels.target_for(wheels.host_platform(), blender.version, blender.python_version)
    return blender


def _ask_versions(command: list[str], file: Path) -> str:
    """Start a Blender, and return its version and its Python's as one JSON list of five numbers."""
    arguments = ["--background", "--factory-startup", "--python-expr", PRINT_VERSIONS]
    with tempfile.TemporaryDirectory() as profile:
        environment = {**os.environ, "BLENDER_USER_RESOURCES": profile}
        answer = subprocess.run(
            [*command, *arguments], env=environment, capture_output=True, text=True, check=False
        )
    for line in answer.stdout.splitlines():
        if line.startswith("karst-versions "):
            return line.removeprefix("karst-versions ")
    raise SetupError(f"{file} does not start as a Blender.\n{answer.stdout}{answer.stderr}")
