"""What a camera sees over its path, and where props stand, in a terrain's space."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import product

import bpy
import numpy as np

from ..core.errors import KarstError
from ..core.framing import Shot, Views
from ..core.limits import MAX_DISTANCE
from . import live, stamps, visibility

MAX_VIEWS, MAX_POSES = 256, 64  # frames at which a camera, and a moving prop, is looked at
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


def of(
    terrain: bpy.types.Object,
    scene: bpy.types.Scene,
    cameras: dict[int, bpy.types.Object],
    *,
    as_posed: bool = False,
) -> Shot:
    """For the camera of each frame. `as_posed` takes everything where it is now."""
    props = props_of(scene)
    moving = [] if as_posed else [obj for obj in props if visibility.can_move(obj)]
    lenses = list(dict.fromkeys(cameras.values()))
    tracks: list[np.ndarray] = []
    if as_posed or not any(map(visibility.can_move, [terrain, *lenses, *moving])):
        rows = [view_of(terrain, camera, scene) for camera in lenses]
    else:
        rows, posed = [], spread(list(cameras), MAX_POSES)
        with _stand_in_scene(scene, [terrain, *lenses, *moving]) as stand_in:
            for frame, camera in cameras.items():
                stand_in.frame_set(frame)
                depsgraph = stand_in.view_layers[0].depsgraph
                rows.append(view_of(terrain.evaluated_get(depsgraph), camera.evaluated_get(depsgraph), scene))
                if frame in posed:
                    tracks.append(
                        boxes_of(
                            terrain.evaluated_get(depsgraph), [obj.evaluated_get(depsgraph) for obj in moving]
                        )
                    )
    swept = [
        np.stack([np.minimum(a[:, 0], b[:, 0]), np.maximum(a[:, 1], b[:, 1])], axis=1)
        for a, b in zip(tracks, tracks[1:] or tracks, strict=False)
    ]
    boxes = np.concatenate([boxes_of(terrain, list(set(props).difference(moving))), *swept])
    boxes = np.unique(np.round(boxes[np.ptp(boxes, axis=1).max(axis=1) <= LARGEST_PROP] * 64), axis=0) / 64
    views = np.unique(np.round(rows, 7), axis=0)
    if not np.isfinite(views).all() or abs(views[:, :3]).max() > MAX_DISTANCE:
        raise KarstError("The camera is too far from the terrain's origin, or has a scale of zero")
    settings = terrain.karst
    eyes, pixels, planes, centres = np.split(views, [3, 5, 21], axis=1)
    return Shot(
        Views(eyes, pixels, planes.reshape(-1, 4, 4), np.unique(centres.reshape(-1, 2), axis=0)),
        max(settings.far_radius, min(SIGHT * (eyes[:, 2] * (pixels[:, 1] > 0)).max(), FURTHEST_SIGHT)),
        settings.render_detail,
        boxes,
    )


@contextmanager
def _stand_in_scene(scene: bpy.types.Scene, objects: list[bpy.types.Object]) -> Iterator[bpy.types.Scene]:
    """A scene that evaluates only these objects. Stepping the user's own would run their simulations."""
    stand_in = bpy.data.scenes.new(".Karst Path")
    stand_in.render.fps, stand_in.render.fps_base = scene.render.fps, scene.render.fps_base
    stand_in.render.frame_map_old, stand_in.render.frame_map_new = (
        scene.render.frame_map_old,
        scene.render.frame_map_new,
    )
    handles = [bpy.data.objects.new(".Karst Handle", None) for _ in objects]
    try:
        for handle, obj in zip(handles, objects, strict=True):
            handle.parent = obj  # a parent is evaluated even if it is hidden
            stand_in.collection.objects.link(handle)
        yield stand_in
    finally:
        bpy.data.batch_remove([*handles, stand_in])


def _to_terrain(terrain: bpy.types.Object, matrix: object) -> np.ndarray:
    placement = np.array(terrain.matrix_world) * (*[terrain.karst.units_per_metre] * 3, 1)
    return np.linalg.solve(placement, np.array(matrix))


def view_of(terrain: bpy.types.Object, camera: bpy.types.Object, scene: bpy.types.Scene) -> np.ndarray:
    """A row of `Views`, with five centres."""
    matrix, lens = _to_terrain(terrain, camera.matrix_world.normalized()), camera.data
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


def props_of(scene: bpy.types.Scene) -> list[bpy.types.Object]:
    return [
        obj
        for obj in visibility.rendered(scene)
        if (obj.type in SOLID_TYPES or obj.instance_collection)
        and stamps.BUILT_FROM not in obj
        and not obj.is_runtime_data
    ]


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


def boxes_of(terrain: bpy.types.Object, objects: list[bpy.types.Object]) -> np.ndarray:
    """(n, 2, 3)."""
    inverse = _to_terrain(terrain, np.eye(4))
    points = (_corners(obj) @ (inverse @ np.array(obj.matrix_world))[:3].T for obj in objects)
    return np.array([(corners.min(axis=0), corners.max(axis=0)) for corners in points]).reshape(-1, 2, 3)
