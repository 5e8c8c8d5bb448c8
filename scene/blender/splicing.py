"""Puts new ground in the place of some faces of a mesh, and carries the user's data over to it."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from mathutils.kdtree import KDTree

from ...core.basics import workers
from ...core.mesh.nearest import TriangleTree
from .mesh_arrays import CORNER_EDGES, CORNER_POINTS, EDGE_POINTS, MeshArrays

SAME_LIGHT = 1e-6  # blocks keep vertices apart whose light differs by more
# Heights count this much in what is nearest. So data keeps its place on the map, and storeys stay apart.
Z_SCALE = 1 / 8
BLENDED = {"FLOAT", "FLOAT2", "FLOAT_VECTOR", "FLOAT_COLOR", "BYTE_COLOR"}  # types that are interpolated
AT_VERTEX = 0.999  # an old vertex with this share in a new one gives it its exact values


class _Sources(NamedTuple):
    """What each new element takes after."""

    nearest: dict[str, np.ndarray]  # by domain: the old element, or -1 if there is none
    blends: dict[
        str, tuple[np.ndarray, np.ndarray]
    ]  # for points and corners: three old ones, and their shares


def carry_over(old: MeshArrays, faces: np.ndarray, new: MeshArrays, names: Collection[str]) -> None:
    """Give `new` the vertex groups and the named attributes, from what is nearest among some old faces."""
    if not (names or old.groups):
        return
    sources = _sources(old, faces, new)
    for name in names:
        attribute = old.attributes[name]
        rows = sources.nearest[attribute.domain]
        values = attribute.blank(len(rows)).values
        values[rows >= 0] = attribute.values[rows[rows >= 0]]
        if attribute.data_type in BLENDED and attribute.domain in sources.blends:
            elements, shares = sources.blends[attribute.domain]
            is_between = shares.max(axis=1) < AT_VERTEX
            parts = attribute.values[elements[is_between]] * shares[is_between, :, None]
            values[is_between] = parts.sum(axis=1)
        new.attributes[name] = attribute._replace(values=values)
    for name, group in old.groups.items():
        new.groups[name] = group._replace(weights=group.weights[sources.nearest["POINT"]])


def _sources(old: MeshArrays, faces: np.ndarray, new: MeshArrays) -> _Sources:
    scale = np.array([1, 1, Z_SCALE])
    used, numbered = np.unique(old.triangles[faces], return_inverse=True)
    tree = TriangleTree.build(old["position"][used] * scale, numbered.reshape(-1, 3))
    places = new["position"] * scale

    def nearest(batch: np.ndarray) -> np.ndarray:
        return np.column_stack(tree.nearest(batch))

    found = workers.in_batches(nearest, places)
    point_faces, shares = faces[found[:, 0].astype(np.int64)], found[:, 1:]
    point_corners = 3 * point_faces + shares.argmax(axis=1)
    points = old[CORNER_POINTS][point_corners, 0]
    middles = places[new.triangles].mean(axis=1)
    face_sources = faces[workers.in_batches(nearest, middles)[:, 0].astype(np.int64)]
    # A corner stays on its own face's side of a seam in a UV map, if that face has its vertex.
    matches = points[new.triangles][:, :, None] == old.triangles[face_sources][:, None, :]
    on_face = 3 * face_sources[:, None] + matches.argmax(axis=2)
    corners = np.where(matches.any(axis=2), on_face, point_corners[new.triangles])
    old_edges = np.unique(old[CORNER_EDGES].reshape(-1, 3)[faces])
    edges = _same_edges(old, old_edges, points[new[EDGE_POINTS]])
    corner_points = new.triangles.ravel()
    return _Sources(
        {"POINT": points, "EDGE": edges, "FACE": face_sources, "CORNER": corners.ravel()},
        {
            "POINT": (old.triangles[point_faces], shares),
            "CORNER": (3 * point_faces[corner_points, None] + np.arange(3), shares[corner_points]),
        },
    )


def _same_edges(old: MeshArrays, candidates: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Return for each pair of old vertices the candidate edge between them, or -1."""
    if not len(candidates):
        return np.full(len(ends), -1)
    place_values = np.array([2**32, 1], np.int64)
    known, wanted = (np.sort(pairs) @ place_values for pairs in (old[EDGE_POINTS][candidates], ends))
    order = np.argsort(known)
    found = order[np.searchsorted(known, wanted, sorter=order).clip(max=len(known) - 1)]
    return np.where(known[found] == wanted, candidates[found], -1)


