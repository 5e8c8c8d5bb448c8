"""The sun's shadows: the terrain's depth as the sun sees it, in nested squares round the view.

A square is drawn again only when the sun turns, the view leaves its middle, or the ground in it changes.
"""

from weakref import WeakKeyDictionary

import gpu
import numpy as np

from ..core.detail.stream import Stream
from ..core.mesh.mesh import Mesh
from ..core.shading.daylight import Vector
from . import batches, programs

SIZE = 2048  # texels a side
NEAREST = 48  # voxels from the middle of the smallest square to its side
SNAP = 8  # a square moves in steps of this share of that, which are whole texels, so shadows never crawl


class Square:
    def __init__(self) -> None:
        self.depths = gpu.types.GPUTexture((SIZE, SIZE), format="DEPTH_COMPONENT32F")
        self.seen_for: tuple = ()  # the sun, its place and the stream's revision
        self.shapes: set[int] = set()  # that are drawn in it


_squares: WeakKeyDictionary[Stream, list[Square]] = WeakKeyDictionary()


def _axes(towards_sun: Vector) -> np.ndarray:
    """Rows: two directions across the sun's light, and the one that it travels in."""
    across = np.cross((0, 0, 1), towards_sun) + np.array([1e-9, 0, 0])
    across /= np.linalg.norm(across)
    return np.array([across, np.cross(towards_sun, across), np.negative(towards_sun)])


class Shadows:
    """`matrices` take metres from the eye into each square's cube from -1 to 1; `texels` are in metres."""

    def __init__(self, stream: Stream, towards_sun: Vector, eye: np.ndarray, middle: np.ndarray) -> None:
        self._stream, self._eye, self._sun = stream, eye, towards_sun
        self.squares = _squares.get(stream) or _squares.setdefault(stream, [Square() for _ in range(3)])
        extent, axes = stream.extent, _axes(towards_sun)
        half_sides = (
            NEAREST * extent.voxel_size,
            max(400 * extent.voxel_size, extent.far_radius / 16),
            0.9 * extent.far_radius,
        )
        self.texels = [2 * half_side / SIZE for half_side in half_sides]
        self.matrices, self._places = [], []
        for half_side in half_sides:
            step, halves = half_side / SNAP, np.array([half_side, half_side, 2.5 * extent.far_radius])
            place, matrix = np.round(axes @ middle / step), np.eye(4)
            matrix[:3, :3], matrix[:3, 3] = axes / halves[:, None], (axes @ eye - place * step) / halves
            self.matrices.append(matrix)
            self._places.append((*place, *halves))

    def update(self, frame: gpu.types.GPUUniformBuf) -> None:
        stream = self._stream
        for square, matrix, place in zip(self.squares, self.matrices, self._places, strict=True):
            if square.seen_for == (self._sun, place, stream.revision):
                continue
            # The largest has every column, and is read only far off: it can do without the finest's changes.
            is_largest = square is self.squares[-1]
            shapes = {mesh.shape for mesh in batches.within(stream, matrix, self._eye, int(is_largest))}
            was, square.seen_for = square.seen_for[:2], (self._sun, place, stream.revision)
            if (was, square.shapes) != ((self._sun, place), shapes):
                square.shapes = shapes
                with gpu.types.GPUFrameBuffer(depth_slot=square.depths).bind():
                    self._draw(self.squares.index(square), batches.within(stream, matrix, self._eye), frame)

    def _draw(self, index: int, columns: list[Mesh], frame: gpu.types.GPUUniformBuf) -> None:
        gpu.state.depth_mask_set(True)
        gpu.state.active_framebuffer_get().clear(depth=1.0)
        shader, start = programs.shadow(), np.floor(self._eye)
        shader.bind()
        shader.uniform_block("frame", frame)
        for mesh in columns:
            shader.uniform_float("offset", (*(mesh.origin - start), index))
            batches.drawable(mesh).batch.draw(shader)
