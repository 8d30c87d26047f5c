"""An explorer's counts of where each action leads. They start from a model's."""

from __future__ import annotations

import numpy as np

from langrdp.core.arrays import Floats
from langrdp.core.labels import Label, text
from langrdp.model.compiled import LabelledMDP
from langrdp.solving.mdp import INITIAL, MDP, Endings

STAYING = 1e-3  # the count with which a choice stays put, so that one never tried can be repeated
RADIX = 2**31  # a move's key is its choice times this, plus its target


class ExplorationCounts:
    """A *place* is one of the model's states, or an observation that the model does not know.

    The model's probabilities count as one more step, so a transition that it only guessed at is
    soon outweighed by real steps.
    """

    def __init__(self, model: LabelledMDP, stakes: Floats) -> None:
        self._width = width = len(model.alphabet.actions)
        self.tries, self.stakes = np.zeros((2, model.n_states, width))  # by place and action
        known = model.choice_state[1:], model.choice_action[1:]
        self.tries[known] = np.bincount(model.choice, model.count)[1:]
        self.stakes[known] = stakes[1:]
        self.is_offered = np.ones(self.tries.shape, bool)
        self.recent_visits = np.zeros(model.n_states)  # by place: this episode's visits
        self._ending, self._unknown = model.end_probability, dict[str, int]()

        steps, every = model.source != INITIAL, np.arange(self.tries.size)
        choices = np.append((model.source.astype(np.int64) * width + model.action)[steps], every)
        targets = np.append(model.target[steps], every // width)
        counts = np.append((model.count + model.probability)[steps], np.full(len(every), STAYING))
        self._keys, index = np.unique(choices * RADIX + targets, return_inverse=True)
        self._counts = np.bincount(index, counts)

    def place_of(self, observation: Label) -> int:
        """The place of an observation that the model does not know."""
        place = self._unknown.setdefault(text(observation), len(self.recent_visits))
        if place == len(self.recent_visits):
            row = (0, 1), (0, 0)
            self.tries, self.stakes = np.pad(self.tries, row), np.pad(self.stakes, row)
            self.is_offered = np.pad(self.is_offered, row, constant_values=True)
            self.recent_visits = np.append(self.recent_visits, 0)
            self._ending = np.append(self._ending, 0)
            for action in range(self._width):
                self._count(place, action, place, STAYING)
        return place

    def add(self, source: int, action: int, target: int) -> None:
        self.tries[source, action] += 1
        self._count(source, action, target, 1)

    def mdp(self) -> MDP:
        """Every place has every action."""
        choice, target = np.divmod(self._keys, RADIX)
        source, action = np.divmod(choice, self._width)
        uncounted = np.zeros(len(self.recent_visits), np.int64)
        return MDP(
            n_states=len(self.recent_visits),
            source=source,
            action=action,
            target=target,
            probability=self._counts / np.bincount(choice, self._counts)[choice],
            reward=np.zeros(len(choice)),
            samples=self.tries[source, action].astype(np.int64),
            endings=Endings.timeless(target, self._ending, uncounted, uncounted),
        )

    def _count(self, source: int, action: int, target: int, count: float) -> None:
        key = (source * self._width + action) * RADIX + target
        index = np.searchsorted(self._keys, key)
        if key not in self._keys[index : index + 1]:
            self._keys = np.insert(self._keys, index, key)
            self._counts = np.insert(self._counts, index, 0)
        self._counts[index] += count
