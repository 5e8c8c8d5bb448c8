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

# The two corners of each of a box's edges, in the order of `region.corners_of`.
_EDGES = np.ravel(stamp_box.EDGES)
_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, -1), (1, 1), (-1, 1)])  # as two triangles
POINT_RADIUS = 3.5  # pixels from a control point's middle to its side


def _outlines(terrain: bpy.types.Object) -> Iterator[tuple[bpy.types.Object, np.ndarray]]:
    """Yield each of a terrain's boxes and curves, with the ends of its line segments in the world."""
    for box in filter(None, (terrain.karst.region, terrain.karst.section)):
        yield box, region.corners_of(box)[_EDGES]
    for entry in terrain.karst.stack:
        if not entry.object:
            continue
        if entry.kind == "stamp":
            matrix = np.array(entry.object.matrix_world) @ stamp_box.matrix_of(entry.object)
            yield entry.object, (stamp_box.CORNERS @ matrix.T)[_EDGES, :3]
        elif track := getattr(layer_reading.shape_of(terrain, entry.number), "track", None):
            yield entry.object, Space(terrain).to_world(track.ends[..., :3].reshape(-1, 3))


def _draw_segments(ends: np.ndarray, colour: tuple[float, ...]) -> None:
    """Draw a line between each pair of points of the world."""
    shader = failures.builtin_shader("POLYLINE_UNIFORM_COLOR")
    shader.uniform_float("viewportSize", gpu.state.viewport_get()[2:])
    shader.uniform_float("lineWidth", 1.5 * bpy.context.preferences.system.ui_scale)
    shader.uniform_float("color", colour)
    batch_for_shader(shader, "LINES", {"pos": ends.astype(np.float32, order="C")}).draw(shader)


def _draw_points(places: list, colour: tuple[float, ...]) -> None:
    """Draw points of the world as squares, since not every graphics API has wide points."""
    shader = failures.builtin_shader("UNIFORM_COLOR")
    homogeneous = np.column_stack([np.reshape(places, (-1, 3)), np.ones(len(places))])
    clip = homogeneous @ np.array(bpy.context.region_data.perspective_matrix).T
    clip = clip[clip[:, 3] > 0]  # those ahead of the eye
    centres = clip[:, :2] / clip[:, 3:]
    viewport_size = np.array(gpu.state.viewport_get()[2:])
    half_size = 2 * POINT_RADIUS * bpy.context.preferences.system.ui_scale / viewport_size
    corners = (centres[:, None] + _SQUARE * half_size).reshape(-1, 2)
    with gpu.matrix.push_pop(), gpu.matrix.push_pop_projection():
        gpu.matrix.load_identity()
        gpu.matrix.load_projection_matrix(Matrix())
        shader.uniform_float("color", colour)
        batch_for_shader(shader, "TRIS", {"pos": corners.astype(np.float32)}).draw(shader)


def _draw_control_points(
    curve: bpy.types.Object, selected_colour: tuple[float, ...], other_colour: tuple[float, ...]
) -> None:
    """Draw the points of a curve in Edit Mode, and the handles of those that have any part selected."""
    matrix = curve.matrix_world
    handle_lines = []
    places: dict[bool, list] = {False: [], True: []}  # by whether they are selected
    for spline in curve.data.splines:
        for point in spline.points:
            if not point.hide:
                places[point.select].append(matrix @ point.co.xyz)
        for point in spline.bezier_points:
            if point.hide:
                continue
            places[point.select_control_point].append(matrix @ point.co)
            if point.select_control_point or point.select_left_handle or point.select_right_handle:
                left = point.handle_left, point.select_left_handle
                right = point.handle_right, point.select_right_handle
                for handle, is_selected in (left, right):
                    handle_lines += [matrix @ point.co, matrix @ handle]
                    places[is_selected].append(matrix @ handle)
    if handle_lines:
        _draw_segments(np.array(handle_lines), selected_colour)
    if places[False]:
        _draw_points(places[False], other_colour)
    if places[True]:
        _draw_points(places[True], selected_colour)


def draw(terrain: bpy.types.Object, viewport: bpy.types.SpaceView3D) -> None:
    """Draw a terrain's boxes and curves, if the viewport shows overlays. The depth test must be off."""
    theme = bpy.context.preferences.themes[0].view_3d
    selected_colour = (*theme.object_active, 1.0)
    selected_lines = []
    other_lines = []
    edited_curves = []
    if viewport.overlay.show_overlays:
        for obj, ends in _outlines(terrain):
            if not obj.visible_get(viewport=viewport):
                continue
            if obj.select_get() and obj.mode != "EDIT":
                selected_lines.append(ends)
            else:
                other_lines.append(ends)
            if obj.mode == "EDIT" and obj.type == "CURVE":
                edited_curves.append(obj)
    gpu.state.blend_set("ALPHA")
    if other_lines:
        _draw_segments(np.vstack(other_lines), (*theme.wire, 0.75))
    if selected_lines:
        _draw_segments(np.vstack(selected_lines), selected_colour)
    for curve in edited_curves:
        _draw_control_points(curve, selected_colour, (1.0, 1.0, 1.0, 1.0))
    gpu.state.blend_set("NONE")
