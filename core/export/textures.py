"""Bakes a shell's textures. A texel shows the nearest point of the full mesh, so simplifying loses little."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..basics import workers
from ..basics.errors import KarstError
from ..basics.jobs import Steps
from ..basics.limits import MAX_TEXTURE_SIZE
from ..basics.transfer import linear_to_srgb
from ..mesh.attributes import ATTRIBUTES
from ..mesh.block_materials import ROCK
from ..mesh.nearest import TriangleTree
from ..shading.cover import ShadedPoint
from ..shading.ground import GroundLook
from ..shading.materials import MATERIALS
from .atlas import CELL, Atlas, make_atlas
from .ground import Lattice
from .looks import MaterialSettings
from .shell import WALL, Shell, unit

BAND = 32  # rows that one thread takes at a time
BATCH = 12_000  # texels that are shaded at once
SHARP_COSINE = 0.5  # between a face and its corner's normal. With less, a coarse level's corner is flat.
CAVE_GLOW = 0.02  # the least that the occlusion channel leaves of an engine's ambient light
SKY_FALLOFF = 1.5  # the power of the sky light in the occlusion channel
UNWRAP_TRIES = 3
SHRINK_MARGIN = 0.9  # the share of the largest texture that the next try aims for


class Textures(NamedTuple):
    """The three pictures of one mesh, as bytes indexed [y, x, channel] from the bottom row."""

    color: np.ndarray  # sRGB
    normal: np.ndarray  # tangent space, with green up
    orm: np.ndarray  # occlusion, roughness and metalness, which is 0


def corner_normals(shell: Shell, lattice: Lattice, *, is_coarse: bool) -> np.ndarray:
    """Return the (m, 3, 3) normals of the faces' corners, in the file's space.

    Walls and blocks are flat, and so are a coarse level's sharp crests.
    """
    normals = lattice.file_space.normals_to_file(shell.values["normal"])
    flat = unit(shell.areas()).astype(np.float32)[:, None]
    smooth = unit(normals).astype(np.float32)[shell.triangles]
    is_blocks = ~normals.any()  # their vertices have no normals
    is_flat = ((shell.kinds == WALL) | is_blocks)[:, None]
    if is_coarse:
        is_flat = is_flat | ((flat * smooth).sum(axis=2) < SHARP_COSINE)
    return np.where(is_flat[..., None], flat, smooth)


def _interpolated(weights: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """Return (n, k) values within triangles, from their corners' (n, 3) weights and (n, 3, k) values."""
    return np.einsum("ij,ijk->ik", weights, corners)


class FullMesh:
    """The ground before it was simplified, in which texels look up what they show."""

    def __init__(self, shell: Shell, lattice: Lattice, materials: MaterialSettings) -> None:
        self.shell = shell
        self.lattice = lattice
        self.materials = materials

    @cached_property
    def tree(self) -> TriangleTree:
        """The tree that finds its nearest points."""
        return TriangleTree.build(self.shell.points, self.shell.triangles)

    def sample(
        self,
        places: np.ndarray,
        is_wall: np.ndarray,
        wall_normals: np.ndarray,
        known: tuple[np.ndarray, np.ndarray] | None,
    ) -> tuple[ShadedPoint, np.ndarray | None, np.ndarray]:
        """Return the shading rules' inputs, the paint and the occlusion at (n, 3) places, given in steps.

        A place on a wall is cut rock, and faces along its row of `wall_normals`, in the file's space. The
        others take the values of the mesh's nearest point. Their faces and corner weights may be `known`,
        which saves looking for them.
        """
        shell = self.shell
        file_space = self.lattice.file_space
        # All start as cut rock, in full light.
        values = {name: np.zeros((len(places), old.shape[1])) for name, old in shell.values.items()}
        values["sky"][:] = 1
        values["occlusion"][:] = 1
        for name in values.keys() & ATTRIBUTES.keys():
            values[name][:] = ATTRIBUTES[name].buried
        values["normal"] = file_space.normals_to_terrain(wall_normals)
        kinds = np.full(len(places), ROCK)
        if not is_wall.all():
            rows = np.flatnonzero(~is_wall) if is_wall.any() else slice(None)
            if known:
                faces, weights = (part[rows] for part in known)
            else:
                faces, weights = self.tree.nearest(places[rows])
            corners = shell.triangles[faces]
            kinds[rows] = shell.kinds[faces]
            for name in values.keys() - {"light", "weights"}:  # the rules read neither
                values[name][rows] = _interpolated(weights, shell.values[name][corners])
            if self.materials.block_size:
                values["normal"][rows] = file_space.normals_to_terrain(shell.faces(faces).areas())
        # A block counts as painted all over with its material.
        paint = np.eye(len(MATERIALS))[kinds] if self.materials.block_size else values.get("paint")
        positions = self.lattice.to_terrain(places)
        points = ShadedPoint(
            positions, unit(values["normal"]), values["depth"], values["sky"], values["marks"]
        )
        return points, paint, values["occlusion"]


