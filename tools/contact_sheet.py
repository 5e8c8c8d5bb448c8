"""Runs in Blender: renders presets on several seeds, from cameras that are placed by rule.

Each seed gives a row: shaded relief, and views from 1,500 m up, a ridge, eye level, arm's length
and a stream.
`python3 tools/dev.py sheet -- --help` lists the options.
"""

import argparse
import json
import random
import sys
import tempfile
from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import NamedTuple

import bpy
import numpy as np
from bl_ext.user_default.karst import api
from bl_ext.user_default.karst.core.air.moods import MOODS
from mathutils import Vector

RELIEF_CELL = 30.0  # m, as in the real land that it is compared with
TO_SUN = np.array([-0.5, 0.5, 0.707])  # for the relief: from the upper left
WATER_BLUE = (0.25, 0.42, 0.7)
EYE_HEIGHT = 1.7  # m


class Pose(NamedTuple):
    """Where a camera stands, and the point that it looks at."""

    eye: np.ndarray
    target: np.ndarray
    lens: float = 28.0  # mm


def ground_round_origin(terrain: api.Terrain, reach: float, count: int = 80) -> np.ndarray:
    """Return `count`² points of the ground within `reach` metres of the origin along x and y."""
    axis = np.linspace(-reach, reach, count)
    xy = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    return np.column_stack([xy, terrain.height(xy)])


def highest_point(terrain: api.Terrain, reach: float) -> np.ndarray:
    """Return the highest ground within `reach` metres of the origin."""
    points = ground_round_origin(terrain, reach)
    return points[points[:, 2].argmax()]


def looking_along(eye: np.ndarray, towards: np.ndarray, pitch: float) -> Pose:
    """Return the pose of an eye that faces a point, and looks `pitch` degrees above level."""
    x, y, _ = towards - eye
    return Pose(eye, eye + np.array([x, y, np.hypot(x, y) * np.tan(np.radians(pitch))]))


def from_the_air(terrain: api.Terrain) -> Pose:
    """Look from 1,500 m over the origin towards the highest ground."""
    eye = np.array([0.0, 0.0, terrain.height([(0, 0)])[0] + 1500])
    return looking_along(eye, highest_point(terrain, 4000), -15)


def from_on_high(terrain: api.Terrain) -> Pose:
    """Look from 3,000 m over the origin, with the sun to one side."""
    eye = np.array([0.0, 0.0, terrain.height([(0, 0)])[0] + 3000])
    return looking_along(eye, eye + turned_from_sun(terrain, 100), -9)


def towards_the_sun(terrain: api.Terrain) -> Pose:
    """Look nearly into the sun, from over the highest ground nearby."""
    eye = highest_point(terrain, 3000) + np.array([0, 0, 250])
    return looking_along(eye, eye + turned_from_sun(terrain, 35), -3)


def turned_from_sun(terrain: api.Terrain, degrees: float) -> np.ndarray:
    """Return the level direction that lies some degrees to the left of the sun's."""
    angle = terrain.settings.sun_angle + np.radians(degrees)
    return np.array([np.cos(angle), np.sin(angle), 0])


def from_a_ridge(terrain: api.Terrain) -> Pose:
    """Look back over the origin, from over the trees on the highest ground nearby."""
    return looking_along(highest_point(terrain, 900) + np.array([0, 0, 25]), np.zeros(3), -10)


def at_eye_level(terrain: api.Terrain) -> Pose:
    """Stand at the origin, and face the lowest ground nearby, which is where any water is."""
    points = ground_round_origin(terrain, 200)
    eye = np.array([0.0, 0.0, terrain.height([(0, 0)])[0] + EYE_HEIGHT])
    return looking_along(eye, points[points[:, 2].argmin()], 8)


def at_arms_length(terrain: api.Terrain) -> Pose:
    """Stand close to the steepest ground nearby."""
    count = 80
    points = ground_round_origin(terrain, 600, count)
    slopes = np.hypot(*np.gradient(points[:, 2].reshape(count, count)))
    spot = points[slopes.argmax()]
    hit = terrain.raycast(spot + np.array([0, 0, 1]), (0, 0, -1))
    return Pose(np.array(hit.position + 2 * hit.normal) + np.array([0, -0.01, 0.5]), spot, 24.0)


def cliff_face(terrain: api.Terrain) -> tuple[np.ndarray, np.ndarray]:
    """Return the middle of the steepest sunny face nearby, and the level direction that it looks in."""
    count = 100
    points = ground_round_origin(terrain, 1200, count)
    rise_y, rise_x = (each.ravel() for each in np.gradient(points[:, 2].reshape(count, count)))
    to_sun = turned_from_sun(terrain, 0)
    steepest = (np.hypot(rise_x, rise_y) * (rise_x * to_sun[0] + rise_y * to_sun[1] < 0)).argmax()
    outward = -np.array([rise_x[steepest], rise_y[steepest], 0])
    return points[steepest], outward / np.linalg.norm(outward)


