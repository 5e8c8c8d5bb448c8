"""The shading rules for the ground's colour, relief and roughness. `ground` puts them all together.

A tint is what a colour is multiplied by. A tilt is a vector that points uphill on the fine relief, and is as
long as that is steep. The bare numbers in the rules are artistic tuning.
"""

from collections.abc import Iterable
from typing import NamedTuple

from . import cover
from .cover import COARSE_TILING, FINE_TILING, WIDE_TILING, Habitat, Patterns, Places, ShadedPoint
from .fractures import fractures
from .geology import Bedding
from .materials import MAPS, MATERIALS, PERIOD, Climate, Materials
from .maths import Maths, Value, group
from .patterns import SIZE

GRIT_TILING = 3.0  # m
STAIN_TILING = 108  # m
DRIP_TILING = 12.0  # m
GRAIN_TILING = 0.75  # m
CAVE_BED_TINT = (0.5, 0.68, 0.66)  # since water in the dark mirrors nothing that would show it
STRATA_HEIGHT = 170.0  # m after which the beds of rock repeat
SLOPE_STEP = 1.5 / SIZE  # how far apart a picture is read for its slope, as a share of its width
CALCITE_TINT = (1.55, 1.3, 0.95)  # of dripstone, against the rock
CALCITE_ROUGHNESS = 0.22
PICTURE_RELIEF = 0.025  # the rise from black to white in the user's height picture, as a share of its width


class Beds(NamedTuple):
    """What the strata, or another pattern, do to the rock."""

    tint: Value
    tilt: Value


class Tangents(NamedTuple):
    """Two perpendicular unit vectors along the ground."""

    across: Value
    along: Value


class Tilt(NamedTuple):
    """The result of a rule that gives only a tilt."""

    tilt: Value


class GroundLook(NamedTuple):
    """The ground's surface at a point, before it is lit."""

    color: Value
    normal: Value
    roughness: Value


def _total(values: Iterable[Value]) -> Value:
    """Return the sum of some values. Unlike `sum`, it adds no node for a 0 to start from."""
    first, *others = values
    return sum(others, first)


@group("Karst Strata")
def rock_beds(
    m: Maths, position: Value, normal: Value, patterns: Patterns, strata: Value, bedded: Value
) -> Beds:
    """Return the tint and tilt of beds that waver a little, with stains that run down across them.

    The beds are level, unless the x of `bedded` is 1. Its y is then the `level` of `Fractures`.
    """
    x, y, z = m.parts(position)
    height = z + m.apply("dot", patterns.vast, (0.0, 0.0, 16.0))
    _, _, wide_drifts = m.parts(patterns.wide)
    is_bedded, bed_level, _ = m.parts(bedded)
    level = m.mix((height + wide_drifts * 4) / STRATA_HEIGHT, bed_level, is_bedded)

    # The picture is stretched so far sideways that its patterns become bands.
    place = m.vector((x + y) * (3 / PERIOD), level, 0.0)
    step = 0.0, SLOPE_STEP, 0.0
    place_above = place + step
    here = m.flat("land", place) - 0.5
    above = m.flat("land", place_above) - 0.5
    pale, thin, thick = m.parts(here)
    bands = m.mix((0.66, 0.52, 0.48), (1.3, 1.42, 1.5), m.ramp(-0.3, 0.42, thick + pale * 0.5 + thin * 0.45))

    _, stains, _ = m.parts(m.flat("land", m.vector(x + y * 2, z * 0.09, 0.0) / STAIN_TILING))
    _, _, normal_z = m.parts(normal)
    upright = 1 - m.ramp(0.3, 0.65, m.apply("abs", normal_z))
    tint = m.mix((1.0, 1.0, 1.0), bands, strata) * (1 - m.ramp(0.48, 0.8, stains) * upright * 0.45)
    rise = m.apply("dot", above - here, (1.6, 2.0, 2.0)) * strata
    return Beds(tint, m.vector(0.0, 0.0, rise))


