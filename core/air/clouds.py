"""The rules for a layer of cumulus. Lengths are in metres, and a height is a share of the layer's depth.

A cloud has a flat base, and a dome that is as high as a picture of the cover says. A ray is sampled at a few
places within the layer, which a render shifts at random for each of its samples. Only the place where the ray
first enters a cloud gets billows and light, which keeps the cost low.
"""

from typing import NamedTuple

from ..shading.maths import AirMaths, Value, group
from ..shading.patterns import SIZE, SLICE_SHIFT
from .haze import Ray, Veil, drift, glow, veil

TILING = 40_000.0  # of the pattern that places the clouds
CLEARING = (1875.0, 12500.0, 0.0)  # shifts that pattern, so that a new terrain's origin starts in the sun
BILLOW_TEXEL = 16.0
LONGEST_PATH = 4500.0  # that a ray is followed for within the layer
FURTHEST = 150_000.0
DENSITY = 0.17  # the optical depth of a metre, for an excess of 1
EROSION = 70.0  # the most that a crease between billows takes from the sum of the excess along a ray
HALVINGS = 3  # of the step in which a ray enters a cloud
SUNWARD = (55.0, 200.0, 600.0)  # how far towards the light the samples lie that tell how shaded a place is
SHADOW_HEIGHT = 0.2  # at which the shadows are cast
_MISSED = 1000.0  # more steps than any back end takes


class Crossing(NamedTuple):
    """The part of a ray that lies in the layer."""

    start: Value
    length: Value


class March(NamedTuple):
    """How far a ray has been followed."""

    spot: Value  # its next sample, as `_spot_of` gives it
    steps: Value  # so far
    amount: Value  # the sum of the excess within clouds
    first: Value  # the steps before the first sample in a cloud, or at least `_MISSED`


class Shadow(NamedTuple):
    """The clouds' shadow at a place."""

    sunlit: Value


def _scale(m: AirMaths) -> Value:
    """Return what turns metres into the units of a spot."""
    return m.vector(1.0, 1.0, 1.0) / m.vector(TILING, TILING, m.air("cloud_depth"))


def _spot_of(m: AirMaths, place: Value) -> Value:
    """Return where a place lies in the drifting picture of the cover, and its height."""
    return (place - drift(m) + CLEARING - m.vector(0.0, 0.0, m.air("cloud_base"))) * _scale(m)


def _excess(m: AirMaths, spot: Value, height: Value) -> Value:
    """Return how deep in a cloud a spot is, which is negative outside."""
    cover, _, _ = m.parts(m.sharp("clouds", spot))
    return cover - m.air("cloud_threshold") - m.air("cloud_doming") * height * height


def _excess_at(m: AirMaths, spot: Value) -> Value:
    _, _, height = m.parts(spot)
    return _excess(m, spot, height)


def _billows(m: AirMaths, spot: Value) -> Value:
    """Return rounded bulges between creases, from about -0.5 to 0.5."""
    texels = spot / (_scale(m) * BILLOW_TEXEL)
    _, _, z = m.parts(texels)
    shift = m.apply("floor", z) * (*map(float, SLICE_SHIFT), 0.0)
    _, below, above = m.parts(m.sharp("clouds", (texels + shift) * (1 / SIZE)))
    return m.mix(below, above, m.apply("fract", z)) - 0.5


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
def _sample(m: AirMaths, so_far: March, stride: Value) -> March:
    """Return a march after one more sample."""
    excess = _excess_at(m, so_far.spot)
    first = m.apply("min", so_far.first, m.apply("greater", 0.0, excess) * _MISSED + so_far.steps)
    return March(so_far.spot + stride, so_far.steps + 1, so_far.amount + m.apply("max", excess, 0.0), first)


def _entry(m: AirMaths, start: Value, stride: Value, inside: Value) -> Value:
    """Return the strides from a spot to a cloud's surface, which lies within one stride before `inside`."""
    middle = inside - 0.5
    for halving in range(HALVINGS):
        is_outside = m.apply("greater", 0.0, _excess_at(m, start + stride * m.apply("max", middle, 0.0)))
        middle = middle + (is_outside - 0.5) * 0.5 ** (halving + 1)
    return m.apply("max", middle, 0.0)


def _light(m: AirMaths, spot: Value, billows: Value, heading: Value) -> Value:
    """Return the colour of a spot on a cloud."""
    close, near, far = (spot + m.air("to_light") * _scale(m) * distance for distance in SUNWARD)
    in_front = m.apply("max", _excess_at(m, near) + 0.03, 0.0) + m.apply("max", _excess_at(m, far), 0.0)
    depth = m.apply("max", in_front * 17 + (_billows(m, close) - billows) * 4.2 - billows * 1.4 + 0.3, 0.0)
    # Light that is scattered many times gets much further in.
    sunlit = m.apply("exp", depth * -1) * 1.1 + m.apply("exp", depth * -0.2) * 0.2
    _, _, height = m.parts(spot)
    shade = (height * 0.2 + billows * 0.6 + 0.95) / (m.apply("max", _excess(m, spot, height), 0.0) * 2.6 + 1)
    silver = glow(m, heading, m.air("to_light")) * 0.7 + 0.9
    return m.air("cloud_shade") * shade + m.air("cloud_sunlight") * (sunlit * silver)


@group("Karst Clouds")
def clouds(m: AirMaths, ray: Ray, crossed: Crossing, shift: Value) -> Veil:
    """Return the clouds on a ray, behind their own haze. `shift`, from 0 to 1, moves the samples along it."""

    def follow() -> Veil:
        step = crossed.length * (1 / m.samples)
        start, stride = _spot_of(m, ray.eye + ray.heading * crossed.start), ray.heading * _scale(m) * step
        march = March(start + stride * shift, shift, 0.0, _MISSED)
        march = m.repeat(lambda so_far: _sample(m, so_far, stride), march)
        entry = _entry(m, start, stride, m.apply("min", march.first, float(m.samples)))
        spot = start + stride * entry
        billows = _billows(m, spot)
        amount = m.apply("max", march.amount * step - m.apply("max", 0.25 - billows, 0.0) * EROSION, 0.0)
        haze = veil(m, ray._replace(length=crossed.start + step * entry), 0.0)
        colour = m.mix(_light(m, spot, billows, ray.heading), haze.color, haze.opacity)
        return Veil(1 - m.apply("exp", amount * -DENSITY), colour)

    return m.only_if(crossed.length, follow, Veil(0.0, (0.0, 0.0, 0.0)))


def shadow(m: AirMaths, place: Value) -> Shadow:
    """Return how much light passes the clouds at a place, which is at their `SHADOW_HEIGHT`."""
    excess = _excess(m, _spot_of(m, place), SHADOW_HEIGHT)
    return Shadow(1 - m.ramp(0.0, 0.07, excess) * m.air("cloud_shadow"))


def shadow_on(m: AirMaths, place: Value) -> Shadow:
    """Return how much of the light of the sun or the moon reaches a place."""
    _, _, z = m.parts(place)
    _, _, light_z = m.parts(m.air("to_light"))
    under = m.air("cloud_base") + m.air("cloud_depth") * SHADOW_HEIGHT - z
    overhead = shadow(m, place + m.air("to_light") * (under / m.apply("max", light_z, 0.01)))
    return Shadow(m.mix(1.0, overhead.sunlit, m.apply("greater", under, 0.0)))
