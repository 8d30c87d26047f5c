"""From whatever was passed as a log to batches of chunks, each small enough to read at once."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from langrdp.core.errors import ArgumentError
from langrdp.counting.threads import SHARD_STEPS, thread_count
from langrdp.logs.columns.chunks import LazyChunk
from langrdp.logs.options import Options
from langrdp.logs.sources import in_memory
from langrdp.logs.sources.files import file_chunks


def batches_of(source: Any, options: Options, workers: int = 0) -> list[Any]:
    """Batches for so many workers; or for this process, where a log that fits is one batch."""
    if hasattr(source, "to_delayed"):
        return in_memory.dask_batches(source)
    source = source.collect() if isinstance(source, pl.LazyFrame) else source
    chunks = _chunks(source, options, options.rows_in_memory)
    size = sum(chunk.size for chunk in chunks)
    if size <= options.rows_in_memory and not workers:
        return [chunks]
    share = min(options.rows_in_memory // thread_count(), SHARD_STEPS)
    most_rows = min(share, -(-size // workers)) if workers else share
    most_rows = max(1, most_rows)
    if any(chunk.size > most_rows for chunk in chunks):
        chunks = _chunks(source, options, most_rows)
    return _grouped(chunks, most_rows)


def _grouped(chunks: list[LazyChunk], most_rows: int) -> list[list[LazyChunk]]:
    batches: list[list[LazyChunk]] = []
    room = -1
    for chunk in chunks:
        if chunk.size > room:
            batches.append([])
            room = most_rows
        batches[-1].append(chunk)
        room -= chunk.size
    return batches


def _chunks(source: Any, options: Options, most_rows: int) -> list[LazyChunk]:
    if isinstance(source, str | os.PathLike):
        source = [source]
    if isinstance(source, pl.DataFrame) or (hasattr(source, "iloc") and source.ndim == 2):
        return in_memory.frame_chunks(source, most_rows)
    if hasattr(source, "iterate_episodes"):
        return in_memory.minari_chunks(source)
    if isinstance(source, Mapping):
        return in_memory.column_chunks(source, "The dict")
    if not isinstance(source, Sequence):
        raise ArgumentError(
            f"A log cannot be a {type(source).__name__}. Pass a path, a glob, a frame, a Minari "
            "dataset, a dict of columns, or a list of paths, of dicts or of episodes."
        )
    if source and all(isinstance(item, str | os.PathLike) for item in source):
        return file_chunks(source, options, most_rows)
    are_rows = all(isinstance(item, Mapping) for item in source)
    records = source if are_rows else in_memory.trace_records(source)
    return in_memory.record_chunks(records, "The list")
