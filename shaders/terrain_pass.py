"""Draws one terrain: shadows, sky, columns, plants, water and flames."""

from collections.abc import Iterable
from itertools import islice

import bpy
import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader

from ..core.air import solar
from ..core.detail.stream import Stream
from ..core.mesh.mesh import Mesh
from ..core.shading import daylight
from ..core.shading.materials import PERIOD
from ..core.shading.patterns import PICTURES
from ..scene.blender.space import Space
from ..scene.look import rule_nodes
from ..scene.look.air import seconds_at
from ..scene.viewport import lighting, plant_instances, view_transform
from . import backdrop, batches, mirror, plant_pass, programs, textures
from .shadows import Shadows

# Blender draws its own copy of each near column, jittered by up to half a pixel along each axis. Three copies
# that are nudged by these pixels enclose that one, whichever way a face slopes. The upward one comes first:
# it is the nearest on most ground, so the depth test spares the others most of their shading.
NUDGES = np.array([(0.0, 1.5), (-1.3, -0.75), (1.3, -0.75)])
# Along a sharp edge the three leave a groove, as deep as this many pixels are wide. All ground and water
# comes that much nearer, so that shores stay where they are.
PULL = 1.25
FLOAT32_ERROR = 2**-22  # the relative error that is allowed for in the positions of Blender's own copy


def _pull_in_clip_space(projection: np.ndarray, *, is_perspective: bool) -> float:
    """Return what to take off a depth in clip space, to bring a point `PULL` pixels nearer at any range."""
    _, _, _, viewport_height = gpu.state.viewport_get()
    pixel = 2 / (projection[1, 1] * viewport_height)
    depth_scale = projection[2, 3] if is_perspective else projection[2, 2]
    return PULL * pixel * abs(depth_scale)


def _rounding_bias(projection: np.ndarray, world_eye: np.ndarray, *, is_perspective: bool) -> float:
    """Return how far float32 rounding can move Blender's own copy in depth, times the range squared."""
    if not is_perspective:
        return 0.0
    return np.abs(world_eye).max() * FLOAT32_ERROR * abs(projection[2, 3]) / 2


def _make_frame(to_clip: np.ndarray, rows: list) -> gpu.types.GPUUniformBuf:
    """Make the uniform buffer of frame.glsl. `rows` have four values each, and follow its two matrices."""
    values = np.array([*to_clip.T, *np.linalg.inv(to_clip).T, *rows], np.float32)
    return gpu.types.GPUUniformBuf(values.tobytes())


def _look_rows(settings: bpy.types.PropertyGroup, palette: daylight.Palette) -> list:
    """Return the rows of frame.glsl from `climate` to its end."""
    scene = bpy.context.scene
    if not settings.show_lamp:
        palette = palette._replace(lamp=(0, 0, 0))
    return [
        *np.resize(settings.climate, (programs.CLIMATE_ROWS, 4)),
        *np.column_stack([settings.materials.colours, settings.materials.sizes]),
        *((*vector, 0) for vector in settings.bedding),
        (*settings.water_color, settings.water_clarity),
        (settings.waves, settings.clouds, seconds_at(scene, scene.frame_float), 0),
        *((*colour, 0) for colour in palette),
    ]


