"""Small changes to a cyclic automaton, for the search to try.

Each kind yields functions from a table of moves to a new one, so that several can be taken in turn.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeAlias

import numpy as np

from langrdp.core.arrays import Bools, Floats, Ints
from langrdp.core.kernels import kernel
from langrdp.learning.bayes import CONCENTRATION, log_rising
from langrdp.learning.cyclic import Fit

Edit: TypeAlias = Callable[[Ints], Ints]
PARTNERS = 4  # the most states that one is tried to be merged into


def merges(fit: Fit) -> Iterator[Edit]:
    """Make two states one, those that agree best on the next step first."""
    alphabet, n = fit.alphabet, len(fit.moves)
    traffic = np.zeros(fit.moves.shape, np.int64)
    np.put(traffic, fit.edges.keys, fit.edges.counts)
    steps = np.zeros((n, alphabet.n_events))
    np.put(steps, fit.counts.keys, fit.counts.counts)
    saved = 5 + np.count_nonzero(traffic, axis=1)  # about the most nats that a merge can save
    odds = _agreement(steps, alphabet.step_action, fit.sample.background.outcome_share, saved)
    partners = np.argsort(-odds, axis=1, kind="stable")[:, :PARTNERS]
    pairs = [(odds[gone, kept], kept, gone) for gone in range(n) for kept in partners[gone]]
    for agreement, kept, gone in sorted(pairs, reverse=True):
        if agreement > -np.inf:
            yield partial(_merge, kept, gone, traffic[gone] > traffic[kept])


def redirections(fit: Fit) -> Iterator[Edit]:
    """Send an edge to another state that its observation leads to."""
    sights = fit.alphabet.move_observation[fit.edges.keys % fit.alphabet.n_moves]
    options = {sight: np.unique(fit.targets[sights == sight]) for sight in np.unique(sights)}
    for edge in np.argsort(-fit.edges.counts, kind="stable"):
        for target in options[sights[edge]]:
            if target != fit.targets[edge]:
                yield partial(_redirect, fit.edges.keys[edge], target)


def splits(fit: Fit) -> Iterator[Edit]:
    """Give an edge a copy of its target, which keeps the loops that the target has."""
    shared = np.bincount(fit.targets)[fit.targets] > 1
    for edge in np.argsort(-fit.edges.counts, kind="stable"):
        if shared[edge]:
            yield partial(_split, fit.edges.keys[edge])


def triggers(fit: Fit) -> Iterator[Bools]:
    """What may be worth one bit of memory: an observation, or an edge."""
    for sight in range(len(fit.alphabet.observations)):
        yield np.broadcast_to(fit.alphabet.move_observation == sight, fit.moves.shape)
    for key in fit.edges.keys[np.argsort(-fit.edges.counts, kind="stable")]:
        trigger = np.zeros(fit.moves.shape, bool)
        trigger.flat[key] = True
        yield trigger


def resets(fit: Fit) -> list[Bools]:
    """What may clear such a bit: an action, or leaving a state."""
    alphabet = fit.alphabet
    action = np.full(alphabet.n_moves, -1)
    action[alphabet.step_move] = alphabet.step_action
    states = np.arange(len(fit.moves))[:, None]
    return [action == a for a in range(len(alphabet.actions))] + [states == q for q in states[1:]]


def with_bit(moves: Ints, rises: Bools, stays: Bools | bool) -> Ints:
    """Two copies of the automaton, with the edges on which the bit rises, and on which it stays."""
    n = np.int32(len(moves))
    return np.concatenate([moves + n * rises, moves + n * stays])


def _merge(kept: int, gone: int, busier: Bools, moves: Ints) -> Ints:
    merged = moves.copy()
    merged[kept, busier] = moves[gone, busier]
    merged[merged == gone] = kept
    return merged


def _redirect(key: int, target: int, moves: Ints) -> Ints:
    redirected = moves.copy()
    redirected.flat[key] = target
    return redirected


def _split(key: int, moves: Ints) -> Ints:
    target, copy = moves.flat[key], len(moves)
    split = np.concatenate([moves, moves[target, None]])
    split[copy, moves[target] == target] = split.flat[key] = copy
    return split


@kernel
def _agreement(steps: Floats, action: Ints, share: Floats, saved: Ints) -> Floats:
    """The log Bayes factor for each state's next steps coming from each earlier state.

    It is -inf where the disagreement outweighs what a merge could save.
    """
    odds, tries = np.full((len(steps), len(steps)), -np.inf), np.zeros((len(steps), action[-1] + 1))
    for state in range(len(steps)):
        for step, a in enumerate(action):
            tries[state, a] += steps[state, step]
    for gone in range(2, len(steps)):
        taken = np.flatnonzero(steps[gone, : len(action)])
        for kept in range(1, gone):
            total = 0.0
            for i, step in enumerate(taken):
                prior, n, a = CONCENTRATION * share[step], steps[gone, step], action[step]
                total += log_rising(prior + steps[kept, step], n) - log_rising(prior, n)
                if i + 1 == len(taken) or action[taken[i + 1]] != a:
                    total += log_rising(CONCENTRATION, tries[gone, a])
                    total -= log_rising(CONCENTRATION + tries[kept, a], tries[gone, a])
                    if total < -saved[gone]:
                        break
            else:
                odds[gone, kept] = total
    return odds
