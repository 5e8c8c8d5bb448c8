"""Removes points while the surface stays within a distance of the full mesh.

A point goes by collapsing into a neighbour, its target, so those that stay keep their places and values. Each
point and each edge's middle of the full mesh is a sample, which one triangle owns. A collapse is made only if
every sample of the triangles that it changes finds a new owner near enough, and with values like its own, and
if the samples' edges pass near enough to the new edges that they cross. The new triangles must also lie near
the full mesh, or they could span a hollow.

Corner 3t + k is corner k of triangle t. A point's fan is a table of the triangles round it, one to a row.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..basics import workers
from ..basics.jit import inline, kernel
from ..basics.scalars import i64
from ..basics.vectors import Vector, cross, dot, minus, nearest_on_triangle, row_of, scaled
from ..mesh.nearest import STACK_SIZE, TriangleTree, is_within
from ..mesh.topology import edges_of, twins_of
from .shell import Shell

MAX_NEIGHBOURS = 16  # that a collapse may leave its target with
MIN_FULLNESS = 0.04  # a triangle's height over its longest side, unless it was thinner before
MIN_TURN_COSINE = 0.4  # of the angle by which one collapse may turn a triangle
SAMPLE_SHARE = 0.6  # of the error, which samples may use up: the rest is for what lies between them
OFF_FAR_EDGE = 0.999999  # two corners' weights that add up to less are clear of the edge between them
FIXED = 64  # the bit of `sides` after those of the six planes: the point must stay
PLANE_BITS = FIXED - 1
# Points in a block. The borders of each size lie elsewhere, so what waited at one gets its turn in the next.
BLOCK_SIZES = (4_000, 23_000, 130_000)
BLOCKS_PER_THREAD = 4  # between two looks at the clock

# A point's states.
WAITING = 0  # it is to be tried in this round
SETTLED = 1  # it has been tried
CHANGED = 2  # a collapse has changed its fan, so it rests until the next round
DEFERRED = 3  # its fan reaches into another block

# A fan's columns.
CORNER = 0  # the triangle's corner at the fan's own point
SECOND = 1  # the point after that corner
THIRD = 2  # and the point after that


class _Mesh(NamedTuple):
    """The mesh as the kernels change it. Its linked lists end in -1."""

    points: np.ndarray  # (n, 3)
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


class Simplifier:
    """Simplifies one shell. Each call of `steps` goes on from the last, with a larger error."""

    def __init__(self, shell: Shell, sides: np.ndarray, values: np.ndarray) -> None:
        """Start from the full mesh.

        `sides` has a bit for each of the box's planes that a point lies on. A point stays if it also has
        `FIXED`, and otherwise collapses only along its planes. `values` are (n, k) values to preserve, in
        multiples of what they may change by.
        """
        self._shell = shell
        starts, ends = edges_of(shell.triangles)
        edges = np.flatnonzero(np.arange(len(starts)) > twins_of(shell.triangles))  # one of each two twins
        corner_of_point = np.empty(len(shell.points), int)  # any one of its corners
        corner_of_point[starts] = np.arange(len(starts))
        # The points' samples come first, and then the edges'.
        sample_corners = np.append(corner_of_point, edges)
        samples = np.column_stack([starts[sample_corners], np.append(starts[corner_of_point], ends[edges])])
        first_corner, next_corner = _linked_lists(starts.astype(np.int64), len(sides))
        first_sample, next_sample = _linked_lists(sample_corners.astype(np.int64) // 3, len(shell.triangles))
        self._mesh = _Mesh(
            points=(shell.points - shell.points.min(axis=0)).astype(float),
            values=np.ascontiguousarray(values, np.float32),
            sides=sides.astype(np.uint8),
            states=np.zeros(len(sides), np.uint8),
            triangles=shell.triangles.astype(np.int32),
            first_corner=first_corner,
            next_corner=next_corner,
            samples=samples.astype(np.int32),
            first_sample=first_sample,
            next_sample=next_sample,
            new_owners=np.empty(len(samples), np.int32),
        )
        self._full = TriangleTree.build(self._mesh.points, shell.triangles)

    def steps(self, error: float, slack: float = 1.0) -> Iterator[None]:
        """Collapse all points that can go, and yield after each batch.

        The surface may move by `error`, in the lattice's steps, and the values may change by `slack`.
        """
        for share in (SAMPLE_SHARE / 2, SAMPLE_SHARE):  # the cheapest collapses first
            self._mesh.states[:] = WAITING
            for size in (*BLOCK_SIZES, math.inf):
                yield from self._work_in_blocks(size, error * share, slack)

    def _work_in_blocks(self, size: float, error: float, slack: float) -> Iterator[None]:
        """Collapse the waiting points, in upright blocks that each held about `size` points at first.

        A collapse changes only triangles that lie wholly in one block, so the blocks can be worked on at
        once, and the result does not depend on their order.
        """
        mesh = self._mesh
        extent = mesh.points[:, :2].max(axis=0) + 1
        width = math.sqrt(extent.prod() * size / len(mesh.points))
        x, y = (mesh.points[:, :2] / width).astype(np.int32).T
        blocks = x * (y.max() + 1) + y
        waiting = np.flatnonzero(mesh.states == WAITING)
        waiting = waiting[np.argsort(blocks[waiting], kind="stable")]
        jobs = np.split(waiting, np.flatnonzero(np.diff(blocks[waiting])) + 1)

        def collapse(points: np.ndarray) -> None:
            _collapse_points(mesh, self._full, blocks, points.astype(np.int32), error, slack)

        at_once = BLOCKS_PER_THREAD * workers.THREADS
        for start in range(0, len(jobs), at_once):
            workers.run(collapse, jobs[start : start + at_once])
            yield
        mesh.states[mesh.states == DEFERRED] = WAITING

    @property
    def shell(self) -> Shell:
        """The shell as far as it has been simplified."""
        triangles = self._mesh.triangles.astype(np.int64)
        return replace(self._shell, triangles=triangles).faces(triangles[:, 0] >= 0).compact()


@kernel
def _linked_lists(owners: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the first item of each of `count` owners, and the next after each item, or -1 for none."""
    first = np.full(count, -1, np.int32)
    following = np.empty(len(owners), np.int32)
    for item in range(len(owners) - 1, -1, -1):
        following[item] = first[owners[item]]
        first[owners[item]] = item
    return first, following


