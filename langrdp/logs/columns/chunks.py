"""What every kind of source is turned into: chunks of rows, each of which loads by itself."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from langrdp.core.arrays import Bools, Ints
from langrdp.core.errors import LogError
from langrdp.core.labels import Label, plain, text, trimmed
from langrdp.episodes.categorical import Categorical, narrow, objects
from langrdp.logs.columns.layout import FILE, ONE_COLUMN, ROW, Layout, find_layout
from langrdp.logs.options import Options, flag


@dataclass(frozen=True)
class Origin:
    """Where a chunk's rows came from. Finding a row's line may be slow: only messages need it."""

    name: str
    unit: str = "row"
    number: Callable[[int], object] = int
    partitions: Mapping[str, Label] = field(default_factory=dict)  # what its folders' names say

    def place(self, row: int) -> str:
        return f"{self.name}, {self.unit} {self.number(int(row))}"


@dataclass(frozen=True)
class Chunk:
    """Some rows' cells in the columns that a layout uses. `rows` are their places in the origin."""

    columns: Mapping[str, pl.Series]
    rows: Ints
    layout: Layout
    origin: Origin
    options: Options
    semicolons: bool = False  # which hint at decimal commas

    @classmethod
    def of(cls, columns: Mapping[str, pl.Series], origin: Origin, options: Options) -> Chunk:
        layout = find_layout(list(columns), options, origin.name, origin.partitions)
        return cls.under(layout, columns, origin, options)

    @classmethod
    def under(
        cls, layout: Layout, columns: Mapping[str, pl.Series], origin: Origin, options: Options
    ) -> Chunk:
        length = len(next(iter(columns.values())))
        constants = {FILE: origin.name, ROW: True, **origin.partitions}
        used = {
            name: pl.repeat(constants[name], length, eager=True)
            if name in layout.constants
            else columns[name]
            for name in layout.columns
        }
        # Where even a reward or a flag is an array of one cell, every such array is its cell.
        scalars = (name for role in ONE_COLUMN for name in layout.roles.get(role, ()))
        if any(_unwrapped(used[name]) is not used[name] for name in scalars):
            used = {name: _unwrapped(cells) for name, cells in used.items()}
        return cls(used, np.arange(length, dtype=np.uint32), layout, origin, options)

    @property
    def likely_decimal(self) -> str:
        return self.options.decimal or ("," if self.semicolons else ".")

    def cells(self, name: str) -> Categorical:
        """A column's `distinct` cells, with None for those that the user calls missing."""
        cells = distinct(self.columns[name])
        if not (missing := set(map(text, self.options.missing or ()))):
            return cells
        return cells.map(lambda cell: None if text(trimmed(cell)) in missing else cell)

    def filter(self, keep: Bools) -> Chunk:
        if keep.all():
            return self
        columns = {name: cells.filter(pl.Series(keep)) for name, cells in self.columns.items()}
        return replace(self, columns=columns, rows=self.rows[keep])

    def refuse(self, bad: Bools, name: str, complaint: str) -> None:
        """Raise an error about the first bad cell of column `name`, if there is one."""
        if bad.any():
            row = int(bad.argmax())
            (cell,) = self.columns[name].slice(row, 1).to_list()
            shown = "blank" if cell is None or not str(cell).strip() else repr(cell)[:80]
            if self.rows[row] == 0 and self.origin.unit == "line" and not self.options.units_row:
                complaint += f" If this row gives units, use {flag('units_row', True)}."
            raise LogError(f"{self.origin.place(self.rows[row])}: {name!r} is {shown}{complaint}")


class LazyChunk(NamedTuple):
    """A part of a log that can be loaded by itself, in any process."""

    size: int  # about how many rows
    load: Callable[[Options], Chunk]


def fresh_categories(codes: Any = pl.UInt32) -> pl.Categorical:
    """A type whose dictionary holds one column's values and no others."""
    return pl.Categorical(pl.Categories.random(namespace="langrdp", physical=codes))


def distinct(cells: pl.Series) -> Categorical:
    """The cells as a dictionary of Python's values, in which a missing one is None."""
    kind = cells.dtype
    if kind == pl.Object or kind.is_nested():
        return Categorical.of(objects(map(_hashable, cells.to_list())))
    if kind.is_integer() or kind.is_float() or kind == pl.Boolean:
        cells = cells.fill_nan(None) if kind.is_float() else cells
        known = Categorical.of(cells.drop_nulls().to_numpy())
        codes = narrow(np.full(len(cells), len(known.values), np.uint32), len(known.values))
        codes[cells.is_not_null().to_numpy()] = known.codes
        return Categorical(objects([*known.values.tolist(), None]), codes)
    if not isinstance(kind, pl.Categorical) or kind.categories.namespace() != "langrdp":
        kind = fresh_categories()
        cells = cells.cast(pl.String).cast(kind)
    values = kind.categories.to_series().to_list()
    filled = cells.to_physical().fill_null(len(values)).to_numpy()
    return Categorical(objects([*values, None]), narrow(filled, len(values)))


def as_text(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.Object or cells.dtype.is_nested():
        return pl.Series(list(map(text, map(_hashable, cells.to_list()))), dtype=pl.String)
    return (cells.fill_nan(None) if cells.dtype.is_float() else cells).cast(pl.String)


def series_of(cells: Sequence[Any]) -> pl.Series:
    """Python's values as a column, of their own type if they share one."""
    kinds = set(map(type, cells)) - {type(None)}
    if len(kinds) == 1 and issubclass(kind := kinds.pop(), str | int | float | date | timedelta):
        with suppress(OverflowError, TypeError):  # polars' numbers have a limit
            return pl.Series(cells, dtype=pl.Int64 if kind is int else None)
    return pl.Series(cells, dtype=pl.Object)


def columns_of(records: Iterable[Mapping[str, Any]]) -> dict[str, pl.Series]:
    """Columns from rows, any of which may leave out a key."""
    columns: dict[str, list[Any]] = {}
    for row, record in enumerate(records):
        for name in record:
            if name not in columns:
                columns[name] = [None] * row
        for name, cells in columns.items():
            cells.append(record.get(name))
    return {str(name): series_of(cells) for name, cells in columns.items()}


def _unwrapped(cells: pl.Series) -> pl.Series:
    """Each cell's only item, if all of them are lists of one; or else the cells."""
    if isinstance(cells.dtype, pl.Array):
        return cells.arr.first() if cells.dtype.size == 1 else cells
    if isinstance(cells.dtype, pl.List):
        return cells.list.first() if (cells.list.len() == 1).all() else cells
    is_text = isinstance(cells.dtype, pl.String | pl.Categorical)
    if is_text and str(cells.first(ignore_nulls=True)).startswith("["):
        inside = cells.cast(pl.String).str.extract(r"^\[\s*([^\s,]+)\s*\]$")  # as pandas writes it
        return inside if inside.null_count() == cells.null_count() else cells
    if cells.dtype != pl.Object:
        return cells
    items = []
    for cell in map(plain, cells):
        if cell is not None and not (isinstance(cell, tuple) and len(cell) == 1):
            return cells
        items.append(cell and cell[0])
    return series_of(items)


def _hashable(cell: Any) -> Any:
    if isinstance(cell, dict):
        return plain(cell) or None
    return None if isinstance(cell, float) and cell != cell else cell
