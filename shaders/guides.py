"""Draws the region box and the layers' curves again over the terrain, whose shader covers Blender's own."""

from collections.abc import Iterator

import bpy
import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader
from mathutils import Matrix

from ..scene.blender.space import Space
from ..scene.ground import region
from ..scene.stored import layer_reading, stamp_box
from . import failures

# Corners as `region.corners_of` counts them.
_EDGES = np.ravel(stamp_box.EDGES)
_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, -1), (1, 1), (-1, 1)])
POINT = 3.5  # pixels from its middle to its side


def _outlines(terrain: bpy.types.Object) -> Iterator[tuple[bpy.types.Object, np.ndarray]]:
    """Each with the ends of its lines, in the world."""
    for box in filter(None, (terrain.karst.region, terrain.karst.section)):
        yield box, region.corners_of(box)[_EDGES]
    for entry in terrain.karst.stack:
        if entry.object and entry.kind == "stamp":
            matrix = np.array(entry.object.matrix_world) @ stamp_box.matrix_of(entry.object)
            yield entry.object, (stamp_box.CORNERS @ matrix.T)[_EDGES, :3]
        elif entry.object and (
            track := getattr(layer_reading.shape_of(terrain, entry.number), "track", None)
        ):
            yield entry.object, Space(terrain).to_world(track.ends[..., :3].reshape(-1, 3))


def _lines(ends: np.ndarray, colour: tuple[float, ...]) -> None:
    shader = failures.builtin("POLYLINE_UNIFORM_COLOR")
    shader.uniform_float("viewportSize", gpu.state.viewport_get()[2:])
    shader.uniform_float("lineWidth", 1.5 * bpy.context.preferences.system.ui_scale)
    shader.uniform_float("color", colour)
    batch_for_shader(shader, "LINES", {"pos": ends.astype(np.float32, order="C")}).draw(shader)


def _points(places: list, colour: tuple[float, ...]) -> None:
    """As squares, since not every graphics API has wide points."""
    view, shader = bpy.context.region_data, failures.builtin("UNIFORM_COLOR")
    clip = (
        np.column_stack([np.reshape(places, (-1, 3)), np.ones(len(places))])
        @ np.array(view.perspective_matrix).T
    )
    half = 2 * POINT * bpy.context.preferences.system.ui_scale / np.array(gpu.state.viewport_get()[2:])
    clip = clip[clip[:, 3] > 0]
    corners = ((clip[:, :2] / clip[:, 3:])[:, None] + _SQUARE * half).reshape(-1, 2)
    with gpu.matrix.push_pop(), gpu.matrix.push_pop_projection():
        gpu.matrix.load_identity()
        gpu.matrix.load_projection_matrix(Matrix())
        shader.uniform_float("color", colour)
        batch_for_shader(shader, "TRIS", {"pos": corners.astype(np.float32)}).draw(shader)


def _controls(obj: bpy.types.Object, selected: tuple[float, ...], other: tuple[float, ...]) -> None:
    matrix, handles, places = obj.matrix_world, [], {True: [], False: []}  # type: ignore[var-annotated]
    for spline in obj.data.splines:
        for point in (point for point in spline.points if not point.hide):
            places[point.select].append(matrix @ point.co.xyz)
        for point in (point for point in spline.bezier_points if not point.hide):
            ends = (
                (point.handle_left, point.select_left_handle),
                (point.handle_right, point.select_right_handle),
            )
            places[point.select_control_point].append(matrix @ point.co)
            for end, is_selected in ends if point.select_control_point or ends[0][1] or ends[1][1] else ():
                handles += [matrix @ point.co, matrix @ end]
                places[is_selected].append(matrix @ end)
    if handles:
        _lines(np.array(handles), selected)
    for is_selected in filter(places.get, (False, True)):
        _points(places[is_selected], selected if is_selected else other)


def draw(terrain: bpy.types.Object, viewport: bpy.types.SpaceView3D) -> None:
    """With the depth test off."""
    theme, lines = bpy.context.preferences.themes[0].view_3d, {True: [], False: []}  # type: ignore[var-annotated]
    selected, other, edited = (*theme.object_active, 1.0), (*theme.wire, 0.75), []
    for obj, ends in _outlines(terrain) if viewport.overlay.show_overlays else ():
        if obj.visible_get(viewport=viewport):
            lines[obj.select_get() and obj.mode != "EDIT"].append(ends)
            edited += [obj] * (obj.mode == "EDIT" and obj.type == "CURVE")
    gpu.state.blend_set("ALPHA")
    for is_selected in filter(lines.get, (False, True)):
        _lines(np.vstack(lines[is_selected]), selected if is_selected else other)
    for obj in edited:
        _controls(obj, selected, (1.0, 1.0, 1.0, 1.0))
    gpu.state.blend_set("NONE")
