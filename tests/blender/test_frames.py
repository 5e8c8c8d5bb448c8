"""A frame is the same as a still and within an animation, wherever the playhead was."""

import bpy
import numpy as np
import pytest

import scenes
from karst import api
from karst.scene.ground import bake_lookup
from karst.scene.render import bakes, rendering
from karst.scene.session import caches, live

SIZE = (32, 24)


def still(frame, folder):
    """With nothing left of an earlier render."""
    caches.forget()
    bpy.context.scene.frame_set(frame)
    return scenes.rendered("CYCLES", folder, SIZE)


def column_of_rock(picture):
    """Where across the picture the ground rises over the horizon."""
    return np.nonzero(picture[13:, :, 3] > 0.5)[1].mean()


def with_a_moving_rock():
    terrain, rock = scenes.sunlit(), scenes.cube((0, 0, 3))
    scenes.camera((0, -40, 3), (0, 0, 3))
    terrain.add_shape(rock, "add")
    return terrain, rock


@pytest.fixture
def handlers():
    yield bpy.app.handlers
    for event in (bpy.app.handlers.frame_change_pre, bpy.app.handlers.frame_change_post):
        event[:] = [each for each in event if each.__module__ != __name__]


@pytest.mark.parametrize(
    "how", ["keys", "hidden", "driver", "shape key", "constraint", "pinned", "persistent"]
)
def test_a_layer_moves_in_an_animation(how, tmp_path):
    terrain, rock = with_a_moving_rock()
    path = {1: (-8, 0, 3), 3: (8, 0, 3)}
    if how == "driver":
        rock.driver_add("location", 0).driver.expression = "frame * 8 - 16"
    elif how == "shape key":
        rock.location.x = -8
        key = [rock.shape_key_add() for _ in range(2)][1]
        for point in key.data:
            point.co.x += 16
        scenes.keyed(key, "value", {1: 0, 3: 1})
    elif how == "constraint":
        target = scenes.add(bpy.data.meshes.new("Target"))
        rock.constraints.new("COPY_LOCATION").target = target
        scenes.keyed(target, "location", path)
    else:
        scenes.keyed(rock, "location", path)
    rock.hide_viewport = how in {"hidden", "shape key", "constraint"}
    bpy.context.scene.render.use_persistent_data = how == "persistent"
    if how == "pinned":
        terrain.pin(((-16, -8, 0), (16, 8, 1)))
    bpy.context.scene.frame_set(2)
    frames = scenes.animation(tmp_path)
    np.testing.assert_allclose(list(map(column_of_rock, frames)), [6, 15.5, 25], atol=1)
    np.testing.assert_allclose(frames[2], still(3, tmp_path), atol=1e-3)


def test_an_animation_remakes_only_the_objects_that_a_layer_reaches(tmp_path):
    terrain, rock = with_a_moving_rock()
    terrain.settings.far_radius = 8000
    scenes.keyed(rock, "location", {1: (-8, 0, 3), 3: (8, 0, 3)})
    seen = []

    def look(scene, *_):
        seen.append({obj.session_uid for obj in scene.objects if obj.is_runtime_data})

    bpy.app.handlers.render_pre.append(look)
    scenes.animation(tmp_path)
    assert 0.3 < len(seen[1] & seen[2]) / len(seen[2]) < 0.95
    assert not any(obj.is_runtime_data for obj in bpy.data.objects)


@pytest.mark.parametrize(("event", "is_keyed"), [("frame_change_pre", False), ("frame_change_post", True)])
def test_a_camera_that_a_handler_moves_has_its_ground(event, is_keyed, handlers, tmp_path):
    terrain, camera, scene = scenes.sunlit(), scenes.camera((0, 0, 9), (0, 9, 0)), bpy.context.scene
    if is_keyed:
        scenes.keyed(camera, "location", {1: (0, 0, 9), 3: (0, 0, 10)})
    visited = set()

    def follow(stepped, *_):
        visited.add(stepped.name)
        camera.location.x = 9000 * (stepped.frame_current - 1)

    getattr(handlers, event).append(follow)
    frames = scenes.animation(tmp_path)
    assert min(frame[..., 3].min() for frame in frames) > 0.99
    np.testing.assert_allclose(frames[2], still(3, tmp_path), atol=1e-3)
    assert frames[2][..., 1].mean() == pytest.approx(frames[0][..., 1].mean(), rel=0.3)
    assert visited == {scene.name}
    assert "a script moves the camera" in terrain.plan_bake().warning


