"""What a camera sees over its path, and where props stand, in a terrain's space."""

import math
from collections.abc import Sequence
from itertools import product

import bpy
import numpy as np

from ...core.basics.errors import KarstError
from ...core.basics.limits import MAX_DISTANCE
from ...core.detail.framing import Shot, Views
from ...core.hiding import LONG_CLIP_START
from ..blender import motion, stamps, stand_in, visibility
from ..blender.visibility import Placement
from ..look import air, material
from ..session import live

MAX_VIEWS = 256  # frames at which a camera is looked at
MAX_POSES = 64  # frames at which a moving prop is looked at
VIEW_SIZE = 21  # the numbers of a row of `view_of` before its centres
LARGEST_PROP = 100.0  # m. What is wider is scenery, such as water, and needs no ground kept for it.
BOX_STEPS = 64  # in a metre: the props' boxes are rounded to these
DEEPEST_INSTANCE = 3  # A prop's box counts the collection instances within it down to this depth.
RADIUS_PER_HEIGHT = 3.0  # A high camera sees at least this many times its height.
CLEAR_RADIUS_PER_HEIGHT = 10.0  # the same under the physical sky, whose haze hides less
LARGEST_RADIUS = 100_000.0  # m: the limit of that
LEAST_DESCENT = 0.05  # the sine of the angle from which an orthographic view counts as looking down
SOLID_TYPES = {"MESH", "CURVE", "SURFACE", "FONT", "META", "CURVES", "POINTCLOUD"}


def whole_range(scene: bpy.types.Scene) -> range:
    """Return the scene's frames, also when a farm has narrowed the range to its own share."""
    first, last = live.state.saved_ranges.get(scene.session_uid, (scene.frame_start, scene.frame_end))
    return range(min(first, scene.frame_start), max(last, scene.frame_end) + 1)


def frames_of(scene: bpy.types.Scene) -> list[int]:
    """Return the frames at which to look at the scene's cameras.

    They are some of its range, both sides of each cut, and the current frame if that is outside the range.
    """
    frames = whole_range(scene)
    chosen = set(spread(frames, MAX_VIEWS))
    for marker in _cuts(scene):
        chosen.update(frame for frame in (marker.frame - 1, marker.frame) if frame in frames)
    if scene.frame_current not in frames:
        chosen.add(scene.frame_current)
    return sorted(chosen)


def spread(frames: Sequence[int], most: int) -> list[int]:
    """Return up to `most` of the frames, spread evenly from the first to the last, and sorted."""
    positions = np.linspace(0, len(frames) - 1, min(len(frames), most))
    return sorted({int(frames[round(position)]) for position in positions})


def _cuts(scene: bpy.types.Scene) -> list[bpy.types.TimelineMarker]:
    """Return the markers that switch cameras, in the order of their frames."""
    markers = (marker for marker in scene.timeline_markers if marker.camera and not marker.camera.hide_render)
    return sorted(markers, key=lambda marker: marker.frame)


def camera_at(scene: bpy.types.Scene, frame: int) -> bpy.types.Object | None:
    """Return the camera that renders a frame: that of the latest cut, or else of the first one.

    A scene without cuts has only its own camera, which may be None.
    """
    if not (cuts := _cuts(scene)):
        return scene.camera
    return next((marker for marker in reversed(cuts) if marker.frame <= frame), cuts[0]).camera


def read_shot(
    terrain: Placement,
    scene: bpy.types.Scene,
    path: list[tuple[int, bpy.types.Object]],
    *,
    as_posed: bool = False,
) -> Shot:
    """Return the shot along a path of frames and their cameras. `as_posed` takes all as it stands now."""
    props = props_of(terrain, scene)
    cameras = list(dict.fromkeys(camera for _, camera in path))
    moving = [] if as_posed else [prop for prop in props if prop.can_move or terrain.can_move]
    swept: list[np.ndarray] = []
    if as_posed or not (moving or terrain.can_move or any(map(motion.can_move, cameras))):
        rows = [view_of(terrain, camera, scene) for camera in cameras]
    else:
        rows, swept = _follow_path(path, terrain, scene, moving)

    still = list(set(props).difference(moving))
    boxes = np.concatenate([boxes_of(terrain, still), *swept])
    boxes = boxes[np.ptp(boxes, axis=1).max(axis=1) <= LARGEST_PROP]
    boxes = np.unique(np.round(boxes * BOX_STEPS), axis=0) / BOX_STEPS

    views = np.unique(np.round(rows, 7), axis=0)
    eyes, pixels, planes, centres = np.split(views, [3, 5, VIEW_SIZE], axis=1)
    if not np.isfinite(views).all() or abs(eyes).max() > MAX_DISTANCE:
        raise KarstError("The camera is too far from the terrain's origin, or has a scale of zero")
    settings = terrain.obj.karst
    has_perspective = pixels[:, 1] > 0
    highest_eye = np.where(has_perspective, eyes[:, 2], 0.0).max()
    per_height = CLEAR_RADIUS_PER_HEIGHT if air.is_physical(terrain.obj) else RADIUS_PER_HEIGHT
    radius = max(settings.far_radius, min(per_height * highest_eye, LARGEST_RADIUS))
    centres = np.unique(centres.reshape(-1, 2), axis=0)
    is_clipped = any(_clips_much(terrain, camera) for camera in cameras)
    return Shot(
        Views(eyes, pixels, planes.reshape(-1, 4, 4), centres),
        radius,
        settings.render_detail,
        boxes,
        sees_into_rock=is_clipped or material.is_see_through(settings.material),
        has_horizon=settings.use_haze,
    )


