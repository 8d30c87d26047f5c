"""A search for automata that stay put except on a few events."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from math import log, log1p
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.dirichlet import rising_table, tabulated_marginal
from langrdp.core.kernels import kernel
from langrdp.learning.factored.events import Events
from langrdp.learning.factored.stages.edits import FREE, Arcs, edits
from langrdp.learning.factored.stages.prior import StagePrior
from langrdp.learning.factored.stages.runs import Queries, closed, stage_counts
from langrdp.learning.factored.trees.contexts import Contexts
from langrdp.learning.search.editing import Neighbourhood, improve

KEPT = 16  # events that join the search when it stalls
PATIENCE = 3  # rounds without a better automaton
OVERHEAD = 50_000  # the work of one edit, beside that of its events
PRIOR = 0.25  # of each outcome. A cheap score only ranks automata: the tree judges the best.


class Found(NamedTuple):
    score: float  # the gain, less the cost
    gain: float
    arcs: Arcs


class _Scoring(NamedTuple):
    first_cell: Ints  # of each context, which has a cell for each of its outcomes
    rising: Floats  # the `rising_table` of `PRIOR`
    spread: Floats  # and that of each context's concentration
    undivided: Floats  # each context's score as it is


@dataclass
class StageSearch:
    events: Events
    budget: float  # in words and queries that are read

    def best(self, contexts: Contexts, column: int, start: Arcs = ()) -> Found:
        """Events of one column or of a mark's are always tried, and others after a stall."""
        prior = StagePrior(self.events, contexts.positions)
        tried = partial(self._tried, *self._prepared(contexts, column), prior)
        every = np.arange(len(self.events))
        active = {e for e, tests in enumerate(self.events.tests) if len(tests) == 1}
        active |= {event for _, event, _ in start}
        sets = self.events.column_set
        active |= set(np.flatnonzero(np.isin(sets, sets[prior.marks])).tolist())
        # A reward machine most often starts afresh where it pays.
        resets = [((0, FREE, 1), (1, mark, 0)) for mark in prior.marks]

        def with_active_events(top: Found) -> list[Found]:
            options = [*edits(top.arcs), *resets * (not top.arcs or top.arcs == start)]
            return tried(options, np.array(sorted(active), np.int64))

        def with_any_event(top: Found) -> list[Found]:
            if len(active) == len(every):
                return []
            found = tried(edits(top.arcs), every)
            active.update(event for each in found[:KEPT] for _, event, _ in each.arcs)
            return [*found, *with_active_events(found[0])] if found else []

        top = next(iter(tried([start], every)), Found(-np.inf, 0.0, ()))
        narrow = Neighbourhood[Found](with_active_events, PATIENCE)
        return improve(top, narrow, Neighbourhood(with_any_event))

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
        kept = max(2, KEPT // max(len(options), 1))  # events for each
        for option in takewhile(lambda _: self.budget > 0, options):
            choices, counts, work = stage_counts(self.events, queries, option, events)
            gains = _gains(counts, scoring)
            self.budget -= work + counts.size + OVERHEAD
            for i in np.argsort(prior.event_costs[choices] - gains, kind="stable")[:kept].tolist():
                if gains[i] > 0 and (arcs := closed(option, int(choices[i]))) not in found:
                    found[arcs] = Found(gains[i] - prior.cost(arcs), gains[i], arcs)
            # Automata that gain the same are all but surely the same to these steps.
        cheapest = {round(each.gain, 6): each for each in sorted(found.values())}
        return sorted(cheapest.values(), reverse=True)

    def _prepared(self, contexts: Contexts, column: int) -> tuple[Queries, _Scoring]:
        sample = self.events.sample
        width, sizes = sample.form.size(column), np.diff(contexts.bounds)
        keys = contexts.group * width + sample.rows[contexts.positions, column]
        keys, cells, counts = np.unique(keys, return_inverse=True, return_counts=True)
        first_cell = np.searchsorted(keys // width, np.arange(len(contexts.bounds)))
        rising, spread = (rising_table(PRIOR * n, sizes.max()) for n in (1, np.diff(first_cell)))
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
            score, cells = -undivided[context], (first_cell[context], first_cell[context + 1])
            for stage in range(counts.shape[1]):
                score += tabulated_marginal(
                    counts[automaton, stage], rising, spread[context], *cells
                )
            gains[automaton] += np.logaddexp(log1p(-depends), log(depends) + score)
    return gains
