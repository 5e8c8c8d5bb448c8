"""The node groups of the terrain material. They follow `shaders/surface.glsl` formula by formula."""

from collections.abc import Callable
from functools import reduce, wraps

import bpy

from ..core import look, patterns
from ..core.look import RAMPS
from . import meshes
from .nodes import Socket, Tree

ROLE = "karst_role"  # finds our datablocks again, whatever they are renamed to


def _find(blocks: bpy.types.bpy_prop_collection, role: str) -> bpy.types.ID | None:
    return next((block for block in blocks if block.get(ROLE) == role), None)


def existing_texture() -> bpy.types.Image | None:
    return _find(bpy.data.images, "patterns")


def texture() -> bpy.types.Image:
    if (image := existing_texture()) is None:
        image = bpy.data.images.new("Karst Patterns", patterns.SIZE, patterns.SIZE, alpha=True, is_data=True)
        image.alpha_mode, image[ROLE] = "CHANNEL_PACKED", "patterns"
        image.pixels.foreach_set(patterns.paint().ravel())
        image.pack()
    return image


def _shared(make: Callable[[], bpy.types.NodeTree]) -> Callable[[], bpy.types.NodeTree]:
    """One copy of the group serves the whole file."""

    @wraps(make)
    def find_or_make() -> bpy.types.NodeTree:
        if (group := _find(bpy.data.node_groups, make.__name__)) is None:
            group = make()
            group[ROLE] = make.__name__
        return group

    return find_or_make


@_shared
def triplanar() -> bpy.types.NodeTree:
    tree, (position, normal) = Tree.group(
        "Karst Triplanar", {"Position": "Vector", "Normal": "Vector"}, {"Patterns": "Vector", "Snow": "Float"}
    )
    squares = normal * normal
    powers = squares * squares
    weights = tree.node("SeparateXYZ", powers / tree.math("DOT_PRODUCT", powers, (1, 1, 1)))
    x, y, z = tree.node("SeparateXYZ", position)
    views = [
        tree.node("TexImage", tree.node("CombineXYZ", *uv)[0], image=texture())
        for uv in ((y, z), (x, z), (x, y))
    ]
    return tree.finish_group(
        *(views[0][i] * weights[0] + views[1][i] * weights[1] + views[2][i] * weights[2] for i in (0, 1))
    )


@_shared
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


def _coverage(tree: Tree, up: Socket, depth: Socket, above_snow_line: Socket) -> dict[str, Socket]:
    return {
        "grass": tree.ramp(RAMPS["grass_up"], up) * (1 - tree.ramp(RAMPS["grass_depth"], depth)),
        "rock": tree.math(
            "MAXIMUM", 1 - tree.ramp(RAMPS["rock_up"], up), tree.ramp(RAMPS["rock_depth"], depth)
        ),
        "snow": tree.ramp(RAMPS["snow_height"], above_snow_line)
        * tree.ramp(RAMPS["snow_up"], up)
        * (1 - tree.ramp(RAMPS["grass_depth"], depth)),
    }


