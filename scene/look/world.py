"""The nodes of Karst's own world, which has both the physical sky and the painted one."""

import math

import bpy
from mathutils import Vector

from ...core.air import dome, haze, scattering, solar
from ...core.air.haze import Ray
from ...core.shading import daylight
from ...core.shading.constants import Colour
from ...core.shading.sky import sky
from ..blender.node_groups import shared_group
from ..blender.nodes import NodeBuilder, Socket
from . import air, air_nodes, typed_values
from .rule_nodes import Nodes

# Properties of Karst's own world.
WORLD_LIGHT = "karst_light"  # the colour of the even light that it gives
HORIZON = "karst_horizon"  # the colour of its haze
# The names of its nodes. A world of release 0.1 has only the first two.
SKY = "Karst Sky"  # the painted sky that cameras and mirrors see
LIGHT = "Karst Light"  # mixes that with the even light
SKY_TEXTURE = "Karst Sky Texture"
_UNSET = (0.0, 0.0, 0.0)  # stands for an input that `recolour` fills in


def is_karsts(world: bpy.types.World | None) -> bool:
    """Return whether a world is one that Karst made."""
    return bool(world and WORLD_LIGHT in world and world.node_tree)


def has_physical_sky(world: bpy.types.World | None) -> bool:
    """Return whether a world is Karst's, and can show the physical sky."""
    return bool(world and is_karsts(world) and SKY_TEXTURE in world.node_tree.nodes)


def even_light(world: bpy.types.World | None) -> Colour | None:
    """Return the light of a world of one colour, or of Karst's own sky. Return None for any other world."""
    if colour := plain_colour(world):
        return colour
    return world[WORLD_LIGHT][:] if world and WORLD_LIGHT in world else None


def plain_colour(world: bpy.types.World | None) -> Colour | None:
    """Return a world's light if it is the same in all directions, and otherwise None."""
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


def new_world() -> bpy.types.World:
    """Make Karst's own world.

    Cameras and mirrors see the sky, but the light is even, so EEVEE can take just that much out of caves.
    """
    world = bpy.data.worlds.new("Karst Sky")
    world[WORLD_LIGHT] = (0.0, 0.0, 0.0)
    if hasattr(world, "cycles"):
        world.cycles.sampling_method = "NONE"  # even light needs none, and the sun gets them all
    tree = NodeBuilder.replacing(world)
    painted = _add_painted_sky(tree)
    painted.output.node.name = SKY
    path = tree.add("LightPath")
    is_mirrored = path["Is Glossy Ray"]
    if bpy.app.version < (5, 2):  # where EEVEE takes all light from glossy rays, whose depth is 0 there
        is_mirrored *= tree.math("GREATER_THAN", path["Ray Depth"], 0.0)
    sees_sky = tree.math("MAXIMUM", path["Is Camera Ray"], is_mirrored)
    m = Nodes(tree)
    has_sky = m.stored(air.HAS_SKY)["Fac"]
    colour = tree.mix(_UNSET, painted, sees_sky * (1 - has_sky), name=LIGHT)
    typed_values.adopt(colour.output.node, ["A"])
    plain = tree.add("Background", {"Color": colour}).output
    physical = tree.call(ensure_physical_group(), {"Scattered": _add_sky_texture(tree)}).output
    # Cycles skips the side of a Mix Shader that does not count.
    tree.add("OutputWorld", {"Surface": tree.mix_shaders(plain, physical, sees_sky * has_sky)})
    tree.arrange()
    return world


def _heading(tree: NodeBuilder) -> Socket:
    """Return the direction in which the world is seen, in the terrain's space."""
    return tree.math("NORMALIZE", air_nodes.turned_to_terrain(Nodes(tree), tree.add("TexCoord")["Generated"]))


