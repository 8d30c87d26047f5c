"""Small automata by simulated annealing, for memories that no part of them gives away.

A counter modulo five predicts nothing until all its states are in place, so no edit leads there.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import ceil, isqrt
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.dirichlet import dependence, rising_table, tabulated_marginal
from langrdp.core.kernels import kernel, subkernel
from langrdp.learning.automata.constants import (
    ANNEALED_HISTORIES,
    ANNEALED_STATES,
    COOLING,
    NEIGHBOURS,
    NEW_STATE,
    PILOT_STEPS,
    TRIALS,
)
from langrdp.learning.automata.hypothesis import Hypothesis, Scorer
from langrdp.learning.sample import Sample, history_hashes
from langrdp.solving.mdp import INITIAL


class Histories(NamedTuple):
    """A prefix tree. Node 0 is the empty history, and a node comes after its parent."""

    parent: Ints
    event: Ints
    move: Ints
    at_risk: Ints  # its `times`, if some episode ended at its time
    times: Ints

    @classmethod
    def of(cls, scorer: Scorer) -> "Histories":
        """The busiest histories, and every event that followed them."""
        alphabet, log = scorer.log.alphabet, Sample.of(scorer, PILOT_STEPS).stream
        events, time = log.events, log.times()
        _, place, node, times = np.unique(history_hashes(log), True, True, True)
        order = np.lexsort((time[place], -times))
        rank, place, times = 1 + np.argsort(order), place[order], times[order]
        parent = rank[node[place - 1]] * (time[place] > 0)

        at_risk = np.isin(time[place], time[events == alphabet.end_event])
        is_open = not scorer.base_rates.settles_endings
        kept = (parent <= ANNEALED_HISTORIES) & (events[place] < alphabet.end_event + is_open)
        event, parent = events[place][kept], np.append(0, np.cumsum(kept))[parent[kept]]
        move = np.append(alphabet.event_move, 0)[event]
        # An unsigned index is not checked for wrapping round, which would double a trial's time.
        fields = parent, event, move, (times * at_risk * is_open)[kept], times[kept]
        return cls(*(np.append(0, each).astype(np.uint32) for each in fields))


@dataclass
class Annealer:
    scorer: Scorer
    effort: float

    def tables(self, fit: Hypothesis) -> Iterator[Ints]:
        """Rivals to a fit: one of the most states that can be searched, and one of half as many."""
        least, most = ANNEALED_STATES
        largest = min(isqrt(NEIGHBOURS // fit.alphabet.first_move), most)
        if largest < max(least, len(fit.moves) - 1):
            return
        # States that only the endings show are too faint for this test.
        if self.scorer.base_rates.settles_endings and not self._refutes(fit):
            return
        _, memoryless = self._search(1, 1)
        for size in largest // 2, largest:
            moves, marginal = self._search(size, ceil(TRIALS * self.effort))
            if marginal > memoryless + NEW_STATE:
                yield moves.astype(np.int32)

    def _refutes(self, fit: Hypothesis) -> bool:
        """Whether the histories that recur say more of what follows than the fit's states do."""
        tree = self._problem[0]
        parent, event = tree.parent[1:].astype(np.int64), tree.event[1:].astype(np.int64)
        state = _states(fit.moves, tree)[parent]
        action = np.append(fit.alphabet.step_action, [0] * fit.alphabet.n_events)[event]
        choice = state * fit.alphabet.n_events + action
        order = np.lexsort((parent, choice))
        cells = (each[order] for each in (choice, parent, event, tree.times[1:].astype(np.int64)))
        return dependence(*cells) > NEW_STATE

    @cached_property
    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(0)

    @cached_property
    def _problem(self) -> tuple[Histories, Ints, Floats]:
        """The histories; where each action's steps begin; and Jeffreys's prior, tabulated."""
        tree = Histories.of(self.scorer)
        n_outcomes = np.bincount(self.scorer.log.alphabet.step_action)
        rising = rising_table(np.append([0.5, 1], n_outcomes / 2), int(tree.times.sum()))
        return tree, np.append(0, np.cumsum(n_outcomes)), rising

    def _search(self, size: int, n: int) -> tuple[Ints, float]:
        alphabet, rng, (tree, bounds, rising) = self.scorer.log.alphabet, self._rng, self._problem
        moves = rng.integers(1, size + 1, (size + 1, alphabet.n_moves), np.uint8)
        source, move = np.divmod(np.arange(moves.size), alphabet.n_moves)
        edges = np.flatnonzero((source == INITIAL) == (move >= alphabet.first_move))
        trials = rng.choice(edges, n), rng.integers(1, size + 1, n)
        slack = np.sqrt(tree.times.sum()) * np.geomspace(*COOLING, n) * rng.exponential(size=n)
        return _anneal(moves, *trials, slack, tree, alphabet.n_events, bounds, rising)


def _states(moves: Ints, tree: Histories) -> Ints:
    """After each history."""
    states, table = [INITIAL], moves.tolist()
    for parent, move in zip(tree.parent[1:].tolist(), tree.move[1:].tolist(), strict=True):
        states.append(table[states[parent]][move])
    return np.array(states)


@kernel
def _anneal(
    moves: Ints,
    edges: Ints,
    targets: Ints,
    slack: Floats,
    tree: Histories,
    n_events: int,
    bounds: Ints,
    rising: Floats,
) -> tuple[Ints, float]:
    """Redirect each edge in turn, and keep that unless it loses more nats than its slack."""
    parent, event, made, at_risk, times = tree
    state, counts = np.zeros(len(parent), np.uint8), np.zeros((len(moves), n_events), np.int64)
    fates = np.zeros((len(moves), 2), np.int64)  # going on, and ending
    best, now, top = moves.copy(), -np.inf, -np.inf
    for trial in range(len(edges)):
        source, move = divmod(edges[trial], moves.shape[1])
        former, moves[source, move] = moves[source, move], targets[trial]
        counts[:] = fates[:] = 0
        for node in range(1, len(state)):
            before = state[parent[node]]
            counts[before, event[node]] += times[node]
            fates[before, np.uint8(event[node] == n_events - 2)] += at_risk[node]
            state[node] = moves[before, made[node]]
        fit = _marginal(counts, fates, bounds, rising)
        if fit < now - slack[trial]:
            moves[source, move] = former
            continue
        now = fit
        if fit > top:
            best, top = moves.copy(), fit
    return best, top


@subkernel
def _marginal(counts: Ints, fates: Ints, bounds: Ints, rising: Floats) -> float:
    """Of each state's outcomes and endings."""
    total, each = 0.0, rising[0]
    for state in range(1, len(counts)):
        total += tabulated_marginal(fates[state], each, rising[1], 0, 2)
        for a in range(len(bounds) - 1):
            total += tabulated_marginal(
                counts[state], each, rising[2 + a], bounds[a], bounds[a + 1]
            )
    return total
