"""`read_sequences`."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any, cast

import numpy as np
import polars as pl

from langrdp.core.errors import ArgumentError, FileError, LogError, warn
from langrdp.core.labels import Label, plain, text
from langrdp.core.progress import quietly
from langrdp.counting.local import LocalExecutor
from langrdp.episodes.episodes import Episodes
from langrdp.logs.columns.chunks import Chunk, LazyChunk, Origin, series_of
from langrdp.logs.columns.labels import NO_ACTION
from langrdp.logs.columns.layout import USUAL_NAMES, find_layout
from langrdp.logs.forks import check_polars
from langrdp.logs.options import Case, Options, flag
from langrdp.logs.pipeline import build_log
from langrdp.logs.sequences.abbadingo import LABEL
from langrdp.logs.sequences.doubts import check_pairs, check_symbols, tidied
from langrdp.logs.sequences.files import from_file, from_items
from langrdp.logs.sequences.splitting import as_pair
from langrdp.logs.sequences.tables import KEY_NAMES, Sequences, Wanted, from_table
from langrdp.logs.sources.files import FORMATS, format_suffix, log_files
from langrdp.logs.spreadsheets.spelling import cell_of, folded

NUMBER = "episode"  # the key of sequences that have none


def read_sequences(
    source: Any,
    *,
    symbols: str | Sequence[str] | None = None,
    separator: str | None = None,
    pairs: bool | None = None,
    episode: str | Sequence[str] | None = None,
    group: str | Sequence[str] | None = None,
    where: Mapping[str, Label | list[Label]] | None = None,
    horizon: int | None = None,
    max_labels: int | None = None,
    case: Case | None = None,
    encoding: str = "utf-8",
) -> Episodes:
    """Read sequences of symbols as episodes that end by themselves and earn nothing.

    Each symbol is the observation of a step whose action is "none". Of an (input, output) pair,
    the input is the action.

    Args:
        source: A list or an array of sequences; hmmlearn's `(X, lengths)`; an Abbadingo, SPMF or
            XES file; a file with a sequence on each line; or a file or frame with one in a cell or
            across each row.
        symbols: A table's column of sequences, or its columns of symbols, also as "FIRST:LAST".
        separator: What stands between symbols in text, or "" if each character is one.
        pairs: Whether symbols are pairs. By default they are if all are, or all are "in/out".
        episode, group, where: A table's columns, as in `read_episodes`.
        horizon, max_labels, case, encoding: As in `read_episodes`.

    Returns:
        `Episodes`, with one for each sequence.
    """
    if not isinstance(separator, str | None):
        raise ArgumentError(f"separator={separator!r} must be text, such as ',' or ''.")
    keys, groups = _names("episode", episode), _names("group", group)
    options = Options(
        dict.fromkeys(USUAL_NAMES) | {"action": "action", "observation": "observation"},
        where or {},
        horizon,
        "after",
        max_labels=max_labels,
        case=case,
        missing=[],
        encoding=encoding,
        unit="sequence",
    )
    check_polars()
    wanted = Wanted(_names("symbols", symbols), [*keys, *groups, *options.where], separator)
    parts = list(map(tidied, _sequences(source, wanted, options)))
    for part in parts:
        if wanted.symbols and not part.is_table:
            raise LogError(
                f"{part.origin.name} has no column {wanted.symbols[0]!r}, nor any header. Leave "
                f"out {flag('symbols')}."
            )
    if not any(symbols for part in parts for symbols in part.symbols):
        raise LogError(f"{parts[0].origin.name} has no symbols. Give it a sequence that has some.")
    for part in parts:
        check_symbols(part, separator is not None or bool(wanted.symbols))
    if pairs is None and getattr(source, "shape", ())[2:] == (2,):
        raise LogError(
            "Each step of the array has two cells, which may be an input and an output, or one "
            f"symbol. Say which with {flag('pairs', True)} or {flag('pairs', False)}."
        )
    _warn_of_labels(parts, wanted)
    keys = _keys(parts, keys, wanted)
    options = replace(
        options, columns={**options.columns, "episode": keys or NUMBER, "group": groups}
    )
    if case is None and all(
        len(str(s)) == 1 for part in parts for each in part.symbols for s in each
    ):
        options = replace(options, case="keep")  # single letters often differ only in case
    if (are_pairs := _are_pairs(parts, pairs)) and pairs is None:
        check_pairs(parts)
    firsts = accumulate((len(part.symbols) for part in parts), initial=0)
    chunks = [
        LazyChunk(0, partial(_as_rows, part, None if keys else first, are_pairs))
        for part, first in zip(parts, firsts, strict=False)
    ]
    log = build_log([chunks], options, LocalExecutor(options.memory, quietly, False))
    return cast(Episodes, log)


def _names(option: str, given: object) -> list[str]:
    names = [given] if isinstance(given, str) else given or []
    if not isinstance(names, list | tuple):
        raise ArgumentError(f"{option}={given!r} must be a column's name, or a list of them.")
    return list(map(str, names))


def _sequences(source: Any, wanted: Wanted, options: Options) -> list[Sequences]:
    source = source.collect() if isinstance(source, pl.LazyFrame) else source
    if isinstance(source, pl.DataFrame):
        return [from_table(source.to_dict(as_series=False), Origin("The frame"), wanted)]
    if hasattr(source, "iloc") and source.ndim == 2:
        frame = source.reset_index() if any(source.index.names) else source
        columns = frame.astype(object).where(frame.notna(), None).to_dict("list")
        return [from_table({str(h): c for h, c in columns.items()}, Origin("The frame"), wanted)]
    if isinstance(source, Mapping) or not isinstance(source, Iterable | os.PathLike):
        raise ArgumentError(
            f"Sequences cannot be a {type(source).__name__}. Pass a path, a frame, or a list of "
            "sequences or of paths."
        )
    if isinstance(source, tuple) and len(source) == 2 and getattr(source[0], "ndim", 0) == 2:
        source = _cut(*source) if np.ndim(source[1]) == 1 else source
    is_path = isinstance(source, str | os.PathLike)
    items: list[Any] = [source] if is_path else list(cast(Any, source))
    if not (is_path or (items and all(map(_names_a_file, items)))):
        return [from_items(items, Origin("The list", "item"), wanted)]
    try:
        return [from_file(path, origin, wanted, options) for path, origin in log_files(items)]
    except OSError as error:
        raise FileError(f"Cannot read {error.filename}: {error.strerror}.") from error


def _cut(column: Any, lengths: Any) -> list[Any]:
    """hmmlearn's sequences, which lie end to end."""
    if np.sum(lengths) != len(column) or np.min(lengths, initial=0) < 0:
        raise LogError(f"The lengths must add up to the {len(column):,} rows of the array.")
    return np.split(np.asarray(column), np.cumsum(lengths, dtype=np.int64)[:-1])


