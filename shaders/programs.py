"""Compiles the GLSL, with the figures of `core/look.py` as its constants."""

from functools import cache, lru_cache
from pathlib import Path

import gpu

from ..core import look
from ..core.shading.maths import BOX_BLEND
from ..core.shading.patterns import PICTURES
from . import failures, rules

# `torch` has the occlusion as its fourth value.
ATTRIBUTES = {
    "position": "VEC3",
    "normal": "VEC3",
    "sky": "FLOAT",
    "depth": "FLOAT",
    "marks": "VEC4",
    "torch": "VEC4",
    "to_torch": "VEC4",
    "paint": "VEC4",
    "more_paint": "VEC4",
}
MAX_PICTURES = 11  # of the user's: what is left of the 16 samplers that every GPU has
SHADOWS = ("near_shadow", "middle_shadow", "far_shadow")


def _source(*names: str) -> str:
    return "\n".join(Path(__file__).with_name(f"{name}.glsl").read_text(encoding="utf-8") for name in names)


def _constants() -> str:
    constants = {name: value for name, value in vars(look).items() if name.isupper()} | {
        "BOX_BLEND": BOX_BLEND
    }
    return "".join(f"#define {name} {rules.literal(value)}\n" for name, value in constants.items())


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
        info.typedef_source(_source("frame"))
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
    code = _source("surface", "sunlight", "air") + rules.ground_function(pictures)
    return _compiled(info, "terrain", code, _source("depth"))


@cache
def water() -> gpu.types.GPUShader:
    attributes = {name: ATTRIBUTES[name] for name in ("position", "sky", "depth", "torch")}
    code = _source("sunlight", "air") + rules.water_function() + rules.sky_function()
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
