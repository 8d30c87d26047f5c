"""`differ`: a permutation test of two logs, by whole groups."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.errors import ArgumentError, warn
from langrdp.counting.counts import Counts, find
from langrdp.counting.stream import EVERYTHING, stream_of
from langrdp.counting.threads import open_shards
from langrdp.differences.histories import Feature, Positions, Target
from langrdp.differences.permutations import Permutations, p_value, standardised
from langrdp.episodes.episodes import Episodes
from langrdp.episodes.keys import mix
from langrdp.episodes.log import Log
from langrdp.export.wording import percent
from langrdp.learning.cuts import with_bins
from langrdp.learning.options import Options
from langrdp.learning.part import Part
from langrdp.learning.sums.learner import MOST_LABELS, ChoiceSums
from langrdp.model.evidence import HISTORY, INPUTS
from langrdp.model.mixture import in_memory, member_keys

LEVEL = 0.05
MOST_CELLS = 1_000  # of one table, the commonest
LEAST_UNITS = 5  # that a cell must occur in; rarer ones would only add noise
SIMPLER = 0.9  # a simpler history is named if its squared score has this share of the greatest


@dataclass(frozen=True)
class Difference:
    """`p_value` is at most 0.05 in at most 5% of the cases where the conditions are alike."""

    p_value: float
    reason: str  # where they differ most
    shares: tuple[float, float] | None  # the two chances that it names
    groups: tuple[int, int]  # of each log; its episodes, if it has no groups

    def __str__(self) -> str:
        if self.p_value <= LEVEL:
            return f"The logs differ (p = {self.p_value:.3g}). {self.reason}"
        return f"No difference was shown (p = {self.p_value:.3g}). {self.reason}"


class _Table(NamedTuple):
    """One target after one kind of history. A *cell* is a history and an outcome."""

    history: Feature
    target: Target
    statistics: Floats  # by permutation: the greatest of the cells' squared scores, and their sum
    example: int  # a position in the cell where the logs differ most

    @property
    def score(self) -> float:
        return float(self.statistics[0, 0])


def differ(
    episodes_a: Log, episodes_b: Log, *, of: Literal["outcomes", "actions"] = "outcomes"
) -> Difference:
    """Test whether two logs differ, by permuting whole groups between them.

    Args:
        episodes_a, episodes_b: Logs in memory. Without groups, episodes are permuted.
        of: "outcomes" compares what follows an action, and "actions" the actions chosen,
            given what was seen.

    Returns:
        A `Difference`: the p-value, and the history after which the logs differ most.
    """
    if of not in ("outcomes", "actions"):
        raise ArgumentError(f"of={of!r} must be 'outcomes' or 'actions'.")
    a, b = (in_memory(episodes, "differ") for episodes in (episodes_a, episodes_b))
    if (a.groups is None) != (b.groups is None):
        raise ArgumentError("Only one of the logs has groups. Read both with group=, or neither.")
    keys, log = (member_keys(a), member_keys(b)), in_memory(with_bins(a + b), "differ")
    permutations = Permutations.of(*keys, may_pair=a.groups is not None)
    if permutations.least_p_value > LEVEL:
        warn(
            f"With so few {'episodes' if a.groups is None else 'groups'}, no difference can give "
            f"a p-value much below {permutations.least_p_value:.2g}. Log more of them."
        )
    positions = Positions(log.alphabet, stream_of(log))
    lengths = np.diff(positions.log.bounds)
    table = partial(_table, permutations, np.repeat(permutations.unit, lengths))
    targets = list(positions.actions(_chances(log)) if of == "actions" else positions.outcomes())
    found = [table(history, target) for history in positions.histories() for target in targets]
    if of == "outcomes":
        found.insert(0, table(positions.openings().given, positions.openings()))
    groups = len(np.unique(keys[0])), len(np.unique(keys[1]))
    if not (tables := [each for each in found if each]):
        return Difference(1.0, f"Their {of} do not vary enough to be compared.", None, groups)
    statistic = standardised(np.hstack([each.statistics for each in tables])).max(axis=1)
    greatest = max(each.score for each in tables)
    clearest = next(each for each in tables if each.score >= SIMPLER * greatest)
    return Difference(p_value(statistic), *_reason(clearest, lengths[: len(a)].sum()), groups)


def _chances(log: Episodes) -> Floats | None:
    """By position and action, in a sum of weights, which allows for what was seen before too."""
    if not 1 < len(log.alphabet.actions) <= MOST_LABELS:
        return None
    with open_shards(log) as shards:
        part = Part(log, shards, EVERYTHING)
        model = ChoiceSums(Options(effort=0.25), (INPUTS, HISTORY)).search(part).fit(part)
    steps = model.memory.history(model.form.of_events(log.alphabet), stream_of(log))
    filled = (
        steps.filled([model.form.action], np.array([a])) for a in range(len(log.alphabet.actions))
    )
    return np.transpose([model.action.predict(each).chance for each in filled])


def _table(
    permutations: Permutations, unit: Ints, history: Feature, target: Target
) -> _Table | None:
    places = np.flatnonzero(target.where & (unit >= 0))
    outcome, n_units = target.outcome.codes[places].astype(np.int64), permutations.n_units
    if not len(places) or not np.ptp(outcome):
        return None
    keys, width, unit = _contexts(history, target, places), outcome.max() + 1, unit[places]
    contexts = Counts.tally(keys)
    context = find(contexts.keys, keys).astype(np.int64)
    cells = Counts.tally(context * width + outcome)
    cell = find(cells.keys, context * width + outcome).astype(np.int64)
    share = cells.counts / contexts.counts[cells.keys // width]
    spread = np.bincount(Counts.tally(cell * n_units + unit).keys // n_units)
    usable = np.flatnonzero((share < 1) & (spread >= min(LEAST_UNITS, n_units // 2)))
    kept = usable[np.argsort(-cells.counts[usable], kind="stable")[:MOST_CELLS]]
    if not len(kept):
        return None

    def by_unit(codes: Ints, wanted: Ints, weights: Floats | None = None) -> Floats:
        distinct, column = np.unique(wanted, return_inverse=True)
        index = (find(distinct, codes) + 1).astype(np.int64) * n_units + unit
        counts = np.bincount(index, weights, minlength=(len(distinct) + 1) * n_units)
        return np.asarray(counts.reshape(-1, n_units)[column + 1].T, float)

    times, chances = by_unit(cell, kept), by_unit(context, cells.keys[kept] // width)
    if target.expected is not None:
        for label, expected in enumerate(target.expected[places].T):
            own = cells.keys[kept] % width == label
            if own.any():
                times[:, own] -= by_unit(context, cells.keys[kept[own]] // width, expected)
    residuals = times - chances * times.sum(axis=0) / chances.sum(axis=0)
    # The square root is a compromise between weighting steps equally and subjects equally.
    scores = permutations.squared_scores(residuals / np.sqrt(chances + 1))
    best = kept[np.argmax(scores[0] > scores[0].max() - 1e-6)]
    statistics = np.column_stack([scores.max(axis=1), scores.sum(axis=1)])
    return _Table(history, target, statistics, int(places[np.argmax(cell == best)]))


def _contexts(history: Feature, target: Target, places: Ints) -> Ints:
    known, given = (each.codes[places].astype(np.uint64) for each in (history, target.given))
    return (mix(mix(known) + given) >> np.uint64(1)).astype(np.int64)


def _reason(table: _Table, boundary: int) -> tuple[str, tuple[float, float] | None]:
    """`boundary` is the first position of the second log."""
    history, target, _, example = table
    places, outcome = np.flatnonzero(target.where), target.outcome
    there = _contexts(history, target, places) == _contexts(history, target, np.array([example]))
    hits = outcome.codes[places[there]] == outcome.codes[example]
    sides = np.split(hits, [np.searchsorted(places[there], boundary)])
    if not all(map(len, sides)):
        return "No history that both logs hold sets them apart.", None
    first, second = (f"{percent(side.mean())} of {len(side):,}" for side in sides)
    words = dict.fromkeys([history.words(example), target.given.words(example)])
    where = ", ".join(filter(None, words))
    return (
        f"The clearest gap is {where or 'over all histories'}: the chance of "
        f"{outcome.words(example)} is {first} in the first log, and {second} in the second.",
        (float(sides[0].mean()), float(sides[1].mean())),
    )
