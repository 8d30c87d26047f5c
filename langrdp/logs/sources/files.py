"""Finding a log's files, and the reader of each one's format."""

import glob
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeAlias
from urllib.parse import unquote

from langrdp.core.errors import FileError
from langrdp.core.files import PathLike
from langrdp.core.labels import Label
from langrdp.logs.columns.chunks import LazyChunk, Origin
from langrdp.logs.options import Options
from langrdp.logs.sources.columnar import FEATHER_FILES, PARQUET_FILES
from langrdp.logs.sources.delimited import delimited_chunks
from langrdp.logs.sources.json_lines import json_chunks
from langrdp.logs.sources.signatures import checked_head
from langrdp.logs.sources.xes import xes_chunks

Reader: TypeAlias = Callable[[Path, Origin, Options, int], list[LazyChunk]]
"""Cuts a file into chunks of at most about so many rows."""

TABBED = (".tsv", ".tab")
PARQUET = (".parquet", ".parq", ".pq")
FEATHER = (".feather", ".arrow", ".ipc")
JSON_LINES = (".jsonl", ".ndjson", ".json")
XES = (".xes",)
FORMATS: dict[str, Reader] = {
    **dict.fromkeys([".csv", *TABBED], delimited_chunks),
    **dict.fromkeys(PARQUET, PARQUET_FILES.chunks),
    **dict.fromkeys(FEATHER, FEATHER_FILES.chunks),
    **dict.fromkeys(JSON_LINES, json_chunks),
    **dict.fromkeys(XES, xes_chunks),
}
NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,17}")


def file_chunks(given: Sequence[PathLike], options: Options, most_rows: int) -> list[LazyChunk]:
    chunks = []
    try:
        for path, origin in log_files(given):
            chunks += FORMATS[format_of(path, origin.name)](path, origin, options, most_rows)
    except OSError as error:
        raise FileError(f"Cannot read {error.filename}: {error.strerror}.") from error
    return chunks


def log_files(given: Sequence[PathLike]) -> list[tuple[Path, Origin]]:
    """Each file that these files, folders and globs name, once."""
    files = {path.resolve(): path for item in given for path in _files(item)}.values()
    root = os.path.commonpath([_fixed_folder(item) for item in given])
    partitions = [_partitions(path, root) for path in files]
    if all(format_suffix(path) in PARQUET + FEATHER for path in files):
        partitions = _typed(partitions)
    return [
        (path.absolute(), Origin(str(path), partitions=columns))
        for path, columns in zip(files, partitions, strict=True)
    ]


def format_of(path: Path, name: str) -> str:
    """The key in `FORMATS` of a file: by its first bytes if they tell, and else by its suffix."""
    if (suffix := format_suffix(path)) in XES:
        return suffix
    head = checked_head(path, name)
    if head.startswith((b"ARROW1\0", b"PAR1\x15")):
        return FEATHER[0] if head.startswith(b"A") else PARQUET[0]
    return suffix if suffix in FORMATS.keys() - {*FEATHER} else ".csv"


def _fixed_folder(given: PathLike) -> Path:
    """The deepest folder that holds all that a path or a glob names."""
    path = Path(given).expanduser().absolute()
    return next(folder for folder in (path, *path.parents) if folder.is_dir())


def _partitions(path: Path, root: str) -> dict[str, Label]:
    """The columns that Hive's layout keeps in the names of folders, such as `action=up`."""
    columns: dict[str, Label] = {}
    for folder in path.absolute().parent.parts[len(Path(root).parts) :]:
        name, equals, value = map(unquote, folder.partition("="))
        if name and equals:
            columns[name] = None if value == NULL_PARTITION else value
    return columns


def _typed(partitions: list[dict[str, Label]]) -> list[dict[str, Label]]:
    """The partitions, with whole numbers in each column that holds nothing else."""
    cells = (cell for columns in partitions for cell in columns.items())
    texts = {name for name, value in cells if value and not _WHOLE.fullmatch(value)}
    return [
        {name: int(value) if value and name not in texts else value for name, value in each.items()}
        for each in partitions
    ]


def _files(given: PathLike) -> list[Path]:
    path = Path(given).expanduser()
    if path.is_file():
        return [path]
    if path.is_dir() and str(given):
        found = [file for file in path.rglob("*") if _is_log(file.relative_to(path))]
        # Beside other formats, Feather files are most often a cache of them.
        found = [file for file in found if format_suffix(file) not in FEATHER] or found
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
