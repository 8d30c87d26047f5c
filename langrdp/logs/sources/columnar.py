"""Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import polars as pl

from langrdp.core.errors import LogError
from langrdp.logs.columns.chunks import Chunk, LazyChunk, Origin, fresh_categories
from langrdp.logs.columns.layout import find_layout
from langrdp.logs.options import Options


def parquet_chunks(path: Path, name: str, options: Options, most_rows: int) -> list[LazyChunk]:
    with _parquet(path, name) as scan:
        length = scan.select(pl.len()).collect().item()
    count = max(1, -(-length // most_rows))
    size = max(1, -(-length // count))
    return [
        LazyChunk(size, partial(_load_parquet, path, name, i * size, size)) for i in range(count)
    ]


@contextmanager
def _parquet(path: Path, name: str) -> Iterator[pl.LazyFrame]:
    try:
        yield pl.scan_parquet(path, glob=False)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise LogError(
            f"{name} cannot be read as Parquet: {cause}. Write it again, or leave it out."
        ) from error


def _load_parquet(path: Path, name: str, start: int, length: int, options: Options) -> Chunk:
    with _parquet(path, name) as scan:
        schema = scan.collect_schema()
        layout = find_layout(list(schema), options, name)
        columns = [
            pl.nth(i).cast(
                fresh_categories() if kind == pl.String and layout.recurs(column) else kind
            )
            for i, (column, kind) in enumerate(schema.items())
            if column in layout.columns
        ]
        frame = scan.slice(start, length).select(columns).collect()
    return Chunk.under(layout, frame.to_dict(), Origin(name, number=(start + 1).__add__), options)
