"""What the tests of exports in Blender share."""

import os

import bpy
import numpy as np
import pytest

BOX = ((-8, -6, -5), (8, 6, 6))


def read_stl(path):
    """Points and triangles, joined by their places."""
    corners = np.frombuffer(
        path.read_bytes(), [("normal", "3f4"), ("corners", "(3,3)f4"), ("_", "u2")], offset=84
    )
    points, index = np.unique(corners["corners"].reshape(-1, 3) + 0, axis=0, return_inverse=True)
    return points.astype(float), index.reshape(-1, 3)


def volume_of_solid(points, triangles):
    """Fails unless every edge has just one twin, and every point just one fan."""
    after = {
        (a, b): c
        for face in triangles.tolist()
        for a, b, c in (face, face[1:] + face[:1], face[2:] + face[:2])
    }
    assert len(after) == triangles.size
    fans, left = 0, set(after)
    while left:
        a, b = left.pop()
        fans += 1
        while (a, b := after[a, b]) in left:
            left.remove((a, b))
    assert all((b, a) in after for a, b in after)
    assert fans == len(points)
    return np.linalg.det((points - points.mean(axis=0))[triangles]).sum() / 6


def state():
    kinds = [
        prop.identifier
        for prop in bpy.data.bl_rna.properties
        if prop.type == "COLLECTION" and prop.identifier != "all_ids"
    ]
    blocks = {kind: sorted(block.name for block in getattr(bpy.data, kind)) for kind in kinds}
    return blocks, bpy.context.selected_objects, bpy.context.object, bpy.context.mode, bpy.context.scene


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def with_image(terrain):
    image = bpy.data.images.new("Mine", 6, 6)
    image.pixels = np.tile([[0.8, 0.2, 0.3, 1]] * 3 + [[0.2, 0.3, 0.8, 1]] * 3, (6, 1)).ravel()
    terrain.settings.materials.grass.color_image, terrain.settings.materials.grass.size = image, 9


needs_usd = pytest.mark.skipif(
    not bpy.app.build_options.usd or "KARST_WITHOUT_USD" in os.environ,
    reason="no USD that works in this build",
)
