"""The node groups that feed the rules of `core/shading`, and that light their result."""

from collections.abc import Mapping

import bpy

from ...core.mesh.attributes import ATTRIBUTES
from ...core.shading import constants
from ...core.shading.blocks import block_tone
from ...core.shading.cover import ShadedPoint
from ...core.shading.fractures import broken_wall
from ...core.shading.geology import Bedding
from ...core.shading.ground import ground
from ...core.shading.materials import MATERIALS, Climate, Materials
from ...core.shading.water import WaterPoint, water
from ..blender import meshes
from ..blender.node_groups import ROLE, is_current, shared_group, store_structure
from ..blender.nodes import NodeBuilder, Operand, Socket
from . import relief_images
from .air_nodes import HAZE_INPUTS, ensure_haze_group, new_group_with_haze
from .rule_nodes import Nodes, title

SURFACE_ROLE = "surface"
SHADING_ROLE = "shading"
PICTURES = (
    "karst_pictures"  # a property of a surface group: the user's images that it reads, and any of relief
)
WHITE = (1, 1, 1)
BLACK = (0, 0, 0)


def _terrain_position(tree: NodeBuilder, units_per_metre: Socket) -> Socket:
    """Return the shaded point in the terrain's space, in metres."""
    from_origin = tree.add("TexCoord")["Object"] / units_per_metre
    return from_origin + tree.attribute(meshes.ORIGIN, "OBJECT")["Vector"]


def _normal_to_object(tree: NodeBuilder, normal: Socket) -> Socket:
    settings = {"vector_type": "NORMAL", "convert_from": "WORLD", "convert_to": "OBJECT"}
    return tree.add("VectorTransform", {"Vector": normal}, **settings).output


def _normal_to_world(tree: NodeBuilder, normal: Socket) -> Socket:
    settings = {"vector_type": "NORMAL", "convert_from": "OBJECT", "convert_to": "WORLD"}
    return tree.add("VectorTransform", {"Vector": normal}, **settings).output


def _behind_haze(
    tree: NodeBuilder, shader: Socket, sky: Socket, inputs: dict[str, Socket], **others: Operand
) -> Socket:
    """Return a shader as it looks through the haze. `inputs` are those of the group that is being made."""
    haze = {name: inputs[name] for name in HAZE_INPUTS}
    return tree.call(ensure_haze_group(), {"Shader": shader, "Sky": sky} | haze | others).output


def is_surface_for(group: bpy.types.NodeTree, images: Mapping[str, bpy.types.Image]) -> bool:
    """Return whether a group is one for the ground's surface that reads exactly these images."""
    return group.get(ROLE) == SURFACE_ROLE and dict(group[PICTURES]) == images