def _names_a_file(item: object) -> bool:
    """Text in a list is a sequence, unless it ends as the name of a file of them does."""
    if isinstance(item, str) and len(item) < 4096:
        return format_suffix(Path(item)) in (*FORMATS, ".txt", ".dat", ".train", ".test")
    return isinstance(item, os.PathLike)


def _warn_of_labels(parts: list[Sequences], wanted: Wanted) -> None:
    labels = {text(label) for part in parts for label in part.columns.get(LABEL, ())}
    if labels >= {"0", "1"} and LABEL not in wanted.others:
        warn(
            f"{parts[0].origin.name} labels its sequences 0 and 1, and all are read alike. If 0 "
            f"marks those that cannot occur, keep the others with --where {LABEL}=1 (in Python, "
            f"where={{{LABEL!r}: 1}}). To accept this, keep both values."
        )


def _keys(parts: list[Sequences], given: list[str], wanted: Wanted) -> list[str]:
    """The columns that tell the sequences apart: those given, or one that is named so and does."""
    if given:
        return given
    for name in parts[0].columns:
        cells = [text(cell) for part in parts for cell in part.columns.get(name, ())]
        if folded(name) in KEY_NAMES and len(set(cells) - {""}) == sum(
            len(p.symbols) for p in parts
        ):
            return [name]
        if (
            folded(name) in KEY_NAMES
            and len(parts) == 1
            and folded(name) not in map(folded, wanted.others)
        ):
            warn(
                f"{parts[0].origin.name} has several rows with one {name!r}, and each is read as "
                "a whole sequence. If each is one step, read the file as a log of episodes. If "
                f"they are one subject's sequences, say so with {flag('group', name)}."
            )
    return []


