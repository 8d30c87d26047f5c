"""Estimate when episodes end, for any kind of model, from features that the model chooses."""

from collections.abc import Callable, Iterator
from functools import partial
from operator import attrgetter

import numpy as np
from scipy.special import betaln, xlogy

from langrdp.core.arrays import Floats, Ints
from langrdp.counting.counts import Counts
from langrdp.counting.shards import Shard
from langrdp.counting.stream import CUT, ENDS, Fold, Stream, ending_times, stream
from langrdp.learning.learner import Part
from langrdp.model.endings import GRADE, TIME, EndingRule, Features, Node
from langrdp.model.tabular.features import event_features

# The further nats of evidence that a rate needs to be told apart by something that a plan can
# steer, since a plan chases any noise there. Time is not such a thing.
OWN_RATE = 4.0
MOST_TIMES = 128  # of those at which episodes end, that are told apart
DEEPEST = 24


def fit_endings(
    part: Part, keys: Callable[[Stream], Ints], features: Callable[[Ints], Features]
) -> EndingRule | None:
    """The tree that the part supports, or None if no episode of it ends by itself.

    `keys`, which must pickle, numbers the transition at each position of a stream, from 0 to
    2^54. `features` describes such numbers; of two features that do as well, the first is used.
    """
    times = part.shards.ask(partial(ending_times, part.fold))
    if not len(times.keys):
        return None
    edges, end_event = _time_bins(times), part.log.alphabet.end_event
    counts = part.shards.ask(partial(_count, keys, edges, end_event, part.fold))
    cells, row = np.unique(counts.keys // 2, return_inverse=True)
    tallies = np.array([np.bincount(row, counts.counts * w) for w in (counts.keys % 2, 1)], float)
    key, bin_ = np.divmod(cells, len(edges))
    described = {**features(key), TIME: edges[bin_]}
    first, steps = (
        _grow({name: codes[rows] for name, codes in described.items()}, tallies[:, rows], DEEPEST)
        for rows in (bin_ == 0, bin_ > 0)
    )
    return EndingRule(first, steps)


def ends_by_time(part: Part) -> bool:
    """Whether the time says when episodes end, and their last step adds nothing to that."""
    features = partial(event_features, part.log.alphabet, part.censored)
    rule = fit_endings(part, attrgetter("events"), features)
    return rule is not None and {node.feature for node in rule.steps.nodes()} == {TIME, None}


def _time_bins(times: Counts) -> Ints:
    """The first time of each. A time at which many episodes end has a bin to itself."""
    chosen = times.keys
    if len(chosen) > MOST_TIMES:
        ranks = np.linspace(1, times.counts.sum(), MOST_TIMES)
        chosen = chosen[np.searchsorted(np.cumsum(times.counts), ranks)]
    return np.unique([0, 1, *chosen, *(chosen + 1)])


def _count(
    keys: Callable[[Stream], Ints], edges: Ints, end_event: int, fold: Fold, shard: Shard
) -> Counts:
    """Keyed by transition, bin of time, and whether it ended. A cut says nothing either way."""
    log = stream(shard, fold)
    times, fates = log.times(), log.fates(end_event)
    bins = np.searchsorted(edges, np.arange(times.max(initial=0) + 1), side="right") - 1
    cells = (keys(log).astype(np.int64) * len(edges) + bins[times]) * 2 + (fates == ENDS)
    return Counts.tally(np.where((fates == CUT) | (log.events >= end_event), -1, cells))


def _grow(features: Features, tallies: Floats, depth: int, asked: tuple[str, ...] = ()) -> Node:
    """Take the test with the most evidence, for as long as that outweighs its price."""
    ended, at_risk = tallies.sum(axis=1).astype(int).tolist()
    tests = _tests(features, tallies, asked) if depth and 0 < ended < at_risk else ()
    gain, name, values = max(tests, key=lambda test: round(test[0], 6), default=(0.0, "", ()))
    if gain <= 0:
        return Node(ended, at_risk)
    passes, asked = Node(ended, at_risk, name, values).passes(features), (*asked, name)
    no, yes = (
        _grow({k: codes[rows] for k, codes in features.items()}, tallies[:, rows], depth - 1, asked)
        for rows in (~passes, passes)
    )
    return Node(ended, at_risk, name, values, (no, yes))


def _tests(
    features: Features, tallies: Floats, asked: tuple[str, ...]
) -> Iterator[tuple[float, str, tuple[int, ...]]]:
    """Each feature's best test, with its log Bayes factor less the nats that it takes to state.

    Once time is known to matter, more of its tests are free: they keep the mean length right.
    Once the grade is, its rates need only rise with it, as in isotonic regression.
    """
    for name, codes in features.items():
        values, index = np.unique(codes, return_inverse=True)
        if (n := len(values)) < 2:
            continue
        sums = np.array([np.bincount(index, row) for row in tallies])
        is_ordered = name == TIME or (name == GRADE and GRADE in asked)
        order = np.arange(n) if is_ordered else np.argsort(sums[0] / sums[1], kind="stable")
        below = np.cumsum(sums[:, order], axis=1)[:, :-1]
        total = sums.sum(axis=1, keepdims=True)
        above = total - below
        gains = _evidence(below) + _evidence(above) - _evidence(total)
        if name == TIME:
            best, price = (
                int(gains.argmax()),
                0 if TIME in asked else np.log(len(features) * values[-1]),
            )
            yield gains[best] - price, name, (int(values[best + 1]),)
            continue
        if is_ordered:
            rises = below[0] * above[1] < above[0] * below[1]
            gains = (_fit(below) + _fit(above) - _fit(total)) * rises - 1  # Akaike's price
        else:
            k = np.minimum(np.arange(1, n), np.arange(n - 1, 0, -1))
            gains -= np.log(len(features) * k * (k + 1) / (n + 1)) - betaln(k + 1, n - k + 1)
            gains -= OWN_RATE * ((below[0] > 0) | (above[0] < above[1]))  # else no noise is left
        best = int(gains.argmax())
        # A value that the log never held fails the test, so it goes with the larger side.
        rarer = order[: best + 1] if below[1, best] < above[1, best] else order[best + 1 :]
        yield gains[best], name, tuple(sorted(values[rarer].tolist()))


def _fit(tallies: Floats) -> Floats:
    """The log-likelihood of (ended, at risk), at their own rate."""
    ended, at_risk = tallies
    return np.asarray(xlogy(ended, ended / at_risk) + xlogy(at_risk - ended, 1 - ended / at_risk))


def _evidence(tallies: Floats) -> Floats:
    """The log-likelihood of (ended, at risk). The rate is 0, or 1, or as likely Jeffreys's."""
    ended, went_on = tallies[0], tallies[1] - tallies[0]
    jeffreys = betaln(ended + 0.5, went_on + 0.5) - betaln(0.5, 0.5) + np.log(0.5)
    return np.asarray(np.logaddexp(jeffreys, np.where(ended * went_on, -np.inf, np.log(0.25))))
