"""The nodes that put a shader behind the air, in the space of the terrain whose air the scene holds."""

import bpy

from ...core.air import clouds, haze
from ...core.air.haze import Ray, Veil
from ..blender import meshes
from ..blender.node_groups import shared_group
from ..blender.nodes import NodeBuilder, Socket
from . import air
from .rule_nodes import Nodes

# The inputs that every group with haze has, and their types.
HAZE_INPUTS = {"View Distance": "Float", "Haze Amount": "Float", "Haze": "Color", "World Known": "Float"}


def turned_to_terrain(m: Nodes, vector: Socket) -> Socket:
    """Return a vector of the world along the terrain's axes, in its metres."""
    return m.vector(*(m.apply("dot", m.stored(axis)["Vector"], vector) for axis in air.AXES))


def point_in_terrain(m: Nodes, point: Socket) -> Socket:
    """Return a point of the world in the terrain's space."""
    return turned_to_terrain(m, point - m.stored(air.ORIGIN)["Vector"])


def cloud_veil(tree: NodeBuilder, ray: Ray) -> Veil:
    """Return the clouds on a ray. Each of a pixel's samples has a heading of its own, and so other places."""
    m = Nodes(tree)
    return clouds.clouds(m, ray, clouds.crossing(m, ray), m.apply("random", ray.heading))


def behind(tree: NodeBuilder, shader: Socket, veil: Veil) -> Socket:
    """Return a shader behind a veil."""
    return tree.mix_shaders(shader, tree.add("Emission", {"Color": veil.color}).output, veil.opacity)


def _share_of(veil: Veil, share: Socket) -> Veil:
    return veil._replace(opacity=veil.opacity * share)


def _in_turn(m: Nodes, furthest: Veil, *nearer: Veil) -> Veil:
    """Return the one veil that looks like several, each in front of the one before."""
    opacity, colour = furthest
    for veil in nearer:
        opacity = m.mix(opacity, 1.0, veil.opacity)
        colour = m.mix(colour, veil.color, veil.opacity / opacity)
    return Veil(opacity, colour)


def new_group_with_haze(
    name: str, inputs: dict[str, str], outputs: dict[str, str]
) -> tuple[NodeBuilder, dict[str, Socket]]:
    """Do `NodeBuilder.new_group` for a group that has the `HAZE_INPUTS`."""
    tree, sockets = NodeBuilder.new_group(name, inputs, outputs)
    tree.tree.interface.items_tree["Haze Amount"].default_value = 1.0
    return tree, sockets


@shared_group("air")
def ensure_haze_group() -> bpy.types.NodeTree:
    """Return the group that puts any shader behind the haze, the fog, the clouds and any water.

    Under a world that Karst does not know, the haze is a mirror of the sky. Under a known one it glows,
    and that mirror is free to add a sheen. With "Use Plain Color", a diffuse surface of that colour stands
    in for the shader wherever clouds may lie in front. Cycles then samples no clouds for any other ray.
    """
    types = {"Shader": "Shader", "Sky": "Float"} | HAZE_INPUTS
    types |= {"Sheen": "Float", "Normal": "Vector", "Roughness": "Float"}
    types |= {"Use Plain Color": "Float", "Plain Color": "Color"}
    tree, inputs = new_group_with_haze("Karst Haze", types, {"Shader": "Shader"})
    tree.tree.interface.items_tree["Sky"].default_value = 1.0
    m, sky = Nodes(tree), inputs["Sky"]
    has_sky = m.stored(air.HAS_SKY)["Fac"]
    is_known = tree.math("MAXIMUM", inputs["World Known"], has_sky)  # so the group needs no input set
    geometry, path = tree.add("NewGeometry"), tree.add("LightPath")
    to_eye = geometry["Incoming"]
    # An object of plants can lengthen the View Distance of the materials that it shares.
    own_distance = tree.attribute(meshes.VIEW_DISTANCE, "INSTANCER")["Fac"]
    view_distance = tree.math("MAXIMUM", inputs["View Distance"], own_distance)

    level_distance = tree.add("CameraData")["View Distance"] * tree.math("LENGTH", to_eye * (1, 1, 0))
    painted = haze.painted_opacity(m, level_distance / view_distance, sky)

    backwards = turned_to_terrain(m, to_eye)
    metres = tree.math("LENGTH", backwards)  # in a unit of the world
    eye = point_in_terrain(m, geometry["Position"]) + backwards * path["Ray Length"]
    ray = Ray(eye, backwards / (metres * -1), path["Ray Length"] * metres)
    reach = haze.reach(m, ray, view_distance * metres)
    far_ray = ray._replace(length=reach.length)
    veil = haze.veil(m, far_ray, reach.edge)
    daylit = haze.daylit(m, ray, sky)

    # Glossy rays count too, since water must not mirror what the haze hides.
    is_seen = tree.math("MAXIMUM", path["Is Camera Ray"], path["Is Glossy Ray"] * is_known)
    amount = is_seen * inputs["Haze Amount"]
    opacity = m.mix(painted, veil.opacity * daylit, m.air("is_physical")) * amount
    tint = 1 - m.air("tint_loss")

    # The mirror shows the sky just above the horizon, on the open side that the camera is on.
    to_sky = tree.math("NORMALIZE", tree.math("MAXIMUM", to_eye, (-1, -1, 0)) + (0, 0, 0.2))  # noqa: RUF005
    facing = tree.math("NORMALIZE", (to_eye + to_sky) * (1 - is_known) + inputs["Normal"] * is_known)
    mirror = tree.glossy(m.mix(tint, (1, 1, 1), is_known), inputs["Roughness"] * is_known, facing)
    shader = tree.mix_shaders(inputs["Shader"], mirror, tree.mix(opacity, inputs["Sheen"], is_known))
    glow = Veil(opacity * is_known, m.mix(inputs["Haze"] * tint, veil.color, has_sky))
    cloud_share = amount * daylit * has_sky * (1 - m.air("is_clear"))
    cloud = _share_of(cloud_veil(tree, far_ray), cloud_share)
    water = _share_of(haze.under_water(m, ray, sky), amount * (1 - m.air("is_clear")))

    # Cycles skips the side of a Mix Shader that does not count, but only if the sides share no shader.
    use_plain = inputs["Use Plain Color"]
    shader = behind(tree, shader, _in_turn(m, glow, _share_of(cloud, 1 - use_plain), water))
    plain = tree.add("BsdfDiffuse", {"Color": inputs["Plain Color"], "Normal": inputs["Normal"]}).output
    clouded = behind(tree, plain, _in_turn(m, glow, cloud, water))
    meets_layer = m.apply("greater", clouds.crossing(m, far_ray).length * cloud_share, 0.0)
    return tree.finish_group({"Shader": tree.mix_shaders(shader, clouded, meets_layer * use_plain)})
