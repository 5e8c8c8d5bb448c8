"""Random rasters give their true metres, whatever their coordinate system, units and codec."""

import numpy as np
import pytest
import rasterio
import rasterio.warp

from karst import api
from maps import raster

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

US_FOOT = 1200 / 3937
EARTH, MARS, MOON = (6378137, 1 / 298.257223563), (3396190, 0), (1737400, 0)
# A system, its planet's own longitudes and latitudes, that planet's radius and flattening, and a place.
SYSTEMS = [
    ("EPSG:32611", "EPSG:4326", EARTH, (-117, 37)),
    ("EPSG:32733", "EPSG:4326", EARTH, (15, -20)),
    ("EPSG:2227", "EPSG:4269", EARTH, (-120.5, 37.5)),  # in US feet
    ("EPSG:2222", "EPSG:4269", EARTH, (-110.17, 33)),  # in feet
    ("EPSG:4326", "EPSG:4326", EARTH, (8, 61)),
    ("EPSG:4807", "EPSG:4275", EARTH, (2.3, 46)),  # in grads
    ("EPSG:3857", "+proj=longlat +R=6378137", (6378137, 0), (8, 61)),
    ("EPSG:3395", "EPSG:4326", EARTH, (100, -50)),
    ("EPSG:3031", "EPSG:4326", EARTH, (115, -80)),  # polar, with north far from its grid's
    ("EPSG:3035", "EPSG:4258", EARTH, (28, 68)),
    ("EPSG:2053", "EPSG:4148", EARTH, (29, -26)),  # runs west and south
    ("EPSG:6933", "EPSG:4326", EARTH, (10, 60)),  # of equal areas
    ("ESRI:54008", "EPSG:4326", EARTH, (60, 45)),  # sinusoidal, which slants
    ("IAU_2015:49900", "IAU_2015:49900", MARS, (137, -35)),
    ("IAU_2015:49910", "IAU_2015:49900", MARS, (30, 50)),
    ("IAU_2015:30135", "IAU_2015:30100", MOON, (40, -84)),
]
UNITS = {"metre": 1, "ft": 0.3048, "US survey foot": US_FOOT, "cm": 0.01, "km": 1000}


def east_and_north(longitudes, latitudes, middle, planet):
    """In metres from the middle, on the plane that touches the planet there."""

    def in_space(longitude, latitude):
        longitude, latitude, squared = (
            np.radians(longitude),
            np.radians(latitude),
            planet[1] * (2 - planet[1]),
        )
        radius = planet[0] / np.sqrt(1 - squared * np.sin(latitude) ** 2)
        level = radius * np.cos(latitude)
        return np.stack(
            [level * np.cos(longitude), level * np.sin(longitude), radius * (1 - squared) * np.sin(latitude)],
            -1,
        )

    offsets, (longitude, latitude) = in_space(longitudes, latitudes) - in_space(*middle), np.radians(middle)
    east = -np.sin(longitude), np.cos(longitude), 0
    north = -np.sin(latitude) * np.cos(longitude), -np.sin(latitude) * np.sin(longitude), np.cos(latitude)
    return offsets @ east, offsets @ north


def slope(east, north):
    return 0.3 * east + 0.1 * north


@pytest.mark.parametrize("seed", range(3 * len(SYSTEMS)))
def test_random_rasters_give_their_true_metres(seed, tmp_path):
    random = np.random.default_rng(seed)
    crs, degrees, planet, middle = SYSTEMS[seed % len(SYSTEMS)]
    (x,), (y,) = rasterio.warp.transform(degrees, crs, [middle[0]], [middle[1]])
    system = rasterio.CRS.from_string(crs)
    cell = random.uniform(10, 14, 2) / system.units_factor[1] / (planet[0] if system.is_geographic else 1)
    rows, columns = random.integers(100, 130, 2).tolist()
    flips = random.choice([1, 1, -1], 2) * (1, -1)
    transform = (
        rasterio.Affine.translation(x, y)
        * rasterio.Affine.rotation(random.choice([0, random.uniform(-180, 180)]))
        * rasterio.Affine.scale(*cell * flips)
        * rasterio.Affine.translation(-columns / 2, -rows / 2)
    )
    row, column = np.indices((rows, columns)).reshape(2, -1) + 0.5
    places = rasterio.warp.transform(crs, degrees, *transform * (column, row))
    base = random.uniform(-3000, 3000)
    metres = base + slope(*east_and_north(*np.array(places), middle, planet)).reshape(rows, columns)

    unit, kind = random.choice(list(UNITS)), random.choice(["int16", "uint16", "int32", "float32", "float64"])
    scale, offset = (
        (1, 0) if "float" in kind else (0.05 / UNITS[unit], (base - 1000 * (kind != "int16")) / UNITS[unit])
    )
    stored = (metres / UNITS[unit] - offset) / scale
    stored = (stored if "float" in kind else stored.round()).astype(kind)
    is_void, voids = np.hypot(row - rows / 2, column - columns / 2).reshape(rows, columns) < 1.5, seed % 3
    stored[is_void] = no_data = {"int16": -32768, "uint16": 0}.get(kind, -88888)
    options = {"compress": random.choice(["none", "lzw", "deflate", "zstd", "lzma", "lerc", "packbits"])}
    options |= {"tiled": True, "blockxsize": 32, "blockysize": 48} if random.integers(2) else {}
    options |= {"nodata": no_data} if voids != 1 else {}
    with raster(tmp_path / "a.tif", stored, crs, transform, **options) as file:
        file.units, file.scales, file.offsets = [unit], [scale], [offset]
        if voids == 1:
            file.write_mask(~is_void)

    terrain = api.import_heightmap(tmp_path / "a.tif")
    points = random.uniform(-130, 130, (200, 2))
    points = points[np.hypot(*points.T) > 70]
    # Survey grids keep their own metres, which are within 0.04% here.
    np.testing.assert_allclose(terrain.height(points), base + slope(*points.T), atol=0.12)
    assert terrain.height([(0, 0)])[0] == pytest.approx(base, abs=2)
    assert "taken to be" not in terrain.layers[0].notes
