"""The baseline: AALpy's IOAlergia, with a policy planned on the MDP that it learns."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from aalpy.learning_algs import run_Alergia

from benchmarks.measure import timed
from langrdp import Episodes
from langrdp.core.labels import Label
from langrdp.episodes.alphabet import Alphabet

EPSILONS = (0.05, "auto")  # AALpy's default, and its rule that tightens with the log's size
BEGIN = -1  # AALpy wants one common first output, so this action draws the first observation


class Output(NamedTuple):
    observation: int
    reward: float


def traces(episodes: Episodes) -> list[list[Any]]:
    """The log as AALpy takes it. Equal steps are one object, to spare its memory."""
    alphabet = episodes.alphabet
    steps = [(a, Output(o, alphabet.rewards[r])) for a, o, r in alphabet.steps]
    firsts = [(BEGIN, Output(o, 0)) for o in range(len(alphabet.observations))]
    coded = [steps[code] for code in episodes.steps.tolist()]
    spans = zip(episodes.first.tolist(), pairwise(episodes.offsets.tolist()), strict=True)
    return [[Output(-1, 0), firsts[first], *coded[start:stop]] for first, (start, stop) in spans]


def learn(data: list[list[Any]], epsilon: float | str = 0.05) -> Any:
    return run_Alergia(data, automaton_type="mdp", eps=epsilon)


def timed_learning(episodes: Episodes, epsilon: float | str = 0.05) -> tuple[Any, float]:
    """AALpy's MDP, and the seconds that it took to learn, without the log's conversion."""
    data = traces(episodes)
    return timed(lambda: learn(data, epsilon))


class Memory:
    """Follows the MDP on actions and observations, as an RDP does.

    A move that the state never saw goes where that move, or else that observation, most often
    leads from the other states: otherwise one surprise would lose the rest of the episode.
    """

    def __init__(self, moves: Sequence[tuple[int, int, Output, int, float]], alphabet: Alphabet):
        self._alphabet = alphabet
        weights: Counter[tuple[tuple[int, ...], int]] = Counter()
        for state, action, (seen, _), target, chance in moves:
            for key in [(state, action, seen), (action, seen), (seen,)]:
                weights[key, target] += chance
        self._next = {key: target for (key, target), _ in reversed(weights.most_common())}

    def start(self, observation: Label) -> int:
        return self._follow(0, BEGIN, observation)

    def step(self, state: int, action: Label, observation: Label) -> int:
        return self._follow(state, self._alphabet.action_code(action), observation)

    def _follow(self, state: int, action: int | None, observation: Label) -> int:
        seen = self._alphabet.observation_code(observation)
        keys = [(state, action, seen), (action, seen), (seen,)]
        return next((self._next[key] for key in keys if key in self._next), state)


class Policy:
    """The best policy of the MDP over the log's horizon, which `world.evaluate` can score."""

    def __init__(self, mdp: Any, episodes: Episodes) -> None:
        states = dict.fromkeys([mdp.initial_state, *mdp.states])
        number = {state: index for index, state in enumerate(states)}
        moves = [
            (number[state], action, target.output, number[target], chance)
            for state in states
            for action, outcomes in state.transitions.items()
            for target, chance in outcomes
        ]
        self.rdp = Memory(moves, episodes.alphabet)
        self._labels = episodes.alphabet.actions
        self._choices = _planned(moves, (len(states), len(self._labels)), episodes.horizon)

    def action(self, state: int, time: int) -> Label:
        return self._labels[self._choices[min(time, len(self._choices) - 1)][state]]


def _planned(
    moves: Sequence[tuple[int, int, Output, int, float]], shape: tuple[int, int], horizon: int
) -> list[list[int]]:
    """Backward induction, over the actions that each state has seen: [time][state]."""
    steps = [(s, a, output.reward, t, p) for s, a, output, t, p in moves if a != BEGIN]
    source, action, reward, target, chance = map(np.array, zip(*steps, strict=True))
    untried = np.full(shape, -np.inf)
    untried[source, action] = 0
    values, choices = np.zeros(shape[0]), []
    for _ in range(horizon):
        returns = untried.copy()
        np.add.at(returns, (source, action), chance * (reward + values[target]))
        choices.append(returns.argmax(axis=1).tolist())
        values = np.nan_to_num(returns.max(axis=1), neginf=0)
    return choices[::-1]
