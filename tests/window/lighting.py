"""Shadows, the time of day, torches and single blocks, in a real window."""

import sys
from pathlib import Path

import bpy
import numpy as np

sys.path.insert(0, str(Path(__file__).parent))
import driver as ui
from bl_ext.user_default.karst.scene.session import live


def colour_at(point):
    x, y = ui.pixel_of(point)
    return ui.screen()[y - 6 : y + 6, x - 6 : x + 6].mean(axis=(0, 1))


def shadows_torches_and_blocks(_folder):
    terrain = yield from ui.add_terrain("flat", detail_radius=2, time_of_day=8.5, show_shadows=True)
    bpy.data.batch_remove([bpy.data.objects[name] for name in ("Cube", "Light", "Camera")])
    terrain.stroke("build", [(0, -9, 3), (0, 9, 3)], 3, shape="box")
    ui.viewport().overlay.show_overlays = False
    ui.look((0, -8, 50), (0, 0, 0))
    west, east = (-7, 0, 0), (7, 0, 0)

    # The wall shades the side away from the sun, which turns without any new mesh.
    yield from ui.settled()
    assert colour_at(west)[0] < 0.75 * colour_at(east)[0]
    (stream,) = live.streams.values()
    columns, terrain.settings.time_of_day = dict(stream.columns), 15.5
    yield from ui.settled()
    assert colour_at(east)[0] < 0.75 * colour_at(west)[0]
    lamp = bpy.data.objects.new("Sun", bpy.data.lights.new("Sun", "SUN"))
    lamp.rotation_euler.y, lamp.data.energy = 1.0, 4
    bpy.context.scene.collection.objects.link(lamp)
    yield from ui.settled()
    assert colour_at(west)[0] < 0.75 * colour_at(east)[0]
    assert stream.columns == columns

    # At night a torch on the wall lights its own side, and undo takes it away.
    terrain.settings.time_of_day = 0
    ui.use_tool("torch")
    ui.push_undo()
    ui.look((22, -8, 40), (0, 0, 0))
    yield from ui.frames()
    yield from ui.drag([ui.pixel_of((3, 0, 2))])
    np.testing.assert_allclose(bpy.data.objects["Torch"].location, (3.45, 0, 2), atol=0.5)
    yield from ui.settled()
    assert colour_at(east)[0] > 0.2 > 0.12 > colour_at((-11, 0, 0))[0]
    yield from ui.tap("Z", ctrl=True)
    yield from ui.settled()
    assert colour_at(east)[0] < 0.12

    # One click is one block, against the face under the cursor.
    terrain.settings.style, terrain.settings.show_shadows = "BLOCKS", False
    ui.look((20, -6, 7), (20, 0, 0))
    ui.use_tool("build")
    with ui.in_viewport():
        bpy.context.workspace.karst_brushes.build.use_single_blocks = True
    yield from ui.settled()
    for point, ctrl in (((20.8, 0.2, 0), False), ((20.5, 0, 0.5), False), ((22.2, 0.5, 0), True)):
        yield from ui.drag([ui.pixel_of(point)], ctrl=ctrl)
    heights = terrain.height([(x + 0.5, y + 0.5) for y in (0, -1) for x in range(19, 24)])
    np.testing.assert_allclose(heights, [0, 1, 0, -1, 0, 0, 1, 0, 0, 0], atol=1e-3)

    # Walking stops at those blocks. T hangs a torch on the wall ahead, and M changes the style.
    ui.viewport().shading.type = "WIREFRAME"
    ui.look((20.5, -3, 1.7), (20.5, -1, 0.5))
    yield from ui.frames()
    walker = yield from ui.start_walking()
    yield from ui.tap("T")
    np.testing.assert_allclose(bpy.data.objects["Torch"].location[:2], (20.5, -1.45), atol=0.05)
    ui.send("W", "PRESS")
    yield from ui.until(lambda: walker.feet[1] > -1.31)
    yield from ui.frames(3)
    np.testing.assert_allclose(walker.feet, (20.5, -1.3, 0), atol=0.01)
    yield from ui.tap("M")
    assert terrain.settings.style == "SLOPES"


if __name__ == "__main__":
    ui.main(globals())
