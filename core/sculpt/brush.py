"""The kinds of brush and their settings. Loads no numba, so that the interface can list the brushes."""

from typing import NamedTuple

Vector = tuple[float, float, float]
SHAPES = ("sphere", "box", "cylinder")


class Kind(NamedTuple):
    """The tooltip and the defaults of one kind of brush."""

    description: str
    strength: float  # the tool's default
    falloff: float  # the tool's default
    opposite: str | None = None  # what Ctrl turns it into


KINDS = {
    "dig": Kind("Take ground away", 1.0, 0.0, "build"),
    "build": Kind("Add ground", 1.0, 0.0, "dig"),
    "raise": Kind("Lift the ground, keeping its detail", 0.5, 1.0, "lower"),
    "lower": Kind("Sink the ground, keeping its detail", 0.5, 1.0, "raise"),
    "smooth": Kind("Even out bumps and edges", 0.8, 0.6, "roughen"),
    "flatten": Kind("Cut and fill to a plane or a height", 1.0, 0.5),
    "ramp": Kind("Cut and fill an even slope between two points", 1.0, 0.5),
    "roughen": Kind("Add rocky bumps", 0.5, 0.6, "smooth"),
    "paint": Kind("Paint a material", 1.0, 0.5),
    "plants": Kind("Clear or thin the plants and rocks, or fill clearings with them", 1.0, 0.4),
    "restore": Kind("Bring back the generated ground", 1.0, 0.25),
    "fill": Kind("Close generated caves, without changing the surface", 1.0, 0.0),
}

# These put their whole shape into the ground, and pen pressure sizes it. For the others it sets the strength.
SOLID = {"dig", "build", "fill"}
# These act on the ground's whole height within their radius; a sphere would pull a hill into a needle.
UPRIGHT = {"raise", "lower"}
# These cut and fill to a plane or a slope.
LEVELLING = {"flatten", "ramp"}
# These work on the ground that the stroke is drawn on, and leave alone what is hidden behind it.
SURFACE = {"smooth", "roughen", *LEVELLING}
# These do nothing high in the air.
NEED_GROUND = {"raise", "lower", "smooth", "roughen"}
# These leave the shape as it is.
COATING = {"paint", "plants"}
# On blocky ground, these work on one block at a time when their radius is less than a block.
BLOCKWISE = {"dig", "build", "paint"}
# These can leave weathered rock.
WEATHERING = {"dig", "build"}
FULLY_WEATHERED = 4.0  # m: the least radius that does so in full
BLOCK_RADIUS = 9 / 16  # of a block: a little over half, so that neighbours join up in the field


class Brush(NamedTuple):
    """The settings of one stroke."""

    kind: str  # a key of `KINDS`
    radius: float = 4.0  # m; half the side of a box, and half the height of a cylinder
    strength: float = 1.0
    falloff: float = 0.0  # the share of the radius over which it fades
    shape: str = "sphere"  # one of `SHAPES`
    angle: float = 0.0  # radians by which a box is turned round Z
    material: str = "rock"  # what it paints, or builds single blocks of
    erase: bool = False  # makes paint, plants and fill take away their earlier strokes
    plane_point: Vector | None = None  # on the plane to flatten to; by default the stroke's first point
    plane_normal: Vector = (0.0, 0.0, 1.0)
    block: float = 0.0  # m: the size of the blocks, if it works on one at a time; otherwise 0
    density: float = 0.0  # of plants: 0 clears them, 1 is natural, and 2 fills clearings too
    natural: float = 0.0  # from 0, where dig and build leave their exact shape, to 1 for weathered rock

    @property
    def weathering(self) -> float:
        """The part of `natural` that counts. A small brush has less, since the blocks would undo it."""
        return self.natural * min(self.radius / FULLY_WEATHERED, 1.0) if self.kind in WEATHERING else 0.0

    def among_blocks(self, size: float) -> "Brush":
        """Return the brush to use on blocks of `size` m. A small one becomes a box that fits one block."""
        if self.kind not in BLOCKWISE or self.radius >= size or not self.strength:
            return self
        return self._replace(
            radius=BLOCK_RADIUS * size,
            strength=1.0,
            falloff=0.0,
            shape="box",
            angle=0.0,
            block=size,
            natural=0.0,
        )

    def inverted(self) -> "Brush":
        """Return the brush that Ctrl gives: the opposite kind, or else one with `erase` switched."""
        opposite = KINDS[self.kind].opposite
        return self._replace(kind=opposite) if opposite else self._replace(erase=not self.erase)
