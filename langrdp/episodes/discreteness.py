"""Telling discrete labels from measurements and identifiers, which no automaton can read."""

import re
from collections.abc import Collection

MAX_LABELS = 10_000  # in one column
MAX_COMBINATIONS = 2_000_000  # of several columns' labels, each of which is a Python tuple
FEW_LABELS = 100  # as many as this need no evidence that they recur
FEW_FRACTIONS = 20

_FRACTION = re.compile(r"(?:^|[( ])[-+]?(?:\d*\.\d+(?:e[-+]?\d+)?|\de-\d+)(?:$|[,)])", re.I)


def why_not_labels(spellings: Collection[str], cells: int) -> str | None:
    """Why these distinct values, from so many cells, cannot be labels; or None if they can."""
    count = len(spellings)
    rarely_recur = count > cells / 2
    measured = sum(bool(_FRACTION.search(spelling)) for spelling in spellings) > count / 2
    if measured and count > (FEW_FRACTIONS if rarely_recur else FEW_LABELS):
        return f"looks continuous: it has {count:,} different numbers"
    if rarely_recur and count > FEW_LABELS:
        return f"looks like an identifier: it has {count:,} different values in {cells:,} cells"
    if count > MAX_LABELS:
        return f"has {count:,} different values, and the limit is {MAX_LABELS:,}"
    return None


def why_too_many(combinations: int, allowed: int | None = None) -> str | None:
    """Why so many different tuples cannot be held; or None if they can."""
    if combinations <= (limit := max(MAX_COMBINATIONS, allowed or 0)):
        return None
    return f"has {combinations:,} different combinations, and the limit is {limit:,}"
