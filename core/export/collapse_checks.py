"""Decides whether a point may collapse into its target.

Each point and each edge's middle of the full mesh is a sample, which one triangle owns. A collapse is made
only if every sample of the triangles that it changes finds a new owner near enough, and with values like its
own, and if the samples' edges pass near enough to the new edges that they cross. The new triangles must also
lie near the full mesh, or they could span a hollow.
"""

import numpy as np

from ..basics.jit import inline
from ..basics.scalars import i64
from ..basics.vectors import Vector, cross, dot, minus, nearest_on_triangle, row_of, scaled
from ..mesh.nearest import TriangleTree, leaf_within
from .fans import CORNER, PLANE_BITS, SECOND, THIRD, LinkedMesh, gather_fan, neighbour_of

MAX_NEIGHBOURS = 16  # that a collapse may leave its target with
MIN_FULLNESS = 0.04  # a triangle's height over its longest side, unless it was thinner before
MIN_TURN_COSINE = 0.4  # of the angle by which one collapse may turn a triangle
OFF_FAR_EDGE = 0.999999  # two corners' weights that add up to less are clear of the edge between them


@inline
def _measure(a: Vector, b: Vector, c: Vector) -> tuple[Vector, float, float]:
    """Return a triangle's normal, that normal's length, and its fullness, as in `MIN_FULLNESS`."""
    ab, ac, bc = minus(b, a), minus(c, a), minus(c, b)
    normal = cross(ab, ac)
    size = np.sqrt(dot(normal, normal))
    return normal, size, size / max(dot(ab, ab), dot(ac, ac), dot(bc, bc))


@inline
def keeps_shapes(mesh: LinkedMesh, point: int, target: int, fan: np.ndarray, count: int) -> bool:
    """Return whether a collapse leaves no triangle turned too far, too thin, or in a plane of the box."""
    points = mesh.points
    thinnest = 1.0
    thinnest_allowed = MIN_FULLNESS
    for row in range(count):
        second, third = fan[row, SECOND], fan[row, THIRD]
        b, c = row_of(points, second), row_of(points, third)
        old_normal, old_size, old_fullness = _measure(row_of(points, point), b, c)
        thinnest_allowed = min(thinnest_allowed, old_fullness)
        if target != second and target != third:
            normal, size, fullness = _measure(row_of(points, target), b, c)
            thinnest = min(thinnest, fullness)
            shared_planes = mesh.sides[target] & mesh.sides[second] & mesh.sides[third] & PLANE_BITS
            if dot(old_normal, normal) <= MIN_TURN_COSINE * old_size * size or shared_planes:
                return False
    return thinnest >= thinnest_allowed


@inline
def stays_manifold(
    mesh: LinkedMesh, target: int, fan: np.ndarray, count: int, target_fan: np.ndarray
) -> bool:
    """Return whether a collapse leaves one sheet round the target, without too many neighbours.

    The point and its target may share only the two neighbours that are across their edge. `target_fan` is
    room to work in.
    """
    target_count = gather_fan(mesh, target, target_fan)
    gained = count - 4  # the two triangles at their edge go, and both fans have those
    if target_count > len(target_fan) or (target_count + gained > MAX_NEIGHBOURS and gained > 0):
        return False
    left, right = -1, -1
    for row in range(count):
        if fan[row, SECOND] == target:
            left = fan[row, THIRD]
        if fan[row, THIRD] == target:
            right = fan[row, SECOND]
    for target_row in range(target_count):
        b, c = target_fan[target_row, SECOND], target_fan[target_row, THIRD]
        if (b == left and c == right) or (b == right and c == left):
            return False
        for at in range(2 * count):
            near = fan[at >> 1, SECOND + (at & 1)]  # each row's second point, and then its third
            if (near == b or near == c) and near != left and near != right:  # noqa: SIM109
                return False
    return True


