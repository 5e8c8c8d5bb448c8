"""Compiles the GLSL, with the values of `core/shading/constants.py` defined as its constants."""

import math
from functools import cache, lru_cache
from pathlib import Path

import gpu

from ..core.air.weather import Air
from ..core.mesh import attributes as mesh_attributes
from ..core.shading import constants
from ..core.shading.materials import MATERIALS, Climate
from ..core.shading.maths import BOX_BLEND
from ..core.shading.patterns import PICTURES
from . import air_rules, failures, rules


def input_names(attribute: str) -> list[str]:
    """Return the vertex inputs that carry one of a mesh's attributes, with up to four channels each."""
    count = math.ceil(mesh_attributes.ATTRIBUTES[attribute].channels / 4)
    return [attribute, *(f"{attribute}_{number}" for number in range(1, count))]


# The vertex inputs for the mesh's table of attributes, and their types. The vertex shader only hands them on.
_PASSED_THROUGH = {
    name: "FLOAT" if attribute.channels == 1 else "VEC4"
    for key, attribute in mesh_attributes.ATTRIBUTES.items()
    for name in input_names(key)
}
# All vertex inputs of the ground, and their types.
VERTEX_INPUTS = {
    "position": "VEC3",
    "normal": "VEC3",
    "sky": "FLOAT",
    "torch": "VEC4",  # its colour, and then the occlusion
    "to_torch": "VEC4",
} | _PASSED_THROUGH
_PLANT_INPUTS = {"position": "VEC3", "colour": "VEC4", "translucency": "FLOAT"}
_PLANT_VARYINGS = _PLANT_INPUTS | {"colour": "VEC3", "sky": "FLOAT", "torch": "VEC3"}
CLIMATE_ROWS = math.ceil(len(Climate._fields) / 4)  # of four values, in the uniform buffer
AIR_PICTURES = ("land", "clouds")  # those of Karst's own that the air reads
MAX_PICTURES = 10  # of the user's: what Karst's own leave of the 16 samplers that every GPU has


def _read_glsl(*names: str) -> str:
    """Return the joined text of some of this folder's .glsl files."""
    return "\n".join(Path(__file__).with_name(f"{name}.glsl").read_text(encoding="utf-8") for name in names)


def _defines() -> str:
    """Return a #define line for each constant that the GLSL shares with Python."""
    values = {name: value for name, value in vars(constants).items() if name.isupper()}
    values["BOX_BLEND"] = BOX_BLEND
    return "".join(f"#define {name} {rules.literal(value)}\n" for name, value in values.items())


def _make_info(
    inputs: dict[str, str], varyings: dict[str, str], *, has_frame: bool = True
) -> gpu.types.GPUShaderCreateInfo:
    """Start a shader's description, from the names and types of its vertex inputs and its varyings.

    A varying's name gets "v_" in front. With `has_frame`, the shader has the uniform buffer of frame.glsl.
    """
    info = gpu.types.GPUShaderCreateInfo()
    interface = gpu.types.GPUStageInterfaceInfo("karst_interface")
    for slot, (name, kind) in enumerate(inputs.items()):
        info.vertex_in(slot, kind, name)
    for name, kind in varyings.items():
        interface.smooth(kind, f"v_{name}")
    info.vertex_out(interface)
    if has_frame:
        frame = _read_glsl("frame").replace("CLIMATE_ROWS", str(CLIMATE_ROWS))
        frame = frame.replace("AIR_ROWS", str(len(Air._fields)))
        info.typedef_source(frame.replace("MATERIAL_COUNT", str(len(MATERIALS))))
        info.uniform_buf(0, "Frame", "frame")
    return info


def _make_lit_info(
    inputs: dict[str, str], varyings: dict[str, str], pictures: tuple[str, ...]
) -> gpu.types.GPUShaderCreateInfo:
    """Start the description of a shader that also has an `offset`, the shadow maps and some pictures.

    It can read the view transform too.
    """
    info = _make_info(inputs, varyings)
    info.push_constant("VEC4", "offset")
    info.sampler(0, "FLOAT_3D", "view_table")
    info.sampler(1, "DEPTH_2D", "shadow_maps")
    for slot, name in enumerate(pictures, 2):
        info.sampler(slot, "FLOAT_2D", name)
    return info


def _lighting_code() -> str:
    """Return the GLSL that lights a surface, and shows it through the air."""
    return air_rules.air_functions() + _read_glsl("sunlight", "shade", "air", "view")


def _sky_code() -> str:
    """Return the GLSL of `sky_colour`, which needs the `AIR_PICTURES` and the sampler `scattered`."""
    return air_rules.sky_functions() + rules.sky_function() + _read_glsl("heavens")