def over_ground(terrain: api.Terrain, point: np.ndarray, clearance: float) -> np.ndarray:
    """Return a point, lifted if need be to some metres over the ground and any water."""
    lowest = np.nanmax([terrain.height([point[:2]]), terrain.water_height([point[:2]])]) + clearance
    return np.append(point[:2], max(point[2], lowest))


def facing_a_cliff(terrain: api.Terrain) -> Pose:
    """Look at the steepest face nearby from 100 m, and a little from one side."""
    face, outward = cliff_face(terrain)
    eye = face + 90 * outward + 40 * np.cross(outward, (0, 0, 1))
    return Pose(over_ground(terrain, eye, 25), face)


def at_a_cliff_s_foot(terrain: api.Terrain) -> Pose:
    """Walk down from the steepest face nearby to where one can stand, and look up along it."""
    face, outward = cliff_face(terrain)
    line = face + np.arange(0, 400, 4)[:, None] * outward
    line[:, 2] = np.fmax(terrain.height(line[:, :2]), terrain.water_height(line[:, :2]))
    foot = line[np.argmax(line[:-3, 2] - line[3:, 2] < 9)]
    eye = over_ground(terrain, foot + 12 * outward + 8 * np.cross(outward, (0, 0, 1)), EYE_HEIGHT)
    return Pose(eye, foot + np.array([0, 0, 5]), 24.0)


def up_a_stream(terrain: api.Terrain) -> Pose:
    """Look up the steepest stretch of river nearby, or without any, at the origin."""
    lines = terrain.rivers(((-2000, -2000, 0), (2000, 2000, 1)))
    stretches = [pair for line in lines for pair in zip(line[:-3], line[3:], strict=True)]
    if not stretches:
        return at_eye_level(terrain)
    top, foot = max(stretches, key=lambda pair: (pair[0][2] - pair[1][2]) * min(pair[0][3], 6))
    downstream = (foot - top)[:2] / np.linalg.norm((foot - top)[:2])
    xy = foot[:2] + downstream * (15 + foot[3])
    return Pose(np.append(xy, max(terrain.height([xy])[0], foot[2]) + 7), (top + foot)[:3] / 2)


def nearest_cave_view(terrain: api.Terrain, kind: str) -> Pose:
    """Take the nearest cave's first view of one kind."""
    view = next(view for view in terrain.caves(distance=2000)[0].views if view.kind == kind)
    return Pose(np.array(view.eye), np.array(view.target), 18.0)


def with_torches(terrain: api.Terrain, pose: Pose) -> Pose:
    """Put one torch beside a camera, and one half way to its target. Return the pose."""
    ahead = pose.target - pose.eye
    aside = np.cross(ahead, (0, 0, 1)) / np.linalg.norm(ahead)
    for place, reach in ((pose.eye + aside, 16.0), (pose.eye + 0.7 * ahead - 1.5 * aside, 30.0)):
        terrain.add_torch(place, (1.0, 0.8, 0.6), reach)
    return pose


def along_a_passage(terrain: api.Terrain) -> Pose:
    """Stand in the nearest cave, on the way to its first hall."""
    route = terrain.caves(distance=2000)[0].route + np.array([0, 0, 2.2])
    return with_torches(terrain, Pose(route[-4], route[-3], 18.0))


VIEWS: dict[str, Callable[[api.Terrain], Pose]] = {
    "air": from_the_air,
    "high": from_on_high,
    "sun": towards_the_sun,
    "ridge": from_a_ridge,
    "eye": at_eye_level,
    "close": at_arms_length,
    "face": facing_a_cliff,
    "foot": at_a_cliff_s_foot,
    "stream": up_a_stream,
    "mouth": lambda terrain: nearest_cave_view(terrain, "mouth"),
    "passage": along_a_passage,
    "hall": lambda terrain: with_torches(terrain, nearest_cave_view(terrain, "hall")),
}


def shaded_relief(terrain: api.Terrain, side: int) -> np.ndarray:
    """Return a square picture of the land round the origin, with a pixel for each `RELIEF_CELL`."""
    points = ground_round_origin(terrain, (side - 1) * RELIEF_CELL / 2, side)
    water = terrain.water_height(points[:, :2]).reshape(side, side)
    slope_y, slope_x = np.gradient(points[:, 2].reshape(side, side), RELIEF_CELL)
    normals = np.dstack([-slope_x, -slope_y, np.ones_like(slope_x)])
    light = (normals @ TO_SUN / np.linalg.norm(normals, axis=2)).clip(0)
    return np.where(np.isnan(water)[..., None], light[..., None], WATER_BLUE)


