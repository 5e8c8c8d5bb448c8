"""Packages for the tools, pinned in tools/requirements and installed on first use."""

import importlib.util
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import debian
from workspace import CACHE, TOOLS, announce, exclusive, fingerprint

REQUIREMENTS = TOOLS / "requirements"


def virtual_python(*requirements: str) -> Path:
    """Return the interpreter of a virtual environment that has the named requirement files installed.

    The environment is one of the host's Python.
    """
    interpreter = "Scripts/python.exe" if sys.platform == "win32" else "bin/python"

    def create(folder: Path) -> None:
        if not importlib.util.find_spec("ensurepip"):
            debian.install("python3-venv", "ca-certificates")
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        if requirements:
            _run_pip(folder / interpreter, "install", *requirement_options(requirements))

    return _ensure_environment(requirements, (sys.base_prefix, sys.version), create) / interpreter


def package_folder(*requirements: str, python_version: str) -> Path:
    """Return a folder with just the named requirement files' packages, for another Python's import path."""

    def create(folder: Path) -> None:
        options = [*wheel_options(python_version), *requirement_options(requirements)]
        pip("install", "--no-deps", "--target", folder, *options)

    return _ensure_environment(requirements, python_version, create)


def node_modules(requirements: str) -> Path:
    """Return a folder for NODE_PATH, with the npm packages of the named requirement file."""

    def create(folder: Path) -> None:
        debian.require("npm", "nodejs", "npm")
        lines = (REQUIREMENTS / f"{requirements}.txt").read_text().splitlines()
        packages = [line for line in lines if not line.startswith("#")]
        folder.mkdir()
        options = ["--silent", "--ignore-scripts", "--no-audit", f"--prefix={folder}"]
        subprocess.run(["npm", "install", *options, *packages], stdout=sys.stderr, check=True)

    return _ensure_environment([requirements], "node", create) / "node_modules"


def pip(*arguments: str | Path) -> None:
    """Run pip from an empty virtual environment, with its output on stderr."""
    _run_pip(virtual_python(), *arguments)


def wheel_options(python_version: str) -> list[str]:
    """Return the options that make pip choose wheels for another version of Python."""
    return ["--only-binary=:all:", f"--python-version={python_version}"]


def requirement_options(requirements: Sequence[str]) -> list[str]:
    """Return the options that make pip read the named files in tools/requirements."""
    return [f"--requirement={REQUIREMENTS / name}.txt" for name in requirements]


def _run_pip(python: Path, *arguments: str | Path) -> None:
    command: list[str | Path] = [python, "-m", "pip", "--quiet", "--disable-pip-version-check", *arguments]
    subprocess.run(command, stdout=sys.stderr, check=True)


def _ensure_environment(requirements: Sequence[str], runtime: object, create: Callable[[Path], None]) -> Path:
    """Return the cached folder for these requirements and this runtime. `create` fills it on first use."""
    label = "-".join(requirements) or "pip"
    pins = [(REQUIREMENTS / f"{name}.txt").read_text() for name in requirements]
    folder = CACHE / "environments" / f"{label}-{fingerprint(runtime, pins)}"
    # A virtual environment cannot be moved into place, so a marker tells a whole one from an interrupted one.
    marker = folder / ".complete"
    with exclusive(folder):
        if not marker.exists():
            announce(f"Setting up the environment {label}")
            shutil.rmtree(folder, ignore_errors=True)
            create(folder)
            marker.touch()
    return folder