@inline
def _gather_fan(mesh: _Mesh, point: int, fan: np.ndarray) -> int:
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
def _sort_fan(fan: np.ndarray, count: int) -> bool:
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
def _neighbour(fan: np.ndarray, count: int, number: int) -> int:
    """Return one of a sorted fan's outer points, from 0 to `count`. In a closed fan the last is the first."""
    return fan[number, SECOND] if number < count else fan[count - 1, THIRD]


@inline
def _measure(a: Vector, b: Vector, c: Vector) -> tuple[Vector, float, float]:
    """Return a triangle's normal, that normal's length, and its fullness, as in `MIN_FULLNESS`."""
    ab, ac, bc = minus(b, a), minus(c, a), minus(c, b)
    normal = cross(ab, ac)
    size = np.sqrt(dot(normal, normal))
    return normal, size, size / max(dot(ab, ab), dot(ac, ac), dot(bc, bc))


@inline
def _keeps_shapes(mesh: _Mesh, point: int, target: int, fan: np.ndarray, count: int) -> bool:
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
def _stays_manifold(mesh: _Mesh, target: int, fan: np.ndarray, count: int, target_fan: np.ndarray) -> bool:
    """Return whether a collapse leaves one sheet round the target, without too many neighbours.

    The point and its target may share only the two neighbours that are across their edge. `target_fan` is
    room to work in.
    """
    target_count = _gather_fan(mesh, target, target_fan)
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
def _new_owner(
    mesh: _Mesh,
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
def _find_spokes(
    mesh: _Mesh, point: int, target: int, fan: np.ndarray, count: int, spokes: np.ndarray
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
        spoke = minus(row_of(points, _neighbour(fan, count, number)), row_of(points, target))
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
def _find_new_owners(
    mesh: _Mesh, target: int, fan: np.ndarray, count: int, spokes: np.ndarray, error: float, slack: float
) -> bool:
    """Note a new owner for each sample in a fan. Return False if one has none, or its edge is too far off."""
    points = mesh.points
    hub = row_of(points, target)
    for row in range(count):
        sample = mesh.first_sample[fan[row, CORNER] // 3]
        while sample >= 0:
            start, end = i64(mesh.samples[sample, 0]), i64(mesh.samples[sample, 1])
            mesh.new_owners[sample] = _new_owner(mesh, (start, end), target, fan, count, row, error, slack)
            p, q = minus(row_of(points, start), hub), minus(row_of(points, end), hub)
            if mesh.new_owners[sample] < 0 or not _passes_near(p, q, spokes, count, error):
                return False
            sample = mesh.next_sample[sample]
    return True


@inline
def _spans_no_hollow(
    full: TriangleTree, target: int, fan: np.ndarray, error: float, stack: np.ndarray
) -> bool:
    """Return whether the middle of each new triangle, and of each new edge, is near the full mesh."""
    a = row_of(full.points, target)
    for row in range(len(fan)):
        if target != fan[row, SECOND] and target != fan[row, THIRD]:
            b, c = row_of(full.points, fan[row, SECOND]), row_of(full.points, fan[row, THIRD])
            middle = (a[0] + b[0] + c[0]) / 3, (a[1] + b[1] + c[1]) / 3, (a[2] + b[2] + c[2]) / 3
            halfway = (a[0] + b[0]) / 2, (a[1] + b[1]) / 2, (a[2] + b[2]) / 2
            if not (is_within(full, middle, error, stack) and is_within(full, halfway, error, stack)):
                return False
    return True


@inline
def _collapse(mesh: _Mesh, point: int, target: int, fan: np.ndarray, count: int, heads: np.ndarray) -> None:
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


@inline
def _try_to_collapse(
    mesh: _Mesh, full: TriangleTree, blocks: np.ndarray, point: int, limits: tuple[float, float], room: tuple
) -> int:
    """Collapse a point into the nearest neighbour that allows it. Return its fan's rows, or 0 if it stays."""
    error, slack = limits
    fan, target_fan, distances, heads, spokes, stack = room
    mesh.states[point] = SETTLED
    sides = mesh.sides[point]
    if sides & FIXED:
        return 0
    count = _gather_fan(mesh, point, fan)
    if not (2 <= count <= len(fan) and _sort_fan(fan, count)):
        return 0
    for number in range(count + 1):
        if blocks[_neighbour(fan, count, number)] != blocks[point]:
            mesh.states[point] = DEFERRED
            return 0
    # A point on the mesh's rim may go only if it is on a side of the box, and only along the rim.
    is_open = fan[0, SECOND] != fan[count - 1, THIRD]
    if is_open and not sides:
        return 0
    for number in range(count + 1):
        target = _neighbour(fan, count, number)
        edge = minus(row_of(mesh.points, target), row_of(mesh.points, point))
        is_candidate = number in (0, count) if is_open else number < count
        is_on_same_planes = (mesh.sides[target] & sides) == sides
        distances[number] = dot(edge, edge) if is_candidate and is_on_same_planes else np.inf
    for _ in range(count):
        nearest = i64(0)
        for number in range(count + 1):
            if distances[number] < distances[nearest]:
                nearest = number
        if distances[nearest] == np.inf:
            break
        distances[nearest] = np.inf
        target = _neighbour(fan, count, nearest)
        if (
            _keeps_shapes(mesh, point, target, fan, count)
            and _new_owner(mesh, (point, point), target, fan, count, i64(0), error, slack) >= 0
            and _stays_manifold(mesh, target, fan, count, target_fan)
        ):
            _find_spokes(mesh, point, target, fan, count, spokes)
            has_owners = _find_new_owners(mesh, target, fan, count, spokes, error, slack)
            if has_owners and _spans_no_hollow(full, target, fan[:count], error, stack):
                _collapse(mesh, point, target, fan, count, heads)
                return count
    return 0


@kernel
def _collapse_points(
    mesh: _Mesh, full: TriangleTree, blocks: np.ndarray, points: np.ndarray, error: float, slack: float
) -> None:
    """Collapse some waiting points of one block, and in further rounds those round them that this changes."""
    fan = np.empty((2 * MAX_NEIGHBOURS, 3), np.int64)
    target_fan = np.empty((4 * MAX_NEIGHBOURS, 3), np.int64)
    distances = np.empty(len(fan) + 1)  # squared, to each neighbour; infinite once it is ruled out
    heads = np.empty(len(fan), np.int64)
    spokes = np.empty((2 * len(fan) + 2, 3))
    room = fan, target_fan, distances, heads, spokes, np.empty(STACK_SIZE, np.int64)
    while len(points):
        changed = np.empty((len(fan) + 1) * len(points), np.int32)
        count = 0
        for point in points:
            if mesh.states[point] == WAITING:
                rows = _try_to_collapse(mesh, full, blocks, i64(point), (error, slack), room)
                for number in range(rows + 1 if rows else 0):
                    neighbour = _neighbour(fan, rows, number)
                    changed[count] = neighbour
                    count += mesh.states[neighbour] != CHANGED
                    mesh.states[neighbour] = CHANGED
        points = changed[:count]
        for point in points:
            mesh.states[point] = WAITING
