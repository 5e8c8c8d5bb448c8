"""The operations that a shading rule may use.

Each back end (GLSL, nodes or arrays) supplies them, along with values that support + - * and /. There is no
unary minus, so rules write `0 - x`. With nodes, every operation adds one, even `parts`. So reordering a
rule's operations changes its node group.
"""

from collections.abc import Callable, Collection
from functools import wraps
from typing import Any, Protocol, TypeAlias, TypeVar, cast

Value: TypeAlias = Any  # a number, a vector or a colour: the back end's own type, a float or a tuple
Rule = TypeVar("Rule", bound=Callable[..., Any])

BOX_BLEND = 0.3  # how softly the sides of `Maths.boxed` meet, like an Image Texture node's Blend


class Maths(Protocol):
    """A back end for the shading rules. Every rule takes one as its first argument, `m`."""

    pictures: Collection[str]  # the names of the user's pictures that `boxed` can read, such as "rock_color"

    def apply(self, operation: str, *operands: Value) -> Value:
        """Return min, max, abs, floor, fract, sin, exp, sqrt, dot, cross or normalize, as in GLSL.

        "greater" is 1 where its first operand is the larger, and otherwise 0. "random" gives a number from
        0 to 1 for a vector of whole numbers. Each back end has its own such numbers.
        """

    def ramp(self, start: Value, end: Value, value: Value) -> Value:
        """Return a smoothstep that rises from 0 at `start` to 1 at `end`. `start` must be the smaller."""

    def mix(self, low: Value, high: Value, share: Value) -> Value:
        """Return the linear blend that is `low` at a share of 0, and `high` at 1."""

    def vector(self, x: Value, y: Value, z: Value) -> Value:
        """Return the vector of three numbers."""

    def parts(self, vector: Value) -> tuple[Value, Value, Value]:
        """Return a vector's x, y and z."""

    def flat(self, picture: str, place: Value) -> Value:
        """Return the colour of a repeating picture at a vector's x and y. The picture is 1 wide."""

    def boxed(self, picture: str, position: Value, tiling: Value) -> Value:
        """Return the colour of a repeating picture that is `tiling` metres wide, with box projection.

        That projects it on the ground along the axes that the ground faces.
        """

    def group(self, name: str, rule: Callable[..., Any], arguments: tuple) -> Any:
        """Run a rule that is decorated with `group`, and return its result."""


class AirMaths(Maths, Protocol):
    """A back end that also serves the rules of `core/air`, which only the viewport and renders run."""

    samples: int  # how often `repeat` takes its step

    def air(self, name: str) -> Value:
        """Return a field of the scene's `Air`."""

    def seconds(self) -> Value:
        """Return the scene's time."""

    def sharp(self, picture: str, place: Value) -> Value:
        """Return what `flat` does, but never blurred, however far apart neighbouring pixels read."""

    def repeat(self, step: Callable[[Any], Any], start: Any) -> Any:
        """Return a record after `samples` steps, each of which gets the record so far."""

    def only_if(self, need: Value, work: Callable[[], Any], otherwise: Any) -> Any:
        """Return the record that `work` gives. Where `need` is 0, `otherwise` must do just as well."""


def group(name: str) -> Callable[[Rule], Rule]:
    """Decorate a rule, so that in Blender's nodes it becomes a group with this name.

    The group's sockets are named after the rule's parameters and the fields of its records. The rule's
    return annotation must be the record that it returns.
    """

    def decorate(rule: Rule) -> Rule:
        @wraps(rule)
        def run_as_group(m: Maths, *arguments: Any) -> Any:
            return m.group(name, rule, arguments)

        return cast(Rule, run_as_group)

    return decorate
