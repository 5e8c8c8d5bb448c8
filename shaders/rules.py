"""Turns the rules of `core/shading` into GLSL functions."""

from collections.abc import Callable, Collection, Iterator
from typing import Any

from ..core.shading.air import air
from ..core.shading.blocks import block_tone
from ..core.shading.cover import ShadedPoint
from ..core.shading.ground import ground
from ..core.shading.materials import MATERIALS, Climate, Materials
from ..core.shading.maths import Value
from ..core.shading.sky import sky
from ..core.shading.water import water


def literal(value: float | tuple) -> str:
    return (
        f"vec{len(value)}({', '.join(map(literal, value))})"
        if isinstance(value, tuple)
        else repr(float(value))
    )


class Term:
    """A variable, with arithmetic that declares new ones."""

    def __init__(self, code: "Glsl", text: str, is_vector: bool) -> None:
        self.code, self.text, self.is_vector = code, text, is_vector

    def __add__(self, other: Value) -> "Term":
        return self.code.declare("{} + {}", self, other)

    def __sub__(self, other: Value) -> "Term":
        return self.code.declare("{} - {}", self, other)

    def __rsub__(self, other: Value) -> "Term":
        return self.code.declare("{} - {}", other, self)

    def __mul__(self, other: Value) -> "Term":
        return self.code.declare("{} * {}", self, other)

    def __truediv__(self, other: Value) -> "Term":
        return self.code.declare("{} / {}", self, other)

    __radd__, __rmul__ = __add__, __mul__


def _is_vector(value: Value) -> bool:
    return isinstance(value, tuple) or getattr(value, "is_vector", False)


class Glsl:
    def __init__(self, pictures: Collection[str] = ()) -> None:
        self.pictures, self.lines = pictures, []  # type: Collection[str], list[str]

    def declare(self, form: str, *operands: Value, is_vector: bool | None = None) -> Term:
        is_vector = any(map(_is_vector, operands)) if is_vector is None else is_vector
        texts = (each.text if isinstance(each, Term) else literal(each) for each in operands)
        self.lines.append(f"{'vec3' if is_vector else 'float'} t{len(self.lines)} = {form.format(*texts)};")
        return Term(self, f"t{len(self.lines) - 1}", is_vector)

    def given(self, *texts: str, is_vector: bool = False) -> Iterator[Term]:
        return (Term(self, text, is_vector) for text in texts)

    def apply(self, operation: str, *operands: Value) -> Term:
        if operation == "greater":
            return self.declare("float({} > {})", *operands)
        form = f"{operation}({', '.join(['{}'] * len(operands))})"
        return self.declare(form, *operands, is_vector=False if operation in {"dot", "random"} else None)

    def ramp(self, start: Value, end: Value, value: Value) -> Term:
        return self.apply("smoothstep", start, end, value)

    def mix(self, low: Value, high: Value, share: Value) -> Term:
        return self.apply("mix", low, high, share)

    def vector(self, x: Value, y: Value, z: Value) -> Term:
        return self.declare("vec3({}, {}, {})", x, y, z, is_vector=True)

    def parts(self, vector: Value) -> tuple[Term, Term, Term]:
        x, y, z = self.given(*(f"{vector.text}.{axis}" for axis in "xyz"))
        return x, y, z

    def flat(self, picture: str, place: Value) -> Term:
        return self.declare(f"texture({picture}, {{}}.xy).rgb", place)

    def boxed(self, picture: str, position: Value, tiling: Value) -> Term:
        return self.declare(f"boxed({picture}, box, {{}}, {{}})", position, tiling)

    def group(self, name: str, rule: Callable[..., Any], arguments: tuple) -> Any:
        return rule(self, *arguments)

    def function(self, name: str, parameters: str, result: Any) -> str:
        """With a struct for its result, named like that record."""
        kind, parts = type(result).__name__, result._asdict().items()
        members = " ".join(f"{'vec3' if term.is_vector else 'float'} {field};" for field, term in parts)
        body = [*self.lines, f"{kind} result;", *(f"result.{field} = {term.text};" for field, term in parts)]
        return "\n".join(
            [
                f"struct {kind} {{ {members} }};",
                f"{kind} {name}({parameters}) {{",
                *body,
                "return result; }\n",
            ]
        )


def ground_function(pictures: Collection[str]) -> str:
    code, rows = Glsl(pictures), range(len(MATERIALS))
    position, normal, marks = code.given("place", "facing", "marks", is_vector=True)
    depth, openness = code.given("below", "openness")
    look = ground(
        code,
        ShadedPoint(position, normal, depth, openness, marks),
        Materials(*code.given(*(f"coats_{'ab'[row // 4]}[{row % 4}]" for row in rows))),
        Climate(
            *code.given(*(f"frame.climate[{row // 4}][{row % 4}]" for row in range(len(Climate._fields))))
        ),
        Materials(*code.given(*(f"frame.materials[{row}].rgb" for row in rows), is_vector=True)),
        Materials(*code.given(*(f"frame.materials[{row}].w" for row in rows))),
    )
    spot = "vec3 place, vec3 facing, float below, float openness, vec3 marks"
    return code.function("ground_look", f"Box box, {spot}, vec4 coats_a, vec4 coats_b", look)


def air_function() -> str:
    """Return the GLSL of `air_look`."""
    code = Glsl()
    return code.function(
        "air_look", "float range, float openness", air(code, *code.given("range", "openness"))
    )


def block_function() -> str:
    """Return the GLSL of `block_look`."""
    code = Glsl()
    look = block_tone(code, *code.given("place", "facing", is_vector=True), *code.given("pixel"))
    return code.function("block_look", "vec3 place, vec3 facing, float pixel", look)


def water_function() -> str:
    code = Glsl()
    position, to_eye, colour = code.given("place", "to_eye", "frame.water.rgb", is_vector=True)
    depth, clarity, waves = code.given("below", "frame.water.w", "frame.weather.x")
    look = water(code, position, to_eye, depth, colour, clarity, waves)
    return code.function("water_look", "vec3 place, vec3 to_eye, float below", look)


def sky_function() -> str:
    code = Glsl()
    vectors = code.given(
        "heading",
        "frame.sun.xyz",
        "frame.zenith.rgb",
        "frame.horizon.rgb",
        "frame.sun_light.rgb",
        is_vector=True,
    )
    return code.function("sky_look", "vec3 heading", sky(code, *vectors, *code.given("frame.weather.y")))
