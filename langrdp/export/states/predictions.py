"""What follows each action in a state."""

from collections import defaultdict
from functools import partial
from itertools import groupby

import numpy as np

from langrdp.export.states.records import Outcome, Prediction
from langrdp.model.rdp import RDP


def predictions(rdp: RDP, state: int) -> tuple[Prediction, ...]:
    leaving = rdp.mdp.transitions(state)
    by_action = groupby(leaving, lambda transition: int(rdp.mdp.action[transition]))
    made = (_prediction(rdp, list(transitions)) for _, transitions in by_action)
    return tuple(sorted(made, key=lambda prediction: -(prediction.tries or 0)))


def _prediction(rdp: RDP, transitions: list[int]) -> Prediction:
    """The bins of one sign are pooled, since their edges are ours and not the log's."""
    alike = defaultdict(list)
    for transition in transitions:
        reward = rdp.mdp.reward[transition]
        kind = np.sign(reward) if rdp.alphabet.reward_bins else reward
        alike[rdp.mdp.observation[transition], kind].append(transition)
    outcomes = sorted(map(partial(_outcome, rdp), alike.values()), key=lambda o: -o.probability)
    action = rdp.mdp.step(transitions[0]).action
    tries = None if rdp.is_exact else int(rdp.mdp.samples[transitions[0]])
    return Prediction(action, tries, tuple(outcomes))


def _outcome(rdp: RDP, transitions: list[int]) -> Outcome:
    chances, first = rdp.mdp.probability[transitions], transitions[0]
    return Outcome(
        rdp.mdp.step(first).observation,
        float(rdp.mdp.reward[transitions] @ (chances / chances.sum())),
        float(chances.sum()),
        int(rdp.mdp.target[first]),
    )
