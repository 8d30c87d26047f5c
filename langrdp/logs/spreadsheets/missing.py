"""What R, Stata, SQL and pandas write where a value is missing."""

import re

from langrdp.core.labels import Label

_MARK = re.compile(r"(?i:n/?a|nan|null|<na>)|None|\\N|\.[a-z]?")
_NEVER_LABELS = "\\N", "<NA>"
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")


def is_mark(cell: Label) -> bool:
    return isinstance(cell, str) and bool(_MARK.fullmatch(cell.strip()))


def stands_out(mark: str, spellings: set[str]) -> bool:
    """Whether a mark is no likely label in a column of these: as among numbers, or ever."""
    others = [spelling for spelling in spellings if spelling and not is_mark(spelling)]
    return mark in _NEVER_LABELS or (bool(others) and all(map(_NUMBER.fullmatch, others)))
