"""Karst's own sun lamp and world, which match the viewport and follow its look and time of day."""

import math

import bpy

from ..core import daylight
from . import sun, visibility
from .nodes import Tree

WORLD_LIGHT, HORIZON = (
    "karst_light",
    "karst_horizon",
)  # world properties: the light that it gives, and its haze
MADE_FOR = "karst_made_for"  # the look and the sun's height. Until they change, the user's edits stay.
GRADIENT, LIGHT = "Karst Gradient", "Karst Light"  # node names


def add(terrain: bpy.types.Object, scene: bpy.types.Scene) -> None:
    """A sun lamp that is already there stays the sun. The scene's old world is kept, unused."""
    if sun.lamp_of(terrain) is None:
        lamp = bpy.data.objects.new("Sun", bpy.data.lights.new("Sun", "SUN"))
        lamp.data[sun.OURS] = True
        sun.aim(lamp, terrain, sun.direction(terrain))
        scene.collection.objects.link(lamp)

    # The camera sees a gradient, but the light is even, so EEVEE can take just that much out of caves.
    if scene.world:
        scene.world.use_fake_user = True
    scene.world = bpy.data.worlds.new("Karst Sky")
    scene.world[WORLD_LIGHT] = (0.0, 0.0, 0.0)
    tree, unset = Tree.of(scene.world), (0, 0, 0)
    up = tree.math("MAXIMUM", tree.node("SeparateXYZ", tree.node("TexCoord")[0])[2], 0.0)
    seen = tree.mix(unset, unset, tree.math("POWER", 1 - up, 4.0), name=GRADIENT)
    colour = tree.mix(unset, seen, tree.node("LightPath")[0], name=LIGHT)
    tree.node("OutputWorld", tree.node("Background", colour)[0])
    tree.arrange()
    scene.view_settings.view_transform = "Standard"
    follow(terrain)


def follow(terrain: bpy.types.Object) -> None:
    """Recolour them if the look has changed, or the sun has risen or sunk."""
    look, towards, lamp = terrain.karst.look, sun.direction(terrain), sun.lamp_of(terrain)
    stamp, colours = f"{look} {towards[2]:.4f}", daylight.palette(look, towards)
    if lamp and visibility.can_move(lamp):  # one colour must serve all frames
        stamp, colours = f"{look} animated", daylight.LOOKS[look]
    if lamp and sun.OURS in lamp.data and _is_due(lamp.data, stamp):
        if brightest := max(colours.sun):
            lamp.data.color = [channel / brightest for channel in colours.sun]
        lamp.data.energy = brightest * math.pi
    for world in (scene.world for scene in terrain.users_scene):
        if world and WORLD_LIGHT in world and _is_due(world, stamp):
            world[WORLD_LIGHT], world[HORIZON] = colours.sky_light, colours.horizon
            for name, values in (
                (GRADIENT, (colours.zenith, colours.horizon)),
                (LIGHT, (colours.sky_light,)),
            ):
                if node := world.node_tree.nodes.get(name):
                    sockets = (socket for socket in node.inputs if socket.type == "RGBA")
                    for socket, value in zip(sockets, values, strict=False):
                        socket.default_value = (*value, 1.0)


def _is_due(block: bpy.types.ID, stamp: str) -> bool:
    if due := not block.library and block.get(MADE_FOR) != stamp:
        block[MADE_FOR] = stamp
    return due
