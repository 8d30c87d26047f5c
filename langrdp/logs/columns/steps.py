"""Reading what orders an episode's rows: whole numbers, other numbers, or times."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from langrdp.core.arrays import Bools, Ints
from langrdp.episodes.categorical import Categorical
from langrdp.logs.columns.chunks import Chunk, as_text
from langrdp.logs.columns.numbers import numbers, signed
from langrdp.logs.spreadsheets.times import LOOKS_LIKE_A_TIME, ONE_DAY, TIME_CURE, time_readings

NUMBERS = "numbers"
_BLANK = ". Number every row, or delete this one if it is no step."


@dataclass(frozen=True)
class Clock:
    """Rows go by their first `ticks`, and where those are equal by the next.

    A time is two of them, microseconds and nanoseconds, since no one integer holds every date.
    """

    ticks: tuple[NDArray[Any], ...] = ()
    kinds: tuple[str, ...] = ()  # of each column. Only clocks of the same kinds can be compared.
    guess: str = ""  # how times were read that do not say it themselves

    def __getitem__(self, rows: Any) -> Clock:
        return replace(self, ticks=tuple(ticks[rows] for ticks in self.ticks))

    @property
    def number_bytes(self) -> int:
        """What a row's ticks take if all are whole numbers, and otherwise 0."""
        is_whole = all(ticks.dtype.kind == "i" for ticks in self.ticks)
        return sum(t.itemsize for t in self.ticks) if is_whole and {*self.kinds} == {NUMBERS} else 0

    def against_previous(self) -> tuple[Bools, Bools]:
        """Whether each row comes before the one above it, and whether the two tie."""
        earlier = np.zeros(len(self.ticks[0]), bool)
        tied = ~earlier
        tied[:1] = False
        for ticks in self.ticks:
            earlier[1:] |= tied[1:] & (ticks[1:] < ticks[:-1])
            tied[1:] &= ticks[1:] == ticks[:-1]
        return earlier, tied


def clock(chunk: Chunk, ids: Ints) -> Clock:
    columns = [_column(chunk, name, ids) for name in chunk.layout.roles.get("step", ())]
    return Clock(
        tuple(ticks for column in columns for ticks in column.ticks),
        tuple(kind for column in columns for kind in column.kinds),
        next((column.guess for column in columns[:1]), ""),
    )


def _column(chunk: Chunk, name: str, ids: Ints) -> Clock:
    cells = chunk.columns[name]
    if cells.null_count():
        chunk.refuse(cells.is_null().to_numpy(), name, _BLANK)
    if cells.dtype.is_integer():
        return Clock((signed(cells.to_numpy()),), (NUMBERS,))
    if cells.dtype in (pl.Time, pl.Duration):
        guess = ONE_DAY if cells.dtype == pl.Time else ""
        return Clock((cells.to_physical().to_numpy().astype(float),), (NUMBERS,), guess)
    if cells.dtype.is_temporal():
        nanos = (cells.dt.nanosecond() if cells.dtype != pl.Date else cells.is_null()).cast(
            pl.Int32
        )
        return Clock((cells.dt.epoch("us").to_numpy(), signed(nanos.to_numpy() % 1000)), ("times",))
    return _times(chunk, name, ids) if _holds_times(chunk, cells) else _numbers(chunk, name)


def _numbers(chunk: Chunk, name: str) -> Clock:
    column = numbers(chunk, name)
    chunk.refuse(column.spread(np.isnan(column.values)), name, _BLANK)
    values = np.nan_to_num(column.values)
    whole = (values % 1 == 0).all() and (abs(values) < 2**53).all()
    ticks = Categorical(signed(values.astype(int)) if whole else values, column.codes).cells()
    return Clock((ticks,), (NUMBERS,))


def _holds_times(chunk: Chunk, cells: pl.Series) -> bool:
    if cells.dtype.is_numeric():
        return False
    is_stated = chunk.options.time_format and len(chunk.layout.roles["step"]) == 1
    return bool(is_stated or as_text(cells.head(20)).str.contains(LOOKS_LIKE_A_TIME).any())


def _times(chunk: Chunk, name: str, ids: Ints) -> Clock:
    cells = as_text(chunk.columns[name]).str.strip_chars()
    readings, guess = time_readings(cells, chunk.options.time_format)
    best = min(readings.values(), key=pl.Series.null_count)
    chunk.refuse(best.is_null().to_numpy(), name, f", which is no time. {TIME_CURE}")
    whole = {kind: t.dt.epoch("us") for kind, t in readings.items() if not t.null_count()}
    kind, *others = whole
    if guess:
        kind = _likeliest({kind: times.to_numpy() for kind, times in whole.items()}, ids)
        guess = guess if guess == ONE_DAY else f"{kind}, in {guess}"
    for other in () if guess else others:
        disputed = (whole[kind].rank("dense") != whole[other].rank("dense")).to_numpy()
        chunk.refuse(disputed, name, f", in which the day or the month may be first. {TIME_CURE}")
    digits = cells.str.extract(r":\d\d\.[0-9]{6}([0-9]{1,3})").str.pad_end(3, "0")
    nanos = digits.cast(pl.Int16).fill_null(0).to_numpy()
    return Clock((whole[kind].to_numpy(), nanos), (kind,), guess)


def _likeliest(readings: dict[str, Ints], ids: Ints) -> str:
    """A reading under which each episode's rows are in order; or else the one that spans least."""
    order = np.argsort(ids, kind="stable")
    goes_on = np.diff(ids[order]) == 0
    for kind, times in readings.items():
        if not (np.diff(times[order]) < 0)[goes_on].any():
            return kind
    return min(readings, key=lambda kind: np.ptp(readings[kind]))
