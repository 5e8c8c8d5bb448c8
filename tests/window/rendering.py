"""Renders started as a user starts them, on Blender's render thread."""

import os
import sys
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import bpy
import numpy as np

sys.path.insert(0, str(Path(__file__).parent))
import driver as ui
from bl_ext.user_default.karst.scene.render import failing, rendering


def read(path):
    image = bpy.data.images.load(str(path))
    pixels = np.array(image.pixels[:]).reshape(*image.size[:][::-1], 4)
    bpy.data.images.remove(image)
    return pixels


def rendered(ending="render_complete", **modifiers):
    ended = []
    getattr(bpy.app.handlers, ending).append(lambda *_: ended.append(1))
    yield from ui.tap("F12", **modifiers)
    yield from ui.until(lambda: ended)
    while bpy.app.is_job_running("RENDER") or rendering.state.render or failing.state.cause:
        yield from ui.frames(1)  # redraws are what made data changes on the render's thread crash


def is_modal():
    return any(operator.bl_idname.startswith("KARST") for operator in ui.window().modal_operators)


@contextmanager
def data_locked_by_a_race():
    """Blender's flag is put back in the wrong order, if a getter and a poll overlap on two threads."""
    inside = []

    class Racer(bpy.types.Operator):
        bl_idname, bl_label = "test.race", "Race"
        poll = classmethod(lambda _class, _context: inside.pop()() or True)  # may not write, like a panel

    def getter():
        return bpy.context.window_manager.racing

    def overlap(first, second):
        has_entered, may_leave, thread = threading.Event(), threading.Event(), threading.Thread(target=second)
        inside.append(lambda: has_entered.set() or may_leave.wait())
        inside.append(lambda: thread.start() or has_entered.wait())
        first()
        may_leave.set()
        thread.join()

    bpy.utils.register_class(Racer)
    bpy.types.WindowManager.racing = bpy.props.BoolProperty(get=lambda _: inside.pop()())
    overlap(bpy.ops.test.race.poll, getter)
    yield
    overlap(getter, bpy.ops.test.race.poll)


