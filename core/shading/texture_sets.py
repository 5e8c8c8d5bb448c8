"""Tells the images of a PBR texture set apart, by their names and where need be by their pixels."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np

RED, GREEN, BLUE, ALPHA = range(4)
SAMPLE_ROWS = 256  # the most rows of an image that are examined
CLEAR_CORRELATION = 0.2  # the correlation of a normal map's red and green slopes that shows its convention


class Use(NamedTuple):
    """One of a material's maps, and where an image holds it."""

    kind: str  # one of `materials.MAPS`
    channel: int | None = None  # None for the whole image
    is_inverted: bool = False  # Gloss is the opposite of roughness.


class NameHints(NamedTuple):
    """What an image's file name says about its contents."""

    uses: tuple[Use, ...] | None  # None if it says nothing, and empty for a map that Karst has no use for
    is_direct_x: bool | None = None  # of a normal map; None if the name does not say
    is_bump: bool = False  # "Bump" means a normal map in Unity, and a height map elsewhere.
    is_unreal: bool = False  # whether it is named in Unreal's way, with one letter for the map
    if_grey: tuple[Use, ...] | None = None  # its uses if it proves to be grey and opaque


# The words that file names use for each meaning.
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
# The use of an alpha channel that holds one of these meanings.
_IN_ALPHA = {
    "height": Use("height", ALPHA),
    "roughness": Use("roughness", ALPHA),
    "gloss": Use("roughness", ALPHA, is_inverted=True),
}
# The uses of an image that holds only one meaning, where that is not simply a kind of map.
_SPECIAL_USES = {"gloss": (Use("roughness", RED, is_inverted=True),), "unused": ()}
# The letters of these names stand for the red, green and blue channels.
_PACKED = {
    **dict.fromkeys(("arm", "orm", "aorm", "mra", "mro", "mrao"), (Use("roughness", GREEN),)),
    **dict.fromkeys(("rma", "rmo", "rmao"), (Use("roughness", RED),)),
    **dict.fromkeys(("ord", "ordp", "ard"), (Use("roughness", GREEN), Use("height", BLUE))),
    "dpr": (Use("height", RED), Use("roughness", GREEN)),
    "maskmap": (_IN_ALPHA["gloss"],),
}
# Patterns of several words, and the one word that stands for each.
_COMPOUNDS = {
    r"(ambient )?occlusion roughness metal\w*": "orm",
    r"(metal\w*|spec\w*) (smoothness|gloss)|mask map": "maskmap",
    r"(spec|scatter|subsurface|emis|trans|sheen|fuzz)\w* colou?r|(space|bent|coat) normals?": "secondary",
    r"base map|main tex": "basemap",
    r"dp r": "dpr",
    r"open gl": "gl",
    r"direct x": "dx",
}
_DIRECT_X = {"dx", "directx", "normaldx"}
_OPEN_GL = {"gl", "ogl", "opengl", "normalgl"}
# Words that name neither the material nor the map. The "k" is what is left of a resolution such as 4K.
_FILLERS = {"k", "map", "dx", "directx", "gl", "ogl", "opengl"}


def _words(stem: str) -> list[str]:
    """Split a file name into lower-case words, without digits. Each of `_COMPOUNDS` becomes one word."""
    # Poliigon ends every name of a set with its workflow, after the resolution.
    stem = re.sub(r"(?i)(\dK|HIRES)_(METALNESS|SPECULAR)$", "", stem)
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", stem)  # splits camel case
    text = " ".join(re.findall(r"[a-z]+", spaced.lower()))
    for compound, word in _COMPOUNDS.items():
        text = re.sub(rf"\b({compound})\b", word, text)
    return text.split()


def _without_fillers(words: list[str]) -> list[str]:
    return [word for word in words if word not in _FILLERS]


def _says_direct_x(words: list[str]) -> bool | None:
    """Return True if a name says DirectX, False if it says OpenGL, and None if it says neither."""
    if _DIRECT_X.intersection(words):
        return True
    if _OPEN_GL.intersection(words):
        return False
    return None


def _uses_of(meaning: str) -> tuple[Use, ...]:
    """Return the uses of an image that holds only this one of `_MEANINGS`."""
    return _SPECIAL_USES.get(meaning, (Use(meaning),))


