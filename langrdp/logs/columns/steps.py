"""Reading what orders an episode's rows: whole numbers, other numbers, or times."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from langrdp.episodes.categorical import Categorical
from langrdp.logs.columns.chunks import Chunk, as_text
from langrdp.logs.columns.numbers import numbers, signed
from langrdp.logs.spreadsheets.times import TIME_CURE, time_readings

NUMBERS = "numbers"
_BLANK = ". Number every row, or delete this one if it is no step."


class Clock(NamedTuple):
    ticks: NDArray[Any]
    kind: str = NUMBERS  # only clocks of one kind can be compared


def clock(chunk: Chunk) -> Clock:
    if "step" not in chunk.layout.roles:
        return Clock(np.zeros(len(chunk.rows), np.int8))
    (name,) = chunk.layout.roles["step"]
    cells = chunk.columns[name]
    if cells.null_count():
        chunk.refuse(cells.is_null().to_numpy(), name, _BLANK)
    if cells.dtype.is_integer():
        return Clock(signed(cells.to_numpy()))
    if cells.dtype in (pl.Time, pl.Duration):
        return Clock(cells.to_physical().to_numpy().astype(float))
    if cells.dtype.is_temporal():
        return Clock(cells.to_numpy(), "times")
    return _times(chunk, name) if _holds_times(chunk, cells) else _numbers(chunk, name)


def _numbers(chunk: Chunk, name: str) -> Clock:
    column = numbers(chunk, name)
    chunk.refuse(column.spread(np.isnan(column.values)), name, _BLANK)
    values = np.nan_to_num(column.values)
    whole = (values % 1 == 0).all() and (abs(values) < 2**53).all()
    return Clock(Categorical(signed(values.astype(int)) if whole else values, column.codes).cells())


def _holds_times(chunk: Chunk, cells: pl.Series) -> bool:
    looks = r"\d[-/:]\d|\d\.\d+\.\d{4}|[a-z]{3}.*[ -]\d{4}"
    return not cells.dtype.is_numeric() and bool(
        chunk.options.time_format or as_text(cells.head(20)).str.contains(looks).any()
    )


def _times(chunk: Chunk, name: str) -> Clock:
    cells = as_text(chunk.columns[name]).str.strip_chars()
    readings = time_readings(cells, chunk.options.time_format)
    kind, *others = sorted(readings, key=lambda kind: readings[kind].null_count())
    times = readings[kind]
    chunk.refuse(times.is_null().to_numpy(), name, f", which is no time. {TIME_CURE}")
    for other in (readings[other] for other in others if not readings[other].null_count()):
        disputed = (times.rank("dense") != other.rank("dense")).to_numpy()
        chunk.refuse(disputed, name, f", in which the day or the month may be first. {TIME_CURE}")
    return Clock(times.to_numpy(), kind)
