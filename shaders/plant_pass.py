"""Draws the viewport's plants, with one call for each model."""

from typing import NamedTuple

import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader

from ..scene.session import signals
from ..scene.viewport import plant_instances
from ..scene.viewport.plant_instances import Instances
from . import programs, textures

TEXTURE_WIDTH = 4096  # texels, of which each plant has five
IN_VIEW = -1  # in place of a shadow map's index


class _Drawable(NamedTuple):
    batch: gpu.types.GPUBatch
    rows: gpu.types.GPUTexture


# Held here, so that GPU objects are freed only while drawing.
_drawables: dict[Instances, _Drawable] = {}


def _ensure_drawable(instances: Instances) -> _Drawable:
    if instances not in _drawables:
        model = instances.model
        inputs = {"position": model.positions, "colour": model.colours, "translucency": model.translucency}
        texels = instances.rows.reshape(-1, 4)
        padded = np.pad(texels, ((0, -len(texels) % TEXTURE_WIDTH), (0, 0)))
        _drawables[instances] = _Drawable(
            batch_for_shader(programs.plant_shader(), "TRIS", inputs),
            textures.from_array(padded.reshape(-1, TEXTURE_WIDTH, 4)),
        )
    return _drawables[instances]


def draw(
    shader: gpu.types.GPUShader, plants: list[Instances], eye: np.ndarray, target: int = IN_VIEW
) -> None:
    """Draw some plants with a bound shader, into the view or into the shadow map with the index `target`."""
    gpu.state.face_culling_set("NONE")
    for instances in plants:
        drawable = _ensure_drawable(instances)
        shader.uniform_float("offset", (*(instances.origin - np.floor(eye)), target))
        shader.uniform_sampler("instances", drawable.rows)
        drawable.batch.draw_instanced(shader, instance_count=len(instances.rows))


def _keep_only(streams: list) -> None:
    """Free the batches of plants that no longer show."""
    in_use = {each for kinds in plant_instances.shown.values() for kind in kinds for each in kind.instances}
    for instances in _drawables.keys() - (in_use if streams else set()):
        del _drawables[instances]


signals.streams_in_use.connect(_keep_only)
