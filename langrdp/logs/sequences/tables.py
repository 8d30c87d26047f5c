"""Tables with a row for each sequence, which lies in one cell or across many."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

from langrdp.core.errors import LogError, did_you_mean
from langrdp.core.labels import Label
from langrdp.logs.columns.chunks import Origin
from langrdp.logs.columns.layout import listed
from langrdp.logs.options import flag
from langrdp.logs.sequences.splitting import symbols_of
from langrdp.logs.spreadsheets.missing import is_mark
from langrdp.logs.spreadsheets.spelling import folded

SEQUENCE_NAMES = "sequence", "sequences", "seq", "trace", "symbols", "events", "eventsequence"
KEY_NAMES = "episode", "episodeid", "id", "sequenceid", "seqid", "traceid", "caseid"

COUNT_NAMES = "count", "counts", "freq", "frequency", "weight", "weights", "support"
VOID = "%"  # what TraMineR fills a row with
_NUMBERED = re.compile(r"(\D*)([0-9]{1,9})(\D*)")


class Sequences(NamedTuple):
    """Those of one source, with what else it says of each. The origin's rows are the sequences."""

    symbols: list[list[Label]]
    columns: dict[str, list[Any]]
    origin: Origin
    is_table: bool = False


class Wanted(NamedTuple):
    """What the user said of where the symbols are."""

    symbols: Sequence[str]
    others: Sequence[str]  # columns that have another role
    separator: str | None


def from_table(columns: dict[str, list[Any]], origin: Origin, wanted: Wanted) -> Sequences:
    names = _symbol_columns(list(columns), origin.name, wanted)
    if len(names) < len(columns):  # a row with not even a key is no empty sequence
        columns, origin = _without_blank_rows(columns, origin)
    others = {name: cells for name, cells in columns.items() if name not in names}
    for name in () if wanted.symbols else others:
        if folded(name) in COUNT_NAMES:
            raise LogError(
                f"{origin.name} has a column {name!r}, and each row would count once. Repeat each "
                f"row that often or, to accept this, name the sequences with {flag('symbols')}."
            )
    if len(names) == 1:
        cells = [None if is_mark(cell) else cell for cell in columns[names[0]]]
        return Sequences(symbols_of(cells, wanted.separator, origin), others, origin, is_table=True)
    rows = zip(*(columns[name] for name in names), strict=True)
    return Sequences([_unpadded(list(row)) for row in rows], others, origin, is_table=True)


def numbered_runs(header: Sequence[str]) -> list[list[str]]:
    """The runs of columns such as `t1, t2, t3`, each in the order of its numbers."""
    matches = map(_NUMBERED.fullmatch, header)
    runs = (
        sorted(filter(None, run), key=lambda match: int(match[2]))
        for _, run in groupby(matches, lambda match: match and (match[1], match[3]))
    )
    return [[match[0] for match in run] for run in runs if len(run) > 1]


def _without_blank_rows(
    columns: dict[str, list[Any]], origin: Origin
) -> tuple[dict[str, list[Any]], Origin]:
    kept = [
        row
        for row, cells in enumerate(zip(*columns.values(), strict=True))
        if any(
            cell is not None and str(cell).strip() not in ("", name)
            for name, cell in zip(columns, cells, strict=True)
        )
    ]
    filled = {name: [cells[row] for row in kept] for name, cells in columns.items()}
    return filled, replace(origin, number=lambda row: origin.number(kept[row]))


def _symbol_columns(header: list[str], source: str, wanted: Wanted) -> list[str]:
    if wanted.symbols:
        return [name for given in wanted.symbols for name in _find(given, header, source)]
    taken = {*map(folded, wanted.others), *KEY_NAMES, "", "unnamed0"}
    spare = [name for name in header if folded(name) not in taken]
    if usual := [name for name in spare if folded(name) in SEQUENCE_NAMES]:
        return usual[:1]
    runs = numbered_runs(spare)
    if len(runs) != 1 and len(spare) != 1:
        raise LogError(
            f"{source} does not say which of its columns hold the symbols: {listed(header)}. Name "
            f"them with {flag('symbols')}, as one column, several, or FIRST:LAST."
        )
    return runs[0] if runs else spare


def _find(given: str, header: list[str], source: str) -> list[str]:
    """The column of this name, or those from FIRST to LAST."""
    places = {folded(name): place for place, name in enumerate(header)}
    first, _, last = given.partition(":")
    if given in header or (folded(given) in places and not last):
        return [given if given in header else header[places[folded(given)]]]
    if span := header[places.get(folded(first), len(header)) : places.get(folded(last), -1) + 1]:
        return span
    raise LogError(
        f"{source} has no column {given!r}. Its columns are {listed(header)}."
        f"{did_you_mean(given, header)} Correct {flag('symbols')}."
    )


def is_padding(cell: Label) -> bool:
    return cell is None or cell != cell or is_mark(cell) or str(cell).strip() in ("", VOID)


def _unpadded(cells: list[Label]) -> list[Label]:
    while cells and is_padding(cells[-1]):
        cells.pop()
    return cells
