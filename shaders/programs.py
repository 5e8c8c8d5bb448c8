"""Compiles the GLSL, with the figures of `core/shading/constants.py` as its constants."""

import math
from functools import cache, lru_cache
from pathlib import Path

import gpu

from ..core.mesh import attributes as mesh_attributes
from ..core.shading import constants
from ..core.shading.materials import MATERIALS, Climate
from ..core.shading.maths import BOX_BLEND
from ..core.shading.patterns import PICTURES
from . import failures, rules


def input_names(attribute: str) -> list[str]:
    """Return the vertex inputs that carry one of a mesh's attributes, with up to four channels each."""
    count = math.ceil(mesh_attributes.ATTRIBUTES[attribute].channels / 4)
    return [attribute, *(f"{attribute}_{number}" for number in range(1, count))]


# Vertex inputs and their types. First those for the table of attributes, which only pass through.
_PASSED = {
    name: "FLOAT" if attribute.channels == 1 else "VEC4"
    for key, attribute in mesh_attributes.ATTRIBUTES.items()
    for name in input_names(key)
}
# `torch` has the occlusion as its fourth value.
ATTRIBUTES = {
    "position": "VEC3",
    "normal": "VEC3",
    "sky": "FLOAT",
    "torch": "VEC4",
    "to_torch": "VEC4",
} | _PASSED
CLIMATE_ROWS = math.ceil(len(Climate._fields) / 4)  # of four values, in the uniform buffer
MAX_PICTURES = 11  # of the user's: what is left of the 16 samplers that every GPU has
SHADOWS = ("near_shadow", "middle_shadow", "far_shadow")


def _source(*names: str) -> str:
    return "\n".join(Path(__file__).with_name(f"{name}.glsl").read_text(encoding="utf-8") for name in names)


def _constants() -> str:
    values = {name: value for name, value in vars(constants).items() if name.isupper()}
    values["BOX_BLEND"] = BOX_BLEND
    return "".join(f"#define {name} {rules.literal(value)}\n" for name, value in values.items())


def _info(
    attributes: dict[str, str], varyings: dict[str, str], *, has_frame: bool = True
) -> gpu.types.GPUShaderCreateInfo:
    info, interface = gpu.types.GPUShaderCreateInfo(), gpu.types.GPUStageInterfaceInfo("karst_interface")
    for slot, (name, kind) in enumerate(attributes.items()):
        info.vertex_in(slot, kind, name)
    for name, kind in varyings.items():
        interface.smooth(kind, f"v_{name}")
    info.vertex_out(interface)
    if has_frame:
        frame = _source("frame").replace("CLIMATE_ROWS", str(CLIMATE_ROWS))
        info.typedef_source(frame.replace("MATERIAL_COUNT", str(len(MATERIALS))))
        info.uniform_buf(0, "Frame", "frame")
    return info


def _compiled(
    info: gpu.types.GPUShaderCreateInfo, name: str, code: str = "", vertex_code: str = ""
) -> gpu.types.GPUShader:
    info.fragment_out(0, "VEC4", "pixel_colour")  # "fragment" is a keyword in Metal
    info.vertex_source(_constants() + vertex_code + _source(f"{name}.vert"))
    info.fragment_source(_constants() + _source("common") + code + _source(f"{name}.frag"))
    return failures.compiled(name, lambda: gpu.shader.create_from_info(info))


def _lit_info(
    attributes: dict[str, str], varyings: dict[str, str], pictures: tuple[str, ...]
) -> gpu.types.GPUShaderCreateInfo:
    info = _info(attributes, varyings)
    info.push_constant("VEC4", "offset")
    for slot, name in enumerate((*SHADOWS, *pictures)):
        info.sampler(slot, "DEPTH_2D" if name in SHADOWS else "FLOAT_2D", name)
    return info


@lru_cache(maxsize=8)
def terrain(pictures: tuple[str, ...]) -> gpu.types.GPUShader:
    """For the user's pictures. `offset` is the mesh's origin, and the size of its blocks or else 0."""
    info = _lit_info(ATTRIBUTES, ATTRIBUTES | {"to_torch": "VEC3", "blocks": "VEC3"}, PICTURES + pictures)
    info.push_constant("VEC2", "nudge")  # across the view, which reaches from -1 to 1
    code = rules.air_function() + _source("surface", "sunlight", "air")
    code += rules.ground_function(pictures) + rules.block_function()
    assignments = " ".join(f"v_{name} = {name};" for name in _PASSED)
    return _compiled(info, "terrain", code, f"{_source('depth')}void pass_attributes() {{ {assignments} }}\n")


@cache
def water() -> gpu.types.GPUShader:
    attributes = {name: ATTRIBUTES[name] for name in ("position", "sky", "depth", "torch")}
    code = rules.air_function() + _source("sunlight", "air") + rules.water_function() + rules.sky_function()
    return _compiled(_lit_info(attributes, attributes, PICTURES[:1]), "water", code, _source("depth"))


@cache
def shadow() -> gpu.types.GPUShader:
    """`offset` is the mesh's origin, and which square is drawn."""
    info = _info({"position": "VEC3"}, {"position": "VEC3"})
    info.push_constant("VEC4", "offset")
    return _compiled(info, "shadow")


@cache
def flame() -> gpu.types.GPUShader:
    info = _info(
        {"position": "VEC3", "corner": "VEC2", "colour": "VEC3"}, {"corner": "VEC2", "colour": "VEC3"}
    )
    info.push_constant("VEC4", "offset")
    return _compiled(info, "flame")


@cache
def backdrop() -> gpu.types.GPUShader:
    info = _info({"position": "VEC2"}, {"place": "VEC2"}, has_frame=False)
    info.sampler(0, "FLOAT_2D", "picture")
    return _compiled(info, "backdrop")


@cache
def sky() -> gpu.types.GPUShader:
    info = _info({"position": "VEC2"}, {"position": "VEC3"})
    info.sampler(0, "FLOAT_2D", PICTURES[0])
    return _compiled(info, "sky", rules.sky_function())
