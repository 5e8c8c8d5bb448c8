"""Opening an older file renews the node groups that the user has not edited, and keeps the others."""

from contextlib import nullcontext
from pathlib import Path

import bpy
import numpy as np
import pytest

import scenes
from karst import api
from karst.core.shading.geology import SMOOTH_ROCK
from karst.scene.blender import node_groups, stamps
from karst.scene.blender.node_groups import ROLE, VERSION
from karst.scene.look import group_library, group_stamps, group_updates, material, material_groups, sky, world

SAMPLES = Path(__file__).with_name("samples")
# When this fails, raise `GROUP_VERSION`, and add the new stamps here and in `group_stamps.py`.
GROUPS_BY_VERSION = {
    2: "b7afc69377646f055cfca99f",
    3: "fe8e7274cb699585a16a4a03",
    4: "a84ad2614c0aa4b51ed23960",
    5: "8edd23cf0376a0d17e3be319",
    6: "b8512e57849451d3ded257ef",
    7: "7b126723a6e06fda88a26c38",
}


def open_as_released(monkeypatch, name="format-1-groups.blend"):
    with monkeypatch.context() as patch:
        patch.setattr(group_updates, "update_groups", lambda *_: None)
        bpy.ops.wm.open_mainfile(filepath=str(SAMPLES / name))


def outdated():
    return {group.name for group in bpy.data.node_groups if not node_groups.is_current(group)}


def wiring():
    """Every link and free input of the file's materials and worlds, by name."""
    found = {}
    for owner in (*bpy.data.materials, *bpy.data.worlds):
        for node in owner.node_tree.nodes:
            for socket in node.inputs:
                sources = [(link.from_node.name, link.from_socket.name) for link in socket.links]
                value = np.array(getattr(socket, "default_value", 0)).tolist()
                found[owner.name, node.name, socket.name] = sources or value
    return found


def test_a_change_to_any_group_comes_with_a_new_version():
    terrain = api.add_terrain("coast")
    sky.add_daylight(terrain.object, bpy.context.scene)
    terrain.settings.materials.rock.normal_image = bpy.data.images.new("Mine", 2, 2)
    made = sorted(map(node_groups.structure_stamp, bpy.data.node_groups))
    fixed = [group for group in bpy.data.node_groups if node_groups.STRUCTURE not in group]
    assert set(map(node_groups.structure_stamp, fixed)) <= group_stamps.ORIGINAL_STAMPS
    assert stamps.digest(*made) == GROUPS_BY_VERSION[node_groups.GROUP_VERSION]


def test_opening_renews_the_groups_and_keeps_their_names_links_and_values(monkeypatch):
    open_as_released(monkeypatch)
    before, names = wiring(), outdated()
    assert len(names) == len(bpy.data.node_groups) == 20
    pictured = api.get_terrain("Pictured").settings.material.node_tree.nodes[material.SURFACE].node_tree.name

    bpy.ops.wm.open_mainfile(filepath=str(SAMPLES / "format-1-groups.blend"))
    # Format 1 left no proof that a surface with the user's images is unedited.
    assert outdated() == {pictured, "Karst Normal Map", "Karst Block Tone"}
    assert names <= set(bpy.data.node_groups.keys())
    after = wiring()
    assert {key: after[key] for key in before} == before
    added = {key: after[key] for key in after.keys() - before.keys()}
    bedding = {f"Bedding {name}" for name in ("To U", "To V", "To W", "Layout", "Style")}
    assert {name for _, _, name in added} == {"Snow Drift", "Use Plain Color", "Plain Color", *bedding}
    for (_, _, name), value in added.items():
        if name in bedding:  # of smooth rock, or not yet written
            assert value in ([0, 0, 0], list(getattr(SMOOTH_ROCK, name[8:].lower().replace(" ", "_"))))
        else:
            assert value == 0 or name == "Plain Color"
    assert all(material.is_stock(api.get_terrain(name).settings.material) for name in ("Terrain", "Pictured"))
    modifiers = [modifier for obj in bpy.data.objects for modifier in obj.modifiers]
    assert {modifier.node_group.name for modifier in modifiers} == {"Karst Detail"}


def test_a_renewed_file_renders_as_it_did(monkeypatch, tmp_path):
    open_as_released(monkeypatch, "format-1-shot.blend")
    bpy.context.scene.world = bpy.data.worlds.new("Grey")
    before = scenes.rendered("CYCLES", tmp_path, (32, 24))
    group_updates.update_groups()
    assert not outdated()
    assert before[..., :3].std() > 0.001
    np.testing.assert_allclose(scenes.rendered("CYCLES", tmp_path, (32, 24)), before, atol=0.005)


def change_a_number(group):
    next(node for node in group.nodes if node.type == "EMISSION").inputs["Strength"].default_value = 2


def move_a_link(group):
    emission = next(node for node in group.nodes if node.type == "EMISSION")
    geometry = next(node for node in group.nodes if node.type == "NEW_GEOMETRY")
    group.links.new(geometry.outputs["Normal"], emission.inputs["Color"])


def key_a_number(group):
    next(node for node in group.nodes if node.type == "EMISSION").inputs["Strength"].keyframe_insert(
        "default_value"
    )


def rename_a_socket(group):
    group.interface.items_tree["Haze"].name = "Mist"


