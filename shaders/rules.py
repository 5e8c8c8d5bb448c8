"""Turns the rules of `core/shading` into GLSL functions."""

from collections.abc import Callable, Collection
from typing import Any

from ..core.air.weather import Air
from ..core.shading.blocks import block_tone
from ..core.shading.cover import ShadedPoint
from ..core.shading.geology import Bedding
from ..core.shading.ground import ground
from ..core.shading.materials import MATERIALS, Climate, Materials
from ..core.shading.maths import Value
from ..core.shading.sky import sky
from ..core.shading.water import WaterPoint, water


def literal(value: float | tuple) -> str:
    """Return a number as a GLSL float, or a tuple as a GLSL vector."""
    if isinstance(value, tuple):
        return f"vec{len(value)}({', '.join(map(literal, value))})"
    return repr(float(value))


class Term:
    """A float or a vec3 of the GLSL that is being written. Arithmetic on it declares new variables."""

    def __init__(self, code: "Glsl", text: str, is_vector: bool) -> None:
        self.code = code
        self.text = text
        self.is_vector = is_vector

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


def _type_name(is_vector: bool) -> str:
    return "vec3" if is_vector else "float"


class Glsl:
    """The `AirMaths` back end that writes the body of a GLSL function, with one line for each operation."""

    samples = 28

    def __init__(self, pictures: Collection[str] = ()) -> None:
        self.pictures = pictures
        self.lines: list[str] = []

    def declare(self, template: str, *operands: Value, is_vector: bool | None = None) -> Term:
        """Declare a variable for an expression that has a {} for each operand, and return it.

        By default, it is a vector if any operand is one.
        """
        if is_vector is None:
            is_vector = any(map(_is_vector, operands))
        texts = (each.text if isinstance(each, Term) else literal(each) for each in operands)
        name = f"t{len(self.lines)}"
        self.lines.append(f"{_type_name(is_vector)} {name} = {template.format(*texts)};")
        return Term(self, name, is_vector)

    def floats(self, *texts: str) -> list[Term]:
        """Return terms for floats that the GLSL already has, such as parameters and uniforms."""
        return [Term(self, text, is_vector=False) for text in texts]

    def vectors(self, *texts: str) -> list[Term]:
        """Return terms for vectors that the GLSL already has."""
        return [Term(self, text, is_vector=True) for text in texts]

    def apply(self, operation: str, *operands: Value) -> Term:
        if operation == "greater":
            return self.declare("float({} > {})", *operands)
        placeholders = ", ".join(["{}"] * len(operands))
        template = f"{operation}({placeholders})"
        if operation in {"dot", "random"}:  # these turn vectors into a number
            return self.declare(template, *operands, is_vector=False)
        return self.declare(template, *operands)

    def ramp(self, start: Value, end: Value, value: Value) -> Term:
        return self.apply("smoothstep", start, end, value)

    def mix(self, low: Value, high: Value, share: Value) -> Term:
        return self.apply("mix", low, high, share)

    def vector(self, x: Value, y: Value, z: Value) -> Term:
        return self.declare("vec3({}, {}, {})", x, y, z, is_vector=True)

    def parts(self, vector: Value) -> tuple[Term, Term, Term]:
        x, y, z = self.floats(*(f"{vector.text}.{axis}" for axis in "xyz"))
        return x, y, z

    def flat(self, picture: str, place: Value) -> Term:
        return self.declare(f"texture({picture}, {{}}.xy).rgb", place)

    def sharp(self, picture: str, place: Value) -> Term:
        return self.declare(f"textureLod({picture}, {{}}.xy, 0.0).rgb", place)

    def boxed(self, picture: str, position: Value, tiling: Value) -> Term:
        return self.declare(f"boxed({picture}, box, {{}}, {{}})", position, tiling)

    def air(self, name: str) -> Term:
        is_vector = _is_vector(getattr(Air(), name))
        return Term(self, f"frame.air[{Air._fields.index(name)}].{'xyz' if is_vector else 'x'}", is_vector)

    def seconds(self) -> Term:
        return Term(self, "frame.weather.z", is_vector=False)

    def repeat(self, step: Callable[[Any], Any], start: Any) -> Any:
        return self._block(f"for (int number = 0; number < {self.samples}; number++)", step, start)

    def only_if(self, need: Value, work: Callable[[], Any], otherwise: Any) -> Any:
        return self._block(f"if ({need.text} > 0.0)", lambda _: work(), otherwise)

    def _block(self, opening: str, body: Callable[[Any], Any], start: Any) -> Any:
        """Declare variables for a record, and write a block that gives them the result of `body`."""
        record = type(start)(*(self.declare("{}", value) for value in start))
        self.lines.append(f"{opening} {{")
        after = body(record)
        self.lines += [*(f"{old.text} = {new.text};" for old, new in zip(record, after, strict=True)), "}"]
        return record

    def group(self, name: str, rule: Callable[..., Any], arguments: tuple) -> Any:
        return rule(self, *arguments)

    def function(self, name: str, parameters: str, result: Any, struct: str = "") -> str:
        """Return the lines so far as a GLSL function that returns the record `result`.

        Before the function comes a struct with the record's fields, and by default its name.
        """
        struct = struct or type(result).__name__
        fields = result._asdict().items()
        members = " ".join(f"{_type_name(term.is_vector)} {field};" for field, term in fields)
        lines = [
            f"struct {struct} {{ {members} }};",
            f"{struct} {name}({parameters}) {{",
            *self.lines,
            f"{struct} result;",
            *(f"result.{field} = {term.text};" for field, term in fields),
            "return result; }\n",
        ]
        return "\n".join(lines)


