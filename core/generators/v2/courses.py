"""Joins the reaches of rivers into lines, each from a source down to a larger river or a lake."""

import numpy as np

from ...basics.jit import quick_kernel
from ...basics.scalars import f32
from .banks import NARROWEST, water_level
from .drainage import network
from .drainage.channels import winding_pieces
from .drainage.reaches import LEAST_RIVER
from .drainage.sampling import Frame, tiles_over
from .forms import Forms
from .land import DrainedLand


def river_lines(land: DrainedLand, low: np.ndarray, high: np.ndarray) -> list[np.ndarray]:
    """Return at least the rivers in a rectangle, as (n, 4) lines of x, y, level and width in metres."""
    shape, frame = land.layout.shape, land.frame
    origin = np.array([frame.origin_x, frame.origin_y])
    west, south, east, north = (np.array([low, high]) / frame.cell + origin).ravel().tolist()
    reaches = network.reaches_near(shape.seed, (west, south, east, north), 1.0)
    lines = []
    for course in _courses(reaches[reaches["area"] >= LEAST_RIVER]):
        pieces, mouth = winding_pieces(course, shape.rivers), course[-1]["lower"]
        x, y, z, lake = (np.append(pieces[name], mouth[name]) for name in ("x", "y", "z", "lake"))
        half_widths = np.append(pieces["half_width"], pieces["half_width"][-1]) * frame.cell
        places = (np.column_stack([x, y]) - origin) * frame.cell
        levels = _water_levels(land.forms, z - frame.origin_z)
        line = np.column_stack([places, levels, 2 * (half_widths + lake * frame.cell)])
        too_narrow = np.flatnonzero(half_widths < NARROWEST)  # to hold water
        lines.append(line[too_narrow[-1] + 1 :] if len(too_narrow) else line)
    return lines


@quick_kernel
def _water_levels(forms: Forms, floors: np.ndarray) -> np.ndarray:
    levels = np.empty(len(floors), f32)
    for i in range(len(floors)):
        levels[i] = water_level(forms, f32(floors[i]))
    return levels


def stretches_in(
    land: DrainedLand, level: int, corner: tuple[float, float], width: float, half_widths: tuple[float, float]
) -> np.ndarray:
    """Return `Generator.streams`, from the tiles of one level."""
    (west, south), frame = corner, land.frame
    tiles = tiles_over(land.layout.shape, frame, level, (west, south, west + width, south + width))
    # Neighbouring tiles list some of the same pieces, so each gives only those in its own part.
    parts = [
        _stretches(tile.channels.pieces, part, frame, land.forms, half_widths) for tile, part, _ in tiles
    ]
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


@quick_kernel
def _stretches(
    pieces: np.ndarray, square: tuple, frame: Frame, forms: Forms, half_widths: tuple[float, float]
) -> np.ndarray:
    """Return the stretches that begin in a square, which is in the land's own units."""
    west, south, east, north = square
    least, most = half_widths
    out = np.empty((len(pieces), 2, 4))
    count = 0
    for piece in pieces:
        half_width = (piece.half_width + piece.lake) * frame.cell
        if west <= piece.x < east and south <= piece.y < north and least <= half_width < most:
            for end in range(2):
                out[count, end, 0] = (piece.x + end * piece.run_x - frame.origin_x) * frame.cell
                out[count, end, 1] = (piece.y + end * piece.run_y - frame.origin_y) * frame.cell
                out[count, end, 2] = water_level(forms, f32(piece.z - end * piece.fall - frame.origin_z))
                out[count, end, 3] = 2 * half_width
            count += 1
    return out[:count]


def _courses(reaches: np.ndarray) -> list[np.ndarray]:
    """Return chains of reaches, in order downstream. Where two meet, the larger one goes on."""
    uppers, lowers = (reaches[end][["x", "y"]].tolist() for end in ("upper", "lower"))
    main_donors = {lowers[i]: i for i in np.argsort(reaches["area"], kind="stable").tolist()}
    beginning_at = {place: i for i, place in enumerate(uppers)}
    courses = []
    for source, place in enumerate(uppers):
        if place not in main_donors:
            chain = [source]
            while main_donors[end := lowers[chain[-1]]] == chain[-1] and end in beginning_at:
                chain.append(beginning_at[end])
            courses.append(reaches[chain])
    return courses
