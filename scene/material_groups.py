"""The node groups that feed the rules of `core/shading`, and that light their result."""

from collections.abc import Mapping

import bpy

from ..core import look
from ..core.shading.cover import Spot
from ..core.shading.ground import ground
from ..core.shading.materials import MATERIALS, Climate, Materials
from ..core.shading.water import water as water_rule
from . import meshes
from .nodes import ROLE, Socket, Tree, shared
from .rule_nodes import Nodes, title

PICTURES = "karst_pictures"  # a property of a surface group: the user's images that it reads
AIR = {"View Distance": "Float", "Haze Amount": "Float", "Haze": "Color", "World Known": "Float"}


@shared
def block_tone() -> bpy.types.NodeTree:
    tree, (at, normal) = Tree.group(
        "Karst Block Tone", {"Blocks": "Vector", "Normal": "Vector"}, {"Tone": "Float"}
    )
    within = tree.node("SeparateXYZ", tree.math("ABSOLUTE", tree.math("FRACTION", at) - 0.5))
    facing = tree.node("SeparateXYZ", normal)
    x, y, z = (
        0.5 - within[axis] + tree.math("GREATER_THAN", tree.math("ABSOLUTE", facing[axis]), limit)
        for axis, limit in enumerate((0.9, 0.9, 0.1))
    )
    edge = 1 - tree.ramp((0.0, look.BLOCK_EDGE_WIDTH), tree.math("MINIMUM", x, tree.math("MINIMUM", y, z)))
    sides_only = tree.node("CombineXYZ", 1.0, 1.0, tree.math("LESS_THAN", facing[2], 0.1))[0]
    random = tree.node("TexWhiteNoise", tree.math("FLOOR", (at - normal * 0.02) * sides_only))[0]
    return tree.finish_group(((random - 0.5) * look.BLOCK_TONE + 1) * (1 - edge * look.BLOCK_EDGE))


def _position(tree: Tree, units: Socket) -> Socket:
    return tree.node("TexCoord")[3] / units + tree.attribute(meshes.ORIGIN, "OBJECT")[1]


def _to_world(tree: Tree, normal: Socket) -> Socket:
    return tree.node(
        "VectorTransform", normal, vector_type="NORMAL", convert_from="OBJECT", convert_to="WORLD"
    )[0]


def reads(group: bpy.types.NodeTree, images: Mapping[str, bpy.types.Image]) -> bool:
    return group.get(ROLE) == "surface" and dict(group[PICTURES]) == images


def surface(images: Mapping[str, bpy.types.Image]) -> bpy.types.NodeTree:
    """A shader group has no socket for an image, so each set of them has a group of its own."""
    if group := next((group for group in bpy.data.node_groups if reads(group, images)), None):
        return group
    inputs = {title(name): "Float" for name in ("units_per_metre", *Climate._fields)}
    inputs |= {
        title(f"{name} {part}"): kind
        for part, kind in (("color", "Color"), ("size", "Float"))
        for name in MATERIALS
    }
    tree, (units, *values) = Tree.group(
        "Karst Surface", inputs, {"Color": "Color", "Normal": "Vector", "Roughness": "Float"}
    )
    climate, colours, sizes = (
        values[: -2 * len(MATERIALS)],
        values[-2 * len(MATERIALS) : -len(MATERIALS)],
        values[-len(MATERIALS) :],
    )
    block_size = tree.attribute(meshes.BLOCK_SIZE, "OBJECT")[2]
    is_blocks = tree.math("GREATER_THAN", block_size, 0.0)
    flat = tree.node("VectorTransform", tree.node("NewGeometry")[3], vector_type="NORMAL")[0]
    normal = tree.math("NORMALIZE", tree.attribute(meshes.NORMAL)[1] + flat * is_blocks)
    depth, sky, marks = tree.attribute("depth")[2], tree.attribute("sky")[2], tree.attribute(meshes.MARKS)[1]
    result = ground(
        Nodes(tree, images),
        Spot(_position(tree, units), normal, depth, sky, marks),
        Materials(*(tree.attribute(f"{meshes.PAINT}{name}")[2] for name in MATERIALS)),
        Climate(*climate),
        Materials(*colours),
        Materials(*sizes),
    )
    tone = tree.node(
        "Group", tree.node("TexCoord")[3] / (units * block_size), normal, node_tree=block_tone()
    )[0]
    facing = normal + (result.normal - normal) * tree.mix(1.0, look.BLOCK_RELIEF, is_blocks)
    group = tree.finish_group(
        result.color * tree.mix(1.0, tone, is_blocks), _to_world(tree, facing), result.roughness
    )
    group[ROLE], group[PICTURES] = "surface", dict(images)
    return group