def ensure_surface_group(images: Mapping[str, bpy.types.Image]) -> bpy.types.NodeTree:
    """Return the group that gives the ground's colour, normal and roughness, and make it if need be.

    A shader group has no socket for an image, so each set of images has a group of its own.
    """
    for group in bpy.data.node_groups:
        if is_current(group) and is_surface_for(group, images):
            return group
    types = {title(name): "Float" for name in ("units_per_metre", *Climate._fields)}
    types |= {title(f"{name} color"): "Color" for name in MATERIALS}
    types |= {title(f"{name} size"): "Float" for name in MATERIALS}
    types |= {title(f"bedding {name}"): "Vector" for name in Bedding._fields}
    outputs = {"Color": "Color", "Normal": "Vector", "Roughness": "Float"}
    tree, inputs = NodeBuilder.new_group("Karst Surface", types, outputs)
    units = inputs["Units Per Metre"]

    block_size = tree.attribute(meshes.BLOCK_SIZE, "OBJECT")["Fac"]
    is_blocks = tree.math("GREATER_THAN", block_size, 0.0)
    # The normal attribute of blocks is zero, so they get their faces' own.
    flat_normal = _normal_to_object(tree, tree.add("NewGeometry")["True Normal"])
    depth = tree.attribute(*ATTRIBUTES["depth"].blender_names)["Fac"]
    marks = tree.attribute(*ATTRIBUTES["marks"].blender_names)["Vector"]
    smooth_normal = tree.attribute(meshes.NORMAL)["Vector"]
    bedding = Bedding(*(inputs[title(f"bedding {name}")] for name in Bedding._fields))
    walls = broken_wall(Nodes(tree), marks, smooth_normal, bedding.style).share
    jointed = tree.math("MAXIMUM", walls, depth * -1)  # which is negative on open, jointed rock
    flatness = tree.math("MAXIMUM", is_blocks, jointed)
    normal = tree.math("NORMALIZE", tree.mix(smooth_normal, flat_normal, flatness, data_type="VECTOR"))
    spot = ShadedPoint(
        _terrain_position(tree, units),
        normal,
        depth,
        tree.attribute("sky")["Fac"],
        marks,
    )
    if relief := images.get(relief_images.PICTURE):
        metres = tree.add("TexCoord")["Object"] / units
        normal, marks = relief_images.shade(tree, relief, metres, normal, spot.marks)
        spot = spot._replace(normal=normal, marks=marks)
    paint = Materials(*(tree.attribute(name)["Fac"] for name in ATTRIBUTES["paint"].blender_names))
    climate = Climate(*(inputs[title(name)] for name in Climate._fields))
    colours = Materials(*(inputs[title(f"{name} color")] for name in MATERIALS))
    sizes = Materials(*(inputs[title(f"{name} size")] for name in MATERIALS))
    look = ground(Nodes(tree, images), spot, paint, climate, colours, sizes, bedding, 0.0)

    position_in_blocks = tree.add("TexCoord")["Object"] / (units * block_size)
    # A render takes many samples in each pixel, so the blocks' edges need no blur of a pixel's width.
    tone = block_tone(Nodes(tree), position_in_blocks, normal, 0.0).tone
    facing = normal + (look.normal - normal) * tree.mix(1.0, constants.BLOCK_RELIEF, is_blocks)
    group = tree.finish_group(
        {
            "Color": look.color * tree.mix(1.0, tone, is_blocks),
            "Normal": _normal_to_world(tree, facing),
            "Roughness": look.roughness,
        }
    )
    group[ROLE] = SURFACE_ROLE
    group[PICTURES] = dict(images)
    if images:
        store_structure(group)
    return group


@shared_group("water")
def ensure_water_group() -> bpy.types.NodeTree:
    """Return the group that shades water."""
    types = {"Units Per Metre": "Float", "Water Color": "Color", "Clarity": "Float", "Waves": "Float"}
    tree, inputs = new_group_with_haze("Karst Water Surface", types | HAZE_INPUTS, {"Shader": "Shader"})
    geometry = tree.add("NewGeometry")
    upwards = _normal_to_object(tree, geometry["Normal"]) * (1 - 2 * geometry["Backfacing"])
    spot = WaterPoint(
        _terrain_position(tree, inputs["Units Per Metre"]),
        upwards,
        tree.attribute(*ATTRIBUTES["depth"].blender_names)["Fac"],
        tree.attribute(*ATTRIBUTES["marks"].blender_names)["Vector"],
    )
    # The scene's own properties need no keys, so a bake flows on any frame without Karst.
    frame, rate, base = (
        tree.attribute(name, "VIEW_LAYER")["Fac"] for name in ("frame_float", "render.fps", "render.fps_base")
    )
    look = water(
        Nodes(tree),
        spot,
        _normal_to_object(tree, geometry["Incoming"]),
        frame * base / rate,
        inputs["Water Color"],
        inputs["Clarity"],
        inputs["Waves"],
    )
    sky = tree.attribute("sky")["Fac"]
    body = tree.add("BsdfDiffuse", {"Color": look.color * sky}).output
    # In a cave the mirror keeps a fifth of its light, for torches. Waves blur it.
    brightness = sky * 0.8 + 0.2
    roughness = inputs["Waves"] * 0.16 + 0.04
    mirror = tree.glossy(brightness, roughness, _normal_to_world(tree, look.normal))
    coverage = 1 - (1 - look.opacity) * (1 - look.reflection)  # how much of the bed the two hide together
    opaque = _behind_haze(tree, tree.mix_shaders(body, mirror, look.reflection / coverage), sky, inputs)

    fade = tree.attribute("occlusion")["Fac"]  # water fades out where it ends in a cave
    # It casts no shadow, as the body's colour already stands for the light that the bed loses.
    alpha = coverage * fade * (1 - tree.add("LightPath")["Is Shadow Ray"])
    transparent = tree.add("BsdfTransparent").output
    return tree.finish_group({"Shader": tree.mix_shaders(transparent, opaque, alpha)})


