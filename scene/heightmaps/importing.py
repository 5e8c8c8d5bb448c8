"""Reads a heightmap in slices, and then makes it a terrain or a stamp."""

import json
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from typing import Any

import bpy
import numpy as np

from ...core.errors import KarstError
from ...core.heightmaps import ascii_grid, codec, raw, scaling
from ...core.heightmaps.reading import Reading, check_sides
from ...core.limits import MAP_SIZES, MAX_HEIGHT
from ...core.progress import between
from .. import arguments, builds, material, paths, properties, terrains
from ..space import Space
from ..stack import entries, stamp_box
from ..stack.settings import HEIGHTS
from . import SUFFIXES, pictures, store

LEAST_SNOWY_RELIEF, TROPICS, TROPICAL_SNOW = 700.0, 30.0, 4600.0  # m; degrees; m
SEA_SHARE = 0.02  # of a real place that must lie at or under 0 for it to get a sea


def _numbers(value: Any, name: str, ends: tuple[float, float], counts: set[int]) -> list[float]:
    values = list(value) if isinstance(value, Iterable) else [value]
    if len(values) not in counts:
        raise KarstError(f"{name} must be {' or '.join(map(str, counts))} numbers, not {value!r}")
    return [arguments.number(each, name, *ends) for each in values]


