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
from ..core.mesh.mesh import Mesh, ReliefMap
from ..core.shading.materials import MATERIALS
from ..scene.session import signals
from .programs import flame_shader, input_names

# The corners of a square's two triangles.
SQUARE = [(-1, -1), (1, -1), (1, 1), (-1, -1), (1, 1), (-1, 1)]


class Drawable(NamedTuple):
    """A mesh on the GPU, and its bounding box in the terrain's space."""

    batch: gpu.types.GPUBatch
    centre: np.ndarray
    half_size: np.ndarray
    relief: gpu.types.GPUTexture | None  # its map


class _StreamBoxes(NamedTuple):
    """A stream's n meshes of ground and water at one revision, with what is needed to cull them."""

    revision: int
    meshes: list[Mesh]
    centres: np.ndarray  # (n, 3), of their bounding boxes
    half_sizes: np.ndarray  # (n, 3)
    levels: np.ndarray  # of detail; 0 for water
    is_water: np.ndarray


# Held here, and not by the meshes, so that GPU objects are freed only while drawing.
_drawables: dict[int, Drawable] = {}  # by the mesh's serial
_flames: dict[frozenset[Torch], tuple[gpu.types.GPUBatch, np.ndarray]] = {}
_boxes: WeakKeyDictionary[Stream, _StreamBoxes] = WeakKeyDictionary()


def _packed(values: np.ndarray, kind: type) -> np.ndarray:
    """Return values converted to a numpy type. In an integer type, the greatest value stands for 1."""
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
    """Return the terrain shader's vertex inputs by name, and the triangles that index them."""
    light = mesh.light
    count = len(mesh.positions)
    torch = np.zeros((count, 4), np.uint16)  # its colour, and then the occlusion
    to_torch = np.zeros((count, 4), np.int8)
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
    return _split_by_material(inputs, mesh.triangles, mesh.materials)


