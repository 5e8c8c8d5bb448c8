"""GPU copies of core results. Each lasts as long as what it was made from."""

from itertools import compress
from typing import NamedTuple
from weakref import WeakKeyDictionary

import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader

from ..core.detail.stream import Stream
from ..core.light.torches import Torch
from ..core.mesh import attributes
from ..core.mesh.mesh import Mesh
from ..core.shading.materials import MATERIALS
from ..scene.session import signals
from .programs import flame, input_names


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


def _packed(values: np.ndarray, kind: type) -> np.ndarray:
    """Return values as a type of number. A whole type's greatest value stands for 1."""
    return values if kind is np.float32 else (values * np.iinfo(kind).max).round().astype(kind)


def _attribute_inputs(name: str, values: np.ndarray | None, count: int) -> dict[str, np.ndarray]:
    """Return one of a mesh's attributes as vertex inputs. Missing values and spare channels are 0."""
    attribute = attributes.ATTRIBUTES[name]
    if attribute.channels == 1:
        return {name: np.zeros(count, np.float32) if values is None else values}
    inputs: dict[str, np.ndarray] = {}
    for number, input_name in enumerate(input_names(name)):
        inputs[input_name] = np.zeros((count, 4), attribute.gpu_type)
        if values is not None:
            channels = values[:, 4 * number : 4 * number + 4]
            inputs[input_name][:, : channels.shape[1]] = _packed(channels, attribute.gpu_type)
    return inputs


def _vertex_inputs(mesh: Mesh) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Return the terrain shader's inputs by name, and the triangles that count them."""
    light = mesh.light
    count = len(mesh.positions)
    torch, to_torch = np.zeros((count, 4), np.uint16), np.zeros((count, 4), np.int8)
    torch[:, 3] = _packed(light.occlusion, np.uint16)
    if light.torch is not None and light.to_torch is not None:
        torch[:, :3] = _packed(light.torch, np.uint16)
        to_torch[:, :3] = _packed(light.to_torch, np.int8)
    positions = mesh.positions
    if mesh.overlap is not None:
        positions = positions.copy()
        positions[count - len(mesh.overlap) :] += mesh.overlap
    inputs = {
        "position": positions,
        "normal": mesh.normals,
        "sky": light.sky,
        "torch": torch,
        "to_torch": to_torch,
    }
    for name in attributes.ATTRIBUTES:
        inputs |= _attribute_inputs(name, mesh.attributes.get(name), count)
    if mesh.materials is None:
        return inputs, mesh.triangles

    # Blocks have a material on each face, but a GPU knows only vertices. So those are split by material.
    pairs = mesh.triangles * len(MATERIALS) + mesh.materials[:, None]
    is_used = np.zeros(len(MATERIALS) * count, bool)
    is_used[pairs] = True
    vertices, materials = np.divmod(np.flatnonzero(is_used), len(MATERIALS))
    inputs = {name: values[vertices] for name, values in inputs.items() if name not in input_names("paint")}
    for name, rows in _attribute_inputs("paint", np.eye(len(MATERIALS)), len(MATERIALS)).items():
        inputs[name] = rows[materials]
    return inputs, (is_used.cumsum(dtype=np.int32) - 1)[pairs]


def drawable(mesh: Mesh) -> Drawable:
    if mesh.serial not in _drawables:
        inputs, triangles = _vertex_inputs(mesh)
        layout = gpu.types.GPUVertFormat()
        for name, values in inputs.items():
            kind = f"{values.dtype.kind.upper()}{8 * values.itemsize}"
            mode = "FLOAT" if kind == "F32" else "INT_TO_FLOAT_UNIT"
            layout.attr_add(id=name, comp_type=kind, len=values[0].size, fetch_mode=mode)
        vertices = gpu.types.GPUVertBuf(layout, len(inputs["position"]))
        for name, values in inputs.items():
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
