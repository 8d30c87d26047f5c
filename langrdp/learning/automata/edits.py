"""Small changes to a cyclic automaton, for the search to try.

Each kind yields functions from a table of moves to a new one, so that several can be taken in turn.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_array

from langrdp.core.arrays import Bools, Floats, Ints
from langrdp.core.dirichlet import log_marginal
from langrdp.core.kernels import kernel
from langrdp.learning.automata.constants import CONCENTRATIONS, NEW_STATE, PARTNERS
from langrdp.learning.automata.hypothesis import Hypothesis
from langrdp.learning.fitting.offers import actions_differ

Edit: TypeAlias = Callable[[Ints], Ints]


def merges(fit: Hypothesis) -> Iterator[Edit]:
    """Make two states one, those that agree best on the next step and state first."""
    alphabet, n = fit.alphabet, len(fit.moves)
    traffic = np.zeros(fit.moves.shape, np.int64)
    np.put(traffic, fit.edges.keys, fit.edges.counts)
    steps = np.zeros((n, alphabet.n_events))
    np.put(steps, fit.counts.keys, fit.counts.counts)
    censored = fit.scorer.base_rates.censored
    steps[:, censored[censored >= 0]] = 0
    # About the most nats that a merge can save.
    saved = int(NEW_STATE) + 1 + np.count_nonzero(traffic, axis=1)
    log_odds = _agreement(steps, alphabet.step_action, fit.scorer.base_rates.outcome_share, saved)
    source, move = np.divmod(fit.edges.keys, alphabet.n_moves)
    leads = csr_array((np.ones(len(move)), (source, move * n + fit.targets)), (n, traffic.size))
    log_odds += np.log(n) * (leads @ leads.T).toarray()  # for each move that leads to one place
    partners = np.argsort(-log_odds, axis=1, kind="stable")[:, :PARTNERS]
    pairs = [(log_odds[gone, kept], kept, gone) for gone in range(n) for kept in partners[gone]]
    for agreement, kept, gone in sorted(pairs, reverse=True):
        if agreement > -np.inf:
            yield partial(_merge, kept, gone, traffic[gone] > traffic[kept])


def redirections(fit: Hypothesis) -> Iterator[Edit]:
    """Send an edge to another state that its observation leads to."""
    observations = fit.alphabet.move_observation[fit.edges.keys % fit.alphabet.n_moves]
    options = {
        observation: np.unique(fit.targets[observations == observation])
        for observation in np.unique(observations)
    }
    for edge in np.argsort(-fit.edges.counts, kind="stable"):
        for target in options[observations[edge]]:
            if target != fit.targets[edge]:
                yield partial(_redirect, fit.edges.keys[edge], target)


def splits(fit: Hypothesis) -> Iterator[Edit]:
    """Give an edge a copy of its target, which keeps the loops that the target has."""
    shared = np.bincount(fit.targets)[fit.targets] > 1
    for edge in np.argsort(-fit.edges.counts, kind="stable"):
        if shared[edge]:
            yield partial(_split, fit.edges.keys[edge])


def bits(fit: Hypothesis) -> Iterator[Edit]:
    """Remember one more thing, such as a key that was taken, in a second copy of the automaton.

    An observation or an edge raises the bit. It then stays up, or until that comes again, or
    until some action is taken, or until some state is left. In a deterministic system an action
    may raise it too, as a protocol's commands set its flags.
    """
    alphabet, (n_states, n_moves) = fit.alphabet, fit.moves.shape
    action = np.full(n_moves, -1)
    action[alphabet.step_move] = alphabet.step_action
    resets = [action == a for a in range(len(alphabet.actions))]
    resets += [np.arange(n_states)[:, None] == state for state in range(1, n_states)]
    observations = (alphabet.move_observation == o for o in range(len(alphabet.observations)))
    places = np.arange(fit.moves.size).reshape(fit.moves.shape)
    edges = (places == key for key in fit.edges.keys[np.argsort(-fit.edges.counts, kind="stable")])
    commands = resets[: len(alphabet.actions)] if fit.scorer.contradiction else []
    for rises in chain(commands, observations, edges):
        for stays in chain([True, ~rises], (rises | ~reset for reset in resets)):
            yield partial(_with_bit, rises, stays)


def _with_bit(rises: Bools, stays: Bools | bool, moves: Ints) -> Ints:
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
    log_odds = np.full((len(steps), len(steps)), -np.inf)
    tries = np.zeros((len(steps), action[-1] + 1))
    alpha = CONCENTRATIONS[1]  # this only ranks the merges, so the middling one will do
    for state in range(len(steps)):
        for step, a in enumerate(action):
            tries[state, a] += steps[state, step]
    counts, alone, together = np.empty(len(action)), np.empty(len(action)), np.empty(len(action))
    for gone in range(2, len(steps)):
        taken = np.flatnonzero(steps[gone, : len(action)])
        for kept in range(1, gone):
            if actions_differ(tries[gone], tries[kept]) > NEW_STATE:
                continue
            total, first = 0.0, 0
            for i in range(len(taken)):
                step, a = taken[i], action[taken[i]]
                counts[i], alone[i], weight = steps[gone, step], share[step], alpha + tries[kept, a]
                together[i] = (alpha * share[step] + steps[kept, step]) / weight
                if i + 1 == len(taken) or action[taken[i + 1]] != a:
                    total += log_marginal(counts, together, weight, first, i + 1)
                    total -= log_marginal(counts, alone, alpha, first, i + 1)
                    first = i + 1
                    if total < -saved[gone]:
                        break
            else:
                log_odds[gone, kept] = total
    return log_odds
