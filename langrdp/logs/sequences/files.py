"""Telling which form a file of sequences has, and reading it."""

import csv
import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from langrdp.core.errors import LogError, warn
from langrdp.logs.columns.chunks import Origin, columns_of
from langrdp.logs.options import Options
from langrdp.logs.sequences.abbadingo import from_abbadingo
from langrdp.logs.sequences.splitting import symbols_of
from langrdp.logs.sequences.spmf import from_spmf
from langrdp.logs.sequences.tables import (
    KEY_NAMES,
    SEQUENCE_NAMES,
    Sequences,
    Wanted,
    from_table,
    numbered_runs,
)
from langrdp.logs.sources.columnar import FEATHER_FILES, PARQUET_FILES
from langrdp.logs.sources.files import (
    FEATHER,
    JSON_LINES,
    PARQUET,
    TABBED,
    XES,
    format_of,
    format_suffix,
)
from langrdp.logs.sources.json_lines import parsed_json
from langrdp.logs.sources.text_files import open_text
from langrdp.logs.sources.xes import ACTIVITY, CASE, xes_events
from langrdp.logs.spreadsheets.dialect import HEAD_LINES, SEPARATORS, find_dialect, records
from langrdp.logs.spreadsheets.spelling import folded


def from_file(path: Path, origin: Origin, wanted: Wanted, options: Options) -> Sequences:
    kind = format_of(path, origin.name)
    if kind in PARQUET + FEATHER:
        with (PARQUET_FILES if kind in PARQUET else FEATHER_FILES).scanned(
            path, origin.name
        ) as scan:
            columns = scan.collect().to_dict(as_series=False)
        return from_table(columns, replace(origin, number=(1).__add__), wanted)
    if kind in XES:
        events = xes_events(path, origin.name).group_by(CASE, maintain_order=True)
        cases = events.agg(
            pl.col(ACTIVITY).alias("sequence"), pl.col("^case:.*$").exclude(CASE).first()
        )
        columns = cases.rename({CASE: "id"}).to_dict(as_series=False)
        return from_table(columns, replace(origin, unit="case", number=(1).__add__), wanted)
    with open_text(path, origin.name, options.encoding) as file:
        lines = list(file)
    if not "".join(lines).strip():
        raise LogError(f"{origin.name} is empty. Give it a sequence on each line.")
    if "\0" in lines[0]:
        raise LogError(
            f"{origin.name} is binary, or not {options.encoding} text. Save it as UTF-8."
        )
    origin = replace(origin, unit="line", number=(1).__add__)
    if kind in JSON_LINES:
        return _from_json(lines, origin, wanted, may_be_one_list=kind == ".json")
    for reader in (from_abbadingo, from_spmf) if wanted.separator is None else ():
        if sequences := reader(lines, origin):
            return sequences
    if header := _header(lines, path, origin.name, wanted, options):
        return _from_csv(lines, *header, origin, wanted)
    if not lines[-1].strip() and all(map(str.strip, "".join(lines).rstrip().splitlines())):
        warn(
            f"{origin.name} ends in blank lines, and each is read as an empty sequence. Delete "
            "them if they are none."
        )
    texts = [line.rstrip("\r\n") if wanted.separator == "" else line.strip() for line in lines]
    return Sequences(symbols_of(texts, wanted.separator, origin), {}, origin)


def from_items(items: list[Any], origin: Origin, wanted: Wanted) -> Sequences:
    """Sequences that are lists or text, or the rows of a table that are dicts."""
    if items and all(isinstance(item, dict) for item in items):
        columns = {name: cells.to_list() for name, cells in columns_of(items).items()}
        return from_table(columns, origin, wanted)
    for row, item in enumerate(items):
        if not (isinstance(item, str | list | tuple) or getattr(item, "ndim", 0) > 0):
            raise LogError(
                f"{origin.place(row)} is {item!r:.60}, which is no sequence. Give a list of "
                "sequences, each a list of symbols or of (input, output) pairs."
            )
    cells = [item.tolist() if hasattr(item, "ndim") else item for item in items]
    return Sequences(symbols_of(cells, wanted.separator, origin), {}, origin)


def _from_json(
    lines: list[str], origin: Origin, wanted: Wanted, may_be_one_list: bool
) -> Sequences:
    with suppress(ValueError):
        if may_be_one_list and isinstance(whole := parsed_json("".join(lines)), list):
            return from_items(whole, replace(origin, unit="item"), wanted)
    items = {}
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                items[number] = parsed_json(line)
        except ValueError as error:
            raise LogError(
                f"{origin.name}, line {number} {error}. Write a list of symbols on each line."
            ) from error
    return from_items(list(items.values()), replace(origin, number=list(items).__getitem__), wanted)


def _header(
    lines: list[str], path: Path, name: str, wanted: Wanted, options: Options
) -> tuple[int, str] | None:
    """The header's line and separator, unless the file has only sequences. Names do not recur."""
    head = [_cells(line) for line in lines[:HEAD_LINES]]
    counts = Counter(folded(cell) for cells in head for cell in cells)
    given = {
        folded(part)
        for name in (*wanted.symbols, *wanted.others)
        for part in (name, *name.split(":"))
    }
    known = {name for name in (*SEQUENCE_NAMES, *KEY_NAMES) if counts[name] == 1}
    if known := known | (given & counts.keys()):
        dialect = find_dialect(lines, known, name, options)
        return dialect.lines_above, dialect.separator
    first = next(place for place, line in enumerate(lines) if line.strip())
    names = list(filter(None, _cells(lines[first])))
    is_counting = names in ([str(n + start) for n in range(len(names))] for start in (0, 1))
    is_widest = len(_cells(lines[first])) == max(map(len, head))
    is_table = format_suffix(path) in (".csv", *TABBED) or numbered_runs(names)
    are_new = all(counts[folded(name)] == 1 for name in names) and not is_counting
    is_named = is_table and len(lines) > first + 1 and len(names) > 1 and are_new
    if is_widest and (is_named or (is_counting and len(names) > 2 and is_table)):
        return first, max(SEPARATORS, key=lines[first].count)
    return None


def _cells(line: str) -> list[str]:
    commas = re.sub(f"[{SEPARATORS}]", ",", line.strip("\r\n")[: csv.field_size_limit()])
    return [cell.strip() for cell in next(csv.reader([commas], skipinitialspace=True)) or [""]]


def _from_csv(
    lines: list[str], above: int, separator: str, origin: Origin, wanted: Wanted
) -> Sequences:
    (_, header), *body = records(lines[above:], separator, origin.name, above)
    header = [name.strip() for name in header]
    rows = {line: cells for line, cells in body if cells or len(header) == 1}
    if repeated := [name for name, n in Counter(header).items() if name and n > 1]:
        raise LogError(f"{origin.name} has two columns {repeated[0]!r}. Rename one.")
    for line, cells in rows.items():
        if "".join(cells[len(header) :]).strip():
            raise LogError(
                f"{origin.name}, line {line} has {len(cells)} cells, and the header has "
                f"{len(header)}. Put quotes around any value that holds {separator!r}."
            )
    columns = {
        name: [cells[place] if place < len(cells) else "" for cells in rows.values()]
        for place, name in enumerate(header)
    }
    return from_table(columns, replace(origin, number=list(rows).__getitem__), wanted)
