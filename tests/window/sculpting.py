"""The brushes and the walk, driven by simulated events."""

import sys
from pathlib import Path

import addon_utils
import bpy
import numpy as np

sys.path.insert(0, str(Path(__file__).parent))
import driver as ui
from bl_ext.user_default.karst.operators import walk, walk_keys


def height(terrain, x, y=0):
    return terrain.height([(x, y)])[0]


def along(*xs):
    return [ui.pixel_of((x, 0, 0)) for x in xs]


def undo():
    yield from ui.tap("Z", ctrl=True)


def brushes_and_keys(_folder):
    terrain = yield from ui.add_terrain("flat", detail_radius=2, show_sky=False)
    bpy.data.objects["Cube"].location.z = 500
    ui.push_undo()
    ui.look((0, -30, 45), (0, 0, 0))
    ui.use_tool("dig")
    yield from ui.settled()

    # The cursor's ring passes through the ground at the brush's radius.
    ui.send("MOUSEMOVE", "NOTHING", ui.pixel_of((0, 0, 0)))
    yield from ui.frames(3)
    for offset, shown in ((4, True), (-4, True), (6, False)):
        x, y = ui.pixel_of((offset, 0, 0))
        assert (ui.screen()[y - 3 : y + 3, x - 3 : x + 3, 0].max() > 0.7) == shown

    ui.shade(False)

    # One fast jerk makes the same even trench as many small moves.
    line = np.column_stack([np.linspace(-20, 20, 81), np.zeros(81)])
    yield from ui.drag(along(-20, 20))
    fast = terrain.height(line)
    np.testing.assert_allclose(fast, -4, atol=0.05)
    yield from undo()
    (left, y), (right, _) = along(-20, 20)
    yield from ui.drag([(x, y) for x in [*range(left, right, 97), right]])
    np.testing.assert_allclose(terrain.height(line), fast, atol=1e-3)
    yield from undo()

    # Ctrl builds, and scrubbing does not grow towards the eye. Shift smooths.
    yield from ui.drag(along(0, 1, 0, 1, 0), ctrl=True)
    assert abs(height(terrain, 0) - 4) < 0.1
    yield from ui.drag([ui.pixel_of((0, 0, 4))], shift=True)
    assert 3 < height(terrain, 0) < 3.95

    # The viewport shows a stroke as it grows, and Esc takes it back.
    yield from ui.drag(along(-18, -12), release=False)
    assert ui.mesh_height(-15, 0) < -3.5
    yield from ui.tap("ESC")
    ui.send("LEFTMOUSE", "RELEASE")
    yield from ui.settled()
    assert abs(ui.mesh_height(-15, 0)) < 0.01
    assert abs(height(terrain, -15)) < 0.01

    x, y = ui.centre()
    settings = bpy.context.window_manager.windows[0].workspace.karst_brushes
    for modifiers, moved, key in (({}, 120, "LEFTMOUSE"), ({"shift": True}, -200, "RET"), ({}, 300, "ESC")):
        ui.send("MOUSEMOVE", "NOTHING")
        yield from ui.tap("F", **modifiers)
        ui.send("MOUSEMOVE", "NOTHING", (x + moved, y))
        yield from ui.tap(key, (x + moved, y))
    assert (settings.dig.radius, settings.dig.strength) == (8, 0.5)

    ui.use_tool("raise")
    yield from ui.drag(along(18))
    assert abs(height(terrain, 18) - 3) < 0.1
    ui.use_tool("ramp")
    yield from ui.drag([ui.pixel_of(point) for point in ((18, -14, 0), (25, -9, 0), (18, 0, 3))])
    assert abs(height(terrain, 18, -7) - 1.5) < 0.15
    ui.use_tool("flatten")
    yield from ui.drag([ui.pixel_of((18, 0, 3))], ctrl=True)
    yield from ui.drag(along(-18))
    assert abs(height(terrain, -18) - 3) < 0.15
    ui.use_tool("paint")
    settings.paint.material = "snow"
    yield from ui.drag([ui.pixel_of((-10, -14, 0)), ui.pixel_of((0, -14, 0))])
    ui.shade(True)
    yield from ui.settled()
    x, y = ui.pixel_of((-8, -14, 0))
    assert ui.screen()[y, x].min() > 0.6
    ui.shade(False)
    ui.use_tool("restore")
    yield from ui.drag([ui.pixel_of((0, 0, 2))])
    yield from ui.drag([ui.pixel_of((0, 0, 0))])
    assert abs(height(terrain, 0)) < 0.05

    with ui.in_viewport():  # Adjust Last Operation must not reach back past a stroke
        assert bpy.context.active_operator.bl_idname == "KARST_OT_sculpt"

    # Emulate 3 Button Mouse needs Alt and the left button, so no brush takes them.
    ui.use_tool("dig")
    revision, rotation = (
        terrain.settings.sculpt_store["revision"],
        ui.viewport().region_3d.view_rotation.copy(),
    )
    yield from ui.drag(along(0, 4, 8), alt=True)
    assert terrain.settings.sculpt_store["revision"] == revision
    yield from ui.drag(along(0, 4, 8), "MIDDLEMOUSE")
    assert ui.viewport().region_3d.view_rotation != rotation

    # Disabling the add-on with a brush in hand leaves nothing behind to fail.
    with ui.in_viewport():
        # The operator would also delete the wheels, which other tests are using from the same profile.
        addon_utils.disable("bl_ext.user_default.karst")
    yield from ui.drag(along(0, 4), "MIDDLEMOUSE")
    assert ui.window().workspace.tools.from_space_view3d_mode("OBJECT").idname == "builtin.select_box"


