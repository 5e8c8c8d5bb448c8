"""Random mixes of strokes, layers, erosions, pins, bakes and hiding, with undo, saving and reopening."""

import bpy
import numpy as np
import pytest

import fields
import scenes
from karst import api
from karst.core.sculpt.brush import KINDS
from karst.scene.ground import bake_lookup, pins
from karst.scene.render import bakes
from karst.scene.session import caches
from karst.scene.stored import snapshot

POINTS = np.random.default_rng(0).uniform(-24, 24, (1500, 3)) * (1, 1, 0.3)


def stroke(terrain, random):
    path = random.uniform(-12, 12, (2, 3)) * (1, 1, 0.2)
    terrain.stroke(str(random.choice(list(KINDS))), path, random.uniform(2, 7))


def seed(terrain, random):
    terrain.settings.seed = int(random.integers(1000))


def add_layer(terrain, random):
    place = random.uniform(-14, 14, 3) * (1, 1, 0.1)
    if random.random() < 0.5:
        terrain.add_shape(scenes.cube(place), str(random.choice(["add", "cut"])))
    else:
        bpy.ops.curve.primitive_bezier_curve_add(radius=12, location=place)
        terrain.add_shape(bpy.context.object, "road").radius = 2


def erode(terrain, random):
    x, y = random.uniform(-28, -20, 2)
    terrain.erode(((x, y, 0), (x + 48, y + 48, 1)), water=1)


def some_layer(terrain, random, kinds):
    layers = [layer for layer in terrain.layers if layer.kind in kinds]
    return layers[random.integers(len(layers))] if layers else None


def move_object(terrain, random):
    if layer := some_layer(terrain, random, {"shape"}):
        layer.object.location.x += random.uniform(-5, 5)
        layer.object.scale *= random.uniform(0.8, 1.3)


def switch_layer(terrain, random):
    if layer := some_layer(terrain, random, {"shape", "erosion"}):
        before = terrain.density(POINTS)
        for _ in range(2):
            layer.use = not layer.use
            terrain.density(POINTS[:1])
        np.testing.assert_array_equal(terrain.density(POINTS), before)
        layer.use = not layer.use


def remove_layer(terrain, random):
    if layer := some_layer(terrain, random, {"shape", "erosion"}):
        layer.remove()


def hide(terrain, random):
    layer, before = some_layer(terrain, random, {"shape"}), terrain.density(POINTS)
    obj = layer.object if layer and random.random() < 0.7 else terrain.object
    if random.random() < 0.5:
        obj.hide_viewport = not obj.hide_viewport
    else:
        obj.hide_set(not obj.hide_get())
    np.testing.assert_allclose(terrain.density(POINTS), before, atol=1e-4)


def pin(terrain, _random):
    if pinned := pins.find_pins(terrain.object):
        bpy.data.objects.remove(pinned[0])
    else:
        terrain.pin(((-8, -8, 0), (8, 8, 1)))


def bake(terrain, _random):
    terrain.bake()
    assert bakes.seems_current(terrain.object, bpy.context.scene)
    bake_lookup.find_bake(terrain.object).hide_viewport = True


EDITS = [
    stroke,
    stroke,
    seed,
    add_layer,
    add_layer,
    erode,
    move_object,
    switch_layer,
    remove_layer,
    hide,
    pin,
    bake,
]


def state_of(terrain):
    """All that must come back after undo, redo and reopening."""
    baked = bake_lookup.objects_in(bake_lookup.find_bake(terrain.object))
    return {
        "layers": [(layer.name, layer.use) for layer in terrain.layers],
        "pins": len(pins.find_pins(terrain.object)),
        "bake": sorted(len(obj.data.vertices) for obj in baked),
        "is_current": bool(baked) and bakes.seems_current(terrain.object, bpy.context.scene),
    }, terrain.density(POINTS)


def inner(points):
    return np.unique(points[abs(points[:, :2]).max(axis=1) < 30].round(2) + 0, axis=0)


def check_meshes(terrain):
    """The viewport and the pin show what a fresh start would make of the field."""
    expected = inner(fields.joined(fields.meshes_round(snapshot.read_field(terrain.object), (0, 0))))
    shown = scenes.stream_round((0, 0, 5))
    assert bool(shown) == terrain.object.visible_get()
    for objects in filter(None, (shown, shown and pins.find_pins(terrain.object))):
        found = inner(
            np.concatenate([scenes.values([obj], "position") + obj["karst_origin"][:] for obj in objects])
        )
        assert len(found) == len(expected)
        np.testing.assert_allclose(np.sort(found, axis=0), np.sort(expected, axis=0), atol=0.011)


@pytest.mark.parametrize(
    "start", [0, *(pytest.param(start, marks=pytest.mark.thorough) for start in (1, 2, 3))]
)
@pytest.mark.any_version
def test_undo_redo_and_reopening_bring_back_each_state_and_no_mesh_is_stale(start, tmp_path):
    random, terrain = np.random.default_rng(start), scenes.small()
    settings = terrain.settings
    settings.hill_height, settings.hill_size, settings.far_radius = 12, 100, 1000
    scenes.camera((0, 0, 300), (0, 1, 0))
    bpy.context.view_layer.update()
    bpy.ops.ed.undo_push()
    history, at = [state_of(terrain)], 0
    actions = [*EDITS, *["undo"] * 5, *["redo"] * 3, "save", "reopen"] * 3
    for step, index in enumerate(random.permutation(len(actions))):
        action, terrain = actions[index], api.get_terrain("Terrain")
        if callable(action):
            action(terrain, random)
            bpy.context.view_layer.update()
            bpy.ops.ed.undo_push()
            history, at = [*history[: at + 1], state_of(terrain)], at + 1
        elif action == "undo" and at > 0:
            bpy.ops.ed.undo()
            at -= 1
        elif action == "redo" and at < len(history) - 1:
            bpy.ops.ed.redo()
            at += 1
        elif action == "save":
            bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / f"as {step}.blend"))
        elif action == "reopen":
            scenes.reopen(tmp_path / "terrain.blend")
            bpy.ops.ed.undo_push()
            history, at = [history[at]], 0
        if step % 4 == 0:
            caches.forget()  # so that the file's own bytes are read
        terrain = api.get_terrain("Terrain")
        facts, density = state_of(terrain)
        assert facts == history[at][0], (step, action)
        np.testing.assert_allclose(density, history[at][1], atol=1e-4, err_msg=f"{step} {action}")
        check_meshes(terrain)
