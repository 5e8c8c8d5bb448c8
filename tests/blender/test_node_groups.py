"""Opening an older file renews the node groups that the user has not edited, and keeps the others."""

from pathlib import Path

import bpy
import numpy as np
import pytest

import scenes
from karst import api
from karst.scene.blender import node_groups, stamps
from karst.scene.blender.node_groups import ROLE, VERSION
from karst.scene.look import group_updates, material, material_groups, sky

SAMPLES = Path(__file__).with_name("samples")
# When this fails, raise `GROUP_VERSION`, and add the new stamp here.
GROUPS_BY_VERSION = {2: "d15af0b96c0c5afd11df6b36"}


def open_as_released(monkeypatch, name="format-1-groups.blend"):
    with monkeypatch.context() as patch:
        patch.setattr(group_updates, "update_groups", lambda: None)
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
    sky.add_sun_and_sky(terrain.object, bpy.context.scene)
    terrain.settings.materials.rock.normal_image = bpy.data.images.new("Mine", 2, 2)
    made = sorted(map(node_groups.structure_stamp, bpy.data.node_groups))
    sockets = sorted(item.name for group in bpy.data.node_groups for item in group.interface.items_tree)
    assert stamps.digest(*made, *sockets) == GROUPS_BY_VERSION[node_groups.GROUP_VERSION]


def test_opening_renews_the_groups_and_keeps_their_names_links_and_values(monkeypatch):
    open_as_released(monkeypatch)
    before, names = wiring(), outdated()
    assert len(names) == len(bpy.data.node_groups) == 20
    pictured = api.get_terrain("Pictured").settings.material.node_tree.nodes[material.SURFACE].node_tree.name

    bpy.ops.wm.open_mainfile(filepath=str(SAMPLES / "format-1-groups.blend"))
    # Format 1 left no proof that a surface with the user's images is unedited.
    assert outdated() == {pictured, "Karst Normal Map", "Karst Block Tone"}
    assert names <= set(bpy.data.node_groups.keys())
    assert wiring() == before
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


@pytest.mark.parametrize("edit", [change_a_number, move_a_link])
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
    group_updates.update_groups()
    assert new in [getattr(node, "node_tree", None) for node in ground.node_tree.nodes]
    assert [group[ROLE] for group in bpy.data.node_groups].count("shading") == 1
    assert {key: value for key, value in wiring().items() if "Novelty" not in key} == before