def _split_by_material(
    inputs: dict[str, np.ndarray], triangles: np.ndarray, face_materials: np.ndarray
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Return vertex inputs and triangles in which a vertex has a painted copy for each material round it.

    Blocks have a material on each face, but a GPU knows only vertices.
    """
    pairs = triangles * len(MATERIALS) + face_materials[:, None]  # a vertex and a material, as one number
    is_used = np.zeros(len(MATERIALS) * len(inputs["position"]), bool)
    is_used[pairs] = True
    vertices, materials = np.divmod(np.flatnonzero(is_used), len(MATERIALS))
    inputs = {name: values[vertices] for name, values in inputs.items() if name not in input_names("paint")}
    for name, rows in _attribute_inputs("paint", np.eye(len(MATERIALS)), len(MATERIALS)).items():
        inputs[name] = rows[materials]
    new_vertex_of_pair = is_used.cumsum(dtype=np.int32) - 1
    return inputs, new_vertex_of_pair[pairs]


def _make_batch(mesh: Mesh) -> gpu.types.GPUBatch:
    inputs, triangles = _vertex_inputs(mesh)
    layout = gpu.types.GPUVertFormat()
    for name, values in inputs.items():
        kind = f"{values.dtype.kind.upper()}{8 * values.itemsize}"  # such as F32, U16 or I8
        mode = "FLOAT" if kind == "F32" else "INT_TO_FLOAT_UNIT"
        layout.attr_add(id=name, comp_type=kind, len=values[0].size, fetch_mode=mode)
    vertices = gpu.types.GPUVertBuf(layout, len(inputs["position"]))
    for name, values in inputs.items():
        vertices.attr_fill(name, values)
    indices = gpu.types.GPUIndexBuf(type="TRIS", seq=triangles)
    return gpu.types.GPUBatch(type="TRIS", buf=vertices, elem=indices)


def _make_texture(relief_map: ReliefMap) -> gpu.types.GPUTexture:
    """Return a map as relief.glsl reads it."""
    pictures, height, width, _ = relief_map.texels.shape
    values = np.ones((pictures, height, width, 4), np.float32)  # Blender takes only floats
    values[..., :3] = (relief_map.texels + np.float32(128)) / np.float32(255)
    data = gpu.types.Buffer("FLOAT", values.size, values.ravel())
    return gpu.types.GPUTexture((width, pictures * height), format="RGBA8", data=data)


def ensure_drawable(mesh: Mesh) -> Drawable:
    """Return a mesh's copy on the GPU, and upload it if need be."""
    if mesh.serial not in _drawables:
        batch = _make_batch(mesh)
        relief = _make_texture(mesh.relief_map) if mesh.relief_map else None
        axes = mesh.positions.T.copy()  # contiguous rows are quicker to search
        low, high = axes.min(axis=1).astype(np.float64), axes.max(axis=1)
        _drawables[mesh.serial] = Drawable(batch, (low + high) / 2 + mesh.origin, (high - low) / 2, relief)
    return _drawables[mesh.serial]


def _ensure_boxes(stream: Stream) -> _StreamBoxes:
    """Return the bounding boxes of a stream's current meshes, and upload any mesh that is new."""
    if stream not in _boxes or _boxes[stream].revision != stream.revision:
        ground = {key: mesh for key, mesh in stream.meshes.items() if len(mesh.triangles)}
        water = stream.water
        plugs = [stream.plugs] if stream.plugs else []
        meshes = [*ground.values(), *plugs, *water]
        drawables = [ensure_drawable(mesh) for mesh in meshes]
        _boxes[stream] = _StreamBoxes(
            stream.revision,
            meshes,
            centres=np.array([each.centre for each in drawables]).reshape(-1, 3),
            half_sizes=np.array([each.half_size for each in drawables]).reshape(-1, 3),
            levels=np.array([key.level for key in ground] + [0] * (len(plugs) + len(water))),
            is_water=np.arange(len(meshes)) >= len(ground) + len(plugs),
        )
    return _boxes[stream]


def meshes_in_view(
    stream: Stream, to_clip: np.ndarray, eye: np.ndarray, from_level: int = 0, *, water: bool = False
) -> list[Mesh]:
    """Return the meshes of the ground, or else of the water, whose bounding boxes may be in a view.

    `to_clip` takes positions that are relative to `eye`. Levels finer than `from_level` are left out.
    """
    boxes = _ensure_boxes(stream)
    planes = np.concatenate([to_clip[3] + to_clip[:3], to_clip[3] - to_clip[:3]])  # the six, facing inwards
    normals, offsets = planes[:, :3], planes[:, 3]
    # For each box and plane: how far inside that plane the box reaches.
    furthest_in = (boxes.centres - eye) @ normals.T + boxes.half_sizes @ abs(normals).T + offsets
    is_in_view = (furthest_in >= 0).all(axis=1)
    is_wanted = (boxes.levels >= from_level) & (boxes.is_water == water)
    return list(compress(boxes.meshes, is_in_view & is_wanted))


def ensure_flames(torches: frozenset[Torch]) -> tuple[gpu.types.GPUBatch, np.ndarray]:
    """Return a batch with a square for each torch, and the origin that its positions are relative to."""
    if torches not in _flames:
        places = np.array([torch.position for torch in torches]).repeat(len(SQUARE), axis=0)
        colours = np.array([torch.colour for torch in torches]).repeat(len(SQUARE), axis=0)
        corners = np.tile(SQUARE, (len(torches), 1))
        origin = places[0]
        arrays = {"position": places - origin, "corner": corners, "colour": colours}
        inputs = {name: values.astype(np.float32) for name, values in arrays.items()}
        _flames[torches] = batch_for_shader(flame_shader(), "TRIS", inputs), origin
    return _flames[torches]


def keep_only(streams: list[Stream]) -> None:
    """Free the batches that none of these streams uses."""
    serials = {
        mesh.serial
        for stream in streams
        for mesh in (*stream.meshes.values(), *stream.water, stream.plugs)
        if mesh
    }
    for serial in _drawables.keys() - serials:
        del _drawables[serial]
    for torches in _flames.keys() - {stream.torches for stream in streams}:
        del _flames[torches]


signals.streams_in_use.connect(keep_only)
