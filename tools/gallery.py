"""Makes the manual's gallery and the presets' thumbnails.

python3 tools/dev.py blender --window -- -P tools/gallery.py [-- NAME ...]
"""

import math
import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import bpy
import numpy as np

ROOT = Path(__file__).parents[1]
GALLERY = ROOT / "docs" / "images" / "gallery"
THUMBNAILS = ROOT / "ui" / "thumbnails"
WIDTH, HEIGHT = 960, 540  # pixels
THUMBNAIL_SIZE = 180  # pixels along a side, which must divide `HEIGHT`
sys.path.insert(0, str(ROOT / "tests" / "window"))
ui = import_module("driver")


class Shot(NamedTuple):
    """One picture: a preset's defaults with seed 0, and only a camera, an hour and torches of its own."""

    preset: str
    hour: float
    eye: tuple[float, float, float] | None = None  # without one, the camera takes the terrain's first view
    heading: float = 0.0  # degrees from +X
    pitch: float = 0.0  # degrees above level
    lens: float = 28.0  # mm
    samples: int = 24
    with_viewport: bool = False  # whether to take a screenshot of the same view too
    in_hall: bool = False  # whether the camera stands in the nearest cave's first hall, with torches


WARM = (1.0, 0.7, 0.42)
COLD = (0.45, 0.7, 1.0)
SHOTS = {
    "alpine": Shot("alpine", 9.0, with_viewport=True),
    "hills": Shot("hills", 9.0),
    "canyon": Shot("canyon", 9.6, with_viewport=True),
    "karst": Shot("karst", 9.6, with_viewport=True),
    "dunes": Shot("dunes", 15.6, samples=16),
    "coast": Shot("coast", 10.0, with_viewport=True),
    "floating": Shot("floating", 10.5),
    "flat": Shot("flat", 10.0, (0, 0, 8), 90, -10, 26, samples=8),
    "cave": Shot("karst", 12.0, lens=17, samples=40, in_hall=True),
}


def set_up_scene(shot: Shot) -> Any:
    """Replace all in the scene with a shot's terrain, daylight, camera and torches. Return the terrain."""
    scene = bpy.context.scene
    bpy.data.batch_remove([*bpy.data.objects, *bpy.data.worlds])
    with ui.in_viewport():
        bpy.ops.karst.add_terrain(preset=shot.preset)
        terrain = import_module("bl_ext.user_default.karst.api").get_terrain()
        terrain.settings.time_of_day = shot.hour
        terrain.settings.show_live = False
        bpy.ops.karst.first_view()
        bpy.ops.karst.add_daylight()
    camera = scene.camera
    camera.data.lens = shot.lens
    if shot.eye:
        camera.location = shot.eye
        camera.rotation_euler = math.radians(90 + shot.pitch), 0, math.radians(shot.heading - 90)
    if shot.in_hall:
        stand_in_hall(terrain, camera)
    return terrain


def stand_in_hall(terrain: Any, camera: bpy.types.Object) -> None:
    """Put a camera at the view of the nearest cave's first hall, with a warm torch near it and a cold one."""
    _, eye, target = terrain.caves()[0].views[1]
    ahead = target - eye
    camera.location, camera.rotation_euler = eye, ahead.to_track_quat("-Z", "Y").to_euler()
    aside = ahead.cross((0, 0, 1))
    terrain.add_torch(eye + 0.3 * ahead - 0.1 * aside, WARM, 22)
    terrain.add_torch(target + 0.25 * aside, COLD, 26)


def render(name: str, shot: Shot) -> None:
    """Render the scene into the gallery. A shot that is named after its preset also gives the thumbnail."""
    scene = bpy.context.scene
    scene.render.engine = "CYCLES"
    scene.cycles.samples = shot.samples
    scene.cycles.use_denoising = False
    scene.render.resolution_x, scene.render.resolution_y = WIDTH, HEIGHT
    scene.cycles.max_bounces = 4
    scene.render.image_settings.file_format = "JPEG"
    scene.render.image_settings.quality = 84
    scene.render.filepath = str(GALLERY / f"{name}.jpg")
    bpy.ops.render.render(write_still=True)
    if name == shot.preset:
        save_thumbnail(name, scene.render.filepath)


def save_thumbnail(name: str, render_path: str) -> None:
    """Shrink the middle square of a render, and save it as a preset's thumbnail."""
    image = bpy.data.images.load(render_path)
    pixels = np.reshape(image.pixels[:], (HEIGHT, WIDTH, 4))
    left = (WIDTH - HEIGHT) // 2
    square = pixels[:, left : left + HEIGHT, :3]
    block = HEIGHT // THUMBNAIL_SIZE
    shrunk = square.reshape(THUMBNAIL_SIZE, block, THUMBNAIL_SIZE, block, 3).mean(axis=(1, 3))
    ui.save(shrunk, THUMBNAILS / f"{name}.jpg")


def screenshot(name: str, terrain: Any) -> Iterator[None]:
    """Save the viewport's picture of what the camera sees."""
    camera = bpy.context.scene.camera
    viewport = ui.viewport()
    viewport.overlay.show_overlays = viewport.show_gizmo = False
    viewport.show_region_toolbar = viewport.show_region_header = False
    yield from ui.frames()
    viewport.lens = 2 * camera.data.lens * WIDTH / ui.region().width
    backwards = np.array(camera.matrix_basis)[:3, 2]
    ui.look(camera.location, np.array(camera.location) - backwards * 10)
    terrain.settings.show_live = True
    yield from ui.settled()
    picture = ui.picture()
    y, x = (np.array(picture.shape[:2]) - (HEIGHT, WIDTH)) // 2
    ui.save(picture[y : y + HEIGHT, x : x + WIDTH], GALLERY / f"{name}_viewport.jpg")


def take_shots(names: list[str]) -> Iterator[None]:
    """Make the named pictures, once the kernels are compiled."""
    yield from ui.until(ui.compiler.ready_now, seconds=240)
    bpy.context.preferences.system.anisotropic_filter = "FILTER_4"
    for folder in (GALLERY, THUMBNAILS):
        folder.mkdir(exist_ok=True)
    for name in names:
        terrain = set_up_scene(SHOTS[name])
        render(name, SHOTS[name])
        if SHOTS[name].with_viewport:
            yield from screenshot(name, terrain)


chosen_names = sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else list(SHOTS)
ui.run(take_shots(chosen_names))
