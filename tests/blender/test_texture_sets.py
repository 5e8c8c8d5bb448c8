"""Texture sets load by the names that their makers give them."""

from pathlib import Path

import bpy
import numpy as np
import pytest

import scenes
from karst import api
from karst.core.shading.materials import MAPS
from maps import png

SHARED = Path(__file__).parents[3] / "shared" / "textures"
Y, X = np.indices((32, 32)) * (np.pi / 8)
BUMPS = np.sin(X) * np.sin(Y)  # with the top row first, as are all that follow
_TILTS = np.dstack([-np.gradient(BUMPS, axis=1), np.gradient(BUMPS, axis=0), np.ones_like(BUMPS)])
NORMALS = 0.5 + 0.5 * _TILTS / np.linalg.norm(_TILTS, axis=2, keepdims=True)
COLOURS = np.dstack([0.6 + 0.2 * BUMPS, 0.4 + 0 * BUMPS, 0.2 + 0 * BUMPS])
HEIGHT, ROUGHNESS, OTHER = 0.5 + 0.5 * BUMPS, 0.7 + 0.2 * np.sin(X), 0.1 + 0 * X
# What a file holds: capitals for three channels, and small letters for one.
CONTENTS = {
    "C": COLOURS,
    "N": NORMALS,
    "D": NORMALS * (1, -1, 1) + (0, 1, 0),  # in DirectX's way
    "h": HEIGHT,
    "r": ROUGHNESS,
    "g": 1 - ROUGHNESS,
    "o": OTHER,
}
EXPECTED = dict(zip(MAPS, (COLOURS, NORMALS, HEIGHT[..., None], ROUGHNESS[..., None]), strict=True))
SETS = {
    "ambientCG": (
        "Rock030{}",
        {
            "": "ooo",
            "_1K-PNG_Color": "C",
            "_1K-PNG_NormalDX": "D",
            "_1K-PNG_NormalGL": "N",
            "_1K-PNG_Displacement": "h",
            "_1K-PNG_Roughness": "r",
            "_1K-PNG_AmbientOcclusion": "o",
        },
    ),
    "Poly Haven": (
        "rough_rock_{}_4k",
        {"diff": "C", "nor_dx": "D", "disp": "h", "bump": "o", "arm": "oro", "ao": "o"},
    ),
    "Poliigon": (
        "Dirt001_{}_2K_SPECULAR",
        {"COL_VAR1": "C", "NRM16": "N", "DISP16": "h", "GLOSS": "g", "REFL": "o"},
    ),
    "Poliigon, metalness": (
        "Dirt001_{}_2K_METALNESS",
        {"COL": "C", "NRM": "N", "DISP": "h", "ROUGHNESS": "r", "METALNESS": "o"},
    ),
    "Fab": (
        "Mossy_Rock_vd3kdbo_2K_{}",
        {
            "BaseColor": "C",
            "Normal": "N",
            "Displacement": "h",
            "Bump": "o",
            "Gloss": "o",
            "Roughness": "r",
            "Cavity": "o",
            "Specular": "o",
        },
    ),
    "Fab for Unreal": ("T_vd3kdbo_2K_{}", {"B": "C", "N": "D", "H": "h", "ORM": "oro"}),
    "Megascans": ("T_Rock_2K_{}", {"D": "C", "N": "D", "ORDp": "orh"}),
    "Megascans, older": ("T_Rock_{}", {"D": "C", "N": "D", "DpR": "hro"}),
    "Substance": (
        "Cliff_{}",
        {"Base_color": "C", "Normal": "D", "Height": "h", "OcclusionRoughnessMetallic": "oro"},
    ),
    "Substance for Unity": (
        "Cliff_{}",
        {"AlbedoTransparency": "Co", "Normal_OpenGL": "N", "Height": "h", "MetallicSmoothness": "ooog"},
    ),
    "Unity": ("Ground_{}", {"BaseMap": "C", "BumpMap": "N", "HeightMap": "h", "MaskMap": "ooog"}),
    "a misleading name": ("Rock_Normal_{}", {"Color": "C", "Normal": "N", "Height": "h", "Roughness": "r"}),
    "a stray file": (
        "{}",
        {
            "T_Metal_Rough_D": "C",
            "T_Metal_Rough_N": "D",
            "T_Metal_Rough_H": "h",
            "T_Metal_Rough_R": "r",
            "Preview": "ooo",
        },
    ),
    "secondary maps": (
        "rock_{}",
        {
            "Albedo": "C",
            "SpecularColor": "ooo",
            "Normal": "N",
            "World_Space_Normals": "ooo",
            "Height": "h",
            "AORM": "oro",
        },
    ),
    "bare names": ("{}", {"base_color": "C", "normal_dx": "D", "height_map": "h", "roughness_2k": "r"}),
    "Terrain3D": ("ground_{}", {"alb_ht": "Ch", "nrm_rgh": "Nr"}),
    "others": ("ground{}", {"": "C", "_2": "N", "-height": "h", " RMA": "roo"}),
}


