"""The shading rules that decide which materials cover the ground where.

The bare numbers in the rules are artistic tuning.
"""

import math
from typing import NamedTuple

from .materials import PERIOD, Climate, Materials
from .maths import Maths, Value, group

# The widths at which the "land" picture repeats, in metres.
FINE_TILING = 4.0
COARSE_TILING = 27.0
WIDE_TILING = 216.0
VAST_TILING = 1728.0
# Waves that bend the patterns, so that no two tiles look alike: how many fit the period, along each axis.
# The rows are for the wide, the coarse and the fine tiling.
BEND_WAVES = ((13, 17, 11), (101, 127, 89), (701, 853, 619))
BEND_SLOPE = 0.24  # of those waves


class ShadedPoint(NamedTuple):
    """A point of the ground, in the terrain's space."""

    position: Value
    normal: Value
    depth: Value  # m below the generated surface
    sky: Value  # sky light, from 0 to 1
    marks: Value  # flow, sediment and curvature


class Places(NamedTuple):
    """The bent positions at which the pictures are read, for each tiling."""

    wide_place: Value
    coarse_place: Value
    fine_place: Value


class Patterns(NamedTuple):
    """The "land" picture at each tiling. Each is a vector of rock, turf and drifts, centred on 0."""

    vast: Value
    wide: Value
    coarse: Value
    fine: Value


class Habitat(NamedTuple):
    """The noise that breaks up the borders between materials, and where the woods are."""

    ragged: Value  # fine noise, centred on 0
    patchy: Value  # wide noise, centred on 0
    wooded: Value  # from 0 in the open to 1 in woods


class Underground(NamedTuple):
    """What the marks say of a generated cave. Both run from 0 to 1."""

    in_cave: Value
    calcite: Value


def cave_share(m: Maths, flow: Value) -> Value:
    """Return how far a point is in a cave system, from 0 to 1. Only there is the flow negative."""
    return m.ramp(0.02, 0.08, 0 - flow)


@group("Karst Cave")
def underground(m: Maths, marks: Value, ragged: Value) -> Underground:
    """Return how far a point is in a cave system, and under dripstone."""
    flow, _, _ = m.parts(marks)
    in_cave = cave_share(m, flow)
    return Underground(in_cave, m.ramp(0.42, 0.62, ragged * 1.3 - flow) * m.ramp(0.12, 0.25, 0 - flow))


@group("Karst Bent Positions")
def bend_position(m: Maths, position: Value) -> Places:
    """Return a position displaced by sine waves. Each finer tiling adds shorter waves to the one before."""
    x, y, z = m.parts(position)
    across = m.vector(y + z, x - z, x + y)  # each axis is displaced by waves along the other two
    places = []
    for counts in BEND_WAVES:
        frequencies = tuple(2 * math.pi * count / PERIOD for count in counts)
        along_x, along_y, along_z = frequencies
        amplitudes = BEND_SLOPE / along_x, BEND_SLOPE / along_y, 0.2 * BEND_SLOPE / along_z
        position = position + m.apply("sin", across * frequencies) * amplitudes
        places.append(position)
    return Places(*places)


@group("Karst Patterns")
def patterns_at(m: Maths, places: Places) -> Patterns:
    """Return the "land" picture at all four tilings."""
    return Patterns(
        vast=m.flat("land", places.wide_place / VAST_TILING + (0.31, 0.17, 0.0)) - 0.5,
        wide=m.boxed("land", places.wide_place, WIDE_TILING) - 0.5,
        coarse=m.boxed("land", places.coarse_place, COARSE_TILING) - 0.5,
        fine=m.boxed("land", places.fine_place, FINE_TILING) - 0.5,
    )


@group("Karst Habitat")
def habitat_of(m: Maths, position: Value, marks: Value, patterns: Patterns, climate: Climate) -> Habitat:
    """Return a point's fine and wide noise, and how wooded it is."""
    flow, sediment, curvature = m.parts(marks)
    ragged = m.apply("dot", (patterns.fine + patterns.coarse) * 0.25 + patterns.wide * 0.5, (0.9, 0.35, 0.0))
    vast_patches = m.apply("dot", patterns.vast, (0.0, 0.55, 0.6))
    wide_patches = m.apply("dot", patterns.wide, (0.0, 0.15, 0.35))
    patchy = vast_patches + wide_patches

    # Woods keep to hollows, mostly leave floodplains to the meadows, and end well below the snow.
    _, _, height = m.parts(position)
    too_high = m.ramp(-170.0, -30.0, height - climate.snow_line)
    shelter = (climate.woods - 0.5) * 0.75 - patchy - curvature * 0.1 + flow * 0.05 - too_high * 0.7
    floodplain = m.ramp(0.0, 0.15, 0 - sediment)
    wooded = m.ramp(-0.04, 0.04, shelter - floodplain * 0.17) * m.ramp(0.0, 0.05, climate.woods)
    return Habitat(ragged, patchy, wooded)


