"""From whatever was passed as a log to batches of pieces, each small enough to read at once."""

import glob
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from langrdp.core.errors import ArgumentError, FileError, LogError
from langrdp.core.files import PathLike
from langrdp.counting.threads import SHARD_STEPS, thread_count
from langrdp.logs import in_memory
from langrdp.logs.delimited import delimited_pieces
from langrdp.logs.formats import json_pieces, parquet_pieces
from langrdp.logs.options import Options
from langrdp.logs.tables import Piece

TABBED = (".tsv", ".tab")
PARQUET = (".parquet", ".parq", ".pq")
JSON_LINES = (".jsonl", ".ndjson", ".json")
FORMATS = {
    **dict.fromkeys([".csv", *TABBED], delimited_pieces),
    **dict.fromkeys(PARQUET, parquet_pieces),
    **dict.fromkeys(JSON_LINES, json_pieces),
}
WORKBOOKS = (".xlsx", ".xls", ".xlsm", ".ods", ".numbers")


def batches_of(source: Any, options: Options, workers: int = 0) -> list[Any]:
    """Batches for so many workers; or for this process, where a log that fits is one batch."""
    if hasattr(source, "to_delayed"):
        return in_memory.dask_batches(source)
    source = source.collect() if isinstance(source, pl.LazyFrame) else source
    pieces = _pieces(source, options, options.rows_in_memory)
    size = sum(piece.size for piece in pieces)
    if size <= options.rows_in_memory and not workers:
        return [pieces]
    share = min(options.rows_in_memory // thread_count(), SHARD_STEPS)
    most_rows = min(share, -(-size // workers)) if workers else share
    most_rows = max(1, most_rows)
    if any(piece.size > most_rows for piece in pieces):
        pieces = _pieces(source, options, most_rows)
    return _grouped(pieces, most_rows)


def _grouped(pieces: list[Piece], most_rows: int) -> list[list[Piece]]:
    batches: list[list[Piece]] = []
    room = -1
    for piece in pieces:
        if piece.size > room:
            batches.append([])
            room = most_rows
        batches[-1].append(piece)
        room -= piece.size
    return batches


def _pieces(source: Any, options: Options, most_rows: int) -> list[Piece]:
    if isinstance(source, str | os.PathLike):
        source = [source]
    if isinstance(source, pl.DataFrame) or (hasattr(source, "iloc") and source.ndim == 2):
        return in_memory.frame_pieces(source, most_rows)
    if hasattr(source, "iterate_episodes"):
        return in_memory.record_pieces(in_memory.minari_records(source), "The dataset")
    if isinstance(source, Mapping):
        return in_memory.column_pieces(source, "The dict")
    if not isinstance(source, Sequence):
        raise ArgumentError(
            f"A log cannot be a {type(source).__name__}. Pass a path, a glob, a frame, a Minari "
            "dataset, a dict of columns, or a list of paths, of dicts or of episodes."
        )
    if source and all(isinstance(item, str | os.PathLike) for item in source):
        return _file_pieces(source, options, most_rows)
    are_rows = all(isinstance(item, Mapping) for item in source)
    records = source if are_rows else in_memory.trace_records(source)
    return in_memory.record_pieces(records, "The list")


def _file_pieces(given: Sequence[PathLike], options: Options, most_rows: int) -> list[Piece]:
    pieces = []
    try:
        for path in {path.resolve(): path for item in given for path in _files(item)}.values():
            if format_suffix(path) in WORKBOOKS:
                raise LogError(f"{path} is a workbook. Save its sheet as CSV, and read that.")
            cut = FORMATS.get(format_suffix(path), delimited_pieces)
            pieces += cut(path.absolute(), str(path), options, most_rows)
    except OSError as error:
        raise FileError(f"Cannot read {error.filename}: {error.strerror}.") from error
    return pieces


def _files(given: PathLike) -> list[Path]:
    path = Path(given).expanduser()
    if path.is_file():
        return [path]
    if path.is_dir() and str(given):
        found = [file for file in path.rglob("*") if _is_log(file.relative_to(path))]
        cure = f"The folder holds no file that ends in {', '.join(FORMATS)}."
    elif path.exists() and str(given):
        found, cure = [], "It is a pipe or a device. Save the log to a file."
    else:
        found = list(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
        cure = "There is no such file. Check the path."
    if not (files := sorted(filter(Path.is_file, found), key=_natural_order)):
        raise FileError(f"Cannot read {given}. {cure}")
    return files


def format_suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _is_log(path: Path) -> bool:
    """Beside a log's files lie hidden ones, writers' markers, and models saved as JSON."""
    hidden = any(part.startswith((".", "_", "~$")) for part in path.parts)
    return format_suffix(path) in FORMATS.keys() - {".json"} and not hidden


def _natural_order(path: Path) -> str:
    """part-2 comes before part-10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path))
