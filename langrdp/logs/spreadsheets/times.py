"""Dates and times as spreadsheets write them."""

import polars as pl

from langrdp.core.errors import ArgumentError

_TIMES_OF_DAY = (" %H:%M:%S%.f", " %H:%M", "", " %H:%M:%S%.f%#z", " %I:%M:%S %p", " %I:%M %p")
_DATES = {
    "times": ("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d %B %Y", "%d-%B-%Y", "%B %d, %Y"),
    "day-first times": ("%d/%m/%Y",),
    "month-first times": ("%m/%d/%Y",),
}
TIME_CURE = "Give the form of the times, as in --time-format '%d/%m/%Y %H:%M' (time_format=)."


def time_readings(cells: pl.Series, given: str | None) -> dict[str, pl.Series]:
    """The cells' times under each way of reading them. One that does not fit is null."""
    if given:
        readings = {"times": _parse(cells, [given.replace(".%f", "%.f")])}
    else:
        cells = cells.str.replace(r"^(\d+:)", "1970-01-01 $1").str.replace(r"(\d)T", "$1 ")
        cells = cells.str.replace(r" ?(Z|UTC)$", "+00:00")
        readings = {
            kind: _parse(cells, [date + time for date in dates for time in _TIMES_OF_DAY])
            for kind, dates in _DATES.items()
            if (kind == "times") != cells.str.contains(r"^\d\d?/").any()
        }
    return readings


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
