"""Small automata by simulated annealing, for memories that no part of them gives away.

A counter modulo five predicts nothing until all its states are in place, so no edit leads there.
"""

from collections.abc import Iterator
from math import ceil, isqrt
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from langrdp.core.arrays import Floats, Ints
from langrdp.core.kernels import kernel, subkernel
from langrdp.episodes.keys import mix
from langrdp.learning.automata.constants import (
    ANNEALED_HISTORIES,
    ANNEALED_STATES,
    COOLING,
    NEIGHBOURS,
    NEW_STATE,
    PILOT_STEPS,
    TRIALS,
)
from langrdp.learning.automata.hypothesis import Hypothesis, Sample
from langrdp.learning.holdout import episodes_of, subsample
from langrdp.solving.mdp import INITIAL


class Histories(NamedTuple):
    """A prefix tree. Node 0 is the empty history, and a node comes after its parent."""

    parent: Ints
    event: Ints
    move: Ints
    at_risk: Ints  # 1 if some episode ended at its time
    times: Ints

    @classmethod
    def of(cls, sample: Sample) -> "Histories":
        """The busiest histories, and every event that followed them."""
        alphabet, episodes = sample.log.alphabet, episodes_of(subsample(sample, PILOT_STEPS))
        events, lengths = np.concatenate(episodes), list(map(len, episodes))
        starts = np.repeat(np.cumsum(lengths) - lengths, lengths)
        time = np.arange(len(events)) - starts
        hashes = mix((time * alphabet.n_events + events).astype(np.uint64))
        sums = np.cumsum(hashes)
        _, place, node, times = np.unique(sums - (sums - hashes)[starts], True, True, True)
        order = np.lexsort((time[place], -times))
        rank, place, times = 1 + np.argsort(order), place[order], times[order]
        parent = rank[node[place - 1]] * (time[place] > 0)
        # Endings that the last step or the time settles need no memory, not even a clock.
        at_risk = np.isin(time[place], time[events == alphabet.end_event])
        is_open = not np.isin(sample.base_rates.ending, (0, 1)).all()
        kept = (parent <= ANNEALED_HISTORIES) & (events[place] < alphabet.end_event + is_open)
        event, parent = events[place][kept], np.append(0, np.cumsum(kept))[parent[kept]]
        move = np.append(alphabet.event_move, 0)[event]
        # An unsigned index is not checked for wrapping round, which would double a trial's time.
        fields = parent, event, move, at_risk[kept] & is_open, times[kept]
        return cls(*(np.append(0, each).astype(np.uint32) for each in fields))


def annealed(fit: Hypothesis, effort: float, rng: np.random.Generator) -> Iterator[Ints]:
    """Rivals to a fit: a table of the most states that can be searched, and one of half as many."""
    alphabet, (least, most) = fit.alphabet, ANNEALED_STATES
    largest = min(isqrt(NEIGHBOURS // alphabet.first_move), most)
    if largest < max(least, len(fit.moves) - 1) or fit.is_certain:
        return
    tree, n_outcomes = Histories.of(fit.sample), np.bincount(alphabet.step_action)
    total = int(tree.times.sum())
    half_gamma = gammaln(np.arange(2 * total + alphabet.n_events + 2) / 2)

    def search(size: int, n: int) -> tuple[Ints, float]:
        moves = rng.integers(1, size + 1, (size + 1, alphabet.n_moves), np.uint8)
        source, move = np.divmod(np.arange(moves.size), alphabet.n_moves)
        edges = np.flatnonzero((source == INITIAL) == (move >= alphabet.first_move))
        trials = rng.choice(edges, n), rng.integers(1, size + 1, n)
        slack = np.sqrt(total) * np.geomspace(*COOLING, n) * rng.exponential(size=n)
        return _anneal(moves, *trials, slack, tree, n_outcomes, alphabet.n_events, half_gamma)

    _, memoryless = search(1, 1)
    for size in largest // 2, largest:
        moves, marginal = search(size, ceil(TRIALS * effort))
        if marginal > memoryless + NEW_STATE:
            yield moves.astype(np.int32)


@kernel
def _anneal(
    moves: Ints,
    edges: Ints,
    targets: Ints,
    slack: Floats,
    tree: Histories,
    n_outcomes: Ints,
    n_events: int,
    half_gamma: Floats,
) -> tuple[Ints, float]:
    """Redirect each edge in turn, and keep that unless it loses more nats than its slack."""
    parent, event, made, at_risk, times = tree
    state, counts = np.zeros(len(parent), np.uint8), np.zeros((len(moves), n_events, 2), np.int64)
    best, now, top = moves.copy(), -np.inf, -np.inf
    for trial in range(len(edges)):
        source, move = divmod(edges[trial], moves.shape[1])
        former, moves[source, move] = moves[source, move], targets[trial]
        counts[:] = 0
        for node in range(1, len(state)):
            before = state[parent[node]]
            counts[before, event[node], at_risk[node]] += times[node]
            state[node] = moves[before, made[node]]
        fit = _marginal(counts, n_outcomes, half_gamma)
        if fit < now - slack[trial]:
            moves[source, move] = former
            continue
        now = fit
        if fit > top:
            best, top = moves.copy(), fit
    return best, top


@subkernel
def _marginal(counts: Ints, n_outcomes: Ints, half_gamma: Floats) -> float:
    """Of each state's outcomes and endings, under Jeffreys's prior. `half_gamma` is ln Γ(n / 2)."""
    total = 0.0
    for state in range(1, len(counts)):
        step, going, ended = 0, 0, counts[state, -2, 1]
        for size in n_outcomes:  # steps are numbered by their actions
            tries = 0
            for _ in range(size):
                n = counts[state, step, 0] + counts[state, step, 1]
                total += half_gamma[1 + 2 * n] - half_gamma[1]
                step, tries, going = step + 1, tries + n, going + counts[state, step, 1]
            total += half_gamma[size] - half_gamma[size + 2 * tries]
        total += half_gamma[1 + 2 * going] + half_gamma[1 + 2 * ended] - 2 * half_gamma[1]
        total -= half_gamma[2 + 2 * (going + ended)]
    return total
