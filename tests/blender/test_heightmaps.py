"""Importing heightmaps. The tests write their own files, apart from the last, which reads public ones."""

import gzip
import struct
import zipfile
from pathlib import Path

import bpy
import numpy as np
import pytest
import tifffile

import scenes
from karst import api
from karst.scene.export import images
from karst.scene.ground import staging
from maps import COLUMNS, LAND, METRES, ROWS, X, Y, check, geotiff, heights_of, png

SHARED = Path(__file__).parents[3] / "shared" / "heightmaps"


def test_pictures_run_from_black_to_white(tmp_path):
    levels = np.round(LAND * 65535)
    images.save_grey(tmp_path / "a.exr", LAND[::-1])
    tifffile.imwrite(tmp_path / "a.tif", levels.astype("u2"), compression="zlib")
    tifffile.imwrite(tmp_path / "b.TIFF", LAND)
    png(tmp_path / "vallée #1.PNG", levels)
    png(tmp_path / "rgb.png", np.dstack([levels] * 3))
    for path in sorted(tmp_path.iterdir()):
        check(api.import_heightmap(path, 600, (-50, 150)), LAND * 200 - 50, (600, 400))
    check(api.import_heightmap(tmp_path / "rgb.png", (300, 900), (0, 10)), LAND * 10, (300, 900))
    check(api.import_heightmap(tmp_path / "rgb.png"), LAND * 8, (60, 40))
    assert {image.name for image in bpy.data.images} <= {"Karst Land", "Karst Grit", "Karst Clouds"}


def test_eight_bits_make_no_terraces(tmp_path):
    slope = np.tile(np.arange(200) * 0.08 + 100, (50, 1))
    for bits, levels in ((8, slope.round()), (16, slope.round() * 257)):
        heights = heights_of(
            api.import_heightmap(png(tmp_path / "a.png", levels, bits), None, (0, 255)), slope.shape
        )
        assert abs(heights - slope).max() < 0.5
        np.testing.assert_allclose(np.diff(heights)[:, 20:-20], 0.08, atol=0.025)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("i2", {}),
        (">i2", {"compression": "zlib", "predictor": True}),
        ("f4", {"tile": (16, 16), "compression": "zlib"}),
        ("f8", {"bigtiff": True}),
        ("i4", {}),
    ],
)
def test_geotiffs_have_their_own_metres_and_no_holes(kind, options, tmp_path):
    values = METRES.astype(kind)
    values[20:23, 30:33] = no_data = -32768 if "i" in kind else -3.4e38
    terrain = api.import_heightmap(
        geotiff(tmp_path / "a.tif", values, (30, 20), {1024: 1}, no_data=no_data, **options)
    )
    check(terrain, METRES, (1800, 800), np.where(values == values[21, 31], 25, 0.02).max())
    np.testing.assert_allclose(heights_of(terrain)[:19], METRES[:19], atol=0.02)


def test_degrees_feet_and_mercator_become_metres(tmp_path):
    values, path = METRES.astype("f4"), tmp_path / "a.tif"
    check(
        api.import_heightmap(geotiff(path, values, (0.001, 0.001), {1024: 2}, top=60.02)),
        METRES,
        (60 * 55.8, 40 * 111.41),
    )
    check(
        api.import_heightmap(geotiff(path, values, (10, 10), {1024: 1, 3076: 9002, 4099: 9002})),
        METRES * 0.3048,
        (182.88, 121.92),
    )
    check(
        api.import_heightmap(geotiff(path, values, (10, 10), {1024: 1, 3072: 3857}, top=8399938)),
        METRES,
        (300, 200),
    )
    check(api.import_heightmap(geotiff(path, values[::-1], (10, -10), {1024: 1})), METRES, (600, 400))


@pytest.mark.parametrize(
    ("name", "kind"), [("a.r16", "<u2"), ("a.RAW", ">u2"), ("a.raw", "<f4"), ("a.r32", ">f4")]
)
def test_raw_files_are_told_by_their_land_or_asked_about(name, kind, tmp_path):
    path, values = tmp_path / name, (LAND * 65535 if "u" in kind else LAND).astype(kind)
    values[:, :ROWS].tofile(path)
    check(api.import_heightmap(path, 400, (0, 100)), LAND[:, :ROWS] * 100, (400, 400))
    values.tofile(path)
    with pytest.raises(api.KarstError, match=r"size is ambiguous.*61 × 41"):
        api.import_heightmap(path)
    check(api.import_heightmap(path, 600, (0, 100), pixels=(61, 41)), LAND * 100, (600, 400))


