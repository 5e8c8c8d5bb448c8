"""Toolbar icons, painted by code: each is a cut through the ground, before and after the brush."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import bpy

from ..scene.blender.compiler import PACKAGE

Profile = Callable[[float], float]  # height against position, both from -1 to 1

# Colours, as red, green, blue and alpha.
GROUND = (225, 225, 225, 255)
ADDED = (130, 190, 255, 255)
REMOVED = (255, 125, 115, 255)
MARKED = (255, 220, 110, 255)
GREEN = (150, 225, 120, 255)
BLUE = (70, 140, 235, 255)

STRIPS = 40  # upright ones in a band, each of two triangles
BOTTOM = -0.85  # of the ground
HALF_WIDTH = 0.9  # of a band
SCALE = 0.72  # leaves a margin round the picture
HEADER = b"VCO\0" + bytes([255, 255, 0, 0])  # the format's mark, then the size and the origin of its canvas


class _Picture(NamedTuple):
    """The ground that stays, and a coloured band between two profiles."""

    ground: Profile
    colour: tuple[int, ...]
    low: Profile
    high: Profile


def _arc(x: float, radius: float) -> float:
    """Return the height of a half circle round 0, which is 0 outside it."""
    return math.sqrt(max(radius**2 - x * x, 0))


def _bell(x: float) -> float:
    return math.exp(-5 * x * x)


def _bumps(x: float) -> float:
    """Return the height of a zigzag."""
    return 0.7 * abs(x * 2 % 1.0 - 0.5) * 2 - 0.2


_PICTURES = {
    "dig": _Picture(
        lambda x: 0.15 - _arc(x, 0.7),
        REMOVED,
        lambda x: 0.15 - _arc(x, 0.55),
        lambda x: 0.15 + _arc(x, 0.55),
    ),
    "build": _Picture(
        lambda x: -0.35,
        ADDED,
        lambda x: max(0.1 - _arc(x, 0.65), -0.3),
        lambda x: 0.1 + _arc(x, 0.65),
    ),
    "raise": _Picture(lambda x: -0.45, ADDED, lambda x: -0.4, lambda x: -0.4 + 1.2 * _bell(x)),
    "lower": _Picture(lambda x: 0.45 - 1.05 * _bell(x), REMOVED, lambda x: 0.55 - _bell(x), lambda x: 0.55),
    "smooth": _Picture(
        lambda x: _bumps(x) * 0.7 - 0.3,
        MARKED,
        lambda x: 0.25 + 0.3 * _bell(x / 1.5),
        lambda x: 0.45 + 0.3 * _bell(x / 1.5),
    ),
    "roughen": _Picture(lambda x: -0.3, MARKED, lambda x: -0.25, lambda x: _bumps(x) + 0.1),
    "flatten": _Picture(
        lambda x: min(1.5 * _bell(x / 1.6) - 0.75, 0),
        REMOVED,
        lambda x: 0.12,
        lambda x: max(1.5 * _bell(x / 1.6) - 0.75, 0.12),
    ),
    "ramp": _Picture(
        lambda x: 0.6 if x > 0.55 else -0.5,
        ADDED,
        lambda x: -0.45 if x < 0.5 else 1,
        lambda x: 0.72 * x + 0.22,
    ),
    "paint": _Picture(
        lambda x: 0.6 * _bell(x / 1.4) - 0.45,
        GREEN,
        lambda x: 0.6 * _bell(x / 1.4) - 0.4,
        lambda x: 0.6 * _bell(x / 1.4) + 0.05,
    ),
    "plants": _Picture(
        lambda x: -0.1 if abs(x) < 0.1 else -0.55,
        GREEN,
        lambda x: -0.15,
        lambda x: 1.1 - 2.2 * abs(x),
    ),
    "torch": _Picture(
        lambda x: 0.0 if abs(x) < 0.12 else BOTTOM,
        MARKED,
        lambda x: 0.38 - _arc(x, 0.32),
        lambda x: 0.38 + 0.8 * max(1 - abs(x) / 0.32, 0) ** 0.8,
    ),
    "restore": _Picture(lambda x: 0.3 - _arc(x, 0.7), MARKED, lambda x: 0.3 - _arc(x, 0.6), lambda x: 0.3),
    "fill": _Picture(
        lambda x: 1.3 * _bell(x / 1.8) - 0.55,
        BLUE,
        lambda x: -0.6,
        lambda x: -0.6 + 1.6 * _arc(x, 0.45),
    ),
}


def _band(low: Profile, high: Profile) -> list[int]:
    """Return the triangles that fill the space between two profiles, as each corner's x and y in bytes."""
    corners: list[float] = []
    for strip in range(STRIPS):
        left, right = (HALF_WIDTH * (2 * edge / STRIPS - 1) for edge in (strip, strip + 1))
        low_left = left, low(left)
        low_right = right, low(right)
        high_left = left, max(high(left), low(left))
        high_right = right, max(high(right), low(right))
        corners += [*low_left, *low_right, *high_right]
        corners += [*low_left, *high_right, *high_left]
    return [round(127.5 * (SCALE * value + 1)) for value in corners]


def ensure_icon(brush: str) -> str:
    """Write an icon in Blender's triangle format, and return its path without the suffix, for `bl_icon`."""
    picture = _PICTURES[brush]
    corners = _band(lambda _: BOTTOM, picture.ground) + _band(picture.low, picture.high)
    corners_per_band = 6 * STRIPS
    colours = GROUND * corners_per_band + picture.colour * corners_per_band
    data = HEADER + bytes(corners) + bytes(colours)
    path = Path(bpy.utils.extension_path_user(PACKAGE, path="icons", create=True), f"{brush}.dat")
    if not path.exists() or path.read_bytes() != data:
        path.write_bytes(data)
    return str(path.with_suffix(""))
