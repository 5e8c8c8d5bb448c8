"""The draw handler. It also tells the streaming where the view is. It never writes Blender data."""

import bpy
import gpu

from ..scene.blender.space import WorldView
from ..scene.session import live, signals, terrains, watch
from . import failures

_handlers: list[object] = []
_seen: dict[int, tuple] = {}  # what each viewport showed last


def _notice_view(context: bpy.types.Context) -> None:
    """With several viewports, the detail follows the one that changed last."""
    view, scene = WorldView.of_viewport(context.region_data), context.scene.session_uid
    now = scene, view, live.is_path_traced(context.scene, context.space_data)
    if _seen.get(context.region.as_pointer()) != now or scene not in live.state.views:
        _seen[context.region.as_pointer()] = now
        live.state.views[scene] = view
        live.wake()


def _draw() -> None:
    context, streams = bpy.context, live.streams
    signals.streams_in_use.send(list(streams.values()))
    if not (found := terrains.in_file()):
        return
    _notice_view(context)
    viewport = context.space_data
    see_through = viewport.shading.type == "WIREFRAME" or (
        viewport.shading.type == "SOLID" and viewport.shading.show_xray
    )
    shown = [
        terrain
        for terrain in found
        if terrain.session_uid in streams
        and not live.shows_node_material(terrain)
        and terrain.visible_get(viewport=viewport)
    ]
    if not shown or see_through or live.is_path_traced(context.scene, viewport):
        return
    with failures.falling_back():
        _draw_terrains(context, shown)
    _reset_gpu_state()


def _draw_terrains(context: bpy.types.Context, shown: list[bpy.types.Object]) -> None:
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
    if shown[0].karst.show_sky:
        passes[0].draw_sky()
    for terrain_pass in passes:
        terrain_pass.draw_backdrop()
    for terrain_pass in passes:
        terrain_pass.draw_ground()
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
    _seen.clear()
    signals.streams_in_use.send([])
