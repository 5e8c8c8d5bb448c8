import numpy as np
import pytest
from PIL import Image


def karst(blender, *arguments):
    return blender.run("--command", "karst", *arguments)


def test_new_then_render(blender, tmp_path):
    scene, picture = tmp_path / "vallée #1.blend", tmp_path / "shot ## {x}.png"
    assert karst(blender, "new", scene, "--seed", "7").returncode == 0
    saved = scene.read_bytes()
    refusal = karst(blender, "new", scene)
    assert refusal.returncode == 1
    assert "--overwrite" in refusal.stdout
    # With fewer samples, single pixels of a river mirror nothing but the sky.
    result = karst(blender, "render", scene, "-o", picture, "--size", "96", "54", "--samples", "16")
    assert result.returncode == 0, result.stdout
    assert scene.read_bytes() == saved
    red, green, blue = np.moveaxis(np.asarray(Image.open(picture).convert("RGB"), float), -1, 0)
    sky = (blue > red + 40) & (blue > 180)
    assert sky[:8].mean() > 0.2
    assert not sky[36:].any()
    assert (green > np.maximum(red, blue) + 10).mean() > 0.1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["render", "missing.blend"], "does not exist"),
        (["render", "text.blend"], "text.blend"),
        (["render", "text.blend", "-o", "picture.gif"], "must end in"),
        (["new", "no/folder.blend"], "does not exist"),
        (["new", "a.blend", "--seed", "-4"], "seed"),
        (["render", "text.blend", "--frame", "99999999999"], "is not a frame from"),
        (["paint"], "invalid choice"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(blender, tmp_path, arguments, cause):
    (tmp_path / "text.blend").write_text("not a blend")
    result = karst(blender, *(tmp_path / word if "." in word else word for word in arguments))
    assert result.returncode in {1, 2}
    assert cause in result.stdout
    assert "Traceback" not in result.stdout
    assert [path.name for path in tmp_path.iterdir()] == ["text.blend"]


def test_new_from_compressed_tiles(newest, tmp_path):
    heights = np.add.outer(np.arange(20), np.arange(30)).astype(np.float32) * 9 - 50
    tiles = [tmp_path / f"é_x{x}_y0.TIF" for x in (0, 1)]
    for path, part in zip(tiles, np.hsplit(heights * 10, 2), strict=True):
        Image.fromarray(part).save(path, compression="tiff_lzw")
    options = "--size", "2900", "--height-unit", "decimetres"
    result = karst(newest, "new", tmp_path / "a.blend", "--heightmap", *tiles, *options)
    assert result.returncode == 0, result.stdout
    assert "2,900 × 1,900 m, from -50 to 382 m" in karst(newest, "info", tmp_path / "a.blend").stdout


FLIGHT = """
import bpy
from bl_ext.user_default.karst import api
scene, terrain = bpy.context.scene, api.get_terrain()
terrain.settings.use_physical_sky = False  # which Cycles would work out anew for each frame
terrain.stroke("build", [(0, 1030, 0)], radius=12)
for frame, y in ((1, 0), (100, 1000)):
    scene.camera.location, scene.camera.rotation_euler = (0, y, 3), (1.5708, 0, 0)
    scene.camera.keyframe_insert("location", frame=frame)
scene.frame_end, scene.camera.data.clip_end, scene.cycles.samples = 100, 100, 1
scene.render.resolution_x, scene.render.resolution_y = 48, 32
scene.render.film_transparent = scene.render.use_persistent_data = True
bpy.ops.wm.save_mainfile()
"""


def rendered_frames(blender, file, output, *arguments, **options):
    result = blender.run("-b", file, "-o", output, *arguments, **options)
    assert result.returncode == 0, result.stdout
    assert "Traceback" not in result.stdout, result.stdout
    paths = sorted(output.parent.glob(f"{output.name}*.png"))
    return np.array([np.asarray(Image.open(path), int) for path in paths])


def test_a_path_renders_headless_in_parts_and_baked_without_karst(newest, tmp_path):
    scene, baked = tmp_path / "flight.blend", tmp_path / "flight_baked.blend"
    assert karst(newest, "new", scene, "--preset", "flat").returncode == 0
    assert newest.run("-b", scene, "--python-exit-code", "1", "--python-expr", FLIGHT).returncode == 0

    def render(file, name, *arguments, **options):
        return rendered_frames(newest, file, tmp_path / name, *arguments, **options)

    frames = render(scene, "all", "-a")
    assert len(frames) == 100
    assert frames[:, 17:, :, 3].min() == 255
    assert (frames[0, 9, 24, 3], frames[-1, 9, 24, 3]) == (0, 255)
    np.testing.assert_allclose(
        render(scene, "part", "-s", "97", "-e", "98", "-a", "-f", "100"), frames[[96, 97, 99]], atol=1
    )
    assert karst(newest, "bake", scene).returncode == 0
    assert "--overwrite" in karst(newest, "bake", scene).stdout
    (tmp_path / "empty").mkdir()
    np.testing.assert_allclose(
        render(baked, "farm", "-f", "1,97", profile=tmp_path / "empty"), frames[[0, 96]], atol=1
    )


DAY_TO_NIGHT = """
import bpy
from bl_ext.user_default.karst import api
scene, settings = bpy.context.scene, api.get_terrain().settings
keys = {"time_of_day": (13, 21), "haze": (0.1, 0.6), "fog": (0.3, 0), "clouds": (0.6, 0.2)}
keys |= {"wind_speed": (0, 9000), "snow_line": (-200, 200), "waves": (0, 1)}
for name, values in keys.items():
    for frame, value in zip((1, 5), values):
        setattr(settings, name, value)
        settings.keyframe_insert(name, frame=frame)
scene.camera.location, scene.camera.rotation_euler = (0, 0, 150), (1.5, 0, 1.5)
scene.frame_end, scene.cycles.samples = 5, 4
scene.render.resolution_x, scene.render.resolution_y = 48, 32
bpy.ops.wm.save_mainfile()
"""


def test_a_baked_day_turns_to_night_without_karst(blender, tmp_path):
    scene, baked = tmp_path / "day.blend", tmp_path / "day_baked.blend"
    assert karst(blender, "new", scene, "--preset", "flat").returncode == 0
    assert blender.run("-b", scene, "--python-exit-code", "1", "--python-expr", DAY_TO_NIGHT).returncode == 0
    frames = rendered_frames(blender, scene, tmp_path / "live", "-a")[..., :3]
    assert frames[4].mean() < frames[0].mean() / 3
    assert karst(blender, "bake", scene).returncode == 0
    (tmp_path / "empty").mkdir()
    farm = rendered_frames(blender, baked, tmp_path / "farm", "-a", profile=tmp_path / "empty")[..., :3]
    assert abs(farm - frames).mean(axis=(1, 2, 3)).max() < 1


DAMAGED_FILE = """
import bpy, sys
from bl_ext.user_default.karst import api
api.add_terrain("flat").settings.format_version = 999
bpy.context.scene.render.use_placeholder = True
bpy.ops.wm.save_as_mainfile(filepath=sys.argv[-1])
"""


def test_a_farm_s_render_without_its_terrain_exits_with_1_and_leaves_no_frame(blender, tmp_path):
    scene = tmp_path / "newer.blend"
    blender.run("-b", "--python-expr", DAMAGED_FILE, "--", scene)
    for frames in (["-a"], ["-f", "2,3"]):
        result = blender.run("-b", scene, "-o", tmp_path / "frame", *frames)
        assert result.returncode == 1, result.stdout
        assert "The render has no terrain: 'Terrain' was saved by a newer Karst" in result.stdout
        assert list(tmp_path.iterdir()) == [scene]


def test_blenders_own_thread_option_is_honoured(newest):
    script = "from bl_ext.user_default.karst.core.basics import workers; print('THREADS', workers.THREADS)"
    assert "THREADS 5" in newest.run("-b", "-t", "5", "--python-expr", script, "--", "-t", "7").stdout
