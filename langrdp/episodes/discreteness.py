"""Telling discrete labels from measurements, which must be cut, and from identifiers."""

import re
from collections.abc import Collection

import numpy as np

from langrdp.episodes.bins import numbers_of

MAX_LABELS = 10_000  # in one column
MAX_COMBINATIONS = 2_000_000  # of several columns' labels, each of which is a Python tuple
FEW_LABELS = 100  # as many as this need no evidence that they recur
FEW_FRACTIONS = 20
FIRST_TIME = 1e9  # seconds since 1970
NEARLY_ALL = 0.95  # of the cells: whole numbers that differ so often were handed out, not measured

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


def why_not_observations(spellings: Collection[str], cells: int) -> str | None:
    """As `why_not_labels`, but measurements will do, since a learner cuts them into bins."""
    reason = why_not_labels(spellings, cells)
    if reason is None or (numbers := numbers_of(list(spellings))) is None:
        return reason
    if np.nanmin(numbers) >= FIRST_TIME:
        return f"looks like a time or an identifier: its {len(spellings):,} values are all past 10⁹"
    is_counted = len(spellings) > NEARLY_ALL * cells and not np.nansum(numbers % 1)
    return reason if is_counted or np.isinf(numbers).any() else None


def why_too_many(combinations: int, allowed: int | None = None) -> str | None:
    """Why so many different tuples cannot be held; or None if they can."""
    if combinations <= (limit := max(MAX_COMBINATIONS, allowed or 0)):
        return None
    return f"has {combinations:,} different combinations, and the limit is {limit:,}"
