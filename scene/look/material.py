"""A terrain's node materials, and keeping their inputs in step with the settings and the world."""

from collections.abc import Callable

import bpy

from ...core.shading.constants import Colour
from ...core.shading.patterns import PICTURES
from ..blender.node_groups import ROLE, is_as_made, is_current
from ..blender.nodes import NodeBuilder
from ..session import terrains
from . import material_groups, relief_images, rule_nodes, typed_values, world
from .material_groups import SHADING_ROLE, SURFACE_ROLE
from .rule_nodes import title

SURFACE = "Karst Surface"  # the name of the node that marks a ground or water material as Karst's
_ENGINES = {"Cycles": "CYCLES", "EEVEE": "EEVEE"}  # the shading group's outputs, and each one's engine
MOST_IMAGES_WITH_RELIEF = 9  # of the user's, since EEVEE may have room for no more
_CLEAR_SHADERS = {"BSDF_TRANSPARENT", "BSDF_GLASS", "BSDF_REFRACTION"}
_OPAQUE_PRINCIPLED = {"Alpha": 1.0, "Transmission Weight": 0.0}


def _ensure_own_material(
    terrain: bpy.types.Object, setting: str, make: Callable[[str], bpy.types.Material]
) -> bpy.types.Material:
    """Return the material in one of a terrain's settings, and make it if there is none.

    A duplicated terrain gets a copy of the original's, because the material holds the terrain's settings.
    """
    settings = terrain.karst
    material = getattr(settings, setting)
    if material is None:
        setattr(settings, setting, make(terrain.name))
    elif _is_ours(material) and not terrain.library and _shares_with_older_terrain(terrain, setting):
        setattr(settings, setting, material.copy())
    return getattr(settings, setting)


def _shares_with_older_terrain(terrain: bpy.types.Object, setting: str) -> bool:
    """Return whether a terrain that was made before this one has the same material in a setting."""
    material = getattr(terrain.karst, setting)
    older = (other for other in terrains.in_file() if other.session_uid < terrain.session_uid)
    return any(getattr(other.karst, setting) == material for other in older)


def ensure_material(terrain: bpy.types.Object) -> bpy.types.Material:
    """Return the ground's material, and make it if need be. Refresh all of the terrain's materials."""
    material = _ensure_own_material(terrain, "material", _make_ground_material)
    if terrain.karst.has_water:
        ensure_water_material(terrain)
    for name in PICTURES:
        rule_nodes.ensure_pattern(name)
    refresh(terrain)
    return material


def ensure_water_material(terrain: bpy.types.Object) -> bpy.types.Material:
    """Return the water's material, and make it if need be."""
    return _ensure_own_material(terrain, "water_material", _make_water_material)


def refresh(
    terrain: bpy.types.Object,
    scene: bpy.types.Scene | None = None,
    depsgraph: bpy.types.Depsgraph | None = None,
) -> None:
    """Write the settings into Karst's groups, in the materials of the ground, water and plants.

    They are the current ones, or a depsgraph's. A linked material keeps them until it is reloaded.
    """
    scene = scene or next(iter(terrain.users_scene), None)
    if scene is None:
        return
    _update_surface_group(terrain)
    values = _input_values(terrain.evaluated_get(depsgraph) if depsgraph else terrain, scene)
    for material in filter(None, materials_led_by(terrain, scene)):
        for node in typed_values.karst_nodes(material.node_tree):
            typed_values.write(node, values)


def _update_surface_group(terrain: bpy.types.Object) -> None:
    """Give the ground's material the surface group that reads the user's images, and any of relief."""
    material = terrain.karst.material
    if not _is_ours(material) or material.library:
        return
    node = material.node_tree.nodes[SURFACE]
    group = node.node_tree
    if not group or group.get(ROLE) != SURFACE_ROLE:
        return
    own = terrain.karst.materials.images
    relief = relief_images.in_use(material)
    images = own | {relief_images.PICTURE: relief} if relief else own
    if material_groups.is_surface_for(group, images):
        return
    had = dict(group[material_groups.PICTURES])
    old_relief = had.pop(relief_images.PICTURE, None)
    if had == own and not is_as_made(group):  # relief is no reason to take the user's edits away
        return
    node.node_tree = material_groups.ensure_surface_group(images)
    if old_relief and not group.users:
        bpy.data.node_groups.remove(group)
        if not old_relief.users:
            bpy.data.images.remove(old_relief)