def every_kind_of_view(_folder):
    terrain = yield from ui.add_terrain("flat", detail_radius=2, show_sky=False)
    view, camera = ui.viewport().region_3d, bpy.context.scene.camera
    ui.use_tool("dig")

    def dig_at(point, region=None):
        yield from ui.settled()
        yield from ui.drag([ui.pixel_of(point, region)])
        assert terrain.density([point])[0] < -3, point

    ui.look((0, -40, 40), (0, 0, 0))
    view.view_perspective = "ORTHO"
    yield from dig_at((10, 5, 0))
    camera.location, camera.rotation_euler = (100, -30, 30), (0.8, 0, 0)
    view.view_perspective = "CAMERA"
    yield from dig_at((103, 2, 0))
    camera.data.type, camera.data.ortho_scale = "ORTHO", 60
    yield from dig_at((85, -4, 0))

    terrain.settings.freeze = True
    ui.look((900, -40, 40), (900, 0, 0))
    yield from dig_at((905, 0, 0))
    terrain.settings.freeze = False

    # Through a section box, the brush lands on the cut face, far underground.
    ui.look((200, -40, 60), (200, 0, 0))
    yield from ui.frames()
    with ui.in_viewport():
        bpy.ops.karst.add_section()
    yield from dig_at((200, 24, -20))
    assert abs(height(terrain, 200, 24)) < 0.01

    ui.look((300, -40, 40), (300, 0, 0))
    with ui.in_viewport():
        bpy.ops.screen.region_quadview()
    yield from ui.frames(3)
    quarters = [region for region in ui.area().regions if region.type == "WINDOW"]
    top = next(
        region
        for region in quarters
        if not region.data.is_perspective and region.data.view_matrix[2][2] > 0.99
    )
    yield from dig_at((310, -6, 0), top)
    yield from dig_at((290, 6, 0), quarters[-1])


def hold(key, condition, **modifiers):
    ui.send(key, "PRESS", **modifiers)
    yield from ui.until(condition, seconds=40)
    ui.send(key, "RELEASE")
    yield from ui.frames()


def walk_and_fly(_folder):
    terrain = yield from ui.add_terrain("flat", detail_radius=2, show_sky=False)
    ui.look((20, 0, 1.9), (20, 10, 1.9))
    ui.viewport().shading.type = "WIREFRAME"  # faster in software
    yield from ui.settled()
    walker = yield from ui.start_walking()

    def eye():
        return ui.viewport().region_3d.view_matrix.inverted().translation

    yield from hold("W", lambda: eye().y > 1)
    np.testing.assert_allclose((eye().x, eye().z), (20, 1.65), atol=0.01)
    yield from hold("SPACE", lambda: eye().z > 2)
    yield from ui.tap("F")
    yield from hold("E", lambda: eye().z > 9)
    assert walker.flying

    x, y = ui.centre()
    for pixel in ((x, y), (x + 100, y - 250)):
        ui.send("MOUSEMOVE", "NOTHING", pixel)
    yield from ui.tap("WHEELUPMOUSE", pixel)
    np.testing.assert_allclose((walker.heading, walker.pitch), (-0.25, -0.625), atol=1e-5)
    aimed = terrain.raycast(eye(), walker.forward).position
    yield from ui.tap("LEFTMOUSE", pixel)
    assert abs(height(terrain, *aimed.xy) + 4.6) < 0.1
    far_wall = terrain.raycast(eye(), walker.forward).position
    yield from ui.tap("RIGHTMOUSE", pixel)
    assert terrain.density([far_wall])[0] > 3
    yield from ui.tap("C", pixel)
    assert (bpy.context.scene.camera.matrix_world.translation - eye()).length < 1e-3
    yield from ui.tap("L", pixel)
    assert ui.viewport().shading.type == "SOLID"

    assert walk_keys.help_text(bpy.context).startswith("WASD: Move")

    # A rebound key works, and the old one no longer does.
    item = next(item for item in walk_keys.items(bpy.context) if item.type == "F")
    item.type = "G"
    yield from ui.tap("F", pixel)
    assert walker.flying
    yield from ui.tap("G", pixel)
    assert not walker.flying

    yield from ui.tap("ESC", pixel)
    yield from ui.until(lambda: not ui.window().modal_operators)
    assert walk.session is None
    with ui.in_viewport():  # Adjust Last Operation must not reach back past the strokes
        assert bpy.context.active_operator.bl_idname == "KARST_OT_walk_change"
    for _ in ("camera", "build"):
        yield from undo()
    assert abs(height(terrain, *aimed.xy) + 4.6) < 0.1
    yield from undo()
    assert abs(height(terrain, *aimed.xy)) < 0.01


def tunnel_on_foot(_folder):
    terrain = yield from ui.add_terrain("flat", detail_radius=2, show_sky=False)
    terrain.stroke("build", [(20, 22, 0)], 20, shape="box")
    ui.look((20, 0, 1.7), (20, 10, 1.7))
    ui.viewport().shading.type = "WIREFRAME"
    yield from ui.settled()
    walker = yield from ui.start_walking()
    ui.send("LEFTMOUSE", "PRESS")
    ui.send("LEFT_SHIFT", "PRESS")
    yield from hold("W", lambda: walker.feet[1] > 12)
    ui.send("LEFTMOUSE", "RELEASE")
    yield from ui.frames()
    assert abs(walker.feet[2]) < 0.5
    assert terrain.density([(20, y, 1) for y in range(12)]).max() < -0.5


if __name__ == "__main__":
    ui.main(globals())
