"""Comparisons of a column's numbers, and of rewards, which may be exact or binned."""

from collections.abc import Iterable
from itertools import pairwise
from math import inf, nextafter

import numpy as np

from langrdp.core.arrays import Bools, Floats
from langrdp.core.labels import text
from langrdp.patterns.source import error_at
from langrdp.patterns.terms import Comparison, Span


def _interval(comparison: Comparison) -> Span:
    """The least and the greatest float that pass."""
    assert isinstance(comparison.operand, Span)
    low, high = comparison.operand
    return {
        "=": Span(low, high),
        "<": Span(-inf, nextafter(low, -inf)),
        "<=": Span(-inf, high),
        ">": Span(nextafter(high, inf), inf),
        ">=": Span(low, inf),
    }[comparison.operator]


def numbers_passing(comparison: Comparison, numbers: Floats) -> Bools:
    low, high = _interval(comparison)
    return (low <= numbers) & (numbers <= high)


def representative_numbers(comparisons: Iterable[Comparison]) -> list[float]:
    """The comparisons' bounds, and a number in each gap that they leave."""
    spans = [c.operand for c in comparisons if isinstance(c.operand, Span)]
    bounds = sorted({bound for span in spans for bound in span})
    between = [low / 2 + high / 2 for low, high in pairwise(bounds)]
    return sorted({-inf, *bounds, *between, inf})


def bins_passing(comparisons: list[Comparison], bins: Floats) -> Bools:
    """Whether each bin meets any of the comparisons. It must do so wholly, or not at all."""
    lows, highs = bins.T
    inside, touched = np.zeros(len(bins), bool), np.zeros(len(bins), bool)
    reached = lows.copy()  # each bin is covered below this
    for low, high in sorted(map(_interval, comparisons)):
        touched |= (low <= highs) & (lows <= high)
        covering = (low <= reached) & (reached <= high)
        inside |= covering & (highs <= high)
        reached[covering] = nextafter(high, inf)
    for cut in np.flatnonzero(touched & ~inside)[:1]:
        least, greatest = map(text, bins[cut])
        raise error_at(
            comparisons[0].place,
            f"The log's rewards are binned, and this pattern cuts the bin from {least} to "
            f"{greatest}. Compare at an edge of a bin, as in >={least} or <={greatest}. Or read "
            "the log again with an edge where you need one, as in --bins reward=0.5.",
        )
    return inside
