"""What happens when a shader does not compile: Karst says so once, and Blender draws the node material."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import gpu

from ..scene.session import live

_causes: dict[str, str] = {}  # the message for each shader that has failed, by its name


class ShaderError(Exception):
    """A shader does not compile on this machine."""


def compile_shader(name: str, make: Callable[[], gpu.types.GPUShader]) -> gpu.types.GPUShader:
    """Return the shader that `make` compiles. Raise `ShaderError` if it fails, or has failed before."""
    if name not in _causes:
        try:
            return make()
        except Exception as error:  # noqa: BLE001 (Blender raises the base class)
            _causes[name] = f"The {name} shader does not compile. The system console has the details."
            print(f"Karst shows the node material, because its {name} shader fails: {error}", flush=True)
    raise ShaderError(_causes[name])


def builtin_shader(name: str) -> gpu.types.GPUShader:
    """Return one of Blender's own shaders, or raise `ShaderError`."""
    return compile_shader(name, lambda: gpu.shader.from_builtin(name))


@contextmanager
def falling_back() -> Iterator[None]:
    """End the block's drawing at a shader that does not compile, and switch to the node material."""
    try:
        yield
    except ShaderError as error:
        if not live.state.shader_error:
            live.state.shader_error = str(error)
            live.wake()
