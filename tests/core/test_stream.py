import math

import numpy as np
import pytest

from fields import FLAT, alpine, entrance, stroked
from karst.core import plan, workers
from karst.core.columns import Pipeline
from karst.core.stream import Extent, Stream

EXTENT = Extent(1.0, 3, 2000.0)


def standing_at(x, y, z=2.0):
    return plan.View((x, y, z), (0.0, 1.0, 0.0))


def filled(field, view, extent=EXTENT):
    stream = Stream(field, extent, view)
    stream.work(math.inf)
    assert not stream.waiting
    return stream


def test_columns_arrive_nearest_first_and_leave_behind_the_view():
    stream = Stream(FLAT, EXTENT, standing_at(1000.0, -500.0))
    stream.work(0)
    assert 0 < len(stream.columns) <= workers.THREADS
    while stream.waiting:
        stream.work(0)
    distances = [math.hypot((x + 0.5) * 32 - 1000, (y + 0.5) * 32 + 500) for _, x, y in stream.columns]
    assert distances == sorted(distances)
    assert len(distances) == pytest.approx(math.pi * 9, abs=3)
    stream.follow(FLAT, EXTENT, standing_at(0.0, 0.0))
    assert not stream.columns
    assert stream.rings.origin == (0, 0, 0)


def test_rings_are_rebuilt_only_when_their_snapped_centre_moves():
    stream = filled(FLAT, standing_at(0.0, 0.0))
    rings = stream.rings
    stream.follow(FLAT, EXTENT, standing_at(30.0, -30.0))
    assert stream.rings is rings
    stream.follow(FLAT, EXTENT, standing_at(34.0, -30.0))
    assert stream.rings.origin == (64, 0, 0)


@pytest.mark.parametrize(
    "view",
    [
        plan.View((0.0, 0.0, 1500.0), (0.8, 0.0, -0.6)),
        plan.View((1000.0, 0.0, 750.0), (0.8, 0.0, -0.6), perspective=False),
        plan.View((1400.0, 0.0, 20.0), (0.99944, 0.0, -0.03331), orbit_distance=600.0),
    ],
    ids=["high", "orthographic", "zoomed out"],
)
def test_the_ground_looked_at_gets_detail(view):
    assert (0, 2000 // 32, 0) in filled(FLAT, view).columns


@pytest.mark.parametrize("voxel", [0.5, 1.0, 1.3])
def test_edits_and_their_undo_give_exactly_a_fresh_build(voxel):
    history, random = [alpine()], np.random.default_rng(2)
    mouth, extent = entrance(history[0]), EXTENT._replace(voxel_size=voxel)
    stream = filled(history[0], standing_at(*mouth.tolist()), extent)
    for brush, radius, height in (("dig", 3, 0), ("build", 12, 60), ("dig", 1, 5), ("dig", 6, -70)):
        history.append(
            stroked(history[-1], brush, mouth + random.uniform(-15, 15, (2, 3)) + (0, 0, height), radius)
        )
    for field in [*history[1:], history[1]]:
        stream.follow(field, extent, stream.view)
        fresh = {key: Pipeline(field, voxel).column(key).mesh for key in stream.columns}
        for key, column in stream.columns.items():  # at once, so that no crack shows
            np.testing.assert_array_equal(column.mesh.positions, fresh[key].positions)
        stream.work(math.inf)
        for key, column in stream.columns.items():
            np.testing.assert_array_equal(column.mesh.light.colours, fresh[key].light.colours)


def test_an_edit_leaves_distant_columns_alone():
    stream = filled(FLAT, standing_at(0.0, 0.0))
    before = dict(stream.columns)
    stream.follow(stroked(FLAT, "dig", [(8, 8, -4)], 3), EXTENT, stream.view)
    stream.work(math.inf)
    assert 0 < sum(stream.columns[key] is not column for key, column in before.items()) <= 9


def test_a_failing_job_is_raised_to_the_caller():
    with pytest.raises(ZeroDivisionError):
        workers.run(lambda number: 1 / number, [1, 2, 0, 3])
