"""Puts new ground in the place of some faces of a mesh, and carries the user's data over to it."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from mathutils.kdtree import KDTree

from ...core.basics import workers
from ...core.mesh.nearest import TriangleTree
from .mesh_arrays import CORNER_EDGES, CORNER_POINTS, EDGE_POINTS, MeshArrays

SAME_LIGHT = 1e-6  # blocks keep vertices apart whose light differs by more
# The weight of heights in the search for the nearest old face. It is small so that data keeps its place on
# the map when the ground rises or falls, and above 0 so that storeys of caves stay apart.
Z_SCALE = 1 / 8
BLENDED = {"FLOAT", "FLOAT2", "FLOAT_VECTOR", "FLOAT_COLOR", "BYTE_COLOR"}  # types that are interpolated
AT_VERTEX = 0.999  # an old vertex with this share in a new one gives it its exact values


class _Blend(NamedTuple):
    """How new vertices or corners are interpolated from old ones."""

    elements: np.ndarray  # (n, 3): those of the nearest old triangle
    shares: np.ndarray  # (n, 3): their weights


class _Sources(NamedTuple):
    """The old elements from which each new element takes its values."""

    nearest: dict[str, np.ndarray]  # by domain: the old element, or -1 if there is none
    blends: dict[str, _Blend]  # by domain, only for points and corners


def carry_over(old: MeshArrays, faces: np.ndarray, new: MeshArrays, names: Collection[str]) -> None:
    """Give `new` the vertex groups and the named attributes, from what is nearest among some old faces."""
    if not (names or old.groups):
        return
    sources = _find_sources(old, faces, new)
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


def _find_sources(old: MeshArrays, faces: np.ndarray, new: MeshArrays) -> _Sources:
    """Find, within some old faces, the source of each vertex, edge, face and corner of the new mesh."""
    scale = np.array([1, 1, Z_SCALE])
    used_points, renumbered = np.unique(old.triangles[faces], return_inverse=True)
    tree = TriangleTree.build(old["position"][used_points] * scale, renumbered.reshape(-1, 3))

    def search(batch: np.ndarray) -> np.ndarray:
        return np.column_stack(tree.nearest(batch))

    def nearest(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the old face that is nearest to each place, and the shares of its three corners."""
        found = workers.in_batches(search, places)
        return faces[found[:, 0].astype(np.int64)], found[:, 1:]

    positions = new["position"] * scale
    point_faces, shares = nearest(positions)
    point_corners = 3 * point_faces + shares.argmax(axis=1)
    point_sources = old[CORNER_POINTS][point_corners, 0]

    face_sources, _ = nearest(positions[new.triangles].mean(axis=1))

    # A corner stays on its own face's side of a seam in a UV map, if that face has its vertex.
    matches = point_sources[new.triangles][:, :, None] == old.triangles[face_sources][:, None, :]
    on_face = 3 * face_sources[:, None] + matches.argmax(axis=2)
    corner_sources = np.where(matches.any(axis=2), on_face, point_corners[new.triangles]).ravel()

    old_edges = np.unique(old[CORNER_EDGES].reshape(-1, 3)[faces])
    edge_sources = _same_edges(old, old_edges, point_sources[new[EDGE_POINTS]])

    corner_points = new.triangles.ravel()
    return _Sources(
        {"POINT": point_sources, "EDGE": edge_sources, "FACE": face_sources, "CORNER": corner_sources},
        {
            "POINT": _Blend(old.triangles[point_faces], shares),
            "CORNER": _Blend(3 * point_faces[corner_points, None] + np.arange(3), shares[corner_points]),
        },
    )


