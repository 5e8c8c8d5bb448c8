"""The tiles of a set become one map, and stamps that share an edge become one ground."""

import zipfile
from itertools import product

import bpy
import numpy as np
import pytest
import rasterio
import rasterio.warp

import scenes
from karst import api
from karst.scene.stored import snapshot
from maps import LAND, METRES, check, heights_of, png, raster

LEVELS = np.round(LAND * 65535)


def named_tiles(folder, name, *, shared, south_first=False):
    """Write three by two tiles of 20 cells a side, and one more if they share their edges."""
    return [
        png(
            folder / name.format(x=x, y=1 - y if south_first else y),
            LEVELS[20 * y : 20 * y + 20 + shared, 20 * x : 20 * x + 20 + shared],
        )
        for x, y in product(range(3), range(2))
    ]


@pytest.mark.parametrize("name", ["Isle_x{x}_y{y}.png", "Isle 2_y0{y}_x0{x}.png", "Isle-X1{x}Y{y}_20x20.png"])
@pytest.mark.parametrize(("shared", "south_first"), list(product((False, True), repeat=2)))
def test_tiles_by_their_names(name, shared, south_first, tmp_path):
    paths = named_tiles(tmp_path, name, shared=shared, south_first=south_first)
    terrain = api.import_heightmap(paths[::-1], (600, 400), (0, 200))
    check(terrain, LAND[: 40 + shared, : 60 + shared] * 200, (600, 400))
    assert terrain.object.name == name.partition("_")[0].partition("-")[0]
    assert "6 tiles were joined" in terrain.layers[0].notes


def test_a_missing_tile_is_filled_and_an_unclear_order_is_reported(tmp_path):
    paths = named_tiles(tmp_path, "a_x{x}_y{y}.png", shared=True)
    terrain = api.import_heightmap(paths[1:], 600, (0, 200))
    np.testing.assert_allclose(heights_of(terrain)[20:], LAND[20:] * 200, atol=0.02)
    assert "400 cells without data" in terrain.layers[0].notes

    islands = [png(tmp_path / f"b_x0_y{y}.png", np.pad([[top]], 2)) for y, top in enumerate((65535, 0))]
    terrain = api.import_heightmap(islands, 40, (0, 9))
    assert "y0 was taken to be in the north" in terrain.layers[0].notes
    assert terrain.height([(0, 20), (0, -20)]) == pytest.approx((9, 0), abs=0.01)
    terrain = api.import_heightmap(islands, 40, (0, 9), tile_order="south_first")
    assert terrain.height([(0, 20), (0, -20)]) == pytest.approx((0, 9), abs=0.01)


def test_srtm_tiles_across_the_date_line_selected_together_or_zipped(tmp_path):
    for name, left in (("S17E179.hgt", 0), ("S17W180.hgt", 30)):
        METRES[:31, left : left + 31].astype(">i2").tofile(tmp_path / name)
    files = [{"name": path.name} for path in tmp_path.iterdir()]
    assert bpy.ops.karst.import_heightmap(directory=str(tmp_path), files=files) == {"FINISHED"}
    check(api.get_terrain(), METRES[:31], (213_528, 110_664), 0.1)
    with zipfile.ZipFile(tmp_path / "both.zip", "w") as archive:
        for file in files:
            archive.write(tmp_path / file["name"], file["name"])
    check(api.import_heightmap(tmp_path / "both.zip"), METRES[:31], (213_528, 110_664), 0.1)


def geotiff_tile(path, crs, west, north, cell, side, height_at):
    transform = rasterio.Affine(cell, 0, west, 0, -cell, north)
    row, column = np.indices((side, side)) + 0.5
    raster(path, height_at(*transform * (column, row)).astype("f4"), crs, transform).close()
    return path


def test_geotiffs_that_overlap_and_differ_in_their_cells_and_systems(tmp_path):
    (west,), (north,) = np.round(rasterio.warp.transform("EPSG:4326", "EPSG:32632", [11.99], [47]), -1)

    def plane(x, y):
        return 0.1 * (x - west) + 0.05 * (y - north)

    def plane_in_zone_33(x, y):
        return plane(
            *np.reshape(rasterio.warp.transform("EPSG:32633", "EPSG:32632", x.flat, y.flat), (2, *x.shape))
        )

    (left,), (top,) = rasterio.warp.transform("EPSG:32632", "EPSG:32633", [west + 900], [north])
    paths = [
        geotiff_tile(tmp_path / "a.tif", "EPSG:32632", west, north, 10, 50, plane),
        geotiff_tile(tmp_path / "b.tif", "EPSG:32632", west + 480, north, 10, 50, plane),
        geotiff_tile(tmp_path / "c.tif", "EPSG:32632", west, north - 500, 25, 20, plane),
        geotiff_tile(tmp_path / "d.tif", "EPSG:32633", left, top, 10, 50, plane_in_zone_33),
    ]
    terrain = api.import_heightmap(paths)
    layer = terrain.layers[0]
    corner = np.array([-layer.width / 2 - 5, layer.length / 2 + 5])
    top_edge = layer.length + 10 - 1000  # d.tif is turned, and reaches that much further north
    for line, error in (
        (np.linspace((30, -250), (1300, -250)), 0.02),
        (np.linspace((250, -30), (250, -950)), 0.7),
    ):
        found = terrain.height(corner + line - (0, top_edge))
        np.testing.assert_allclose(found, plane(*np.add(line, (west, north)).T), atol=error)
    other = api.import_heightmap(paths[::-1])
    np.testing.assert_array_equal(heights_of(other), heights_of(terrain))


