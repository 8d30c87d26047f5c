"""A beam search for automata that stay put except on a few events."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from math import log, log1p
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from langrdp.core.arrays import Floats, Ints
from langrdp.core.kernels import kernel
from langrdp.learning.factored.contexts import Contexts
from langrdp.learning.factored.events import Events
from langrdp.learning.factored.stage_edits import FREE, Arcs, edits
from langrdp.learning.factored.stage_prior import StagePrior
from langrdp.learning.factored.stage_runs import Queries, closed, stage_counts

BEAM = 6
PATIENCE = 3  # rounds without a better automaton
OVERHEAD = 50_000  # the work of one edit, beside that of its events
PRIOR = 0.25  # of each outcome. A cheap score only ranks automata: the tree judges the best.


class Found(NamedTuple):
    net: float  # the gain, less the cost
    gain: float
    arcs: Arcs


class _Scoring(NamedTuple):
    first_cell: Ints  # of each context, which has a cell for each of its outcomes
    rising: Floats  # ln Γ(PRIOR + n) − ln Γ(PRIOR)
    spread: Floats  # the same for PRIOR × outcomes, by context and n
    undivided: Floats  # each context's score as it is


@dataclass
class StageSearch:
    events: Events
    budget: float  # in words and queries that are read
    patience: int = PATIENCE  # while no automaton pays at all

    def best(self, contexts: Contexts, column: int, start: Arcs = ()) -> Found:
        """Events of one column or of a mark's are always tried, and others after a stall."""
        prior = StagePrior(self.events, contexts.positions)
        tried = partial(self._tried, *self._prepared(contexts, column), prior)
        every = np.arange(len(self.events))
        active = {e for e, tests in enumerate(self.events.tests) if len(tests) == 1}
        active |= {event for _, event, _ in start}
        sets = self.events.column_set
        active |= set(np.flatnonzero(np.isin(sets, sets[prior.marks])).tolist())
        top = next(iter(tried([start], every)), Found(-np.inf, 0.0, ()))
        beam, expanded, stale, widened = [top], set[float](), 0, set[Arcs]()
        while self.budget > 0:
            if stale >= (PATIENCE if top.net > 0 else self.patience) or not beam:
                if top.arcs in widened or len(active) == len(every):
                    break
                widened.add(top.arcs)
                found = tried(edits(top.arcs), every)
                active |= {event for each in found[: 3 * BEAM] for _, event, _ in each.arcs}
                stale = (PATIENCE if top.net > 0 else self.patience) - 1
            else:
                options = [edit for each in beam for edit in edits(each.arcs)]
                if not expanded:  # a reward machine most often starts afresh where it pays
                    options += [((0, FREE, 1), (1, mark, 0)) for mark in prior.marks]
                found = tried(options, np.array(sorted(active), np.int64))
                expanded |= {round(each.net, 6) for each in beam}
                stale += 1
            # Automata that gain the same are all but surely the same to these steps.
            cheapest = {round(each.gain, 6): each for each in reversed(found) if each.gain > 0}
            fresh = (each for each in cheapest.values() if round(each.net, 6) not in expanded)
            beam = sorted(fresh, reverse=True)[:BEAM]
            if beam and beam[0].net > top.net + 1e-6:
                top, stale = beam[0], 0
        return top

    def _tried(
        self,
        queries: Queries,
        scoring: _Scoring,
        prior: StagePrior,
        options: Iterable[Arcs],
        events: Ints,
    ) -> list[Found]:
        """Each option, with the events that suit it best; the best first."""
        found: dict[Arcs, Found] = {}
        options = list(dict.fromkeys(options))
        kept = max(2, 2 * BEAM // max(len(options), 1))  # events for each
        for option in options:
            choices, counts, work = stage_counts(self.events, queries, option, events)
            gains = _gains(counts, scoring)
            self.budget -= work + counts.size + OVERHEAD
            for i in np.argsort(prior.event_costs[choices] - gains, kind="stable")[:kept].tolist():
                if gains[i] > 0 and (arcs := closed(option, int(choices[i]))) not in found:
                    found[arcs] = Found(gains[i] - prior.cost(arcs), gains[i], arcs)
            if self.budget <= 0:
                break
        return sorted(found.values(), reverse=True)

    def _prepared(self, contexts: Contexts, column: int) -> tuple[Queries, _Scoring]:
        sample = self.events.sample
        width, sizes = sample.form.size(column), np.diff(contexts.bounds)
        keys = contexts.group * width + sample.rows[contexts.positions, column]
        keys, cells, counts = np.unique(keys, return_inverse=True, return_counts=True)
        first_cell = np.searchsorted(keys // width, np.arange(len(contexts.bounds)))
        n, total = np.arange(sizes.max() + 1), PRIOR * np.diff(first_cell)[:, None]
        rising, spread = gammaln(PRIOR + n) - gammaln(PRIOR), gammaln(total + n) - gammaln(total)
        undivided = np.add.reduceat(rising[counts], first_cell[:-1])
        undivided -= spread[np.arange(len(sizes)), sizes]
        queries = Queries.of(sample, contexts.positions, cells)
        return queries, _Scoring(first_cell, rising, spread, undivided)


@kernel
def _gains(counts: Ints, scoring: _Scoring) -> Floats:
    """What knowing the stage gains, from the counts by automaton, stage and cell."""
    first_cell, rising, spread, undivided = scoring
    gains = np.zeros(len(counts))
    depends = 1 / (1 + np.sqrt(len(undivided)))  # the prior that a context depends on the stage
    for automaton in range(len(counts)):
        for context in range(len(undivided)):
            score = -undivided[context]
            for stage in range(counts.shape[1]):
                n = 0
                for cell in range(first_cell[context], first_cell[context + 1]):
                    n += counts[automaton, stage, cell]
                    score += rising[counts[automaton, stage, cell]]
                score -= spread[context, n]
            gains[automaton] += np.logaddexp(log1p(-depends), log(depends) + score)
    return gains