@group("Karst Dripstone")
def dripstone(m: Maths, position: Value, normal: Value, patterns: Patterns, axes: Tangents) -> Beds:
    """Return the tint and the tilt of calcite, which has run down steep rock in ribs."""
    x, y, z = m.parts(position)
    _, _, up = m.parts(normal)
    upright = 1 - m.ramp(0.45, 0.8, m.apply("abs", up))
    running = m.flat("land", m.vector(x + y * 2, z * 0.1, 0.0) / DRIP_TILING) - 0.5
    _, streaks, stains = m.parts(m.mix(patterns.fine * 0.6, running, upright))
    _, rings, patches = m.parts(patterns.fine)
    stained = m.mix((1.05, 1.13, 1.28), (0.82, 0.68, 0.55), m.ramp(-0.25, 0.35, stains + patches))
    tint = stained * CALCITE_TINT * m.apply("exp", streaks * 1.1 + rings * 0.6)
    return Beds(tint, axes.across * (streaks * 1.2) + axes.along * (rings * 0.9))


@group("Karst Grain")
def rock_grain(m: Maths, place: Value, fine: Value, grit: Value, axes: Tangents, jointing: Value) -> Beds:
    """Return the tint and the tilt of jointed rock from close by: flakes, pits, crusts and cracks."""
    flakes, crystals, _ = m.parts(m.boxed("land", place, GRAIN_TILING) - 0.5)
    faces, blotches, _ = m.parts(fine)
    lumps, _, hairlines = m.parts(grit)
    # Steep ramps give edges that are sharper than the pictures' texels.
    spalled = faces + flakes * 0.45 + crystals * 0.12
    scar = m.ramp(-0.006, 0.006, spalled) - 0.5
    is_near = m.ramp(0.0, 0.03, m.apply("abs", flakes))  # from afar a picture is all 0, and so all lip
    lip = (1 - m.ramp(0.0, 0.014, m.apply("abs", spalled))) * is_near
    pit = m.ramp(0.19, 0.23, flakes * -0.3 - crystals)
    crust = m.ramp(0.15, 0.165, blotches + crystals * 0.45)
    hairline = m.ramp(0.12, 0.3, crystals * 0.4 - hairlines)
    tone = flakes * 0.8 + crystals * 1.3 + scar * 0.22 + crust * 0.28 - lip * 0.3 - pit * 0.6 - hairline * 0.3
    tone = tone + is_near * 0.06  # which makes up for the dark marks
    tilt = axes.across * (flakes * 1.5 + scar * 0.25) + axes.along * (
        crystals * 1.2 + lumps * 0.35 + lip * 0.4
    )
    return Beds(m.vector(1.0, 1.0, 1.0) * m.apply("exp", tone * jointing), tilt * jointing)


def _dryness(m: Maths, patterns: Patterns, habitat: Habitat, marks: Value) -> Value:
    """Return how parched the grass is, from 0 to 1. It is drier on crests, and greener where water flows."""
    drifts = m.apply("dot", patterns.fine + patterns.coarse + patterns.wide, (0.0, 0.0, 0.3))
    return m.ramp(-0.2, 0.3, habitat.patchy + drifts + m.apply("dot", marks, (-0.15, 0.0, 0.12)))


def grass_tint(m: Maths, patterns: Patterns, habitat: Habitat, marks: Value) -> Value:
    """Return what the grass's colour is multiplied by: yellower where it is dry, and darker in woods."""
    meadow = m.mix((0.72, 0.88, 0.85), (1.6, 1.22, 1.25), _dryness(m, patterns, habitat, marks))
    turf = m.apply("dot", patterns.fine + patterns.coarse + patterns.wide * 0.7, (0.0, 0.9, 0.0))
    return m.mix(meadow, (0.48, 0.5, 0.55), habitat.wooded) * m.apply("exp", turf)


@group("Karst Tints")
def material_tints(
    m: Maths, patterns: Patterns, grit: Value, habitat: Habitat, marks: Value, beds: Value
) -> Materials:
    """Return what each material's colour is multiplied by. `beds` is the tint of the strata."""
    _, _, curvature = m.parts(marks)
    rock, turf, drifts = m.parts(patterns.fine * 0.45 + patterns.coarse * 0.45 + patterns.wide * 0.4)
    pebbles, ripples, cracks = m.parts(grit)

    def tone(value: Value) -> Value:
        """Turn a pattern that is centred on 0 into a factor that is centred on 1."""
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
def tangents_of(m: Maths, normal: Value) -> Tangents:
    """Return two directions along the ground that has this normal."""
    # Any direction will do here, as long as it is not the normal's own.
    across = m.apply("normalize", m.apply("cross", normal, (0.5, 0.62, -0.6)))
    return Tangents(across, m.apply("cross", normal, across))