def _same_edges(old: MeshArrays, candidates: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Return for each pair of old vertices the candidate edge between them, or -1."""
    if not len(candidates):
        return np.full(len(ends), -1)
    packing = np.array([2**32, 1], np.int64)  # packs an edge's two vertices into one number
    known = np.sort(old[EDGE_POINTS][candidates]) @ packing
    wanted = np.sort(ends) @ packing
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

    gone_points, rim_points = _own_and_shared(whole.triangles, faces, beside)
    gone_edges, rim_edges = _own_and_shared(whole[CORNER_EDGES].reshape(-1, 3), faces, beside)
    point_twins = _same_points(whole, rim_points, part, tolerance)
    edge_twins = _same_edges(whole, rim_edges, point_twins[part[EDGE_POINTS]])
    counts = whole.counts
    points = _Rows(counts["POINT"], gone_points, point_twins)
    edges = _Rows(counts["EDGE"], gone_edges, edge_twins)
    triangles = _Rows(counts["FACE"], faces, np.full(part.counts["FACE"], -1))

    for name, rows in ((EDGE_POINTS, points), (CORNER_POINTS, points), (CORNER_EDGES, edges)):
        rows.renumber(whole[name])
        part[name][:] = rows.part_rows[part[name]]
    by_domain = {"POINT": points, "EDGE": edges, "FACE": triangles, "CORNER": triangles}
    for name, attribute in whole.attributes.items():
        size = 3 if attribute.domain == "CORNER" else 1
        by_domain[attribute.domain].merge(attribute.values, part[name], size)
    for name, group in whole.groups.items():
        points.merge(group.weights, part.groups[name].weights, 1)


def _own_and_shared(
    elements: np.ndarray, faces: np.ndarray, beside: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the elements that only `faces` use, and those that they share with the faces beside them.

    `elements` has a row for each face of the mesh, with its three vertices or its three edges.
    """
    used = np.unique(elements[faces])
    is_shared = np.isin(used, elements[beside])
    return used[~is_shared], used[is_shared]


def _same_points(whole: MeshArrays, rim: np.ndarray, part: MeshArrays, tolerance: float) -> np.ndarray:
    """Return for each vertex of `part` the vertex of the rim that has its place and light, or -1."""
    tree = KDTree(len(rim))
    for vertex, place in zip(rim.tolist(), whole["position"][rim].tolist(), strict=True):
        tree.insert(place, vertex)
    tree.balance()
    # An edge within the part has an even number of faces, so the others are its border.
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
        """Plan the splice into `count` old elements, of which the sorted rows `gone` are removed.

        `twins` has for each element of the part the old one that it is welded to, or -1.
        """
        self._is_added = twins < 0
        added = int(self._is_added.sum())
        self._new_count = count - len(gone) + added
        free = np.concatenate([gone[gone < self._new_count], np.arange(count, self._new_count)])
        # If the mesh shrinks, its last elements move into the rows that are still free.
        self._moved = np.setdiff1d(np.arange(self._new_count, count), gone)
        self._moved_to = free[added:]
        self._tail_rows = np.zeros(max(count - self._new_count, 0), np.intc)  # for each row past the new end
        self._tail_rows[self._moved - self._new_count] = self._moved_to
        self.part_rows = twins.copy()  # where each element of the part goes
        self.renumber(self.part_rows)
        self.part_rows[self._is_added] = free[:added]

    def renumber(self, references: np.ndarray) -> None:
        """Change references to old elements, in place, to the rows that those have afterwards."""
        if len(self._moved):
            flat = references.reshape(-1)
            stale = np.flatnonzero(flat >= self._new_count)
            flat[stale] = self._tail_rows[flat[stale] - self._new_count]

    def merge(self, values: np.ndarray, part_values: np.ndarray, size: int) -> None:
        """Splice the part's values into the whole's, in place. An element has `size` rows of them."""
        width = values.shape[1]
        moved = values.reshape(-1, size, width)[self._moved]
        values.resize((self._new_count * size, width), refcheck=False)
        elements = values.reshape(-1, size, width)
        elements[self._moved_to] = moved
        elements[self.part_rows[self._is_added]] = part_values.reshape(-1, size, width)[self._is_added]
