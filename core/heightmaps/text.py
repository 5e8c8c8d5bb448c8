"""Numbers from text, also as spreadsheets and Windows save it. GDAL reads only tidy text."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import numpy as np

from ..basics.errors import KarstError

PIECE, LONGEST_WORD = 1 << 20, 400  # characters
_DECIMAL_COMMA = re.compile(r'\d"?[;\t ]+"?[-+]?\d')  # something else parts the numbers
_QUOTED_COMMA = re.compile(r'"([-+]?\d+),(\d+)"')


def open_text(path: Path) -> TextIO:
    with path.open("rb") as file:
        is_wide = file.read(2) in {codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE}
    return path.open(encoding="utf-16" if is_wide else "utf-8-sig", errors="replace")


def beginning(path: Path) -> str:
    """Return enough of a file's text to hold any header."""
    with open_text(path) as file:
        return file.read(PIECE)


def numbers(text: str, columns: int) -> np.ndarray:
    """Return the numbers in some lines. An empty cell in a line of `columns` cells is NaN."""
    text, quoted = _QUOTED_COMMA.subn(r"\1.\2", text)
    text = text.replace(",", "." if not quoted and _DECIMAL_COMMA.search(text) else ";")
    if ";" in text or "\t" in text:
        text = " ".join(_without_blanks(line, columns) for line in text.splitlines())
    try:
        return np.array(text.translate({ord(sign): " " for sign in ';"\x1a'}).split(), float)
    except ValueError as error:
        raise KarstError(
            f"it has something that is no number ({str(error).rpartition(': ')[2][:40]})"
        ) from error


def numbers_in_pieces(path: Path, start: int, columns: int) -> Iterator[tuple[np.ndarray, float]]:
    """Yield the numbers after the first `start` characters, with the share of the file that is read."""
    length = path.stat().st_size
    with open_text(path) as file:
        file.read(start)
        while text := file.read(PIECE) + file.readline(PIECE):
            for _ in range(LONGEST_WORD):  # a line may be longer than a piece
                if text[-1].isspace() or not (more := file.read(1)):
                    break
                text += more
            yield numbers(text, columns), file.buffer.tell() / length


def _without_blanks(line: str, columns: int) -> str:
    for sign in ";\t":
        if line.count(sign) == columns - 1:
            return " ".join(cell.strip() or "nan" for cell in line.split(sign))
    return line
