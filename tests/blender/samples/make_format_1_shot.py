"""Writes format-1-shot.blend, with a pin, a box build and a bake, and the preset format-1-preset.json.

format-1-shot.json has what they gave. It ran on commit 6264ebc in Blender 4.3, with `-- FOLDER`.
"""

import json
import shutil
import sys
from pathlib import Path

import bpy
import numpy as np
from bl_ext.user_default.karst import api
from bl_ext.user_default.karst.scene.settings import presets

sys.path.insert(0, str(Path(__file__).parents[2]))
import stored_settings

folder = Path(sys.argv[-1])
bpy.ops.wm.read_homefile(use_empty=True)
scene = bpy.context.scene
scene.render.resolution_x, scene.render.resolution_y = 32, 24

terrain = api.add_terrain("karst", 3)
terrain.settings.dune_height, terrain.settings.materials.sand.color = 5.5, (0.5, 0.25, 0.125)
terrain.settings.plants[0].spacing = 11
terrain.save_preset("Format 1", overwrite=True)
shutil.move(presets.path_of("Format 1"), folder / "format-1-preset.json")
presets.remove("Format 1")
xy = np.random.default_rng(0).uniform(-900, 900, (60, 2)).round(1)
expected = {"preset": {"points": xy.tolist(), "heights": terrain.height(xy).round(4).tolist()}}
expected["preset"]["settings"] = stored_settings.flattened(terrain.settings)

# Large voxels and a narrow view keep the file small.
terrain.apply_preset("flat")
settings = terrain.settings
settings.hill_height, settings.voxel_size, settings.far_radius, settings.render_detail = 8, 8, 1000, 64
terrain.object.location = 10, 20, 3
terrain.stroke("raise", [(10, 20, 3)], 20)
terrain.erode(((-30, -20, 0), (50, 60, 1)))
bpy.ops.mesh.primitive_cube_add(size=24, location=(90, 90, 4))
terrain.add_shape(bpy.context.object, "add")
bpy.ops.curve.primitive_bezier_curve_add(radius=40, location=(60, -30, 6))
terrain.add_shape(bpy.context.object, "road").radius = 8
terrain.add_torch((20, 30, 20))
pin = terrain.pin(((20, 30, 0), (40, 50, 1)))
pin.vertex_groups.new(name="Trees").add(list(range(len(pin.data.vertices))), 0.5, "REPLACE")
terrain.build(box=((-40, 30, -9), (-20, 50, 9)))
bpy.ops.object.camera_add(location=(10, 20, 600))
scene.camera, scene.camera.data.lens = bpy.context.object, 200
terrain.bake()
xy = np.random.default_rng(0).uniform(-60, 120, (200, 2)).round(1)
expected["shot"] = {
    "points": xy.tolist(),
    "heights": terrain.height(xy).round(4).tolist(),
    "vertices": {obj.name: len(obj.data.vertices) for obj in scene.objects if obj.type == "MESH"},
}
bpy.data.orphans_purge(do_recursive=True)
(folder / "format-1-shot.json").write_text(json.dumps(expected, separators=(",", ":")) + "\n")
bpy.ops.wm.save_as_mainfile(filepath=str(folder / "format-1-shot.blend"), compress=True)
