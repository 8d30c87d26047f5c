"""What every logged success had done first, though the log cannot show that it is needed.

A log of mostly successful episodes has few failures to show what success takes. So its successes
are set beside those of an *imitation*, which acts as the log does in each state of the model. If
the imitation often succeeds without something, and the log never does, whoever acted in the log
was remembering it. It then joins the memory, and the reward without it is left unknown.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.kernels import kernel
from langrdp.counting.stream import Stream
from langrdp.learning.factored.events import Events
from langrdp.learning.factored.sample import ColumnSample
from langrdp.learning.factored.search import ForestSearch, Proposal
from langrdp.learning.factored.stages.edits import FREE, Arcs, edits
from langrdp.learning.factored.stages.prior import StagePrior
from langrdp.learning.factored.stages.runs import Queries, closed, stage_counts, term_of
from langrdp.learning.factored.trees.growing import insisting
from langrdp.model.registers.registers import memory_of_terms
from langrdp.model.trees.features import Feature
from langrdp.patterns.memories import MemoryTerm

MOST_ADDED = 4
RARE = 0.25  # of the steps: a reward that is commoner than this is no success to be worked for


def add_behavioural(search: ForestSearch, most_states: float) -> list[MemoryTerm]:
    sample, added = search.sample, list[MemoryTerm]()
    form, is_success = sample.form, np.isin(np.arange(len(sample.rows)), _successes(sample))
    for _ in range(MOST_ADDED):
        if not (found := _clearest(search)):
            break
        memories = [*(term for term in search.used if term != found.replaces), *found.terms]
        if memory_of_terms(form, memories).n_states > most_states:
            break
        search.adopt(found)
        added = [*(term for term in added if term != found.replaces), *found.terms]
        for term in added:
            grown = search.grown[form.reward]
            search.grown[form.reward] = insisting(sample, grown, Feature(term), is_success)
    return added


def _clearest(search: ForestSearch) -> Proposal | None:
    logged = search.head
    n_logged = len(_successes(logged))
    if not 0 < n_logged < RARE * len(logged.rows):
        return None
    if not search.is_steered:
        return None
    state = list(search.bearing.readings)
    both = _beside_imitation(logged, state)
    positions = _successes(both)
    if len(positions) == n_logged:
        return None
    events = Events.of(both, search.column_sets)
    prior, every = StagePrior(events, positions), np.arange(len(events))
    queries = Queries.of(both, positions, 1 * (positions >= len(logged.rows)))

    options: list[tuple[Arcs, MemoryTerm | None, float]] = [(((0, FREE, 1),), None, 0.0)]
    options += [(((0, FREE, 1), (1, mark, 0)), None, 0.0) for mark in prior.marks]
    for term, old in search.found.items():
        if term in state and (arcs := events.numbered(old.arcs)):
            options += [(edit, term, prior.cost(arcs)) for edit in edits(arcs)]
    found = []
    for arcs, replaced, refund in options:
        choices, counts, _ = stage_counts(events, queries, arcs, every)
        evidence = _evidence(counts)
        best = int(np.argmax(evidence - prior.event_costs[choices]))
        if evidence[best] > 0:
            arcs = closed(arcs, int(choices[best]))
            found.append((evidence[best] - prior.cost(arcs) + refund, arcs, replaced))
    for net, arcs, replaced in sorted(found, key=lambda each: -each[0])[:MOST_ADDED]:
        term = term_of(events, arcs)
        if net > 0 and term not in state and search.loses_nothing(term, replaced):
            return Proposal((term,), 0.0, events.named(arcs), replaced)
    return None


def _evidence(counts: Ints) -> Floats:
    """The log Bayes factor for the log's successes avoiding the stages that they were never in."""
    logged, imitated = counts[..., 0], counts[..., 1]
    n, m = logged[0].sum(), imitated[0].sum()
    astray = (imitated * (logged == 0)).sum(axis=1)
    # That so many successes, and no logged one among them, would be there by chance.
    return np.asarray(astray * np.log1p(n / m) - np.log1p(astray))


def _successes(sample: ColumnSample) -> Ints:
    return np.flatnonzero(
        sample.rows[:, sample.form.reward] == sample.form.size(sample.form.reward) - 1
    )


def _beside_imitation(logged: ColumnSample, state: list[MemoryTerm]) -> ColumnSample:
    """The log, and then as many episodes in which each step is a logged one of the same state."""
    events, bounds, none = logged.stream
    readings, alphabet = logged.readings(state)[1], logged.form.alphabet
    states = np.zeros(len(events), np.int64)
    for values in readings:
        states = np.unique(states * (values.max() + 1) + values, return_inverse=True)[1]
    steps = np.flatnonzero(events < alphabet.first_event)
    steps = steps[np.argsort(states[steps], kind="stable")]
    firsts = np.searchsorted(states[steps], np.arange(states.max() + 2))
    dice = np.random.default_rng(0).random((len(bounds) - 1) * 64 + 2 * len(events))
    longest = int(np.diff(bounds).max())
    more = _imitate(events, bounds[:-1], states, steps, firsts, dice, longest, alphabet.end_event)
    stops = len(events) + 1 + np.flatnonzero(more >= alphabet.end_event)
    both = Stream(np.append(events, more), np.append(bounds, stops), none)
    return replace(logged, stream=both, buckets=np.pad(logged.buckets, (0, len(stops))))


@kernel
def _imitate(
    events: Ints,
    begins: Ints,
    states: Ints,
    steps: Ints,
    firsts: Ints,
    dice: Floats,
    longest: int,
    end_event: int,
) -> Ints:
    imitated, n = np.empty(len(dice), np.int32), 0
    for at in begins:
        if n + longest > len(dice):
            break
        for _ in range(longest - 1):
            imitated[n], n = events[at], n + 1
            low, high = firsts[states[at + 1]], firsts[states[at + 1] + 1]
            if events[at + 1] == end_event or low == high:
                break
            at = steps[low + int(dice[n] * (high - low))]
        imitated[n], n = end_event + 1, n + 1
    return imitated[:n]
