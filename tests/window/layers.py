"""Importing a heightmap, and layers that follow a drag, in a real window."""

import sys
from pathlib import Path

import bpy
import numpy as np

sys.path.insert(0, str(Path(__file__).parent))
import driver as ui
from bl_ext.user_default.karst.scene.blender import compiler
from bl_ext.user_default.karst.scene.session import terrains


def import_road_tunnel_and_dragging(folder):
    yield from ui.until(compiler.ready_now, seconds=240)
    yield from ui.shrink_viewport()
    from bl_ext.user_default.karst import api

    y, x = np.indices((65, 65)) - 32
    hill, files = (900 + 40 * np.exp(-(x**2 + y**2) / 60)).round(2), []
    for name, left in (("west.asc", 0), ("east.asc", 32)):
        rows = "\n".join(" ".join(map(str, row)) for row in hill[:, left : left + 33])
        (folder / name).write_text(
            f"ncols 33\nnrows 65\nxllcorner {5 * left}\nyllcorner 0\ncellsize 5\n{rows}"
        )
        files.append({"name": name})
    ui.send("MOUSEMOVE", "NOTHING")
    with ui.in_viewport():
        bpy.ops.wm.drop_import_file("INVOKE_DEFAULT", True, directory=str(folder), files=files)
    yield from ui.frames()
    ui.save(ui.screen(), folder / "dialog.png")
    yield from ui.tap("RET")
    yield from ui.until(terrains.in_file)
    terrain = api.get_terrain()
    assert terrain.layers[0].width == 320
    settings = terrain.settings
    settings.show_shadows = settings.use_plants = False
    ui.shade(False)
    settings.detail_radius, settings.far_radius = 3, 1000
    yield from ui.frames()
    assert 900 < ui.viewport().region_3d.view_matrix.inverted().translation.z < 1000

    for mode, eye, target in (("road", (0, -150, 960), (0, -70, 901)), ("cut", (0, -90, 925), (0, -30, 920))):
        ui.look(eye, target)
        yield from ui.frames()
        with ui.in_viewport():
            bpy.ops.karst.add_shape("EXEC_DEFAULT", True, mode=mode)
    assert [layer.name for layer in terrain.layers] == ["east", "Sculpt", "Road", "Tunnel"]
    inside = [(0, 0, bpy.context.object.location.z)]
    assert terrain.density(inside)[0] < -3

    ui.look((0, -60, 990), (0, 0, 920))
    yield from ui.settled()
    ui.shade(True)
    yield from ui.frames(3)
    x, y = ui.pixel_of(inside[0])
    assert (
        ui.screen()[y - 3 : y + 4, x - 3 : x + 4] @ (1, 0, -1)
    ).max() > 0.5  # its buried curve shows, in orange
    ui.shade(False)
    ui.push_undo()
    whole = ui.mesh_height(0.3, 0.3)
    for key in ("G", "Z", "ONE", "EIGHT"):  # it stays in the grab
        ui.window().event_simulate(
            key,
            "PRESS",
            x=ui.centre()[0],
            y=ui.centre()[1],
            unicode={"ONE": "1", "EIGHT": "8"}.get(key, key.lower()),
        )
        yield
    yield from ui.until(lambda: ui.mesh_height(0.3, 0.3) < whole - 5, seconds=30)
    assert ui.window().modal_operators
    yield from ui.tap("RET")
    assert terrain.density(inside)[0] > 0
    yield from ui.tap("Z", ctrl=True)
    yield from ui.settled()
    assert abs(ui.mesh_height(0.3, 0.3) - whole) < 1e-3
    for index in range(len(terrain.layers)):
        terrain.settings.active_layer = index
        with ui.in_viewport():
            bpy.ops.wm.call_panel(name="KARST_PT_layers")
        yield from ui.frames()
        ui.save(ui.screen(), folder / f"panel{index % 2}.png")
        yield from ui.tap("ESC")
    with ui.in_viewport():
        bpy.ops.wm.call_menu(name="KARST_MT_add_layer")
    yield from ui.frames()


def an_erosion_reruns_and_a_terrain_moves_and_goes(folder):
    terrain = yield from ui.add_terrain(
        "flat", detail_radius=2, far_radius=1000, hill_height=25, hill_size=125
    )
    from bl_ext.user_default.karst.scene.stored import erosions

    def assert_shown():
        yield from ui.settled()
        assert abs(ui.mesh_height(20, 9) - terrain.height([(20, 9)])[0]) < 0.2

    ui.shade(False)
    ui.look((0, -40, 60), (0, 0, 0))
    terrain.stroke("build", [(0, 0, 0)], 16)
    terrain.erode(((-256, -256, 0), (256, 256, 1)))
    bpy.data.objects["Cube"].location = -40, 0, 0
    terrain.add_shape(bpy.data.objects["Cube"])
    ui.push_undo()
    yield from assert_shown()
    first = ui.mesh_height(20, 9)

    terrain.settings.seed = 1
    yield from ui.until(lambda: (erosions.progress(terrain.object) or 0) > 0.1)
    yield from ui.frames()
    ui.save(ui.screen(), folder / "rerun.png")
    terrain.settings.seed = 2
    ui.push_undo()
    yield from assert_shown()
    assert abs(ui.mesh_height(20, 9) - first) > 0.2
    yield from ui.tap("Z", ctrl=True)
    yield from assert_shown()
    assert ui.mesh_height(20, 9) == first
    terrain.settings.active_layer = 0
    with ui.in_viewport():
        bpy.ops.wm.call_panel(name="KARST_PT_layers")
    yield from ui.frames()
    ui.save(ui.screen(), folder / "panel.png")
    yield from ui.tap("ESC")

    with ui.in_viewport():
        bpy.ops.object.select_all(action="DESELECT")
    terrain.object.select_set(True)
    for key, letter in (("G", "g"), ("X", "x"), ("NINE", "9")):
        ui.window().event_simulate(key, "PRESS", x=ui.centre()[0], y=ui.centre()[1], unicode=letter)
        yield
    yield from ui.tap("RET")
    for key, modifiers, is_layer in (
        ("DEL", {}, False),
        ("Z", {"ctrl": True}, True),
        ("Z", {"ctrl": True, "shift": True}, False),
    ):
        yield from ui.tap(key, **modifiers)
        yield from ui.settled()
        cube = bpy.data.objects["Cube"]
        assert (cube.matrix_world.translation.x, cube.hide_render) == (-31, is_layer)


if __name__ == "__main__":
    ui.main(globals())
