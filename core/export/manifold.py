"""Makes a closed shell manifold, also for readers that know points only by their place, as in STL.

Where blocks touch along an edge or at a corner, each sheet gets points of its own, a hair apart.
"""

from dataclasses import replace

import numpy as np

from ..mesh.topology import distinct, edge_keys, edges_of, parts_of, twins_of
from .shell import WALL, Shell, unit


def manifold(shell: Shell, gap: int) -> Shell:
    """For a welded shell. Points that are parted move about `gap` steps."""
    while True:
        twins = _paired(shell)
        first, fans = np.unique(_fans(twins), return_inverse=True)
        shell = shell.renumbered(shell.triangles.ravel()[first], fans.reshape(-1, 3))
        # Two sheets may still share an edge, if they join at both its ends. Each gets a point on it.
        starts, ends = edges_of(shell.triangles)
        shared = np.flatnonzero((twins_of(shell.triangles) < 0) & (starts < ends))
        if not len(shared):
            return _apart(shell, gap)
        shell = _halved(shell, shared, twins[shared])


def _paired(shell: Shell) -> np.ndarray:
    """Twins for all edges. Where more than two meet, each pair has air between them, so the rock holds."""
    twins, (starts, ends) = twins_of(shell.triangles), edges_of(shell.triangles)
    crowded = np.flatnonzero(twins < 0)
    keys, rising = edge_keys(starts[crowded], ends[crowded]), starts[crowded] < ends[crowded]
    low, tips = shell.points[keys >> 32], shell.points[shell.triangles[crowded // 3, (crowded + 2) % 3]]
    along = unit((shell.points[keys & 0xFFFFFFFF] - low).astype(float))
    across = np.cross(along, (0.53, 0.67, 0.52))
    angles = np.arctan2(*(((tips - low) * axis).sum(axis=1) for axis in (np.cross(along, across), across)))
    order = np.lexsort([rising, angles, keys])
    for group in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(order) else ():
        turned = np.roll(group, -rising[group].argmax())  # a rising edge's face has its air ahead
        ups, downs = crowded[turned[rising[turned]]], crowded[turned[~rising[turned]]]
        twins[ups], twins[downs] = downs, ups
    return twins


def _fans(twins: np.ndarray) -> np.ndarray:
    """For each corner, the least that can be reached by turning round its point."""
    ahead, least = twins - twins % 3 + (twins + 1) % 3, np.arange(len(twins))
    while not np.array_equal(least, lower := np.minimum(least, least[ahead])):
        least, ahead = lower, ahead[ahead]
    return least


def _halved(shell: Shell, edges: np.ndarray, twins: np.ndarray) -> Shell:
    """A face is halved once at most, so some edges may have to wait."""
    sides = np.column_stack([edges, twins])
    is_first = np.zeros(sides.size, bool)
    is_first[np.unique(sides.ravel() // 3, return_index=True)[1]] = True
    is_free = is_first[::2] & is_first[1::2]
    is_free[0] = True
    faces, corners = np.divmod(sides[is_free].ravel(), 3)
    start, end, tip = (shell.triangles[faces, (corners + step) % 3] for step in range(3))
    pairs, middle = np.column_stack([start, end])[::2], len(shell.points) + np.arange(len(faces)) // 2
    halves = np.vstack([np.column_stack([start, middle, tip]), np.column_stack([middle, end, tip])])
    return (
        shell.with_points(shell.points[pairs].sum(axis=1) // 2, pairs)
        .faces(np.delete(np.arange(len(shell.kinds)), faces))
        .with_faces(halves, np.tile(shell.kinds[faces], 2))
    )


def _apart(shell: Shell, gap: int) -> Shell:
    """Each of two points in one place draws back towards its own neighbours."""
    points, (starts, ends) = shell.points.copy(), edges_of(shell.triangles)
    low, high, ids = points.min(axis=0), points.max(axis=0), distinct(points)[1]
    moves = np.bincount(ids)[ids] > 1
    edges, pulls = moves[starts], np.zeros(points.shape)
    np.add.at(pulls, starts[edges], unit((points[ends[edges]] - points[starts[edges]]).astype(float)))
    free = (points > low) & (points < high)  # a wall stays flat
    points[moves] += (np.round(unit(pulls[moves] * free[moves]) * gap) * free[moves]).astype(np.int64)
    random = np.random.RandomState(0)
    while len(same := np.delete(np.arange(len(points)), distinct(points.clip(low, high, points))[0])):
        points[same] += random.randint(-1, 2, (len(same), 3))
    return replace(shell, points=points)


def on_base(shell: Shell) -> tuple[Shell, bool]:
    """Only what is joined to the lowest wall, and whether that leaves out rock besides voids."""
    parents = parts_of(len(shell.points), *edges_of(shell.triangles))
    walls = shell.triangles[shell.kinds == WALL].ravel()
    base = parents[walls[shell.points[walls, 2].argmin()]]
    parts = parents[shell.triangles[:, 0]]
    volumes = np.bincount(parts, shell.areas()[:, 2] * shell.points[shell.triangles, 2].mean(axis=1))
    return shell.faces(parts == base).compact(), bool((volumes > 0).sum() > 1)
