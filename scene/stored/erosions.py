"""A terrain's erosions as they are now: hidden or shown, and run again where their land has changed.

All of that is worked out in memory from what the file holds, so it needs no undo step and works for a linked
terrain. The stored erosions change only together with the stored sculpt.
"""

import math
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import bpy

from ...core.basics.errors import KarstError
from ...core.basics.jobs import Job, Steps, between
from ...core.erosion.layers import ErodedSculpt, ErosionLayer, Reruns
from ...core.erosion.run import Run, land_under
from ...core.erosion.simulation import Weather
from ...core.field.field import Field
from ...core.layers.heightmap import NO_MAPS, Maps
from ..session import signals, watch
from ..session.records import Slot
from . import erosion_entries, erosion_store, layer_reading, sculpt_store

_REMOVAL_WAIT = 0.5  # s for which removing an erosion may hold up the window with reruns


class _Inputs(NamedTuple):
    """All that a terrain's erosions follow from."""

    stored: ErodedSculpt
    wanted: tuple[Weather | None, ...]  # for each stored layer: its settings, or None if it is not to show
    landform: NamedTuple
    maps: Maps


@dataclass
class _State:
    """What is held in memory of one terrain's erosions."""

    runs: dict[str, Run] = field(default_factory=dict)  # those in the store, by name
    reruns: Reruns = field(default_factory=Reruns)
    inputs: _Inputs | None = None  # what the latest job started from
    eroded: ErodedSculpt | None = None  # for those inputs, or for earlier ones while there are steps left
    job: Job[ErodedSculpt] | None = None  # while the erosions are being brought up to date


_states = Slot[_State]()
# An erosion of format 1 does not say what land it was made on. This is the land that it first came with, by
# its terrain's `session_uid` and its name. No file holds that, so it outlives its terrain, for undo.
_first_lands: dict[tuple[int, str], Field] = {}


def current_erosions(terrain: bpy.types.Object, maps: Maps, seconds: float = math.inf) -> ErodedSculpt:
    """Return the terrain's sculpt and erosions, after working on them for up to about `seconds`.

    If that is not enough, they are as they were before the land changed, and `progress` is not None.
    """
    if not terrain.karst.erosion_names:
        _states.pop(terrain.session_uid, None)
        return ErodedSculpt(sculpt_store.load(terrain))
    state = _states.setdefault(terrain.session_uid, _State())
    stored = _read_stored(terrain, state)
    if watch.is_drawing:
        is_known = state.inputs is not None and state.inputs.stored == stored
        return state.eroded if is_known and state.eroded else stored
    wanted = tuple(_wanted_weather(terrain, layer.run) for layer in stored.layers)
    inputs = _Inputs(stored, wanted, terrain.karst.landform, maps)
    if inputs != state.inputs:
        _start_job(terrain, state, inputs)
    _work(state, seconds)
    return state.eroded or stored


def progress(terrain: bpy.types.Object) -> float | None:
    """Return how far the terrain's erosions have been run again, or None if they are up to date."""
    state = _states.get(terrain.session_uid)
    return state.job.progress if state and state.job else None


def _read_stored(terrain: bpy.types.Object, state: _State) -> ErodedSculpt:
    """Return the sculpt and erosions as the file holds them. Decoded runs are cached in `state.runs`."""
    names = terrain.karst.erosion_names
    state.runs = {
        name: state.runs.get(name) or erosion_store.read(terrain, name)
        for name in names + erosion_store.rerun_names(terrain)
    }
    hidden = erosion_store.hidden_names(terrain)
    layers = tuple(ErosionLayer(state.runs[name], name not in hidden) for name in names)
    return ErodedSculpt(sculpt_store.load(terrain), layers)


def _wanted_weather(terrain: bpy.types.Object, run: Run) -> Weather | None:
    """Return the weather that an erosion's layer asks for, or None if that is hidden or removed."""
    if terrain.karst.format_version == 1:  # linked, and so without such layers
        return run.weather
    entry = erosion_entries.find(terrain, run.name)
    return Weather(*erosion_entries.weather_of(entry)) if entry and entry.use else None


def _start_job(terrain: bpy.types.Object, state: _State, inputs: _Inputs) -> None:
    """Start the job that brings the erosions up to date with these inputs, in place of any other."""
    if state.inputs is None or state.inputs.stored != inputs.stored:
        state.eroded = None
    bare = Field(inputs.landform, maps=inputs.maps)
    _note_first_lands(terrain, inputs.stored, bare)
    state.inputs = inputs
    state.job = Job(_update_steps(terrain.session_uid, state, inputs, bare))


def _update_steps(uid: int, state: _State, inputs: _Inputs, bare: Field) -> Steps[ErodedSculpt]:
    """Work out the erosions that the inputs ask for. `bare` is the ground without erosions or sculpt."""
    stored = yield from between(0, 0, _with_lands(uid, state, inputs.stored))  # counts as no progress
    state.inputs = inputs._replace(stored=stored)
    return (yield from state.reruns.updated(bare, stored, inputs.wanted, state.runs.values()))


