"""Each format of elevation data is read right, also packed, damaged or with something left open."""

import gzip
import socket
import struct
import sys
import zipfile
from pathlib import Path

import bpy
import numpy as np
import pytest
import rasterio
import rasterio.warp
import tifffile

import scenes
from karst import api
from karst.scene.export import images
from karst.scene.heightmaps.importing import Importing
from maps import COLUMNS, LAND, METRES, ROWS, X, Y, check, geotiff, heights_of, png, raster

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

US_FOOT = 1200 / 3937
MOON_RADIUS = 1737400
UTM = "EPSG:32611", rasterio.Affine(10, 0, 5e5, 0, -20, 4.1e6)


@pytest.mark.parametrize(
    ("name", "driver", "kind"),
    [
        ("a.img", "HFA", "f4"),
        ("a.img", "ENVI", "f4"),
        ("a.bil", "EHdr", "i2"),
        ("a.bil", "ENVI", "i2"),
        ("a.flt", "EHdr", "f4"),
        ("a.bt", "BT", "i2"),
    ],
)
def test_formats_of_gdal_whole_packed_and_cut(name, driver, kind, tmp_path):
    (folder := tmp_path / "é #1").mkdir()
    raster(path := folder / name, METRES.astype(kind), *UTM, driver=driver).close()
    check(api.import_heightmap(list(folder.iterdir())), METRES, (600, 800))
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for file in folder.iterdir():
            archive.write(file, f"../data/{file.name}")
        archive.writestr("readme.txt", "Heights")
        archive.writestr("preview.png", "")
    check(api.import_heightmap(tmp_path / "a.zip"), METRES, (600, 800))
    whole = path.read_bytes()
    path.unlink()
    (folder / f"{name}.gz").write_bytes(gzip.compress(whole))
    check(api.import_heightmap(folder / f"{name}.gz"), METRES, (600, 800))
    assert sorted(file.name for file in tmp_path.iterdir()) == ["a.zip", "é #1"]
    path.write_bytes(whole[: len(whole) // 2])
    with pytest.raises(api.KarstError, match=f"{name}.*cut short"):
        api.import_heightmap(path)


def test_terragen_bt_and_usgs_dem_as_their_specifications_lay_them_out(tmp_path):
    # The rows run from the south. A height is 30 m × (2 + stored × 128 / 65,536).
    stored = np.round((METRES[::-1] / 30 - 2) * 65536 / 128).astype("<i2")
    chunks = struct.pack("<4sh2x4sh2x4sh2x", b"SIZE", ROWS - 1, b"XPTS", COLUMNS, b"YPTS", ROWS)
    chunks += struct.pack("<4s3f4s2h", b"SCAL", 30, 30, 30, b"ALTW", 128, 2)
    (tmp_path / "a.ter").write_bytes(b"TERRAGENTERRAIN " + chunks + stored.tobytes() + b"\0\0EOF ")
    check(api.import_heightmap(tmp_path / "a.ter"), METRES, (1800, 1200), 0.05)

    # The columns run from the west, each from the south, in units of half a metre.
    extent = 5e5, 5e5 + 10 * COLUMNS, 4e6, 4e6 + 20 * ROWS
    header = struct.pack("<10s2i5h4dhf", b"binterr1.3", COLUMNS, ROWS, 2, 0, 1, 11, 6326, *extent, 0, 0.5)
    (tmp_path / "a.bt").write_bytes(header.ljust(256, b"\0") + (2 * METRES[::-1].T).astype("<i2").tobytes())
    check(api.import_heightmap(tmp_path / "a.bt"), METRES, (600, 800))

    transform = rasterio.Affine(30, 0, 499_995, 0, -30, 4_100_025)
    raster(tmp_path / "a.dem", METRES.astype("i2"), "EPSG:26911", transform, driver="USGSDEM").close()
    check(api.import_heightmap(tmp_path / "a.dem"), METRES, (1800, 1200))
    whole = (tmp_path / "a.dem").read_bytes()
    (tmp_path / "a.dem").write_bytes(whole[:534] + b"     1" + whole[540:])  # its heights are in feet
    check(api.import_heightmap(tmp_path / "a.dem"), METRES * 0.3048, (1800, 1200))


@pytest.mark.parametrize(
    ("header", "line", "encoding"),
    [
        ("", "{x:.2f} {y:.2f} {z}", "ascii"),
        ("X,Y,Z\r\n", "{x},{y},{z}", "utf-8-sig"),
        ("id;Northing (m);Easting (m);Höhe;z\n", "1;{y};{x};0;{z}", "utf-16"),
        (",y,x,band_data\n", "7,{y},{x},{z},", "ascii"),
        ("Point ID,Northing,Easting,RL\n,m,m,m\n", "7,{y},{x},{z}", "ascii"),
        ("# A survey of 2020\n", "  {x:e}\t{y:.9e}\t{z}", "cp1252"),
    ],
)
def test_xyz_in_any_order_with_gaps(header, line, encoding, tmp_path):
    lines = [line.format(x=500 + 2.5 * x, y=4e6 - 5 * y, z=z) for (y, x), z in np.ndenumerate(METRES)][1:]
    np.random.default_rng(0).shuffle(lines)
    text = "\n".join(lines)
    (tmp_path / "a.xyz").write_bytes(
        (header + (text.replace(".", ",") if ";" in line else text)).encode(encoding)
    )
    terrain = api.import_heightmap(tmp_path / "a.xyz")
    check(terrain, METRES, (150, 200), 12)
    np.testing.assert_allclose(heights_of(terrain).ravel()[1:], METRES.ravel()[1:], atol=0.02)


def test_xyz_in_rounded_degrees_and_scattered_points(tmp_path):
    points = np.column_stack([(8 + X / 3600).ravel(), (60 - (Y - 20) / 3600).ravel(), METRES.ravel()])
    np.savetxt(tmp_path / "a.csv", points, "%.5f", ",")
    terrain = api.import_heightmap(tmp_path / "a.csv")
    check(terrain, METRES, (930, 1238))
    assert "in degrees" in terrain.layers[0].notes
    np.savetxt(tmp_path / "a.csv", np.random.default_rng(0).uniform(0, 99, (900, 3)), "%.2f", ",")
    with pytest.raises(api.KarstError, match="no regular grid"):
        api.import_heightmap(tmp_path / "a.csv")


def test_a_dted_cell(tmp_path):
    heights = np.add.outer(np.arange(121), 3 * np.arange(121)).astype("i2")
    transform = rasterio.Affine(1 / 120, 0, 10 - 1 / 240, 0, -1 / 120, 1 + 1 / 240)
    raster(tmp_path / "n00.dt0", heights, "EPSG:4326", transform, driver="DTED").close()
    check(api.import_heightmap(tmp_path / "n00.dt0"), heights, (111_315, 110_574), 0.1)


def test_pgm_runs_up_to_its_own_white(tmp_path):
    levels, header = np.round(LAND * 4095).astype(">u2"), f"# by GIMP\r\n{COLUMNS} {ROWS}\r\n4095\n"
    (tmp_path / "a.pgm").write_bytes(f"P5\n{header}".encode() + levels.tobytes())
    (tmp_path / "b.pgm").write_bytes(
        f"P2\r\n# Höhe über Süd\n{header}{' '.join(map(str, levels.flat))}".encode()
    )
    (tmp_path / "c.pgm").write_bytes(f"P5\r\n{header[:-1]}\r\n".encode() + levels.tobytes())
    for path in tmp_path.iterdir():
        check(api.import_heightmap(path, 600, (0, 100)), LAND * 100, (600, 400))


@pytest.mark.parametrize(("order", "top"), [("<", 1), (">", 1), ("<", 900)])
def test_half_floats_are_told_from_whole_numbers(order, top, tmp_path):
    y, x = np.indices((201, 201))
    land = ((0.5 + 0.49 * np.sin(x / 31) * np.cos(y / 23)) * top).astype(f"{order}f2")
    land.tofile(tmp_path / "a.raw")
    terrain = api.import_heightmap(tmp_path / "a.raw", 2000, (0, 900) if top == 1 else None)
    check(terrain, land.astype(float) * 900 / top, (2000, 2000))
    assert "float16" in terrain.layers[0].notes
    as_told = api.import_heightmap(tmp_path / "a.raw", 2000, (0, 655.35), number_type="uint16")
    check(as_told, land.view(f"{order}u2") / 100, (2000, 2000))


def packed(metres, encoding):
    number = np.round((metres + 10_000) * 10 if encoding == "Terrain-RGB" else (metres + 32768) * 256)
    return np.dstack([number // 65536, number // 256 % 256, number % 256]).astype("u1")


@pytest.mark.parametrize("encoding", ["Terrain-RGB", "Terrarium"])
def test_heights_that_are_packed_into_colours(encoding, tmp_path):
    colours = packed(METRES + 0.5, encoding)
    png(tmp_path / "a.png", colours, 8)
    tifffile.imwrite(tmp_path / "a.tif", colours)
    raster(tmp_path / "a.webp", np.moveaxis(colours, 2, 0), None, None, driver="WEBP", lossless=True).close()
    for name in ("a.png", "a.tif", "a.webp"):
        terrain = api.import_heightmap(tmp_path / name, 600)
        check(terrain, METRES + 0.5, (600, 400))
        assert encoding in terrain.layers[0].notes

    land = np.tile(np.linspace(-20, 600, 32), (16, 1)).round()
    for x in (0, 1):  # a web map's tiles at 60° north
        (folder := tmp_path / "12" / str(2100 + x)).mkdir(parents=True)
        png(folder / "1189.png", packed(land[:, 16 * x : 16 * x + 16], encoding), 8)
    check(api.import_heightmap(tmp_path.glob("12/*/*.png")), land, (4892 * 31 / 16, 4892 * 15 / 16))


def test_a_normal_map_is_no_terrarium_tile_and_a_rough_tile_can_be_named(tmp_path):
    noise = np.random.default_rng(0).integers(-12, 12, (32, 32, 3))
    with pytest.raises(api.KarstError, match="colour picture"):
        api.import_heightmap(png(tmp_path / "a.png", np.add(noise, (128, 128, 240)), 8))
    rough = noise[..., 0] * 300.0
    terrain = api.import_heightmap(
        png(tmp_path / "a.png", packed(rough, "Terrarium"), 8), 9e4, encoding="terrarium"
    )
    check(terrain, rough, (9e4, 9e4))


def test_world_files_and_the_prj_beside_them(tmp_path):
    world_file = "10,0\n0\n0\n-20\n6500000\n2000000\n"
    png(tmp_path / "metres.png", METRES + 200)
    png(tmp_path / "shares.png", LAND * 65535)
    images.save_grey(tmp_path / "floats.exr", METRES[::-1])
    for name in ("metres.pgw", "shares.pngw", "floats.wld"):
        (tmp_path / name).write_text(world_file, "utf-8-sig")
    check(api.import_heightmap(tmp_path / "metres.png"), METRES + 200, (600, 800))
    check(api.import_heightmap(tmp_path / "shares.png"), LAND * 120, (600, 800))
    check(api.import_heightmap(tmp_path / "floats.exr"), METRES, (600, 800))
    raster(tmp_path / "gdal.png", (METRES + 200).astype("u2"), *UTM, driver="PNG").close()
    check(api.import_heightmap(tmp_path / "gdal.png"), METRES + 200, (600, 800))

    tifffile.imwrite(tmp_path / "a.tif", METRES.astype("f4"))
    (tmp_path / "a.tfw").write_text(world_file)
    arc_info = "Projection STATEPLANE\nFipszone 403\nDatum NAD83\n{}\nParameters\n".format
    compound = rasterio.CRS.from_string("EPSG:2227+5703")
    for prj, unit in (
        (arc_info("Zunits NO\nUnits FEET"), US_FOOT),
        (arc_info("Units FEET\nZunits METERS"), 1),
        (compound.to_wkt(version="WKT1_ESRI"), 1),
        (compound.to_wkt(version="WKT2_2019"), 1),
        (rasterio.CRS.from_string("EPSG:2227+6358").to_wkt(), -US_FOOT),  # depths
    ):
        (tmp_path / "a.prj").write_text(prj, "utf-16")
        check(api.import_heightmap(tmp_path / "a.tif"), METRES * unit, (600 * US_FOOT, 800 * US_FOOT))


def test_each_guess_is_reported_and_has_an_option(tmp_path):
    values = np.where(X + Y == 0, 7777, METRES).astype("i2")
    raster(path := tmp_path / "a.tif", values, None, UTM[1]).close()
    notes = api.import_heightmap(path).layers[0].notes
    assert "cells have no unit, and were taken to be in metres" in notes
    assert "heights have no unit, and were taken to be in metres" in notes
    options = {"cell_unit": "feet", "height_unit": "decimetres"}
    terrain = api.import_heightmap(path, no_data=7777, **options)
    check(terrain, METRES / 10, (182.88, 243.84), 1.5)
    assert "taken to be" not in terrain.layers[0].notes
    bpy.ops.karst.import_heightmap(filepath=str(path), use_no_data=True, no_data=7777, **options)
    np.testing.assert_array_equal(heights_of(api.get_terrain()), heights_of(terrain))
    for wrong, cause in (({"height_unit": "ells"}, "Unknown height_unit"), ({"hight": 1}, "Unknown option")):
        with pytest.raises(api.KarstError, match=cause):
            api.import_heightmap(path, **wrong)


def test_markers_are_voids_and_real_depths_are_not(tmp_path):
    for marker in (-999, -9999, -32767, -20000, 9999, 32767):
        raster(tmp_path / "a.tif", np.where(X + Y == 0, marker, METRES).astype("i2"), *UTM).close()
        check(api.import_heightmap(tmp_path / "a.tif"), METRES, (600, 800), 12)
    for depths in (METRES - METRES.min() - 9999, METRES - 20000):
        raster(tmp_path / "a.tif", depths.astype("i2"), *UTM).close()
        terrain = api.import_heightmap(tmp_path / "a.tif", height_unit="decimetres")
        check(terrain, depths / 10, (600, 800))
        assert "without data" not in terrain.layers[0].notes


def test_distances_from_the_middle_of_the_moon(tmp_path):
    transform = rasterio.Affine(10, 0, 0, 0, -10, 0)
    with raster(tmp_path / "a.tif", (2 * METRES).astype("i2"), "IAU_2015:30110", transform) as file:
        file.scales, file.offsets = [0.5], [MOON_RADIUS]
    check(api.import_heightmap(tmp_path / "a.tif"), METRES, (600, 400))


def test_plain_tiffs_with_palettes_alpha_and_white_at_zero(tmp_path):
    levels, path = np.round(LAND * 65535).astype("u2"), tmp_path / "a.tif"
    for pixels, options in (
        (65535 - levels, {"photometric": "miniswhite"}),
        (np.dstack([levels, np.full_like(levels, 65535)]), {"extrasamples": ["unassalpha"]}),
        (np.dstack([LAND] * 3 + [np.ones_like(LAND)]).astype("f4"), {"photometric": "rgb"}),
        (LAND.astype("f2"), {}),
    ):
        tifffile.imwrite(path, pixels, **options)
        check(api.import_heightmap(path, 600, (0, 50)), LAND * 50, (600, 400))
    greys = np.tile(np.arange(255, -1, -1) * 257, (3, 1)).astype("u2")
    tifffile.imwrite(path, np.round(255 - LAND * 255).astype("u1"), colormap=greys)
    check(api.import_heightmap(path, 600, (0, 255)), LAND * 255, (600, 400), 1.01)


def test_a_turned_map_is_saved_and_can_be_turned_back(tmp_path):
    transform = rasterio.Affine.rotation(30) * rasterio.Affine.scale(10, -20)
    raster(tmp_path / "a.tif", METRES.astype("f4"), None, transform).close()
    terrain = api.import_heightmap(tmp_path / "a.tif")
    summit = rasterio.Affine.rotation(30) * (150, 220)
    stamped = scenes.small()
    stamped.add_heightmap(tmp_path / "a.tif", mode="replace").fade = 0
    names = terrain.object.name, stamped.object.name
    scenes.reopen(tmp_path / "a.blend")
    for name in names:
        assert api.get_terrain(name).height([summit])[0] == pytest.approx(METRES[9, 45], abs=0.02)
    api.get_terrain(names[0]).layers[0].rotation = 0
    check(api.get_terrain(names[0]), METRES, (600, 800))


VIRTUAL_MASK = """<VRTDataset rasterXSize="61" rasterYSize="41">
<Metadata><MDI key="INTERNAL_MASK_FLAGS_1">2</MDI></Metadata>
<VRTRasterBand dataType="Byte" band="1">
<SimpleSource><SourceFilename>/vsicurl/{}</SourceFilename></SimpleSource>
</VRTRasterBand></VRTDataset>"""
OVERVIEWS = """<PAMDataset>
<Metadata domain="OVERVIEWS"><MDI key="OVERVIEW_FILE">{}</MDI></Metadata>
</PAMDataset>"""


def test_no_file_makes_gdal_read_another_or_call_a_server(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.tif"
        virtual = VIRTUAL_MASK.format(url)
        overviews = OVERVIEWS.format(url)
        for name, contents in (
            ("a.tif", virtual),
            ("a.tif.msk", virtual),
            ("a.tif.OVR", virtual),
            ("a.tif.aux.xml", overviews),
        ):
            geotiff(tmp_path / "a.tif", METRES.astype("f4"), (10, 10), {1024: 1})
            (tmp_path / name).write_text(contents)
            with (
                rasterio.Env(GDAL_HTTP_TIMEOUT=1),
                pytest.raises(api.KarstError, match=r"no TIF|no plain|another file"),
            ):
                api.import_heightmap(tmp_path / "a.tif")
            (tmp_path / name).unlink()
        with pytest.raises(BlockingIOError):
            server.accept()


def test_without_gdal_the_cause_is_named_and_simple_formats_work(tmp_path, monkeypatch):
    geotiff(tmp_path / "a.tif", METRES.astype("f4"), (10, 10), {1024: 1})
    monkeypatch.setitem(sys.modules, "rasterio", None)
    with pytest.raises(api.KarstError, match=r"GDAL, which does not load on this system \(.*rasterio"):
        api.import_heightmap(tmp_path / "a.tif")
    images.save_grey(tmp_path / "a.exr", LAND[::-1])
    png(tmp_path / "a.png", LAND * 65535)
    (LAND * 65535).astype("<u2").tofile(tmp_path / "a.raw")
    for name, options in (("a.exr", {}), ("a.png", {}), ("a.raw", {"pixels": (COLUMNS, ROWS)})):
        check(api.import_heightmap(tmp_path / name, 600, (0, 99), **options), LAND * 99, (600, 400))


def test_a_large_file_shows_progress_can_be_cancelled_and_has_a_limit(tmp_path):
    raster(tmp_path / "a.tif", np.zeros((3000, 3000), "i2"), *UTM, compress="zstd").close()
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(tmp_path / "a.tif", "a.tif")
    steps, shares = Importing(tmp_path / "a.zip").steps, [0]
    while shares[-1] < 0.3:
        shares.append(next(steps))
    assert shares == sorted(shares)
    assert sum(0.1 < share < 0.3 for share in shares) > 1
    assert list(Path(bpy.app.tempdir).rglob("a.tif"))
    steps.close()
    assert not list(Path(bpy.app.tempdir).rglob("a.tif"))
    with rasterio.open(tmp_path / "b.tif", "w", "GTiff", 90_000, 90_000, 1, dtype="float32", sparse_ok=True):
        pass
    with pytest.raises(api.KarstError, match="too large"):
        api.import_heightmap(tmp_path / "b.tif")


def test_units_and_depths_in_an_xyz_header_and_a_bands_free_text(tmp_path):
    points = np.column_stack([(10 * X).ravel(), (-10 * Y).ravel(), METRES.ravel()])
    for header, side, unit in (
        ("Easting (ft),Northing (ft),Elevation (ft)", 0.3048, 0.3048),
        ("X,Y,Depth", 1, -1),
    ):
        np.savetxt(tmp_path / "a.csv", points, "%g", ",", header=header, comments="")
        check(api.import_heightmap(tmp_path / "a.csv"), METRES * unit, (600 * side, 400 * side))
    np.savetxt(tmp_path / "a.csv", [*points, (0, 0, 5)], "%g", ",")
    with pytest.raises(api.KarstError, match="several heights at one place"):
        api.import_heightmap(tmp_path / "a.csv")
    for name, unit in (("Feet (NAVD88)", 0.3048), ("Foot_US", US_FOOT), ("fathoms", 1.8288), ("m a.s.l.", 1)):
        with raster(tmp_path / "a.tif", METRES.astype("f4"), *UTM) as file:
            file.units = [name]
        check(api.import_heightmap(tmp_path / "a.tif"), METRES * unit, (600, 800))


def test_bil_with_a_header_that_leaves_things_out(tmp_path):
    def imported(lines):
        (tmp_path / "a.hdr").write_text(f"NROWS {ROWS}\nNCOLS {COLUMNS}\nNBITS 16\n{lines}\n")
        return api.import_heightmap(tmp_path / "a.bil", 600)

    METRES.astype("<i2").tofile(tmp_path / "a.bil")
    check(imported("BYTEORDER I"), METRES, (600, 400))
    for lines, cause in (
        ("", "no byte order"),
        ("BYTEORDER I\nSKIPBYTES 512", "cut short"),
        ("BYTEORDER I\nTOTALROWBYTES 128", "padded"),
    ):
        with pytest.raises(api.KarstError, match=cause):
            imported(lines)


@pytest.mark.parametrize(
    ("wanted", "other"),
    [("Heightmap.png", "AO.exr"), ("Heightmap.png", "terrain.tif"), ("n45.png", "n45_dem_hillshade.tif")],
)
def test_a_zip_gives_its_heights_and_says_which_file_that_was(wanted, other, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr(other, "")
        archive.write(png(tmp_path / "a.png", LAND * 65535), wanted)
    terrain = api.import_heightmap(tmp_path / "a.zip", 600, (0, 99))
    check(terrain, LAND * 99, (600, 400))
    assert f"taken to be in {wanted}" in terrain.layers[0].notes


def test_control_points_place_a_map_and_a_date_in_its_name_does_not(tmp_path):
    corners = ((0, 0), (0, COLUMNS), (ROWS, 0), (ROWS, COLUMNS))
    points = [
        rasterio.control.GroundControlPoint(row, column, *UTM[1] * (column, row)) for row, column in corners
    ]
    raster(tmp_path / "a.tif", METRES.astype("f4"), UTM[0], None, gcps=points).close()
    check(api.import_heightmap(tmp_path / "a.tif"), METRES, (600, 800))
    square = METRES[:, :ROWS]
    tifffile.imwrite(tmp_path / "dem_12-05-2024.tif", square.astype("i2"))
    png(tmp_path / "dem_2024-10-15-12.png", packed(square, "Terrarium"), 8)
    for path in tmp_path.glob("dem_*"):
        check(api.import_heightmap(path), square, (40, 40))
