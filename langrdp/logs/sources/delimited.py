"""CSV and TSV files. polars reads them, after Python's csv module has mended any it cannot."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import polars as pl

from langrdp.core.errors import LogError
from langrdp.logs.columns.chunks import Chunk, LazyChunk, Origin, fresh_categories
from langrdp.logs.columns.layout import Layout, find_layout, wanted_names
from langrdp.logs.options import Options
from langrdp.logs.sources.text_files import (
    Span,
    is_compressed,
    line_length,
    open_text,
    spans,
    text_size,
)
from langrdp.logs.spreadsheets.dialect import Dialect, find_dialect, records, regularised


def delimited_chunks(
    path: Path, origin: Origin, options: Options, most_rows: int
) -> list[LazyChunk]:
    with open_text(path, origin.name, options.encoding) as file:
        dialect = find_dialect(file, wanted_names(options), origin.name, options)
    whole = _Delimited(path, origin, dialect, options.encoding)
    size = text_size(path) // line_length(path)
    if size <= most_rows or not dialect.regular or is_compressed(path):
        return [LazyChunk(size, whole.load)]
    cuts = spans(path, dialect.lines_before_rows, most_rows * line_length(path), quoted=True)
    return [LazyChunk(most_rows, replace(whole, span=span).load) for span in cuts]


@dataclass(frozen=True)
class _Delimited:
    path: Path
    origin: Origin
    dialect: Dialect
    encoding: str
    span: Span | None = None

    def load(self, options: Options) -> Chunk:
        layout = find_layout(self.dialect.header, options, self.origin.name, self.origin.partitions)
        frame = self._frame(layout, options)
        columns = {name: frame[:, i] for i, name in enumerate(self.dialect.header)}
        lines = replace(self, dialect=replace(self.dialect, head=[]))
        chunk = Chunk.under(
            layout, columns, replace(self.origin, unit="line", number=lines.line), options
        )
        return replace(chunk, semicolons=self.dialect.separator == ";")

    def line(self, row: int) -> int:
        with self._lines() as lines:
            rows = records(lines, self.dialect.separator, self.origin.name, self._lines_before)
            return next(islice(rows, row, None))[0]

    @property
    def _lines_before(self) -> int:
        return self.span.lines_before(self.path) if self.span else self.dialect.lines_before_rows

    @contextmanager
    def _lines(self) -> Iterator[TextIO]:
        with open_text(self.path, self.origin.name, self.encoding, self.span) as file:
            for _ in range(0 if self.span else self.dialect.lines_before_rows):
                file.readline()
            yield file

    def _frame(self, layout: Layout, options: Options) -> pl.DataFrame:
        if self.dialect.regular:
            rows = self.span.read(self.path) if self.span else self.path
            for types in self._likely_types(layout, options), _sure_types(layout):
                with suppress(pl.exceptions.PolarsError, OSError):
                    return self._parse(rows, types)
        with self._lines() as lines:
            rows = regularised(lines, self.dialect, self.origin.name, self._lines_before)
        try:
            return self._parse(rows, _sure_types(layout))
        except pl.exceptions.PolarsError as error:
            raise LogError(f"{self.origin.name} is no table: {error}. Save it as CSV.") from error

    def _likely_types(self, layout: Layout, options: Options) -> dict[str, Any]:
        """The quickest and smallest types that fit the first rows."""
        head = [row for row in self.dialect.head if len(row) >= len(self.dialect.header)]
        has_points = self.dialect.separator != ";" and options.decimal != ","
        types = _sure_types(layout)
        for name in types:
            cells = {row[self.dialect.header.index(name)] for row in head}
            is_number = layout.roles_of(name) in ({"reward"}, {"propensity"})
            if types[name] == pl.String:
                if "".join(cells).isdigit():
                    types[name] = pl.Int32 if max(map(len, cells)) < 9 else pl.Int64
            elif is_number and has_points and len(cells) > len(head) / 2:
                types[name] = pl.Float64
            else:
                types[name] = fresh_categories(pl.UInt16)
        return types

    def _parse(self, rows: Path | bytes, types: dict[str, Any]) -> pl.DataFrame:
        header, separator = self.dialect.header, self.dialect.separator
        kinds = [types.get(name, pl.Null) for name in header]
        names = [str(i) for i in range(len(header))]
        is_whole = isinstance(rows, Path)
        scan = pl.scan_csv(
            rows if isinstance(rows, Path) else f"{separator.join(names)}\n".encode() + rows,
            separator=separator,
            skip_lines=self.dialect.lines_above * is_whole,
            skip_rows_after_header=self.dialect.units_row * is_whole,
            new_columns=names,
            schema_overrides=[kind if kind.is_numeric() else pl.String for kind in kinds],
            infer_schema=False,
            glob=False,
        )
        # Unless polars reads every column, it overlooks a row that has too many cells.
        return scan.select(
            pl.nth(i).is_null() if kind == pl.Null else pl.nth(i).cast(kind)
            for i, kind in enumerate(kinds)
        ).collect()


def _sure_types(layout: Layout) -> dict[str, Any]:
    return {
        name: fresh_categories() if layout.recurs(name) else pl.String
        for name in layout.columns
        if name not in layout.constants
    }
