"""The sun's shadow maps: the terrain's depth as the sun sees it, in three nested squares round the view.

A map is drawn again only when the sun turns, the view leaves its middle, or the ground in it changes.
"""

from weakref import WeakKeyDictionary

import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader

from ..core.detail.stream import Stream
from ..core.mesh.mesh import Mesh
from ..core.shading.daylight import Vector
from ..scene.viewport.plant_instances import Instances
from . import backdrop, batches, plant_pass, programs

SIZE = 2048  # texels a side
# How far each map reaches, from its middle to its side.
NEAR_VOXELS = 48
MIDDLE_VOXELS = 400  # or MIDDLE_SHARE, if that is more
MIDDLE_SHARE = 1 / 16  # of the far view's radius
FAR_SHARE = 0.9  # of the far view's radius
DEPTH_SHARE = 2.5  # of the far view's radius: how far every map reaches towards the sun and away from it
STEPS = 8  # a map moves in this many steps across its reach. They are whole texels, so shadows never crawl.


class ShadowMap:
    """A record of what is drawn in one third of the depth texture."""

    def __init__(self) -> None:
        self.view: tuple = ()  # the sun's direction, and the map's place and size
        self.revision: int | None = None  # of the stream, when it was last checked
        self.shapes: set[int] = set()  # the `shape` numbers of the meshes that it must follow
        self.plants: list[Instances] = []


_maps: WeakKeyDictionary[Stream, tuple[gpu.types.GPUTexture, list[ShadowMap]]] = WeakKeyDictionary()


def _sun_axes(towards_sun: Vector) -> np.ndarray:
    """Return three rows: two directions across the sun's light, and the one that it travels in."""
    across = np.cross((0, 0, 1), towards_sun) + np.array([1e-9, 0, 0])  # not 0, even for a sun overhead
    across /= np.linalg.norm(across)
    return np.array([across, np.cross(towards_sun, across), np.negative(towards_sun)])


def _select_and_clear(index: int) -> None:
    """Send drawing to one map of the bound texture, and empty it. A frame buffer would clear them all."""
    gpu.state.viewport_set(index * SIZE, 0, SIZE, SIZE)
    gpu.state.depth_mask_set(True)
    gpu.state.depth_test_set("ALWAYS")
    shader = programs.far_plane_shader()
    batch_for_shader(shader, "TRIS", backdrop.WHOLE_VIEW).draw(shader)
    gpu.state.depth_test_set("LESS_EQUAL")


class Shadows:
    """A stream's shadow maps, placed round the point `middle` for one redraw. Their texture outlasts it."""

    def __init__(self, stream: Stream, towards_sun: Vector, eye: np.ndarray, middle: np.ndarray) -> None:
        self._stream = stream
        self._eye = eye
        extent = stream.extent
        reaches = (
            NEAR_VOXELS * extent.voxel_size,
            max(MIDDLE_VOXELS * extent.voxel_size, MIDDLE_SHARE * extent.far_radius),
            FAR_SHARE * extent.far_radius,
        )
        if stream not in _maps:
            # They lie side by side, to save samplers. Blender 4.3 cannot draw into a layer of an array.
            depths = gpu.types.GPUTexture((SIZE * len(reaches), SIZE), format="DEPTH_COMPONENT32F")
            _maps[stream] = depths, [ShadowMap() for _ in reaches]
        self.depths, self.maps = _maps[stream]
        self.texel_sizes = [2 * reach / SIZE for reach in reaches]  # m
        self.matrices = []  # from metres relative to the eye, into each map's cube from -1 to 1
        self._views = []  # as in `ShadowMap.view`
        axes = _sun_axes(towards_sun)
        for reach in reaches:
            step = reach / STEPS
            place = np.round(axes @ middle / step)  # in steps along the sun's axes
            half_sizes = np.array([reach, reach, DEPTH_SHARE * extent.far_radius])
            matrix = np.eye(4)
            matrix[:3, :3] = axes / half_sizes[:, None]
            matrix[:3, 3] = (axes @ eye - place * step) / half_sizes
            self.matrices.append(matrix)
            self._views.append((towards_sun, *place, *half_sizes))

    def update(self, frame: gpu.types.GPUUniformBuf, plants: list[Instances]) -> None:
        """Draw the maps that have moved, or whose ground or plants have changed."""
        stream = self._stream
        for index, shadow_map in enumerate(self.maps):
            matrix = self.matrices[index]
            has_moved = shadow_map.view != self._views[index] or shadow_map.plants != plants
            shadow_map.plants = plants
            if not has_moved and shadow_map.revision == stream.revision:
                continue
            # The largest map has every column, and is read only far off. So it ignores changes to level 0.
            from_level = 1 if shadow_map is self.maps[-1] else 0
            shapes = {mesh.shape for mesh in batches.meshes_in_view(stream, matrix, self._eye, from_level)}
            shadow_map.view = self._views[index]
            shadow_map.revision = stream.revision
            if has_moved or shapes != shadow_map.shapes:
                shadow_map.shapes = shapes
                with gpu.types.GPUFrameBuffer(depth_slot=self.depths).bind():
                    _select_and_clear(index)
                    self._draw(index, batches.meshes_in_view(stream, matrix, self._eye), frame)
                    if plants:
                        shader = programs.plant_shadow_shader()
                        shader.bind()
                        shader.uniform_block("frame", frame)
                        plant_pass.draw(shader, plants, self._eye, index)

    def _draw(self, index: int, meshes: list[Mesh], frame: gpu.types.GPUUniformBuf) -> None:
        """Draw meshes with the matrix of one map."""
        shader = programs.shadow_shader()
        shader.bind()
        shader.uniform_block("frame", frame)
        whole_eye = np.floor(self._eye)
        for mesh in meshes:
            shader.uniform_float("offset", (*(mesh.origin - whole_eye), index))
            batches.ensure_drawable(mesh).batch.draw(shader)