def _picture_tilt(
    m: Maths, picture: str, place: Value, tiling: Value, here: Value, axes: Tangents, heights: Value
) -> Value:
    """Return the tilt of a picture's relief, by reading it again a small step along each axis.

    `here` is the picture at `place`, less 0.5. `heights` are those of its channels, as shares of its width.
    """
    rises = []
    for axis in axes:
        beside = m.boxed(picture, place + axis * (tiling * SLOPE_STEP), tiling)
        rises.append(axis * m.apply("dot", beside - here - 0.5, heights))
    return _total(rises) * (1 / SLOPE_STEP)


def _channel_heights(shares: Materials, picture: str) -> Value:
    """Return how far each channel of one of Karst's pictures lifts a mix of materials."""
    weighted = []
    for share, material in zip(shares, MATERIALS.values(), strict=True):
        heights = getattr(material, picture)
        if any(heights):
            weighted.append(share * heights)
    return _total(weighted)


@group("Karst Relief")
def relief(
    m: Maths, places: Places, patterns: Patterns, grit: Value, axes: Tangents, shares: Materials
) -> Tilt:
    """Return the tilt that Karst's own patterns give a mix of materials."""
    land_heights = _channel_heights(shares, "land")
    grit_heights = _channel_heights(shares, "grit")
    return Tilt(
        _picture_tilt(m, "land", places.wide_place, WIDE_TILING, patterns.wide, axes, land_heights * 0.8)
        + _picture_tilt(m, "land", places.coarse_place, COARSE_TILING, patterns.coarse, axes, land_heights)
        + _picture_tilt(m, "land", places.fine_place, FINE_TILING, patterns.fine, axes, land_heights * 0.7)
        + _picture_tilt(m, "grit", places.fine_place, GRIT_TILING, grit, axes, grit_heights)
    )


@group("Karst Normal Map")
def normal_map_tilt(m: Maths, color: Value, normal: Value) -> Tilt:
    """Return the tilt for a colour of an OpenGL normal map, on the box's side that the ground faces most."""
    right, up, _ = m.parts(1 - color * 2)
    x, y, z = m.parts(normal)
    size_x, size_y, size_z = m.parts(m.apply("abs", normal))

    def sign(value: Value) -> Value:
        return m.ramp(-0.01, 0.01, value) * 2 - 1

    on_y_side = m.vector(0 - right * sign(y), 0.0, up)
    on_x_side = m.vector(0.0, right * sign(x), up)
    on_sides = m.mix(on_y_side, on_x_side, m.ramp(-0.2, 0.2, size_x - size_y))
    level = m.ramp(-0.2, 0.2, size_z - m.apply("max", size_x, size_y))
    on_top = m.vector(up, 0 - right * sign(z), 0.0)
    return Tilt(m.mix(on_sides, on_top, level) * 1.3)


def _weighted_sum(shares: Materials, values: Materials) -> Value:
    return _total(share * value for share, value in zip(shares, values, strict=True))


@group("Karst Blend")
def blend_materials(
    m: Maths,
    shares: Materials,
    colors: Materials,
    roughness: Materials,
    tilt: Value,
    spot: ShadedPoint,
    water_level: Value,
) -> GroundLook:
    """Return the look of a mix of materials. Ground at or under open water is darker and smoother."""
    dry_color = _weighted_sum(shares, colors)
    dry_roughness = _weighted_sum(shares, roughness)
    _, _, height = m.parts(spot.position)
    flow, sediment, _ = m.parts(spot.marks)
    is_bed = m.ramp(0.76, 0.95, 0 - sediment)
    is_awash = m.apply("max", 1 - m.ramp(0.05, 0.55, height - water_level), is_bed)
    is_cave_bed = is_bed * cover.cave_share(m, flow)
    wet = m.apply("max", is_awash * m.ramp(0.0, 0.3, spot.sky), is_cave_bed)
    tilt_along_ground = tilt - spot.normal * m.apply("dot", tilt, spot.normal)
    return GroundLook(
        color=dry_color * (1 - wet * 0.35) * m.mix((1.0, 1.0, 1.0), CAVE_BED_TINT, is_cave_bed),
        normal=m.apply("normalize", spot.normal - tilt_along_ground),
        roughness=dry_roughness * (1 - wet * 0.5),
    )


