"""Checks the paths that users give. Loads no numba."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import bpy

from ...core.basics.errors import KarstError

LONGEST_NAME = 255  # characters, on all usual file systems


def absolute(path: Any) -> Path:
    """Return a user's path as an absolute one. Blender's // is the open file's folder.

    Call this before pathlib sees the text: on Windows it takes // for a network share.
    """
    text = os.fspath(path) if isinstance(path, str | os.PathLike) else ""
    if not text or "\0" in text:
        raise KarstError(f"{path!r} is not a path")
    if text.startswith("//") and not bpy.data.filepath:
        raise KarstError(f"'{text}' is relative to the .blend, which has not been saved")
    if text.startswith("//"):
        # The file may have been saved on another system, with its separators.
        text = os.path.normpath(bpy.path.abspath(bpy.path.native_pathsep(text)))
    return Path(text).absolute()


def writable(path: Path) -> Path:
    """Return a path as an absolute one, and refuse it if its name or its folder rules out a file there."""
    if len(path.name) > LONGEST_NAME:  # Windows would say that its syntax is wrong.
        raise KarstError(f"The name '{path.name[:20]}…' is too long: the limit is {LONGEST_NAME} characters")
    # Before Python 3.14, pathlib's own test raises for a folder's name that is too long.
    if not os.path.isdir(path.absolute().parent):  # noqa: PTH112
        raise KarstError(f"The folder '{path.parent}' does not exist")
    if os.path.isdir(path):  # noqa: PTH112
        raise KarstError(f"'{path}' is a folder")
    return path.absolute()


def writable_blend(path: Path) -> Path:
    """Check a path as `writable` does, and also refuse it unless it ends in .blend."""
    if path.suffix.lower() != ".blend":
        raise KarstError(f"'{path}' must end in .blend")
    return writable(path)


def path_to_store(path: Path) -> str:
    """Return a path for storing in the .blend: relative, if the file is saved and the Preferences say so."""
    if bpy.data.filepath and bpy.context.preferences.filepaths.use_relative_paths:
        with suppress(ValueError):  # on another drive
            return bpy.path.relpath(str(path))
    return str(path)
