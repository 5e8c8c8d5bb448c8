"""Rays from many cameras find no gap and no back face."""

import time

import bpy
import numpy as np
import pytest
from mathutils import Vector
from mathutils.bvhtree import BVHTree

import scenes
from fields import alpine, entrance, stroked, welded
from karst.core.detail import plan
from karst.core.detail.stream import Stream
from karst.core.mesh.styles import STYLES

pytestmark = pytest.mark.any_version


def assert_solid(cast, eyes, ground, rays=1500):
    """Half of the rays aim at the ground near the eye, and half all the way out."""
    random = np.random.default_rng(0)
    for eye in eyes:
        xy = eye[:2] + random.normal(size=(rays, 2)) * random.choice([20, 60, 150, 300], (rays, 1))
        for target in np.column_stack([xy, ground(xy) - 60]):
            direction = Vector(target - eye).normalized()
            normal = cast(eye, direction)
            assert normal, (eye, direction)
            assert normal.dot(direction) <= 1e-6, (eye, direction)


def in_air(field, round_point, count):
    """Above the ground and in caves."""
    points = round_point + np.random.default_rng(1).uniform((-25, -25, -40), (25, 25, 90), (2000, 3))
    free = points[field.density(points) < -2.5]
    return free[np.argsort(free[:, 2])][np.linspace(0, len(free) - 1, count).astype(int)]


@pytest.mark.parametrize("style", STYLES)
def test_the_live_terrain_is_solid_standing_and_in_flight(style):
    mouth = entrance(alpine())
    field = stroked(alpine(), "dig", mouth + np.array([(-90, 0, -5), (90, 20, -5)]), 3)
    field = stroked(field, "build", mouth + np.array([(0, -99, 60), (10, 99, 70)]), 2.2)
    extent, eye = plan.ViewSettings(1.0, 2, 1500.0, style), mouth
    stream = Stream(field, extent, plan.View(tuple(eye), (0, 1, 0)))
    for distance, slices in ((0, 10_000), (70, 5)):  # the second leaves it half done
        eye = mouth + np.array([distance, 0, 0])
        stream.follow(field, extent, plan.View(tuple(eye), (0, 1, 0)))
        for _ in range(slices):
            stream.work(time.perf_counter() + (slices > 99))
            if not stream.waiting:
                break
        assert bool(stream.waiting) == bool(distance)
        points, faces = welded([*stream.meshes.values(), *filter(None, [stream.plugs])])
        tree = BVHTree.FromPolygons((points - mouth).tolist(), faces.tolist())
        # Coarse ground may close a cave, so eyes start where the mesh has air.
        eyes = [
            at for at in in_air(field, eye, 8) if (tree.ray_cast(at - mouth, (0, 0, -1))[1] or Vector()).z > 0
        ]
        assert len(eyes) > 4
        assert_solid(lambda at, way, tree=tree: tree.ray_cast(at - mouth, way)[1], eyes, field.base_height)


@pytest.mark.parametrize(
    ("style", "lens", "height"),
    [
        ("SMOOTH", "PERSP", 2),
        ("MARCHING_CUBES", "PANO", 2),
        ("BLOCKS", "ORTHO", 300),
        ("SLOPES", "PERSP", 30),
    ],
)
def test_a_render_mesh_is_solid(style, lens, height):
    terrain, field = scenes.small("alpine", 7, scenes.released), alpine()
    terrain.settings.style, terrain.settings.far_radius, terrain.settings.render_detail = style, 1500, 1.5
    eye = entrance(field) + np.array([40, -40, 0])
    eye[2] = terrain.height([eye[:2]])[0] + height
    camera = scenes.camera(eye, entrance(field))
    camera.data.type, camera.data.ortho_scale = lens, 60
    terrain.build(camera=camera)
    depsgraph = bpy.context.evaluated_depsgraph_get()

    def cast(at, way):
        hit, _, normal, _, obj, _ = bpy.context.scene.ray_cast(depsgraph, at, way)
        return hit and "Horizon" not in obj.name and normal

    assert_solid(cast, eye + np.array([(0, 0, 0), (5, 3, 40), (-30, 0, 300)]), field.base_height)


@pytest.mark.parametrize("style", ["SMOOTH", "BLOCKS"])
def test_a_render_hides_caves_without_holes_and_has_them_all_for_a_camera_inside(style):
    terrain, field = scenes.small("alpine", 7, scenes.released), alpine()
    terrain.settings.style, terrain.settings.far_radius = style, 1000
    mouth = entrance(field)
    points = mouth + np.random.default_rng(0).uniform((-90, -90, -90), (90, 90, 0), (40_000, 3))
    in_caves = points[(field.density(points) < -1) & (field.base_height(points[:, :2]) > points[:, 2] + 20)]

    def shares_from(eye):
        """Of the places in caves: those whose floor is meshed, and those from which a ray leaves the mesh."""
        terrain.build(camera=scenes.camera(eye, mouth))
        depsgraph, has_floor, has_hole = bpy.context.evaluated_depsgraph_get(), [], []
        for at in in_caves[np.linalg.norm(in_caves[:, :2] - eye[:2], axis=1) < 40][:60]:
            _, _, normal, _, obj, _ = bpy.context.scene.ray_cast(depsgraph, at, (0, 0, -1))
            has_floor.append(normal.z > 0 and "Buried" not in obj.name and "Horizon" not in obj.name)
            for way in np.random.default_rng(1).normal(size=(40 * has_floor[-1], 3)):
                hit, _, normal, _, obj, _ = bpy.context.scene.ray_cast(depsgraph, at, way)
                has_hole.append(hit and (normal.dot(Vector(way)) > 1e-6 or "Horizon" in obj.name))
        assert len(has_floor) > 10
        return np.mean(has_floor), sum(has_hole)

    lowest = in_caves[in_caves[:, 2].argmin()]
    floored, holes = shares_from(np.append(lowest[:2], field.base_height(lowest[None, :2]) + 60))
    assert (floored < 0.9, holes) == (True, 0)
    assert shares_from(lowest) == (1, 0)


def long_clip_start(_tree, lens):
    lens.clip_start = 80


def keyed_clip_start(_tree, lens):
    lens.keyframe_insert("clip_start")


def half_clear(tree, _lens):
    tree.nodes.new("ShaderNodeBsdfPrincipled").inputs["Alpha"].default_value = 0.5


def glass_in_a_group(tree, _lens):
    group = bpy.data.node_groups.new("Ice", "ShaderNodeTree")
    group.nodes.new("ShaderNodeBsdfGlass")
    tree.nodes.new("ShaderNodeGroup").node_tree = group


@pytest.mark.parametrize("change", [long_clip_start, keyed_clip_start, half_clear, glass_in_a_group])
def test_a_render_that_sees_into_the_rock_has_all_caves(change):
    terrain, mouth = scenes.small("alpine", 7, scenes.released), entrance(alpine())
    terrain.settings.far_radius = 300
    camera = scenes.camera(np.add(mouth, (0, 0, 150)), np.add(mouth, (0, 1, 0)))

    def hides_caves():
        return any("Buried" in obj.name for obj in terrain.build(camera=camera))

    assert hides_caves()
    before, tree = terrain.plan_bake().stamp, terrain.settings.material.node_tree
    tree.nodes.new("ShaderNodeBsdfPrincipled")  # which is opaque
    assert terrain.plan_bake().stamp == before
    change(tree, camera.data)
    assert terrain.plan_bake().stamp != before
    assert not hides_caves()
