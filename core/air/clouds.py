"""The rules for a layer of cumulus. Lengths are in metres.

A ray is sampled at a few places within the layer. A render shifts those at random for each of its samples,
which smooths them into a volume at little cost.
"""

from typing import NamedTuple

from ..shading.maths import AirMaths, Value, group
from .haze import Ray, Veil, drift, glow, veil

TILING = 19_000.0  # of the pattern that places the clouds
CLEARING = (-1220.0, 2540.0, 0.0)  # shifts that pattern, so that a new terrain's origin starts in the sun
BILLOW_TILINGS = (6100.0, 2300.0)
LONGEST_PATH = 4000.0  # that a ray is followed for within the layer
FURTHEST = 150_000.0
DENSITY = 0.012  # the optical depth of a metre, in the thick of a cloud
SUNWARD = 200.0  # how far towards the light a second sample lies, which tells how shaded the first is
SHADOW_HEIGHT = 0.2  # the share of the layer's depth at which its shadows are cast


class Crossing(NamedTuple):
    """The part of a ray that lies in the layer."""

    start: Value
    length: Value


class Gathered(NamedTuple):
    """What a ray has met so far."""

    clearness: Value
    light: Value  # its x is the share of the sunlight, its y that of the shade's, and its z the mean distance


class Shadow(NamedTuple):
    """The clouds' shadow at a place."""

    sunlit: Value


def _billows(m: AirMaths, place: Value, height: Value, tiling: float, lean: tuple[float, float]) -> Value:
    """Return rounded bulges between creases. They lean with height, which makes a flat picture solid."""
    leaning = place + m.vector(height * lean[0], height * lean[1], 0.0) * m.air("cloud_depth")
    return m.apply("abs", m.apply("dot", m.flat("land", leaning * (1 / tiling)), (0.0, 0.15, 1.0)) - 0.575)


def _excess(m: AirMaths, place: Value, height: Value) -> Value:
    """Return how deep in a cloud a place is, which is negative outside. `height` is a share of the layer."""
    _, _, cover = m.parts(m.flat("land", (place + CLEARING) * (1 / TILING)))
    billows = _billows(m, place, height, BILLOW_TILINGS[0], (1.1, 0.6)) * 0.5
    # A cloud has a flat base, and narrows to a dome.
    over_base = height - 0.12
    outline = m.apply("max", over_base * over_base * 0.5, over_base * -0.8)
    return m.apply("min", cover - m.air("cloud_threshold"), cover * 0.55 - 0.05) - outline + billows - 0.065


def _height_of(m: AirMaths, place: Value) -> Value:
    _, _, z = m.parts(place)
    return (z - m.air("cloud_base")) / m.air("cloud_depth")


def crossing(m: AirMaths, ray: Ray) -> Crossing:
    """Return where a ray is in the layer. The length is 0 if it never is."""
    _, _, eye_z = m.parts(ray.eye)
    _, _, heading_z = m.parts(ray.heading)
    rise = heading_z + (m.apply("greater", heading_z, 0.0) - 0.5) * 1e-4  # never 0
    to_base = (m.air("cloud_base") - eye_z) / rise
    to_top = to_base + m.air("cloud_depth") / rise
    start = m.apply("max", m.apply("min", to_base, to_top), 0.0)
    end = m.apply("min", m.apply("max", to_base, to_top), m.apply("min", ray.length, FURTHEST))
    length = m.apply("min", m.apply("max", end - start, 0.0), LONGEST_PATH)
    return Crossing(start, length * m.air("has_clouds"))


@group("Karst Cloud Sample")
def _gather(m: AirMaths, so_far: Gathered, place: Value, distance: Value, step: Value) -> Gathered:
    """Return what a ray has met after one more step, which is sampled at `place`."""
    height = _height_of(m, place)
    excess = _excess(m, place, height)
    puffs = _billows(m, place, height, BILLOW_TILINGS[1], (-0.9, -1.0)) * 0.3 - 0.04
    sunward = place + m.air("to_light") * SUNWARD
    in_front = m.apply("max", _excess(m, sunward, _height_of(m, sunward)) - puffs * 0.6 + 0.01, 0.0)
    sunlit = m.apply("exp", in_front * -16)
    shade = (height * 0.55 + 0.95) - m.apply("max", excess, 0.0) * 1.5
    clearness = so_far.clearness * m.apply("exp", m.ramp(0.0, 0.08, excess + puffs) * step * -DENSITY)
    return Gathered(
        clearness, so_far.light + m.vector(sunlit, shade, distance) * (so_far.clearness - clearness)
    )


@group("Karst Clouds")
def clouds(m: AirMaths, ray: Ray, crossed: Crossing, shift: Value) -> Veil:
    """Return the clouds on a ray, behind their own haze. `shift`, from 0 to 1, moves the samples along it."""
    step = crossed.length * (1 / m.samples)
    first = crossed.start + step * shift
    eye = ray.eye - drift(m)

    def sample(number: Value, so_far: Gathered) -> Gathered:
        distance = first + step * number
        return _gather(m, so_far, eye + ray.heading * distance, distance, step)

    gathered = m.repeat(sample, Gathered(1.0, (0.0, 0.0, 0.0)), crossed.length)
    opacity = 1 - gathered.clearness
    sunlit, shade, distance = m.parts(gathered.light / m.apply("max", opacity, 1e-5))
    silver = glow(m, ray.heading, m.air("to_light")) * 0.7 + 0.9
    colour = m.air("cloud_shade") * shade + m.air("cloud_sunlight") * (sunlit * silver)
    haze = veil(m, ray._replace(length=distance), 0.0)
    return Veil(opacity, m.mix(colour, haze.color, haze.opacity))


def shadow(m: AirMaths, place: Value) -> Shadow:
    """Return how much light passes the clouds at a place, which is at their `SHADOW_HEIGHT`."""
    excess = _excess(m, place - drift(m), SHADOW_HEIGHT)
    return Shadow(1 - m.ramp(-0.015, 0.06, excess) * m.air("cloud_shadow"))


def shadow_on(m: AirMaths, place: Value) -> Shadow:
    """Return how much of the light of the sun or the moon reaches a place."""
    _, _, light_z = m.parts(m.air("to_light"))
    under = (SHADOW_HEIGHT - _height_of(m, place)) * m.air("cloud_depth")
    overhead = shadow(m, place + m.air("to_light") * (under / m.apply("max", light_z, 0.01)))
    return Shadow(m.mix(1.0, overhead.sunlit, m.apply("greater", under, 0.0)))