def test_files_that_are_no_set_are_refused(tmp_path):
    def tile(name, west, cell=10):
        return geotiff_tile(tmp_path / name, "EPSG:32632", west, 5e6, cell, 20, lambda x, _: x * 0)

    first, picture = tile("a.tif", 5e5), png(tmp_path / "a_x0_y0.png", LEVELS)
    (tmp_path / "a_x1_y1.png").write_bytes(picture.read_bytes()[:-40])
    for paths, cause in (
        ([first, tile("far.tif", 5.1e5)], "'far.tif' is no neighbour"),
        ([first, tile("twin.tif", 5e5)], "'a.tif' and 'twin.tif' cover the same ground"),
        ([first, tile("vast.tif", 5e5, 9000)], "too large"),
        ([first, picture], "'a_x0_y0.png' has no coordinates"),
        ([picture, png(tmp_path / "b.png", LEVELS)], "no names that tell"),
        ([picture, png(tmp_path / "b_x0_y0.png", LEVELS)], "are the same tile"),
        ([picture, png(tmp_path / "a_x1_y0.png", LEVELS[1:])], "sizes differ"),
        ([picture, png(tmp_path / "a_x0_y1.png", LEVELS / 257, 8)], "different kinds of numbers"),
        ([picture, png(tmp_path / "a_x900_y0.png", LEVELS)], "too large"),
        ([picture, tmp_path / "a_x1_y1.png"], "in 'a_x1_y1.png', it is cut short"),
        ([], "not from 0"),
    ):
        with pytest.raises(api.KarstError, match=cause):
            api.import_heightmap(paths)
    assert not [*bpy.data.objects, *bpy.data.meshes, *bpy.data.images]


@pytest.mark.parametrize("mode", ["add", "replace"])
def test_a_stamp_keeps_its_true_heights_unless_told_otherwise(mode, tmp_path):
    path, terrain = png(tmp_path / "a.png", np.tile([16384, 32768, 49152], (3, 1))), scenes.small()
    layer = terrain.add_heightmap(path, 100, (0, 65.535), mode=mode)
    assert terrain.height([(0, 0)])[0] == pytest.approx(32.768, abs=0.01)
    layer.object.scale.z = 2
    layer.object.select_set(True)
    bpy.ops.object.transform_apply()
    bpy.ops.object.origin_set(type="ORIGIN_GEOMETRY")
    assert terrain.height([(0, 0)])[0] == pytest.approx(65.536, abs=0.01)
    terrain.add_heightmap(path, 100, (0, 65.535), mode=mode, location=(500, 0, 0), from_lowest=True)
    assert terrain.height([(500, 0)])[0] == pytest.approx(16.384, abs=0.01)


@pytest.mark.parametrize("mode", ["add", "replace"])
def test_stamps_that_share_edges_give_the_ground_of_one_until_they_part(mode, tmp_path):
    tiled, whole = scenes.small("hills"), scenes.small("hills")
    for path, (x, y) in zip(
        named_tiles(tmp_path, "{x}{y}.png", shared=True), product(range(3), range(2)), strict=True
    ):
        layer = tiled.add_heightmap(path, 200, (0, 90), location=(200 * x - 200, 100 - 200 * y, 0), mode=mode)
    whole.add_heightmap(png(tmp_path / "a.png", LEVELS), 600, (0, 90), mode=mode).fade = 0.15
    points = np.array(list(product(np.arange(-320, 321, 5), np.arange(-220, 221, 5))))
    expected = whole.height(points)
    np.testing.assert_allclose(tiled.height(points), expected, atol=0.15)

    maps = snapshot.read_field(tiled.object).maps
    tiled.stroke("dig", [(900, 0, 0)], 3)
    layer.object.update_tag()
    assert snapshot.read_field(tiled.object).maps is maps, "nothing changed, so no ground is made again"
    layer.object.location.x += 5000
    assert tiled.height([(100, -100)]) == pytest.approx(scenes.small("hills").height([(100, -100)]), abs=0.01)
    layer.object.location.x -= 5000
    name = tiled.object.name
    scenes.reopen(tmp_path / "a.blend")
    np.testing.assert_allclose(api.get_terrain(name).height(points), expected, atol=0.15)


def test_tiles_of_the_whole_world_keep_greenwich_in_the_middle(tmp_path):
    paths = [
        geotiff_tile(tmp_path / f"{west}.tif", "EPSG:4326", west, 45, 9, 10, lambda x, _: x)
        for west in (-180, -90, 0, 90)
    ]
    heights = heights_of(api.import_heightmap(paths), (10, 40))
    np.testing.assert_allclose(heights[0], np.linspace(-175.5, 175.5, 40), atol=0.02)
