"""The brush cursor: rings where the shape meets the ground and round its full effect, or one block."""

from dataclasses import dataclass

import bpy
import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader

from ..core.basics.errors import KarstError
from ..core.sculpt.brush import SOLID, Brush
from ..scene.blender import compiler
from ..scene.session import terrains, watch
from . import failures

COLOURS = {
    "dig": (1.0, 0.4, 0.35),
    "lower": (1.0, 0.4, 0.35),
    "build": (0.45, 0.7, 1.0),
    "raise": (0.45, 0.7, 1.0),
}
OTHER_COLOUR = (1.0, 0.9, 0.45)
# One line along all of a cube's edges.
_CUBE = np.array([0, 1, 3, 2, 0, 4, 5, 1, 5, 7, 3, 7, 6, 2, 6, 4])[:, None] >> np.arange(3) & 1


@dataclass
class _State:
    pinned: tuple[int, int] | None = None  # a window position, while the mouse sets the radius
    stroke_pointer: object = None  # while a stroke is drawn, the ground that it aims at
    hidden: bool = False


state = _State()


def ray_at(region: bpy.types.Region, pixel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """It starts at the near plane, where Blender's own helper starts halfway in an orthographic camera."""
    x, y = 2 * np.array(pixel) / (region.width, region.height) - 1
    ends = np.linalg.solve(np.array(region.data.window_matrix), np.array([(x, y, -1, 1), (x, y, 0.99, 1)]).T)
    near, far = np.linalg.solve(np.array(region.data.view_matrix), ends / ends[3])[:3].T
    return near, far - near


def draw(context: bpy.types.Context, brush: Brush, mouse: tuple[int, int]) -> None:
    """In window pixels. It asks the field, so it also lies on ground that has no mesh yet."""
    terrain, region = terrains.active(context), context.region
    if terrain is None or state.hidden or not compiler.state.ready or region.data is None:
        return
    from ..core.sculpt.outline import outline
    from ..core.sculpt.shapes import BrushShape
    from ..scene.edit import editing
    from ..scene.viewport.pointing import Pointer

    try:
        with watch.drawing():
            pointer = state.stroke_pointer if isinstance(state.stroke_pointer, Pointer) else Pointer(terrain)
    except KarstError:
        return  # the panel says why
    hit = pointer.hit(ray_at(region, np.array(state.pinned or mouse) - (region.x, region.y)))
    if hit is None:
        return
    colour = COLOURS.get(brush.kind, OTHER_COLOUR)
    if size := editing.fit_brush(terrain, brush).block:
        _draw_line(
            region, pointer.space.to_world(pointer.block_for(hit, brush) + (_CUBE - 0.5) * size), colour, 1.0
        )
        return
    normal = pointer.lie_of(hit, brush.radius)
    core = brush.strength if brush.kind in SOLID else 1 - brush.falloff
    lines = [(np.array([hit.position, hit.position + normal * brush.radius * brush.strength / 3]), 0.9)]
    for share, alpha in ((1.0, 1.0), (core, 0.5))[: 2 if 0.05 < core < 0.98 else 1]:
        loop = outline(
            pointer.field,
            BrushShape.from_brush(brush._replace(radius=brush.radius * share)),
            hit.position,
            normal,
        )
        lines.append((np.concatenate([loop, loop[:1]]), alpha))
    for points, alpha in lines:
        _draw_line(region, pointer.space.to_world(points), colour, alpha)


@failures.falling_back()
def _draw_line(region: bpy.types.Region, points: np.ndarray, colour: tuple[float, ...], alpha: float) -> None:
    clip = np.column_stack([points, np.ones(len(points))]) @ np.array(region.data.perspective_matrix).T
    ends = np.stack([clip[:-1], clip[1:]], axis=1)
    ends = ends[(ends[..., 3] > 1e-6).all(axis=1)].reshape(-1, 4)
    pixels = (ends[:, :3] / ends[:, 3:] + 1) / 2 * (region.width, region.height, 0) + (region.x, region.y, 0)
    shader = failures.builtin("POLYLINE_UNIFORM_COLOR")
    batch = batch_for_shader(shader, "LINES", {"pos": pixels.tolist()})
    gpu.state.blend_set("ALPHA")
    shader.uniform_float("viewportSize", gpu.state.viewport_get()[2:])
    for width, shade in (
        (3.5, (0.0, 0.0, 0.0, alpha / 2)),
        (1.5, (*colour, alpha)),
    ):  # visible on snow and in caves
        shader.uniform_float("lineWidth", width * bpy.context.preferences.system.ui_scale)
        shader.uniform_float("color", shade)
        batch.draw(shader)
    gpu.state.blend_set("NONE")