@inline
def new_owner(
    mesh: LinkedMesh,
    ends: tuple[int, int],
    target: int,
    fan: np.ndarray,
    count: int,
    first_row: int,
    error: float,
    slack: float,
) -> int:
    """Return the triangle that would own the sample between two points after a collapse, or -1 if none can.

    The search goes round the fan from `first_row`.
    """
    points = mesh.points
    values = mesh.values
    start, end = ends
    p, q = row_of(points, start), row_of(points, end)
    place = (p[0] + q[0]) / 2, (p[1] + q[1]) / 2, (p[2] + q[2]) / 2
    least = error**2  # the distances are squared
    best = -1
    u, v = 0.0, 0.0  # the weights of the best row's second and third points
    row = first_row
    for _ in range(count):
        b, c = fan[row, SECOND], fan[row, THIRD]
        if target != b and target != c:
            distance, s, t = nearest_on_triangle(
                place, row_of(points, target), row_of(points, b), row_of(points, c)
            )
            if distance <= least:
                least = distance
                best = row
                u, v = s, t
                if s > 0 and t > 0 and s + t < OFF_FAR_EDGE:  # straight over the triangle, so look no further
                    break
        row = row + 1 if row + 1 < count else 0
    if best < 0:
        return -1
    second, third = fan[best, SECOND], fan[best, THIRD]
    for k in range(values.shape[1]):
        new_value = values[target, k] * (1 - u - v) + values[second, k] * u + values[third, k] * v
        true_value = (values[start, k] + values[end, k]) / 2
        if abs(new_value - true_value) > slack:
            return -1
    return fan[best, CORNER] // 3


@inline
def find_spokes(
    mesh: LinkedMesh, point: int, target: int, fan: np.ndarray, count: int, spokes: np.ndarray
) -> None:
    """Fill `spokes` with the edges that would run from the target to the fan's outer points.

    Each takes two rows: its vector, and the normal of the plane through it that stands upright on the fan.
    """
    points = mesh.points
    upright = (0.0, 0.0, 0.0)  # its sign and length do not matter
    for row in range(count):
        b, c = row_of(points, fan[row, SECOND]), row_of(points, fan[row, THIRD])
        normal, _, _ = _measure(row_of(points, point), b, c)
        upright = minus(upright, normal)
    for number in range(count + 1):
        spoke = minus(row_of(points, neighbour_of(fan, count, number)), row_of(points, target))
        at = 2 * number
        spokes[at, 0], spokes[at, 1], spokes[at, 2] = spoke
        spokes[at + 1, 0], spokes[at + 1, 1], spokes[at + 1, 2] = cross(spoke, upright)


@inline
def _passes_near(p: Vector, q: Vector, spokes: np.ndarray, count: int, error: float) -> bool:
    """Return whether an edge is near enough to each spoke that it crosses. Its ends count from the target."""
    for number in range(count + 1):
        plane_normal = row_of(spokes, 2 * number + 1)
        p_side, q_side = dot(p, plane_normal), dot(q, plane_normal)
        if p_side * q_side < 0:
            spoke = row_of(spokes, 2 * number)
            crossing = minus(p, scaled(minus(p, q), p_side / (p_side - q_side)))
            along = dot(crossing, spoke) / dot(spoke, spoke)
            gap = minus(crossing, scaled(spoke, along))
            if 0 < along < 1 and dot(gap, gap) > error * error:
                return False
    return True


@inline
def find_new_owners(
    mesh: LinkedMesh, target: int, fan: np.ndarray, count: int, spokes: np.ndarray, error: float, slack: float
) -> bool:
    """Note a new owner for each sample in a fan. Return False if one has none, or its edge is too far off."""
    points = mesh.points
    hub = row_of(points, target)
    for row in range(count):
        sample = mesh.first_sample[fan[row, CORNER] // 3]
        while sample >= 0:
            start, end = i64(mesh.samples[sample, 0]), i64(mesh.samples[sample, 1])
            mesh.new_owners[sample] = new_owner(mesh, (start, end), target, fan, count, row, error, slack)
            p, q = minus(row_of(points, start), hub), minus(row_of(points, end), hub)
            if mesh.new_owners[sample] < 0 or not _passes_near(p, q, spokes, count, error):
                return False
            sample = mesh.next_sample[sample]
    return True


@inline
def spans_no_hollow(
    full: TriangleTree, target: int, fan: np.ndarray, error: float, leaf: int, stack: np.ndarray
) -> bool:
    """Return whether the middle of each new triangle, and of each new edge, is near the full mesh.

    `leaf` is one of that mesh's near the fan.
    """
    a = row_of(full.points, target)
    for row in range(len(fan)):
        if target != fan[row, SECOND] and target != fan[row, THIRD]:
            b, c = row_of(full.points, fan[row, SECOND]), row_of(full.points, fan[row, THIRD])
            middle = (a[0] + b[0] + c[0]) / 3, (a[1] + b[1] + c[1]) / 3, (a[2] + b[2] + c[2]) / 3
            halfway = (a[0] + b[0]) / 2, (a[1] + b[1]) / 2, (a[2] + b[2]) / 2
            for place in (halfway, middle):
                leaf = leaf_within(full, place, error, leaf, stack)
                if not leaf:
                    return False
    return True
