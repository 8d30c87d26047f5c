"""Episodes that an HMM imagines under a good policy, which may go where the log rarely does."""

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.learning.hidden.em import Fit

EPISODES, MOST_STEPS = 200, 40
EXPLORATION = 0.25  # QMDP never acts to find something out, so chance has to


def rollouts(fit: Fit, horizon: int, rng: np.random.Generator) -> Ints:
    """A stream of events under QMDP: the action that is best, averaged over the belief."""
    alphabet, hmm, horizon = fit.alphabet, fit.hmm, min(horizon, MOST_STEPS)
    worths, openings = _action_values(fit, horizon), fit.counts[alphabet.first_event : -2, 0]
    events = [alphabet.first_event + _draw(np.tile(openings.sum(axis=1), (EPISODES, 1)), rng)]
    beliefs = hmm.operators[events[0], 0].astype(float)
    for _ in range(horizon):
        best = np.einsum("is,as->ia", beliefs, worths).argmax(axis=1)
        usual = _draw(np.einsum("is,as->ia", beliefs, fit.tries), rng)
        actions = np.where(rng.random(EPISODES) < EXPLORATION, usual, best)
        chances = np.einsum("is,es->ie", beliefs, hmm.emissions[: alphabet.first_event])
        possible = fit.is_outcome & (alphabet.step_action == actions[:, None])
        events.append(_draw(chances * possible, rng))
        operators = hmm.move_operators[alphabet.step_move[events[-1]]]
        beliefs = np.einsum("is,ist->it", beliefs, operators)
        beliefs /= beliefs.sum(axis=1, keepdims=True)
    return np.array([*events, np.full(EPISODES, alphabet.cut_event)], np.int32).T.ravel()


def _action_values(fit: Fit, horizon: int) -> Floats:
    """By action and hidden state, if that state could be seen."""
    alphabet = fit.alphabet
    steps = fit.hmm.operators[: alphabet.first_event] * fit.is_outcome[:, None, None]
    rewards = np.array(alphabet.rewards)[alphabet.step_reward, None]
    worths = np.zeros(fit.tries.shape)
    for _ in range(horizon):
        gains = np.einsum("est,et->es", steps, rewards + worths.max(axis=0))
        worths = np.zeros(fit.tries.shape)
        np.add.at(worths, alphabet.step_action, gains)
    return worths


def _draw(weights: Floats, rng: np.random.Generator) -> Ints:
    """A column of each row."""
    below = weights.cumsum(axis=1)
    return np.asarray((below < rng.random((len(below), 1)) * below[:, -1:]).sum(axis=1))
