"""Draws one terrain: shadows, sky, columns, water and flames."""

from collections.abc import Iterable
from itertools import islice

import bpy
import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader

from ..core.detail.stream import Stream
from ..core.mesh.mesh import Mesh
from ..core.shading import daylight
from ..core.shading.cover import PERIOD
from ..core.shading.patterns import PICTURES
from ..scene.blender.space import Space
from ..scene.look import rule_nodes
from ..scene.viewport import lighting
from . import backdrop, batches, programs
from .shadows import Shadows

# Blender draws its own copy of each near column, jittered by up to half a pixel along each axis. Three copies
# that are nudged by these pixels enclose that one, whichever way a face slopes. The upward one comes first:
# it is the nearest on most ground, so the depth test spares the others most of their shading.
NUDGES = np.array([(0.0, 1.5), (-1.3, -0.75), (1.3, -0.75)])
# Along a sharp edge the three leave a groove, as deep as this many pixels are wide. All ground and water
# comes that much nearer, so that shores stay where they are.
PULL = 1.25


def _pull(projection: np.ndarray, *, is_perspective: bool) -> float:
    """Return what to take off a depth in clip space, to bring a point `PULL` pixels nearer at any range."""
    pixel = 2 / (projection[1, 1] * gpu.state.viewport_get()[3])
    steepness = projection[2, 3] if is_perspective else projection[2, 2]
    return PULL * pixel * abs(steepness)


def _frame(to_clip: np.ndarray, rows: list) -> gpu.types.GPUUniformBuf:
    """As `frame.glsl` has it."""
    return gpu.types.GPUUniformBuf(
        np.array([*to_clip.T, *np.linalg.inv(to_clip).T, *rows], np.float32).tobytes()
    )


