"""Heightmaps with their splat maps, and the figures that an engine asks for."""

import json

import bpy
import numpy as np

from ...core.basics.errors import KarstError
from ...core.basics.jobs import Steps, between
from ...core.basics.limits import MAX_FILE_PIXELS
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

WHITE = 65535
UNREAL_SPAN = 512.0  # m from black to white, at a landscape's Z scale of 100


class HeightExport(Export):
    def __init__(self, terrain: bpy.types.Object, request: Request) -> None:
        super().__init__(terrain, request)
        options, settings = request.options, terrain.karst
        voxel = (options.voxel_size or settings.voxel_size) * self.frame.scale
        self._ground = solid_for_style(snapshot.read_field(terrain), settings.voxel_size, settings.style)
        self._materials = (
            images.read_material_settings(terrain, settings.voxel_size) if options.splat else None
        )
        self._metres = bpy.context.scene.unit_settings.scale_length
        tile_size = options.tile_size * self.frame.scale
        extent = np.full(2, tile_size) if tile_size else (self.high - self.low)[:2]
        size = np.array(options.size)
        spacings = extent[size > 0] / (size[size > 0] - 1)
        self._spacing = np.broadcast_to(spacings if len(spacings) else voxel, 2)
        self.tiles, self.stamp = (
            tiles_of(self.low, self.high, tile_size, self._spacing.min() / 1000),
            self.shape_stamp,
        )
        for tile in self.tiles if tile_size else ():  # engines want them all of one size
            tile.high[:2] = (np.round((tile.low - self.low)[:2] / tile_size) + 1) * tile_size + self.low[:2]
        width, height = self._size(self.tiles[0])
        if width * height > MAX_FILE_PIXELS or max(width, height) > max(DESCRIPTIONS["size"].ends or ()):
            raise KarstError(
                f"A heightmap of {width:,} × {height:,} pixels is too large for one file. "
                "Choose fewer pixels, or a tile size"
            )
        # Tiles cannot wait for one another's heights.
        self._range = options.height_range if any(options.height_range) else None
        if tile_size:
            self._range = self._range or (float(self.low[2]), float(self.high[2]))
            self._report(self.tiles[0], *self._range)

    def _size(self, tile: Tile) -> tuple[int, int]:
        width, height = (max(round(steps), 1) + 1 for steps in (tile.high - tile.low)[:2] / self._spacing)
        return width, height

    def write(self, tile: Tile, stage: Stage) -> Steps[None]:
        made, suffix = (
            HeightmapMaker(self._ground, self.frame, tile, self._size(tile), self._materials),
            stage.file.suffix,
        )
        heights, shares = yield from between(0, 0.9, made.steps())
        least, most = float(heights.min()), float(heights.max())
        if not tile.name and most <= np.float32(tile.low[2]):
            return
        low, high = self._range or (least, most if most - least > 1e-3 else least + 1)
        if suffix == ".exr":
            images.save_grey(stage.file, heights)
        else:
            levels = np.empty(heights.shape, "<u2")
            for row, source in zip(levels, heights, strict=True):
                row[:] = np.round((source.astype(float) - low) * (WHITE / (high - low))).clip(0, WHITE)
            if suffix == ".png":
                images.save_grey(stage.file, levels, 1 / WHITE)
            else:
                with stage.file.open("wb") as file:  # numpy's `tofile` misses an error in its last write
                    file.writelines(levels[::-1])
        if least <= np.float32(tile.low[2]) or most >= np.float32(tile.high[2]):
            self._exported.note(CUT_OFF)
        if self._range and suffix != ".exr" and (least < np.float32(low) or most > np.float32(high)):
            self._exported.note("The ground leaves the height range, and is cut flat there")
        for number in range(shares.shape[2] // 4):
            yield 0.95
            splat = stage.file.with_name(f"{stage.file.stem}_{suffix[1:]}_splat{number}.png")
            images.save_bytes(splat, shares[..., 4 * number : 4 * number + 4])
        figures = {
            "pixels": self._size(tile),
            "low": [*tile.low[:2].tolist(), low],
            "high": [*tile.high[:2].tolist(), high],
            "metres_per_unit": self._metres,
            "materials": list(MATERIALS) if self._materials else [],
        }
        stage.file.with_name(f"{stage.file.name}.json").write_text(json.dumps(figures))
        if not tile.name:
            self._report(tile, low, high)

    def _report(self, tile: Tile, low: float, high: float) -> None:
        self._exported.height_range, note = (low, high), self._exported.note
        (across, down), (width, length) = self._size(tile), (tile.high - tile.low)[:2] * self._metres
        step, low, high = (width / (across - 1), length / (down - 1)), low * self._metres, high * self._metres
        note(f"{across} × {down} pixels, {step[0]:.6g} × {step[1]:.6g} m apart")
        note(f"Heights: {low:.7g} to {high:.7g} m")
        if self.request.suffix == ".exr":
            note(f"The pixels are the heights themselves: height scale {self._metres:g}, offset 0")
            return
        note(f"Godot: height scale {high - low:.7g}, offset {low:.7g}, spacing {step[0]:.6g} × {step[1]:.6g}")
        note(f"Unity: terrain size {width:.7g} × {high - low:.7g} × {length:.7g}, position Y {low:.7g}")
        note(
            f"Unreal: scale {100 * step[0]:.6g}, {100 * step[1]:.6g}, "
            f"{100 * (high - low) / UNREAL_SPAN:.6g}, location Z {50 * (low + high):.7g}"
        )
