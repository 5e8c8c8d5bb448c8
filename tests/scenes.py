"""Helpers for tests that run inside Blender."""

import bpy
import numpy as np
from mathutils import Vector

from karst import api
from karst.scene import live, streaming
from karst.scene.space import WorldView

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


def small(preset="flat", seed=0):
    """Only the ground."""
    terrain = api.add_terrain(preset, seed)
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


def rendered(engine, folder, size=(64, 48)):
    """Linear RGBA, bottom row first."""
    scene = bpy.context.scene
    scene.render.engine, scene.cycles.use_denoising = engine, False
    scene.cycles.samples, scene.eevee.taa_render_samples = 8, 1
    scene.render.resolution_x, scene.render.resolution_y = size
    scene.render.image_settings.file_format, scene.render.filepath = "OPEN_EXR", str(folder / "render.exr")
    scene.render.image_settings.color_mode = "RGBA"
    bpy.ops.render.render(write_still=True)
    image = bpy.data.images.load(scene.render.filepath)
    pixels = np.array(image.pixels[:]).reshape(*size[::-1], 4)
    bpy.data.images.remove(image)
    return pixels
