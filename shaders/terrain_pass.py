"""Draws one terrain: sky, rings and chunks."""

import bpy
import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader

from ..core.look import PATCH_TILING
from ..core.mesh.mesh import Mesh
from ..core.stream import Stream
from ..scene import material_groups
from ..scene.space import Space
from . import batches, programs


class TerrainPass:
    """Positions are made relative to the eye in float64, so that nothing shakes far from the origin."""

    def __init__(self, terrain: bpy.types.Object, stream: Stream, view: bpy.types.RegionView3D) -> None:
        settings, space = terrain.karst, Space(terrain)
        self._stream, self._coverage = stream, batches.coverage(stream)
        world_to_view, projection = (
            np.array(view.view_matrix, np.float64),
            np.array(view.window_matrix, np.float64),
        )
        world_eye = -np.linalg.solve(world_to_view[:3, :3], world_to_view[:3, 3])
        self._eye = eye = space.to_terrain(world_eye)
        turn = np.eye(4)
        turn[:3, :3] = world_to_view[:3, :3] @ space.linear
        self._to_clip = projection @ turn

        # Blender's own copy is off by float32 rounding; this is that in depth, times the range squared.
        rounding = (
            np.abs(world_eye).max() * 2**-22 * abs(projection[2, 3]) / 2 if view.is_perspective else 0.0
        )
        width, voxel = stream.pipeline.width(), stream.pipeline.voxel(0)
        centre = eye[:2] if settings.freeze and view.is_perspective else stream.focus.centre
        rows = [
            *self._to_clip.T,
            *np.linalg.inv(self._to_clip).T,
            (*eye[:2] % PATCH_TILING, eye[2], view.is_perspective),
            (*space.direction_to_terrain(-world_to_view[2, :3]), rounding),
            (*settings.towards_sun, settings.snow_line),
            (*(centre - eye[:2]), settings.far_radius, 0),
            (*(self._coverage.corner * width - voxel / 2 - eye[:2]), width, 0),
        ]
        self._frame = gpu.types.GPUUniformBuf(np.array(rows, np.float32).tobytes())

    def draw_sky(self) -> None:
        shader = programs.sky()
        shader.bind()
        shader.uniform_block("frame", self._frame)
        gpu.state.depth_mask_set(False)
        batch_for_shader(shader, "TRIS", {"position": [(-1, -1), (3, -1), (-1, 3)]}).draw(shader)

    def draw_ground(self) -> None:
        if (image := material_groups.existing_texture()) is None:
            return
        gpu.state.depth_mask_set(True)
        gpu.state.face_culling_set(
            "BACK"
        )  # at a silhouette, the depth bias would bring back faces to the front
        for far, meshes in ((False, self._visible_columns()), (True, [self._stream.rings])):
            shader = programs.terrain(far=far)
            shader.bind()
            shader.uniform_block("frame", self._frame)
            shader.uniform_sampler("patterns", gpu.texture.from_image(image))
            if far:
                shader.uniform_sampler("coverage", self._coverage.texture)
            for mesh in meshes:
                shader.uniform_float("offset", (*(mesh.origin - self._eye), 0.0))
                batches.drawable(mesh).batch.draw(shader)

    def _visible_columns(self) -> list[Mesh]:
        meshes = [column.mesh for column in self._stream.columns.values() if len(column.mesh.triangles)]
        if not meshes:
            return []
        boxes = np.array([batches.drawable(mesh)[1:] for mesh in meshes])
        sides = np.concatenate([self._to_clip[3] + self._to_clip[:2], self._to_clip[3] - self._to_clip[:2]])
        furthest_in = (
            (boxes[:, 0] - self._eye) @ sides[:, :3].T + boxes[:, 1] @ abs(sides[:, :3]).T + sides[:, 3]
        )
        return [meshes[i] for i in np.flatnonzero((furthest_in >= 0).all(axis=1))]
