"""The brush cursor.

One ring shows where the brush meets the ground, and an inner one where it has its full effect. A brush for
single blocks shows the outline of its block instead.
"""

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

# By the kind of brush: red takes ground away, and blue adds it.
COLOURS = {
    "dig": (1.0, 0.4, 0.35),
    "lower": (1.0, 0.4, 0.35),
    "build": (0.45, 0.7, 1.0),
    "raise": (0.45, 0.7, 1.0),
}
OTHER_COLOUR = (1.0, 0.9, 0.45)
# The points of one line along all of a unit cube's edges. The bits of each number are a corner's x, y and z.
_CUBE = np.array([0, 1, 3, 2, 0, 4, 5, 1, 5, 7, 3, 7, 6, 2, 6, 4])[:, None] >> np.arange(3) & 1


@dataclass
class _State:
    """What running operators tell the cursor."""

    pinned: tuple[int, int] | None = None  # where it stays in the window while the mouse sets the radius
    stroke_pointer: object = None  # the `Pointer` of the stroke that is being drawn
    hidden: bool = False


state = _State()


def ray_at(region: bpy.types.Region, pixel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the origin and the direction, in the world, of the ray through a pixel of a region.

    It starts at the near plane, whereas Blender's own helper starts halfway in an orthographic camera.
    """
    x, y = 2 * np.array(pixel) / (region.width, region.height) - 1
    in_clip = np.array([(x, y, -1, 1), (x, y, 0.99, 1)]).T  # on the near plane, and just before the far one
    in_view = np.linalg.solve(np.array(region.data.window_matrix), in_clip)
    near, far = np.linalg.solve(np.array(region.data.view_matrix), in_view / in_view[3])[:3].T
    return near, far - near


def draw(context: bpy.types.Context, brush: Brush, mouse: tuple[int, int]) -> None:
    """Draw the cursor for a brush. `mouse` is in the window's pixels.

    It finds the ground from the field, so it also lies on ground that has no mesh yet.
    """
    terrain = terrains.active(context)
    region = context.region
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
    if block_size := editing.fit_brush(terrain, brush).block:
        edges = pointer.block_for(hit, brush) + (_CUBE - 0.5) * block_size
        _draw_line(region, pointer.space.to_world(edges), colour, 1.0)
        return

    normal = pointer.ground_normal(hit, brush.radius)

    def ring(share: float) -> np.ndarray:
        """Return the closed line in which the brush meets the ground, at a share of its radius."""
        shape = BrushShape.from_brush(brush._replace(radius=brush.radius * share))
        loop = outline(pointer.field, shape, hit.position, normal)
        return np.concatenate([loop, loop[:1]])

    # Each line has its alpha. The first stands on the ground, and its length shows the strength.
    tip = hit.position + normal * brush.radius * brush.strength / 3
    lines = [(np.array([hit.position, tip]), 0.9), (ring(1.0), 1.0)]
    full_effect = brush.strength if brush.kind in SOLID else 1 - brush.falloff  # as a share of the radius
    if 0.05 < full_effect < 0.98:  # otherwise it would be a dot, or lie on the outer ring
        lines.append((ring(full_effect), 0.5))
    for points, alpha in lines:
        _draw_line(region, pointer.space.to_world(points), colour, alpha)


@failures.falling_back()
def _draw_line(region: bpy.types.Region, points: np.ndarray, colour: tuple[float, ...], alpha: float) -> None:
    """Draw a line through (n, 3) points of the world, without the segments that reach behind the eye."""
    clip = np.column_stack([points, np.ones(len(points))]) @ np.array(region.data.perspective_matrix).T
    segments = np.stack([clip[:-1], clip[1:]], axis=1)
    is_ahead = (segments[..., 3] > 1e-6).all(axis=1)
    ends = segments[is_ahead].reshape(-1, 4)
    pixels = (ends[:, :3] / ends[:, 3:] + 1) / 2 * (region.width, region.height, 0) + (region.x, region.y, 0)
    shader = failures.builtin_shader("POLYLINE_UNIFORM_COLOR")
    batch = batch_for_shader(shader, "LINES", {"pos": pixels.tolist()})
    gpu.state.blend_set("ALPHA")
    shader.uniform_float("viewportSize", gpu.state.viewport_get()[2:])
    # A dark border under the coloured line makes it visible both on snow and in caves.
    border = 3.5, (0.0, 0.0, 0.0, alpha / 2)
    line = 1.5, (*colour, alpha)
    for width, rgba in (border, line):
        shader.uniform_float("lineWidth", width * bpy.context.preferences.system.ui_scale)
        shader.uniform_float("color", rgba)
        batch.draw(shader)
    gpu.state.blend_set("NONE")
