"""Helpers for tests that run inside Blender."""

import bpy
import numpy as np
import pytest
from mathutils import Vector

from karst import api
from karst.core.generators.v1 import settings as v1
from karst.scene.blender.nodes import NodeBuilder
from karst.scene.blender.space import WorldView
from karst.scene.session import live
from karst.scene.viewport import streaming

EEVEE = "BLENDER_EEVEE" if bpy.app.version >= (5, 0) else "BLENDER_EEVEE_NEXT"


def values(objects, name):
    parts = []
    for obj in objects:
        attribute = obj.data.attributes[name]
        key, width = {"FLOAT": ("value", 1), "FLOAT_VECTOR": ("vector", 3), "FLOAT_COLOR": ("color", 4)}[
            attribute.data_type
        ]
        parts.append(np.empty((len(attribute.data), width), np.float32))
        attribute.data.foreach_get(key, parts[-1].ravel())
    return np.concatenate(parts).squeeze()


def world_positions(objects):
    matrices = [np.array(obj.matrix_world) for obj in objects]
    return np.concatenate(
        [values([obj], "position") @ m[:3, :3].T + m[:3, 3] for obj, m in zip(objects, matrices, strict=True)]
    )


def stream_round(eye):
    """What the timer and the draw handler do in a window."""
    live.state.views[bpy.context.scene.session_uid] = WorldView(eye, (0, 1, 0), 0, True)
    while streaming.tick(1.0):
        pass
    return [obj for obj in bpy.context.scene.objects if obj.is_runtime_data and obj.data.polygons]


def mesh_height(x, y, start=500):
    hit, position, *_ = bpy.context.scene.ray_cast(
        bpy.context.evaluated_depsgraph_get(), (x, y, start), (0, 0, -1)
    )
    return position.z if hit else None


def released(preset, seed=0):
    """A terrain with generator 1's ground for a preset, whose places never change."""
    terrain = api.add_terrain(preset, seed)
    terrain.settings.generator_version = 1
    for name, value in v1.LANDFORMS[preset]._replace(seed=seed)._asdict().items():
        setattr(terrain.settings, name, value)
    return terrain


def small(preset="flat", seed=0, add=api.add_terrain):
    """Only the ground."""
    terrain = add(preset, seed)
    terrain.settings.river_width = 0
    terrain.settings.use_water = False
    terrain.settings.plants.clear()
    terrain.settings.detail_radius, terrain.settings.far_radius = 2, 4000
    bpy.context.scene.render.resolution_x, bpy.context.scene.render.resolution_y = 64, 48
    return terrain


def reopen(path, **options):
    bpy.ops.wm.save_as_mainfile(filepath=str(path), **options)
    bpy.ops.wm.open_mainfile(filepath=str(path))


def add(data, location=(0, 0, 0), target=None):
    obj = bpy.data.objects.new(data.name, data)
    obj.location = location
    if target is not None:
        obj.rotation_euler = (Vector(target) - obj.location).to_track_quat("-Z", "Y").to_euler()
    bpy.context.scene.collection.objects.link(obj)
    return obj


def camera(eye, target):
    bpy.context.scene.camera = add(bpy.data.cameras.new("Camera"), eye, target)
    bpy.context.scene.camera.data.clip_end = 20000
    return bpy.context.scene.camera


def _set_up(engine, path, size):
    scene = bpy.context.scene
    scene.render.engine, scene.cycles.use_denoising = engine, False
    scene.cycles.samples, scene.eevee.taa_render_samples = 8, 1
    scene.render.resolution_x, scene.render.resolution_y = size
    scene.render.image_settings.file_format, scene.render.filepath = "OPEN_EXR", str(path)
    scene.render.image_settings.color_mode = "RGBA"


def _read(path, size):
    image = bpy.data.images.load(str(path))
    pixels = np.array(image.pixels[:]).reshape(*size[::-1], 4)
    bpy.data.images.remove(image)
    return pixels


def rendered(engine, folder, size=(64, 48)):
    """Linear RGBA, bottom row first."""
    if engine == EEVEE and not bpy.app.binary_path:
        pytest.skip("the official builds run as modules, without OpenGL")
    _set_up(engine, folder / "render.exr", size)
    bpy.ops.render.render(write_still=True)
    return _read(folder / "render.exr", size)


def cube(location, size=8.0):
    bpy.ops.mesh.primitive_cube_add(size=size, location=location)
    return bpy.context.object


def keyed(owner, name, values):
    """Give a setting a keyframe for each frame in `values`."""
    for frame, value in values.items():
        setattr(owner, name, value)
        owner.keyframe_insert(name, frame=frame)


def sunlit():
    """Flat ground in a scene that renders quickly, with a clear sky."""
    terrain, scene = small(), bpy.context.scene
    terrain.settings.far_radius, terrain.settings.render_detail = 1000, 4
    add(bpy.data.lights.new("Sun", "SUN")).data.energy = 3
    scene.render.film_transparent, scene.frame_end = True, 3
    return terrain


def animation(folder, size=(32, 24)):
    """Render the frame range in Cycles, and return each frame as `rendered` does."""
    scene = bpy.context.scene
    _set_up("CYCLES", folder / "frame", size)
    bpy.ops.render.render(animation=True)
    frames = range(scene.frame_start, scene.frame_end + 1)
    return [_read(folder / f"frame{frame:04}.exr", size) for frame in frames]


def set_shader(owner, kind, colour):
    """Give a material or a world just one shader, and return its node. `colour` may be an image."""
    tree = NodeBuilder.replacing(owner)
    if isinstance(colour, bpy.types.Image):
        colour = tree.add("TexImage", image=colour)["Color"]
    shader = tree.add(kind, {"Base Color" if kind == "BsdfPrincipled" else "Color": colour})
    tree.add("OutputWorld" if kind == "Background" else "OutputMaterial", {"Surface": shader.output})
    return shader.node
