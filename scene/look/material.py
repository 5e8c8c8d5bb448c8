"""A terrain's node materials, and keeping their inputs in step with the settings and the world."""

from collections.abc import Callable

import bpy
import numpy as np

from ...core.shading.constants import Colour
from ...core.shading.patterns import PICTURES
from ..blender.node_groups import ROLE, is_as_made
from ..blender.nodes import NodeBuilder
from ..session import terrains
from . import material_groups, rule_nodes
from .material_groups import SHADING_ROLE, SURFACE_ROLE
from .rule_nodes import title
from .sky import HORIZON, WORLD_LIGHT

SURFACE = "Karst Surface"  # a node's name
_ENGINES = {"Cycles": "CYCLES", "EEVEE": "EEVEE"}  # the shading group's outputs, and their targets


def _own(
    terrain: bpy.types.Object, setting: str, create: Callable[[str], bpy.types.Material]
) -> bpy.types.Material:
    settings = terrain.karst
    if (material := getattr(settings, setting)) is None:
        setattr(settings, setting, create(terrain.name))
    elif (
        _is_ours(material)
        and not terrain.library
        and any(
            other.session_uid < terrain.session_uid and getattr(other.karst, setting) == material
            for other in terrains.in_file()
        )
    ):  # a duplicate needs its own, as the material holds settings
        setattr(settings, setting, material.copy())
    return getattr(settings, setting)


def ensure_material(terrain: bpy.types.Object) -> bpy.types.Material:
    """The ground's material, made if need be. It and the others are current."""
    material = _own(terrain, "material", _create)
    if terrain.karst.has_water:
        ensure_water_material(terrain)
    for name in PICTURES:
        rule_nodes.ensure_pattern(name)
    refresh(terrain)
    return material


def ensure_water_material(terrain: bpy.types.Object) -> bpy.types.Material:
    return _own(terrain, "water_material", _create_water)


def refresh(terrain: bpy.types.Object, scene: bpy.types.Scene | None = None) -> None:
    """Any of Karst's groups in the materials of the ground, the water and the plants gets its inputs."""
    settings, scene = terrain.karst, scene or next(iter(terrain.users_scene), None)
    if scene is None:
        return
    if _is_ours(settings.material) and not settings.material.library:
        node, images = settings.material.node_tree.nodes[SURFACE], settings.materials.images
        if (
            node.node_tree
            and node.node_tree.get(ROLE) == SURFACE_ROLE
            and not material_groups.is_surface_for(node.node_tree, images)
        ):
            node.node_tree = material_groups.ensure_surface_group(images)
    values = _inputs(terrain, scene)
    for socket in (
        socket for material in _materials_led_by(terrain, scene) for socket in _free_inputs(material)
    ):
        # Writing an equal value would still restart a rendered viewport.
        if socket.name in values and _differs(socket.default_value, values[socket.name]):
            socket.default_value = values[socket.name]


def _plant_materials(terrain: bpy.types.Object) -> set[bpy.types.Material | None]:
    models = {
        obj for plant in terrain.karst.plants if plant.collection for obj in plant.collection.all_objects
    }
    return {slot.material for obj in models for slot in obj.material_slots}


def _materials_led_by(terrain: bpy.types.Object, scene: bpy.types.Scene) -> set[bpy.types.Material | None]:
    """Return the materials that take this terrain's values. Of terrains that share one, only one may write.

    Plants' materials take the shortest View Distance, since each object of plants can lengthen its own.
    """

    def rank(each: bpy.types.Object) -> tuple:
        return each.karst.far_radius * each.karst.units_per_metre, each.name

    own = {terrain.karst.material, terrain.karst.water_material}
    shared = _plant_materials(terrain)
    for other in terrains.in_file():
        if other != terrain and scene in other.users_scene:
            theirs = {other.karst.material, other.karst.water_material}
            shared -= theirs
            if rank(other) < rank(terrain):
                own -= theirs
                shared -= _plant_materials(other)
    return own | shared


def _free_inputs(material: bpy.types.Material | None) -> list[bpy.types.NodeSocket]:
    """The unlinked ones of Karst's groups in it. A linked material keeps them until it is reloaded."""
    if not material or not material.node_tree:
        return []
    groups = (node for node in material.node_tree.nodes if node.type == "GROUP" and node.node_tree)
    return [
        socket for node in groups if ROLE in node.node_tree for socket in node.inputs if not socket.is_linked
    ]


def _differs(held: float | bpy.types.bpy_prop_array, value: float | tuple) -> bool:
    stored = np.array(value, np.float32).tolist()
    return stored != (held if isinstance(held, float) else list(held))


