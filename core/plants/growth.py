"""Finds the plants round some viewpoints. `Growth` does so for the viewport, and `Gathering` for a render.

To limit the number of plants, a species may be seen only a share of its own distance. That is the `share`
throughout this module.
"""

import time
from collections.abc import Mapping
from itertools import chain
from itertools import count as counter
from typing import NamedTuple

import numpy as np

from ..basics import workers
from ..basics.limits import MAX_PLANTS
from ..chunks import are_equal
from ..column_grid import ColumnKey
from ..columns import Pipeline
from ..detail.levels import squared_gaps
from ..detail.stream import Stream
from ..field.changes import changed_boxes
from ..mesh.mesh import Mesh
from ..shading.materials import Climate
from .scatter import Plants, scatter
from .species import TIERS, Species

MAX_ACROSS = 400  # plants along a column's side, which bounds the memory of a job
JOB_SIZE, HURRIED_JOB_SIZE = 9000, 3000  # candidates for one job, roughly
COLUMN_COST = 250  # the candidates that each column adds to a job's size, on top of its own
OUT_OF_VIEW = 6.0  # a render counts ground that no view sees as this many times further off
EYE_STEP = 0.3  # how far the eye moves before the viewport's plants follow, as a share of the least distance
# These limit the viewport's updates while it is in a hurry.
HURRIED_PAUSE = 0.1  # s between updates, at least
HURRIED_SHARE = 0.12  # of the time, at most
HURRIED_SLICE = 0.005  # s that must be left before the deadline

_revisions = counter()


class Flora(NamedTuple):
    """The species that grow on a terrain, and the climate that places them."""

    climate: Climate
    species: tuple[Species, ...]


BARREN = Flora(Climate(), ())


class ShownPlants(NamedTuple):
    """The plants of one species that the viewport shows."""

    plants: Plants
    revision: int  # changes whenever the plants do


class _ColumnPlants(NamedTuple):
    """The plants of one species on one column, however far from the eye."""

    mesh_serial: int
    first_tier: int  # the densest that they include
    plants: Plants
    revision: int


class _Job(NamedTuple):
    """Some columns to scatter one species on, in one call."""

    species: Species
    first_tiers: dict[ColumnKey, int]


class _Columns(NamedTuple):
    """Some columns, with the measures that decide which tiers they need."""

    keys: list[ColumnKey]
    widths: np.ndarray
    distances: np.ndarray  # to the nearest eye

    @classmethod
    def from_keys(cls, pipeline: Pipeline, keys: list[ColumnKey], eyes: np.ndarray) -> "_Columns":
        """Measure columns from (n, 3) eyes."""
        rows = np.fromiter(chain.from_iterable(keys), np.int64, 3 * len(keys)).reshape(-1, 3)
        levels = rows[:, 0]
        places = rows[:, 1:]
        widths = pipeline.width() * 2.0**levels
        horizontal_distances = np.sqrt(squared_gaps(eyes[:, None, :2], places, widths[:, None]).min(axis=0))
        # A coarse column under an eye is far below it, or about to be split.
        least_distances = np.where(levels > 0, widths / 4, 0.0)
        return cls(keys, widths, np.maximum(horizontal_distances, least_distances))

    def first_tiers(self, species: Species, share: float) -> np.ndarray:
        """Return the densest tier that each column needs, or `TIERS` if it needs none."""
        tier_scales = 2.0 ** np.arange(TIERS)
        too_far = self.distances[:, None] >= species.distance * share * tier_scales
        too_many = self.widths[:, None] > species.spacing * MAX_ACROSS * tier_scales
        return (too_far | too_many).sum(axis=1)

    def wanted(self, species: Species, share: float) -> dict[ColumnKey, int]:
        """Return the columns that need plants of a species, each with the densest tier that it needs."""
        tiers = self.first_tiers(species, share)
        return {self.keys[i]: int(tiers[i]) for i in np.flatnonzero(tiers < TIERS).tolist()}


def _make_jobs(
    pipeline: Pipeline, species: Species, first_tiers: Mapping[ColumnKey, int], job_size: int = JOB_SIZE
) -> list[_Job]:
    """Divide columns into jobs of about `job_size` candidates."""
    jobs: list[_Job] = []
    size = 0.0
    for key, tier in first_tiers.items():
        if not jobs or size >= job_size:
            jobs.append(_Job(species, {}))
            size = 0.0
        jobs[-1].first_tiers[key] = tier
        plants_across = pipeline.width(key.level) / (species.spacing * 2**tier)
        size += plants_across**2 + COLUMN_COST
    return jobs


def _run_job(
    pipeline: Pipeline, climate: Climate, meshes: Mapping[ColumnKey, Mesh], job: _Job
) -> list[Plants]:
    """Return the plants on each of a job's columns."""
    grounds = [(meshes[key], pipeline.voxel(key.level), tier) for key, tier in job.first_tiers.items()]
    return scatter(pipeline.field, climate, job.species, grounds, pipeline.flooding)


