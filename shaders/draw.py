"""The draw handler. It also tells the streaming where the view is. It never writes Blender data."""

import bpy
import gpu

from ..scene.blender.space import WorldView
from ..scene.session import live, signals, terrains, watch
from ..scene.viewport import view_transform
from . import failures

_handlers: list[object] = []
_last_shown: dict[int, tuple] = {}  # what each viewport showed last, by its region's address


def _notice_view(context: bpy.types.Context) -> None:
    """Tell the streaming if a viewport's view has changed. Of several, it follows the last to change."""
    view = WorldView.of_viewport(context.region_data)
    scene_uid = context.scene.session_uid
    address = context.region.as_pointer()
    viewport = context.space_data
    mode = live.is_path_traced(context.scene, viewport), live.is_see_through(viewport), viewport.clip_start
    showing = scene_uid, view, mode, viewport.shading.type, view_transform.describe(context.scene)
    if _last_shown.get(address) != showing or scene_uid not in live.state.views:
        _last_shown[address] = showing
        live.state.views[scene_uid] = view
        live.wake()


def _draw() -> None:
    """Draw the terrains that Karst's own shaders show in the current viewport."""
    context = bpy.context
    streams = live.streams
    signals.streams_in_use.send(list(streams.values()))
    in_file = terrains.in_file()
    if not in_file:
        return
    _notice_view(context)
    viewport = context.space_data
    shown = [
        terrain
        for terrain in in_file
        if terrain.session_uid in streams
        and not live.shows_node_material(terrain)
        and terrain.visible_get(viewport=viewport)
    ]
    if not shown or live.is_see_through(viewport) or live.is_path_traced(context.scene, viewport):
        return
    with failures.falling_back():
        _draw_terrains(context, shown)
    _reset_gpu_state()


def _draw_terrains(context: bpy.types.Context, shown: list[bpy.types.Object]) -> None:
    """Draw some terrains step by step, so that all ground is there before any water blends over it."""
    from . import guides
    from .terrain_pass import TerrainPass

    streams = live.streams
    passes = [TerrainPass(terrain, streams[terrain.session_uid], context.region_data) for terrain in shown]
    if not all(terrain_pass.is_ready for terrain_pass in passes):
        return
    gpu.state.depth_test_set("LESS_EQUAL")
    gpu.state.blend_set("NONE")
    for terrain_pass in passes:
        terrain_pass.draw_shadows()
        terrain_pass.draw_mirror()
    for terrain_pass in passes:
        terrain_pass.draw_ground()
    if shown[0].karst.show_sky:
        passes[0].draw_sky()
    for terrain_pass in passes:
        terrain_pass.draw_backdrop()
    for terrain_pass in passes:
        terrain_pass.draw_water()
        terrain_pass.draw_flames()
    _reset_gpu_state()
    with watch.drawing():
        for terrain in shown:
            guides.draw(terrain, context.space_data)


def _reset_gpu_state() -> None:
    gpu.state.blend_set("NONE")
    gpu.state.face_culling_set("NONE")
    gpu.state.depth_mask_set(False)
    gpu.state.depth_test_set("NONE")


def register() -> None:
    _handlers.append(bpy.types.SpaceView3D.draw_handler_add(_draw, (), "WINDOW", "POST_VIEW"))


def unregister() -> None:
    bpy.types.SpaceView3D.draw_handler_remove(_handlers.pop(), "WINDOW")
    _last_shown.clear()
    signals.streams_in_use.send([])