def f12_animation_and_cancelling(folder):
    terrain = yield from ui.add_terrain("flat", detail_radius=2)
    scene, camera = bpy.context.scene, bpy.data.objects["Camera"]
    bpy.data.batch_remove([bpy.data.objects["Cube"], bpy.data.objects["Light"]])
    bpy.context.preferences.view.render_display_type = "NONE"
    with ui.in_viewport():
        bpy.ops.karst.add_daylight(camera=False)
    scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 8, False
    scene.render.resolution_x, scene.render.resolution_y = 48, 32

    # The viewport and both engines agree on the ground's colour.
    camera.location, camera.rotation_euler, camera.data.lens = (0, 0, 60), (0, 0, 0), 90
    ui.look((0, 0, 60), (0, 0.001, 0))
    ui.viewport().overlay.show_overlays = False
    yield from ui.settled()
    (left, low), (right, high) = ui.pixel_of((-12, -8, 0)), ui.pixel_of((12, 8, 0))
    shown, names = ui.screen()[low:high, left:right].mean(axis=(0, 1)), set(bpy.data.objects.keys())
    scene.eevee.taa_render_samples = 2
    eevee = "BLENDER_EEVEE" + "_NEXT" * (bpy.app.version < (5, 0))  # a minute of compiling, in software
    for engine, lock in (("CYCLES", False), (eevee if "KARST_THOROUGH" in os.environ else "CYCLES", True)):
        scene.render.engine, scene.render.use_lock_interface = engine, lock
        yield from rendered()
        bpy.data.images["Render Result"].save_render(str(folder / "still.png"))
        np.testing.assert_allclose(read(folder / "still.png")[..., :3].mean(axis=(0, 1)), shown, atol=0.03)
        assert (set(bpy.data.objects.keys()), camera.data.clip_end) == (names, 100)

    # A hundred frames over a kilometre, which end at a mound that only a current mesh has.
    ui.viewport().shading.type = "WIREFRAME"
    terrain.settings.use_physical_sky = False  # which Cycles would work out anew for each frame
    terrain.stroke("build", [(0, 1030, 0)], radius=12)
    scene.render.engine, scene.cycles.samples, scene.render.film_transparent = "CYCLES", 1, True
    scene.render.use_lock_interface, scene.render.use_persistent_data = False, True
    scene.frame_end, scene.render.filepath, camera.data.lens = 100, str(folder / "path"), 30
    for frame, y in ((1, 0), (100, 1000)):
        camera.location, camera.rotation_euler = (0, y, 3), (np.pi / 2, 0, 0)
        camera.keyframe_insert("location", frame=frame)
    yield from rendered(ctrl=True)
    frames = np.array([read(folder / f"path{frame:04}.png")[..., 3] for frame in range(1, 101)])
    assert frames[:, :15].min() == 1
    assert (frames[0, 22, 24], frames[-1, 22, 24]) == (0, 1)

    # A keyed layer crosses the picture, with the render's objects changing between its frames.
    with ui.in_viewport():
        bpy.ops.mesh.primitive_cube_add(size=6)
    rock = bpy.context.view_layer.objects.active
    layer = terrain.add_shape(rock, "add")
    for frame, x in ((1, -8), (3, 8)):
        rock.location = x, 30, 3
        rock.keyframe_insert("location", frame=frame)
    scene.frame_end = 3
    camera.animation_data_clear()
    camera.location = 0, 0, 3
    for scene.render.use_lock_interface in (True, False):
        yield from rendered(ctrl=True)
        frames = [read(folder / f"path{frame:04}.png")[18, :, 3] for frame in (1, 2, 3)]
        assert [round(np.flatnonzero(row > 0.5).mean() / 12) for row in frames] == [1, 2, 3]

    # Blender can lock its data for good, when a render's thread calls Python just as a panel draws.
    scene.render.filepath = str(folder / "locked")
    with data_locked_by_a_race():
        with suppress(AttributeError):
            scene.render.fps = 1
        assert scene.render.fps > 1 or bpy.app.version >= (5, 0)  # which has no such fault
        yield from rendered(ctrl=True)
    frames = [read(folder / f"locked{frame:04}.png")[18, :, 3] for frame in (1, 2, 3)]
    assert [round(np.flatnonzero(row > 0.5).mean() / 12) for row in frames] == [1, 2, 3]
    layer.remove()

    # A render that cannot have its terrain is cancelled, and the scene's settings come back.
    terrain.settings.generator_version += 99
    scene.render.filepath = str(folder / "refused")
    yield from rendered("render_cancel", ctrl=True)
    assert not list(folder.glob("refused*"))
    assert (scene.render.engine, scene.render.filepath) == ("CYCLES", str(folder / "refused"))
    terrain.settings.generator_version -= 99
    yield from ui.tap("ESC")  # closes Blender's report

    # Esc stops the making of a large mesh, and of a box.
    scene.render.resolution_x = 1000
    with ui.in_viewport():
        bpy.ops.render.render("INVOKE_DEFAULT")
    yield from ui.until(lambda: rendering.state.request and rendering.state.request.is_watched)
    steps = rendering.state.request.steps
    yield from ui.tap("ESC")
    assert rendering.state.request is None
    assert next(steps) < 1
    yield from ui.until(lambda: not bpy.app.is_job_running("RENDER"), 30)
    yield from ui.until(lambda: not is_modal())
    with ui.in_viewport():
        bpy.ops.karst.build("INVOKE_DEFAULT", size=(3000, 3000, 64))
    yield from ui.tap("ESC")
    assert not is_modal()
    assert "Terrain Build" not in bpy.data.collections


if __name__ == "__main__":
    ui.main(globals())
