"""One run of an erosion: what it worked on and what it left. `docs/format.md` specifies its bytes."""

import io
import struct
import uuid
import zlib
from dataclasses import dataclass, field

import numpy as np

from ..basics.errors import KarstError
from ..basics.jobs import Steps
from ..field.field import Field
from ..layers import brick_codec
from ..layers.bricks import Sculpt
from ..layers.erosion_patch import ErosionPatch
from .simulation import Weather

SAME_HEIGHT = 0.005  # m. Moving a terrain shifts its stamps by less, through rounding.
COMPARED_EVERY = 2  # cells between the heights that are compared; files store them so
ROWS_AT_ONCE = 64
NO_LAND = np.empty(0, np.float32)  # matches no land, so that the erosion must run again

_WEATHER = struct.Struct("<ddd")
_COUNT = struct.Struct("<I")
_RESOLUTION = struct.Struct("<d")
_BRICK_KEY = struct.Struct("<iii")


def new_name() -> str:
    """Return a unique name for a run."""
    return uuid.uuid4().hex


@dataclass(frozen=True, eq=False)
class Run:
    """What one erosion left, with the inputs that tell whether it must run again."""

    patch: ErosionPatch
    weather: Weather = field(default_factory=Weather)
    land: np.ndarray | None = None  # from `land_under`; None for an erosion of format 1
    before: Sculpt = field(default_factory=Sculpt)  # the bricks in its region, as it found them
    after: Sculpt = field(default_factory=Sculpt)  # and as it left them
    name: str = field(default_factory=new_name)

    def was_on(self, land: np.ndarray) -> bool:
        """Return whether it worked on this land."""
        if self.land is None or self.land.shape != land.shape:
            return False
        return bool((abs(self.land - land) <= SAME_HEIGHT).all())

    def encoded_inputs(self) -> bytes:
        """Return all but the patch and the name as bytes."""
        assert self.land is not None
        land = _with_length(zlib.compress(self.land.astype("<f4").tobytes(), 1))
        sculpts = _encoded_sculpt(self.before) + _encoded_sculpt(self.after)
        return _WEATHER.pack(*self.weather) + land + sculpts

    @classmethod
    def decoded(cls, name: str, patch_data: bytes, inputs: bytes | None) -> "Run":
        """Return the run that was stored. An erosion of format 1 has no inputs."""
        patch = ErosionPatch.decoded(patch_data)
        if inputs is None:
            return cls(patch, name=name)
        try:
            stream = io.BytesIO(inputs)
            weather = Weather(*_read(stream, _WEATHER))
            most_bytes = 4 * patch.rise.size  # a float32 for each cell
            heights = zlib.decompressobj().decompress(_read_with_length(stream), most_bytes)
            land = np.frombuffer(heights, "<f4")
            before = _read_sculpt(stream)
            after = _read_sculpt(stream)
        except (struct.error, zlib.error, TypeError, ValueError) as error:
            raise KarstError(f"its inputs do not unpack ({error})") from error
        return cls(patch, weather, land, before, after, name)


def land_under(ground: Field, patch: ErosionPatch) -> Steps[np.ndarray]:
    """Return the land's height at every second cell of a patch, as a flat array with x fastest.

    It tells whether the land has changed. Sculpt and shapes do not count, and `ground` must lack this patch.
    """
    rows, columns = patch.rise.shape
    left, bottom = patch.corner
    xs = left + np.arange(0, columns, COMPARED_EVERY) * patch.cell
    ys = bottom + np.arange(0, rows, COMPARED_EVERY) * patch.cell
    strips = []
    for row in range(0, len(ys), ROWS_AT_ONCE):
        xy = np.stack(np.meshgrid(xs, ys[row : row + ROWS_AT_ONCE]), axis=-1)
        strips.append(ground.base_height(xy.reshape(-1, 2)))
        yield row / len(ys)
    return np.concatenate(strips).astype(np.float32)


def _with_length(data: bytes) -> bytes:
    """Return the bytes with their length before them."""
    return _COUNT.pack(len(data)) + data


def _encoded_sculpt(sculpt: Sculpt) -> bytes:
    bricks = [_BRICK_KEY.pack(*key) + _with_length(brick_codec.encode(sculpt[key])) for key in sculpt]
    return _RESOLUTION.pack(sculpt.resolution) + _COUNT.pack(len(bricks)) + b"".join(bricks)


def _read(stream: io.BytesIO, layout: struct.Struct) -> tuple:
    return layout.unpack(stream.read(layout.size))


def _read_with_length(stream: io.BytesIO) -> bytes:
    """Read the bytes that `_with_length` wrote."""
    (length,) = _read(stream, _COUNT)
    return stream.read(length)


def _read_sculpt(stream: io.BytesIO) -> Sculpt:
    (resolution,) = _read(stream, _RESOLUTION)
    if resolution not in (1.0, 0.5, 0.25):
        raise KarstError("the resolution of its sculpt is unknown")
    (count,) = _read(stream, _COUNT)
    bricks = {}
    for _ in range(count):
        key = _read(stream, _BRICK_KEY)
        bricks[key] = brick_codec.decode(_read_with_length(stream))
    return Sculpt(resolution).updated(bricks)
