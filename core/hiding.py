"""Finds how much of a column's underground can be seen, so that the rest need not be meshed.

A column is meshed only above its floor. That lies under its open surface, its edits, all daylight in its
caves, and whatever is near a torch or an eye in a cave. A plug of dark rock fills the column below that.
"""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from .basics.limits import MAX_DISTANCE
from .chunks import Chunks
from .column_grid import ColumnKey
from .far import Shading
from .field.changes import Box, do_overlap
from .field.field import Field
from .light.lighting import Lighting
from .light.nodes import Nodes, lowest_open, lowest_shade
from .light.sky import SEARCH
from .mesh.grid import CHUNK

FLOOR_STEP = 4  # voxels. Floors lie in such steps, so that few edits move one.
TORCH_MARGIN = 16.0  # m past a torch's reach within which its cave shows
UNDERGROUND = 6.0  # m: an eye with no open air within this may see any cave
AT_A_MOUTH = 20.0  # m: an eye within this of daylight in a cave may look into that
LONG_CLIP_START = 2.0  # m: a view that clips more than this may cut the ground open
MOUTH_VIEW = np.array([[-64.0, -64, -32], [64, 64, 32]])  # m: the box round it in which caves then show
EVERYWHERE: Box = (-2 * MAX_DISTANCE,) * 3, (2 * MAX_DISTANCE,) * 3


class Sight(NamedTuple):
    """What a viewport or a render needs of the ground, apart from its levels of detail."""

    revealed: tuple[Box, ...] = ()  # all caves in these show
    past_daylight: float = 0.0  # m that caves go on at least, sideways, from where their daylight ends
    shading: Shading = Shading.BY_VERTICES  # of far ground


class Hiding:
    """Finds the floors of one field's columns."""

    def __init__(self, field: Field, chunks: Chunks, lighting: Lighting) -> None:
        self._field = field
        self._chunks = chunks
        self._lighting = lighting
        self.has_caves = bool(field.generator.bounds.cave_depth)
        self._daylight: dict[ColumnKey, float] = {}

    def revealed_to(self, eyes: np.ndarray) -> tuple[Box, ...]:
        """Return the boxes in which (n, 3) eyes may see caves that have no daylight."""
        if not self.has_caves:
            return ()
        boxes = []
        eyes = eyes[eyes[:, 2] < self._field.top(eyes[:, :2]) + AT_A_MOUTH]
        if len(eyes) and self._field.density(eyes).max() > 0:  # from inside rock, one looks through it
            return (EVERYWHERE,)
        for eye in eyes:
            if lowest_open(self._nodes_round(eye, UNDERGROUND), 0) == math.inf:
                return (EVERYWHERE,)
            if lowest_shade(self._nodes_round(eye, AT_A_MOUTH)) < math.inf:
                low, high = (eye + MOUTH_VIEW).tolist()
                boxes.append((tuple(low), tuple(high)))
        return tuple(boxes)

    def _nodes_round(self, point: np.ndarray, reach: float) -> Nodes:
        return self._lighting.lattice(0).nodes_in(
            (point - reach).tolist(), (point + reach).tolist(), is_exact=False
        )

    def floor(self, key: ColumnKey, sight: Sight) -> int | None:
        """Return the z under which nothing of a column can be seen, in its voxels, or None if all can."""
        if not self.has_caves or self._chunks.is_far(key.level):
            return None
        outline = self._chunks.outline(key)
        bounds = self._lighting.bounds(key, -math.inf, math.inf)
        crevices = SEARCH * self._lighting.lattice(key.level).spacing  # m that light reaches without a node
        heights = [outline.lowest_open - crevices]
        heights += [low[2] for low, high in sight.revealed if do_overlap((low, high), bounds)]
        torches = self._lighting.torch_light.touching([bounds], TORCH_MARGIN)
        heights += [torch.position[2] - torch.reach for torch in torches]
        level, x, y = key.at_least(0)  # finer levels are lit from level 0
        radius = round(sight.past_daylight / self._chunks.width(level))  # in columns
        for dx, dy in product(range(-radius, radius + 1), repeat=2):
            heights.append(self._lowest_daylight(ColumnKey(level, x + dx, y + dy)))

        # A floor one voxel over a chunk's top needs nothing of that chunk.
        voxel = self._chunks.voxel(key.level)
        floor = math.floor((min(heights) / voxel - 1) / FLOOR_STEP) * FLOOR_STEP + 1
        lowest_air, _ = outline.extent
        return floor if floor * voxel > lowest_air else None

    def _lowest_daylight(self, key: ColumnKey) -> float:
        """Return a height under all daylight in the caves of a column and close by, or infinity if none."""
        if (height := self._daylight.get(key)) is None:
            lattice = self._lighting.lattice(key.level)
            outline = self._chunks.outline(key)
            search = SEARCH * lattice.spacing  # a crevice has light this far from a node
            low, high = self._lighting.bounds(key, *outline.extent, search)
            nodes = lattice.nodes_in(low, high)
            # Open air that is lower than the land is a cave without a roof.
            own_open = lowest_open(nodes, SEARCH + lattice.max_steps)
            unroofed = own_open if own_open < outline.lowest_open else math.inf
            height = self._daylight[key] = min(lowest_shade(nodes), unroofed) - search
        return height

    def plug(self, key: ColumnKey, floor: int | None) -> Box | None:
        """Return the box that fills a column under its floor, if it has one.

        It reaches to the column's outermost samples, so the tunnels of its neighbours run into it.
        """
        if floor is None:
            return None
        voxel = self._chunks.voxel(key.level)
        west, south = ((place * CHUNK - 1 + self._chunks.style.offset) * voxel for place in (key.x, key.y))
        width = (CHUNK + 1) * voxel
        lowest_air, _ = self._chunks.outline(key).extent
        bottom = min(lowest_air, floor * voxel) - voxel
        return (west, south, bottom), (west + width, south + width, floor * voxel)
