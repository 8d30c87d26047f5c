"""Reading rewards, steps, times and flags."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from langrdp.core.arrays import Bools, Floats, Ints
from langrdp.core.columns import Column
from langrdp.core.labels import text
from langrdp.logs.options import flag
from langrdp.logs.spelling import ERROR_CELL
from langrdp.logs.tables import Table, distinct

TRUE = {"true", "t", "yes", "y", "1", "1.0", "1,0"}
FALSE = {"false", "f", "no", "n", "0", "0.0", "0,0", ""}
ISO_FORMATS = ("%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%d %H:%M", "%Y-%m-%d")


def numbers(table: Table, name: str) -> Column:
    """A column of floats, in which a blank is NaN."""
    cells = table.columns[name]
    if cells.dtype.is_numeric():
        column = Column.of((cells if cells.dtype.is_float() else cells.cast(float)).to_numpy())
    else:
        column = _parse(table, name, distinct(cells))
    table.refuse(column.spread(np.isinf(column.values)), name, ". Give a finite number.")
    return column


def clock(table: Table, name: str) -> NDArray[Any]:
    """What orders an episode's rows: whole numbers, other numbers or times."""
    cells = table.columns[name]
    blank = ". Number every row, or delete this one if it is no step."
    if not (cells.dtype.is_integer() or cells.dtype.is_temporal() or _holds_times(table, cells)):
        column = numbers(table, name)
        table.refuse(column.spread(np.isnan(column.values)), name, blank)
        values = np.nan_to_num(column.values)
        whole = (values % 1 == 0).all() and (abs(values) < 2**53).all()
        return Column(signed(values.astype(int)) if whole else values, column.codes).cells()
    if cells.null_count():
        table.refuse(cells.is_null().to_numpy(), name, blank)
    if cells.dtype.is_integer():
        return signed(cells.to_numpy())
    if cells.dtype in (pl.Time, pl.Duration):
        return cells.to_physical().to_numpy().astype(float)
    return (cells if cells.dtype.is_temporal() else _times(table, name)).to_numpy()


def flags(table: Table, role: str) -> Bools:
    if role not in table.layout.roles:
        return np.zeros(len(table.rows), bool)
    (name,) = table.layout.roles[role]
    cells = distinct(table.columns[name]).map(lambda cell: text(cell).strip().casefold())
    table.refuse(
        cells.where(lambda cell: cell not in TRUE | FALSE),
        name,
        f", and must be true or false. If the column is no such flag, use {flag(role, None)}.",
    )
    return cells.where(TRUE.__contains__)


def signed(whole: Ints) -> Ints:
    """Whole numbers in the fewest bytes that any two such arrays can be joined in."""
    reach = max(int(whole.max(initial=0)), -int(whole.min(initial=0)))
    return whole.astype(np.min_scalar_type(-1 - min(reach, 2**62)), copy=False)


def _parse(table: Table, name: str, cells: Column) -> Column:
    cells = cells.compact()
    bare = [int(cell) if isinstance(cell, bool) else cell for cell in cells.values]
    spellings = pl.Series(list(map(text, bare)), dtype=pl.String).str.strip_chars()
    by_mark = {mark: _with_decimal(spellings, mark) for mark in table.options.decimal or ".,"}
    failed = {mark: ~np.isfinite(by_mark[mark]) & (spellings != "").to_numpy() for mark in by_mark}
    mark = min(by_mark, key=lambda mark: failed[mark].sum())
    if (bad := cells.spread(failed[mark])).any():
        table.refuse(bad, name, _no_number(table, name, int(bad.argmax())))
    if len(by_mark) == 2 and not any(cells.any() for cells in failed.values()):
        # Either mark fits. A point is a decimal point, unless the file hints that it may not be.
        doubtful = np.nan_to_num(by_mark["."] - by_mark[","]) != 0
        doubtful &= table.semicolons | spellings.str.contains(",").to_numpy()
        cure = f"Give the decimal mark: {flag('decimal', ',')} or {flag('decimal', '.')}."
        table.refuse(cells.spread(doubtful), name, f", which may or may not be thousands. {cure}")
    return Column(by_mark[mark], cells.codes)


def _with_decimal(spellings: pl.Series, mark: str) -> Floats:
    """The numbers spelled, if `mark` is the decimal mark and any other mark groups thousands."""
    group = rf"[{'.,'.replace(mark, '')}'\s]"
    grouped = pl.col("cell").str.contains(rf"^[-+−]?[1-9]\d{{0,2}}({group}\d{{3}})+(\{mark}\d*)?$")
    cell = pl.when(grouped).then(pl.col("cell").str.replace_all(group, "")).otherwise("cell")
    marks = ["−", ",", "."] if mark == "," else ["−"]
    number = cell.str.replace_many(marks, ["-", ".", "?"][: len(marks)]).cast(float, strict=False)
    return spellings.to_frame("cell").select(number).to_series().to_numpy()


def _no_number(table: Table, name: str, row: int) -> str:
    cell = text(table.columns[name][row]).strip()
    if ERROR_CELL.fullmatch(cell):
        return ", a spreadsheet's error, which is no number. Correct the cell."
    if table.rows[row] == 0 and not any(map(str.isdigit, cell)):
        cure = f"Correct it or, if this row gives units, use {flag('units_row', True)}"
        return f", which is no number. {cure}."
    marks = f", with one decimal mark throughout: see {flag('decimal')}" * bool({*cell} & {*".,"})
    return f", which is no number. Write a plain number{marks}."


def _holds_times(table: Table, cells: pl.Series) -> bool:
    head = pl.Series([text(cell) for cell in cells.head(20)], dtype=pl.String)
    return bool(table.options.time_format) or head.str.contains(r"\d[-/:]\d|\d\.\d+\.\d").any()


def _times(table: Table, name: str) -> pl.Series:
    cells = table.columns[name].cast(pl.String).str.strip_chars()
    if given := table.options.time_format:
        formats = [given.replace(".%f", "%.f")]
    else:  # only forms in which day and month cannot be confused
        cells = cells.str.replace(r"^(\d+:)", "1970-01-01 $1").str.replace("T", " ")
        cells = cells.str.replace(r"^(\d{4})/(\d+)/", "$1-$2-").str.replace(r" ?(Z|UTC)$", "+00:00")
        formats = [*ISO_FORMATS, *(f"{naive}%#z" for naive in ISO_FORMATS[:2])]
    times = pl.repeat(None, len(cells), dtype=pl.Datetime("ns", "UTC"), eager=True)
    for form in formats:
        if times.null_count():
            parsed = cells.str.to_datetime(form, time_unit="ns", time_zone="UTC", strict=False)
            times = times.zip_with(times.is_not_null(), parsed)
    table.refuse(
        times.is_null().to_numpy(),
        name,
        f", which is not a time like {given or '2024-01-31 09:30:00'}. Give its form with "
        "--time-format '%d/%m/%Y %H:%M' (in Python, time_format=).",
    )
    return times