def write(folder, pattern, files):
    def levels(letters):
        return np.round(255 * np.dstack([CONTENTS[letter] for letter in letters]).squeeze())

    return [
        png(folder / f"{pattern.format(name)}.png", levels(letters), 8) for name, letters in files.items()
    ]


def values_of(image):
    return np.reshape(image.pixels[:], (*image.size[:][::-1], 4))[::-1, :, :3]


@pytest.mark.parametrize("maker", SETS)
def test_each_makers_set_gives_the_same_four_maps_also_after_reopening(maker, tmp_path):
    paths = write(tmp_path, *SETS[maker])
    (tmp_path / "Rock_color.mtlx").touch()
    loaded = scenes.small().load_images("rock", [*paths, tmp_path / "Rock_color.mtlx"])
    assert loaded == list(MAPS)
    assert all(sum(path.name in note for note in loaded.notes) == 1 for path in paths)
    assert loaded.notes[-1].startswith("Left out: ")
    assert "Rock_color.mtlx" in loaded.notes[-1]
    assert all(image.users for image in bpy.data.images)
    scenes.reopen(tmp_path / "a.blend")
    rock = api.get_terrain().settings.materials.rock
    for kind, expected in EXPECTED.items():
        image = getattr(rock, f"{kind}_image")
        assert abs(values_of(image) - expected).max() < 0.01, kind
        assert image.colorspace_settings.is_data == (kind != "color")


@pytest.mark.parametrize(
    "files",
    [
        {"nrm_rgh": "N"},
        {"normal_height": "N"},
        {"nrm": "N", "nrm_rgh": "N"},
        {"bump": "N"},
        {"01": "N"},
        {"NormalAO": "No"},
    ],
)
def test_a_normal_map_is_never_taken_for_anything_else(files, tmp_path):
    assert scenes.small().load_images("rock", write(tmp_path, "ground_{}", files)) == ["normal"]


def test_the_notes_name_each_files_role(tmp_path):
    paths = write(tmp_path, "a_{}", {"alb_ht": "Ch", "nor_dx": "D", "gloss": "g", "ao": "o"})
    assert scenes.small().load_images("rock", paths).notes == [
        "a_alb_ht.png: color and height, from its alpha",
        "a_nor_dx.png: normal, converted from DirectX",
        "a_gloss.png: roughness, from the gloss in its red",
        "Left out: a_ao.png",
    ]


@pytest.mark.skipif(not SHARED.is_dir(), reason="the public sample files are not beside this clone")
def test_a_public_set():
    terrain = scenes.small()
    assert terrain.load_images("rock", SHARED.glob("*.png")) == list(MAPS)
    assert terrain.settings.materials.rock.normal_image.name == "rock023_nrm_rgh.png"


@pytest.mark.parametrize(
    ("name", "letters", "kind"),
    [
        ("T_Rock_Rough_N", "D", "normal"),
        ("red_rough_rock_1k", "C", "color"),
        ("Gravel_Colour_Height", "h", "height"),
        ("rock_rough_v2", "r", "roughness"),
    ],
)
def test_one_file_with_misleading_words(name, letters, kind, tmp_path):
    assert scenes.small().load_images("rock", write(tmp_path, "{}", {name: letters})) == [kind]
