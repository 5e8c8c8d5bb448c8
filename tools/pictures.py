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
    """Save pixels as a JPEG among the manual's images."""
    (ROOT / "docs" / "images").mkdir(exist_ok=True)
    ui.save(pixels, ROOT / "docs" / "images" / f"{name}.jpg")


def capture_middle(width: int, height: int) -> np.ndarray:
    """Return the pixels in the middle of the viewport."""
    picture = ui.picture()
    y, x = np.array(picture.shape[:2]) // 2
    return picture[y - height // 2 : y + height // 2, x - width // 2 : x + width // 2]


def save_grid(shots: list[np.ndarray], columns: int, name: str) -> None:
    """Save shots of one size as one picture, in reading order."""
    rows = [np.hstack(shots[start : start + columns]) for start in range(0, len(shots), columns)]
    save(np.vstack(rows[::-1]), name)  # Blender's pixels start at the bottom


def add_terrain(preset: str, seed: int) -> Any:
    """Replace all objects with a new terrain, and return it."""
    bpy.data.batch_remove(list(bpy.data.objects))
    with ui.in_viewport():
        bpy.ops.karst.add_terrain(preset=preset, seed=seed)
    return import_module("bl_ext.user_default.karst.api").get_terrain()


def show_brushes() -> Iterator[None]:
    """Show each brush on a plot of its own, in the order of the manual's table."""
    terrain = add_terrain("flat", 0)
    shots = []
    terrain.settings.detail_radius = 3
    terrain.settings.sculpt_resolution = 0.5
    terrain.settings.voxel_size = 0.5
    across = [(-7, 3, 0), (0, -2, 0), (7, 2, 0)]
    lumps = [("build", [(-4, 1, 0), (2, 2, 1)], 4), ("dig", [(6, -3, 0)], 3)]
    # Each plot's strokes, as a brush, a path and a radius.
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
        shots.append(capture_middle(420, 230))
    save_grid(shots, 3, "brushes")


def find_entrance(terrain: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the position of the cave entrance nearest to the origin, and the direction out of it."""
    mouth, inside = terrain.caves()[0].route[:2]
    outward = (mouth - inside) * (1, 1, 0)
    return mouth + np.array([0, 0, 2.5]), outward / np.linalg.norm(outward)


def show_daylight() -> Iterator[None]:
    """Show the first view of some hills in four moods."""
    terrain = add_terrain("hills", 0)
    shots = []
    ui.look((0, 0, terrain.height([(0, 0)])[0] + 220), (-1000, -300, terrain.height([(0, 0)])[0] + 150))
    for mood in ("golden_hour", "misty_morning", "overcast", "night"):
        terrain.set_mood(mood)
        yield from ui.settled()
        shots.append(capture_middle(820, 460))
    save_grid(shots, 2, "daylight")


def show_styles() -> Iterator[None]:
    """Show a cave's entrance in each of the four styles."""
    terrain = add_terrain("alpine", 0)
    shots = []
    mouth, outward = find_entrance(terrain)
    settings = terrain.settings
    settings.time_of_day = 8
    settings.detail_radius = 4
    settings.use_plants = False
    settings.sun_angle = np.arctan2(outward[1], outward[0]) + 0.7
    settings.sun_elevation = 0.6
    ui.look(mouth + outward * 32 + (0, 0, 5), mouth)
    for style in ("SMOOTH", "MARCHING_CUBES", "BLOCKS", "SLOPES"):
        settings.style = style
        yield from ui.settled()
        shots.append(capture_middle(700, 400))
    save_grid(shots, 2, "styles")


def show_torches() -> Iterator[None]:
    """Show a cavern lit by torches, in the smooth style and as blocks."""
    terrain = add_terrain("karst", 0)
    shots = []
    terrain.settings.show_lamp = terrain.settings.use_plants = False
    terrain.settings.detail_radius = 3
    _, eye, target = terrain.caves()[0].views[1]
    aside = (target - eye).cross((0, 0, 0.3))
    terrain.add_torch(eye.lerp(target, 0.5) - aside, (1, 0.6, 0.3), 34)
    terrain.add_torch(target + aside, (0.25, 0.6, 1), 34)
    ui.look(eye, target)
    for style in ("SMOOTH", "BLOCKS"):
        terrain.settings.style = style
        yield from ui.settled()
        shots.append(capture_middle(700, 440))
    save(np.hstack(shots), "torches")


def show_erosion() -> Iterator[None]:
    """Show a sculpted hill before and after two erosions."""
    terrain = add_terrain("flat", 0)
    shots = []
    terrain.settings.hill_height = 8
    for path, radius in (([(-40, 0, 0), (60, 20, 0)], 120), ([(-50, 0, 50), (-20, 10, 50)], 80)):
        terrain.stroke("raise", path, radius)
    ui.look((120, -330, 190), (0, 0, 25))
    for erosions in (0, 2):
        for _ in range(erosions):
            terrain.erode(((-240, -220, 0), (240, 220, 1)), water=0.8)
        yield from ui.settled()
        shots.append(capture_middle(700, 440))
    save(np.hstack(shots), "erosion")


def show_viewport() -> Iterator[None]:
    """Show the whole window, with Karst's sidebar open and the Dig tool's cursor on the ground."""
    add_terrain("alpine", 0)
    ui.viewport().overlay.show_text = True
    ui.viewport().show_region_ui = True
    ui.use_tool("dig")
    yield from ui.frames(3)
    sidebar = next(region for region in ui.area().regions if region.type == "UI")
    sidebar.active_panel_category = "Karst"
    yield from ui.settled()
    ui.send("MOUSEMOVE", "NOTHING", (620, 200))
    yield from ui.frames(3)
    save(ui.screen(), "viewport")

    ui.viewport().show_region_ui = False
    with ui.in_viewport():
        bpy.ops.wm.tool_set_by_id(name="builtin.select_box")


def show_section() -> Iterator[None]:
    """Show a section box that cuts the ground open."""
    terrain = add_terrain("alpine", 0)
    ui.viewport().overlay.show_extras = True
    terrain.settings.use_plants = False
    x, y, floor = terrain.caves()[0].route[-1]
    ui.look((x + 22, y - 72, floor + 30), (x, y, floor + 9))
    yield from ui.frames()
    with ui.in_viewport():
        bpy.ops.karst.add_section()
    terrain.settings.section.location = x, y - 52, floor + 54
    terrain.settings.section.scale = 62, 50, 62
    yield from ui.settled()
    save(ui.picture()[:-60], "section")  # without the top 60 rows


def take_pictures(names: list[str]) -> Iterator[None]:
    """Take the named pictures, once the kernels are compiled."""
    yield from ui.until(ui.compiler.ready_now, seconds=240)
    bpy.context.preferences.system.anisotropic_filter = "FILTER_4"
    for name in names:
        overlay = ui.viewport().overlay
        overlay.show_extras = overlay.show_cursor = overlay.show_text = False
        yield from PICTURES[name]()


PICTURES = {
    "brushes": show_brushes,
    "daylight": show_daylight,
    "styles": show_styles,
    "torches": show_torches,
    "erosion": show_erosion,
    "section": show_section,
    "viewport": show_viewport,
}
chosen_names = sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else list(PICTURES)
ui.run(take_pictures(chosen_names))
