"""The plants round some eyes: kept current for the viewport, or gathered once for a render."""

import time
from collections.abc import Mapping
from itertools import chain
from itertools import count as counter
from typing import NamedTuple

import numpy as np

from ..basics import workers
from ..basics.limits import MAX_PLANTS
from ..chunks import ColumnKey, are_equal
from ..columns import Pipeline
from ..detail.levels import squared_gaps
from ..detail.stream import Stream
from ..field.changes import changed_boxes
from ..mesh.mesh import Mesh
from ..shading.materials import Climate
from .scatter import Plants, scatter
from .species import TIERS, Species

MOST_ACROSS = 400  # plants along a column's side, which bounds the memory of a job
BATCH = 1500  # candidates for one job, roughly
OUT_OF_VIEW = 6.0  # how much further off a render counts ground that no view sees
STEP = 0.3  # of the shortest distance: how far the eye moves before the viewport's plants follow
PAUSE, HURRIED_SHARE = 0.1, 0.12  # in a hurry: the least seconds between updates, and their share of the time
LEAST_SLICE = 0.005  # s that must be left, in a hurry

_revisions = counter()


class _Made(NamedTuple):
    serial: int  # of the mesh
    tier: int
    plants: Plants
    number: int


class Flora(NamedTuple):
    climate: Climate
    species: tuple[Species, ...]


BARREN = Flora(Climate(), ())


class _Columns(NamedTuple):
    keys: list[ColumnKey]
    widths: np.ndarray
    distances: np.ndarray  # to the nearest eye

    @classmethod
    def from_keys(cls, pipeline: Pipeline, keys: list[ColumnKey], eyes: np.ndarray) -> "_Columns":
        places = np.fromiter(chain.from_iterable(keys), np.int64, 3 * len(keys)).reshape(-1, 3)
        widths = pipeline.width() * 2.0 ** places[:, :1]
        level_distances = np.sqrt(squared_gaps(eyes[:, None, :2], places[:, 1:], widths).min(axis=0))
        # A coarse column under an eye is far below it, or about to be split.
        return cls(keys, widths[:, 0], np.maximum(level_distances, widths[:, 0] / 4 * (places[:, 0] > 0)))

    def tiers(self, species: Species, share: float) -> np.ndarray:
        """The densest grid that each needs, if plants are seen a share as far. `TIERS` for none."""
        too_far = self.distances[:, None] >= species.distance * share * 2.0 ** np.arange(TIERS)
        too_many = self.widths[:, None] > species.spacing * MOST_ACROSS * 2.0 ** np.arange(TIERS)
        return (too_far | too_many).sum(axis=1)

    def wanted(self, species: Species, share: float) -> dict[ColumnKey, int]:
        tiers = self.tiers(species, share)
        return {self.keys[i]: int(tiers[i]) for i in np.flatnonzero(tiers < TIERS).tolist()}


def _jobs(pipeline: Pipeline, species: Species, tiers: Mapping[ColumnKey, int]) -> list[tuple[Species, dict]]:
    jobs: list[tuple[Species, dict]] = []
    size = float(BATCH)
    for key, tier in tiers.items():
        if size >= BATCH:
            jobs.append((species, {}))
            size = 0.0
        jobs[-1][1][key] = tier
        size += (pipeline.width(key.level) / (species.spacing * 2**tier)) ** 2 + 250
    return jobs


def _grown(
    pipeline: Pipeline, climate: Climate, meshes: Mapping[ColumnKey, Mesh], job: tuple
) -> list[Plants]:
    species, tiers = job
    grounds = [(meshes[key], pipeline.voxel(key.level), tier) for key, tier in tiers.items()]
    return scatter(pipeline.field, climate, species, grounds)


def _seen(plants: Plants, eyes: np.ndarray, distance: float) -> Plants:
    nearest = np.full(len(plants.reach), np.inf)
    for eye in eyes:
        np.minimum(nearest, ((plants.positions - eye) ** 2).sum(axis=1), out=nearest)
    return plants.take(nearest < (plants.reach * distance) ** 2)