def test_the_playhead_does_not_change_the_mesh():
    terrain, scene = scenes.sunlit(), bpy.context.scene
    scenes.camera((0, -20, 3), (0, 0, 0))
    scenes.keyed(scenes.cube((3, 0, 0), 1), "hide_render", {1: True, 3: False})
    scenes.cube((0, 5, 0), 1)
    scenes.keyed(terrain.add_torch((0, 0, 2)), "location", {1: (0, 0, 2), 3: (9, 0, 2)})
    for is_terrain_moving in (False, True):
        if is_terrain_moving:
            scenes.keyed(terrain.object, "location", {1: (0, 0, 0), 3: (5, 0, 0)})
        stamps = set()
        for frame in (1, 2, 3):
            scene.frame_set(frame)
            stamps.add(terrain.plan_bake().stamp)
        assert len(stamps) == 1


def test_a_playhead_outside_the_range_does_not_change_the_frames(tmp_path):
    terrain, camera, scene = scenes.sunlit(), scenes.camera((0, 0, 2), (0, 9, 0)), bpy.context.scene
    terrain.settings.relief, terrain.settings.render_detail, scene.frame_end = 0.3, 1, 1
    scenes.keyed(camera, "location", {1: (0, 0, 30), 50: (0, 130, 2)})
    scene.frame_set(50)
    np.testing.assert_array_equal(scenes.animation(tmp_path)[0], still(1, tmp_path))


def test_what_is_kept_clear_and_the_haze_follow_the_frame(tmp_path):
    terrain, scene, truck = scenes.sunlit(), bpy.context.scene, scenes.cube((0, 0, 0), 12)
    terrain.add_plants("boulder").spacing, truck.hide_render = 3, True
    terrain.settings.keep_clear = bpy.data.collections.new("Clear")
    terrain.settings.keep_clear.objects.link(truck)
    scenes.keyed(truck, "location", {1: (90, 0, 0), 3: (0, 0, 0)})
    scene.world = bpy.data.worlds.new("Dusk")
    sky = scenes.set_shader(scene.world, "Background", (1, 1, 1))
    scenes.keyed(sky.inputs["Color"], "default_value", {1: (1, 1, 1, 1), 3: (0.5, 0, 0, 1)})
    scenes.camera((0, -9, 2), (0, 0, 1))
    scene.frame_set(1)
    frames = scenes.animation(tmp_path)
    np.testing.assert_allclose(frames[2], still(3, tmp_path), atol=1e-3)
    assert "what it keeps clear moves" in terrain.plan_bake().warning


def test_a_bake_says_that_it_cannot_hold_a_moving_layer(tmp_path, capfd):
    terrain, rock = with_a_moving_rock()
    rock.constraints.new("LIMIT_LOCATION")
    assert not terrain.plan_bake().warning
    scenes.keyed(rock, "location", {1: (-8, 0, 3), 3: (8, 0, 3)})
    bpy.context.scene.frame_set(1)
    bpy.ops.karst.bake()
    assert "holds only frame 1, because its layers move" in bake_lookup.find_bake(terrain.object)[bakes.LACKS]
    assert "holds only frame 1" in capfd.readouterr().err
    assert bpy.context.scene.frame_current == 1
    np.testing.assert_allclose(list(map(column_of_rock, scenes.animation(tmp_path))), [6, 15.5, 25], atol=1)


def test_strips_that_share_a_terrain_each_get_their_own_mesh(tmp_path):
    terrain, first = scenes.sunlit(), bpy.context.scene
    first.collection.children.link(shared := bpy.data.collections.new("Set"))
    shared.objects.link(terrain.object)
    first.collection.objects.unlink(terrain.object)
    scenes.camera((0, 0, 9), (0, 9, 0))
    alone = [still(1, tmp_path)]
    bpy.ops.scene.new(type="LINK_COPY")
    second, other_camera = bpy.context.scene, scenes.camera((-9000, 0, 9), (-9000, 9, 0))
    scenes.camera((300, 0, 9), (300, 9, 0))
    alone.append(still(1, tmp_path))
    bpy.context.window.scene = edit = bpy.data.scenes.new("Edit")
    editor, edit.frame_end = edit.sequence_editor_create(), 3
    strips = editor.strips if hasattr(editor, "strips") else editor.sequences
    for frame, scene in enumerate((first, second, second), 1):
        strip = strips.new_scene("Shot", scene, frame, frame)
    strip.scene_camera = other_camera
    edit.view_settings.view_transform = "Raw"
    frames = scenes.animation(tmp_path)
    assert min(frame[..., 3].min() for frame in frames) > 0.99
    for frame, expected in zip(frames, alone, strict=False):
        assert abs(frame - expected).mean() < 0.003


