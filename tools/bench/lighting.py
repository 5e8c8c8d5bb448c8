"""Runs in Blender: the default view from nothing, with torches and in each style."""

import bpy
import numpy as np
from bl_ext.user_default.karst import api
from bl_ext.user_default.karst.core.mesh.styles import STYLES
from bl_ext.user_default.karst.scene.blender.space import WorldView
from bl_ext.user_default.karst.scene.session import live
from bl_ext.user_default.karst.scene.viewport import streaming

import places
import timing

TORCHES = 500


def _add_torches(terrain: api.Terrain) -> list[bpy.types.Object]:
    """All near a floor or a wall within the view, in caves and in the open."""
    random = np.random.default_rng(0)
    points = random.uniform((-170, -170, -110), (170, 170, 150), (200_000, 3)) + np.array(places.EYE)
    near_rock = points[abs(terrain.density(points) + 0.6) < 0.3][:TORCHES]
    assert len(near_rock) == TORCHES
    return [terrain.add_torch(place, random.uniform(0.2, 1, 3)) for place in near_rock]


def bench_views() -> None:
    bpy.ops.wm.read_homefile(use_empty=True)
    terrain = api.add_terrain("alpine", seed=places.SEED)
    torches = _add_torches(terrain)
    live.state.views[bpy.context.scene.session_uid] = WorldView(places.EYE, (0, 1, 0), 0, True)

    def clear() -> None:
        terrain.settings.show_live = False
        streaming.tick()
        bpy.context.view_layer.update()

    def view(style: str = "SMOOTH", *, lit: bool = False) -> None:
        terrain.settings.style, terrain.settings.show_live = style, True
        for torch in torches:
            torch.data.karst_torch = lit
        while streaming.tick(0.1):
            pass
        bpy.context.view_layer.update()
        meshes = live.streams[terrain.object.session_uid].meshes.values()
        assert (sum(mesh.light.torch is not None for mesh in meshes) > 100) == lit

    others = [style for style in STYLES if style != "SMOOTH"]
    plain, lit, *styled = timing.best_of(
        2, view, lambda: view(lit=True), *(lambda style=style: view(style) for style in others), before=clear
    )
    timing.row(f"The default view with {TORCHES} torches", lit, "The same with none", plain, 1 / 1.5)
    for style, seconds in zip(others, styled, strict=True):
        timing.row(f"The default view as {style}", seconds, "The same as SMOOTH", plain, 1 / 1.3)
