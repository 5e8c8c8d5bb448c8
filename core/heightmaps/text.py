"""ESRI ASCII grids, also as spreadsheets and Windows save them."""

import codecs
import re
from collections.abc import Generator
from pathlib import Path
from typing import TextIO

import numpy as np

from ..errors import KarstError
from .reading import FOOT, Reading, System, check_sides, mark_voids, place

PIECE, LONGEST_WORD = 1 << 20, 400  # characters
_ENTRY = re.compile(
    r'[\s,;"]*([a-z_]+)[ \t,;"]+([-+]?(?:nan|\d*[.,]?\d+(?:e[-+]?\d+)?))\.?(?![^\s,;"])', re.IGNORECASE
)
_DECIMAL_COMMA = re.compile(r'\d"?[;\t ]+"?[-+]?\d')  # something else parts the numbers
_QUOTED_COMMA = re.compile(r'"([-+]?\d+),(\d+)"')


def _opened(path: Path) -> TextIO:
    with path.open("rb") as file:
        is_wide = file.read(2) in {codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE}
    return path.open(encoding="utf-16" if is_wide else "utf-8-sig", errors="replace")


def _header(text: str) -> tuple[dict[str, float], str]:
    """And the text after it."""
    header, at = {}, 0
    while (entry := _ENTRY.match(text, at)) and entry[1].lower() != "nan":
        header[entry[1].lower()], at = float(entry[2].replace(",", ".")), entry.end()
    if not all(header.get(name, 0.5).is_integer() for name in ("ncols", "nrows")):
        raise KarstError("it is no ESRI ASCII grid: it does not begin with ncols and nrows")
    return header, text[at:].lstrip(' ,;\t"')


def _without_blanks(line: str, columns: int) -> str:
    """A spreadsheet's empty cell has no data."""
    for sign in ";\t":
        if line.count(sign) == columns - 1:
            return " ".join(cell.strip() or "nan" for cell in line.split(sign))
    return line


def _numbers(text: str, columns: int) -> np.ndarray:
    text, quoted = _QUOTED_COMMA.subn(r"\1.\2", text)
    text = text.replace(",", "." if not quoted and _DECIMAL_COMMA.search(text) else ";")
    text = " ".join(_without_blanks(line, columns) for line in text.splitlines())
    try:
        with np.errstate(over="ignore"):
            return np.array(text.translate({ord(sign): " " for sign in ';"\x1a'}).split(), float).astype(
                np.float32
            )
    except ValueError as error:
        raise KarstError(
            f"it has something that is no number ({str(error).rpartition(': ')[2][:40]})"
        ) from error


def read_ascii(path: Path) -> Generator[float, None, Reading]:
    with _opened(path) as file:
        header, text = _header(file.read(PIECE) + file.readline(PIECE))
        columns, rows = int(header["ncols"]), int(header["nrows"])
        check_sides(columns, rows)
        count, parts = 0, []
        while text and count <= columns * rows:
            for _ in range(LONGEST_WORD):  # a line may be longer than a piece
                if text[-1].isspace() or not (more := file.read(1)):
                    break
                text += more
            parts.append(_numbers(text, columns))
            count, text = count + len(parts[-1]), file.read(PIECE) + file.readline(PIECE)
            yield min(count / (columns * rows), 1)
    values = np.concatenate([np.empty(0, np.float32), *parts])
    if count < columns * rows or not np.isnan(values[columns * rows :]).all():  # empty rows may follow
        cause = (
            f"it is cut short: it has {count:,} heights of"
            if count < columns * rows
            else "it has more heights than"
        )
        raise KarstError(f"{cause} the {columns:,} × {rows:,} that its header states")
    reading = Reading(values[: columns * rows].reshape(rows, columns))
    with np.errstate(over="ignore"):
        reading.values[
            reading.values == np.float32(header.get("nodata_value", header.get("nodata", np.nan)))
        ] = np.nan
    _place(reading, header, path)
    return reading


def _place(reading: Reading, header: dict[str, float], path: Path) -> None:
    cell = header.get("dx", header.get("cellsize", 0.0)), header.get("dy", header.get("cellsize", 0.0))
    if not min(cell) > 0:
        raise KarstError("its header has no cellsize above 0")
    x, y = (header.get(f"{axis}llcorner", header.get(f"{axis}llcenter", 0.0)) for axis in "xy")
    system, (rows, columns) = _system_beside(path), reading.values.shape
    mark_voids(reading.values)
    reading.values *= np.float32(system.upright_unit)
    place(reading, cell, (x + cell[0] * columns / 2, y + cell[1] * rows / 2), system)


def _system_beside(path: Path) -> System:
    for beside in filter(Path.is_file, map(path.with_suffix, (".prj", ".PRJ"))):
        with _opened(beside) as file:
            level, *upright = re.split(r"VERT_?CR?S|ZUNITS", file.read(PIECE).upper(), maxsplit=1)
        level = re.sub(r'^COMPD_CS\["[^"]*"', "", level.strip())  # its name holds both units
        units = [FOOT if re.search(r"FOOT|FEET", part) else 1.0 for part in (level, *upright)]
        is_degrees = "GEOG" in level and not re.search(r"PROJCR?S", level)
        return System(is_degrees, bool(re.search(r"(WEB|PSEUDO)[-_ ]MERCATOR", level)), units[0], units[-1])
    return System()
