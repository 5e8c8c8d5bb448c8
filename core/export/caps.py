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

# A constrained triangulation. It takes (n, 2) points and (m, 2) edges. It returns the points with any
# crossings after them, anticlockwise triangles, and for each edge the points along it, in any order.
Triangulate = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray, list[set[int]]]]


def capped(
    shell: Shell,
    plane: Plane,
    box: tuple[np.ndarray, np.ndarray],
    triangulate: Triangulate,
    *,
    air: bool = False,
) -> Shell:
    """Return the shell with a cap over its rock, on one plane of a box.

    For an upright plane, the shell must have all the ground above the box. With `air`, the rest of the box's
    side is closed instead of the rock.
    """
    axes = [axis for axis in range(3) if axis != plane.axis]
    low, high = (end[axes] for end in box)
    edges = _open_edges(shell, plane)
    if not len(edges) and not air:
        return shell
    used, edges = np.unique(edges.ravel(), return_inverse=True)
    flat = shell.points[used][:, axes] - low

    # Corners frame the triangulation. The top two lie past all else, so a triangle there is surely air.
    width, depth = high - low
    corner_ys = (0, depth) if plane.axis == 2 else (0,)
    sky = 2 ** int(flat[:, 1].max(initial=corner_ys[-1]) + 1).bit_length()
    corners = np.array(list(product((0, width), (*corner_ys, sky))), np.int64)
    flat, numbers = np.unique(np.vstack([flat, corners]), axis=0, return_inverse=True)
    numbers = numbers.ravel()
    edges = numbers[edges].reshape(-1, 2)
    # The edge between the corners under the sky: the box's north side on a level plane, or else its bottom.
    rim = numbers[len(used) :].reshape(2, -1)[:, -2]
    flat, triangles, points_along = triangulate(flat, np.vstack([edges, rim]))
    paths = [
        _path_along(flat, start, end, on_edge)
        for (start, end), on_edge in zip(edges.tolist(), points_along, strict=False)  # without the rim
    ]

    highest = int(flat[triangles, 1].sum(axis=1).argmax())
    windings = _windings(triangles, paths, highest)
    if air:
        facing = -plane.outward if plane.axis == 1 else plane.outward  # 1 if anticlockwise faces out
        is_in_box = (flat[triangles, 1] < sky).all(axis=1)
        windings[is_in_box] -= facing

    points = np.full((len(flat), 3), plane.place)
    points[:, axes] = np.round(flat).astype(np.int64) + low
    in_shell = len(shell.points) + np.arange(len(flat))  # each flat point's number in the shell
    in_shell[numbers[: len(used)]] = used
    shell = shell.with_points(points, np.zeros((len(flat), 2), int))  # all with the values of point 0
    divided = {(in_shell[path[0]], in_shell[path[-1]]): in_shell[path] for path in paths if len(path) > 2}
    shell = _with_split_edges(shell, divided)
    oriented = np.where(windings[:, None] > 0, triangles, triangles[:, ::-1])
    faces = np.repeat(oriented, abs(windings).astype(int), axis=0)
    return shell.with_faces(in_shell[faces], np.full(len(faces), WALL, np.uint8))


def _open_edges(shell: Shell, plane: Plane) -> np.ndarray:
    """Return the (n, 2) edges on the plane that no other edge runs back along."""
    is_on = shell.points[:, plane.axis] == plane.place
    has_edge_on = is_on[shell.triangles].sum(axis=1) > 1
    starts, ends = edges_of(shell.triangles[has_edge_on])
    edges = np.column_stack([starts, ends])[is_on[starts] & is_on[ends]]
    forwards = Counter(map(tuple, edges.tolist()))
    backwards = Counter(map(tuple, edges[:, ::-1].tolist()))
    unmatched = forwards - backwards
    return np.array(list(unmatched.elements()), np.int64).reshape(-1, 2)


def _path_along(flat: np.ndarray, start: int, end: int, on_edge: set[int]) -> list[int]:
    """Return the points on an edge in order, from its start to its end."""
    if len(on_edge) <= 2:
        return [start, end]
    direction = flat[end] - flat[start]
    return sorted(on_edge, key=lambda point: (flat[point] - flat[start]) @ direction)


def _windings(triangles: np.ndarray, paths: list[list[int]], start: int) -> np.ndarray:
    """Return how often each triangle is needed, so that their edges cancel the paths.

    A negative count asks for the triangle turned over. The triangle `start` is known not to be needed.
    """
    crossings = Counter(edge for path in paths for edge in pairwise(path))
    corners = triangles.tolist()
    owners = {}
    for triangle, (a, b, c) in enumerate(corners):
        owners[a, b] = owners[b, c] = owners[c, a] = triangle
    windings = {start: 0}
    queue = [start]
    for triangle in queue:  # which grows meanwhile
        for a, b in pairwise([*corners[triangle], corners[triangle][0]]):
            neighbour = owners.get((b, a), triangle)
            if neighbour not in windings:
                windings[neighbour] = windings[triangle] + crossings[a, b] - crossings[b, a]
                queue.append(neighbour)
    return np.array([windings[triangle] for triangle in range(len(corners))])


def _with_split_edges(shell: Shell, paths: dict[tuple[int, int], np.ndarray]) -> Shell:
    """Return the shell with each of these edges replaced by its path of points.

    A face that has such an edge, either way round, becomes a fan.
    """
    if not paths:
        return shell
    directed_paths = defaultdict(list)
    for (start, end), path in paths.items():
        directed_paths[start, end] = path.tolist()
        directed_paths[end, start] = path[::-1].tolist()
    is_end = np.zeros(len(shell.points), bool)
    is_end[np.array(list(paths))] = True
    touched = is_end[shell.triangles].sum(axis=1) > 1
    faces = []
    kinds = []
    for (a, b, c), kind in zip(shell.triangles[touched].tolist(), shell.kinds[touched], strict=True):
        pieces = [(a, b, c)]
        for start, end in ((a, b), (b, c), (c, a)):
            if path := directed_paths[start, end]:
                piece = next(piece for piece in pieces if start in piece and end in piece)
                pieces.remove(piece)
                tip = sum(piece) - start - end  # its third corner
                pieces += [(*edge, tip) for edge in pairwise(path)]
        faces += pieces
        kinds += [kind] * len(pieces)
    return shell.faces(~touched).with_faces(np.array(faces), np.array(kinds, np.uint8))
