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

WORLD_LIGHT, HORIZON = (
    "karst_light",
    "karst_horizon",
)  # world properties: the light that it gives, and its haze
MADE_FOR = "karst_made_for"  # the look and the sun's height. Until they change, the user's edits stay.
SKY, LIGHT = "Karst Sky", "Karst Light"  # node names
_UNSET = (0.0, 0.0, 0.0)


def add_sun_and_sky(terrain: bpy.types.Object, scene: bpy.types.Scene) -> None:
    """A sun lamp that is already there stays the sun. The scene's old world is kept, unused."""
    if sun.lamp_of(terrain) is None:
        lamp = bpy.data.objects.new("Sun", bpy.data.lights.new("Sun", "SUN"))
        lamp.data[sun.OURS] = True
        sun.aim(lamp, terrain, sun.direction(terrain))
        scene.collection.objects.link(lamp)

    if not (scene.world and WORLD_LIGHT in scene.world):
        _add_world(scene)
    match_terrain(terrain)


def _add_world(scene: bpy.types.Scene) -> None:
    # Cameras and mirrors see the sky, but the light is even, so EEVEE can take just that much out of caves.
    if scene.world:
        scene.world.use_fake_user = True
    scene.world = bpy.data.worlds.new("Karst Sky")
    scene.world[WORLD_LIGHT] = (0.0, 0.0, 0.0)
    if hasattr(scene.world, "cycles"):
        scene.world.cycles.sampling_method = "NONE"  # even light needs none, and the sun gets them all
    tree = NodeBuilder.replacing(scene.world)
    seen = _add_sky_node(tree)
    seen.output.node.name = SKY
    path = tree.add("LightPath")
    is_mirrored = path["Is Glossy Ray"]
    if bpy.app.version < (5, 2):  # where EEVEE takes all light from glossy rays, whose depth is 0 there
        is_mirrored *= tree.math("GREATER_THAN", path["Ray Depth"], 0.0)
    colour = tree.mix(_UNSET, seen, tree.math("MAXIMUM", path["Is Camera Ray"], is_mirrored), name=LIGHT)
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

    def fit(each: bpy.types.Object) -> tuple:
        has_clouds = made_for.endswith(f" {each.karst.clouds:.4f}")
        return made_for.startswith(each.karst.look), has_clouds, each.name

    match_terrain(
        max((each for each in terrains.in_file() if scene in each.users_scene), key=fit, default=terrain)
    )


def match_terrain(terrain: bpy.types.Object) -> None:
    """Recolour the sun and the world if this terrain's look differs, or the sun has risen or sunk."""
    look, towards, lamp = terrain.karst.look, sun.direction(terrain), sun.lamp_of(terrain)
    stamp, colours = f"{look} {towards[2]:.4f}", daylight.palette(look, towards)
    bearing = f"{towards[0]:.3f} {towards[1]:.3f}"
    if lamp and motion.can_move(lamp):  # one colour must serve all frames
        stamp, bearing, colours = f"{look} animated", "", daylight.LOOKS[look]
    if lamp and sun.OURS in lamp.data and _is_due(lamp.data, stamp):
        if brightest := max(colours.sun):
            lamp.data.color = [channel / brightest for channel in colours.sun]
        lamp.data.energy = brightest * math.pi
    for world in (scene.world for scene in terrain.users_scene):
        if world and WORLD_LIGHT in world and _is_due(world, f"{stamp} {bearing} {terrain.karst.clouds:.4f}"):
            world[WORLD_LIGHT], world[HORIZON] = colours.sky_light, colours.horizon
            nodes = world.node_tree.nodes
            if LIGHT in nodes:
                find_socket(nodes[LIGHT].inputs, "A").default_value = (*colours.sky_light, 1.0)
            if SKY in nodes:
                values = {
                    "To Sun": sun.in_world(terrain, towards),
                    "Zenith": colours.zenith,
                    "Horizon": colours.horizon,
                    "Sunlight": colours.sun,
                    "Clouds": terrain.karst.clouds,
                }
                for socket in nodes[SKY].inputs:
                    if socket.name in values:
                        socket.default_value = values[socket.name]


def _is_due(block: bpy.types.ID, stamp: str) -> bool:
    if due := not block.library and block.get(MADE_FOR) != stamp:
        block[MADE_FOR] = stamp
    return due
