import numpy as np
import pytest

import references
from karst.core.basics import noise


def test_points_match_the_reference():
    points = np.random.default_rng(1).uniform(-1e5, 1e5, (200, 3))
    expected = [references.gradient_noise(5, point) for point in points]
    assert np.std(expected) > 0.1
    np.testing.assert_allclose(noise.noise3_points(5, *points.T.copy(), noise.VALUE), expected, atol=2e-6)


@pytest.mark.parametrize("part", [noise.VALUE, noise.ALONG_X, noise.ALONG_Y, noise.ALONG_Z])
@pytest.mark.parametrize("step", [0.09, 0.7, 2.3])
def test_a_grid_equals_its_points_exactly(part, step):
    xs, ys, zs = (start + step * np.arange(count) for start, count in ((-1.3, 19), (1e5, 7), (-0.4, 11)))
    z, y, x = (axis.ravel() for axis in np.meshgrid(zs, ys, xs, indexing="ij"))
    np.testing.assert_array_equal(
        noise.noise3_grid(3, xs, ys, zs, part).ravel(), noise.noise3_points(3, x, y, z, part)
    )


@pytest.mark.parametrize("axis", range(3))
def test_derivatives_match_differences(axis):
    points, step = np.random.default_rng(2).uniform(-9, 9, (3, 500)), np.eye(3)[:, axis, None] * 1e-3
    ahead, behind = (noise.noise3_points(1, *(points + shift), noise.VALUE) for shift in (step, -step))
    np.testing.assert_allclose(noise.noise3_points(1, *points, axis), (ahead - behind) / 2e-3, atol=5e-3)
