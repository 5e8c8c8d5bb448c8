"""A second generator that knows nothing of the first: a tilted plain with a lake and one more attribute."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from karst.core import landform
from karst.core.generators.generator import Bounds, FarLand, Generator, GridSampler, Landmark, Survey
from karst.core.generators.relief import Relief
from karst.core.generators.surface import Surface
from karst.core.mesh.attributes import ATTRIBUTES, Attribute

VERSION = 99
SLOPE, LAKE_LEVEL = 0.25, 3.0
UNDERSTATEMENT = np.float32(0.5)
LANDMARK = Landmark(np.array([100.0, 0.0, 60.0]), np.pi, 80.0)


class Plain(NamedTuple):
    """Its fields are named like settings that a terrain already has."""

    seed: int = 0
    hill_height: float = 0.0  # at the origin


def install(monkeypatch):
    monkeypatch.setitem(landform.VERSIONS, VERSION, landform.Version(Plain, Toy, (Plain(),)))
    monkeypatch.setitem(ATTRIBUTES, "wetness", Attribute(1, ("wetness",), np.float32, buried=-1.0))


def _density(heights, z, limit):
    return ((heights - z.astype(np.float32)) * UNDERSTATEMENT).clip(-limit, limit).astype(np.float32)


class Sampler(GridSampler):
    def __init__(self, heights, limit):
        self.heights, self.limit = heights, np.float32(limit)
        self.spans = [(heights.min() - limit / UNDERSTATEMENT, heights.max() + limit / UNDERSTATEMENT)]

    def carved(self, zs, *, remember=False):
        return _density(self.heights, zs[:, None, None], self.limit)

    uncarved = carved

    def vertex_attributes(self, corner, voxel, vertices):
        return {
            "depth": np.zeros(len(vertices), np.float32),
            "marks": np.zeros((len(vertices), 3), np.float32),
            "wetness": ((vertices[:, 1] + corner[1]) * voxel).astype(np.float32),  # its own y
        }


class PlainSurvey(Survey):
    def take(self, rows):
        return PlainSurvey(Surface(*(part[rows] for part in self.surface)), ())

    def sample_points(self, points, limit):
        values = _density(self.surface.height, points[2], limit)
        return values, values.copy()

    def grid_sampler(self, xs, ys, limit):
        return Sampler(self.surface.height.reshape(len(ys), len(xs)), limit)


@dataclass(frozen=True)
class Toy(Generator):
    settings: Plain
    bounds = Bounds(rise=50.0)
    has_water = True

    @property
    def seed(self):
        return self.settings.seed

    def relief(self, x, y):
        relief = Relief.level(len(x))
        relief.height[:] = self.settings.hill_height + SLOPE * x.clip(-100, 100)
        return relief

    def surface(self, relief, stencils):
        surface = Surface(*np.zeros((len(Surface._fields), len(stencils.centres)), np.float32))
        surface.height[:] = relief.height[stencils.centres]
        return surface

    def survey(self, relief_at, stencils, far_voxel=0.0):
        return PlainSurvey(self.surface(relief_at(stencils.x, stencils.y), stencils), ())

    def far_land(self, relief_at, xs, ys, far_voxel):
        heights = relief_at(*(each.ravel() for each in np.meshgrid(xs, ys))).height.reshape(len(ys), len(xs))
        return FarLand(heights, np.zeros((3, *heights.shape), np.float32), is_plain=True)

    def settings_without(self, *, islands=False, caves=False):
        return self.settings

    def water_levels(self, x, y, least_half_width=0.0):
        return np.where(abs(y) <= 20, LAKE_LEVEL, np.nan)

    def landmarks(self, ground):
        yield [LANDMARK]
