"""What every logged success had done first, though the log cannot show that it is needed.

A log of mostly successful episodes has few failures to show what success takes. So its successes
are set beside those of an *imitation*, which acts as the log does in each state of the model. If
the imitation often succeeds without something, and the log never does, whoever acted in the log
was remembering it. It then joins the memory, and the reward without it is left unknown.
"""

from __future__ import annotations

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.kernels import kernel
from langrdp.counting.stream import Stream
from langrdp.learning.factored.events import Events
from langrdp.learning.factored.growing import Grown, Node, divide
from langrdp.learning.factored.sample import Sample
from langrdp.learning.factored.search import ForestSearch, Proposal
from langrdp.learning.factored.stage_edits import FREE, Arcs, edits
from langrdp.learning.factored.stage_prior import StagePrior
from langrdp.learning.factored.stage_runs import Queries, closed, stage_counts, term_of
from langrdp.model.factored.features import Feature
from langrdp.model.factored.memory import FactoredMemory
from langrdp.patterns.memories import MemoryTerm

MOST_HABITS = 4
RARE = 0.25  # of the steps: a reward that is commoner than this is no success to be worked for


def add_habits(search: ForestSearch, most_states: float) -> list[MemoryTerm]:
    form, habits = search.sample.form, list[MemoryTerm]()
    for _ in range(MOST_HABITS):
        if not (habit := _clearest(search)):
            break
        memories = [*(term for term in search.used if term != habit.replaces), habit.term]
        if FactoredMemory(form, tuple(memories)).n_states > most_states:
            break
        search.adopt(habit)
        habits = [*(term for term in habits if term != habit.replaces), habit.term]
        for term in habits:
            _insist(search.sample, search.grown[form.reward], term)
    return habits


def _clearest(search: ForestSearch) -> Proposal | None:
    logged = search.head
    n_logged = len(_successes(logged))
    if not 0 < n_logged < RARE * len(logged.rows):
        return None
    if not search.is_steered:
        return None
    state = search.bearing
    both = _beside_imitation(logged, list(state.terms))
    positions = _successes(both)
    if len(positions) == n_logged:
        return None
    events = Events.of(both, search.column_sets)
    prior, every = StagePrior(events, positions), np.arange(len(events))
    queries = Queries.of(both, positions, 1 * (positions >= len(logged.rows)))

    options: list[tuple[Arcs, MemoryTerm | None, float]] = [(((0, FREE, 1),), None, 0.0)]
    options += [(((0, FREE, 1), (1, mark, 0)), None, 0.0) for mark in prior.marks]
    for old in search.found.values():
        if old.term in state.terms and (arcs := events.numbered(old.arcs)):
            options += [(edit, old.term, prior.cost(arcs)) for edit in edits(arcs)]

    found = []
    for arcs, replaced, refund in options:
        choices, counts, _ = stage_counts(events, queries, arcs, every)
        evidence = _evidence(counts)
        best = int(np.argmax(evidence - prior.event_costs[choices]))
        if evidence[best] > 0:
            arcs = closed(arcs, int(choices[best]))
            found.append((evidence[best] - prior.cost(arcs) + refund, arcs, replaced))
    for net, arcs, replaced in sorted(found, key=lambda each: -each[0])[:MOST_HABITS]:
        term = term_of(events, arcs)
        if net > 0 and term not in state.terms and search.loses_nothing(term, replaced):
            return Proposal(term, 0.0, events.named(arcs), replaced)
    return None


def _evidence(counts: Ints) -> Floats:
    """The log Bayes factor for the log's successes avoiding the stages that they were never in."""
    logged, imitated = counts[..., 0], counts[..., 1]
    n, m = logged[0].sum(), imitated[0].sum()
    astray = (imitated * (logged == 0)).sum(axis=1)
    # That so many successes, and no logged one among them, would be there by chance.
    return np.asarray(astray * np.log1p(n / m) - np.log1p(astray))


def _successes(sample: Sample) -> Ints:
    return np.flatnonzero(sample.rows[:, sample.form.reward] == sample.form.size(-3) - 1)


def _beside_imitation(logged: Sample, state: list[MemoryTerm]) -> Sample:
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
    return Sample(logged.compiler, Stream(np.append(events, more), np.append(bounds, stops), none))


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


def _insist(sample: Sample, grown: Grown, term: MemoryTerm) -> None:
    """Split each leaf that has a success by a memory, whatever that gains."""
    success, feature = np.zeros(len(sample.rows), bool), Feature(term)
    success[_successes(sample)] = True

    def visit(node: Node) -> None:
        if node.feature is None and success[node.positions].any():
            divide(sample, grown.column, node, feature)
        elif node.feature != feature:
            for child in node.children:
                visit(child)

    visit(grown.root)
