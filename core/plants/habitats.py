"""Reads the ground's marks for the habitats of talus and of caves."""

from typing import NamedTuple

import numpy as np

from ..basics.jit import quick_kernel
from ..generators.relief import ramp
from ..mesh.mesh import Mesh
from ..shading.points import MARKS, SKY
from .species import Species

FLOW, SEDIMENT = 0, 1  # the columns of the marks
IN_CAVE = -0.04  # the flow under which a point is in a cave
DRIPPING = (-0.12, -0.45)  # the flows between which dripstone begins
TALUS = (0.5, 0.7, 1.0)  # the sediment at which blocks begin, from which all lie, and at a cone's foot
SMALLEST_BLOCKS = 0.3  # of a species' range of sizes, at the top of a cone
GLARE = 0.65  # the share of ferns that the open sky is too bright for
DUSK = (0.05, 0.35)  # the sky light over which ferns thin out


class Vigour(NamedTuple):
    """How well a habitat suits some candidates. Both run from 0 to 1."""

    chance: np.ndarray | float = 1.0
    size: np.ndarray | float = 1.0  # of the species' range, at most


def triangles_for(species: Species, mesh: Mesh) -> tuple[np.ndarray, np.ndarray]:
    """Return the numbers and the corners of a mesh's triangles that may hold a species.

    For a roof they are turned over, so that they face up.
    """
    if not species.is_rare:
        return np.arange(len(mesh.triangles) if mesh.materials is not None else 0), mesh.triangles
    if "marks" not in mesh.attributes:
        return np.empty(0, np.int64), mesh.triangles[:0]
    is_talus, is_roof = species.habitat == "TALUS", species.habitat == "DRIP_ROOF"
    return _marked_triangles(mesh.attributes["marks"], mesh.triangles, is_talus, is_roof)


@quick_kernel
def _marked_triangles(marks: np.ndarray, triangles: np.ndarray, is_talus: bool, is_roof: bool) -> tuple:
    """Return `triangles_for` a habitat that is on talus, or else in caves."""
    numbers, count = np.empty(len(triangles), np.int64), 0
    for i in range(len(triangles)):
        first = np.uint64(triangles[i, 0])
        numbers[count] = i
        count += marks[first, SEDIMENT] > 0.6 * TALUS[0] if is_talus else marks[first, FLOW] < IN_CAVE
    corners = np.empty((count, 3), np.int32)
    for i in range(count):
        for k in range(3):
            corners[i, k] = triangles[numbers[i], 2 - k if is_roof else k]
    return numbers[:count], corners


def vigour(species: Species, table: np.ndarray) -> Vigour:
    """Return how well the points of a table, as the shading rules read it, suit a species' habitat."""
    if not species.is_rare:
        return Vigour()
    flow, sediment, _ = np.array(table[:, MARKS].T, np.float32, order="C")
    if species.habitat == "TALUS":
        first, full, foot = TALUS
        return Vigour(ramp(first, full, sediment), np.interp(sediment, (full, foot), (SMALLEST_BLOCKS, 1)))
    if species.habitat == "CAVE_MOUTH":
        sky = table[:, SKY].astype(np.float32)
        light = ramp(*DUSK, sky) * (1 - GLARE * ramp(0.9, 1.0, sky))
        return Vigour(light * (flow < IN_CAVE) * (sediment >= 0) * (1 - 0.7 * sediment), 0.4 + 0.6 * light)
    dripping = ramp(*DRIPPING, flow)
    return Vigour(dripping * (sediment >= 0), dripping)
