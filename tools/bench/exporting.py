"""Runs in a Blender of its own, for its peak memory: exports, and how they grow with the area."""

import resource
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from bl_ext.user_default.karst import api

sys.path.insert(0, str(Path(__file__).parent))
import places
import timing

TILE = 64.0  # m


def exported(
    name: str, middle: tuple[float, ...], extent: tuple[float, float], **options: Any
) -> tuple[float, int]:
    """The seconds that it takes, and the process's peak memory so far."""
    half, start = np.array([*extent, 4000]) / 2, time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        terrain.export(Path(folder) / name, np.array([-half, half]) + np.append(middle, 0), **options)
    return time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


# Hills are much the same everywhere, so ten times the area is ten times the ground.
terrain, mountainside = api.add_terrain("hills", seed=places.SEED), places.MOUTH[:2]
exported("warm.glb", mountainside, (32, 32), preset="godot")
game = {"preset": "godot", "tile_size": TILE, "texel_density": 4}
(small, low), (large, high) = (
    exported("a.glb", mountainside, size, **game) for size in ((128, 128), (512, 320))
)
timing.growth("Godot export: 40 tiles of 64 m, against 4", large, small, 12)
print(
    timing.ROW.format(
        "... its peak memory",
        f"{high // 1024} MB",
        "",
        f"{low // 1024} MB",
        f"{high / low:.2f}x",
        timing.at_most(high / low, 1.5),
    )
)
terrain = api.add_terrain("alpine", seed=places.SEED)
for work, name, options, most in (
    ("256 m square as one GLB with textures", "a.glb", {}, 5),
    ("The same as a print", "a.stl", {"preset": "print"}, 4.5),
    ("The same as a heightmap of 1025², with splat maps", "a.png", {"size": 1025}, 2),
):
    timing.figure(work, exported(name, mountainside, (256, 256), **options)[0], most)
