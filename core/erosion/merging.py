"""Cuts sculpts to a region, compares them, and carries later strokes from one sculpt over to another."""

import numpy as np

from ..basics.jobs import Steps
from ..basics.limits import TRUNCATION
from ..layers.brick_sampling import refined
from ..layers.bricks import STEPS, UNTOUCHED, Brick, BrickKey, Sculpt
from ..layers.erosion_patch import ErosionPatch
from ..shading.materials import MATERIALS
from .sculpted import places_between

ROUNDING = 1.5 / STEPS  # samples that differ by less were only rounded differently, and not sculpted


def cropped(sculpt: Sculpt, patch: ErosionPatch) -> Sculpt:
    """Return a sculpt of only the bricks above and below a patch."""
    bricks = {
        (*place, z): brick
        for place in places_between(sculpt, *patch.box)
        for z, brick in sculpt.stack(place).items()
    }
    return Sculpt(sculpt.resolution).updated(bricks)


def overlaid(sculpt: Sculpt, part: Sculpt, patch: ErosionPatch) -> Sculpt:
    """Return the sculpt with `part` in place of its bricks above and below a patch."""
    sculpt, part = _equally_fine(sculpt, part)
    part = cropped(part, patch)
    cleared = sculpt.updated(dict.fromkeys(cropped(sculpt, patch), UNTOUCHED))
    return cleared.updated({key: part[key] for key in part})


def are_equal(first: Sculpt, second: Sculpt) -> bool:
    """Return whether two sculpts hold the same values."""
    return not _unequal_keys(*_equally_fine(first, second))


def _unequal_keys(first: Sculpt, second: Sculpt) -> list[BrickKey]:
    """Return the bricks whose values differ between two sculpts of one resolution."""

    def is_unequal(key: BrickKey) -> bool:
        return any((mine != theirs).any() for mine, theirs in zip(first[key], second[key], strict=True))

    return list(filter(is_unequal, first.differences(second)))


def rebased(sculpt: Sculpt, old: Sculpt, new: Sculpt) -> Steps[Sculpt]:
    """Return `new`, with the strokes that turned `old` into `sculpt`. Yields the share that is done."""
    if not old.differences(new):
        return sculpt
    sculpt, old, new = _equally_fine(sculpt, old, new)
    keys = _unequal_keys(old, new)
    bricks: dict[BrickKey, Brick] = {}
    for done, key in enumerate(keys):
        bricks[key] = _rebased_brick(sculpt[key], old[key], new[key])
        yield done / len(keys)
    return sculpt.updated(bricks)


def _equally_fine(*sculpts: Sculpt) -> list[Sculpt]:
    """Return the sculpts, each refined to the finest resolution among them."""
    finest = min(sculpt.resolution for sculpt in sculpts)
    return [refined(sculpt, finest) for sculpt in sculpts]


def _differs(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return which samples differ by more than rounding."""
    return abs(first - second) > ROUNDING


def _rebased_brick(brick: Brick, old: Brick, new: Brick) -> Brick:
    """Return `new`, with the strokes that turned `old` into `brick`."""
    if brick is old:
        return new
    shift = np.where(_differs(brick.offset, old.offset), brick.offset - old.offset, 0)
    old = _shifted(old, shift)
    new = _shifted(new, shift)

    floor = _rebased_bound(brick.floor, old.floor, new.floor)
    ceiling = _rebased_bound(brick.ceiling, old.ceiling, new.ceiling)
    # Built rock fills what an earlier stroke dug there, and digging removes what one built.
    is_built = brick.floor > old.floor + ROUNDING
    ceiling = np.where(is_built, np.maximum(ceiling, brick.floor), ceiling)
    is_dug = brick.ceiling < old.ceiling - ROUNDING
    floor = np.where(is_dug, np.minimum(floor, brick.ceiling), floor)

    # The materials share one whole, so a sample takes all of its shares from the same brick.
    is_painted = np.zeros((1, 1, 1), bool)
    for name in MATERIALS:
        is_painted = is_painted | _differs(getattr(brick, name), getattr(old, name))
    paint = {name: np.where(is_painted, getattr(brick, name), getattr(new, name)) for name in MATERIALS}

    return UNTOUCHED.with_channels(
        offset=new.offset,
        floor=floor,
        ceiling=ceiling,
        plug=_rebased_bound(brick.plug, old.plug, new.plug),
        plants=np.where(_differs(brick.plants, old.plants), brick.plants, new.plants),
        jointed=np.where(_differs(brick.jointed, old.jointed), brick.jointed, new.jointed),
        **paint,
    )


def _shifted(brick: Brick, shift: np.ndarray) -> Brick:
    """Return the brick with an added offset, which also moves the bounds that are not infinite."""
    floor, ceiling = (
        np.where(abs(bound) < TRUNCATION, bound + shift, bound).clip(-TRUNCATION, TRUNCATION)
        for bound in (brick.floor, brick.ceiling)
    )
    return brick._replace(offset=brick.offset + shift, floor=floor, ceiling=ceiling)


def _rebased_bound(bound: np.ndarray, old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Return `new`, raised to `bound` where strokes raised that, and lowered where they lowered it."""
    raised = np.where(bound > old + ROUNDING, np.maximum(new, bound), new)
    return np.where(bound < old - ROUNDING, np.minimum(new, bound), raised)
