"""How probable a cyclic automaton is, given the log: what the search climbs."""

from math import exp, lgamma, log
from typing import NamedTuple

import numpy as np

from langrdp.core.alphabet import Alphabet
from langrdp.core.arrays import Floats, Ints
from langrdp.core.kernels import kernel
from langrdp.learning.bayes import log_absence, log_rising
from langrdp.metric.tables import Table

CONCENTRATIONS = (0.03, 1.0, 6.0)  # outcomes that are all but certain, sparse, or spread out
NOVELTIES = (0.1, 0.4, 1.5, 6.0, 30.0)
OWN_ENDING = 8.0


class Background(NamedTuple):
    """What the log looks like to a model with no memory."""

    action: Ints  # of each step
    outcome_share: Floats  # of each step, among those with its action
    action_share: Floats
    move: Ints  # of each event before the endings
    sight: Ints  # the observation of each move
    ending: float

    @classmethod
    def of(cls, alphabet: Alphabet, events: Ints) -> "Background":
        """From the number of times that each event happened."""
        steps, action = events[: alphabet.first_event] + 0.5, alphabet.step_action
        actions = np.bincount(action, steps)
        return cls(
            action,
            steps / actions[action],
            actions / actions.sum(),
            alphabet.event_move,
            alphabet.move_observation,
            float(events[alphabet.end_event] / steps.sum()),
        )


def log_posterior(automaton: Ints, counts: Table, background: Background, weight: float) -> float:
    return _outcomes(
        counts.keys, counts.counts, automaton.shape[1], *background
    ) + weight * _wiring(counts.keys, automaton, background.move, background.sight)


@kernel
def _outcomes(
    keys: Ints,
    counts: Ints,
    n_events: int,
    action: Ints,
    outcome_share: Floats,
    action_share: Floats,
    move: Ints,
    sight: Ints,
    ending: float,
) -> float:
    """The likelihood of what followed each action, with every state's probabilities summed out."""
    fits, n, total = np.zeros((len(keys), len(CONCENTRATIONS))), 0, 0.0
    tries, i = np.zeros(len(action_share)), 0
    while i < len(keys):
        first, ended = keys[i] // n_events * n_events, 0.0
        tries[:] = 0
        while i < len(keys) and keys[i] < first + n_events:
            event = keys[i] - first
            if event < len(action):
                n += tries[action[event]] == 0
                tries[action[event]] += counts[i]
                for k, alpha in enumerate(CONCENTRATIONS):
                    fits[n - 1, k] += log_rising(alpha * outcome_share[event], counts[i])
            ended += counts[i] * (event == len(move))
            i += 1
        went_on, choice = tries.sum(), n - np.count_nonzero(tries)
        for a, tried in enumerate(tries):
            if tried == 0:
                total += log_absence(went_on * action_share[a])
                continue
            for k, alpha in enumerate(CONCENTRATIONS):
                fits[choice, k] -= log_rising(alpha, tried)
            choice += 1
        if ending > 0:
            own = log_rising(0.5, ended) + log_rising(0.5, went_on) - lgamma(1 + ended + went_on)
            total += max(ended * log(ending) + went_on * log(1 - ending), own - OWN_ENDING)
    return total + _mixture(fits[:n])


@kernel
def _mixture(fits: Floats) -> float:
    """The log-likelihood of rows that each come from one column, with the weights fitted by EM."""
    total, kinds = 0.0, fits.shape[1]
    for row in fits:
        top = row.max()
        total += top
        for k in range(kinds):
            row[k] = exp(row[k] - top)
    weights, chances = np.full(kinds, 1 / kinds), np.empty(len(fits))
    for _ in range(8):
        members = np.full(kinds, 0.5)
        for i, row in enumerate(fits):
            chances[i] = 0
            for k in range(kinds):
                chances[i] += weights[k] * row[k]
            for k in range(kinds):
                members[k] += weights[k] * row[k] / chances[i]
        weights = members / members.sum()
    return total + np.log(chances).sum()  # type: ignore[no-any-return]


@kernel
def _wiring(keys: Ints, automaton: Ints, move: Ints, sight: Ints) -> float:
    """The prior of the edges in use: those of one move, or of one observation, share targets."""
    n_states, n_events = automaton.shape
    by_move, by_sight = (
        np.zeros((len(sight), n_states), np.int32),
        np.zeros((sight.max() + 1, n_states), np.int32),
    )
    reached, last = np.zeros(n_states, np.bool_), -1
    for key in keys:
        state, event = key // n_events, key % n_events
        if event < len(move) and state * n_events + move[event] != last:
            last, target = state * n_events + move[event], automaton[state, event]
            by_sight[sight[move[event]], target] += by_move[move[event], target] == 0
            by_move[move[event], target] += 1
            reached[target] = True
    n = reached.sum()
    naming = lgamma(n + 1) - np.count_nonzero(by_sight) * log(n)
    return _restaurant(by_move) + _restaurant(by_sight) + naming  # type: ignore[no-any-return]


@kernel
def _restaurant(seatings: Ints) -> float:
    """The log-probability of each row's partition under the best Chinese restaurant process."""
    tables, repeats, sizes = 0, 0.0, np.zeros(len(seatings))
    for i, row in enumerate(seatings):
        for count in row:
            if count:
                tables, repeats = tables + 1, repeats + log_rising(1.0, count - 1)
                sizes[i] += count
    best = -np.inf
    for novelty in NOVELTIES:
        fit = tables * log(novelty)
        for size in sizes:
            fit -= log_rising(novelty, size)
        best = max(best, fit)
    return repeats + best
