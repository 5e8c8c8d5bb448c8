"""GPU copies of core results. Each lasts as long as what it was made from."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import gpu
import numpy as np

from ..core.mesh.mesh import Mesh
from ..core.stream import Stream
from .programs import ATTRIBUTES


class Drawable(NamedTuple):
    batch: gpu.types.GPUBatch
    centre: np.ndarray  # of its bounding box, in the terrain's space
    half_size: np.ndarray


class Coverage(NamedTuple):
    """A map of the loaded columns: 0 for none, 1 for one at the edge, 2 for one further in."""

    columns: frozenset
    texture: gpu.types.GPUTexture
    corner: np.ndarray  # in columns


# Held here, and not by the meshes, so that GPU objects are freed only while drawing.
_drawables: dict[int, Drawable] = {}
_coverages: WeakKeyDictionary[Stream, Coverage] = WeakKeyDictionary()


def drawable(mesh: Mesh) -> Drawable:
    if mesh.serial not in _drawables:
        layout = gpu.types.GPUVertFormat()
        paint = (
            np.zeros((len(mesh.sky), 4), np.uint8)
            if mesh.paint is None
            else (mesh.paint * 255).round().astype(np.uint8)
        )
        arrays = dict(
            zip(ATTRIBUTES, (mesh.positions, mesh.normals, mesh.sky, mesh.depth, paint), strict=True)
        )
        for name, values in arrays.items():
            kind, mode = ("U8", "INT_TO_FLOAT_UNIT") if values is paint else ("F32", "FLOAT")
            layout.attr_add(id=name, comp_type=kind, len=values[0].size, fetch_mode=mode)
        vertices = gpu.types.GPUVertBuf(layout, len(mesh.positions))
        for name, values in arrays.items():
            vertices.attr_fill(name, values)
        batch = gpu.types.GPUBatch(
            type="TRIS", buf=vertices, elem=gpu.types.GPUIndexBuf(type="TRIS", seq=mesh.triangles)
        )
        axes = mesh.positions.T.copy()
        low, high = axes.min(axis=1).astype(np.float64), axes.max(axis=1)
        _drawables[mesh.serial] = Drawable(batch, (low + high) / 2 + mesh.origin, (high - low) / 2)
    return _drawables[mesh.serial]


def keep_only(streams: list[Stream]) -> None:
    serials = {column.mesh.serial for stream in streams for column in stream.columns.values()}
    for serial in _drawables.keys() - serials - {stream.rings.serial for stream in streams}:
        del _drawables[serial]


def coverage(stream: Stream) -> Coverage:
    columns = frozenset(stream.columns)
    if stream not in _coverages or _coverages[stream].columns != columns:
        places = np.array([key[1:] for key in columns], int).reshape(-1, 2)
        corner, end = (
            (places.min(axis=0) - 1, places.max(axis=0) + 2)
            if columns
            else (np.zeros(2, int), np.ones(2, int))
        )
        values = np.zeros(tuple(end - corner)[::-1], np.float32)
        values[tuple((places - corner).T[::-1])] = 1
        values += np.all([np.roll(values, (x, y), (0, 1)) for x in (-1, 0, 1) for y in (-1, 0, 1)], axis=0)
        texture = gpu.types.GPUTexture(
            values.shape[::-1], format="R32F", data=gpu.types.Buffer("FLOAT", values.size, values.ravel())
        )
        _coverages[stream] = Coverage(columns, texture, corner)
    return _coverages[stream]