def rendered(pose: Pose, label: str, folder: Path) -> np.ndarray:
    """Return the scene's picture from a pose, with its bottom row first."""
    scene = bpy.context.scene
    scene.camera.location = pose.eye
    scene.camera.rotation_euler = Vector(pose.target - pose.eye).to_track_quat("-Z", "Y").to_euler()
    scene.camera.data.lens = pose.lens
    scene.render.stamp_note_text = label
    scene.render.filepath = str(folder / "view.png")
    bpy.ops.render.render(write_still=True)
    image = bpy.data.images.load(scene.render.filepath)
    width, height = image.size
    pixels = np.reshape(image.pixels[:], (height, width, 4))[..., :3]
    bpy.data.images.remove(image)
    return pixels


def set_up_scene(options: argparse.Namespace, preset: str, seed: int, mood: str) -> api.Terrain:
    """Start an empty file with the terrain, its daylight and a camera."""
    bpy.ops.wm.read_homefile(use_empty=True)
    terrain = api.add_terrain(preset, seed)
    terrain.add_daylight()
    if mood:
        terrain.set_mood(mood)
    for name, value in options.set:
        setattr(terrain.settings, name, value)
    scene = bpy.context.scene
    scene.view_settings.view_transform = options.transform
    scene.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    scene.collection.objects.link(scene.camera)
    render = scene.render
    render.engine = "CYCLES"
    render.resolution_x, render.resolution_y = options.width, options.width * 9 // 16
    terrain.settings.render_detail *= max(options.width / 1920, 0.5)  # nearly the mesh of a full-size render
    scene.cycles.samples, scene.cycles.max_bounces, scene.cycles.use_denoising = options.samples, 3, False
    for name in dir(render):
        if name.startswith("use_stamp"):
            setattr(render, name, name in {"use_stamp", "use_stamp_note"})
    return terrain


def make_row(options: argparse.Namespace, preset: str, seed: int, mood: str) -> np.ndarray:
    """Return one seed's pictures, side by side. A mood needs no shaded relief."""
    terrain = set_up_scene(options, preset, seed, mood)
    pictures = [] if mood else [shaded_relief(terrain, bpy.context.scene.render.resolution_y)]
    with tempfile.TemporaryDirectory() as folder:
        for view in options.views:
            pictures.append(rendered(VIEWS[view](terrain), f"{preset} {seed} {mood} {view}", Path(folder)))
    return np.hstack(pictures)


def setting(text: str) -> tuple[str, object]:
    """Return the name and the value in NAME=VALUE."""
    name, _, value = text.partition("=")
    return name, json.loads(value)


def main() -> None:
    """Render the sheet that the arguments after -- describe."""
    parser = argparse.ArgumentParser("dev.py sheet --", description=__doc__)
    parser.add_argument("presets", nargs="+")
    parser.add_argument("--rows", type=int, default=3, help="how many fresh seeds to draw")
    parser.add_argument("--seeds", type=int, nargs="+", help="use these seeds instead")
    parser.add_argument(
        "--views", nargs="*", choices=VIEWS, default=["air", "ridge", "eye", "close", "stream"]
    )
    parser.add_argument(
        "--set", type=setting, nargs="+", default=[], metavar="NAME=JSON", help="change settings"
    )
    parser.add_argument("--moods", nargs="+", choices=MOODS, default=[""], help="give each a row")
    parser.add_argument("--transform", choices=("AgX", "Standard"), default="AgX", help="the view transform")
    parser.add_argument("--width", type=int, default=480, help="of one view, in pixels")
    parser.add_argument("--samples", type=int, default=10)
    parser.add_argument("--output", type=Path, help="by default dist/sheet.png")
    options = parser.parse_args(sys.argv[sys.argv.index("--") + 1 :])
    seeds = options.seeds or [random.randrange(1_000_000) for _ in range(options.rows)]
    pixels = np.vstack(
        [make_row(options, *row) for row in product(options.presets, seeds, options.moods)][::-1]
    )

    path = (options.output or Path(__file__).parents[1] / "dist" / "sheet.png").absolute()
    image = bpy.data.images.new("Sheet", pixels.shape[1], pixels.shape[0])
    image.pixels.foreach_set(np.dstack([pixels, np.ones(pixels.shape[:2])]).astype(np.float32).ravel())
    image.save(filepath=str(path))
    print(f"Seeds {' '.join(map(str, seeds))}: {path}")


main()
