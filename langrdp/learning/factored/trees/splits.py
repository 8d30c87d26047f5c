"""The best way to split one node of a tree.

A split's gain is a log Bayes factor. Each child's outcomes follow a Dirichlet-multinomial that is
centred on the node's own frequencies, against the outcomes following those frequencies exactly.
"""

from math import log
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Bools, Floats, Ints
from langrdp.core.dirichlet import log_marginal
from langrdp.core.kernels import kernel, subkernel

CONCENTRATIONS = (0.1, 0.7, 5.0, 35.0, 250.0, 2000.0)  # from all but certain to all but the same
EVERY_VALUE, ONE_VALUE, THRESHOLD = 0, 1, 2  # a child for each; for it and the rest; up to it, past
MAX_CELLS = 2**22  # values × outcomes


class Examples(NamedTuple):
    """Steps to be predicted."""

    values: Ints  # by feature and step
    sizes: Ints  # by feature
    ordered: Bools
    outcomes: Ints  # by step
    n_outcomes: int


class Split(NamedTuple):
    gain: float  # less what it costs to name this split
    feature: int
    kind: int
    pivot: int
    concentration: float  # of the first child
    other_concentration: float  # of the rest
    promise: float  # the gain if the children are split again, where this one gains nothing


@kernel
def best_split(examples: Examples, steps: Ints, focus: int, partners: int) -> Split:
    """Of the first `focus` features, alone or, failing that, crossed with the first `partners`."""
    best = Split(-np.inf, -1, EVERY_VALUE, 0, 1.0, 1.0, -np.inf)
    outcome, kinds = _recoded(examples.outcomes, steps, examples.n_outcomes)
    totals = np.zeros(len(kinds))
    for k in outcome:
        totals[k] += 1
    share, cost = totals / len(steps), log(focus * len(CONCENTRATIONS))
    if -log_likelihood(totals) <= cost:
        return best
    codes, sizes = np.empty((partners, len(steps)), np.int32), np.empty(partners, np.int64)
    for feature in range(max(focus, partners)):
        code, present = _recoded(examples.values[feature], steps, examples.sizes[feature])
        if feature < partners:
            codes[feature], sizes[feature] = code, len(present)
        if feature >= focus or len(present) < 2 or len(present) * len(kinds) > MAX_CELLS:
            continue
        counts = _tabulated(code, code, len(present), 1, outcome, len(kinds))
        gain, alpha = _multiway(counts, share, max(best.gain, 0) + cost)
        if gain - cost > best.gain:
            best = Split(gain - cost, feature, EVERY_VALUE, 0, alpha, alpha, gain - cost)
        for kind in range(ONE_VALUE, THRESHOLD + examples.ordered[feature]):
            first, price = np.zeros(len(kinds)), cost + log(len(present))
            for value in range(len(present) * (len(present) > 2 or kind == ONE_VALUE)):
                for k in range(len(kinds)):
                    first[k] = counts[value, k] + first[k] * (kind == THRESHOLD)
                gain, alpha, other = _binary(first, totals, share, max(best.gain, 0) + price)
                if gain - price > best.gain:
                    gain -= price
                    best = Split(gain, feature, kind, present[value], alpha, other, gain)
    if best.gain > 0:
        return best
    # A pure interaction, such as a reward for matching a cue, shows in neither feature alone.
    cost += log(max(partners, 1))
    for feature in range(min(focus, partners)):
        for partner in range(feature + 1, partners):
            n, m = sizes[feature], sizes[partner]
            if min(n, m) > 1 and n * m <= len(steps) and n * m * len(kinds) <= MAX_CELLS:
                counts = _tabulated(codes[feature], codes[partner], n, m, outcome, len(kinds))
                promise = _multiway(counts, share, max(best.promise, 0) + cost)[0] - cost
                if promise > best.promise:
                    first_asked = feature if n <= m else partner
                    code = codes[first_asked]
                    counts = _tabulated(code, code, min(n, m), 1, outcome, len(kinds))
                    gain, alpha = _multiway(counts, share, -np.inf)
                    best = Split(gain - cost, first_asked, EVERY_VALUE, 0, alpha, alpha, promise)
    return best


