"""Dates and times as spreadsheets write them."""

import polars as pl

from langrdp.core.errors import ArgumentError

_TIMES_OF_DAY = (" %H:%M:%S%.f", " %H:%M", "", " %H:%M:%S%.f%#z", " %I:%M:%S %p", " %I:%M %p")
_DATES = {
    "times": ("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d %B %Y", "%d-%B-%Y", "%B %d, %Y"),
    "day-first times": ("%d/%m/%Y", "%d-%m-%Y"),
    "month-first times": ("%m/%d/%Y", "%m-%d-%Y"),
}
_SHORT_DATES = {
    "day-first times": ("%d/%m/%y", "%d-%m-%y", "%d.%m.%y", "%d %B %y", "%d-%B-%y"),
    "month-first times": ("%m/%d/%y", "%m-%d-%y", "%B %d, %y"),
    "year-first times": ("%y-%m-%d", "%y/%m/%d"),
}
_SHORT_YEAR = r"^(\d\d?[-/. ](\d\d?|[A-Za-z]+)[-/. ]|[A-Za-z]+ \d\d?, )\d\d?($| )"
_NO_DATE = r"^(\d+:)"
LOOKS_LIKE_A_TIME = r"\d[-/:]\d|\d\.\d+\.(\d{4}|\d\d\b)|[A-Za-z]{3}.*[ -]\d\d"
ONE_DAY = "times of a single day"
TIME_CURE = "Give the form of the times, as in --time-format '%d/%m/%Y %H:%M' (time_format=)."


def time_readings(cells: pl.Series, given: str | None) -> tuple[dict[str, pl.Series], str]:
    """The cells' times under each way of reading them, and what all of those had to guess.

    A time that does not fit a reading is null there.
    """
    if given:
        return {"times": _parse(cells, [given.replace(".%f", "%.f")])}, ""
    dates, guess = _DATES, ONE_DAY if cells.str.contains(_NO_DATE).any() else ""
    cells = cells.str.replace(_NO_DATE, "1970-01-01 $1").str.replace(r"(\d)T", "$1 ")
    cells = cells.str.replace(r" ?(Z|UTC)$", "+00:00")
    if cells.str.contains(_SHORT_YEAR).any():
        guess = "years from 1970 to 2069"
        dates = {
            kind: (*forms, *(form.replace("%y", "%Y") for form in forms))
            for kind, forms in _SHORT_DATES.items()
        }
    forms = {kind: [d + time for d in dates[kind] for time in _TIMES_OF_DAY] for kind in dates}
    fitting = [kind for kind in forms if not _parse(cells.head(1), forms[kind]).null_count()]
    return {kind: _parse(cells, forms[kind]) for kind in fitting or list(forms)[:1]}, guess


def _parse(cells: pl.Series, forms: list[str]) -> pl.Series:
    """Each cell's time under the first form that fits it."""
    times = pl.repeat(None, len(cells), dtype=pl.Datetime("us", "UTC"), eager=True)
    for form in forms:
        if times.null_count():
            try:
                parsed = cells.str.to_datetime(form, time_unit="us", time_zone="UTC", strict=False)
            except pl.exceptions.PolarsError as error:
                raise ArgumentError(f"{form!r} is no time format: {error} {TIME_CURE}") from error
            times = times.zip_with(times.is_not_null(), parsed)
    return times
