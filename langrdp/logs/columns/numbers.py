"""Reading numbers and flags."""

import numpy as np
import polars as pl

from langrdp.core.arrays import Bools, Ints
from langrdp.core.labels import text
from langrdp.episodes.categorical import Categorical
from langrdp.logs.columns.chunks import Chunk
from langrdp.logs.options import flag
from langrdp.logs.spreadsheets.decimals import with_decimal
from langrdp.logs.spreadsheets.missing import is_mark
from langrdp.logs.spreadsheets.spelling import ERROR_CELL

BOOLEANS = {"true": 1, "false": 0}
TRUE = {"true", "t", "yes", "y", "1", "1.0", "1,0"}
FALSE = {"false", "f", "no", "n", "0", "0.0", "0,0", ""}


def numbers(chunk: Chunk, name: str) -> Categorical:
    """A column of floats, in which a blank or a mark such as NA is NaN."""
    cells = chunk.columns[name]
    if cells.dtype.is_numeric() and not chunk.options.missing:
        column = Categorical.of((cells if cells.dtype.is_float() else cells.cast(float)).to_numpy())
    else:
        column = _parse(chunk, name, chunk.cells(name))
    chunk.refuse(column.spread(np.isinf(column.values)), name, ". Give a finite number.")
    return column


def flags(chunk: Chunk, role: str) -> Bools:
    if role not in chunk.layout.roles:
        return np.zeros(len(chunk.rows), bool)
    (name,) = chunk.layout.roles[role]
    cells = chunk.cells(name).map(
        lambda cell: "" if is_mark(cell) else text(cell).strip().casefold()
    )
    chunk.refuse(
        cells.where(lambda cell: cell not in TRUE | FALSE),
        name,
        f", and must be true or false. If the column is no such flag, use {flag(role, None)}.",
    )
    return cells.where(TRUE.__contains__)


def signed(whole: Ints) -> Ints:
    """Whole numbers in the fewest bytes that any two such arrays can be joined in."""
    reach = max(int(whole.max(initial=0)), -int(whole.min(initial=0)))
    return whole.astype(np.min_scalar_type(-1 - min(reach, 2**62)), copy=False)


def _parse(chunk: Chunk, name: str, cells: Categorical) -> Categorical:
    cells = cells.compact().map(lambda cell: None if is_mark(cell) else cell)
    bare = [BOOLEANS.get(text(cell).strip().casefold(), cell) for cell in cells.values]
    spellings = pl.Series(list(map(text, bare)), dtype=pl.String).str.strip_chars()
    by_mark = {mark: with_decimal(spellings, mark) for mark in chunk.options.decimal or ".,"}
    failed = {mark: ~np.isfinite(by_mark[mark]) & (spellings != "").to_numpy() for mark in by_mark}
    mark = min(by_mark, key=lambda mark: failed[mark].sum())
    if (bad := cells.spread(failed[mark])).any():
        chunk.refuse(bad, name, _no_number(chunk, name, int(bad.argmax())))
    if len(by_mark) == 2 and not any(cells.any() for cells in failed.values()):
        # Either mark fits. A point is a decimal point, unless the file hints that it may not be.
        ambiguous = np.nan_to_num(by_mark["."] - by_mark[","]) != 0
        ambiguous &= chunk.semicolons | spellings.str.contains(",").to_numpy()
        cure = f"Give the decimal mark: {flag('decimal', ',')} or {flag('decimal', '.')}."
        chunk.refuse(cells.spread(ambiguous), name, f", which may or may not be thousands. {cure}")
    return Categorical(by_mark[mark], cells.codes)


def _no_number(chunk: Chunk, name: str, row: int) -> str:
    cell = text(chunk.columns[name][row]).strip()
    if ERROR_CELL.fullmatch(cell):
        return ", a spreadsheet's error, which is no number. Correct the cell."
    marks = f", with one decimal mark throughout: see {flag('decimal')}" * bool({*cell} & {*".,"})
    return f", which is no number. Write a plain number{marks}."
