"""CSV and TSV files. polars reads them, after Python's csv module has mended any it cannot."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import polars as pl

from langrdp.core.errors import LogError
from langrdp.logs.dialect import Dialect, find_dialect, records, regularised
from langrdp.logs.layout import Layout, find_layout
from langrdp.logs.options import Options
from langrdp.logs.tables import Origin, Piece, Table, fresh_categories
from langrdp.logs.text_files import Span, is_compressed, open_text, spans, text_size


def delimited_pieces(path: Path, name: str, options: Options, most_rows: int) -> list[Piece]:
    dialect = find_dialect(path, name, options)
    whole = _Delimited(path, name, dialect, options.encoding)
    size = text_size(path) // dialect.line_length
    if size <= most_rows or not dialect.regular or is_compressed(path):
        return [Piece(size, whole.load)]
    cuts = spans(path, dialect.lines_before_rows, most_rows * dialect.line_length, quoted=True)
    return [Piece(most_rows, replace(whole, span=span).load) for span in cuts]


@dataclass(frozen=True)
class _Delimited:
    path: Path
    name: str
    dialect: Dialect
    encoding: str
    span: Span | None = None

    def load(self, options: Options) -> Table:
        layout = find_layout(self.dialect.header, options, self.name)
        frame = self._frame(layout, options)
        columns = {name: frame[:, i] for i, name in enumerate(self.dialect.header)}
        lines = replace(self, dialect=replace(self.dialect, head=[]))
        table = Table.under(layout, columns, Origin(self.name, "line", lines.line), options)
        return replace(table, semicolons=self.dialect.separator == ";")

    def line(self, row: int) -> int:
        with self._lines() as lines:
            rows = records(lines, self.dialect.separator, self.name, self._lines_before)
            return next(islice(rows, row, None))[0]

    @property
    def _lines_before(self) -> int:
        return self.span.lines_before if self.span else self.dialect.lines_before_rows

    @contextmanager
    def _lines(self) -> Iterator[TextIO]:
        with open_text(self.path, self.name, self.encoding, self.span) as file:
            for _ in range(0 if self.span else self._lines_before):
                file.readline()
            yield file

    def _frame(self, layout: Layout, options: Options) -> pl.DataFrame:
        if self.dialect.regular:
            rows = self.span.read(self.path) if self.span else self.path
            for types in self._likely_types(layout, options), {}:
                with suppress(pl.exceptions.PolarsError, OSError):
                    return self._parse(rows, layout, types)
        with self._lines() as lines:
            rows = regularised(lines, self.dialect, self.name, self._lines_before)
        try:
            return self._parse(rows, layout, {})
        except pl.exceptions.PolarsError as error:
            raise LogError(f"{self.name} is no table: {error}. Save it as CSV.") from error

    def _likely_types(self, layout: Layout, options: Options) -> dict[str, Any]:
        """Keys, steps and continuous rewards are quicker to read as numbers than as text."""
        roles, head = layout.roles, self.dialect.head
        cells = dict(zip(self.dialect.header, zip(*filter(None, head), strict=False), strict=False))
        counters = [*roles.get("episode", ()), *roles.get("step", ())]
        types: dict[str, Any] = {
            name: pl.Int64 for name in counters if "".join(cells.get(name, "")).isdigit()
        }
        for name in roles.get("reward", ()):
            plain = self.dialect.separator != ";" and options.decimal != ","
            if plain and len(set(cells.get(name, ()))) > len(head) / 2:
                types[name] = pl.Float64
        labelled = [roles.get(role, ()) for role in ("action", "observation", "next_observation")]
        return {name: kind for name, kind in types.items() if all(name not in n for n in labelled)}

    def _parse(self, rows: Path | bytes, layout: Layout, types: dict[str, Any]) -> pl.DataFrame:
        header, separator = self.dialect.header, self.dialect.separator
        schema = {str(i): types.get(name, pl.String) for i, name in enumerate(header)}
        # polars takes a table's width from its first line, so it is given a full one.
        scan = pl.scan_csv(
            rows if isinstance(rows, Path) else f"{separator.join(schema)}\n".encode() + rows,
            separator=separator,
            skip_lines=self.dialect.lines_above if isinstance(rows, Path) else 0,
            skip_rows_after_header=int(self.dialect.units_row and isinstance(rows, Path)),
            new_columns=list(schema),
            schema_overrides=list(schema.values()),
            infer_schema=False,
            glob=False,
        )
        varied = {*types, *layout.roles.get("episode", ()), *layout.roles.get("step", ())}

        def shrink(i: int, name: str) -> pl.Expr:
            if name not in layout.columns:  # unless it reads them all, it misses surplus cells
                return pl.nth(i).is_null()
            return pl.nth(i) if name in varied else pl.nth(i).cast(fresh_categories())

        return scan.select(shrink(i, name) for i, name in enumerate(header)).collect()
