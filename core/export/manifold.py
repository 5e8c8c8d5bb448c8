"""Makes a closed shell manifold, also for readers that know points only by their place, as in STL.

Where blocks touch along an edge or at a corner, each sheet gets points of its own, a hair apart.

Edges and corners are numbered as in `topology.edges_of`: edge 3t + k leaves corner k of triangle t. An edge's
twin is the one that runs back along it.
"""

from dataclasses import replace

import numpy as np

from ..mesh.topology import connected_components, edge_keys, edges_of, twins_of, unique_rows
from .shell import WALL, Shell, unit

OBLIQUE = (0.53, 0.67, 0.52)  # a direction that an edge is unlikely to be parallel to


def manifold(shell: Shell, gap: int) -> Shell:
    """Return a closed and welded shell as a manifold one. Points that are parted move about `gap` steps."""
    while True:
        # Each fan of faces round a point gets a point of its own.
        twins = _twins_for_all(shell)
        first_corners, fans = np.unique(_fans(twins), return_inverse=True)
        shell = shell.renumbered(shell.triangles.ravel()[first_corners], fans.reshape(-1, 3))
        # Two sheets may still share an edge, if they join at both its ends. Each gets a point on it.
        starts, ends = edges_of(shell.triangles)
        shared = np.flatnonzero((twins_of(shell.triangles) < 0) & (starts < ends))
        if not len(shared):
            return _with_points_apart(shell, gap)
        shell = _with_edges_halved(shell, shared, twins[shared])


def _twins_for_all(shell: Shell) -> np.ndarray:
    """Return a twin for every edge.

    Where more than two faces meet, those with air between them are paired, so that the rock holds together.
    """
    twins = twins_of(shell.triangles)
    crowded = np.flatnonzero(twins < 0)
    if not len(crowded):
        return twins
    starts, ends = edges_of(shell.triangles)
    keys = edge_keys(starts[crowded], ends[crowded])
    is_rising = starts[crowded] < ends[crowded]  # it runs towards the point with the higher number
    # A key has the lower point's number in its upper half, and the higher one's in its lower half.
    low, high = shell.points[keys >> 32], shell.points[keys & 0xFFFFFFFF]

    # Sort the faces at each edge by their angle round it.
    tips = shell.points[shell.triangles[crowded // 3, (crowded + 2) % 3]]
    along = unit((high - low).astype(float))
    x_axis = np.cross(along, OBLIQUE)
    y_axis = np.cross(along, x_axis)
    x, y = (((tips - low) * axis).sum(axis=1) for axis in (x_axis, y_axis))
    order = np.lexsort([is_rising, np.arctan2(y, x), keys])

    group_starts = np.flatnonzero(np.diff(keys[order])) + 1
    for group in np.split(order, group_starts):
        turned = np.roll(group, -is_rising[group].argmax())  # a rising edge's face has its air ahead
        rising = crowded[turned[is_rising[turned]]]
        falling = crowded[turned[~is_rising[turned]]]
        twins[rising], twins[falling] = falling, rising
    return twins


def _fans(twins: np.ndarray) -> np.ndarray:
    """Return a label for each corner's fan: the lowest corner that turning round its point reaches."""
    ahead = twins - twins % 3 + (twins + 1) % 3  # the corner at the same point, in the twin's triangle
    lowest = np.arange(len(twins))
    while True:
        lower = np.minimum(lowest, lowest[ahead])
        if np.array_equal(lowest, lower):
            return lowest
        lowest = lower
        ahead = ahead[ahead]  # twice as far round


def _with_edges_halved(shell: Shell, edges: np.ndarray, twins: np.ndarray) -> Shell:
    """Return the shell with a point in the middle of these edges, which each shares with its twin.

    A face is halved once at most, so some edges may have to wait for another call.
    """
    sides = np.column_stack([edges, twins])
    _, first_of_face = np.unique(sides.ravel() // 3, return_index=True)
    is_first = np.zeros(sides.size, bool)
    is_first[first_of_face] = True
    is_free = is_first[::2] & is_first[1::2]
    is_free[0] = True  # so that every call gets somewhere
    faces, corners = np.divmod(sides[is_free].ravel(), 3)
    start, end, tip = (shell.triangles[faces, (corners + step) % 3] for step in range(3))
    pairs = np.column_stack([start, end])[::2]  # without the twins
    middle = len(shell.points) + np.arange(len(faces)) // 2
    halves = np.vstack([np.column_stack([start, middle, tip]), np.column_stack([middle, end, tip])])
    with_middles = shell.with_points(shell.points[pairs].sum(axis=1) // 2, pairs)
    other_faces = np.delete(np.arange(len(shell.kinds)), faces)
    return with_middles.faces(other_faces).with_faces(halves, np.tile(shell.kinds[faces], 2))


def _with_points_apart(shell: Shell, gap: int) -> Shell:
    """Return the shell with no two points in one place. Each such point moves towards its own neighbours."""
    points = shell.points.copy()
    low, high = points.min(axis=0), points.max(axis=0)
    _, places = unique_rows(points)
    moves = np.bincount(places)[places] > 1

    starts, ends = edges_of(shell.triangles)
    is_pulling = moves[starts]
    starts, ends = starts[is_pulling], ends[is_pulling]
    pulls = np.zeros(points.shape)
    np.add.at(pulls, starts, unit((points[ends] - points[starts]).astype(float)))
    # A mask of the axes that each may move along, so that a wall stays flat.
    free_axes = ((points > low) & (points < high))[moves]
    directions = unit(pulls[moves] * free_axes)
    points[moves] += (np.round(directions * gap) * free_axes).astype(np.int64)

    # Any that still coincide take random steps until they do not.
    random = np.random.RandomState(0)
    while True:
        points.clip(low, high, out=points)
        firsts, _ = unique_rows(points)
        repeats = np.delete(np.arange(len(points)), firsts)
        if not len(repeats):
            return replace(shell, points=points)
        points[repeats] += random.randint(-1, 2, (len(repeats), 3))


def joined_to_base(shell: Shell) -> tuple[Shell, bool]:
    """Return only what is joined to the lowest wall, and whether that leaves out rock besides voids."""
    part_of_point = connected_components(len(shell.points), *edges_of(shell.triangles))
    wall_points = shell.triangles[shell.kinds == WALL].ravel()
    lowest = wall_points[shell.points[wall_points, 2].argmin()]
    part_of_face = part_of_point[shell.triangles[:, 0]]
    # The signed prisms under a part's faces add up to its volume, which is negative for a void.
    prisms = shell.areas()[:, 2] * shell.points[shell.triangles, 2].mean(axis=1)
    volumes = np.bincount(part_of_face, prisms)
    has_lost_pieces = bool((volumes > 0).sum() > 1)
    return shell.faces(part_of_face == part_of_point[lowest]).compact(), has_lost_pieces
