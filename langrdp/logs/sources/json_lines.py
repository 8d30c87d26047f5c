"""JSON Lines files, and JSON arrays of rows."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import accumulate, islice
from pathlib import Path
from typing import Any

from langrdp.core.errors import LogError
from langrdp.logs.columns.chunks import Chunk, LazyChunk, Origin, columns_of
from langrdp.logs.options import Options
from langrdp.logs.sources.text_files import Span, is_compressed, open_text, spans, text_size

MAX_NESTING = 32
HEAD = 1024  # characters, among which a file's first bracket lies
JSON_BYTES = 20  # of a file, that take as much memory to read as a row of other formats


def json_chunks(path: Path, origin: Origin, options: Options, most_rows: int) -> list[LazyChunk]:
    size = text_size(path) // JSON_BYTES
    with open_text(path, origin.name, options.encoding) as file:
        is_array = file.read(HEAD).lstrip().startswith("[")
    if is_array:
        return [LazyChunk(size, partial(_load_array, path, origin))]
    if size <= most_rows or is_compressed(path) or not options.is_utf8:
        return [LazyChunk(size, partial(_load_json, path, origin, None))]
    cuts = spans(path, 0, most_rows * JSON_BYTES, quoted=False)
    return [LazyChunk(most_rows, partial(_load_json, path, origin, span)) for span in cuts]


def _load_array(path: Path, origin: Origin, options: Options) -> Chunk:
    """One array, as jsPsych writes; or one on each line, as JATOS joins them."""
    with open_text(path, origin.name, options.encoding) as file:
        text = file.read()
    lines = list(filter(str.strip, text.split("\n")))
    are_whole = all(line.startswith("[") and line.rstrip().endswith("]") for line in lines)
    try:
        rows = [row for each in (lines if are_whole else [text]) for row in parsed_json(each)]
    except ValueError as error:
        raise LogError(f"{origin.name} {error}. Export it again.") from error
    if not (all(isinstance(row, dict) for row in rows) and (columns := columns_of(rows))):
        raise LogError(
            f"{origin.name} must list an object for each step, such as "
            '{"episode": 0, "action": "east", ...}. For lists of symbols, use --sequences.'
        )
    return Chunk.of(columns, replace(origin, unit="item", number=(1).__add__), options)


def _load_json(path: Path, origin: Origin, span: Span | None, options: Options) -> Chunk:
    name = origin.name
    columns = columns_of(record for _, record in _json_records(path, name, span, options.encoding))
    if not columns:
        raise LogError(f"{name} is empty. Give it a line for each step.")
    line = partial(_json_line, path, name, span, options.encoding)
    return Chunk.of(columns, replace(origin, unit="line", number=line), options)


def _json_line(path: Path, name: str, span: Span | None, encoding: str, row: int) -> int:
    line, _ = next(islice(_json_records(path, name, span, encoding), row, None))
    return line + _lines_before(path, span)


def _lines_before(path: Path, span: Span | None) -> int:
    return span.lines_before(path) if span else 0


def _json_records(
    path: Path, name: str, span: Span | None, encoding: str
) -> Iterator[tuple[int, dict[str, Any]]]:
    with open_text(path, name, encoding, span) as file:
        for line, text in enumerate(file, 1):
            try:
                if text.strip():
                    yield line, _json_object(text)
            except ValueError as error:
                raise LogError(
                    f"{name}, line {line + _lines_before(path, span)} {error}. Write one object "
                    'on each line, such as {"episode": 0, "action": "east", ...}.'
                ) from error


def _json_object(text: str) -> dict[str, Any]:
    if not isinstance(record := parsed_json(text), dict):
        raise ValueError("is not a JSON object")
    return record


def parsed_json(text: str) -> Any:
    """The value; or a ValueError whose message goes on from the text's place."""
    if text.count("[") + text.count("{") > MAX_NESTING:
        brackets = re.findall(r'"(?:[^"\\]|\\.)*"?|([\[{])|([\]}])', text)
        if max(accumulate(len(opens) - len(closes) for opens, closes in brackets)) > MAX_NESTING:
            raise ValueError(f"is too deeply nested: the limit is {MAX_NESTING} levels")
    try:
        return json.loads(text)
    except ValueError as error:
        raise ValueError(f"is not JSON: {getattr(error, 'msg', error)}") from error
