"""A terrain's node materials, and keeping their inputs in step with the settings and the world."""

from collections.abc import Callable

import bpy
import numpy as np

from ..core.look import Colour
from ..core.shading.patterns import PICTURES
from . import live, material_groups, rule_nodes
from .nodes import ROLE, Tree, is_as_made
from .rule_nodes import title
from .sky import HORIZON, WORLD_LIGHT

SURFACE = "Karst Surface"  # a node's name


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
            for other in live.terrains()
        )
    ):  # a duplicate needs its own, as the material holds settings
        setattr(settings, setting, material.copy())
    return getattr(settings, setting)


def of(terrain: bpy.types.Object) -> bpy.types.Material:
    """The ground's material, made if need be. It and the others are current."""
    material = _own(terrain, "material", _create)
    if terrain.karst.has_water:
        water_of(terrain)
    for name in PICTURES:
        rule_nodes.pattern(name)
    refresh(terrain)
    return material


def water_of(terrain: bpy.types.Object) -> bpy.types.Material:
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
            and node.node_tree.get(ROLE) == "surface"
            and not material_groups.reads(node.node_tree, images)
        ):
            node.node_tree = material_groups.surface(images)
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
    for other in live.terrains():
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
    """Whether it still has just the nodes and links that `_create` gave it."""
    tree = material.node_tree
    return (
        _is_ours(material)
        and (len(tree.nodes), len(tree.links)) == (6, 7)
        and not any(node.mute for node in tree.nodes)
        and is_as_made(tree.nodes[SURFACE].node_tree)
    )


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


def new(name: str, solid_colour: Colour) -> tuple[bpy.types.Material, Tree]:
    material = bpy.data.materials.new(name)
    material.diffuse_color, material.roughness = (*solid_colour, 1.0), 1.0
    if hasattr(material, "cycles"):
        material.cycles.emission_sampling = "NONE"  # haze is no lamp
    return material, Tree.of(material)


def _create(name: str) -> bpy.types.Material:
    material, tree = new(name, (0.16, 0.19, 0.12))
    surface = tree.node("Group", node_tree=material_groups.surface({}), name=SURFACE)
    shaders = tree.node("Group", *surface, node_tree=material_groups.shading())
    for shader, target in zip(shaders, ("CYCLES", "EEVEE"), strict=True):
        # With any thickness, EEVEE would blur the world's light that "Karst Shading" measures.
        tree.node("OutputMaterial", shader, Thickness=tree.math("MULTIPLY", 0.0, 0.0), target=target)
    tree.arrange()
    return material


def _create_water(name: str) -> bpy.types.Material:
    material, tree = new(f"{name} Water", (0.03, 0.12, 0.18))
    tree.node("OutputMaterial", tree.node("Group", node_tree=material_groups.water(), name=SURFACE)[0])
    tree.arrange()
    return material
