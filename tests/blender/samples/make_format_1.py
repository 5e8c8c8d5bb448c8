"""Writes format-1.blend, with a little of all that a file can hold, and format-1.json, with its ground.

Run it in the oldest Blender, with `-- FOLDER`. It is the pattern for the next format's sample.
"""

import json
import sys
from pathlib import Path

import bpy
import numpy as np
from bl_ext.user_default.karst import api
from bl_ext.user_default.karst.core.sculpt.brush import KINDS
from bl_ext.user_default.karst.scene.stored import snapshot

sys.path.insert(0, str(Path(__file__).parents[2]))
import stored_settings

folder = Path(sys.argv[-1])
bpy.ops.wm.read_homefile(use_empty=True)
y, x = np.indices((17, 17)) - 8
(60 * np.exp(-(x**2 + y**2) / 30) + x).astype("<f4").tofile(folder / "hill.r32")

alpine = api.add_terrain("alpine", 7)
alpine.object.name = "Alpine"
alpine.settings.plants.clear()
posts = bpy.data.collections.new("Posts")
posts.objects.link(bpy.data.objects.new("Post", bpy.data.meshes.new("Post")))
alpine.add_plants(posts).materials = {"moss", "rock"}
alpine.settings.materials.clay.color, alpine.settings.export.preset = (0.5, 0.25, 0.125), "unity"
alpine.add_heightmap(folder / "hill.r32", size=40, height_range=(0, 12), location=(-30, -30, 0))
alpine.erode(((-60, -60, 0), (4, 4, 1)))
for index, brush in enumerate(KINDS):
    start = np.array([index % 4 * 14 - 10, index // 4 * 14, 0.5])
    alpine.stroke(brush, [start, np.add(start, (6, 3, 2))], 5, material="clay")
alpine.add_torch((0, 0, 3), reach=9)
bpy.ops.mesh.primitive_cube_add(size=12, location=(30, -30, 0), rotation=(0.3, 0.4, 0))
alpine.add_shape(bpy.context.object, "add", material="snow")
for mode, place in (("road", (0, -18, 2)), ("river", (-32, 30, 0)), ("cut", (-30, -30, 4))):
    bpy.ops.curve.primitive_bezier_curve_add(radius=16, location=place)
    for point in bpy.context.object.data.splines[0].bezier_points:
        point.radius = 3
    alpine.add_shape(bpy.context.object, mode)
mapped = api.import_heightmap(folder / "hill.r32", size=80)
mapped.object.name, mapped.settings.style, mapped.settings.look = "Mapped", "MARCHING_CUBES", "LILAC"
mapped.settings.plants.clear()
# These are most of the file's size, and are made again on opening.
bpy.data.batch_remove([*bpy.data.materials, *bpy.data.node_groups, *bpy.data.images])
bpy.data.orphans_purge(do_recursive=True)

expected = {}
for terrain, count in ((alpine, 600), (mapped, 60)):
    random = np.random.default_rng(0)
    xy = random.uniform(-48, 48, (count, 2))
    points = np.column_stack([xy, terrain.height(xy) + random.uniform(-1, 1, count)]).round(1)
    field = snapshot.read_field(terrain.object)
    expected[terrain.object.name] = {
        "points": points.tolist(),
        "density": terrain.density(points).round(4).tolist(),
        "paint": field.paint_at(points).argmax(axis=1).tolist(),
        "plants": field.plants_at(points)[:, 0].astype(float).round(3).tolist(),
        "layers": [layer.name for layer in terrain.layers],
        "settings": stored_settings.flattened(terrain.settings),
    }
(folder / "format-1.json").write_text(json.dumps(expected, separators=(",", ":")) + "\n")
bpy.ops.wm.save_as_mainfile(filepath=str(folder / "format-1.blend"), compress=True)
