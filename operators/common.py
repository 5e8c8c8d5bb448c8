"""What the operators share."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import bpy

from ..core.basics.errors import KarstError
from ..scene.blender import compiler
from ..scene.session import terrains

if TYPE_CHECKING:
    from ..api import Terrain


def reporting(method: Callable[..., set[str]]) -> Callable[..., set[str]]:
    """Turns a refusal in `execute`, `invoke` or `modal` into a report. Blender counts their arguments."""

    def run(operator: bpy.types.Operator, context: bpy.types.Context, *event: bpy.types.Event) -> set[str]:
        try:
            return method(operator, context, *event)
        except Exception as error:
            if hasattr(operator, "cancel"):
                operator.cancel(context)
            if not isinstance(error, KarstError):
                raise
            operator.report({"ERROR"}, str(error))
            return {"CANCELLED"}

    def without_event(operator: bpy.types.Operator, context: bpy.types.Context) -> set[str]:
        return run(operator, context)

    def with_event(
        operator: bpy.types.Operator, context: bpy.types.Context, event: bpy.types.Event
    ) -> set[str]:
        return run(operator, context, event)

    return without_event if method.__name__ == "execute" else with_event


def require_kernels() -> None:
    """In a window, refuse rather than freeze while the kernels compile."""
    if not bpy.app.background and not compiler.ready_now():
        raise KarstError(
            compiler.state.error
            or "Karst is compiling, which happens only once. Try again when the terrain shows"
        )


def active_terrain() -> "Terrain":
    require_kernels()
    from .. import api

    return api.get_terrain()


def editable_terrain(context: bpy.types.Context) -> bpy.types.Object:
    """For operators that only change settings, and so need no kernels."""
    terrain = terrains.active(context)
    assert terrain
    terrains.check_editable(terrain)
    return terrain


def main_region(area: bpy.types.Area) -> bpy.types.Region:
    """The view itself, also when called from the sidebar. In a quad view, the quarter that can orbit."""
    return [region for region in area.regions if region.type == "WINDOW"][-1]


def select_only(context: bpy.types.Context, objects: list[bpy.types.Object]) -> None:
    for obj in context.selected_objects:
        obj.select_set(False)
    for obj in objects:
        obj.select_set(True)
    context.view_layer.objects.active = objects[0]


class NeedsTerrain:
    @classmethod
    def poll(cls: Any, context: bpy.types.Context) -> bool:
        cls.poll_message_set("The scene has no Karst terrain")
        return terrains.active(context) is not None
