"""The worst moments to undo, delete, load, disable and crash."""

import os
import signal
import sys
import time
from pathlib import Path

import addon_utils
import bpy

sys.path.insert(0, str(Path(__file__).parent))
import driver as ui
from bl_ext.user_default.karst.operators import walk
from bl_ext.user_default.karst.scene.blender import compiler
from bl_ext.user_default.karst.scene.render import rendering
from bl_ext.user_default.karst.scene.session import live


def terrain():
    from bl_ext.user_default.karst import api

    return api.get_terrain()


def depth(x=0, y=0):
    return -terrain().height([(x, y)])[0]


def chunks():
    return [obj for obj in bpy.context.visible_objects if obj.is_runtime_data and obj.data.polygons]


def handlers():
    lists = {name: getattr(bpy.app.handlers, name) for name in dir(bpy.app.handlers)}
    found = (each for held in lists.values() if isinstance(held, list) for each in held)
    return sum("karst" in each.__module__ for each in found)


def render_over():
    yield from ui.until(lambda: not bpy.app.is_job_running("RENDER"), rendering.PATIENCE / 2)
    yield from ui.frames()


def until_it_is_gone(key, **modifiers):
    """Returns how many presses counted. Those while a render's mesh is made are held back."""
    count, deadline = 0, time.monotonic() + rendering.PATIENCE
    while "Terrain" in bpy.context.scene.objects:
        count += rendering.state.request is None
        yield from ui.tap(key, **modifiers)
        assert time.monotonic() < deadline
    yield from render_over()
    yield from ui.settled()
    assert bpy.context.scene.objects.keys() == ["Camera"]
    return count


def undo_its_creation(_folder):
    for _ in range(1 + (yield from until_it_is_gone("Z", ctrl=True))):
        yield from ui.tap("Z", ctrl=True, shift=True)


def delete_it(_folder):
    bpy.data.objects["Terrain"].select_set(True)
    yield from until_it_is_gone("DEL")
    yield from ui.tap("Z", ctrl=True)


def delete_its_chunks(_folder):
    bpy.data.batch_remove(chunks()[::2])
    yield


def edit_a_chunk(_folder):
    bpy.context.view_layer.objects.active = chunk = chunks()[0]
    with ui.in_viewport():
        bpy.ops.object.mode_set(mode="EDIT")
        bpy.ops.mesh.select_all(action="SELECT")
        bpy.ops.transform.translate(value=(0, 0, 50))
    assert chunk.mode == "EDIT"
    yield from render_over()
    yield from ui.settled()
    with ui.in_viewport():
        bpy.ops.object.mode_set(mode="OBJECT")
    bpy.context.view_layer.objects.active = bpy.data.objects["Terrain"]
    yield from ui.settled()
    assert max(corner[2] for obj in chunks() for corner in obj.bound_box) < 1


def open_another_file(folder):
    started = time.monotonic()
    with ui.in_viewport():
        bpy.ops.wm.open_mainfile(filepath=str(folder / "dug.blend"), load_ui=False)
    assert time.monotonic() - started < rendering.PATIENCE, "it waited for a render that waited for it"
    yield
    ui.push_undo()


def disable_and_enable(_folder):
    addon_utils.disable(compiler.PACKAGE)
    assert not handlers()
    yield from render_over()
    yield from ui.until(lambda: not bpy.app.timers.is_registered(rendering._timer), 5)
    assert not live.is_awake()
    assert sorted(bpy.data.objects.keys()) == ["Camera", "Terrain"]
    assert bpy.data.objects["Camera"].data.clip_end == 100
    addon_utils.enable(compiler.PACKAGE)


def streaming():
    terrain().settings.detail_radius = 24
    yield from ui.until(lambda: any(stream.waiting for stream in live.streams.values()))
    yield
    terrain().settings.detail_radius = 6  # which still leaves much to do


def making_the_render_s_mesh():
    bpy.context.scene.render.resolution_percentage = 100
    with ui.in_viewport():
        bpy.ops.render.render("INVOKE_DEFAULT")
    yield from ui.until(lambda: rendering.state.request and rendering.state.request.is_watched)


def rendering_it():
    bpy.context.scene.render.resolution_percentage = 20
    with ui.in_viewport():
        bpy.ops.render.render("INVOKE_DEFAULT")
    yield from ui.until(lambda: "Terrain (render)" in bpy.data.collections and not rendering.state.request)
    assert bpy.app.is_job_running("RENDER")