def splice(
    whole: MeshArrays, faces: np.ndarray, beside: np.ndarray, part: MeshArrays, tolerance: float
) -> None:
    """Replace some faces of `whole` by `part`, and weld that to the faces `beside` them.

    New elements take the rows of those that go, so that most of a large mesh is never moved.
    """
    for mesh, other in ((whole, part), (part, whole)):
        for name in other.attributes.keys() - mesh.attributes.keys():
            attribute = other.attributes[name]
            mesh.attributes[name] = attribute.blank(mesh.counts[attribute.domain])

    gone_points, rim_points = _parted(whole.triangles, faces, beside)
    gone_edges, rim_edges = _parted(whole[CORNER_EDGES].reshape(-1, 3), faces, beside)
    point_twins = _same_points(whole, rim_points, part, tolerance)
    edge_twins = _same_edges(whole, rim_edges, point_twins[part[EDGE_POINTS]])
    counts = whole.counts
    points = _Rows(counts["POINT"], gone_points, point_twins)
    edges = _Rows(counts["EDGE"], gone_edges, edge_twins)
    triangles = _Rows(counts["FACE"], faces, np.full(part.counts["FACE"], -1))

    for name, rows in ((EDGE_POINTS, points), (CORNER_POINTS, points), (CORNER_EDGES, edges)):
        rows.renumber(whole[name])
        part[name][:] = rows.of_part[part[name]]
    by_domain = {"POINT": points, "EDGE": edges, "FACE": triangles, "CORNER": triangles}
    for name, attribute in whole.attributes.items():
        size = 3 if attribute.domain == "CORNER" else 1
        by_domain[attribute.domain].merge(attribute.values, part[name], size)
    for name, group in whole.groups.items():
        points.merge(group.weights, part.groups[name].weights, 1)


def _parted(of_faces: np.ndarray, faces: np.ndarray, beside: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the vertices or edges that only `faces` use, and those that they share with the faces beside."""
    used = np.unique(of_faces[faces])
    is_shared = np.isin(used, of_faces[beside])
    return used[~is_shared], used[is_shared]


def _same_points(whole: MeshArrays, rim: np.ndarray, part: MeshArrays, tolerance: float) -> np.ndarray:
    """Return for each vertex of `part` the vertex of the rim that has its place and light, or -1."""
    tree = KDTree(len(rim))
    for vertex, place in zip(rim.tolist(), whole["position"][rim].tolist(), strict=True):
        tree.insert(place, vertex)
    tree.balance()
    is_open = np.bincount(part[CORNER_EDGES].ravel(), minlength=part.counts["EDGE"]) % 2 == 1
    outer = np.unique(part[EDGE_POINTS][is_open])
    twins = np.full(part.counts["POINT"], -1)
    for vertex, place in zip(outer.tolist(), part["position"][outer].tolist(), strict=True):
        for _, twin, _ in tree.find_range(place, tolerance):
            if abs(whole["light"][twin] - part["light"][vertex]).max() <= SAME_LIGHT:
                twins[vertex] = twin
                break
    return twins


class _Rows:
    """Where the elements of one domain lie after a splice."""

    def __init__(self, count: int, gone: np.ndarray, twins: np.ndarray) -> None:
        """`gone` rises. `twins` has for each element of the part the old one that it is welded to, or -1."""
        self._is_added = twins < 0
        added = int(self._is_added.sum())
        self._count = count - len(gone) + added
        free = np.concatenate([gone[gone < self._count], np.arange(count, self._count)])
        # If the mesh shrinks, its last elements move into the rows that are still free.
        self._moved = np.setdiff1d(np.arange(self._count, count), gone)
        self._moved_to = free[added:]
        self._tail = np.zeros(max(count - self._count, 0), np.intc)
        self._tail[self._moved - self._count] = self._moved_to
        self.of_part = twins.copy()
        self.renumber(self.of_part)
        self.of_part[self._is_added] = free[:added]

    def renumber(self, references: np.ndarray) -> None:
        """Change references to old elements, in place, to the rows that those have afterwards."""
        if len(self._moved):
            flat = references.reshape(-1)
            stale = np.flatnonzero(flat >= self._count)
            flat[stale] = self._tail[flat[stale] - self._count]

    def merge(self, values: np.ndarray, of_part: np.ndarray, size: int) -> None:
        """Splice the part's values into the whole's, in place. An element has `size` rows of them."""
        width = values.shape[1]
        moved = values.reshape(-1, size, width)[self._moved]
        values.resize((self._count * size, width), refcheck=False)
        elements = values.reshape(-1, size, width)
        elements[self._moved_to] = moved
        elements[self.of_part[self._is_added]] = of_part.reshape(-1, size, width)[self._is_added]
