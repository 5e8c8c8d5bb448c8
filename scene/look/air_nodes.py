"""The nodes that put a shader behind the air, in the space of the terrain whose air the scene holds."""

import bpy

from ...core.air import clouds, haze
from ...core.air.haze import Ray, Veil
from ..blender import meshes
from ..blender.node_groups import shared_group
from ..blender.nodes import NodeBuilder, Operand, Socket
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


def behind(tree: NodeBuilder, shader: Socket, veil: Veil, amount: Operand) -> Socket:
    """Return a shader behind some share of a veil."""
    glow = tree.add("Emission", {"Color": veil.color}).output
    return tree.mix_shaders(shader, glow, veil.opacity * amount)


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
    and that mirror is free to add a sheen.
    """
    types = {"Shader": "Shader", "Sky": "Float"} | HAZE_INPUTS
    types |= {"Sheen": "Float", "Normal": "Vector", "Roughness": "Float"}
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
    shader = behind(tree, shader, Veil(opacity, m.mix(inputs["Haze"] * tint, veil.color, has_sky)), is_known)
    shows_clouds = has_sky * m.air("has_clouds") * (1 - m.air("is_clear"))
    shader = behind(tree, shader, cloud_veil(tree, far_ray), amount * daylit * shows_clouds)
    shader = behind(tree, shader, haze.under_water(m, ray, sky), amount * (1 - m.air("is_clear")))
    return tree.finish_group({"Shader": shader})
