"""Parquet and Feather files."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import polars as pl

from langrdp.core.errors import LogError
from langrdp.logs.columns.chunks import Chunk, LazyChunk, Origin, fresh_categories
from langrdp.logs.columns.layout import find_layout
from langrdp.logs.options import Options


@dataclass(frozen=True)
class Columnar:
    name: str
    scan: Callable[..., pl.LazyFrame]

    def chunks(
        self, path: Path, origin: Origin, options: Options, most_rows: int
    ) -> list[LazyChunk]:
        with self.scanned(path, origin.name) as scan:
            length = scan.select(pl.len()).collect().item()
        count = max(1, -(-length // most_rows))
        size = max(1, -(-length // count))
        return [
            LazyChunk(size, partial(self._load, path, origin, i * size, size)) for i in range(count)
        ]

    @contextmanager
    def scanned(self, path: Path, name: str) -> Iterator[pl.LazyFrame]:
        try:
            yield self.scan(path, glob=False)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            cause = str(error).partition("\n")[0]
            raise LogError(
                f"{name} cannot be read as {self.name}: {cause}. Write it again, or leave it out."
            ) from error

    def _load(self, path: Path, origin: Origin, start: int, length: int, options: Options) -> Chunk:
        with self.scanned(path, origin.name) as scan:
            schema = scan.collect_schema()
            layout = find_layout(list(schema), options, origin.name, origin.partitions)
            columns = [
                pl.nth(i).cast(
                    fresh_categories() if kind == pl.String and layout.recurs(column) else kind
                )
                for i, (column, kind) in enumerate(schema.items())
                if column in layout.columns
            ]
            frame = scan.slice(start, length).select(columns or pl.nth(0)).collect()
        origin = replace(origin, number=(start + 1).__add__)
        return Chunk.under(layout, frame.to_dict(), origin, options)


PARQUET_FILES = Columnar("Parquet", pl.scan_parquet)
FEATHER_FILES = Columnar("Feather", pl.scan_ipc)
