"""Bakes a material that the user has changed or replaced, which only Cycles can evaluate."""

from collections.abc import Sequence

import bpy
import numpy as np

from ...core.basics.errors import KarstError
from ...core.export.atlas import Atlas
from ...core.mesh.join import joined
from ...core.mesh.mesh import Mesh
from ..blender import meshes
from ..blender.nodes import NodeBuilder
from ..blender.space import Space
from ..look import material
from .scratch import scratch

SAMPLES = 2
_PASSES = ("DIFFUSE", "NORMAL", "ROUGHNESS")


def is_needed(terrain: bpy.types.Object) -> bool:
    if terrain.karst.material is None or material.is_stock(terrain.karst.material):
        return False
    if "cycles" not in bpy.context.preferences.addons:
        raise KarstError(
            f"Enable Cycles in the Preferences to bake the material '{terrain.karst.material.name}'"
        )
    return True


def baked(
    terrain: bpy.types.Object,
    ground: Sequence[Mesh],
    points: np.ndarray,
    triangles: np.ndarray,
    atlas: Atlas,
    reach: float,
) -> np.ndarray:
    """[y, x] colour, normal and roughness of the ground within `reach` metres of a mesh in the terrain."""
    space, origin = Space(terrain), tuple(points[0].round())
    result = np.empty((*atlas.size[::-1], 7), np.float32)
    with scratch() as held:
        scene, clear = held.keep(bpy.data.scenes.new("Karst")), held.keep(terrain.karst.material.copy())
        scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", SAMPLES, False
        material.clear_haze(clear)
        for node in clear.node_tree.nodes if clear.node_tree else ():
            if node.type == "BSDF_PRINCIPLED":  # a metal has no diffuse colour to bake
                for link in node.inputs["Metallic"].links:
                    clear.node_tree.links.remove(link)
                node.inputs["Metallic"].default_value = 0
        full, target = (held.keep(meshes.new_object("Karst")) for _ in range(2))
        held.made += [full.data, target.data]
        meshes.fill({full: joined(ground)}, space)
        meshes.set_material(full, clear)
        meshes.set_triangles(target.data, (points - origin) * space.units_per_metre, triangles)
        target.matrix_world = space.object_matrix(origin)
        target.data.uv_layers.new().uv.foreach_set("vector", atlas.uvs.astype(np.float32).ravel())
        image = held.keep(bpy.data.images.new("Karst", *atlas.size, float_buffer=True, is_data=True))
        meshes.set_material(target, held.keep(bpy.data.materials.new("Karst")))
        tree = NodeBuilder.replacing(target.data.materials[0])
        tree.tree.nodes.active = tree.add("TexImage", image=image).node
        for obj in (full, target):
            scene.collection.objects.link(obj)
        layer, pixels = scene.view_layers[0], np.empty((*result.shape[:2], 4), np.float32)
        layer.update()
        chosen = {"active_object": target, "object": target, "selected_objects": [full, target]}
        for number, kind in enumerate(_PASSES):
            with bpy.context.temp_override(scene=scene, view_layer=layer, **chosen):
                bpy.ops.object.bake(
                    type=kind,
                    pass_filter={"COLOR"},
                    normal_space="OBJECT",
                    use_selected_to_active=True,
                    cage_extrusion=reach * space.units_per_metre,
                    margin=4,
                    margin_type="EXTEND",
                )
            image.pixels.foreach_get(pixels.ravel())
            channels = result[..., 3 * number : 3 * number + 3]
            channels[:] = pixels[..., : channels.shape[2]]
    result[..., 3:6] = result[..., 3:6] * 2 - 1
    return result
