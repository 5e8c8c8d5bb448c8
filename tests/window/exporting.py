"""The region box's handles, the export's file browser, and Esc, in a real window."""

import sys
from pathlib import Path

import bpy
import numpy as np

sys.path.insert(0, str(Path(__file__).parent))
import driver as ui
from bl_ext.user_default.karst.scene.ground import region


def browser():
    return next((area for area in ui.window().screen.areas if area.type == "FILE_BROWSER"), None)


def open_browser():
    """Returns the operator that it shows."""
    with ui.in_viewport():
        bpy.ops.karst.export("INVOKE_DEFAULT", True)
    yield from ui.until(browser)
    yield 0.3
    return browser().spaces.active.active_operator


def confirm():
    ui.send("MOUSEMOVE", "NOTHING", (600, 300))
    yield
    for value in ("PRESS", "RELEASE"):
        ui.send("RET", value, (600, 300))
    yield from ui.until(lambda: not browser())


def overwrite_a_project(terrain, folder):
    """The browser warns of the name that it shows, and so not of a tile's."""
    kept = terrain.settings.export
    kept.preset, kept.textures = "plain", False
    for name, tile_size, is_replaced in (("work_x0_y0.blend", 64, False), ("work.blend", 0, True)):
        bpy.ops.wm.save_as_mainfile(filepath=str(folder / name), copy=True)
        project = (folder / name).read_bytes()
        kept.filepath, kept.tile_size = str(folder / "work.blend"), tile_size
        yield from open_browser()
        yield from confirm()
        yield from ui.until(lambda: not ui.window().modal_operators)
        assert ((folder / name).read_bytes() != project) == is_replaced
        yield from ui.tap("ESC")  # closes the refusal


def box_browser_cancel_and_again(folder):
    terrain = yield from ui.add_terrain("flat", show_live=False)
    bpy.context.preferences.view.filebrowser_display_type = "SCREEN"
    with ui.in_viewport():
        bpy.ops.karst.add_region()
    region.set_ends(terrain.settings.region, np.array([(-10.0, -10, -5), (10, 10, 5)]))
    ui.push_undo()
    ui.look((10, -45, 25), (0, 0, 0))
    yield from ui.frames(3)
    ui.save(ui.screen(), folder / "box.png")
    grip = np.add(ui.pixel_of((10, 0, 0)), (33, -4))
    moved = np.subtract(ui.pixel_of((18, 0, 0)), ui.pixel_of((12, 0, 0)))
    ui.send("MOUSEMOVE", "NOTHING", tuple(grip + 1))
    yield from ui.frames()
    yield from ui.drag([tuple(grip + moved * step // 3) for step in range(4)], ctrl=False)
    np.testing.assert_allclose(
        region.require_corners(terrain.object), [(-10, -10, -5), (16, 10, 5)], atol=0.6
    )
    yield from ui.tap("Z", ctrl=True)
    np.testing.assert_allclose(
        region.require_corners(terrain.object), [(-10, -10, -5), (10, 10, 5)], atol=1e-4
    )

    terrain.settings.export.filepath = str(folder / "level.glb")
    operator = yield from open_browser()
    operator.preset = "unity"
    assert (operator.file_format, operator.lods, operator.collision) == (".fbx", 4, True)
    operator.texel_density = 2
    browser().tag_redraw()
    yield 0.5
    ui.save(ui.screen(), folder / "browser.png")
    yield from confirm()
    yield from ui.until(lambda: terrain.settings.export_report)
    assert (folder / "level_x0_y0.fbx").exists()
    assert (terrain.settings.export.preset, terrain.settings.export.texel_density) == ("unity", 2)
    assert bpy.context.view_layer.objects.active == terrain.settings.region

    yield from overwrite_a_project(terrain, folder)

    (folder / "level.glb").write_text("earlier")
    kept, before = terrain.settings.export, set(folder.iterdir())
    kept.filepath, kept.tile_size = str(folder / "level.glb"), 0
    for half, key in ((500, "ESC"), (10, None)):
        terrain.settings.region.scale = half, half, 5
        with ui.in_viewport():
            assert bpy.ops.karst.export_again("INVOKE_DEFAULT") == {"RUNNING_MODAL"}
        yield from ui.frames(3)
        yield from ui.tap(key) if key else ()
        yield from ui.until(lambda: not ui.window().modal_operators)
        assert (folder / "level.glb").read_bytes()[:4] == (b"earl" if key else b"glTF")
        assert set(folder.iterdir()) == before
    with ui.in_viewport():
        bpy.ops.wm.call_panel(name="KARST_PT_export")
    yield from ui.frames()
    ui.save(ui.screen(), folder / "panel.png")


if __name__ == "__main__":
    ui.main(globals())
