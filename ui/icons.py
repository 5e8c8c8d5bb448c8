"""Toolbar icons, painted by code: each is a cut through the ground, before and after the brush."""

import math
from collections.abc import Callable
from pathlib import Path

import bpy

from ..scene.blender.compiler import PACKAGE

Profile = Callable[[float], float]  # height against position, both from -1 to 1
GROUND, ADDED, REMOVED, MARKED = (
    (225, 225, 225, 255),
    (130, 190, 255, 255),
    (255, 125, 115, 255),
    (255, 220, 110, 255),
)
STRIPS, BOTTOM = 40, -0.85


def _arc(x: float, radius: float) -> float:
    return math.sqrt(max(radius**2 - x * x, 0))


def _bell(x: float) -> float:
    return math.exp(-5 * x * x)


def _bumps(x: float) -> float:
    return 0.7 * abs(x * 2 % 1.0 - 0.5) * 2 - 0.2


# The ground that stays, and a coloured band between two profiles.
_PICTURES: dict[str, tuple[Profile, tuple[int, ...], Profile, Profile]] = {
    "dig": (
        lambda x: 0.15 - _arc(x, 0.7),
        REMOVED,
        lambda x: 0.15 - _arc(x, 0.55),
        lambda x: 0.15 + _arc(x, 0.55),
    ),
    "build": (
        lambda x: -0.35,
        ADDED,
        lambda x: max(0.1 - _arc(x, 0.65), -0.3),
        lambda x: 0.1 + _arc(x, 0.65),
    ),
    "raise": (lambda x: -0.45, ADDED, lambda x: -0.4, lambda x: -0.4 + 1.2 * _bell(x)),
    "lower": (lambda x: 0.45 - 1.05 * _bell(x), REMOVED, lambda x: 0.55 - _bell(x), lambda x: 0.55),
    "smooth": (
        lambda x: _bumps(x) * 0.7 - 0.3,
        MARKED,
        lambda x: 0.25 + 0.3 * _bell(x / 1.5),
        lambda x: 0.45 + 0.3 * _bell(x / 1.5),
    ),
    "roughen": (lambda x: -0.3, MARKED, lambda x: -0.25, lambda x: _bumps(x) + 0.1),
    "flatten": (
        lambda x: min(1.5 * _bell(x / 1.6) - 0.75, 0),
        REMOVED,
        lambda x: 0.12,
        lambda x: max(1.5 * _bell(x / 1.6) - 0.75, 0.12),
    ),
    "ramp": (
        lambda x: 0.6 if x > 0.55 else -0.5,
        ADDED,
        lambda x: -0.45 if x < 0.5 else 1,
        lambda x: 0.72 * x + 0.22,
    ),
    "paint": (
        lambda x: 0.6 * _bell(x / 1.4) - 0.45,
        (150, 225, 120, 255),
        lambda x: 0.6 * _bell(x / 1.4) - 0.4,
        lambda x: 0.6 * _bell(x / 1.4) + 0.05,
    ),
    "plants": (
        lambda x: -0.1 if abs(x) < 0.1 else -0.55,
        (150, 225, 120, 255),
        lambda x: -0.15,
        lambda x: 1.1 - 2.2 * abs(x),
    ),
    "torch": (
        lambda x: 0.0 if abs(x) < 0.12 else BOTTOM,
        MARKED,
        lambda x: 0.38 - _arc(x, 0.32),
        lambda x: 0.38 + 0.8 * max(1 - abs(x) / 0.32, 0) ** 0.8,
    ),
    "restore": (lambda x: 0.3 - _arc(x, 0.7), MARKED, lambda x: 0.3 - _arc(x, 0.6), lambda x: 0.3),
    "fill": (
        lambda x: 1.3 * _bell(x / 1.8) - 0.55,
        (70, 140, 235, 255),
        lambda x: -0.6,
        lambda x: -0.6 + 1.6 * _arc(x, 0.45),
    ),
}


def _band(low: Profile, high: Profile) -> list[int]:
    """Triangles' corners, as bytes."""
    corners: list[float] = []
    for strip in range(STRIPS):
        left, right = (0.9 * (2 * edge / STRIPS - 1) for edge in (strip, strip + 1))
        a, b, c, d = (
            (left, low(left)),
            (right, low(right)),
            (right, max(high(right), low(right))),
            (left, max(high(left), low(left))),
        )
        corners += [*a, *b, *c, *a, *c, *d]
    return [round(127.5 * (0.72 * value + 1)) for value in corners]


def path_of(brush: str) -> str:
    """Writes the icon in Blender's triangle format, and returns it as a tool names it."""
    ground, colour, low, high = _PICTURES[brush]
    corners = _band(lambda _: BOTTOM, ground) + _band(low, high)
    data = b"VCO\0" + bytes([255, 255, 0, 0, *corners, *GROUND * 6 * STRIPS, *colour * 6 * STRIPS])
    path = Path(bpy.utils.extension_path_user(PACKAGE, path="icons", create=True), f"{brush}.dat")
    if not path.exists() or path.read_bytes() != data:
        path.write_bytes(data)
    return str(path.with_suffix(""))