def test_what_a_raw_file_cannot_tell(tmp_path):
    path = tmp_path / "a.r16"
    (LAND[:32, :32] * 255).astype("<u2").tofile(path)
    with pytest.raises(api.KarstError, match="byte order is ambiguous"):
        api.import_heightmap(path)
    check(
        api.import_heightmap(path, 310, (0, 65535), byte_order="little"),
        (LAND[:32, :32] * 255).astype(int),
        (310, 310),
    )
    (LAND[:15, :60] * 65535).astype("<u2").tofile(path)  # as long as a square
    with pytest.raises(api.KarstError, match="60 × 15"):
        api.import_heightmap(path)


def test_srtm_tiles_plain_and_zipped(tmp_path):
    values = METRES[:, :ROWS].astype(">i2")
    values.tofile(tmp_path / "S61E010.HGT")
    with zipfile.ZipFile(tmp_path / "tile (1).zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(tmp_path / "S61E010.HGT", "x/S61E010.hgt")
        archive.writestr("__MACOSX/._S61E010.hgt", "")
    for path in list(tmp_path.iterdir()):
        check(api.import_heightmap(path), values, (54_953, 111_421), 0.1)
    with pytest.raises(api.KarstError, match="where it lies"):
        api.import_heightmap((tmp_path / "S61E010.HGT").rename(tmp_path / "mine.hgt"))


def test_compound_systems_masks_empty_tiles_and_world_files(tmp_path):
    values, path = METRES.astype("f4"), tmp_path / "a.tif"
    for name, level, upright in (("A + B height (ftUS)|", 1, 0.3048), ("A (ft) + B height|", 0.3048, 1)):
        directory = [1, 1, 1, 2, 1024, 0, 1, 1, 1026, 34737, len(name), 0]
        tags = [(33550, "d", 3, (10, 10, 1)), (34735, "H", 12, directory), (34737, "s", 0, name)]
        tifffile.imwrite(path, values, extratags=tags)
        check(api.import_heightmap(path), METRES * upright, (600 * level, 400 * level))

    geotiff(path, np.where(X == 30, -5000, values), (10, 10), {1024: 1}, metadata=None)
    tifffile.imwrite(path, X != 30, append=True, subfiletype=4, photometric="mask", compression="zlib")
    check(api.import_heightmap(path), METRES, (600, 400), 40)

    padded = np.pad(values, ((0, 7), (0, 3)))
    corners = ((x, y) for y in (0, 16, 32) for x in range(0, 64, 16))
    tiles = (None if (x, y) == (16, 0) else padded[y : y + 16, x : x + 16] for x, y in corners)
    geotiff(path, tiles, (10, 10), {1024: 1}, no_data=-9999, shape=values.shape, dtype="f4", tile=(16, 16))
    heights = heights_of(api.import_heightmap(path))
    np.testing.assert_allclose(heights[16:], METRES[16:], atol=0.02)
    assert heights.min() >= METRES.min() - 0.02

    tifffile.imwrite(path, values)
    path.with_suffix(".tfw").write_text("10\r\n0\r\n0\r\n-20\r\n500005\r\n4999995\r\n")
    check(api.import_heightmap(path), METRES, (600, 800))


def exr(path, channels):
    """Uncompressed float32."""

    def attribute(name, kind, data):
        return b"%s\0%s\0%s%s" % (name, kind, struct.pack("<I", len(data)), data)

    window = struct.pack("<4i", 0, 0, COLUMNS - 1, ROWS - 1)
    listed = b"".join(name + struct.pack("<xi4xii", 2, 1, 1) for name in channels)
    header = b"v/1\x01\2\0\0\0" + attribute(b"channels", b"chlist", listed + b"\0")
    header += attribute(b"compression", b"compression", b"\0") + attribute(b"lineOrder", b"lineOrder", b"\0")
    header += (
        attribute(b"dataWindow", b"box2i", window) + attribute(b"displayWindow", b"box2i", window) + b"\0"
    )
    rows = [row.astype("<f4").tobytes() * len(channels) for row in METRES]
    chunks = [struct.pack("<II", y, len(row)) + row for y, row in enumerate(rows)]
    offsets = len(header) + 8 * ROWS + len(chunks[0]) * np.arange(ROWS)
    path.write_bytes(header + offsets.astype("<u8").tobytes() + b"".join(chunks))
    return path


def test_an_exr_s_one_channel_may_have_any_name(tmp_path):
    for name in (b"Y", b"R", b"Z", b"A", b"height", b"Height.Y"):
        check(api.import_heightmap(exr(tmp_path / "a.exr", [name])), METRES, (60, 40))
    with pytest.raises(api.KarstError, match="height, mask"):
        api.import_heightmap(exr(tmp_path / "a.exr", [b"height", b"mask"]))


def test_quoted_and_empty_cells_and_a_grid_in_mercator(tmp_path):
    header = "ncols,61\nnrows,41\nxllcorner,0\nyllcorner,8399533\ncellsize,10,,,\n"
    rows = [[f'"{value:.0f},25"' for value in row] for row in METRES]
    rows[0][0] = rows[9][9] = rows[-1][-1] = ""
    (tmp_path / "a.csv").write_text(header + "".join(",".join(row) + "\n" for row in [*rows, [""] * COLUMNS]))
    (tmp_path / "a.prj").write_text('PROJCS["WGS_1984_Web_Mercator_Auxiliary_Sphere",GEOGCS["GCS_WGS_1984"]]')
    terrain = api.import_heightmap(tmp_path / "a.csv")
    check(terrain, METRES + 0.25, (300, 200), 25)
    assert "3 cells without data" in terrain.layers[0].notes


def test_heights_in_feet_over_cells_in_metres_with_an_undeclared_void(tmp_path):
    rows = "\n".join(" ".join(map(str, row)) for row in np.where(X + Y == 0, -9999, METRES))
    (tmp_path / "a.asc").write_text(f"ncols 61\nnrows 41\ncellsize 10\n{rows}")
    (tmp_path / "a.prj").write_text('PROJCS["A",UNIT["Meter",1.0]],VERTCS["B",UNIT["Foot_US",0.3048]]')
    check(api.import_heightmap(tmp_path / "a.asc"), METRES * 0.3048, (600, 400), 9)
    check(api.import_heightmap(tmp_path / "a.asc", (0, 80)), METRES * 0.3048, (120, 80), 9)


@pytest.mark.parametrize(
    ("between", "point", "end", "encoding"),
    [
        (" ", ".", "\n", "ascii"),
        (" ", ",", " \r\n", "utf-8-sig"),
        ("\t", ".", "\r\n", "utf-16"),
        (",", ".", "\r\n", "cp1252"),
        (";", ",", "\r\n", "utf-8-sig"),
        (", ", ".", "\r", "ascii"),
    ],
)
def test_ascii_grids_as_they_are_really_saved(between, point, end, encoding, tmp_path):
    values, padding = METRES + 0.25 * (Y > 2), between * (COLUMNS - 2) * (between != " ")
    header = {
        "NCOLS": COLUMNS,
        "nrows": ROWS,
        "xllcorner": 5e5,
        "yllcenter": 4e6,
        "CellSize": 2.5,
        "NODATA_value": -9999,
    }
    lines = [f"{key}{between}{value}{padding}" for key, value in header.items()]
    lines += [between.join(f"{value:g}" for value in row) for row in values]
    (tmp_path / "a.ASC").write_bytes((end.join(lines).replace(".", point) + end * 2).encode(encoding))
    check(api.import_heightmap(tmp_path / "a.ASC"), values, (150, 100))


def test_an_export_comes_back_as_it_was(tmp_path):
    original = scenes.small("hills", 3)
    for suffix in (".png", ".r16", ".exr"):
        path = original.export(
            tmp_path / f"a{suffix}", ((-60, -20, -200), (60, 20, 200)), size=(61, 41), splat=False
        ).files[0]
        expected = original.height([(x, y) for y in range(20, -21, -1) for x in range(-60, 61, 2)])
        check(api.import_heightmap(path), expected.reshape(41, 61), (120, 40))


def test_a_wrong_or_cut_file_is_named_and_changes_nothing(tmp_path):
    images.save_grey(tmp_path / "a.exr", LAND)
    png(tmp_path / "a.png", LAND * 65535)
    geotiff(tmp_path / "a.tif", METRES.astype("i2"), (9, 9), {1024: 1})
    METRES[:, :ROWS].astype(">i2").tofile(tmp_path / "N01E001.hgt")
    (METRES[:, :ROWS] + 200).astype("<u2").tofile(tmp_path / "a.r16")
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(tmp_path / "N01E001.hgt", "N01E001.hgt")
    (tmp_path / "N01E001.hgt.gz").write_bytes(gzip.compress((tmp_path / "N01E001.hgt").read_bytes()))
    (tmp_path / "a.asc").write_text(f"ncols 61\nnrows 41\ncellsize 1\n{'1.5 ' * 61 * 41}")
    for path in list(tmp_path.iterdir()):
        whole = path.read_bytes()
        for contents, cause in (
            (whole[: len(whole) // 2], "cut short"),
            (whole[:-30], "cut short"),
            (b"", "empty"),
            (b"<html>Not found!</html>", r"no \w+|cut short"),
        ):
            path.write_bytes(contents)
            with pytest.raises(api.KarstError, match=f"{path.name}.*({cause})"):
                api.import_heightmap(path)
    huge = png(tmp_path / "huge.png", LAND).read_bytes()
    (tmp_path / "huge.png").write_bytes(huge[:16] + struct.pack(">II", 16386, 90000) + huge[24:])
    (tmp_path / "huge.asc").write_text("ncols 99999\nnrows 99999\ncellsize 1\n1 2 3")
    (tmp_path / "void.asc").write_text("ncols 2\nnrows 2\ncellsize 1\nnodata_value 7\n7 7 7 7")
    png(tmp_path / "photo.png", np.dstack([LAND, 1 - LAND, LAND**2]) * 255, 8)
    for name, options, cause in (
        ("huge.png", {}, "too large"),
        ("huge.asc", {}, "too large"),
        ("void.asc", {}, "no heights"),
        ("photo.png", {}, "colour"),
        ("gone.png", {}, "no such file"),
        ("a.jpg", {}, "those end in"),
        ("a.png", {"size": -3}, "size"),
        ("a.png", {"height_range": (5, 5)}, "low below high"),
    ):
        with pytest.raises(api.KarstError, match=cause):
            api.import_heightmap(tmp_path / name, **options)
    assert not [*bpy.data.objects, *bpy.data.meshes, *bpy.data.images]


def test_a_map_has_no_wall_suits_its_heights_takes_strokes_and_is_saved(tmp_path):
    path = geotiff(tmp_path / "a.tif", (METRES + 4500).astype("f4"), (30, 30), {1024: 1})
    assert bpy.ops.karst.import_heightmap(filepath=str(path)) == {"FINISHED"}
    terrain, line = api.get_terrain(), np.linspace((450, 0), (450, 5000), 2501)
    assert abs(np.diff(terrain.height(line))).max() < 2 * 2.2  # the map's own steepest is 1.5
    assert (terrain.settings.cave_radius, terrain.settings.overhang) == (0, 0)
    assert 4800 < terrain.settings.snow_line < 5150
    eye = staging.add_camera(terrain.object, bpy.context.scene).location
    assert 5 < eye.z - terrain.height([eye.xy])[0] < 800
    top = terrain.height([(0, 0)])[0]
    terrain.stroke("dig", [(0, 0, top)], 5)
    before = terrain.height([(0, 0), *line[::100]])
    assert before[0] == pytest.approx(top - 5, abs=0.2)
    path.unlink()
    scenes.reopen(tmp_path / "a.blend")
    terrain = api.get_terrain()
    np.testing.assert_array_equal(terrain.height([(0, 0), *line[::100]]), before)
    terrain.settings.cave_radius = 5
    halls = np.array([cave.views[-1].eye for cave in terrain.caves(distance=600)])
    assert len(halls) > 2
    assert (terrain.density(halls) < 0).all()
    assert 10 < np.median(terrain.height(halls[:, :2]) - halls[:, 2]) < 100
    del terrain.layers[0].store["strips"]["0"]
    scenes.reopen(tmp_path / "a.blend")
    with pytest.raises(api.KarstError, match="damaged"):
        api.get_terrain().height([(0, 0)])


def test_a_stamp_moves_turns_scales_and_goes(tmp_path):
    terrain, peak = scenes.small(), np.zeros((21, 41))
    peak[5, 25] = 65535
    layer = terrain.add_heightmap(png(tmp_path / "a.png", peak), 400, (0, 30), location=(1000, 0, 7))
    stamp = layer.object
    assert terrain.height([(1050, 50), (1050, -50), (0, 0)]) == pytest.approx((30, 0, 0), abs=0.02)
    stamp.location.x, stamp.rotation_euler.z = 0, np.pi / 2
    stamp.scale *= 2
    assert terrain.height([(-100, 100), (1050, 50)]) == pytest.approx((60, 0), abs=0.02)
    stamp.select_set(True)
    bpy.ops.object.transform_apply(location=False)
    assert (stamp.scale.x, *terrain.height([(-100, 100)])) == pytest.approx((1, 60), abs=0.02)
    layer.stamp_mode = "replace"
    assert terrain.height([(-100, 100), (0, 0), (201, 0)]) == pytest.approx((67, 7, 0), abs=0.02)
    copy = stamp.copy()
    bpy.context.collection.objects.link(copy)
    copy.location.y = 2000
    terrain.add_shape(copy)
    bpy.data.objects.remove(stamp)
    assert terrain.height([(-100, 100), (-100, 2100)]) == pytest.approx((0, 60), abs=0.02)
    assert [each.kind for each in terrain.layers] == ["stamp", "stamp", "sculpt"]


@pytest.mark.skipif(not SHARED.is_dir(), reason="the public sample files are not beside this clone")
@pytest.mark.parametrize(
    ("name", "options", "ends", "size", "summit"),
    [
        ("N44W072.hgt", {}, (115, 1908), (79_540, 111_120), (875 / 1200, 836 / 1200)),
        ("N00E010.tif", {}, (1, 1005), (1204 * 92.45, 1196 * 92.45), None),
        (
            "Heights.raw",
            {"height_range": (0, 655.35)},
            (14.68, 631.03),
            (1023, 1023),
            (824 / 1023, 1002 / 1023),
        ),
        ("Heightmap.png", {"height_range": (0, 255)}, (0, 254), (256, 256), None),
        ("mountain1.exr", {"height_range": (0, 100)}, (0, 100.5), (255, 255), None),
        ("west_bijou_gully.asc", {}, (1680.78, 1725.43), (126, 264), None),
    ],
)
def test_public_files(name, options, ends, size, summit):
    terrain = api.import_heightmap(SHARED / name, **options)
    layer = terrain.layers[0]
    assert (layer.low, layer.high) == pytest.approx(ends, abs=0.5 if name.endswith("png") else 0.05)
    assert (layer.width, layer.length) == pytest.approx(size, rel=1e-3)
    if summit:
        place = (summit[1] - 0.5) * layer.width, (0.5 - summit[0]) * layer.length
        assert terrain.height([place])[0] == pytest.approx(ends[1], abs=0.05)


def test_raw_ground_round_the_middle_or_round_zero_keeps_its_sign(tmp_path):
    rises = METRES[:, :ROWS] - 100
    (32768 + rises).astype("<u2").tofile(tmp_path / "unreal.r16")
    terrain = api.import_heightmap(tmp_path / "unreal.r16", 4000, (-3276.8, 3276.7))
    check(terrain, rises / 10, (4000, 4000))
    rises.astype("<i2").tofile(tmp_path / "signed.r16")
    check(api.import_heightmap(tmp_path / "signed.r16", 4000), rises, (4000, 4000))


def test_the_operator_keeps_raw_options_when_a_sidecar_is_listed_first(tmp_path):
    np.add.outer(np.arange(20), np.arange(30)).astype("<u2").tofile(tmp_path / "a.raw")
    (tmp_path / "a.prj").write_text("")
    files = [{"name": "a.prj"}, {"name": "a.raw"}]
    with pytest.raises(RuntimeError, match=r"31.*20"):
        bpy.ops.karst.import_heightmap(directory=str(tmp_path), files=files, pixels=(31, 20))