class TerrainPass:
    """Positions are made relative to the eye in float64, so that nothing shakes far from the origin."""

    def __init__(self, terrain: bpy.types.Object, stream: Stream, view: bpy.types.RegionView3D) -> None:
        settings, space = terrain.karst, Space(terrain)
        self._stream = stream
        self._own_images = dict(islice(settings.materials.images.items(), programs.MAX_PICTURES))
        self._images = {name: rule_nodes.existing_pattern(name) for name in PICTURES} | self._own_images
        world_to_view, projection = (
            np.array(view.view_matrix, np.float64),
            np.array(view.window_matrix, np.float64),
        )
        world_eye = -np.linalg.solve(world_to_view[:3, :3], world_to_view[:3, 3])
        self._eye = eye = space.to_terrain(world_eye)
        turn = np.eye(4)
        turn[:3, :3] = world_to_view[:3, :3] @ space.linear

        # Blender's own copy is off by float32 rounding; this is that in depth, times the range squared.
        rounding = (
            np.abs(world_eye).max() * 2**-22 * abs(projection[2, 3]) / 2 if view.is_perspective else 0.0
        )
        centre = eye[:2] if settings.freeze and view.is_perspective else stream.focus.centre
        _, towards_sun, palette = lighting.in_viewport(terrain)
        forward = space.direction_to_terrain(-world_to_view[2, :3])
        middle = eye if view.is_perspective else space.to_terrain(np.array(view.view_location))
        self._shadows = Shadows(stream, towards_sun, eye, middle)
        self._has_shadows = settings.show_shadows and any(palette.sun)
        rows = [
            *(row for matrix in self._shadows.matrices for row in matrix.T),
            (*self._shadows.texels, self._has_shadows),
            (*eye[:2] % PERIOD, eye[2], view.is_perspective),
            (*forward, rounding),
            (*towards_sun, 0),
            (*(centre - eye[:2]), settings.far_radius, daylight.darkness(towards_sun)),
            (*eye % 1, _pull(projection, is_perspective=view.is_perspective)),
            *np.resize(settings.climate, (programs.CLIMATE_ROWS, 4)),
            *np.column_stack([settings.materials.colours, settings.materials.sizes]),
            (*settings.water_color, settings.water_clarity),
            (settings.waves, settings.clouds, 0, 0),
            *(
                (*colour, 0)
                for colour in (palette if settings.show_lamp else palette._replace(lamp=(0, 0, 0)))
            ),
        ]
        self._to_clip = projection @ turn
        self._frame = _frame(self._to_clip, rows)
        depth = (
            np.linalg.norm(eye - np.array([*stream.focus.centre, 0])) + 3 * settings.far_radius
        ) * space.scale
        self._to_backdrop = backdrop.projection_beyond(projection, depth) @ turn
        self._backdrop_frame = _frame(self._to_backdrop, rows)

    @property
    def is_ready(self) -> bool:
        """The next tick brings back patterns that an undo or the user has removed."""
        return all(self._images.values())

    def draw_shadows(self) -> None:
        if self._has_shadows:
            self._shadows.update(self._frame)

    def draw_sky(self) -> None:
        shader = programs.sky()
        shader.bind()
        shader.uniform_block("frame", self._frame)
        shader.uniform_sampler(PICTURES[0], gpu.texture.from_image(self._images[PICTURES[0]]))
        gpu.state.depth_mask_set(False)
        batch_for_shader(shader, "TRIS", backdrop.WHOLE_VIEW).draw(shader)

    def draw_backdrop(self) -> None:
        if batches.within(self._stream, self._to_backdrop, self._eye):
            with backdrop.drawing():
                self._draw_ground(self._to_backdrop, self._backdrop_frame, set())
                self._draw_water(self._to_backdrop, self._backdrop_frame)

    def draw_ground(self) -> None:
        copied = {mesh.serial for key, mesh in self._stream.meshes.items() if not key.level}
        self._draw_ground(self._to_clip, self._frame, copied)

    def draw_water(self) -> None:
        self._draw_water(self._to_clip, self._frame)

    def _bind(
        self, shader: gpu.types.GPUShader, frame: gpu.types.GPUUniformBuf, pictures: Iterable[str]
    ) -> None:
        shader.bind()
        shader.uniform_block("frame", frame)
        for name in pictures:
            shader.uniform_sampler(name, gpu.texture.from_image(self._images[name]))
        for name, square in zip(programs.SHADOWS, self._shadows.squares, strict=True):
            shader.uniform_sampler(name, square.depths)

    def _draw_ground(self, to_clip: np.ndarray, frame: gpu.types.GPUUniformBuf, copied: set[int]) -> None:
        """`copied` are the serials of the meshes that Blender draws too."""
        gpu.state.depth_mask_set(True)
        # At a silhouette, a nudge would bring back faces to the front.
        gpu.state.face_culling_set("BACK")
        shader = programs.terrain(tuple(self._own_images))
        self._bind(shader, frame, self._images)
        meshes = batches.within(self._stream, to_clip, self._eye)
        near = [mesh for mesh in meshes if mesh.serial in copied]
        pixel = 2 / np.array(gpu.state.viewport_get()[2:])
        for nudge in NUDGES * pixel:
            shader.uniform_float("nudge", tuple(nudge))
            self._draw_meshes(shader, near)
        shader.uniform_float("nudge", (0.0, 0.0))
        self._draw_meshes(shader, [mesh for mesh in meshes if mesh.serial not in copied])

    def _draw_meshes(self, shader: gpu.types.GPUShader, meshes: list[Mesh]) -> None:
        start = np.floor(self._eye)
        for mesh in meshes:
            shader.uniform_float("offset", (*(mesh.origin - start), mesh.block_size))
            batches.drawable(mesh).batch.draw(shader)

    def _draw_water(self, to_clip: np.ndarray, frame: gpu.types.GPUUniformBuf) -> None:
        if surfaces := batches.within(self._stream, to_clip, self._eye, water=True):
            shader, start = programs.water(), np.floor(self._eye)
            self._bind(shader, frame, PICTURES[:1])
            gpu.state.face_culling_set("NONE")
            gpu.state.blend_set("ALPHA")
            for mesh in surfaces:
                shader.uniform_float("offset", (*(mesh.origin - start), 0.0))
                batches.drawable(mesh).batch.draw(shader)
            gpu.state.blend_set("NONE")

    def draw_flames(self) -> None:
        if self._stream.torches:
            shader, (batch, origin) = programs.flame(), batches.flames(self._stream.torches)
            shader.bind()
            shader.uniform_block("frame", self._frame)
            shader.uniform_float("offset", (*(origin - np.floor(self._eye)), 0.0))
            gpu.state.depth_mask_set(False)
            gpu.state.face_culling_set("NONE")
            gpu.state.blend_set("ADDITIVE")
            batch.draw(shader)
            gpu.state.blend_set("NONE")
