"""The action's conditional as a table: how often each was taken, by the value of one memory."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.dirichlet import smoothed
from langrdp.counting.counts import Counts
from langrdp.model.checks import require, require_columns, require_within
from langrdp.model.conditional import Conditional, Entries, Prediction
from langrdp.model.memory import Memory
from langrdp.model.rows import Steps
from langrdp.patterns.memories import MemoryTerm
from langrdp.solving.batched import NO_ACTION

SMOOTHING = 2.0  # choices, at the whole log's frequencies, that a state is scored with


@dataclass(frozen=True, eq=False, repr=False)
class ActionTable(Conditional):
    """Its contexts are the memory's values, which are called states here."""

    memory: Memory
    by: MemoryTerm
    counts: Counts  # keyed by `state * n_actions + action`
    # By state and action, in place of the frequencies. What is left of 1 is a new action's.
    chances: Floats | None = None

    @property
    def targets(self) -> list[int]:
        return [self.memory.form.action]

    @property
    def memories(self) -> list[MemoryTerm]:
        return [self.by]

    @property
    def columns(self) -> set[int]:
        return set()

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.memory.readings[self.by].labels), len(self.memory.form.alphabet.actions)

    @cached_property
    def visits(self) -> Ints:
        """How many choices the log made in each state."""
        states = self.counts.keys // self.shape[1]
        return np.bincount(states, self.counts.counts, self.shape[0]).astype(np.int64)

    @cached_property
    def entries(self) -> Entries:
        """A state where no action is known has one entry, for `NO_ACTION`."""
        state, action = np.divmod(self.counts.keys, self.shape[1])
        weight = self.counts.counts + 1e-9  # actions that are listed but were never taken are alike
        if self.chances is not None:
            (state, action), weight = np.indices(self.shape).reshape(2, -1), self.chances.ravel()
        idle = np.setdiff1d(np.arange(self.shape[0]), state)
        places = np.searchsorted(state, idle)
        state, weight = np.insert(state, places, idle), np.insert(weight, places, 1)
        codes = np.insert(action, places, NO_ACTION)[:, None]
        bounds = np.searchsorted(state, np.arange(self.shape[0] + 1))
        probability = weight / np.bincount(state, weight)[state]
        return Entries(bounds, self.visits, probability, codes, 0 * weight)

    def contexts(self, steps: Steps) -> tuple[Ints, Ints]:
        return steps.held[self.by], self.visits[steps.held[self.by]]

    def predict(self, steps: Steps) -> Prediction:
        state, action = steps.held[self.by].astype(np.int64), self._actions(steps)
        counts = self.counts[np.where(action < 0, -1, state * self.shape[1] + action)]
        if self.chances is None:
            chance = smoothed(counts, self.visits[state], self._usual[action], SMOOTHING)
        else:
            chance = np.column_stack([self.chances, 1 - self.chances.sum(axis=1)])[state, action]
        return Prediction(chance, counts == 0)

    def predict_without_memory(self, steps: Steps) -> Floats:
        return np.asarray(self._usual[self._actions(steps)])

    def distribution(self, steps: Steps) -> Floats:
        return self.in_state(int(steps.held[self.by][0]))

    def in_state(self, state: int) -> Floats:
        """Each action's chance, not smoothed."""
        actions = np.arange(self.shape[1])
        weights = self.counts[state * len(actions) + actions]
        chances = weights if self.chances is None else self.chances[state]
        return np.asarray(chances / (chances.sum() or 1))

    def check(self, memory: Memory, known: set[int]) -> None:
        require(self.by in memory.readings, "a table asks about nothing known")
        require_columns(keys := self.counts.keys, counts := self.counts.counts)
        require_within(keys, 0, prod(self.shape), "state")
        require((np.diff(keys) > 0).all() and (counts >= 0).all(), "a count is amiss")
        if (chances := self.chances) is not None:
            is_sound = chances.shape == self.shape and chances.min() > 0
            require(is_sound and chances.sum(axis=1).max() < 1, "chances do not add up")

    def _actions(self, steps: Steps) -> Ints:
        """With -1 for one that the log never held."""
        return np.maximum(steps.column(steps.form.action), -1)

    @cached_property
    def _usual(self) -> Floats:
        """By action, in the whole log. The last is any that it never held."""
        n = self.shape[1] + 1
        counts = np.bincount(self.counts.keys % self.shape[1], self.counts.counts, n)
        return smoothed(counts, counts.sum(), 1 / n, n / 2)
