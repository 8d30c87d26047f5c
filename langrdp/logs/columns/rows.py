"""A log's rows once their cells are understood, whatever the source was."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from langrdp.core.arrays import Bools, Ints
from langrdp.core.errors import LogError, did_you_mean
from langrdp.core.labels import text
from langrdp.episodes.categorical import Categorical, narrow
from langrdp.logs.columns.chunks import Chunk, LazyChunk, Origin, as_text, distinct
from langrdp.logs.columns.keys import Keys, read_keys
from langrdp.logs.columns.labels import cleaned_label, label_columns, mark_warning, whole_labels
from langrdp.logs.columns.layout import FILE, Layout, listed
from langrdp.logs.columns.numbers import flags, numbers
from langrdp.logs.columns.steps import Clock, clock
from langrdp.logs.options import Options, flag
from langrdp.logs.spreadsheets.spelling import folded
from langrdp.logs.spreadsheets.times import TIME_CURE

_CODED = ("actions", "observations", "next_observations", "rewards", "propensities")
_PER_ROW = ("episodes", "groups", "owners", "clock", *_CODED, "terminated", "truncated", "numbers")
_LABELLED = "action", "observation", "next_observation"
BATCH_ROWS = 2**40  # more than any batch has


class Segment(NamedTuple):
    """The rows of one origin, and where the first stands among those of the whole log."""

    origin: Origin
    length: int
    place: int


@dataclass(frozen=True)
class Rows:
    """`numbers` count through the rows of all the `segments`, in the log's own order."""

    layout: Layout
    episodes: Keys
    groups: Keys | None
    owners: Ints | None  # a hash of the cell in the layout's `owner`
    clock: Clock
    actions: Categorical
    observations: Categorical
    next_observations: Categorical
    rewards: Categorical  # NaN where blank
    propensities: Categorical | None  # likewise
    terminated: Bools
    truncated: Bools
    numbers: Ints
    segments: tuple[Segment, ...]
    warnings: dict[str, str]
    units: Counter[str]  # how many rows, or sequences, `where` has "read" and "kept"
    why_empty: str = ""

    @property
    def ids(self) -> Ints:
        return self.episodes.ids

    @property
    def ends(self) -> Bools:
        return self.terminated | self.truncated

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: Any) -> Rows:
        fields = {name: getattr(self, name) for name in _PER_ROW}
        return replace(self, **{name: c[rows] for name, c in fields.items() if c is not None})

    def compact(self) -> Rows:
        """The rows without what only other rows needed."""
        fields = {name: getattr(self, name) for name in (*_CODED, "episodes", "groups")}
        return replace(self, **{name: c.compact() for name, c in fields.items() if c is not None})

    def has(self, role: str) -> bool:
        return role in self.layout.roles

    def column(self, role: str) -> str:
        return listed(self.layout.roles[role])

    def located(self, numbers: Ints) -> tuple[Ints, Ints]:
        """Which segment each of these row numbers is in, and which of its rows it is."""
        starts = np.cumsum([0, *(segment.length for segment in self.segments)])
        indices = starts.searchsorted(numbers, "right") - 1
        return indices, numbers - starts[indices]

    def files(self) -> Ints:
        """A number for each row's file."""
        names = [segment.origin.name for segment in self.segments]
        return np.asarray(np.unique(names, return_inverse=True)[1][self.located(self.numbers)[0]])

    def place(self, row: int) -> str:
        indices, offsets = self.located(self.numbers[[row]])
        return self.segments[int(indices[0])].origin.place(offsets[0])

    def episode(self, row: int) -> str:
        return f"episode {self.episodes.name(row)}"

    def refuse(self, bad: Bools, complaint: Callable[[int], str] | str) -> None:
        """Raise an error about the first bad row, if there is one."""
        if bad.any():
            row = int(bad.argmax())
            message = complaint if isinstance(complaint, str) else complaint(row)
            raise LogError(f"{self.place(row)}: {message}")


def read_rows(options: Options, chunks: Sequence[LazyChunk], batch: int) -> Rows:
    parts, place = [], batch * BATCH_ROWS
    for chunk in chunks:
        parts.append(_read(chunk.load(options), place))
        place += parts[-1].segments[0].length
    return replace(concatenate(parts), units=sum((part.units for part in parts), Counter()))


def concatenate(parts: Sequence[Rows]) -> Rows:
    first, *others = parts = [part for part in parts if len(part)] or parts[:1]
    if not others:
        return first
    for part in others:
        check_alike(first.layout, part.layout)
        if part.clock.kinds != first.clock.kinds:
            raise LogError(
                f"{part.place(0)}: {part.column('step')} holds {' and '.join(part.clock.kinds)}, "
                f"but at {first.place(0)} it holds {' and '.join(first.clock.kinds)}. {TIME_CURE}"
            )
    before = np.cumsum([0, *(sum(each.length for each in part.segments) for part in parts)])
    shifted = [
        narrow(p.numbers + np.int64(n), before[-1]) for p, n in zip(parts, before, strict=False)
    ]
    joins: dict[str, Callable[[Any], Any]] = {
        **dict.fromkeys(["episodes", "groups"], Keys.concatenate),
        **dict.fromkeys(["owners", "terminated", "truncated"], np.concatenate),
        **dict.fromkeys(_CODED, Categorical.concatenate),
    }
    fields: dict[str, Any] = {}
    for name, join in joins.items():
        columns = [getattr(part, name) for part in parts]
        fields[name] = None if any(column is None for column in columns) else join(columns)
    ticks = tuple(map(np.concatenate, zip(*(part.clock.ticks for part in parts), strict=True)))
    return replace(
        first,
        **fields,
        clock=Clock(ticks, first.clock.kinds, max(part.clock.guess for part in parts)),
        numbers=np.concatenate(shifted),
        segments=tuple(segment for part in parts for segment in part.segments),
        warnings={
            kind: message for part in reversed(parts) for kind, message in part.warnings.items()
        },
    )