def ground_function(pictures: Collection[str]) -> str:
    """Return the GLSL of `ground_look`, which reads these pictures of the user's."""
    code = Glsl(pictures)
    position, normal, marks = code.vectors("place", "facing", "marks")
    depth, openness = code.floats("below", "openness")
    materials = range(len(MATERIALS))
    # The paint and the climate are packed, with four values in each vec4.
    paint = code.floats(*(f"coats_{'ab'[i // 4]}[{i % 4}]" for i in materials))
    climate = code.floats(*(f"frame.climate[{i // 4}][{i % 4}]" for i in range(len(Climate._fields))))
    colours = code.vectors(*(f"frame.materials[{i}].rgb" for i in materials))
    sizes = code.floats(*(f"frame.materials[{i}].w" for i in materials))
    spot = ShadedPoint(position, normal, depth, openness, marks)
    bedding = Bedding(*code.vectors(*(f"frame.bedding[{i}].xyz" for i in range(len(Bedding._fields)))))
    settings = Climate(*climate), Materials(*colours), Materials(*sizes), bedding
    look = ground(code, spot, Materials(*paint), *settings, *code.floats("box.width"))
    spot_parameters = "vec3 place, vec3 facing, float below, float openness, vec3 marks"
    return code.function("ground_look", f"Box box, {spot_parameters}, vec4 coats_a, vec4 coats_b", look)


def block_function() -> str:
    """Return the GLSL of `block_look`."""
    code = Glsl()
    look = block_tone(code, *code.vectors("place", "facing"), *code.floats("pixel"))
    return code.function("block_look", "vec3 place, vec3 facing, float pixel", look)


def water_function() -> str:
    """Return the GLSL of `water_look`."""
    code = Glsl()
    position, normal, marks = code.vectors("place", "facing", "marks")
    to_eye, colour = code.vectors("to_eye", "frame.water.rgb")
    depth, clarity, waves = code.floats("below", "frame.water.w", "frame.weather.x")
    seconds = code.seconds()
    look = water(code, WaterPoint(position, normal, depth, marks), to_eye, seconds, colour, clarity, waves)
    return code.function("water_look", "vec3 place, vec3 facing, float below, vec3 marks, vec3 to_eye", look)


def sky_function() -> str:
    """Return the GLSL of `sky_look`."""
    code = Glsl()
    heading, to_sun = code.vectors("heading", "frame.sun.xyz")
    zenith, horizon, sunlight = code.vectors("frame.zenith.rgb", "frame.horizon.rgb", "frame.sun_light.rgb")
    (clouds,) = code.floats("frame.weather.y")
    look = sky(code, heading, to_sun, zenith, horizon, sunlight, clouds)
    return code.function("sky_look", "vec3 heading", look)
