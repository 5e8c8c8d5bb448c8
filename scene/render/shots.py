"""What a camera sees over its path, and where props stand, in a terrain's space."""

import math
from collections.abc import Sequence
from itertools import product

import bpy
import numpy as np

from ...core.basics.errors import KarstError
from ...core.basics.limits import MAX_DISTANCE
from ...core.detail.framing import Shot, Views
from ..blender import motion, stamps, stand_in, visibility
from ..blender.visibility import Placement
from ..session import live

MAX_VIEWS, MAX_POSES = 256, 64  # frames at which a camera, and a moving prop, is looked at
VIEW_SIZE = 21  # the numbers of a row of `view_of` before its centres
LARGEST_PROP = 100.0  # m. What is wider is scenery, such as water, and needs no ground kept for it.
SIGHT, FURTHEST_SIGHT = (
    3.0,
    100_000.0,
)  # a high camera sees at least this many times its height, up to these metres
SOLID_TYPES = {"MESH", "CURVE", "SURFACE", "FONT", "META", "CURVES", "POINTCLOUD"}


def whole_range(scene: bpy.types.Scene) -> range:
    """The scene's frames, also when a farm has narrowed the range to its own share."""
    first, last = live.state.saved_ranges.get(scene.session_uid, (scene.frame_start, scene.frame_end))
    return range(min(first, scene.frame_start), max(last, scene.frame_end) + 1)


def frames_of(scene: bpy.types.Scene) -> list[int]:
    """Where to look: some of the range, both sides of each cut, and the current frame if it is outside."""
    frames = whole_range(scene)
    cuts = {
        marker.frame + step for marker in _cuts(scene) for step in (-1, 0) if marker.frame + step in frames
    }
    return sorted(
        {*spread(frames, MAX_VIEWS), *cuts, *([] if scene.frame_current in frames else [scene.frame_current])}
    )


def spread(frames: Sequence[int], most: int) -> list[int]:
    return sorted({int(frames[round(at)]) for at in np.linspace(0, len(frames) - 1, min(len(frames), most))})


def _cuts(scene: bpy.types.Scene) -> list[bpy.types.TimelineMarker]:
    markers = (marker for marker in scene.timeline_markers if marker.camera and not marker.camera.hide_render)
    return sorted(markers, key=lambda marker: marker.frame)


def camera_at(scene: bpy.types.Scene, frame: int) -> bpy.types.Object | None:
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
    lenses = list(dict.fromkeys(camera for _, camera in path))
    moving = [] if as_posed else [prop for prop in props if prop.can_move or terrain.can_move]
    swept: list[np.ndarray] = []
    if as_posed or not (moving or terrain.can_move or any(map(motion.can_move, lenses))):
        rows = [view_of(terrain, camera, scene) for camera in lenses]
    else:
        rows, swept = _along(path, terrain, scene, moving)
    boxes = np.concatenate([boxes_of(terrain, list(set(props).difference(moving))), *swept])
    boxes = np.unique(np.round(boxes[np.ptp(boxes, axis=1).max(axis=1) <= LARGEST_PROP] * 64), axis=0) / 64
    views = np.unique(np.round(rows, 7), axis=0)
    if not np.isfinite(views).all() or abs(views[:, :3]).max() > MAX_DISTANCE:
        raise KarstError("The camera is too far from the terrain's origin, or has a scale of zero")
    settings = terrain.obj.karst
    eyes, pixels, planes, centres = np.split(views, [3, 5, VIEW_SIZE], axis=1)
    return Shot(
        Views(eyes, pixels, planes.reshape(-1, 4, 4), np.unique(centres.reshape(-1, 2), axis=0)),
        max(settings.far_radius, min(SIGHT * (eyes[:, 2] * (pixels[:, 1] > 0)).max(), FURTHEST_SIGHT)),
        settings.render_detail,
        boxes,
    )