@_shared
def surface() -> bpy.types.NodeTree:
    tree, (units, snow_line) = Tree.group(
        "Karst Surface",
        {"Units per Metre": "Float", "Snow Line": "Float"},
        {"Color": "Color", "Normal": "Vector"},
    )
    position = tree.node("TexCoord")[3] / units + tree.attribute(meshes.ORIGIN, "OBJECT")[1]
    block_size, depth = tree.attribute(meshes.BLOCK_SIZE, "OBJECT")[2], tree.attribute("depth")[2]
    is_blocks = tree.math("GREATER_THAN", block_size, 0.0)
    flat = tree.node("VectorTransform", tree.node("NewGeometry")[3], vector_type="NORMAL")[0]
    normal = tree.math("NORMALIZE", tree.attribute(meshes.NORMAL)[1] + flat * is_blocks)

    def patterns_at(tiling: float) -> dict[str, Socket]:
        first_three, snow = tree.node("Group", position / tiling, normal, node_tree=triplanar())
        return dict(zip(look.LAYERS, [*tree.node("SeparateXYZ", first_three), snow], strict=True))

    fine, coarse, wide = map(patterns_at, (look.FINE_TILING, look.COARSE_TILING, look.PATCH_TILING))
    pattern = {name: (fine[name] + coarse[name]) * 0.5 for name in look.LAYERS}
    ragged = (pattern["rock"] + wide["rock"]) * 0.5 - 0.5
    up = tree.node("SeparateXYZ", normal)[2] - ragged * look.RAGGED_UP
    drift = (ragged + (wide["snow"] - 0.5) * 0.5) * look.RAGGED_SNOW
    above_snow_line = tree.node("SeparateXYZ", position)[2] - snow_line - drift
    dryness = tree.ramp(RAMPS["dry"], wide["snow"])

    def shade(name: str) -> tuple[Socket, Socket]:
        layer = look.LAYERS[name]
        tone = tree.ramp(RAMPS["contrast"], pattern[name] + (wide[name] - 0.5) * look.WIDE_TONE)
        height = (
            fine[name] * look.FINE_TILING
            + coarse[name] * look.COARSE_TILING
            + (wide[name] - 0.5) * look.PATCH_TILING
        )
        colour = tree.mix(layer.dark, layer.light, tone) * tree.mix((1, 1, 1), layer.dry, dryness)
        return colour, (height - (look.FINE_TILING + look.COARSE_TILING) / 2) * layer.relief

    layers = {name: shade(name) for name in look.LAYERS}
    colour, relief = layers["soil"]
    for name, share in _coverage(tree, up, depth, above_snow_line).items():
        colour, relief = tree.mix(colour, layers[name][0], share), tree.mix(relief, layers[name][1], share)
    paint = {name: tree.attribute(f"{meshes.PAINT}{name}")[2] for name in look.LAYERS}
    unpainted = 1 - reduce(Socket.__add__, paint.values())
    colour, relief = colour * unpainted, relief * unpainted
    for name, share in paint.items():
        colour, relief = colour + layers[name][0] * share, relief + layers[name][1] * share

    tone = tree.node(
        "Group", tree.node("TexCoord")[3] / (units * block_size), normal, node_tree=block_tone()
    )[0]
    colour = colour * tree.mix(1.0, tone, is_blocks)

    world_normal = tree.node(
        "VectorTransform", normal, vector_type="NORMAL", convert_from="OBJECT", convert_to="WORLD"
    )[0]
    bumped = tree.node(
        "Bump",
        tree.mix(1.0, look.BLOCK_RELIEF, is_blocks),
        Distance=units,
        Height=relief,
        Normal=world_normal,
    )[0]
    return tree.finish_group(colour, bumped)


@_shared
def shading() -> bpy.types.NodeTree:
    """The same ground for both engines, since only Cycles finds out for itself that a cave is dark."""
    inputs = {
        "Color": "Color",
        "Normal": "Vector",
        "View Distance": "Float",
        "Haze Amount": "Float",
        "Haze": "Color",
        "World Light": "Color",
        "World Known": "Float",
    }
    tree, (colour, normal, view_distance, haze_amount, haze, world_light, world_known) = Tree.group(
        "Karst Shading", inputs, {"Cycles": "Shader", "EEVEE": "Shader"}
    )
    sky, incoming = tree.attribute("sky")[2], tree.node("NewGeometry")[4]
    level = tree.math("MULTIPLY", incoming, (1, 1, 0))
    view_distance = tree.math("MAXIMUM", view_distance, tree.attribute(meshes.VIEW_DISTANCE, "OBJECT")[2])
    distance = tree.node("CameraData")[2] * tree.math("LENGTH", level) / view_distance
    clear = (1 - tree.ramp(RAMPS["fog"], distance)) * tree.math("EXPONENT", distance * sky * -look.HAZE)
    fog = (1 - clear) * tree.node("LightPath")[0] * haze_amount
    # Under a sky that Karst does not know, the haze mirrors it, from the open side that the camera is on.
    to_sky = tree.math(
        "NORMALIZE", tree.math("ADD", tree.math("MAXIMUM", incoming, (-1, -1, 0)), (0, 0, 0.2))
    )
    mirror = tree.node("BsdfAnisotropic", (1, 1, 1), 0.0, Normal=tree.math("NORMALIZE", incoming + to_sky))[0]
    air = tree.node("MixShader", world_known, mirror, tree.node("Emission", haze)[0])[0]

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
    grounds = tree.node("BsdfDiffuse", colour, Normal=normal)[0], tree.node("Emission", colour * corrected)[0]
    return tree.finish_group(*(tree.node("MixShader", fog, ground, air)[0] for ground in grounds))
