"""Takes the manual's pictures: python3 tools/dev.py blender --window -- -P tools/pictures.py [-- NAME ...]"""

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


def cave_of(terrain: Any) -> tuple[np.ndarray, np.ndarray]:
    """The first view's entrance, and the way out of it."""
    karst = "bl_ext.user_default.karst"
    field = import_module(f"{karst}.scene.stored.snapshot").read_field(terrain.object)
    heading = import_module(f"{karst}.core.generators.generator").heading
    eye = np.array(ui.viewport().region_3d.view_matrix.inverted().translation)
    mouth = min(next(field.generator.landmarks(field)), key=lambda each: np.linalg.norm(each.position - eye))
    return mouth.position, heading(mouth.outward)


def show_daylight() -> Iterator[None]:
    terrain, shots = add("alpine", 0), []
    settings, (mouth, outward) = terrain.settings, cave_of(terrain)
    for settings.time_of_day, settings.look in (
        (16, "DAYLIGHT"),
        (7.1, "DAYLIGHT"),
        (22, "DAYLIGHT"),
        (10.5, "LILAC"),
    ):
        lit = [
            terrain.add_torch(mouth + outward * way, reach=16) for way in (-4, 5) if settings.time_of_day > 20
        ]
        yield from ui.settled()
        shots.append(middle(820, 460))
        bpy.data.batch_remove(lit)
    save_four(shots, "daylight")


def show_styles() -> Iterator[None]:
    terrain, shots = add("alpine", 0), []
    settings, (mouth, outward) = terrain.settings, cave_of(terrain)
    settings.time_of_day, settings.detail_radius, settings.use_plants = 8, 4, False
    settings.sun_angle, settings.sun_elevation = np.arctan2(outward[1], outward[0]) + 0.7, 0.6
    ui.look(mouth + outward * 32 + (0, 0, 5), mouth)
    for settings.style in ("SMOOTH", "MARCHING_CUBES", "BLOCKS", "SLOPES"):
        yield from ui.settled()
        shots.append(middle(700, 400))
    save_four(shots, "styles")


def show_torches() -> Iterator[None]:
    terrain, shots = add("karst", 0), []
    terrain.settings.show_lamp = terrain.settings.use_plants = False
    terrain.settings.detail_radius = 3
    for place, colour in (
        ((-570, -679, -86), (1, 0.6, 0.3)),
        ((-596, -667, -86), (0.25, 0.6, 1)),
        ((-557, -707, -88), (1, 0.6, 0.3)),
    ):
        terrain.add_torch(place, colour, 34)
    ui.look((-543, -703, -87), (-568, -687, -84))
    for terrain.settings.style in ("SMOOTH", "BLOCKS"):
        yield from ui.settled()
        shots.append(middle(700, 440))
    save(np.hstack(shots), "torches")


def show_erosion() -> Iterator[None]:
    terrain, shots = add("flat", 0), []
    terrain.settings.hill_height = 8
    for path, radius in (([(-40, 0, 0), (60, 20, 0)], 120), ([(-50, 0, 50), (-20, 10, 50)], 80)):
        terrain.stroke("raise", path, radius)
    ui.look((120, -330, 190), (0, 0, 25))
    for erosions in (0, 2):
        for _ in range(erosions):
            terrain.erode(((-240, -220, 0), (240, 220, 1)), water=0.8)
        yield from ui.settled()
        shots.append(middle(700, 440))
    save(np.hstack(shots), "erosion")


def show_viewport() -> Iterator[None]:
    add("alpine", 0)
    ui.viewport().overlay.show_text = True
    ui.viewport().show_region_ui = True
    ui.use_tool("dig")
    yield from ui.frames(3)
    next(region for region in ui.area().regions if region.type == "UI").active_panel_category = "Karst"
    yield from ui.settled()
    ui.send("MOUSEMOVE", "NOTHING", (620, 200))
    yield from ui.frames(3)
    save(ui.screen(), "viewport")

    ui.viewport().show_region_ui = False
    with ui.in_viewport():
        bpy.ops.wm.tool_set_by_id(name="builtin.select_box")


def show_section() -> Iterator[None]:
    terrain = add("alpine", 0)
    ui.viewport().overlay.show_extras, terrain.settings.use_plants = True, False
    x, y = 0, 0
    ground = terrain.height([(x, y)])[0]
    ui.look((x + 35, y - 95, ground + 42), (x, y, ground - 30))
    yield from ui.frames()
    with ui.in_viewport():
        bpy.ops.karst.add_section()
    terrain.settings.section.location, terrain.settings.section.scale = (x, y - 20, ground), (62, 50, 62)
    yield from ui.settled()
    save(ui.picture()[:-60], "section")


def take(names: list[str]) -> Iterator[None]:
    yield from ui.until(ui.compiler.ready_now, seconds=240)
    bpy.context.preferences.system.anisotropic_filter = "FILTER_4"
    for name in names:
        overlay = ui.viewport().overlay
        overlay.show_extras = overlay.show_cursor = overlay.show_text = False
        yield from PICTURES[name]()


PICTURES = {
    show.__name__.removeprefix("show_"): show
    for show in (
        show_brushes,
        show_daylight,
        show_styles,
        show_torches,
        show_erosion,
        show_section,
        show_viewport,
    )
}
ui.run(take(sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else list(PICTURES)))
