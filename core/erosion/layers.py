"""Erosions as layers: hides them, and runs them again on changed land, while later strokes stay.

The stored sculpt holds what the stored runs made of it, and all strokes since. To change a layer, its run's
bricks are exchanged for those of the run that is wanted, and the later strokes are carried over.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..basics.jobs import Steps, between
from ..field.field import Field
from ..layers.bricks import Sculpt
from ..layers.erosion_patch import ErosionPatch
from . import merging
from .region import Erosion, NothingToErodeError
from .run import NO_LAND, Run, land_under, new_name
from .simulation import Weather

REMEMBERED_RUNS = 4  # besides those that show, for undo
WEATHER_TOLERANCE = 1e-6  # more than storing a setting in single precision changes it


class ErosionLayer(NamedTuple):
    """One erosion of a terrain: its latest run, and whether that shows."""

    run: Run
    is_shown: bool

    @property
    def bricks(self) -> Sculpt:
        """The sculpt that it leaves in its region."""
        return self.run.after if self.is_shown else self.run.before


class ErodedSculpt(NamedTuple):
    """A sculpt, and the erosions that it goes with, from the oldest."""

    sculpt: Sculpt
    layers: tuple[ErosionLayer, ...] = ()

    @property
    def patches(self) -> tuple[ErosionPatch, ...]:
        """The patches of the layers that show."""
        return tuple(layer.run.patch for layer in self.layers if layer.is_shown)


def first_run(erosion: Erosion) -> Steps[Run]:
    """Carry out an erosion and return its run. Yields the share that is done."""
    ground = erosion.field
    eroded = yield from between(0, 0.98, erosion.steps())
    patch = eroded.erosions[-1]
    land = yield from between(0.98, 1, land_under(ground, patch))
    before = merging.cropped(ground.sculpt, patch)
    after = merging.cropped(eroded.sculpt, patch)
    return Run(patch, erosion.weather, land, before, after)


class Reruns:
    """Brings one terrain's erosions up to date, and remembers what it need not work out twice."""

    def __init__(self) -> None:
        self._recent: list[Run] = []
        # By the layer's index: all that its land depends on, and that land.
        self._lands: dict[int, tuple[tuple, np.ndarray]] = {}

    def updated(
        self, bare: Field, stored: ErodedSculpt, wanted: Sequence[Weather | None], known: Iterable[Run] = ()
    ) -> Steps[ErodedSculpt]:
        """Return the erosions as they are on the land of `bare`. Yields the share that is done.

        `wanted` has each layer's weather, or None to hide it. A `known` run is used where it fits.
        """
        ground = bare
        known = [*known, *self._recent]
        old = new = Sculpt()  # what the layers so far left, as stored and as wanted
        layers = []
        share = 0.95 / max(len(wanted), 1)  # of the progress, for each layer
        for index, (layer, weather) in enumerate(zip(stored.layers, wanted, strict=True)):
            patch = layer.run.patch
            start = index * share
            # Find the sculpt that this layer starts from, once the earlier layers are as wanted.
            old_bricks, new_bricks = merging.cropped(old, patch), merging.cropped(new, patch)
            before = yield from between(
                start, start, merging.rebased(layer.run.before, old_bricks, new_bricks)
            )
            if weather is None:
                current = ErosionLayer(_hidden_run(layer.run, before), is_shown=False)
            else:
                steps = self._ensure_run(replace(ground, sculpt=before), weather, layer.run, known, index)
                run = yield from between(start, start + share, steps)
                current = ErosionLayer(run, is_shown=True)
                ground = replace(ground, erosions=(*ground.erosions, run.patch))
            if current != layer or old is not new:  # until a layer changes, nothing need be exchanged
                old = merging.overlaid(old, layer.bricks, patch)
                new = merging.overlaid(new, current.bricks, patch)
            layers.append(current)
        sculpt = yield from between(0.95, 1, merging.rebased(stored.sculpt, old, new))
        del self._recent[: -len(layers) - REMEMBERED_RUNS]
        return ErodedSculpt(sculpt, tuple(layers))

    def _ensure_run(
        self, ground: Field, weather: Weather, stored: Run, known: list[Run], index: int
    ) -> Steps[Run]:
        """Return a run of a layer on this ground and in this weather.

        That is the `stored` run or a `known` one if any fits, and otherwise a new one.
        """
        land = yield from between(0, 0.02, self._land_under(ground, stored.patch, index))
        if is_same_weather(weather, stored.weather):
            weather = stored.weather
        for run in (stored, *known):
            is_alike = run.patch.region == stored.patch.region and is_same_weather(run.weather, weather)
            if is_alike and run.was_on(land) and merging.are_equal(run.before, ground.sculpt):
                return run
        run = yield from between(0.02, 1, _run_again(ground, stored.patch, weather, land))
        self._recent.append(run)
        return run

    def _land_under(self, ground: Field, patch: ErosionPatch, index: int) -> Steps[np.ndarray]:
        """Return `land_under` for the layer at `index`, from memory if nothing under it has changed."""
        maps = [layer for layer in ground.maps if patch.overlaps(layer.box)]
        earlier = [other for other in ground.erosions if patch.overlaps(other.box)]
        inputs = (patch.region, ground.generator, maps, earlier)
        if index in self._lands:
            last_inputs, land = self._lands[index]
            if last_inputs == inputs:
                return land
        land = yield from land_under(ground, patch)
        self._lands[index] = (inputs, land)
        return land


def is_same_weather(first: Weather, second: Weather) -> bool:
    """Return whether they differ by no more than storing one in single precision would make them."""
    return bool(np.allclose(first, second, rtol=0, atol=WEATHER_TOLERANCE))


def _hidden_run(run: Run, before: Sculpt) -> Run:
    """Return the run for a hidden erosion that lies on the sculpt `before`.

    If that sculpt has changed, the result fits no land, so the erosion runs again when it is next shown.
    """
    if merging.are_equal(run.before, before):
        return run
    return replace(run, land=NO_LAND, before=before, after=before, name=new_name())


def _run_again(ground: Field, earlier: ErosionPatch, weather: Weather, land: np.ndarray) -> Steps[Run]:
    """Erode an earlier patch's region again, and return the run. It is blank if all of that is spared."""
    low, high = np.array(earlier.box)[:, :2] - earlier.cell / 2
    erosion = Erosion(ground, low, high, weather, earlier.cell)
    try:
        eroded = yield from erosion.steps()
    except NothingToErodeError:
        eroded = ground
        patch = replace(earlier, rise=np.zeros_like(earlier.rise), masks=np.zeros_like(earlier.masks))
    else:
        # The corner may have been rounded differently, and it tells which runs have the same region.
        patch = replace(eroded.erosions[-1], corner=earlier.corner)
    return Run(patch, weather, land, ground.sculpt, eroded.sculpt)