def _are_pairs(parts: list[Sequences], pairs: bool | None) -> bool:
    """As in AALpy's traces, all sequences may open with an output that has no input."""
    rows = [symbols for part in parts for symbols in part.symbols]
    opened = max(map(len, rows)) > 1 and all(map(_opens_with_output, rows))
    for part in parts if pairs is not False else ():
        for row, symbols in enumerate(part.symbols):
            for symbol in symbols[opened:]:
                if as_pair(symbol, strictly=not pairs) is None:
                    if not pairs:
                        return False
                    raise LogError(
                        f"{part.origin.place(row)}: {symbol!r:.60} is no pair. Write it as "
                        f"input/output, or leave out {flag('pairs', True)}."
                    )
    return pairs is not False


def _opens_with_output(symbols: list[Label]) -> bool:
    return bool(symbols) and as_pair(symbols[0], strictly=False) is None


def _as_rows(part: Sequences, first: int | None, are_pairs: bool, options: Options) -> Chunk:
    """A row that opens each sequence, so that an empty one counts, and then one for each symbol."""
    actions: list[Label] = []
    observations: list[Label] = []
    lengths = []
    for symbols in part.symbols:
        opened = are_pairs and _opens_with_output(symbols)
        steps: list[Any] = [
            as_pair(symbol, strictly=False) if are_pairs else (NO_ACTION, symbol)
            for symbol in symbols[opened:]
        ]
        actions += [None, *(step[0] for step in steps)]
        observations += [symbols[0] if opened else None, *(_kept(step[1]) for step in steps)]
        lengths.append(1 + len(steps))
    sequence = np.repeat(np.arange(len(part.symbols)), lengths)
    columns: dict[str, Any] = dict(part.columns)
    if first is not None:
        columns[NUMBER] = list(range(first, first + len(part.symbols)))
    origin = replace(part.origin, number=lambda row: part.origin.number(int(sequence[row])))
    header = list({**columns, "action": None, "observation": None})
    layout = find_layout(header, options, origin.name, origin.partitions)
    _refuse_shared_keys(
        part, [columns[name] for name in layout.roles["episode"] if name in columns]
    )
    rows = {
        name: _typed(columns[name]).gather(sequence) for name in layout.columns if name in columns
    }
    rows |= {"action": series_of(actions), "observation": series_of(observations)}
    return Chunk.under(layout, rows, origin, options)


def _kept(symbol: Label) -> Label:
    """A space is a symbol among characters, and not a blank."""
    return cell_of(symbol) if isinstance(symbol, str) and symbol == " " else symbol


def _typed(cells: list[Any]) -> pl.Series:
    """A column, of whole numbers if that is all that its text holds."""
    column = series_of(cells)
    if column.dtype == pl.Object:
        return pl.Series([text(plain(cell)) for cell in cells])
    if column.dtype == pl.String and column.str.contains("^(0|[1-9][0-9]{0,17})$").all():
        return column.cast(pl.Int64)
    return column


def _refuse_shared_keys(part: Sequences, keys: list[list[Any]]) -> None:
    first: dict[str, int] = {}
    for row, key in enumerate(map(text, zip(*keys, strict=True))):
        if (other := first.setdefault(key, row)) != row:
            raise LogError(
                f"{part.origin.place(row)} has the key of {part.origin.place(other)}. Name every "
                f"column that tells sequences apart with {flag('episode')}. If each row is one "
                "step, read the file as a log of episodes."
            )
