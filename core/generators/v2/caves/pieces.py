"""The pieces that a cave system is made of. Seen from above, each is a line with a width and round ends."""

from typing import NamedTuple

import numpy as np

REACH = 11.0  # m past its outline at which a piece ceases to matter

# The kinds of piece. The first five are air, and each is blended only with others of its kind.
PASSAGE, SLOT, TUBE, ROOM, SHAFT = range(5)
AIR_KINDS = 5
STREAM, POOL, MOUND, STONE = range(5, 9)
OVER_SHAFT = 20.0  # m that a shaft goes on over the land, past all crags
SHAFT_TAPER = 0.16  # m by which it narrows for each metre under the land, so that its ledges catch the light

AISLE_HALF_WIDTH, AISLE_HEIGHT = 1.1, 2.8  # m of every passage that nothing stands in


class Piece(NamedTuple):
    """One piece of a cave. Lengths are in metres, and a place is the complex number x + iy."""

    kind: int
    start: complex
    end: complex
    floors: tuple[float, float]  # their heights at the start and the end
    half_widths: tuple[float, float]
    # Of the roof over the floor, or of a mound. A stream and a pool have their depths here.
    heights: tuple[float, float]
    lift: float = 0.0  # of a tube's bottom over the floor
    standing: float = 0.0  # the length of a stone's stalagmite
    hanging: float = 0.0  # and of its stalactite
    weathering: float = 1.0  # against the usual amount for its kind
    is_open: bool = False  # it may be seen from outside


_NUMBERS = [
    *("x", "y", "end_x", "end_y", "floor", "end_floor", "half_width", "end_half_width"),
    *("height", "end_height", "lift", "standing", "hanging", "weathering"),
]
PIECE = np.dtype([("kind", np.int64), *((name, np.float64) for name in _NUMBERS)])


def table_of(pieces: list[Piece]) -> np.ndarray:
    """Return pieces as an array of `PIECE`. Their numbers are rounded, so that all processors agree."""
    rows = [
        (
            *(piece.start.real, piece.start.imag, piece.end.real, piece.end.imag),
            *(*piece.floors, *piece.half_widths, *piece.heights, piece.lift, piece.standing, piece.hanging),
            piece.weathering,
        )
        for piece in pieces
    ]
    table = np.zeros(len(pieces), PIECE)
    table["kind"] = [piece.kind for piece in pieces]
    for name, values in zip(_NUMBERS, np.round(np.array(rows).T * 256) / 256, strict=True):
        table[name] = values
    return table


def both(value: float) -> tuple[float, float]:
    """Return one of a piece's numbers for both of its ends."""
    return value, value


def rounding_of(half_width: float, height: float) -> float:
    """Return the radius of the curve from a piece's wall to its roof. Kernels call a compiled copy."""
    return 0.85 * min(half_width, 0.8 * height)


def turned(heading: complex, amount: float) -> complex:
    """Return a direction turned left. The amount is the tangent of half the angle."""
    return heading * complex(1 - amount * amount, 2 * amount) / (1 + amount * amount)
