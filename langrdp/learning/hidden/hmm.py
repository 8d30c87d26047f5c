"""An input-output hidden Markov model, and the forward-backward algorithm."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from langrdp.core.arrays import Ints
from langrdp.core.kernels import kernel
from langrdp.episodes.alphabet import Alphabet

Singles: TypeAlias = NDArray[np.float32]

COUNT_UNIT = 2.0**-24  # expected counts are summed as integers, so that shards add exactly
# A state is skipped where it is less likely than this, given the past or the whole episode.
UNLIKELY_BEFORE, UNLIKELY_AFTER = 1e-6, 1e-4


@dataclass(frozen=True, eq=False)
class HMM:
    """`operators[event, s, t]` is the chance, in hidden state `s`, of the event and then of `t`.

    A step's is given its action, and includes that the episode goes on. A first observation's is
    the same from every state, and an ending's leads to state 0, so one loop runs over a stream.
    """

    alphabet: Alphabet
    operators: Singles

    @property
    def size(self) -> int:
        return len(self.operators[0])

    @cached_property
    def emissions(self) -> Singles:
        """By event and state."""
        return np.asarray(self.operators.sum(axis=2))

    @cached_property
    def move_operators(self) -> Singles:
        """By move, and so summed over the rewards, which a belief must not read."""
        firsts = np.flatnonzero(np.diff(self.alphabet.event_move, prepend=-1))
        return np.add.reduceat(self.operators[: self.alphabet.end_event], firsts)

    def beliefs(self, events: Ints) -> Singles:
        """Before each event, given the actions and observations so far."""
        steps = self.move_operators[self.alphabet.event_move]
        operators = np.concatenate([steps, self.operators[self.alphabet.end_event :]])
        return self._filter(operators, events)[0][:-1]

    def chances(self, events: Ints) -> Singles:
        """Of each event, by its belief."""
        return np.asarray(np.einsum("is,is->i", self.beliefs(events), self.emissions[events]))

    def expected_counts(self, events: Ints) -> Ints:
        """As `operators`, in `COUNT_UNIT`s. Here rewards are evidence like any other."""
        backward = np.ascontiguousarray(self.operators.transpose(0, 2, 1))
        counts = np.zeros(backward.shape, np.int64)
        beliefs, chances = self._filter(self.operators, events)
        _backward(backward, events, self.alphabet.end_event, beliefs, chances, counts)
        return counts.transpose(0, 2, 1)

    def _filter(self, operators: Singles, events: Ints) -> tuple[Singles, Singles]:
        beliefs = np.zeros((len(events) + 1, self.size), np.float32)
        chances = np.zeros(len(events), np.float32)
        # A batch may begin in the middle of an episode, where any state is possible.
        midway = len(events) and events[0] < self.alphabet.first_event
        beliefs[0, : self.size if midway else 1] = 1
        _forward(operators, events, beliefs, chances)
        return beliefs, chances


@kernel
def _forward(operators: Singles, events: Ints, beliefs: Singles, chances: Singles) -> None:
    size = operators.shape[1]
    for i in range(len(events)):
        event, chance = events[i], np.float32(0)
        for s in range(size):
            belief = beliefs[i, s]
            if belief > 0:
                for t in range(size):
                    beliefs[i + 1, t] += belief * operators[event, s, t]
        for t in range(size):
            chance += beliefs[i + 1, t]
        for t in range(size):
            belief = beliefs[i + 1, t] / chance
            beliefs[i + 1, t] = belief if belief > np.float32(UNLIKELY_BEFORE) else np.float32(0)
        chances[i] = chance


@kernel
def _backward(
    operators: Singles, events: Ints, ending: int, beliefs: Singles, chances: Singles, counts: Ints
) -> None:
    """Its `operators` and `counts` go by event, target and source."""
    size = operators.shape[1]
    future, later = np.empty(size, np.float32), np.empty(size, np.float32)
    for i in range(len(events) - 1, -1, -1):
        event = events[i]
        for t in range(size):
            later[t] = np.float32(1) if event >= ending or i == len(events) - 1 else future[t]
            future[t] = 0
        for t in range(size):
            if later[t] * beliefs[i + 1, t] > np.float32(UNLIKELY_AFTER):
                weight = later[t] / chances[i]
                for s in range(size):
                    path = operators[event, t, s] * weight
                    future[s] += path
                    counts[event, t, s] += np.int32(path * beliefs[i, s] / np.float32(COUNT_UNIT))