def _compile(
    info: gpu.types.GPUShaderCreateInfo,
    name: str,
    fragment_code: str = "",
    vertex_code: str = "",
    fragment_name: str = "",
) -> gpu.types.GPUShader:
    """Compile `name`.vert.glsl and a .frag.glsl, by default of that name, after the code that they call."""
    info.fragment_out(0, "VEC4", "pixel_colour")  # "fragment" is a keyword in Metal
    info.vertex_source(_defines() + vertex_code + _read_glsl(f"{name}.vert"))
    info.fragment_source(
        _defines() + _read_glsl("common") + fragment_code + _read_glsl(f"{fragment_name or name}.frag")
    )
    return failures.compile_shader(name, lambda: gpu.shader.create_from_info(info))


@lru_cache(maxsize=8)
def terrain_shader(pictures: tuple[str, ...]) -> gpu.types.GPUShader:
    """Return the ground's shader that reads these pictures of the user's.

    Its `offset` is the mesh's origin, followed by the size of its blocks, or by 0 for smooth ground.
    """
    varyings = VERTEX_INPUTS | {"to_torch": "VEC3", "blocks": "VEC3", "texel": "VEC2"}
    info = _make_lit_info(VERTEX_INPUTS, varyings, (*PICTURES, "relief", *pictures))
    info.push_constant("FLOAT", "texels_per_metre")  # of the mesh's relief map
    info.push_constant("VEC2", "nudge")  # across the view, which reaches from -1 to 1
    fragment_code = _lighting_code() + _read_glsl("relief", "surface")
    fragment_code += rules.ground_function(pictures) + rules.block_function()
    assignments = " ".join(f"v_{name} = {name};" for name in _PASSED_THROUGH)
    vertex_code = _read_glsl("depth") + f"void pass_attributes() {{ {assignments} }}\n"
    return _compile(info, "terrain", fragment_code, vertex_code)


@cache
def water_shader() -> gpu.types.GPUShader:
    """Return the water's shader. Its `offset` starts with the mesh's origin."""
    inputs = {name: VERTEX_INPUTS[name] for name in ("position", "normal", "sky", "depth", "marks", "torch")}
    fragment_code = _lighting_code() + _sky_code() + rules.water_function()
    info = _make_lit_info(inputs, inputs, (*AIR_PICTURES, "scattered", "mirror"))
    return _compile(info, "water", fragment_code, _read_glsl("depth"))


@cache
def shadow_shader() -> gpu.types.GPUShader:
    """Return the shader that draws a shadow map. Its `offset` is the mesh's origin, and the map's index."""
    info = _make_info({"position": "VEC3"}, {"position": "VEC3"})
    info.push_constant("VEC4", "offset")
    return _compile(info, "shadow")


@cache
def far_plane_shader() -> gpu.types.GPUShader:
    """Return the shader that gives the view the depth of its far plane."""
    info = _make_info({"position": "VEC2"}, {"place": "VEC2"}, has_frame=False)
    return _compile(info, "backdrop", fragment_name="shadow")


@cache
def plant_shader() -> gpu.types.GPUShader:
    """Return the plants' shader. Its `offset` is their origin, and `plant_pass.IN_VIEW`."""
    info = _make_lit_info(_PLANT_INPUTS, _PLANT_VARYINGS, (*AIR_PICTURES, "instances"))
    return _compile(info, "plants", _lighting_code(), _read_glsl("depth"))


@cache
def plant_shadow_shader() -> gpu.types.GPUShader:
    """Return the shader that draws plants into a shadow map. Its `offset` ends with the map's index."""
    info = _make_info(_PLANT_INPUTS, _PLANT_VARYINGS)
    info.push_constant("VEC4", "offset")
    info.sampler(0, "FLOAT_2D", "instances")
    return _compile(info, "plants", vertex_code=_read_glsl("depth"), fragment_name="shadow")


@cache
def flame_shader() -> gpu.types.GPUShader:
    """Return the shader for the torches' flames. Its `offset` starts with the batch's origin."""
    varyings = {"corner": "VEC2", "colour": "VEC3"}
    info = _make_info({"position": "VEC3"} | varyings, varyings)
    info.push_constant("VEC4", "offset")
    return _compile(info, "flame")


@cache
def backdrop_shader() -> gpu.types.GPUShader:
    """Return the shader that lays a picture on the view's far plane."""
    info = _make_info({"position": "VEC2"}, {"place": "VEC2"}, has_frame=False)
    info.sampler(0, "FLOAT_2D", "picture")
    return _compile(info, "backdrop")


@cache
def sky_shader() -> gpu.types.GPUShader:
    """Return the shader that draws the sky on the view's far plane."""
    info = _make_lit_info({"position": "VEC2"}, {"position": "VEC3"}, (*AIR_PICTURES, "scattered"))
    return _compile(info, "sky", _lighting_code() + _sky_code())
