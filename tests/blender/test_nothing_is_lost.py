"""Edits survive whatever is done to the file."""

from dataclasses import replace

import addon_utils
import bpy
import numpy as np
import pytest

import fields
import scenes
from karst import api
from karst.core.queries.rays import Hit
from karst.core.sculpt.brush import KINDS, Brush
from karst.scene.blender import compiler
from karst.scene.session import live
from karst.scene.stored import sculpt_store
from karst.scene.viewport.pointing import PointedStroke

POINTS = np.random.default_rng(0).uniform(-20, 20, (3000, 3))


def dug(name="Terrain", x=0.0):
    terrain = scenes.small()
    terrain.object.name = name
    terrain.stroke("dig", [(x, 0, 0)])
    return terrain


def depth(name, x=0.0):
    return round(-api.get_terrain(name).height([(x, 0)])[0], 1)


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.thorough) for seed in (1, 2))])
@pytest.mark.any_version
def test_random_strokes_undo_redo_save_and_reopen_match_a_model(seed, tmp_path):
    random = np.random.default_rng(seed)
    scenes.small("alpine", 7, scenes.released)
    bpy.ops.ed.undo_push()
    history, at, done = [fields.alpine(7)], 0, set()
    for step in range(60):
        action = random.choice(
            ["stroke", "blender", "seed", "undo", "redo", "save", "reopen", "fly"],
            p=[0.3, 0.1, 0.04, 0.22, 0.16, 0.06, 0.06, 0.06],
        )
        terrain, field = api.get_terrain("Terrain"), history[at]
        if action == "stroke":
            kind, path, radius = (
                str(random.choice(list(KINDS))),
                random.uniform(-12, 12, (2, 3)) * (1, 1, 0.2),
                random.uniform(2, 7),
            )
            terrain.stroke(kind, path, radius)
            field = fields.stroked(field, kind, path, radius)
        elif action == "blender":
            bpy.ops.mesh.primitive_cube_add(location=(200, 0, 900))
        elif action == "seed":
            terrain.settings.seed = step
            field = replace(fields.alpine(step), sculpt=field.sculpt)
        elif action == "undo" and at > 0:
            bpy.ops.ed.undo()
            at -= 1
        elif action == "redo" and at < len(history) - 1:
            bpy.ops.ed.redo()
            at += 1
        elif action == "save":
            bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / f"as {step}.blend"))
        elif action == "reopen":
            scenes.reopen(tmp_path / "terrain.blend", compress=bool(step % 2))
            bpy.ops.ed.undo_push()
            history, at = [field], 0
        elif action == "fly":
            scenes.stream_round((2000, 0, 400))
        if action in {"stroke", "blender", "seed"}:
            bpy.ops.ed.undo_push()
            history, at = [*history[: at + 1], field], at + 1
        done.add(action)
        if step % 3 == 0:
            sculpt_store.forget()  # so that the file's own bytes are read
        np.testing.assert_array_equal(api.get_terrain("Terrain").density(POINTS), history[at].density(POINTS))
        shown = scenes.world_positions(scenes.stream_round((0, 0, -40)))  # from where all caves show
        expected = fields.joined(fields.meshes_round(history[at], (0, 0)))
        inner = [
            np.unique(points[abs(points[:, :2]).max(axis=1) < 30], axis=0) for points in (shown, expected)
        ]
        np.testing.assert_array_equal(*inner)
    assert done >= {"stroke", "undo", "redo", "reopen"}


@pytest.mark.parametrize("linked", [False, True])
def test_a_duplicate_has_the_edits_and_then_goes_its_own_way(linked, tmp_path):
    original = dug()
    original.object.select_set(True)
    bpy.ops.object.duplicate(linked=linked)
    bpy.context.selected_objects[0].name = "Copy"
    api.get_terrain("Copy").stroke("dig", [(20, 0, 0)], 2)
    original.stroke("dig", [(-20, 0, 0)], 3)
    scenes.reopen(tmp_path / "two.blend")
    assert [depth("Terrain", x) for x in (-20, 0, 20)] == [3, 4, 0]
    assert [depth("Copy", x) for x in (-20, 0, 20)] == [0, 4, 2]


@pytest.mark.parametrize("link", [False, True])
def test_append_and_link_bring_the_edits(link, tmp_path):
    dug("Far").add_plants("boulder").use = False
    scenes.stream_round((0, 0, 5))
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "library.blend"))
    bpy.ops.wm.read_homefile(use_empty=True)
    (bpy.ops.wm.link if link else bpy.ops.wm.append)(
        directory=f"{tmp_path}/library.blend/Object/", filename="Far"
    )
    scenes.reopen(tmp_path / "user.blend")
    assert bpy.context.scene.objects.keys() == ["Far"]
    assert api.get_terrain().settings.plants[0].collection.objects
    scenes.stream_round((0, 0, 5))
    assert depth("Far") == 4
    assert scenes.mesh_height(0, 0) == pytest.approx(-4, abs=0.2)
    if link:
        with pytest.raises(api.KarstError, match="linked"):
            api.get_terrain("Far").stroke("dig", [(9, 0, 0)])
    else:
        api.get_terrain("Far").stroke("dig", [(9, 0, 0)])
        assert depth("Far", 9) == 4


