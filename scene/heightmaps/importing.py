"""Reads a heightmap in slices, and then makes it a terrain or a stamp."""

import os
import re
from typing import Any

import bpy
import numpy as np

from ...core.basics.errors import KarstError
from ...core.basics.jobs import Job, Steps, between
from ...core.heightmaps import scaling
from ...core.layers import heightmap_codec
from ..blender.space import Space
from ..edit import entries
from ..ground import builds
from ..look import material
from ..session import properties, terrains
from ..settings import creating
from ..settings.layer_settings import HEIGHTS
from ..stored import heightmap_store, stamp_box
from . import checking
from .files import MapReader

LEAST_SNOWY_RELIEF = 700.0  # m from its lowest to its highest cell, for a real place to get snow
TROPICS = 30.0  # degrees of latitude
TROPICAL_SNOW_LINE = 4600.0  # m: the lowest that it lies there
SEA_SHARE = 0.02  # of a real place that must lie at or under 0 for it to get a sea
SEA_SAMPLE_ROWS = 512  # at most this many rows are looked at for that


class Importing(Job[None]):
    """The job of reading a map, which changes nothing. Afterwards call `as_terrain` or `as_stamp`."""

    def __init__(self, paths: Any, **options: Any) -> None:
        self._paths = checking.map_paths(paths)
        self._options = checking.map_options(options, self._paths)
        super().__init__(self._read())

    def _read(self) -> Steps[None]:
        """Read the files, scale the map to metres, and encode it for the .blend."""
        try:
            reader = MapReader(self._paths, self._options)
            reading, footprint = yield from between(0, 0.5, reader.read())
            steps = scaling.scale_to_metres(
                reading, footprint, reader.options.size, reader.options.height_range
            )
            self._map = yield from between(0.5, 0.7, steps)
        except (KarstError, OSError) as error:
            count = len(self._paths)
            subject = f"'{self._paths[0].name}'" if count == 1 else f"The map of {count} files"
            cause = getattr(error, "strerror", None) or error
            raise KarstError(f"{subject} cannot be imported: {cause}") from error
        self._header = heightmap_codec.encode_header(self._map.values)
        self._strips: list[bytes] = []
        for strips in heightmap_codec.encode_strips(self._map.values, self._header):
            self._strips += strips
            yield min(0.7 + 0.3 * len(self._strips) * heightmap_codec.STRIP / len(self._map.values), 1)

    @property
    def _name(self) -> str:
        """The file's name without its suffixes, or what the names of a set's tiles begin with."""
        stems = [path.name.partition(".")[0] for path in self._paths]
        prefix = os.path.commonprefix(stems)  # noqa: RUF071
        set_name = re.sub(r"(?i)[-_ ]+[xy]?\d*$", "", prefix)  # without the start of a tile's number
        if len(stems) > 1 and len(set_name) > 3:
            return set_name
        return stems[0] or "Terrain"

    @property
    def notes(self) -> list[str]:
        """Sentences for the user: the map's size and heights, and then what was guessed or mended."""
        rows, columns = self._map.values.shape
        width, length = self._map.size
        extent = f"{columns:,} × {rows:,} cells over {width:,.0f} × {length:,.0f} m"
        return [f"{extent}, from {self._map.low:,.6g} to {self._map.high:,.6g} m", *self._map.notes]

    def as_terrain(self, preset: str | None, seed: int) -> bpy.types.Object:
        """Add a terrain with the map at its middle. The preset gives its look, and the land round the map."""
        width, length = self._map.size
        low, high = self._map.low, self._map.high
        terrain = creating.create_terrain(preset or "alpine", seed, self._name)
        with properties.batched_changes(terrain):
            self._adapt_settings(terrain.karst, has_preset=bool(preset))
        values = {"width": width, "length": length, "low": low, "high": high, "notes": "\n".join(self.notes)}
        name = self._paths[0].name if len(self._paths) == 1 else self._name
        heights = heightmap_store.make_store(self._header, self._strips)
        entries.add(terrain, "map", name, store=heights, rotation=self._map.rotation, **values)
        material.ensure_material(terrain)
        entries.notify_changed(terrain)
        return terrain

    def _adapt_settings(self, settings: bpy.types.PropertyGroup, *, has_preset: bool) -> None:
        """Choose landforms, a snow line, a water level and a view distance that suit the map."""
        heightmap = self._map
        relief = heightmap.high - heightmap.low
        settings.cave_radius = settings.overhang = settings.island_size = settings.arch_height = 0
        settings.jointing = 0
        settings.river_width = 0  # they would end at the map's edge
        if not has_preset:  # only hills surround the map
            settings.mountain_height = 0
            settings.hill_height = min(relief / 6, 150)
            settings.hill_size = min(max(min(heightmap.size) / 2, 200), 3000)

        has_snow = relief > (LEAST_SNOWY_RELIEF if heightmap.is_real else 0.4 * LEAST_SNOWY_RELIEF)
        settings.snow_line = heightmap.low + 0.78 * relief if has_snow else heightmap.high + 300
        if heightmap.latitude is not None and abs(heightmap.latitude) < TROPICS:
            settings.snow_line = max(settings.snow_line, TROPICAL_SNOW_LINE)

        sample = heightmap.values[:: len(heightmap.values) // SEA_SAMPLE_ROWS + 1]
        has_sea = heightmap.is_real and heightmap.high > 1 and (sample <= 0).mean() > SEA_SHARE
        settings.use_water = bool(has_sea)
        settings.water_level = 0.5 if has_sea else heightmap.low + 0.05 * relief

        settings.far_radius = min(max(0.4 * max(heightmap.size), 4500), 25_000)

    def as_stamp(
        self, terrain: bpy.types.Object, location: np.ndarray, *, from_lowest: bool, **values: Any
    ) -> int:
        """Add the map as a stamp, and return its layer's number.

        Height 0 of the map lies at the location, or with `from_lowest`, its lowest cell does.
        """
        terrains.check_editable(terrain)
        space = Space(terrain)
        relief = (self._map.high - self._map.low) or 1
        size = np.array([*self._map.size, relief])
        floor = 0 if from_lowest else self._map.low / relief
        stamp = stamp_box.make_box(self._name, size * space.units_per_metre, floor)
        stamp.rotation_euler.z = self._map.rotation
        stamp[HEIGHTS] = heightmap_store.make_store(self._header, self._strips)
        stamp.parent = terrain
        stamp.location = space.to_terrain(location) * space.units_per_metre
        stamp.lock_rotation = True, True, False
        builds.home_collection(terrain, bpy.context.scene).objects.link(stamp)
        try:
            return entries.add_objects(terrain, [stamp], notes="\n".join(self.notes), **values)[0]
        except KarstError:
            bpy.data.batch_remove([stamp, stamp.data, stamp[HEIGHTS]])
            raise
