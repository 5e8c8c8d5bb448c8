"""The slow, obvious back end for the shading rules, in numpy.

For n points, a number is an (n, 1) array and a vector an (n, 3) array.
"""

import numpy as np

from karst.core.shading.maths import BOX_BLEND
from karst.core.shading.pictures import own_picture


def _dot(a, b):
    return np.multiply(a, b).sum(axis=1, keepdims=True)


OPERATIONS = {
    "min": np.minimum,
    "max": np.maximum,
    "abs": np.abs,
    "floor": np.floor,
    "fract": lambda a: a % 1,
    "greater": lambda a, b: np.greater(a, b).astype(float),
    "random": lambda cells: np.sin(_dot(cells % 4093, (17.31, 71.93, 43.57))) * 9631.7 % 1,
    "sin": np.sin,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "dot": _dot,
    "cross": np.cross,
    "normalize": lambda a: a / np.linalg.norm(a, axis=-1, keepdims=True),
}


def _bilinear(texels, u, v):
    size = len(texels)
    (x, across), (y, up) = (np.divmod(each * size - 0.5, 1) for each in (u, v))

    def texel(dx, dy):
        return texels[((y + dy) % size).astype(int)[:, 0], ((x + dx) % size).astype(int)[:, 0]]

    lower, upper = (texel(0, dy) * (1 - across) + texel(1, dy) * across for dy in (0, 1))
    return lower * (1 - up) + upper * up


def _dominance(a, b):
    share = (abs(a) + 1e-9) / (abs(a) + abs(b) + 2e-9)
    return ((share - (1 - BOX_BLEND) / 2) / BOX_BLEND).clip(0, 1)


class Arrays:
    """Computes for the points that have these (n, 3) normals. `boxed` averages over `footprint` metres."""

    def __init__(self, normals, footprint=0.0, pictures=None):
        self.normals, self.footprint, self.pictures = np.array(normals, float), footprint, pictures or {}

    def apply(self, operation, *operands):
        return OPERATIONS[operation](*operands)

    def ramp(self, start, end, value):
        share = ((np.reshape(value, (-1, 1)) - start) / (end - start)).clip(0, 1)
        return share * share * (3 - 2 * share)

    def mix(self, low, high, share):
        return np.subtract(high, low) * share + low

    def vector(self, x, y, z):
        return np.hstack([np.zeros((len(self.normals), 1)) + part for part in (x, y, z)])

    def parts(self, vector):
        return np.hsplit(vector, 3)

    def flat(self, picture, place):
        return _bilinear(own_picture(picture).level(0), *self.parts(place)[:2])

    def boxed(self, picture, position, tiling):
        mipmaps = self.pictures.get(picture) or own_picture(picture)
        texels = mipmaps.level(mipmaps.level_for(self.footprint / tiling))
        (x, y, z), (nx, ny, nz) = self.parts(position / tiling), self.parts(self.normals)
        east = _dominance(nx, ny) * (1 - _dominance(nz, nx))
        north = _dominance(ny, nz) * (1 - _dominance(nx, ny))
        top = _dominance(nz, nx) * (1 - _dominance(ny, nz))
        return (
            east * _bilinear(texels, np.where(nx < 0, -y, y), z)
            + north * _bilinear(texels, np.where(ny < 0, x, -x), z)
            + top * _bilinear(texels, np.where(nz < 0, y, -y), x)
        ) / (east + north + top)

    def group(self, name, rule, arguments):
        return rule(self, *arguments)
