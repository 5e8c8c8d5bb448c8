"""Runs a script in an official build, with Karst enabled. The arguments are the script and its own."""

import runpy
import sys

import bpy

# As a module, Blender always starts from its factory settings, without the profile's modules.
sys.path.append(bpy.utils.user_resource("SCRIPTS", path="modules"))
bpy.ops.preferences.addon_enable(module="bl_ext.user_default.karst")
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
