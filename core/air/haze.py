"""The rules for what lies between the eye and a surface: haze, fog and water. Lengths are in metres."""

from typing import NamedTuple

from ..shading.maths import AirMaths, Value, group

BLUE = (0.35, 1.0, 2.4)  # how strongly the air itself scatters each colour
BLUE_HEIGHT, GREY_HEIGHT = 2200.0, 900.0  # over which each kind of haze thins by a factor of e
GLOW_DISTANCE = 3000.0
LOWEST = -1000.0  # the height under which it thickens no more
ENDLESS = 400_000.0  # the length of a ray to the sky
EDGE = (0.72, 0.98)  # the shares of the View Distance over which the land fades out
OUTDOORS = (150.0, 500.0)  # A surface this far off lies behind daylit air, even in a cave's mouth.
FOG_SOFTNESS = 45.0  # from the fog's top to its full density
FOG_SWELL = 150.0  # how far its top rises for each unit of its pattern
FOG_TILING = 5200.0
FOG_DRIFT = 0.15  # of the wind's speed
WATER_CLEARNESS = 0.5  # the share of a surface's light that is left under water, even close by
PAINTED_FADE = (0.25, 0.95)  # the same as `EDGE`, for the painted sky
PAINTED_HAZE = 0.6  # its usual optical depth over the View Distance


class Ray(NamedTuple):
    """A line of sight, in the terrain's space."""

    eye: Value
    heading: Value  # a unit vector
    length: Value


class Veil(NamedTuple):
    """A layer in front of a surface."""

    opacity: Value
    color: Value


class Scattered(NamedTuple):
    """What the haze does along a ray."""

    clearness: Value  # the share of the light from behind that passes
    light: Value  # what it adds


class Reach(NamedTuple):
    """How far a ray counts as going."""

    length: Value
    edge: Value  # how far the plain past the View Distance replaces the surface


def drift(m: AirMaths) -> Value:
    """Return how far the wind has carried the clouds."""
    return m.air("wind") * m.seconds() + m.air("drift")


def glow(m: AirMaths, heading: Value, towards: Value) -> Value:
    """Return how strongly drops and dust throw light forwards, from about 0 to 1.5."""
    apart = m.apply("dot", heading, towards) - 1
    return m.apply("exp", apart * 1.7) * 0.6 + m.apply("exp", apart * 14) * 0.9


def _ends(m: AirMaths, ray: Ray) -> tuple[Value, Value]:
    """Return the height of a ray's lower end, and how much higher the other is."""
    _, _, eye_z = m.parts(ray.eye)
    _, _, heading_z = m.parts(ray.heading)
    rise = heading_z * ray.length
    return eye_z + m.apply("min", rise, 0.0), m.apply("abs", rise)


@group("Karst Scattering")
def scattering(m: AirMaths, ray: Ray) -> Scattered:
    """Return the effect of two kinds of haze that thin with height: the blue air, and grey dust."""
    low, rise = _ends(m, ray)
    low = m.apply("max", low, LOWEST)

    def depth(density: Value, height: float) -> Value:
        """Return the integral of a density that falls exponentially."""
        steps = m.apply("max", rise * (1 / height), 1e-3)
        mean = m.apply("exp", low * (-1 / height)) * (1 - m.apply("exp", steps * -1)) / steps
        return mean * ray.length * density

    depths = depth(m.air("blue_haze"), BLUE_HEIGHT) * BLUE + depth(m.air("grey_haze"), GREY_HEIGHT)
    red, green, blue = (m.apply("exp", each) for each in m.parts(depths * -1))
    # The air before a near hill lies in its shadow, so the glow needs some distance.
    sunlit = (1 - green) * (1 - m.apply("exp", ray.length * (-1 / GLOW_DISTANCE)))
    sunward = m.air("haze_glow") * (glow(m, ray.heading, m.air("to_sun")) * sunlit)
    return Scattered(green, m.air("haze_light") * (1 - m.vector(red, green, blue)) + sunward)


