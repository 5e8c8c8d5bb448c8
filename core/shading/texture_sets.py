"""Tells the images of a PBR texture set apart, by their names and where need be by their pixels."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np

RED, GREEN, BLUE, ALPHA = range(4)
SAMPLE_ROWS = 256
CLEAR_CORRELATION = 0.2


class Use(NamedTuple):
    """One of a material's maps, and where an image holds it."""

    kind: str
    channel: int | None = None  # None for the whole image
    is_inverted: bool = False  # Gloss is the opposite of roughness.


class Named(NamedTuple):
    """What an image's name tells."""

    uses: tuple[Use, ...] | None  # None if it tells nothing, and empty for a map that Karst has no use for
    is_direct_x: bool | None = None  # of a normal map; None if the name does not say
    is_bump: bool = False  # Unity calls a normal map so, and others a height map.
    is_unreal: bool = False
    if_grey: tuple[Use, ...] | None = None  # its uses if it proves to be grey and opaque


_MEANINGS = {
    "color": "color colour col albedo alb diffuse diff basecolor basemap maintex bc",
    "normal": "normal normals normalmap nor nrm nrml norm nml normalgl normaldx",
    "height": "height heightmap displacement disp displace ht bump",
    "roughness": "roughness roughnessmap rough rgh",
    "gloss": "gloss glossiness smoothness",
    "unused": "ao occlusion cavity curvature metal metallic metalness spec specular refl opacity alpha "
    "translucency fuzz emission emissive idmap preview thumb thumbnail secondary",
}
_MEANING_OF = {word: meaning for meaning, words in _MEANINGS.items() for word in words.split()}
# Unreal's sets end in a letter.
_LETTERS = {"b": "color", "d": "color", "n": "normal", "h": "height", "r": "roughness", "m": "unused"}
_IN_ALPHA = {
    "height": Use("height", ALPHA),
    "roughness": Use("roughness", ALPHA),
    "gloss": Use("roughness", ALPHA, is_inverted=True),
}
_ALONE = {"gloss": (Use("roughness", RED, is_inverted=True),), "unused": ()}
# The letters of these names stand for the red, green and blue channels.
_PACKED = {
    **dict.fromkeys(("arm", "orm", "aorm", "mra", "mro", "mrao"), (Use("roughness", GREEN),)),
    **dict.fromkeys(("rma", "rmo", "rmao"), (Use("roughness", RED),)),
    **dict.fromkeys(("ord", "ordp", "ard"), (Use("roughness", GREEN), Use("height", BLUE))),
    "dpr": (Use("height", RED), Use("roughness", GREEN)),
    "maskmap": (_IN_ALPHA["gloss"],),
}
_COMPOUNDS = {
    r"(ambient )?occlusion roughness metal\w*": "orm",
    r"(metal\w*|spec\w*) (smoothness|gloss)|mask map": "maskmap",
    r"(spec|scatter|subsurface|emis|trans|sheen|fuzz)\w* colou?r|(space|bent|coat) normals?": "secondary",
    r"base map|main tex": "basemap",
    r"dp r": "dpr",
    r"open gl": "gl",
    r"direct x": "dx",
}
_DIRECT_X, _OPEN_GL = {"dx", "directx", "normaldx"}, {"gl", "ogl", "opengl", "normalgl"}
_FILLERS = {"k", "map", "dx", "directx", "gl", "ogl", "opengl"}