def _work(state: _State, seconds: float) -> None:
    """Carry the job on, if there is one, and take its result once it is done."""
    if state.job is None or not seconds:
        return
    try:
        if state.job.work(seconds):
            state.eroded = state.job.result
            state.job = None
    except BaseException:
        state.inputs = state.job = None  # the next call starts again
        raise


def remember_first_land(terrain: bpy.types.Object) -> None:
    """Note the land under the erosions of format 1, before the user can change it."""
    names = [name for name in terrain.karst.erosion_names if erosion_store.is_of_format_1(terrain, name)]
    if not names:
        return
    # Reading the layers may compile kernels, which opening a file should not wait for without need.
    has_maps = any(entry.kind in {"map", "stamp"} for entry in terrain.karst.stack)
    landform = terrain.karst.landform
    maps = layer_reading.read_layers(terrain).maps if has_maps else NO_MAPS
    bare = Field(landform, maps=maps)
    for name in names:
        _first_lands.setdefault((terrain.session_uid, name), bare)


def _note_first_lands(terrain: bpy.types.Object, stored: ErodedSculpt, bare: Field) -> None:
    """Note the land under any erosion of format 1 that has none noted yet, as in a terrain added later.

    A duplicate gets the first land of its original, and any other terrain gets `bare`.
    """
    for run, _is_shown in stored.layers:
        if run.land is None:
            original = next((land for (_, name), land in _first_lands.items() if name == run.name), bare)
            _first_lands.setdefault((terrain.session_uid, run.name), original)


def _with_lands(uid: int, state: _State, stored: ErodedSculpt) -> Steps[ErodedSculpt]:
    """Return the stored erosions, with the land that those of format 1 lack."""
    layers: list[ErosionLayer] = []
    for run, is_shown in stored.layers:
        if run.land is None:
            earlier_patches = tuple(layer.run.patch for layer in layers)
            ground = replace(_first_lands[uid, run.name], erosions=earlier_patches)
            land = yield from land_under(ground, run.patch)
            layers.append(ErosionLayer(replace(run, land=land), is_shown))
        else:
            layers.append(ErosionLayer(run, is_shown))
    state.runs.update((layer.run.name, layer.run) for layer in layers)
    return ErodedSculpt(stored.sculpt, tuple(layers))


def store(terrain: bpy.types.Object, eroded: ErodedSculpt) -> None:
    """Write a sculpt and its erosions to the file, in place of the stored ones."""
    sculpt_store.save(terrain, eroded.sculpt)
    _store_layers(terrain, eroded.layers)


def store_current(terrain: bpy.types.Object) -> None:
    """Write the erosions that `current_erosions` last returned, after their sculpt was changed and stored."""
    state = _states.get(terrain.session_uid)
    if state and state.eroded:
        _store_layers(terrain, state.eroded.layers)


def _store_layers(terrain: bpy.types.Object, layers: tuple[ErosionLayer, ...]) -> None:
    """Write these layers to the file, apart from those whose entries have been removed.

    They must match the stored layers in order, and may have one more at the end.
    """
    entries: list[Any] = [erosion_entries.find(terrain, name) for name in terrain.karst.erosion_names]
    kept = [layer for entry, layer in zip(entries, layers, strict=False) if entry]
    kept += layers[len(entries) :]
    erosion_store.write(terrain, tuple(kept))
    for entry, layer in zip(filter(None, entries), kept, strict=False):
        entry.erosion = layer.run.name
    state = _states.setdefault(terrain.session_uid, _State())
    state.runs.update((layer.run.name, layer.run) for layer in kept)


def drop_removed(terrain: bpy.types.Object) -> None:
    """Delete the erosions whose layers were removed, unless that has to wait for a rerun."""
    seconds = math.inf if bpy.app.background else _REMOVAL_WAIT
    eroded = current_erosions(terrain, layer_reading.read_layers(terrain).maps, seconds)
    if progress(terrain) is None:
        store(terrain, eroded)


def _store_reruns(terrain: bpy.types.Object) -> None:
    """Write the reruns that show to the file, so that opening it shows the same erosions at once."""
    state = _states.setdefault(terrain.session_uid, _State())
    stored = _read_stored(terrain, state)
    if any(layer.run.land is None for layer in stored.layers):
        current_erosions(terrain, layer_reading.read_layers(terrain).maps)
        stored = _read_stored(terrain, state)
    if state.eroded:
        runs = [layer.run for layer in stored.layers]
        names = terrain.karst.erosion_names
        shown = [layer.run for layer in state.eroded.layers if layer.is_shown]
        reruns = [run for run in shown if run.name not in names and run.land is not None]
        erosion_store.write_reruns(terrain, runs, reruns)
        state.runs.update((run.name, run) for run in reruns)


def _before_saving(terrain: bpy.types.Object) -> None:
    if terrain.karst.erosion_names:
        with suppress(KarstError):  # damaged data is left as it is
            _store_reruns(terrain)


signals.saving.connect(_before_saving)
signals.file_closed.connect(_first_lands.clear)