def _fog(m: AirMaths, ray: Ray) -> tuple[Veil, Value]:
    """Return the valley fog along a ray, and about how far off it is seen."""
    _, _, eye_z = m.parts(ray.eye)
    _, _, heading_z = m.parts(ray.heading)
    over_top = m.apply("max", eye_z - m.air("fog_top"), 0.0)
    distance = m.apply("min", over_top / m.apply("max", heading_z * -1, 1e-3) + 100, ray.length)

    # Its top billows. It is lit where it falls away towards the sun.
    place = (ray.eye + ray.heading * distance - drift(m) * FOG_DRIFT) * (1 / FOG_TILING)
    swell, sunward_swell = (
        m.apply("dot", m.flat("land", each) - 0.5, (0.0, 0.12, 1.0))
        for each in (place, place + m.air("to_light") * (50 / FOG_TILING))
    )
    lit = m.ramp(-0.2, 0.14, swell - sunward_swell)
    colour = m.air("fog_shade") + m.air("fog_sunlight") * (
        lit * (glow(m, ray.heading, m.air("to_light")) + 1)
    )

    def amount(under: Value) -> Value:
        """Return the fog over a point, with all lengths in units of `FOG_SOFTNESS`."""
        under = m.apply("max", under, 0.0)
        thin = m.apply("min", under, 1.0)
        return thin * thin * 0.5 + (under - thin)

    low, rise = _ends(m, ray)
    deepest = (m.air("fog_top") + swell * FOG_SWELL - low) * (1 / FOG_SOFTNESS)
    span = m.apply("max", rise * (1 / FOG_SOFTNESS), 0.01)
    mean = (amount(deepest) - amount(deepest - span)) / span
    return Veil(1 - m.apply("exp", mean * ray.length * m.air("fog") * -1), colour), distance


@group("Karst Veil")
def veil(m: AirMaths, ray: Ray, edge: Value) -> Veil:
    """Return all haze and fog before a surface. `edge` is as in `Reach`."""
    whole = scattering(m, ray)
    behind = whole.light + m.air("land_light") * (whole.clearness * edge)
    fog, distance = _fog(m, ray)
    before_fog = scattering(m, ray._replace(length=distance))
    light = m.mix(behind, fog.color * before_fog.clearness + before_fog.light, fog.opacity)
    opacity = 1 - whole.clearness * (1 - edge) * (1 - fog.opacity)
    return Veil(opacity, light / m.apply("max", opacity, 1e-5))


def beyond(m: AirMaths, eye: Value, heading: Value) -> Reach:
    """Return the reach of a ray that misses the land. Downwards, it ends on a plain at a height of 0."""
    _, _, eye_z = m.parts(eye)
    _, _, heading_z = m.parts(heading)
    length = m.apply("max", eye_z, 50.0) / m.apply("max", heading_z * -1, 1e-6)
    return Reach(m.apply("min", length, ENDLESS), m.ramp(0.0, 0.002, heading_z * -1))


def _level_distance(m: AirMaths, ray: Ray) -> Value:
    level = ray.heading * (1.0, 1.0, 0.0)
    return m.apply("sqrt", m.apply("dot", level, level)) * ray.length


@group("Karst Reach")
def reach(m: AirMaths, ray: Ray, view_distance: Value) -> Reach:
    """Return the reach of a ray to a surface. Towards the View Distance, it becomes that of one past it."""
    edge = m.ramp(*EDGE, _level_distance(m, ray) / view_distance) * (1 - m.air("is_clear"))
    past = beyond(m, ray.eye, ray.heading).length
    return Reach(ray.length / m.mix(1.0, ray.length / past, edge), edge)


def daylit(m: AirMaths, ray: Ray, sky: Value) -> Value:
    """Return the share of the veil that shows before a surface with this sky light. Caves stay dark."""
    return m.apply("max", sky, m.ramp(*OUTDOORS, ray.length))


def painted_opacity(m: AirMaths, distance: Value, sky: Value) -> Value:
    """Return the opacity of the painted sky's haze, at a level `distance` as a share of the View Distance."""
    depth = distance * sky * (m.air("extra_haze") + 1) * PAINTED_HAZE
    clearness = (1 - m.ramp(*PAINTED_FADE, distance)) * m.apply("exp", depth * -1)
    return (1 - clearness) * (1 - m.air("is_clear"))


@group("Karst Under Water")
def under_water(m: AirMaths, ray: Ray, sky: Value) -> Veil:
    """Return the water before a surface with this sky light, if the eye is in any."""
    _, _, eye_z = m.parts(ray.eye)
    _, _, heading_z = m.parts(ray.heading)
    depth = m.apply("max", m.air("water_top") - eye_z, 0.0)
    length = m.apply("min", depth / m.apply("max", heading_z, 1e-4), ray.length)
    is_under = m.apply("greater", depth, 0.0) * m.apply("greater", m.air("water_murk"), 0.0)
    clearness = m.apply("exp", (length + depth) * m.air("water_murk") * -1) * WATER_CLEARNESS
    brightness = m.apply("exp", depth * m.air("water_murk") * -0.5) * (heading_z * 0.6 + 1) * sky
    return Veil((1 - clearness) * is_under, m.air("water_light") * brightness)
