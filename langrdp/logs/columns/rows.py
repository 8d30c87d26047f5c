"""A log's rows once their cells are understood, whatever the source was."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from langrdp.core.arrays import Bools, Ints
from langrdp.core.errors import LogError, did_you_mean
from langrdp.core.labels import text
from langrdp.episodes.categorical import Categorical, narrow
from langrdp.logs.columns.chunks import Chunk, LazyChunk, Origin, distinct
from langrdp.logs.columns.keys import ID, NAME, episode_ids
from langrdp.logs.columns.labels import cleaned_label, labels
from langrdp.logs.columns.layout import Layout, listed
from langrdp.logs.columns.numbers import flags, numbers
from langrdp.logs.columns.steps import clock
from langrdp.logs.options import Options, flag
from langrdp.logs.spreadsheets.spelling import folded
from langrdp.logs.spreadsheets.times import TIME_CURE

_PER_ROW = ("ids", "clock", "terminated", "truncated")
_CODED = ("actions", "observations", "next_observations", "rewards")


@dataclass(frozen=True)
class Rows:
    """`numbers` count through the rows of all the `origins`, each of which has its length."""

    layout: Layout
    ids: Ints
    clock: NDArray[Any]
    clock_kind: str
    actions: Categorical
    observations: Categorical
    next_observations: Categorical
    rewards: Categorical  # NaN where blank
    terminated: Bools
    truncated: Bools
    numbers: Ints
    origins: tuple[tuple[Origin, int], ...]
    keys: tuple[pl.DataFrame, ...]
    why_empty: str = ""

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: Any) -> Rows:
        fields = {name: getattr(self, name)[rows] for name in (*_PER_ROW, *_CODED, "numbers")}
        return replace(self, **fields)

    def compact(self) -> Rows:
        """The rows without what only other rows needed."""
        columns: dict[str, Any] = {name: getattr(self, name).compact() for name in _CODED}
        wanted = pl.col(ID).is_in(np.unique(self.ids).tolist())
        return replace(self, **columns, keys=tuple(keys.filter(wanted) for keys in self.keys))

    def has(self, role: str) -> bool:
        return role in self.layout.roles

    def column(self, role: str) -> str:
        return listed(self.layout.roles[role])

    def origin_indices(self) -> Ints:
        return np.searchsorted(np.cumsum([n for _, n in self.origins]), self.numbers, "right")

    def place(self, row: int) -> str:
        index = int(self[row : row + 1].origin_indices()[0])
        before = sum(length for _, length in self.origins[:index])
        return self.origins[index][0].place(int(self.numbers[row]) - before)

    def episode(self, row: int) -> str:
        number = int(self.ids[row])
        names = pl.concat(self.keys).filter(pl.col(ID) == number)[NAME]
        return f"episode {names[0][:80] if len(names) else number}"

    def refuse(self, bad: Bools, complaint: Callable[[int], str] | str) -> None:
        """Raise an error about the first bad row, if there is one."""
        if bad.any():
            row = int(bad.argmax())
            message = complaint if isinstance(complaint, str) else complaint(row)
            raise LogError(f"{self.place(row)}: {message}")


def read_rows(options: Options, chunks: Sequence[LazyChunk]) -> Rows:
    return concatenate([_read(chunk.load(options)) for chunk in chunks])


def concatenate(parts: Sequence[Rows]) -> Rows:
    parts = [part for part in parts if len(part)] or parts[:1]
    if len(parts) == 1:
        return parts[0]
    for part in parts:
        check_alike(parts[0].layout, part.layout)
        if part.clock_kind != parts[0].clock_kind:
            raise LogError(
                f"{part.place(0)}: {part.column('step')} holds {part.clock_kind}, but at "
                f"{parts[0].place(0)} it holds {parts[0].clock_kind}. {TIME_CURE}"
            )
    before = np.cumsum([0, *(sum(length for _, length in part.origins) for part in parts)])
    shifted = [
        narrow(p.numbers + np.int64(n), before[-1]) for p, n in zip(parts, before, strict=False)
    ]
    fields: dict[str, Any] = {
        **{name: np.concatenate([getattr(part, name) for part in parts]) for name in _PER_ROW},
        **{
            name: Categorical.concatenate([getattr(part, name) for part in parts])
            for name in _CODED
        },
    }
    origins = tuple(origin for part in parts for origin in part.origins)
    keys = tuple(frame for part in parts for frame in part.keys)
    return replace(parts[0], **fields, numbers=np.concatenate(shifted), origins=origins, keys=keys)


def check_alike(first: Layout, other: Layout) -> None:
    """Files may spell their columns as they like, and leave out a flag that is never set."""
    for role in sorted((first.roles.keys() ^ other.roles.keys()) - {"terminated", "truncated"}):
        has, lacks = (first, other) if role in first.roles else (other, first)
        raise LogError(
            f"{has.source} has the column {listed(has.roles[role])}, and {lacks.source} has no "
            f"{role}. Make the files alike, or use {flag(role, None)}."
        )


def _read(chunk: Chunk) -> Rows:
    try:
        return _understand(chunk)
    except pl.exceptions.PolarsError as error:
        kinds = {name: cells.dtype for name, cells in chunk.columns.items()}
        raise LogError(
            f"{chunk.origin.name} has a column of a type that cannot be read, among {kinds}. "
            "Convert it to text or numbers."
        ) from error


def _understand(chunk: Chunk) -> Rows:
    origins = ((chunk.origin, len(chunk.rows)),)
    chunk, why_empty = _select(_without_blank_rows(chunk))
    roles, length = chunk.layout.roles, len(chunk.rows)

    def labelled(role: str, otherwise: str | None) -> Categorical:
        return labels(chunk, role) if role in roles else Categorical.constant(otherwise, length)

    if "episode" in roles:
        ids, keys = episode_ids(chunk, roles["episode"])
    else:  # until the flags number them, a file is one episode
        ids, keys = episode_ids(_with_file_column(chunk), [""])
    nothing = Categorical(np.zeros(1), np.zeros(length, np.uint8))
    return Rows(
        chunk.layout,
        ids,
        *clock(chunk),
        labelled("action", "none"),
        labelled("observation", None),
        labelled("next_observation", None),
        numbers(chunk, *roles["reward"]) if "reward" in roles else nothing,
        flags(chunk, "terminated"),
        flags(chunk, "truncated"),
        chunk.rows,
        origins,
        (keys,),
        why_empty,
    )


def _with_file_column(chunk: Chunk) -> Chunk:
    return replace(chunk, columns={"": pl.repeat(chunk.origin.name, len(chunk.rows), eager=True)})


def _without_blank_rows(chunk: Chunk) -> Chunk:
    """A row says nothing if it is blank, or repeats the header as joined files do."""
    if any(cells.dtype.is_numeric() and not cells.null_count() for cells in chunk.columns.values()):
        return chunk
    blank = np.ones(len(chunk.rows), bool)
    header = blank.copy()
    # Keys go last: they are the slowest to look through, and are seldom needed.
    keys = chunk.layout.roles.get("episode", ())
    for name in sorted(chunk.columns, key=keys.__contains__):
        if name != chunk.layout.file_column and (blank.any() or header.any()):
            suspects = blank | header
            cells = distinct(chunk.columns[name].filter(pl.Series(suspects)))
            blank[suspects] &= cells.where(lambda cell: not text(cell).strip())
            header[suspects] &= cells.where(partial(_spells, name))
    return chunk.filter(~(blank | header))


def _spells(name: str, cell: object) -> bool:
    return isinstance(cell, str) and folded(cell) == folded(name)


def _select(chunk: Chunk) -> tuple[Chunk, str]:
    """The rows that `where` keeps, and what to say if the whole log has none."""
    why_empty = f"{chunk.origin.name} has a header but no rows. Give it a row for each step."
    for given, name in chunk.layout.where.items():
        if not len(chunk.rows):
            break
        asked = chunk.options.where[given]
        choices = asked if isinstance(asked, list | set | frozenset) else [asked]
        wanted = {text(cleaned_label(chunk, choice)) for choice in choices}
        cells = distinct(chunk.columns[name]).compact().map(partial(cleaned_label, chunk)).map(text)
        chunk = chunk.filter(cells.where(wanted.__contains__))
        if not len(chunk.rows):
            found = sorted(set(cells.values))
            why_empty = (
                f"The filter leaves no row of {chunk.origin.name}: {name!r} is never "
                f"{listed(sorted(wanted))}, but {listed(found)}."
                f"{did_you_mean(min(wanted, default=''), found[:1000])} Correct {flag('where')}."
            )
            if any("," in value for value in wanted):
                why_empty += " To keep several values, repeat it, or give a list."
    return chunk, why_empty
