"""Takes the manual's pictures: python3 tools/dev.py blender --window -- -P tools/pictures.py"""

import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import bpy
import numpy as np

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests" / "window"))
ui = import_module("driver")


def save(pixels: np.ndarray, name: str) -> None:
    (ROOT / "docs" / "images").mkdir(exist_ok=True)
    ui.save(pixels, ROOT / "docs" / "images" / f"{name}.jpg")


def middle(width: int, height: int) -> np.ndarray:
    picture = ui.picture()
    y, x = np.array(picture.shape[:2]) // 2
    return picture[y - height // 2 : y + height // 2, x - width // 2 : x + width // 2]


def save_four(shots: list[np.ndarray], name: str) -> None:
    save(np.vstack([np.hstack(shots[2:]), np.hstack(shots[:2])]), name)


def add(preset: str, seed: int) -> Any:
    bpy.data.batch_remove(list(bpy.data.objects))
    with ui.in_viewport():
        bpy.ops.karst.add_terrain(preset=preset, seed=seed)
    return import_module("bl_ext.user_default.karst.api").get_terrain()


def show_brushes() -> Iterator[None]:
    """Each brush on a plot of its own, in the order of the manual's table."""
    terrain, shots = add("flat", 0), []
    terrain.settings.detail_radius, terrain.settings.sculpt_resolution, terrain.settings.voxel_size = (
        3,
        0.5,
        0.5,
    )
    across, lumps = (
        [(-7, 3, 0), (0, -2, 0), (7, 2, 0)],
        [("build", [(-4, 1, 0), (2, 2, 1)], 4), ("dig", [(6, -3, 0)], 3)],
    )
    plots: list[list[tuple]] = [
        [("dig", across, 3)],
        [("build", [(-7, 0, 0), (-5, 0, 5), (0, 0, 7), (5, 0, 5), (7, 0, 0)], 2)],
        [("raise", across, 10)],
        [("lower", across, 10)],
        [*lumps, ("smooth", across, 9)],
        [("raise", across, 13), ("flatten", [(0, -3, 3), (4, -3, 3)], 7)],
        [("flatten", [(9, 3, 5)], 7), ("ramp", [(-11, -4, 0), (7, 2, 5)], 4)],
        [("raise", across, 10), ("roughen", across, 9)],
        [("paint", across, 4)],
    ]
    for index, strokes in enumerate(plots):
        centre = np.array([200.0 * index, 0, 0])
        for brush, path, radius in strokes:
            terrain.stroke(brush, centre + path, radius, material="snow")
        ui.look(centre + np.array([4, -44, 24]), centre + np.array([0, 0, 1.5]))
        yield from ui.settled()
        shots.append(middle(420, 230))
    save(np.vstack([np.hstack(shots[row : row + 3]) for row in (6, 3, 0)]), "brushes")


def show_light_and_styles() -> Iterator[None]:
    terrain, shots = add("alpine", 0), []
    settings, mouth, tunnel = (
        terrain.settings,
        np.array([-100.5, 293.2, 31.8]),
        np.array([-61.2, 326.7, 30.7]),
    )
    for settings.time_of_day, settings.look in (
        (16, "DAYLIGHT"),
        (7.1, "DAYLIGHT"),
        (22, "DAYLIGHT"),
        (10.5, "LILAC"),
    ):
        lit = [
            terrain.add_torch(mouth + np.array([x, y, 0]), reach=16)
            for x, y in ((0, 0), (-12, 6))
            if settings.time_of_day > 20
        ]
        yield from ui.settled()
        shots.append(middle(820, 460))
        bpy.data.batch_remove(lit)
    save_four(shots, "daylight")

    settings.look, settings.time_of_day, settings.detail_radius, shots = "DAYLIGHT", 9, 5, []
    ui.look(mouth + np.array([4, -30, 5]), mouth + np.array([-8, 0, 1]))
    for settings.style in ("SMOOTH", "MARCHING_CUBES", "BLOCKS", "SLOPES"):
        yield from ui.settled()
        shots.append(middle(700, 400))
    save_four(shots, "styles")

    settings.style, settings.show_lamp, settings.detail_radius, shots = "SMOOTH", False, 3, []
    for index, colour in enumerate([(1, 0.6, 0.3), (1, 0.6, 0.3), (0.25, 0.6, 1), (1, 0.6, 0.3)]):
        wall = terrain.raycast(tunnel + np.array([0, 10 + 8 * index, 0]), ((-1) ** index, 0, 0))
        terrain.add_torch(wall.position + wall.normal * 0.6, colour)
    ui.look(tunnel, tunnel + np.array([0, 10, 0]))
    for settings.style in ("SMOOTH", "BLOCKS"):
        yield from ui.settled()
        shots.append(middle(700, 440))
    save(np.hstack(shots), "torches")


def take() -> Iterator[None]:
    yield from ui.until(ui.compiler.ready_now, seconds=240)
    bpy.context.preferences.system.anisotropic_filter = "FILTER_4"
    ui.viewport().overlay.show_extras = ui.viewport().overlay.show_cursor = False
    ui.viewport().overlay.show_text = False
    yield from show_brushes()
    yield from show_light_and_styles()
    ui.viewport().overlay.show_text = True

    terrain = add("alpine", 0)
    ui.viewport().show_region_ui = True
    ui.use_tool("dig")
    yield from ui.frames(3)
    next(region for region in ui.area().regions if region.type == "UI").active_panel_category = "Karst"
    yield from ui.settled()
    ui.send("MOUSEMOVE", "NOTHING", (620, 200))
    yield from ui.frames(3)
    save(ui.screen(), "viewport")

    ui.viewport().show_region_ui, ui.viewport().overlay.show_extras = False, True
    x, y = 0, 0
    ground = terrain.height([(x, y)])[0]
    ui.look((x + 35, y - 95, ground + 42), (x, y, ground - 30))
    yield from ui.frames()
    with ui.in_viewport():
        bpy.ops.karst.add_section()
    terrain.settings.section.location, terrain.settings.section.scale = (x, y - 20, ground), (62, 50, 62)
    yield from ui.settled()
    save(ui.picture()[:-60], "section")


ui.run(take())
