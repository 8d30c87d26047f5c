"""Reading numbers and flags."""

import numpy as np
import polars as pl

from langrdp.core.arrays import Bools, Floats, Ints
from langrdp.core.labels import text
from langrdp.episodes.categorical import Categorical
from langrdp.logs.options import flag
from langrdp.logs.spelling import ERROR_CELL
from langrdp.logs.tables import Table, distinct

TRUE = {"true", "t", "yes", "y", "1", "1.0", "1,0"}
FALSE = {"false", "f", "no", "n", "0", "0.0", "0,0", ""}


def numbers(table: Table, name: str) -> Categorical:
    """A column of floats, in which a blank is NaN."""
    cells = table.columns[name]
    if cells.dtype.is_numeric():
        column = Categorical.of((cells if cells.dtype.is_float() else cells.cast(float)).to_numpy())
    else:
        column = _parse(table, name, distinct(cells))
    table.refuse(column.spread(np.isinf(column.values)), name, ". Give a finite number.")
    return column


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


def _parse(table: Table, name: str, cells: Categorical) -> Categorical:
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
    return Categorical(by_mark[mark], cells.codes)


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
    marks = f", with one decimal mark throughout: see {flag('decimal')}" * bool({*cell} & {*".,"})
    return f", which is no number. Write a plain number{marks}."