@shared
def air() -> bpy.types.NodeTree:
    """Puts any shader behind the haze. Under a known world, its mirror is free to add a sheen."""
    inputs = (
        {"Shader": "Shader", "Sky": "Float"}
        | AIR
        | {"Sheen": "Float", "Normal": "Vector", "Roughness": "Float"}
    )
    tree, (shader, sky, view_distance, amount, haze, world_known, sheen, normal, roughness) = Tree.group(
        "Karst Haze", inputs, {"Shader": "Shader"}
    )
    tree.tree.interface.items_tree["Sky"].default_value = 1.0
    incoming = tree.node("NewGeometry")[4]
    level = tree.math("MULTIPLY", incoming, (1, 1, 0))
    view_distance = tree.math("MAXIMUM", view_distance, tree.attribute(meshes.VIEW_DISTANCE, "INSTANCER")[2])
    distance = tree.node("CameraData")[2] * tree.math("LENGTH", level) / view_distance
    clear = (1 - tree.ramp(look.FOG, distance)) * tree.math("EXPONENT", distance * sky * -look.HAZE)
    path = tree.node("LightPath")  # water must not mirror what the haze hides
    fog = (1 - clear) * tree.math("MAXIMUM", path[0], path[3] * world_known) * amount
    # Under a sky that Karst does not know, the haze mirrors it, from the open side that the camera is on.
    to_sky = tree.math(
        "NORMALIZE", tree.math("ADD", tree.math("MAXIMUM", incoming, (-1, -1, 0)), (0, 0, 0.2))
    )
    facing = tree.math("NORMALIZE", (incoming + to_sky) * (1 - world_known) + normal * world_known)
    mirror = tree.node("BsdfAnisotropic", (1, 1, 1), roughness * world_known, Normal=facing)[0]
    mirroring = tree.node("MixShader", tree.mix(fog, sheen, world_known), shader, mirror)[0]
    return tree.finish_group(
        tree.node("MixShader", fog * world_known, mirroring, tree.node("Emission", haze)[0])[0]
    )


@shared
def water() -> bpy.types.NodeTree:
    inputs = {"Units Per Metre": "Float", "Water Color": "Color", "Clarity": "Float", "Waves": "Float"}
    tree, (units, colour, clarity, waves, *haze) = Tree.group(
        "Karst Water Surface", inputs | AIR, {"Shader": "Shader"}
    )
    to_eye = tree.node("VectorTransform", tree.node("NewGeometry")[4], vector_type="NORMAL")[0]
    seen = water_rule(
        Nodes(tree), _position(tree, units), to_eye, tree.attribute("depth")[2], colour, clarity, waves
    )
    sky, shown, normal = (
        tree.attribute("sky")[2],
        tree.attribute("occlusion")[2],
        _to_world(tree, seen.normal),
    )
    body = tree.node("BsdfDiffuse", seen.color * sky)[0]
    mirror = tree.node("BsdfAnisotropic", sky * 0.8 + 0.2, waves * 0.16 + 0.04, Normal=normal)[0]
    covered = 1 - (1 - seen.opacity) * (1 - seen.reflection)
    solid = tree.node(
        "Group",
        tree.node("MixShader", seen.reflection / covered, body, mirror)[0],
        sky,
        *haze,
        node_tree=air(),
    )[0]
    # It casts no shadow, as the body's colour already stands for the light that the bed loses.
    covered = covered * shown * (1 - tree.node("LightPath")[1])
    return tree.finish_group(tree.node("MixShader", covered, tree.node("BsdfTransparent")[0], solid)[0])


@shared
def shading() -> bpy.types.NodeTree:
    """The same ground for both engines, since only Cycles finds out for itself that a cave is dark."""
    inputs = {"Color": "Color", "Normal": "Vector", "Roughness": "Float", "World Light": "Color"}
    tree, (colour, normal, roughness, world_light, *haze) = Tree.group(
        "Karst Shading", inputs | AIR, {"Cycles": "Shader", "EEVEE": "Shader"}
    )
    sky, world_known = tree.attribute("sky")[2], haze[-1]

    # EEVEE lights a cave with the whole world, so the share that the rock blocks is taken off again.
    # Rough, dense glass turned over gets the same light from the world, and none from a lamp without
    # transmission. So it measures an uneven world, and lamps in caves still work.
    measured = tree.node(
        "ShaderToRGB", tree.node("BsdfRefraction", (1, 1, 1), 1.0, 10.0, Normal=normal * -1.0)[0]
    )[0]
    # Without the black closure, Blender 4.3 takes the white one for glass too.
    white, black = (
        tree.node("BsdfDiffuse", (1, 1, 1), Normal=normal)[0],
        tree.node("BsdfTranslucent", (0, 0, 0))[0],
    )
    received = tree.node("ShaderToRGB", tree.node("AddShader", white, black)[0])[0]
    openness = tree.math("POWER", sky, 1.5) * tree.attribute("occlusion")[2]
    corrected = tree.math(
        "MAXIMUM", received - tree.mix(measured, world_light, world_known) * (1 - openness), 0.0
    )
    sheen = tree.node("BsdfAnisotropic", (1, 1, 1), roughness, Normal=normal)[0]
    traced = tree.node("MixShader", look.SHEEN, tree.node("BsdfDiffuse", colour, Normal=normal)[0], sheen)[0]
    emitted = tree.node("Emission", colour * corrected)[0]
    return tree.finish_group(
        tree.node("Group", traced, sky, *haze, node_tree=air())[0],
        # With a second glossy node, Blender 4.3 takes the white closure for glass again, and loses the sun.
        tree.node("Group", emitted, sky, *haze, openness * look.SHEEN, normal, roughness, node_tree=air())[0],
    )
