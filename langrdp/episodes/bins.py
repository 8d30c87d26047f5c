"""Numbers as the labels of their bins. A label says its own range, so a model keeps no edges."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from math import inf

from langrdp.core.labels import Label, text

_NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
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


def as_number(label: Label) -> float | None:
    return float(spelling) if re.fullmatch(_NUMBER, spelling := text(label)) else None
