"""Limestone towers, which crowd together between the valleys and thin out towards their floors."""

import numpy as np

from ...basics.jit import helper, inline
from ...basics.noise import hash_component, lattice_hash, split_coordinate
from ...basics.scalars import ONE, ZERO, Real, f32, higher, lower, smoothstep
from ..noises import Points, noise_seed, octave_rotation, separate_noises
from ..relief import Relief
from .drainage.sampling import Reading

TOWER_NOISE = 270  # and the next six

CELL = 0.72  # tower spacings along the cell that holds one tower
JITTER = 0.31  # cells
SIZES = (0.75, 0.75, 0.24, 0.08, 8.0)  # of the noises, in spacings


@inline
def _profile(out: Real, slimness: Real) -> Real:
    """Return a tower's height as a share of its top's. `out` is 0 on its axis, and 1 at its skirt's edge."""
    dome = higher(ONE - out * out * f32(2.1), ZERO)
    dome = dome * (f32(0.7) + f32(0.3) * dome) - f32(0.6) * out * dome * dome  # the last part points its top
    wall = smoothstep(0.7, 0.52, out)
    skirt = higher(ONE - out, ZERO)
    return (
        (f32(0.62) - slimness) * dome
        + (f32(0.2) + slimness) * wall
        + f32(0.5) * skirt * skirt * lower(out + f32(0.36), ONE)
    )


@helper
def add(height: float, spacing: float, points: Points, land: Reading, relief: Relief) -> None:
    """Add the towers to a relief."""
    seed, x, y = points
    noises = separate_noises(points, TOWER_NOISE + 1, SIZES, spacing)
    warp_u, warp_v, buttresses, flutes, clusters = noises[0], noises[1], noises[2], noises[3], noises[4]
    own_seed = noise_seed(seed, TOWER_NOISE)
    c, s = octave_rotation(2, CELL * spacing)
    tallest, bulks, walls = np.zeros(len(x), f32), np.zeros(len(x), f32), np.zeros(len(x), f32)
    cells_u, cells_v = np.empty(len(x), np.int32), np.empty(len(x), np.int32)
    us, vs, room, grooves = (
        np.empty(len(x), f32),
        np.empty(len(x), f32),
        np.empty(len(x), f32),
        np.empty(len(x), f32),
    )
    for i in range(len(x)):
        cells_u[i], us[i] = split_coordinate(c * x[i] + s * y[i] + 0.2 * warp_u[i] - 0.5)
        cells_v[i], vs[i] = split_coordinate(c * y[i] - s * x[i] + 0.2 * warp_v[i] - 0.5)
        room[i] = smoothstep(-0.12, 0.42, land.aside[i])
        grooves[i] = f32(0.15) * abs(buttresses[i]) + f32(0.045) * abs(flutes[i])
    for way in range(4):
        step_u, step_v = np.int32(way % 2), np.int32(way // 2)
        for i in range(len(x)):
            cell_u, cell_v, u, v = cells_u[i], cells_v[i], us[i], vs[i]
            place = lattice_hash(own_seed, cell_u + step_u, cell_v + step_v, 0)
            build = lattice_hash(own_seed, cell_u + step_u, cell_v + step_v, 1)
            u, v = u - f32(step_u), v - f32(step_v)
            # A skirt must end at the middles of the next cells, since no more than four towers are read.
            least_out = ONE - f32(3) * (ONE - higher(abs(u), abs(v)))
            u -= f32(JITTER) * hash_component(place, 0)
            v -= f32(JITTER) * hash_component(place, 1)
            size = hash_component(place, 2)
            out = higher(np.sqrt(u * u + v * v) / (f32(0.7) + f32(0.2) * size), least_out)
            # Towers shrink to nothing on the valleys' floors, and where they are far from a cluster.
            crowding = smoothstep(-0.45, 0.15, clusters[i] + f32(0.5) * hash_component(build, 0))
            stunted = ONE - crowding * room[i]
            out += stunted * stunted + grooves[i]
            top = f32(0.56) + f32(0.14) * size + f32(0.24) * hash_component(build, 1) + f32(0.2) * clusters[i]
            rise = top * _profile(out, f32(0.1) + f32(0.18) * hash_component(build, 2))
            overlap = higher(lower(f32(0.05), lower(rise, tallest[i])) - abs(rise - tallest[i]), ZERO)
            tallest[i] = higher(tallest[i], rise) + f32(5) * overlap * overlap  # rounds the saddles
            cone = higher(ONE - out, ZERO)
            bulks[i] = higher(bulks[i], f32(0.6) * top * cone * cone)
            walls[i] = higher(walls[i], top * smoothstep(0.16, 0.03, abs(out - f32(0.58))))
    for i in range(len(x)):
        # In the middle of a cluster they stand on one massif.
        massif = f32(0.3) * smoothstep(0.0, 0.7, clusters[i]) * smoothstep(0.0, 1.2, land.aside[i])
        tallest[i] += massif
        bulks[i] += massif
        footprint = smoothstep(0.0, 0.12, tallest[i])
        relief.height[i] += f32(height) * tallest[i]
        relief.bulk[i] += f32(height) * bulks[i]
        relief.cliff[i] += footprint * (f32(0.25) + f32(0.7) * walls[i])
        relief.curvature[i] += footprint * (f32(0.5) - f32(2) * abs(buttresses[i]))
        relief.unseen_bend[i] += f32(height / spacing) * footprint