def can_read_relief(terrain: bpy.types.Object) -> bool:
    """Return whether a terrain's material can shade far ground from an image of its relief."""
    material = terrain.karst.material
    if not material or material.library or material.override_library or not is_stock(material):
        return False
    group = material.node_tree.nodes[SURFACE].node_tree
    if group.library or not is_current(group):  # it could not be swapped for an equal one
        return False
    return len(terrain.karst.materials.images) <= MOST_IMAGES_WITH_RELIEF


def set_bakes_relief(terrain: bpy.types.Object, image: bpy.types.Image | None) -> None:
    """Have a terrain's material read the relief of its bake from an image, or from none."""
    if (material := terrain.karst.material) and (image or relief_images.OF_BAKE in material):
        material[relief_images.OF_BAKE] = image
        _update_surface_group(terrain)


def set_renders_relief(terrain: bpy.types.Object, image: bpy.types.Image | None) -> None:
    """Have a terrain's material read this image in place of its bake's, or with None, that one again."""
    if material := terrain.karst.material:
        for other in bpy.data.images:
            if other.get(relief_images.OF_RENDER) == material.session_uid:
                del other[relief_images.OF_RENDER]
        if image:
            image[relief_images.OF_RENDER] = material.session_uid
            image.is_runtime_data = True
        _update_surface_group(terrain)


def _plant_materials(terrain: bpy.types.Object) -> set[bpy.types.Material | None]:
    """Return the materials of all models that a terrain scatters."""
    collections = [plant.collection for plant in terrain.karst.plants if plant.collection]
    models = {obj for collection in collections for obj in collection.all_objects}
    return {slot.material for obj in models for slot in obj.material_slots}


def materials_led_by(terrain: bpy.types.Object, scene: bpy.types.Scene) -> set[bpy.types.Material | None]:
    """Return the materials that take this terrain's values. Of terrains that share one, only one may write.

    Plants' materials take the shortest View Distance, since each object of plants can lengthen its own.
    """

    def rank(each: bpy.types.Object) -> tuple:
        """Return the key by which the lowest terrain writes: its View Distance, and then its name."""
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


def _input_values(terrain: bpy.types.Object, scene: bpy.types.Scene) -> dict[str, float | tuple]:
    """Return the values for the inputs of Karst's groups, by the names of their sockets."""
    settings = terrain.karst
    light = world.even_light(scene.world)
    haze = world.plain_colour(scene.world) or scene.world.get(world.HORIZON)
    camera = scene.camera and scene.camera.data
    is_orthographic = getattr(camera, "type", "") == "ORTHO"
    values = {
        **settings.climate._asdict(),
        **{f"bedding {name}": vector for name, vector in settings.bedding._asdict().items()},
        **{f"{name} color": (*colour, 1.0) for name, colour in settings.materials.colours._asdict().items()},
        **{f"{name} size": size for name, size in settings.materials.sizes._asdict().items()},
        "units per metre": settings.units_per_metre,
        "water color": (*settings.water_color, 1.0),
        "clarity": settings.water_clarity,
        "waves": settings.waves,
        "view distance": settings.far_radius * settings.units_per_metre,
        # An orthographic camera gets no haze, since how far back it stands means nothing.
        "haze amount": 0.0 if is_orthographic else 1.0,
        "haze": (*(haze or (0, 0, 0)), 1.0),
        "world light": (*(light or (0, 0, 0)), 1.0),
        "world known": 1.0 if light else 0.0,
    }
    return {title(name): value for name, value in values.items()}