@kernel
def promises_of(examples: Examples, bounds: Ints, focus: int, partners: int) -> Floats:
    """What splitting each run of steps once more would gain."""
    promises = np.zeros(len(bounds) - 1)
    for run in range(len(bounds) - 1):
        steps = np.arange(bounds[run], bounds[run + 1])
        promises[run] = max(best_split(examples, steps, focus, partners).promise, 0.0)
    return promises


@subkernel
def _recoded(values: Ints, steps: Ints, size: int) -> tuple[Ints, Ints]:
    """The steps' values, numbered among those that occur; and those, ascending."""
    number, codes = np.zeros(size, np.int32), np.empty(len(steps), np.int32)
    for i in range(len(steps)):
        codes[i] = values[steps[i]]
        number[codes[i]] = 1
    present, n = np.empty(size, np.int64), 0
    for value in range(size):
        if number[value]:
            number[value], present[n], n = n, value, n + 1
    for i in range(len(steps)):
        codes[i] = number[codes[i]]
    return codes, present[:n]


@subkernel
def _tabulated(first: Ints, second: Ints, n: int, m: int, outcome: Ints, kinds: int) -> Floats:
    """The outcomes' counts for each pair of values. With `m` 1, the second is ignored."""
    counts = np.zeros((n * m, kinds))
    for i in range(len(outcome)):
        counts[first[i] * m + second[i] * (m > 1), outcome[i]] += 1
    return counts


@subkernel
def log_likelihood(counts: Floats) -> float:
    """Under their own frequencies."""
    total = n = 0.0
    for count in counts:
        n, total = n + count, total + (count * log(count) if count > 1 else 0.0)
    return total - n * log(max(n, 1.0))


@subkernel
def _misfit(counts: Floats, logs: Floats) -> float:
    """The most that a child could gain."""
    total = log_likelihood(counts)
    for k in range(len(counts)):
        total -= counts[k] * logs[k]
    return total


@subkernel
def _add_gains(counts: Floats, share: Floats, gains: Floats) -> None:
    """One child's log Bayes factor, under each concentration."""
    if counts.sum() > 1:  # one step is as likely either way
        alike = 0.0
        for k in range(len(counts)):
            alike += counts[k] * log(share[k]) if counts[k] else 0.0
        for i in range(len(CONCENTRATIONS)):
            gains[i] += log_marginal(counts, share, CONCENTRATIONS[i], 0, len(counts)) - alike


@subkernel
def _multiway(counts: Floats, share: Floats, least: float) -> tuple[float, float]:
    """The gain and its concentration; or -inf, where it plainly falls short of `least`."""
    logs, most, gains = np.log(share), 0.0, np.zeros(len(CONCENTRATIONS))
    for child in range(len(counts)):  # each outcome that a child has costs about half a nat
        most += _misfit(counts[child], logs) - max(int(np.count_nonzero(counts[child])) - 1, 0) / 2
    if most < least:
        return -np.inf, 1.0
    for child in range(len(counts)):
        _add_gains(counts[child], share, gains)
    return gains.max(), CONCENTRATIONS[gains.argmax()]


@subkernel
def _binary(
    first: Floats, totals: Floats, share: Floats, least: float
) -> tuple[float, float, float]:
    """As `_multiway`, for two children that each have their own concentration."""
    rest = totals - first
    if log_likelihood(first) + log_likelihood(rest) - log_likelihood(totals) < least:
        return -np.inf, 1.0, 1.0
    ours, theirs = np.zeros(len(CONCENTRATIONS)), np.zeros(len(CONCENTRATIONS))
    _add_gains(first, share, ours)
    _add_gains(rest, share, theirs)
    return ours.max() + theirs.max(), CONCENTRATIONS[ours.argmax()], CONCENTRATIONS[theirs.argmax()]