class Importing:
    """Go through `steps`, which changes nothing, and then call `as_terrain` or `as_stamp`."""

    def __init__(
        self,
        path: Any,
        size: Any = None,
        height_range: Any = None,
        pixels: Any = None,
        byte_order: Any = None,
    ) -> None:
        self._path = path = paths.absolute(path)
        if path.suffix.lower() not in SUFFIXES:
            raise KarstError(
                f"'{path.name}' is no heightmap that Karst reads: those end in {', '.join(SUFFIXES)}"
            )
        self._size: Any = (
            None if size is None else (*_numbers(size, "size", (0, MAP_SIZES[1]), {1, 2}), 0.0)[:2]
        )
        self._range: Any = (
            None
            if height_range is None
            else _numbers(height_range, "height_range", (-MAX_HEIGHT, MAX_HEIGHT), {2})
        )
        if self._range and self._range[0] >= self._range[1]:
            raise KarstError("height_range must be (low, high), with low below high")
        self._pixels: Any = (
            None if pixels is None else tuple(map(round, _numbers(pixels, "pixels", (2, 1e9), {2})))
        )
        self._order = None if byte_order is None else arguments.choice(byte_order, "byte_order", raw.ORDERS)
        if (self._pixels or self._order) and path.suffix.lower() not in raw.KINDS:
            raise KarstError(f"pixels and byte_order are only for raw files, and '{path.name}' has a header")
        self.steps = self._steps()

    def _steps(self) -> Iterator[float]:
        try:
            if not self._path.stat().st_size:
                raise KarstError("it is empty")
            self._take_sidecar()
            reading = yield from self._read()
            yield 0.3
            self._map = yield from between(0.3, 0.7, scaling.scaled(reading, self._size, self._range))
        except (KarstError, OSError) as error:
            raise KarstError(
                f"'{self._path.name}' cannot be imported: {getattr(error, 'strerror', error)}"
            ) from error
        self._header, self._strips = codec.header_of(self._map.values), list[bytes]()
        for strips in codec.strips_of(self._map.values, self._header):
            self._strips += strips
            yield min(0.7 + 0.3 * len(self._strips) * codec.STRIP / len(self._map.values), 1)

    def _take_sidecar(self) -> None:
        """Karst's own exports say what they measure."""
        self._gain = 0.0  # m for each unit of an EXR, if it is known
        with suppress(OSError, ValueError, KeyError, TypeError, KarstError):
            figures = json.loads(self._path.with_name(f"{self._path.name}.json").read_bytes())
            low, high = arguments.points([figures["low"], figures["high"]], "") * float(
                figures["metres_per_unit"]
            )
            pixels, self._gain = tuple(map(int, figures["pixels"])), float(figures["metres_per_unit"])
            self._size, self._pixels = self._size or tuple((high - low)[:2].tolist()), self._pixels or pixels
            self._order = self._order or "little"
            if self._path.suffix.lower() != ".exr":
                self._range = self._range or (float(low[2]), float(high[2]))

    def _read(self) -> Generator[float, None, Reading]:
        path, suffix = self._path, self._path.suffix.lower()
        if suffix in {".asc", ".txt", ".csv"}:
            return (yield from between(0, 0.3, ascii_grid.read_ascii(path)))
        if suffix in raw.KINDS:
            check_sides(*self._pixels or (2, 2))
            return raw.read_raw(path, self._pixels, self._order)
        if suffix in {".tif", ".tiff"}:
            from .tiffs import read_tiff

            return read_tiff(path)
        if suffix == ".png":
            return pictures.read_png(path)
        if suffix == ".exr":
            reading = pictures.read_exr(path)
            return Reading(reading.values * np.float32(self._gain)) if self._gain else reading
        if (reading := raw.read_hgt(path)).cell is None and self._size is None:
            raise KarstError("its name does not say where it lies, as N44W072.hgt does. Give its size")
        return reading

    @property
    def notes(self) -> list[str]:
        (rows, columns), (width, length) = self._map.values.shape, self._map.size
        extent = f"{columns:,} × {rows:,} cells over {width:,.0f} × {length:,.0f} m"
        return [f"{extent}, from {self._map.low:,.6g} to {self._map.high:,.6g} m", *self._map.notes]

    def as_terrain(self, preset: str | None, seed: int) -> bpy.types.Object:
        """The preset gives its look, and the endless land round it."""
        (width, length), low, high = self._map[1:4]
        terrain = terrains.create(preset or "alpine", seed, self._path.stem.partition(".")[0] or "Terrain")
        with properties.unnoticed(terrain):
            self._suit(terrain.karst, has_preset=bool(preset))
        values = {"width": width, "length": length, "low": low, "high": high, "notes": "\n".join(self.notes)}
        entries.add(terrain, "map", self._path.name, store=store.new(self._header, self._strips), **values)
        material.of(terrain)
        entries.changed(terrain)
        return terrain

    def _suit(self, settings: bpy.types.PropertyGroup, *, has_preset: bool) -> None:
        found, relief = self._map, self._map.high - self._map.low
        settings.cave_radius = settings.overhang = settings.island_size = settings.arch_height = 0
        if not has_preset:
            settings.mountain_height, settings.hill_height = 0, min(relief / 6, 150)
            settings.hill_size = min(max(min(found.size) / 2, 200), 3000)
        is_peak = relief > (LEAST_SNOWY_RELIEF if found.is_real else 0.4 * LEAST_SNOWY_RELIEF)
        settings.snow_line = found.low + 0.78 * relief if is_peak else found.high + 300
        if found.latitude is not None and abs(found.latitude) < TROPICS:
            settings.snow_line = max(settings.snow_line, TROPICAL_SNOW)
        sample = found.values[:: len(found.values) // 512 + 1]
        settings.use_water = bool(found.is_real and found.high > 1 and (sample <= 0).mean() > SEA_SHARE)
        settings.water_level = 0.5 if settings.use_water else found.low + 0.05 * relief
        settings.far_radius = min(max(0.4 * max(found.size), 4500), 25_000)

    def as_stamp(self, terrain: bpy.types.Object, location: np.ndarray, **values: Any) -> int:
        """Returns its layer's number."""
        terrains.check_editable(terrain)
        (width, length), low, high = self._map[1:4]
        space = Space(terrain)
        stamp = stamp_box.new(
            self._path.stem, np.array([width, length, high - low or 1]) * space.units_per_metre
        )
        stamp[HEIGHTS], stamp.parent = store.new(self._header, self._strips), terrain
        stamp.location = space.to_terrain(location) * space.units_per_metre
        stamp.lock_rotation = True, True, False
        builds.home_of(terrain, bpy.context.scene).objects.link(stamp)
        try:
            return entries.add_objects(terrain, [stamp], notes="\n".join(self.notes), **values)[0]
        except KarstError:
            bpy.data.batch_remove([stamp, stamp.data, stamp[HEIGHTS]])
            raise
