"""A table's smoothed predictions, so that a surprise costs a finite loss."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, TypeAlias

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.dirichlet import smoothed
from langrdp.counting.counts import Counts, find
from langrdp.episodes.schema import UNKNOWN
from langrdp.model.conditional import Prediction
from langrdp.model.rows import RowFormat, Steps
from langrdp.model.tables.censoring import censored_forms
from langrdp.model.tables.transitions import Transitions

WEIGHTS = (32.0, 8.0, 2.0, 0.5, 0.1, 0.02)  # in steps; of those that do as well, the first

LEAST_LOG = -600  # of a chance, so that it stays a float

Tally: TypeAlias = tuple[Floats, Ints]  # how often some steps were logged, and their actions


@dataclass(frozen=True, eq=False)
class Level:
    """The counts of the steps in each *context*, which is a group of states."""

    context: Ints  # of each state
    keys: Ints  # `step * n_states + context`
    counts: Floats  # of each key, and then a 0
    samples: Counts  # keyed by `action * n_states + context`

    def pooled(self, context: Ints) -> Level:
        """From a level whose contexts are single states."""

        def regrouped(keys: Ints) -> Ints:
            return keys - keys % len(context) + context[keys % len(context)]

        keys, index = np.unique(regrouped(self.keys), return_inverse=True)
        samples = Counts.tally(regrouped(self.samples.keys), self.samples.counts)
        return Level(context, keys, np.append(np.bincount(index, self.counts[:-1]), 0), samples)

    def at(self, state: Ints, action: Ints, step: Ints) -> Tally:
        """How often each step was logged in its state's context, and how often its action was."""
        context, n = self.context[state], np.int64(len(self.context))
        counts = self.counts[find(self.keys, np.maximum(step * n + context, -1))]
        return counts, self.samples[np.maximum(action * n + context, -1)]


@dataclass(frozen=True, eq=False)
class Backoff:
    """Each level's frequencies are drawn towards the one before, and at last the whole log's.

    Beyond those, the columns are taken as independent. So an unseen combination has its due chance,
    and that does not depend on which combinations the held-out episodes hold.
    """

    seen: Floats  # by step, in the whole log; the last places are for `UNKNOWN` and `NONE`
    tried: Floats  # by action, likewise
    singles: Floats  # by action: the steps that came once. By Good and Turing, as many are new.
    columns: Mapping[int, Floats]  # by place in a row: the chance of each label by itself
    levels: tuple[Level, ...]
    weights: tuple[float, ...] = ()

    @classmethod
    def of(
        cls, form: RowFormat, n_states: int, steps: Transitions, counts: Floats, samples: Ints
    ) -> Backoff:
        """With one level, by state. `counts` and `samples` go by step, and may be expected ones."""
        alphabet, source, event = form.alphabet, steps.source, steps.event
        action, n_actions = alphabet.step_action, len(alphabet.actions) - UNKNOWN
        seen: Any = np.bincount(event, steps.count, len(alphabet.steps) - UNKNOWN)
        singles: Any = np.bincount(action, seen[:UNKNOWN] == 1, n_actions)
        rows = form.of_events(alphabet)[: alphabet.first_event]
        columns = marginals(form, [*form.observations, form.reward], rows, seen[:UNKNOWN])
        seen = seen + 0.5 * (seen > 0)
        tried: Any = np.bincount(action, seen[:UNKNOWN], n_actions) + 1
        choices, firsts = np.unique(action[event] * n_states + source, return_index=True)
        if form.censored:  # such a step is as likely as all that it could be
            forms = censored_forms(alphabet)
            could_be = np.flatnonzero(forms[event] >= 0)
            source = np.append(source, source[could_be])
            counts = np.append(counts, counts[could_be])
            event = np.append(event, forms[event[could_be]])
            np.add.at(seen, forms[forms >= 0], seen[np.flatnonzero(forms >= 0)])
        keys, states = event * n_states + source, np.arange(n_states)
        level = Level(states, keys, np.append(counts, 0), Counts(choices, samples[firsts]))
        return cls(seen, tried, singles, columns, (level.pooled(states),))

    def tuned(self, contexts: Sequence[Ints], steps: Transitions, rows: Steps) -> Backoff:
        """With a level for each grouping, and the weights that best predict each step left out."""
        levels, action = tuple(map(self.levels[-1].pooled, contexts)), rows.column(rows.form.action)
        tallies = [level.at(steps.source, action, steps.event) for level in levels]
        own, share = np.minimum(tallies[-1][0], 1), self._share(action, steps.event, rows)
        others = [(counts - own, samples - 1) for counts, samples in tallies]

        def likelihood(weights: tuple[float, ...]) -> float:
            return round(float(steps.count @ np.log(_backed_off(share, others, weights))), 6)

        # Where many steps come only once, a level's own counts may be worth little, or nothing.
        singles = float(self.singles.sum())
        options = (*WEIGHTS, singles, singles**3) if singles > max(WEIGHTS) else WEIGHTS
        best = max(product(options, repeat=len(levels)), key=likelihood)
        return replace(self, levels=levels, weights=best)

    def predict(self, state: Ints, action: Ints, step: Ints, rows: Steps) -> Prediction:
        tallies = [level.at(state, action, step) for level in self.levels]
        chances = _backed_off(self._share(action, step, rows), tallies, self.weights)
        return Prediction(chances, tallies[-1][0] == 0)

    def _share(self, action: Ints, step: Ints, rows: Steps) -> Floats:
        novel, tried = independently(self.columns, rows), self.tried[action]
        logged = np.where(self.seen[step] > 0, self.seen[step], novel) / tried
        return np.asarray(logged + (novel - logged) * 1.5 * self.singles[action] / tried)


def marginals(
    form: RowFormat, places: Sequence[int], rows: Ints, counts: Floats
) -> dict[int, Floats]:
    """Each column's smoothed frequencies. A blank, which is a censored label, has the chance 1."""
    found = {}
    for place in places:
        size = form.size(place) + 1  # the last is `UNKNOWN`
        times = np.bincount(rows[:, place] % (size + 1), counts, size + 1)[:size]
        found[place] = np.append(smoothed(times, times.sum(), 1 / size, 1), 1)
    return found


def independently(columns: Mapping[int, Floats], steps: Steps) -> Floats:
    """The chance of each step's labels, were its columns independent."""
    distinct = replace(steps, row=np.arange(len(steps.rows)))
    logs = sum(np.log(chances)[distinct.column(place)] for place, chances in columns.items())
    return np.asarray(np.exp(np.maximum(logs, LEAST_LOG))[steps.row])


def _backed_off(share: Floats, tallies: list[Tally], weights: Sequence[float]) -> Floats:
    """A level leaves out the steps of the next, which would otherwise count twice."""
    inner = [*tallies[1:], (np.zeros(1), np.zeros(1, np.int64))]
    for (counts, samples), (own, tries), weight in zip(tallies, inner, weights, strict=True):
        share = smoothed(counts - own, samples - tries, share, weight)
    return share
