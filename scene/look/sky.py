"""Karst's own sun lamp and world, which match the viewport and follow its look and time of day."""

import math

import bpy

from ...core.shading import daylight
from ...core.shading.sky import sky
from ..blender import motion
from ..blender.nodes import NodeBuilder, Socket, find_socket
from ..session import terrains
from . import sun
from .rule_nodes import Nodes

# Properties of Karst's own world.
WORLD_LIGHT = "karst_light"  # the colour of the even light that it gives
HORIZON = "karst_horizon"  # the colour of its haze
# A property of that world and of Karst's sun: a text of what they were coloured for. It starts with the look
# and the sun's height, and the world's ends with the clouds. Until it changes, the user's edits stay.
MADE_FOR = "karst_made_for"
# The names of the world's nodes.
SKY = "Karst Sky"  # the sky that cameras and mirrors see
LIGHT = "Karst Light"  # mixes that with the even light
_UNSET = (0.0, 0.0, 0.0)  # stands for an input that `match_terrain` fills in


def add_sun_and_sky(terrain: bpy.types.Object, scene: bpy.types.Scene) -> None:
    """Give a scene a sun lamp and a world that match a terrain's viewport.

    A sun lamp that is already there stays the sun. The scene's old world is kept in the file, unused.
    """
    if sun.lamp_of(terrain) is None:
        lamp = bpy.data.objects.new("Sun", bpy.data.lights.new("Sun", "SUN"))
        lamp.data[sun.KARST_SUN] = True
        sun.aim(lamp, terrain, sun.direction(terrain))
        scene.collection.objects.link(lamp)

    if not (scene.world and WORLD_LIGHT in scene.world):
        _add_world(scene)
    match_terrain(terrain)


def _add_world(scene: bpy.types.Scene) -> None:
    """Give a scene Karst's own world.

    Cameras and mirrors see the sky, but the light is even, so EEVEE can take just that much out of caves.
    """
    if scene.world:
        scene.world.use_fake_user = True
    scene.world = bpy.data.worlds.new("Karst Sky")
    scene.world[WORLD_LIGHT] = (0.0, 0.0, 0.0)
    if hasattr(scene.world, "cycles"):
        scene.world.cycles.sampling_method = "NONE"  # even light needs none, and the sun gets them all
    tree = NodeBuilder.replacing(scene.world)
    sky_colour = _add_sky_node(tree)
    sky_colour.output.node.name = SKY
    path = tree.add("LightPath")
    is_mirrored = path["Is Glossy Ray"]
    if bpy.app.version < (5, 2):  # where EEVEE takes all light from glossy rays, whose depth is 0 there
        is_mirrored *= tree.math("GREATER_THAN", path["Ray Depth"], 0.0)
    sees_sky = tree.math("MAXIMUM", path["Is Camera Ray"], is_mirrored)
    colour = tree.mix(_UNSET, sky_colour, sees_sky, name=LIGHT)
    tree.add("OutputWorld", {"Surface": tree.add("Background", {"Color": colour}).output})
    tree.arrange()
    scene.view_settings.view_transform = "Standard"


def _add_sky_node(tree: NodeBuilder) -> Socket:
    """Add the node that draws the sky, and return its colour. `match_terrain` fills in its inputs."""
    heading = tree.math("NORMALIZE", tree.add("TexCoord")["Generated"])
    return sky(Nodes(tree), heading, _UNSET, _UNSET, _UNSET, _UNSET, 0.0).color


def ensure_sky_group() -> bpy.types.NodeTree:
    """Return the group that draws the sky, and make it if need be."""
    scratch = bpy.data.node_groups.new(".Karst Scratch", "ShaderNodeTree")
    group = _add_sky_node(NodeBuilder(scratch)).output.node.node_tree
    bpy.data.node_groups.remove(scratch)
    return group


def keep_current(terrain: bpy.types.Object, scene: bpy.types.Scene | None = None) -> None:
    """Recolour the sun and the world, for whichever of the scene's terrains they were last made for."""
    scene = scene or next(iter(terrain.users_scene), None)
    if scene is None:
        return
    lamp = sun.lamp_of(terrain)
    made_for = (scene.world and scene.world.get(MADE_FOR)) or (lamp and lamp.data.get(MADE_FOR)) or ""

    def likeness(each: bpy.types.Object) -> tuple:
        has_same_look = made_for.startswith(each.karst.look)
        has_same_clouds = made_for.endswith(f" {each.karst.clouds:.4f}")
        return has_same_look, has_same_clouds, each.name

    in_scene = (each for each in terrains.in_file() if scene in each.users_scene)
    match_terrain(max(in_scene, key=likeness, default=terrain))


def match_terrain(terrain: bpy.types.Object) -> None:
    """Recolour the sun and the world if this terrain's look differs, or the sun has risen or sunk."""
    look = terrain.karst.look
    towards_sun = sun.direction(terrain)
    lamp = sun.lamp_of(terrain)
    if lamp and motion.can_move(lamp):  # one colour must serve all frames
        colours = daylight.LOOKS[look]
        lamp_stamp = f"{look} animated"
        bearing = ""
    else:
        x, y, z = towards_sun
        colours = daylight.palette(look, towards_sun)
        lamp_stamp = f"{look} {z:.4f}"
        bearing = f"{x:.3f} {y:.3f}"
    world_stamp = f"{lamp_stamp} {bearing} {terrain.karst.clouds:.4f}"

    if lamp and sun.KARST_SUN in lamp.data and _update_stamp(lamp.data, lamp_stamp):
        if brightest := max(colours.sun):
            lamp.data.color = [channel / brightest for channel in colours.sun]
        lamp.data.energy = brightest * math.pi  # a sun of strength pi lights a white surface to 1
    for scene in terrain.users_scene:
        world = scene.world
        if world and WORLD_LIGHT in world and _update_stamp(world, world_stamp):
            _recolour_world(world, terrain, towards_sun, colours)


def _recolour_world(
    world: bpy.types.World, terrain: bpy.types.Object, towards_sun: daylight.Vector, colours: daylight.Palette
) -> None:
    """Write a palette, the sun's direction and the clouds into Karst's own world."""
    world[WORLD_LIGHT] = colours.sky_light
    world[HORIZON] = colours.horizon
    nodes = world.node_tree.nodes
    if LIGHT in nodes:
        find_socket(nodes[LIGHT].inputs, "A").default_value = (*colours.sky_light, 1.0)
    if SKY in nodes:
        values = {
            "To Sun": sun.in_world(terrain, towards_sun),
            "Zenith": colours.zenith,
            "Horizon": colours.horizon,
            "Sunlight": colours.sun,
            "Clouds": terrain.karst.clouds,
        }
        for socket in nodes[SKY].inputs:
            if socket.name in values:
                socket.default_value = values[socket.name]


def _update_stamp(block: bpy.types.ID, stamp: str) -> bool:
    """Record what a light or a world is coloured for, and return whether that changed. Linked ones stay."""
    if block.library or block.get(MADE_FOR) == stamp:
        return False
    block[MADE_FOR] = stamp
    return True
