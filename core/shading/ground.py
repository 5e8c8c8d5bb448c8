"""The ground's colour, relief and roughness."""

from collections.abc import Iterable
from typing import NamedTuple

from . import cover
from .cover import COARSE_TILING, FINE_TILING, PERIOD, WIDE_TILING, Habitat, Patterns, Places, ShadedPoint
from .materials import MATERIALS, Climate, Materials
from .maths import Maths, Value, group
from .patterns import SIZE

GRIT_TILING = 3.0  # m
STRATA_HEIGHT = 170.0  # m after which the beds repeat
STEP = 1.5 / SIZE  # of a tile: how far apart a picture is read for its slope
PICTURE_RELIEF = 0.025  # of its size: from black to white in the user's height picture


class Beds(NamedTuple):
    tint: Value
    tilt: Value


class Tangents(NamedTuple):
    """Along the ground."""

    across: Value
    along: Value


class Tilt(NamedTuple):
    tilt: Value


class GroundLook(NamedTuple):
    color: Value
    normal: Value
    roughness: Value


def _total(values: Iterable[Value]) -> Value:
    first, *others = values
    return sum(others, first)


@group("Karst Strata")
def beds(m: Maths, position: Value, normal: Value, patterns: Patterns, strata: Value) -> Beds:
    """Level beds that waver a little, and stains that run down across them."""
    x, y, z = m.parts(position)
    level = (
        z + m.apply("dot", patterns.vast, (0.0, 0.0, 16.0)) + m.parts(patterns.wide)[2] * 4
    ) / STRATA_HEIGHT
    place = m.vector((x + y) * (3 / PERIOD), level, 0.0)
    step = 0.0, STEP, 0.0
    here, above = (m.flat("land", at) - 0.5 for at in (place, place + step))
    pale, thin, thick = m.parts(here)
    bands = m.mix((0.66, 0.52, 0.48), (1.3, 1.42, 1.5), m.ramp(-0.3, 0.42, thick + pale * 0.5 + thin * 0.45))
    stains = m.parts(m.flat("land", m.vector(x + y * 2, z * 0.09, 0.0) / 108))[1]
    upright = 1 - m.ramp(0.3, 0.65, m.apply("abs", m.parts(normal)[2]))
    tint = m.mix((1.0, 1.0, 1.0), bands, strata) * (1 - m.ramp(0.48, 0.8, stains) * upright * 0.45)
    return Beds(tint, m.vector(0.0, 0.0, m.apply("dot", above - here, (1.6, 2.0, 2.0)) * strata))


def _parched(m: Maths, patterns: Patterns, habitat: Habitat, marks: Value) -> Value:
    drifts = m.apply("dot", patterns.fine + patterns.coarse + patterns.wide, (0.0, 0.0, 0.3))
    return m.ramp(-0.2, 0.3, habitat.patchy + drifts + m.apply("dot", marks, (-0.15, 0.0, 0.12)))


def grass_tint(m: Maths, patterns: Patterns, habitat: Habitat, marks: Value) -> Value:
    meadow = m.mix((0.72, 0.88, 0.85), (1.6, 1.22, 1.25), _parched(m, patterns, habitat, marks))
    turf = m.apply("dot", patterns.fine + patterns.coarse + patterns.wide * 0.7, (0.0, 0.9, 0.0))
    return m.mix(meadow, (0.48, 0.5, 0.55), habitat.wooded) * m.apply("exp", turf)


@group("Karst Tints")
def tints(
    m: Maths, patterns: Patterns, grit: Value, habitat: Habitat, marks: Value, beds: Value
) -> Materials:
    """What each material's colour is multiplied by."""
    curvature = m.parts(marks)[2]
    rock, turf, drifts = m.parts(patterns.fine * 0.45 + patterns.coarse * 0.45 + patterns.wide * 0.4)
    pebbles, ripples, cracks = m.parts(grit)

    def tone(value: Value) -> Value:
        return m.apply("exp", value)

    rusty = m.mix((0.92, 0.97, 1.05), (1.1, 1.01, 0.88), m.ramp(-0.2, 0.2, drifts + habitat.patchy))
    return Materials(
        soil=tone(turf * 1.6 + rock + pebbles * 0.9) * rusty,
        grass=grass_tint(m, patterns, habitat, marks),
        rock=tone(rock * 2.7 + turf * 0.5 + curvature * 0.2) * rusty * beds,
        snow=tone(drifts * 0.25),
        sand=tone(turf * 0.25 + ripples * 0.2 + habitat.patchy * 0.35)
        * m.mix((0.96, 0.92, 0.88), (1.04, 1.06, 1.1), m.ramp(-1.0, 1.0, curvature)),
        gravel=tone(pebbles * 1.8 + turf * 1.3 + rock * 0.6) * m.mix(rusty, beds, 0.5),
        moss=tone(turf * 3 + rock * 1.5) * m.mix((0.8, 0.9, 1.0), (1.4, 1.2, 0.9), m.ramp(-0.2, 0.2, drifts)),
        clay=tone(cracks * 1.1 + drifts * 1.2),
    )


@group("Karst Axes")
def axes_of(m: Maths, normal: Value) -> Tangents:
    across = m.apply("normalize", m.apply("cross", normal, (0.5, 0.62, -0.6)))
    return Tangents(across, m.apply("cross", normal, across))


