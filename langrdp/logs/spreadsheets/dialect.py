"""Finding a text table's separator and header, by the names of the columns that are wanted."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, product

from langrdp.core.errors import LogError
from langrdp.logs.options import Options, flag
from langrdp.logs.spreadsheets.spelling import folded

SEPARATORS = ",;\t|"
HEAD_LINES = 100  # in which the header must lie
HEADER_LINES = 5  # over which names with line breaks may wrap it


@dataclass(frozen=True)
class Dialect:
    separator: str
    header: list[str]
    lines_above: int  # the header
    units_row: bool
    lines_before_rows: int
    head: list[list[str]]  # the first rows
    regular: bool  # in the form that polars reads


def find_dialect(file: Iterable[str], wanted: set[str], name: str, options: Options) -> Dialect:
    lines = list(islice(file, HEAD_LINES))
    if not "".join(lines).strip():
        raise LogError(f"{name} is empty. Give it a header and a row for each step.")
    if "\0" in lines[0]:
        raise LogError(
            f"{name} is binary, or not {options.encoding} text. Save it as CSV in UTF-8, or give "
            f"its encoding, such as {flag('encoding', 'utf-16-le')}."
        )
    above, separator = _find_header(lines, wanted, name)
    (_, header), *rows = records(lines[above:], separator, name, above)
    skipped = min(options.units_row, len(rows))
    before_rows = rows[skipped][0] - 1 if rows[skipped:] else len(lines)
    text = "".join(lines)
    padded_quotes_or_bare_returns = re.search(rf'(^|[{separator}]) +"|\r(?!\n)', text, re.MULTILINE)
    return Dialect(
        separator,
        [cell.strip() for cell in header],
        above,
        options.units_row,
        before_rows,
        [cells for _, cells in rows[skipped:]],
        options.is_utf8 and not padded_quotes_or_bare_returns,
    )


def _find_header(lines: list[str], wanted: set[str], name: str) -> tuple[int, str]:
    """The first line and separator that give the most wanted names or, with few, the most cells."""

    def merit(line: int, separator: str) -> tuple[int, int]:
        _, cells = next(records(lines[line : line + HEADER_LINES], separator, name, line))
        known = len(wanted & set(map(folded, cells)))
        return known, sum(map(bool, cells)) if known < 2 else 0

    return max(product(range(len(lines)), SEPARATORS), key=lambda choice: merit(*choice))


def records(
    lines: Iterable[str], separator: str, name: str, lines_before: int
) -> Iterator[tuple[int, list[str]]]:
    """Each row's cells, with the number of the line on which it starts."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = lines_before + 1
    try:
        for cells in reader:
            yield line, cells
            line = lines_before + reader.line_num + 1
    except csv.Error as error:
        raise LogError(f"{name}, line {line}: {error}. Look for an unclosed quote.") from error


def regularised(lines: Iterable[str], dialect: Dialect, name: str, lines_before: int) -> bytes:
    """The same rows in the strict form that polars reads; or an error that names the line."""
    width, strict = len(dialect.header), io.StringIO()
    writer = csv.writer(strict, delimiter=dialect.separator)
    for line, cells in records(chain(lines, ["\n"]), dialect.separator, name, lines_before):
        if "".join(cells[width:]).strip():
            raise LogError(
                f"{name}, line {line} has {len(cells)} cells, and the header has {width}. "
                f"Put quotes around any value that holds {dialect.separator!r}."
            )
        writer.writerow(cells[:width])
    if cells:  # the blank line that was added fell inside quotes
        raise LogError(f"{name}, line {line}: a quote is never closed. Close or delete it.")
    return strict.getvalue().encode()
