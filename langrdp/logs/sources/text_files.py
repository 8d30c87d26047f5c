"""Opening text files, and cutting long ones into spans of whole rows."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from langrdp.core.errors import FileError, LogError
from langrdp.logs.options import flag

GZIP_RATIO = 8
USUAL_LINE = 25
BLOCK = 2**16


@dataclass(frozen=True)
class Span:
    """Whole rows of a file: its bytes from `start` to `stop`."""

    start: int
    stop: int

    def read(self, path: Path) -> bytes:
        with path.open("rb") as file:
            file.seek(self.start)
            return file.read(self.stop - self.start)

    def lines_before(self, path: Path) -> int:
        starts = range(0, self.start, BLOCK)
        blocks = (Span(start, min(start + BLOCK, self.start)).read(path) for start in starts)
        return sum(block.count(b"\n") for block in blocks)


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def text_size(path: Path) -> int:
    return path.stat().st_size * (GZIP_RATIO if is_compressed(path) else 1)


def line_length(path: Path) -> int:
    """About how many bytes a line takes. The first lines, with their small keys, are no guide."""
    size = path.stat().st_size
    tail = Span(max(0, size - BLOCK), size).read(path)
    lines = max(tail.count(b"\n"), tail.count(b"\r"), 1)
    return USUAL_LINE if is_compressed(path) else max(1, len(tail) // lines)


@contextmanager
def open_text(path: Path, name: str, encoding: str, span: Span | None = None) -> Iterator[TextIO]:
    """The lines of a file or of a span of it, without any byte order mark."""
    try:
        opener = gzip.open if is_compressed(path) else open
        raw = io.BytesIO(span.read(path)) if span else opener(path, "rb")
        codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        with io.TextIOWrapper(raw, codec, newline="") as file:
            yield file
    except UnicodeError as error:
        raise LogError(
            f"{name} is not {encoding} text: {error}. Save it as UTF-8, or give its encoding, such "
            f"as 'utf-16' or, for Excel on Windows, {flag('encoding', 'cp1252')}."
        ) from error
    except (OSError, EOFError, zlib.error) as error:
        raise FileError(f"Cannot read {name}: {error}. Check the file.") from error


def spans(path: Path, skip_lines: int, length: int, quoted: bool) -> Iterator[Span]:
    """Spans of about `length` bytes. In a `quoted` file, none ends inside quotes."""
    with path.open("rb") as file:
        for _ in range(skip_lines):
            file.readline()
        start = file.tell()
        while block := file.read(length):
            quotes = block.count(b'"') if quoted and b'"' in block else 0
            while line := file.readline():
                quotes += line.count(b'"') * quoted
                if quotes % 2 == 0:
                    break
            yield Span(start, file.tell())
            start = file.tell()
