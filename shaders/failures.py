"""What happens when a shader does not compile: Karst says so once, and Blender draws the node material."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import gpu

from ..scene.session import live

_causes: dict[str, str] = {}  # by the shader's name


class ShaderError(Exception):
    """A shader does not compile on this machine."""


def compiled(name: str, make: Callable[[], gpu.types.GPUShader]) -> gpu.types.GPUShader:
    """Return the shader that `make` compiles. One that has failed is not tried again."""
    if name not in _causes:
        try:
            return make()
        except Exception as error:  # noqa: BLE001 (Blender raises the base class)
            _causes[name] = f"The {name} shader does not compile. The system console has the details."
            print(f"Karst shows the node material, because its {name} shader fails: {error}", flush=True)
    raise ShaderError(_causes[name])


def builtin(name: str) -> gpu.types.GPUShader:
    return compiled(name, lambda: gpu.shader.from_builtin(name))


@contextmanager
def falling_back() -> Iterator[None]:
    """End the block's drawing at a shader that does not compile, and switch to the node material."""
    try:
        yield
    except ShaderError as error:
        if not live.state.shader_error:
            live.state.shader_error = str(error)
            live.wake()
