"""Bakes a shell's textures. A texel shows the nearest point of the full mesh, so simplifying loses little."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..basics import workers
from ..basics.errors import KarstError
from ..basics.jobs import Steps
from ..basics.limits import MAX_TEXTURE_SIZE
from ..mesh.attributes import BURIED
from ..mesh.block_materials import ROCK
from ..mesh.nearest import TriangleTree
from ..shading.materials import MATERIALS
from ..shading.points import DEPTH, NORMAL, PAINT, POSITION, SKY, Looks, Values, table_on_triangles
from .atlas import Atlas, make_atlas
from .ground import Lattice
from .shell import WALL, Shell, unit
from .texels import SRGB_BYTES, Texels, fill_gaps, find_texels, write_texels

BAND = 16  # rows that one thread takes at a time
SHARP_COSINE = 0.5  # between a face and its corner's normal. With less, a coarse level's corner is flat.
CREASE_COSINE = 0.98  # likewise for jointed rock. Other corners keep one normal, which saves vertices.
UNWRAP_TRIES = 3
SHRINK_MARGIN = 0.9  # the share of the largest texture that the next try aims for


class Textures(NamedTuple):
    """The three pictures of one mesh, as bytes indexed [y, x, channel] from the bottom row."""

    color: np.ndarray  # sRGB
    normal: np.ndarray  # tangent space, with green up
    orm: np.ndarray  # occlusion, roughness and metalness, which is 0


def corner_normals(shell: Shell, lattice: Lattice, *, is_coarse: bool) -> np.ndarray:
    """Return the (m, 3, 3) normals of the faces' corners, in the file's space.

    Walls and blocks are flat, and so are the sharp edges of jointed rock and of a coarse level.
    """
    normals = lattice.file_space.normals_to_file(shell.values["normal"])
    flat = unit(shell.areas()).astype(np.float32)[:, None]
    smooth = unit(normals).astype(np.float32)[shell.triangles]
    is_blocks = ~normals.any()  # their vertices have no normals
    is_flat = ((shell.kinds == WALL) | is_blocks)[:, None]
    cosines = (flat * smooth).sum(axis=2)
    if is_coarse:
        is_flat = is_flat | (cosines < SHARP_COSINE)
    if "jointed" in shell.values:
        is_flat = is_flat | ((shell.values["jointed"][shell.triangles, 0] > 0.5) & (cosines < CREASE_COSINE))
    return np.where(is_flat[..., None], flat, smooth)


class FullMesh:
    """The ground before it was simplified, in which texels look up what they show."""

    def __init__(self, shell: Shell, lattice: Lattice, materials: Looks) -> None:
        self.shell = shell
        self.lattice = lattice
        self.materials = materials

    @cached_property
    def tree(self) -> TriangleTree:
        """The tree that finds its nearest points."""
        return TriangleTree.build(self.shell.points, self.shell.triangles)

    @cached_property
    def _values(self) -> Values:
        """What its points carry for the shading rules. The occlusion travels in place of the position."""
        values = self.shell.values
        paint = values["paint"] if "paint" in values and not self.materials.block_size else np.empty((0, 0))
        occlusion = np.repeat(values["occlusion"], 3, axis=1)
        parts = occlusion, values["normal"], values["marks"], values["depth"], values["sky"], paint
        return Values(*(np.ascontiguousarray(part, np.float32) for part in parts))

    def sample(self, texels: Texels, is_wall: np.ndarray, *, are_own: bool) -> tuple[np.ndarray, np.ndarray]:
        """Return the shading rules' table for some texels, and their (n, 2) sky light and occlusion.

        A texel on a wall is cut rock, in full light. The others take the values of this mesh's nearest point.
        `are_own` says that the texels' faces are this mesh's, which saves looking for those.
        """
        shell = self.shell
        file_space = self.lattice.file_space
        faces, weights = texels.faces, texels.weights
        if not are_own:
            rows = np.flatnonzero(~is_wall) if is_wall.any() else slice(None)
            faces, weights = np.zeros_like(faces), np.zeros_like(weights)
            faces[rows], weights[rows] = self.tree.nearest(texels.places[rows])
        table = table_on_triangles(self._values, shell.triangles.take(faces, axis=0), weights)
        if self.materials.block_size:
            table[:, NORMAL] = unit(file_space.normals_to_terrain(shell.faces(faces).areas()))
        elif "jointed" in shell.values:
            jointed = (shell.values["jointed"][shell.triangles[faces], 0] * weights).sum(
                axis=1, keepdims=True
            )
            flat = unit(file_space.normals_to_terrain(shell.faces(faces).areas()))
            table[:, NORMAL] = unit(table[:, NORMAL] * (1 - jointed) + flat * jointed)
        table[is_wall] = 0
        table[is_wall, NORMAL] = unit(file_space.normals_to_terrain(texels.normals[is_wall]))
        table[is_wall, DEPTH] = BURIED
        light = table[:, [SKY, POSITION.start]]
        light[is_wall] = table[is_wall, SKY] = 1
        table[:, POSITION] = self.lattice.to_terrain(texels.places)
        if self.materials.block_size:  # a block counts as painted all over with its material
            kinds = np.where(is_wall, ROCK, shell.kinds[faces])
            table = np.hstack([table[:, :PAINT], np.eye(len(MATERIALS))[kinds]])
        return table, np.ascontiguousarray(light)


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
        self._textures = np.empty((len(Textures._fields), height, width, 3), np.uint8)
        self._mesh = tuple(map(np.ascontiguousarray, (shell.points, shell.triangles, normals)))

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
        yield from workers.in_steps(self._paint, bands)
        return Textures(*self._textures)

    def _paint(self, band: range) -> None:
        """Paint some rows of all three textures."""
        shell = self._shell
        full = self._full
        owners = self.atlas.owners(band)
        texels = find_texels(owners, band.start, self.atlas.texels, self._mesh)
        is_wall = shell.kinds[texels.faces] == WALL
        table, light = full.sample(texels, is_wall, are_own=shell is full.shell)
        looks = full.materials.rows_at(table, 1 / self.density)
        if self.prebaked is not None:
            x, y = texels.places_in_band[~is_wall].T
            looks[~is_wall] = self.prebaked[y + band.start, x]

        normals_to_file = full.lattice.file_space.normals_to_file(np.eye(3)).T.copy()
        painted = np.empty((len(Textures._fields), *owners.shape, 3), np.uint8)
        write_texels(
            texels, looks, light, (np.ascontiguousarray(self.atlas.ups), normals_to_file, SRGB_BYTES), painted
        )
        for texture in painted:
            fill_gaps(texture, owners)
        self._textures[:, band.start : band.stop] = painted
