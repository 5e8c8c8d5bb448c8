"""Drives a real Blender window. A scenario is a generator: each `yield` lets Blender handle events."""

import faulthandler
import os
import struct
import sys
import time
import traceback
from contextlib import suppress
from pathlib import Path

import bpy
import numpy as np
from bl_ext.user_default.karst.operators import walk
from bl_ext.user_default.karst.scene.blender import compiler
from bl_ext.user_default.karst.scene.session import live
from bpy_extras import view3d_utils
from mathutils import Vector


def run(scenario, folder=None):
    """Runs the generator from a timer and exits Blender with its result."""

    def step():
        try:
            return next(scenario) or 0.01
        except StopIteration:
            print("SCENARIO PASSED")
            status = 0
        except BaseException:  # noqa: BLE001
            traceback.print_exc()
            if folder:
                with suppress(Exception):  # or Blender would stay open until the timeout
                    save(screen(), folder / "failure.png")
            status = 1
        compiler.stop()
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)

    faulthandler.enable()
    bpy.context.preferences.system.anisotropic_filter = "FILTER_0"  # very slow in software
    bpy.app.timers.register(step, first_interval=0.5, persistent=True)


def main(scenarios):
    name, folder = sys.argv[sys.argv.index("--") + 1 :]
    run(scenarios[name](Path(folder)), Path(folder))


def window():
    return bpy.context.window_manager.windows[0]


def area():
    return max(
        (area for area in window().screen.areas if area.type == "VIEW_3D"), key=lambda area: area.width
    )


def region():
    return [region for region in area().regions if region.type == "WINDOW"][-1]


def viewport():
    return area().spaces.active


def in_viewport():
    return bpy.context.temp_override(window=window(), area=area(), region=region())


def frames(count=2):
    for _ in range(count):
        area().tag_redraw()
        yield


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        yield


def settled():
    """Until the streaming has nothing left to do and its result is on screen."""
    yield from frames(2)
    yield from until(lambda: not live.is_awake(), seconds=240)
    yield from frames(2)


def look(eye, target):
    view, offset = viewport().region_3d, Vector(target) - Vector(eye)
    view.view_perspective = "PERSP"
    view.view_location, view.view_distance = target, offset.length
    view.view_rotation = offset.to_track_quat("-Z", "Y")


def pixel_of(point, where=None):
    """A world point in window coordinates."""
    where = where or region()
    x, y = view3d_utils.location_3d_to_region_2d(where, where.data, Vector(point))
    return round(x) + where.x, round(y) + where.y


def centre():
    return region().x + region().width // 2, region().y + region().height // 2


def send(kind, value, at=None, **modifiers):
    x, y = at or centre()
    window().event_simulate(kind, value, x=x, y=y, **modifiers)


def tap(key, at=None, **modifiers):
    send(key, "PRESS", at, **modifiers)
    send(key, "RELEASE", at, **modifiers)
    yield from frames(2)


def drag(pixels, button="LEFTMOUSE", release=True, **modifiers):
    send("MOUSEMOVE", "NOTHING", pixels[0])
    yield
    send(button, "PRESS", pixels[0], **modifiers)
    yield
    for pixel in pixels[1:]:
        send("MOUSEMOVE", "NOTHING", pixel, **modifiers)
        yield
    if release:
        send(button, "RELEASE", pixels[-1], **modifiers)
    yield from frames(2)


def screen():
    """The whole window as RGB from 0 to 1, bottom row first like Blender's coordinates."""
    data = (Path(os.environ["KARST_SCREEN_DIR"]) / "Xvfb_screen0").read_bytes()
    header = struct.unpack(">25I", data[:100])
    width, height, start = header[4], header[5], header[0] + 12 * header[19]
    return (
        np.frombuffer(data, np.uint8, width * height * 4, start).reshape(height, width, 4)[::-1, :, 2::-1]
        / 255
    )


def picture():
    """The viewport's part of the screen."""
    where = region()
    return screen()[where.y : where.y + where.height, where.x : where.x + where.width]


def save(pixels, path):
    image = bpy.data.images.new("screenshot", *pixels.shape[1::-1])
    image.pixels.foreach_set(np.dstack([pixels, np.ones(pixels.shape[:2])]).astype(np.float32).ravel())
    image.file_format = "JPEG" if str(path).endswith(".jpg") else "PNG"
    image.save(filepath=str(path), quality=85)
    bpy.data.images.remove(image)


def shrink_viewport():
    """Software graphics pay for every pixel."""
    bpy.context.preferences.system.viewport_aa = "OFF"
    for direction, factor in (("VERTICAL", 0.58), ("HORIZONTAL", 0.66)):
        with in_viewport():
            bpy.ops.screen.area_split(direction=direction, factor=factor)
        yield
        viewports = [area for area in window().screen.areas if area.type == "VIEW_3D"]
        min(viewports, key=lambda area: area.width * area.height).type = "INFO"
        yield


def add_terrain(preset, **settings):
    """As the Add menu does. Returns the terrain's handle."""
    yield from until(compiler.ready_now, seconds=240)
    yield from shrink_viewport()
    from bl_ext.user_default.karst import api

    with in_viewport():
        bpy.ops.karst.add_terrain("EXEC_DEFAULT", True, preset=preset)
    terrain = api.get_terrain()
    for name in ("show_shadows", "use_plants", "use_physical_sky"):  # slow in software
        setattr(terrain.settings, name, False)
    for name, value in settings.items():
        setattr(terrain.settings, name, value)
    push_undo()
    return terrain


def shade(is_solid):
    """Software graphics draw wires far sooner."""
    viewport().shading.type = "SOLID" if is_solid else "WIREFRAME"


def push_undo():
    with in_viewport():
        bpy.ops.ed.undo_push()


def use_tool(brush):
    with in_viewport():
        bpy.ops.wm.tool_set_by_id(name=f"karst.{brush}")


def mesh_height(x, y):
    depsgraph = bpy.context.evaluated_depsgraph_get()
    hit, position, *_ = bpy.context.scene.ray_cast(depsgraph, (x, y, 1200), (0, 0, -1))
    assert hit
    return position.z


def start_walking():
    with in_viewport():
        bpy.ops.karst.walk("INVOKE_DEFAULT")
    yield from until(lambda: walk.session.walk.walker.grounded)
    return walk.session.walk.walker
