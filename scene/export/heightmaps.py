"""Heightmaps with their splat maps, and the figures that an engine asks for."""

import json
from pathlib import Path

import bpy
import numpy as np

from ...core.basics.errors import KarstError
from ...core.basics.jobs import Steps, between
from ...core.basics.limits import MAX_FILE_PIXELS
from ...core.export import png
from ...core.export.grid import Tile, tiles_of
from ...core.export.heights import HeightmapMaker
from ...core.export.options import DESCRIPTIONS
from ...core.queries.block_ground import solid_for_style
from ...core.shading.materials import MATERIALS
from ..stored import snapshot
from . import images
from .export import CUT_OFF, Export
from .files import Stage
from .request import Request

WHITE = 65535  # in 16 bits
MIN_RANGE = 1e-3  # units. Ground that is flatter gets a height range of 1.
SPLAT_CHANNELS = 4  # materials in one splat map
UNREAL_SPAN = 512.0  # m from black to white, at a landscape's Z scale of 100


class HeightExport(Export):
    """An export of heightmaps, as PNG, EXR or raw 16-bit numbers."""

    def __init__(self, terrain: bpy.types.Object, request: Request) -> None:
        super().__init__(terrain, request)
        options = request.options
        settings = terrain.karst
        self._ground = solid_for_style(snapshot.read_field(terrain), settings.voxel_size, settings.style)
        self._materials = (
            images.read_material_settings(terrain, settings.voxel_size) if options.splat else None
        )
        self._metres_per_unit = bpy.context.scene.unit_settings.scale_length
        self.stamp = self.shape_stamp

        voxel = (options.voxel_size or settings.voxel_size) * self.file_space.scale
        tile_size = options.tile_size * self.file_space.scale
        self._spacing = self._choose_spacing(tile_size, voxel)
        tolerance = self._spacing.min() / 1000  # a smaller remainder gets no tile of its own
        self.tiles = tiles_of(self.low, self.high, tile_size, tolerance)
        if tile_size:
            for tile in self.tiles:  # engines want them all of one size, so the last ones reach past the box
                column_and_row = np.round((tile.low - self.low)[:2] / tile_size)
                tile.high[:2] = (column_and_row + 1) * tile_size + self.low[:2]
        self._check_size()

        # The heights of black and white, or None to take them from the ground.
        self._range = options.height_range if any(options.height_range) else None
        if tile_size:  # tiles cannot wait for one another's heights
            self._range = self._range or (float(self.low[2]), float(self.high[2]))
            self._report(self.tiles[0], *self._range)

    def _choose_spacing(self, tile_size: float, voxel: float) -> np.ndarray:
        """Return the distances between pixels along x and y. All lengths are in the file's units.

        If only the width or the height is asked for, the pixels are square. If neither is, they are voxels.
        """
        extent = np.full(2, tile_size) if tile_size else (self.high - self.low)[:2]
        size = np.array(self.request.options.size)
        is_given = size > 0
        spacings = extent[is_given] / (size[is_given] - 1)
        return np.broadcast_to(spacings if len(spacings) else voxel, 2)

    def _size(self, tile: Tile) -> tuple[int, int]:
        """Return the width and height of a tile's picture, in pixels."""
        intervals = (tile.high - tile.low)[:2] / self._spacing
        width, height = (max(round(count), 1) + 1 for count in intervals)
        return width, height

    def _check_size(self) -> None:
        """Refuse a picture that is too large for one file."""
        width, height = self._size(self.tiles[0])
        longest_side = max(DESCRIPTIONS["size"].ends or ())
        if width * height > MAX_FILE_PIXELS or max(width, height) > longest_side:
            raise KarstError(
                f"A heightmap of {width:,} × {height:,} pixels is too large for one file. "
                "Choose fewer pixels, or a tile size"
            )

    def write(self, tile: Tile, stage: Stage) -> Steps[None]:
        maker = HeightmapMaker(self._ground, self.file_space, tile, self._size(tile), self._materials)
        heights, shares = yield from between(0, 0.9, maker.steps())
        lowest, highest = float(heights.min()), float(heights.max())
        bottom, top = np.float32(tile.low[2]), np.float32(tile.high[2])  # rounded as the heights are
        if not tile.name and highest <= bottom:
            return
        if self._range:
            black, white = self._range
        elif highest - lowest > MIN_RANGE:
            black, white = lowest, highest
        else:
            black, white = lowest, lowest + 1
        _save_heights(stage.file, heights, black, white)

        suffix = stage.file.suffix
        if lowest <= bottom or highest >= top:
            self._exported.note(CUT_OFF)
        if self._range and suffix != ".exr" and (lowest < np.float32(black) or highest > np.float32(white)):
            self._exported.note("The ground leaves the height range, and is cut flat there")
        for number in range(shares.shape[2] // SPLAT_CHANNELS):
            yield 0.95
            splat = stage.file.with_name(f"{stage.file.stem}_{suffix[1:]}_splat{number}.png")
            first = SPLAT_CHANNELS * number
            splat.write_bytes(png.encode(shares[..., first : first + SPLAT_CHANNELS]))
        figures = {
            "pixels": self._size(tile),
            "low": [*tile.low[:2].tolist(), black],
            "high": [*tile.high[:2].tolist(), white],
            "metres_per_unit": self._metres_per_unit,
            "materials": list(MATERIALS) if self._materials else [],
        }
        stage.file.with_name(f"{stage.file.name}.json").write_text(json.dumps(figures))
        if not tile.name:
            self._report(tile, black, white)

    def _report(self, tile: Tile, black: float, white: float) -> None:
        """Note a heightmap's size and range, and the figures to type into each engine."""
        self._exported.height_range = black, white
        note = self._exported.note
        columns, rows = self._size(tile)
        # From here on, all lengths are in metres.
        width, length = (tile.high - tile.low)[:2] * self._metres_per_unit
        dx, dy = width / (columns - 1), length / (rows - 1)
        low, high = black * self._metres_per_unit, white * self._metres_per_unit
        note(f"{columns} × {rows} pixels, {dx:.6g} × {dy:.6g} m apart")
        note(f"Heights: {low:.7g} to {high:.7g} m")
        if self.request.suffix == ".exr":
            note(f"The pixels are the heights themselves: height scale {self._metres_per_unit:g}, offset 0")
            return
        note(f"Godot: height scale {high - low:.7g}, offset {low:.7g}, spacing {dx:.6g} × {dy:.6g}")
        note(f"Unity: terrain size {width:.7g} × {high - low:.7g} × {length:.7g}, position Y {low:.7g}")
        # Unreal counts in centimetres, and places a landscape by its middle grey.
        note(
            f"Unreal: scale {100 * dx:.6g}, {100 * dy:.6g}, "
            f"{100 * (high - low) / UNREAL_SPAN:.6g}, location Z {50 * (low + high):.7g}"
        )


def _save_heights(path: Path, heights: np.ndarray, black: float, white: float) -> None:
    """Save [y, x] heights: as they are in an EXR, and otherwise as 16 bits from `black` to `white`."""
    if path.suffix == ".exr":
        images.save_grey(path, heights)
        return
    levels = np.empty(heights.shape, "<u2")
    for row, source in zip(levels, heights, strict=True):  # row by row, which needs no float64 copy of all
        row[:] = np.round((source.astype(float) - black) * (WHITE / (white - black))).clip(0, WHITE)
    if path.suffix == ".png":
        images.save_grey(path, levels, 1 / WHITE)
    else:
        with path.open("wb") as file:  # numpy's `tofile` misses an error in its last write
            file.writelines(levels[::-1])  # from the north
