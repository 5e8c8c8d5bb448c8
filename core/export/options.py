"""What can be chosen for an export. Loads no numba, so that the interface can list it."""

from typing import Any, NamedTuple

from ..basics.limits import EXPORT_VOXEL_SIZES


class ExportOptions(NamedTuple):
    """The choices for one export, which `DESCRIPTIONS` explains.

    Lengths are the terrain's metres, unless they say otherwise. 0 leaves a number to Karst, or means none.
    """

    preset: str = "plain"
    voxel_size: float = 0.0
    tile_size: float = 0.0
    resume: bool = True
    center: bool = False
    solid: bool = False
    simplify: float = 0.0
    lods: int = 1
    collision: bool = False
    textures: bool = True
    texel_density: float = 0.0
    weights: bool = False
    water: bool = False
    torches: bool = False
    plants: bool = False
    width: float = 150.0
    base: float = 3.0
    exaggeration: float = 1.0
    size: tuple[int, int] = (0, 0)
    height_range: tuple[float, float] = (0.0, 0.0)
    splat: bool = True


class Description(NamedTuple):
    """How the interface and the command line present an option."""

    name: str  # its label
    text: str  # its tooltip and help
    ends: tuple[float, float] | None = None  # a number's limits. If its default is 0, it may also be that.


DESCRIPTIONS = {
    "voxel_size": Description(
        "Voxel Size (m)",
        "Spacing of vertices or pixels, in metres (0 for the terrain's own)",
        EXPORT_VOXEL_SIZES,
    ),
    "tile_size": Description(
        "Tile Size (m)", "Write a grid of files, each this many metres wide (0 for one file)", (1.0, 1e6)
    ),
    "resume": Description(
        "Skip Finished Tiles", "Keep the tiles that were already made from the same terrain and settings"
    ),
    "center": Description("Center", "Move the middle of the box to the origin, seen from above"),
    "solid": Description("Solid", "Close the ground with walls and a base, for printing and booleans"),
    "simplify": Description(
        "Simplify (m)",
        "Drop vertices while the ground moves by at most this many metres (0 for none)",
        (0, 100.0),
    ),
    "lods": Description(
        "Levels of Detail",
        "Number of levels of detail. Each has three times the error of the one before",
        (1, 6),
    ),
    "collision": Description("Collision", "Add a simpler mesh for physics"),
    "textures": Description("Textures", "Bake color, normal and roughness textures"),
    "texel_density": Description(
        "Texels / m",
        "Sharpness of the textures (0 for 8 a voxel, or fewer in large files)",
        (0.001, 512.0),
    ),
    "weights": Description(
        "Material Weights", "Add the share of each of the eight materials, for your shaders"
    ),
    "water": Description("Water", "Add the water's surface"),
    "torches": Description("Torches", "Add the torches as point lights"),
    "plants": Description("Plants and Rocks", "Add the plants and rocks as instances"),
    "width": Description("Width (mm)", "Size of the print from west to east, in millimetres", (5.0, 5000.0)),
    "base": Description(
        "Base (mm)", "Thickness of the print under its lowest ground, in millimetres", (0.1, 500.0)
    ),
    "exaggeration": Description(
        "Exaggeration", "Factor by which the print's heights are stretched", (0.1, 20.0)
    ),
    "size": Description(
        "Pixels", "Width and height of the heightmap, or of each tile (0 for a pixel a voxel)", (2, 65536)
    ),
    "height_range": Description(
        "Height Range",
        "The heights of black and of white (both 0 for those of the ground, or for tiles those of the box)",
        (-1e9, 1e9),
    ),
    "splat": Description("Splat Maps", "Add two pictures with the shares of the eight materials"),
}


class Format(NamedTuple):
    """A kind of file that can be exported."""

    name: str
    options: frozenset[str]  # the names of those that apply to it
    is_in_metres: bool = False  # and not in the scene's units
    has_nodes: bool = False  # objects have a place of their own, so vertices stay small numbers

    @property
    def is_heightmap(self) -> bool:
        """Whether it holds a picture of heights, and not a mesh."""
        return "size" in self.options

    @property
    def description(self) -> str:
        """Its tooltip."""
        if self.is_heightmap:
            return "A picture of the ground's heights"
        return "A mesh with baked textures" if "textures" in self.options else "A mesh without textures"


# The options that apply to each family of formats.
_ANY = frozenset({"voxel_size", "tile_size", "resume"})
_SHAPE = _ANY | {"center", "solid", "simplify"}
_TEXTURED = _SHAPE | {"textures", "texel_density", "water"}
_SCENE = _TEXTURED | {"lods", "collision", "weights", "torches", "plants"}
_HEIGHTS = _ANY | {"size", "height_range", "splat"}
PRINT_OPTIONS = frozenset({"voxel_size", "textures", "width", "base", "exaggeration", "solid"})
FORMATS = {
    ".glb": Format("glTF Binary", _SCENE, is_in_metres=True, has_nodes=True),
    ".gltf": Format("glTF", _SCENE, is_in_metres=True, has_nodes=True),
    ".fbx": Format("FBX", _SCENE, has_nodes=True),
    ".obj": Format("Wavefront", _TEXTURED),
    ".ply": Format("Stanford PLY", _SHAPE | {"weights"}),
    ".stl": Format("STL", _SHAPE),
    ".blend": Format("Blender", _SCENE, has_nodes=True),
    **dict.fromkeys(
        (".usdc", ".usda", ".usdz", ".usd"), Format("USD", _SCENE, is_in_metres=True, has_nodes=True)
    ),
    ".png": Format("16-bit Heightmap", _HEIGHTS),
    ".exr": Format("Float Heightmap", _HEIGHTS - {"height_range"}),
    **dict.fromkeys((".r16", ".raw"), Format("Raw Heightmap", _HEIGHTS)),
}


class Preset(NamedTuple):
    """The formats and the defaults for one use of an export."""

    description: str
    suffixes: tuple[str, ...]  # the first is the usual one
    values: dict[str, Any]  # the options that differ from the defaults of `ExportOptions`


_GAME = {"tile_size": 128.0, "simplify": 0.05, "collision": True, "water": True, "torches": True}
_GLTF_FIRST = (".glb", ".gltf", ".fbx")
_FBX_FIRST = (".fbx", ".gltf", ".glb")
ENGINES = ("godot", "unity", "unreal")
PRESETS = {
    "plain": Preset("One mesh or heightmap, in any format", tuple(FORMATS), {}),
    "godot": Preset(
        "Tiles with collision. Godot makes the levels of detail", _GLTF_FIRST, _GAME | {"plants": True}
    ),
    "unity": Preset(
        "Tiles with levels of detail and a collision mesh",
        _FBX_FIRST,
        _GAME | {"lods": 4, "plants": True},
    ),
    "unreal": Preset(
        "Tiles with levels of detail and convex collision",
        _FBX_FIRST,
        _GAME | {"lods": 4, "tile_size": 64.0},
    ),
    "print": Preset(
        "One solid piece in millimetres, without voids", (".stl", ".obj", ".ply"), {"solid": True}
    ),
}


def applicable_options(suffix: str, preset: str) -> frozenset[str]:
    """Return the names of the options that apply to a format with a preset."""
    options = FORMATS[suffix].options
    if preset == "print":
        return (options & PRINT_OPTIONS) | {"width", "base", "exaggeration"}
    return options
