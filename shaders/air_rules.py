"""Turns the rules of `core/air` into GLSL functions. Places are in metres from the eye."""

from typing import NamedTuple

from ..core.air import clouds, dome, haze
from ..core.air.haze import Ray, Veil
from ..core.shading.maths import Value
from .rules import Glsl, Term


class Seen(NamedTuple):
    """The result of a function that gives one vector."""

    color: Value


def _function(code: Glsl, name: str, parameters: str, colour: Value) -> str:
    return code.function(name, parameters, Seen(colour), struct=f"{name}_result")


def _behind(code: Glsl, colour: Value, veil: Veil, amount: Value = 1.0) -> Term:
    return code.mix(colour, veil.color, veil.opacity * amount)


def _ray_to_place(code: Glsl) -> Ray:
    eye, place = code.vectors("frame.place.xyz", "place")
    length = code.apply("sqrt", code.apply("dot", place, place) + 1e-8)
    return Ray(eye, place / length, length)


def _clouds(code: Glsl, ray: Ray) -> Veil:
    return clouds.clouds(code, ray, clouds.crossing(code, ray), *code.floats("shift"))


def _painted_air() -> str:
    code = Glsl()
    colour, horizon = code.vectors("colour", "frame.horizon.rgb")
    veil = Veil(
        haze.painted_opacity(code, *code.floats("range", "openness")), horizon * (1 - code.air("tint_loss"))
    )
    return _function(
        code, "painted_air", "vec3 colour, float range, float openness", _behind(code, colour, veil)
    )


def _physical_air() -> str:
    code = Glsl()
    ray = _ray_to_place(code)
    openness, view_distance = code.floats("openness", "frame.fog.z")
    reach = haze.reach(code, ray, view_distance)
    daylit = haze.daylit(code, ray, openness) * (1 - code.air("is_clear"))
    ray = ray._replace(length=reach.length)
    (colour,) = code.vectors("colour")
    for veil in (haze.veil(code, ray, reach.edge), _clouds(code, ray)):
        colour = _behind(code, colour, veil, daylit)
    return _function(code, "physical_air", "vec3 colour, vec3 place, float openness, float shift", colour)


def _in_water() -> str:
    code = Glsl()
    veil = haze.under_water(code, _ray_to_place(code), *code.floats("openness"))
    (colour,) = code.vectors("colour")
    colour = _behind(code, colour, veil, 1 - code.air("is_clear"))
    return _function(code, "in_water", "vec3 colour, vec3 place, float openness", colour)


def _under_clouds() -> str:
    code = Glsl()
    eye, place = code.vectors("frame.place.xyz", "place")
    return code.function("under_clouds", "vec3 place", clouds.shadow_on(code, eye + place))


def air_functions() -> str:
    """Return the GLSL of `painted_air`, `physical_air`, `in_water` and `under_clouds`."""
    return _painted_air() + _physical_air() + _in_water() + _under_clouds()


def _table_place() -> str:
    code = Glsl()
    heading = dome.lifted(code, *code.vectors("heading"))
    level, sunward = (
        code.apply("normalize", each * (1.0, 1.0, 0.0) + (0.0, 1e-6, 0.0))
        for each in (heading, code.air("to_sun"))
    )
    _, _, up = code.parts(heading)
    half_chord = code.apply("sqrt", code.apply("dot", level - sunward, level - sunward)) * 0.5
    return _function(
        code, "table_place", "vec3 heading", code.vector(half_chord, code.apply("sqrt", up), 0.0)
    )


def _physical_sky() -> str:
    code = Glsl()
    eye, heading, scattered = code.vectors("frame.place.xyz", "heading", "sunlit_air")
    reach = haze.beyond(code, eye, heading)
    ray = Ray(eye, heading, reach.length)
    colour = dome.dome(code, heading, scattered, *code.floats("is_direct")).color
    for veil in (haze.veil(code, ray, reach.edge), _clouds(code, ray)):
        colour = _behind(code, colour, veil)
    return _function(
        code, "physical_sky", "vec3 heading, vec3 sunlit_air, float is_direct, float shift", colour
    )


def sky_functions() -> str:
    """Return the GLSL of `table_place`, which says where to read the scattered light, and `physical_sky`."""
    return _table_place() + _physical_sky()