def _in_range(plants: Plants, eyes: np.ndarray, distance: float) -> Plants:
    """Return the plants that have an eye within their own reach, which is a multiple of `distance`."""
    nearest_squared = np.full(len(plants.positions), np.inf)
    for eye in eyes:
        np.minimum(nearest_squared, ((plants.positions - eye) ** 2).sum(axis=1), out=nearest_squared)
    return plants.take(nearest_squared < (plants.reach * distance) ** 2)


def _viewport_shares(flora: Flora, count: int) -> dict[Species, float]:
    """Return the share of its distance that each species is seen, for about `count` plants in all."""
    weights = {species: species.distance**0.5 for species in flora.species}  # those seen from afar get most
    # Talus and caves are small parts of any view, and others seldom grow there, so they take nothing away.
    total = sum(weight for each, weight in weights.items() if not each.is_rare) or sum(weights.values())
    return {each: each.distance_share_for(count * weight / total) for each, weight in weights.items()}


class Growth:
    """Keeps the plants on a stream's meshes current, in short slices of time."""

    def __init__(self) -> None:
        self.plants: dict[Species, ShownPlants] = {}
        self.waiting = False  # whether `follow` has work left
        self._by_column: dict[Species, dict[ColumnKey, _ColumnPlants]] = {}
        # What `_by_column` was scattered with.
        self._pipeline: Pipeline | None = None
        self._climate = Climate()
        self._eye = np.full((1, 3), np.inf)  # follows the view's eye in steps
        self._current_for: tuple = ()  # all that the last finished update depended on
        self._shown_from: dict[Species, tuple] = {}  # what each entry of `plants` was selected from
        self._pace = workers.Pace()
        self._next_time = 0.0  # the earliest for an update in a hurry
        self._time_spent = 0.0  # s, on the update that is under way

    def follow(
        self, stream: Stream, flora: Flora, count: int, deadline: float, *, is_hurried: bool = False
    ) -> bool:
        """Work on the plants until `deadline` (perf_counter), and return whether `plants` is current.

        There will be about `count` plants at most. With `is_hurried`, it pauses between updates, which
        leaves the time to other work.
        """
        pipeline = stream.pipeline
        meshes = stream.meshes
        started = time.perf_counter()
        shares = _viewport_shares(flora, count)
        self._follow_eye(stream, shares)
        state = pipeline, stream.revision, flora, count, self._eye.tobytes()
        if state == self._current_for:
            self.waiting = False
            return True
        self.waiting = True
        if is_hurried and not self._next_time < started < deadline - HURRIED_SLICE:
            return False

        self._forget_outdated(pipeline, meshes, flora)
        columns = _Columns.from_keys(pipeline, list(meshes), self._eye)
        wanted = {species: columns.wanted(species, share) for species, share in shares.items()}
        jobs = self._jobs_for_missing(pipeline, wanted, HURRIED_JOB_SIZE if is_hurried else JOB_SIZE)
        results = self._pace.run(lambda job: _run_job(pipeline, flora.climate, meshes, job), jobs, deadline)
        for job, parts in zip(jobs, results, strict=False):
            by_column = self._by_column[job.species]
            for (key, tier), plants in zip(job.first_tiers.items(), parts, strict=True):
                by_column[key] = _ColumnPlants(meshes[key].serial, tier, plants, next(_revisions))
        self._time_spent += time.perf_counter() - started
        if len(results) < len(jobs):
            return False
        if jobs and is_hurried and time.perf_counter() > deadline - HURRIED_SLICE:
            return False  # the next call selects the plants

        self.plants = {
            species: self._select(species, sorted(wanted[species]), share)
            for species, share in shares.items()
        }
        self._next_time = time.perf_counter() + max(HURRIED_PAUSE, self._time_spent / HURRIED_SHARE)
        self._time_spent = 0.0
        self._current_for = state
        self.waiting = False
        return True

    def _follow_eye(self, stream: Stream, shares: Mapping[Species, float]) -> None:
        """Move the eye that plants are chosen for to the view's, if that has gone far enough from it."""
        eye = stream.view.eye
        if not stream.view.perspective:  # such a view has no eye, so it stands on the ground in its middle
            centre = stream.focus.centre
            eye = *centre, stream.pipeline.field.base_height(np.array([centre]))[0]
        least_distance = min(species.distance * share for species, share in shares.items())
        if np.linalg.norm(self._eye - eye) > EYE_STEP * least_distance:
            self._eye = np.array([eye])

    def _jobs_for_missing(
        self, pipeline: Pipeline, wanted: Mapping[Species, Mapping[ColumnKey, int]], job_size: int
    ) -> list[_Job]:
        """Return jobs for the wanted columns that have no plants yet, or that lack a denser tier."""
        jobs = []
        for species, first_tiers in wanted.items():
            by_column = self._by_column[species]
            missing = {
                key: tier
                for key, tier in first_tiers.items()
                if key not in by_column or by_column[key].first_tier > tier
            }
            jobs += _make_jobs(pipeline, species, missing, job_size)
        return jobs

    def _select(self, species: Species, keys: list[ColumnKey], share: float) -> ShownPlants:
        """Return the plants on some columns that are in range. Unchanged ones keep their revision."""
        parts = [self._by_column[species][key] for key in keys]
        before = self.plants.get(species)
        sources = self._eye.tobytes(), share, [part.revision for part in parts]
        if before and sources == self._shown_from.get(species):
            return before
        self._shown_from[species] = sources
        all_plants = Plants.joined([part.plants for part in parts])
        plants = _in_range(all_plants, self._eye, species.distance * share)
        if before and are_equal(before.plants, plants):
            return before
        return ShownPlants(plants, next(_revisions))

    def _forget_outdated(self, pipeline: Pipeline, meshes: Mapping[ColumnKey, Mesh], flora: Flora) -> None:
        """Drop the plants of species and columns that are gone, and of ground that has changed."""
        older = self._pipeline
        edited = set()
        if (
            older is None
            or older.field.land.foundation != pipeline.field.land.foundation
            or self._climate != flora.climate
        ):
            self._by_column = {}
        elif older is not pipeline:  # the serials do not tell all, since the density brush changes no mesh
            edited = set(pipeline.reshaped_by(changed_boxes(older.field, pipeline.field), meshes))
        self._pipeline = pipeline
        self._climate = flora.climate
        self._shown_from = {
            species: sources for species, sources in self._shown_from.items() if species in flora.species
        }

        def still_valid(by_column: Mapping[ColumnKey, _ColumnPlants]) -> dict[ColumnKey, _ColumnPlants]:
            return {
                key: column
                for key, column in by_column.items()
                if key in meshes and meshes[key].serial == column.mesh_serial and key not in edited
            }

        self._by_column = {each: still_valid(self._by_column.get(each, {})) for each in flora.species}