def _read_user_maps(m: Maths, material: str, place: Value, size: Value) -> dict[str, Value]:
    """Return the colours at a place of the user's pictures for a material, by their kind of map."""
    return {
        kind: m.boxed(f"{material}_{kind}", place, size)
        for kind in MAPS
        if f"{material}_{kind}" in m.pictures
    }


def ground(
    m: Maths,
    spot: ShadedPoint,
    paint: Materials,
    climate: Climate,
    colors: Materials,
    sizes: Materials,
    bedding: Bedding,
    pixel: Value,
) -> GroundLook:
    """Return the ground's colour, normal and roughness at a point.

    The user's pictures of a material replace its own patterns. `sizes` are the metres that they cover.
    `pixel` is the width in metres that the point stands for, or 0 where many points are averaged.
    """
    places = cover.bend_position(m, spot.position)
    axes = tangents_of(m, spot.normal)
    patterns = cover.patterns_at(m, places)
    grit = m.boxed("grit", places.fine_place, GRIT_TILING) - 0.5
    habitat = cover.habitat_of(m, spot.position, spot.marks, patterns, climate)
    shares = cover.shares_with_paint(m, cover.cover(m, spot, habitat, climate), paint)
    broken = fractures(m, spot.position, spot.normal, patterns, bedding, pixel)
    jointing, _, _ = m.parts(bedding.style)
    bedded = m.vector(m.apply("greater", jointing, 0.0), broken.level, 0.0)
    beds = rock_beds(m, spot.position, spot.normal, patterns, climate.strata, bedded)
    tints = material_tints(m, patterns, grit, habitat, spot.marks, beds.tint)
    calcite = cover.underground(m, spot.marks, habitat.ragged).calcite
    dripped = dripstone(m, spot.position, spot.normal, patterns, axes)
    grain = rock_grain(m, places.fine_place, patterns.fine, grit, axes, jointing)
    tints = tints._replace(rock=m.mix(tints.rock * broken.tint * grain.tint, dripped.tint, calcite))

    tinted_colors = []
    roughnesses = []
    relief_shares = []  # how much of each material's built-in relief shows
    tilts = []
    for name, share, color, tint, size in zip(MATERIALS, shares, colors, tints, sizes, strict=True):
        maps = _read_user_maps(m, name, places.coarse_place, size)
        if "color" in maps:  # wide patches hide its tiling from afar
            tinted_colors.append(maps["color"] * m.apply("exp", habitat.patchy + habitat.ragged))
        else:
            tinted_colors.append(color * tint)

        if "roughness" in maps:
            roughness, _, _ = m.parts(maps["roughness"])
        else:
            roughness = MATERIALS[name].roughness
        roughnesses.append(m.mix(roughness, CALCITE_ROUGHNESS, calcite) if name == "rock" else roughness)

        has_user_relief = "normal" in maps or "height" in maps
        relief_shares.append(share * 0.25 if has_user_relief else share)
        if "normal" in maps:
            tilts.append(normal_map_tilt(m, maps["normal"], spot.normal).tilt * share)
        elif "height" in maps:
            here = maps["height"] - 0.5
            heights = PICTURE_RELIEF, 0.0, 0.0
            tilt = _picture_tilt(m, f"{name}_height", places.coarse_place, size, here, axes, heights)
            tilts.append(tilt * share)

    # Jointed rock has flatter faces.
    bumpy = Materials(*relief_shares)
    bumpy = bumpy._replace(rock=bumpy.rock * (1 - jointing * 0.55) * (1 - calcite * 0.8))
    tilts.append(relief(m, places, patterns, grit, axes, bumpy).tilt)
    tilts.append(m.mix(beds.tilt + broken.tilt + grain.tilt, dripped.tilt, calcite) * shares.rock)
    tilt = _total(tilts)
    return blend_materials(
        m, shares, Materials(*tinted_colors), Materials(*roughnesses), tilt, spot, climate.water_level
    )
