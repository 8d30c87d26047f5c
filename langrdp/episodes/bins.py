"""Numbers as the labels of their bins. A label says its own range, so a model keeps no edges."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from math import inf, nan

import numpy as np

from langrdp.core.arrays import Floats
from langrdp.core.labels import Label, text

_NUMBER = r"[-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d{1,3})?"
_BIN = re.compile(rf"<({_NUMBER})|({_NUMBER})\.\.({_NUMBER})|>=({_NUMBER})")


def bin_labels(edges: Sequence[float]) -> list[str]:
    marks = [text(edge) for edge in edges]
    return [f"<{marks[0]}", *(f"{low}..{high}" for low, high in pairwise(marks)), f">={marks[-1]}"]


def bin_ranges(labels: Iterable[Label]) -> dict[Label, tuple[float, float]]:
    """Each label's least number and the first past it; or nothing, unless all are bins."""
    ranges = {}
    for label in filter(text, labels):
        if not (found := _BIN.fullmatch(text(label))):
            return {}
        below, low, high, least = found.groups()
        ranges[label] = float(low or least or -inf), float(high or below or inf)
    return ranges


def numbers_of(labels: Sequence[Label]) -> Floats | None:
    """Each label's value, with NaN for a blank; or None, unless all are numbers or all are bins.

    A bin's is its middle. An outer bin is taken to be as wide as a usual one.
    """
    if ranges := bin_ranges(labels):
        widths = [high - low for low, high in ranges.values() if high - low < inf]
        width = float(np.median(widths or [1]))
        spans = (ranges.get(label, (nan, nan)) for label in labels)
        return np.array(
            [
                b - width / 2 if a == -inf else a + width / 2 if b == inf else (a + b) / 2
                for a, b in spans
            ]
        )
    numbers = []
    for label in labels:
        if (number := as_number(label) if text(label) else nan) is None:
            return None
        numbers.append(number)
    return np.array(numbers)


def as_number(label: Label) -> float | None:
    return float(spelling) if re.fullmatch(_NUMBER, spelling := text(label)) else None
