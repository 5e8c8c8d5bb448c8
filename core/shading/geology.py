"""The kinds of rock, and the lattice of beds and joints that they break along. Loads no numba.

The lattice has three coordinates, counted in blocks: u and v along the beds, and w across them. A few blocks
along each make a great block, between master joints. The same numbers shape the ground and colour it.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from .materials import PERIOD
from .maths import Value

Vector = tuple[float, float, float]

REPEAT = 16  # units after which the lattice repeats, apart from what is drawn at random for each block
# The rock is folded by one wave along each axis: how many fit the patterns' period, and their heights in m.
FOLD_WAVES = tuple(2 * math.pi * count / PERIOD for count in (53, 61, 17))
FOLD_HEIGHTS = (4.0, 3.5, 7.0)
FOLD_STRETCH = 1.12  # the most that folding stretches a length by
BED_WAVES = ((5 / REPEAT, 0.3), (3 / REPEAT, 0.2))  # the frequency and slope of what makes beds uneven
BED_STRETCH = 1 + sum(slope for _, slope in BED_WAVES)
BED_SHIFT = (7 / REPEAT, 5 / REPEAT)  # blocks by which each bed's joints are shifted against the last one's
JOINT_WAVE = 5 / REPEAT  # the frequency of what makes blocks uneven

WOBBLE = 0.3  # its slope
JOINT_TURN = math.radians(19)  # from the dip, so that no joint lines up with the voxels


class RockType(NamedTuple):
    """How one kind of rock breaks. Its first three numbers are the usual values of those settings."""

    description: str
    bed_thickness: float
    block_size: float
    bed_dip: float  # degrees
    beds: int = 3  # in a great block
    blocks: int = 3  # along a great block
    stagger: float = 0.3125  # blocks by which each row is shifted against the last. A half makes hexagons.
    is_bedded: bool = True  # each bed has joints of its own
    # How far the face of a block turns from the slope to the joints, and how far that of a great one does.
    # Their sum is below 1.
    squaring: tuple[float, float] = (0.24, 0.36)
    # These three are shares of a block's size.
    push: float = 0.13  # how far a block stands out, or back
    tilt: float = 0.11  # how far its face leans
    recess: float = 0.13  # how far a whole bed does


ROCK_TYPES = {
    "LIMESTONE": RockType(
        "Thick beds and square blocks, with ledges", 2.5, 3.5, 7, beds=5, blocks=4, push=0.15, recess=0.07
    ),
    "SANDSTONE": RockType(
        "Level beds, of which the soft ones are undercut", 2.0, 4.0, 0, beds=4, push=0.1, recess=0.18
    ),
    "GRANITE": RockType("Great slabs and leaning facets", 4.0, 4.0, 24, push=0.16, tilt=0.22, recess=0.03),
    "SLATE": RockType("Thin, steep sheets that splinter", 1.5, 4.0, 62, beds=4, blocks=2, push=0.07),
    "BASALT": RockType(
        "Upright columns with six sides",
        *(3.5, 2.5, 0),
        blocks=1,
        stagger=0.5,
        is_bedded=False,
        squaring=(0.0, 0.75),
        push=0.05,
        tilt=0.03,
        recess=0.03,
    ),
}


class Bedding(NamedTuple):
    """The blocks, as the five vectors that the shading rules read. The defaults are smooth rock."""

    to_u: Value = (0.0, 0.0, 0.0)  # as in `Geology`
    to_v: Value = (0.0, 0.0, 0.0)
    to_w: Value = (0.0, 0.0, 0.0)
    layout: Value = (1.0, 0.0, 0.0)  # its beds, stagger and shift
    style: Value = (0.0, 0.0, 1.0)  # the jointing, and its wobble and width


SMOOTH_ROCK = Bedding()


class Geology(NamedTuple):
    """All that decides how a terrain's rock breaks. Lengths are in metres."""

    seed: int
    jointing: float  # from 0 for smooth rock to 1
    notch_level: float  # the height at which waves have undercut the cliffs, or `NO_WATER`
    # What a folded position's dot product is taken with, for each coordinate.
    to_u: Vector
    to_v: Vector
    to_w: Vector  # which counts great blocks, before they are made uneven
    beds: int  # these three are as in `RockType`
    blocks: int
    stagger: float
    shift: float  # 1 if each bed has joints of its own, and otherwise 0
    wobble: float  # the slope of the wave that makes blocks uneven
    width: float  # the least that a block measures
    thickness: float  # and a bed
    squaring: tuple[float, float]  # these four are as in `RockType`, but in metres
    push: float
    tilt: float
    recess: float
    great_stand: float = 3.0  # how many times as far a great block stands out as one of its own
    soundest: float = 0.12  # how far the blocks of a sound great block move, against those of a broken one

    @property
    def bedding(self) -> Bedding:
        """What the shading rules need of it."""
        layout = float(self.beds), self.stagger, self.shift
        return Bedding(self.to_u, self.to_v, self.to_w, layout, (self.jointing, self.wobble, self.width))


def _repeating(axis: np.ndarray) -> Vector:
    """Return nearly the same axis, along which the patterns' period is a multiple of `REPEAT` units."""
    x, y, z = (np.round(axis * PERIOD / REPEAT) * REPEAT / PERIOD).tolist()
    return x, y, z


@lru_cache(maxsize=32)
def make_geology(
    seed: int, rock_type: str, jointing: float, beds: Vector, block_size: float, notch_level: float
) -> Geology:
    """Return the geology for some settings. `beds` are their thickness, their dip and its direction."""
    rock = ROCK_TYPES[rock_type]
    thickness, dip, direction = beds
    level = np.array([math.cos(direction), math.sin(direction), 0.0])
    across = level * math.sin(dip) + (0, 0, math.cos(dip))
    down = level * math.cos(dip) - (0, 0, math.sin(dip))
    strike = np.cross(across, down)
    cos, sin = math.cos(JOINT_TURN), math.sin(JOINT_TURN)
    wobble = WOBBLE * rock.is_bedded
    least_size = min(block_size, 2 * thickness)
    return Geology(
        seed,
        float(jointing),
        float(notch_level),
        to_u=_repeating((down * cos + strike * sin) / block_size),
        to_v=_repeating((strike * cos - down * sin) / block_size),
        to_w=_repeating(across / (thickness * rock.beds)),
        beds=rock.beds,
        blocks=rock.blocks,
        stagger=rock.stagger,
        shift=float(rock.is_bedded),
        wobble=wobble,
        width=block_size / ((1 + wobble) * FOLD_STRETCH),
        thickness=thickness / (BED_STRETCH * FOLD_STRETCH),
        squaring=rock.squaring,
        push=rock.push * least_size,
        tilt=rock.tilt * least_size,
        recess=rock.recess * least_size,
    )


def usual_rock(rock_type: str) -> dict[str, Any]:
    """Return the usual settings of the beds and the blocks, for a kind of rock."""
    rock = ROCK_TYPES[rock_type]
    sizes = {"bed_thickness": rock.bed_thickness, "block_size": rock.block_size}
    return sizes | {"bed_dip": float(np.float32(math.radians(rock.bed_dip)))}  # as a .blend holds it