def _slope(
    m: Maths, picture: str, at: Value, tiling: Value, here: Value, axes: Tangents, heights: Value
) -> Value:
    """Uphill, for a picture that is `here + 0.5`. Its channels have these heights, as shares of a tile."""
    return _total(
        axis * m.apply("dot", m.boxed(picture, at + axis * (tiling * STEP), tiling) - here - 0.5, heights)
        for axis in axes
    ) * (1 / STEP)


@group("Karst Relief")
def relief(
    m: Maths, places: Places, patterns: Patterns, grit: Value, axes: Tangents, shares: Materials
) -> Tilt:
    land, fine = (
        _total(
            share * heights
            for share, material in zip(shares, MATERIALS.values(), strict=True)
            if any(heights := getattr(material, picture))
        )
        for picture in ("land", "grit")
    )
    return Tilt(
        _slope(m, "land", places.wide_place, WIDE_TILING, patterns.wide, axes, land * 0.8)
        + _slope(m, "land", places.coarse_place, COARSE_TILING, patterns.coarse, axes, land)
        + _slope(m, "land", places.fine_place, FINE_TILING, patterns.fine, axes, land * 0.7)
        + _slope(m, "grit", places.fine_place, GRIT_TILING, grit, axes, fine)
    )


@group("Karst Normal Map")
def mapped(m: Maths, color: Value, normal: Value) -> Tilt:
    """Uphill, for an OpenGL normal map on the side of the box that the ground faces most."""
    (right, up, _), (x, y, z) = m.parts(1 - color * 2), m.parts(normal)
    size_x, size_y, size_z = m.parts(m.apply("abs", normal))

    def sign(value: Value) -> Value:
        return m.ramp(-0.01, 0.01, value) * 2 - 1

    sideways = m.mix(
        m.vector(0 - right * sign(y), 0.0, up),
        m.vector(0.0, right * sign(x), up),
        m.ramp(-0.2, 0.2, size_x - size_y),
    )
    level = m.ramp(-0.2, 0.2, size_z - m.apply("max", size_x, size_y))
    return Tilt(m.mix(sideways, m.vector(up, 0 - right * sign(z), 0.0), level) * 1.3)


@group("Karst Blend")
def blended(
    m: Maths,
    shares: Materials,
    colors: Materials,
    roughness: Materials,
    tilt: Value,
    spot: ShadedPoint,
    water_level: Value,
) -> GroundLook:
    color, rough = (
        _total(share * value for share, value in zip(shares, values, strict=True))
        for values in (colors, roughness)
    )
    wet = (1 - m.ramp(0.05, 0.55, m.parts(spot.position)[2] - water_level)) * m.ramp(0.0, 0.3, spot.sky)
    along_ground = tilt - spot.normal * m.apply("dot", tilt, spot.normal)
    return GroundLook(
        color * (1 - wet * 0.35), m.apply("normalize", spot.normal - along_ground), rough * (1 - wet * 0.5)
    )


def ground(
    m: Maths, spot: ShadedPoint, paint: Materials, climate: Climate, colors: Materials, sizes: Materials
) -> GroundLook:
    """`sizes` are the metres that the user's pictures cover. Those replace a material's own patterns."""
    places, axes = cover.bent(m, spot.position), axes_of(m, spot.normal)
    patterns, grit = cover.patterns_at(m, places), m.boxed("grit", places.fine_place, GRIT_TILING) - 0.5
    habitat = cover.habitat_of(m, spot.position, spot.marks, patterns, climate)
    shares = cover.painted(m, cover.cover(m, spot, habitat, climate), paint)
    strata = beds(m, spot.position, spot.normal, patterns, climate.strata)
    own = tints(m, patterns, grit, habitat, spot.marks, strata.tint)
    shades, roughness, patterned, tilts = [], [], [], []
    for (name, material), share, color, tint, size in zip(
        MATERIALS.items(), shares, colors, own, sizes, strict=True
    ):
        seen = {
            kind: m.boxed(f"{name}_{kind}", places.coarse_place, size)
            for kind in ("color", "normal", "height", "roughness")
            if f"{name}_{kind}" in m.pictures
        }
        if "color" in seen:  # wide patches hide its tiling from afar
            shades.append(seen["color"] * m.apply("exp", habitat.patchy + habitat.ragged))
        else:
            shades.append(color * tint)
        roughness.append(m.parts(seen["roughness"])[0] if "roughness" in seen else material.roughness)
        patterned.append(share * 0.25 if seen.keys() & {"normal", "height"} else share)
        if "normal" in seen:
            tilts.append(mapped(m, seen["normal"], spot.normal).tilt * share)
        elif "height" in seen:
            heights = PICTURE_RELIEF, 0.0, 0.0
            tilts.append(
                _slope(m, f"{name}_height", places.coarse_place, size, seen["height"] - 0.5, axes, heights)
                * share
            )
    tilts += [relief(m, places, patterns, grit, axes, Materials(*patterned)).tilt, strata.tilt * shares.rock]
    return blended(
        m, shares, Materials(*shades), Materials(*roughness), _total(tilts), spot, climate.water_level
    )


def whole_tiling(size: float) -> float:
    """The nearest that divides the period."""
    return PERIOD / round(PERIOD / size)