@pytest.mark.parametrize("source", ["local", "nested", "linked", "linked and baked"])
def test_a_terrain_in_a_collection_instance_renders_as_it_would_in_the_scene(source, tmp_path):
    terrain, rock = with_a_moving_rock()
    terrain.stroke("build", [(9, 0, 3)], 3)
    expected = still(1, tmp_path)
    assert expected[13:, :, 3].max() > 0.99
    scene, held = bpy.context.scene, bpy.data.collections.new("Set")
    scene.collection.children.link(held)
    for obj in (terrain.object, rock):
        held.objects.link(obj)
        scene.collection.objects.unlink(obj)
    if source == "linked and baked":
        terrain.build(camera=scenes.camera((0, 900, 3), (0, 999, 3)))
    held.instance_offset = 0, 7, 0
    if source.startswith("linked"):
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "set.blend"))
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        bpy.data.objects.remove(scenes.sunlit().object)
        with bpy.data.libraries.load(str(tmp_path / "set.blend"), link=True) as (_, linked):
            linked.collections = ["Set"]
        scene, held = bpy.context.scene, linked.collections[0]
    else:
        scene.collection.children.unlink(held)
    instancer = bpy.data.objects.new("Instance", None)
    instancer.instance_type, instancer.instance_collection, instancer.location = "COLLECTION", held, (0, 7, 0)
    if source == "nested":
        (outer := bpy.data.collections.new("Outer")).objects.link(instancer)
        instancer = bpy.data.objects.new("Outer", None)
        instancer.instance_type, instancer.instance_collection = "COLLECTION", outer
    scene.collection.objects.link(instancer)
    instancer.location.x += 500
    scenes.camera((500, -40, 3), (500, 0, 3))
    assert abs(still(1, tmp_path) - expected).mean() < 0.004
    instancer.is_holdout = True
    assert still(1, tmp_path)[..., 3].max() < 0.01


@pytest.mark.parametrize("output", ["still", "frames", "movie", "strip"])
def test_a_render_that_cannot_have_its_terrain_fails_and_writes_nothing(output, tmp_path):
    terrain, scene = scenes.sunlit(), bpy.context.scene
    scenes.camera((0, 0, 9), (0, 9, 0))
    terrain.settings.generator_version = 99
    if output == "strip":
        bpy.context.window.scene = edit = bpy.data.scenes.new("Edit")
        editor = edit.sequence_editor_create()
        (editor.strips if hasattr(editor, "strips") else editor.sequences).new_scene("Shot", scene, 1, 1)
        scene = edit
    scene.render.engine, scene.render.filepath = "CYCLES", str(tmp_path / "out.mkv")
    if output == "movie":
        if hasattr(scene.render.image_settings, "media_type"):
            scene.render.image_settings.media_type = "VIDEO"
        scene.render.image_settings.file_format = "FFMPEG"
    (tmp_path / "out.mkv").write_text("an earlier render")
    with pytest.raises(RuntimeError, match="saved by a newer Karst"):
        bpy.ops.render.render(animation=output != "still", write_still=True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["an earlier render"]
    assert (scene.render.engine, scene.render.filepath) == ("CYCLES", str(tmp_path / "out.mkv"))
    assert scene.render.use_sequencer
    assert rendering.state.render is None


def test_an_animation_stops_at_the_first_frame_that_cannot_have_its_terrain(handlers, tmp_path, capfd):
    scenes.sunlit()
    camera = scenes.camera((0, 0, 9), (0, 9, 0))
    handlers.frame_change_pre.append(
        lambda scene, *_: setattr(camera.location, "x", 2e8 * (scene.frame_current > 1))
    )
    with pytest.raises(RuntimeError):
        scenes.animation(tmp_path)
    assert "camera is too far" in capfd.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["frame0001.exr"]
    assert bpy.context.scene.camera == camera


def test_a_hidden_terrain_that_cannot_be_read_fails_no_render(tmp_path):
    scenes.sunlit().object.hide_render = True
    api.get_terrain().settings.generator_version = 99
    scenes.camera((0, 0, 9), (0, 9, 0))
    assert still(1, tmp_path)[..., 3].max() == 0
    assert not live.render_notes