class TextureBaker:
    """Unwraps one level of detail, and paints its textures."""

    def __init__(self, shell: Shell, normals: np.ndarray, full: FullMesh, density: float) -> None:
        """Unwrap a shell, whose `normals` are those of `corner_normals`.

        `density` is in texels for each metre. It is lowered where the picture would be too large.
        """
        self._shell = shell
        self._normals = normals
        self._full = full
        self.density = density
        # Set this to [y, x] colour, normal and roughness, and the ground shows those in place of the rules'.
        self.prebaked: np.ndarray | None = None
        self.atlas = self._unwrap()
        width, height = self.atlas.size
        self._textures = Textures(*np.empty((3, height, width, 3), np.uint8))

    def _unwrap(self) -> Atlas:
        """Return the shell's atlas, and lower `density` until that fits the largest texture."""
        shell = self._shell
        steps_per_metre = self._full.lattice.steps_in(1)
        area = np.linalg.norm(shell.areas(), axis=1).sum() / steps_per_metre**2
        self.density = min(self.density, MAX_TEXTURE_SIZE / np.sqrt(area + 1e-9))
        points = shell.points - shell.points.min(axis=0)
        normals = unit(self._normals.sum(axis=1))
        for _ in range(UNWRAP_TRIES):  # gutters do not shrink, so very many charts may never fit
            atlas = make_atlas(points * (self.density / steps_per_metre), shell.triangles, normals)
            if max(atlas.size) <= MAX_TEXTURE_SIZE:
                return atlas
            self.density *= SHRINK_MARGIN * MAX_TEXTURE_SIZE / max(atlas.size)
        raise KarstError("The ground has too many faces for one texture. Export it as tiles")

    def steps(self) -> Steps[Textures]:
        """Paint the textures, and return them."""
        _, height = self.atlas.size
        if self._shell is not self._full.shell:
            _tree = self._full.tree  # built once, before the threads ask for it
        bands = [range(start, min(start + BAND, height)) for start in range(0, height, BAND)]
        for done in range(0, len(bands), workers.THREADS):
            workers.run(self._paint, bands[done : done + workers.THREADS])
            yield done / len(bands)
        return self._textures

    def _paint(self, band: range) -> None:
        """Paint some rows of all three textures."""
        owners = self.atlas.owners(band)
        is_used = owners >= 0
        ys, xs = np.nonzero(is_used)
        texels = np.zeros((*owners.shape, 9), np.float32)  # three channels for each texture
        for start in range(0, len(xs), BATCH):
            y, x = ys[start : start + BATCH], xs[start : start + BATCH]
            texels[y, x] = self._channels_at(owners[y, x], x + 0.5, y + (band.start + 0.5))
        _fill_gaps(texels, is_used)
        for picture, channels in zip(self._textures, np.split(texels, 3, axis=2), strict=True):
            picture[band.start : band.stop] = channels.clip(0, 1) * 255 + 0.5

    def _channels_at(self, faces: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return the (n, 9) channels of the three textures at points of the picture, given their faces."""
        shell = self._shell
        full = self._full
        weights = _barycentric(self.atlas.texels[faces], x, y)
        # A gutter's place lies past its triangle, but its values are those at the triangle's edge.
        places = _interpolated(weights, shell.points[shell.triangles[faces]])
        weights = weights.clip(0)
        weights /= weights.sum(axis=1, keepdims=True)
        normals = unit(_interpolated(weights, self._normals[faces]))

        is_wall = shell.kinds[faces] == WALL
        known = (faces, weights) if shell is full.shell else None
        points, paint, occlusion = full.sample(places, is_wall, normals, known)
        look = full.materials.look_at(points, paint, 1 / self.density)
        if self.prebaked is not None:
            colour, normal, roughness = np.hsplit(self.prebaked[y.astype(int), x.astype(int)], [3, 6])
            look = GroundLook(
                np.where(is_wall[:, None], look.color, colour),
                np.where(is_wall[:, None], look.normal, normal),
                np.where(is_wall[:, None], look.roughness, roughness),
            )

        bumped = full.lattice.file_space.normals_to_file(look.normal)
        normal_map = _in_tangent_space(bumped, normals, self.atlas.ups[faces]) / 2 + 0.5
        openness = (points.sky.clip(0) ** SKY_FALLOFF * occlusion).clip(CAVE_GLOW)
        metalness = 0 * openness
        return np.hstack([linear_to_srgb(look.color), normal_map, openness, look.roughness, metalness])


def _barycentric(corners: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the (n, 3) weights of (n, 3, 2) corners at one point each. Some are negative outside."""
    ax, bx, cx = corners[..., 0].T - x
    ay, by, cy = corners[..., 1].T - y
    weights = np.column_stack([bx * cy - by * cx, cx * ay - cy * ax, ax * by - ay * bx])
    weights[abs(weights.sum(axis=1)) < 1e-6] = 1  # a triangle without area gives its middle
    weights /= weights.sum(axis=1, keepdims=True)
    return weights


def _in_tangent_space(vectors: np.ndarray, normals: np.ndarray, ups: np.ndarray) -> np.ndarray:
    """Return unit vectors along the picture's x, its y and the mesh's normal. None points into the mesh."""
    tangents = unit(np.cross(ups, normals))
    bitangents = np.cross(normals, tangents)
    local = np.column_stack(
        [np.einsum("ij,ij->i", vectors, axis) for axis in (tangents, bitangents, normals)]
    )
    local[:, 2] = local[:, 2].clip(0)
    return unit(local)


def _fill_gaps(texels: np.ndarray, is_used: np.ndarray) -> None:
    """Give a band's unused texels the mean of used ones nearby, so that mipmaps blend in nothing foreign."""
    # The means are those of upright strips, one cell wide.
    sums = texels.sum(axis=0).reshape(-1, CELL, texels.shape[2]).sum(axis=1)
    counts = is_used.sum(axis=0).reshape(-1, CELL).sum(axis=1)
    used_strips = np.flatnonzero(counts)
    if not len(used_strips):
        return
    among_used = np.interp(np.arange(len(counts)), used_strips, np.arange(len(used_strips)))
    nearest = used_strips[among_used.round().astype(int)]
    means = np.repeat(sums[nearest] / counts[nearest, None], CELL, axis=0).astype(np.float32)
    np.copyto(texels, means, where=~is_used[..., None])
