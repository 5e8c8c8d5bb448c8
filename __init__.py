"""Karst: endless, sculptable terrain with caves. Importing this package loads neither bpy nor numba."""

from importlib import import_module

_PARTS = (
    "scene.lifecycle",
    "scene.settings.brush_settings",
    "shaders.draw",
    "operators.registry",
    "ui.registry",
)


def register() -> None:
    for part in _PARTS:
        import_module(f".{part}", __package__).register()


def unregister() -> None:
    for part in reversed(_PARTS):
        import_module(f".{part}", __package__).unregister()
