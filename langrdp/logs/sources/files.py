"""Finding a log's files, and the reader of each one's format."""

import glob
import re
from collections.abc import Sequence
from pathlib import Path

from langrdp.core.errors import FileError, LogError
from langrdp.core.files import PathLike
from langrdp.logs.columns.chunks import LazyChunk
from langrdp.logs.options import Options
from langrdp.logs.sources.columnar import parquet_chunks
from langrdp.logs.sources.delimited import delimited_chunks
from langrdp.logs.sources.json_lines import json_chunks

TABBED = (".tsv", ".tab")
PARQUET = (".parquet", ".parq", ".pq")
JSON_LINES = (".jsonl", ".ndjson", ".json")
FORMATS = {
    **dict.fromkeys([".csv", *TABBED], delimited_chunks),
    **dict.fromkeys(PARQUET, parquet_chunks),
    **dict.fromkeys(JSON_LINES, json_chunks),
}
WORKBOOKS = (".xlsx", ".xls", ".xlsm", ".ods", ".numbers")


def file_chunks(given: Sequence[PathLike], options: Options, most_rows: int) -> list[LazyChunk]:
    chunks = []
    try:
        for path in {path.resolve(): path for item in given for path in _files(item)}.values():
            if format_suffix(path) in WORKBOOKS:
                raise LogError(f"{path} is a workbook. Save its sheet as CSV, and read that.")
            cut = FORMATS.get(format_suffix(path), delimited_chunks)
            chunks += cut(path.absolute(), str(path), options, most_rows)
    except OSError as error:
        raise FileError(f"Cannot read {error.filename}: {error.strerror}.") from error
    return chunks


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
