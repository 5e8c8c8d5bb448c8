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
    """Wrap an operator's `execute`, `invoke` or `modal`, so that a `KarstError` becomes a report.

    After any error, it calls the operator's `cancel`, if there is one.
    """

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

    # Blender counts a callback's arguments, so `run` cannot be registered itself.
    def without_event(operator: bpy.types.Operator, context: bpy.types.Context) -> set[str]:
        return run(operator, context)

    def with_event(
        operator: bpy.types.Operator, context: bpy.types.Context, event: bpy.types.Event
    ) -> set[str]:
        return run(operator, context, event)

    return without_event if method.__name__ == "execute" else with_event


def require_kernels() -> None:
    """Raise in a window while the kernels are not ready, since waiting for them would freeze it."""
    if not bpy.app.background and not compiler.ready_now():
        raise KarstError(
            compiler.state.error
            or "Karst is compiling, which happens only once. Try again when the terrain shows"
        )


def active_terrain() -> "Terrain":
    """Return the handle of the active terrain, or else of the scene's first. It needs the kernels."""
    require_kernels()
    from .. import api

    return api.get_terrain()


def editable_terrain(context: bpy.types.Context) -> bpy.types.Object:
    """Return the active terrain's object, or raise if it is linked.

    It is for operators that only change settings, and so need no kernels.
    """
    terrain = terrains.active(context)
    assert terrain
    terrains.check_editable(terrain)
    return terrain


def main_region(area: bpy.types.Area) -> bpy.types.Region:
    """Return the region that shows an area's view. In a quad view, it is the quarter that can orbit.

    Unlike `context.region`, it is also right when an operator is called from the sidebar.
    """
    return [region for region in area.regions if region.type == "WINDOW"][-1]


def select_only(context: bpy.types.Context, objects: list[bpy.types.Object]) -> None:
    """Select these objects and no others, and make the first one active."""
    for obj in context.selected_objects:
        obj.select_set(False)
    for obj in objects:
        obj.select_set(True)
    context.view_layer.objects.active = objects[0]


class NeedsTerrain:
    """A base for operators that are available only while the scene has a terrain."""

    @classmethod
    def poll(cls: Any, context: bpy.types.Context) -> bool:
        cls.poll_message_set("The scene has no Karst terrain")
        return terrains.active(context) is not None
