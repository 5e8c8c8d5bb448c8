"""GPU copies of core results. Each lasts as long as what it was made from."""

from itertools import compress
from typing import NamedTuple
from weakref import WeakKeyDictionary

import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader

from ..core.light.torches import Torch
from ..core.mesh.mesh import Mesh
from ..core.shading.materials import MATERIALS
from ..core.stream import Stream
from ..scene import signals
from .programs import ATTRIBUTES, flame


class Drawable(NamedTuple):
    batch: gpu.types.GPUBatch
    centre: np.ndarray  # of its bounding box, in the terrain's space
    half_size: np.ndarray


class Columns(NamedTuple):
    """A stream's meshes, as of one revision."""

    revision: int
    meshes: list[Mesh]
    boxes: np.ndarray  # (n, 2, 3): centres and half sizes
    levels: np.ndarray
    is_water: np.ndarray


# Held here, and not by the meshes, so that GPU objects are freed only while drawing.
_drawables: dict[int, Drawable] = {}
_flames: dict[frozenset[Torch], tuple[gpu.types.GPUBatch, np.ndarray]] = {}
_columns: WeakKeyDictionary[Stream, Columns] = WeakKeyDictionary()


def _bytes(values: np.ndarray, kind: type) -> np.ndarray:
    return (values * np.iinfo(kind).max).round().astype(kind)


def _arrays(mesh: Mesh) -> tuple[list[np.ndarray], np.ndarray]:
    """The `ATTRIBUTES`, and the triangles."""
    light, count = mesh.light, len(mesh.depth)
    paint = (
        np.zeros((count, len(MATERIALS)), np.uint8) if mesh.paint is None else _bytes(mesh.paint, np.uint8)
    )
    marks = np.zeros((count, 4), np.int8)
    if mesh.marks is not None:
        marks[:, :3] = _bytes(mesh.marks, np.int8)
    torch, to_torch = np.zeros((count, 4), np.uint16), np.zeros((count, 4), np.int8)
    torch[:, 3] = _bytes(light.occlusion, np.uint16)
    if light.torch is not None and light.to_torch is not None:
        torch[:, :3], to_torch[:, :3] = _bytes(light.torch, np.uint16), _bytes(light.to_torch, np.int8)
    positions = mesh.positions
    if mesh.overlap is not None:
        positions = positions.copy()
        positions[count - len(mesh.overlap) :] += mesh.overlap
    arrays, triangles = (
        [positions, mesh.normals, light.sky, mesh.depth, marks, torch, to_torch],
        mesh.triangles,
    )
    if mesh.materials is not None:  # a GPU knows only vertices, so they are split where two materials meet
        wanted, used = (
            triangles * len(MATERIALS) + mesh.materials[:, None],
            np.zeros(len(MATERIALS) * count, bool),
        )
        used[wanted] = True
        vertices, materials = np.divmod(np.flatnonzero(used), len(MATERIALS))
        arrays, triangles = [values[vertices] for values in arrays], (used.cumsum(dtype=np.int32) - 1)[wanted]
        paint = np.eye(len(MATERIALS), dtype=np.uint8)[materials] * np.uint8(255)
    return [*arrays, paint[:, :4].copy(), paint[:, 4:].copy()], triangles


def drawable(mesh: Mesh) -> Drawable:
    if mesh.serial not in _drawables:
        layout, (arrays, triangles) = gpu.types.GPUVertFormat(), _arrays(mesh)
        for name, values in zip(ATTRIBUTES, arrays, strict=True):
            kind = f"{values.dtype.kind.upper()}{8 * values.itemsize}"
            mode = "FLOAT" if kind == "F32" else "INT_TO_FLOAT_UNIT"
            layout.attr_add(id=name, comp_type=kind, len=values[0].size, fetch_mode=mode)
        vertices = gpu.types.GPUVertBuf(layout, len(arrays[0]))
        for name, values in zip(ATTRIBUTES, arrays, strict=True):
            vertices.attr_fill(name, values)
        batch = gpu.types.GPUBatch(
            type="TRIS", buf=vertices, elem=gpu.types.GPUIndexBuf(type="TRIS", seq=triangles)
        )
        axes = mesh.positions.T.copy()
        low, high = axes.min(axis=1).astype(np.float64), axes.max(axis=1)
        _drawables[mesh.serial] = Drawable(batch, (low + high) / 2 + mesh.origin, (high - low) / 2)
    return _drawables[mesh.serial]


def within(
    stream: Stream, to_clip: np.ndarray, eye: np.ndarray, from_level: int = 0, *, water: bool = False
) -> list[Mesh]:
    """The ground or the water that may be in a view, whose matrix starts at the eye."""
    if stream not in _columns or _columns[stream].revision != stream.revision:
        shown = [(key.level, mesh) for key, mesh in stream.meshes.items() if len(mesh.triangles)]
        is_water = np.arange(len(shown) + len(surfaces := stream.water)) >= len(shown)
        meshes, levels = (
            [mesh for _, mesh in shown] + surfaces,
            [level for level, _ in shown] + [0] * len(surfaces),
        )
        boxes = np.array([drawable(mesh)[1:] for mesh in meshes]).reshape(-1, 2, 3)
        _columns[stream] = Columns(stream.revision, meshes, boxes, np.array(levels), is_water)
    _, meshes, boxes, all_levels, is_water = _columns[stream]
    sides = np.concatenate([to_clip[3] + to_clip[:3], to_clip[3] - to_clip[:3]])
    furthest_in = (boxes[:, 0] - eye) @ sides[:, :3].T + boxes[:, 1] @ abs(sides[:, :3]).T + sides[:, 3]
    return list(
        compress(meshes, (furthest_in >= 0).all(axis=1) & (all_levels >= from_level) & (is_water == water))
    )


def flames(torches: frozenset[Torch]) -> tuple[gpu.types.GPUBatch, np.ndarray]:
    """A square for each torch, and their origin."""
    if torches not in _flames:
        places, colours = (np.array([torch[part] for torch in torches]).repeat(6, axis=0) for part in (0, 1))
        corners = np.tile([(-1, -1), (1, -1), (1, 1), (-1, -1), (1, 1), (-1, 1)], (len(torches), 1))
        arrays = {"position": places - places[0], "corner": corners, "colour": colours}
        batch = batch_for_shader(
            flame(), "TRIS", {name: values.astype(np.float32) for name, values in arrays.items()}
        )
        _flames[torches] = batch, places[0]
    return _flames[torches]


def keep_only(streams: list[Stream]) -> None:
    for serial in _drawables.keys() - {
        mesh.serial for stream in streams for mesh in (*stream.meshes.values(), *stream.water)
    }:
        del _drawables[serial]
    for torches in _flames.keys() - {stream.torches for stream in streams}:
        del _flames[torches]


signals.streams_in_use.connect(keep_only)
