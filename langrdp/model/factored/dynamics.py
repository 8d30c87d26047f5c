"""A forest a step at a time, for a model with too many states to list."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.model.factored.forest import Forest
from langrdp.solving.mdp import Endings


class Successors(NamedTuple):
    """Transitions, sorted by the place of their state among those given, and by their action."""

    place: Ints
    action: Ints
    probability: Floats
    reward: Floats
    samples: Floats
    ending: Floats
    targets: Ints | None  # a vector for each


@dataclass(frozen=True, eq=False)
class Dynamics:
    """It knows a state as a vector, which keeps only what bears on the reward."""

    whole: Forest
    endings: Endings  # whose kinds go by the ending tree's node

    @property
    def n_actions(self) -> int:
        return len(self.whole.memory.form.of_actions)

    @cached_property
    def reward_range(self) -> tuple[float, float]:
        alphabet = self.whole.memory.form.alphabet
        spans = np.array(alphabet.reward_bins or alphabet.rewards)
        return float(spans.min()), float(spans.max())

    @property
    def actions_matter_later(self) -> bool:
        return self.whole.actions_matter_later

    def vectors(self, states: Ints) -> Ints:
        return self.of_slots(self.whole.memory.slots_of(states))

    def of_slots(self, slots: Ints) -> Ints:
        return np.ascontiguousarray(slots[:, self._places])

    def starts(self) -> tuple[Floats, Ints]:
        """Each first state's probability, and its vector."""
        memory, first = self._core.memory, self._core.start()
        before = memory.slots_of(np.zeros(len(first.rows), np.int64))
        return first.probability, memory.advance(before, first.rows)

    def step(self, vectors: Ints, t: int, *, onward: bool = True) -> Successors:
        """All that may follow, after `t` steps. Without `onward`, only rewards are told apart."""
        forest, memory = self._core if onward else self._paying, self._core.memory
        choice, readings, found = forest.step(vectors, memory.form.of_actions)
        place, action = np.divmod(choice, self.n_actions)
        ending, targets = np.zeros(len(place)), None
        if onward:
            ending = self.endings.chance(forest.leaves(forest.ending, found.rows, readings), t + 1)
            targets = memory.advance(vectors[place], found.rows)
        samples = found.samples[found.origin]
        return Successors(place, action, found.probability, found.reward, samples, ending, targets)

    @cached_property
    def _paying(self) -> Forest:
        return self._core.paying()

    @cached_property
    def _core(self) -> Forest:
        return self.whole.bearing_on(())

    @cached_property
    def _places(self) -> list[int]:
        return self._core.memory.places_in(self.whole.memory)
