"""Noise and meshing against their peers, on one thread."""

import numpy as np
from pyfastnoiselite import pyfastnoiselite as fastnoise
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonCore import vtkSMPTools
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkFiltersCore import vtkFlyingEdges3D

import erosion
import gil
import places
import timing
from karst.core.basics import noise, workers
from karst.core.column_grid import ColumnKey
from karst.core.columns import Pipeline
from karst.core.field.field import Field
from karst.core.field.field_grid import FieldGrid
from karst.core.landform import LANDFORMS
from karst.core.mesh.grid import CHUNK, SAMPLES
from karst.core.mesh.parts import Part, chunk_ranges, samples_covering
from karst.core.mesh.stacking import mesh_chunk
from karst.core.mesh.styles import STYLES


def bench_noise() -> None:
    axis = np.arange(SAMPLES) / 10
    peer = fastnoise.FastNoiseLite(1)
    peer.noise_type, peer.frequency = fastnoise.NoiseType.NoiseType_Perlin, 1.0
    coordinates = np.array(np.meshgrid(axis, axis, axis), np.float32).reshape(3, -1)
    ours, theirs = timing.best_of(
        200,
        lambda: noise.noise3_grid(1, axis, axis, axis, noise.VALUE),
        lambda: peer.gen_from_coords(coordinates),
    )
    count = SAMPLES**3
    timing.row(
        "3D gradient noise on a chunk's grid, each sample", ours / count, "FastNoiseLite", theirs / count, 8
    )


def bench_meshing() -> None:
    field, steps = Field(LANDFORMS["alpine"]._replace(seed=places.SEED)), np.arange(-1.0, SAMPLES - 1)
    pipeline = Pipeline(field, 1.0)
    keys = [
        (x, y, z)
        for x in range(-6, 6, 3)
        for y in range(-6, 6, 3)
        for z in np.unique(pipeline.column(ColumnKey(0, x, y)).mesh.positions[:, 2] // CHUNK)
    ]
    blocks = [
        FieldGrid(field, x * CHUNK + steps, y * CHUNK + steps, 2).sample(z * CHUNK + steps)
        for x, y, z in keys
    ]
    vtkSMPTools.SetBackend("Sequential")
    peers = []
    for block in blocks:
        image, peer = vtkImageData(), vtkFlyingEdges3D()
        image.SetDimensions(*block.shape)
        image.GetPointData().SetScalars(numpy_to_vtk(block.ravel()))
        peer.SetInputData(image)
        peer.SetValue(0, 0.0)
        peer.ComputeNormalsOn()
        peer.ComputeScalarsOff()
        peers.append(peer)

    def flying_edges() -> None:
        for peer in peers:
            peer.Modified()
            peer.Update()

    ours, theirs = timing.best_of(
        50, lambda: [mesh_chunk(block, STYLES["SMOOTH"]) for block in blocks], flying_edges
    )
    count = len(blocks)
    our_vertices = sum(len(mesh_chunk(block, STYLES["SMOOTH"]).positions) for block in blocks) // count
    their_vertices = sum(peer.GetOutput().GetNumberOfPoints() for peer in peers) // count
    work = f"Mesh a chunk with normals: {our_vertices:,} vertices, peer {their_vertices:,}"
    timing.row(work, ours / count, "VTK Flying Edges", theirs / count, 1.5)


def bench_threads() -> None:
    field = Field(LANDFORMS["alpine"]._replace(seed=places.SEED))

    def box(threads: int) -> None:
        workers.use_threads(threads)
        pipeline = Pipeline(field, 1.0)
        low, high = places.BOX
        samples = samples_covering(low, high, 1.0)
        xs, ys, _ = chunk_ranges(samples)
        list(pipeline.batches([ColumnKey(0, x, y) for x in xs for y in ys], Part(samples), len(xs) * len(ys)))

    two, one = timing.best_of(12, lambda: box(2), lambda: box(1))
    timing.row("The box in the core, on two threads", two, "The same on one", one, 1.8)
    timing.figure("Share of its time that holds the GIL", 100 * gil.share_held(lambda: box(1)), 5, "%")
    workers.use_threads(workers.CORES)


if __name__ == "__main__":
    timing.header()
    bench_noise()
    bench_meshing()
    bench_threads()
    erosion.bench_erosion()
