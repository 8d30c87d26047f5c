"""A table's smoothed predictions, so that a surprise costs a finite loss."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, TypeAlias

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.dirichlet import smoothed
from langrdp.counting.counts import Counts, find
from langrdp.episodes.schema import UNKNOWN
from langrdp.model.conditional import Prediction
from langrdp.model.rows import RowFormat
from langrdp.model.tables.censoring import censored_forms
from langrdp.model.tables.transitions import Transitions

WEIGHTS = (32.0, 8.0, 2.0, 0.5, 0.1, 0.02)  # in steps; of those that do as well, the first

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
    """Each level's frequencies are drawn towards the one before, and at last the whole log's."""

    seen: Floats  # by step, in the whole log; the last places are for `UNKNOWN` and `NONE`
    tried: Floats  # by action, likewise
    levels: tuple[Level, ...]
    weights: tuple[float, ...] = ()

    @classmethod
    def of(
        cls, form: RowFormat, n_states: int, steps: Transitions, counts: Floats, samples: Ints
    ) -> Backoff:
        """With one level, by state. `counts` and `samples` go by step, and may be expected ones."""
        alphabet, source, event = form.alphabet, steps.source, steps.event
        seen: Any = np.bincount(event, steps.count, len(alphabet.steps) - UNKNOWN) + 0.5
        action = alphabet.step_action
        tried: Any = np.bincount(action, seen[:UNKNOWN], len(alphabet.actions) - UNKNOWN) + 1
        choices, firsts = np.unique(action[event] * n_states + source, return_index=True)
        if form.censored:  # such a step is as likely as all that it could be
            forms = censored_forms(alphabet)
            could_be = np.flatnonzero(forms[event] >= 0)
            source, counts = (
                np.append(source, source[could_be]),
                np.append(counts, counts[could_be]),
            )
            event = np.append(event, forms[event[could_be]])
            np.add.at(seen, forms[forms >= 0], seen[np.flatnonzero(forms >= 0)])
        keys, states = event * n_states + source, np.arange(n_states)
        level = Level(states, keys, np.append(counts, 0), Counts(choices, samples[firsts]))
        return cls(seen, tried, (level.pooled(states),))

    def tuned(self, contexts: Sequence[Ints], steps: Transitions, action: Ints) -> Backoff:
        """With a level for each grouping, and the weights that best predict each step left out."""
        levels = tuple(map(self.levels[-1].pooled, contexts))
        tallies = [level.at(steps.source, action, steps.event) for level in levels]
        own, share = np.minimum(tallies[-1][0], 1), self.seen[steps.event] / self.tried[action]
        others = [(counts - own, samples - 1) for counts, samples in tallies]

        def likelihood(weights: tuple[float, ...]) -> float:
            return round(float(steps.count @ np.log(_backed_off(share, others, weights))), 6)

        best = max(product(WEIGHTS, repeat=len(levels)), key=likelihood)
        return replace(self, levels=levels, weights=best)

    def predict(self, state: Ints, action: Ints, step: Ints) -> Prediction:
        tallies = [level.at(state, action, step) for level in self.levels]
        chances = _backed_off(self.seen[step] / self.tried[action], tallies, self.weights)
        return Prediction(chances, tallies[-1][0] == 0)


def _backed_off(share: Floats, tallies: list[Tally], weights: Sequence[float]) -> Floats:
    """A level leaves out the steps of the next, which would otherwise count twice."""
    inner = [*tallies[1:], (np.zeros(1), np.zeros(1, np.int64))]
    for (counts, samples), (own, tries), weight in zip(tallies, inner, weights, strict=True):
        share = smoothed(counts - own, samples - tries, share, weight)
    return share
