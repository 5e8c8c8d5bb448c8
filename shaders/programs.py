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
)
ATTRIBUTES = {"position": "VEC3", "normal": "VEC3", "sky": "FLOAT", "depth": "FLOAT", "paint": "VEC4"}


def _source(*names: str) -> str:
    return "\n".join(Path(__file__).with_name(f"{name}.glsl").read_text(encoding="utf-8") for name in names)


def _literal(value: Any) -> str:
    if isinstance(value, look.Layer):
        return ", ".join(map(_literal, (value.dark, value.light, value.dry)))
    if isinstance(value, tuple):
        return f"vec{len(value)}({', '.join(map(_literal, value))})"
    return repr(float(value))


def _prelude() -> str:
    constants = {name: getattr(look, name) for name in FIGURES}
    constants |= look.RAMPS | look.LAYERS | look.DAYLIGHT._asdict()
    constants["relief"] = tuple(layer.relief for layer in look.LAYERS.values())
    defines = [f"#define {name.upper()} {_literal(value)}\n" for name, value in constants.items()]
    return "".join(defines) + _source("ramp")


def _info(varyings: dict[str, str]) -> gpu.types.GPUShaderCreateInfo:
    info, interface = gpu.types.GPUShaderCreateInfo(), gpu.types.GPUStageInterfaceInfo("karst_interface")
    for name, kind in varyings.items():
        interface.smooth(kind, f"v_{name}")
    info.vertex_out(interface)
    info.typedef_source(_source("frame"))
    info.uniform_buf(0, "Frame", "frame")
    info.fragment_out(0, "VEC4", "pixel_colour")  # "fragment" is a keyword in Metal
    return info


@cache
def terrain(*, far: bool) -> gpu.types.GPUShader:
    info = _info(ATTRIBUTES)
    for slot, (name, kind) in enumerate(ATTRIBUTES.items()):
        info.vertex_in(slot, kind, name)
    info.push_constant("VEC4", "offset")
    info.sampler(0, "FLOAT_2D", "patterns")
    if far:
        info.define("FAR", "1")
        info.sampler(1, "FLOAT_2D", "coverage")
    if hasattr(info, "depth_write"):  # from Blender 4.5
        info.depth_write("ANY")
    info.vertex_source(_source("terrain.vert"))
    info.fragment_source(_prelude() + _source("surface", "terrain.frag"))
    return gpu.shader.create_from_info(info)


@cache
def sky() -> gpu.types.GPUShader:
    info = _info({"position": "VEC3"})
    info.vertex_in(0, "VEC2", "position")
    info.vertex_source(_source("sky.vert"))
    info.fragment_source(_prelude() + _source("sky.frag"))
    return gpu.shader.create_from_info(info)
