"""What a rule may compute with. Each target supplies these operations, and values that have + - * and /."""

from collections.abc import Callable, Collection
from functools import wraps
from typing import Any, Protocol, TypeAlias, TypeVar, cast

Value: TypeAlias = Any  # a number, a vector or a colour: the target's own kind, or a float or a tuple
Rule = TypeVar("Rule", bound=Callable[..., Any])

BOX_BLEND = 0.3  # of `Maths.boxed`, as an Image Texture node has it


class Maths(Protocol):
    pictures: Collection[str]  # the user's own that `boxed` can read, as "rock_color"

    def apply(self, operation: str, *operands: Value) -> Value:
        """Return min, max, abs, floor, fract, sin, exp, sqrt, dot, cross or normalize, as in GLSL.

        "greater" is 1 where its first operand is the larger, and otherwise 0. "random" gives a number from
        0 to 1 for a vector of whole numbers. Each target has its own such numbers.
        """

    def ramp(self, start: Value, end: Value, value: Value) -> Value:
        """A smoothstep from 0 to 1, where `start` is the smaller."""

    def mix(self, low: Value, high: Value, share: Value) -> Value: ...

    def vector(self, x: Value, y: Value, z: Value) -> Value: ...

    def parts(self, vector: Value) -> tuple[Value, Value, Value]: ...

    def flat(self, picture: str, place: Value) -> Value:
        """A repeating picture at a vector's x and y."""

    def boxed(self, picture: str, position: Value, tiling: Value) -> Value:
        """The same, projected on the ground along the axes that it faces, and `tiling` metres wide."""

    def group(self, name: str, rule: Callable[..., Any], arguments: tuple) -> Any:
        """Run a rule that has a name."""


def group(name: str) -> Callable[[Rule], Rule]:
    """Makes a rule a node group. Its sockets are named after its arguments and the fields of its result."""

    def decorate(rule: Rule) -> Rule:
        return cast(Rule, wraps(rule)(lambda m, *arguments: m.group(name, rule, arguments)))

    return decorate