def _is_ours(material: bpy.types.Material | None) -> bool:
    """Return whether a material has the surface node that Karst gives those of the ground and the water."""
    return bool(material and material.node_tree and SURFACE in material.node_tree.nodes)


def is_stock(material: bpy.types.Material) -> bool:
    """Return whether a ground material still gives just what the shading rules do."""
    return has_stock_links(material) and is_as_made(material.node_tree.nodes[SURFACE].node_tree)


def follows_settings(material: bpy.types.Material) -> bool:
    """Return whether a ground material gives just what the shading rules do for its terrain's settings."""
    return is_stock(material) and not typed_values.has_typed_values(material.node_tree.nodes[SURFACE])


def has_stock_links(material: bpy.types.Material) -> bool:
    """Return whether a ground material still has the links that Karst gave it, and no others."""
    if not _is_ours(material):
        return False
    tree = material.node_tree
    if any(node.mute for node in tree.nodes) or any(link.is_muted for link in tree.links):
        return False
    if not all(node.inputs["Surface"].is_linked for node in tree.nodes if node.type == "OUTPUT_MATERIAL"):
        return False
    # Each link is the kind of node and the socket that it comes from, and those that it goes to.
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
    """Switch off the haze in a material."""
    for node in typed_values.karst_nodes(material.node_tree):
        if socket := node.inputs.get("Haze Amount"):
            socket.default_value = 0.0


def new_material(name: str, solid_colour: Colour) -> tuple[bpy.types.Material, NodeBuilder]:
    """Make a material with this colour in Solid shading, and return it with a builder for its nodes."""
    material = bpy.data.materials.new(name)
    material.diffuse_color = (*solid_colour, 1.0)
    material.roughness = 1.0
    if hasattr(material, "cycles"):
        material.cycles.emission_sampling = "NONE"  # the haze glows, but must not be sampled as a lamp
    return material, NodeBuilder.replacing(material)


def _make_ground_material(terrain_name: str) -> bpy.types.Material:
    material, tree = new_material(terrain_name, (0.16, 0.19, 0.12))
    tree.call(material_groups.ensure_surface_group({}), name=SURFACE)
    shading = tree.call(material_groups.ensure_shading_group())
    link_surface(material)
    for output, target in _ENGINES.items():
        # With any thickness, EEVEE would blur the world's light that "Karst Shading" measures.
        zero = tree.math("MULTIPLY", 0.0, 0.0)
        tree.add("OutputMaterial", {"Surface": shading[output], "Thickness": zero}, target=target)
    tree.arrange()
    return material


def _make_water_material(terrain_name: str) -> bpy.types.Material:
    material, tree = new_material(f"{terrain_name} Water", (0.03, 0.12, 0.18))
    surface = tree.call(material_groups.ensure_water_group(), name=SURFACE)
    tree.add("OutputMaterial", {"Surface": surface.output})
    tree.arrange()
    return material


def displaces(material: bpy.types.Material | None) -> bool:
    """Return whether a material has anything linked to a Displacement output, and so needs an even mesh."""
    nodes = material.node_tree.nodes if material and material.node_tree else ()
    return any(node.inputs["Displacement"].is_linked for node in nodes if node.type == "OUTPUT_MATERIAL")


def is_see_through(owner: bpy.types.Material | bpy.types.NodeTree | None) -> bool:
    """Return whether the user has given a material or a node group a shader that one can see through."""
    tree = getattr(owner, "node_tree", owner)
    for node in tree.nodes if tree else ():
        if node.type in _CLEAR_SHADERS:
            return True
        if node.type == "BSDF_PRINCIPLED":
            for name, opaque in _OPAQUE_PRINCIPLED.items():
                if node.inputs[name].is_linked or node.inputs[name].default_value != opaque:
                    return True
        group = node.node_tree if node.type == "GROUP" else None
        if group and ROLE not in group and is_see_through(group):
            return True
    return False
