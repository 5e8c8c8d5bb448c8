"""Numbers from text, also as spreadsheets and Windows save it. GDAL reads only tidy text."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import numpy as np

from ..basics.errors import KarstError

PIECE = 1 << 20  # characters that are read in one step
LONGEST_WORD = 400  # characters
# Where something else parts the numbers, a comma is a decimal comma.
_OTHER_SEPARATOR = re.compile(r'\d"?[;\t ]+"?[-+]?\d')
_QUOTED_COMMA = re.compile(r'"([-+]?\d+),(\d+)"')  # a decimal comma, as in "1,5"
_TO_SPACES = {ord(sign): " " for sign in ';"\x1a'}  # the last of these ends a DOS file


def open_text(path: Path) -> TextIO:
    """Open a text file as UTF-16 if it has that byte order mark, and else as UTF-8."""
    with path.open("rb") as file:
        is_wide = file.read(2) in {codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE}
    return path.open(encoding="utf-16" if is_wide else "utf-8-sig", errors="replace")


def read_beginning(path: Path) -> str:
    """Return enough of a file's text to hold any header."""
    with open_text(path) as file:
        return file.read(PIECE)


def numbers(text: str, columns: int) -> np.ndarray:
    """Return the numbers in some lines. An empty cell in a line of `columns` cells is NaN."""
    text, quoted_commas = _QUOTED_COMMA.subn(r"\1.\2", text)
    has_decimal_commas = not quoted_commas and _OTHER_SEPARATOR.search(text)
    text = text.replace(",", "." if has_decimal_commas else ";")
    if ";" in text or "\t" in text:
        text = " ".join(_with_empty_cells_as_nan(line, columns) for line in text.splitlines())
    try:
        return np.array(text.translate(_TO_SPACES).split(), float)
    except ValueError as error:
        _, _, word = str(error).rpartition(": ")  # numpy's message ends with it
        raise KarstError(f"it has something that is no number ({word[:40]})") from error


def numbers_in_pieces(path: Path, start: int, columns: int) -> Iterator[tuple[np.ndarray, float]]:
    """Yield the numbers after the first `start` characters, with the share of the file that is read."""
    length = path.stat().st_size
    with open_text(path) as file:
        file.read(start)
        while text := file.read(PIECE) + file.readline(PIECE):
            for _ in range(LONGEST_WORD):  # a line may be longer than a piece, so finish its last number
                if text[-1].isspace() or not (more := file.read(1)):
                    break
                text += more
            yield numbers(text, columns), file.buffer.tell() / length


def _with_empty_cells_as_nan(line: str, columns: int) -> str:
    """Return a line of exactly `columns` cells with "nan" in its empty ones, or any other line as it is."""
    for separator in ";\t":
        if line.count(separator) == columns - 1:
            return " ".join(cell.strip() or "nan" for cell in line.split(separator))
    return line
