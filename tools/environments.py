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
    """The interpreter of a virtual environment of the host's Python, with the named requirement files."""
    interpreter = "Scripts/python.exe" if sys.platform == "win32" else "bin/python"

    def create(folder: Path) -> None:
        if not importlib.util.find_spec("ensurepip"):
            debian.install("python3-venv", "ca-certificates")
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        if requirements:
            _run_pip(folder / interpreter, "install", *requirement_options(requirements))

    return _cached(requirements, (sys.base_prefix, sys.version), create) / interpreter


def package_folder(*requirements: str, python_version: str) -> Path:
    """A folder with just the named requirement files' packages, for another Python's import path."""

    def create(folder: Path) -> None:
        options = [*wheel_options(python_version), *requirement_options(requirements)]
        pip("install", "--no-deps", "--target", folder, *options)

    return _cached(requirements, python_version, create)


def node_modules(requirements: str) -> Path:
    """A folder for NODE_PATH, with the npm packages of the named requirement file."""

    def create(folder: Path) -> None:
        debian.require("npm", "nodejs", "npm")
        lines = (REQUIREMENTS / f"{requirements}.txt").read_text().splitlines()
        packages = [line for line in lines if not line.startswith("#")]
        folder.mkdir()
        command = [
            "npm",
            "install",
            "--silent",
            "--ignore-scripts",
            "--no-audit",
            f"--prefix={folder}",
            *packages,
        ]
        subprocess.run(command, stdout=sys.stderr, check=True)

    return _cached([requirements], "node", create) / "node_modules"


def pip(*arguments: str | Path) -> None:
    _run_pip(virtual_python(), *arguments)


def wheel_options(python_version: str) -> list[str]:
    return ["--only-binary=:all:", f"--python-version={python_version}"]


def requirement_options(requirements: Sequence[str]) -> list[str]:
    return [f"--requirement={REQUIREMENTS / name}.txt" for name in requirements]


def _run_pip(python: Path, *arguments: str | Path) -> None:
    command: list[str | Path] = [python, "-m", "pip", "--quiet", "--disable-pip-version-check", *arguments]
    subprocess.run(command, stdout=sys.stderr, check=True)


def _cached(requirements: Sequence[str], python: object, create: Callable[[Path], None]) -> Path:
    label = "-".join(requirements) or "pip"
    pins = [(REQUIREMENTS / f"{name}.txt").read_text() for name in requirements]
    folder = CACHE / "environments" / f"{label}-{fingerprint(python, pins)}"
    # A virtual environment cannot be moved into place, so a marker tells a whole one from an interrupted one.
    marker = folder / ".complete"
    with exclusive(folder):
        if not marker.exists():
            announce(f"Setting up the environment {label}")
            shutil.rmtree(folder, ignore_errors=True)
            create(folder)
            marker.touch()
    return folder