@shared_group("sky heading")
def ensure_heading_group() -> bpy.types.NodeTree:
    """Return the group that gives the direction in which to read a Sky Texture whose sun is towards +Y."""
    tree, _ = NodeBuilder.new_group("Karst Sky Heading", {}, {"Vector": "Vector"})
    m = Nodes(tree)
    heading = dome.lifted(m, _heading(tree))
    sunward = m.apply("normalize", m.air("to_sun") * (1, 1, 0) + (0, 1e-6, 0))
    _, _, aside = m.parts(m.apply("cross", heading, sunward))
    _, _, up = m.parts(heading)
    return tree.finish_group({"Vector": m.vector(aside, m.apply("dot", heading, sunward), up)})


def _add_sky_texture(tree: NodeBuilder) -> Socket:
    """Add Blender's Sky Texture, with the one model that all its releases have, and return its colour."""
    model, dust = (
        ("NISHITA", "dust_density") if bpy.app.version < (5, 0) else ("SINGLE_SCATTERING", "aerosol_density")
    )
    settings = {"sky_type": model, "sun_disc": False, "altitude": 0.0, "ozone_density": scattering.OZONE}
    heading = tree.call(ensure_heading_group()).output
    return tree.add(
        "TexSky", {"Vector": heading}, name=SKY_TEXTURE, **settings, **{dust: scattering.DUST}
    ).output


@shared_group("physical sky")
def ensure_physical_group() -> bpy.types.NodeTree:
    """Return the group that puts a Sky Texture's colour behind the haze and the clouds."""
    tree, inputs = NodeBuilder.new_group("Karst Physical Sky", {"Scattered": "Color"}, {"Shader": "Shader"})
    m = Nodes(tree)
    to_world = {"vector_type": "POINT", "convert_from": "CAMERA", "convert_to": "WORLD"}
    eye = air_nodes.point_in_terrain(m, tree.add("VectorTransform", {"Vector": _UNSET}, **to_world).output)
    heading = _heading(tree)
    reach = haze.beyond(m, eye, heading)
    ray = Ray(eye, heading, reach.length)
    colour = dome.dome(m, heading, inputs["Scattered"], tree.add("LightPath")["Is Camera Ray"]).color
    for veil in (
        haze.veil(m, ray, reach.edge),
        air_nodes.cloud_veil(tree, ray),
        haze.under_water(m, ray, 1.0),
    ):
        colour = m.mix(colour, veil.color, veil.opacity)
    return tree.finish_group({"Shader": tree.add("Background", {"Color": colour}).output})


def _add_painted_sky(tree: NodeBuilder) -> Socket:
    """Add the node that draws the painted sky, and return its colour. `recolour` fills in its inputs."""
    heading = tree.math("NORMALIZE", tree.add("TexCoord")["Generated"])
    return sky(Nodes(tree), heading, _UNSET, _UNSET, _UNSET, _UNSET, 0.0).color


def ensure_painted_group() -> bpy.types.NodeTree:
    """Return the group that draws the painted sky, and make it if need be."""
    scratch = bpy.data.node_groups.new(".Karst Scratch", "ShaderNodeTree")
    group = _add_painted_sky(NodeBuilder(scratch)).output.node.node_tree
    bpy.data.node_groups.remove(scratch)
    return group


def recolour(
    world: bpy.types.World, colours: daylight.Palette, clouds: float, to_sun: solar.Vector, in_world: Vector
) -> None:
    """Write a palette, the clouds and the sun's direction, in the terrain's space and the world's."""
    world[WORLD_LIGHT] = colours.sky_light
    world[HORIZON] = colours.horizon
    values = {
        LIGHT: {"A": (*colours.sky_light, 1.0)},
        SKY: {
            "To Sun": in_world,
            "Zenith": colours.zenith,
            "Horizon": colours.horizon,
            "Sunlight": colours.sun,
            "Clouds": clouds,
        },
        # Blender works the texture out anew for each elevation, though it is black for all of the night.
        SKY_TEXTURE: {"sun_elevation": max(solar.elevation_of(to_sun), math.radians(-10))},
    }
    for name, by_input in values.items():
        if node := world.node_tree.nodes.get(name):
            typed_values.write(node, by_input)
