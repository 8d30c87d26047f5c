"""Reading what orders an episode's rows: whole numbers, other numbers, or times."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from langrdp.core.errors import ArgumentError
from langrdp.episodes.categorical import Categorical
from langrdp.logs.number_cells import numbers, signed
from langrdp.logs.tables import Table, as_text

NUMBERS = "numbers"
_TIMES_OF_DAY = (" %H:%M:%S%.f", " %H:%M", "", " %H:%M:%S%.f%#z", " %I:%M:%S %p", " %I:%M %p")
_DATES = {
    "times": ("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d %B %Y", "%d-%B-%Y", "%B %d, %Y"),
    "day-first times": ("%d/%m/%Y",),
    "month-first times": ("%m/%d/%Y",),
}
_BLANK = ". Number every row, or delete this one if it is no step."
TIME_CURE = "Give the form of the times, as in --time-format '%d/%m/%Y %H:%M' (time_format=)."


class Clock(NamedTuple):
    ticks: NDArray[Any]
    kind: str = NUMBERS  # only clocks of one kind can be compared


def clock(table: Table) -> Clock:
    if "step" not in table.layout.roles:
        return Clock(np.zeros(len(table.rows), np.int8))
    (name,) = table.layout.roles["step"]
    cells = table.columns[name]
    if cells.null_count():
        table.refuse(cells.is_null().to_numpy(), name, _BLANK)
    if cells.dtype.is_integer():
        return Clock(signed(cells.to_numpy()))
    if cells.dtype in (pl.Time, pl.Duration):
        return Clock(cells.to_physical().to_numpy().astype(float))
    if cells.dtype.is_temporal():
        return Clock(cells.to_numpy(), "times")
    return _times(table, name) if _holds_times(table, cells) else _numbers(table, name)


def _numbers(table: Table, name: str) -> Clock:
    column = numbers(table, name)
    table.refuse(column.spread(np.isnan(column.values)), name, _BLANK)
    values = np.nan_to_num(column.values)
    whole = (values % 1 == 0).all() and (abs(values) < 2**53).all()
    return Clock(Categorical(signed(values.astype(int)) if whole else values, column.codes).cells())


def _holds_times(table: Table, cells: pl.Series) -> bool:
    looks = r"\d[-/:]\d|\d\.\d+\.\d{4}|[a-z]{3}.*[ -]\d{4}"
    return not cells.dtype.is_numeric() and bool(
        table.options.time_format or as_text(cells.head(20)).str.contains(looks).any()
    )


def _times(table: Table, name: str) -> Clock:
    cells = as_text(table.columns[name]).str.strip_chars()
    if given := table.options.time_format:
        readings = {"times": _parse(cells, [given.replace(".%f", "%.f")])}
    else:
        cells = cells.str.replace(r"^(\d+:)", "1970-01-01 $1").str.replace(r"(\d)T", "$1 ")
        cells = cells.str.replace(r" ?(Z|UTC)$", "+00:00")
        readings = {
            kind: _parse(cells, [date + time for date in dates for time in _TIMES_OF_DAY])
            for kind, dates in _DATES.items()
            if (kind == "times") != cells.str.contains(r"^\d\d?/").any()
        }
    kind, *others = sorted(readings, key=lambda kind: readings[kind].null_count())
    times = readings[kind]
    table.refuse(times.is_null().to_numpy(), name, f", which is no time. {TIME_CURE}")
    for other in (readings[other] for other in others if not readings[other].null_count()):
        disputed = (times.rank("dense") != other.rank("dense")).to_numpy()
        table.refuse(disputed, name, f", in which the day or the month may be first. {TIME_CURE}")
    return Clock(times.to_numpy(), kind)


def _parse(cells: pl.Series, forms: list[str]) -> pl.Series:
    """Each cell's time under the first form that fits it."""
    times = pl.repeat(None, len(cells), dtype=pl.Datetime("ns", "UTC"), eager=True)
    for form in forms:
        if times.null_count():
            try:
                parsed = cells.str.to_datetime(form, time_unit="ns", time_zone="UTC", strict=False)
            except pl.exceptions.PolarsError as error:
                raise ArgumentError(f"{form!r} is no time format: {error} {TIME_CURE}") from error
            times = times.zip_with(times.is_not_null(), parsed)
    return times