class TerrainPass:
    """Draws one terrain in one viewport, for one redraw.

    Positions are made relative to the eye in float64, so that nothing shakes far from the origin.
    """

    def __init__(self, terrain: bpy.types.Object, stream: Stream, view: bpy.types.RegionView3D) -> None:
        settings = terrain.karst
        space = Space(terrain)
        self._stream = stream
        self._user_images = dict(islice(settings.materials.images.items(), programs.MAX_PICTURES))
        self._images = {name: rule_nodes.existing_pattern(name) for name in PICTURES} | self._user_images

        is_perspective = view.is_perspective
        world_to_view = np.array(view.view_matrix, np.float64)
        projection = np.array(view.window_matrix, np.float64)
        world_eye = -np.linalg.solve(world_to_view[:3, :3], world_to_view[:3, 3])
        self._eye = eye = space.to_terrain(world_eye)
        forward = space.direction_to_terrain(-world_to_view[2, :3])
        to_view = np.eye(4)  # from metres relative to the eye, so it has no translation
        to_view[:3, :3] = world_to_view[:3, :3] @ space.linear

        _, towards_sun, palette, air = lighting.in_viewport(terrain)
        air = air._replace(water_top=stream.pipeline.water_round(eye))
        self._sun_elevation = solar.elevation_of(air.to_sun)
        kinds = plant_instances.shown.get(terrain.session_uid, ())
        self._casting_plants = [each for kind in kinds for each in kind.instances]
        self._plants = [each for kind in kinds if kind.is_drawn for each in kind.instances]
        # The painted sky's colours are meant for the screen as they are.
        scene = bpy.context.scene
        self._view_table = view_transform.table_of(scene) if air.is_physical else None
        exposure = 2 ** (scene.view_settings.exposure * air.is_physical)
        shadow_middle = eye if is_perspective else space.to_terrain(np.array(view.view_location))
        self._shadows = Shadows(stream, towards_sun, eye, shadow_middle)
        self._has_shadows = settings.show_shadows and any(palette.sun)

        self._to_clip = projection @ to_view
        self._mirror: gpu.types.GPUTexture | None = None
        self._to_mirror = None
        if air.is_physical and is_perspective and settings.show_reflections:
            level = mirror.main_level(batches.meshes_in_view(stream, self._to_clip, eye, water=True), eye)
            self._to_mirror = (
                None if level is None else mirror.mirrored(self._to_clip, level - eye[2], space.scale)
            )

        fog_centre = eye[:2] if settings.freeze and is_perspective else stream.focus.centre
        look_rows = [*(np.resize(value, 4) for value in air), *_look_rows(settings, palette)]

        def make_rows(bias: float, pull: float, view_row: tuple) -> list:
            """Return the rows of frame.glsl after its first two matrices. Comments give their names."""
            return [
                *(row for matrix in self._shadows.matrices for row in matrix.T),  # to_shadow
                (*self._shadows.texel_sizes, self._has_shadows),  # shadow_texels
                (*eye[:2] % PERIOD, eye[2], is_perspective),  # eye
                (*forward, bias),  # forward
                (*towards_sun, 0),  # sun
                (*(fog_centre - eye[:2]), settings.far_radius, daylight.darkness(towards_sun)),  # fog
                (*eye % 1, pull),  # eye_fraction
                (*eye, air.is_physical),  # place
                view_row,
                *look_rows,
            ]

        rows = make_rows(
            _rounding_bias(projection, world_eye, is_perspective=is_perspective),
            _pull_in_clip_space(projection, is_perspective=is_perspective),
            (exposure, bool(self._view_table), self._to_mirror is not None, 0),
        )
        self._frame = _make_frame(self._to_clip, rows)
        if self._to_mirror is not None:
            self._mirror_frame = _make_frame(self._to_mirror, make_rows(0, 0, (1, 0, 0, 0)))

        # The backdrop is deep enough for all ground round the stream's focus.
        focus_distance = np.linalg.norm(eye - np.array([*stream.focus.centre, 0]))
        backdrop_depth = (focus_distance + 3 * settings.far_radius) * space.scale
        self._to_backdrop = backdrop.projection_beyond(projection, backdrop_depth) @ to_view
        self._backdrop_frame = _make_frame(self._to_backdrop, rows)

    @property
    def is_ready(self) -> bool:
        """Whether all its images exist. The next tick brings back any that an undo or the user removed."""
        return all(self._images.values())

    def draw_shadows(self) -> None:
        """Bring the shadow maps up to date."""
        if self._has_shadows:
            self._shadows.update(self._frame, self._casting_plants)

    def draw_mirror(self) -> None:
        """Draw the picture that the water mirrors, if any is in view."""
        if self._to_mirror is not None:
            with mirror.drawing() as self._mirror:
                self._draw_ground(self._to_mirror, self._mirror_frame, set(), culled="FRONT")

    def draw_sky(self) -> None:
        """Draw the sky, wherever nothing else has been drawn."""
        shader = programs.sky_shader()
        shader.bind()
        shader.uniform_block("frame", self._frame)
        for name in programs.AIR_PICTURES:
            shader.uniform_sampler(name, gpu.texture.from_image(self._images[name]))
        shader.uniform_sampler("view_table", textures.view_table(self._view_table))
        shader.uniform_sampler("scattered", textures.scattered(self._sun_elevation))
        gpu.state.face_culling_set("NONE")
        gpu.state.depth_mask_set(False)
        batch_for_shader(shader, "TRIS", backdrop.WHOLE_VIEW).draw(shader)

    def draw_backdrop(self) -> None:
        """Draw the ground and the water that lie past the view's Clip End."""
        if batches.meshes_in_view(self._stream, self._to_backdrop, self._eye):
            with backdrop.drawing():
                self._draw_ground(self._to_backdrop, self._backdrop_frame, set())
                self._draw_water(self._to_backdrop, self._backdrop_frame)

    def draw_ground(self) -> None:
        """Draw the ground up to the view's Clip End."""
        in_blender = {mesh.serial for key, mesh in self._stream.meshes.items() if key.level == 0}
        self._draw_ground(self._to_clip, self._frame, in_blender)

    def draw_water(self) -> None:
        """Draw the water up to the view's Clip End."""
        self._draw_water(self._to_clip, self._frame)

    def _bind(
        self, shader: gpu.types.GPUShader, frame: gpu.types.GPUUniformBuf, pictures: Iterable[str]
    ) -> None:
        """Bind a shader, and give it the frame, these pictures and the shadow maps."""
        shader.bind()
        shader.uniform_block("frame", frame)
        for name in pictures:
            shader.uniform_sampler(name, gpu.texture.from_image(self._images[name]))
        shader.uniform_sampler("view_table", textures.view_table(self._view_table))
        shader.uniform_sampler("shadow_maps", self._shadows.depths)

    def _draw_ground(
        self, to_clip: np.ndarray, frame: gpu.types.GPUUniformBuf, in_blender: set[int], culled: str = "BACK"
    ) -> None:
        """Draw the ground and the plants. `in_blender` has the serials of meshes that Blender draws too."""
        gpu.state.depth_mask_set(True)
        # At a silhouette, a nudge would bring back faces to the front.
        gpu.state.face_culling_set(culled)
        shader = programs.terrain_shader(tuple(self._user_images))
        self._bind(shader, frame, self._images)
        # Meshes without a map never read it, but every sampler must have some texture.
        shader.uniform_sampler("relief", gpu.texture.from_image(self._images["land"]))
        meshes = batches.meshes_in_view(self._stream, to_clip, self._eye)
        near = [mesh for mesh in meshes if mesh.serial in in_blender]
        far = [mesh for mesh in meshes if mesh.serial not in in_blender]
        pixel = 2 / np.array(gpu.state.viewport_get()[2:])  # its width and height in clip space
        for nudge in NUDGES * pixel:
            shader.uniform_float("nudge", tuple(nudge))
            self._draw_meshes(shader, near)
        shader.uniform_float("nudge", (0.0, 0.0))
        self._draw_meshes(shader, far)
        if self._plants:
            shader = programs.plant_shader()
            self._bind(shader, frame, programs.AIR_PICTURES)
            plant_pass.draw(shader, self._plants, self._eye)

    def _draw_meshes(self, shader: gpu.types.GPUShader, meshes: list[Mesh]) -> None:
        whole_eye = np.floor(self._eye)
        for mesh in meshes:
            shader.uniform_float("offset", (*(mesh.origin - whole_eye), mesh.block_size))
            drawable = batches.ensure_drawable(mesh)
            if mesh.relief_map:
                shader.uniform_sampler("relief", drawable.relief)
                shader.uniform_float("texels_per_metre", 1 / mesh.relief_map.spacing)
            drawable.batch.draw(shader)

    def _draw_water(self, to_clip: np.ndarray, frame: gpu.types.GPUUniformBuf) -> None:
        meshes = batches.meshes_in_view(self._stream, to_clip, self._eye, water=True)
        if not meshes:
            return
        shader = programs.water_shader()
        self._bind(shader, frame, programs.AIR_PICTURES)
        scattered = textures.scattered(self._sun_elevation)
        shader.uniform_sampler("scattered", scattered)
        shader.uniform_sampler("mirror", self._mirror or scattered)  # every sampler must have some texture
        gpu.state.depth_mask_set(True)
        gpu.state.face_culling_set("NONE")
        gpu.state.blend_set("ALPHA")
        whole_eye = np.floor(self._eye)
        for mesh in meshes:
            shader.uniform_float("offset", (*(mesh.origin - whole_eye), 0.0))
            batches.ensure_drawable(mesh).batch.draw(shader)
        gpu.state.blend_set("NONE")

    def draw_flames(self) -> None:
        """Draw a glow at each torch."""
        if not self._stream.torches:
            return
        shader = programs.flame_shader()
        batch, origin = batches.ensure_flames(self._stream.torches)
        shader.bind()
        shader.uniform_block("frame", self._frame)
        shader.uniform_float("offset", (*(origin - np.floor(self._eye)), 0.0))
        gpu.state.depth_mask_set(False)
        gpu.state.face_culling_set("NONE")
        gpu.state.blend_set("ADDITIVE")
        batch.draw(shader)
        gpu.state.blend_set("NONE")