def _along(
    path: list[tuple[int, bpy.types.Object]],
    terrain: Placement,
    scene: bpy.types.Scene,
    moving: list[Placement],
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Return the views along a path, and the boxes that moving props sweep between its poses."""
    rows, tracks = [], []
    is_scripted = motion.has_frame_handlers()
    posed = set(spread([frame for frame, _ in path], MAX_POSES))
    objects = {obj for placed in (terrain, *moving) for obj in placed.chain} | {camera for _, camera in path}
    with stand_in.scene_for(scene, objects) as stepped:
        for frame, camera in path:
            stepped.frame_set(frame)
            depsgraph = stepped.view_layers[0].depsgraph
            rows.append(view_of(terrain, camera, scene, depsgraph))
            if frame in posed:
                tracks.append(boxes_of(terrain, moving, depsgraph))
        # A script's handler may have put the camera elsewhere than its keyframes do.
        if is_scripted and (camera := camera_at(scene, scene.frame_current)) in objects:
            stepped.frame_set(scene.frame_current)
            actual = view_of(terrain, camera, scene)
            if not is_same_view(actual, view_of(terrain, camera, scene, stepped.view_layers[0].depsgraph)):
                rows.append(actual)
    swept = [
        np.stack([np.minimum(a[:, 0], b[:, 0]), np.maximum(a[:, 1], b[:, 1])], axis=1)
        for a, b in zip(tracks, tracks[1:] or tracks, strict=False)
    ]
    return rows, swept


def is_same_view(rows: np.ndarray, row: np.ndarray) -> bool:
    """Return whether a view is among one or many others."""
    close = np.isclose(rows[..., :VIEW_SIZE], row[:VIEW_SIZE], rtol=1e-4, atol=2e-6)
    return bool(close.all(axis=-1).any())


def to_terrain(terrain: Placement, depsgraph: bpy.types.Depsgraph | None = None) -> np.ndarray:
    """Return the matrix from the world to a terrain's metres."""
    placement = np.array(terrain.matrix(depsgraph)) * (*[terrain.obj.karst.units_per_metre] * 3, 1)
    if not np.linalg.det(placement):
        raise KarstError(f"'{terrain.chain[0].name}' has a scale of zero")
    return np.linalg.inv(placement)


def view_of(
    terrain: Placement,
    camera: bpy.types.Object,
    scene: bpy.types.Scene,
    depsgraph: bpy.types.Depsgraph | None = None,
) -> np.ndarray:
    """Return a row of `Views`, with five centres."""
    camera = camera.evaluated_get(depsgraph) if depsgraph else camera
    matrix, lens = to_terrain(terrain, depsgraph) @ np.array(camera.matrix_world.normalized()), camera.data
    width = max(scene.render.resolution_x * scene.render.resolution_percentage / 100, 1)
    eye, centres = matrix[:3, 3], np.tile(matrix[:2, 3], (5, 1))
    if camera.type != "CAMERA" or lens.type == "PANO":  # Blender renders from a spot lamp too
        return np.array([*eye, 0, _panorama_angle(lens) / width, *np.zeros(16), *centres.ravel()])
    frame = np.array(lens.view_frame(scene=scene))
    if lens.type == "ORTHO":
        starts, ways = eye + (frame * (1, 1, 0)) @ matrix[:3, :3].T, np.tile(-matrix[:3, 2], (4, 1))
        pixel = math.dist(starts[0], starts[3]) / width, 0.0
        rays = np.vstack([starts, starts.mean(axis=0)])
        down = max(-ways[0, 2] / np.linalg.norm(ways[0]), 0.05)
        centres = rays[:, :2] + (rays[:, 2:].clip(0) / down) * ways[0, :2] / np.linalg.norm(ways[0]) * (
            down > 0.05
        )
    else:
        starts, ways = np.tile(eye, (4, 1)), frame @ matrix[:3, :3].T
        pixel = 0.0, abs((frame[0, 0] - frame[3, 0]) / frame[0, 2]) / width
    ends = starts + ways
    normals = np.cross(ways, np.roll(ends, -1, axis=0) - starts)
    normals *= np.sign(((ends.mean(axis=0) - starts) * normals).sum(axis=1, keepdims=True))
    normals /= np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-30)
    planes = np.column_stack([normals, -(normals * starts).sum(axis=1)])
    return np.array([*eye, *pixel, *planes.ravel(), *centres.ravel()])


def _panorama_angle(lens: bpy.types.Camera) -> float:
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


def _corners(obj: bpy.types.Object, depth: int = 0) -> np.ndarray:
    """Points that bound it in its own space, as (n, 4)."""
    if not (collection := obj.instance_collection) or depth > 3:
        return np.column_stack([obj.bound_box, np.ones(8)])
    members = [
        member
        for member in collection.all_objects
        if member.type in SOLID_TYPES or member.instance_collection
    ]
    points = np.vstack(
        [
            (*collection.instance_offset, 1),
            *(_corners(member, depth + 1) @ np.array(member.matrix_world).T for member in members),
        ]
    )
    points[:, :3] -= collection.instance_offset
    return np.array(list(product(*zip(points.min(axis=0), points.max(axis=0), strict=True))))


def boxes_of(
    terrain: Placement, props: list[Placement], depsgraph: bpy.types.Depsgraph | None = None
) -> np.ndarray:
    """Return (n, 2, 3) boxes round props, in a terrain's space."""
    inverse, boxes = to_terrain(terrain, depsgraph), []
    for prop in props:
        obj = prop.obj.evaluated_get(depsgraph) if depsgraph else prop.obj
        corners = _corners(obj) @ (inverse @ np.array(prop.matrix(depsgraph)))[:3].T
        boxes.append((corners.min(axis=0), corners.max(axis=0)))
    return np.array(boxes).reshape(-1, 2, 3)
