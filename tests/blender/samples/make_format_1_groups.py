"""Writes format-1-groups.blend, with every node group of format 1.

It ran on commit 6264ebc in Blender 4.3, with `-- FOLDER`.
"""

import sys
from pathlib import Path

import bpy
from bl_ext.user_default.karst import api
from bl_ext.user_default.karst.scene import sky

bpy.ops.wm.read_homefile(use_empty=True)
terrain = api.add_terrain("coast", 3)
sky.add(terrain.object, bpy.context.scene)

pictured = api.add_terrain("flat")
pictured.object.name, pictured.object.hide_render = "Pictured", True
pictured.settings.materials.rock.normal_image = bpy.data.images.new("Mine", 2, 2)

# The patterns and the plants' meshes would be most of the file's size.
for image in bpy.data.images:
    image.scale(2, 2)
    image.pack()
for mesh in bpy.data.meshes:
    mesh.clear_geometry()
bpy.ops.wm.save_as_mainfile(filepath=str(Path(sys.argv[-1], "format-1-groups.blend")), compress=True)
