"""Runs pytest inside Blender, with the arguments after `--`. Started by `tools/dev.py test`."""

import importlib
import os
import sys

import bpy

if "bl_ext.user_default.karst" not in sys.modules:
    raise RuntimeError(f"Karst failed to load in Blender {bpy.app.version_string}; the cause is above.")

sys.path.insert(0, os.environ["KARST_PYTEST_PACKAGES"])
pytest = importlib.import_module("pytest")
sys.exit(int(pytest.main(sys.argv[sys.argv.index("--") + 1 :])))