def _read_name(words: list[str], prefix_length: int) -> NameHints:
    """Return what a name's last keywords say. Its first `prefix_length` words are the material's name."""
    is_direct_x = _says_direct_x(words)
    map_words = _without_fillers(words[prefix_length:])
    keyword_indices = [at for at, word in enumerate(map_words) if word in _MEANING_OF or word in _PACKED]

    if map_words and map_words[-1] in _LETTERS:
        # A letter straight after a keyword may only mark a variant. But Unreal's names begin with "T".
        follows_keyword = bool(keyword_indices) and keyword_indices[-1] == len(map_words) - 2
        if words[0] == "t" or not follows_keyword:
            return NameHints(_uses_of(_LETTERS[map_words[-1]]), is_direct_x, is_unreal=True)
    if not keyword_indices:
        return NameHints(None, is_direct_x)

    keyword_index = keyword_indices[-1]
    keyword = map_words[keyword_index]
    if keyword in _PACKED:
        return NameHints(_PACKED[keyword])
    meaning = _MEANING_OF[keyword]
    uses = _uses_of(meaning)

    # In a name such as "nrm_rgh", the second word tells what the alpha holds.
    earlier = _without_fillers(words[:prefix_length]) + map_words[:keyword_index]
    meaning_before = _MEANING_OF.get(earlier[-1]) if earlier else None
    is_pair = meaning_before == "normal" or (meaning_before == "color" and keyword_index > 0)
    if meaning_before and is_pair and meaning not in {"color", "normal"}:
        in_alpha = [_IN_ALPHA[meaning]] if meaning in _IN_ALPHA else []
        return NameHints((Use(meaning_before), *in_alpha), is_direct_x, if_grey=uses)
    if meaning in _IN_ALPHA and keyword != map_words[-1]:  # The word may be part of the material's name.
        return NameHints(None, is_direct_x, if_grey=uses)
    return NameHints(uses, is_direct_x, is_bump=keyword == "bump")


def read_names(stems: Sequence[str]) -> list[NameHints]:
    """Return what each of a set's file names says, given without its suffix."""
    names = [_words(stem) for stem in stems]
    hints = []
    for words in names:
        family = [other for other in names if other[:1] == words[:1]]
        hints.append(_read_name(words, _prefix_length(family)))
    return hints


def _prefix_length(family: list[list[str]]) -> int:
    """Return how many leading words are the material's name, in names that all have the same first word."""
    if len(family) == 1:  # Only a name such as "normal_dx" has no word for the material.
        return 1 if len(_without_fillers(family[0])) > 1 else 0
    columns = zip(*family, strict=False)
    shared = len(list(takewhile(lambda column: len(set(column)) == 1, columns)))
    # The shared words may include the map's own, as in "normal_gl" and "normal_dx".
    leaves_a_keyword = any(_read_name(words, shared).uses is not None for words in family)
    return shared if leaves_a_keyword else 0


def _row_stride(pixels: np.ndarray) -> int:
    """Return the step between rows that leaves at most `SAMPLE_ROWS` of them."""
    return len(pixels) // SAMPLE_ROWS + 1


def is_plain_grey(pixels: np.ndarray) -> bool:
    """Return whether (rows, columns, 4) values from 0 to 1 are grey and opaque."""
    sample = pixels[:: _row_stride(pixels)]
    is_grey = np.ptp(sample[..., :3], axis=2).mean() < 0.01
    return bool(is_grey and sample[..., ALPHA].min() == 1)


def looks_like_normals(pixels: np.ndarray) -> bool:
    """Return whether (rows, columns, channels) values from 0 to 1 are unit vectors that point outwards."""
    vectors = pixels[:: _row_stride(pixels), :, :3].reshape(-1, 3) * 2 - 1
    # On average, they must lean little, point well outwards, and be about 1 long.
    points_outwards = abs(vectors[:, :2].mean(axis=0)).max() < 0.2 and vectors[:, 2].mean() > 0.5
    return bool(points_outwards and abs(np.linalg.norm(vectors, axis=1) - 1).mean() < 0.15)


def has_green_down(pixels: np.ndarray) -> bool | None:
    """Return whether a normal map follows DirectX's convention, or None if its pixels do not show it.

    Its rows must run upwards. On any surface, the slope along x changes with y just as the slope along y
    changes with x. With green pointing down, the two changes have opposite signs.
    """
    stride = _row_stride(pixels)
    below, middle, above = (pixels[start : len(pixels) - 2 + start : stride] for start in range(3))
    red_by_y = (above - below)[:, 1:-1, RED].astype(float)
    green_by_x = (middle[:, 2:] - middle[:, :-2])[..., GREEN].astype(float)
    agreement = (red_by_y * green_by_x).sum()
    full_agreement = np.sqrt((red_by_y**2).sum() * (green_by_x**2).sum())
    if abs(agreement) <= CLEAR_CORRELATION * full_agreement:
        return None
    return bool(agreement < 0)