def _inputs(terrain: bpy.types.Object, scene: bpy.types.Scene) -> dict[str, float | tuple]:
    settings, light, camera = terrain.karst, even_light(scene.world), scene.camera and scene.camera.data
    haze = _plain_colour(scene.world) or scene.world.get(HORIZON)
    values = {
        **settings.climate._asdict(),
        **{f"{name} color": (*colour, 1.0) for name, colour in settings.materials.colours._asdict().items()},
        **{f"{name} size": size for name, size in settings.materials.sizes._asdict().items()},
        "units per metre": settings.units_per_metre,
        "water color": (*settings.water_color, 1.0),
        "clarity": settings.water_clarity,
        "waves": settings.waves,
        "view distance": settings.far_radius * settings.units_per_metre,
        # How far back an orthographic camera stands means nothing.
        "haze amount": float(getattr(camera, "type", "") != "ORTHO"),
        "haze": (*(haze or (0, 0, 0)), 1.0),
        "world light": (*(light or (0, 0, 0)), 1.0),
        "world known": float(bool(light)),
    }
    return {title(name): value for name, value in values.items()}


def _is_ours(material: bpy.types.Material | None) -> bool:
    return bool(material and material.node_tree and SURFACE in material.node_tree.nodes)


def is_stock(material: bpy.types.Material) -> bool:
    """Return whether a ground material still gives just what the shading rules do."""
    return has_stock_links(material) and is_as_made(material.node_tree.nodes[SURFACE].node_tree)


def has_stock_links(material: bpy.types.Material) -> bool:
    """Return whether a ground material still has the links that Karst gave it, and no others."""
    if not _is_ours(material):
        return False
    tree = material.node_tree
    if any(node.mute for node in tree.nodes) or any(link.is_muted for link in tree.links):
        return False
    if not all(node.inputs["Surface"].is_linked for node in tree.nodes if node.type == "OUTPUT_MATERIAL"):
        return False
    wanted = {
        (SURFACE_ROLE, output.name, SHADING_ROLE, output.name) for output in tree.nodes[SURFACE].outputs
    }
    wanted |= {(SHADING_ROLE, output, "OUTPUT_MATERIAL", "Surface") for output in _ENGINES}
    wanted.add(("MATH", "Value", "OUTPUT_MATERIAL", "Thickness"))
    found = {
        (_kind_of(link.from_node), link.from_socket.name, _kind_of(link.to_node), link.to_socket.name)
        for link in tree.links
    }
    return found == wanted


def _kind_of(node: bpy.types.Node) -> str | None:
    """Return the role of a node's group, or else the node's type."""
    return node.node_tree.get(ROLE) if node.type == "GROUP" and node.node_tree else node.type


def link_surface(material: bpy.types.Material) -> None:
    """Link each output of a stock ground material's surface group to the shading input of the same name."""
    tree = material.node_tree
    shading = next(node for node in tree.nodes if _kind_of(node) == SHADING_ROLE)
    for output in tree.nodes[SURFACE].outputs:
        if output.name in shading.inputs:
            tree.links.new(output, shading.inputs[output.name])


def clear_haze(material: bpy.types.Material) -> None:
    for socket in _free_inputs(material):
        if socket.name == "Haze Amount":
            socket.default_value = 0.0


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
    if output is None or not output.inputs["Surface"].links:
        return (0.0, 0.0, 0.0)
    source = output.inputs["Surface"].links[0].from_node
    if source.type not in {"BACKGROUND", "EMISSION"} or any(socket.is_linked for socket in source.inputs):
        return None
    red, green, blue, _ = source.inputs["Color"].default_value
    strength = source.inputs["Strength"].default_value
    return red * strength, green * strength, blue * strength


def new_material(name: str, solid_colour: Colour) -> tuple[bpy.types.Material, NodeBuilder]:
    material = bpy.data.materials.new(name)
    material.diffuse_color, material.roughness = (*solid_colour, 1.0), 1.0
    if hasattr(material, "cycles"):
        material.cycles.emission_sampling = "NONE"  # haze is no lamp
    return material, NodeBuilder.replacing(material)


def _create(name: str) -> bpy.types.Material:
    material, tree = new_material(name, (0.16, 0.19, 0.12))
    tree.call(material_groups.ensure_surface_group({}), name=SURFACE)
    shading = tree.call(material_groups.ensure_shading_group())
    link_surface(material)
    for output, target in _ENGINES.items():
        # With any thickness, EEVEE would blur the world's light that "Karst Shading" measures.
        inputs = {"Surface": shading[output], "Thickness": tree.math("MULTIPLY", 0.0, 0.0)}
        tree.add("OutputMaterial", inputs, target=target)
    tree.arrange()
    return material


def _create_water(name: str) -> bpy.types.Material:
    material, tree = new_material(f"{name} Water", (0.03, 0.12, 0.18))
    tree.add(
        "OutputMaterial", {"Surface": tree.call(material_groups.ensure_water_group(), name=SURFACE).output}
    )
    tree.arrange()
    return material
