"""The sun's shadows: the terrain's depth as the sun sees it, in nested squares round the view.

A square is drawn again only when the sun turns, the view leaves its middle, or the ground in it changes.
"""

from weakref import WeakKeyDictionary

import gpu
import numpy as np

from ..core.daylight import Vector
from ..core.mesh.mesh import Mesh
from ..core.stream import Stream
from . import batches, programs

SIZE = 2048  # texels a side
NEAREST = 48  # voxels from the middle of the smallest square to its side
SNAP = 8  # a square moves in steps of this share of that, which are whole texels, so shadows never crawl


class Square:
    def __init__(self) -> None:
        self.depths = gpu.types.GPUTexture((SIZE, SIZE), format="DEPTH_COMPONENT32F")
        self.drawn_for: tuple | None = None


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
        half_sides = NEAREST * extent.voxel_size, 400 * extent.voxel_size, 0.9 * extent.far_radius
        self.texels = [2 * half_side / SIZE for half_side in half_sides]
        self.matrices, self._places = [], []
        for half_side in half_sides:
            step, halves = half_side / SNAP, np.array([half_side, half_side, 2.5 * extent.far_radius])
            place, matrix = np.round(axes @ middle / step), np.eye(4)
            matrix[:3, :3], matrix[:3, 3] = axes / halves[:, None], (axes @ eye - place * step) / halves
            self.matrices.append(matrix)
            self._places.append((*place, *halves))

    def update(self, frame: gpu.types.GPUUniformBuf, coverage: batches.Coverage) -> None:
        for index, square in enumerate(self.squares):
            columns = batches.within(self._stream, self.matrices[index], self._eye)
            shapes = {mesh.shape for mesh in columns}
            drawn_for = self._sun, self._places[index], shapes, self._stream.rings.serial
            if square.drawn_for != drawn_for:
                with gpu.types.GPUFrameBuffer(depth_slot=square.depths).bind():
                    self._draw(index, columns, frame, coverage)
                square.drawn_for = drawn_for

    def _draw(
        self, index: int, columns: list[Mesh], frame: gpu.types.GPUUniformBuf, coverage: batches.Coverage
    ) -> None:
        gpu.state.depth_mask_set(True)
        gpu.state.active_framebuffer_get().clear(depth=1.0)
        for far, meshes in ((False, columns), (True, [self._stream.rings])):
            shader = programs.shadow(far=far)
            shader.bind()
            shader.uniform_block("frame", frame)
            if far:
                shader.uniform_sampler("coverage", coverage.texture)
            for mesh in meshes:
                shader.uniform_float("offset", (*(mesh.origin - self._eye), index))
                batches.drawable(mesh).batch.draw(shader)