class Growth:
    """The plants of a stream, in slices of time."""

    def __init__(self) -> None:
        self.plants: dict[Species, tuple[Plants, int]] = {}  # with a number that changes along with them
        self.waiting = False
        self._made: dict[Species, dict[ColumnKey, _Made]] = {}
        self._pipeline: Pipeline | None = None
        self._climate, self._eye = Climate(), np.full((1, 3), np.inf)
        self._ready_for: tuple = ()
        self._shown_from: dict[Species, tuple] = {}
        self._next_time = self._spent = 0.0

    def follow(
        self, stream: Stream, flora: Flora, count: int, deadline: float, *, is_hurried: bool = False
    ) -> bool:
        """With about `count` plants at most. True if `plants` is current. A hurry adds pauses."""
        pipeline, meshes, started = stream.pipeline, stream.meshes, time.perf_counter()
        weights = {each: each.distance**0.5 for each in flora.species}  # what is seen from afar gets most
        shares = {
            each: each.share_for(count * weight / sum(weights.values())) for each, weight in weights.items()
        }
        eye = stream.view.eye
        if not stream.view.perspective:
            eye = *stream.focus.centre, pipeline.field.base_height(np.array([stream.focus.centre]))[0]
        if np.linalg.norm(self._eye - eye) > STEP * min(
            each.distance * share for each, share in shares.items()
        ):
            self._eye = np.array([eye])
        if (state := (pipeline, stream.revision, flora, count, self._eye.tobytes())) == self._ready_for:
            self.waiting = False
            return True
        self.waiting = True
        if is_hurried and not self._next_time < started < deadline - LEAST_SLICE:
            return False
        self._forget(pipeline, meshes, flora)
        columns, jobs = _Columns.from_keys(pipeline, list(meshes), self._eye), []
        wanted = {species: columns.wanted(species, share) for species, share in shares.items()}
        for species, tiers in wanted.items():
            made = self._made[species]
            jobs += _jobs(
                pipeline,
                species,
                {key: tier for key, tier in tiers.items() if key not in made or made[key].tier > tier},
            )
        results = workers.run(lambda job: _grown(pipeline, flora.climate, meshes, job), jobs, deadline)
        for (species, tiers), parts in zip(jobs, results, strict=False):
            for (key, tier), plants in zip(tiers.items(), parts, strict=True):
                self._made[species][key] = _Made(meshes[key].serial, tier, plants, next(_revisions))
        self._spent += time.perf_counter() - started
        if len(results) < len(jobs) or (jobs and is_hurried and time.perf_counter() > deadline - LEAST_SLICE):
            return False
        self.plants = {each: self._shown(each, sorted(wanted[each]), share) for each, share in shares.items()}
        self._next_time = time.perf_counter() + max(PAUSE, self._spent / HURRIED_SHARE)
        self._ready_for, self.waiting, self._spent = state, False, 0.0
        return True

    def _shown(self, species: Species, keys: list[ColumnKey], share: float) -> tuple[Plants, int]:
        parts, before = [self._made[species][key] for key in keys], self.plants.get(species)
        made_from = self._eye.tobytes(), share, [part.number for part in parts]
        if before and made_from == self._shown_from.get(species):
            return before
        self._shown_from[species] = made_from
        plants = _seen(Plants.joined([part.plants for part in parts]), self._eye, species.distance * share)
        return before if before and are_equal(before[0], plants) else (plants, next(_revisions))

    def _forget(self, pipeline: Pipeline, meshes: Mapping[ColumnKey, Mesh], flora: Flora) -> None:
        older, stale = self._pipeline, set()
        if older is None or (older.field.land.foundation, self._climate) != (
            pipeline.field.land.foundation,
            flora.climate,
        ):
            self._made = {}
        elif older is not pipeline:  # the density brush changes no mesh
            stale = set(pipeline.reshaped_by(changed_boxes(older.field, pipeline.field), meshes))
        self._pipeline, self._climate = pipeline, flora.climate
        self._shown_from = {each: held for each, held in self._shown_from.items() if each in flora.species}
        self._made = {
            species: {
                key: held
                for key, held in self._made.get(species, {}).items()
                if key in meshes and meshes[key].serial == held.serial and key not in stale
            }
            for species in flora.species
        }


def _share(columns: _Columns, species: Species, most: float) -> float:
    """Of its distance, so that no more than `most` can stand on the columns."""
    share = 1.0
    while share > 1e-3:
        tiers = columns.tiers(species, share)
        if ((columns.widths / (species.spacing * 2.0**tiers))[tiers < TIERS] ** 2).sum() <= most:
            break
        share *= 0.8
    return share


class Gathering:
    """For a render's columns, as they are made."""

    def __init__(
        self, pipeline: Pipeline, flora: Flora, keys: list[ColumnKey], in_view: np.ndarray, eyes: np.ndarray
    ) -> None:
        self._pipeline, self._flora, self._eyes = pipeline, flora, eyes
        columns = _Columns.from_keys(pipeline, keys, eyes)
        columns = columns._replace(distances=columns.distances * np.where(in_view, 1, OUT_OF_VIEW))
        self.shares = {each: _share(columns, each, MAX_PLANTS / len(flora.species)) for each in flora.species}
        self._wanted = {each: columns.wanted(each, share) for each, share in self.shares.items()}
        self._parts: dict[Species, list[Plants]] = {each: [] for each in flora.species}

    def add(self, meshes: Mapping[ColumnKey, Mesh]) -> None:
        jobs = []
        for species, tiers in self._wanted.items():
            jobs += _jobs(self._pipeline, species, {key: tiers[key] for key in meshes if key in tiers})

        def grow(job: tuple) -> Plants:
            plants = Plants.joined(_grown(self._pipeline, self._flora.climate, meshes, job))
            return _seen(plants, self._eyes, job[0].distance * self.shares[job[0]])

        for (species, _), plants in zip(jobs, workers.run(grow, jobs), strict=True):
            self._parts[species].append(plants)

    @property
    def plants(self) -> dict[Species, Plants]:
        return {species: Plants.joined(parts) for species, parts in self._parts.items()}
