"""Which materials lie where."""

import math
from typing import NamedTuple

from .materials import Climate, Materials
from .maths import Maths, Value, group

FINE_TILING, COARSE_TILING, WIDE_TILING, VAST_TILING = 4.0, 27.0, 216.0, 1728.0  # m
PERIOD = 13824.0  # m. Every tiling and wave divides it, so the GLSL can work in positions modulo this.
# Waves that bend the patterns, so that no two tiles look alike: how many fit the period, along each axis.
BENDS = ((13, 17, 11), (101, 127, 89), (701, 853, 619))
BEND = 0.24  # their slope


class ShadedPoint(NamedTuple):
    """A point of the ground, in the terrain's space."""

    position: Value
    normal: Value
    depth: Value
    sky: Value
    marks: Value  # flow, sediment and curvature


class Places(NamedTuple):
    wide_place: Value
    coarse_place: Value
    fine_place: Value


class Patterns(NamedTuple):
    """Each has rock, turf and drifts, round 0."""

    vast: Value
    wide: Value
    coarse: Value
    fine: Value


class Habitat(NamedTuple):
    ragged: Value  # fine noise round 0
    patchy: Value  # wide noise round 0
    wooded: Value  # 0 to 1


@group("Karst Bent Positions")
def bent(m: Maths, position: Value) -> Places:
    x, y, z = m.parts(position)
    across, places = m.vector(y + z, x - z, x + y), []
    for counts in BENDS:
        waves = tuple(2 * math.pi * count / PERIOD for count in counts)
        position = position + m.apply("sin", across * waves) * (
            BEND / waves[0],
            BEND / waves[1],
            0.2 * BEND / waves[2],
        )
        places.append(position)
    return Places(*places)


@group("Karst Patterns")
def patterns_at(m: Maths, places: Places) -> Patterns:
    return Patterns(
        m.flat("land", places.wide_place / VAST_TILING + (0.31, 0.17, 0.0)) - 0.5,
        m.boxed("land", places.wide_place, WIDE_TILING) - 0.5,
        m.boxed("land", places.coarse_place, COARSE_TILING) - 0.5,
        m.boxed("land", places.fine_place, FINE_TILING) - 0.5,
    )


@group("Karst Habitat")
def habitat_of(m: Maths, position: Value, marks: Value, patterns: Patterns, climate: Climate) -> Habitat:
    flow, _, curvature = m.parts(marks)
    ragged = m.apply("dot", (patterns.fine + patterns.coarse) * 0.25 + patterns.wide * 0.5, (0.9, 0.35, 0.0))
    patchy = m.apply("dot", patterns.vast, (0.0, 0.55, 0.6)) + m.apply(
        "dot", patterns.wide, (0.0, 0.15, 0.35)
    )
    # Woods keep to hollows, and end well below the snow.
    too_high = m.ramp(-170.0, -30.0, m.parts(position)[2] - climate.snow_line)
    shelter = (climate.woods - 0.5) * 0.75 - patchy - curvature * 0.1 + flow * 0.05 - too_high * 0.7
    return Habitat(ragged, patchy, m.ramp(-0.04, 0.04, shelter) * m.ramp(0.0, 0.05, climate.woods))


@group("Karst Cover")
def cover(m: Maths, spot: ShadedPoint, habitat: Habitat, climate: Climate) -> Materials:
    """Each material's share. They are laid over soil in turn, and add up to 1."""
    (flow, sediment, curvature), (ragged, patchy, _) = m.parts(spot.marks), habitat
    height, up = m.parts(spot.position)[2], m.parts(spot.normal)[2] - ragged * 0.7
    shallow, buried = 1 - m.ramp(0.5, 2.0, spot.depth), m.ramp(3.0, 6.0, spot.depth)
    above_water, above_snow = height - climate.water_level + ragged * 2, height - climate.snow_line
    dry, level, gentle = m.ramp(0.0, 0.5, above_water), m.ramp(0.88, 0.96, up), m.ramp(0.55, 0.72, up)
    cave_floor = level * buried * (1 - m.ramp(0.2, 0.7, spot.sky))

    bleak = m.ramp(-90.0, 30.0, above_snow)
    lush = climate.greenery * 1.3 - 0.55 + patchy + ragged * 1.5 + flow * 0.25 - bleak * 0.7
    grass = m.ramp(0.66, 0.8, up - curvature * 0.03) * m.ramp(0.0, 0.2, lush) * shallow
    clay = m.ramp(0.3, 0.55, flow + ragged) * level * (1 - m.ramp(0.4, 0.8, climate.greenery))
    beach = 1 - m.ramp(-0.5, 0.3, above_water - climate.beach_height * (1 + patchy * 2))
    drifted = m.ramp(0.0, 0.15, climate.sand * 1.4 - 0.62 - patchy - ragged) * m.ramp(0.0, 0.05, climate.sand)
    scree = m.ramp(0.45, 0.65, sediment + ragged * 1.6 + bleak * 0.25) * m.ramp(0.45, 0.6, up)
    stream_bed = m.ramp(0.62, 0.78, flow + ragged) * gentle * (1 - drifted)
    outcrop = m.ramp(0.8, 1.0, curvature + ragged * m.ramp(0.5, 0.8, curvature) * 0.6)
    steep = m.apply(
        "max", 1 - m.ramp(0.52, 0.7, up - curvature * 0.05 + drifted * 0.14), outcrop * (1 - level)
    )
    rock = m.apply("max", steep * (1 - scree), buried)
    damp = climate.moss * 1.1 - 0.78 + up * 0.6 + ragged * 1.6 + patchy * 0.6 - curvature * 0.1 - bleak
    overgrown = m.apply("max", rock, m.ramp(0.5, 0.65, climate.moss) * (1 - level))
    moss = m.ramp(0.0, 0.12, damp) * overgrown * m.ramp(0.15, 0.6, spot.sky) * dry * (1 - buried * 0.6)
    snow = m.ramp(0.0, 15.0, above_snow - (ragged * 1.5 + patchy) * 90 - curvature * 40)
    snow = snow * m.ramp(0.5, 0.66, up - curvature * 0.14) * shallow * dry

    coats = {
        "snow": snow,
        "moss": moss,
        "clay": m.apply("max", clay * dry * shallow, cave_floor * m.ramp(0.0, 0.08, ragged)),
        "gravel": m.apply(
            "max", m.apply("max", scree, stream_bed) * shallow, cave_floor * m.ramp(0.0, 0.1, 0 - ragged)
        ),
        "rock": rock,
        "sand": m.apply("max", beach, drifted),
        "grass": grass,
    }
    shares, left = {}, 1.0
    for name, coat in coats.items():  # from the top down
        shares[name] = coat * left
        left = left - shares[name]
    return Materials(soil=left, **shares)


@group("Karst Paint")
def painted(m: Maths, shares: Materials, paint: Materials) -> Materials:
    left = 1 - sum(paint[1:], paint[0])
    return Materials(*(share * left + coat for share, coat in zip(shares, paint, strict=True)))