def _as_colour(tree: NodeBuilder, shader: Socket) -> Socket:
    """Return the light that EEVEE gives a shader."""
    return tree.add("ShaderToRGB", {"Shader": shader})["Color"]


def sheltered_light(tree: NodeBuilder, normal: Socket, openness: Socket, world: tuple) -> Socket:
    """Return the light that EEVEE gives a white surface, less the share of the world's that rock blocks.

    `world` is the world's light, and 1 if that is known or 0 if it must be measured.
    """
    # Rough, dense glass with a flipped normal gets the same light from the world as the ground does, but none
    # from a lamp without transmission. So it measures an uneven world's light, and lamps in caves still work.
    glass = tree.add(
        "BsdfRefraction", {"Color": WHITE, "Roughness": 1.0, "IOR": 10.0, "Normal": normal * -1.0}
    )
    from_world = tree.mix(_as_colour(tree, glass.output), *world)
    white = tree.add("BsdfDiffuse", {"Color": WHITE, "Normal": normal}).output
    # Without the black closure, Blender 4.3 takes the white one for glass too.
    black = tree.add("BsdfTranslucent", {"Color": BLACK}).output
    received = _as_colour(tree, tree.add("AddShader", {"Shader": white, "Shader_001": black}).output)
    return tree.math("MAXIMUM", received - from_world * (1 - openness), 0.0)


@shared_group(SHADING_ROLE)
def ensure_shading_group() -> bpy.types.NodeTree:
    """Return the group that lights the ground alike in both engines.

    Only Cycles finds out for itself that a cave is dark. EEVEE lights it with the whole world, so there the
    share that the rock blocks is taken off again.
    """
    types = {"Color": "Color", "Normal": "Vector", "Roughness": "Float", "World Light": "Color"}
    tree, inputs = new_group_with_haze(
        "Karst Shading", types | HAZE_INPUTS, {"Cycles": "Shader", "EEVEE": "Shader"}
    )
    colour = inputs["Color"]
    normal = inputs["Normal"]
    roughness = inputs["Roughness"]
    sky = tree.attribute("sky")["Fac"]

    openness = tree.math("POWER", sky, 1.5) * tree.attribute("occlusion")["Fac"]
    corrected = sheltered_light(tree, normal, openness, (inputs["World Light"], inputs["World Known"]))
    emitted = tree.add("Emission", {"Color": colour * corrected}).output
    # With a second glossy node, Blender 4.3 takes the white closure for glass again, and loses the sun.
    sheen = {"Sheen": openness * constants.SHEEN, "Normal": normal, "Roughness": roughness}
    for_eevee = _behind_haze(tree, emitted, sky, inputs, **sheen)

    diffuse = tree.add("BsdfDiffuse", {"Color": colour, "Normal": normal}).output
    with_sheen = tree.mix_shaders(diffuse, tree.glossy(WHITE, roughness, normal), constants.SHEEN)
    # Cycles skips the side of a Mix Shader that does not count, so bounced light needs no air and no relief.
    plain = tree.add("BsdfDiffuse", {"Color": colour}).output
    is_bounced = tree.add("LightPath")["Is Diffuse Ray"]
    for_clouds: dict[str, Operand] = {"Use Plain Color": 1.0, "Plain Color": colour, "Normal": normal}
    for_cycles = tree.mix_shaders(
        _behind_haze(tree, with_sheen, sky, inputs, **for_clouds), plain, is_bounced
    )
    return tree.finish_group({"Cycles": for_cycles, "EEVEE": for_eevee})
