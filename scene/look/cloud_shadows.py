"""The object that casts the clouds' shadows in renders: a wide square that only shadow rays meet."""

import bpy
import numpy as np
from mathutils import Matrix

from ...core.air import clouds
from ...core.air.weather import Air
from ..blender.node_groups import ROLE, shared_group
from ..blender.nodes import NodeBuilder
from . import air, air_nodes
from .rule_nodes import Nodes

SHADOWS_ROLE = "cloud shadows"
REACH = 100_000.0  # m from its middle to its sides
STEP = 10_000.0  # m by which it follows the eye


@shared_group(SHADOWS_ROLE)
def ensure_group() -> bpy.types.NodeTree:
    """Return the group that lets as much light through as the clouds do."""
    tree, _ = NodeBuilder.new_group("Karst Cloud Shadows", {}, {"Shader": "Shader"})
    m = Nodes(tree)
    sunlit = clouds.shadow(m, air_nodes.point_in_terrain(m, tree.add("NewGeometry")["Position"])).sunlit
    return tree.finish_group({"Shader": tree.add("BsdfTransparent", {"Color": sunlit}).output})


def find(scene: bpy.types.Scene) -> bpy.types.Object | None:
    """Return a scene's object for the clouds' shadows, if it has one."""
    return next((obj for obj in scene.objects if obj.get(ROLE) == SHADOWS_ROLE), None)


def add(scene: bpy.types.Scene) -> None:
    """Give a scene the object, unless it has one. `place` then puts it where the clouds are."""
    if find(scene):
        return
    name = "Cloud Shadows"
    material = bpy.data.materials.new(f"Karst {name}")
    tree = NodeBuilder.replacing(material)
    tree.add("OutputMaterial", {"Surface": tree.call(ensure_group()).output})
    tree.arrange()
    material.use_transparent_shadow = True
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(np.multiply([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)], REACH), [], [range(4)])
    mesh.materials.append(material)
    obj = bpy.data.objects.new(name, mesh)
    obj[ROLE] = SHADOWS_ROLE
    obj.visible_camera = obj.visible_diffuse = obj.visible_glossy = False
    obj.visible_transmission = obj.visible_volume_scatter = False
    obj.hide_probe_volume = obj.hide_probe_sphere = obj.hide_probe_plane = True
    obj.hide_select = obj.hide_viewport = True
    obj.display_type = "WIRE"
    scene.collection.objects.link(obj)


def place(scene: bpy.types.Scene, eye: np.ndarray | None = None) -> None:
    """Put the object at the height of the scene's clouds, and over an eye in the terrain's space."""
    obj, values = find(scene), air.stored(scene)
    if not obj or obj.library or not values:
        return
    to_terrain = np.array([values[axis] for axis in air.AXES])
    middle = to_terrain @ (np.array(obj.location) - values[air.ORIGIN]) if eye is None else eye
    layer = Air(**{name: values[name] for name in ("has_clouds", "cloud_base", "cloud_depth")})
    x, y = np.round(middle[:2] / STEP) * STEP
    matrix = np.eye(4)
    matrix[:3, :3] = np.linalg.inv(to_terrain)
    matrix[:3, 3] = matrix[:3, :3] @ (x, y, layer.cloud_base + clouds.SHADOW_HEIGHT * layer.cloud_depth)
    matrix[:3, 3] += values[air.ORIGIN]
    if not np.allclose(obj.matrix_basis, matrix, atol=1e-5):
        obj.matrix_basis = Matrix(matrix.tolist())
    casts = bool(layer.has_clouds and values[air.HAS_SKY])
    if obj.visible_shadow != casts:
        obj.visible_shadow = casts


def show_in_viewport(scene: bpy.types.Scene, *, is_needed: bool) -> None:
    """Show the object only while Blender shades the terrain, since otherwise it would spoil Frame All."""
    if (obj := find(scene)) and not obj.library and obj.hide_viewport == is_needed:
        obj.hide_viewport = not is_needed
