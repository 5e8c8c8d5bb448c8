"""Closes a cut shell with a flat cap.

The shell's open edges on the plane go into a constrained triangulation. Crossing one leads into rock or out
of it, so a walk from the air above finds the triangles to keep. That is only counting: the cap closes the
shell even where the edges touch or cross.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import pairwise, product

import numpy as np

from ..mesh.topology import edges_of
from .cutting import Plane
from .shell import WALL, Shell

# Takes (n, 2) points and (m, 2) edges. Returns the points with any crossings after them, anticlockwise
# triangles, and for each edge the points along it, in any order.
Triangulate = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray, list[set[int]]]]


def capped(
    shell: Shell,
    plane: Plane,
    box: tuple[np.ndarray, np.ndarray],
    triangulate: Triangulate,
    *,
    air: bool = False,
) -> Shell:
    """A wall needs all the ground above the box. With `air`, the rest of the box's side is closed instead."""
    axes = [axis for axis in range(3) if axis != plane.axis]
    low, high = (end[axes] for end in box)
    edges = _open_edges(shell, plane)
    if not len(edges) and not air:
        return shell
    used, edges = np.unique(edges.ravel(), return_inverse=True)
    flat = shell.points[used][:, axes] - low
    width, depth = high - low
    rows = (0, depth) if plane.axis == 2 else (0,)
    sky = 2 ** int(flat[:, 1].max(initial=rows[-1]) + 1).bit_length()
    corners = np.array(list(product((0, width), (*rows, sky))), np.int64)
    flat, numbers = np.unique(np.vstack([flat, corners]), axis=0, return_inverse=True)
    numbers = numbers.ravel()
    edges = numbers[edges].reshape(-1, 2)
    rim = numbers[len(used) :].reshape(2, -1)[:, -2]  # of the box, or else its bottom
    flat, triangles, along = triangulate(flat, np.vstack([edges, rim]))
    paths = [
        sorted(on, key=lambda point: (flat[point] - flat[start]) @ (flat[end] - flat[start]))
        if len(on) > 2
        else [start, end]
        for (start, end), on in zip(edges.tolist(), along, strict=False)
    ]
    facing = plane.outward * (-1 if plane.axis == 1 else 1)  # of an anticlockwise triangle
    counts = _windings(triangles, paths, int(flat[triangles, 1].sum(axis=1).argmax()))
    if air:
        counts -= facing * (flat[triangles, 1] < sky).all(axis=1)

    points = np.full((len(flat), 3), plane.place)
    points[:, axes] = np.round(flat).astype(np.int64) + low
    index = len(shell.points) + np.arange(len(flat))
    index[numbers[: len(used)]] = used
    shell = shell.with_points(points, np.zeros((len(flat), 2), int))
    shell = split(shell, {(index[path[0]], index[path[-1]]): index[path] for path in paths if len(path) > 2})
    faces = np.repeat(
        np.where(counts[:, None] > 0, triangles, triangles[:, ::-1]), abs(counts).astype(int), axis=0
    )
    return shell.with_faces(index[faces], np.full(len(faces), WALL, np.uint8))


def _open_edges(shell: Shell, plane: Plane) -> np.ndarray:
    """(n, 2): those on the plane that no other runs back along."""
    is_on = shell.points[:, plane.axis] == plane.place
    starts, ends = edges_of(shell.triangles[is_on[shell.triangles].sum(axis=1) > 1])
    edges = np.column_stack([starts, ends])[is_on[starts] & is_on[ends]]
    unmatched = Counter(map(tuple, edges.tolist())) - Counter(map(tuple, edges[:, ::-1].tolist()))
    return np.array(list(unmatched.elements()), np.int64).reshape(-1, 2)


def _windings(triangles: np.ndarray, paths: list[list[int]], start: int) -> np.ndarray:
    """How often each triangle is needed, so that their edges cancel the paths. The `start` is not."""
    crossings = Counter(edge for path in paths for edge in pairwise(path))
    corners = triangles.tolist()
    owners = {edge: row for row, (a, b, c) in enumerate(corners) for edge in ((a, b), (b, c), (c, a))}
    counts, reached = {start: 0}, [start]
    for row in reached:
        for a, b in pairwise([*corners[row], corners[row][0]]):
            if (other := owners.get((b, a), row)) not in counts:
                counts[other] = counts[row] + crossings[a, b] - crossings[b, a]
                reached.append(other)
    return np.array([counts[row] for row in range(len(corners))])


def split(shell: Shell, paths: dict[tuple[int, int], np.ndarray]) -> Shell:
    """Faces with one of these edges, either way round, become fans through the points of its path."""
    if not paths:
        return shell
    between = defaultdict(list)
    for (start, end), path in paths.items():
        between[start, end], between[end, start] = path.tolist(), path[::-1].tolist()
    is_end = np.zeros(len(shell.points), bool)
    is_end[np.array(list(paths))] = True
    touched = is_end[shell.triangles].sum(axis=1) > 1
    faces, kinds = [], []
    for (a, b, c), kind in zip(shell.triangles[touched].tolist(), shell.kinds[touched], strict=True):
        pieces = [(a, b, c)]
        for start, end in ((a, b), (b, c), (c, a)):
            if path := between[start, end]:
                piece = next(piece for piece in pieces if start in piece and end in piece)
                pieces.remove(piece)
                pieces += [(*edge, sum(piece) - start - end) for edge in pairwise(path)]
        faces += pieces
        kinds += [kind] * len(pieces)
    return shell.faces(~touched).with_faces(np.array(faces), np.array(kinds, np.uint8))