def test_edits_survive_saving_and_purging_with_the_add_on_disabled(tmp_path):
    dug()
    scenes.stream_round((0, 0, 5))
    addon_utils.disable(compiler.PACKAGE)
    try:
        assert not hasattr(bpy.types.Object, "karst")
        assert [obj.name for obj in bpy.data.objects] == ["Terrain"]
        scenes.reopen(tmp_path / "without.blend")
        bpy.data.orphans_purge(do_recursive=True)
        scenes.reopen(tmp_path / "without.blend")
    finally:
        addon_utils.enable(compiler.PACKAGE)
    assert depth("Terrain") == 4


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("voxel_size", 0.25),
        ("voxel_size", 2),
        ("seed", 5),
        ("style", "MARCHING_CUBES"),
        ("sculpt_resolution", 0.3),
    ],
)
def test_edits_survive_other_settings(setting, value, tmp_path):
    terrain = scenes.small("alpine")
    terrain.stroke("dig", [(0, 0, 0), (0, 0, -10)], 6)
    scenes.stream_round((0, 0, 5))
    setattr(terrain.settings, setting, value)
    terrain.stroke("dig", [(30, 0, 0)])
    scenes.stream_round((0, 0, 5))
    assert scenes.mesh_height(0, 0) == pytest.approx(-16, abs=0.4)
    scenes.reopen(tmp_path / "changed.blend")
    assert depth("Terrain") == 16
    assert sculpt_store.load(api.get_terrain().object).resolution == (
        0.25 if setting == "sculpt_resolution" else 1
    )


def test_terrains_in_several_scenes_keep_apart(tmp_path):
    dug("First")
    dug("Second", 20).object.location.z = -50
    first_scene = bpy.context.scene.name
    bpy.ops.scene.new(type="EMPTY")
    dug("Third", -20)
    scenes.reopen(tmp_path / "three.blend")
    assert [depth(name, 20) for name in ("First", "Second", "Third")] == [0, 54, 0]
    assert api.get_terrain().object.name == "Third"
    scenes.stream_round((0, 0, 5))
    assert [round(scenes.mesh_height(x, 0)) for x in (-20, 0)] == [-4, 0]
    bpy.context.window.scene = bpy.data.scenes[first_scene]
    scenes.stream_round((0, 0, 5))
    assert [round(scenes.mesh_height(20, 0, start)) for start in (9, -9)] == [0, -54]


@pytest.mark.parametrize("damage", ["bytes", "type", "name", "names", "page", "resolution", "pages"])
def test_damaged_data_is_named_and_left_untouched(damage, tmp_path):
    store = dug().settings.sculpt_store
    page = store["pages"]["0,0"]
    if damage in {"resolution", "pages"}:
        store[damage] = -3
    elif damage == "page":
        bpy.data.meshes.remove(page)
    elif damage in {"name", "names"}:
        page["names"] = page["names"].replace("0,0,0", "x" if damage == "name" else "")
    else:
        data = page.pop("data")
        page["data"] = data[:-9] if damage == "bytes" else 7
    scenes.reopen(tmp_path / "damaged.blend")

    def stored():
        store = bpy.data.meshes[".Karst Sculpt"]
        pages = [mesh for mesh in bpy.data.meshes if mesh.name.startswith(".Karst Sculpt Page")]
        contents = [(page["names"], list(page["ends"]), page["data"]) for page in pages]
        return store["revision"], store["resolution"], contents

    before = stored()
    for call in (
        lambda t: t.stroke("dig", [(0, 0, 0)]),
        lambda t: t.height([(0, 0)]),
        lambda t: t.remove_loose(),
    ):
        with pytest.raises(api.KarstError, match="sculpt of 'Terrain' is damaged"):
            call(api.get_terrain())
    assert not scenes.stream_round((0, 0, 5))
    assert "damaged" in next(iter(live.problems.values()))
    scenes.reopen(tmp_path / "damaged.blend")
    assert stored() == before


@pytest.mark.parametrize("sharer", ["duplicate", "appended", "linked"])
def test_a_stroke_changes_only_its_own_terrains_pages(sharer, tmp_path):
    first = dug()
    first.stroke("dig", [(300, 0, 0)])
    if sharer == "duplicate":
        other = first.object.copy()
    else:
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "source.blend"), copy=True)
        with bpy.data.libraries.load(str(tmp_path / "source.blend"), link=sharer == "linked") as (_, wanted):
            wanted.objects = ["Terrain"]
        other = wanted.objects[0].make_local()
    bpy.context.collection.objects.link(other)
    other.name = "Other"
    api.get_terrain("Other").stroke("dig", [(30, 0, 0)])
    first.stroke("dig", [(330, 0, 0)])
    scenes.reopen(tmp_path / "both.blend")
    places = [(300, 0), (30, 0), (330, 0)]
    assert api.get_terrain("Other").height(places).round().tolist() == [-4, -4, 0]
    assert api.get_terrain("Terrain").height(places).round().tolist() == [-4, 0, -4]


def test_a_stroke_that_runs_past_a_limit_keeps_what_was_drawn():
    stroke = PointedStroke(scenes.small().object, Brush("dig"))
    for z in (0.0, 19000.0):
        stroke.follow([Hit(np.array([0, 0, z]), np.zeros(3), 10.0)], [1.0])
    assert "above or below" in stroke.refusal
    assert stroke.commit()
    assert depth("Terrain") == 4
