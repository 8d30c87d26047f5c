"""An input-output hidden Markov model, and the forward-backward algorithm."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from langrdp.core.arrays import Ints
from langrdp.core.kernels import kernel, subkernel
from langrdp.episodes.alphabet import Alphabet

Singles: TypeAlias = NDArray[np.float32]

COUNT_UNIT = 2.0**-20  # expected counts are summed as integers, so that shards add exactly
CARRIED = 4_000  # events whose counts fit in 32 bits, which are quicker to add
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
        """By move, and so summed over the rewards unless those are remembered."""
        firsts = np.flatnonzero(np.diff(self.alphabet.event_move, prepend=-1))
        return np.add.reduceat(self.operators[: self.alphabet.end_event], firsts)

    def beliefs(self, events: Ints) -> Singles:
        """Before each event, given the moves so far."""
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
    joint = np.empty(size, np.float32)
    possible, weights = np.zeros(size + 4, np.uint32), np.zeros(size + 4, np.float32)
    for i in range(len(events)):
        rows, n = operators[events[i]], np.uint32(0)
        for s in range(size):  # listed without a branch, which would be mispredicted
            possible[n], weights[n], joint[s] = s, beliefs[i, s], 0
            n += np.uint32(beliefs[i, s] > 0)
        for k in range(4):
            weights[n + k] = 0
        for k in range(0, n, 4):  # four rows at once, to load and store their sum less often
            a, b, c, d = possible[k], possible[k + 1], possible[k + 2], possible[k + 3]
            wa, wb, wc, wd = weights[k], weights[k + 1], weights[k + 2], weights[k + 3]
            for t in range(size):
                joint[t] += wa * rows[a, t] + wb * rows[b, t] + (wc * rows[c, t] + wd * rows[d, t])
        chances[i] = chance = joint.sum()
        least = chance * np.float32(UNLIKELY_BEFORE)
        for t in range(size):  # a division, so that an ending leaves exactly 1 for the next episode
            beliefs[i + 1, t] = joint[t] / chance if joint[t] > least else np.float32(0)


@kernel
def _backward(
    operators: Singles, events: Ints, ending: int, beliefs: Singles, chances: Singles, counts: Ints
) -> None:
    """Its `operators` and `counts` go by event, target and source."""
    size, recent = operators.shape[1], np.zeros(counts.shape, np.uint32)
    future, units = np.ones(size, np.float32), np.empty(size, np.float32)
    likely, weights = np.empty(size, np.uint32), np.empty(size, np.float32)
    for i in range(len(events) - 1, -1, -1):
        event, n, scale = np.uint32(events[i]), np.uint32(0), np.float32(1) / chances[i]
        for t in range(size):
            later = np.float32(1) if event >= ending else future[t]
            likely[n], weights[n] = t, later * scale
            n += np.uint32(later * beliefs[i + 1, t] > np.float32(UNLIKELY_AFTER))
        for s in range(size):
            future[s], units[s] = 0, beliefs[i, s] * np.float32(1 / COUNT_UNIT)
        for k in range(n):
            target, weight = likely[k], weights[k]
            for s in range(size):
                path = operators[event, target, s] * weight
                future[s] += path
                recent[event, target, s] += np.int32(path * units[s])
        if i % CARRIED == 0:
            _carry(recent.ravel(), counts.ravel())


@subkernel
def _carry(recent: NDArray[np.uint32], counts: Ints) -> None:
    for cell in range(len(counts)):
        counts[cell] += recent[cell]
        recent[cell] = 0
