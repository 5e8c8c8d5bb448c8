"""A terrain's node material, and keeping its inputs in step with the settings and the world."""

import bpy
import numpy as np

from ..core.look import Colour
from . import live, material_groups
from .nodes import Tree
from .sky import HORIZON, WORLD_LIGHT

SURFACE, SHADING = "Karst Surface", "Karst Shading"  # node names


def of(terrain: bpy.types.Object) -> bpy.types.Material:
    """The terrain's material, made if need be, and current."""
    settings = terrain.karst
    if settings.material is None:
        settings.material = _create(terrain.name)
    elif (
        _is_ours(settings.material)
        and not terrain.library
        and any(
            other.session_uid < terrain.session_uid and other.karst.material == settings.material
            for other in live.terrains()
        )
    ):  # a duplicate needs its own, as the material holds settings
        settings.material = settings.material.copy()
    material_groups.texture()
    refresh(terrain)
    return settings.material


def refresh(terrain: bpy.types.Object, scene: bpy.types.Scene | None = None) -> None:
    settings, scene = terrain.karst, scene or next(iter(terrain.users_scene), None)
    if not _is_ours(settings.material) or scene is None:
        return
    light, camera = even_light(scene.world), scene.camera and scene.camera.data
    haze = _plain_colour(scene.world) or scene.world.get(HORIZON)
    values = {
        (SURFACE, "Units per Metre"): settings.units_per_metre,
        (SURFACE, "Snow Line"): settings.snow_line,
        (SHADING, "View Distance"): settings.far_radius * settings.units_per_metre,
        # How far back an orthographic camera stands means nothing.
        (SHADING, "Haze Amount"): float(getattr(camera, "type", "") != "ORTHO"),
        (SHADING, "Haze"): (*(haze or (0, 0, 0)), 1.0),
        (SHADING, "World Light"): (*(light or (0, 0, 0)), 1.0),
        (SHADING, "World Known"): float(bool(light)),
    }
    nodes = settings.material.node_tree.nodes
    for (node, name), value in values.items():
        socket = nodes[node].inputs.get(name) if node in nodes else None
        # Writing an equal value would still restart a rendered viewport.
        if socket and not np.allclose(socket.default_value, value):
            socket.default_value = value


def _is_ours(material: bpy.types.Material | None) -> bool:
    return bool(material and material.node_tree and SURFACE in material.node_tree.nodes)


def even_light(world: bpy.types.World | None) -> Colour | None:
    """The light of a world of one colour, or of Karst's own sky."""
    return _plain_colour(world) or (world[WORLD_LIGHT][:] if world and WORLD_LIGHT in world else None)


def _plain_colour(world: bpy.types.World | None) -> Colour | None:
    """The world's light, if it is the same in all directions."""
    if world is None:
        return (0.0, 0.0, 0.0)
    if world.node_tree is None or (bpy.app.version < (5, 0) and not world.use_nodes):
        return world.color[:]
    output = world.node_tree.get_output_node("EEVEE")
    if output is None or not output.inputs[0].links:
        return (0.0, 0.0, 0.0)
    source = output.inputs[0].links[0].from_node
    if source.type not in {"BACKGROUND", "EMISSION"} or any(socket.is_linked for socket in source.inputs):
        return None
    red, green, blue = (
        channel * source.inputs[1].default_value for channel in source.inputs[0].default_value[:3]
    )
    return red, green, blue


def _create(name: str) -> bpy.types.Material:
    material = bpy.data.materials.new(name)
    material.diffuse_color, material.roughness = (0.16, 0.19, 0.12, 1.0), 1.0
    if hasattr(material, "cycles"):
        material.cycles.emission_sampling = "NONE"  # haze is no lamp
    tree = Tree.of(material)
    surface = tree.node("Group", node_tree=material_groups.surface(), name=SURFACE)
    shaders = tree.node("Group", *surface, node_tree=material_groups.shading(), name=SHADING)
    for shader, target in zip(shaders, ("CYCLES", "EEVEE"), strict=True):
        # With any thickness, EEVEE would blur the world's light that "Karst Shading" measures.
        tree.node("OutputMaterial", shader, Thickness=tree.math("MULTIPLY", 0.0, 0.0), target=target)
    tree.arrange()
    return material