def _words(stem: str) -> list[str]:
    # Poliigon ends every name of a set with its workflow, after the resolution.
    stem = re.sub(r"(?i)(\dK|HIRES)_(METALNESS|SPECULAR)$", "", stem)
    text = " ".join(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", stem).lower()))
    for compound, word in _COMPOUNDS.items():
        text = re.sub(rf"\b({compound})\b", word, text)
    return text.split()


def _named(words: list[str], shared: int) -> Named:
    """Return what the last words that tell anything say. The first `shared` are the material's name."""
    is_direct_x = True if _DIRECT_X & {*words} else False if _OPEN_GL & {*words} else None
    own = [word for word in words[shared:] if word not in _FILLERS]
    telling = [at for at, word in enumerate(own) if word in _MEANING_OF or word in _PACKED]
    follows_a_word = bool(telling) and telling[-1] == len(own) - 2  # as a variant's letter may
    if own and own[-1] in _LETTERS and (words[0] == "t" or not follows_a_word):
        meaning = _LETTERS[own[-1]]
        return Named(_ALONE.get(meaning, (Use(meaning),)), is_direct_x, is_unreal=True)
    if not telling:
        return Named(None, is_direct_x)
    last = own[telling[-1]]
    if last in _PACKED:
        return Named(_PACKED[last])
    meaning = _MEANING_OF[last]
    alone = _ALONE.get(meaning, (Use(meaning),))
    # In a name such as "nrm_rgh", the second word tells what the alpha holds.
    earlier = [word for word in words[:shared] if word not in _FILLERS] + own[: telling[-1]]
    first = _MEANING_OF.get(earlier[-1]) if earlier else None
    is_pair = first == "normal" or (first == "color" and telling[-1] > 0)
    if first and is_pair and meaning not in {"color", "normal"}:
        in_alpha = [_IN_ALPHA[meaning]] if meaning in _IN_ALPHA else []
        return Named((Use(first), *in_alpha), is_direct_x, if_grey=alone)
    if meaning in _IN_ALPHA and last != own[-1]:  # The word may be part of the material's name.
        return Named(None, is_direct_x, if_grey=alone)
    return Named(alone, is_direct_x, is_bump=last == "bump")


def read_names(stems: Sequence[str]) -> list[Named]:
    """Return what each of a set's file names tells, given without its suffix."""
    names = [_words(stem) for stem in stems]
    return [_named_among(words, [other for other in names if other[:1] == words[:1]]) for words in names]


def _named_among(words: list[str], family: list[list[str]]) -> Named:
    """Return what a name tells. The words that all of its family begin with are the material's own."""
    shared = len(list(takewhile(lambda words: len(set(words)) == 1, zip(*family, strict=False))))
    if len(family) == 1:  # Only a name such as "normal_dx" has no word for the material.
        return _named(words, int(sum(word not in _FILLERS for word in words) > 1))
    # Names may also differ in something else, as "normal_gl" and "normal_dx" do.
    is_telling = any(_named(other, shared).uses is not None for other in family)
    return _named(words, shared if is_telling else 0)


def is_plain_grey(pixels: np.ndarray) -> bool:
    """Return whether (rows, columns, 4) values from 0 to 1 are grey and opaque."""
    sample = pixels[:: len(pixels) // SAMPLE_ROWS + 1]
    return bool(np.ptp(sample[..., :3], axis=2).mean() < 0.01 and sample[..., ALPHA].min() == 1)


def looks_like_normals(pixels: np.ndarray) -> bool:
    """Return whether (rows, columns, channels) values from 0 to 1 are unit vectors that point outwards."""
    vectors = pixels[:: len(pixels) // SAMPLE_ROWS + 1, :, :3].reshape(-1, 3) * 2 - 1
    is_level = abs(vectors[:, :2].mean(axis=0)).max() < 0.2 and vectors[:, 2].mean() > 0.5
    return bool(is_level and abs(np.linalg.norm(vectors, axis=1) - 1).mean() < 0.15)


def has_green_down(pixels: np.ndarray) -> bool | None:
    """Return whether a normal map is in DirectX's way, or None if it does not show. Its rows run upwards.

    On any surface, the slope along x changes with y just as the slope along y changes with x.
    """
    stride = len(pixels) // SAMPLE_ROWS + 1
    below, middle, above = (pixels[start : len(pixels) - 2 + start : stride] for start in range(3))
    red_by_y = (above - below)[:, 1:-1, RED].astype(float)
    green_by_x = (middle[:, 2:] - middle[:, :-2])[..., GREEN].astype(float)
    agreement = (red_by_y * green_by_x).sum()
    if abs(agreement) <= CLEAR_CORRELATION * np.sqrt((red_by_y**2).sum() * (green_by_x**2).sum()):
        return None
    return bool(agreement < 0)
