"""The small operations that keep the GIL, against numpy's own."""

import numpy as np
import pytest

from karst.core.basics import arrays


@pytest.mark.parametrize("count", [1, 2, 7, 500])
def test_ranges_grids_and_tables_equal_numpy_s(count):
    x, y = np.random.default_rng(count).normal(size=(2, count))
    assert arrays.rectangle_round(x, y) == (x.min(), y.min(), x.max(), y.max())
    for own, expected in zip(arrays.grid_points(x, y[:3]), np.meshgrid(x, y[:3]), strict=True):
        np.testing.assert_array_equal(own, expected.ravel())
    (row, _) = table = arrays.filled(2, count, 0.0)
    assert not arrays.has_any(row)
    row[-1] = -1
    assert arrays.has_any(row)
    assert table.sum() == -1


def test_joined_records_equal_concatenated_ones():
    records = np.arange(12.0).view([("a", np.float64), ("b", np.float64, 2)])
    for parts in ([records[:1], records[:0], records[2:]], [records[:0]]):
        joined = arrays.joined_records(parts)
        assert joined.flags.writeable
        np.testing.assert_array_equal(joined, np.concatenate(parts))
