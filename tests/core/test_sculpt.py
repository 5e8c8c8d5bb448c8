import zlib
from dataclasses import replace

import numpy as np
import pytest

from fields import FLAT, alpine, stroked
from karst.core.basics.errors import KarstError
from karst.core.layers import brick_codec
from karst.core.layers.bricks import UNTOUCHED
from references import distance_to_path

POINTS = np.random.default_rng(0).uniform(-22, 22, (20000, 3))


@pytest.mark.parametrize("seed", range(4))
def test_strokes_match_exact_solid_geometry(seed):
    random, field = np.random.default_rng(seed), alpine()
    expected = field.density(POINTS)
    for brush in random.choice(["dig", "build"], 6):
        path, radius = random.uniform(-16, 16, (3, 3)), random.uniform(3, 8)
        field, outside = stroked(field, brush, path, radius), distance_to_path(POINTS, path) - radius
        expected = np.minimum(expected, outside) if brush == "dig" else np.maximum(expected, -outside)
    error = np.abs(field.density(POINTS) - expected.clip(-4, 4))
    assert np.percentile(error, 95) < 0.1
    assert error.max() < 0.87  # half a cell's diagonal, at a crease


@pytest.mark.parametrize("strength", [0.0, 0.25, 0.5, 1.0])
def test_strength_is_the_share_of_the_radius_that_goes(strength):
    field = stroked(FLAT, "dig", [(0, 0, 0)], 12, strength)
    assert field.density(np.array([[0, 0, -12 * strength]]))[0] == pytest.approx(0, abs=0.02)
    assert field.density(np.array([[12.5, 0, -0.05]]))[0] > 0


def test_a_new_seed_leaves_the_tunnel_and_no_old_rock():
    path = [(-15, 0, 0), (15, 0, 0)]
    moved = replace(alpine(3), sculpt=stroked(alpine(7), "dig", path, 4).sculpt)
    outside = distance_to_path(POINTS, path) - 4
    assert moved.density(POINTS[outside < -0.2]).max() < 0
    np.testing.assert_array_equal(
        moved.density(POINTS[outside > 0.2]) > 0, alpine(3).density(POINTS[outside > 0.2]) > 0
    )


def test_storage_follows_the_volume_and_not_the_stroke_count():
    once = stroked(FLAT, "dig", [(8, 8, -8)], 3)
    assert list(once.sculpt) == [(0, 0, -1)]
    assert [channel.size for channel in once.sculpt[0, 0, -1]] == [1, 1, 17**3] + [1] * 11
    assert stroked(once, "dig", [(8, 8, -8)], 3).sculpt is once.sculpt
    assert len(list(stroked(FLAT, "dig", [(0, 0, 0), (1000, 1000, 0)], 2).sculpt)) < 500


def test_an_absurd_stroke_is_refused():
    with pytest.raises(KarstError, match="too large"):
        stroked(FLAT, "dig", [(0, 0, 0), (1e7, 0, 0)], 100)


def test_bricks_come_back_from_bytes_exactly():
    sculpt = stroked(stroked(FLAT, "dig", [(1, 2, 3)], 5.3), "build", [(4, 4, 0)], 3.1, 0.6).sculpt
    for key in sculpt:
        for before, after in zip(
            sculpt[key], brick_codec.decode(brick_codec.encode(sculpt[key])), strict=True
        ):
            np.testing.assert_array_equal(before, after)


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"not zlib",
        brick_codec.encode(UNTOUCHED)[:-3],
        zlib.compress(b"\x01" + bytes(8)),
        zlib.compress(bytes(10_000_000)),
        zlib.compress(b"\xff" * 8),
    ],
    ids=["empty", "foreign", "cut", "short", "bomb", "unknown channels"],
)
def test_damaged_bytes_are_refused(data):
    with pytest.raises(KarstError):
        brick_codec.decode(data)
