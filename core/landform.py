"""Finds the generator for a terrain's version and settings. Loads no numba until a generator is made.

A landform is the record of one generator's settings, and its type tells which generator that is. Any change
that would move released ground needs a new version here, and a folder of its own in `generators`.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from .generators.v1 import settings as v1
from .generators.v2 import settings as v2
from .shading.geology import Geology

if TYPE_CHECKING:
    from .generators.generator import Generator


class Version(NamedTuple):
    """One generator: the type of its settings, and how to make it."""

    landform_type: Any  # a NamedTuple whose fields are named like a terrain's settings
    make_generator: Callable[[Any], "Generator"]  # makes the generator from such a record
    warm_ups: tuple  # records for which the generator calls all of its kernels


def _make_generator_1(landform: v1.Landform) -> "Generator":
    from .generators.v1.generator import Generator1

    return Generator1(landform.with_stable_slopes())


def _make_generator_2(landform: v2.Landform) -> "Generator":
    from .generators.v2.generator import Generator2

    return Generator2.from_landform(landform)


# Every generator, by a terrain's `generator_version`.
VERSIONS = {
    1: Version(v1.Landform, _make_generator_1, (v1.WARM_UP,)),
    2: Version(v2.Landform, _make_generator_2, v2.WARM_UPS),
}

# New terrains get these: each preset's landform, and the lowest and highest value of each setting.
LANDFORMS = v2.LANDFORMS
RANGES = v1.RANGES | v2.RANGES
# A file does not store a setting that was never set, so the settings' defaults must stay as released.
DEFAULTS = v1.LANDFORMS["alpine"]


def version_of(landform: NamedTuple) -> int:
    """Return the version of the generator that a landform is for."""
    return next(number for number, version in VERSIONS.items() if type(landform) is version.landform_type)


def read_landform(version: int, settings: Any) -> NamedTuple:
    """Return a generator's landform, from the attributes of `settings` that have its fields' names."""
    landform_type = VERSIONS[version].landform_type
    return landform_type(*(getattr(settings, name) for name in landform_type._fields))


def geology_of(landform: NamedTuple) -> Geology:
    """Return how a landform's rock would break if it were jointed. Generator 1's is plain limestone."""
    rock = landform if isinstance(landform, v2.Landform) else v2.Landform(seed=landform[0])
    geology = rock._replace(jointing=1.0).geology
    assert geology
    return geology


@lru_cache(maxsize=64, typed=True)
def generator_for(landform: NamedTuple) -> "Generator":
    """Return the generator that turns a landform into ground."""
    return VERSIONS[version_of(landform)].make_generator(landform)
