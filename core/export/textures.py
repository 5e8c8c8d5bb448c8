"""Bakes a shell's textures. A texel shows the nearest point of the full mesh, so simplifying loses little."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..basics import workers
from ..basics.errors import KarstError
from ..basics.jobs import Steps
from ..basics.limits import MAX_TEXTURE_SIZE
from ..basics.transfer import linear_to_srgb
from ..mesh.attributes import BURIED
from ..mesh.block_materials import ROCK
from ..mesh.nearest import TriangleTree
from ..shading.cover import ShadedPoint
from ..shading.ground import GroundLook
from ..shading.materials import MATERIALS
from .atlas import CELL, Atlas, unwrapped
from .ground import Lattice
from .looks import MaterialSettings
from .shell import WALL, Shell, unit

BAND, BATCH = 32, 12_000  # rows for one job, and texels that are shaded at once
SHARP = 0.5  # the cosine between a face and its corner's normal
CAVE_GLOW = 0.02  # the least that the occlusion channel leaves of an engine's ambient light


class Textures(NamedTuple):
    """Bytes indexed [y, x, channel], from the bottom row."""

    color: np.ndarray  # sRGB
    normal: np.ndarray  # tangent space, with green up
    orm: np.ndarray  # occlusion, roughness and no metal


def corner_normals(shell: Shell, lattice: Lattice, *, is_coarse: bool) -> np.ndarray:
    """(m, 3, 3) in the file's space. Walls and blocks are flat, and so are a coarse level's sharp crests."""
    normals = lattice.frame.normals_to_file(shell.values["normal"])
    is_flat = (shell.kinds == WALL) | ~normals.any()
    flat, smooth = (
        unit(shell.areas()).astype(np.float32)[:, None],
        unit(normals).astype(np.float32)[shell.triangles],
    )
    is_sharp = is_coarse and (flat * smooth).sum(axis=2) < SHARP
    return np.where((is_flat[:, None] | is_sharp)[..., None], flat, smooth)


def _mixed(weights: np.ndarray, corners: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ijk->ik", weights, corners)


class Original:
    """The full mesh, to look things up in."""

    def __init__(self, shell: Shell, lattice: Lattice, materials: MaterialSettings) -> None:
        self.shell, self.lattice, self.materials = shell, lattice, materials

    @cached_property
    def tree(self) -> TriangleTree:
        return TriangleTree.build(self.shell.points, self.shell.triangles)

    def spots(
        self, places: np.ndarray, walls: np.ndarray, facing: np.ndarray, known: tuple | None
    ) -> tuple[ShadedPoint, np.ndarray | None, np.ndarray]:
        """With their paint and occlusion, for places in steps. `walls` are cut rock, `facing` some way.

        Faces and weights may be `known`, which saves looking for them.
        """
        shell, frame, count = self.shell, self.lattice.frame, len(places)
        values = {name: np.zeros((count, held.shape[1])) for name, held in shell.values.items()}
        values["sky"][:], values["occlusion"][:], values["depth"][:] = 1, 1, BURIED
        values["normal"], kinds = frame.normals_to_terrain(facing), np.full(count, ROCK)
        if not walls.all():
            rows = np.flatnonzero(~walls) if walls.any() else slice(None)
            faces, weights = (part[rows] for part in known) if known else self.tree.nearest(places[rows])
            corners, kinds[rows] = shell.triangles[faces], shell.kinds[faces]
            for name in values.keys() - {"light", "weights"}:
                values[name][rows] = _mixed(weights, shell.values[name][corners])
            if self.materials.block_size:
                values["normal"][rows] = frame.normals_to_terrain(shell.faces(faces).areas())
        paint = np.eye(len(MATERIALS))[kinds] if self.materials.block_size else values.get("paint")
        position, normal = self.lattice.to_terrain(places), unit(values["normal"])
        return (
            ShadedPoint(position, normal, values["depth"], values["sky"], values["marks"]),
            paint,
            values["occlusion"],
        )


class TextureBaker:
    def __init__(self, shell: Shell, normals: np.ndarray, original: Original, density: float) -> None:
        """`density` is in texels for each metre. It gives way where the picture would be too large."""
        self._shell, self._original, self.density = shell, original, density
        self._normals = normals
        self.painted: np.ndarray | None = None  # [y, x] colour, normal and roughness, in place of the rules
        self.atlas = self._unwrapped()
        width, height = self.atlas.size
        self._textures = Textures(*np.empty((3, height, width, 3), np.uint8))

    def _unwrapped(self) -> Atlas:
        shell, per_metre = self._shell, self._original.lattice.steps_in(1)
        area = np.linalg.norm(shell.areas(), axis=1).sum() / per_metre**2
        self.density = min(self.density, MAX_TEXTURE_SIZE / np.sqrt(area + 1e-9))
        points, normals = shell.points - shell.points.min(axis=0), unit(self._normals.sum(axis=1))
        for _ in range(3):  # gutters do not shrink, so very many charts may never fit
            atlas = unwrapped(points * (self.density / per_metre), shell.triangles, normals)
            if max(atlas.size) <= MAX_TEXTURE_SIZE:
                return atlas
            self.density *= 0.9 * MAX_TEXTURE_SIZE / max(atlas.size)
        raise KarstError("The ground has too many faces for one texture. Export it as tiles")

    def steps(self) -> Steps[Textures]:
        """Paint the textures, and return them."""
        height = self.atlas.size[1]
        if self._shell is not self._original.shell:
            _ = self._original.tree  # once, before the threads ask for it
        bands = [range(start, min(start + BAND, height)) for start in range(0, height, BAND)]
        for done in range(0, len(bands), workers.THREADS):
            workers.run(self._paint, bands[done : done + workers.THREADS])
            yield done / len(bands)
        return self._textures

    def _paint(self, band: range) -> None:
        owners = self.atlas.owners(band)
        y, x = np.nonzero(is_used := owners >= 0)
        texels = np.zeros((*owners.shape, 9), np.float32)
        for start in range(0, len(x), BATCH):
            at = y[start : start + BATCH], x[start : start + BATCH]
            texels[at] = self._shaded(owners[at], at[1] + 0.5, at[0] + (band.start + 0.5))
        _fill_gaps(texels, is_used)
        for picture, channels in zip(self._textures, np.split(texels, 3, axis=2), strict=True):
            picture[band.start : band.stop] = channels.clip(0, 1) * 255 + 0.5

    def _shaded(self, faces: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        shell, original, corners = self._shell, self._original, self.atlas.texels[faces]
        (ax, bx, cx), (ay, by, cy) = corners[..., 0].T - x, corners[..., 1].T - y
        weights = np.column_stack([bx * cy - by * cx, cx * ay - cy * ax, ax * by - ay * bx])
        weights[abs(weights.sum(axis=1)) < 1e-6] = 1
        weights /= weights.sum(axis=1, keepdims=True)
        places = _mixed(weights, shell.points[shell.triangles[faces]])  # the gutter lies past the triangle
        weights = weights.clip(0)
        weights /= weights.sum(axis=1, keepdims=True)
        normals, known = (
            unit(_mixed(weights, self._normals[faces])),
            (faces, weights) if shell is original.shell else None,
        )
        spot, paint, occlusion = original.spots(places, shell.kinds[faces] == WALL, normals, known)
        seen = original.materials.look_at(spot, paint, 1 / self.density)
        if self.painted is not None:
            given = np.hsplit(self.painted[y.astype(int), x.astype(int)], [3, 6])
            is_wall = (shell.kinds[faces] == WALL)[:, None]
            seen = GroundLook(
                *(np.where(is_wall, own, other) for own, other in zip(seen, given, strict=True))
            )
        right, facing = (
            unit(np.cross(self.atlas.ups[faces], normals)),
            original.lattice.frame.normals_to_file(seen.normal),
        )
        tilt = np.column_stack(
            [np.einsum("ij,ij->i", facing, axis) for axis in (right, np.cross(normals, right), normals)]
        )
        tilt[:, 2] = tilt[:, 2].clip(0)
        openness = (spot.sky.clip(0) ** 1.5 * occlusion).clip(CAVE_GLOW)
        return np.hstack(
            [linear_to_srgb(seen.color), unit(tilt) / 2 + 0.5, openness, seen.roughness, 0 * openness]
        )


def _fill_gaps(texels: np.ndarray, is_used: np.ndarray) -> None:
    """With the mean of what is used beside them, so that mipmaps blend in nothing foreign."""
    sums, counts = (
        each.sum(axis=0).reshape(-1, CELL, *each.shape[2:]).sum(axis=1) for each in (texels, is_used)
    )
    if len(known := np.flatnonzero(counts)):
        nearest = known[np.interp(np.arange(len(counts)), known, np.arange(len(known))).round().astype(int)]
        means = np.repeat(sums[nearest] / counts[nearest, None], CELL, axis=0).astype(np.float32)
        np.copyto(texels, means, where=~is_used[..., None])