def _most_plants(columns: _Columns, species: Species, share: float) -> float:
    """Return how many plants can stand on the columns at most, for a share of their species' distance."""
    tiers = columns.first_tiers(species, share)
    plants_across = columns.widths / (species.spacing * 2.0**tiers)
    return float((plants_across[tiers < TIERS] ** 2).sum())


def _render_shares(columns: _Columns, flora: Flora) -> dict[Species, float]:
    """Return shares of the species' distances that keep within `MAX_PLANTS`. The most numerous give way."""
    shares = dict.fromkeys(flora.species, 1.0)
    counts = {species: _most_plants(columns, species, 1.0) for species in shares}
    while sum(counts.values()) > MAX_PLANTS:
        species = max(counts, key=counts.__getitem__)
        shares[species] *= 0.8
        counts[species] = _most_plants(columns, species, shares[species]) if shares[species] > 1e-3 else 0.0
    return shares


class Gathering:
    """Collects the plants on a render's columns, batch by batch as their meshes are made.

    `in_view` says of each key whether any view sees it. `shares` tells how far each species had to be cut
    back to stay within `MAX_PLANTS`.
    """

    def __init__(
        self, pipeline: Pipeline, flora: Flora, keys: list[ColumnKey], in_view: np.ndarray, eyes: np.ndarray
    ) -> None:
        self._pipeline = pipeline
        self._flora = flora
        self._eyes = eyes
        columns = _Columns.from_keys(pipeline, keys, eyes)
        columns = columns._replace(distances=columns.distances * np.where(in_view, 1, OUT_OF_VIEW))
        self.shares = _render_shares(columns, flora)
        self._wanted = {species: columns.wanted(species, share) for species, share in self.shares.items()}
        self._parts: dict[Species, list[Plants]] = {species: [] for species in flora.species}

    def add(self, meshes: Mapping[ColumnKey, Mesh]) -> None:
        """Scatter plants on a batch of columns, and keep those that are in range of an eye."""
        jobs = []
        for species, tiers in self._wanted.items():
            jobs += _make_jobs(self._pipeline, species, {key: tiers[key] for key in meshes if key in tiers})

        def grow(job: _Job) -> Plants:
            plants = Plants.joined(_run_job(self._pipeline, self._flora.climate, meshes, job))
            return _in_range(plants, self._eyes, job.species.distance * self.shares[job.species])

        for job, plants in zip(jobs, workers.run(grow, jobs), strict=True):
            self._parts[job.species].append(plants)

    @property
    def plants(self) -> dict[Species, Plants]:
        """All plants that have been collected so far."""
        return {species: Plants.joined(parts) for species, parts in self._parts.items()}
