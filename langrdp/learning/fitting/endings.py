"""Estimate when episodes end, for any kind of model, from features that the model chooses."""

from collections.abc import Callable, Iterator
from functools import partial
from operator import attrgetter

import numpy as np
from scipy.special import betaln, xlogy

from langrdp.core.arrays import Floats, Ints
from langrdp.core.dirichlet import log_marginals
from langrdp.core.trees import Division, Subtree, grow_tree
from langrdp.counting.counts import Counts
from langrdp.counting.shards import Shard
from langrdp.counting.stream import CUT, ENDS, Fold, Stream, ending_times, length_counts, stream
from langrdp.learning.part import Part
from langrdp.model.endings import GRADE, TIME, EndingRule, Features, Node
from langrdp.model.rows import RowFormat, Steps
from langrdp.model.tables.table import step_features

# The further nats of evidence that a rate needs to be told apart by something that a plan can
# steer, since a plan chases any noise there. Time is not such a thing.
OWN_RATE = 4.0
MOST_TIMES = 128  # of those at which episodes end, that are told apart
DEEPEST = 24


def fit_endings(
    part: Part, keys: Callable[[Stream], Ints], features: Callable[[Ints], Features]
) -> EndingRule:
    """The tree that the part supports.

    `keys`, which must pickle, numbers the transition at each position of a stream, from 0 to
    2^54. `features` describes such numbers; of two features that do as well, the first is used.
    """
    times = part.shards.ask(partial(ending_times, part.fold))
    if not len(times.keys):
        lengths = part.shards.ask(partial(length_counts, part.fold))
        return EndingRule.never(int(lengths.counts.sum()), int(lengths.keys @ lengths.counts))
    edges, end_event = _time_bins(times), part.log.alphabet.end_event
    counts = part.shards.ask(partial(_count, keys, edges, end_event, part.fold))
    cells, row = np.unique(counts.keys // 2, return_inverse=True)
    tallies = np.array([np.bincount(row, counts.counts * w) for w in (counts.keys % 2, 1)], float)
    key, bin_ = np.divmod(cells, len(edges))
    described = {**features(key), TIME: edges[bin_]}
    divide = partial(_best_division, described, tallies)
    trees = (grow_tree(np.flatnonzero(rows), divide) for rows in (bin_ == 0, bin_ > 0))
    return EndingRule(*(_counted(tree, tallies) for tree in trees))


def memoryless_endings(part: Part) -> EndingRule:
    """By the time and the last step alone."""
    return fit_endings(part, attrgetter("events"), partial(event_features, part.form))


def event_features(form: RowFormat, events: Ints) -> Features:
    return step_features(Steps(form, form.of_events(form.alphabet), events, {}))


def ends_by_time(part: Part) -> bool:
    """Whether the time says when episodes end, and their last step adds nothing to that."""
    return {node.feature for node in memoryless_endings(part).steps.nodes()} == {TIME, None}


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


def _best_division(
    features: Features, tallies: Floats, rows: Ints, above: tuple[Node, ...]
) -> Division[Node] | None:
    """The test with the most evidence, if that outweighs its price."""
    features, tallies = {name: codes[rows] for name, codes in features.items()}, tallies[:, rows]
    if len(above) == DEEPEST or not 0 < tallies[0].sum() < tallies[1].sum():
        return None
    tests = _tests(features, tallies, [node.feature for node in above])
    gain, name, values = max(tests, key=lambda test: round(test[0], 6), default=(0.0, "", ()))
    if gain <= 0:
        return None
    passes = (test := Node(0, 0, name, values)).passes(features)
    return Division(test, gain, [rows[~passes], rows[passes]])


def _counted(tree: Subtree[Node], tallies: Floats) -> Node:
    ended, at_risk = tallies[:, tree.examples].sum(axis=1).astype(int).tolist()
    if tree.test is None:
        return Node(ended, at_risk)
    no, yes = (_counted(child, tallies) for child in tree.children)
    return Node(ended, at_risk, tree.test.feature, tree.test.values, (no, yes))


def _tests(
    features: Features, tallies: Floats, asked: list[str | None]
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
            best = int(gains.argmax())
            price = 0 if TIME in asked else np.log(len(features) * values[-1])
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
    counts = np.column_stack([ended, went_on]).ravel()
    pairs = np.arange(0, len(counts) + 1, 2)
    jeffreys = log_marginals(counts, np.full(len(counts), 0.5), 1.0, pairs) + np.log(0.5)
    return np.asarray(np.logaddexp(jeffreys, np.where(ended * went_on, -np.inf, np.log(0.25))))
