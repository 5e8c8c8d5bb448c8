"""Compiles the GLSL, with the figures of `core/look.py` as its constants."""

from functools import cache
from pathlib import Path
from typing import Any

import gpu

from ..core import look

FIGURES = (
    "FINE_TILING",
    "COARSE_TILING",
    "PATCH_TILING",
    "RAGGED_UP",
    "RAGGED_SNOW",
    "WIDE_TONE",
    "HAZE",
    "LAMP_REACH",
    "TORCH_GAIN",
    "FLAME_GLOW",
    "BLOCK_TONE",
    "BLOCK_RELIEF",
    "BLOCK_EDGE",
    "BLOCK_EDGE_WIDTH",
)
# `torch` has the occlusion as its fourth value.
ATTRIBUTES = {
    "position": "VEC3",
    "normal": "VEC3",
    "sky": "FLOAT",
    "depth": "FLOAT",
    "paint": "VEC4",
    "torch": "VEC4",
    "to_torch": "VEC4",
}
SHADOWS = ("near_shadow", "middle_shadow", "far_shadow")


def _source(*names: str) -> str:
    return "\n".join(Path(__file__).with_name(f"{name}.glsl").read_text(encoding="utf-8") for name in names)


def _literal(value: Any) -> str:
    if isinstance(value, look.Layer):
        return ", ".join(map(_literal, (value.dark, value.light, value.dry)))
    if isinstance(value, tuple):
        return f"vec{len(value)}({', '.join(map(_literal, value))})"
    return repr(float(value))


def _constants() -> str:
    constants = {name: getattr(look, name) for name in FIGURES}
    constants |= look.RAMPS | look.LAYERS
    constants["relief"] = tuple(layer.relief for layer in look.LAYERS.values())
    defines = [f"#define {name.upper()} {_literal(value)}\n" for name, value in constants.items()]
    return "".join(defines)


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


def _compiled(info: gpu.types.GPUShaderCreateInfo, name: str, *parts: str) -> gpu.types.GPUShader:
    info.fragment_out(0, "VEC4", "pixel_colour")  # "fragment" is a keyword in Metal
    info.vertex_source(_constants() + _source(f"{name}.vert"))
    info.fragment_source(_constants() + _source("common", *parts, f"{name}.frag"))
    return gpu.shader.create_from_info(info)


@cache
def terrain() -> gpu.types.GPUShader:
    """`offset` is the mesh's origin, and the size of its blocks or else 0."""
    info = _info(ATTRIBUTES, ATTRIBUTES | {"to_torch": "VEC3", "blocks": "VEC3"})
    info.push_constant("VEC4", "offset")
    info.push_constant("FLOAT", "has_copy")
    info.sampler(0, "FLOAT_2D", "patterns")
    for slot, name in enumerate(SHADOWS, 1):
        info.sampler(slot, "DEPTH_2D", name)
    if hasattr(info, "depth_write"):  # from Blender 4.5
        info.depth_write("ANY")
    return _compiled(info, "terrain", "surface", "sunlight")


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
    return _compiled(_info({"position": "VEC2"}, {"position": "VEC3"}), "sky")