def _each_disruption(folder, moment):
    scene = bpy.context.scene
    bpy.data.batch_remove([bpy.data.objects["Cube"], bpy.data.objects["Light"]])
    bpy.context.preferences.view.render_display_type = "NONE"
    scene.render.engine, scene.cycles.use_denoising, scene.cycles.time_limit = "CYCLES", False, 0.7
    scene.render.resolution_x, scene.render.resolution_y = 400, 100
    scene.cycles.use_adaptive_sampling = False
    yield from ui.until(compiler.ready_now, seconds=240)
    ui.push_undo()
    yield from ui.add_terrain("flat", detail_radius=3, far_radius=1000, show_sky=False)
    ui.viewport().shading.type, ui.viewport().overlay.show_overlays = "WIREFRAME", False
    terrain().stroke("dig", [(0, 0, 0)])
    ui.push_undo()
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "dug.blend"))
    registered = handlers()
    for count, disruption in enumerate(
        (undo_its_creation, delete_it, delete_its_chunks, edit_a_chunk, open_another_file, disable_and_enable)
    ):
        print(moment.__name__, disruption.__name__, flush=True)
        ui.look((20, 0, 20), (0, 0, 0))
        terrain().settings.detail_radius = 2
        bpy.data.objects["Camera"].location.z += count + 1  # so that the last render's mesh is of no use
        yield from ui.settled()
        yield from moment()
        yield from disruption(folder)
        yield from render_over()
        yield from ui.settled()
        assert abs(depth() - 4) < 0.1
        assert abs(ui.mesh_height(0, 0) + 4) < 0.5
        assert handlers() == registered
        assert [each.name for each in bpy.data.collections if "render" in each.name] == []
        assert bpy.data.objects["Camera"].data.clip_end == 100


def while_it_streams(folder):
    yield from _each_disruption(folder, streaming)


def while_the_render_s_mesh_is_made(folder):
    yield from _each_disruption(folder, making_the_render_s_mesh)


def while_it_renders(folder):
    yield from _each_disruption(folder, rendering_it)


def walk_until_an_autosave_and_crash(folder):
    """A key stays down throughout, and the terrain streams."""
    bpy.context.preferences.filepaths.temporary_directory = str(folder)
    bpy.context.preferences.filepaths.auto_save_time = 1
    start = time.monotonic()
    yield from ui.add_terrain("flat", detail_radius=2, show_sky=False)
    ui.look((20, 0, 1.7), (20, 10, 0))
    ui.shade(False)
    ui.use_tool("dig")
    yield from ui.settled()
    yield from ui.drag([ui.pixel_of((10, 20, 0))])
    yield max(start + 35 - time.monotonic(), 0)  # at rest, it leaves the processor to other tests
    walker = yield from ui.start_walking()
    yield from ui.tap("LEFTMOUSE")
    ui.send("LEFT_SHIFT", "PRESS")
    ui.send("S", "PRESS")
    while not list(folder.glob("*autosave.blend")):
        assert time.monotonic() - start < 90
        yield 0.2
    reached = walker.feet[1]
    assert reached < -32
    yield from ui.until(lambda: walker.feet[1] < reached - 1, seconds=20)
    ui.send("S", "RELEASE")
    ui.send("LEFT_SHIFT", "RELEASE")
    yield from ui.tap("RET")
    x, y = ui.centre()
    yield from ui.drag([(x, y - 60), (x + 30, y - 60)], release=False)
    assert live.drafts
    print("IN MID-STROKE", flush=True)
    os.kill(os.getpid(), signal.SIGKILL)


def recover_the_autosave(folder):
    yield from ui.until(compiler.ready_now)
    (saved,) = folder.glob("*autosave.blend")
    for _ in range(2):  # the second time, in the middle of a walk
        with ui.in_viewport():
            bpy.ops.wm.recover_auto_save(filepath=str(saved))
        assert min(depth(20, 10), depth(10, 20)) > 3
        assert [obj.name for obj in bpy.data.objects if obj.type == "MESH"] == ["Cube"]
        yield from ui.frames()
        assert walk.session is None
        yield from ui.start_walking()


if __name__ == "__main__":
    ui.main(globals())