def _clips_much(terrain: Placement, camera: bpy.types.Object) -> bool:
    """Return whether a camera's Clip Start may, on any frame, be long enough to cut the ground open."""
    if camera.type != "CAMERA":
        return False
    if "clip_start" in motion.animated_paths(camera.data):
        return True
    metres_per_unit = np.linalg.norm(matrix_to_terrain(terrain)[:3, :3], 2)
    return bool(camera.data.clip_start * metres_per_unit > LONG_CLIP_START)


def _follow_path(
    path: list[tuple[int, bpy.types.Object]],
    terrain: Placement,
    scene: bpy.types.Scene,
    moving: list[Placement],
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Return the views along a path, and the boxes that moving props sweep between its poses."""
    rows = []
    poses = []  # the moving props' boxes, on each of the posed frames
    is_scripted = motion.has_frame_handlers()
    posed_frames = set(spread([frame for frame, _ in path], MAX_POSES))
    cameras = {camera for _, camera in path}
    objects = {obj for placed in (terrain, *moving) for obj in placed.chain} | cameras
    with stand_in.scene_for(scene, objects) as stepped:
        for frame, camera in path:
            stepped.frame_set(frame)
            depsgraph = stepped.view_layers[0].depsgraph
            rows.append(view_of(terrain, camera, scene, depsgraph))
            if frame in posed_frames:
                poses.append(boxes_of(terrain, moving, depsgraph))
        # A script's handler may have put the camera elsewhere than its keyframes do.
        if is_scripted and (camera := camera_at(scene, scene.frame_current)) in objects:
            stepped.frame_set(scene.frame_current)
            actual = view_of(terrain, camera, scene)
            keyed = view_of(terrain, camera, scene, stepped.view_layers[0].depsgraph)
            if not is_same_view(actual, keyed):
                rows.append(actual)
    next_poses = poses[1:] or poses  # a single pose is paired with itself
    swept = [_enclosing_boxes(pose, next_pose) for pose, next_pose in zip(poses, next_poses, strict=False)]
    return rows, swept


def _enclosing_boxes(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the (n, 2, 3) boxes that each hold a box of `first` and the matching one of `second`."""
    low = np.minimum(first[:, 0], second[:, 0])
    high = np.maximum(first[:, 1], second[:, 1])
    return np.stack([low, high], axis=1)


def is_same_view(rows: np.ndarray, row: np.ndarray) -> bool:
    """Return whether a view is among one or many others."""
    close = np.isclose(rows[..., :VIEW_SIZE], row[:VIEW_SIZE], rtol=1e-4, atol=2e-6)
    return bool(close.all(axis=-1).any())


def matrix_to_terrain(terrain: Placement, depsgraph: bpy.types.Depsgraph | None = None) -> np.ndarray:
    """Return the matrix from the world to a terrain's metres."""
    metre = terrain.obj.karst.units_per_metre
    placement = np.array(terrain.matrix(depsgraph)) * (metre, metre, metre, 1)
    if not np.linalg.det(placement):
        raise KarstError(f"'{terrain.chain[0].name}' has a scale of zero")
    return np.linalg.inv(placement)


def view_of(
    terrain: Placement,
    camera: bpy.types.Object,
    scene: bpy.types.Scene,
    depsgraph: bpy.types.Depsgraph | None = None,
) -> np.ndarray:
    """Return a camera's view in a terrain's space, as one row with the fields of `Views`.

    It has 3 numbers for the eye, 2 for a pixel's width, 16 for the planes, and 10 for five centres.
    """
    camera = camera.evaluated_get(depsgraph) if depsgraph else camera
    matrix = matrix_to_terrain(terrain, depsgraph) @ np.array(camera.matrix_world.normalized())
    lens = camera.data
    width = max(scene.render.resolution_x * scene.render.resolution_percentage / 100, 1)  # in pixels
    eye = matrix[:3, 3]
    centres = np.tile(eye[:2], (5, 1))
    if camera.type != "CAMERA" or lens.type == "PANO":  # Blender renders from a spot lamp too
        planes = np.zeros(16)  # which leave everything in view
        return np.array([*eye, 0, _panorama_angle(lens) / width, *planes, *centres.ravel()])
    # A ray goes through each corner of the picture. Corners 0 and 3 are at the ends of its top edge.
    corners = np.array(lens.view_frame(scene=scene))
    if lens.type == "ORTHO":
        starts = eye + (corners * (1, 1, 0)) @ matrix[:3, :3].T
        directions = np.tile(-matrix[:3, 2], (4, 1))
        pixel = math.dist(starts[0], starts[3]) / width, 0.0
        centres = _orthographic_centres(starts, directions[0])
    else:
        starts = np.tile(eye, (4, 1))
        directions = corners @ matrix[:3, :3].T
        pixel = 0.0, abs((corners[0, 0] - corners[3, 0]) / corners[0, 2]) / width
    planes = _side_planes(starts, directions)
    return np.array([*eye, *pixel, *planes.ravel(), *centres.ravel()])


def _orthographic_centres(corners: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """Return the (5, 2) places at which the rays from a view's (4, 3) corners and its middle reach height 0.

    A view that hardly looks down gives the places at which those rays start.
    """
    starts = np.vstack([corners, corners.mean(axis=0)])
    length = np.linalg.norm(direction)
    descent = max(-direction[2] / length, LEAST_DESCENT)
    distances = starts[:, 2:].clip(0) / descent
    share = 1.0 if descent > LEAST_DESCENT else 0.0  # of the way down
    return starts[:, :2] + distances * direction[:2] / length * share


def _side_planes(starts: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Return the (4, 4) planes between a view's four corner rays, with unit normals that point inwards."""
    ends = starts + directions
    normals = np.cross(directions, np.roll(ends, -1, axis=0) - starts)
    inwards = ends.mean(axis=0) - starts
    normals *= np.sign((inwards * normals).sum(axis=1, keepdims=True))
    normals /= np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-30)
    return np.column_stack([normals, -(normals * starts).sum(axis=1)])


def _panorama_angle(lens: bpy.types.Camera) -> float:
    """Return the angle, in radians, that a panorama spans across its width."""
    kind = getattr(lens, "panorama_type", "")
    if kind == "EQUIRECTANGULAR":
        return max(abs(lens.longitude_max - lens.longitude_min), 0.01)
    return lens.fisheye_fov if kind.startswith("FISHEYE") else 2 * math.pi


def props_of(terrain: Placement, scene: bpy.types.Scene) -> list[Placement]:
    """Return the user's objects that may stand on a terrain: in the scene, or in an instance with it."""
    found = [Placement(obj) for obj in visibility.ever_rendered(scene)]
    for depth, instancer in enumerate(terrain.instancers, 1):
        found += [Placement(obj, terrain.instancers[:depth]) for obj in visibility.instanced_by(instancer)]
    return [placed for placed in found if _is_prop(placed.obj) and placed.obj not in terrain.instancers]


def _is_prop(obj: bpy.types.Object) -> bool:
    is_solid = obj.type in SOLID_TYPES or obj.instance_collection
    return bool(is_solid and stamps.BUILT_FROM not in obj and not obj.is_runtime_data)


def _box_corners(obj: bpy.types.Object, depth: int = 0) -> np.ndarray:
    """Return the (n, 4) corners of the box round an object or its instanced collection, in its own space."""
    collection = obj.instance_collection
    if not collection or depth > DEEPEST_INSTANCE:
        return np.column_stack([obj.bound_box, np.ones(8)])
    parts = [
        _box_corners(member, depth + 1) @ np.array(member.matrix_world).T
        for member in collection.all_objects
        if member.type in SOLID_TYPES or member.instance_collection
    ]
    points = np.vstack([(*collection.instance_offset, 1), *parts])
    points[:, :3] -= collection.instance_offset
    return np.array(list(product(*zip(points.min(axis=0), points.max(axis=0), strict=True))))


def boxes_of(
    terrain: Placement, props: list[Placement], depsgraph: bpy.types.Depsgraph | None = None
) -> np.ndarray:
    """Return (n, 2, 3) boxes round props, in a terrain's space."""
    to_terrain = matrix_to_terrain(terrain, depsgraph)
    boxes = []
    for prop in props:
        obj = prop.obj.evaluated_get(depsgraph) if depsgraph else prop.obj
        prop_to_terrain = to_terrain @ np.array(prop.matrix(depsgraph))
        corners = _box_corners(obj) @ prop_to_terrain[:3].T
        boxes.append((corners.min(axis=0), corners.max(axis=0)))
    return np.array(boxes).reshape(-1, 2, 3)