def check_alike(first: Layout, other: Layout) -> None:
    """Files may spell their columns as they like, and leave out a flag that is never set."""
    for role in sorted((first.roles.keys() ^ other.roles.keys()) - {"terminated", "truncated"}):
        has, lacks = (first, other) if role in first.roles else (other, first)
        raise LogError(
            f"{has.source} has the column {listed(has.roles[role])}, and {lacks.source} has no "
            f"{role}. Make the files alike, or use {flag(role, None)}."
        )


def _read(chunk: Chunk, place: int) -> Rows:
    try:
        return _understand(chunk, place)
    except pl.exceptions.PolarsError as error:
        kinds = {name: cells.dtype for name, cells in chunk.columns.items()}
        raise LogError(
            f"{chunk.origin.name} has a column of a type that cannot be read, among {kinds}. "
            "Convert it to text or numbers."
        ) from error


def _understand(chunk: Chunk, place: int) -> Rows:
    segment = Segment(chunk.origin, len(chunk.rows), place)
    filled = _without_blank_rows(chunk)
    chunk, why_empty = _select(filled)
    roles, length = chunk.layout.roles, len(chunk.rows)
    if "episode" in roles:
        episodes = read_keys(chunk, roles["episode"], "episode")
    else:  # until the flags number them, a file is one episode
        files = {FILE: pl.repeat(chunk.origin.name, length, eager=True)}
        episodes = read_keys(replace(chunk, columns=files), [FILE], "episode")
    groups = read_keys(chunk, roles["group"], "group") if "group" in roles else None
    steps = clock(chunk, episodes.ids)
    columns = {role: label_columns(chunk, role) for role in _LABELLED}
    actions, seen, following = (whole_labels(chunk, role, columns[role]) for role in _LABELLED)
    nothing = Categorical(np.zeros(1), np.zeros(length, np.uint8))
    rewards = numbers(chunk, *roles["reward"]) if "reward" in roles else nothing
    named = {
        n: c for role in _LABELLED for n, c in zip(roles.get(role, ()), columns[role], strict=True)
    }
    return Rows(
        chunk.layout,
        episodes,
        groups,
        _owners(chunk),
        steps,
        actions,
        seen,
        following,
        rewards,
        numbers(chunk, *roles["propensity"]) if "propensity" in roles else None,
        flags(chunk, "terminated"),
        flags(chunk, "truncated"),
        chunk.rows,
        (segment,),
        _rounding_warning(chunk, episodes, groups)
        | mark_warning(chunk, named, episodes.ids, rewards),
        Counter(read=_n_units(filled), kept=_n_units(chunk)) if chunk.options.where else Counter(),
        why_empty,
    )


def _n_units(chunk: Chunk) -> int:
    if chunk.options.unit == "row":
        return len(chunk.rows)
    return pl.DataFrame({n: chunk.columns[n] for n in chunk.layout.roles["episode"]}).n_unique()


def _owners(chunk: Chunk) -> Ints | None:
    if chunk.layout.owner is None:
        return None
    # A spreadsheet's merged cell has its value on the first row alone.
    owners = as_text(chunk.columns[chunk.layout.owner]).str.strip_chars().replace("", None)
    return np.asarray(owners.forward_fill().backward_fill().hash().to_numpy(), np.uint32)


def _rounding_warning(chunk: Chunk, episodes: Keys, groups: Keys | None) -> dict[str, str]:
    for role, keys in ("episode", episodes), ("group", groups):
        if keys and keys.rounded:
            message = (
                f"{chunk.origin.name}: the key {keys.rounded} looks rounded, as spreadsheets leave "
                f"long numbers, so several {role}s may have become one. Export the log again with "
                "its keys as text."
            )
            return {"rounded": message}
    return {}


def _without_blank_rows(chunk: Chunk) -> Chunk:
    """The chunk without blank rows, or the repeated headers that joined files have."""
    layout = chunk.layout
    own = {n: c for n, c in chunk.columns.items() if n not in layout.constants | {layout.owner}}
    # An experiment's screens of instructions have only the keys, and no step's number.
    if own.keys() & layout.roles.get("step", ()):
        keys = {"episode"}, {"group"}, {"episode", "group"}
        own = {name: cells for name, cells in own.items() if layout.roles_of(name) not in keys}
    if not own or any(
        cells.dtype.is_numeric() and not cells.null_count() for cells in own.values()
    ):
        return chunk
    blank = np.ones(len(chunk.rows), bool)
    header = blank.copy()
    # Keys go last: they are the slowest to look through, and are seldom needed.
    for name in sorted(own, key=layout.roles.get("episode", ()).__contains__):
        if blank.any() or header.any():
            suspects = blank | header
            cells = distinct(own[name].filter(pl.Series(suspects)))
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
