"""The mesh that the simplifier changes: the triangles round each point, and how a point collapses.

Corner 3t + k is corner k of triangle t. A point's fan is a table of the triangles round it, one to a row.
"""

from typing import NamedTuple

import numpy as np

from ..basics.jit import inline, kernel

FIXED = 64  # the bit of `sides` after those of the six planes: the point must stay
PLANE_BITS = FIXED - 1

# A fan's columns.
CORNER = 0  # the triangle's corner at the fan's own point
SECOND = 1  # the point after that corner
THIRD = 2  # and the point after that


class LinkedMesh(NamedTuple):
    """The mesh as the kernels change it. Its linked lists end in -1."""

    points: np.ndarray  # (n, 3)
    leaves: np.ndarray  # (n,): a leaf at each, in the full mesh's `TriangleTree`
    values: np.ndarray  # (n, k), in multiples of what they may change by
    sides: np.ndarray  # (n,) bits: the planes of the box that a point lies on, and `FIXED`
    states: np.ndarray  # (n,)
    triangles: np.ndarray  # (m, 3). One that is gone starts with -1.
    first_corner: np.ndarray  # (n,): a list of the corners at each point
    next_corner: np.ndarray  # (3m,)
    samples: np.ndarray  # (s, 2): each lies midway between two points, which may be the same
    first_sample: np.ndarray  # (m,): a list of the samples that each triangle owns
    next_sample: np.ndarray  # (s,)
    new_owners: np.ndarray  # (s,): the triangle that each would go to, in the collapse being tried


@kernel
def linked_lists(owners: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the first item of each of `count` owners, and the next after each item, or -1 for none."""
    first = np.full(count, -1, np.int32)
    following = np.empty(len(owners), np.int32)
    for item in range(len(owners) - 1, -1, -1):
        following[item] = first[owners[item]]
        first[owners[item]] = item
    return first, following


@inline
def gather_fan(mesh: LinkedMesh, point: int, fan: np.ndarray) -> int:
    """Fill `fan` with a point's triangles, and return how many there are, even if not all fit.

    On the way, the corners of triangles that are gone are taken off the point's list.
    """
    corner = mesh.first_corner[point]
    previous = -1
    count = 0
    while corner >= 0:
        triangle = corner // 3
        following = mesh.next_corner[corner]
        if mesh.triangles[triangle, 0] >= 0:
            if count < len(fan):
                fan[count, CORNER] = corner
                fan[count, SECOND] = mesh.triangles[triangle, (corner + 1) % 3]
                fan[count, THIRD] = mesh.triangles[triangle, (corner + 2) % 3]
            count += 1
            previous = corner
        elif previous < 0:
            mesh.first_corner[point] = following
        else:
            mesh.next_corner[previous] = following
        corner = following
    return count


@inline
def sort_fan(fan: np.ndarray, count: int) -> bool:
    """Order a fan so that each row starts where the last one ended. Return False unless it is one sheet."""
    for done in range(count):
        found = 0
        matches = 0
        for row in range(done, count):
            follows = done > 0 and fan[row, SECOND] == fan[done - 1, THIRD]
            # An open fan starts with the row that follows no other. A closed one has none, and starts at 0.
            leads = done == 0
            if leads:
                for other in range(count):
                    leads &= fan[other, THIRD] != fan[row, SECOND]
            if follows or leads:
                found = row
                matches += 1
        if matches > 1 or (done > 0 and matches == 0):
            return False
        for column in range(3):
            fan[done, column], fan[found, column] = fan[found, column], fan[done, column]
    return True


@inline
def neighbour_of(fan: np.ndarray, count: int, number: int) -> int:
    """Return one of a sorted fan's outer points, from 0 to `count`. In a closed fan the last is the first."""
    return fan[number, SECOND] if number < count else fan[count - 1, THIRD]


@inline
def collapse_into(
    mesh: LinkedMesh, point: int, target: int, fan: np.ndarray, count: int, heads: np.ndarray
) -> None:
    """Move a point's triangles onto the target, and hand their samples to the new owners.

    `heads` is room for the first sample of each row.
    """
    for row in range(count):
        corner = fan[row, CORNER]
        triangle = corner // 3
        b, c = fan[row, SECOND], fan[row, THIRD]
        heads[row] = mesh.first_sample[triangle]
        mesh.first_sample[triangle] = -1
        if target == b or target == c:  # noqa: SIM109
            mesh.triangles[triangle, 0] = -1
        else:
            mesh.triangles[triangle, corner % 3] = target
            mesh.next_corner[corner] = mesh.first_corner[target]
            mesh.first_corner[target] = corner
    mesh.first_corner[point] = -1
    for row in range(count):
        sample = heads[row]
        while sample >= 0:
            following = mesh.next_sample[sample]
            owner = mesh.new_owners[sample]
            mesh.next_sample[sample] = mesh.first_sample[owner]
            mesh.first_sample[owner] = sample
            sample = following