def unclamp(group):
    next(node for node in group.nodes if node.type == "MIX").clamp_factor = False


def mark_as_asset(group):
    group.asset_mark()


@pytest.mark.parametrize(
    "edit", [change_a_number, move_a_link, key_a_number, rename_a_socket, unclamp, mark_as_asset]
)
def test_an_edited_group_stays_with_those_that_hold_it(monkeypatch, edit):
    open_as_released(monkeypatch)
    haze = bpy.data.node_groups["Karst Haze"]
    edit(haze)
    edited = node_groups.structure_stamp(haze)
    group_updates.update_groups()
    assert node_groups.structure_stamp(haze) == edited
    assert {"Karst Haze", "Karst Shading", "Karst Water Surface"} <= outdated()
    assert "Karst Surface" not in outdated()
    assert material_groups.ensure_haze_group() != haze  # new materials need today's sockets


def test_links_and_values_follow_their_names_when_sockets_move():
    terrain = api.add_terrain("coast")
    ground = terrain.settings.material
    before = wiring()
    old = material_groups.ensure_shading_group()
    old[VERSION] = node_groups.GROUP_VERSION - 1
    new = material_groups.ensure_shading_group()
    new.interface.new_socket("Novelty", socket_type="NodeSocketFloat")
    for item in list(new.interface.items_tree):
        new.interface.move(item, 0)
    node_groups.store_structure(new)
    group_updates.update_groups()
    assert new in [getattr(node, "node_tree", None) for node in ground.node_tree.nodes]
    assert [group[ROLE] for group in bpy.data.node_groups].count("shading") == 1
    assert {key: value for key, value in wiring().items() if "Novelty" not in key} == before


def test_keyframes_and_muted_links_on_a_group_node_survive(monkeypatch):
    open_as_released(monkeypatch)
    clouds = bpy.context.scene.world.node_tree.nodes[world.SKY].inputs["Clouds"]
    scenes.keyed(clouds, "default_value", {1: 0.1, 50: 0.9})
    tree = api.get_terrain("Terrain").settings.material.node_tree
    value = tree.nodes.new("ShaderNodeValue")
    tree.links.new(value.outputs["Value"], tree.nodes[material.SURFACE].inputs["Snow Line"]).is_muted = True
    group_updates.update_groups()
    assert node_groups.is_current(tree.nodes[material.SURFACE].node_tree)
    assert [link.is_muted for link in value.outputs["Value"].links] == [True]
    bpy.context.scene.frame_set(50)
    clouds = bpy.context.scene.world.node_tree.nodes[world.SKY].inputs["Clouds"]
    assert clouds.default_value == pytest.approx(0.9)


def test_a_group_that_is_appended_by_name_arrives():
    with bpy.data.libraries.load(str(SAMPLES / "format-1-groups.blend")) as (_, wanted):
        wanted.node_groups = ["Karst Strata", "Karst Sky"]
        wanted.worlds = ["Karst Sky"]
    assert set(wanted.node_groups) <= set(bpy.data.node_groups)


@pytest.mark.parametrize("is_linked", [False, True])
def test_an_appended_material_takes_no_edited_or_linked_group(tmp_path, is_linked):
    haze = material_groups.ensure_haze_group()
    if is_linked:
        bpy.data.libraries.write(str(tmp_path / "library.blend"), {haze})
        bpy.data.node_groups.remove(haze)
        with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (_, wanted):
            wanted.node_groups = ["Karst Haze"]
        (haze,) = wanted.node_groups
    else:
        change_a_number(haze)
    with bpy.data.libraries.load(str(SAMPLES / "format-1-groups.blend")) as (_, wanted):
        wanted.materials = ["Terrain"]

    def groups_in(tree):
        inner = [node.node_tree for node in tree.nodes if node.type == "GROUP"]
        return set(inner).union(*map(groups_in, inner))

    used = groups_in(wanted.materials[0].node_tree)
    assert haze not in used
    assert any(map(node_groups.is_current, used))


@pytest.mark.parametrize("preset", ["alpine", "flat"])
def test_groups_from_the_cache_equal_built_ones_and_leave_no_trace(preset, monkeypatch, tmp_path):
    def contents():
        bpy.ops.wm.read_homefile(use_empty=True)
        terrain = api.add_terrain(preset)
        assert material.is_stock(terrain.settings.material)
        groups = {group.name: node_groups.structure_stamp(group) for group in bpy.data.node_groups}
        images = {image.name: image.packed_file.data for image in bpy.data.images}
        return groups, images, [(block.name, block.users) for block in group_library._own_blocks()]

    with monkeypatch.context() as patch:
        patch.setattr(group_library, "at_hand", nullcontext)
        built = contents()
    assert contents() == built  # which fills the cache, if need be
    monkeypatch.setattr(group_library, "_build_and_store", None)
    assert contents() == built
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "cached.blend"), compress=False)
    assert b"groups.blend" not in (tmp_path / "cached.blend").read_bytes()
    assert not bpy.data.libraries


def test_a_refused_terrain_leaves_no_groups():
    bpy.ops.wm.read_homefile(use_empty=True)
    with pytest.raises(api.KarstError):
        api.add_terrain("no such preset")
    assert not (*bpy.data.node_groups, *bpy.data.images)