@group("Karst Cover")
def cover(m: Maths, spot: ShadedPoint, habitat: Habitat, climate: Climate) -> Materials:
    """Return each material's share of a point, before any paint. The shares add up to 1."""
    ragged = habitat.ragged
    patchy = habitat.patchy
    flow, sediment, curvature = m.parts(spot.marks)
    _, _, height = m.parts(spot.position)
    _, normal_y, normal_z = m.parts(spot.normal)
    up = normal_z - ragged * 0.7

    # What kind of place it is. `above_water` and `above_snow` are in metres, and the rest run from 0 to 1.
    shallow = 1 - m.ramp(0.5, 2.0, spot.depth)
    in_cave, calcite = underground(m, spot.marks, ragged)
    buried = m.apply("max", m.ramp(3.0, 6.0, spot.depth), in_cave * (1 - shallow))
    above_water = height - climate.water_level + ragged * 2
    above_snow = height - climate.snow_line
    dry = m.ramp(0.0, 0.5, above_water)
    level = m.ramp(0.88, 0.96, up)
    gentle = m.ramp(0.55, 0.72, up)
    cave_floor = level * buried * (1 - m.ramp(0.2, 0.7, spot.sky)) * (1 - calcite)
    bleak = m.ramp(-90.0, 30.0, above_snow)
    watered = m.ramp(0.15, 0.22, 0 - sediment)  # a river's bank, which is green even in a desert

    # Grass grows on gentle, shallow ground. Clay gathers where water flows over level, bare ground.
    lush = climate.greenery * 1.3 - 0.55 + patchy + ragged * 1.5 + flow * 0.25 - bleak * 0.7 + watered * 0.45
    grass = m.ramp(0.66, 0.8, up - curvature * 0.03) * m.ramp(0.0, 0.2, lush) * shallow
    mud_flat = m.ramp(0.3, 0.55, flow + ragged - watered) * level * (1 - m.ramp(0.4, 0.8, climate.greenery))

    # Sand lies on beaches and in drifts, and gravel on scree and in stream beds.
    beach = 1 - m.ramp(-0.5, 0.3, above_water - climate.beach_height * (1 + patchy * 2))
    sandy = climate.sand * 1.4 - 0.62 - patchy - ragged - watered * 0.25
    drifted = m.ramp(0.0, 0.15, sandy) * m.ramp(0.0, 0.05, climate.sand)
    scree = m.ramp(0.45, 0.65, sediment + ragged * 1.6 + bleak * 0.25) * m.ramp(0.45, 0.6, up)
    stream_bed = m.ramp(0.62, 0.78, flow + ragged) * gentle * (1 - drifted)

    # A river's or a lake's shore is of stones or of sand by turns, and in places the grass comes down to it.
    shore = (
        m.ramp(
            0.45,
            0.62,
            m.apply("max", ragged * 0.8 + patchy * 2.2, -0.2) * m.ramp(0.0, 0.4, 0 - sediment) - sediment,
        )
        * gentle
    )
    sandy_shore = shore * level * m.ramp(0.04, 0.1, patchy - ragged * 0.3)

    # Rock shows on cliffs, on sharp crests and underground.
    outcrop = m.ramp(0.8, 1.0, curvature + ragged * m.ramp(0.5, 0.8, curvature) * 0.6)
    cliff = 1 - m.ramp(0.52, 0.7, up - curvature * 0.05 + drifted * 0.14)
    steep = m.apply("max", cliff, outcrop * (1 - level))
    rock = m.apply("max", steep * (1 - scree), buried)

    # Moss grows on damp rock that gets some daylight, and in a mossy climate on any slope.
    damp = climate.moss * 1.1 - 0.78 + up * 0.6 + ragged * 1.6 + patchy * 0.6 - curvature * 0.1 - bleak
    overgrown = m.apply("max", rock, m.ramp(0.5, 0.65, climate.moss) * (1 - level))
    moss = (
        m.ramp(0.0, 0.12, damp)
        * overgrown
        * m.ramp(0.15, 0.6, spot.sky)
        * dry
        * (1 - shore)
        * (1 - buried * 0.6)
    )

    # It also takes the ledges and the floor of a cave, as far in as daylight does.
    twilight = in_cave * m.ramp(0.3, 0.6, spot.sky + ragged) * m.ramp(0.05, 0.4, climate.greenery) * dry
    moss = m.apply("max", moss, twilight * m.ramp(0.62, 0.8, up) * m.ramp(-0.06, 0.03, ragged) * (1 - bleak))

    # Snow comes lower in hollows and gullies and on the shaded side, and slides off steep ground.
    sheltered = (normal_y * 1.1 + flow * 1.2 - 0.25) * climate.snow_drift
    snowfall = m.ramp(0.0, 15.0, above_snow + sheltered - (ragged * 1.5 + patchy) * 90 - curvature * 40)
    snow = snowfall * m.ramp(0.5, 0.66, up - curvature * 0.14) * shallow * dry

    # The fine noise divides cave floors between clay and gravel. Rubble and the beds of streams are gravel.
    rubble = in_cave * m.ramp(0.3, 0.6, m.apply("abs", sediment) + ragged) * gentle * (1 - calcite)
    clay = m.apply("max", mud_flat * dry * shallow, cave_floor * m.ramp(0.0, 0.08, ragged) * (1 - rubble))
    open_air_gravel = m.apply("max", m.apply("max", scree, stream_bed), shore - sandy_shore) * shallow
    gravel = m.apply(
        "max", open_air_gravel, m.apply("max", cave_floor * m.ramp(0.0, 0.1, 0 - ragged), rubble)
    )
    sand = m.apply("max", m.apply("max", beach, drifted), sandy_shore)
    return _stack_on_soil(snow=snow, moss=moss, clay=clay, gravel=gravel, rock=rock, sand=sand, grass=grass)


def _stack_on_soil(**coverages: Value) -> Materials:
    """Return the shares that show of some layers over soil, given how much each covers, from the top down."""
    shares = {}
    uncovered = 1.0
    for name, coverage in coverages.items():
        shares[name] = coverage * uncovered
        uncovered = uncovered - shares[name]
    return Materials(soil=uncovered, **shares)


@group("Karst Paint")
def shares_with_paint(m: Maths, shares: Materials, paint: Materials) -> Materials:
    """Return the materials' shares with the user's paint laid over them."""
    first, *others = paint
    unpainted = 1 - sum(others, first)  # starting from 0 would add a node
    return Materials(*(share * unpainted + coat for share, coat in zip(shares, paint, strict=True)))
