"""The plants round some eyes: kept current for the viewport, or gathered once for a render."""

import time
from collections.abc import Mapping, Sequence
from itertools import count as counter
from typing import NamedTuple

import numpy as np

from .. import workers
from ..changes import changed_boxes
from ..chunks import ColumnKey, are_equal
from ..columns import Pipeline
from ..limits import MAX_PLANTS
from ..mesh.mesh import Mesh
from ..shading.layers import Climate
from ..stream import Stream
from .scatter import Plants, scatter
from .species import FURTHEST, TIERS, Species

BATCH = 3000  # candidates for one job, roughly
OUT_OF_VIEW = 6.0  # how much further off a render counts ground that no view sees
STEP = 0.3  # of the shortest distance: how far the eye moves before the viewport's plants follow
PAUSE = 0.3  # s between two such updates while the ground is still streaming

_revisions = counter()


class _Made(NamedTuple):
    serial: int  # of the mesh
    tier: int
    plants: Plants


class Flora(NamedTuple):
    climate: Climate
    species: tuple[Species, ...]


BARREN = Flora(Climate(), ())


def _distances(pipeline: Pipeline, keys: Sequence[ColumnKey], eyes: np.ndarray) -> np.ndarray:
    """From each column to the nearest eye, measured level."""
    places = np.array(keys).reshape(-1, 3)
    widths = pipeline.width() * 2.0 ** places[:, :1]
    gaps = (abs((places[:, 1:] + 0.5) * widths - eyes[:, None, :2]) - widths / 2).clip(0)
    return np.sqrt((gaps * gaps).sum(axis=2)).min(axis=0)


def _candidates(pipeline: Pipeline, species: Species, key: ColumnKey, tier: int) -> float:
    return (pipeline.width(key.level) / (species.spacing * 2**tier)) ** 2 if tier < TIERS else 0.0


def _jobs(pipeline: Pipeline, species: Species, tiers: Mapping[ColumnKey, int]) -> list[tuple[Species, dict]]:
    jobs: list[tuple[Species, dict]] = []
    size = float(BATCH)
    for key, tier in tiers.items():
        if size >= BATCH:
            jobs, size = [*jobs, (species, {})], 0.0
        jobs[-1][1][key], size = tier, size + _candidates(pipeline, species, key, tier) + 100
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
        self._next_time = 0.0

    def follow(self, stream: Stream, flora: Flora, count: int, deadline: float) -> bool:
        """With about `count` plants at most. True if `plants` is current."""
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
            return True
        self.waiting = True
        if stream.waiting and started < self._next_time and pipeline is self._pipeline:
            return False  # most of the work would be for columns that are about to go
        self._forget(pipeline, meshes, flora)
        keys, jobs, wanted = list(meshes), [], {}
        distances = _distances(pipeline, keys, self._eye)
        for species, share in shares.items():
            near, made = (
                np.flatnonzero(distances < species.distance * share * FURTHEST).tolist(),
                self._made[species],
            )
            wanted[species] = {keys[i]: species.first_tier(distances[i], share) for i in near}
            due = {
                key: tier for key, tier in wanted[species].items() if key not in made or made[key].tier > tier
            }
            jobs += _jobs(pipeline, species, due)
        results = workers.run(lambda job: _grown(pipeline, flora.climate, meshes, job), jobs, deadline)
        for (species, tiers), parts in zip(jobs, results, strict=False):
            for (key, tier), plants in zip(tiers.items(), parts, strict=True):
                self._made[species][key] = _Made(meshes[key].serial, tier, plants)
        if len(results) < len(jobs):
            return False
        self.plants = {each: self._shown(each, sorted(wanted[each]), share) for each, share in shares.items()}
        self._ready_for, self.waiting, self._next_time = state, False, time.perf_counter() + PAUSE
        return True

    def _shown(self, species: Species, keys: list[ColumnKey], share: float) -> tuple[Plants, int]:
        plants = _seen(
            Plants.joined([self._made[species][key].plants for key in keys]),
            self._eye,
            species.distance * share,
        )
        before = self.plants.get(species)
        return before if before and are_equal(before[0], plants) else (plants, next(_revisions))

    def _forget(self, pipeline: Pipeline, meshes: Mapping[ColumnKey, Mesh], flora: Flora) -> None:
        older, stale = self._pipeline, set()
        if older is None or (older.field.land, self._climate) != (pipeline.field.land, flora.climate):
            self._made = {}
        elif older is not pipeline:  # the density brush changes no mesh
            stale = set(pipeline.reshaped_by(changed_boxes(older.field, pipeline.field), meshes))
        self._pipeline, self._climate = pipeline, flora.climate
        self._made = {
            species: {
                key: held
                for key, held in self._made.get(species, {}).items()
                if key in meshes and meshes[key].serial == held.serial and key not in stale
            }
            for species in flora.species
        }


class Gathering:
    """For a render's columns, as they are made."""

    def __init__(
        self, pipeline: Pipeline, flora: Flora, keys: list[ColumnKey], in_view: np.ndarray, eyes: np.ndarray
    ) -> None:
        self._pipeline, self._flora, self._eyes = pipeline, flora, eyes
        distances = _distances(pipeline, keys, eyes) * np.where(in_view, 1, OUT_OF_VIEW)
        self._distances = dict(zip(keys, distances.tolist(), strict=True))
        self.shares = {each: self._share(each, MAX_PLANTS / len(flora.species)) for each in flora.species}
        self._parts: dict[Species, list[Plants]] = {each: [] for each in flora.species}

    def _share(self, species: Species, most: float) -> float:
        share = 1.0
        while share > 1e-3 and most < sum(
            _candidates(self._pipeline, species, key, species.first_tier(distance, share))
            for key, distance in self._distances.items()
        ):
            share *= 0.8
        return share

    def add(self, meshes: Mapping[ColumnKey, Mesh]) -> None:
        jobs = []
        for species, share in self.shares.items():
            tiers = {key: species.first_tier(self._distances[key], share) for key in meshes}
            jobs += _jobs(self._pipeline, species, {key: tier for key, tier in tiers.items() if tier < TIERS})

        def grow(job: tuple) -> Plants:
            plants = Plants.joined(_grown(self._pipeline, self._flora.climate, meshes, job))
            return _seen(plants, self._eyes, job[0].distance * self.shares[job[0]])

        for (species, _), plants in zip(jobs, workers.run(grow, jobs), strict=True):
            self._parts[species].append(plants)

    @property
    def plants(self) -> dict[Species, Plants]:
        return {species: Plants.joined(parts) for species, parts in self._parts.items()}
