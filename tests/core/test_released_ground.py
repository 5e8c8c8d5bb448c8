"""Generator 1 gives the ground that was released, bit for bit.

If this fails, saved terrains would move. Keep the old code under its generator version, and never change
`released_ground.json`. The settings are written out here, so that no new preset or default can hide it.
"""

import hashlib
import json
from pathlib import Path

import numpy as np
import pytest

from karst.core.field.field import Field
from karst.core.generators.v1.settings import Landform
from karst.core.queries import rays

HASHES = Path(__file__).with_name("released_ground.json")
LEVEL = {
    "mountain_height": 0.0,
    "mountain_size": 2200.0,
    "hill_height": 0.0,
    "hill_size": 260.0,
    "canyon_depth": 0.0,
    "canyon_spacing": 1900.0,
    "arch_height": 0.0,
    "tower_height": 0.0,
    "tower_spacing": 230.0,
    "sinkhole_depth": 0.0,
    "dune_height": 0.0,
    "cliff_height": 0.0,
    "island_size": 0.0,
    "island_altitude": 230.0,
    "overhang": 0.0,
    "cave_radius": 0.0,
    "cave_spacing": 75.0,
    "cave_depth": 70.0,
    "chamber_radius": 10.0,
    "dripstone": 3.5,
}
PARTS = {
    "mountains": {"mountain_height": 700.0, "mountain_size": 2000.0},
    "hills": {"hill_height": 125.0, "hill_size": 1000.0},
    "swells": {"hill_height": 9.0},
    "canyons": {"canyon_depth": 190.0, "canyon_spacing": 1500.0},
    "arches": {"arch_height": 42.0},
    "towers": {"tower_height": 170.0, "tower_spacing": 260.0},
    "sinkholes": {"sinkhole_depth": 28.0},
    "dunes": {"dune_height": 42.0},
    "coast": {"cliff_height": 60.0},
    "islands": {"island_size": 210.0, "island_altitude": 260.0},
    "crags": {"overhang": 4.5},
    "caves": {"cave_radius": 4.5},
    "caverns": {
        "cave_radius": 6.0,
        "cave_spacing": 130.0,
        "cave_depth": 90.0,
        "chamber_radius": 24.0,
        "dripstone": 9.0,
    },
    # Too steep to stand, and so widened.
    "spikes": {"mountain_height": 1500.0, "mountain_size": 400.0, "hill_height": 200.0, "hill_size": 100.0},
}
MIXES = [
    *(name for name in PARTS if name != "crags"),
    "mountains swells crags caves",
    "canyons arches swells crags",
    "swells towers sinkholes crags caverns",
    "dunes hills",
    "coast swells crags caves",
    "hills islands crags",
    "mountains coast dunes crags",
    "mountains hills canyons arches towers sinkholes dunes coast islands crags caverns",
]
PLACES = [(0, (0.0, 0.0)), (7, (0.0, 0.0)), (7, (1e6, -1e6)), (2**31 - 1, (-9e7, 0.0))]  # a seed and a middle


def settings_of(mix):
    return LEVEL | {name: value for part in mix.split() for name, value in PARTS[part].items()}


def digest(values):
    return hashlib.sha256((np.asarray(values, "<f8") + 0).tobytes()).hexdigest()[:16]


def hashes_of(settings, seed, middle):
    field, random = Field(Landform(seed=seed, **settings)), np.random.RandomState(0)
    # Half are close to the middle, which is where the coast and the cave mouths are.
    xy = random.randint(-32_000, 32_000, (8000, 2)) / np.tile([[8], [64]], (4000, 1)) + middle
    heights = field.base_height(xy)
    rises = np.concatenate([random.randint(-48, 48, 4000), random.randint(-1600, 0, 4000)]) / 16
    z = heights + rises
    if settings["island_size"]:
        z[::3] = random.randint(1000, 9000, len(z[::3])) / 16
    density = field.density(np.column_stack([xy, z]))
    assert len(np.unique(density)) > 90  # and not only the value at which it is cut off
    return {
        "height": digest(heights),
        "density": digest(density),
        "topmost": digest(rays.ground_height(field, xy[:40]).round(2)),
    }


@pytest.mark.parametrize("mix", MIXES)
def test_generator_1_gives_the_released_ground(mix):
    found = [hashes_of(settings_of(mix), *place) for place in PLACES]
    assert found == json.loads(HASHES.read_text())[mix]


@pytest.mark.parametrize("name", LEVEL)
def test_the_hashes_notice_a_change_of_one_percent_in_any_setting(name):
    settings = settings_of(MIXES[-1])
    settings[name] *= 1.01
    assert hashes_of(settings, *PLACES[1]) != json.loads(HASHES.read_text())[MIXES[-1]][1]
