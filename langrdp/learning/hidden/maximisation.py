"""The M-step: an HMM's operators, from how often each event is expected to make each transition."""

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.dirichlet import posterior_mean
from langrdp.core.kernels import kernel, subkernel
from langrdp.learning.hidden.hmm import Singles

IMPOSSIBLE = 1e-12


@kernel
def maximised(
    counts: Floats,
    steps: Floats,
    action: Ints,
    move: Ints,
    seen: Ints,
    weight: float,
    is_timed: bool,
) -> Singles:
    """A step's chances are drawn, by `weight` steps, towards a form with far fewer parameters.

    That is the POMDP's: T(t | s, a) O(o | t, a) R(r | s, a, o). Each of its tables is drawn towards
    a coarser one by one imagined count. `steps` are the steps' counts, with none censored.
    """
    (n_events, size, _), n_steps, n_actions = counts.shape, len(steps), action[-1] + 1
    n_seen = n_events - n_steps - 2
    by_action, tries = np.zeros((n_actions, size, size)), np.zeros((n_actions, size))
    leaving, overall = np.zeros((n_steps, size)), np.full(n_steps, 0.5)
    left, arrived = np.zeros((move[-1] + 1, size)), np.zeros((move[-1] + 1, size))
    for e in range(n_steps):
        for s in range(size):
            for t in range(size):
                by_action[action[e], s, t] += steps[e, s, t]
                leaving[e, s] += steps[e, s, t]
                arrived[move[e], t] += steps[e, s, t]
            left[move[e], s] += leaving[e, s]
            tries[action[e], s] += leaving[e, s]
            overall[e] += leaving[e, s]
    _to_transitions(by_action, tries)
    by_move = np.zeros(len(left))
    observation = _observations(arrived, overall, action, move, seen, n_seen)
    for e in range(n_steps):
        by_move[move[e]] += overall[e]
    operators, ended = np.zeros(counts.shape, np.float32), counts[-2, :, 0]
    usual_ending = ended.sum() / (ended.sum() + tries.sum() + 1)
    for s in range(size):
        ending = posterior_mean(ended[s], ended[s] + tries[:, s].sum(), usual_ending, 1.0)
        operators[-2, s, 0], operators[-1, s, 0] = 1 if is_timed else ending + IMPOSSIBLE, 1
        for e in range(n_steps):
            a, m = action[e], move[e]
            reward = posterior_mean(leaving[e, s], left[m, s], overall[e] / by_move[m], 1.0)
            for t in range(size):
                form = by_action[a, s, t] * observation[m, t] * reward
                chance = posterior_mean(steps[e, s, t], tries[a, s], form, weight)
                operators[e, s, t] = chance * (1 if is_timed else 1 - ending) + IMPOSSIBLE
    firsts = counts[n_steps:-2, 0]
    for t in range(size):
        usual = posterior_mean(firsts[:, t].sum(), firsts.sum(), 1 / size, 1.0)
        for o in range(n_seen):
            operators[n_steps + o, :, t] = posterior_mean(firsts[o, t], firsts[o].sum(), usual, 1.0)
    return operators


@kernel
def uncensored(steps: Floats, forms: Ints) -> Floats:
    """The counts, with each censored step's shared among the steps whose form it is."""
    shared = steps.copy()
    flat, totals = shared.reshape(len(steps), -1), np.zeros((len(steps), steps[0].size))
    for e in np.flatnonzero(forms >= 0):
        for i in range(flat.shape[1]):
            totals[forms[e], i] += flat[e, i] + IMPOSSIBLE
    for e in np.flatnonzero(forms >= 0):
        for i in range(flat.shape[1]):
            flat[e, i] += flat[forms[e], i] * (flat[e, i] + IMPOSSIBLE) / totals[forms[e], i]
    for e in np.flatnonzero(forms >= 0):
        flat[forms[e]] = 0
    return shared


@kernel
def add_censored(operators: Singles, forms: Ints) -> None:
    """A censored step is as likely as all that it could be."""
    for e in np.flatnonzero(forms >= 0):
        operators[forms[e]] = 0
    for e in np.flatnonzero(forms >= 0):
        operators[forms[e]] += operators[e]


@subkernel
def _to_transitions(counts: Floats, tries: Floats) -> None:
    """Turn counts by action, state and next state into chances."""
    n_actions, size = tries.shape
    for s in range(size):
        for t in range(size):
            usual = posterior_mean(counts[:, s, t].sum(), tries[:, s].sum(), 1 / size, 1.0)
            for a in range(n_actions):
                counts[a, s, t] = posterior_mean(counts[a, s, t], tries[a, s], usual, 1.0)


@subkernel
def _observations(
    arrived: Floats, overall: Floats, action: Ints, move: Ints, seen: Ints, n_seen: int
) -> Floats:
    """By move and next state: the chance of that move's observation."""
    chances, total = np.zeros(arrived.shape), overall.sum()
    for t in range(arrived.shape[1]):
        shown, totals = np.zeros(n_seen), np.zeros(action[-1] + 1)
        for e in range(len(move)):
            is_first = e == 0 or move[e] != move[e - 1]
            shown[seen[e]] += arrived[move[e], t] * is_first + overall[e] / total
        every = shown.sum()
        for e in range(len(move)):
            if e == 0 or move[e] != move[e - 1]:
                chances[move[e], t] = arrived[move[e], t] + shown[seen[e]] / every
                totals[action[e]] += chances[move[e], t]
        for e in range(len(move)):
            if e == 0 or move[e] != move[e - 1]:
                chances[move[e], t] /= totals[action[e]]
    return chances
